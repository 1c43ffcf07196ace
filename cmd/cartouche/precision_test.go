package main

import "testing"

func TestPrecisionRoundsWhatIsWrittenOut(t *testing.T) {
	sh := embedded(t)
	sh.write("t.csv", "n,lon,lat", "0.126,8.126,47.254")
	sh.ok("export", "t.csv", "--precision", "2", "-o", "t.topojson")
	sh.prints("n,geometry 0.126,POINT (8.13 47.25)", "export", "t.topojson", "--fields", "n,geometry")
	sh.prints("geometry POINT (904582 5983632)", "export", "t.csv", "--fields", "geometry", "--crs", "EPSG:3857", "--precision", "0")
	sh.exits(exitFailed, "cannot go together", "export", "t.csv", "--precision", "2", "--into", "copy")
	sh.exits(exitFailed, "is for files of features", "export", "t.csv", "--precision", "2", "-o", "t.png")
}
