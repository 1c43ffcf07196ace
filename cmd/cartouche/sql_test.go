package main

import (
	"os"
	"strings"
	"testing"

	"cartouche/internal/testenv"

	"golang.org/x/text/encoding/unicode"
)

func TestSQLPage(t *testing.T) {
	onEachStore(t, func(sh *shell) { sh.followPage("docs/sql.md") })
}

func TestSQLOnFilesNeedsNoStore(t *testing.T) {
	sh := embedded(t)
	sh.ok("export", "roads.geojson", "-o", "city.gpkg")
	sh.ok("export", "shops.csv", "-o", "city.gpkg")
	const bakeries = "-- a comment\nselect shops.name from 'city.gpkg:shops' where kind = :kind and staff > $1 order by 1 limit 1"
	sh.prints("name Corner Bakery", "sql", bakeries, "--param", "kind=bakery", "--param", "1=0")
	sh.prints("5", "sql", "table 'products.csv' union all select 'x', 'y', 1, 2, true", "--count")
	sh.prints("st_point POINT (500000 0)", "sql", "select ST_Point(3, 0, 4326)", "--crs", "EPSG:32631", "--precision", "0")
	sh.ok("sql", "table 'city.gpkg:roads'", "-o", "roads.svg", "--color", "class")
	sh.exits(exitFailed, "which the query reads", "sql", "table 'shops.csv'", "-o", "shops.csv")
	sh.exits(exitFailed, "kind", "sql", bakeries)
	sh.exits(exitFailed, "file not found: none.csv", "sql", "table 'none.csv'")
	sh.exits(exitFailed, "--encoding", "sql", "select 1", "--encoding", "latin1")
	sh.exits(exitFailed, "--count needs a result", "sql", "create table t as select 1", "--count")
	sh.exits(exitFailed, "no SQL", "sql", " ")
	if _, err := os.Stat("cartouche.db"); err == nil {
		t.Error("there is a store")
	}
}

func TestSQLComesFromFilesAsEditorsSaveThem(t *testing.T) {
	sh := embedded(t)
	const text = "/* Zürich */\r\nselect 'Zürich' as name; -- the end\r\n"
	utf16 := testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
	for _, saved := range []string{text, "\ufeff" + text, utf16} {
		sh.stdin = saved
		sh.prints("name Zürich", "sql", "-f", "-")
	}
	sh.write("q.sql", text)
	sh.prints("name Zürich", "sql", "-f", "q.sql")
	sh.exits(exitFailed, "not both", "sql", "select 1", "-f", "q.sql")
	sh.exits(exitFailed, "-f q.sql", "sql", "q.sql")
	sh.write("q.sql", "select 'Z\xfcrich'")
	sh.exits(exitFailed, "UTF-8", "sql", "-f", "q.sql")
}

func TestSQLReadsLinks(t *testing.T) {
	sh := embedded(t)
	sh.ok("--db", "hq.db", "load", "districts.geojson")
	sh.ok("load", "shops.csv")
	sh.ok("link", "add", "hq", "hq.db")
	const join = "select s.name from shops s join hq.districts d on ST_Within(s.geom, d.geom)"
	want := sh.ok("join", "shops", "hq:districts", "--predicate", "within", "--count")
	sh.prints(want, "sql", join, "--count")
	sh.ok("sql", join, "--into", "hq:inside")
	sh.prints(want, "sql", "create table copy as table hq.inside; table copy", "--count")
	sh.exits(exitFailed, "at character 7", "sql", "table h.districts")
	sh.exits(exitFailed, "changes one store", "sql", "drop table copy; select 1", "--into", "hq:more")
	sh.prints(want, "export", "copy", "--count")
}

func TestScriptsReachTheFeedTheTilesAndReplicas(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.ok("sql", "create table spots as select i, ST_Point(i % 90, i / 90, 4326) geom from generate_series(1, 2000) i")
		sh.ok("link", "add", "north", "north.db")
		sh.ok("replicate", "add", "all", "spots", "--to", "north")
		for _, script := range []string{
			"update spots set i = -i where i < 3; insert into spots values (0, 'POINT(1 1)'); delete from spots where i = 5",
			`alter table spots add n int default 7; update spots set geom = ST_Translate(geom, 0.5, 0), n = i where i > 900;
			insert into spots select i + 5000, geom from spots; delete from spots where i % 3 = 0; update spots set n = 1 where i = 7`,
			"insert into spots select i, ST_Point(i / 1e3, 60, 4326) from generate_series(1, 50000) i",
		} {
			sh.ok("sql", script)
			sh.ok("sync")
			if compared := sh.ok("compare"); !strings.Contains(compared, "equal") {
				sh.Errorf("after %s: %s", script, compared)
			}
			sh.ok("verify", "spots")
		}
		sh.ok("alter", "spots", "--rename-column", "n=m", "--drop-column", "i")
		sh.prints("geom,m ,7", "sql", "insert into spots values (null); select * from spots where geom is null")
	})
}
