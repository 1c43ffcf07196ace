package noded

import (
	"errors"
	"math"

	"cartouche/filter/internal/edges"
	"cartouche/filter/parts"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Subdivide halves g, across the longer side of its box, until no piece has more than so
// many vertices. It gives each piece of the highest dimension to visit.
func (o *Overlay) Subdivide(g *sdo.Geometry, most int, visit func(piece *sdo.Geometry) error) (err error) {
	defer edges.Catch(&err)
	if most < 5 {
		return errors.New("a piece needs at least 5 vertices")
	}
	const deepest = 50
	o.begin()
	o.subdivide(g, g.Dimension(), most, deepest, visit)
	return nil
}

func (o *Overlay) subdivide(g *sdo.Geometry, dimension, most, depth int, visit func(*sdo.Geometry) error) {
	box := g.Box()
	switch {
	case g.IsEmpty() || g.Dimension() < dimension:
	case g.Kind().IsGroup() && g.Kind() != sdo.KindMultiPoint:
		for member := range parts.Members(g) {
			o.subdivide(&member, dimension, most, depth, visit)
		}
	case len(g.XY) <= most || depth < 0 || box.MinX == box.MaxX && box.MinY == box.MaxY:
		edges.Stop(visit(g))
	default:
		var pieces [2]sdo.Geometry
		o.whole.Reset(*g)
		for i, half := range halves(g, box) {
			frame, clipped := &o.sides[0], &o.sides[1]
			frame.Reset()
			parts.Rectangle(frame, half)
			o.half.Reset(*frame)
			if dimension == 2 { // where it touches does not count
				edges.Stop(o.plain.Intersection(clipped, &o.whole, &o.half))
				parts.Wind(clipped, true)
			} else {
				edges.Stop(o.Intersection(clipped, &o.whole, &o.half))
			}
			pieces[i].XY = make([]sdo.Point, 0, len(clipped.XY))
			edges.Stop(o.plain.DouglasPeucker(&pieces[i], clipped, 0, true))
		}
		for i := range pieces {
			o.subdivide(&pieces[i], dimension, most, depth-1, visit)
		}
	}
}

// halves divides the box of g. For a polygon that is at the vertex nearest the middle, which
// makes one new vertex less.
func halves(g *sdo.Geometry, box sdo.Box) [2]sdo.Box {
	if box.MinX == box.MaxX || box.MinY == box.MaxY {
		box = edges.Grown(box, max(1e-12, edges.Resolution(box)))
	}
	low, high := box, box
	end, start, ordinate := &low.MaxY, &high.MinY, func(p sdo.Point) float64 { return p.Y }
	if box.MaxX-box.MinX > box.MaxY-box.MinY {
		end, start, ordinate = &low.MaxX, &high.MinX, func(p sdo.Point) float64 { return p.X }
	}
	middle, pivot := (*start+*end)/2, *start
	for i, p := range ringToCut(g) {
		if i == 0 || math.Abs(ordinate(p)-middle) < math.Abs(pivot-middle) {
			pivot = ordinate(p)
		}
	}
	if margin := max(1e-12, 4*edges.Resolution(box)); pivot-*start <= margin || *end-pivot <= margin {
		pivot = middle
	}
	*end, *start = pivot, pivot
	return [2]sdo.Box{low, high}
}

// ringToCut returns a polygon's shell or, if most vertices are in holes, the largest of those.
func ringToCut(g *sdo.Geometry) (chosen []sdo.Point) {
	largest := 0.0
	for kind, ring := range g.Paths() {
		if kind == sdo.KindPolygon {
			chosen = ring
		} else if area := math.Abs(planar.RingArea(ring)); kind == sdo.KindHole && area >= largest && len(g.XY) >= 2*int(g.Elements[0].N) {
			chosen, largest = ring, area
		}
	}
	return chosen
}
