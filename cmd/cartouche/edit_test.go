package main

import (
	"fmt"
	"strings"
	"testing"
)

// sound checks that verify finds nothing wrong in the store.
func (sh *shell) sound() {
	sh.Helper()
	if stdout, stderr, status := sh.try("verify"); status != exitDone {
		sh.Errorf("verify: exit %d: %s%s", status, stdout, stderr)
	}
}

// reports checks a command's exit status, and that its output holds some texts.
func (sh *shell) reports(status int, texts []string, args ...string) {
	sh.Helper()
	stdout, stderr, got := sh.try(args...)
	for _, text := range texts {
		if got != status || !strings.Contains(stdout, text) {
			sh.Errorf("%q: exit %d with\n%s%swant exit %d with %q", args, got, stdout, stderr, status, text)
		}
	}
}

func TestAddUpdateDelete(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.ok("load", "shops.csv")
		sh.prints("9", "add", "shops", "--wkt", "POINT (10 20)", "--set", "name=a=b, c", "--set", "STAFF=3")
		sh.prints(`{"added":1,"sdo_gid":10}`, "add", "shops", "--wkt", "POINT (1113194.9079327357 0)", "--crs", "EPSG:3857", "--json")
		sh.prints(`sdo_gid,name,staff 9,"a=b, c",3 10,,`, "window", "shops", "--bbox", "9.999,-1,10.001,21", "--fields", "sdo_gid,name,staff")

		sh.prints("2 updated", "update", "shops", "--id", "1,2", "--id", "2", "--compute", "name=kind", "--compute", "kind=name", "--set", "staff=")
		sh.prints("name,kind,staff bakery,Corner Bakery,", "export", "shops", "--fields", "name,kind,staff", "--limit", "1")
		sh.prints("1 updated", "update", "shops", "--where", "staff = 6", "--compute", "staff=staff / 2", "--compute", "geometry=point(staff, 1)")
		sh.prints(`{"updated":1}`, "update", "shops", "--id", "3", "--wkt", "LINESTRING (5 0,7 0)", "--json")
		sh.prints("sdo_gid,staff 3,1 8,3", "window", "shops", "--bbox", "6,0,6,1", "--fields", "sdo_gid,staff")
		sh.prints("0 updated", "update", "shops", "--where", "false", "--set", "staff=1")

		sh.prints("2 deleted", "delete", "shops", "--id", "9,10")
		sh.prints(`{"deleted":2}`, "delete", "shops", "--where", "staff is null", "--json")
		sh.prints("11", "add", "shops", "--set", "name=nowhere") // ids are not used again
		sh.sound()

		before := sh.ok("export", "shops")
		for text, args := range map[string][]string{
			"has no feature 99":       {"delete", "shops", "--id", "3,99"},
			"has no feature 1":        {"update", "shops", "--id", "1", "--set", "staff=1"},
			"either --id or --where":  {"delete", "shops"},
			"not a whole number":      {"delete", "shops", "--id", "3-5"},
			`"staff"`:                 {"update", "shops", "--id", "3", "--set", "staf=1"},
			"--set staff":             {"update", "shops", "--id", "3", "--set", "staff=many"},
			"feature 3: column staff": {"update", "shops", "--where", "true", "--compute", "staff=staff / 2"},
			"zero":                    {"update", "shops", "--where", "true", "--compute", "staff=6 / (staff - 5)"},
			"two values":              {"update", "shops", "--id", "3", "--set", "staff=1", "--compute", "staff=2"},
			"--compute staff":         {"update", "shops", "--id", "3", "--compute", "staff=1), (2"},
			"never changes":           {"update", "shops", "--id", "3", "--set", "sdo_gid=77"},
			"what to change":          {"update", "shops", "--id", "3"},
			"swapped":                 {"add", "shops", "--wkt", "POINT (50 120)"},
			"feature 4":               {"update", "shops", "--id", "4", "--compute", "geometry=point(1000, 1000)"},
			"UTF-8":                   {"add", "shops", "--set", "name=\xff"},
			"a geometry or a value":   {"add", "shops"},
		} {
			sh.exits(exitFailed, text, args...)
		}
		sh.prints(before, "export", "shops")
	})
}

func TestEditManyFeatures(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		lines := []string{"n,x,y"}
		for i := range 5000 {
			lines = append(lines, fmt.Sprintf("%d,%d,%d", i, i%100, i/100))
		}
		sh.write("grid.csv", lines...)
		sh.ok("load", "grid.csv")
		sh.prints("4500 updated", "update", "grid", "--where", "n >= 500", "--compute", "n=n + 5000", "--compute", "geometry=point(x(geometry) + 1000, 0)")
		sh.prints("4500", "window", "grid", "--bbox", "1000,0,1100,0", "--where", "n between 5500 and 9999", "--count")
		sh.prints("4500 deleted", "delete", "grid", "--where", "n > 500")
		sh.sound()
	})
}

func TestAlter(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.ok("load", "roads.geojson", "shops.csv")
		sh.ok("alter", "roads", "--drop-column", "lanes", "--rename-column", "class=Road Class", "--rename-column", "name=class", "--add-column", "lanes=date", "--rename", "Streets")
		sh.ok("update", "Streets", "--id", "1", "--set", "lanes=2024-02-29")
		sh.sql("update streets set road_class = 'M' where sdo_gid = 1") // the triggers follow the names
		sh.prints("class,Road Class,lanes High Street,M,2024-02-29", "export", "Streets", "--fields", "class,Road Class,lanes", "--limit", "1")
		sh.exits(exitFailed, "roads", "export", "roads")
		sh.reports(exitDone, []string{`"table":"streets"`}, "alter", "Streets", "--rename", "streets", "--json")
		sh.reports(exitDone, []string{"into roads"}, "load", "roads.geojson")
		sh.sql("create table mine_sdodim (a integer)")
		sh.reports(exitDone, []string{`"table":"mine_2"`}, "alter", "streets", "--rename", "mine", "--json")

		before := sh.ok("export", "roads")
		for text, args := range map[string][]string{
			"layer shops already":   {"--drop-column", "lanes", "--rename", "shops"},
			`column "name" already`: {"--rename-column", "class=name"},
			`"geometry" already`:    {"--add-column", "geometry=text"},
			"not an attribute":      {"--drop-column", "sdo_gid"},
			`"lanes"`:               {"--drop-column", "lane"},
			"cannot name a column":  {"--rename-column", "class="},
			"NAME=TYPE":             {"--add-column", "width"},
			"what to change":        {},
		} {
			sh.exits(exitFailed, text, append([]string{"alter", "roads"}, args...)...)
		}
		sh.prints(before, "export", "roads")
		sh.sound()
	})
}

func TestSetCRS(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.write("plan.csv", "name,x,y", "gate,433700,479300", "shed,434700,479300")
		sh.ok("load", "plan.csv")
		before := sh.ok("export", "plan")
		sh.exits(exitFailed, "cannot be in WGS 84", "alter", "plan", "--set-crs", "EPSG:4326")
		sh.reports(exitDone, []string{`"crs":"EPSG:27700"`}, "alter", "plan", "--set-crs", "27700", "--json")
		sh.prints(before, "export", "plan")
		sh.Setenv("CARTOUCHE_CACHE", sh.TempDir()) // so that the new tiles answer
		sh.prints("name gate", "window", "plan", "--bbox", "-1.49,54.2,-1.48,54.22", "--crs", "EPSG:4326", "--fields", "name")
		sh.reports(exitDone, []string{`"crs":"EPSG:32630"`}, "alter", "plan", "--set-crs", "EPSG:32630", "--json")
		sh.reports(exitDone, []string{`"crs":null`}, "alter", "plan", "--set-crs", "none", "--json")
		sh.sound()
		sh.ok("load", "plan.csv", "--no-geometry", "--layer", "list")
		sh.exits(exitFailed, "plain table", "alter", "list", "--set-crs", "EPSG:27700")
		sh.ok("alter", "list", "--rename", "names", "--drop-column", "x")
		sh.prints("3", "add", "names", "--set", "name=well")
		sh.ok("verify", "--mend")
	})
}

func TestAnEditNeverRounds(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.write("p.csv", "n,r,d,day,at,lon,lat", "9007199254740993,0.5,0.12345678901234567891,2024-01-01,2024-02-29T12:00:00,1,1")
		sh.ok("load", "p.csv")
		for _, assignment := range []string{"r=n", "r=d", "n=r", "day=at"} {
			sh.exits(exitFailed, "feature 1", "update", "p", "--id", "1", "--compute", assignment)
		}
		sh.ok("update", "p", "--id", "1", "--compute", "r=cast(d as real)", "--compute", "d=r", "--compute", "at=day", "--compute", "day=cast(at as date)")
		sh.prints("r,d,day,at 0.12345678901234568,0.5,2024-02-29,2024-01-01T00:00:00", "export", "p", "--fields", "r,d,day,at")
	})
}

func TestComputeAddsAColumn(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.ok("load", "shops.csv")
		sh.exits(exitFailed, "zero", "update", "shops", "--where", "true", "--compute", "load=1 / (staff - 9)")
		sh.exits(exitFailed, `"load"`, "export", "shops", "--fields", "load")
		sh.exits(exitDone, "has a new column, Pay Day", "update", "shops", "--id", "2",
			"--compute", "site=transform(geometry, 27700)", "--compute", "copy=geometry", "--compute", "Pay Day=staff * 2")
		sh.prints(`pay,x,y "",, 18,434.0,54.20909`, "export", "shops", "--limit", "2",
			"--fields", `"Pay Day" as pay, round(x(site) / 1000) as x, y(copy) as y`)
		sh.ok("update", "shops", "--id", "2", "--compute", "geometry=site", "--compute", "site=copy")
		sh.prints("x,y 434.0,54.209", "export", "shops", "--where", "staff = 9", "--fields", "round(x(site) / 1000) as x, round(y(geometry), 3) as y")
		sh.sound()
	})
}

func TestAComputedGeometryKeepsItsPlace(t *testing.T) {
	sh := embedded(t)
	sh.write("stop.csv", "name,x,y", "stop,500000,0") // on the equator, at 75° west
	sh.ok("load", "stop.csv", "--crs", "EPSG:32618")
	update := func(args ...string) { sh.ok(append([]string{"update", "stop", "--id", "1"}, args...)...) }
	lies := func(column, x string) {
		t.Helper()
		sh.prints("x "+x, "export", "stop", "--fields", "round(x("+column+")) as x")
	}
	update("--compute", "geometry=transform(geometry, 4326)")
	lies("geometry", "500000.0")
	update("--compute", "site=transform(geometry, 4326)")
	lies("site", "-75.0")
	update("--compute", "geometry=centroid(site)")
	lies("geometry", "500000.0")
	update("--compute", "site=transform(geometry, 3857)", "--compute", "web=transform(site, 3857)", "--wkt", "POINT (600000 0)")
	lies("geometry", "600000.0")
	lies("site", "-75.0")
	lies("web", "-8348962.0")
}

func TestAnEditHonoursTheSRID(t *testing.T) {
	sh := embedded(t)
	sh.write("stop.csv", "name,x,y", "stop,586300,4511800")
	sh.ok("load", "stop.csv", "--crs", "EPSG:26918")
	sh.ok("load", "stop.csv", "--layer", "planar")
	const point = "SRID=4326;POINT (-75 0)"
	sh.ok("add", "stop", "--wkt", point)
	sh.ok("add", "stop", "--set", "geometry="+point, "--crs", "EPSG:3857")
	sh.ok("add", "stop", "--set", "name=new")
	sh.ok("update", "stop", "--id", "4", "--compute", "geometry='"+point+"'")
	sh.ok("update", "stop", "--id", "1", "--wkt", point, "--crs", "EPSG:3857")
	sh.prints("4", "export", "stop", "--where", "round(x(geometry)) = 500000", "--count")
	sh.exits(exitFailed, "no coordinate system", "add", "planar", "--wkt", point)
	sh.exits(exitFailed, "swapped", "add", "stop", "--wkt", "SRID=4326;POINT (40 -120)")
}
