package main

import (
	"os"
	"strings"
	"testing"
)

func TestNLSFunctions(t *testing.T) {
	sh := embedded(t)
	sh.prints("89.112,4", "nls", "to-char", "89112.35", "FM999G999D0", "--nls", "NLS_LANG=de-DE")
	sh.prints("-1234.5", "--nls", "territory=FR", "nls", "--nls", "numeric_characters=,.", "to-number", "-1.234,5", "9G999D9")
	sh.prints("1998-01-15T00:00:00", "nls", "to-date", "15-JAN-1998", "DD-MON-YYYY")
	sh.prints("STRASSE", "nls", "upper", "Straße", "--nls", "sort=XGERMAN")
	sh.stdin = "ö\r\nz\na"
	sh.prints("a z ö", "nls", "sort", "--nls", "sort=SWEDISH")
	sh.exits(exitFailed, "GERMANY", "nls", "set", "territory=Atlantis")
	sh.ok("export", "shops.csv")
	if _, err := os.Stat(sh.db); err == nil {
		t.Error("a store was made")
	}
}

func TestStoreDefaults(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.write("t.csv", "n,v,lon,lat", "a,1.5,1,2")
		sh.ok("load", "t.csv")
		sh.ok("nls", "set", "lang=de-DE", "NLS_SORT=SWEDISH")
		sh.prints("n;v a;1,5", "export", "t", "--fields", "n,v")
		sh.exits(exitFailed, "kein Layer namens", "export", "nothing")
		sh.exits(exitFailed, "decimal mark", "nls", "set", "list_separator=,")
		if shown := strings.Join(strings.Fields(sh.ok("nls", "show")), " "); !strings.Contains(shown, "NLS_SORT SWEDISH store") {
			sh.Errorf("nls show printed %s", shown)
		}
		sh.Setenv("NLS_TERRITORY", "AMERICA")
		sh.prints("n,v a,1.5", "export", "t", "--fields", "n,v")
		sh.Setenv("NLS_TERRITORY", "")
		sh.ok("nls", "set", "lang=")
		sh.prints("n,v a,1.5", "export", "t", "--fields", "n,v")
	})
}

func TestFilesNeedNoStore(t *testing.T) {
	sh := embedded(t)
	sh.write(sh.db, "this is no database, and is long enough for SQLite to see that it is none")
	sh.prints("8", "export", "shops.csv", "--count")
	sh.ok("inspect", "shops.csv")
	sh.ok("relate", "POINT (1 2)", "POINT (1 2)")
}

func TestSystemLocaleIsForPeople(t *testing.T) {
	sh := embedded(t)
	sh.Setenv("LC_ALL", "de_DE.UTF-8")
	sh.write("t.csv", "n,v,zip,day,lon,lat", "Zug,1234.5,10115,2024-01-31,13.5,-1.25", "Äre,2,80331,2024-02-01,0,0")
	sh.prints("n,v Zug,1234.5 Äre,2.0", "export", "t.csv", "--fields", "n,v", "--sort", "n")
	sh.prints("n v zip day c --- ------- ----- ---------- ------ Äre 2 80331 01.02.2024 2 Zug 1.234,5 10115 31.01.2024 1234.5 (2 Zeilen)",
		"export", "t.csv", "--format", "table", "--fields", "n,v,zip,day,to_char(v) as c", "--sort", "n")
	for want, args := range map[string][]string{
		"13°30′00,00″E 1°15′00,00″S": {"t.csv", "--dms"},
		"65,84 ha":                   {"districts.geojson", "--fields", "area(geometry) as size"},
		"162.69 ac":                  {"districts.geojson", "--fields", "area", "--nls", "territory=US"},
	} {
		if got := sh.ok(append([]string{"export", "--format", "table"}, args...)...); !strings.Contains(got, want) {
			t.Errorf("%q printed\n%s", args, got)
		}
	}
}

func TestExportsLoadBack(t *testing.T) {
	sh := embedded(t)
	sh.write("plan.csv", "v,x,y", "2.0,500000,5000000")
	for _, path := range []string{"o.csv", "o.xlsx", "o.geojson", "o.geojsonl"} {
		sh.ok("export", "plan.csv", "-o", path)
		sh.prints("v,geometry 2.0,POINT (500000 5000000)", "export", path, "--fields", "v,geometry")
	}
	sh.exits(exitDone, "--crs EPSG:4326", "export", "shops.csv", "-o", "o.csv")
	sh.ok("export", "shops.csv", "-o", "o.csv", "--output-encoding", "utf-8-bom")
	if text := sh.read("o.csv"); !strings.HasPrefix(text, "\ufeffsdo_gid,") {
		t.Errorf("the file starts with %.20q", text)
	}
	sh.ok("export", "shops.csv", "-o", "town.gpkg")
	sh.ok("export", "roads.geojson", "-o", "town.gpkg")
	sh.ok("export", "roads.geojson", "--limit", "2", "-o", "town.gpkg", "--output-layer", "two")
	for name, count := range map[string]string{"shops": "8", "roads": "10", "two": "2"} {
		sh.prints(count, "export", "town.gpkg", "--source-layer", name, "--count")
	}
}
