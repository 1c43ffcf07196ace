// Package planner picks the operators that compute a logical relation.
//
// Conditions go down as far as they can, and inner joins are put in an order by the sizes of their
// inputs. A relation that reads an enclosing query's variables is not run once for each outer row:
// the outer rows are held, and join it as one more input, with their key added to its groups and limits.
package planner

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"cartouche/expr"
	"cartouche/query/plan"
	"cartouche/sql/internal/logical"
)

// Planner plans one statement.
type Planner struct {
	// Context and Memory are for the subqueries that it runs itself.
	Context context.Context
	Memory  int64
	// Scope is what expressions need beside columns.
	Scope expr.Scope
	// Analyze is that of each plan in Early.
	Analyze bool
	// Early has the plans that were run to make constants.
	Early []*plan.Plan

	constants map[*logical.Subquery]*expr.Node
	shared    map[*logical.Shared]stream
	rounds    map[*logical.LastRound]stream
	origins   map[*logical.Variable]origin
	samples   []sample
	// early counts the subqueries that are being planned in order to be run at once.
	early int
	steps int
}

// Plan returns the operator that gives an output, and an expression for each of its variables.
func (p *Planner) Plan(o logical.Output) (root plan.Operator, values []*plan.Expr, err error) {
	defer func() {
		switch e := recover().(type) {
		case nil:
		case failure:
			err = e.error
		default:
			panic(e)
		}
	}()
	p.constants, p.shared = map[*logical.Subquery]*expr.Node{}, map[*logical.Shared]stream{}
	p.rounds, p.origins = map[*logical.LastRound]stream{}, map[*logical.Variable]origin{}
	s := p.build(o.Relation, request{})
	for _, v := range o.Variables {
		values = append(values, p.compile(s, v.Node()))
	}
	return s.op, values, nil
}

// failure is the panic that ends a planning.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// stream is an operator, and which of its columns each variable is.
type stream struct {
	op plan.Operator
	// columns is never changed, so streams share it.
	columns map[*logical.Variable]*plan.Column
	// rows is about how many there are, and share how much of its tables' rows the conditions have left.
	rows, share float64
	// subsetOf, unless nil, is the hold of which these are some rows, once each.
	subsetOf *plan.Hold
	// indexed, unless nil, is the geometry of the source of which these are some features.
	indexed *plan.Column
	// known are expressions whose values are columns already.
	known []knownValue
}

func newStream(op plan.Operator, rows float64) stream {
	return stream{op: op, rows: max(rows, 1), share: 1}
}

// with returns the stream with further variables.
func (s stream) with(variables []*logical.Variable, columns ...*plan.Column) stream {
	all := make(map[*logical.Variable]*plan.Column, len(s.columns)+len(variables))
	maps.Copy(all, s.columns)
	for i, v := range variables {
		all[v] = columns[i]
	}
	s.columns = all
	return s
}

// withVariablesOf returns the stream with the variables of others, whose columns its operator has.
func (s stream) withVariablesOf(others ...stream) stream {
	s = s.with(nil)
	for _, other := range others {
		maps.Copy(s.columns, other.columns)
	}
	return s
}

// withNew returns the stream with a new variable for a column, and that as an expression.
func (s stream) withNew(c *plan.Column) (stream, *expr.Node) {
	v := &logical.Variable{Name: c.Name, Type: c.Type}
	return s.with([]*logical.Variable{v}, c), v.Node()
}

func (s stream) columnsOf(variables []*logical.Variable) plan.Columns {
	columns := make(plan.Columns, len(variables))
	for i, v := range variables {
		columns[i] = s.columns[v]
	}
	return columns
}

// has reports whether the stream has all of some variables.
func (s stream) has(variables []*logical.Variable) bool {
	for _, v := range variables {
		if s.columns[v] == nil {
			return false
		}
	}
	return true
}

// gives reports whether an expression reads the stream, and nothing else.
func (s stream) gives(n *expr.Node) bool {
	read := logical.Reads(n)
	return len(read) > 0 && s.has(read)
}

// held returns the same rows, kept and with keys.
func (s stream) held() (stream, *plan.Hold) {
	hold, ok := s.op.(*plan.Hold)
	if !ok {
		hold = plan.NewHold(s.op)
		hold.Settle()
	}
	s.op, s.subsetOf = hold, hold
	return s, hold
}

// scope compiles expressions on a stream's rows.
func (p *Planner) scope(s stream) plan.Scope {
	return plan.Scope{Scope: p.Scope, Bound: func(n *expr.Node) *plan.Column {
		if v := logical.VariableOf(n); v != nil {
			if s.columns[v] == nil {
				check(fmt.Errorf("the planner has lost the column %s", v.Name))
			}
			return s.columns[v]
		}
		return s.knows(n)
	}}
}

func (p *Planner) compile(s stream, n *expr.Node) *plan.Expr { return must(p.scope(s).Compile(n)) }

func (p *Planner) typeOf(n *expr.Node) expr.Type {
	return must(logical.Typed(p.Scope).Compile(n)).Type()
}

// request is what is wanted of a relation.
type request struct {
	// outer, unless nil, has the rows for each of which it is computed. Its own rows then have their columns too.
	outer *stream
	// where are conditions that its rows must meet.
	where []*expr.Node
	// nearest, unless nil, says that only some of its rows will be kept.
	nearest *ranking
	// anyMatch says that it only matters which outer rows have a row at all.
	anyMatch bool
}

// maxSteps bounds the planning of a query whose common tables are copied into each other.
const maxSteps = 10_000

// build plans any relation, as a join of one or more inputs.
func (p *Planner) build(r logical.Relation, q request) stream {
	p.steps++
	if p.steps > maxSteps {
		check(errors.New("the query is too complex to plan: store some of its parts as tables"))
	}
	check(p.Context.Err())
	return p.newJoinSet(r, q).solve()
}

// operator plans a relation that is not an inner join. It is given an outer only if it reads one.
func (p *Planner) operator(r logical.Relation, q request) stream {
	switch r := r.(type) {
	case *logical.Scan:
		return p.filter(p.scan(r), q.where)
	case *logical.Values:
		return p.filter(values(r), q.where)
	case *logical.LastRound:
		return p.filter(p.rounds[r], q.where)
	case *logical.Recursive:
		return p.filter(p.recursive(r, q.outer), q.where)
	case *logical.Filter:
		return p.volatileFilter(r, q)
	case *logical.Project:
		return p.projection(r, q)
	case *logical.Expand:
		return p.expand(r, q)
	case *logical.Join:
		return p.leftJoin(r, q)
	case *logical.Aggregate:
		return p.onceForEachValue(r, q, func(q request) stream { return p.aggregate(r, q) })
	case *logical.Window:
		return p.window(r, q)
	case *logical.Sort:
		return p.sort(p.build(r.Input, q), r.Order)
	case *logical.Limit:
		return p.onceForEachValue(r, q, func(q request) stream { return p.limit(r, q) })
	case *logical.Combine:
		return p.combine(r, q)
	}
	return p.reference(r.(*logical.Reference), q)
}
