package web_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cartouche/layer/auth"
	"cartouche/web"
)

func sqlPath(text string) string { return "/sql?format=csv&q=" + url.QueryEscape(text) }

func TestSQL(t *testing.T) {
	onEachStore(t, func(s *site) {
		s.start(web.Options{})
		const join = "select t.name from Towns t join areas a on ST_Within(t.geom, a.geom) where a.n = $n"
		s.get(sqlPath(join)+"&param=n=0").has("name\nBern\n").with("Content-Type", "text/csv; charset=utf-8")
		s.get(sqlPath(join) + "&param=n=0&count").has("1\n")
		s.get(sqlPath(join) + "&param=n=0&explain").has("towns")
		s.get(sqlPath("select ST_Point(3, 0, 4326)") + "&crs=EPSG:32631&precision=0").has("POINT (500000 0)")
		s.send(200, "POST /sql", "select name, geom from towns", "Content-Type: application/sql").has(`"FeatureCollection"`, "Bern")
		s.send(200, "POST /sql", `{"q": "select $a::int + 1, :b, $c is null", "param": {"a": 2, "b": "it's", "c": null}, "format": "csv"}`,
			"Content-Type: application/json").has("3,it's,true")
		s.get("/api").has(`"/sql"`)

		s.send(400, "GET /sql", "").has("parameter q")
		s.send(400, "GET "+sqlPath("select 1")+"&where=true", "").has("no parameter")
		s.send(400, "GET "+sqlPath("select nmae from towns"), "").has("did you mean", "character 8")
		s.send(404, "GET "+sqlPath("table town"), "").has("towns")
		s.send(413, "POST /sql", "select 1"+strings.Repeat(" ", 1<<20), "Content-Type: text/plain")
	})
}

func TestSQLOnlyReadsWhatTheRequestMay(t *testing.T) {
	s := embedded(t)
	reader := s.bearer("reader", auth.Rights{Read: []string{"towns"}, Write: []string{"towns", "t"}})
	s.start(web.Options{})
	ask := func(status int, text string) reply { return s.send(status, "POST "+sqlPath(text), "", reader) }
	s.send(401, "GET "+sqlPath("table towns"), "")
	ask(200, "table geometry_columns").has("towns").lacks("areas")
	ask(403, "select (select count(*) from areas) from towns")
	ask(403, "explain table areas")
	for _, guess := range []string{"area", "AREAS", `"Areas"`} {
		ask(403, "table "+guess).lacks("did you mean")
	}
	path := filepath.Join(t.TempDir(), "secret.csv")
	s.Check(os.WriteFile(path, []byte("a\n1\n"), 0o666))
	for _, table := range []string{"'" + path + "'", "'-'", "'towns'", "hq.towns"} {
		ask(400, "table "+table).has("no file or link")
	}
	ask(403, `table "`+path+`"`)
	for _, change := range []string{"delete from towns", "update towns set name = ''", "insert into towns table towns", "drop table towns",
		"create table t as select 1", "create temp table t as select 1", "alter table towns add x int"} {
		ask(400, change).has("read-only")
		ask(400, "select 1; "+change).has("read-only")
	}
	s.send(400, "POST "+sqlPath("select 1")+"&into=t", "", reader).has("read-only")
	ask(200, "select count(*) from towns where name > ''").has("4")
}

func TestSQLKeepsToTheLimits(t *testing.T) {
	s := embedded(t).start(web.Options{Timeout: 300 * time.Millisecond, QueryMemory: 16 << 20})
	s.send(504, "GET "+sqlPath("select count(*) from generate_series(1, 1e5::int) a, generate_series(1, 1e6::int) b where a % b = b"), "")
	s.send(504, "GET "+sqlPath("select (with recursive r(n) as (select 1 union all select n + 1 from r) select max(n) from r)"), "")
	s.send(400, "GET "+sqlPath("select repeat(name, 1e8::int) from towns"), "").has("budget")
	s.get(sqlPath("select 1"))
}
