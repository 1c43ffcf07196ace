package filter

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/peterstace/simplefeatures/geom"

	"cartouche/internal/testenv"
	"cartouche/sdo"
)

func transposed(m string) string {
	return string([]byte{m[0], m[3], m[6], m[1], m[4], m[7], m[2], m[5], m[8]})
}

// checker compares every way of asking about a pair with the expected matrix.
type checker struct {
	*testing.T
	tester    Tester
	reused    [2]Shape
	relations []Relation
	random    *maker
}

func newChecker(t *testing.T) *checker {
	return &checker{T: t, relations: namedRelations(t), random: newMaker(99)}
}

// patterns returns some that nearly match m, so that little is settled early.
func (c *checker) patterns(m string) (list []Relation) {
	for range 6 {
		text := []byte(m)
		for i := range text {
			if n := c.random.IntN(12); n < 7 {
				text[i] = '*'
			} else if n == 7 {
				text[i] = "TF012"[c.random.IntN(5)]
			}
		}
		list = append(list, predicate(c, string(text)))
	}
	return list
}

func (c *checker) check(a, b *sdo.Geometry, want string) {
	c.Helper()
	m := Relate(a, b)
	if m.String() != want {
		c.Fatalf("got %v, want %s for\n%s\n%s", m, want, a.String(), b.String())
	}
	c.reused[0].Reset(*a)
	c.reused[1].Reset(*b)
	relations := append(c.patterns(want), c.relations...)
	for _, s := range [][2]*Shape{{&c.reused[0], &c.reused[1]}, {tiled(*a, 1), tiled(*b, 2)}} {
		if back := c.tester.Relate(s[1], s[0]).String(); back != transposed(want) {
			c.Fatalf("got %s, want %s for\n%s\n%s", back, transposed(want), b.String(), a.String())
		}
		for _, r := range relations {
			if holds := r.Holds(m); c.tester.Holds(r, s[0], s[1]) != holds || c.tester.Holds(r.Converse(), s[1], s[0]) != holds {
				c.Fatalf("%v or its converse is not %v for %s of\n%s\n%s", r, holds, want, a.String(), b.String())
			}
		}
	}
}

func TestJTSCases(t *testing.T) {
	data, err := os.ReadFile(testenv.Corpus(t, "relate/relate.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	c, count := newChecker(t), 0
	for line := range bytes.Lines(data) {
		var row struct{ A, B, Matrix string }
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		a, b := parse(t, row.A), parse(t, row.B)
		c.check(&a, &b, row.Matrix)
		count++
	}
	if count < 692 {
		t.Errorf("only %d cases", count)
	}
}

func TestAwkwardInput(t *testing.T) {
	const bowTie, square = "POLYGON((0 0,4 4,4 0,0 4,0 0))", "POLYGON((0 0,4 0,4 4,0 4,0 0))"
	c := newChecker(t)
	for _, row := range [][3]string{
		{"MULTIPOINT((1 2),(3 2))", bowTie, "0FFFFF212"},
		{"POINT(2 2)", bowTie, "F0FFFF212"},
		{"POINT(2 1)", bowTie, "FF0FFF212"},
		{square, "MULTIPOLYGON(((0 0,3 0,3 4,0 4,0 0)),((1 0,4 0,4 4,1 4,1 0)))", "2FFF1FFF2"},
		{square, "GEOMETRYCOLLECTION(POLYGON((0 0,4 0,4 4,0 0)),POLYGON((0 0,4 4,0 4,0 0)),POINT(1 1))", "2FFF1FFF2"},
		{"POLYGON((1 1,2 2,3 3,1 1))", square, "1FFFFF212"},
		{"LINESTRING(1 1,1 1)", "POINT(1 1)", "0FFFFFFF2"},
		{"MULTILINESTRING((0 0,1 1),(1 1,2 0))", "POINT(1 1)", "0F1FF0FF2"},
		{"MULTILINESTRING((0 0,1 1),(1 1,2 0),(1 1,1 2))", "POINT(1 1)", "FF10F0FF2"},
		{"LINESTRING(0 0,3 1,0 1,1 0)", "LINESTRING(0.75 0,0.75 0.25)", "F01FF0102"},
		{"POLYGON EMPTY", square, "FFFFFF212"},
		{"POINT EMPTY", "GEOMETRYCOLLECTION EMPTY", "FFFFFFFF2"},
	} {
		a, b := parse(t, row[0]), parse(t, row[1])
		c.check(&a, &b, row[2])
	}
	b := parse(t, square)
	c.check(&sdo.Geometry{}, &b, "FFFFFF212")
}

func TestSmallShapesAgainstReference(t *testing.T) {
	c, m := newChecker(t), newMaker(1)
	for range 2000 * *effort {
		a, b := m.pair()
		c.check(&a, &b, referenceRelate(&a, &b))
	}
}

func TestLargeShapesAgainstReference(t *testing.T) {
	c, m := newChecker(t), newMaker(2)
	for i := range 60 * *effort {
		a := m.large()
		b := []func() sdo.Geometry{m.large, m.small, func() sdo.Geometry { return m.borrow(&a) }}[i%3]()
		c.check(&a, &b, referenceRelate(&a, &b))
	}
}

// Multiplying by an inexact number leaves points a rounding error away from the
// edges and crossings that they were on.
func TestNearlyDegenerateShapes(t *testing.T) {
	c, m := newChecker(t), newMaker(3)
	for i := range 400 * *effort {
		shift := float64(i%2) * 12.3
		blur := func(p sdo.Point) sdo.Point { return pt(p.X*0.1+p.Y*0.7+shift, p.Y*0.3-p.X/7) }
		a, b := m.pair()
		a, b = mapped(&a, blur), mapped(&b, blur)
		c.check(&a, &b, referenceRelate(&a, &b))
	}
}

func TestExactAffineMapsChangeNothing(t *testing.T) {
	c, m := newChecker(t), newMaker(4)
	maps := []func(sdo.Point) sdo.Point{
		func(p sdo.Point) sdo.Point { return pt(3*p.X+p.Y, 2*p.X+7*p.Y) },
		func(p sdo.Point) sdo.Point { return pt(p.Y, p.X) },
		func(p sdo.Point) sdo.Point { return pt(0x1p49-p.X, p.Y-0x1p49) },
		func(p sdo.Point) sdo.Point { return pt(1000003*p.X+1000002*p.Y, 1000004*p.X+1000003*p.Y) },
		func(p sdo.Point) sdo.Point { return pt(p.X*0x1p-1071, p.Y*0x1p-1071) },
		func(p sdo.Point) sdo.Point { return pt((p.X-4)*0x1p1021, (p.Y-4)*0x1p1021) },
		func(p sdo.Point) sdo.Point { return pt(p.X*0x1p1000, p.Y*0x1p-1000) },
		func(p sdo.Point) sdo.Point { return pt(p.X*0x1p-510, p.Y*0x1p-510) },
	}
	for i := range 1600 * *effort {
		a, b := m.pair()
		want := Relate(&a, &b).String()
		a, b = mapped(&a, maps[i%len(maps)]), mapped(&b, maps[i%len(maps)])
		c.check(&a, &b, want)
	}
}

// The JTS port in simplefeatures rounds crossings, and can overlook the end of a
// line that lies outside the other's box. The reference decides where we differ.
func TestAgainstSimpleFeatures(t *testing.T) {
	theirs := func(a, b sdo.Geometry) string {
		var pair [2]geom.Geometry
		for i, g := range []*sdo.Geometry{&a, &b} {
			var err error
			pair[i], err = geom.UnmarshalWKT(g.String())
			if simple, defined := pair[i].IsSimple(); err != nil || !simple || !defined || strings.Contains(g.String(), "EMPTY") {
				return ""
			}
		}
		matrix, _ := geom.Relate(pair[0], pair[1])
		return matrix
	}
	m, compared, differ := newMaker(5), 0, 0
	for range 8000 * *effort {
		a, b := m.pair()
		want, got := theirs(a, b), Relate(&a, &b).String()
		if want == "" {
			continue
		}
		if compared++; got != want {
			if differ++; got != referenceRelate(&a, &b) {
				t.Fatalf("got %s, want %s for\n%v\n%v", got, want, a, b)
			}
			t.Logf("they say %s for %s of %v and %v", want, got, a, b)
		}
	}
	if compared < 1000 || differ > compared/100 {
		t.Errorf("%d of %d pairs differ", differ, compared)
	}
}

func TestCoordinatesThatAreNotFiniteDoNotPanic(t *testing.T) {
	m := newMaker(6)
	for i := range 1000 {
		a, b := m.pair()
		for j := range a.XY {
			if m.IntN(4) == 0 {
				a.XY[j].X = []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[i%3]
			}
		}
		if matrix := new(Tester).Relate(tiled(a, 1), tiled(b, 1)).String(); matrix[8] != '2' {
			t.Fatalf("got %s", matrix)
		}
	}
}

func TestHoldsAllocatesNothing(t *testing.T) {
	m, relations := newMaker(7), namedRelations(t)
	var pairs [][2]sdo.Geometry
	for range 100 {
		a, b := m.pair()
		pairs = append(pairs, [2]sdo.Geometry{a, b})
	}
	pairs = append(pairs, [2]sdo.Geometry{m.large(), m.large()})
	var tester Tester
	var a, b Shape
	round := func() {
		for _, pair := range pairs {
			a.Reset(pair[0])
			b.Reset(pair[1])
			for _, r := range relations {
				tester.Holds(r, &a, &b)
			}
		}
	}
	round()
	if n := testing.AllocsPerRun(3, round); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
