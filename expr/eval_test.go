package expr

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/sdo"
)

// randomRows has integers i and j, reals f and g, timestamps t and v, points p, and q as WKB.
// If rough, some are null, extreme or no points.
func randomRows(random *rand.Rand, n int, rough bool) (Scope, *sdo.Batch) {
	var schema sdo.Schema
	for i, typ := range []sdo.Type{sdo.Integer, sdo.Integer, sdo.Real, sdo.Real, sdo.Timestamp, sdo.Timestamp, sdo.Shape, sdo.WKB} {
		schema.Fields = append(schema.Fields, sdo.Field{Name: "ijfgtvpq"[i : i+1], Type: typ})
	}
	b := sdo.NewBatch(schema.Fields)
	for k := range b.Columns {
		c, extremes := &b.Columns[k], rough && random.IntN(4) == 0
		for range n {
			extreme := extremes && random.IntN(n) == 0
			real := func() float64 { return math.Round(random.NormFloat64()*3) * math.Pow(7, float64(random.IntN(3)-1)) }
			switch {
			case rough && random.IntN(9) == 0:
				c.AppendNull()
			case extreme:
				text := map[sdo.Type]string{sdo.Integer: "-9223372036854775808", sdo.Real: "1e308", sdo.Timestamp: "infinity",
					sdo.Shape: "POINT(1e200 0)", sdo.WKB: "LINESTRING(0 0, 1 1)"}[c.Type]
				testenv.Must(0, c.AppendParsed(text))
			case c.Type == sdo.Integer:
				c.AppendInt(random.Int64N(20) - 2*truth(rough) + 1)
			case c.Type == sdo.Real:
				c.AppendReal(real())
			case c.Type == sdo.Timestamp:
				c.AppendInt(random.Int64N(1<<53) - 1<<52)
			default:
				c.AppendGeometry(new(sdo.NewPoint(real(), real())))
			}
		}
	}
	return SchemaScope(schema), b
}

var columnCases = map[Dialect]string{
	CQL2: `i + j; i - j; i * j; i / j; i % j; f + i; f * g; f / g; i < j; f >= g; i = f; not (i > 3); i in (1, 2, 5); f::integer;
		t::date; month(t); trunc(t, 'iw'); x(p); y(q); point(f, g); distance(p, q); distance(POINT(1 2), q); case when i > 9 then f * g end`,
	PostgreSQL: `i / j; i % j; f::int * 99999999; f::bigint; i::int + 1; t - v; extract(epoch from t - v); extract(dow from t); date_trunc('month', t);
		st_x(q); st_y(p); st_makepoint(f, g); st_distance(p, q); p <-> 'POINT(1 2)'; st_makeline(p, q);
		f / nullif(st_length(st_makeline(p, q)), 0); i > 3 and f * g < 2; coalesce(i, j, 0)`,
}

func withoutShortCuts(t *term) *term {
	plain := *t
	plain.columns, plain.args = nil, slices.Clone(t.args)
	for k, arg := range t.args {
		plain.args[k] = withoutShortCuts(arg)
	}
	return &plain
}

func TestColumnsAgreeWithRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		scope, b := randomRows(random, 50, round > 1)
		for _, scope.Dialect = range []Dialect{CQL2, PostgreSQL} {
			for text := range strings.SplitSeq(columnCases[scope.Dialect], ";") {
				e := testenv.Must(Compile(text, scope))
				fast, slow := e.NewEvaluator(), e.with(withoutShortCuts(e.root)).NewEvaluator()
				got, _ := fast.Eval(b)
				want, _ := slow.Eval(b)
				if show(got) != show(want) || !slices.Equal(got.Ints, want.Ints) || fmt.Sprint(fast.Failures()) != fmt.Sprint(slow.Failures()) {
					t.Fatalf("%s gives\n%s, %v, and by rows\n%s, %v", text, show(got), fast.Failures(), show(want), slow.Failures())
				}
			}
		}
	}
}

func TestColumnsDoNotAllocate(t *testing.T) {
	scope, b := randomRows(rand.New(rand.NewPCG(1, 2)), 200, false)
	for _, scope.Dialect = range []Dialect{CQL2, PostgreSQL} {
		for text := range strings.SplitSeq(columnCases[scope.Dialect], ";") {
			v := testenv.Must(Compile(text, scope)).NewEvaluator()
			if _, err := v.Eval(b); err == nil && testing.AllocsPerRun(3, func() { v.Eval(b) }) > 0 {
				t.Errorf("%s allocates", text)
			}
		}
	}
}

func BenchmarkColumns(b *testing.B) {
	scope, rows := randomRows(rand.New(rand.NewPCG(1, 2)), 4096, false)
	scope.Dialect = PostgreSQL
	for text := range strings.SplitSeq(columnCases[PostgreSQL], ";") {
		v := testenv.Must(Compile(text, scope)).NewEvaluator()
		b.Run(strings.TrimSpace(text), func(b *testing.B) {
			for b.Loop() {
				v.Eval(rows)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows.Len()), "ns/row")
		})
	}
}

func TestMaxBytesBoundsMemory(t *testing.T) {
	const limit = 1 << 20
	scope, b := randomRows(rand.New(rand.NewPCG(1, 2)), 4096, false)
	scope.Dialect, scope.MaxBytes = PostgreSQL, limit
	long := "repeat('x', 100000)"
	for _, text := range []string{
		"lpad(i::text, 30000)", "repeat(i::text, 200000000)", "repeat('x', 200000000)", long, long + " || i",
		"replace(" + long + ", 'x', i || 'yyy')", "regexp_replace(" + long + " || i, '', 'y', 'g')",
		"case when i > 0 then " + long + " end", "coalesce(null, " + long + ", i::text)", "array[" + long + ", i::text]",
		"array_to_string(string_to_array(" + long + ", null), " + long + " || i)", long + " || i = any (string_to_array(" + long + " || i, null))",
		"st_buffer(p, 1, 500)", "format('%30000s', i)", strings.Repeat("lpad(i::text, 200) || ", 40) + "'x'",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		e, err := Compile(text, scope)
		if err == nil {
			v := e.NewEvaluator()
			v.MaxBytes = limit
			_, err = v.Eval(b)
		}
		runtime.ReadMemStats(&after)
		if taken := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrTooLarge) || taken > 30*limit {
			t.Errorf("%.80s took %d bytes, and gave %v", text, taken, err)
		}
	}
	v := testenv.Must(Compile("length(lpad(i::text, 30000))", scope)).NewEvaluator()
	v.MaxBytes = limit
	if _, err := v.Eval(b); err != ErrTooLarge {
		t.Errorf("all rows gave %v", err)
	}
	if lengths, err := v.EvalRows(b, 10); err != nil || show(lengths) != "30000" {
		t.Errorf("ten rows gave %s, %v", show(lengths), err)
	}
}

func TestEndedContextStopsTheWork(t *testing.T) {
	scope, b := randomRows(rand.New(rand.NewPCG(1, 2)), 100, false)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	v := testenv.Must(Compile("area(buffer(p, 20)) > 1", scope)).NewEvaluator()
	v.Context = ended
	if rows, err := v.Select(b, nil); len(rows) > 0 || err != context.Canceled {
		t.Errorf("got %d rows, %v", len(rows), err)
	}
	scope.Context = ended
	if _, err := Compile("case when i > 0 then buffer(POINT(1 2), 20) end", scope); !errors.Is(err, context.Canceled) {
		t.Errorf("compiling gave %v", err)
	}
}

func TestRepeatedShapesAreNotConfused(t *testing.T) {
	schema := sdo.Schema{Fields: []sdo.Field{{Name: "a", Type: sdo.Shape}, {Name: "b", Type: sdo.Shape}}}
	v := testenv.Must(Compile("s_contains(a, b)", SchemaScope(schema))).NewEvaluator()
	b := sdo.NewBatch(schema.Fields)
	const small, large, ring = "POLYGON((0 0,2 0,2 2,0 2,0 0))", "POLYGON((0 0,9 0,9 9,0 9,0 0))", "LINESTRING(0 0,9 0,9 9,0 9,0 0)"
	for _, c := range [][]string{{small, small, large, large, ring, small, "false|false|true|true|false|false"}, {large, "true"}, {small, "false"}} {
		b.Reset() // so the next shapes lie in the same memory
		for _, wkt := range c[:len(c)-1] {
			testenv.Must(0, errors.Join(b.Columns[0].AppendParsed(wkt), b.Columns[1].AppendParsed("POINT(5 5)")))
		}
		if got := show(testenv.Must(v.Eval(b))); got != c[len(c)-1] {
			t.Errorf("%q gives %s", c, got)
		}
	}
}
