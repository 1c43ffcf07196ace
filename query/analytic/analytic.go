// Package analytic has SQL's window functions, which give a value for each row of an
// ordered partition: ranks, the values of other rows, and aggregates over frames.
package analytic

import (
	"context"
	"maps"
	"slices"
	"sync"

	"cartouche/expr"
	"cartouche/query/aggregate"
	"cartouche/sdo"
)

// Function is a call of a window function whose types are settled.
type Function struct {
	Type expr.Type
	// Values are what it needs of each row.
	Values []Value
	// NeedsPeers says that it reads Partition.Peers.
	NeedsPeers bool
	// New starts the function, for one goroutine.
	New func() Compute
}

// Value is a tree or, if that is nil, the sort key of an order.
type Value struct {
	Node  *expr.Node
	Order []expr.Item
}

// Compute appends a result for each row of a partition.
type Compute func(ctx context.Context, dst *sdo.Column, p *Partition) error

// Partition is the rows from From up to To of some columns, in order.
type Partition struct {
	From, To int
	// Values has a column for each of Function.Values.
	Values []*sdo.Column
	// Peers has the first row of each run of rows that tie in the order, and then To.
	Peers []int
}

// call is a Function in the making.
type call struct {
	Function
	node *expr.Node
	// order is that of the window, and of has the types of the arguments.
	order   []expr.Item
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
		"row_number":  {0, 0, settleRowNumber},
		"ntile":       {1, 1, settleTile},
		"lag":         {1, 3, settleShift},
		"lead":        {1, 3, settleShift},
		"first_value": {1, 1, settleNth},
		"last_value":  {1, 1, settleNth},
		"nth_value":   {2, 2, settleNth},
	}
	maps.Copy(all, postGIS())
	for name := range ranks {
		all[name] = definition{0, 0, settleRank}
	}
	return all
})

// Is reports whether a name, in lower case, is that of a function that needs OVER.
func Is(name string) bool { return definitions()[name].settle != nil }

// Names returns the names of the functions that need OVER.
func Names() []string { return slices.Sorted(maps.Keys(definitions())) }

// Resolve settles a call of a window function or an aggregate, over rows in an order. Of OVER
// it reads only the frame. compile is asked about the call's parts.
func Resolve(n *expr.Node, order []expr.Item, compile func(*expr.Node) (*expr.Expr, error)) (*Function, error) {
	c, d := &call{node: n, order: order, compile: compile}, definitions()[n.Name]
	switch {
	case d.settle == nil && !aggregate.Is(n.Name):
		return nil, n.Errorf("%s is neither a window function nor an aggregate, so it takes no OVER", n.Name)
	case d.settle == nil:
		return &c.Function, settleAggregate(c)
	case n.Distinct || n.Filter != nil || n.OrderBy != nil:
		return nil, n.Errorf("%s is not an aggregate, so it takes no DISTINCT, FILTER or ORDER BY of its own", n.Name)
	case len(n.Args) < d.least || len(n.Args) > d.most:
		return nil, n.Errorf("%s cannot take %d arguments", n.Name, len(n.Args))
	}
	for _, arg := range n.Args {
		e, err := compile(arg)
		if err != nil {
			return nil, err
		}
		c.need(Value{Node: arg})
		c.of = append(c.of, e.Type())
	}
	return &c.Function, d.settle(c)
}

// need adds a value, and returns its place.
func (c *call) need(v Value) int {
	c.Values = append(c.Values, v)
	return len(c.Values) - 1
}

// cast converts an argument.
func (c *call) cast(arg int, to expr.Type) {
	if !c.of[arg].Equal(to) {
		c.Values[arg].Node, c.of[arg] = expr.Cast(c.Values[arg].Node, to), to
	}
}

var (
	integerType = expr.Type{Type: sdo.Integer}
	int4Type    = expr.Type{Type: sdo.Integer, Class: expr.ClassInt4}
)

// needInteger checks an argument.
func (c *call) needInteger(arg int) error {
	if t := c.of[arg]; t.Type != sdo.Integer && t == t.Settled() {
		return c.node.Args[arg].Errorf("%s needs an integer here, not %s", c.node.Name, t)
	}
	c.cast(arg, integerType)
	return nil
}

// computes settles a function that keeps no memory of its own.
func (c *call) computes(result expr.Type, compute Compute) error {
	c.Type, c.New = result, func() Compute { return compute }
	return nil
}
