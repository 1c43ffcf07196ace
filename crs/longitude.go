package crs

import (
	"errors"
	"iter"
	"math"

	"cartouche/sdo"
)

// This file has the one rule for longitudes in degrees. Those that differ by whole
// turns of 360° are the same place, so a shape may run past 180° or below -180°.
// The exception is a pair of shapes that both lie between -180° and 180°: they are
// compared as on the map, whose two edges do not touch.

// Overshoot is how far the edge of a world map may pass its meridian by rounding, in degrees.
const Overshoot = 1e-4

const (
	// maxTurns bounds the turns between two longitudes of one place, and so the work for numbers that are not degrees.
	maxTurns = 3
	// turnRounding is more than Turn may differ from a plain sum.
	turnRounding = 1e-9
)

// InDegrees reports whether coordinates are degrees of longitude and latitude. It is false of a nil CRS.
func (c *CRS) InDegrees() bool { return c != nil && c.kind == geographic && c.angular.size == 1 }

// OnMap reports whether a shape with this box lies between -180° and 180°, but for rounding at one edge.
func OnMap(b sdo.Box) bool {
	return b.MinX >= -180-Overshoot && b.MaxX <= 180+Overshoot && b.MinX <= 180 && b.MaxX >= -180
}

// turnsBetween returns the range of turns to the east after which b meets a, whatever their latitudes.
func turnsBetween(a, b sdo.Box) (first, last int) {
	low := math.Ceil((a.MinX - b.MaxX - turnRounding) / 360)
	high := math.Floor((a.MaxX - b.MinX + turnRounding) / 360)
	if !(low <= high && low <= maxTurns && high >= -maxTurns) {
		return 0, -1
	}
	return int(max(low, -maxTurns)), int(min(high, maxTurns))
}

// Turns returns the range of turns to the east after which a shape with box b may
// meet one with box a. It is 0 to 0 if they are to be compared as they are.
func Turns(a, b sdo.Box) (first, last int) {
	if OnMap(a) && OnMap(b) {
		return 0, 0
	}
	south, north := max(a.MinY, b.MinY), min(a.MaxY, b.MaxY)
	first, last = turnsBetween(a, b)
	if first > last || south > north || south > 91 || north < -91 {
		return 0, 0
	}
	return first, last
}

// MayTurn reports whether Turns may give a turn for box b and any shape within an extent.
func MayTurn(extent, b sdo.Box) bool {
	if extent.MinX >= -180 && extent.MaxX <= 180 && OnMap(b) {
		return false
	}
	first, last := turnsBetween(extent, b)
	return first <= last && (first != 0 || last != 0)
}

// turnedBox returns a box around a shape with box b that Turn has moved so many turns east.
func turnedBox(b sdo.Box, turns int) sdo.Box {
	if turns != 0 {
		b.MinX += 360*float64(turns) - turnRounding
		b.MaxX += 360*float64(turns) + turnRounding
	}
	return b
}

// Copies yields each number of turns to the east after which b meets an extent, and b in that turn.
func Copies(b, extent sdo.Box) iter.Seq2[int, sdo.Box] {
	return func(yield func(int, sdo.Box) bool) {
		first, last := turnsBetween(extent, b)
		for turns := first; turns <= last; turns++ {
			if turned := turnedBox(b, turns); turned.Intersects(extent) && !yield(turns, turned) {
				return
			}
		}
	}
}

// AppendCopies appends some boxes and their copies in all turns. Since hardly any
// feature lies beyond ±360°, one box stands for all copies on each side of that.
func AppendCopies(dst, boxes []sdo.Box) []sdo.Box {
	farWest, farEast := sdo.EmptyBox(), sdo.EmptyBox()
	for _, b := range boxes {
		dst = append(dst, b)
		for turns := -maxTurns; turns <= maxTurns; turns++ {
			switch turned := turnedBox(b, turns); {
			case turns == 0 || b.IsEmpty():
			case turned.MaxX < -360:
				farWest = farWest.Union(turned)
			case turned.MinX > 360:
				farEast = farEast.Union(turned)
			default:
				dst = append(dst, turned)
			}
		}
	}
	for _, far := range [...]sdo.Box{farWest, farEast} {
		if !far.IsEmpty() {
			dst = append(dst, far)
		}
	}
	return dst
}

// BoxShape returns a box as users give it, in a system that may be nil. In longitude
// and latitude, a west that is above the east crosses 180°, and the shape has a part
// on either side.
func BoxShape(b sdo.Box, system *CRS) (shape sdo.Geometry, err error) {
	const order = ": the order is west, south, east, north"
	switch {
	case b.MinY > b.MaxY:
		return shape, errors.New("the box's south is above its north" + order)
	case b.MinX <= b.MaxX:
		return b.Geometry(), nil
	case system == nil || !system.Geographic() || b.MinX-b.MaxX > 360/system.angular.size:
		return shape, errors.New("the box's west is past its east" + order)
	}
	half := 180 / system.angular.size
	// The cut is at the first 180° east of the box's west. Where the box ends before that, as 350 to 10 does, there is none.
	cut := half + 2*half*math.Ceil((b.MinX-half)/(2*half))
	if b.MaxX < cut-2*half {
		if b.MinX > half {
			b.MinX = tidy(b.MinX - 2*half)
		} else {
			b.MaxX = tidy(b.MaxX + 2*half)
		}
		return b.Geometry(), nil
	}
	west, east := b, b
	west.MaxX, east.MinX = cut, cut-2*half
	shape.AddGroup(sdo.KindCollection, 2)
	for _, part := range [...]sdo.Geometry{west.Geometry(), east.Geometry()} {
		shape.AddPath(part.Kind(), part.XY...)
	}
	return shape, nil
}

// Fold sets dst to src, which is in degrees, with its longitudes brought into the
// 360° from west. It cuts a shape that crosses that meridian by more than Overshoot.
// What is far off the Earth stays as it is. Src and dst may be one geometry.
func Fold(dst, src *sdo.Geometry, west float64) error {
	box := src.Box()
	first, last := math.Floor((box.MinX-west+Overshoot)/360), math.Floor((box.MaxX-west-Overshoot)/360)
	stays := box.IsEmpty() || first >= 0 && last <= 0 || !(box.MinX >= -360 && box.MaxX <= 720 && box.MinY > -91 && box.MaxY < 91)
	if !stays && last > first {
		return cutAt(west).redraw(dst, src, tracing{extend: (*densifier).reachSparingly})
	}
	if dst != src {
		dst.Set(src)
	}
	if turns := math.Copysign(min(math.Abs(first), math.Abs(last)), last); !stays && turns != 0 {
		Turn(dst, -360*turns)
	}
	return nil
}

// Turn moves a geometry in degrees east, by whole turns of the Earth.
func Turn(g *sdo.Geometry, degrees float64) {
	for i := range g.XY {
		g.XY[i].X = tidy(g.XY[i].X + degrees)
	}
}

// tidy rounds degrees that were computed, so that -176.1 turns into the 183.9 that a file would hold.
func tidy(degrees float64) float64 { return math.Round(degrees*1e12) / 1e12 }

var plainDegrees = CRS{label: label{name: "longitude and latitude"}, kind: geographic}

// cutAt returns the conversion of degrees to themselves, on a map with this west edge.
func cutAt(west float64) *Transform {
	t := &Transform{from: &plainDegrees, to: &plainDegrees, identity: true, seamed: true}
	t.source = frame{size: 1 / degree, east: 1, north: 1}
	t.target = t.source
	t.target.origin.X, t.target.meridian = west+180, (west+180)*degree
	return t
}

// locateInDegrees is locate for a conversion that cutAt made.
func (t *Transform) locateInDegrees(v *vertex) {
	v.target = v.source
	lon := (v.source.X - t.target.origin.X) * degree
	v.lon, v.lat = wrap(lon), max(-math.Pi/2, min(v.source.Y*degree, math.Pi/2))
	if v.lon != lon {
		v.target.X = tidy(v.source.X - 360*math.Round(lon/(2*math.Pi)))
	}
}
