package query

import (
	"slices"

	"cartouche/filter/ground"
	"cartouche/filter/overlay"
	"cartouche/sdo"
)

// The places of an intersection's measures.
const (
	sharedLength = iota
	sharedArea
	sharedOfLeft
	sharedOfRight
	sharedGeometry
)

// measures returns the columns that are computed for a pair.
func (q Join) measures() []sdo.Field {
	number := func(name string) sdo.Field { return sdo.Field{Name: name, Type: sdo.Real} }
	switch {
	case q.Within != "":
		return []sdo.Field{number("distance")}
	case q.Intersection:
		return []sdo.Field{number("length"), number("area"), number("left_share"), number("right_share"), geometryField()}
	}
	return nil
}

func geometryField() sdo.Field { return sdo.Field{Name: sdo.GeometryField, Type: sdo.Shape} }

// gauge measures pairs, for one goroutine.
type gauge struct {
	*figures
	sides    *projector
	overlay  overlay.Overlay
	measurer *ground.Measurer
	// last is the latest figure of each side, which may be the passing one.
	last             [2]*figure
	lastSlots        [2]uint32
	passing          [2]figure
	moved            [2]sdo.Geometry
	shared, restored sdo.Geometry
	columns          *sdo.Batch
}

func (g *gauge) distance(a, b *figure) float64 {
	if g.measurer == nil {
		g.measurer = g.space.Measurer()
	}
	return distanceBetween(g.measurer, &a.ground, &b.ground)
}

// score says how good a match is: the higher the better.
func (g *gauge) score(left, right uint32) (float64, error) {
	for side, slot := range [2]uint32{left, right} {
		if geometry := g.sides.readers[side].Geometry(slot); !g.byDistance && geometry.Dimension() < 2 {
			return 0, nil
		}
	}
	a, b, err := g.pair(left, right)
	if err != nil {
		return 0, err
	}
	if g.byDistance {
		return -g.distance(a, b), nil
	}
	if err := g.overlay.Intersection(&g.shared, &a.overlay, &b.overlay); err != nil {
		return 0, err
	}
	return g.space.Area(&g.shared), nil
}

// measure passes on pairs with the measures that the run reads. A left feature
// with no match has nulls.
func (g *gauge) measure(pairs *rows, yield func(*rows) error) error {
	if !slices.Contains(g.used, true) {
		return yield(pairs)
	}
	if g.columns == nil {
		g.columns = sdo.NewBatch(g.fields)
	}
	columns := g.columns.Columns
	lefts, rights := pairs.slots[0], pairs.slots[1]
	for from, to := 0, 0; from < len(lefts); from = to {
		for g.columns.Reset(); to < len(lefts) && len(columns[len(columns)-1].Shapes.XY) < batchVertices; to++ {
			if err := g.appendMeasures(columns, lefts[to], rights[to]); err != nil {
				return err
			}
		}
		if err := yield(&rows{slots: [2][]uint32{lefts[from:to], rights[from:to]}, computed: columns}); err != nil {
			return err
		}
	}
	return nil
}

func (g *gauge) appendMeasures(columns []sdo.Column, left, right uint32) error {
	if right == sdo.NoRow {
		for i := range columns {
			columns[i].AppendNull()
		}
		return nil
	}
	a, b, err := g.pair(left, right)
	switch {
	case err != nil:
		return err
	case g.byDistance:
		columns[0].AppendReal(g.distance(a, b))
		return nil
	}
	if err := g.overlay.Intersection(&g.shared, &a.overlay, &b.overlay); err != nil {
		return err
	}
	if g.used[sharedGeometry] {
		shared, err := g.restore(&g.shared, left)
		if err != nil {
			return err
		}
		columns[sharedGeometry].Shapes.Append(&shared)
	}
	if !slices.Contains(g.used[:sharedGeometry], true) {
		return nil
	}
	var sizes [3]float64
	dimension := max(g.shared.Dimension(), 0)
	sizes[dimension] = g.sizeOf(&g.shared)
	columns[sharedLength].AppendReal(sizes[1])
	columns[sharedArea].AppendReal(sizes[2])
	for side, whole := range [2]*figure{a, b} {
		if g.used[sharedOfLeft+side] {
			columns[sharedOfLeft+side].AppendReal(g.share(sizes[dimension], whole))
		}
	}
	return nil
}

// sizeOf measures a geometry in its own dimension: points are counted.
func (g *gauge) sizeOf(geometry *sdo.Geometry) float64 {
	switch geometry.Dimension() {
	case 2:
		return g.space.Area(geometry)
	case 1:
		return g.space.Length(geometry)
	}
	return float64(len(geometry.XY))
}

// share returns how much of a figure g.shared is, given the size of that.
func (g *gauge) share(size float64, whole *figure) float64 {
	switch {
	case g.shared.IsEmpty() || g.shared.Dimension() < whole.Dimension():
		return 0
	case slices.Equal(g.shared.XY, whole.XY):
		return 1
	}
	if whole.sizeOnce.Do(func() { whole.size = g.sizeOf(&whole.Geometry) }); size >= whole.size {
		return 1
	}
	return size / whole.size
}
