package window

import (
	"math"
	"slices"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/sdo"
)

// Tester tests features against prepared windows, and holds all the memory needed
// for that. The zero value is ready. Give each goroutine its own.
type Tester struct {
	pair      PairTester
	converted sdo.Geometry
	feature   Shape
	grounded  ground.Shape
	measurer  *ground.Measurer
	spaceCRS  *crs.CRS // of the measurer
	boxes     []sdo.Box
	near      []int
}

// Holds reports whether a geometry in the layer's coordinates matches a window. A null
// one matches none. It fails only if the geometry must be converted, and cannot be.
func (t *Tester) Holds(p *Prepared, g sdo.Geometry) (bool, error) {
	if g.IsNull() {
		return false, nil
	}
	g, err := t.convert(p, g)
	if err != nil {
		return false, err
	}
	if p.space != nil {
		return t.isWithin(p, g), nil
	}
	t.pair.Wraps = p.wraps
	if !p.anyPart {
		t.feature.Reset(g)
		return t.pair.Holds(p.relation, &t.feature, p.shape(0)), nil
	}
	if len(p.parts) == 1 && len(g.XY) > 1 && hasEndInside(&g, p.shape(0)) {
		return true, nil
	}
	box := g.Box()
	for n, i := range t.partsNear(p, box) {
		if len(g.XY) == 1 && p.shape(i).Locate(g.XY[0]) != filter.Exterior {
			return true, nil
		}
		if n == 0 {
			t.feature.Reset(g)
		}
		if (len(g.XY) > 1 || p.wraps) && t.pair.Holds(p.relation, &t.feature, p.shape(i)) {
			return true, nil
		}
	}
	return false, nil
}

// Distance returns how far a geometry is from a window that has a distance. It is
// +Inf if either is empty.
func (t *Tester) Distance(p *Prepared, g sdo.Geometry) (float64, error) {
	g, err := t.convert(p, g)
	if err != nil {
		return 0, err
	}
	t.startMeasuring(p, g)
	if len(p.parts) == 1 {
		return t.measurer.Distance(&t.grounded, p.grounded(0)), nil
	}
	box, least := t.grounded.Box(), math.Inf(1)
	bound := func(low, high [2]float64, _ int, _ bool) float64 {
		return t.measurer.Bound(box, sdo.Box{MinX: low[0], MinY: low[1], MaxX: high[0], MaxY: high[1]}, least)
	}
	p.partTree().Nearby(bound, func(_, _ [2]float64, i int, atLeast float64) bool {
		if atLeast >= least {
			return false
		}
		least = min(least, t.measurer.Distance(&t.grounded, p.grounded(i)))
		return true
	})
	return least, nil
}

// convert returns a feature in the system of the window's shapes. It lasts until the next call.
func (t *Tester) convert(p *Prepared, g sdo.Geometry) (_ sdo.Geometry, err error) {
	if p.toSystem == nil && !p.greatCircles {
		return g, nil
	}
	t.converted.Set(&g)
	if p.greatCircles {
		err = new(crs.GreatCircles).Straighten(&t.converted, &t.converted)
	}
	if p.toSystem != nil && err == nil {
		err = p.toSystem.Densified(&t.converted, &t.converted)
	}
	return t.converted, err
}

// hasEndInside settles most features that cross a window's edge, with no pass over their vertices.
// The last vertex of a polygon may be a hole's, which an invalid one can have outside it.
func hasEndInside(g *sdo.Geometry, window *Shape) bool {
	return window.Locate(g.XY[0]) == filter.Interior ||
		g.Elements[len(g.Elements)-1].Kind == sdo.KindLineString && window.Locate(g.XY[len(g.XY)-1]) == filter.Interior
}

// partsNear returns the parts that a feature with a box may meet. One may come twice.
func (t *Tester) partsNear(p *Prepared, box sdo.Box) []int {
	t.near = t.near[:0]
	if !p.wraps || !crs.MayTurn(p.extent, box) {
		t.near = p.appendNear(t.near, box)
		return t.near
	}
	for _, turned := range crs.Copies(box, p.extent) {
		t.near = p.appendNear(t.near, turned)
	}
	return t.near
}

func (t *Tester) startMeasuring(p *Prepared, g sdo.Geometry) {
	if t.measurer == nil || t.spaceCRS != p.spaceCRS && !t.spaceCRS.Equal(p.spaceCRS) {
		t.measurer, t.spaceCRS = p.space.Measurer(), p.spaceCRS
	}
	t.grounded.Reset(g)
}

func (t *Tester) isWithin(p *Prepared, g sdo.Geometry) bool {
	t.startMeasuring(p, g)
	if len(p.parts) == 1 {
		return t.measurer.Within(&t.grounded, p.grounded(0), p.distance)
	}
	t.boxes, t.near = t.measurer.Expand(t.boxes[:0], t.grounded.Box(), p.distance, p.extent), t.near[:0]
	for _, box := range t.boxes {
		t.near = p.appendNear(t.near, box)
	}
	return slices.ContainsFunc(t.near, func(i int) bool { return t.measurer.Within(&t.grounded, p.grounded(i), p.distance) })
}
