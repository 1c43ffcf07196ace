package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"cartouche/crs"
	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/internal/progress"
	"cartouche/sdo"
)

// Nearest is the K features of a layer that are nearest to a point, or to each
// feature of another layer, with the columns "distance" and "rank". Equal
// distances go by gid. Options.Where applies before K, but for a test of the rank.
type Nearest struct {
	Layer sdo.Source
	// Point is in Options.CRS, and counts only if From is nil.
	Point sdo.Point
	// From is the left side of the result, in its Hilbert order, and Layer the
	// right. If they are the same, no feature is its own neighbour.
	From sdo.Source
	K    int
	// Max, unless empty, is the greatest distance, such as "10km".
	Max string
	Options
}

const (
	distanceField = "distance"
	rankField     = "rank"
)

func rankedFields() []sdo.Field {
	return []sdo.Field{{Name: distanceField, Type: sdo.Real}, {Name: rankField, Type: sdo.Integer}}
}

// ParsePoint reads "X,Y".
func ParsePoint(text string) (sdo.Point, error) {
	v, err := parseNumbers("point", text, 2, "two numbers, X,Y")
	if err != nil {
		return sdo.Point{}, err
	}
	return sdo.Point{X: v[0], Y: v[1]}, nil
}

// Plan checks the query.
func (q Nearest) Plan() (*Plan, error) {
	layers := []sdo.Source{q.Layer}
	if q.From != nil {
		layers = []sdo.Source{q.From, q.Layer}
	}
	if q.K < 1 {
		return nil, errors.New("-k must be at least 1")
	}
	if err := cmp.Or(layers[0].Info().NeedGeometry(), q.Layer.Info().NeedGeometry()); err != nil {
		return nil, err
	}
	var stages *stages
	plan, err := newPlan(q.Options, layers, func(ctx context.Context, r *run) (iter.Seq2[task, error], error) {
		return q.find(ctx, r, stages)
	}, rankedFields()...)
	if err == nil {
		err = checkDistance(q.Layer, "--max", q.Max)
	}
	if err == nil && q.From == nil {
		_, err = q.point()
	}
	if err == nil {
		stages, err = stagesOf(plan)
	}
	if err != nil {
		return nil, err
	}
	return plan, nil
}

func (q Nearest) point() (*outline, error) {
	system, err := q.givenSystem(q.Layer)
	if err != nil {
		return nil, err
	}
	point := sdo.NewPoint(q.Point.X, q.Point.Y)
	if err := point.CheckFinite(); err != nil || system == nil {
		return outlineOf(point, system), err
	}
	if transform, err := crs.NewTransform(system, system.LonLat()); err != nil || !(math.Abs(transform.Point(q.Point).Y) <= 90) {
		return nil, fmt.Errorf("--point %v,%v is not a place in %.80q: x or longitude comes first, and --crs says what system it is in", q.Point.X, q.Point.Y, system.Name())
	}
	return outlineOf(point, system), nil
}

// operands opens the probes and the targets, in one system.
func (q Nearest) operands(ctx context.Context, r *run) (sides [2]operand, system *crs.CRS, err error) {
	for side := range r.layers {
		if err := r.open(ctx, side, nil); err != nil {
			return sides, nil, err
		}
	}
	if q.From != nil {
		if system, _, err = commonSystem(ctx, q.From, q.Layer); err == nil {
			sides, err = r.operands(ctx, system)
		}
		return sides, system, err
	}
	o, err := q.point()
	if err == nil {
		_, err = o.meet(ctx, r, false)
	}
	if err != nil {
		return sides, nil, err
	}
	sides[0].View = index.ViewOf(&o.parts)
	sides[1], err = r.operand(ctx, 0, o.system)
	return sides, o.system, err
}

func (q Nearest) find(ctx context.Context, r *run, stages *stages) (iter.Seq2[task, error], error) {
	sides, system, err := q.operands(ctx, r)
	if err != nil {
		return nil, err
	}
	limit, err := reachIn(system, "--max", q.Max)
	if err != nil {
		return nil, err
	}
	limit.distance = min(limit.distance, stages.farthest)
	n := &ranking{run: r, stages: stages, probes: sides[0], targets: sides[1], self: q.From == q.Layer, rankers: make([]*ranker, parallel.Workers())}
	if n.wanted, err = r.passing(ctx, stages.probes, 0, n.probes); err != nil {
		return nil, err
	}
	keep, err := r.passing(ctx, stages.targets, len(r.layers)-1, n.targets)
	switch {
	case keep == nil || err != nil:
	case q.From == nil && n.targets.origin == nil:
		n.targets.View = n.targets.Only(keep)
	default: // a tree of their own spares every probe the walk past the others
		n.targets, err = n.targets.moved(ctx, q.Layer.Info().Name, keep, nil)
	}
	if err != nil {
		return nil, err
	}
	n.seekerOf = limit.seekers(n.targets.View, q.K)
	r.Report.ranking = n
	return n.tasks(ctx), nil
}

// ranking finds the neighbours of every probe.
type ranking struct {
	run             *run
	stages          *stages
	probes, targets operand
	wanted          index.Set // of the probes, or nil for all
	self            bool
	seekerOf        func(worker int) *seeker
	rankers         []*ranker
}

// tasks share out the probes in their blocks' order, so that each follows one nearby.
func (n *ranking) tasks(ctx context.Context) iter.Seq2[task, error] {
	return func(yield func(task, error) bool) {
		blocks := n.probes.Blocks()
		parts := max(1, min(64/max(1, blocks), n.probes.Len()/4))
		for i := range blocks * parts {
			if !yield(func(worker int, emit func(*rows) error) error {
				return n.ranker(worker).rank(ctx, i/parts, i%parts, parts, emit)
			}, nil) {
				return
			}
			progress.Report(ctx, "searching", float64(i+1)/float64(blocks*parts))
		}
	}
}

// ranker is one goroutine's part of a ranking.
type ranker struct {
	*ranking
	*seeker
	blocks *index.Reader
	probe  uint32 // its slot in its layer's own view
	out    rows
	// pairs are tested against the conditions that read both sides or the distance.
	pairs rows
	err   error
}

func (n *ranking) ranker(worker int) *ranker {
	if n.rankers[worker] != nil {
		return n.rankers[worker]
	}
	k := &ranker{ranking: n, seeker: n.seekerOf(worker), blocks: n.probes.NewReader()}
	k.out.computed = sdo.NewBatch(rankedFields()).Columns
	if both := n.run.sieve(n.stages.both); both != nil || n.self {
		k.admit = func(slots []uint32) []uint32 { return k.admitted(slots, both) }
	}
	if measured := n.run.sieve(n.stages.measured); measured != nil {
		columns := []sdo.Column{{Type: sdo.Real, Reals: []float64{0}}, {}}
		k.accept = func(target neighbour) bool {
			k.pairs.computed, columns[0].Reals[0] = columns, target.distance
			return len(k.sift(measured, []uint32{target.slot})) > 0
		}
	}
	n.rankers[worker] = k
	return k
}

func (k *ranker) admitted(slots []uint32, both *projector) []uint32 {
	if k.self {
		slots = slices.DeleteFunc(slots, func(slot uint32) bool { return k.targets.own(slot) == k.probe })
	}
	if k.pairs.computed = nil; both == nil || len(slots) == 0 {
		return slots
	}
	return k.sift(both, slots)
}

// sift returns the targets that meet a condition together with the probe.
func (k *ranker) sift(sieve *projector, slots []uint32) (passed []uint32) {
	k.pairs.slots[0], k.pairs.slots[1] = k.pairs.slots[0][:0], k.pairs.slots[1][:0]
	for _, slot := range slots {
		k.pair(&k.pairs, slot)
	}
	if k.err == nil {
		passed, k.err = sieve.sift(&k.pairs, len(k.run.layers)-1, slots)
	}
	return passed
}

// pair adds a row of the probe and a target.
func (k *ranker) pair(to *rows, target uint32) {
	last := len(k.run.layers) - 1
	if to.slots[last] = append(to.slots[last], k.targets.own(target)); last > 0 {
		to.slots[0] = append(to.slots[0], k.probe)
	}
}

// rank finds the neighbours for one part of a block.
func (k *ranker) rank(ctx context.Context, number, part, parts int, emit func(*rows) error) error {
	block, start := k.blocks.Block(number), time.Now()
	for row, end := block.Len*part/parts, block.Len*(part+1)/parts; row < end; row++ {
		if slot := block.Slot(row); k.wanted == nil || k.wanted.Has(slot) {
			k.probe = k.probes.own(slot)
			for rank, target := range k.nearest(block.Shapes().At(row)) {
				k.pair(&k.out, target.slot)
				k.out.computed[0].AppendReal(target.distance)
				k.out.computed[1].AppendInt(int64(rank + 1))
			}
		}
		if k.err == nil {
			k.err = ctx.Err()
		}
		if k.err != nil {
			return k.err
		}
		if k.out.len() >= batchRows || row == end-1 {
			k.counts.Secondary += time.Since(start)
			k.err, start = k.flush(emit), time.Now()
		}
	}
	return k.err
}

func (k *ranker) flush(emit func(*rows) error) (err error) {
	if k.counts.Passed += int64(k.out.len()); k.out.len() > 0 {
		err = emit(&k.out)
	}
	for i := range k.out.slots {
		k.out.slots[i] = k.out.slots[i][:0]
	}
	for i := range k.out.computed {
		k.out.computed[i].Reset()
	}
	return err
}
