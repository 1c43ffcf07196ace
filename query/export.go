package query

import (
	"context"
	"iter"
	"slices"
	"time"

	"cartouche/expr"
	"cartouche/index"
	"cartouche/sdo"
)

// Export is all features of a layer, in gid order, or else a row for each group of
// them, in the order of the keys.
//
// Where chooses the features to group, except for its parts that read a column that
// only the groups have. Fields and Sort read the groups.
type Export struct {
	Layer sdo.Source
	// GroupBy lists the columns and expressions whose values make a group. Without
	// it, Summarize and Dissolve make one group of all features.
	GroupBy string
	// Summarize is a list such as "count,sum:population". For groups that are not
	// dissolved the default is "count".
	Summarize string
	// Dissolve gives each group the union of its geometries.
	Dissolve bool
	// Reshape, unless nil, replaces the geometries of the features or groups.
	Reshape Reshape
	// Simplify, unless empty, then simplifies them together, by a distance such as "50m".
	Simplify string
	// Explode then gives a row for each part.
	Explode bool
	Options
}

// Plan checks the query.
func (q Export) Plan() (*Plan, error) {
	if q.GroupBy != "" || q.Summarize != "" || q.Dissolve {
		return q.planGroups()
	}
	if q.reshapes() {
		return q.planReshaped()
	}
	if _, indexed := q.Layer.(index.Source); !indexed && q.Sort == "" && q.After == nil {
		return newPlan(q.Options, []sdo.Source{q.Layer}, asFetched)
	}
	return newPlan(q.Options, []sdo.Source{q.Layer}, everyFeature)
}

// asFetched works on a remote layer's features as they arrive, which spares
// indexing them, and lets a limit end the fetch.
func asFetched(ctx context.Context, r *run) (iter.Seq2[task, error], error) {
	var need sdo.Need
	for _, s := range r.read() {
		need.Fields = append(need.Fields, s.Name)
	}
	l, start := r.layers[0], time.Now()
	r.fetched, r.Report.Layers = need.Of(l.Info().Schema), []LayerReport{{Name: l.Info().Name, From: index.FromLink}}
	scan, err := l.Scan(ctx, need)
	if err != nil {
		return nil, err
	}
	return func(yield func(task, error) bool) {
		for features, err := range scan.Batches {
			if err != nil {
				yield(nil, err)
				return
			}
			report, slots := &r.Report.Layers[0], make([]uint32, features.Len())
			report.Features, report.Time = report.Features+len(slots), time.Since(start)
			for row := range slots {
				slots[row] = uint32(row)
			}
			if !yield(func(_ int, emit func(*rows) error) error {
				return emit(&rows{slots: [2][]uint32{slots}, fetched: features})
			}, nil) {
				return
			}
		}
	}, nil
}

func everyFeature(ctx context.Context, r *run) (iter.Seq2[task, error], error) {
	if err := r.open(ctx, 0, nil); err != nil {
		return nil, err
	}
	size := batchRows
	if r.where.MakesShapes() || slices.ContainsFunc(r.outputs, (*expr.Expr).MakesShapes) {
		size = min(max(r.views[0].Len()/64, 1), figureRows) // so that a few huge features use every core
	}
	return inTurn(r.views[0].ByGID(r.firstGID(), nil, size)), nil
}
