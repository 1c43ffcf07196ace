package main

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestColumnsMakeTheGeometryInAnyFormat(t *testing.T) {
	sh := embedded(t)
	sh.write("t.csv", "id;e;n;shape;both;cost;day", `1;5.5;52;"SRID=3857;POINT (1 2)";52, 5.5;1,5;01/02/2024`, "2;;;;;;")
	for _, name := range []string{"t.parquet", "t.gpkg", "t.geojson", "t.fgb", "t.shp"} {
		sh.ok("export", "t.csv", "--no-geometry", "--decimal", ".", "--type", "day=text", "-o", name)
		sh.prints("id,geometry 1,POINT (5.5 52) 2,", "export", name, "--x", "e", "--y", "N", "--fields", "id,geometry")
		sh.prints("id,geometry 1,POINT (5.5 52) 2,", "export", name, "--lat-lon", "both", "--fields", "id,geometry")
		sh.prints(`cost,day 1.5,2024-02-01 "",`, "export", name, "--type", "cost=real", "--decimal", ",",
			"--type", "day=date", "--date-order", "dmy", "--fields", "cost,day")
		sh.ok("load", name, "--wkt", "shape", "--replace")
		if described := sh.ok("describe", "t", "--json"); !strings.Contains(described, "EPSG:3857") {
			t.Errorf("%s: %s", name, described)
		}
	}
	sh.exits(exitFailed, `--x names "east"`, "load", "t.parquet", "--x", "east", "--y", "n", "--replace")

	// Beside another file, one that has a geometry keeps it.
	sh.write("zones.csv", "e,n,wkt", `0,0,"POLYGON ((0 50, 9 50, 9 59, 0 50))"`)
	sh.ok("export", "zones.csv", "-o", "zones.gpkg")
	sh.prints("1", "join", "t.parquet", "zones.gpkg", "--x", "e", "--y", "n", "--count")

	sh.write("bad.csv", "id,e,n", "1,1,2", "2,east,2")
	sh.ok("export", "bad.csv", "--no-geometry", "-o", "bad.parquet")
	sh.exits(exitProblems, `"east" is not a coordinate`, "load", "bad.parquet", "--x", "e", "--y", "n")
	if kept := sh.read("bad.bad.geojson"); !strings.Contains(kept, `"east"`) {
		t.Errorf("the bad file is %s", kept)
	}
}

func TestNoFlagIsAcceptedAndIgnored(t *testing.T) {
	sh := embedded(t)
	sh.ok("export", "roads.geojson", "-o", "roads.gpkg")
	sh.ok("load", "roads.gpkg", "--encoding", "UTF-8")
	for _, flag := range []string{"--encoding=latin1", "--separator=;", "--skip=1", "--decimal=,", "--date-order=dmy"} {
		name, _, _ := strings.Cut(flag, "=")
		for _, command := range []string{"load", "inspect", "export"} {
			sh.exits(exitFailed, name+" would have no effect", command, "roads.gpkg", flag)
		}
	}
	for _, flag := range []string{"--source-crs=EPSG:3857", "--wkt-column=name", "--type=lanes=text", "--no-geometry", "--source-layer=a"} {
		name, _, _ := strings.Cut(flag, "=")
		sh.exits(exitFailed, name+" would have no effect", "export", "roads", flag)
	}
	sh.exits(exitFailed, "--crs would have no effect", "load", "shops.csv", "--no-geometry", "--crs", "EPSG:4326")
	sh.ok("load", "roads.gpkg", "shops.csv", "--encoding", "latin1", "--replace") // one of them has a use for it
	sh.exits(exitFailed, "always written in UTF-8", "export", "roads", "-o", "a.kml", "--output-encoding", "latin1")
	sh.exits(exitFailed, "--output-encoding", "export", "roads", "--into", "copy", "--output-encoding", "latin1")
	for _, path := range []string{"a.csv", "a.geojson", "a.shp", "a.parquet", "a.png"} {
		sh.exits(exitFailed, "--output-layer would have no effect", "export", "roads", "-o", path, "--output-layer", "b")
	}
	for _, path := range []string{"a.kmz", "a.fgb", "a.topojson", "a.xlsx"} {
		sh.ok("export", "roads", "-o", path, "--output-layer", "b")
	}
	sh.exits(exitFailed, "--output-layer", "export", "roads", "--count", "--output-layer", "b")
	sh.exits(exitFailed, "is for CSV", "export", "roads", "-o", "a.xlsx", "--no-formula-guard")
}

func TestFoldersOfADataSetAreColumns(t *testing.T) {
	sh := embedded(t)
	sh.write("t.csv", "n,x,y", "1,1,2")
	for _, folder := range []string{"year=2020/town=S%C3%A3o%2FPaulo/code=007", "year=__HIVE_DEFAULT_PARTITION__/town=Oslo/code=12", "_temporary"} {
		folder = filepath.Join("lake", folder)
		if err := os.MkdirAll(folder, 0o755); err != nil {
			t.Fatal(err)
		}
		sh.ok("export", "t.csv", "--fields", "n,geometry", "-o", filepath.Join(folder, "part-0.parquet"))
	}
	sh.ok("load", "lake")
	sh.ok("load", "lake/*/*/*/*.parquet", "--layer", "matched")
	for _, name := range []string{"lake", "matched"} {
		sh.prints(`sdo_gid,n,year,town,code,geometry 1,1,2020,São/Paulo,"007",POINT (1 2) 2,1,,Oslo,"12",POINT (1 2)`, "export", name)
	}
	sh.prints("town Oslo", "export", "lake/year=__HIVE_DEFAULT_PARTITION__/town=Oslo/code=12/part-0.parquet", "--fields", "town")
	if err := os.Mkdir("lake/_delta_log", 0o755); err != nil {
		t.Fatal(err)
	}
	sh.exits(exitFailed, "Delta Lake", "load", "lake", "--replace")
}

func TestRejectsOfADataSetKeepTheirFolders(t *testing.T) {
	sh := embedded(t)
	if err := os.MkdirAll("lake/year=2024", 0o755); err != nil {
		t.Fatal(err)
	}
	sh.write("lake/year=2024/p.csv", "n,lon,lat", "1,2,3", "2,4,99")
	sh.exits(exitProblems, "lake.bad", "load", "lake", "--layer", "lake")
	sh.write("lake.bad/year=2024/p.bad.csv", "n,lon,lat", "2,4,9")
	sh.ok("load", "lake.bad/year=2024/p.bad.csv", "--layer", "lake", "--append")
	if got := sh.ok("export", "lake", "--where", "year = 2024", "--count"); strings.TrimSpace(got) != "2" {
		t.Errorf("%s rows have the year", got)
	}
}

func TestADeliveryWithLookupTables(t *testing.T) {
	sh := embedded(t)
	if err := os.Mkdir("box", 0o755); err != nil {
		t.Fatal(err)
	}
	sh.write("t.csv", "code,lon,lat", "a,1,2")
	sh.write("box/wells.csv", "code,meaning", "a,artesian")
	sh.ok("export", "t.csv", "-o", "box/wells.shp")
	sh.ok("export", "t.csv", "--fields", "code", "-o", "kinds.shp")
	if err := os.Rename("kinds.dbf", "box/kinds.dbf"); err != nil {
		t.Fatal(err)
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	entries, _ := os.ReadDir("box")
	for _, entry := range entries {
		w, _ := archive.Create(strings.Replace(entry.Name(), "kinds", "Gew\x84sser", 1)) // code page 437
		_, _ = w.Write([]byte(sh.read("box/" + entry.Name())))
	}
	if err := archive.Close(); err != nil || os.WriteFile("box.zip", packed.Bytes(), 0o600) != nil {
		t.Fatal(err)
	}
	for source, kinds := range map[string]string{"box": "kinds", "box.zip": "Gewässer"} {
		sh.exits(exitDone, "plain table", "load", source, "--replace")
		sh.prints("code,geometry a,POINT (1 2)", "export", "wells", "--fields", "code,geometry")
		sh.prints("meaning artesian", "export", "wells_2", "--fields", "meaning")
		sh.prints("code a", "export", kinds, "--fields", "code")
	}
	sh.exits(exitDone, "left out", "load", "box.zip", "--layer", "one")
	sh.prints("code,geometry a,POINT (1 2)", "export", "box.zip", "--fields", "code,geometry")
	sh.exits(exitFailed, "--no-geometry", "load", "box/wells.csv", "--layer", "two")
	sh.exits(exitFailed, "which the query reads", "export", "box/wells.shp", "--format", "csv", "-o", "box/wells.dbf")
}

func TestUpsertCountsAndLeadingZeros(t *testing.T) {
	sh := embedded(t)
	sh.write("zips.csv", "zip,v,x,y", "00501,a,1,1", "12345,b,2,2", "777,c,3,3")
	sh.ok("load", "zips.csv")
	sh.write("news.csv", "zip,v,x,y", "501,A,1,1", "12345,B,2,2", "54321,D,4,4", "54322,E,5,5")
	stdout, stderr, status := sh.try("load", "news.csv", "--layer", "zips", "--upsert", "zip")
	if status != exitProblems || !strings.Contains(stdout, "1 updated, 2 appended") || !strings.Contains(stderr, `"00501" only by leading zeros`) {
		t.Errorf("exit %d: %s %s", status, stdout, stderr)
	}
	sh.write("more.csv", "zip,v,x,y", "0777,C,3,3", "00501,A,1,1")
	sh.exits(exitProblems, `"777" only by leading zeros`, "load", "more.csv", "--layer", "zips", "--upsert", "zip")
	sh.prints("v A B c D E", "export", "zips", "--fields", "v")

	sh.ok("load", "news.csv")
	sh.exits(exitFailed, "--type zip=integer", "load", "more.csv", "--layer", "news", "--upsert", "zip")
	report := sh.ok("load", "more.csv", "--layer", "news", "--upsert", "zip", "--type", "zip=integer", "--json")
	if report = strings.Join(strings.Fields(report), ""); !strings.Contains(report, `"updated":1,"appended":1`) {
		t.Error(report)
	}
}
