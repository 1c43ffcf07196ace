package overlay

import (
	"errors"
	"fmt"
	"math"

	"cartouche/crs"
	"cartouche/crs/geodesic"
	"cartouche/filter/internal/edges"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

// Ground buffers and simplifies by metres on the ellipsoid. Give each goroutine its own.
//
// It works on an azimuthal equidistant map around the geometry. So the buffer of
// a point is true at any size, and elsewhere distances are short by up to 0.1%
// at 500 km from the middle of a part, and 1.6% at 2,000 km.
type Ground struct {
	overlay        Overlay
	earth          *geodesic.Ellipsoid
	toLonLat, back *crs.Transform
	centre         sdo.Point
	local, grown   sdo.Geometry
}

// NewGround returns the ground under a coordinate system. For nil it is the
// plane, and distances are in the coordinates' own units.
func NewGround(c *crs.CRS) (*Ground, error) {
	if c == nil {
		return &Ground{}, nil
	}
	g := &Ground{earth: c.Ellipsoid()}
	if g.earth == nil {
		return nil, fmt.Errorf("%.80q is not tied to the Earth, so it has no metres on the ground", c.Name())
	}
	var err error
	if g.toLonLat, err = crs.NewTransform(c, c.LonLat()); err == nil {
		g.back, err = crs.NewTransform(c.LonLat(), c)
	}
	return g, err
}

// Clone returns the same ground for another goroutine.
func (g *Ground) Clone() *Ground { return &Ground{earth: g.earth, toLonLat: g.toLonLat, back: g.back} }

var errOffEarth = errors.New("the geometry is not on the Earth: is its coordinate system right?")

// toMap is NaN for a point that is not on the Earth.
func (g *Ground) toMap(p sdo.Point) sdo.Point {
	if p = g.toLonLat.Point(p); !(math.Abs(p.Y) <= 90) {
		return sdo.Point{X: math.NaN(), Y: math.NaN()}
	}
	distance, azimuth, _ := g.earth.Inverse(g.centre.X, g.centre.Y, p.X, p.Y)
	sin, cos := math.Sincos(azimuth * math.Pi / 180)
	return sdo.Point{X: distance * sin, Y: distance * cos}
}

func (g *Ground) fromMap(p sdo.Point) sdo.Point {
	lon, lat, _ := g.earth.Direct(g.centre.X, g.centre.Y, math.Atan2(p.X, p.Y)*180/math.Pi, math.Hypot(p.X, p.Y))
	return sdo.Point{X: lon, Y: lat}
}

func (g *Ground) centreOn(src *sdo.Geometry) {
	box := src.Box()
	if g.centre = g.toLonLat.Point(sdo.Point{X: box.MinX/2 + box.MaxX/2, Y: box.MinY/2 + box.MaxY/2}); math.IsNaN(g.centre.X) {
		g.centre = g.toLonLat.Point(src.XY[0])
	}
}

// Simplify is Overlay.Simplify with a tolerance in metres.
func (g *Ground) Simplify(dst, src *sdo.Geometry, tolerance float64) error {
	places := src.XY
	if g.earth != nil {
		g.local.Reset()
		for kind, xy := range src.Paths() {
			g.centreOn(&sdo.Geometry{XY: xy})
			g.local.AddPath(kind)
			for _, p := range xy {
				g.local.XY = append(g.local.XY, g.toMap(p))
			}
		}
		if places = g.local.XY; g.local.CheckFinite() != nil {
			return errOffEarth
		}
	}
	g.overlay.simplify(dst, src, places, tolerance)
	return nil
}

// mapReach is how far from the middle of its map a buffer may go, in metres:
// just short of a quarter of the way round, so that it holds one pole at most.
const mapReach = 9_900_000

// Buffer is Overlay.Buffer with a distance in metres. A result that crosses 180°
// is cut there, and one around a pole is closed along the pole.
func (g *Ground) Buffer(dst, src *sdo.Geometry, distance float64) error {
	if g.earth == nil || src.IsEmpty() || distance == 0 {
		return g.overlay.Buffer(dst, src, distance)
	}
	if !src.Kind().IsGroup() {
		return g.bufferPart(dst, src, distance)
	}
	// Parts may lie far apart, so each has its own map.
	var whole sdo.Geometry
	var parts []sdo.Geometry
	g.overlay.Union(&whole, []sdo.Geometry{*src})
	edges.Polygons(&whole, func(p sdo.Geometry) { parts = append(parts, p) })
	for kind, xy := range whole.Paths() {
		if !kind.IsRing() {
			parts = append(parts, sdo.Geometry{Elements: []sdo.Element{{Kind: kind, N: uint32(len(xy))}}, XY: xy})
		}
	}
	grown := make([]sdo.Geometry, len(parts))
	for i := range parts {
		if err := g.bufferPart(&grown[i], &parts[i], distance); err != nil {
			return err
		}
	}
	if g.overlay.Union(dst, grown); dst.IsEmpty() {
		dst.Reset()
		dst.AddPath(sdo.KindPolygon)
	}
	return nil
}

func (g *Ground) bufferPart(dst, src *sdo.Geometry, distance float64) error {
	g.centreOn(src)
	tolerance := max(math.Abs(distance)/2000, 0.001)
	if project(&g.local, src, g.toMap, func(a, b, middle sdo.Point) bool { return edges.Distance(a, b, middle) > tolerance }); g.local.CheckFinite() != nil {
		return errOffEarth
	}
	for _, p := range g.local.XY {
		if !(math.Hypot(p.X, p.Y)+max(distance, 0) < mapReach) {
			return fmt.Errorf("a buffer may reach %d km from the middle of its geometry at most", mapReach/1000)
		}
	}
	if err := g.overlay.Buffer(&g.grown, &g.local, distance); err != nil {
		return err
	}
	project(dst, &g.grown, g.fromMap, func(a, b, middle sdo.Point) bool {
		east := math.Cos(middle.Y * math.Pi / 180)
		near := func(p sdo.Point) sdo.Point {
			return sdo.Point{X: math.Remainder(p.X-middle.X, 360) * east, Y: p.Y - middle.Y}
		}
		const metresPerDegree = 111_000
		return edges.Distance(near(a), near(b), sdo.Point{})*metresPerDegree > tolerance
	})
	west := -180.0
	if g.toLonLat.Identity() && src.Box().MaxX > 180 { // the layer counts from 0° to 360°
		west = 0
	}
	g.wrap(dst, west)
	if !g.back.Identity() {
		if err := g.back.Densified(dst, dst); err != nil {
			return err
		}
	}
	*dst = valid.Repair(dst)
	return nil
}

// project sets dst to the image of src, dividing each edge while it bends.
func project(dst, src *sdo.Geometry, image func(sdo.Point) sdo.Point, bends func(a, b, middle sdo.Point) bool) {
	dst.Reset()
	rest := src.XY
	for _, e := range src.Elements {
		if e.Dims = sdo.XY; !e.Kind.IsGroup() && e.N > 0 {
			first := len(dst.XY)
			dst.XY = append(dst.XY, image(rest[0]))
			for i := 1; i < int(e.N); i++ {
				dst.XY = appendImage(dst.XY, rest[i-1], rest[i], image(rest[i]), image, bends, 12)
			}
			rest, e.N = rest[e.N:], uint32(len(dst.XY)-first)
		}
		dst.Elements = append(dst.Elements, e)
	}
}

// appendImage continues xy, which ends at the image of a, to end, which is that of
// b. It looks off the centre of the edge, where an S-shaped image shows too.
func appendImage(xy []sdo.Point, a, b, end sdo.Point, image func(sdo.Point) sdo.Point, bends func(a, b, middle sdo.Point) bool, depth int) []sdo.Point {
	between := edges.Between(a, b, 0.4)
	if middle := image(between); depth > 0 && bends(xy[len(xy)-1], end, middle) {
		xy = appendImage(xy, a, between, middle, image, bends, depth-1)
		return appendImage(xy, between, b, end, image, bends, depth-1)
	}
	return append(xy, end)
}

// wrap fits polygons, whose longitudes may jump by a turn, into the 360° from west.
func (g *Ground) wrap(dst *sdo.Geometry, west float64) {
	world := sdo.Box{MinX: west, MinY: -90, MaxX: west + 360, MaxY: 90}
	if box := dst.Box(); box.IsEmpty() || world.Covers(box) && box.MaxX-box.MinX < 180 {
		return
	}
	var rings sdo.Geometry
	for _, xy := range dst.Paths() {
		ring := append([]sdo.Point(nil), xy...)
		for i := 1; i < len(ring); i++ {
			ring[i].X += 360 * math.Round((ring[i-1].X-ring[i].X)/360)
		}
		if start, end := ring[0], ring[len(ring)-1]; math.Abs(end.X-start.X) > 180 {
			pole := math.Copysign(90, g.centre.Y)
			ring = append(ring, sdo.Point{X: end.X, Y: pole}, sdo.Point{X: start.X, Y: pole}, start)
		}
		// On this grid a shift by whole turns is exact, so the copies fit together.
		onGrid := func(x float64) float64 { return math.Round(x*0x1p40) / 0x1p40 }
		for turn := -720.0; turn <= 720; turn += 360 {
			rings.AddPath(sdo.KindHole, ring...)
			for i := len(rings.XY) - len(ring); i < len(rings.XY); i++ {
				rings.XY[i].X = onGrid(rings.XY[i].X) + turn
			}
		}
	}
	rings.Elements[0].Kind = sdo.KindPolygon // one polygon, which the even-odd rule sorts out
	g.overlay.Intersection(dst, Prepare(rings), Prepare(world.Geometry()))
}
