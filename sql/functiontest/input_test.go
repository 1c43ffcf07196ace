package functiontest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"cartouche/filter/valid"
	"cartouche/internal/testenv"
	"cartouche/sdo"
)

// shapeMaker draws WKT. On its lattice, vertices often repeat, lie in line, or lie on other shapes.
type shapeMaker struct {
	*rand.Rand
	lattice bool
	suffix  string // " Z" or nothing
}

func (m shapeMaker) ordinate() float64 {
	if m.lattice {
		return float64(m.IntN(9))
	}
	return m.Float64() * 8
}

func (m shapeMaker) vertex(x, y float64) string {
	if m.suffix != "" {
		return fmt.Sprint(x, y, x-2*y)
	}
	return fmt.Sprint(x, y)
}

func listOf(n int, item func() string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item()
	}
	return "(" + strings.Join(items, ",") + ")"
}

func (m shapeMaker) path(n int) string {
	var last string
	return listOf(n, func() string {
		if last == "" || n == 2 || m.IntN(8) > 0 {
			last = m.vertex(m.ordinate(), m.ordinate())
		}
		return last
	})
}

func (m shapeMaker) scribble() string {
	path := m.path(3 + m.IntN(4))
	first, _, _ := strings.Cut(path[1:], ",")
	return path[:len(path)-1] + "," + first + ")"
}

// star is a ring that goes round a centre, either way.
func (m shapeMaker) star(x, y, radius float64) string {
	var ring []string
	for i, n := 0, 4+m.IntN(6); i < n; i++ {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(n))
		r := radius * (0.5 + m.Float64()/2)
		p := sdo.Point{X: x + r*cos, Y: y + r*sin}
		if m.lattice {
			p = sdo.Point{X: math.Round(p.X) + 0, Y: math.Round(p.Y) + 0}
		}
		ring = append(ring, m.vertex(p.X, p.Y))
	}
	if m.IntN(2) == 0 {
		slices.Reverse(ring)
	}
	return "(" + strings.Join(append(ring, ring[0]), ",") + ")"
}

func (m shapeMaker) rings() string {
	x, y := m.ordinate(), m.ordinate()
	if m.IntN(2) == 0 {
		return "(" + m.star(x, y, 5) + "," + m.star(x, y, 1.6) + ")"
	}
	return "(" + m.star(x, y, 3) + ")"
}

// valid draws a valid geometry of a kind, which is not empty.
func (m shapeMaker) valid(kind sdo.Kind) string {
	for {
		text := strings.ToUpper(kind.String()) + m.suffix + m.body(kind)
		if _, ok := valid.Check(new(testenv.Must(sdo.ParseWKT(text)))); ok {
			return text
		}
	}
}

func (m shapeMaker) body(kind sdo.Kind) string {
	switch kind {
	case sdo.KindPoint:
		return m.path(1)
	case sdo.KindLineString:
		if m.IntN(6) == 0 {
			return m.scribble()
		}
		return m.path(2 + m.IntN(6))
	case sdo.KindPolygon:
		return m.rings()
	case sdo.KindMultiPoint:
		return m.path(1 + m.IntN(14))
	case sdo.KindCollection:
		return listOf(1+m.IntN(3), func() string { return m.anything(sdo.Kind(1 + m.IntN(6))) })
	}
	return listOf(1+m.IntN(3), func() string { return m.body(kind.Member()) })
}

// anything is valid, but is now and then empty.
func (m shapeMaker) anything(kind sdo.Kind) string {
	if m.IntN(10) == 0 {
		return strings.ToUpper(kind.String()) + m.suffix + " EMPTY"
	}
	return m.valid(kind)
}

// shapeColumns are the inputs of the comparison with PostGIS.
var shapeColumns = []struct {
	name string
	draw func(m shapeMaker) string
}{
	{"g", func(m shapeMaker) string { return m.anything(sdo.Kind(1 + m.IntN(7))) }},
	{"s", func(m shapeMaker) string { return m.anything(sdo.Kind(1 + m.IntN(6))) }}, // no collection
	{"t", func(m shapeMaker) string { return m.anything(sdo.Kind(1 + m.IntN(6))) }},
	{"p", func(m shapeMaker) string { return m.valid(sdo.KindPoint) }},
	{"q", func(m shapeMaker) string { return m.valid(sdo.KindPoint) }},
	{"points", func(m shapeMaker) string { return m.valid(sdo.KindMultiPoint) }},
	{"line", func(m shapeMaker) string { return m.valid(sdo.KindLineString) }},
	{"lines", func(m shapeMaker) string { return m.valid(sdo.KindMultiLineString) }},
	{"polygon", func(m shapeMaker) string { return m.valid(sdo.KindPolygon) }},
	{"bad", func(m shapeMaker) string { return "POLYGON" + m.suffix + "(" + m.scribble() + ")" }},
	{"cloud", func(m shapeMaker) string { // no four in a circle
		m.lattice = false
		return "MULTIPOINT" + m.suffix + m.path(3+m.IntN(60))
	}},
	{"track", func(m shapeMaker) string { // it does not come back on itself
		x := 0.0
		return "LINESTRING" + m.suffix + listOf(2+m.IntN(8), func() string {
			x += 1 + m.Float64()
			return m.vertex(x, m.Float64()*2)
		})
	}},
}
