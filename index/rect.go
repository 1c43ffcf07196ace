// Package index is the primary filter: it finds, quickly, a superset of the
// features that can answer a spatial query.
//
// A Tiling covers features with the Z-order tiles that a layer's _sdoindex
// table stores. A Pack is a disposable, memory-mapped copy of a layer with a
// packed R-tree, and a View lays later edits over a pack.
package index

import (
	"math"

	"cartouche/sdo"
)

// Rect is a box rounded outward to 32 bits.
type Rect struct{ MinX, MinY, MaxX, MaxY float32 }

// RectOf returns the smallest Rect around a box.
func RectOf(b sdo.Box) Rect {
	return Rect{below(b.MinX), below(b.MinY), -below(-b.MaxX), -below(-b.MaxY)}
}

// below returns the largest float32 that is not above v.
func below(v float64) float32 {
	f := float32(v)
	bits := math.Float32bits(f)
	var step uint32
	if float64(f) > v {
		step = bits>>31*2 - 1 // a negative float falls as its bits rise
	}
	return math.Float32frombits(bits + step)
}

func emptyRect() Rect {
	inf := float32(math.Inf(1))
	return Rect{inf, inf, -inf, -inf}
}

// Box returns the same rectangle in 64 bits.
func (r Rect) Box() sdo.Box {
	return sdo.Box{MinX: float64(r.MinX), MinY: float64(r.MinY), MaxX: float64(r.MaxX), MaxY: float64(r.MaxY)}
}

// IsEmpty reports whether the rectangle holds no point.
func (r Rect) IsEmpty() bool { return r.MinX > r.MaxX }

// Meets returns 1 if the rectangles share a point and else 0. It has no branch,
// so a loop can add it to a count and never be mispredicted.
func (r *Rect) Meets(o *Rect) int {
	return bit(r.MinX <= o.MaxX) & bit(o.MinX <= r.MaxX) & bit(r.MinY <= o.MaxY) & bit(o.MinY <= r.MaxY)
}

// Meeting returns a bit for each of up to 32 rectangles that r meets, the first one's lowest.
func (r Rect) Meeting(rects []Rect) (met uint32) {
	for i := range rects {
		met |= uint32(r.Meets(&rects[i])) << (i & 31)
	}
	return met
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Union returns the smallest rectangle around both.
func (r Rect) Union(o Rect) Rect {
	return Rect{min(r.MinX, o.MinX), min(r.MinY, o.MinY), max(r.MaxX, o.MaxX), max(r.MaxY, o.MaxY)}
}

// UnionOf returns the smallest rectangle around all.
func UnionOf(rects []Rect) Rect {
	u := emptyRect()
	for _, r := range rects {
		u = u.Union(r)
	}
	return u
}
