package query

import (
	"context"
	"iter"

	"cartouche/index"
	"cartouche/sdo"
)

// find streams the larger layer past the smaller one's R-tree.
func (q Join) find(ctx context.Context, r *run) (iter.Seq2[task, error], error) {
	probe, build, relation := 0, 1, q.Relation
	if q.Right.Size() > q.Left.Size() {
		probe, build, relation = 1, 0, relation.Converse()
	}
	if err := r.open(ctx, build, nil); err != nil {
		return nil, err
	}
	var boxes []sdo.Box
	if small := r.views[build]; small.Len() <= fewFeatures && !relation.AllowsDisjoint() {
		boxes = boxesOf(small)
	}
	if err := r.open(ctx, probe, boxes); err != nil {
		return nil, err
	}
	m := r.newMatcher(r.views[probe], r.views[build], relation, q.PrimaryOnly)
	m.probeSide = probe
	return m.tasks(ctx), nil
}

// fewFeatures is the size up to which a layer serves as windows on the other
// one, so that a client with no pack need not read all of that.
const fewFeatures = 500

func boxesOf(v *index.View) []sdo.Box {
	boxes := []sdo.Box{}
	for _, entry := range v.NewReader().Search(v.Extent(), nil) {
		boxes = append(boxes, entry.Rect.Box())
	}
	return boxes
}
