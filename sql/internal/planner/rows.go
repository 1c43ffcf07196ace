package planner

import (
	"slices"

	"cartouche/expr"
	"cartouche/query/plan"
	"cartouche/sql/internal/logical"
)

// unknownSize stands for that of a source that cannot tell.
const unknownSize = 100_000

func (p *Planner) scan(r *logical.Scan) stream {
	scan := must(plan.NewScan(r.Source))
	s := newStream(scan, scan.Size()).with(r.Variables, scan.Columns()...)
	if scan.Size() == 0 {
		s.rows = unknownSize
	}
	s.indexed = scan.Geometry
	for _, v := range r.Variables {
		p.origins[v] = origin{r, v.Node()}
	}
	return s
}

func values(r *logical.Values) stream {
	table := tableOf(r.Variables)
	return newStream(&plan.Values{Table: table, Data: r.Data, N: r.Rows}, float64(r.Rows)).with(r.Variables, table.Columns...)
}

func oneRow() stream { return values(&logical.Values{Rows: 1}) }

// tableOf returns a table with a column for each variable.
func tableOf(variables []*logical.Variable) *plan.Table {
	table := new(plan.Table)
	for _, v := range variables {
		table.Add(v.Name, v.Type)
	}
	return table
}

// volatileFilter tests a condition such as random() < 0.1 just where it was written.
func (p *Planner) volatileFilter(r *logical.Filter, q request) stream {
	volatile, others := partition(r.Condition.Conjuncts(), (*expr.Node).IsVolatile)
	return p.filter(p.build(r.Input, request{outer: q.outer, where: slices.Concat(others, q.where)}), volatile)
}

// partition parts the items that pass a test from the others.
func partition[T any](items []T, test func(T) bool) (passed, others []T) {
	for _, item := range items {
		if test(item) {
			passed = append(passed, item)
		} else {
			others = append(others, item)
		}
	}
	return passed, others
}

// readsAny reports whether an expression reads one of some variables.
func readsAny(n *expr.Node, variables []*logical.Variable) bool {
	return slices.ContainsFunc(logical.Reads(n), func(v *logical.Variable) bool { return slices.Contains(variables, v) })
}

// maxPushed bounds the nodes of a condition that has had expressions put in the place of its variables.
const maxPushed = 500

// beneath returns an expression in terms of what some bindings read, or nil if it must stay above them.
func beneath(n *expr.Node, bindings []logical.Binding) *expr.Node {
	var bound []*logical.Variable
	for _, b := range bindings {
		bound = append(bound, b.Variable)
	}
	if !readsAny(n, bound) {
		return n
	}
	return substituted(n, bindings)
}

// substituted puts the values of bindings in the place of their variables. It returns nil if that
// makes an expression that is too large, or that must be computed just where it was written.
func substituted(n *expr.Node, bindings []logical.Binding) *expr.Node {
	n = logical.Substitute(n, bindings)
	size := 0
	n.Walk(func(*expr.Node) bool {
		size++
		return size <= maxPushed
	})
	if size > maxPushed || n.IsVolatile() || logical.HasSubquery(n) {
		return nil
	}
	return n
}

// through returns the request for the input of some bindings, and the conditions that stay above them.
func (q request) through(bindings []logical.Binding) (below request, above []*expr.Node) {
	below = request{outer: q.outer}
	for _, condition := range q.where {
		if pushed := beneath(condition, bindings); pushed != nil {
			below.where = append(below.where, pushed)
		} else {
			above = append(above, condition)
		}
	}
	if above == nil {
		below.nearest = q.nearest.through(bindings)
	}
	return below, above
}

func (p *Planner) projection(r *logical.Project, q request) stream {
	bindings := slices.Clone(r.Bindings)
	for i := range bindings {
		bindings[i].Value = p.fold(bindings[i].Value)
	}
	below, above := q.through(bindings)
	return p.filter(p.project(p.build(r.Input, below), bindings), above)
}

// project adds variables to a stream.
func (p *Planner) project(s stream, bindings []logical.Binding) stream {
	if len(bindings) == 0 {
		return s
	}
	s, variables, nodes := p.prepareBindings(s, bindings)
	s = p.rememberRepeated(s, nodes)
	project, columns := &plan.Project{Input: s.op}, make(plan.Columns, len(nodes))
	for i, n := range nodes {
		e := p.compile(s, n)
		if !e.Type().Equal(variables[i].Type) { // such as a literal, which becomes text
			e = must(e.Derive(e.As(variables[i].Type)))
		}
		columns[i], p.origins[variables[i]] = project.Add(variables[i].Name, e), p.originOf(n)
	}
	s.op = project.Operator()
	if s.op == project {
		s.indexed = nil
	}
	return s.with(variables, columns...)
}

// renames returns the bindings that give variables the values of others.
func renames(variables, of []*logical.Variable) []logical.Binding {
	var bindings []logical.Binding
	for i, v := range variables {
		if v != of[i] {
			bindings = append(bindings, logical.Binding{Variable: v, Value: of[i].Node()})
		}
	}
	return bindings
}

func (p *Planner) expand(r *logical.Expand, q request) stream {
	made, calls := []*logical.Variable{r.Ordinality}, make([]*expr.Node, len(r.Sets))
	for i, set := range r.Sets {
		made, calls[i] = append(made, set.Variables...), set.Call
	}
	above, below := partition(q.where, func(n *expr.Node) bool { return readsAny(n, made) })
	input, calls := p.prepare(p.build(r.Input, request{outer: q.outer, where: below}), calls...)
	expand := &plan.Expand{Input: input.op}
	s := newStream(expand, 0).withVariablesOf(input)
	for i, call := range calls {
		s = s.with(r.Sets[i].Variables, must(expand.Add(p.scope(input), call))...)
	}
	s.rows = input.rows * max(expand.Size()/max(input.op.Size(), 1), 1)
	if r.Ordinality != nil {
		s = s.with([]*logical.Variable{r.Ordinality}, expand.Ordinality(r.Ordinality.Name))
	}
	return p.filter(s, above)
}

func (p *Planner) sort(s stream, order []expr.Item) stream {
	if len(order) > 0 {
		s.op, s.indexed = &plan.Sort{Input: s.op, By: must(p.scope(s).Order(order))}, nil
	}
	return s
}

func (p *Planner) combine(r *logical.Combine, q request) stream {
	var outer stream
	if q.outer != nil {
		outer, _ = q.outer.held()
		q.outer = &outer
	}
	above, below := partition(q.where, logical.HasSubquery)
	var branches []plan.Branch
	var rows float64
	for _, input := range r.Inputs {
		branch := p.output(input, r.Variables, request{outer: q.outer, where: below})
		columns := branch.columnsOf(r.Variables)
		if q.outer != nil {
			columns = append(columns, outer.subsetOf.Key)
		}
		branches, rows = append(branches, branchOf(branch, columns)), rows+branch.rows
	}
	for _, v := range r.Variables {
		delete(p.origins, v)
	}
	op, columns := combined(r.Operator, r.All, branches)
	s := newStream(op, rows).with(r.Variables, columns...)
	if q.outer != nil {
		s = s.lookingUp(outer, columns[len(r.Variables)])
	}
	return p.filter(s, above)
}

func branchOf(s stream, columns plan.Columns) plan.Branch {
	branch := plan.Branch{Input: s.op}
	for _, c := range columns {
		branch.Values = append(branch.Values, plan.Ref(c))
	}
	return branch
}

func namesOf(branch plan.Branch) (names []string) {
	for _, value := range branch.Values {
		names = append(names, value.String())
	}
	return names
}

func combined(operator string, all bool, branches []plan.Branch) (plan.Operator, plan.Columns) {
	op, columns, err := plan.Combine(operator, all, namesOf(branches[0]), branches...)
	check(err)
	return op, columns
}

// lookingUp brings back the columns of the held rows whose keys a column has.
func (s stream) lookingUp(held stream, key *plan.Column) stream {
	s.op = &plan.Lookup{Input: s.op, Key: key, Of: held.subsetOf}
	return s.withVariablesOf(held)
}

// output plans an output under other variables, which are those that the request reads.
func (p *Planner) output(o logical.Output, variables []*logical.Variable, q request) stream {
	below, above := q.through(renames(variables, o.Variables))
	below.anyMatch = q.anyMatch && above == nil
	s := p.build(o.Relation, below)
	columns := s.columnsOf(o.Variables)
	s.columns = nil // the relation may be planned again, above this
	if q.outer != nil {
		s = s.withVariablesOf(*q.outer)
	}
	for i, v := range variables {
		p.origins[v] = p.origins[o.Variables[i]]
	}
	s.known = nil
	return p.filter(s.with(variables, columns...), above)
}
