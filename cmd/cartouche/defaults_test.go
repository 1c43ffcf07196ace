package main

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"strings"
	"testing"

	"cartouche/internal/testenv"
)

func (sh *shell) holds(want, sql string) {
	sh.Helper()
	if got := fmt.Sprint(sh.sql(sql)); got != want {
		sh.Errorf("%s\ngives %s\nwant  %s", sql, got, want)
	}
}

func TestReplaceKeepsIndexesAndTriggers(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.ok("load", "shops.csv")
		index, refused := "unique index", []string{"twice.csv", "other.csv"}
		if testenv.IsCitus(sh.db) { // where a unique index must have sdo_gid
			index, refused = "index", refused[1:]
		}
		sh.sql("create " + index + " by_name on shops (name)")
		sh.ok("load", "shops.csv", "--replace")
		sh.write("twice.csv", "name,lon,lat", "a,1,2", "a,2,3")
		sh.write("other.csv", "title,lon,lat", "a,1,2")
		for _, file := range refused {
			sh.exits(exitFailed, "the index by_name", "load", file, "--layer", "shops", "--replace")
		}
		sh.prints("8", "export", "shops", "--count")
		sh.ok("verify")
	})
}

func TestReplaceOfAnEmbeddedLayer(t *testing.T) {
	sh := embedded(t)
	sh.ok("load", "shops.csv")
	sh.ok("alter", "shops", "--add-column", "default=integer", "--rename-column", "staff=as")
	sh.sql("create table audit (name text); create trigger note after insert on shops begin insert into audit values (new.name); end")
	sh.ok("load", "shops.csv", "--replace")
	sh.ok("add", "shops", "--set", "name=Kiosk")
	sh.holds("[[Kiosk]]", "select * from audit")
	sh.sql("alter table shops add column open integer default 1")
	sh.ok("load", "shops.csv", "--replace") // the default goes with its column
	sh.ok("alter", "shops", "--drop-column", "staff")
	sh.sql("alter table shops add column staff integer default 1")
	sh.exits(exitFailed, `a column with "default"`, "load", "shops.csv", "--replace")
}

func TestReplaceOnPostgreSQL(t *testing.T) {
	sh := newShell(t, testenv.Postgres(t))
	sh.ok("load", "shops.csv")
	sh.sql(`create table kinds as select distinct kind from shops; alter table kinds add primary key (kind);
		alter table shops add check (staff > 0), add unique (name), add foreign key (kind) references kinds, alter kind set default 'grocer',
			alter name set not null, set (fillfactor = 80), replica identity full;
		create index on shops (lower(name)) where staff > 2; create index on shops_sdogeom (sdo_etype); create statistics both_ on kind, staff from shops;
		create function shout() returns trigger language plpgsql as 'begin new.name = upper(new.name); return new; end';
		create trigger shout before insert on shops for each row execute function shout(); alter table shops disable trigger shout;
		comment on table shops is 'it''s'; comment on column shops.kind is 'trade'; grant select (name) on shops to public;
		alter default privileges grant select on tables to public`)
	const everything = `select array(select indexdef from pg_indexes where tablename in ('shops', 'shops_sdogeom') and indexname not like 'cartouche%' order by 1),
		array(select pg_get_constraintdef(oid) from pg_constraint where conrelid = c.oid order by 1), reloptions, relreplident, obj_description(oid, 'pg_class'),
		array(select (tgname, tgenabled)::text from pg_trigger where tgrelid = c.oid and not tgisinternal order by 1), (select count(*) from pg_statistic_ext),
		array(select (attname, attnotnull, atthasdef, attacl, col_description(attrelid, attnum))::text from pg_attribute where attrelid = c.oid and attnum > 0 order by 1),
		has_table_privilege('public', oid, 'select') from pg_class c where relname = 'shops'`
	before := fmt.Sprint(sh.sql(everything))
	sh.sql("alter table shops add column gone int not null default 1; comment on column shops.gone is 'goes with its column'")
	sh.ok("load", "shops.csv", "--replace")
	sh.holds(before, everything)

	sh.write("idle.csv", "name,kind,staff,lon,lat", "a,grocer,0,1,2")
	sh.exits(exitFailed, "the constraint shops_staff_check", "load", "idle.csv", "--layer", "shops", "--replace")
	sh.sql("create publication feed for table shops")
	sh.exits(exitFailed, "publication feed", "load", "shops.csv", "--replace")
}

func TestColumnsOfOtherTypes(t *testing.T) {
	sh := newShell(t, testenv.Postgres(t))
	sh.ok("load", "shops.csv")
	sh.sql(`alter table shops add rent numeric(6,2), add floors smallint, add share real, add code uuid, add tags jsonb, add zip varchar(5), add exact numeric,
		add pay bigint generated always as (staff * 2) stored`)
	const code = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	sh.write("more.csv", "name,staff,rent,floors,share,code,tags,zip,exact,lon,lat", "New,3,12.5,2,0.1,"+code+",[1],01234,0.30000000000000004,1,2")
	sh.ok("load", "more.csv", "--layer", "shops", "--append")
	sh.holds("[[12.50 2 0.1 "+code+" [1] 01234 0.30000000000000004 6]]",
		"select rent::text, floors, share::text, code::text, tags::text, zip, exact::text, pay from shops where name = 'New'")
	sh.ok("add", "shops", "--set", "name=Newer", "--set", "floors=3")
	sh.ok("update", "shops", "--where", "name = 'Newer'", "--set", "share=0.1", "--set", "code="+code, "--set", "rent=0.07")
	sh.ok("load", "more.csv", "--layer", "shops", "--upsert", "name")
	sh.ok("update", "shops", "--id", "1", "--set", "tags=", "--set", "rent=")
	sh.ok("export", "shops", "--where", "sdo_gid = 1", "--into", "shops", "--append")
	sh.prints("2", "export", "shops", "--where", "share = 0.1 and code = '"+code+"'", "--count")
	for value, text := range map[string]string{"rent=1.234": "would round 1.234", "share=0.123456789": "would round", "floors=40000": "out of range", "zip=123456": "too long", "code=x": "uuid"} {
		sh.exits(exitFailed, text, "add", "shops", "--set", value)
		sh.exits(exitFailed, text, "update", "shops", "--id", "1", "--set", value)
	}
	sh.ok("verify")
}

func TestAMissingColumnGetsItsDefault(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.ok("load", "shops.csv")
		sh.sql("alter table shops add column state text default 'new'")
		sh.ok("load", "shops.csv", "--append")
		sh.ok("add", "shops", "--set", "name=Kiosk")
		sh.prints("17", "export", "shops", "--where", "state = 'new'", "--count")
		sh.ok("verify")
	})
}

func TestKMLAndGPXTakeOnlyLongitudeAndLatitude(t *testing.T) {
	sh := embedded(t)
	sh.write("grid.csv", "name,x,y", "a,430000,480000")
	for _, out := range []string{"out.kml", "out.gpx"} {
		sh.exits(exitFailed, "only longitude and latitude", "export", "grid.csv", "-o", out)
		sh.exits(exitFailed, "only longitude and latitude", "export", "shops.csv", "--crs", "EPSG:27700", "-o", out)
		sh.ok("export", "grid.csv", "--source-crs", "EPSG:27700", "-o", out)
	}
}

func TestGrantShowsNoOtherLayer(t *testing.T) {
	location, role := testenv.Must(url.Parse(testenv.Postgres(t))), fmt.Sprintf("role_%x", rand.Uint64())
	sh := newShell(t, location.String())
	sh.ok("load", "shops.csv", "roads.geojson")
	sh.sql("create role " + role + " login password 'secret'")
	t.Cleanup(func() { sh.sql("drop owned by " + role + "; drop role " + role) })
	sh.ok("grant", role, "shops", "--write")
	sh.ok("update", "roads", "--id", "1", "--set", "name=Private")
	sh.ok("load", "shops.csv", "--replace")
	location.User = url.UserPassword(role, "secret")
	as := func(args ...string) []string { return append(args, "--db", location.String()) }
	sh.prints("8", as("export", "shops", "--count")...)
	testenv.SQL(t, location.String(), "update shops set staff = 99 where name = 'Mill Stores'")
	sh.prints("1", as("window", "shops", "--bbox", "-2,54,-1,55", "--where", "staff = 99", "--count")...)
	sh.ok(as("describe", "shops")...)
	sh.exits(exitFailed, "permission denied", as("export", "roads")...)
	sh.exits(exitFailed, "may not", as("grant", role, "shops")...)
	sh.holds("[[0]]", `select count(*) from information_schema.column_privileges where grantee = '`+role+`'
		and (column_name in ('old_row', 'new_row') or table_name in ('cartouche_records', 'roads', 'roads_sdogeom'))`)
	if script := sh.ok("grant", role, "roads", "--script"); !strings.Contains(script, `public."roads_sdogeom"`) {
		t.Errorf("the script is %s", script)
	}
}

func TestASummaryDoesNotReplaceItsLayerInAFile(t *testing.T) {
	sh := embedded(t)
	sh.write("wells.csv", "name,lon,lat", "a,1,2", "b,3,4")
	sh.ok("export", "wells.csv", "-o", "town.gpkg")
	sh.ok("export", "wells.csv", "--summarize", "count", "-o", "town.gpkg")
	sh.prints("name a b", "export", "town.gpkg:wells", "--fields", "name")
	sh.prints("count 2", "export", "town.gpkg:town", "--fields", "count")
}

func TestAFileInDoubleQuotesIsNotCalledMissing(t *testing.T) {
	sh := embedded(t)
	sh.exits(exitFailed, "single quotes", "sql", `select * from "shops.csv"`)
	sh.exits(exitFailed, "file not found", "sql", `select * from 'shoes.csv'`)
}

func TestOutputsSpareInputsAndTheStore(t *testing.T) {
	sh := embedded(t)
	sh.exits(exitFailed, "which the query reads", "export", "shops.csv", "--limit", "1", "-o", "./shops.csv")
	sh.exits(exitFailed, "which the query reads", "window", "shops.csv", "--in", "districts.geojson", "-o", "districts.geojson")
	sh.ok("export", "shops.csv", "-o", "town.gpkg")
	sh.exits(exitFailed, "which the query reads", "export", "town.gpkg", "--source-layer", "shops", "--limit", "1", "-o", "town.gpkg")
	sh.ok("export", "town.gpkg", "--limit", "1", "-o", "town.gpkg", "--output-layer", "first")
	sh.ok("export", "shops.csv", "--limit", "1", "-o", "shops.csv", "--replace")
	sh.prints("1", "export", "shops.csv", "--count")

	sh.write("wells.csv", "name,lon,lat", "a,1,2", "monday,east,2")
	sh.exits(exitProblems, "wells.bad.csv", "load", "wells.csv")
	sh.exits(exitProblems, "in wells.bad.csv", "load", "wells.csv", "--append") // the same rejects make no second file
	sh.write("wells.csv", "name,lon,lat", "b,1,2", "tuesday,east,2")
	sh.exits(exitProblems, "wells.bad_2.csv", "load", "wells.csv", "--append")
	if !strings.Contains(sh.read("wells.bad.csv"), "monday") {
		t.Error("the earlier rejects are gone")
	}
	sh.exits(exitProblems, "cartouche_2.db", "load", "wells.csv", "--append", "--bad", "cartouche.db", "--log", "cartouche.db-wal")
	sh.write("job.ctl", "LOAD DATA INFILE * APPEND INTO TABLE counts FIELDS TERMINATED BY ',' (n INTEGER EXTERNAL)", "BEGINDATA", "1", "x")
	sh.exits(exitProblems, "cartouche.db.bad", "sqlldr", "control=job.ctl", "bad=cartouche.db", "log=cartouche.db")
	sh.exits(exitFailed, "the store itself", "export", "wells", "-o", "cartouche.db-wal", "--format", "csv")
	sh.prints("4", "export", "wells", "--count")
}

func TestAMistypedStoreShowsNoPassword(t *testing.T) {
	sh := embedded(t)
	for _, db := range []string{"postgres://ana:a@hush@127.0.0.1/gis", "postgres://ana:a@hush@127.0.0.1/gis?sslmode=odd", "host=127.0.0.1 password=hush"} {
		if _, stderr, status := sh.try("load", "shops.csv", "--db", db); status != exitFailed || strings.Contains(stderr, "hush") {
			t.Errorf("%s: status %d, %s", db, status, stderr)
		}
		if _, err := os.Stat(db); err == nil {
			t.Errorf("%s became a file", db)
		}
	}
}

func TestAnUnknownDatumShiftIsRefused(t *testing.T) {
	sh := embedded(t)
	sh.exits(exitFailed, "CARTOUCHE_BALLPARK", "export", "shops.csv", "--crs", "EPSG:4008")
	sh.ok("export", "shops.csv", "--crs", "EPSG:4047") // a sphere
	t.Setenv("CARTOUCHE_BALLPARK", "1")
	sh.exits(exitDone, "hundreds of metres", "export", "shops.csv", "--crs", "EPSG:4008")
}

func TestPostGISTablesKeepWhatTheyHave(t *testing.T) {
	g := newGIS(t)
	g.run(`create table plots (fid serial primary key, name text not null default 'new', geom geometry(Polygon, 4326));
		create index plots_place on plots using gist (geom); create index on plots (name); comment on table plots is 'Plots';
		insert into plots (geom) values ('SRID=4326;POLYGON ((0 0, 1 0, 1 1, 0 0), (5 5, 6 5, 6 6, 5 5))')`)
	g.prints("1", "window", "gis:plots", "--bbox", "5,5,6,6", "--count") // its hole lies outside its shell
	for range 2 {
		g.ok("export", "gis:plots", "--into", "gis:plots", "--replace")
	}
	g.has("2 new", "insert into plots default values returning fid, name")
	g.has("4 Plots", "select count(*), obj_description('plots'::regclass) from pg_indexes where tablename = 'plots'")
	g.ok("export", "districts.geojson", "--into", "gis:plots", "--replace") // with no fid

	// A large table has an index for such polygons.
	g.run(`create table many as select st_makeenvelope(n, 0, n + 1, 1, 3857) geom from generate_series(10, 20100) n
		union all select 'SRID=3857;POLYGON ((0 0, 1 0, 1 1, 0 0), (5 5, 6 5, 6 6, 5 5))'`)
	g.ok("export", "gis:many", "--into", "gis:copied")
	g.run("analyze copied")
	g.prints("1", "window", "gis:copied", "--bbox", "5,5,6,6", "--count")
}
