package mvt

import (
	"math"

	"cartouche/sdo"
)

// A tile is a grid of Extent units each way. Shapes run on for Buffer units
// past its edges, so that no stroke or symbol is cut short there.
const (
	Extent = 4096
	Buffer = 64
)

// MaxZoom is the deepest level. A unit there is under a millimetre.
const MaxZoom = 24

// Tile is a square of Web Mercator. Columns count from 180° W and rows from the
// north. It stands in for orb's maptile, whose imports slow every start.
type Tile struct{ Z, X, Y int }

// Valid reports whether there is such a tile.
func (t Tile) Valid() bool {
	return t.Z >= 0 && t.Z <= MaxZoom && min(t.X, t.Y) >= 0 && max(t.X, t.Y) < 1<<t.Z
}

// Box returns the longitudes and latitudes of the tile with its buffer, which
// passes 180° in the first and last columns.
func (t Tile) Box() sdo.Box {
	const margin = float64(Buffer) / Extent
	n, x, y := float64(int(1)<<t.Z), float64(t.X), float64(t.Y)
	return sdo.Box{MinX: (x-margin)/n*360 - 180, MinY: latitude(min((y+1+margin)/n, 1)),
		MaxX: (x+1+margin)/n*360 - 180, MaxY: latitude(max((y-margin)/n, 0))}
}

const degree = math.Pi / 180

// latitude is that of a share of the way down the map.
func latitude(share float64) float64 { return math.Atan(math.Sinh(math.Pi*(1-2*share))) / degree }

// projection takes longitude and latitude to a tile's units.
//
// A logarithm and a tangent for each vertex would be most of a tile's cost. So
// near the tile's middle latitude φ it uses Mercator's Taylor series in
// u = Δφ sec φ, which to the fourth power errs by about u⁵/5 at most.
type projection struct {
	west, perDegree float64
	top, perRadian  float64 // top is the equator's row
	middle, secant  float64
	terms           [5]float64
	reach           float64 // of u, for an error of a hundredth of a unit
	// An edge that is straight in degrees bows by dy²/(8 perRadian) units at
	// most. One that climbs no more than straight bows by half a unit.
	straight float64
}

func (t Tile) projection() projection {
	n := float64(int(1) << t.Z)
	p := projection{west: float64(t.X)/n*360 - 180, perDegree: n * Extent / 360,
		top: (n/2 - float64(t.Y)) * Extent, perRadian: n * Extent / (2 * math.Pi),
		middle: latitude((float64(t.Y) + 0.5) / n)}
	sin, cos := math.Sincos(p.middle * degree)
	p.secant, p.reach, p.straight = degree/cos, math.Pow(0.05/p.perRadian, 0.2), math.Sqrt(4*p.perRadian)
	s := -p.perRadian
	p.terms = [5]float64{Extent / 2, s, s * sin / 2, s * (1 + sin*sin) / 6, s * sin * (5 + sin*sin) / 24}
	return p
}

func (p *projection) place(at sdo.Point) sdo.Point {
	x := (at.X - p.west) * p.perDegree
	if u := (at.Y - p.middle) * p.secant; math.Abs(u) < p.reach {
		return sdo.Point{X: x, Y: p.terms[0] + u*(p.terms[1]+u*(p.terms[2]+u*(p.terms[3]+u*p.terms[4])))}
	}
	return sdo.Point{X: x, Y: p.top - p.perRadian*math.Atanh(math.Sin(at.Y*degree))}
}

func snap(p sdo.Point) sdo.Point {
	return sdo.Point{X: math.Floor(p.X + 0.5), Y: math.Floor(p.Y + 0.5)}
}
