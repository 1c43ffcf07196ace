package query

import (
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
	// Within, unless empty, is a distance such as "500m" that takes the place of Relation.
	Within string
	Options
}

// Plan checks the query. Join.find yields bare pairs of slots: whatever is
// measured of a pair, its distance too, is added here.
func (q Join) Plan() (*Plan, error) {
	if err := needGeometry(q.Left, q.Right); err != nil {
		return nil, err
	}
	return newPlan(q.Options, []*layer.Layer{q.Left, q.Right}, q.find)
}
