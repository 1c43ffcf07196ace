package query

import (
	"fmt"

	"cartouche/filter"
	"cartouche/layer"
)

// Join is the pairs of features of two layers that have a relation. They come in
// the Hilbert order of the larger layer, and then in the gid order of the other.
type Join struct {
	Left, Right *layer.Layer
	// Relation reads "left Relation right".
	Relation filter.Relation
	// PrimaryOnly gives the primary filter's candidates, untested.
	PrimaryOnly bool
	Options
}

// Plan checks the query.
func (q Join) Plan() (*Plan, error) {
	if err := needGeometry(q.Left, q.Right); err != nil {
		return nil, err
	}
	if q.Left.Schema.CRS != q.Right.Schema.CRS {
		return nil, fmt.Errorf("%s and %s have different coordinate systems", q.Left.Name, q.Right.Name)
	}
	return newPlan(q.Options, []*layer.Layer{q.Left, q.Right}, q.find)
}
