// Package series has SQL's set-returning functions, which make any number of rows of one.
package series

import (
	"context"
	"maps"
	"slices"
	"sync"

	"cartouche/expr"
	"cartouche/sdo"
)

// Function is a call of a set-returning function whose types are settled.
type Function struct {
	// Fields are the columns that it gives. A lone one has the function's name, unless PostgreSQL gives it another.
	Fields []expr.Member
	Args   []*expr.Node
	// Size is about how many rows it makes of one.
	Size float64
	// New starts the function, for one goroutine.
	New func() Generate
}

// Generate gives the rows that it makes of one row of its arguments, of which none is null.
type Generate func(ctx context.Context, out *Output, args []*sdo.Column, row int) error

// Output takes rows: append a value to each column, and call EndRow. Stop at its error.
type Output struct {
	Columns []sdo.Column
	EndRow  func() error
}

// call is a Function in the making.
type call struct {
	Function
	node *expr.Node
	// of has the types of Args.
	of      []expr.Type
	compile func(*expr.Node) (*expr.Expr, error)
}

// definition settles the function of a call, which has from least to most arguments.
type definition struct {
	least, most int
	settle      func(*call) error
}

var definitions = sync.OnceValue(func() map[string]definition {
	all := map[string]definition{
		"generate_series":       {2, 3, settleSeries},
		"generate_subscripts":   {2, 2, settleSubscripts},
		"unnest":                {1, 1, settleUnnest},
		"string_to_table":       {2, 3, unnesting("string_to_array")},
		"regexp_matches":        {2, 3, unnesting("regexp matches")},
		"regexp_split_to_table": {2, 3, unnesting("regexp_split_to_array")},
	}
	maps.Copy(all, postGIS())
	for name := range jsonWalks {
		all["json_"+name], all["jsonb_"+name] = definition{1, 1, settleJSON}, definition{1, 1, settleJSON}
	}
	return all
})

// Is reports whether a name, in lower case, is that of a set-returning function.
func Is(name string) bool { return definitions()[name].settle != nil }

// Names returns the names of the set-returning functions.
func Names() []string { return slices.Sorted(maps.Keys(definitions())) }

// Resolve settles a call. compile is asked about its arguments.
func Resolve(n *expr.Node, compile func(*expr.Node) (*expr.Expr, error)) (*Function, error) {
	c, d := &call{node: n, compile: compile}, definitions()[n.Name]
	switch {
	case d.settle == nil:
		return nil, n.Errorf("%s is not a function that returns rows", n.Name)
	case len(n.Args) < d.least || len(n.Args) > d.most:
		return nil, n.Errorf("%s cannot take %d arguments", n.Name, len(n.Args))
	}
	const usualSize = 10
	c.Size = usualSize
	if err := c.take(n.Args...); err != nil {
		return nil, err
	}
	return &c.Function, d.settle(c)
}

// take makes some trees the arguments.
func (c *call) take(args ...*expr.Node) error {
	c.Args, c.of = slices.Clone(args), make([]expr.Type, len(args))
	for i, arg := range args {
		e, err := c.compile(arg)
		if err != nil {
			return err
		}
		c.of[i] = e.Type()
	}
	return nil
}

// cast converts an argument.
func (c *call) cast(arg int, to expr.Type) {
	if !c.of[arg].Equal(to) {
		c.Args[arg], c.of[arg] = expr.Cast(c.Args[arg], to), to
	}
}

// gives settles a function of one column that keeps no memory of its own.
func (c *call) gives(t expr.Type, generate Generate) error {
	c.Fields, c.New = []expr.Member{{Name: c.node.Name, Type: t}}, func() Generate { return generate }
	return nil
}
