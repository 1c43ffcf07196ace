// Package enclose fits circles and rectangles around a geometry, and circles into one, in the
// plane. The geometry must not be empty.
package enclose

import (
	"context"
	"math"
	"math/rand/v2"

	"cartouche/filter/internal/edges"
	"cartouche/filter/overlay"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Circle is a centre and a radius.
type Circle struct {
	Centre sdo.Point
	Radius float64
}

// holds allows for rounding.
func (c Circle) holds(p sdo.Point, slack float64) bool {
	return edges.Length(c.Centre, p) <= c.Radius+slack
}

func across(a, b sdo.Point) Circle { return Circle{edges.Between(a, b, 0.5), edges.Length(a, b) / 2} }

// Fitter holds the memory that its methods need. The zero value is ready. Give each goroutine its own.
type Fitter struct {
	plain  overlay.Overlay
	hull   sdo.Geometry
	random rand.PCG
}

// BoundingCircle returns the smallest circle around g, by Welzl's method.
func (f *Fitter) BoundingCircle(ctx context.Context, g *sdo.Geometry) (c Circle, err error) {
	f.plain.Context = ctx
	if err := f.plain.ConvexHull(&f.hull, g); err != nil {
		return c, err
	}
	xy, slack := f.hull.XY, 4*edges.Resolution(f.hull.Box())
	f.random.Seed(1, 1)
	rand.New(&f.random).Shuffle(len(xy), func(i, j int) { xy[i], xy[j] = xy[j], xy[i] })
	c.Centre = xy[0]
	for i, p := range xy {
		if c.holds(p, slack) {
			continue
		}
		c = Circle{Centre: p}
		for j, q := range xy[:i] {
			if c.holds(q, slack) {
				continue
			}
			c = across(p, q)
			for _, r := range xy[:j] {
				if !c.holds(r, slack) && planar.Orient(p, q, r) != 0 {
					c.Centre = edges.Circumcentre(p, q, r)
					c.Radius = edges.Length(c.Centre, p)
				}
			}
		}
	}
	return c, nil
}

// Around sets dst, which is null, to the polygon that touches the circle from outside with so
// many edges in each quarter. For no radius that is a point.
func (c Circle) Around(dst *sdo.Geometry, quarter int) error {
	if err := edges.CheckMade(4 * float64(quarter)); err != nil {
		return err
	}
	if c.Radius == 0 {
		dst.AddPath(sdo.KindPoint, c.Centre)
		return nil
	}
	step := math.Pi / 2 / float64(quarter)
	radius := c.Radius / math.Cos(step/2)
	for i := range 4 * quarter {
		sin, cos := math.Sincos(float64(i) * step)
		dst.XY = append(dst.XY, sdo.Point{X: c.Centre.X + radius*sin, Y: c.Centre.Y + radius*cos})
	}
	dst.EndPath(sdo.KindPolygon, 0)
	return nil
}

// OrientedEnvelope sets dst to the rectangle of least area around g, clockwise. If that has no area,
// it is a line or a point.
func (f *Fitter) OrientedEnvelope(ctx context.Context, dst, g *sdo.Geometry) error {
	f.plain.Context = ctx
	if err := f.plain.ConvexHull(dst, g); err != nil || dst.Dimension() < 2 {
		return err
	}
	ring := dst.XY[:len(dst.XY)-1]
	at := func(i int) sdo.Point { return ring[i%len(ring)] }
	var best [4]sdo.Point
	least := math.Inf(1)
	// Rotating calipers: the vertices that are farthest ahead of an edge, across it, and behind it.
	ahead, far, behind := 0, 0, 0
	for i, a := range ring {
		b := at(i + 1)
		along := func(p sdo.Point) float64 { return ((p.X-a.X)*(b.X-a.X) + (p.Y-a.Y)*(b.Y-a.Y)) / edges.Square(a, b) }
		for ahead = max(ahead, i+1); along(at(ahead+1)) > along(at(ahead)); {
			ahead++
		}
		for far = max(far, i+1); planar.Turn(a, b, at(far), at(far+1)) > 0; {
			far++
		}
		for behind = max(behind, far); behind < i+len(ring) && along(at(behind+1)) <= along(at(behind)); {
			behind++
		}
		cross, _ := planar.Estimate(a, b, a, at(far))
		low, high := along(at(behind)), along(at(ahead))
		if area := cross * (high - low); area < least {
			from, to, height := edges.Between(a, b, low), edges.Between(a, b, high), cross/edges.Square(a, b)
			raised := func(p sdo.Point) sdo.Point { return sdo.Point{X: p.X - (b.Y-a.Y)*height, Y: p.Y + (b.X-a.X)*height} }
			best, least = [4]sdo.Point{to, from, raised(from), raised(to)}, area
		}
	}
	dst.Reset()
	dst.AddPath(sdo.KindPolygon, best[0], best[1], best[2], best[3], best[0])
	return nil
}
