// Package logical is what a query means, once its names are settled: relational algebra, with no
// word on how to compute it. Package binder makes it, and package planner picks the operators.
//
// Expressions are trees of package expr whose names refer to variables. A relation may read
// variables that it does not define. They are then those of an enclosing query, or of the left
// side of a join, and the relation is computed anew for each of their rows.
package logical

import (
	"slices"

	"cartouche/expr"
	"cartouche/sdo"
)

// Relation is a pointer to one of the types of this file.
type Relation interface {
	// parts returns the relations that it is made of, the expressions that it computes on
	// their rows, and the variables that it adds.
	parts() (inputs []Relation, reads []*expr.Node, defines []*Variable)
}

// Binding gives a variable the value of an expression.
type Binding struct {
	Variable *Variable
	Value    *expr.Node
}

// Split returns the two halves of some bindings.
func Split(bindings []Binding) (values []*expr.Node, variables []*Variable) {
	for _, b := range bindings {
		values, variables = append(values, b.Value), append(variables, b.Variable)
	}
	return values, variables
}

// Scan is the features of a source, with a variable for each field.
type Scan struct {
	Source    sdo.Source
	Variables []*Variable
}

// Values is constant rows.
type Values struct {
	Variables []*Variable
	Data      []sdo.Column
	Rows      int
}

// OneRow returns a relation of one row and no variables.
func OneRow() Relation { return &Values{Rows: 1} }

// Filter is the rows for which a condition is true.
type Filter struct {
	Input     Relation
	Condition *expr.Node
}

// Filtered returns a Filter, or the input itself for no condition.
func Filtered(input Relation, condition *expr.Node) Relation {
	if condition == nil {
		return input
	}
	return &Filter{input, condition}
}

// Project adds variables to each row.
type Project struct {
	Input    Relation
	Bindings []Binding
}

// Projected returns a Project, or the input itself for no bindings.
func Projected(input Relation, bindings []Binding) Relation {
	if len(bindings) == 0 {
		return input
	}
	return &Project{input, bindings}
}

// Expand repeats each row for the values of set-returning functions, which run side by side.
type Expand struct {
	Input Relation
	Sets  []Set
	// Ordinality, unless nil, numbers the repeats from 1.
	Ordinality *Variable
}

// Set is a call of a set-returning function, with a variable for each of its columns.
type Set struct {
	Call      *expr.Node
	Variables []*Variable
}

// Join is the pairs of rows for which On, if there is one, is true.
type Join struct {
	Left, Right Relation
	On          *expr.Node
	// Outer adds each left row that has no pair, with nulls for the right.
	Outer bool
}

// Aggregate is a row for each value of the keys, or just one row if there are none.
// Only the keys and the calls' variables go on.
type Aggregate struct {
	Input Relation
	Keys  []*Variable
	Calls []Binding
	// Dependents are columns that the keys settle, and go on too.
	Dependents []Dependents
}

// Dependents are columns of a table that a query reads without grouping by them. That is
// right if Keys tell the table's rows apart, as a primary key would, and otherwise the error Err.
type Dependents struct {
	Table           *Scan
	Keys, Variables []*Variable
	Err             error
}

// Window adds the values of window functions to each row.
type Window struct {
	Input Relation
	Calls []Binding
}

// Sort orders rows.
type Sort struct {
	Input Relation
	Order []expr.Item
}

// Limit is a run of the rows in an order, which they keep. With a Partition it is such a run for
// each of its values, and the rows come in no order. Count and Offset may be nil.
type Limit struct {
	Input         Relation
	Partition     []*expr.Node
	Order         []expr.Item
	Count, Offset *expr.Node
	WithTies      bool
}

// Output is some variables of a relation, in an order.
type Output struct {
	Relation  Relation
	Variables []*Variable
}

// Combine is a set operation on outputs of the same types. Only a union has more than two.
type Combine struct {
	// Operator is "union", "intersect" or "except".
	Operator string
	// All keeps rows that are equal.
	All       bool
	Inputs    []Output
	Variables []*Variable
}

// UnionAll returns the rows of some outputs, one after another.
func UnionAll(variables []*Variable, inputs ...Output) *Combine {
	return &Combine{Operator: "union", All: true, Inputs: inputs, Variables: variables}
}

// Shared is a relation that may be read in several places, each by a Reference.
type Shared struct {
	Output
	Name string
	// Materialized says that a condition which may fail must be tested on no other rows than these.
	Materialized bool
	// Uses counts the references.
	Uses int
	// Free are the variables that it reads of enclosing queries.
	Free []*Variable

	volatile bool
}

// Share makes an output ready for references.
func Share(name string, o Output) *Shared {
	return &Shared{Output: o, Name: name, Free: freeIn(o.Relation, Nodes(o.Variables)...), volatile: IsVolatile(o.Relation)}
}

// Reference returns the shared rows under some variables.
func (s *Shared) Reference(variables []*Variable) *Reference {
	s.Uses++
	return &Reference{s, variables}
}

// Reference is one reading of a Shared.
type Reference struct {
	Shared    *Shared
	Variables []*Variable
}

// Recursive is the rows of Start, and then those that Step makes of the last round's, until it makes none.
type Recursive struct {
	Start, Step Output
	// Last is what Step reads the last round by.
	Last *LastRound
	// Distinct drops each row that an earlier one equals.
	Distinct  bool
	Variables []*Variable
}

// LastRound is the rows that a Recursive made last.
type LastRound struct{ Variables []*Variable }

func (r *Scan) parts() ([]Relation, []*expr.Node, []*Variable)      { return nil, nil, r.Variables }
func (r *Values) parts() ([]Relation, []*expr.Node, []*Variable)    { return nil, nil, r.Variables }
func (r *LastRound) parts() ([]Relation, []*expr.Node, []*Variable) { return nil, nil, r.Variables }

func (r *Filter) parts() ([]Relation, []*expr.Node, []*Variable) {
	return []Relation{r.Input}, []*expr.Node{r.Condition}, nil
}

func (r *Project) parts() ([]Relation, []*expr.Node, []*Variable) {
	values, variables := Split(r.Bindings)
	return []Relation{r.Input}, values, variables
}

func (r *Expand) parts() (_ []Relation, values []*expr.Node, variables []*Variable) {
	for _, set := range r.Sets {
		values, variables = append(values, set.Call), append(variables, set.Variables...)
	}
	if r.Ordinality != nil {
		variables = append(variables, r.Ordinality)
	}
	return []Relation{r.Input}, values, variables
}

func (r *Join) parts() ([]Relation, []*expr.Node, []*Variable) {
	return []Relation{r.Left, r.Right}, []*expr.Node{r.On}, nil
}

func (r *Aggregate) parts() ([]Relation, []*expr.Node, []*Variable) {
	values, variables := Split(r.Calls)
	return []Relation{r.Input}, append(values, Nodes(r.Keys)...), variables
}

func (r *Window) parts() ([]Relation, []*expr.Node, []*Variable) {
	values, variables := Split(r.Calls)
	return []Relation{r.Input}, values, variables
}

func (r *Sort) parts() ([]Relation, []*expr.Node, []*Variable) {
	return []Relation{r.Input}, OrderNodes(r.Order), nil
}

func (r *Limit) parts() ([]Relation, []*expr.Node, []*Variable) {
	return []Relation{r.Input}, append(append(OrderNodes(r.Order), r.Partition...), r.Count, r.Offset), nil
}

func (r *Combine) parts() (inputs []Relation, reads []*expr.Node, _ []*Variable) {
	for _, input := range r.Inputs {
		inputs, reads = append(inputs, input.Relation), append(reads, Nodes(input.Variables)...)
	}
	return inputs, reads, r.Variables
}

func (r *Reference) parts() ([]Relation, []*expr.Node, []*Variable) {
	return nil, Nodes(r.Shared.Free), r.Variables
}

func (r *Recursive) parts() ([]Relation, []*expr.Node, []*Variable) {
	return []Relation{r.Start.Relation, r.Step.Relation}, Nodes(slices.Concat(r.Start.Variables, r.Step.Variables)), r.Variables
}

// Without returns a relation that, computed for each row of a part of it, has the same rows. It
// returns nil if they depend on several of the part's rows at once.
func Without(r, part Relation) Relation {
	if r == part {
		return OneRow()
	}
	var input Relation
	without := func(r Relation) Relation {
		input = Without(r, part)
		return input
	}
	switch own := r.(type) {
	case *Filter:
		r = &Filter{without(own.Input), own.Condition}
	case *Project:
		r = &Project{without(own.Input), own.Bindings}
	case *Expand:
		r = &Expand{without(own.Input), own.Sets, own.Ordinality}
	case *Join:
		r = &Join{without(own.Left), own.Right, own.On, own.Outer}
		if input == nil && !own.Outer {
			r = &Join{own.Left, without(own.Right), own.On, false}
		}
	}
	if input == nil {
		return nil
	}
	return r
}
