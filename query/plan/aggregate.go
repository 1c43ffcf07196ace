package plan

import (
	"math"
	"slices"

	"cartouche/expr"
)

// Aggregate has a row for each group of its input's rows that have equal keys, or just one
// if it has no keys. With no calls it is DISTINCT. Groups come in the order of their keys,
// with nulls last and text by its bytes.
type Aggregate struct {
	Input Operator

	table Table
	keys  []groupKey
	calls calls
}

// groupKey is what tells groups apart.
type groupKey struct {
	*Expr
	// column has its values, or decimals for its integers. It is nil if a call gives them, since equal
	// ones may be spelt differently.
	column *Column
}

// Key adds a key, and returns the column of its values.
func (a *Aggregate) Key(name string, s Scope, n *expr.Node) (*Column, error) {
	identity, spelt, err := s.identity(n)
	if err != nil {
		return nil, err
	}
	key := groupKey{Expr: identity}
	if whole := asInteger(identity, a.Input); whole != nil {
		key.Expr, spelt = whole, false
	}
	if !spelt {
		key.column = a.table.Add(name, identity.Type().Settled())
		a.keys = append(a.keys, key)
		return key.column, nil
	}
	first, err := s.Aggregate(expr.Call("first", n))
	if err != nil {
		return nil, err
	}
	a.keys = append(a.keys, key)
	return a.Add(name, first), nil
}

// asInteger returns a decimal that has no fraction, such as a year, as an integer on an operator's
// columns. It returns nil for any other value.
func asInteger(e *Expr, input Operator) *Expr {
	if p, ok := input.(*Project); ok && p.table.Columns.Has(e.Column()) {
		e = p.exprs[e.Column().Place]
	}
	whole := e.AsInteger()
	if whole == nil || e.volatile {
		return nil
	}
	e, _ = e.Derive(whole, nil)
	return e
}

// identity compiles values that are equal, for package rowkey, where a tree's are. Unless
// spelt is set, they are the tree's own, and equal ones look the same.
func (s Scope) identity(n *expr.Node) (e *Expr, spelt bool, err error) {
	if e, err = s.Compile(n); err != nil {
		return nil, false, err
	}
	spelt = e.Type().HasSpellings()
	e, err = e.Derive(e.Identity())
	return e, spelt, err
}

// Add adds a call, and returns the column of its results. It is computed only if that is read.
func (a *Aggregate) Add(name string, c *Call) *Column {
	column := a.table.Add(name, c.Type)
	a.calls = append(a.calls, boundCall{c, column})
	return column
}

func (a *Aggregate) Columns() Columns   { return a.table.Columns }
func (a *Aggregate) Inputs() []Operator { return []Operator{a.Input} }

func (a *Aggregate) Reads(needed Columns) Columns {
	calls := a.calls.among(needed)
	return a.positions(calls).with(calls.inputs().With(InputsOf(keyExprs(a.keys)...)...))
}

// Size guesses that a group has ten rows.
func (a *Aggregate) Size() float64 {
	if len(a.keys) == 0 {
		return 1
	}
	return math.Ceil(a.Input.Size() / 10)
}

func (a *Aggregate) String() string {
	switch {
	case len(a.keys) == 0:
		return "aggregate " + listed(a.calls)
	case len(a.calls) == 0:
		return "distinct " + listed(a.keys)
	}
	return "aggregate " + listed(a.calls) + " by " + listed(a.keys)
}

func (a *Aggregate) Open(r *Run, h Hints) (Tasks, error) {
	calls := a.calls.among(r.needed[a])
	order, below := a.positions(calls), calls.hints()
	below.AnyOrder = order.anyOrder()
	below.Costly = below.Costly || slices.ContainsFunc(a.keys, func(key groupKey) bool { return isCostly(key.Expr) })
	tasks, err := r.Open(a.Input, below)
	if err != nil {
		return nil, err
	}
	g := r.newGrouping(&a.table, a.keys)
	if err := g.read(tasks, calls, order, a.tablesBySlot()); err != nil {
		return nil, err
	}
	return g.tasks(h), nil
}

// positions returns those that some calls need.
func (a *Aggregate) positions(cs calls) positions {
	if cs.hints().AnyOrder {
		return positions{}
	}
	return positionsIn(a.Input, true)
}

// tablesBySlot returns the tables that some keys depend on alone, and whose rows are likely
// to come many times each, as above a join.
func (a *Aggregate) tablesBySlot() (tables []*Table) {
	const repeats = 8
	largest, sizes := 0.0, map[*Table]float64{}
	walk(a.Input, func(op Operator) { // a table is seen last where it is made
		size := op.Size()
		largest = max(largest, size)
		for _, c := range op.Columns() {
			sizes[c.Table] = size
		}
	})
	for _, key := range a.keys {
		if t := key.onlyTable(); t != nil && repeats*sizes[t] <= largest && !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	return tables
}

// onlyTable returns the table whose slot decides the key, or nil.
func (k groupKey) onlyTable() *Table {
	if k.volatile || len(k.Inputs) == 0 || slices.ContainsFunc(k.Inputs, func(c *Column) bool { return c.Table != k.Inputs[0].Table }) {
		return nil
	}
	return k.Inputs[0].Table
}
