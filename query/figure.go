package query

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"cartouche/crs"
	"cartouche/filter/ground"
	"cartouche/filter/overlay"
	"cartouche/filter/reproject"
	"cartouche/sdo"
)

// figure is a feature's geometry in a system that both sides share, made ready
// for overlay or, in a join by distance, for measuring.
type figure struct {
	sdo.Geometry
	overlay overlay.Shape
	ground  ground.Shape

	sizeOnce sync.Once
	size     float64
}

// figures is what the gauges of a run share.
type figures struct {
	fields []sdo.Field
	// used says which of the fields the run reads.
	used       []bool
	byDistance bool
	space      *ground.Space
	// moves, unless nil, bring each side into the shared system, and back goes from
	// that to the left layer's.
	moves [2]reproject.Move
	back  reproject.Move
	// kept has, by side and slot, the figures that are likely to be wanted again. It
	// is emptied when they have too many vertices.
	kept     [2]sync.Map
	vertices atomic.Int64
	// keepFrom is how many vertices make a figure of each side worth keeping.
	keepFrom [2]int
}

const (
	keptVertices = 8_000_000
	// figureRows is how many left features make a task that works on their geometry.
	figureRows = 256
)

func (j *joinRun) newFigures(ctx context.Context) (f *figures, err error) {
	f = &figures{fields: j.measures(), byDistance: j.Within != ""}
	for _, field := range f.fields {
		f.used = append(f.used, j.paired.uses(field.Name) || !j.leftRows() && j.result.uses(field.Name))
	}
	for side := range f.keepFrom {
		if f.keepFrom[side] = 32; j.result.layers[side].Info().Size > j.result.layers[1-side].Info().Size {
			f.keepFrom[side] = 1024 // the pairs of the larger side's features come together
		}
	}
	system, err := f.chooseSystem(ctx, j.result)
	if err != nil {
		return nil, err
	}
	if f.space, err = ground.NewSpace(system); err != nil && f.fields == nil {
		f.space, err = ground.NewSpace(nil) // overlaps can be compared in any coordinates
	}
	return f, err
}

// chooseSystem settles where pairs are measured: in the left layer's own system if
// that can show the right layer, so that the left's vertices stay as they are.
func (f *figures) chooseSystem(ctx context.Context, r *run) (system *crs.CRS, err error) {
	own := [2]*crs.CRS{r.base.CRS, r.base.CRS}
	if system = own[0]; r.fromRight != nil {
		summary, errSummary := r.layers[1].Summary(ctx)
		if own[1], err = crs.Of(r.layers[1]); err == nil && !shows(own[0], own[1], extentOf(summary)) {
			system, _, err = commonSystem(ctx, r.layers[0], r.layers[1])
		}
		if err = cmp.Or(errSummary, err); err != nil {
			return nil, err
		}
	}
	var errs [3]error
	f.moves[0], errs[0] = moveBetween(own[0], system, forComparing)
	f.moves[1], errs[1] = moveBetween(own[1], system, forComparing)
	f.back, errs[2] = moveBetween(system, own[0], reproject.Densified)
	if inDegrees(system) && !f.byDistance {
		f.alignLongitudes(r)
	}
	return system, cmp.Or(errs[:]...)
}

// forComparing is the move of shapes that are not written, and so need not stay valid.
func forComparing(transform *crs.Transform) reproject.Move { return transform.Densified }

func moveBetween(from, to *crs.CRS, how func(*crs.Transform) reproject.Move) (reproject.Move, error) {
	if from.Equal(to) {
		return nil, nil
	}
	transform, err := crs.NewTransform(from, to)
	if err != nil || transform.Identity() {
		return nil, err
	}
	return how(transform), nil
}

// alignLongitudes brings both sides into one turn of the world, if together they
// span more: that from 0° if the left layer passes 180°, or else that from -180°.
func (f *figures) alignLongitudes(r *run) {
	var extents [2]sdo.Box
	for side, move := range f.moves {
		if extents[side] = r.views[side].Extent().Box(); move != nil {
			extents[side] = sdo.Box{MinX: -180, MaxX: 180}
		}
	}
	if both := extents[0].Union(extents[1]); !(both.MaxX-both.MinX > 360+2*crs.Overshoot) {
		return
	}
	fold := reproject.Fold(-180)
	if extents[0].MaxX > 180+crs.Overshoot && extents[0].MinX >= -crs.Overshoot {
		fold = reproject.Fold(0)
	}
	for side, convert := range f.moves {
		if f.moves[side] = fold; convert != nil {
			f.moves[side] = func(dst, src *sdo.Geometry) error {
				var converted sdo.Geometry
				return cmp.Or(convert(&converted, src), fold(dst, &converted))
			}
		}
	}
}

// restore returns a part of the latest left figure in the left layer's system.
func (g *gauge) restore(part *sdo.Geometry, left uint32) (sdo.Geometry, error) {
	switch {
	case g.moves[0] != nil && slices.Equal(part.XY, g.last[0].XY):
		return g.sides.readers[0].Geometry(left), nil
	case g.back == nil:
		return *part, nil
	}
	if err := g.back(&g.restored, part); err != nil {
		return g.restored, g.sides.failed(0, left, err)
	}
	return g.restored, nil
}

// figure returns a feature's figure, which is valid until the next one of its side.
func (g *gauge) figure(side int, slot uint32) (*figure, error) {
	if g.last[side] != nil && g.lastSlots[side] == slot {
		return g.last[side], nil
	}
	g.last[side] = nil
	geometry := g.sides.readers[side].Geometry(slot)
	f, memory := &g.passing[side], &g.moved[side]
	keep := len(geometry.XY) >= g.keepFrom[side]
	if keep {
		if kept, ok := g.kept[side].Load(slot); ok {
			g.last[side], g.lastSlots[side] = kept.(*figure), slot
			return g.last[side], nil
		}
		f, memory = &figure{}, &sdo.Geometry{}
	}
	if move := g.moves[side]; move != nil {
		if err := move(memory, new(geometry)); err != nil {
			return nil, g.sides.failed(side, slot, err)
		}
		geometry = *memory
	}
	if f.Geometry, f.sizeOnce = geometry, (sync.Once{}); g.byDistance {
		f.ground.Reset(geometry)
	} else {
		f.overlay.Reset(geometry)
	}
	if keep {
		g.retain(side, slot, f)
	}
	g.last[side], g.lastSlots[side] = f, slot
	return f, nil
}

func (f *figures) retain(side int, slot uint32, kept *figure) {
	const overhead = 200 // what any figure costs, as vertices
	if f.vertices.Add(int64(len(kept.XY)+overhead)) > keptVertices {
		f.vertices.Store(0)
		f.kept[0].Clear()
		f.kept[1].Clear()
	}
	f.kept[side].Store(slot, kept)
}

func (g *gauge) pair(left, right uint32) (a, b *figure, err error) {
	if a, err = g.figure(0, left); err == nil {
		b, err = g.figure(1, right)
	}
	return a, b, err
}
