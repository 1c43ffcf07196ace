package planner

import (
	"errors"
	"slices"

	"cartouche/expr"
	"cartouche/query/aggregate"
	"cartouche/query/plan"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
)

// fold runs each subquery of an expression that reads no outer variable, and puts its value in its place.
// That value can then be a window on an index, or a limit.
func (p *Planner) fold(n *expr.Node) *expr.Node { return p.foldWithin(n, false) }

// foldWithin is fold for a part that, if it is conditional, may be computed for no row.
func (p *Planner) foldWithin(n *expr.Node, conditional bool) *expr.Node {
	return n.Rewrite(func(n *expr.Node) *expr.Node {
		if !conditional && isConditional(n) {
			return p.foldWithin(n, true)
		}
		subquery := logical.SubqueryOf(n)
		if subquery == nil || len(subquery.Free) > 0 {
			return nil
		}
		if p.constants[subquery] == nil {
			p.constants[subquery] = p.evaluate(subquery, n, conditional)
		}
		return p.constants[subquery]
	})
}

func (p *Planner) evaluate(subquery *logical.Subquery, at *expr.Node, conditional bool) *expr.Node {
	p.early++
	defer func() { p.early-- }()
	if subquery.Value == nil {
		return logical.Constant(p.collect(p.build(forExistence(subquery.Relation), request{}), nil, 1).Rows > 0)
	}
	found := p.collect(p.build(subquery.Relation, request{}), []*logical.Variable{subquery.Value}, 2)
	switch {
	case found.Rows == 0:
		return logical.Null(subquery.Type())
	case found.Rows > 1 && conditional: // which fails only if a row comes to it
		failing := logical.Scalar(found, subquery.Value)
		p.constants[logical.SubqueryOf(failing)] = failing
		return failing
	case found.Rows > 1:
		check(at.Errorf("the subquery gives more than one row, where one value is needed"))
	}
	return expr.Literal(&found.Data[0], 0, subquery.Type())
}

// collect runs a stream, and returns some of its variables for at most so many rows, or for all if that is 0.
func (p *Planner) collect(s stream, variables []*logical.Variable, most int64) *logical.Values {
	early := &plan.Plan{Root: s.op, Columns: s.columnsOf(variables), Memory: p.Memory, Analyze: p.Analyze}
	if most > 0 {
		early.Root = &plan.Limit{Input: s.op, Count: &most}
	}
	p.Early = append(p.Early, early)
	if len(variables) == 0 {
		return &logical.Values{Rows: int(must(early.Count(p.Context)))}
	}
	all := early.Columns.NewBatch()
	check(early.Each(p.Context, func(batch *sdo.Batch) error {
		for row := range batch.Len() {
			all.AppendRow(batch, row)
		}
		return p.checkSize(all.Size())
	}))
	return &logical.Values{Variables: variables, Data: all.Columns, Rows: all.Len()}
}

// maxCollected bounds rows that are kept in one piece, whose offsets have 32 bits.
const maxCollected = 2 << 30

// checkSize fails if so many bytes, which cannot be spilled, are too many.
func (p *Planner) checkSize(bytes int) error {
	switch {
	case p.Memory > 0 && int64(bytes) > p.Memory:
		return plan.ErrMemory
	case int64(bytes) > maxCollected:
		return errors.New("a common table holds more than 2 GB: store it with CREATE TABLE first")
	}
	return nil
}

// prepare returns expressions with no subqueries, and the stream with the columns that they now read.
func (p *Planner) prepare(s stream, nodes ...*expr.Node) (stream, []*expr.Node) {
	attached := map[*logical.Subquery]*expr.Node{} // for every row
	var replace func(n, guard *expr.Node) *expr.Node
	replace = func(n, guard *expr.Node) *expr.Node {
		return n.Rewrite(func(n *expr.Node) (value *expr.Node) {
			subquery := logical.SubqueryOf(n)
			switch {
			case isConditional(n) && logical.HasSubquery(n):
				value = new(*n)
				value.Args = nil
				for _, arg := range n.Args {
					value.Args = append(value.Args, replace(arg, expr.And(guard, nextGuard(value))))
				}
			case subquery == nil || attached[subquery] != nil:
				value = attached[subquery]
			case guard != nil && !guard.IsVolatile():
				s, value = p.attachWhere(s, subquery, guard)
			default:
				s, value = p.attach(s, subquery)
				attached[subquery] = value
			}
			return value
		})
	}
	nodes = slices.Clone(nodes)
	for i, n := range nodes {
		nodes[i] = replace(p.fold(n), nil)
	}
	return s, nodes
}

// isConditional reports whether a call computes an argument only where those before it leave the value open.
func isConditional(n *expr.Node) bool { return n.IsCall("case", "case of", "coalesce") }

// nextGuard returns where a conditional call computes its next argument, given those so far.
func nextGuard(call *expr.Node) (guard *expr.Node) {
	args := call.Args
	if call.IsCall("coalesce") {
		for _, arg := range args {
			guard = expr.And(guard, expr.Call("is null", arg))
		}
		return guard
	}
	for i := 0; i < len(args); i += 2 {
		var test *expr.Node
		switch {
		case call.IsCall("case"):
			test = args[i]
		case i+1 < len(args):
			test = expr.Call("=", args[0], args[i+1])
		default:
			return guard
		}
		if isLast := i+2 > len(args) || call.IsCall("case of") && i+2 == len(args); !isLast {
			test = expr.Call("not", expr.Call("is", test, logical.Constant(true)))
		}
		guard = expr.And(guard, test)
	}
	return guard
}

// attachWhere is attach for the rows that meet a condition. The others get null.
func (p *Planner) attachWhere(s stream, subquery *logical.Subquery, condition *expr.Node) (stream, *expr.Node) {
	s, hold := s.held()
	some, value := p.attach(p.test(s, []*expr.Node{condition}), subquery)
	column := some.columns[logical.VariableOf(value)]
	if hold.Columns().Has(column) {
		return s.withNew(column)
	}
	s.op, s.subsetOf, s.indexed = &plan.Outer{Matches: plan.Matches{Of: hold, Pairs: some.op}, InOrder: true}, nil, nil
	return s.withNew(column)
}

// prepareBindings is prepare for the values of bindings.
func (p *Planner) prepareBindings(s stream, bindings []logical.Binding) (stream, []*logical.Variable, []*expr.Node) {
	nodes, variables := logical.Split(bindings)
	s, nodes = p.prepare(s, nodes...)
	return s, variables, nodes
}

// attach gives each row of a stream the value of a subquery, as a new variable.
func (p *Planner) attach(outer stream, subquery *logical.Subquery) (stream, *expr.Node) {
	s := outer
	var value *plan.Column
	switch least, most := rowBounds(subquery.Relation); {
	case subquery.Value == nil:
		mark := plan.NewMark(p.matches(outer, subquery))
		s.op, value = mark, mark.Matched
	case least == 1 && most == 1:
		each := p.build(subquery.Relation, request{outer: &outer})
		s.op, s.subsetOf, value = each.op, nil, each.columns[subquery.Value]
	case most == 1:
		each := p.outerJoin(outer, subquery.Relation, nil)
		s.op, s.subsetOf, value = each.op, nil, each.columns[subquery.Value]
	default:
		held, hold := outer.held()
		pairs := p.build(subquery.Relation, request{outer: &held})
		only := &plan.Summarize{Matches: plan.Matches{Of: hold, Pairs: pairs.op}}
		s.op, value = only, only.Add(subquery.Value.Name, must(p.scope(pairs).Aggregate(expr.Call(aggregate.Only, subquery.Value.Node()))))
	}
	s.indexed, s.known = nil, nil
	return s.withNew(value)
}

// rowBounds returns the least and most rows that a relation surely has, where 2 stands for any number.
func rowBounds(r logical.Relation) (least, most int) {
	switch r := r.(type) {
	case *logical.Project:
		return rowBounds(r.Input)
	case *logical.Sort:
		return rowBounds(r.Input)
	case *logical.Filter:
		_, most = rowBounds(r.Input)
		return 0, most
	case *logical.Values:
		return min(r.Rows, 2), min(r.Rows, 2)
	case *logical.Aggregate:
		if len(r.Keys) == 0 {
			return 1, 1
		}
	case *logical.Limit:
		if r.Partition == nil && !r.WithTies && isOne(r.Count) {
			return 0, 1
		}
	}
	return 0, 2
}

func isOne(n *expr.Node) bool {
	if n.IsCall("cast") {
		n = n.Args[0]
	}
	return n != nil && n.Kind == expr.KindLiteral && n.String() == "1"
}

// existence returns the subquery of a condition that is just EXISTS or NOT EXISTS, or nil.
func existence(n *expr.Node) (_ *logical.Subquery, negated bool) {
	if n.IsCall("not") {
		n, negated = n.Args[0], true
	}
	if subquery := logical.SubqueryOf(n); subquery != nil && subquery.Value == nil {
		return subquery, negated
	}
	return nil, false
}

// forExistence drops what does not change whether a relation has a row.
func forExistence(r logical.Relation) logical.Relation {
	switch r := r.(type) {
	case *logical.Project:
		return forExistence(r.Input)
	case *logical.Sort:
		return forExistence(r.Input)
	case *logical.Aggregate:
		if len(r.Keys) > 0 && r.Dependents == nil {
			return forExistence(r.Input)
		}
	case *logical.Limit:
		if isOne(r.Count) && r.Offset == nil {
			return forExistence(r.Input)
		}
	}
	return r
}

// matches returns at least one pair for each row of a stream for which a subquery has a row.
func (p *Planner) matches(s stream, subquery *logical.Subquery) plan.Matches {
	held, hold := s.held()
	return plan.Matches{Of: hold, Pairs: p.build(forExistence(subquery.Relation), request{outer: &held, anyMatch: true}).op}
}

func (p *Planner) semiJoin(s stream, subquery *logical.Subquery, anti bool) stream {
	s.op = &plan.Semi{Matches: p.matches(s, subquery), Anti: anti}
	return s.thinned(0.5)
}

// manyRows is the size from which outer rows are worth grouping by what a subquery reads of them.
const manyRows = 200

// onceForEachValue plans a relation that makes few rows of many. Where it reads only plain values of
// the outer rows, which many of them may share, it is computed once for each, and then joined to them.
func (p *Planner) onceForEachValue(r logical.Relation, q request, planned func(request) stream) stream {
	if q.outer == nil || q.outer.rows < manyRows {
		return planned(q)
	}
	read := logical.Free(r)
	plain := func(v *logical.Variable) bool {
		return (v.Type.InInts() || v.Type.Type == sdo.Text || v.Type.Type == sdo.Real) && v.Name != sdo.GIDField
	}
	if len(read) == 0 || !every(read, plain) || logical.IsVolatile(r) {
		return planned(q)
	}
	outer, _ := q.outer.held()
	values := p.distinct(outer, read)
	values.rows = min(values.rows, manyRows-1) // so that a relation within this one does not do the same
	each := planned(request{outer: &values})
	var keys []joinKey
	for _, v := range read {
		var own *expr.Node
		each, own = each.withNew(each.columns[v])
		delete(each.columns, v)
		keys = append(keys, joinKey{v.Node(), own, true})
	}
	each.rows = min(each.rows, outer.rows) // so that the outer rows probe, and keep their order
	s := p.hashJoin(outer, each, keys)
	s.rows, s.share = outer.rows, outer.share
	return p.filter(s, q.where)
}
