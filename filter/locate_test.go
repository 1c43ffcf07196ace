package filter

import (
	"math"
	"strings"
	"sync"
	"testing"

	"cartouche/sdo"
)

func (m *maker) any(i int) sdo.Geometry {
	if i%4 == 0 {
		return m.large()
	}
	m.size = 6
	return m.small()
}

// probe returns a point of the half grid, or a float's width beside one.
func (m *maker) probe() sdo.Point {
	p := pt(float64(m.IntN(2*m.size+4)-2)/2, float64(m.IntN(2*m.size+4)-2)/2)
	switch m.IntN(4) {
	case 0:
		p.X, p.Y = math.Nextafter(p.X, m.NormFloat64()*100), math.Nextafter(p.Y, m.NormFloat64()*100)
	case 1:
		p.X, p.Y = p.X+m.Float64(), p.Y+m.Float64()
	}
	return p
}

// starLocation uses neither the tiles nor cast.
func starLocation(s *Shape, p sdo.Point) Location { return s.locateContact(p) }

func TestLocateAtEveryTiling(t *testing.T) {
	m := newMaker(20)
	for i := range 200 * *effort {
		g := m.any(i)
		s := tiled(g, i/4%5)
		for range 1000 {
			if p := m.probe(); s.Locate(p) != starLocation(s, p) {
				t.Fatalf("%v is %v, want %v, in %s", p, s.Locate(p), starLocation(s, p), g.String())
			}
		}
	}
}

func TestSelectAgreesWithLocate(t *testing.T) {
	m := newMaker(23)
	for i := range 600 * *effort {
		g := m.any(i)
		if i%2 == 1 { // a ring of many runs, which may cross itself
			ring := m.points(3 + m.IntN(200))
			g = sdo.Geometry{}
			g.AddPath(sdo.KindPolygon, append(ring, ring[0])...)
		}
		s := Prepare(g)
		for range 40 { // so that it gets tiles on the way
			points, among := make([]sdo.Point, 32), m.Uint32()
			wanted := [3]bool{m.IntN(2) == 0, m.IntN(2) == 0, m.IntN(2) == 0}
			var want uint32
			for k := range points {
				points[k] = m.probe()
				want |= bit(wanted[starLocation(s, points[k])]) << k
			}
			if got := s.Select(points, among, wanted); got != want&among {
				t.Fatalf("got %b, want %b, of %v in %s", got, want&among, points, g.String())
			}
		}
	}
}

func TestAtPoint(t *testing.T) {
	c, m := newChecker(t), newMaker(21)
	m.size = 3
	for range 600 * *effort {
		g, p := m.small(), m.points(1)[0]
		point, s := sdo.NewPoint(p.X, p.Y), Prepare(g)
		want, at := referenceRelate(&point, &g), s.Locate(p)
		if strings.IndexByte(want, '0') != int(2-at) {
			t.Fatalf("%v is not in the %v of %s", p, at, g.String())
		}
		for _, r := range append(c.patterns(want), c.relations...) {
			if r.AtPoint(s)[at] != r.Holds(Relate(&point, &g)) {
				t.Fatalf("%v is wrong at %v in %s", r, p, g.String())
			}
		}
	}
}

func TestClassifyAndMeetsBox(t *testing.T) {
	m := newMaker(22)
	var tester Tester
	var answers [3]int
	for i := range 200 * *effort {
		g := m.any(i)
		s := tiled(g, i/4%5)
		for range 100 {
			p := m.probe()
			box := sdo.BoxOf([]sdo.Point{p, pt(p.X+float64(m.IntN(4))/2, p.Y+float64(m.IntN(4))/2)})
			if m.IntN(4) == 0 {
				box = sdo.BoxOf([]sdo.Point{p, m.probe()})
			}
			name, cover := tester.Relate(Prepare(box.Geometry()), s).Name(), s.Classify(box)
			if cover == Outside && name != "DISJOINT" || cover == Inside && name != "INSIDE" || s.MeetsBox(box) != (name != "DISJOINT") {
				t.Fatalf("%v is %s, but Classify is %d and MeetsBox %v, in %s", box, name, cover, s.MeetsBox(box), g.String())
			}
			answers[cover]++
		}
		everything := sdo.Box{MinX: math.Inf(-1), MinY: math.Inf(-1), MaxX: math.Inf(1), MaxY: math.Inf(1)}
		if !g.IsEmpty() && s.Classify(everything) != Unsure || s.MeetsBox(everything) == g.IsEmpty() || s.MeetsBox(sdo.EmptyBox()) {
			t.Fatalf("wrong about the whole plane or the empty box, in %s", g.String())
		}
	}
	if min(answers[Inside], answers[Outside], answers[Unsure]) < 300 {
		t.Errorf("answers are lopsided: %v", answers)
	}
}

func TestUseBuildsTiles(t *testing.T) {
	for text, want := range map[string]Cover{"LINESTRING(0 0,100 100)": Outside, "POLYGON((0 0,100 0,100 100,0 0))": Inside} {
		s, box := Prepare(parse(t, text)), sdo.Box{MinX: 52, MinY: 40, MaxX: 60, MaxY: 49}
		for range 3 {
			s.Classify(box)
		}
		if s.tiling.current.Load() != nil {
			t.Errorf("%s has tiles after three uses", text)
		}
		for range 200 {
			s.Classify(box)
		}
		if got := s.Classify(box); got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
}

// Run with -race: the tiles are built while others read.
func TestSharedShape(t *testing.T) {
	var g sdo.Geometry
	g.AddPath(sdo.KindPolygon, newMaker(23).blob(600, pt(20, 20), 20)...)
	shared, private, within := Prepare(g), Prepare(g), predicate(t, "within")
	var wg sync.WaitGroup
	for seed := range uint64(4) {
		wg.Go(func() {
			var tester Tester
			var point Shape
			m := newMaker(seed)
			m.size = 40
			for range 4000 {
				p := m.probe()
				point.Reset(sdo.NewPoint(p.X, p.Y))
				want := starLocation(private, p)
				if shared.Locate(p) != want || tester.Holds(within, &point, shared) != (want == Interior) ||
					shared.Classify(point.Box()) == Inside && want != Interior {
					t.Errorf("wrong at %v", p)
					return
				}
			}
		})
	}
	wg.Wait()
}

// Edges through the corners of tiles are where rounding could leave one unmarked.
func TestEdgesThroughTileCorners(t *testing.T) {
	m := newMaker(24)
	m.size = 16
	for range 200 {
		var g sdo.Geometry
		g.AddGroup(sdo.KindCollection, 3)
		g.AddPath(sdo.KindPoint, pt(-m.Float64(), -m.Float64()))
		g.AddPath(sdo.KindPoint, pt(m.Float64(), m.Float64()))
		grid := tiled(g, 2).tiling.current.Load()
		corner := func(p sdo.Point) sdo.Point { return pt(grid.minX+4*p.X/grid.scaleX, grid.minY+4*p.Y/grid.scaleY) }
		g.AddPath(sdo.KindLineString, corner(m.points(1)[0]), corner(m.points(1)[0]))
		line := g.XY[2:]
		s := tiled(g, 2)
		for i := range 241 {
			f := float64(i) / 240
			p := pt(line[0].X+f*(line[1].X-line[0].X), line[0].Y+f*(line[1].Y-line[0].Y))
			p = pt(math.Nextafter(p.X, m.NormFloat64()*9), math.Nextafter(p.Y, m.NormFloat64()*9))
			if s.tree.Box.Holds(p) && s.Classify(sdo.BoxOf([]sdo.Point{p})) != Unsure {
				t.Fatalf("the tile at %v is not an edge tile of %v", p, g)
			}
		}
	}
}

func TestSortingKeepsHolesWithTheirPolygon(t *testing.T) {
	var g sdo.Geometry
	g.AddGroup(sdo.KindMultiPolygon, 40)
	for i := range 40 { // thin petals that all start at the origin
		y := float64(10 * i)
		g.AddPath(sdo.KindPolygon, pt(0, 0), pt(100, y), pt(100, y+10), pt(0, 0))
		g.AddPath(sdo.KindHole, pt(99, y+1), pt(99.5, y+4), pt(99, y+4), pt(99, y+1))
	}
	s := Prepare(g)
	for i := range 40 {
		if p := pt(99.1, float64(10*i)+3.5); s.Locate(p) != Exterior {
			t.Errorf("%v is in a hole", p)
		}
	}
}
