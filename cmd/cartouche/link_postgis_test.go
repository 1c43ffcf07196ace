package main

import (
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/testenv"
)

// gis is a shell with the link gis, to a database that has PostGIS.
type gis struct {
	*shell
	url string
}

func newGIS(t *testing.T) gis {
	g := gis{embedded(t), testenv.PostGIS(t)}
	g.ok("link", "add", "gis", g.url)
	return g
}

func (g gis) run(sql string) string {
	g.Helper()
	return strings.Trim(fmt.Sprint(testenv.SQL(g, g.url, sql)), "[]")
}

func (g gis) has(want, sql string) {
	g.Helper()
	if got := g.run(sql); got != want {
		g.Errorf("%s\ngives %s\nwant  %s", sql, got, want)
	}
}

func TestAppendingNeedsNoTemporaryTable(t *testing.T) {
	g := newGIS(t)
	role := g.run("select current_database()") + "_clerk"
	g.run(fmt.Sprintf(`create role %s; revoke temp on database %s from public;
		create table source as select n, repeat('x', 1000000) note, st_point(n, 0, 4326) geom from generate_series(1, 20) n;
		insert into source values (21, null, null);
		create table target (n smallint check (n < 21), note text, geom geometry(Point, 4326));
		grant select, insert on source, target to %[1]s`, role, g.run("select current_database()")))
	t.Cleanup(func() { g.run(fmt.Sprintf("drop owned by %s; drop role %[1]s", role)) })
	address := testenv.Must(url.Parse(g.url))
	query := address.Query()
	query.Set("role", role)
	address.RawQuery = query.Encode()
	g.ok("link", "add", "clerk", address.String())

	// The rows take two statements, and the last is refused.
	appending := []string{"export", "gis:source", "--fields", "n, note, geometry", "--into", "clerk:target", "--append"}
	g.exits(exitFailed, "target_n_check", appending...)
	g.run("alter table target drop constraint target_n_check")
	g.ok(appending...)
	g.has("21 20000000 210", "select count(*), sum(length(note)), sum(st_x(geom)) from target")
}

func TestPostGIS(t *testing.T) {
	g := newGIS(t)
	for name, test := range map[string]func(gis){
		"queries": gis.testQueries, "types": gis.testTypes, "names": gis.testNames, "geometries": gis.testGeometries,
		"windows": gis.testWindows, "writing": gis.testWriting, "appending": gis.testAppending, "peer": gis.testPeer,
		"values": gis.testValues,
	} {
		t.Run(name, func(t *testing.T) {
			own := gis{embedded(t), g.url}
			own.ok("link", "add", "gis", g.url)
			test(own)
		})
	}
	// Once the database is a store, a new result is a layer.
	g.ok("export", "shops.csv", "--into", "gis:first", "--as", "layer")
	g.ok("export", "shops.csv", "--into", "gis:second")
	g.ok("export", "shops.csv", "--into", "gis:third", "--as", "table")
	g.ok("export", "shops.csv", "--into", "gis:third", "--append")
	g.has("first] [second", "select name from cartouche_layers order by 1")
	for _, table := range []string{"second", "second_sdogeom", "cartouche_layers"} {
		g.exits(exitFailed, "belongs to a Cartouche store", "export", "shops.csv", "--into", "gis:public."+table, "--replace")
	}
	g.ok("--db", g.url, "link", "add", "here", g.url)
	g.ok("--db", g.url, "load", "here:third")
}

func (g gis) testQueries() {
	g.loadSamples(g.db)
	for _, name := range strings.Fields("cities countries districts shops dateline types projected") {
		g.ok("export", name, "--into", "gis:"+name)
	}
	g.queriesAgree("gis")
	g.ok("load", "gis:projected", "--replace")
	g.same("gis", "export @projected")
	g.exits(exitDone, " 0 features", "window", "gis:cities", "--bbox", "0,89,1,90", "--explain")
}

func (g gis) testTypes() {
	g.run(`create type mood as enum ('calm'); create domain code as numeric(6); create type pair as (a int, b text);
		create table every (id serial primary key, s int2, f float4, d float8, n numeric, c code, wide numeric(30), t varchar(5), b bool, day date,
			ts timestamp, tz timestamptz, at time, span interval, u uuid, m mood, j jsonb, list int[], p pair, raw bytea, gone int, sdo_gid text, geometry text);
		alter table every drop gone;
		insert into every values (7, -2, 0.1, 1e-320, 1.50, 12, 123456789012345678901234567890, 'é', true, '2020-02-29', '2020-01-01 01:02:03.000004',
			'2020-01-01 01:00+01', '01:02', '1 day', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'calm', '{"a":1}', '{1,2}', (1, 'x'), '\x00ff', 'mine', 'text'), (8` + strings.Repeat(", null", 21) + ")")
	want := `sdo_gid,id,s,f,d,n,c,wide,t,b,day,ts,tz,at,span,u,m,j,list,p,raw,sdo_gid_2,geometry
		1,7,-2,0.1,1e-320,1.50,12,123456789012345678901234567890,é,true,2020-02-29,2020-01-01T01:02:03.000004,2020-01-01T00:00:00Z,01:02:00,P1D,` +
		`a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,calm,"{""a"": 1}","[1,2]","{""a"":1,""b"":""x""}",\x00ff,mine,text 2,8` + strings.Repeat(",", 21)
	g.prints(want, "export", "gis:every")
	g.ok("load", "gis:every")
	g.prints(want, "export", "every")
	g.ok("export", "every", "--fields", "id + 10 as id, s, f, d, n, c, wide, t, b, day, ts, tz, at, span, u, m, j, list, p, raw", "--into", "gis:every", "--append")
	g.has("2 4", "select count(distinct (s, f, d, trim_scale(n), c, wide, t, b, day, ts, tz, at, span, u, m, j, list, p, raw)::text), count(*) from every")

	g.run("create view plain as select * from every")
	g.prints("4", "export", "gis:plain", "--count")

	g.run("create table lossy as select 0.12345678901234567890123 as n, 'infinity'::date as day, 'NaN'::float8 as r")
	g.exits(exitDone, "--type r=text", "export", "gis:lossy")
	g.prints("n,day,r 0.12345678901234567890123,infinity,", "export", "gis:lossy", "--fields", "n,day,r")
	g.prints(`n,day "0.12345678901234567890123","infinity"`, "export", "gis:lossy", "--fields", "n,day", "--type", "n=text", "--type", "day=text")
}

func (g gis) testNames() {
	g.run(`create schema "My.Data"; create table "My.Data"."Two Ways" ("Name" text, "Geom" geometry(Point, 4326), path geography(LineString));
		insert into "My.Data"."Two Ways" values ('a', 'POINT (1 2)', 'LINESTRING (0 0, 0 1)');
		create table "Twin" as select 1 as n; create table "TWIN" as select 2 as n; create table "it's ""odd"" (x)" as select 3 as n`)
	for _, name := range []string{"My.Data.Two Ways", `"My.Data"."Two Ways"`, "my.data.two ways(geom)"} {
		g.prints(`sdo_gid,Name,path,geometry 1,a,"LINESTRING (0 0,0 1)",POINT (1 2)`, "export", "gis:"+name)
	}
	g.prints(`geom,geometry POINT (1 2),"LINESTRING (0 0,0 1)"`, "export", "gis:My.Data.Two Ways(path)", "--fields", "geom,geometry")
	g.exits(exitDone, "Two Ways(path)", "export", "gis:My.Data.Two Ways")
	g.exits(exitFailed, "Geom, path", "export", "gis:My.Data.Two Ways(name)")
	g.exits(exitFailed, "did you mean My.Data.Two Ways", "export", "gis:My.Data.Two Wais")
	g.prints("n 2", "export", "gis:TWIN", "--fields", "n")
	g.prints("n 3", "export", `gis:it's "odd" (x)`, "--fields", "n")
	g.exits(exitFailed, "spell it exactly", "export", "gis:twin")
	if listed := g.ok("layers", "gis:", "--json"); !strings.Contains(listed, `"name":"My.Data.Two Ways(path)","features":1`) {
		g.Errorf("the list is %s", listed)
	}
	g.ok("export", "gis:My.Data.Two Ways", "--into", `gis:"My.Data"."It's ""new"""(The Shape)`)
	g.has("POINT(1 2)", `select st_astext("The Shape") from "My.Data"."It's ""new"""`)
}

func (g gis) testGeometries() {
	g.run(`create table shapes (g geometry); insert into shapes values ('POINT ZM (1 2 3 4)'), ('LINESTRING M (0 0 1, 1 1 2)'), ('POINT EMPTY'), (null),
		('TIN Z (((0 0 0, 0 1 0, 1 1 0, 0 0 0)))'), ('CURVEPOLYGON (CIRCULARSTRING (0 0, 2 0, 0 0))')`)
	g.prints(`geometry POINT ZM (1 2 3 4) "LINESTRING M (0 0 1,1 1 2)" POINT EMPTY`, "export", "gis:shapes", "--fields", "geometry", "--limit", "3")
	g.exits(exitDone, "curves become", "export", "gis:shapes")
	g.prints("a 3.14", "window", "gis:shapes", "--bbox", "0.9,-1,1.1,-0.9", "--fields", "round(area, 2) as a")
	g.ok("export", "gis:shapes", "--source-crs", "EPSG:4326", "--into", "gis:mixed")
	g.has("3", "select count(*) from shapes, mixed where st_asewkb(g) = st_asewkb(st_setsrid(geom, 0))")
	g.has("4326", "select srid from geometry_columns where f_table_name = 'mixed'")
	g.exits(exitDone, " 0 features", "window", "gis:mixed", "--bbox", "50,50,51,51", "--explain")

	g.run(`create table systems (g geometry); insert into systems values ('SRID=4326;POINT (1 2)'), ('SRID=3857;POINT (100000 200000)');
		create table esri as select 'SRID=102003;POINT (0 0)'::geometry g; create table strange as select 'SRID=1234;POINT (0 0)'::geometry g`)
	g.exits(exitFailed, "SRID is 3857", "window", "gis:systems", "--bbox", "0,0,3,3")
	g.exits(exitProblems, "systems.bad.geojson", "load", "gis:systems")
	g.exits(exitFailed, "systems.bad.geojson", "load", "gis:systems", "--replace")
	g.ok("export", "gis:esri", "--crs", "EPSG:4326", "--into", "esri")
	g.prints("x -96.0", "export", "esri", "--fields", "round(st_x(geometry)) as x")
	g.exits(exitFailed, "--source-crs", "export", "gis:strange")
	g.ok("export", "gis:strange", "--source-crs", "EPSG:3857")

	const own = `PROJCS["Own",GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]],` +
		`PROJECTION["Transverse_Mercator"],PARAMETER["latitude_of_origin",0],PARAMETER["central_meridian",1.25],PARAMETER["scale_factor",1],` +
		`PARAMETER["false_easting",0],PARAMETER["false_northing",0],UNIT["metre",1]]`
	for _, mode := range []string{"--replace", "--replace", "--append"} {
		g.ok("export", "systems", "--fields", "geometry", "--crs", own, "--into", "gis:own", mode)
	}
	g.has("910000 POINT(1 2)", "select distinct st_srid(geom), st_astext(st_transform(geom, 4326), 6) from own")
	for _, mode := range []string{"--replace", "--append"} {
		g.ok("export", "systems", "--fields", "geometry", "--crs", "ESRI:54009", "--into", "gis:mollweide", mode)
	}
	g.has("54009 POINT(1 2)", "select distinct st_srid(geom), st_astext(st_transform(geom, 4326), 6) from mollweide")
}

// A window gives the same features, with the same gids, as a whole reading does.
func (g gis) testWindows() {
	g.run(`create table grid as select n, st_setsrid(st_makepoint(n * 7919 % 100, n * 31 % 83), 4326)::geometry(Point, 4326) geom from generate_series(1, 9000) n;
		create index on grid using gist (geom); delete from grid where n % 11 = 0; analyze grid;
		create view viewed as select n as number, geom from grid; create view loose as select n, st_translate(geom, 0, 0) geom from grid;
		create table parts (like grid) partition by hash (n); create table part0 partition of parts for values with (modulus 2, remainder 0);
		create table part1 partition of parts for values with (modulus 2, remainder 1); insert into parts select * from grid;
		create table round as select n, st_makeline(geom, st_translate(geom, 70, 0))::geography(LineString) geom from grid; create index on round using gist (geom)`)
	for _, table := range []string{"grid", "viewed", "loose", "parts", "round"} {
		g.ok("export", "gis:"+table, "--into", table)
		g.same("gis", "window @"+table+" --bbox 60,50,62,53")
		g.same("gis", "window @"+table+" --bbox 60,50,62,53 --count")
		g.same("gis", "window @"+table+" --bbox 60,50,62,53 --fields geometry --sort 'sdo_gid desc'")
		if _, report, _ := g.try("window", "gis:"+table, "--bbox", "-9,-9,-8,-8", "--explain"); !strings.Contains(report, " 0 features") {
			g.Errorf("%s: %s", table, report)
		}
	}
	// A geography is found where PostGIS finds it: along great circles, across 180° and around a pole.
	g.run(`create table globe (name text, geom geography); create index on globe using gist (geom); insert into globe values
		('fiji', 'POLYGON((170 -10,-170 -10,-170 10,170 10,170 -10))'), ('cap', 'POLYGON((0 60,90 60,180 60,-90 60,0 60))'), ('arc', 'LINESTRING(0 -50,90 -50)')`)
	for box, want := range map[string]string{"179,10.1,179.1,10.12": " fiji", "0,0,1,1": "", "44,88,45,89": " cap", "44,61,46,62": "",
		"44,-59.4,46,-59.2": " arc", "44,-51,46,-49": "", "-180,-90,180,90": " fiji cap arc"} {
		g.prints("name"+want, "window", "gis:globe", "--bbox", box, "--fields", "name", "--sort", "sdo_gid")
	}
	g.run(`create table nad as select 'SRID=4269;LINESTRING(-120 50,-70 50)'::geography(LineString, 4269) geom`)
	g.prints("1", "window", "gis:nad", "--bbox", "-96,52,-94,54", "--count")
	// A limit ends the reading, and so does a fault; the bad file is read afresh.
	g.run(`create view endless as select generate_series(1, 2e9::int) as n;
		create table faulty as select case n when 2 then 'SRID=3857;POINT (0 0)'::geometry else geom end as geom from grid, generate_series(1, 9)`)
	g.prints("n 3 6", "export", "gis:endless", "--where", "n % 3 = 0", "--fields", "n", "--limit", "2")
	g.exits(exitFailed, "feature 7 of endless", "export", "gis:endless", "--fields", "1 div (n - 7)")
	g.exits(exitFailed, "faulty.bad.geojson", "load", "gis:faulty", "--errors", "0")
}

func (g gis) testWriting() {
	g.ok("join", "shops.csv", "districts.geojson", "--fields", "left.name, right.name, 1 as xmin, 2 as geom, geometry", "--into", "gis:Pairs")
	g.has("sdo_gid bigint,left.name text,right.name text,xmin_2 bigint,geom bigint,geom_2 geometry(Point,4326)",
		`select string_agg(attname || ' ' || format_type(atttypid, atttypmod), ',' order by attnum) from pg_attribute where attrelid = '"Pairs"'::regclass and attnum > 0`)
	g.has("btree (sdo_gid)] [gist (geom_2)", "select split_part(indexdef, 'USING ', 2) from pg_indexes where tablename = 'Pairs' order by 1")
	g.has("t", `insert into "Pairs" (geom) values (1) returning sdo_gid = (select count(*) + 1 from "Pairs")`)
	before := g.ok("export", "gis:pairs")
	g.exits(exitFailed, "already exists", "export", "cities.csv", "--into", "gis:pairs")
	g.exits(exitFailed, "zero", "export", "cities.csv", "--fields", "1 div (sdo_gid - 9), geometry", "--into", "gis:pairs", "--replace")
	g.write("short.csv", "wkt", `"LINESTRING (0 0)"`)
	g.exits(exitFailed, "line 1", "export", "short.csv", "--into", "gis:pairs", "--replace")
	g.run(`create view on_pairs as select * from "Pairs"; grant select on "Pairs" to public`)
	g.exits(exitFailed, "on_pairs", "export", "cities.csv", "--into", "gis:pairs", "--replace")
	g.exits(exitFailed, "no plain table", "export", "cities.csv", "--into", "gis:on_pairs", "--replace")
	g.prints(before, "export", "gis:pairs")
	g.run("drop view on_pairs")
	g.ok("export", "gis:pairs", "--limit", "2", "--into", "gis:pairs", "--replace")
	g.has("2 t", `select count(geom_2), has_table_privilege('public', '"Pairs"', 'select') from "Pairs"`)

	// The type and the faults of a new table's rows may show only late.
	many := append([]string{"n,wkt"}, slices.Repeat([]string{"1,POINT (1 2)"}, 100_000)...)
	g.write("late.csv", append(many, "2,MULTIPOINT ((1 2))")...)
	g.ok("export", "late.csv", "--into", "gis:late")
	g.has("100001 100001 GEOMETRY", "select count(geom), max(sdo_gid), min(type) from late, geometry_columns where f_table_name = 'late'")
	g.write("late.csv", append(many, "2,POINT (1")...)
	g.exits(exitFailed, "line 100002", "export", "late.csv", "--wkt-column", "wkt", "--into", "gis:never")
	g.exits(exitFailed, "line 1", "export", "short.csv", "--into", "gis:never")
	g.has("", "select to_regclass('never')")
	for i, flags := range []string{"", "--sort 'name desc'", "--group-by kind", "--where 'staff > 3' --fields name,geometry --crs EPSG:3857"} {
		for _, into := range []string{"shaped", "gis:shaped"} {
			g.ok(splitCommand(fmt.Sprint("export shops.csv --into ", into, i, " ", flags))...)
		}
		g.same("gis", fmt.Sprint("export @shaped", i))
	}
	g.ok("export", "cities.csv", "--limit", "0", "--into", "gis:nothing")
	g.prints("0", "export", "gis:nothing", "--count")
	g.exits(exitFailed, "no schema", "export", "cities.csv", "--into", "gis:nowhere.cities")
}

func (g gis) testAppending() {
	g.run("create table places (id serial primary key, name varchar(3), rank int2, g geography(Point))")
	g.write("places.csv", "Name,rank,lon,lat", "abc,1,4.5,52", "abcd,2,5,53")
	try := func(status int, text string, more ...string) {
		g.Helper()
		g.exits(status, text, append([]string{"export", "places.csv", "--into", "gis:places", "--append"}, more...)...)
	}
	try(exitFailed, "too long", "--fields", "name,rank,geometry")
	try(exitFailed, "no column extra", "--fields", "1 as extra")
	try(exitFailed, "would not keep", "--fields", "1.5 as rank")
	try(exitFailed, "--crs EPSG:4326", "--fields", "geometry", "--crs", "EPSG:3857")
	try(exitDone, ": 1", "--fields", "sdo_gid,name,rank,geometry", "--limit", "1")
	g.has("abc 1 POINT(4.5 52)", "select name, rank, st_astext(g) from places")
}

func (g gis) testPeer() {
	ogr2ogr := func(args ...string) {
		if output, err := exec.Command(testenv.Tool(g, "ogr2ogr"), args...).CombinedOutput(); err != nil {
			g.Fatalf("%v: %s", err, output)
		}
	}
	address := "PG:" + strings.Replace(g.url, "postgres://", "postgresql://", 1) // all that GDAL 3.6 knows
	ogr2ogr(address, "railways.geojson", "-nln", "theirs")
	g.ok("export", "gis:theirs", "--into", "gis:ours")
	ogr2ogr("back.gpkg", address, "ours")
	g.prints(g.ok("export", "railways.geojson", "--fields", "geometry"), "export", "back.gpkg", "--fields", "geometry")
}
