package filter

import (
	"testing"

	"cartouche/internal/planar"
	"cartouche/sdo"
)

func TestBoxHoldsTheCrossing(t *testing.T) {
	m, crossings := newMaker(40), 0
	var s site
	for i := range 4000 {
		offset, flat := []float64{0, 100, 1e9}[i%3], []float64{1, 1e-14}[i%2]
		var v [4]sdo.Point
		for k := range v {
			x := m.Float64()
			v[k] = pt(offset+x, offset+x+flat*m.Float64())
		}
		if planar.Orient(v[0], v[1], v[2])*planar.Orient(v[0], v[1], v[3]) >= 0 ||
			planar.Orient(v[2], v[3], v[0])*planar.Orient(v[2], v[3], v[1]) >= 0 {
			continue
		}
		crossings++
		s.setCrossing(v[0], v[1], v[2], v[3])
		p, q := single(sdo.KindLineString, v[:2]), single(sdo.KindLineString, v[2:])
		e, f := refEdges(0, &p)[2], refEdges(1, &q)[2]
		if e.slope == nil || f.slope == nil {
			continue
		}
		x := quo(sub(f.offset, e.offset), sub(e.slope, f.slope))
		for _, bound := range [][2]float64{{s.box.MinX, s.box.MinY}, {s.box.MaxX, s.box.MaxY}} {
			if s.compareX(bound[0]) != ratOf(bound[0]).Cmp(x) || s.compareY(bound[1]) != ratOf(bound[1]).Cmp(e.at(x)) {
				t.Fatalf("%v compares wrongly with the crossing of %v", bound, v)
			}
		}
		if s.compareX(s.box.MinX) > 0 || s.compareX(s.box.MaxX) < 0 || s.compareY(s.box.MinY) > 0 || s.compareY(s.box.MaxY) < 0 {
			t.Fatalf("%v misses the crossing of %v", s.box, v)
		}
	}
	if crossings < 300 {
		t.Errorf("only %d crossings", crossings)
	}
}
