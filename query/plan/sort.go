package plan

import (
	"fmt"
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/internal/rowkey"
)

// Order is a compiled list of what rows are sorted by.
type Order struct {
	items []expr.Item
	// values have an entry for each of parts, which have no columns.
	values []*Expr
	parts  []rowkey.Part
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
	return o, nil
}

// Inputs returns the columns that the order reads. A nil order has none.
func (o *Order) Inputs() Columns {
	if o == nil {
		return nil
	}
	return InputsOf(o.values...)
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
func (s *Sort) Reads(Columns) Columns { return positionsIn(s.Input, false).with(s.By.Inputs()) }
func (s *Sort) Size() float64         { return s.Input.Size() }
func (s *Sort) String() string        { return fmt.Sprint("sort by ", s.By) }

// smallLimit is the highest limit for which rows are screened before the sort.
const smallLimit = 100_000

func (s *Sort) Open(r *Run, h Hints) (Tasks, error) {
	sort := rowSort{keys: s.By.values, directions: s.By.parts, positions: positionsIn(s.Input, false), columns: r.Needed(s)}
	if h.Limit != nil && *h.Limit <= smallLimit && len(h.Conditions) == 0 && h.Boxes == nil {
		sort.limit = max(int(*h.Limit), 1)
	}
	tasks, err := r.Open(s.Input, Hints{
		AnyOrder: !s.Stable || sort.positions.anyOrder(), Costly: slices.ContainsFunc(s.By.values, isCostly),
		Conditions: h.Conditions, Boxes: h.Boxes, Bounded: h.Bounded,
	})
	if err != nil {
		return nil, err
	}
	return sort.run(r, tasks, h, func() func(sortedPiece, Yield) error {
		return func(p sortedPiece, yield Yield) error { return inBatches(p.Rows, yield) }
	})
}
