package plan

import (
	"fmt"
	"slices"

	"cartouche/expr"
	"cartouche/sdo"
)

// Branch is one of the queries that a set operation combines. Values has one for each column
// of the result, and all branches agree in their types.
type Branch struct {
	Input  Operator
	Values []*Expr
}

// open gives the branch's rows as those of a table, with only some of its columns.
func (b Branch) open(r *Run, table *Table, columns Columns, h Hints) (Tasks, error) {
	values := b.of(columns)
	h.Costly = h.Costly || slices.ContainsFunc(values, isCostly)
	tasks, err := r.Open(b.Input, h)
	return Map(tasks, func() Step {
		evaluator, made := r.NewEvaluator(values...), table.NewValues()
		return func(rows *Rows, yield Yield) error {
			return evaluator.Each(rows, func(piece *Rows, results []sdo.Column) error {
				for i, c := range columns {
					made[c.Place] = results[i]
				}
				return yield(RowsOf(table, made, piece.N))
			})
		}
	}), err
}

// of returns the values for some columns of the result.
func (b Branch) of(columns Columns) (values []*Expr) {
	for _, c := range columns {
		values = append(values, b.Values[c.Place])
	}
	return values
}

// newTable returns a table for the branch's values.
func (b Branch) newTable(names []string) *Table {
	table := new(Table)
	for i, name := range names {
		table.Add(name, b.Values[i].Type().Settled())
	}
	return table
}

// union is the rows of some branches, one after another.
type union struct {
	table    *Table
	branches []Branch
}

func (u *union) Columns() Columns { return u.table.Columns }
func (u *union) String() string   { return "append" }

func (u *union) Inputs() (inputs []Operator) {
	for _, b := range u.branches {
		inputs = append(inputs, b.Input)
	}
	return inputs
}

func (u *union) Reads(needed Columns) (read Columns) {
	for _, b := range u.branches {
		read = read.With(InputsOf(b.of(u.Columns().Among(needed))...)...)
	}
	return read
}

func (u *union) Size() (size float64) {
	for _, b := range u.branches {
		size += b.Input.Size()
	}
	return size
}

func (u *union) Open(r *Run, h Hints) (_ Tasks, err error) {
	below := Hints{AnyOrder: h.AnyOrder, Costly: h.Costly}
	if len(h.Conditions) == 0 && h.Boxes == nil {
		below.Limit = h.Limit
	}
	lists := make([]Tasks, len(u.branches))
	for i := 0; i < len(lists) && err == nil; i++ {
		lists[i], err = u.branches[i].open(r, u.table, r.Needed(u), below)
	}
	return concatenate(lists...), err
}

// Combine returns the "union" of some branches, or the "intersect" or "except" of two, and its
// columns. Two nulls are equal. If all is set, a row may come several times, as in SQL.
func Combine(operation string, all bool, names []string, branches ...Branch) (Operator, Columns, error) {
	both := &union{branches[0].newTable(names), slices.Clone(branches)}
	if operation == "union" && all {
		return both, both.Columns(), nil
	}
	distinct := &Aggregate{Input: both}
	columns := make(Columns, len(names))
	for i, c := range both.Columns() {
		var err error
		if columns[i], err = distinct.Key(c.Name, byReference, reference(c)); err != nil {
			return nil, nil, err
		}
	}
	if operation == "union" {
		return distinct, columns, nil
	}
	left, right, err := both.countSides(distinct)
	if err != nil {
		return nil, nil, err
	}
	zero, _ := expr.Value(0)
	one, _ := expr.Value(1)
	if !all {
		left = expr.Call("least", left, one)
	}
	copies := expr.Call("least", left, right)
	if operation == "except" {
		copies = expr.Call("-", left, right)
	}
	if !all {
		kept, err := byReference.Condition(expr.Call(">", copies, zero))
		return Filtered(distinct, kept), columns, err
	}
	repeated := &Expand{Input: distinct}
	_, err = repeated.Add(byReference, expr.Call("generate_series", one, copies))
	return repeated, columns, err
}

// countSides has an aggregate count the rows of each of two branches.
func (u *union) countSides(groups *Aggregate) (left, right *expr.Node, err error) {
	side := u.table.Add("side", expr.Type{Type: sdo.Integer})
	var counts [2]*expr.Node
	for i := range counts {
		number, _ := expr.Value(i)
		value, _ := expr.Scope{}.Compile(number)
		u.branches[i].Values = append(slices.Clip(u.branches[i].Values), &Expr{Expr: value, text: number.String})
		count := expr.Call("count")
		count.Filter = expr.Call("=", reference(side), number)
		call, err := byReference.Aggregate(count)
		if err != nil {
			return nil, nil, err
		}
		counts[i] = reference(groups.Add(fmt.Sprint("rows_", i+1), call))
	}
	return counts[0], counts[1], nil
}

// reference returns a name that stands for a column in the scope byReference.
func reference(c *Column) *expr.Node {
	n := expr.Name(c.Name)
	n.Ref = c
	return n
}

var byReference = Scope{Scope: expr.Scope{Dialect: expr.PostgreSQL}, Bound: func(n *expr.Node) *Column {
	c, _ := n.Ref.(*Column)
	return c
}}
