package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"cartouche/internal/testenv"
)

func (sh *shell) writePlots() {
	sh.write("plots.csv", `"the ""name""",wkt`, `square,"POLYGON ((0 0,1 0,1 1,0 1,0 0))"`, `bow tie,"POLYGON ((2 0,4 2,4 0,2 2,2 0))"`,
		`stutter,"LINESTRING (5 0,6 0,6.0000000001 0,7 0)"`, "nothing,")
}

func TestCheck(t *testing.T) {
	sh := embedded(t)
	sh.writePlots()
	sh.reports(exitProblems, []string{"sdo_gid,severity,reason,geometry\n2,invalid,self-intersection,POINT (3 1)\n3,minor,repeated point,POINT (6.0000000001 0)\n"}, "check", "plots.csv")
	sh.reports(exitProblems, []string{`{"features":4,"invalid":1,"minor":1,"problems":[{"sdo_gid":2,"severity":"invalid","reason":"self-intersection","x":3,"y":1},`}, "check", "plots.csv", "--json")
	sh.exits(exitProblems, "4 checked: 1 invalid", "check", "plots.csv", "-o", "problems.gpkg")
	sh.prints("reason self-intersection", "window", "problems.gpkg", "--bbox", "3,1,3,1", "--fields", "reason")
	sh.prints(`{"features":4,"invalid":0,"minor":0,"problems":[]}`, "check", "districts.geojson", "--json")
	sh.exits(exitFailed, "plain table", "check", "shops.csv", "--no-geometry")
	if _, err := os.Stat(sh.db); err == nil {
		t.Error("check made a store")
	}
}

func TestRepair(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.writePlots()
		sh.ok("load", "plots.csv")
		before := sh.ok("export", "plots")
		sh.exits(exitFailed, "say where", "check", "plots", "--repair")
		sh.exits(exitFailed, "goes with --repair", "check", "plots", "--replace")
		sh.exits(exitFailed, "only a stored layer", "check", "plots.csv", "--repair", "--replace")
		sh.exits(exitFailed, "cannot go together", "check", "plots", "--repair", "--replace", "-o", "x.csv")
		sh.exits(exitDone, "1 repaired", "check", "plots", "--repair", "-o", "valid.fgb")
		sh.exits(exitDone, "1 repaired", "check", "plots", "--repair", "--into", "valid")
		sh.prints(before, "export", "plots")
		sh.prints(`{"repaired":1}`, "check", "plots", "--repair", "--replace", "--json")
		for _, name := range []string{"valid.fgb", "valid", "plots"} {
			sh.ok("check", name)
			sh.prints("a 2.0", "export", name, "--where", `"the ""name""" = 'bow tie'`, "--fields", "area as a") // both lobes
		}
		sh.prints(sh.ok("export", "plots"), "export", "valid")
	})
}

func TestCheckAndRepairJTSCases(t *testing.T) {
	corpus := testenv.Corpus(t, "relate/valid.jsonl")
	sh := embedded(t)
	lines := []string{"valid,wkt"}
	for line := range strings.Lines(sh.read(corpus)) {
		var c struct {
			WKT   string
			Valid bool
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, fmt.Sprintf("%t,%q", c.Valid, c.WKT))
	}
	sh.write("cases.csv", lines...)
	sh.try("load", "cases.csv") // it rejects coordinates that are not finite
	want := sh.ok("export", "cases", "--where", "not valid", "--fields", "sdo_gid")
	if got, _, _ := sh.try("check", "cases", "--where", "severity = 'invalid'", "--fields", "sdo_gid"); got != want || strings.Count(got, "\n") < 100 {
		t.Errorf("check lists %v, want %v", strings.Fields(got), strings.Fields(want))
	}
	sh.ok("check", "cases", "--repair", "--replace")
	sh.ok("check", "cases")
	sh.sound()
}

func TestIndex(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.ok("load", "countries.geojsonl.gz")
		window := []string{"window", "countries", "--bbox", "5,45,10,50", "--fields", "name"}
		report, answer := sh.ok("index", "countries", "--json"), sh.ok(window...)
		sh.reports(exitDone, []string{`"level":0,`, `"features":177,"tiles":177,"most_tiles":1,"levels":[{"level":0,"tiles":177,"features":177}],"tile_size":[360,180]`, `"state":"current"`},
			"index", "countries", "--level", "0", "--json")
		for _, level := range []string{"9", "31"} {
			sh.Setenv("CARTOUCHE_CACHE", sh.TempDir())
			sh.reports(exitDone, []string{level + " (the features suggest", "absent"}, "index", "countries", "--level", level)
			sh.prints(answer, window...)
			sh.sound()
		}
		sh.reports(exitDone, []string{report[:strings.Index(report, `"pack"`)]}, "index", "countries", "--auto", "--json")
		sh.exits(exitFailed, "from 0 to 31", "index", "countries", "--level", "-1")
	})
}

func TestMapFlags(t *testing.T) {
	sh := embedded(t)
	sh.ok("window", "roads.geojson", "--bbox", "-1.49,54.204,-1.475,54.212", "--color", "class", "--tiles", "--size", "900x500", "-o", "map.SVG")
	for _, want := range []string{`width="900" height="500"`, ">roads<", ">A (2)<", ">window<", ">index tiles<", " m<"} {
		if !strings.Contains(sh.read("map.SVG"), want) {
			t.Errorf("the map lacks %s", want)
		}
	}
	sh.reports(exitDone, []string{"\x89PNG"}, "join", "shops.csv", "districts.geojson", "--format", "png", "--color", "right.population")
	sh.reports(exitDone, []string{">window<"}, "nearest", "shops.csv", "--point", "-1.48,54.2", "--format", "svg")
	for text, flags := range map[string][]string{
		`"class"`: {"--color", "clas"}, "no geometry": {"--fields", "name"}, "1600x900": {"--size", "large"},
		"from 200 to 8000": {"--size", "90000x900"}, "leave out --crs": {"--tiles", "--crs", "EPSG:3857"},
	} {
		sh.exits(exitFailed, text, append([]string{"export", "roads.geojson", "-o", "bad.png"}, flags...)...)
	}
	if _, err := os.Stat("bad.png"); err == nil {
		t.Error("a refused map left a file")
	}
	sh.exits(exitFailed, "is for a map", "export", "roads.geojson", "--color", "class")
}
