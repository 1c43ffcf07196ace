package query

import (
	"context"
	"iter"

	"cartouche/layer"
)

// Export is all features of a layer, in gid order, or else a row for each group of
// them, in the order of the keys.
//
// Where chooses the features to group, except for its parts that read a column that
// only the groups have. Fields and Sort read the groups.
type Export struct {
	Layer *layer.Layer
	// GroupBy lists the columns and expressions whose values make a group. Without
	// it, Summarize and Dissolve make one group of all features.
	GroupBy string
	// Summarize is a list such as "count,sum:population". For groups that are not
	// dissolved the default is "count".
	Summarize string
	// Dissolve gives each group the union of its geometries.
	Dissolve bool
	Options
}

// Plan checks the query.
func (q Export) Plan() (*Plan, error) {
	if q.GroupBy != "" || q.Summarize != "" || q.Dissolve {
		return q.planGroups()
	}
	return newPlan(q.Options, []*layer.Layer{q.Layer}, everyFeature)
}

func everyFeature(ctx context.Context, r *run) (iter.Seq2[task, error], error) {
	if err := r.open(ctx, 0, nil); err != nil {
		return nil, err
	}
	return inTurn(r.views[0].ByGID(r.firstGID(), nil, batchRows)), nil
}
