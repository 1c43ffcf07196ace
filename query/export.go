package query

import (
	"context"
	"iter"

	"cartouche/layer"
)

// Export is all features of a layer, in gid order.
type Export struct {
	Layer *layer.Layer
	Options
}

// Plan checks the query.
func (q Export) Plan() (*Plan, error) {
	return newPlan(q.Options, []*layer.Layer{q.Layer}, func(ctx context.Context, r *run) (iter.Seq2[task, error], error) {
		if err := r.open(ctx, 0, nil); err != nil {
			return nil, err
		}
		return inTurn(r.views[0].ByGID(r.firstGID(), nil, batchRows)), nil
	})
}
