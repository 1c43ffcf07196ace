// Package ground measures in metres on the ellipsoid, whatever the coordinate
// system, or in the coordinates' own units where there is none.
//
// An edge is straight in the layer's coordinates, as it is for the predicates
// of package filter. A distance is the shortest geodesic between two shapes, to
// within a millimetre, and is 0 if they intersect.
package ground

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"cartouche/crs"
	"cartouche/crs/geodesic"
	"cartouche/sdo"
)

const degree = math.Pi / 180

// Space is the ground under a layer's coordinates. It is safe for concurrent use.
type Space struct {
	earth       *geodesic.Ellipsoid // nil for a plain plane
	e2          float64
	leastRadius float64 // of curvature
	// toLonLat and back are nil if the coordinates are degrees already.
	toLonLat, back *crs.Transform
	// period is the width of the world if X is proportional to longitude and Y
	// depends on latitude alone, and else 0.
	period float64
	radian float64 // about how many units make a radian of the Earth
}

// NewSpace returns the ground under a coordinate system, or the plain plane for
// nil. It fails if the system cannot be converted to longitude and latitude.
func NewSpace(c *crs.CRS) (*Space, error) {
	if c == nil {
		return &Space{}, nil
	}
	s := &Space{earth: c.Ellipsoid(), period: 360, radian: 1 / degree}
	if s.earth == nil || s.earth.F > 0.01 {
		return nil, fmt.Errorf("cannot measure on the ground in %.80q, which is not tied to the Earth's surface", c.Name())
	}
	s.e2 = s.earth.F * (2 - s.earth.F)
	s.leastRadius = s.earth.A * (1 - s.e2)
	lonLat := c.LonLat()
	if lonLat == c {
		return s, nil
	}
	var err error
	if s.toLonLat, err = crs.NewTransform(c, lonLat); err == nil {
		s.back, err = crs.NewTransform(lonLat, c)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot measure on the ground: %w", err)
	}
	s.period, s.radian = 0, s.earth.A/c.Unit()
	// Two meridians are tried, since the middle one is straight on an oval map too.
	p := [...]sdo.Point{{X: 0, Y: 10}, {X: 0, Y: 50}, {X: 10, Y: 50}, {X: 20, Y: 50}, {X: 20, Y: 10}}
	s.back.Points(p[:])
	if p[0].X == p[1].X && p[3].X == p[4].X && p[0].Y < p[1].Y && p[1].Y == p[2].Y && p[2].Y == p[3].Y {
		step := p[2].X - p[1].X
		if next := p[3].X - p[2].X; math.Abs(next) < math.Abs(step) { // the first step crossed the edge of the map
			step = next
		}
		if step > 0 {
			s.period, s.radian = 36*step, 18*step/math.Pi
		}
	}
	return s, nil
}

// Planar reports whether the space has no coordinate system, so that it
// measures in the coordinates' own units.
func (s *Space) Planar() bool { return s.earth == nil }

// ParseDistance reads a distance such as "500m", "2km", "3mi" or "100ft", and
// returns metres. In a planar space it takes a bare number instead.
func (s *Space) ParseDistance(text string) (float64, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	digits := strings.TrimRight(lower, "abcdefghijklmnopqrstuvwxyz")
	value, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	unit := lower[len(digits):]
	value *= metresIn(unit)
	switch {
	case err != nil || !(value >= 0 && value <= math.MaxFloat64):
		return 0, fmt.Errorf("%.40q is not a distance: write one like 500m, 2km, 3mi or 100ft", text)
	case s.Planar() && unit != "":
		return 0, fmt.Errorf("the layer has no coordinate system, so %s means nothing in it: give a bare number in the layer's own units, or say what its system is", text)
	case !s.Planar() && unit == "":
		return 0, fmt.Errorf("the distance %s needs a unit, such as %[1]sm or %[1]skm: it is measured on the ground", lower)
	}
	return value, nil
}

func metresIn(unit string) float64 {
	switch unit {
	case "", "m":
		return 1
	case "cm":
		return 0.01
	case "km":
		return 1000
	case "ft":
		return 0.3048
	case "yd":
		return 0.9144
	case "mi":
		return 1609.344
	case "nmi":
		return 1852
	}
	return math.NaN()
}

// lonLat gives NaN for a point that is not on the Earth.
func (s *Space) lonLat(p sdo.Point) sdo.Point {
	switch {
	case s.toLonLat != nil:
		return s.toLonLat.Point(p)
	case math.Abs(p.Y) <= 90:
		return p
	case math.Abs(p.Y) < 90+1e-6: // world maps overshoot by rounding
		return sdo.Point{X: p.X, Y: math.Copysign(90, p.Y)}
	}
	return sdo.Point{X: math.NaN(), Y: math.NaN()}
}

// plausible reports whether a box is small enough to be a part of the Earth,
// which bounds the work spent on its edges.
func (s *Space) plausible(b sdo.Box) bool { return size(b) < 100*s.radian }

// size returns the longer side of a box.
func size(b sdo.Box) float64 { return greater(b.MaxX-b.MinX, b.MaxY-b.MinY) }

// greater is max without its cost of ordering NaN and -0.
func greater(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}

// norm is math.Hypot for values that cannot overflow.
func norm(x, y float64) float64 { return math.Sqrt(x*x + y*y) }

func centre(b sdo.Box) sdo.Point {
	return sdo.Point{X: (b.MinX + b.MaxX) / 2, Y: (b.MinY + b.MaxY) / 2}
}

// turns returns the multiple of a period that brings b nearest to a.
func turns(a, b *sdo.Box, period float64) float64 {
	apart := (a.MinX + a.MaxX - b.MinX - b.MaxX) / 2
	if period == 0 || math.Abs(apart) <= period/2 {
		return 0
	}
	return period * math.Round(apart/period)
}

// gaps returns how far two boxes are apart along each axis, the short way round.
func gaps(a, b *sdo.Box, period float64) (x, y float64) {
	shift := turns(a, b, period)
	return greater(0, greater(a.MinX-b.MaxX-shift, b.MinX+shift-a.MaxX)), greater(0, greater(a.MinY-b.MaxY, b.MinY-a.MaxY))
}
