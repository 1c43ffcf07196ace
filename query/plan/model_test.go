package plan

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"cartouche/expr"
	"cartouche/sdo"
)

// The tests of the relational operators hold each against a naive model, on records.

// record is a row of a random table. A nil is a null.
type record struct {
	id   int64
	k, v *int64
	x    *float64
	s    *string
}

func maybe[T any](rng *rand.Rand, v T) *T {
	if rng.IntN(10) == 0 {
		return nil
	}
	return &v
}

// randomRecords returns n records with about so many distinct values of k. Sums of x are exact.
func randomRecords(rng *rand.Rand, n, keys int) []record {
	records := make([]record, n)
	for i := range records {
		records[i] = record{
			id: int64(i), k: maybe(rng, rng.Int64N(int64(keys))*7-20), v: maybe(rng, rng.Int64N(21)-10),
			x: maybe(rng, float64(rng.IntN(4000)-2000)/8), s: maybe(rng, fmt.Sprint("name ", rng.IntN(keys))),
		}
	}
	return records
}

func appendOrNull[T any](c *sdo.Column, v *T, add func(*sdo.Column, T)) {
	if v == nil {
		c.AppendNull()
	} else {
		add(c, *v)
	}
}

// valuesOf returns an operator whose columns are id, k, v, x and s, after a prefix.
func valuesOf(prefix string, records []record) *Values {
	table := new(Table)
	for i, name := range []string{"id", "k", "v", "x", "s"} {
		table.Add(prefix+name, expr.Type{Type: []sdo.Type{sdo.Integer, sdo.Integer, sdo.Integer, sdo.Real, sdo.Text}[i]})
	}
	data := table.NewValues()
	for _, r := range records {
		data[0].AppendInt(r.id)
		appendOrNull(&data[1], r.k, (*sdo.Column).AppendInt)
		appendOrNull(&data[2], r.v, (*sdo.Column).AppendInt)
		appendOrNull(&data[3], r.x, (*sdo.Column).AppendReal)
		appendOrNull(&data[4], r.s, (*sdo.Column).AppendString)
	}
	return &Values{Table: table, Data: data, N: len(records)}
}

// sqlScope names the columns of an operator, the last of each name.
func sqlScope(op Operator) Scope {
	return Scope{Scope: expr.Scope{Dialect: expr.PostgreSQL}, Lookup: func(name string) (*Column, error) {
		for _, c := range slices.Backward(op.Columns()) {
			if c.Name == name {
				return c, nil
			}
		}
		return nil, fmt.Errorf("no column %s", name)
	}}
}

// sure returns the value of a step that no test means to fail.
func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sqlTree(text string) *expr.Node { return sure(expr.Parse(text, expr.PostgreSQL)) }

func sqlExpr(op Operator, text string) *Expr { return sure(sqlScope(op).Compile(sqlTree(text))) }

// resultLines runs a plan for some expressions, and returns each row as its values with blanks between.
func resultLines(t *testing.T, op Operator, memory int64, outputs ...string) (lines []string, err error) {
	var result Result
	for _, text := range outputs {
		result.Outputs = append(result.Outputs, Output{text, sqlExpr(op, text)})
	}
	p := sure(New(op, result))
	p.Memory = memory
	err = p.Each(t.Context(), func(b *sdo.Batch) error {
		for row := range b.Len() {
			values := make([]string, len(b.Columns))
			for i := range values {
				values[i] = string(b.Columns[i].AppendText(nil, row))
				if b.Columns[i].IsNull(row) {
					values[i] = "null"
				}
			}
			lines = append(lines, strings.Join(values, " "))
		}
		return nil
	})
	return lines, err
}

// tightBudget makes the tests' plans spill.
const tightBudget = 600 << 10

// wantLines checks a result with one core and several, and with ample memory and little.
func wantLines(t *testing.T, op Operator, want []string, outputs ...string) {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, setting := range []struct{ cores, memory int }{{1, 0}, {5, 0}, {3, tightBudget}} {
		runtime.GOMAXPROCS(setting.cores)
		got, err := resultLines(t, op, int64(setting.memory), outputs...)
		if err != nil {
			t.Fatalf("%s with %+v: %v", op, setting, err)
		}
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				t.Fatalf("%s with %+v: row %d of %q is\n%s, want\n%s", op, setting, i, outputs, got[i], want[i])
			}
		}
		if len(got) != len(want) {
			t.Fatalf("%s with %+v: %d rows, want %d", op, setting, len(got), len(want))
		}
	}
}

// lineOf spells values as resultLines does.
func lineOf(values ...any) string {
	texts := make([]string, len(values))
	for i, v := range values {
		switch v := v.(type) {
		case *int64:
			texts[i] = textOrNull(v)
		case *float64:
			texts[i] = textOrNull(v)
		case *string:
			texts[i] = textOrNull(v)
		default:
			texts[i] = fmt.Sprint(v)
		}
	}
	return strings.Join(texts, " ")
}

func textOrNull[T any](v *T) string {
	if v == nil {
		return "null"
	}
	return fmt.Sprint(*v)
}

// nullsLast compares two values.
func nullsLast[T cmp.Ordered](a, b *T) int {
	switch {
	case a != nil && b != nil:
		return cmp.Compare(*a, *b)
	case a != nil:
		return -1
	case b != nil:
		return 1
	}
	return 0
}

// runsOf sorts records stably, and returns the runs of equal ones.
func runsOf(records []record, compare func(a, b record) int) (runs [][]record) {
	for _, r := range slices.SortedStableFunc(slices.Values(records), compare) {
		if len(runs) == 0 || compare(runs[len(runs)-1][0], r) != 0 {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], r)
	}
	return runs
}

func byK(a, b record) int { return nullsLast(a.k, b.k) }
