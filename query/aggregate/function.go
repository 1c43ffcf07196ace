// Package aggregate has the functions that make one value of many rows: their names,
// their types, and accumulators that compute them for many groups at once.
//
// Most are folds, with a small state for each group. The others, and any with DISTINCT,
// collect the rows of a group and are given them whole.
package aggregate

import (
	"maps"
	"slices"
	"sync"

	"cartouche/expr"
	"cartouche/sdo"
)

// The aggregates that only a planner can call.
const (
	// Only is the value of a group's one row. A second row is an error.
	Only = "only value"
	// Dissolve is the union of geometries, in which lines are not cut where they cross.
	Dissolve = "union of"
)

// Function is a call of an aggregate whose types are settled.
type Function struct {
	Type expr.Type
	// Args are the values that it takes of each row, and Order is how the rows are to be ranked.
	Args  []*expr.Node
	Order []expr.Item
	// Ordered says that the result depends on the order of the input.
	Ordered bool
	// SkipsNaN says that a NaN in the first argument must be given as a null.
	SkipsNaN bool
	// TakesSlots says that stored values of the first argument may be given as Input.Slots.
	TakesSlots bool

	// One of these is set.
	fold  func() Accumulator
	whole func() Whole

	types                []sdo.Type
	distinct, keepsNulls bool
}

// New returns an accumulator with no groups.
func (f *Function) New() Accumulator {
	if f.Folds() {
		return f.fold()
	}
	return newCollector(f)
}

// Folds reports whether its accumulators are Folders.
func (f *Function) Folds() bool { return f.whole == nil }

// call is a Function in the making.
type call struct {
	Function
	node *expr.Node
	// of has the types of Args.
	of []expr.Type
	// sql is false for the summaries of the commands, where a sum of nothing is 0 and NaN is passed over.
	sql bool
}

// definition settles the function of a call, which has from least to most arguments.
type definition struct {
	least, most int
	settle      func(*call) error
}

// Is reports whether a name, in lower case, is that of an aggregate.
func Is(name string) bool { return definitions()[name].settle != nil }

// IsCall reports whether a node is a call of an aggregate that has no OVER. ST_Union and its
// like are aggregates only of one geometry: of two, they are ordinary functions.
func IsCall(n *expr.Node) bool {
	return n.Kind == expr.KindCall && n.Over == nil && Is(n.Name) && (combiners[n.Name] == nil || len(n.Args) == 1)
}

// Names returns the names of the aggregates.
func Names() []string {
	planners := func(name string) bool { return name == Only || name == Dissolve }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(definitions())), planners)
}

// Resolve settles a call, of which it reads all but FILTER and OVER. compile is asked about its arguments.
func Resolve(n *expr.Node, dialect expr.Dialect, compile func(*expr.Node) (*expr.Expr, error)) (*Function, error) {
	d := definitions()[n.Name]
	c := &call{node: n, sql: dialect == expr.PostgreSQL}
	c.Args, c.Order = slices.Clone(n.Args), n.OrderBy
	switch {
	case d.settle == nil:
		return nil, n.Errorf("%s is not an aggregate", n.Name)
	case n.WithinGroup != slices.Contains(orderedSets, n.Name):
		return nil, c.misplacedOrder()
	case len(n.Args) < d.least || len(n.Args) > d.most:
		return nil, n.Errorf("%s cannot take %d arguments", n.Name, len(n.Args))
	case n.WithinGroup && (len(n.OrderBy) != 1 || n.Distinct):
		return nil, n.Errorf("%s takes one value in WITHIN GROUP, and no DISTINCT", n.Name)
	case n.WithinGroup:
		c.Args = slices.Insert(c.Args, 0, n.OrderBy[0].Node)
	}
	for _, arg := range c.Args {
		e, err := compile(arg)
		if err != nil {
			return nil, err
		}
		if err := e.Ordered(); err != nil && n.Name != "count" && !c.sql {
			return nil, err
		}
		c.of = append(c.of, e.Type())
	}
	if err := d.settle(c); err != nil {
		return nil, err
	}
	for _, t := range c.of {
		c.types = append(c.types, t.Type)
	}
	c.SkipsNaN = !c.sql && len(c.types) > 0 && c.types[0] == sdo.Real
	return &c.Function, c.settleDistinct()
}

func (c *call) misplacedOrder() error {
	if c.node.WithinGroup {
		return c.node.Errorf("%s does not take WITHIN GROUP: put ORDER BY inside its brackets", c.node.Name)
	}
	return c.node.Errorf("%s needs WITHIN GROUP (ORDER BY …)", c.node.Name)
}

func (c *call) settleDistinct() error {
	if !c.node.Distinct {
		return nil
	}
	if len(c.Args) == 0 {
		return c.node.Errorf("DISTINCT needs a value")
	}
	for _, item := range c.node.OrderBy {
		if !slices.ContainsFunc(c.node.Args, item.Node.Equal) {
			return item.Node.Errorf("with DISTINCT, an aggregate can be ordered only by its own arguments")
		}
	}
	c.distinct, c.TakesSlots = true, false
	c.Ordered = c.node.Name == "first" || slices.ContainsFunc(c.of, expr.Type.HasSpellings)
	if fold := c.fold; c.Folds() {
		c.whole = func() Whole { return folding(fold()) }
	}
	return nil
}

// cast converts an argument.
func (c *call) cast(arg int, to expr.Type) {
	if !c.of[arg].Equal(to) {
		c.Args[arg], c.of[arg] = expr.Cast(c.Args[arg], to), to
	}
}

// folds settles a function whose result does not depend on the order of its rows.
func (c *call) folds(result expr.Type, start func() Accumulator) error {
	c.Type, c.fold, c.Order = result, start, nil
	return nil
}

// collects settles a function that is given each group whole, in order.
func (c *call) collects(result expr.Type, start func() Whole) error {
	c.Type, c.whole = result, start
	c.Ordered = true
	return nil
}

func (c *call) refuse(arg int, wanted string) error {
	return c.node.Errorf("%s needs %s, not %s", c.node.Name, wanted, c.of[arg])
}

var definitions = sync.OnceValue(func() map[string]definition {
	all := map[string]definition{
		"count":            {0, 1, settleCount},
		"regr_count":       {2, 2, settleCount},
		"sum":              {1, 1, settleSum},
		"avg":              {1, 1, settleSum},
		"mean":             {1, 1, settleSum},
		"min":              {1, 1, settleExtreme},
		"max":              {1, 1, settleExtreme},
		"bool_and":         {1, 1, settleTruth},
		"every":            {1, 1, settleTruth},
		"bool_or":          {1, 1, settleTruth},
		"bit_and":          {1, 1, settleBits},
		"bit_or":           {1, 1, settleBits},
		"bit_xor":          {1, 1, settleBits},
		"first":            {1, 1, settleFirst},
		"any_value":        {1, 1, settleFirst},
		Only:               {1, 1, settleOnly},
		"median":           {1, 1, settleMedian},
		"percentile_cont":  {1, 1, settlePercentile},
		"percentile_disc":  {1, 1, settlePercentile},
		"mode":             {0, 0, settleMode},
		"string_agg":       {2, 2, settleString},
		"array_agg":        {1, 1, settleArray},
		"json_agg":         {1, 1, settleJSONArray},
		"jsonb_agg":        {1, 1, settleJSONArray},
		"json_object_agg":  {2, 2, settleJSONObject},
		"jsonb_object_agg": {2, 2, settleJSONObject},
		"st_extent":        {1, 1, settleExtent},

		"st_clusterwithin":       {2, 2, settleClusters},
		"st_clusterintersecting": {1, 1, settleClusters},
	}
	for name := range spreads {
		all[name] = definition{1, 1, settleSpread}
	}
	for name := range regressions {
		all[name] = definition{2, 2, settleRegression}
	}
	for name := range combiners {
		all[name] = definition{1, 1, settleCombiner}
	}
	return all
})
