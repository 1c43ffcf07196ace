package crs

import (
	"math"

	"cartouche/sdo"
)

// Overshoot is how far the edge of a world map may pass its meridian by rounding, in degrees.
const Overshoot = 1e-4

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
