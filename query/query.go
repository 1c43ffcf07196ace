// Package query builds the plans of the commands: exports, windows, joins and searches for
// the nearest. Each is a few operators of package plan, followed by those that Options asks for.
package query

import (
	"context"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/format"
	"cartouche/nls"
	"cartouche/query/plan"
)

// Query is an Export, a Window, a Join, a Nearest, or anything else that has a plan.
type Query interface {
	// Plan checks the query, and settles its columns.
	Plan() (*Plan, error)
}

// Plan is a query that has been checked.
type Plan = plan.Plan

// Options shape the result of any query. They act in this order: groups, changes of shape,
// Sort, Limit, Fields. Each part of the condition that AND joins is tested as soon as the
// columns that it reads are there.
type Options struct {
	// Fields lists columns and expressions. The default is all columns.
	Fields string
	// Columns, unless nil, takes the place of Fields.
	Columns []expr.Item
	// Where is a CQL2 condition, and Condition one that is joined to it by AND.
	Where     string
	Condition *expr.Node
	// Params has the values of $1 and $name, under "1" and "name".
	Params map[string]any
	// Sort lists columns and expressions, each perhaps with "desc".
	Sort string
	// SortKeys, unless nil, takes the place of Sort.
	SortKeys []expr.Item
	// Limit, unless nil, is the most rows to give.
	Limit *int64
	// After, unless nil, leaves only the features of the first layer whose gid is above it.
	// It pages through a result that is in gid order.
	After *int64

	// GroupBy lists the columns and expressions whose values make a group. Without it,
	// Summarize and Dissolve make one group of all rows, but see Join.
	GroupBy string
	// Summarize is a list such as "count,sum:population". For groups that are not dissolved
	// the default is "count".
	Summarize string
	// Dissolve gives each group the union of its geometries.
	Dissolve bool
	// Simplify, unless empty, simplifies the geometries together, by a distance such as "50m".
	Simplify string
	// Explode then gives a row for each part.
	Explode bool

	// CRS is the system of the query's own coordinates, and of the result's. The default is the first layer's.
	CRS *crs.CRS
	// ResultCRS, unless nil, is the result's system in place of CRS.
	ResultCRS *crs.CRS
	// OwnSystems leaves further geometries in the systems of their columns.
	OwnSystems bool
	// LonLat asks for a result in longitude and latitude on WGS 84 if no system is named.
	LonLat bool
	// NLS rules formatting and sorting in expressions.
	NLS *nls.Locale
	// SpatialOrder lets a window that meets many features give them in Hilbert order, which is
	// quicker than gid order.
	SpatialOrder bool

	// Context, unless nil, ends the computing of constants while the query is planned.
	Context context.Context
	// Memory is plan.Plan.Memory.
	Memory int64
	// Explain has the plan time its steps.
	Explain bool
	// Notify hears what a user should know but that stops nothing.
	Notify format.Notices
}
