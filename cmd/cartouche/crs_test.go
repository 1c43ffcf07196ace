package main

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"cartouche/internal/testenv"
)

// lastNumbers returns those in the last line that a command prints as CSV.
func (sh *shell) lastNumbers(args ...string) (numbers []float64) {
	lines := strings.Fields(sh.ok(append(args, "--format", "csv")...))
	for field := range strings.SplitSeq(lines[len(lines)-1], ",") {
		numbers = append(numbers, testenv.Must(strconv.ParseFloat(field, 64)))
	}
	return numbers
}

func TestGDALReadsTheSystemInEachFormat(t *testing.T) {
	sh := embedded(t)
	sh.write("place.csv", "lon,lat", "20,51")
	for _, system := range []string{"ESRI:54017", "+proj=robin +lon_0=150", "+proj=eqdc +lat_1=40 +lat_2=60 +ellps=bessel +towgs84=580,80,400 +units=ft"} {
		for _, file := range []string{"out.shp", "out.gpkg", "out.fgb", "out.geojson"} {
			os.Remove(file)
			sh.ok("export", "place.csv", "--crs", system, "-o", file)
			sh.write("back.geojson", string(sh.runTool("ogr2ogr", "-f", "GeoJSON", "-t_srs", "EPSG:4326", "/vsistdout/", file)))
			for _, read := range []string{file, "back.geojson"} {
				sh.ok("export", read, "--crs", "EPSG:4326", "--into", "back", "--replace")
				if at := sh.lastNumbers("export", "back", "--fields", "x(geometry), y(geometry)"); math.Hypot(at[0]-20, at[1]-51) > 3e-7 {
					t.Errorf("%s as %s: %s has %v", system, file, read, at)
				}
			}
		}
	}
}

func TestConvertedShapesKeepTheirGround(t *testing.T) {
	sh := embedded(t)
	for system, wkt := range map[string]string{
		"EPSG:32760": "POLYGON((800000 8100000,850000 8100000,850000 8150000,800000 8150000,800000 8100000))",
		"EPSG:3031":  "POLYGON((-5e5 -5e5,5e5 -5e5,5e5 5e5,-5e5 5e5,-5e5 -5e5))",
		"EPSG:25832": "POLYGON((4e5 55e5,42e4 55e5,42e4 552e4,4e5 552e4,4e5 55e5),(41e4 55e5,411e3 5501e3,409e3 5501e3,41e4 55e5))",
	} {
		sh.write("plot.csv", "geometry", `"`+wkt+`"`)
		sh.ok("load", "plot.csv", "--crs", system, "--replace")
		want := sh.lastNumbers("export", "plot", "--fields", "area")[0]
		sh.ok("export", "plot", "--crs", "+proj=moll +lon_0=-171", "--into", "exported", "--replace")
		sh.ok("join", "plot", "plot", "--intersection", "--fields", "geometry", "--crs", "EPSG:4326", "--into", "joined", "--replace")
		sh.ok("export", "joined", "--where", "false", "--fields", "geometry", "--into", "loaded", "--replace")
		sh.ok("load", "plot.csv", "--crs", system, "--layer", "loaded", "--append")
		for _, layer := range []string{"exported", "joined", "loaded"} {
			if got := sh.lastNumbers("export", layer, "--fields", "area")[0]; math.Abs(got/want-1) > 1e-3 {
				t.Errorf("%s, %s: the area is %v, want %v", system, layer, got, want)
			}
			sh.prints("valid true", "export", layer, "--fields", "is_valid(geometry) as valid")
		}
	}
}
