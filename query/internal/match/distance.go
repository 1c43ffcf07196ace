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
func (m *measurer) around(box sdo.Box) index.Rect { return m.within(box, m.limit) }

// within is around for another distance.
func (m *measurer) within(box sdo.Box, distance float64) index.Rect {
	all := sdo.EmptyBox()
	m.boxes = m.Expand(m.boxes[:0], box, distance, m.extent)
	for _, near := range m.boxes {
		all = all.Union(near)
	}
	return index.RectOf(all)
}

// markWithin marks the candidates that, in a plane, are within the limit of all that lies in a box.
func (m *measurer) markWithin(box sdo.Box, list []candidate) {
	if !m.Planar() || box.MaxX-box.MinX > m.limit || m.limit < 1e-100 {
		return
	}
	for i := range list {
		other := list[i].rect.Box()
		x, y := max(box.MaxX-other.MinX, other.MaxX-box.MinX), max(box.MaxY-other.MinY, other.MaxY-box.MinY)
		if x*x+y*y < m.limit*m.limit*(1-1e-9) {
			list[i].inside = true
		}
	}
}

// margins widen a rectangle as around would, but a little more, and much sooner.
type margins struct {
	x, y float32
	ok   bool
}

// marginsIn returns the margins for whatever lies in a rectangle, unless its surroundings are too
// wide for any, or wrap round the world.
func (m *measurer) marginsIn(rect index.Rect) margins {
	box := rect.Box()
	m.boxes = m.Expand(m.boxes[:0], box, m.limit, m.extent)
	if len(m.boxes) != 1 || !m.boxes[0].Covers(box) {
		return margins{}
	}
	x, y, near := m.Margins(box, m.limit)
	const rounding = 0x1p-21 // of a few steps in 32 bits
	wide := m.boxes[0]
	x, y = x+rounding*max(wide.MaxX, -wide.MinX), y+rounding*max(wide.MaxY, -wide.MinY)
	isGrown := wide.MaxX-wide.MinX <= box.MaxX-box.MinX+2*x // and not the whole way round
	return margins{float32(x), float32(y), near && isGrown && x+y < 1e30 && min(x, y) > 1e-30}
}

func (m margins) around(r index.Rect) index.Rect {
	return index.Rect{MinX: r.MinX - m.x, MinY: r.MinY - m.y, MaxX: r.MaxX + m.x, MaxY: r.MaxY + m.y}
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
