package filter

import (
	"math/big"
	"slices"

	"cartouche/sdo"
)

// This file relates two geometries in the plainest way, in rational numbers,
// and shares no code or method with the package. Vertical lines through every
// vertex and crossing cut the plane into slabs, the segments cut each slab into
// trapezoids, and every piece is classified.

type rat = *big.Rat

func ratOf(x float64) rat { return new(big.Rat).SetFloat64(x) }
func add(a, b rat) rat    { return new(big.Rat).Add(a, b) }
func sub(a, b rat) rat    { return new(big.Rat).Sub(a, b) }
func mul(a, b rat) rat    { return new(big.Rat).Mul(a, b) }
func quo(a, b rat) rat    { return new(big.Rat).Quo(a, b) }

func sortedSet(values []rat) []rat {
	slices.SortFunc(values, rat.Cmp)
	return slices.CompactFunc(values, func(a, b rat) bool { return a.Cmp(b) == 0 })
}

func rank(set []rat, v rat) int {
	i, _ := slices.BinarySearchFunc(set, v, rat.Cmp)
	return i
}

// refEdge runs rightwards or upwards, or is a point.
type refEdge struct {
	a, b           sdo.Point
	shape, polygon int // polygon is 0 for lines and points
	lineEnd        bool
	slope, offset  rat // nil unless it runs rightwards
}

func (e *refEdge) at(x rat) rat { return add(mul(e.slope, x), e.offset) }

func refEdges(shape int, g *sdo.Geometry) (edges []refEdge) {
	polygons := 0
	for kind, path := range g.Paths() {
		polygon := 0
		if kind == sdo.KindPolygon {
			polygons++
		}
		if kind.IsRing() {
			polygon, path = polygons, append(slices.Clone(path), path[0])
		}
		for _, end := range []sdo.Point{path[0], path[len(path)-1]} {
			edges = append(edges, refEdge{a: end, b: end, shape: shape, lineEnd: kind == sdo.KindLineString})
		}
		for i := 1; i < len(path); i++ {
			e := refEdge{a: path[i-1], b: path[i], shape: shape, polygon: polygon}
			if e.a.X > e.b.X || e.a.X == e.b.X && e.a.Y > e.b.Y {
				e.a, e.b = e.b, e.a
			}
			if e.a.X < e.b.X {
				e.slope = quo(sub(ratOf(e.b.Y), ratOf(e.a.Y)), sub(ratOf(e.b.X), ratOf(e.a.X)))
				e.offset = sub(ratOf(e.a.Y), mul(e.slope, ratOf(e.a.X)))
			}
			edges = append(edges, e)
		}
	}
	return edges
}

// refLevel is the coincident edges that cross a slab at one height.
type refLevel struct {
	y     [2]rat  // at the slab's left and right
	has   [2]bool // by shape
	above [2]bool // the shape fills the trapezoid above
}

func refSlab(edges []refEdge, left, right rat) (levels []refLevel) {
	type crossing struct {
		y [2]rat
		e *refEdge
	}
	var crossings []crossing
	for i := range edges {
		if e := &edges[i]; e.slope != nil {
			crossings = append(crossings, crossing{[2]rat{e.at(left), e.at(right)}, e})
		}
	}
	order := func(a, b [2]rat) int { return slices.CompareFunc(a[:], b[:], rat.Cmp) }
	slices.SortFunc(crossings, func(a, b crossing) int { return order(a.y, b.y) })
	odd := [2]map[int]bool{{}, {}}
	for i, c := range crossings {
		if i == 0 || order(crossings[i-1].y, c.y) != 0 {
			levels = append(levels, refLevel{y: c.y})
		}
		if in := odd[c.e.shape]; in[c.e.polygon] {
			delete(in, c.e.polygon)
		} else if c.e.polygon > 0 {
			in[c.e.polygon] = true
		}
		level := &levels[len(levels)-1]
		level.has[c.e.shape], level.above = true, [2]bool{len(odd[0]) > 0, len(odd[1]) > 0}
	}
	return levels
}

// refPiece is what one shape has in and around a piece of the plane.
type refPiece struct{ filled, unfilled, on, oddEnds bool }

func (p *refPiece) beside(filled bool) {
	p.filled, p.unfilled = p.filled || filled, p.unfilled || !filled
}

// index is 0 for the interior, 1 for the boundary and 2 for the exterior.
func (p refPiece) index() int {
	switch {
	case p.filled && !p.unfilled:
		return 0
	case p.filled || p.oddEnds:
		return 1
	case p.on:
		return 0
	}
	return 2
}

type refMatrix [9]int // dimensions plus one

func (m *refMatrix) note(p [2]refPiece, dimension int) {
	cell := &m[3*p[0].index()+p[1].index()]
	*cell = max(*cell, dimension+1)
}

func refCuts(edges []refEdge) (xs []rat) {
	for i, e := range edges {
		xs = append(xs, ratOf(e.a.X), ratOf(e.b.X))
		for _, f := range edges[:i] {
			from, to := max(e.a.X, f.a.X), min(e.b.X, f.b.X)
			if from >= to || min(e.a.Y, e.b.Y) > max(f.a.Y, f.b.Y) || min(f.a.Y, f.b.Y) > max(e.a.Y, e.b.Y) || e.slope.Cmp(f.slope) == 0 {
				continue
			}
			if x := quo(sub(f.offset, e.offset), sub(e.slope, f.slope)); x.Cmp(ratOf(from)) > 0 && x.Cmp(ratOf(to)) < 0 {
				xs = append(xs, x)
			}
		}
	}
	return sortedSet(xs)
}

// noteCut classifies the points of a vertical line and the stretches between
// them. Piece 2i+1 is the point at ys[i].
func (m *refMatrix) noteCut(upright []refEdge, slabs [2][]refLevel) {
	var ys []rat
	for _, e := range upright {
		ys = append(ys, ratOf(e.a.Y), ratOf(e.b.Y))
	}
	for side, levels := range slabs {
		for _, level := range levels {
			ys = append(ys, level.y[1-side])
		}
	}
	ys = sortedSet(ys)
	pieces := make([][2]refPiece, 2*len(ys)+1)
	for _, e := range upright {
		for i, to := 2*rank(ys, ratOf(e.a.Y))+1, 2*rank(ys, ratOf(e.b.Y))+1; i <= to; i++ {
			p := &pieces[i][e.shape]
			p.on, p.oddEnds = true, p.oddEnds != e.lineEnd
		}
	}
	for side, levels := range slabs {
		from, filled := 0, [2]bool{}
		for n := 0; n <= len(levels); n++ {
			to, level := len(pieces)-1, refLevel{}
			if n < len(levels) {
				level = levels[n]
				to = 2*rank(ys, level.y[1-side]) + 1
			}
			for k := range 2 {
				for i := from; i <= to; i++ {
					pieces[i][k].beside(filled[k])
				}
				pieces[to][k].on = pieces[to][k].on || level.has[k]
			}
			from, filled = to, level.above
		}
	}
	for i, p := range pieces {
		m.note(p, 1-i%2)
	}
}

func referenceRelate(a, b *sdo.Geometry) string {
	edges := append(refEdges(0, a), refEdges(1, b)...)
	xs := refCuts(edges)
	upright, across := make([][]refEdge, len(xs)), make([][]refEdge, len(xs))
	for _, e := range edges {
		from, to := rank(xs, ratOf(e.a.X)), rank(xs, ratOf(e.b.X))
		if from == to {
			upright[from] = append(upright[from], e)
		}
		for i := from; i < to; i++ {
			across[i] = append(across[i], e)
		}
	}
	m := refMatrix{8: 3}
	var left []refLevel
	for i, x := range xs {
		right := refSlab(across[i], x, xs[min(i+1, len(xs)-1)])
		var below [2]bool
		for _, level := range right {
			var edge, face [2]refPiece
			for k := range 2 {
				edge[k].on = level.has[k]
				edge[k].beside(below[k])
				edge[k].beside(level.above[k])
				face[k].beside(level.above[k])
			}
			m.note(edge, 1)
			m.note(face, 2)
			below = level.above
		}
		m.noteCut(upright[i], [2][]refLevel{left, right})
		left = right
	}
	var text []byte
	for _, cell := range m {
		text = append(text, "F012"[cell])
	}
	return string(text)
}
