package syntax_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"cartouche/expr"
	"cartouche/sql/syntax"
)

// scripts has, for each, the types of its statements and then the tables that its queries read.
var scripts = map[string]string{
	"":                             "",
	"; select 1;; values (1), (2)": "Query Query",
	`select a.*, b.x y, 1 as "from" from a join public.b on true, 'c.shp' c`:     "Query a public.b c.shp",
	"select from a natural left outer join b cross join c full join d using (k)": "Query a b c d",
	"select 1 from a join b join c on true on true":                              "Query a b c",
	"select 1 from ((select 1 from a) x join b on true) y":                       "Query a b",
	"select 1 from ((select 1 from a) union (table b)) y (n)":                    "Query a b",
	"select 1 from a, lateral st_dump((select g from b)) with ordinality d":      "Query a b",
	"with a as (select 1 from a), b as (table a) select (table b), (table c)":    "Query a c",
	"with recursive a (n) as (select 1 union all select n from a) table a":       "Query",
	"(select 1 from a limit 1) except all select 2 from hq.b order by (table c)": "Query a hq.b c",
	"select distinct on (a) a from t group by rollup (a, (b, c)), () having true " +
		"window w as (order by (table u)) order by 1 offset 1 row fetch first 2 rows with ties": "Query t u",
	"begin; create index on a using gist (geom); vacuum analyze a; commit":       "",
	"explain (analyze, costs off) select 1; explain (select 1)":                  "Explain Explain",
	"create temp table if not exists a (x, y) as select 1, 2 with no data":       "CreateTable",
	"create table a (id bigint, geom geometry(Point, 4326), n numeric(4, 2))":    "CreateTable",
	"insert into a (x) values (default); insert into a (select 1)":               "Insert Insert",
	"with b as (table c) update a t set x = 1, (y, z) = (2, 3) from b where k":   "Update",
	"update a set x = default; delete from a t using b where k; truncate a, b":   "Update Delete Delete Delete",
	"alter table a add x int default 1, add column if not exists y text":         "AddColumn AddColumn",
	"drop table if exists a, b cascade -- and a comment\n/* and /* more */ */ ;": "DropTable DropTable",
}

func TestStatements(t *testing.T) {
	for script, want := range scripts {
		statements, err := syntax.Parse(script)
		var got []string
		for _, s := range statements {
			got = append(got, strings.TrimPrefix(fmt.Sprintf("%T", s), "*syntax."))
			if q, ok := s.(*syntax.Query); ok {
				for _, name := range q.Tables() {
					got = append(got, name.String())
				}
			}
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %v and %v, want %s", script, got, err, want)
		}
	}
}

// refusals has a mark where each error must point.
var refusals = map[string]string{
	"‸selct 1":                                            "did you mean SELECT?",
	"‸grant all on a to b":                                "GRANT is not supported",
	"select 1; ‸rollback":                                 "ROLLBACK is not supported",
	"create ‸view a as select 1":                          "CREATE VIEW is not supported",
	"create ‸unique index on a (x)":                       "UNIQUE INDEX is not supported",
	"create table a (id int ‸primary key)":                "PRIMARY KEY is not supported",
	"alter table a ‸drop column x":                        "DROP is not supported",
	"insert into a values (1) ‸on conflict":               "ON CONFLICT is not supported",
	"delete from a ‸returning *":                          "RETURNING is not supported",
	"update a set (x, y) = ‸(1)":                          "2 columns and 1 values",
	"with a as (‸delete from b) select 1":                 "an edit within WITH",
	"explain ‸delete from a":                              "EXPLAIN DELETE is not supported",
	"select 1 ‸into a":                                    "SELECT INTO is not supported",
	"select 1 from a ‸for update":                         "FOR UPDATE",
	"select 1 from a ‸limit 1, 2":                         "LIMIT n OFFSET m",
	"(select 1 limit 1) ‸limit 2":                         "two LIMIT",
	"select 1 fetch first row ‸with ties":                 "needs an ORDER BY",
	"select 1 from a join b ‸where true":                  "expected ON or USING",
	"select 1 from ‸order":                                "keyword ORDER",
	"select a, ‸from b":                                   "expected a value",
	"select 1 from a b ‸c":                                "expected the end of the statement",
	"select 1 from (select 1‸":                            "the statement ends",
	"select 1 group by cube (a,b,c,d,e,f,g,h,i,j,k,l,m)‸": "more than 4096 grouping sets",
}

func TestRefusals(t *testing.T) {
	for marked, want := range refusals {
		before, after, _ := strings.Cut(marked, "‸")
		_, err := syntax.Parse(before + after)
		located, ok := errors.AsType[*expr.Error](err)
		if !ok || located.Position != len(before)+1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", marked, err, want)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for _, opening := range []string{"(", "select 1 from (", "select (", "with a as (", "a join ", "grouping sets ("} {
		for _, start := range []string{"", "select 1 from ", "select 1 group by "} {
			if _, err := syntax.Parse(start + strings.Repeat(opening, 5000)); err == nil {
				t.Errorf("%s%s… was read", start, opening)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for script := range scripts {
		f.Add(script)
	}
	for marked := range refusals {
		f.Add(strings.Replace(marked, "‸", "", 1))
	}
	f.Fuzz(func(t *testing.T, script string) {
		statements, err := syntax.Parse(script)
		if located, ok := errors.AsType[*expr.Error](err); err != nil && (!ok || located.Position == 0 || err.Error() == "") {
			t.Errorf("an error with no position: %v", err)
		}
		for _, s := range statements {
			if q, ok := s.(*syntax.Query); ok {
				q.Tables()
			}
		}
	})
}
