package sdo

import "math"

// Box is a rectangle that includes its edges. It may have no area.
type Box struct{ MinX, MinY, MaxX, MaxY float64 }

// EmptyBox returns the box that holds nothing and meets nothing.
func EmptyBox() Box { return Box{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)} }

// BoxOf returns the smallest box around the points.
func BoxOf(points []Point) Box {
	b := EmptyBox()
	for _, p := range points { // plain comparisons: min and max pay for ordering NaN and -0
		if p.X < b.MinX {
			b.MinX = p.X
		}
		if p.X > b.MaxX {
			b.MaxX = p.X
		}
		if p.Y < b.MinY {
			b.MinY = p.Y
		}
		if p.Y > b.MaxY {
			b.MaxY = p.Y
		}
	}
	return b
}

// IsEmpty reports whether the box holds no point.
func (b Box) IsEmpty() bool { return b.MinX > b.MaxX }

// Intersects reports whether the boxes share a point.
func (b Box) Intersects(o Box) bool {
	// One branch in place of four, each of which would be a coin toss.
	return bit(b.MinX <= o.MaxX)&bit(o.MinX <= b.MaxX)&bit(b.MinY <= o.MaxY)&bit(o.MinY <= b.MaxY) != 0
}

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// Covers reports whether every point of o lies in b.
func (b Box) Covers(o Box) bool {
	return b.MinX <= o.MinX && o.MaxX <= b.MaxX && b.MinY <= o.MinY && o.MaxY <= b.MaxY
}

// Holds reports whether p lies in the box or on its edge.
func (b Box) Holds(p Point) bool {
	return b.MinX <= p.X && p.X <= b.MaxX && b.MinY <= p.Y && p.Y <= b.MaxY
}

// Union returns the smallest box around both.
func (b Box) Union(o Box) Box {
	return Box{min(b.MinX, o.MinX), min(b.MinY, o.MinY), max(b.MaxX, o.MaxX), max(b.MaxY, o.MaxY)}
}

// Geometry returns the points of the box: a polygon or, if it has no area, a
// line or a point.
func (b Box) Geometry() Geometry {
	var g Geometry
	low, high := Point{b.MinX, b.MinY}, Point{b.MaxX, b.MaxY}
	switch {
	case b.IsEmpty():
		g.AddPath(KindPolygon)
	case low == high:
		g.AddPath(KindPoint, low)
	case low.X == high.X || low.Y == high.Y:
		g.AddPath(KindLineString, low, high)
	default:
		g.AddPath(KindPolygon, low, Point{high.X, low.Y}, high, Point{low.X, high.Y}, low)
	}
	return g
}
