package expr

import (
	"strings"
	"testing"
	"time"

	"github.com/paulmach/orb"

	"cartouche/internal/testenv"
	"cartouche/sdo"
)

func showItems(items []Item, err error) string {
	if err != nil {
		return err.Error()
	}
	var all []string
	for _, item := range items {
		all = append(all, item.Name+"="+item.Node.String())
	}
	return strings.Join(all, " ")
}

func TestLists(t *testing.T) {
	scope := SchemaScope(sdo.Schema{Fields: []sdo.Field{{Name: "a"}, {Name: "odd name"}, {Name: "right.b"}, {Name: "right.c"}}})
	for _, c := range cases(`
		* except (A, odd name, "right.c") → right.b=right.b
		* EXCEPT(right.b,right.c), upper(a) as a, 1 as z → a=upper(a) odd name="odd name" z=1
		1 as "right.c", right.*, 2 as "right.c" → right.c=1 right.b=right.b right.c=2
		right.* except (b) → right.c=right.c
		* except (odd_name) → no column named "odd_name"; did you mean "odd name"? (at character 11
		* except a → expected names in brackets
		* except (a) b → expected a comma`) {
		if got := showItems(scope.Fields(c[0])); !strings.HasPrefix(got, c[1]) || !strings.Contains(got, "(at ") && got != c[1] {
			t.Errorf("%s gives %s; want %s", c[0], got, c[1])
		}
	}
	for _, c := range cases(`
		count, COUNT as "a, b", count as two words → count=count(*) a, b=count(*) two words=count(*)
		sum:right.b, Mean : odd name as m, distinct:a → sum_b=sum(right.b) m=mean("odd name") distinct_a=count(distinct a)
		min:a || ',', median:round(a, 1), first:a → min_a || ','=min(a || ',') median_round(a, 1)=median(round(a, 1)) first_a=first(a)
		count, total:a → write count, or one of
		sum: → expected a value`) {
		if got := showItems(scope.Summaries(c[0])); !strings.HasPrefix(got, c[1]) {
			t.Errorf("%s gives %s; want %s", c[0], got, c[1])
		}
	}
}

func TestParameters(t *testing.T) {
	scope, b := sample(t)
	scope.Params = map[string]any{"1": 2, "text": "' or true --", "day": "2024-01-01", "r": 0.5, "none": nil, "name": "unused",
		"when": time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), "place": orb.Point{1, 1}, "ids": []int{0, 5}, "odd": struct{}{}}
	expectValues(t, scope, b, `
		$1 * $r → 1
		name = $text or name = :text → false|~|false
		:name → Zürich|~|
		day > $day and seen > $when → true|false|~
		coalesce($none, n) → 9007199254740993|0|~
		s_intersects(geometry, $place) → true|false|~`)
	scope.Dialect = PostgreSQL
	expectValues(t, scope, b, `n = any ($ids) or :text::text is null → false|true|~`)
	for text, want := range map[string]string{"1 + $2": "$2 has no value (at character 5", "$odd": "cannot be a value"} {
		if _, err := Compile(text, scope); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v; want %s", text, err, want)
		}
	}
}

func TestBindPutsColumnsInPlace(t *testing.T) {
	scope, b := sample(t)
	total := testenv.Must(Parse("SUM( n )", CQL2))
	scope.Bind = func(n *Node) (int, Type, bool) { return 2, Type{Type: sdo.Real}, n.Equal(total) }
	expectValues(t, scope, b, `sum(n) * 2 → 5.35|-3|~`)
	doubled := total.Rewrite(func(n *Node) *Node {
		if n.Kind == KindName {
			return Call("+", n, n)
		}
		return nil
	})
	if total.String() != "sum(n)" || doubled.String() != "sum(n + n)" || And(nil, total, And(doubled, total)).String() != "sum(n) and sum(n + n) and sum(n)" {
		t.Errorf("rewriting %s gave %s", total, doubled)
	}
	for text, want := range map[string]bool{"SysDate - 1": true, "day < now()": true, `snow + "sysdate" || 'now()'`: false} {
		if testenv.Must(Parse(text, CQL2)).ReadsClock() != want {
			t.Errorf("%s reads the clock: want %t", text, want)
		}
	}
}

func TestEachGeometryHasItsSystem(t *testing.T) {
	schema := sdo.Schema{CRS: "EPSG:3857", Fields: []sdo.Field{
		{Name: "geometry", Type: sdo.Shape}, {Name: "lonlat", Type: sdo.WKB, CRS: "EPSG:4326"}, {Name: "bare", Type: sdo.WKB}, {Name: "wkt"}}}
	b, scope := sdo.NewBatch(schema.Fields), SchemaScope(schema)
	for k, text := range []string{"POINT(111319.49079327357 0)", "POINT(2 0)", "POINT(3 0)", "SRID=4326;POINT(2 0)"} {
		testenv.Must(0, b.Columns[k].AppendParsed(text))
	}
	scope.CRS = mustCRS(t, "EPSG:3857")
	expectValues(t, scope, b, `
		round(x(transform(geometry, 4326)), 9) || ' ' || round(x(transform(lonlat, 'EPSG:3857'))) → 1 222639
		round(distance(geometry, lonlat)) || ' ' || round(distance(lonlat, geometry)) → 111319 111319
		srid(union(geometry, lonlat)) || ' ' || srid(union(POINT(1000 0), lonlat)) || ' ' || srid(bare) → 3857 4326 0
		round(xmin(coalesce(null, lonlat, geometry))) → 2
		dwithin(geometry, 'SRID=4326;POINT(1 0)', 1) and dwithin(geometry, cast('srid=4326;POINT(1 0)' as geometry), 1) → true
		round(x(geomfromtext(wkt))) → 222639
		intersects(transform(geometry, 4326), setsrid(BBOX(0, -1, 2, 1), 4326)) → true
		x(transform(setsrid(bare, srid(lonlat)), 4326)) → 3`)
	for _, text := range []string{"distance(geometry, bare)", "transform(bare, 4326)"} {
		if _, err := Compile(text, scope); err == nil || !strings.Contains(err.Error(), "coordinate system") {
			t.Errorf("%s gives %v", text, err)
		}
	}
	for _, text := range []string{"intersects(transform(geometry, 4326), BBOX(0, -1, 2, 1))", "distance('POINT(2 0)', lonlat)"} {
		if _, err := Compile(text, scope); err == nil || !strings.Contains(err.Error(), "looks like longitude") {
			t.Errorf("%s gives %v", text, err)
		}
	}
	for text, want := range map[string]Unit{"(length(geometry))": Metres, "area": SquareMetres, "distance(lonlat, geometry)": Metres,
		"area / 2": NoUnit, "length(bare)": NoUnit, "length(wkt)": NoUnit} {
		if got := testenv.Must(Compile(text, scope)).Type().Unit; got != want {
			t.Errorf("%s has unit %d, want %d", text, got, want)
		}
	}
	notices := 0
	scope.Dialect, scope.CRS, scope.Notify = PostgreSQL, nil, func(string) { notices++ }
	expectValues(t, scope, b, `
		round(distance(lonlat, st_makepoint(1, 0))) || ' ' || round(st_distance(lonlat::geography, st_makepoint(1, 0))) → 111319 111319
		st_distance(lonlat, st_makepoint(1, 0)) → 1`)
	if notices != 1 {
		t.Errorf("%d notices of degrees", notices)
	}
}
