package overlay

import (
	"context"
	"errors"
	"fmt"
	"math"

	"cartouche/crs"
	"cartouche/crs/geodesic"
	"cartouche/filter/ground"
	"cartouche/filter/internal/edges"
	"cartouche/sdo"
)

// Ground buffers and simplifies by metres on the ellipsoid, and knows where the map ends.
// The zero value is the plane. Give each goroutine its own.
type Ground struct {
	// Context is as for Overlay.
	Context context.Context

	overlay        Overlay
	space          *ground.Space
	metric         *ground.Metric
	earth          *geodesic.Ellipsoid
	toLonLat, back *crs.Transform
	local          sdo.Geometry
}

// NewGround returns the ground under a coordinate system. For nil it is the
// plane, and distances are in the coordinates' own units.
func NewGround(c *crs.CRS) (_ *Ground, err error) {
	if c == nil {
		return &Ground{}, nil
	}
	g := &Ground{earth: c.Ellipsoid()}
	if g.space, err = ground.NewSpace(c); err != nil {
		return nil, err
	}
	g.metric = g.space.Metric()
	if g.toLonLat, err = crs.NewTransform(c, c.LonLat()); err == nil {
		g.back, err = crs.NewTransform(c.LonLat(), c)
	}
	return g, err
}

// Clone returns the same ground for another goroutine.
func (g *Ground) Clone() *Ground {
	return &Ground{Context: g.Context, space: g.space, metric: g.metric.Clone(),
		earth: g.earth, toLonLat: g.toLonLat, back: g.back}
}

func (g *Ground) begin(dst *sdo.Geometry) *Overlay {
	g.overlay.Context = g.Context
	g.overlay.begin(dst)
	return &g.overlay
}

var errOffEarth = errors.New("the geometry is not on the Earth: is its coordinate system right?")

// Simplify is Overlay.Simplify with a tolerance in metres. Vertices on a pole stay, and
// those on the meridian where a shape is cut.
func (g *Ground) Simplify(dst, src *sdo.Geometry, tolerance float64) (err error) {
	defer edges.Catch(&err)
	g.begin(dst).simplify(dst, src, tolerance, g)
	return nil
}

// measure finds the scales at the vertices of a path, and marks those that must stay.
func (g *Ground) measure(path []sdo.Point, scales []ground.Scales, keep []bool) {
	uniform, box := ground.Plane, sdo.BoxOf(path)
	if g.metric != nil {
		middle := edges.Between(sdo.Point{X: box.MinX, Y: box.MinY}, sdo.Point{X: box.MaxX, Y: box.MaxY}, 0.5)
		small := max(box.MaxX-box.MinX, box.MaxY-box.MinY) < g.metric.LongestEdge()
		if !small || g.metric.Reach(middle) == 0 || g.atEdge(box.MinX) || g.atEdge(box.MaxX) {
			g.measureEach(path, scales, keep)
			return
		}
		uniform = g.metric.At(middle).Scales
	}
	for i := range scales {
		scales[i] = uniform
	}
}

func (g *Ground) measureEach(path []sdo.Point, scales []ground.Scales, keep []bool) {
	onBorder := func(i int) bool {
		return g.atEdge(path[i].X) || g.metric.Reach(path[i]) == 0 && g.atPole(path[i])
	}
	for i, p := range path {
		g.overlay.watch.Spend(1)
		frame := g.metric.At(p)
		if math.IsNaN(frame.Scale()) {
			edges.Stop(errOffEarth)
		}
		scales[i] = frame.Scales
		if i > 0 && i < len(path)-1 && onBorder(i) {
			straight := path[i-1].X == p.X && p.X == path[i+1].X || path[i-1].Y == p.Y && p.Y == path[i+1].Y
			keep[i] = keep[i] || !straight
		}
	}
}

// maxDistance is the widest buffer in metres, which leaves the far side of the Earth out.
const maxDistance = 19_000_000

// Buffer is Overlay.Buffer with a distance in metres, which it keeps to 0.1%. A result
// that crosses 180° is cut there, and one around a pole is closed along the pole. Such
// a cut in src is not taken for a border.
func (g *Ground) Buffer(dst, src *sdo.Geometry, distance float64, style Style) (err error) {
	defer edges.Catch(&err)
	o := g.begin(dst)
	if g.metric == nil || src.IsEmpty() || distance == 0 {
		return o.Buffer(dst, src, distance, style)
	}
	style = style.complete()
	reach := math.Abs(distance) * style.reach()
	if g.framesReach(src, reach, style) {
		o.buffer(dst, src, distance, style, g.metric)
		return nil
	}
	if !(reach <= maxDistance) {
		return fmt.Errorf("a buffer may reach %d km from its geometry at most, its mitres and corners included", maxDistance/1000)
	}
	return g.wideBuffer(dst, src, distance, style)
}

// framesReach reports whether the frames along a geometry hold for some metres, and the
// map goes on that far.
func (g *Ground) framesReach(src *sdo.Geometry, metres float64, style Style) bool {
	if style.End != RoundEnd || style.Side != BothSides { // a straight end bends with the map
		metres *= 4
	}
	longest := g.metric.LongestEdge()
	for _, path := range src.Paths() {
		g.overlay.watch.Spend(len(path))
		for i, p := range path {
			if !(g.metric.Reach(p) >= metres) {
				return false
			}
			before := path[max(i-1, 0)]
			pieces := max(math.Abs(p.X-before.X), math.Abs(p.Y-before.Y)) / longest
			for piece := 1.0; piece < pieces; piece++ {
				if !(g.metric.Reach(edges.Between(before, p, piece/pieces)) >= metres) {
					return false
				}
			}
		}
	}
	if !g.toLonLat.Identity() { // the metric knows the edges of a projection
		return true
	}
	box, west := src.Box(), westOf(src)
	frame := g.metric.At(sdo.Point{Y: max(-box.MinY, box.MaxY)})
	margin := 1.1 * metres / frame.Metres(sdo.Point{X: 1}).X
	return box.MinX-margin > west && box.MaxX+margin < west+360
}

// westOf returns where the longitudes of a geometry in degrees begin.
func westOf(g *sdo.Geometry) float64 {
	if g.Box().MaxX > 180+crs.Overshoot {
		return 0
	}
	return -180
}
