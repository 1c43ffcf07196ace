package main

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/sdo"
)

// drawDecimal returns up to so many digits before and after the point, with many nines and zeros.
func drawDecimal(random *rand.Rand, whole, scale int) string {
	digits := func(n int) string {
		text, alphabet := make([]byte, n), []string{"0123456789", "09", "0", "9", "05"}[random.IntN(5)]
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	}
	text := []string{"0", "-0"}[random.IntN(2)] + digits(random.IntN(whole+1)) + "." + digits(random.IntN(scale+1))
	canonical, _ := sdo.AppendDecimal(nil, []byte(text))
	return string(canonical)
}

// table runs a query, and returns its rows without the header.
func (sh *shell) table(args ...string) [][]string {
	sh.Helper()
	return testenv.Must(csv.NewReader(strings.NewReader(sh.ok(append(args, "--format", "csv")...))).ReadAll())[1:]
}

func (sh *shell) sameRows(what string, got, want [][]string) {
	sh.Helper()
	if len(got) != len(want) {
		sh.Fatalf("%s: %d rows, want %d", what, len(got), len(want))
	}
	for row := range want {
		if !slices.Equal(got[row], want[row]) {
			sh.Fatalf("%s: row %d is\n%.200q, want\n%.200q", what, row, got[row], want[row])
		}
	}
}

// loadNasty makes the layer nasty, and returns its columns amount and entrance.
func (sh *shell) loadNasty(rows int) (want [][]string) {
	random := rand.New(rand.NewPCG(15, 1))
	amounts := []string{"9007199254740993", "1234567890123.4567", "0.10", "0", "-0.000000000001", "", "99999999999999999999999999"}
	shapes := []string{"POINT (530000.1 180000.00000000003)", "POINT EMPTY", "", "LINESTRING Z (1 2 3, 4 5 6)",
		"GEOMETRYCOLLECTION (POINT (1 2), POLYGON ((0 0, 9 0, 0 9, 0 0), (1 1, 1 2, 2 1, 1 1)))"}
	lines := []string{"n,amount,entrance,lon,lat"}
	for n := range rows {
		amount, entrance := drawDecimal(random, 25, 12), sdo.Column{Type: sdo.WKB}
		if n < len(amounts) {
			amount = amounts[n]
		}
		if entrance.AppendParsed(shapes[n%len(shapes)]) != nil {
			entrance.AppendNull()
		}
		want = append(want, []string{amount, string(entrance.AppendText(nil, 0))})
		lines = append(lines, fmt.Sprintf("%d,%s,%q,%v,51.5", n, amount, want[n][1], float64(n)/1000))
	}
	sh.write("nasty.csv", lines...)
	sh.ok("load", "nasty.csv", "--x", "lon", "--y", "lat", "--type", "amount=decimal", "--type", "entrance=geometry:EPSG:27700")
	return want
}

func TestNastyValuesThroughStoresAndSites(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		testenv.NeedFeed(sh, sh.db)
		want := sh.loadNasty(1100) // enough for SQLite's bulk load, and for edits that pass the triggers by
		holds := func(what, store string) {
			sh.Helper()
			sh.sameRows(what, sh.table("--db", store, "export", "nasty", "--fields", "amount, entrance", "--sort", "n"), want)
			if described := sh.ok("--db", store, "describe", "nasty"); !strings.Contains(described, "geometry, crs EPSG:27700") {
				sh.Fatalf("%s: %s", what, described)
			}
		}
		holds("the load's pack", sh.db)
		sh.Setenv("CARTOUCHE_CACHE", sh.TempDir())
		holds("the tables", sh.db)

		sites := []string{sh.db, "field.db", testenv.Postgres(sh)}
		for _, site := range sites[1:] {
			sh.ok("replicate", "add", "g", "nasty", "--to", site, "--two-way")
			holds("a copy", site)
		}
		for n, site := range sites {
			want[n] = []string{"12345678901234567890.12345678901234567890" + fmt.Sprint(n), fmt.Sprintf("POINT (%d 0.1)", n)}
			sh.ok("--db", site, "update", "nasty", "--where", fmt.Sprint("n = ", n), "--set", "amount="+want[n][0], "--set", "entrance="+want[n][1])
		}
		sh.ok("--db", "field.db", "update", "nasty", "--where", "n > 9", "--compute", "amount=amount + 0.0000000000001")
		sh.ok("--db", "field.db", "update", "nasty", "--where", "n > 9", "--compute", "amount=round(amount - 0.0000000000001, 12)")
		for _, row := range want[10:] {
			whole, fraction, _ := strings.Cut(row[0], ".")
			row[0] = whole + "." + (fraction + "000000000000")[:12]
		}
		sh.ok("sync")
		sh.ok("sync")
		for _, site := range sites {
			holds("after a sync", site)
		}
		if status := sh.ok("status"); strings.Contains(sh.ok("conflicts"), "nasty") {
			sh.Errorf("there were conflicts: %s", status)
		}
		sh.ok("compare", "g")
		sh.ok("verify")

		sh.ok("--db", "field.db", "alter", "nasty", "--set-crs", "door=EPSG:29902", "--rename-column", "entrance=door")
		sh.ok("sync")
		if described := sh.ok("describe", "nasty"); !strings.Contains(described, "EPSG:29902") {
			sh.Error(described)
		}
	})
}

func TestNastyValuesThroughFormats(t *testing.T) {
	sh := embedded(t)
	want := sh.loadNasty(60)
	trimmed := func(rows [][]string) [][]string {
		for _, row := range rows {
			row[0] = string(sdo.TrimDecimal([]byte(row[0])))
		}
		return rows
	}
	for _, extension := range []string{"parquet", "csv", "geojson", "geojsonl", "gpkg", "fgb", "shp", "xlsx", "kml", "gpx", "topojson"} {
		file := "out." + extension
		sh.ok("export", "nasty", "--fields", "n, amount, entrance, geometry", "-o", file)
		sh.sameRows(file, trimmed(sh.table("export", file, "--type", "amount=decimal", "--fields", "amount, entrance")), trimmed(want))
		sh.ok("export", "nasty", "--fields", "n, amount, entrance, geometry", "--where", "false", "--into", extension)
		sh.ok("load", file, "--layer", extension, "--append", "--crs", "EPSG:4326")
		sh.sameRows(file+", appended", trimmed(sh.table("export", extension, "--fields", "amount, entrance")), trimmed(want))
	}
	// Short decimals are numbers in every format that has any.
	for _, file := range []string{"short.fgb", "short.kml", "short.gpkg", "short.geojson"} {
		sh.ok("export", "nasty", "--fields", "n, n > 1 as odd, 'x' as t, cast(n as decimal) * 0.50 as half, geometry", "-o", file)
		sh.prints("t,more x,2.5", "export", file, "--fields", "t, half + 1 as more", "--where", "n = 3 and odd")
	}
	sh.ok("export", "nasty", "--fields", "amount", "--where", "n = 1", "-o", "long.geojson")
	sh.prints("amount 1234567890123.4567", "export", "long.geojson", "--fields", "amount")
	if described := sh.ok("inspect", "out.parquet"); !strings.Contains(described, "decimal") || !strings.Contains(described, "crs EPSG:27700") {
		t.Error(described)
	}
}

func TestDecimalsComputeAsPostgreSQLs(t *testing.T) {
	sh, random := newShell(t, testenv.Postgres(t)), rand.New(rand.NewPCG(15, 2))
	lines := []string{"a,b,k", "Infinity,2,0", "-3.5,-Infinity,0", "NaN,1,0", "1.50,1.5,1", "1.5,-1,1"}
	for len(lines) < 400 {
		if b := drawDecimal(random, 22, 20); strings.Trim(b, "0.") != "" {
			lines = append(lines, fmt.Sprintf("%s,%s,%d", drawDecimal(random, 22, 20), b, 1+random.IntN(30)))
		}
	}
	sh.write("pairs.csv", lines...)
	sh.ok("load", "pairs.csv", "--no-geometry", "--type", "a=decimal", "--type", "b=decimal")
	sh.sql("update pairs set a = 'NaN' where sdo_gid = 3")
	ours := "a + b, a - b, a * b, a / b, a % b, -a, abs(a), floor(a), ceil(a), round(a, 3), round(a, -2), trunc(a, 1), a * (1 + 0.075), " +
		"a + k, a + k * 1.10, cast(k * 1.10 as decimal), a < b, a = b, a > 0.1, greatest(a, b), coalesce(a, 0.50), a in (1.5, 0), cast(k as decimal) / 7"
	theirs := "(" + strings.NewReplacer(", a", ")::text, (a", ", -a", ")::text, (-a", ", f", ")::text, (f", ", c", ")::text, (c",
		", r", ")::text, (r", ", t", ")::text, (t", ", g", ")::text, (g").Replace(ours) + ")::text"
	sh.sameRows("arithmetic", sh.table("export", "pairs", "--fields", ours), sh.sql("select "+theirs+" from pairs order by sdo_gid"))
	sh.sameRows("sorting", sh.table("export", "pairs", "--fields", "sdo_gid", "--sort", "a desc, sdo_gid"),
		sh.sql("select sdo_gid from pairs order by a desc, sdo_gid"))
	sh.sameRows("summaries", sh.table("export", "pairs", "--group-by", "k", "--summarize", "sum:a,mean:b,min:b,max:b"),
		sh.sql("select k, sum(a)::text, avg(b)::text, min(b)::text, max(b)::text from pairs group by k order by k"))
	sh.sameRows("groups", sh.table("export", "pairs", "--group-by", "a", "--summarize", "count", "--fields", "count"),
		sh.sql("select count(*) from pairs group by a order by a"))
}

// foreignValues has a PostgreSQL type, and two values of it.
var foreignValues = [][3]string{
	{"numeric(19)", "9007199254740993", "-9223372036854775809"}, {"numeric(20,4)", "1234567890123.4567", "NaN"},
	{"numeric", "1.500", "-Infinity"}, {"integer", "2147483647", "0"}, {"real", "0.1", "NaN"}, {"float8", "NaN", "-Infinity"},
	{"date", "infinity", "0044-03-15 BC"}, {"date", "5874897-12-31", "-infinity"}, {"timestamp(0)", "-infinity", "12000-01-01 10:00"},
	{"timestamptz", "0001-01-01 00:00+05 BC", "infinity"}, {"time", "24:00", "01:02:03.456789"}, {"timetz", "10:00+05:30", "00:00-01"},
	{"interval", "-1 year 2 days -03:00:00.5", "-1 day -1 hour"}, {"money", "92233720368547758.07", "-0.01"},
	{"uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "00000000-0000-0000-0000-000000000000"},
	{"integer[]", "[0:1][1:2]={{1,NULL},{3,4}}", "{}"}, {"text[]", `{"a,b","\"",NULL,"NULL"}`, `{""}`}, {"bytea[]", `{"\\x00ff"}`, "{}"},
	{"timestamptz[]", `{"2024-02-03 04:05+06"}`, "{infinity}"}, {"tstzrange", "[2024-02-03 04:05+06,)", "empty"},
	{"daterange", "[2024-02-03,2024-03-02]", "(,)"}, {"float8[]", "{0.30000000000000004,NaN}", "{-0}"},
	{"mood", "glad", "sad"}, {"price", "1.5", "9999999999999999.99"}, {"moment", "2024-02-03 04:05+06", "infinity"},
	{"pair", `(1,"a ""b""")`, "(,)"}, {"char(5)", "ab", "abcde"}, {"inet", "10.0.0.1", "::1/64"}, {"bit(3)", "101", "000"},
	{"point", "(0.1,1e300)", "(1,2)"}, {"jsonb", `{"b":1.50,"a":[12345678901234567890]}`, `"x"`}, {"tsvector", "a:1 b:2", ""},
}

func TestOtherPostgreSQLTypesTravelUnchanged(t *testing.T) {
	sh := newShell(t, testenv.Postgres(t))
	testenv.NeedFeed(sh, sh.db)
	there := testenv.Postgres(t)
	sh.ok("load", "shops.csv")
	sh.sql(`create type mood as enum ('sad', 'glad'); create type pair as (n int, t text);
		create domain price as numeric(18,2); create domain moment as timestamptz`)
	var adds, columns []string
	var sets [2][]string
	for i, c := range foreignValues {
		adds, columns = append(adds, fmt.Sprintf("add c%d %s", i, c[0])), append(columns, fmt.Sprintf("c%d::text", i))
		for k := range sets {
			sets[k] = append(sets[k], fmt.Sprintf("c%d = '%s'", i, c[1+k]))
		}
	}
	// The one who edits has settings of their own.
	set := func(k, gid int) {
		sh.sql(fmt.Sprintf("set datestyle = 'SQL, DMY'; set intervalstyle = iso_8601; set timezone = 'Asia/Tokyo'; update shops set %s where sdo_gid = %d",
			strings.Join(sets[k], ","), gid))
	}
	rows := func(store string) [][]string {
		return testenv.SQL(sh, store, "set timezone = 'UTC'; select "+strings.Join(columns, ",")+" from shops where sdo_gid < 4 order by sdo_gid")
	}
	sh.sql("alter table shops " + strings.Join(adds, ","))
	set(0, 1)
	set(1, 2)
	set(0, 3)
	sh.ok("replicate", "add", "g", "shops", "--to", there, "--two-way")
	sh.sameRows("the copy", rows(there), rows(sh.db))

	set(1, 1)
	set(0, 2)
	sh.ok("update", "shops", "--where", "true", "--set", "name=edited")
	sh.ok("sync")
	want := rows(sh.db)
	sh.sameRows("after edits", rows(there), want)
	sh.ok("compare", "g")
	if conflicts := sh.ok("conflicts") + sh.ok("--db", there, "conflicts"); strings.Contains(conflicts, "shops") {
		t.Errorf("old values were taken for conflicts:\n%s", conflicts)
	}

	// A delete that loses brings every value back from the other site.
	sh.ok("delete", "shops", "--id", "1", "--id", "2")
	sh.ok("--db", there, "update", "shops", "--id", "1", "--id", "2", "--set", "name=kept")
	sh.ok("sync")
	sh.sameRows("after a conflict", rows(sh.db), want)
	sh.ok("compare", "g")

	// What a column would change is refused by its name.
	column := func(typeName string) string {
		return fmt.Sprint("c", slices.IndexFunc(foreignValues, func(c [3]string) bool { return c[0] == typeName }))
	}
	for typeName, value := range map[string]string{"numeric(20,4)": "0.00001", "integer": "2147483648", "real": "0.123456789", "money": "1.005",
		"price": "1.005", "uuid": "none", "mood": "cross", "char(5)": "abcdef", "timestamp(0)": "2024-01-01T00:00:00.5"} {
		sh.exits(exitFailed, "column "+column(typeName)+" ", "update", "shops", "--id", "3", "--set", column(typeName)+"="+value)
	}
	sh.exits(exitFailed, "cannot take NaN", "checkout", "field.db")
	sh.ok("--db", there, "update", "shops", "--id", "3", "--set", column("numeric(20,4)")+"=1.5", "--set", column("jsonb")+`={"z":1,"a":2}`)
	sh.ok("sync")
	sh.ok("compare", "g")
	sh.ok("--db", there, "update", "shops", "--id", "3", "--set", column("interval")+"=90 minutes")
	sh.exits(exitFailed, "column "+column("interval")+" ", "sync")
}

func TestLoadsFitColumnsThatSQLAdded(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		sh.write("first.csv", "id,lon,lat", "1,0,0")
		sh.ok("load", "first.csv", "--layer", "sums")
		exact := "numeric(22,2)"
		if !testenv.IsPostgres(sh.db) {
			exact = "decimal text"
		}
		sh.sql("alter table sums add total " + exact + "; alter table sums add n integer")
		sh.write("more.csv", "id,TOTAL,n,lon,lat", "2,1.50,3.0,0,0", "3,9007199254740993.00,1e3,0,0")
		sh.write("short.csv", "id;total;n;lon;lat", "4;2,50;7;0;0")
		sh.write("more.geojsonl", `{"type":"Feature","properties":{"id":5,"total":0.10,"n":2.0},"geometry":null}`)
		for _, file := range []string{"more.csv", "short.csv", "more.geojsonl"} {
			sh.ok("load", file, "--layer", "sums", "--append")
		}
		sh.ok("export", "first.csv", "--fields", "6 as id, 0.25 as total, 8 / 2 as n", "--into", "sums", "--append")
		sh.write("sums.ctl", "load data infile * append into table sums fields terminated by ','",
			`(id integer external, total ":total / 100", n decimal external, lon decimal external, lat decimal external)`,
			"begindata", "7,1234567890123456789012,5.0,0,0")
		sh.ok("sqlldr", "control=sums.ctl")
		sh.ok("update", "sums", "--id", "1", "--compute", "total=12345678901234567.25 * 2")
		sh.prints("total,n 24691357802469134.50, 1.50,3 9007199254740993.00,1000 2.50,7 0.10,2 0.25,4 12345678901234567890.12,5",
			"export", "sums", "--fields", "round(total, 2) as total, n", "--sort", "id")
		sh.prints("total 1.50", "export", "sums", "--fields", "total", "--where", "total = 1.5")
		sh.write("keyed.csv", "total,n", "1.5,33")
		sh.ok("load", "keyed.csv", "--layer", "sums", "--no-geometry", "--upsert", "total")
		sh.prints("id 2", "export", "sums", "--fields", "id", "--where", "n = 33")
	})
}

func TestSQLitesOwnNumericIsExactOrRefuses(t *testing.T) {
	sh := embedded(t)
	sh.ok("load", "shops.csv")
	sh.sql("alter table shops add acct numeric(19); update shops set acct = case sdo_gid when 1 then 9007199254740993 else 0.1 + 0.2 end")
	sh.ok("replicate", "add", "g", "shops", "--to", "there.db", "--two-way")
	sh.ok("update", "shops", "--id", "1", "--id", "2", "--compute", "acct=trunc(acct) + 2")
	sh.ok("--db", "there.db", "update", "shops", "--id", "3", "--set", "acct=2.50")
	sh.exits(exitFailed, "column acct", "update", "shops", "--id", "4", "--set", "acct=1234567890123456.789")
	sh.ok("sync")
	sh.ok("compare", "g")
	sh.prints("no conflicts", "--db", "there.db", "conflicts")
	sh.prints("acct 9007199254740995 2 2.5 0.30000000000000004", "export", "shops", "--fields", "acct", "--limit", "4")
}

func TestConflictMethodsOnDecimals(t *testing.T) {
	sh := embedded(t)
	sh.write("books.csv", "total,best", "9007199254740993.10,9.5")
	sh.ok("load", "books.csv", "--no-geometry", "--type", "total=decimal", "--type", "best=decimal")
	sh.ok("replicate", "add", "g", "books", "--to", "there.db", "--two-way", "--resolve", "books:total=additive", "--resolve", "books:best=maximum")
	sh.ok("update", "books", "--id", "1", "--compute", "total=total + 0.1", "--set", "best=10.25")
	sh.ok("--db", "there.db", "update", "books", "--id", "1", "--compute", "total=total + 0.2", "--set", "best=9.75")
	sh.ok("sync")
	for _, store := range []string{sh.db, "there.db"} {
		sh.prints("total,best 9007199254740993.40,10.25", "--db", store, "export", "books", "--fields", "total, best")
	}
}

func TestValuesPage(t *testing.T) { embedded(t).followPage("docs/values.md") }

func TestFurtherGeometriesHaveTheirOwnSystems(t *testing.T) {
	sh := embedded(t)
	sh.write("sites.csv", "name,plot,lon,lat", `a,"POLYGON ((500000 0,500100 0,500100 100,500000 100,500000 0))",3,0.0005`)
	sh.ok("load", "sites.csv", "--x", "lon", "--y", "lat", "--type", "plot=geometry:EPSG:32631")
	sh.prints("x,area,meets,near 500050.0,10008.0,true,true", "export", "sites", "--fields",
		"round(x(centroid(plot))) as x, round(area(plot)) as area, dwithin(geometry, plot, '1m') as meets, intersects(plot, BBOX(3, 0, 4, 1)) as near")
	sh.exits(exitFailed, "no order", "export", "sites", "--sort", "plot")
	sh.exits(exitFailed, "may be in metres", "alter", "sites", "--set-crs", "plot=EPSG:4326")

	// --crs converts every geometry, and a result may take a further one for its own.
	sh.ok("export", "sites", "--crs", "EPSG:3857", "--into", "web")
	sh.prints("x 333958.0", "export", "web", "--fields", "round(xmin(plot)) as x")
	sh.ok("export", "sites", "--fields", "name, plot as geometry", "--into", "plots")
	sh.prints("name a", "window", "plots", "--bbox", "500010,10,500020,20", "--fields", "name")

	// Whatever goes into the column is converted to its system.
	sh.ok("export", "web", "--into", "sites", "--append")
	sh.ok("export", "web", "-o", "web.parquet")
	sh.ok("load", "web.parquet", "--layer", "sites", "--append")
	sh.ok("add", "sites", "--crs", "EPSG:4326", "--set", "plot=POINT (3 0)")
	sh.ok("add", "sites", "--set", "plot=SRID=4326;POINT (3 0)")
	sh.write("dump.csv", "plot,lon,lat", "0101000020E610000000000000000008400000000000000000,3,0")
	sh.ok("load", "dump.csv", "--layer", "sites", "--append")
	sh.prints("x"+strings.Repeat(" 500000.0", 6), "export", "sites", "--fields", "round(xmin(plot), 3) as x")
	sh.ok("alter", "sites", "--add-column", "middle=geometry")
	sh.ok("update", "sites", "--id", "1", "--compute", "middle=centroid(plot)", "--compute", "plot=geometry")
	sh.prints("m,p 3.00045,500000.0", "export", "sites", "--where", "sdo_gid = 1", "--fields", "round(x(middle), 5) as m, round(x(plot), 3) as p")

	sh.ok("export", "sites", "--fields", "geometry, envelope(geometry) as box", "--into", "boxes")
	sh.prints("x 3.0", "export", "boxes", "--fields", "xmin(box) as x", "--limit", "1")
}

func (g gis) testValues() {
	want := g.loadNasty(40)
	g.ok("export", "nasty", "--into", "gis:nasty")
	g.has("numeric 27700 4326", "select pg_typeof(amount)::text, st_srid(entrance), st_srid(geom) from nasty where n = 0")
	g.ok("export", "nasty", "--crs", "EPSG:4326", "--where", "n = 0", "--into", "gis:nasty", "--append")
	g.has("530000 27700", "select distinct round(st_x(entrance))::text, st_srid(entrance) from nasty where n = 0")
	g.ok("load", "gis:nasty", "--layer", "back")
	g.sameRows("back", g.table("export", "back", "--fields", "amount, entrance", "--limit", "40"), want)
	if described := g.ok("describe", "back"); !strings.Contains(described, "crs EPSG:27700") {
		g.Error(described)
	}
	g.run("create table narrow (amount numeric(30,2))")
	g.exits(exitFailed, "would round", "export", "nasty", "--fields", "amount", "--into", "gis:narrow", "--append")
}

func TestJSONsNullIsNotSQLs(t *testing.T) {
	sh := newShell(t, testenv.Postgres(t))
	sh.ok("load", "shops.csv")
	sh.ok("replicate", "add", "g", "shops", "--to", "there.db", "--two-way")
	for _, typeName := range []string{"json", "jsonb", "text[]"} {
		column := "of_" + strings.Trim(typeName, "[]")
		sh.sql("alter table shops add " + column + " " + typeName)
		sh.ok("sync")
		if typeName == "text[]" { // with which every row's image is made in another way
			column = "of_json"
		}
		for _, edits := range []string{
			"update shops set C = 'null' where sdo_gid < 4; update shops set C = 'null ' where sdo_gid = 4",
			"update shops set C = null where sdo_gid in (1, 4); update shops set C = '1' where sdo_gid = 2",
			"update shops set C = 'null' where sdo_gid = 5; update shops set C = null where sdo_gid = 3",
		} {
			sh.sql(strings.ReplaceAll(edits, "C", column))
			sh.ok("sync")
			sh.ok("compare")
		}
	}
	sh.sql("delete from shops where sdo_gid = 5; delete from shops_sdogeom where sdo_gid = 5")
	sh.ok("sync")
	sh.prints("[]", "--db", "there.db", "conflicts", "--json")
}
