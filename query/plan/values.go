package plan

import (
	"fmt"

	"cartouche/sdo"
)

// Values is constant rows. With no columns and N set to 1, it is the row of a SELECT with no FROM.
type Values struct {
	Table *Table
	// Data has N values for each of the table's columns.
	Data []sdo.Column
	N    int
}

func (v *Values) Columns() Columns      { return v.Table.Columns }
func (v *Values) Inputs() []Operator    { return nil }
func (v *Values) Reads(Columns) Columns { return nil }
func (v *Values) Size() float64         { return float64(v.N) }
func (v *Values) String() string        { return fmt.Sprintf("values: %d rows", v.N) }

// Column makes the values a Store.
func (v *Values) Column(place int) *sdo.Chunked { return whole(&v.Data[place]) }

func (v *Values) Open(*Run, Hints) (Tasks, error) {
	all := &Rows{N: v.N, Parts: []Part{{Table: v.Table, Slots: Sequence(v.N), Store: v}}}
	return TasksOf(spans(v.N, BatchRows), func(_ int, s span, yield Yield) error { return yield(all.Slice(s.from, s.to)) }), nil
}

// span is the numbers from from up to, but not including, to.
type span struct{ from, to int }

// spans yields 0 to n-1 in runs of a size.
func spans(n, size int) func(yield func(span) bool) {
	return func(yield func(span) bool) {
		for from := 0; from < n; from += size {
			if !yield(span{from, min(from+size, n)}) {
				return
			}
		}
	}
}
