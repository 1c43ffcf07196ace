package main

import (
	"strings"
	"testing"
)

// withStops returns a shell with stops on a meridian, where 0.01° is 1,113 m.
func withStops(t *testing.T) *shell {
	sh := embedded(t)
	sh.write("stops.csv", "name,lon,lat", "south,0,51.99", "middle,0,52", "north,0,52.02")
	sh.write("zones.csv", "zone,wkt", `a,"POLYGON ((-1 51,1 51,1 52.01,-1 52.01,-1 51))"`, `b,"POLYGON ((-1 52.01,1 52.01,1 53,-1 53,-1 52.01))"`)
	sh.write("way.csv", "name,wkt", `way,"LINESTRING (0 52,0 52.02)"`)
	sh.ok("load", "stops.csv")
	sh.ok("load", "zones.csv", "--crs", "EPSG:4326")
	sh.ok("load", "way.csv", "--crs", "EPSG:4326")
	sh.ok("load", "zones.csv", "--layer", "drawing")
	sh.ok("export", "stops", "--crs", "EPSG:27700", "-o", "grid.gpkg")
	return sh
}

func TestNearestAndWithin(t *testing.T) {
	sh := withStops(t)
	sh.prints("name,m,rank middle,0,1 south,1113,2", "nearest", "stops", "--point", "0,52", "-k", "2", "--fields", "name,cast(round(distance) as integer) as m,rank")
	sh.prints("name north", "nearest", "stops", "--point", "-0.001,52", "--where", "name like 'n%'", "--fields", "name")
	sh.prints("name south", "nearest", "stops", "--point", "0,52", "-k", "3", "--where", "rank = 2", "--fields", "name")
	sh.prints("left.name,right.name middle,south south,middle", "nearest", "stops", "--from", "stops", "--max", "2km", "--fields", "left.name,right.name", "--sort", "left.name")
	sh.prints("name south middle", "window", "stops", "--wkt", "POINT (0 52)", "--within", "1mi", "--fields", "name")
	sh.prints("5", "join", "stops", "grid.gpkg", "--within", "2km", "--count")
	sh.prints("2", "window", "drawing", "--wkt", "POINT (3 52)", "--within", "2.5", "--count")
}

func TestWindowInAndClip(t *testing.T) {
	sh := withStops(t)
	sh.prints("name north", "window", "grid.gpkg", "--in", "zones", "--in-where", "zone = 'b'", "--fields", "name")
	sh.prints("name way", "window", "way", "--in", "zones", "--predicate", "within", "--fields", "name")
	sh.prints("m 1113", "window", "way", "--in", "zones", "--in-where", "zone = 'a'", "--clip", "--fields", "cast(round(length) as integer) as m")
	sh.exits(exitDone, "the window is empty", "window", "way", "--in", "zones", "--in-where", "zone = 'c'")
}

func TestADatumShiftIsNamedOnce(t *testing.T) {
	sh := withStops(t)
	for _, args := range [][]string{
		{"join", "zones", "grid.gpkg"}, {"nearest", "grid.gpkg", "--from", "stops"}, {"window", "grid.gpkg", "--bbox", "-1,51,1,53", "--crs", "EPSG:4326"},
	} {
		if _, stderr, _ := sh.try(args...); strings.Count(stderr, "datum shift OSGB36") != 1 {
			t.Errorf("%q said %q", args, stderr)
		}
	}
}

func TestDistanceRefusals(t *testing.T) {
	sh := withStops(t)
	for line, text := range map[string]string{
		"window stops --bbox 0,0,1,1 --within 500":        "needs a unit",
		"join stops zones --within 500":                   "needs a unit",
		"join stops zones --within 5m --predicate within": "cannot go together",
		"window stops --bbox 0,0,1,1 --within 5m --clip":  "cannot go together",
		"window drawing --bbox 0,0,1,1 --within 5m":       "--set-crs",
		"window stops --in drawing":                       "--set-crs",
		"join drawing stops":                              "--set-crs",
		"nearest stops --from drawing":                    "--set-crs",
		"window stops --in zones --in-where zome=1":       "--in-where",
		"window stops --bbox 0,0,1,1 --in-where zone=1":   "--in",
		"nearest stops":                                   "--point or --from",
		"nearest stops --point 0,52 -k 0":                 "at least 1",
		"nearest stops --point 52,100":                    "is not a place",
		"nearest stops --point 52":                        "two numbers",
		"nearest stops --point 0,52 --max 3parsecs":       "--max",
	} {
		sh.exits(exitFailed, text, strings.Fields(line)...)
	}
}
