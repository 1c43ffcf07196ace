package match

import (
	"math"

	"cartouche/filter/ground"
	"cartouche/index"
	"cartouche/sdo"
)

// Distance is how far a search goes, in the units of a space. Max may be +Inf.
type Distance struct {
	Space *ground.Space
	Max   float64
}

// measurer is one goroutine's part of a search by distance.
type measurer struct {
	*ground.Measurer
	limit  float64
	extent sdo.Box // of the targets
	boxes  []sdo.Box
	own    ground.Shape // the probe
}

func (d *Distance) newMeasurer(targets *index.View) *measurer {
	return &measurer{Measurer: d.Space.Measurer(), limit: d.Max, extent: targets.Extent().Box()}
}

// around returns a rectangle that holds all of the targets within the limit of a box.
func (m *measurer) around(box sdo.Box) index.Rect {
	all := sdo.EmptyBox()
	m.boxes = m.Expand(m.boxes[:0], box, m.limit, m.extent)
	for _, near := range m.boxes {
		all = all.Union(near)
	}
	return index.RectOf(all)
}

// Between is a distance as results give it.
func Between(m *ground.Measurer, a, b *ground.Shape) float64 {
	return Rounded(m.Space, m.Distance(a, b))
}

// Rounded rounds a distance on the ground to a micrometre, so that what is equally far is a tie.
func Rounded(space *ground.Space, distance float64) float64 {
	if space.Planar() {
		return distance
	}
	return math.Round(distance*1e6) / 1e6
}
