package geography

import (
	"math"

	"cartouche/sdo"
)

// Bounds is a box in space around a geography on the unit sphere. Unlike one of longitudes and
// latitudes, it holds the bulge of a great circle, and has no seam at 180°.
type Bounds struct{ low, high vector }

// BoundsOf returns those of g, which must not be empty.
func BoundsOf(g *sdo.Geometry) Bounds {
	first := vectorOf(g.XY[0])
	all := Bounds{first, first}
	for kind, xy := range g.Paths() {
		if len(xy) == 0 {
			continue
		}
		own := pathBounds(xy)
		if kind == sdo.KindPolygon {
			own.addCaps()
		}
		all.add(own.low)
		all.add(own.high)
	}
	return all
}

func pathBounds(path []sdo.Point) Bounds {
	from := vectorOf(path[0])
	b := Bounds{from, from}
	for _, p := range path[1:] {
		to := vectorOf(p)
		b.add(to)
		for _, axis := range [...]vector{{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1}} {
			if farthest, within := footOn(from, to, axis); within {
				b.add(farthest)
			}
		}
		from = to
	}
	return b
}

func (b *Bounds) add(v vector) {
	for i := range v {
		b.low[i], b.high[i] = min(b.low[i], v[i]), max(b.high[i], v[i])
	}
}

// addCaps takes a ring whose bounds lie round an axis to hold its end, as PostGIS does.
func (b *Bounds) addCaps() {
	spans := func(i int) bool { return b.low[i%3] < 0 && b.high[i%3] > 0 }
	for i := 2; i >= 0; i-- {
		switch {
		case !spans(i+1) || !spans(i+2):
		case b.low[i] > 0:
			b.high[i] = 1
		case b.high[i] < 0:
			b.low[i] = -1
		default:
			b.low[i], b.high[i] = -1, 1
		}
	}
}

// Meets reports whether two bounds have a point in common, to the precision of 32-bit floats.
func (b Bounds) Meets(other Bounds) bool {
	for i := range b.low {
		low, high := max(b.low[i], other.low[i]), min(b.high[i], other.high[i])
		if low-high > 0x1p-24*math.Abs(low)+0x1p-52 {
			return false
		}
	}
	return true
}
