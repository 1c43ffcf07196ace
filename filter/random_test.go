package filter

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/sdo"
)

var effort = flag.Int("effort", 1, "multiplies the number of random cases")

// maker draws geometries on a coarse grid, where shared vertices, shared edges
// and several segments through one crossing are the rule.
type maker struct {
	*rand.Rand
	size int
}

func newMaker(seed uint64) *maker { return &maker{rand.New(rand.NewPCG(seed, 8)), 5} }

func pt(x, y float64) sdo.Point { return sdo.Point{X: x, Y: y} }

func (m *maker) points(n int) []sdo.Point {
	points := make([]sdo.Point, n)
	for i := range points {
		points[i] = pt(float64(m.IntN(m.size)), float64(m.IntN(m.size)))
	}
	return points
}

func (m *maker) ring() []sdo.Point {
	v := m.points(3 + m.IntN(2)*m.IntN(4))
	switch m.IntN(8) {
	case 0:
		return v // unclosed
	case 1, 2:
		v = []sdo.Point{v[0], pt(v[1].X, v[0].Y), v[1], pt(v[0].X, v[1].Y)}
	}
	return append(v, v[0])
}

func (m *maker) addPart(g *sdo.Geometry, kind sdo.Kind, depth int) {
	switch {
	case kind.IsGroup():
		n := m.IntN(4)
		g.AddGroup(kind, n)
		for range n {
			if kind != sdo.KindCollection {
				m.addPart(g, kind.Member(), depth+1)
			} else {
				m.addPart(g, sdo.Kind(1+m.IntN(max(3, 7-4*depth+m.IntN(2)*depth*4))), depth+1)
			}
		}
	case m.IntN(30) == 0:
		g.AddPath(kind)
	case kind == sdo.KindPoint:
		g.AddPath(kind, m.points(1)...)
	case kind == sdo.KindLineString && m.IntN(5) > 0:
		g.AddPath(kind, m.points(2+m.IntN(2)*m.IntN(4))...)
	default:
		g.AddPath(kind, m.ring()...)
		if kind == sdo.KindPolygon && m.IntN(5) == 0 {
			g.AddPath(sdo.KindHole, m.ring()...)
		}
	}
}

// small returns any kind of geometry, as often invalid as not.
func (m *maker) small() (g sdo.Geometry) {
	m.addPart(&g, []sdo.Kind{1, 2, 2, 3, 3, 3, 4, 5, 6, 6, 7, 7}[m.IntN(12)], 0)
	return g
}

// pair returns two small geometries. At times the second reuses paths of the
// first, or is a frame around it or a speck within it.
func (m *maker) pair() (a, b sdo.Geometry) {
	m.size = 3 + m.IntN(5)
	a, b = m.small(), m.small()
	switch m.IntN(8) {
	case 0, 1:
		b = m.borrow(&a)
	case 2:
		scale, dx, dy := 0.125, float64(m.IntN(4*m.size))/4, float64(m.IntN(4*m.size))/4
		b = mapped(&b, func(p sdo.Point) sdo.Point { return pt(p.X*scale+dx, p.Y*scale+dy) })
	}
	return a, b
}

// borrow returns a geometry that runs along the paths of g.
func (m *maker) borrow(g *sdo.Geometry) (b sdo.Geometry) {
	b.AddGroup(sdo.KindCollection, 0)
	for _, path := range g.Paths() {
		path = slices.Clone(path)
		if m.IntN(2) == 0 {
			slices.Reverse(path)
		}
		if m.IntN(2) == 0 {
			path = append(path[m.IntN(len(path)):], m.points(m.IntN(3))...)
		}
		if m.IntN(4) > 0 {
			b.AddPath(sdo.KindLineString+sdo.Kind(m.IntN(2)), path...)
			b.Elements[0].N++
		}
	}
	return b
}

// blob returns a ring of n vertices on the grid, around a centre.
func (m *maker) blob(n int, centre sdo.Point, radius float64) []sdo.Point {
	ring := make([]sdo.Point, n)
	for i := range ring {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(n))
		r := radius * (0.85 + 0.15*m.Float64())
		ring[i] = pt(math.Round(centre.X+r*cos), math.Round(centre.Y+r*sin))
	}
	return append(ring, ring[0])
}

// large returns a geometry with enough runs or paths to need a deep tree.
func (m *maker) large() (g sdo.Geometry) {
	m.size = 40
	switch kind := sdo.Kind(1 + m.IntN(3)); m.IntN(3) {
	case 0:
		g.AddGroup(kind.Multi(), 70)
		for _, centre := range m.points(70) {
			path := m.blob(4, centre, 2)
			g.AddPath(kind, path[:[]int{1, 3, 5}[kind-1]]...)
		}
	case 1:
		g.AddPath(max(kind, sdo.KindLineString), m.blob(90, m.points(1)[0], 22)...)
	default:
		g.AddGroup(sdo.KindCollection, 4)
		for _, centre := range m.points(2) {
			g.AddPath(sdo.KindPolygon, m.blob(40, centre, 20)...)
			g.AddPath(sdo.KindHole, m.blob(12, centre, 6)...)
		}
		g.AddPath(sdo.KindLineString, m.points(3)...)
		g.AddPath(sdo.KindPoint, m.points(1)...)
	}
	return g
}

func mapped(g *sdo.Geometry, f func(sdo.Point) sdo.Point) sdo.Geometry {
	c := g.Clone()
	for i, p := range c.XY {
		c.XY[i] = f(p)
	}
	return c
}

func parse(t testing.TB, text string) sdo.Geometry {
	t.Helper()
	g, err := sdo.ParseWKT(text)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// tiled returns a shape that has built the given number of generations of tiles.
func tiled(g sdo.Geometry, generations int) *Shape {
	s := Prepare(g)
	for range generations {
		s.tiling.misses.Store(1 << 40)
		s.noteMisses(s.tiling.current.Load(), 1)
	}
	return s
}
