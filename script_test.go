package cartouche_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"cartouche"
	"cartouche/internal/testenv"
	"cartouche/sdo"

	"github.com/paulmach/orb"
)

// rows returns the result of some SQL as text.
func (w *town) rows(text string) (rows []string, err error) {
	_, err = w.Batches(w.Context(), cartouche.SQL{Text: text}, func(_ sdo.Schema, batch *sdo.Batch) error {
		for row := range batch.Len() {
			var cells []string
			for i := range batch.Columns {
				cells = append(cells, string(batch.Columns[i].AppendText(nil, row)))
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
		return nil
	})
	return rows, err
}

func (w *town) exec(text string) (int64, error) {
	return w.Exec(w.Context(), cartouche.SQL{Text: text})
}

func (w *town) answers(want, text string) {
	w.Helper()
	w.gives(want, cartouche.SQL{Text: text})
}

// Each case of the file is a script, and after "-- then" the queries whose rows must be PostGIS's. Those are
// asked once within the script, and once after it.
func TestScriptsLeaveWhatPostGISLeaves(t *testing.T) {
	text := string(testenv.Must(os.ReadFile("testdata/scripts.sql")))
	var cases [][]string // of a name, a script and queries
	for _, block := range strings.Split(text, "\n\n") {
		cases = append(cases, regexp.MustCompile(`(?s)^-- (.*?)\n(.*)\n-- then\n(.*?)\n?$`).FindStringSubmatch(block)[1:])
	}
	postGIS, want := testenv.PostGIS(t), map[string][]string{}
	for _, c := range cases {
		testenv.SQL(t, postGIS, c[1])
		for _, query := range strings.Split(c[2], "\n") {
			for _, row := range testenv.SQL(t, postGIS, query) {
				want[c[0]+query] = append(want[c[0]+query], strings.Join(row, "|"))
			}
		}
	}
	onEachStore(t, func(w *town) {
		for _, c := range cases {
			queries := strings.Split(c[2], "\n")
			for i, query := range slices.Concat(queries[:1], queries) {
				asked := query
				if i == 0 {
					asked = c[1] + query
				}
				if got, err := w.rows(asked); err != nil || !slices.Equal(got, want[c[0]+query]) {
					w.Errorf("%s, query %d: %v\ngot  %.600s\nwant %.600s", c[0], i, err, fmt.Sprint(got), fmt.Sprint(want[c[0]+query]))
				}
			}
		}
	})
}

func TestAScriptThatFailsChangesNothing(t *testing.T) {
	onEachStore(t, func(w *town) {
		before := testenv.Must(w.rows("select * from shops order by sdo_gid"))
		for last, want := range map[string]string{
			"select 1 / count(*) from more where false":          "division by zero",
			"select * from shop":                                 `did you mean "shops"? (at line 2, character 15`,
			"update shops set nmae = 1":                          `did you mean "name"? (at line 2, character 18`,
			"update shops set n = name":                          `feature 1 of shops: "Corner Bakery" is not an integer (at line 2`,
			"update shops set n = 1, n = 2":                      "two values",
			"update shops set sdo_gid = 1":                       "never changes",
			"update shops set geom = ST_Point(500, 500)":         "feature 1",
			"update shops set geom = ST_Transform(geom, 3857)":   "UPDATE cannot change",
			"update shops set geom = ST_SetSRID(geom, 4269)":     "UPDATE cannot change",
			"update districts set name = 1":                      "districts",
			"insert into more (i) values (1, 2)":                 "names 1 columns, but has 2 values",
			"insert into more values (1, 2)":                     "more has 1 columns, but INSERT has 2 values",
			"insert into more values (1), ('x')":                 "at line 2, character 31",
			"create table More as select 1":                      "there is a table more already",
			"create table t as select 1 a, 2 a":                  `two columns named "a"`,
			"create table t as select sdo_gid from shops":        "name that column otherwise",
			"create table t (id serial)":                         "SERIAL is not supported",
			"create table t (id int primary key)":                "PRIMARY KEY is not supported",
			"alter table shops add geom geometry":                `has a column "geom" already`,
			"delete from 'shops.csv'":                            "cannot change a file",
			"delete from hq.shops":                               "changes one store",
			"drop table geometry_columns":                        "kept by the store",
			"select 1; drop table districts":                     "districts",
			"select 1; create view v as select 1":                "CREATE VIEW is not supported",
			"rollback":                                           "ROLLBACK is not supported",
			"create temp table t as select 1; select nil from t": "nil",
		} {
			script := "create table more as select generate_series(1, 900) i; alter table shops add n int default 1; " +
				"update shops set geom = ST_Translate(geom, 1, 1); delete from shops where sdo_gid > 5; drop table districts;\n" + last
			w.fails(want)(w.exec(script))
			if after := testenv.Must(w.rows("select * from shops order by sdo_gid")); !slices.Equal(after, before) {
				w.Errorf("%s has changed the shops", last)
			}
			w.answers("districts | shops", "select f_table_name from geometry_columns order by 1")
			w.fails("more")(w.rows("table more"))
		}
	})
}

func TestStatementsMayFollowTheQuery(t *testing.T) {
	onEachStore(t, func(w *town) {
		w.answers("2", "select 0; create table t as select 1 a; update t set a = 2; select a from t; update t set a = 3")
		w.answers("3", "table t")
		w.fails("division")(w.Write(w.Context(), cartouche.SQL{Text: "table t; update t set a = 1 / (a - 3)"}, cartouche.Output{Path: "t.csv"}))
		if _, err := os.Stat("t.csv"); err == nil {
			w.Error("a script that failed has left its file")
		}
		for range w.Features(w.Context(), cartouche.SQL{Text: "select generate_series(1, 99999); update t set a = 4"}) {
			break
		}
		w.answers("4", "table t")
		testenv.Must(w.Into(w.Context(), cartouche.SQL{Text: "update t set a = 5; select a + 1 a from t"}, cartouche.Target{Layer: "u"}))
		w.answers("5,6", "select * from t, u")
		w.fails("no query")(w.Count(w.Context(), cartouche.SQL{Text: "drop table t"}))
		w.answers("7", "create or replace table t as select a + 2 b from t; select b from t")
	})
}

func TestATemporaryTableHidesOnlyTheBareName(t *testing.T) {
	onEachStore(t, func(w *town) {
		const both = "create or replace table t as select 1 a; create temp table t as select 10 a; "
		w.answers("11,3", both+`update t set a = a + 1; with t as (select 2 b) update public.t u set a = a + b from t;
			select x.a, y.a from t x, public.t y`)
		w.answers("1,0", both+"delete from public.t; select (select count(*) from t), (select count(*) from public.t)")
		w.answers("1", `create temp table "T" as select 1 a; update "T" set a = 1; update t set a = 7; table "T"`)
		w.answers("10", both+"drop table public.t; table t")
		w.fails("no layer")(w.rows("table t"))
		w.fails("no schema")(w.exec("create temp table public.t as select 1"))
	})
}

func TestAScriptHasOneTime(t *testing.T) {
	newTown(t, "town.db").answers("1", `create table t as select now() at; insert into t select now();
		update shops set geom = ST_SetSRID(geom, 4326); select count(distinct at) from t where at = now()`)
}

func TestOnlyALastingChangeCreatesAStore(t *testing.T) {
	w := newTown(t, "town.db")
	w.Store = testenv.Must(cartouche.Open("none.db"))
	defer w.Close()
	w.answers("1,0", `drop table if exists t; create temp table t as select * from 'shops.csv'; delete from t where sdo_gid > 1;
		select count(*), (select count(*) from geometry_columns) from t`)
	w.fails("nil")(w.exec("create table t as select nil from 'shops.csv'"))
	if _, err := os.Stat("none.db"); err == nil {
		t.Error("there is a store")
	}
	rows, err := w.Exec(t.Context(), cartouche.SQL{Text: "create table t as select $1::int n; insert into t values (:n), ($1)",
		Params: cartouche.Params{"1": 4, "n": "5"}})
	if rows != 3 || err != nil {
		t.Errorf("got %d rows and %v", rows, err)
	}
	w.answers("13", "select sum(n) from t")
}

func TestAScriptNeedsOnlyOneConnection(t *testing.T) {
	w := newTown(t, testenv.Pooled(t, testenv.Postgres(t)))
	w.answers("0", `create table t as select s.name, d.name district from shops s, districts d where ST_Intersects(s.geom, d.geom);
		insert into t select name, name from districts; delete from t using districts d where d.name = district; select count(*) from t`)
}

func TestARunOfInsertsMeansWhatEachDoes(t *testing.T) {
	w := newTown(t, "town.db")
	w.answers("5002,5001,0.0,2", `create table t (n int, geom geometry(Point, 4326));`+strings.Repeat("insert into t values (1);", 4999)+`
		insert into t values (1, 'SRID=3857;POINT(0 0)'); insert into t values ((select count(*) + 1 from t), ST_Point(0, 0, 4326));
		insert into t (n) values (2);
		select count(*), max(n), max(ST_X(geom)), count(geom) from t`)
	if notices := w.notices.String(); !strings.Contains(notices, "rows inserted into t: 5002\n") {
		t.Errorf("the notices are %s", notices)
	}
}

func TestScriptsAtOnceLoseNoChange(t *testing.T) {
	onEachStore(t, func(w *town) {
		testenv.Must(w.exec("create table a as select 0 n; create table b as select 0 n"))
		var scripts sync.WaitGroup
		for range 6 {
			scripts.Go(func() {
				if _, err := w.exec("update a set n = n + 1; update b set n = b.n + a.n from a; insert into shops (staff) select n from a"); err != nil {
					w.Error(err)
				}
			})
		}
		scripts.Wait()
		w.answers("6,21,21", "select a.n, b.n, (select sum(staff) from shops where name is null) from a, b")
	})
}

func TestTheManualsSQL(t *testing.T) {
	onEachStore(t, func(w *town) {
		w.gives("Corner Bakery | Market Grocer", cartouche.SQL{
			Text:   "select name from shops where ST_DWithin(geom::geography, $here::geography, $metres)",
			Params: cartouche.Params{"here": orb.Point{-1.483, 54.209}, "metres": 150},
		})
		w.fails("undone")(nil, w.Transact(w.Context(), func(tx *cartouche.Store) error {
			testenv.Must(tx.Delete(w.Context(), "shops", cartouche.Edit{IDs: []int64{1}}))
			if rows, err := tx.Exec(w.Context(), cartouche.SQL{Text: "delete from shops"}); rows != 7 {
				w.Errorf("got %d rows and %v", rows, err)
			}
			return errors.New("undone")
		}))
		w.answers("8", "select count(*) from shops")
	})
}
