package plan

import (
	"slices"
	"sync"

	"cartouche/sdo"
)

// Rows are some of an operator's rows.
type Rows struct {
	N int
	// Parts has at most one for each table. The columns of a table that has none are null.
	Parts []Part
}

// Part says where each row's values of one table are.
type Part struct {
	Table *Table
	// Slots has one for each row. The values of sdo.NoRow are null.
	Slots []uint32
	// Store, unless nil, has the values until the run ends.
	Store Store
	// Values stands in for a Store, and lasts only as long as the rows. It has an entry for
	// each of the table's columns, of which those that nothing needs may be empty.
	Values []sdo.Column
}

// Store holds the values of a table by slot. Stores are compared with ==.
type Store interface {
	// Column returns the values of the table's column at a place, for one goroutine.
	Column(place int) *sdo.Chunked
}

// Part returns the part of a table, or nil.
func (r *Rows) Part(t *Table) *Part {
	for i := range r.Parts {
		if r.Parts[i].Table == t {
			return &r.Parts[i]
		}
	}
	return nil
}

// Slice returns a run of the rows, which shares their memory.
func (r *Rows) Slice(from, to int) *Rows {
	if from == 0 && to == r.N {
		return r
	}
	some := &Rows{N: to - from, Parts: slices.Clone(r.Parts)}
	for i := range some.Parts {
		some.Parts[i].Slots = some.Parts[i].Slots[from:to]
	}
	return some
}

// With returns the rows with further values, of which row i has the i-th.
func (r *Rows) With(t *Table, values []sdo.Column) *Rows {
	return &Rows{N: r.N, Parts: append(slices.Clip(r.Parts), Part{Table: t, Slots: Sequence(r.N), Values: values})}
}

// RowsOf returns n rows that are the values of one table.
func RowsOf(t *Table, values []sdo.Column, n int) *Rows { return (&Rows{N: n}).With(t, values) }

var firstNumbers = sync.OnceValue(func() []uint32 { return countTo(4 * BatchRows) })

// Sequence returns 0 to n-1, which must not be changed.
func Sequence(n int) []uint32 {
	if n <= 256 { // a small query is over before the shared list would be filled
		return countTo(n)
	}
	if shared := firstNumbers(); n <= len(shared) {
		return shared[:n:n]
	}
	return countTo(n)
}

func countTo(n int) []uint32 {
	numbers := make([]uint32, n)
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	return numbers
}

// Assembly puts rows together from the parts of others, in memory that it uses again. Its
// zero value is ready, and serves one goroutine.
type Assembly struct {
	Rows
	lists [][]uint32
	used  int
}

// Start begins n new rows that have no parts yet.
func (a *Assembly) Start(n int) {
	a.N, a.Parts, a.used = n, a.Parts[:0], 0
}

// Add gives the rows the parts of others that are as many.
func (a *Assembly) Add(from *Rows) { a.Parts = append(a.Parts, from.Parts...) }

// AddPicked gives row i the parts of row picked[i] of others, or nulls for sdo.NoRow.
func (a *Assembly) AddPicked(from []Part, picked []uint32) {
	for _, part := range from {
		if a.used == len(a.lists) {
			a.lists = append(a.lists, nil)
		}
		slots := slices.Grow(a.lists[a.used][:0], len(picked))[:len(picked)]
		for i, row := range picked {
			slots[i] = sdo.NoRow
			if row != sdo.NoRow {
				slots[i] = part.Slots[row]
			}
		}
		a.lists[a.used], part.Slots = slots, slots
		a.used++
		a.Parts = append(a.Parts, part)
	}
}

// Pick returns some of the rows, which last until the assembly's next use.
func (a *Assembly) Pick(from *Rows, picked []uint32) *Rows {
	a.Start(len(picked))
	a.AddPicked(from.Parts, picked)
	return &a.Rows
}

// Detach returns a copy of the rows that lasts, with only the given columns. What a Store
// holds stays there.
func (r *Rows) Detach(columns Columns) *Rows {
	copied := &Rows{N: r.N}
	for _, part := range r.Parts {
		if !slices.ContainsFunc(columns, func(c *Column) bool { return c.Table == part.Table }) {
			continue
		}
		if part.Store != nil {
			copied.Parts = append(copied.Parts, Part{Table: part.Table, Slots: slices.Clone(part.Slots), Store: part.Store})
			continue
		}
		values := part.Table.NewValues()
		for _, c := range columns {
			if c.Table == part.Table {
				values[c.Place].Gather(whole(&part.Values[c.Place]), part.Slots)
			}
		}
		copied.Parts = append(copied.Parts, Part{Table: part.Table, Slots: Sequence(r.N), Values: values})
	}
	return copied
}

// whole returns a column as its own only chunk.
func whole(column *sdo.Column) *sdo.Chunked {
	return &sdo.Chunked{Shift: 31, Chunks: []*sdo.Column{column}}
}
