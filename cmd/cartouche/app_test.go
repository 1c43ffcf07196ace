package main

import (
	"os"
	"strings"
	"testing"

	"cartouche/internal/testenv"
)

func TestFlagsGoAnywhere(t *testing.T) {
	sh := embedded(t)
	sh.ok("load", "roads.geojson", "--db", "other.db")
	sh.prints("10", "--db", "other.db", "--count", "export", "roads")
	sh.prints("10", "window", "--db=other.db", "roads", "--bbox", "-2,54,-1,55", "--count")
	sh.exits(exitFailed, "did you mean --bbox", "window", "roads", "--bbx", "1,2,3,4")
	sh.exits(exitFailed, `did you mean "window"`, "windwo", "roads")
	sh.exits(exitFailed, "needs a value", "window", "roads", "--bbox")
	sh.exits(exitFailed, "LEFT RIGHT", "join", "roads")
	sh.exits(exitFailed, "no store", "export", "roads")
	sh.exits(exitFailed, "file not found", "export", "raods.geojson")
	if _, err := os.Stat("cartouche.db"); err == nil {
		t.Error("a query created the store")
	}
}

func TestDemo(t *testing.T) {
	sh := embedded(t)
	out := sh.ok("demo")
	for _, want := range []string{"$ cartouche join roads railways", "Quarry Branch", "$ cartouche sql", "Ethiopia", "Brussels"} {
		if !strings.Contains(out, want) {
			t.Errorf("the demo lacks %q:\n%s", want, out)
		}
	}
	if _, err := os.Stat("cartouche.db"); err == nil {
		t.Error("the demo wrote to the user's store")
	}
}

func TestDescribe(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.write("t.csv", "Name,wkt", "a,POINT (1 2)", `b,"LINESTRING (0 0,9 3)"`)
		sh.ok("load", "t.csv")
		sh.sql("delete from t_sdogeom where sdo_gid = 2")
		sh.prints(`{"name":"t","features":2,"vertices":1,"extent":[1,2,1,2],"geometry_types":["Point"],"crs":null,`+
			`"fields":[{"name":"Name","type":"text"}],"table":"t","columns":{"Name":"name"}}`, "describe", "t", "--json")
	})
}

// The answers are those of Oracle's manual.
func TestColaMarkets(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.write("cola.csv", "name;wkt", "a;POLYGON ((1 1,5 1,5 7,1 7,1 1))", "b;POLYGON ((5 1,8 1,8 6,5 7,5 1))",
			"c;POLYGON ((3 3,6 3,6 5,4 5,3 3))", "d;POLYGON ((8 7,9.414 7.586,10 9,9.414 10.414,8 11,6.586 10.414,6 9,6.586 7.586,8 7))")
		sh.ok("load", "cola.csv")
		for question, want := range map[string]string{"ANYINTERACT 4,6,8,8": "a b d", "OVERLAPBDYINTERSECT 4,6,8,8": "a b d", "ON 4,6,8,8": "",
			"CONTAINS 2,2,4,6": "a", "COVERS 1,1,4,6": "a", "COVEREDBY 1,1,5,8": "a", "EQUAL 1,1,5,7": "a",
			"OVERLAPBDYDISJOINT 0,6,2,6": "a", "TOUCH 1,1,5,7": "b", "INSIDE 5,6,12,12": "d"} {
			mask, box, _ := strings.Cut(question, " ")
			sh.prints("name "+want, "window", "cola", "--mask", mask, "--bbox", box, "--fields", "name")
		}
	})
}

func TestWindowsAcross180(t *testing.T) {
	sh := embedded(t)
	sh.write("buoys.csv", "name,lon,lat", "west,179,0", "east,-179,0", "turned,183.9,0", "far,0,0")
	sh.ok("load", "buoys.csv")
	sh.prints("name west east turned", "window", "buoys", "--bbox", "170,-1,-176.1,1", "--fields", "name")
	sh.prints("name east turned", "window", "buoys", "--bbox", "-180,-1,-176.1,1", "--fields", "name")
	sh.prints("name east turned", "window", "buoys", "--bbox", "180,-1,190,1", "--fields", "name")
	sh.prints("name west far", "window", "buoys", "--bbox", "-180,-1,-170,1", "--predicate", "disjoint", "--fields", "name")
}

func TestExplainAndPrimaryOnly(t *testing.T) {
	sh := embedded(t)
	sh.write("t.csv", "wkt", `"LINESTRING (0 0,9 9)"`, `"LINESTRING (7 0,9 2)"`, "POINT (50 50)")
	sh.prints("2", "window", "t.csv", "--bbox", "8,0,9,1", "--primary-only", "--count")
	sh.exits(exitDone, "primary filter: 2 candidates", "window", "t.csv", "--bbox", "8,0,9,1", "--explain")
	sh.exits(exitDone, "of which 1 passed", "window", "t.csv", "--bbox", "8,0,9,1", "--explain")
}

func TestOutputIsReplacedOnlyWhenWhole(t *testing.T) {
	sh := embedded(t)
	sh.write("out.csv", "precious")
	sh.exits(exitFailed, "feature 5", "export", "roads.geojson", "--fields", "1 / (lanes - 1)", "-o", "out.csv")
	if got := sh.read("out.csv"); got != "precious\n" {
		t.Errorf("a failed query left %q", got)
	}
}

// The manual's primary filter in plain SQL must find every pair that the join does.
func TestTheManualsJoinInPlainSQL(t *testing.T) {
	page := string(testenv.Must(os.ReadFile(testenv.Root() + "/docs/architecture.md")))
	_, sql, _ := strings.Cut(page, "```sql\n")
	sql, _, _ = strings.Cut(sql, "```")
	onEachStore(t, func(sh *shell) {
		if testenv.IsCitus(sh.db) {
			sh.Skip("Citus joins distributed tables only on sdo_gid")
		}
		sh.ok("load", "cities.csv", "countries.geojsonl.gz")
		candidates := map[string]bool{}
		for _, pair := range sh.sql(sql) {
			candidates[strings.Join(pair, ",")] = true
		}
		pairs := strings.Fields(sh.ok("join", "cities", "countries", "--fields", "left.sdo_gid,right.sdo_gid"))[1:]
		if len(pairs) < 150 || len(candidates) > 8*len(pairs) {
			sh.Errorf("%d candidates for %d pairs", len(candidates), len(pairs))
		}
		for _, pair := range pairs {
			if !candidates[pair] {
				sh.Errorf("the SQL misses %s", pair)
			}
		}
	})
}

func TestTheTableNamesEachCommand(t *testing.T) {
	commands := silentApp().Commands
	for i, entry := range commandTable() {
		if commands[i].Name != entry.name {
			t.Errorf("the table calls %s %s", commands[i].Name, entry.name)
		}
	}
}
