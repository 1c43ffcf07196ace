package query

import (
	"context"

	"cartouche/crs"
	"cartouche/sdo"
)

// Export is all features of a layer, in gid order.
type Export struct {
	Layer sdo.Source
	// Reshape, unless nil, replaces the geometries of the features or groups, before Simplify.
	Reshape Reshape
	Options
}

// Reshape replaces geometries, which are in a system, by others that depend on them all.
// It must not change the memory of the old ones.
type Reshape = func(ctx context.Context, system *crs.CRS, all []sdo.Geometry) error

// Plan checks the query.
func (q Export) Plan() (*Plan, error) {
	b, _, err := newBuilder(q.Options, q.Layer)
	if err != nil {
		return nil, err
	}
	if q.Reshape != nil {
		b.reshapes = append(b.reshapes, q.Reshape)
	}
	b.filterRest()
	return b.finish()
}
