package arrangement_test

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/filter/internal/arrangement"
	"cartouche/filter/internal/edges"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

func nudge(v float64, ulps int) float64 {
	for ; ulps > 0; ulps-- {
		v = math.Nextafter(v, math.Inf(1))
	}
	for ; ulps < 0; ulps++ {
		v = math.Nextafter(v, math.Inf(-1))
	}
	return v
}

// places are ways to draw points that nearly coincide, or nearly line up.
func places(r *rand.Rand) []func() sdo.Point {
	origin := []sdo.Point{{}, {X: 1, Y: -1}, {X: 495651.9, Y: 5498933.1}, {X: 36.8, Y: -1.3}, {X: 4, Y: 1024}}[r.IntN(5)]
	jitter := func(x, y float64) sdo.Point {
		return sdo.Point{X: nudge(origin.X+x, r.IntN(7)-3), Y: nudge(origin.Y+y, r.IntN(7)-3)}
	}
	slope := r.NormFloat64()
	return []func() sdo.Point{
		func() sdo.Point { return jitter(0, 0) },
		func() sdo.Point { s := r.NormFloat64(); return jitter(s, s*slope) },
		func() sdo.Point { return jitter(float64(r.IntN(3)-1)*0.7, float64(r.IntN(3)-1)*0.3) },
		func() sdo.Point { return jitter(r.NormFloat64(), 0) },
		func() sdo.Point { return sdo.Point{X: origin.X + float64(r.IntN(5)), Y: origin.Y + float64(r.IntN(5))} },
		func() sdo.Point { s := math.Ldexp(r.NormFloat64(), -r.IntN(60)); return jitter(s, s*slope) },
		func() sdo.Point {
			sin, cos := math.Sincos(float64(r.IntN(12)) * math.Pi / 6)
			return jitter(cos, sin)
		},
	}
}

func scribbles(seed uint64, rings, vertices int) (all [][]sdo.Point) {
	r := rand.New(rand.NewPCG(14, seed))
	ways := places(r)
	first, second := ways[r.IntN(len(ways))], ways[r.IntN(len(ways))]
	for range 1 + r.IntN(rings) {
		var ring []sdo.Point
		for range 2 + r.IntN(vertices) {
			if r.IntN(4) == 0 {
				ring = append(ring, second())
			} else {
				ring = append(ring, first())
			}
		}
		all = append(all, append(ring, ring[0]))
	}
	return all
}

func arrange(rings [][]sdo.Point) *arrangement.Arrangement {
	var a arrangement.Arrangement
	a.Reset(new(edges.Watch))
	for _, ring := range rings {
		a.AddRing(ring, 1)
	}
	return &a
}

func exact(v float64) *big.Rat         { return new(big.Rat).SetFloat64(v) }
func minus(a, b *big.Rat) *big.Rat     { return new(big.Rat).Sub(a, b) }
func product(a, b *big.Rat) *big.Rat   { return new(big.Rat).Mul(a, b) }
func difference(a, b float64) *big.Rat { return minus(exact(a), exact(b)) }

func cross(a, b, v sdo.Point) *big.Rat {
	return minus(product(difference(b.X, a.X), difference(v.Y, a.Y)), product(difference(b.Y, a.Y), difference(v.X, a.X)))
}

// within reports whether v is within half the spacing of the floats at a segment's ends
// of that segment, along each axis.
func within(a, b, v sdo.Point) bool {
	if v.X < min(a.X, b.X) || v.X > max(a.X, b.X) || v.Y < min(a.Y, b.Y) || v.Y > max(a.Y, b.Y) {
		return false
	}
	spacing := func(p, q float64) *big.Rat { return exact(edges.Resolution(sdo.Box{MinX: min(p, q), MaxX: max(p, q)})) }
	bound := product(new(big.Rat).Abs(difference(b.X, a.X)), spacing(a.Y, b.Y))
	bound.Add(bound, product(new(big.Rat).Abs(difference(b.Y, a.Y)), spacing(a.X, b.X)))
	off := cross(a, b, v)
	return off.Abs(off).Add(off, off).Cmp(bound) <= 0
}

// checkNoding wants edges that meet only at their ends, and have every vertex that was given.
func checkNoding(t *testing.T, rings [][]sdo.Point, bounded bool) {
	a := arrange(rings)
	a.Build(arrangement.Unlimited)
	var pieces [][2]sdo.Point
	vertices := map[sdo.Point]bool{}
	for e := range a.Edges() {
		for i, p := range e.XY[1:] {
			pieces, vertices[e.XY[i]], vertices[p] = append(pieces, [2]sdo.Point{e.XY[i], p}), true, true
		}
	}
	for i, e := range pieces {
		for _, f := range pieces[:i] {
			how, at, _ := edges.Meet(e[0], e[1], f[0], f[1])
			if how != edges.Apart && (how != edges.Touch || !slices.Contains(e[:], at) || !slices.Contains(f[:], at)) {
				t.Fatalf("%v\n%v meets %v", rings, e, f)
			}
		}
	}
	for _, ring := range rings {
		if len(slices.Compact(slices.Clone(ring))) > 1 && slices.ContainsFunc(ring, func(p sdo.Point) bool { return !vertices[p] }) {
			t.Fatalf("%v\nlost a vertex", rings)
		}
	}
next:
	for _, e := range pieces {
		for _, ring := range rings {
			for i, b := range ring[1:] {
				if !bounded || within(ring[i], b, e[0]) && within(ring[i], b, e[1]) {
					continue next
				}
			}
		}
		t.Fatalf("%v\n%v is too far from every segment", rings, e)
	}
}

func filled(t *testing.T, rings [][]sdo.Point, inside func(int64) bool) *sdo.Geometry {
	var g sdo.Geometry
	arrange(rings).Fill(&g, inside)
	edges.Finish(&g, sdo.KindPolygon, false)
	if problem, ok := valid.Check(&g); !ok {
		t.Fatalf("%v\ngave %v\nwith %v", rings, g, problem)
	}
	return &g
}

func TestNearlyCoincidentRingsAreNodedWithinTheBound(t *testing.T) {
	for seed := range uint64(1500) {
		rings := scribbles(seed, 3, 8)
		checkNoding(t, rings, seed%10 == 0)
		filled(t, rings, arrangement.Odd)
		filled(t, rings, arrangement.Positive)
	}
}

// exactArea is the twin of Fill: it cuts the plane into upright slabs at every vertex
// and crossing, and adds up trapezoids in rational numbers.
func exactArea(rings [][]sdo.Point, inside func(int64) bool) *big.Rat {
	var segments [][2]sdo.Point
	var cuts []*big.Rat
	for _, ring := range rings {
		for i, q := range ring[1:] {
			p := ring[i]
			for _, s := range segments {
				before, after := cross(s[0], s[1], p), cross(s[0], s[1], q)
				if before.Sign()*after.Sign() < 0 {
					x := product(before.Quo(before, minus(before, after)), difference(q.X, p.X))
					cuts = append(cuts, x.Add(x, exact(p.X)))
				}
			}
			segments, cuts = append(segments, [2]sdo.Point{p, q}), append(cuts, exact(p.X))
		}
	}
	slices.SortFunc(cuts, (*big.Rat).Cmp)
	type level struct {
		y    *big.Rat
		step int64
	}
	area := new(big.Rat)
	for i, east := range cuts[1:] {
		width := minus(east, cuts[i])
		middle := minus(east, product(width, big.NewRat(1, 2)))
		var levels []level
		for _, s := range segments {
			if step := middle.Cmp(exact(s[0].X)); width.Sign() > 0 && step != middle.Cmp(exact(s[1].X)) {
				y := product(minus(middle, exact(s[0].X)), difference(s[1].Y, s[0].Y))
				levels = append(levels, level{y.Quo(y, difference(s[1].X, s[0].X)).Add(y, exact(s[0].Y)), int64(step)})
			}
		}
		slices.SortFunc(levels, func(a, b level) int { return a.y.Cmp(b.y) })
		winding := int64(0)
		for k, l := range levels {
			if inside(winding) {
				area.Add(area, product(width, minus(l.y, levels[k-1].y)))
			}
			winding += l.step
		}
	}
	return area
}

func TestAreasAgreeWithExactArithmetic(t *testing.T) {
	for seed := range uint64(200) {
		rings := scribbles(seed, 2, 4)
		inside := []func(int64) bool{arrangement.Odd, arrangement.Positive}[seed%2]
		off := exactArea(rings, inside)
		for _, ring := range filled(t, rings, inside).Paths() {
			for i, q := range ring[1:] {
				off.Sub(off, product(cross(ring[0], ring[i], q), big.NewRat(1, 2)))
			}
		}
		swept := new(big.Rat) // by the segments, if each moves as far as it may
		for _, ring := range rings {
			for i, q := range ring[1:] {
				box := sdo.BoxOf(ring[i : i+2])
				swept.Add(swept, product(exact(math.Abs(q.X-ring[i].X)), exact(edges.Resolution(sdo.Box{MinY: box.MinY, MaxY: box.MaxY}))))
				swept.Add(swept, product(exact(math.Abs(q.Y-ring[i].Y)), exact(edges.Resolution(sdo.Box{MinX: box.MinX, MaxX: box.MaxX}))))
			}
		}
		if off.Abs(off).Add(off, off).Cmp(swept) > 0 {
			t.Fatalf("%v: the area is off by %s", rings, off.FloatString(40))
		}
	}
}

func TestBuildGivesUpPastItsLimit(t *testing.T) {
	star := [][]sdo.Point{{{X: 0, Y: 3}, {X: 2, Y: -3}, {X: -3, Y: 1}, {X: 3, Y: 1}, {X: -2, Y: -3}}}
	if a := arrange(star); arrange(star).Build(4) || !a.Build(5) || len(a.Faces) != 7 {
		t.Error("a pentagram has five crossings, and six faces beside the outer one")
	}
}

func FuzzRings(f *testing.F) {
	for seed := range uint64(20) {
		var data []byte
		for _, p := range scribbles(seed, 1, 10)[0] {
			data, _ = binary.Append(data, binary.BigEndian, p)
		}
		f.Add(data, uint8(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte, split uint8) {
		xy := make([]sdo.Point, min(len(data)/16, 16))
		binary.Decode(data, binary.BigEndian, xy)
		if len(xy) < 2 || (&sdo.Geometry{XY: xy}).CheckFinite() != nil {
			return
		}
		first, second := xy[:1+int(split)%(len(xy)-1)], xy[1+int(split)%(len(xy)-1):]
		rings := [][]sdo.Point{append(slices.Clone(first), first[0]), append(second, second[0])}
		checkNoding(t, rings, false)
		filled(t, rings, arrangement.Odd)
		filled(t, rings, arrangement.Positive)
	})
}
