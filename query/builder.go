package query

import (
	"cmp"
	"slices"

	"cartouche/expr"
	"cartouche/internal/option"
	"cartouche/query/plan"
	"cartouche/sdo"
)

// builder is a plan under construction.
type builder struct {
	Options
	root plan.Operator
	// names are those of root's columns.
	names *names
	// first is the scan of the layer that the query is about.
	first *plan.Scan
	// inGIDOrder says that root gives a feature of first at most one row, and these in gid order.
	inGIDOrder bool
	// counted, unless nil, is null in the rows that a count passes over: those with no match.
	counted  *plan.Column
	reshapes []Reshape
	base     expr.Scope
	conditions
}

// newBuilder starts with the features of the first of some layers, and returns a scan of each.
func newBuilder(o Options, layers ...sdo.Source) (b *builder, scans []*plan.Scan, err error) {
	if o.Limit != nil && *o.Limit < 0 {
		return nil, nil, option.Errorf("--limit cannot be below 0")
	}
	b = &builder{Options: o, inGIDOrder: true}
	b.base = expr.Scope{LiteralCRS: o.CRS, NLS: o.NLS, Params: o.Params, Context: o.Context, MaxBytes: int(o.Memory / 2)}
	for _, layer := range layers {
		scan, err := plan.NewScan(layer)
		if err != nil {
			return nil, nil, err
		}
		scans = append(scans, scan)
	}
	b.first, b.root, b.names = scans[0], scans[0], namesOf(scans[:1], nil)
	if i := slices.IndexFunc(scans, func(s *plan.Scan) bool { return s.Geometry != nil }); i >= 0 {
		b.base.CRS = scans[i].Geometry.Type.CRS
	}
	return b, scans, b.readCondition()
}

// scope returns the scope of some names, for the expressions of an option.
func (b *builder) scope(n *names, of option.Name) plan.Scope {
	scope := plan.Scope{Scope: b.base, Lookup: n.lookup, Option: of}
	scope.Expand = n.expand
	scope.Bound = func(node *expr.Node) *plan.Column {
		column, _ := node.Ref.(*plan.Column)
		return column
	}
	return scope
}

// compile compiles an expression of an option.
func (b *builder) compile(n *names, of option.Name, node *expr.Node) (*plan.Expr, error) {
	return b.scope(n, of).Compile(n.inLeftSystem(node))
}

// nodeOf returns the tree that means a column in any scope.
func nodeOf(c *plan.Column) *expr.Node {
	node := expr.Name(c.Name)
	node.Ref = c
	return node
}

// finish adds the operators of the options, and settles the result.
func (b *builder) finish() (*Plan, error) {
	for _, add := range []func() error{b.group, b.reshape, b.placeConditions} {
		if err := add(); err != nil {
			return nil, err
		}
	}
	outputs, err := b.outputs()
	if err == nil && (b.Sort != "" || b.SortKeys != nil) {
		err = b.sort(outputs)
	}
	if err != nil {
		return nil, err
	}
	if b.Limit != nil {
		b.root = &plan.Limit{Input: b.root, Count: b.Limit}
	}
	result := plan.Result{Outputs: outputs, CRS: cmp.Or(b.ResultCRS, b.CRS), LonLat: b.LonLat,
		OwnSystems: b.OwnSystems, Notify: b.Notify}
	p, err := plan.New(b.root, result)
	if err != nil {
		return nil, err
	}
	p.Memory, p.Analyze = b.Memory, b.Explain
	if b.inGIDOrder {
		p.Ascending = b.first.GID
	}
	return p, nil
}

// outputs compiles the fields.
func (b *builder) outputs() (outputs []plan.Output, err error) {
	items, named := b.Columns, b.Columns != nil || b.Fields != ""
	if !named {
		return b.names.defaultOutputs(), nil
	}
	if scope := b.scope(b.names, "fields"); items == nil {
		if items, err = scope.Names().Fields(b.Fields); err != nil {
			return nil, scope.Blame(err)
		}
	}
	hasShape := false
	for _, item := range items {
		e, err := b.compile(b.names, "fields", item.Node)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, plan.Output{Name: item.Name, Expr: e})
		hasShape = hasShape || e.Type().Type == sdo.Shape
	}
	// A further geometry that is named "geometry" becomes the result's, if that has no other.
	for i, o := range outputs {
		if t := o.Expr.Type(); !hasShape && t.Type == sdo.WKB && o.Name == sdo.GeometryField {
			outputs[i].Expr, err = o.Expr.Derive(o.Expr.As(expr.Type{Type: sdo.Shape, CRS: t.CRS}))
			break
		}
	}
	return outputs, err
}

// sort reads Sort as naming the query's columns or else, failing that, the outputs other than geometries.
func (b *builder) sort(outputs []plan.Output) error {
	key, err := b.sortKey(b.names)
	if err != nil {
		fields, project := new(names), &plan.Project{Input: b.root}
		for i, output := range outputs {
			if !output.Expr.Type().IsGeometry() {
				column := project.Add(output.Name, output.Expr)
				fields.add(output.Name, column)
				outputs[i].Expr = plan.Ref(column)
			}
		}
		var errAgain error
		if key, errAgain = b.sortKey(fields); errAgain != nil {
			return err
		}
		b.root = project.Operator()
	}
	b.root, b.inGIDOrder = &plan.Sort{Input: b.root, By: key, Stable: true}, false
	return nil
}

func (b *builder) sortKey(n *names) (_ *plan.Order, err error) {
	scope, items := b.scope(n, "sort"), slices.Clone(b.SortKeys)
	if items == nil {
		if items, err = scope.Names().Orders(b.Sort); err != nil {
			return nil, scope.Blame(err)
		}
	}
	for i := range items {
		items[i].Node = n.inLeftSystem(items[i].Node)
	}
	return scope.Order(items)
}
