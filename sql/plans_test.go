package sql_test

import (
	"regexp"
	"strings"
	"testing"

	"cartouche/query"
)

// explain returns a query's operators, one a line.
func (c *catalog) explain(t *testing.T, text string) string {
	t.Helper()
	rows, err := c.rows("explain "+text, query.Options{})
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	var lines []string
	for _, row := range rows {
		operator, _, _ := strings.Cut(row[0], "  (about")
		lines = append(lines, strings.TrimSpace(operator))
	}
	return strings.Join(lines, "\n")
}

// expect checks that each query's plan matches a pattern, and does not try every pair.
func (c *catalog) expect(t *testing.T, pattern string, queries ...string) {
	t.Helper()
	for _, text := range queries {
		if plan := c.explain(t, text); !regexp.MustCompile(pattern).MatchString(plan) || strings.Contains(plan, "cross join") {
			t.Errorf("%s\nwant %q and no cross join in\n%s", text, pattern, plan)
		}
	}
}

func TestASpatialJoinIsFoundHoweverItIsWritten(t *testing.T) {
	c := newCatalog(t, 1)
	for condition := range strings.Lines(`st_within(a.geom, b.geom)
		st_intersects(b.geom, a.geom) is true
		st_disjoint(a.geom, b.geom) = false
		st_relate(a.geom, b.geom, 'F***1****')
		st_orderingequals(a.geom, b.geom)
		a.geom && st_expand(b.geom, 1)
		st_contains(st_buffer(b.geom, 1), st_centroid(a.geom))
		st_dwithin(a.geom, b.geom, 2)
		st_dwithin(a.geom, b.geom, b.v)
		st_dwithin(a.geom, b.geom, a.k + b.k)
		st_dwithin(st_transform(a.geom, 3857), st_transform(b.geom, 3857), 900)
		st_dwithin(a.geom::geography, b.geom::geography, 900)
		st_distance(a.geom, b.geom) < 2
		2 >= a.geom <-> b.geom
		not st_distance(a.geom, b.geom) > 2
		st_distance(a.geom::geography, b.geom::geography) / 1000 between 1 and 2
		round(st_distancesphere(a.geom, b.geom)::numeric, 1) <= 900
		st_hausdorffdistance(a.geom, b.geom) < 1
		st_area(st_intersection(a.geom, b.geom)) / st_area(a.geom) > 0.5
		not st_isempty(st_intersection(a.geom, b.geom))
		(st_touches(a.geom, b.geom) or a.id = b.v and a.k = 1)
		a.k = b.k and st_intersects(a.geom, b.geom)
		a.v between b.k and b.v
		st_equals(a.geom, b.geom)
		a.geom ~= b.geom
		sdo_geom.sdo_distance(a.geom, b.geom, 0.005) < 900
		sdo_geom.within_distance(a.geom, 900, b.geom, 0.005) = 'TRUE'
		sdo_geom.relate(a.geom, 'anyinteract', b.geom, 0.005) = 'TRUE'
		sdo_geom.relate(a.geom, 'overlapbdydisjoint', b.geom, 0.005) <> 'FALSE'
		sdo_geom.relate(a.geom, 'determine', b.geom, 0.005) <> 'DISJOINT'
		sdo_filter(a.geom, b.geom) = 'TRUE'
		sdo_relate(a.geom, b.geom, 'mask=inside+touch') = 'TRUE'
		sdo_within_distance(a.geom, b.geom, 'distance=2 unit=km') = 'TRUE'`) {
		c.expect(t, "spatial join",
			"select 1 from towns a, towns b where "+condition,
			"select 1 from towns a left join towns b on "+condition,
			"select 1 from towns a full join towns b on "+condition,
			"select 1 from towns a where not exists (select from towns b where "+condition+")",
			"select (select count(*) from towns b where "+condition+") from towns a",
			"select 1 from towns a, lateral (select id from towns b where "+condition+" limit 1) x",
			"with c as (select *, id + 1 from towns) select 1 from c a join c b on "+condition)
	}
	c.expect(t, "spatial join",
		"select 1 from (select st_distance(p.geom, a.geom) d from points p, areas a) x where d < 2",
		"select 1 from points where geom && any (select geom from areas)",
		"select 1 from points p, lateral (select st_buffer(p.geom, 1) g) x, areas a where st_intersects(x.g, a.geom)")
}

func TestTheNearestAreSearchedFor(t *testing.T) {
	newCatalog(t, 1).expect(t, `\d nearest`,
		"select id from points order by geom <-> 'POINT(1 2)' limit 3",
		"select id from points where k = 1 order by st_distance((select geom from sites where id = 1), geom), id limit 3",
		"select p.id from points p, sites s where s.id = 1 order by p.geom <-> s.geom limit 3",
		"select n.id from points p, lateral (select id from areas a where a.k <> p.k order by a.geom <-> p.geom limit 3) n",
		"select n.d from points p left join lateral (select st_distance(a.geom, p.geom) / 1000 d from areas a order by d limit 1) n on true",
		"select (select id from towns b order by b.geom::geography <-> a.geom::geography limit 1) from towns a",
		"select (select id from towns b order by st_distancesphere(a.geom, b.geom) limit 1) from towns a",
		"select (select min(st_distance(a.geom, p.geom)) from areas a) from points p",
		"select p.id, min(st_distance(a.geom, p.geom)) from points p, areas a group by p.id",
		"select distinct on (p.id) a.id from points p, areas a order by p.id, st_distance(p.geom, a.geom)",
		"select distinct on (p.id) a.id from points p left join areas a on st_dwithin(p.geom, a.geom, 3) order by p.id, p.geom <-> a.geom",
		"select 1 from (select rank() over (partition by p.id order by p.geom <-> a.geom) n from points p, areas a) r where n <= 2",
		"select sdo_nn_distance(1) from points p, areas a where sdo_nn(p.geom, a.geom, 'sdo_num_res=2', 1) = 'TRUE'")
}

func TestConditionsGoDownToTheirTables(t *testing.T) {
	c := newCatalog(t, 1)
	c.expect(t, `search: .*\nscan points`,
		"select 1 from points where st_within(geom, (select geom from areas where id = 1))",
		"select 1 from points where st_distance(geom, 'POINT(1 2)') / 1000 < 2",
		"select 1 from points where st_equals(geom, 'POINT(1 2)')",
		"select 1 from points p left join areas a on a.id = p.k where p.geom && st_makeenvelope(0, 0, 5, 5)",
		"select 1 from (select geom g, v + 1 from points union all select geom, 1 from lines) x where st_dwithin(g, 'POINT(1 2)', 2)")
	c.expect(t, `filter .*k = 2\nscan points`,
		"with x as (select k, count(*) from points group by k) select * from x where k = 2",
		"select * from (select k, rank() over (partition by k order by v) from points) x where k = 2",
		"select 1 from sites s join (select k, count(*) from points group by k) x on x.k = s.id where s.id = 2",
		"select 1 from areas a left join points p on st_within(p.geom, a.geom) where p.k = 2")
}

func TestJoinsThatLeaveFewRowsComeFirst(t *testing.T) {
	c := newCatalog(t, 1)
	c.expect(t, `(?s)hash join.*spatial join`,
		"select 1 from points p join lines l on l.k = p.k join areas a on st_within(p.geom, a.geom) where a.id = 3")
	c.expect(t, `(?s)spatial join.*hash join`,
		"select 1 from points p left join areas a on st_within(p.geom, a.geom) join sites s on s.id = p.v where s.t = 'ab'")
	c.expect(t, `(?s)spatial join.*nearest`,
		"select 1 from areas a, lateral (select id from sites s order by s.geom <-> a.geom limit 1) n, points p where st_within(p.geom, a.geom)")
}

func TestWorkIsDoneOnce(t *testing.T) {
	c := newCatalog(t, 1)
	c.expect(t, `^summarize count.*\nspatial join`, "select (select count(*) from points p where st_within(p.geom, a.geom)) from areas a")
	c.expect(t, `scan areas\nscan points|scan points\nscan areas`,
		"select 1 from areas a join (select id, geom from points) p on st_within(p.geom, a.geom)")
	c.expect(t, `hold\nscan areas\nscan points`,
		"select 1 from areas a left join (select id, geom from points) p on st_within(p.geom, a.geom)")
	plan := c.explain(t, `select st_area(g), st_area(g) / area from
		(select st_intersection(a.geom, b.geom) g, st_area(a.geom) area from areas a, areas b) x where not st_isempty(g)`)
	if !regexp.MustCompile(`filter .*\ncompute st_intersection\(a.geom, b.geom\)\n`).MatchString(plan) {
		t.Errorf("the intersection is not kept from before the filter:\n%s", plan)
	}
}

func TestExplainAnalyzeCountsRows(t *testing.T) {
	rows, err := newCatalog(t, 1).rows("explain analyze select id from points where id <= 7", query.Options{})
	if err != nil || !regexp.MustCompile(`^filter .*\(7 rows, [\d.]+ ms\)$`).MatchString(rows[0][0]) {
		t.Errorf("got %q, %v", rows, err)
	}
}
