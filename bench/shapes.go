package main

import (
	"hash/crc64"
	"math"
	"math/rand/v2"
	"slices"

	"cartouche/sdo"
)

// Towns are spread over the globe, and thickest in the homeland, which has all
// the roads, railways, buildings and counties.
var (
	globe    = sdo.Box{MinX: -165, MinY: -52, MaxX: 165, MaxY: 68}
	homeland = sdo.Box{MinX: -122, MinY: 27, MaxX: -70, MaxY: 49}
)

// A drawing appends the i-th shape of a layer to an empty geometry.
type drawing func(g *sdo.Geometry, r *rand.Rand, i int)

// random returns the stream of numbers that the seed gives for one purpose.
func (w *world) random(purpose string, n int) *rand.Rand {
	return rand.New(rand.NewPCG(w.seed, crc64.Checksum([]byte(purpose), crc64.MakeTable(crc64.ECMA))+uint64(n)))
}

// at rounds a position to a centimetre or so, which every format can hold.
func at(x, y float64) sdo.Point {
	return sdo.Point{X: math.Round(x*1e7) / 1e7, Y: math.Round(y*1e7) / 1e7}
}

func anywhere(r *rand.Rand, box sdo.Box) sdo.Point {
	return at(box.MinX+r.Float64()*(box.MaxX-box.MinX), box.MinY+r.Float64()*(box.MaxY-box.MinY))
}

// near returns a place around one of the centres.
func near(r *rand.Rand, centres []sdo.Point, spread float64) sdo.Point {
	c := centres[r.IntN(len(centres))]
	return at(c.X+r.NormFloat64()*spread, c.Y+r.NormFloat64()*spread)
}

// settle returns n towns that gather in regions of the box.
func settle(r *rand.Rand, box sdo.Box, n int, spread float64) []sdo.Point {
	regions, towns := make([]sdo.Point, 250), make([]sdo.Point, n)
	for i := range regions {
		regions[i] = anywhere(r, box)
	}
	for i := range towns {
		towns[i] = near(r, regions, spread)
	}
	return towns
}

// scatter draws points around towns, one in every so many of them at home.
func (w *world) scatter(every int) drawing {
	return func(g *sdo.Geometry, r *rand.Rand, i int) {
		towns := w.abroad
		if i%every == 0 {
			towns = w.home
		}
		g.AddPath(sdo.KindPoint, near(r, towns, 0.05))
	}
}

// wander draws lines that leave a town and bend a little at each vertex.
func (w *world) wander(vertices int, stride float64) drawing {
	return func(g *sdo.Geometry, r *rand.Rand, _ int) {
		p, heading := near(r, w.home, 0.08), r.Float64()*2*math.Pi
		for range vertices {
			g.XY = append(g.XY, p)
			heading += r.NormFloat64() / 4
			p = at(p.X+stride*math.Cos(heading), p.Y+stride*math.Sin(heading))
		}
		g.EndPath(sdo.KindLineString, 0)
	}
}

// footprint draws turned rectangles with a corner cut out, about size across.
func (w *world) footprint(size float64) drawing {
	return func(g *sdo.Geometry, r *rand.Rand, _ int) {
		origin := near(r, w.home, 0.03)
		sin, cos := math.Sincos(r.Float64() * 2 * math.Pi)
		a, b, notch := size*(0.3+r.Float64()), size*(0.3+r.Float64()), 0.3+0.4*r.Float64()
		for _, c := range [][2]float64{{0, 0}, {a, 0}, {a, b * notch}, {a * notch, b * notch}, {a * notch, b}, {0, b}} {
			g.XY = append(g.XY, at(origin.X+c[0]*cos-c[1]*sin, origin.Y+c[0]*sin+c[1]*cos))
		}
		g.EndPath(sdo.KindPolygon, 0)
	}
}

func pile(g *sdo.Geometry, _ *rand.Rand, _ int) {
	g.AddPath(sdo.KindPoint, at(-95.5, 38.25))
}

// diagonal draws single segments from the homeland's south to its north.
func diagonal(g *sdo.Geometry, r *rand.Rand, _ int) {
	from, to := anywhere(r, homeland), anywhere(r, homeland)
	g.AddPath(sdo.KindLineString, at(from.X, homeland.MinY), at(to.X, homeland.MaxY))
}

// inMercator moves a drawing to EPSG:3857.
func inMercator(draw drawing) drawing {
	const radius, degree = 6378137, math.Pi / 180
	return func(g *sdo.Geometry, r *rand.Rand, i int) {
		draw(g, r, i)
		for j, p := range g.XY {
			g.XY[j] = at(radius*p.X*degree, radius*math.Asinh(math.Tan(p.Y*degree)))
		}
	}
}

// mosaic draws the cells of a bent grid, whose jagged borders are shared vertex
// for vertex. A typical border has detail vertices, and a few have many more.
func (w *world) mosaic(name string, box sdo.Box, columns, rows, detail int) drawing {
	width, height := (box.MaxX-box.MinX)/float64(columns), (box.MaxY-box.MinY)/float64(rows)
	stride := columns + 1
	corner := func(n int) sdo.Point {
		r := w.random(name+" corner", n)
		return at(box.MinX+width*(float64(n%stride)+0.2*r.Float64()), box.MinY+height*(float64(n/stride)+0.2*r.Float64()))
	}
	// A border keeps within a narrow rhombus on its corners, so no two cross.
	border := func(from, to int) []sdo.Point {
		low, high := min(from, to), max(from, to)
		r, a, b := w.random(name+" border", low<<20+high), corner(low), corner(high)
		n := 2 + int(float64(detail)*math.Exp(r.NormFloat64()))
		points, drift := []sdo.Point{a}, 0.0
		for i := 1; i < n; i++ {
			t := float64(i) / float64(n)
			drift += 2 * r.NormFloat64() / math.Sqrt(float64(n))
			aside := 0.3 * min(t, 1-t) * math.Sin(drift)
			points = append(points, at(a.X+t*(b.X-a.X)-aside*(b.Y-a.Y), a.Y+t*(b.Y-a.Y)+aside*(b.X-a.X)))
		}
		if points = append(points, b); from > to {
			slices.Reverse(points)
		}
		return points[:n]
	}
	return func(g *sdo.Geometry, _ *rand.Rand, i int) {
		n := i/columns*stride + i%columns
		corners := []int{n, n + 1, n + 1 + stride, n + stride, n}
		for side := range 4 {
			g.XY = append(g.XY, border(corners[side], corners[side+1])...)
		}
		g.EndPath(sdo.KindPolygon, 0)
	}
}
