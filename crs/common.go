package crs

import (
	"cmp"
	"math"

	"cartouche/sdo"
)

// Shows reports whether the system can hold all of a box that is in another one, in
// one piece but for a cut at the edge of its map, and to within about 10 cm.
func (c *CRS) Shows(source *CRS, box sdo.Box) bool {
	direct, err := NewTransform(source, c)
	if err != nil || direct.Identity() || box.IsEmpty() {
		return err == nil
	}
	if c.Geographic() && !source.Geographic() {
		return true
	}
	if image := direct.Box(box); image.MaxX == math.MaxFloat64 {
		return false
	}
	lonLat := c.LonLat()
	toLonLat, errToLonLat := NewTransform(source, lonLat)
	forward, errForward := NewTransform(lonLat, c)
	inverse, errInverse := NewTransform(c, lonLat)
	if cmp.Or(errToLonLat, errForward, errInverse) != nil {
		return false
	}
	const steps, degrees = 8, 1e-6
	for i := range (steps + 1) * (steps + 1) {
		across, up := float64(i%(steps+1))/steps, float64(i/(steps+1))/steps
		p := toLonLat.Point(sdo.Point{X: box.MinX + (box.MaxX-box.MinX)*across, Y: box.MinY + (box.MaxY-box.MinY)*up})
		again := inverse.Point(forward.Point(p))
		returns := math.Hypot(math.Remainder(again.X-p.X, 360), again.Y-p.Y) < degrees
		// A transverse map is torn along the far side of the equator.
		north, south := forward.Point(sdo.Point{X: p.X, Y: degrees}), forward.Point(sdo.Point{X: p.X, Y: -degrees})
		torn := math.Hypot(north.X-south.X, north.Y-south.Y)*c.Unit() > 1000
		// An edge along a pole has no length, and no sure image.
		if torn || !returns || !(math.Abs(p.Y) < 89.9) {
			return false
		}
	}
	return true
}

// Side is one of two sets of shapes that are to be compared.
type Side struct {
	CRS    *CRS
	Extent sdo.Box
	// Cost is that of moving the shapes, such as the number of their vertices.
	Cost int64
}

// Common returns the system in which two sides are compared. It is that of the
// costlier side if that can show the other, or else the other's if that can show
// the first, or else longitude and latitude. Their order plays no part. Either
// both sides have a system, or neither.
func Common(a, b Side) *CRS {
	if a.CRS.Equal(b.CRS) {
		return a.CRS
	}
	if cmp.Or(cmp.Compare(a.Cost, b.Cost), cmp.Compare(a.CRS.String(), b.CRS.String())) < 0 {
		a, b = b, a
	}
	switch {
	case a.CRS.Shows(b.CRS, b.Extent):
		return a.CRS
	case b.CRS.Shows(a.CRS, a.Extent):
		return b.CRS
	}
	return a.CRS.LonLat()
}

// CommonTurn says which of two sides in degrees must Fold their shapes, and from
// which west, to be compared in the plane. The turn is that from -180° or from 0°,
// whichever costs less. It reads only their extents and costs.
func CommonTurn(a, b Side) (west float64, folds [2]bool) {
	if both := a.Extent.Union(b.Extent); !(both.MaxX-both.MinX >= 360) {
		return -180, folds
	}
	least := math.Inf(1)
	for _, from := range [...]float64{-180, 0} {
		var outside [2]bool
		cost := 0.0
		for i, side := range [...]Side{a, b} {
			outside[i] = side.Extent.MinX < from-Overshoot || side.Extent.MaxX > from+360+Overshoot
			if outside[i] {
				cost += float64(side.Cost)
			}
		}
		if cost < least {
			west, folds, least = from, outside, cost
		}
	}
	return west, folds
}
