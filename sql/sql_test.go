package sql_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cartouche/expr"
	"cartouche/internal/testenv"
	"cartouche/query"
)

func TestARefusalSaysWhatAndWhere(t *testing.T) {
	c := newCatalog(t, 1)
	for line := range strings.Lines(`select ^idd from sites → did you mean "id"
		select ^s.gom from sites s → did you mean "geom"
		select ^site.id from sites → did you mean "sites"
		select ^sites.id from sites s → did you mean s?
		select ^st_intersect(geom, geom) from sites → did you mean "st_intersects"
		select id ^form sites → did you mean FROM?
		select id from sites ^were k = 1 → did you mean WHERE?
		select k from sites s ^gruop by k → did you mean GROUP?
		select ^id from sites, lines → either of two columns
		select k + 1 n from sites where ^n > 1 → a name of the select list
		select k, ^v from sites group by k → must be in GROUP BY
		select 1 from sites where ^count(*) > 1 → test it in HAVING
		select 1 from sites s where exists (select from lines where v = ^max(s.v)) → an enclosing query's columns
		select ^sum((select count(l.k) from sites)) from lines l → cannot stand in an aggregate
		select st_dump(^'ab') → ab
		select 1 from sites where ^rank() over () = 1 → cannot stand in WHERE
		select ^rank(1) within group (order by k) from sites → rank WITHIN GROUP is not supported
		select 1 from sites s, (select ^s.k) x → needs LATERAL
		select ^(select id from sites) → more than one row
		select geom from towns ^union select st_transform(geom, 3857) from towns → convert one with ST_Transform
		select 1 from ^rows from (generate_series(1, 2)) → ROWS FROM is not supported
		select 1 from sites tablesample system (5) ^repeatable (1) → REPEATABLE is not supported
		select ^find_srid('public', 'sites', 'shape') → no column "shape" of a table "sites"
		select ^find_srid('public', t, 'geom') from sites → each in quotes
		select geom::^box3d from sites → "box3d" is not supported
		select 1 from sites ^for update → FOR UPDATE
		select 1 from sites where k = 1 or ^sdo_nn(geom, 'POINT(1 1)', 'sdo_num_res=1') = 'TRUE' → SDO_NN must be
		select 1 from sites where sdo_nn(geom, 'POINT(1 1)', ^'sdo_batch_size=9') = 'TRUE' → sdo_batch_size of SDO_NN is not supported`) {
		marked, want, _ := strings.Cut(strings.TrimSpace(line), " → ")
		_, err := c.rows(strings.Replace(marked, "^", "", 1), query.Options{})
		at := fmt.Sprintf(`at character %d`, strings.Index(marked, "^")+1)
		if _, placed := errors.AsType[*expr.Error](err); !placed || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), at) {
			t.Errorf("%s\ngot %v, want %q %s", marked, err, want, at)
		}
	}
}

func TestOraclesOperatorsArePostGISsUnderOtherNames(t *testing.T) {
	c := newCatalog(t, 1)
	const pairs, towns = "select p.id, a.id from points p, areas a where ", "select a.id, b.id from towns a, towns b where "
	for oracle, postgis := range map[string]string{
		pairs + "sdo_filter(p.geom, a.geom) = 'TRUE'":                      pairs + "p.geom && a.geom",
		pairs + "sdo_relate(p.geom, a.geom, 'mask=INSIDE+TOUCH') = 'TRUE'": pairs + "st_intersects(p.geom, a.geom)",
		pairs + "sdo_contains(a.geom, p.geom) = 'TRUE'":                    pairs + "st_within(p.geom, a.geom)",
		pairs + "sdo_geom.relate(p.geom, 'inside', a.geom) = 'INSIDE'":     pairs + "st_within(p.geom, a.geom)",
		pairs + "sdo_geom.relate(p.geom, 'inside', a.geom) <> 'INSIDE'":    pairs + "not st_within(p.geom, a.geom)",
		pairs + "sdo_geom.relate(p.geom, 'determine', a.geom) <> 'FALSE'":  pairs + "st_npoints(p.geom) + st_npoints(a.geom) > 0",
		pairs + "sdo_geom.within_distance(p.geom, 2, a.geom) = 'TRUE'":     pairs + "st_dwithin(p.geom, a.geom, 2)",
		pairs + "not st_dwithin(p.geom, a.geom, -1)":                       pairs + "st_distance(p.geom, a.geom) >= 0",
		towns + "sdo_geom.sdo_distance(a.geom, b.geom) < 150000": towns +
			"st_dwithin(a.geom::geography, b.geom::geography, 150000)",
		towns + "sdo_within_distance(a.geom, b.geom, 'distance=150 unit=km') = 'TRUE'": towns +
			"st_dwithin(a.geom::geography, b.geom::geography, 150000)",
		"select a.id, sdo_nn_distance(1) from points p, areas a where sdo_nn(p.geom, a.geom, 'sdo_num_res=2', 1) = 'TRUE'": `
			select id, d from areas a, lateral (select p.geom <-> a.geom d from points p order by 1 limit 2) n where d is not null`,
	} {
		got, want := canonical(testenv.Must(c.rows(oracle, query.Options{})), false), canonical(testenv.Must(c.rows(postgis, query.Options{})), false)
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s\ngot %q, want %q", oracle, got, want)
		}
	}
}

func TestAParameterIsAValueWhereverItStands(t *testing.T) {
	o := query.Options{Params: map[string]any{"1": "4", "name": "'; --", "n": 2, "ids": []int{3, 4, 5, 9}}}
	rows, err := newCatalog(t, 1).rows("select id, $name from sites where id >= $1 and id = any ($ids) order by id limit $n", o)
	if want := []string{"4|'; --", "5|'; --"}; err != nil || !slices.Equal(canonical(rows, true), want) {
		t.Errorf("got %q, %v; want %q", rows, err, want)
	}
}

// Each of these would take all the stack, or time that doubles with each level, if nothing bounded it.
func TestHugeQueriesEnd(t *testing.T) {
	c := newCatalog(t, 1)
	nest := func(levels int, before, middle, after string) string {
		return strings.Repeat(before, levels) + middle + strings.Repeat(after, levels)
	}
	doubling := func(pattern string) string {
		text := "with t0 as (select id from sites s)"
		for i := range 60 {
			text += fmt.Sprintf(", t%d as ("+pattern+")", i+1, i)
		}
		return text + " select * from t60"
	}
	for _, text := range []string{
		nest(100_000, "select (", "select 1", ")"),
		nest(100_000, "select * from (", "select 1", ") x"),
		nest(2000, "select 1 union ", "select 1", ""),
		nest(2000, "select 1 except ", "select 1", ""),
		nest(2000, "", "select 1 from sites", " natural join (select 1)"),
		nest(60, "", "select id from sites", " left join (select id from lines) using (id)"),
		"select " + nest(60, "(select max(v) from lines where k = s.k), ", "1", "") + " from sites s",
		nest(40, "select id from sites s where id not in (", "select s.k", ")"),
		nest(25, "select id from (", "select id from sites", ") a full join sites using (id)"),
		nest(40, "select id + id id from (", "select id from sites", ") a") + " where id > 1",
		nest(40, "select id from (", "select id from sites", ") a group by cube (id)"),
		nest(40, "select coalesce(id, (", "select 1", ")) from sites s where s.id = 1"),
		"select 1 from sites a, sites b where " + nest(60, "", "st_distance(a.geom, b.geom)", " / 2 * 3") + " < 1",
		"select " + nest(60, "coalesce((select s.k), ", "1", ")") + " from sites s",
		doubling("select a.id from t%[2]d a join t%[2]d b using (id)"),
		doubling("select id from t%[2]d union all select id from t%[2]d"),
		"select (" + strings.Replace(doubling("select a.id from t%[2]d a join t%[2]d b using (id)"), "id from sites s", "o.id", 1) + ") from sites o",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		p, err := c.plan(text, query.Options{Context: ctx})
		if err == nil && !strings.Contains(text, "union all") && !strings.Contains(text, "cube") {
			_, err = p.Count(ctx)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("planning did not end: %.200s", text)
		}
		cancel()
	}
}
