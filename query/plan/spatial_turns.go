package plan

import (
	"iter"
	"math"
	"sync"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/window"
	"cartouche/index"
	"cartouche/query/internal/match"
	"cartouche/sdo"
)

// isOnMap reports whether crs.OnMap holds for every feature of a view in degrees.
func isOnMap(v *index.View) bool {
	extent := v.Extent().Box()
	if extent.IsEmpty() || extent.MinX >= -180 && extent.MaxX <= 180 {
		return true
	}
	if !crs.OnMap(extent) {
		return false
	}
	west, east, reader := extent, extent, v.NewReader()
	west.MaxX, east.MinX = -180, 180
	for entries := range reader.Near([]sdo.Box{west, east}) {
		for _, entry := range entries {
			if !crs.OnMap(sdo.BoxOf(reader.Geometry(entry.Slot).XY)) {
				return false
			}
		}
	}
	return true
}

// needsTurns reports whether features of two views in degrees may meet in different turns of the Earth.
func needsTurns(a, b *index.View) bool {
	both := a.Extent().Union(b.Extent()).Box()
	return both.MaxX-both.MinX >= 360 && !(isOnMap(a) && isOnMap(b))
}

// turnedJoin is a match whose longitudes wrap. The matcher finds the pairs that meet, with a copy of
// each target in every turn, and a window.PairTester decides between the features themselves.
type turnedJoin struct {
	probes, targets *index.View
	relation        filter.Relation
	untested        bool
	// copies has the copies in the targets' order, and as its keys their slots.
	copies Operand
	// prepared has the large targets, by slot.
	prepared sync.Map
}

// turnedTasks stands in for a matcher's own tasks.
func (r *Run) turnedTasks(m *match.Matcher) (iter.Seq2[match.Task, error], error) {
	j := &turnedJoin{probes: m.Probes, targets: m.Targets, relation: m.Relation, untested: m.PrimaryOnly}
	m.OnceByProbe, m.OnceByTarget = false, false // its pairs are only candidates
	if !m.PrimaryOnly && m.Relation.AllowsDisjoint() {
		j.copies.Index = m.Targets
		m.Relation, _ = filter.ParsePredicate("*********")
	} else {
		if err := r.buildIndex(&j.copies, j.copyTargets()); err != nil {
			return nil, err
		}
		m.Targets, m.Relation = j.copies.Index, filter.Intersects()
	}
	testers := Local(j.newTester)
	return func(yield func(match.Task, error) bool) {
		for task, err := range m.Tasks(r.Context) {
			retested := func(worker int, emit match.Emit) error {
				return task(worker, func(probes, copies []uint32) error { return emit(testers(worker).keep(probes, copies)) })
			}
			if !yield(retested, err) {
				return
			}
		}
	}, nil
}

func (j *turnedJoin) copyTargets() Tasks {
	extent := j.probes.Extent().Box()
	return TasksOf(j.targets.ByGID(math.MinInt64, nil, BatchRows), func(_ int, slots []uint32, yield Yield) error {
		reader, shapes := j.targets.NewReader(), sdo.Column{Type: sdo.Shape}
		var keys []uint32
		var turned sdo.Geometry
		for _, slot := range slots {
			g := reader.Geometry(slot)
			for turns := range crs.Copies(g.Box(), extent) {
				turned.Set(&g)
				if turns != 0 {
					crs.Turn(&turned, 360*float64(turns))
				}
				shapes.Shapes.Append(&turned)
				keys = append(keys, slot)
			}
		}
		return yield(keyedShapes(keys, shapes))
	})
}

// turnedTester is one goroutine's part of a turnedJoin.
type turnedTester struct {
	*turnedJoin
	probeReader, targetReader *index.Reader
	tester                    window.PairTester
	probe, target             window.Shape
}

func (j *turnedJoin) newTester() *turnedTester {
	return &turnedTester{turnedJoin: j, probeReader: j.probes.NewReader(), targetReader: j.targets.NewReader(),
		tester: window.PairTester{Wraps: true}}
}

// keep turns pairs with copies into the pairs with targets that have the relation, once each, in place.
func (t *turnedTester) keep(probes, copies []uint32) (_, targets []uint32) {
	kept, lastProbe, lastTarget := 0, sdo.NoRow, sdo.NoRow
	for i, target := range t.copies.ToKeys(copies) {
		probe := probes[i]
		if probe == lastProbe && target == lastTarget {
			continue
		}
		if probe != lastProbe && !t.untested {
			t.probe.Reset(t.probeReader.Geometry(probe))
		}
		lastProbe, lastTarget = probe, target
		if t.untested || t.tester.Holds(t.relation, &t.probe, t.shapeOf(target)) {
			probes[kept], copies[kept] = probe, target
			kept++
		}
	}
	return probes[:kept], copies[:kept]
}

func (t *turnedTester) shapeOf(target uint32) *window.Shape {
	const manyVertices = 64
	g := t.targetReader.Geometry(target)
	if len(g.XY) < manyVertices {
		t.target.Reset(g)
		return &t.target
	}
	shape, ok := t.prepared.Load(target)
	if !ok {
		fresh := new(window.Shape)
		fresh.Reset(g)
		shape, _ = t.prepared.LoadOrStore(target, fresh)
	}
	return shape.(*window.Shape)
}
