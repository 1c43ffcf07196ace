package plan

import (
	"errors"
	"fmt"
	"slices"

	"cartouche/expr"
	"cartouche/internal/option"
	"cartouche/sdo"
)

// Expr is a compiled expression. It can stand above any operator that has its inputs.
type Expr struct {
	*expr.Expr
	// Inputs are the columns that it reads, in the order of the batches that it takes.
	Inputs Columns
	// Option, unless empty, is the option in which it was written, for errors.
	Option option.Name

	text func() string
	// volatile says that the value may differ each time that it is computed.
	volatile bool
	// comparisons are the parts of a condition that compare a column with constants, and
	// onlyCompares says that it has no others.
	comparisons  []Condition
	onlyCompares bool
	searches     *searches // or nil
}

// Scope says which columns the names of expressions mean. Resolve and Bind of the embedded
// scope are not used.
type Scope struct {
	expr.Scope
	Lookup func(name string) (*Column, error)
	// Bound, unless nil, is asked about every node first, and returns the column that stands for it, or nil.
	Bound  func(n *expr.Node) *Column
	Option option.Name
}

// collecting returns a scope that adds each column that it resolves to inputs.
func (s Scope) collecting(inputs *Columns) expr.Scope {
	place := func(c *Column) int {
		*inputs = inputs.With(c)
		return slices.Index(*inputs, c)
	}
	scope := s.Scope
	scope.Resolve, scope.Bind = nil, nil
	if s.Lookup != nil {
		scope.Resolve = func(name string) (int, expr.Type, error) {
			c, err := s.Lookup(name)
			if err != nil {
				return 0, expr.Type{}, err
			}
			return place(c), c.Type, nil
		}
	}
	if s.Bound != nil {
		scope.Bind = func(n *expr.Node) (int, expr.Type, bool) {
			c := s.Bound(n)
			if c == nil {
				return 0, expr.Type{}, false
			}
			return place(c), c.Type, true
		}
	}
	return scope
}

// Names returns the scope in which to read lists.
func (s Scope) Names() expr.Scope { return s.collecting(new(Columns)) }

// Build returns what compile makes in the scope. The tree is only for explanations.
func (s Scope) Build(n *expr.Node, compile func(expr.Scope) (*expr.Expr, error)) (_ *Expr, err error) {
	e := &Expr{Option: s.Option, text: n.String, volatile: n.IsVolatile()}
	if e.Expr, err = compile(s.collecting(&e.Inputs)); err != nil {
		return nil, s.Blame(err)
	}
	return e, nil
}

// Blame puts the name of the scope's option before an error.
func (s Scope) Blame(err error) error {
	if err == nil || s.Option == "" {
		return err
	}
	return option.Errorf("%s: %w", s.Option, err)
}

// Compile compiles a tree of any type.
func (s Scope) Compile(n *expr.Node) (*Expr, error) {
	return s.Build(n, func(scope expr.Scope) (*expr.Expr, error) { return scope.Compile(n) })
}

// Condition compiles a tree that is true, false or null. It returns nil for nil.
func (s Scope) Condition(n *expr.Node) (*Expr, error) {
	e, err := s.plainCondition(n)
	if e != nil {
		e.searches, err = s.searchesIn(e, n.Conjuncts())
	}
	return e, err
}

func (s Scope) plainCondition(n *expr.Node) (*Expr, error) {
	if n == nil {
		return nil, nil
	}
	e, err := s.Build(n, func(scope expr.Scope) (*expr.Expr, error) { return scope.Condition(s.guarding(n)) })
	if err != nil {
		return nil, err
	}
	parts := n.Conjuncts()
	for _, part := range parts {
		if c, ok := s.Comparison(part); ok {
			e.comparisons = append(e.comparisons, c)
		}
	}
	e.onlyCompares = len(e.comparisons) == len(parts)
	return e, nil
}

// guarding returns a condition in which, as in PostgreSQL's WHERE, a conjunct that is null
// spares a row those after it, which might fail.
func (s Scope) guarding(n *expr.Node) *expr.Node {
	if s.Dialect != expr.PostgreSQL {
		return n
	}
	parts := n.Conjuncts()
	no, _ := expr.Value(false) // which cannot fail
	for i, part := range parts[:len(parts)-1] {
		parts[i] = expr.Call("coalesce", part, no)
	}
	return expr.And(parts...)
}

// SortKey compiles the bytes by which rows are put in an order.
func (s Scope) SortKey(items []expr.Item) (*Expr, error) {
	list := expr.Call("order")
	for _, item := range items {
		list.Args = append(list.Args, item.Node)
	}
	return s.Build(list, func(scope expr.Scope) (*expr.Expr, error) { return scope.SortKey(items) })
}

// Ref returns the expression that is just a column.
func Ref(c *Column) *Expr {
	n := expr.Name(c.Name)
	e, _ := Scope{Bound: func(*expr.Node) *Column { return c }}.Compile(n) // which cannot fail
	return e
}

// Column returns the column, if the expression is nothing more, and else nil.
func (e *Expr) Column() *Column {
	if place, ok := e.Expr.Column(); ok {
		return e.Inputs[place]
	}
	return nil
}

// Derive returns the expression as one of expr.Expr's methods changes it, such as As.
func (e *Expr) Derive(changed *expr.Expr, err error) (*Expr, error) {
	return &Expr{Expr: changed, Inputs: e.Inputs, Option: e.Option, text: e.text, volatile: e.volatile}, err
}

func (e *Expr) String() string { return e.text() }

// InputsOf returns the columns that some expressions read. It passes over nils.
func InputsOf(exprs ...*Expr) (inputs Columns) {
	for _, e := range exprs {
		if e != nil {
			inputs = inputs.With(e.Inputs...)
		}
	}
	return inputs
}

// Evaluator computes some expressions, for one goroutine.
type Evaluator struct {
	run      *Run
	exprs    []*Expr
	gatherer *Gatherer
	each     []evaluation
	results  []sdo.Column
	size     pieceSize
}

// evaluation is an Evaluator's part for one expression.
type evaluation struct {
	*expr.Evaluator
	places []int // of its inputs among those gathered
	inputs sdo.Batch
}

// NewEvaluator returns an evaluator of the expressions.
func (r *Run) NewEvaluator(exprs ...*Expr) *Evaluator {
	inputs := InputsOf(exprs...)
	v := &Evaluator{run: r, exprs: exprs, gatherer: NewGatherer(inputs), results: make([]sdo.Column, len(exprs))}
	// A geometry that is itself a result must be copied for each row anyway.
	shares := slices.ContainsFunc(inputs, func(c *Column) bool { return c.Type.Type == sdo.Shape }) &&
		!slices.ContainsFunc(exprs, func(e *Expr) bool { return e.Column() != nil && e.Type().Type == sdo.Shape })
	if shares {
		v.gatherer.dictionaries = make([]dictionary, len(inputs))
	}
	for _, e := range exprs {
		one := evaluation{Evaluator: e.NewEvaluator()}
		one.Context = r.Context
		if shares {
			one.Dictionaries = make([]expr.Dictionary, len(e.Inputs))
		}
		one.inputs.Columns = make([]sdo.Column, len(e.Inputs))
		for _, c := range e.Inputs {
			one.places = append(one.places, slices.Index(inputs, c))
		}
		v.each = append(v.each, one)
	}
	return v
}

// Each passes the rows to visit in pieces of a bounded size, with a column of values for each
// expression. Those must not be changed, and last until visit returns.
func (v *Evaluator) Each(rows *Rows, visit func(piece *Rows, values []sdo.Column) error) error {
	for from := 0; from < rows.N; {
		piece := v.gatherer.First(rows.Slice(from, min(rows.N, from+v.size.next())))
		err := v.evaluate(piece)
		if errors.Is(err, expr.ErrTooLarge) && piece.N > 1 {
			v.size.cutTo(max(piece.N/4, 1))
			continue
		}
		if err == nil {
			err = visit(piece, v.results)
		}
		if err != nil {
			return err
		}
		from += piece.N
	}
	return nil
}

// All returns the values of each expression for all the rows, in the memory of dst if that is not nil.
func (v *Evaluator) All(dst []sdo.Column, rows *Rows) ([]sdo.Column, error) {
	dst = slices.Grow(dst[:0], len(v.exprs))[:len(v.exprs)]
	for i, e := range v.exprs {
		dst[i].Reset()
		dst[i].Type = e.Type().Type
	}
	return dst, v.Each(rows, func(piece *Rows, values []sdo.Column) error {
		for i := range values {
			dst[i].AppendRun(&values[i], 0, piece.N)
		}
		return v.run.Context.Err()
	})
}

// maxBytes returns what each expression may make for so many rows, or 0 for any amount.
func (v *Evaluator) maxBytes(rows int) int {
	all := int(v.run.plan.Memory) / 2
	if rows > 1 && (all == 0 || all > 2*batchBytes) {
		all = 2 * batchBytes
	}
	return all / len(v.exprs)
}

func (v *Evaluator) evaluate(piece *Rows) error {
	gathered := v.gatherer.Batch().Columns
	for i := range v.each {
		one := &v.each[i]
		for k, place := range one.places {
			one.inputs.Columns[k] = gathered[place]
			if one.Dictionaries != nil {
				one.Dictionaries[k] = v.gatherer.dictionaries[place].Dictionary
			}
		}
		one.MaxBytes = v.maxBytes(piece.N)
		result, err := one.EvalRows(&one.inputs, piece.N)
		if err != nil {
			return v.explain(v.exprs[i], piece, err)
		}
		v.results[i] = *result
	}
	return nil
}

// explain says where an expression failed.
func (v *Evaluator) explain(e *Expr, piece *Rows, err error) error {
	if cause := v.run.Context.Err(); cause != nil {
		return cause
	}
	if errors.Is(err, expr.ErrTooLarge) {
		if piece.N == 1 && v.run.plan.Memory > 0 {
			return v.run.outOfMemory()
		}
		return err
	}
	if failure, ok := errors.AsType[*expr.RowError](err); ok {
		if named := v.run.FeatureError(piece, failure.Row, failure.Err); named != nil {
			return named
		}
		err = failure.Err
	}
	return Scope{Option: e.Option}.Blame(err)
}

// FeatureError returns err with the name of the first feature that a row has, or nil if it has none.
func (r *Run) FeatureError(rows *Rows, row int, err error) error {
	for _, scan := range r.scans {
		part := rows.Part(scan.Table)
		if part == nil || part.Slots[row] == sdo.NoRow {
			continue
		}
		gids, slots, _ := (&Cursor{Column: scan.GID}).Locate(rows)
		if column, place := gids.At(slots[row]); place < column.Len() && !column.IsNull(place) {
			return fmt.Errorf("feature %d of %s: %w", column.Ints[place], scan.Table.Name, err)
		}
	}
	return nil
}

// gidsOf returns the gids of the scans that have any of some columns.
func (r *Run) gidsOf(columns Columns) (gids Columns) {
	for _, scan := range r.scans {
		if scan.Table.Columns.HasAny(columns) {
			gids = append(gids, scan.GID)
		}
	}
	return gids
}
