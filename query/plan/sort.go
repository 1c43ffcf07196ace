package plan

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"cartouche/expr"
	"cartouche/internal/extsort"
	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// Order is a compiled list of what rows are sorted by.
type Order struct {
	items []expr.Item
	// values have an entry for each of parts, which have no columns.
	values []*Expr
	parts  []rowkey.Part
	// screens says that the first value is a number or a time, and may be computed twice.
	screens bool
}

// Order compiles an order. It returns nil for no items.
func (s Scope) Order(items []expr.Item) (*Order, error) {
	if len(items) == 0 {
		return nil, nil
	}
	o := &Order{items: items}
	for _, item := range items {
		e, err := s.Compile(item.Node)
		if err != nil {
			return nil, err
		}
		values, err := e.Comparable()
		if err != nil {
			return nil, s.Blame(err)
		}
		for _, value := range values {
			derived, _ := e.Derive(value, nil)
			o.values = append(o.values, derived)
			o.parts = append(o.parts, rowkey.Part{Descending: item.Descending, NullsFirst: item.NullsFirst})
		}
	}
	lead := o.values[0].Type()
	o.screens = (lead.InInts() || lead.Type == sdo.Real) && !items[0].Node.IsVolatile()
	return o, nil
}

// Inputs returns the columns that the order reads. A nil order has none.
func (o *Order) Inputs() Columns {
	if o == nil {
		return nil
	}
	return InputsOf(o.values...)
}

// bind appends the parts of a key, given the values.
func (o *Order) bind(parts []rowkey.Part, values []sdo.Column) []rowkey.Part {
	for i := range values {
		part := o.parts[i]
		part.Column = &values[i]
		parts = append(parts, part)
	}
	return parts
}

func (o *Order) String() string {
	texts := make([]string, len(o.items))
	for i, item := range o.items {
		texts[i] = item.Node.String()
		if item.Descending {
			texts[i] += " desc"
		}
	}
	return strings.Join(texts, ", ")
}

// Sort is its input's rows in an order. Under a Limit, it keeps only rows that may be among the first.
type Sort struct {
	Input Operator
	By    *Order
	// Stable keeps rows that tie in the input's order. Otherwise they come in one that
	// is the same on every run, and a stored layer is read faster.
	Stable bool
}

func (s *Sort) Columns() Columns      { return s.Input.Columns() }
func (s *Sort) Inputs() []Operator    { return []Operator{s.Input} }
func (s *Sort) Reads(Columns) Columns { return s.By.Inputs() }
func (s *Sort) Size() float64         { return s.Input.Size() }
func (s *Sort) String() string        { return fmt.Sprint("sort by ", s.By) }

// smallLimit is the highest limit for which rows are screened before the sort.
const smallLimit = 100_000

func (s *Sort) Open(r *Run, h Hints) (Tasks, error) {
	below := Hints{AnyOrder: !s.Stable, Costly: slices.ContainsFunc(s.By.values, isCostly), Conditions: h.Conditions, Boxes: h.Boxes, Bounded: h.Bounded}
	tasks, err := r.Open(s.Input, below)
	if err != nil {
		return nil, err
	}
	var front *leaders
	if h.Limit != nil && *h.Limit <= smallLimit && len(h.Conditions) == 0 && h.Boxes == nil {
		front = &leaders{limit: max(int(*h.Limit), 1)}
	}
	sorted, err := r.sortRows(tasks, r.Needed(s), func() keyer { return s.newKeyer(r, front) }, front)
	if err != nil {
		return nil, err
	}
	size := BatchRows
	if front != nil {
		size = min(size, front.limit)
	}
	if h.Costly {
		size = min(size, max(sorted.Len()/64, 1), costlyRows)
	}
	pickers := Local(sorted.newPicker)
	return sorted.tasks(extsort.Cut{Rows: size}, func(worker int, piece extsort.Piece, yield Yield) error {
		return yield(pickers(worker).rowsOf(piece))
	}), nil
}

func (s *Sort) newKeyer(r *Run, front *leaders) keyer {
	evaluator, lead := r.NewEvaluator(s.By.values...), r.NewEvaluator(s.By.values[0])
	var hopeful, early Assembly
	var passed []uint32
	var parts []rowkey.Part
	var all sdo.Column
	return func(rows *Rows, yield func(*Rows, sdo.Column) error) (err error) {
		bound := front.known()
		if bound != nil && s.By.screens {
			if passed, err = s.By.screen(passed[:0], lead, rows, bound); err != nil {
				return err
			}
			rows = hopeful.Pick(rows, passed)
		}
		return evaluator.Each(rows, func(piece *Rows, values []sdo.Column) error {
			parts = s.By.bind(parts[:0], values)
			all.Reset()
			rowkey.Encode(&all, parts, piece.N)
			keys := sdo.Column{Type: sdo.Binary}
			if bound == nil {
				keys.Bytes, keys.Ends = slices.Clone(all.Bytes), slices.Clone(all.Ends)
				return yield(piece, keys)
			}
			passed = passed[:0]
			for row := range piece.N {
				if bytes.Compare(all.BytesAt(row), bound) < 0 {
					passed = append(passed, uint32(row))
					keys.AppendBytes(all.BytesAt(row))
				}
			}
			return yield(early.Pick(piece, passed), keys)
		})
	}
}

// screen appends the rows whose first value does not put them after a bound.
func (o *Order) screen(passed []uint32, lead *Evaluator, rows *Rows, bound []byte) ([]uint32, error) {
	var first uint32
	err := lead.Each(rows, func(piece *Rows, values []sdo.Column) error {
		part := o.parts[0]
		part.Column = &values[0]
		passed = part.NotAfter(passed, bound, first)
		first += uint32(piece.N)
		return nil
	})
	return passed, err
}

// leaders follows the lowest sort keys so far, to tell which rows cannot be among the first.
type leaders struct {
	limit int
	keys  [][]byte
	bound atomic.Pointer[[]byte]
}

// known returns a key that enough earlier rows are not above, or nil. Any goroutine may ask.
func (l *leaders) known() []byte {
	if l == nil || l.bound.Load() == nil {
		return nil
	}
	return *l.bound.Load()
}

// add takes the keys of the next rows, which do not change.
func (l *leaders) add(keys *sdo.Column) {
	bound := l.known()
	for row := range keys.Len() {
		if bound != nil && bytes.Compare(keys.BytesAt(row), bound) >= 0 {
			continue
		}
		l.keys = append(l.keys, keys.BytesAt(row))
		if len(l.keys) == 2*l.limit {
			slices.SortFunc(l.keys, bytes.Compare)
			l.keys, bound = l.keys[:l.limit], l.keys[l.limit-1]
			l.bound.Store(new(bound))
		}
	}
}
