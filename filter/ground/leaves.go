package ground

import (
	"math"
	"math/cmplx"

	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// compare measures between two leaves: on the chart if it reaches, else from an anchor.
func (m *Measurer) compare(a, b *segments.Node) {
	m.focus(&a.Box)
	pathA, pathB := m.a.tree.Run(a), m.b.tree.Run(b)
	if m.Planar() && a.Box.Union(b.Box).Excess() != 0 {
		m.compareExtreme(pathA, pathB)
		m.compareExtreme(pathB, pathA)
	} else if m.period > 0 && size(a.Box)+size(b.Box) > m.period/2 || !m.compareOnChart(pathA, pathB, turns(&a.Box, &b.Box, m.period)) {
		if m.worth(m.bound(&b.Box, m.best)) {
			m.compareFar(pathA, pathB)
		}
	}
}

// compareExtreme measures from a's vertices to b's edges in a plane, with no squares.
func (m *Measurer) compareExtreme(a, b []sdo.Point) {
	for _, p := range a {
		for j := range edgeCount(b) {
			e, n := edgeOf(b, j), 0
			if e.box().Union(sdo.BoxOf([]sdo.Point{p})).Excess() > 1000 { // even differences could overflow
				n = 2
			}
			offset := func(q sdo.Point) complex128 {
				return complex(q.Scaled(-n).X-p.Scaled(-n).X, q.Scaled(-n).Y-p.Scaled(-n).Y)
			}
			near, far := offset(e.from), offset(e.to)
			if cmplx.Abs(far) < cmplx.Abs(near) {
				near, far = far, near
			}
			d, length := cmplx.Abs(near), cmplx.Abs(far-near)
			if turned := near * complex(real(far-near)/length, -imag(far-near)/length); real(turned) < 0 { // so that the edge runs east
				d = math.Abs(imag(turned))
			}
			m.found(math.Ldexp(d, n))
		}
	}
}

// edgeOf returns an edge of a path; a path of one vertex has one edge of no length.
func edgeOf(path []sdo.Point, i int) edge { return edge{path[i], path[min(i+1, len(path)-1)]} }

func edgeCount(path []sdo.Point) int { return max(1, len(path)-1) }

// compareOnChart reports false, having done nothing, if the paths are too far apart for the chart.
func (m *Measurer) compareOnChart(a, b []sdo.Point, shift float64) bool {
	c := m.chart
	if c.reach == 0 {
		return false
	}
	if len(a) == 1 && m.enough > 0 { // a point in a join, which is mostly settled here
		if d := math.Sqrt(c.toPath(a[0], b, shift)); m.settled(d) {
			return true
		}
	}
	squares, least, nearest, columns := &m.squares, math.Inf(1), 0, edgeCount(b)
	for i := range edgeCount(a) {
		for j := range columns {
			square, _, _ := c.between(edgeOf(a, i), edgeOf(b, j), shift)
			if squares[i*columns+j] = square; square < least {
				least, nearest = square, i*columns+j
			}
		}
	}
	switch d := math.Sqrt(least); {
	case m.settled(d):
		return true
	case d > c.reach || c.growth*d > 0.002:
		return false
	case !c.places(d, m.tolerance) && d > 4*(size(sdo.BoxOf(a))+size(sdo.BoxOf(b)))*c.y: // an anchor tells their edges apart better
		return false
	}
	last := edge{from: sdo.Point{X: math.NaN()}}
	join := func(p, q sdo.Point) {
		if way := (edge{p, q}); way != last { // edges that meet at a vertex give it again
			from, to := m.site(p), m.site(q)
			m.found(m.link(&from, &to).length)
			last = way
		}
	}
	solve := func(pair int) {
		e, f := edgeOf(a, pair/columns), edgeOf(b, pair%columns)
		square, s, t := c.between(e, f, shift)
		switch d, turning := math.Sqrt(square), min(e.size(), f.size())/m.radian; {
		case len(a) == 1 && c.places(d, m.tolerance) || 2*c.slack(d)*d < m.tolerance:
			join(e.at(s), f.at(t))
		case c.places(d, m.tolerance) && m.earth.A*turning*turning < m.tolerance: // too short to bow, so an end is nearest
			for _, end := range [...]sdo.Point{e.from, e.to} {
				if square, _, t := c.between(edge{end, end}, f, shift); m.worth(c.least(math.Sqrt(square))) {
					join(end, f.at(t))
				}
			}
			for _, end := range [...]sdo.Point{f.from, f.to} {
				if square, _, s := c.between(edge{end, end}, e, -shift); m.worth(c.least(math.Sqrt(square))) {
					join(e.at(s), end)
				}
			}
		default:
			m.solveEdges(e, f)
		}
	}
	solve(nearest)
	for pair, square := range squares[:edgeCount(a)*columns] {
		if pair != nearest && m.worth(c.least(math.Sqrt(square))) {
			solve(pair)
		}
	}
	return true
}

// places reports whether the chart finds the point of an edge that is nearest to
// a place d away. A wrong scale misplaces it, which costs the square of the slack.
func (c *chart) places(d, tolerance float64) bool { return 4*c.slack(d)*c.slack(d)*d < tolerance }

// settled reports whether a distance on the chart says all that is needed.
func (m *Measurer) settled(d float64) bool {
	c := &m.chart
	if most := d * (1 + c.slack(d)); d <= c.reach && most <= m.enough || m.Planar() {
		m.found(most)
		return true
	}
	return !m.worth(c.least(d))
}

func (m *Measurer) found(d float64) {
	if d < m.best {
		m.best = d
	}
}

// compareFar solves the geodesic between the vertices that look nearest, which
// anchors the bounds there, and then the edges that may still be nearer.
func (m *Measurer) compareFar(a, b []sdo.Point) {
	paths := [2][]sdo.Point{a, b}
	var lonLats [2][segments.RunLength + 1]sdo.Point
	var gains, moves [2][segments.RunLength + 1]float64
	var nearest [2]int
	for end, path := range paths {
		for i, p := range path {
			lonLats[end][i] = m.lonLat(p)
		}
	}
	rank := func() {
		for end, path := range paths {
			for i, p := range lonLats[end][:len(path)] {
				gains[end][i], moves[end][i] = m.anchor.change(end, &sdo.Box{MinX: p.X, MinY: p.Y, MaxX: p.X, MaxY: p.Y})
				if i == 0 || gains[end][i] < gains[end][nearest[end]] {
					nearest[end] = i
				}
			}
		}
	}
	rank()
	for solved, round := [2]int{-1, -1}, 0; solved != nearest && round < 2; round++ {
		from, to := m.siteAt(lonLats[0][nearest[0]]), m.siteAt(lonLats[1][nearest[1]])
		m.found(m.anchor.set(m.Space, &from, &to).length)
		solved = nearest
		rank()
	}
	anchor := m.anchor
	along := func(end, i int) (gain, moved float64) {
		next := min(i+1, len(paths[end])-1)
		gain, moved = min(gains[end][i], gains[end][next]), max(moves[end][i], moves[end][next])
		p, q := lonLats[end][i], lonLats[end][next]
		if math.Abs(q.X-p.X) > 90 || math.Abs(p.X-anchor.ends[end].at.X) > 90 && math.Abs(q.X-p.X) > 1 {
			return 0, math.Inf(1) // its ends may be counted in different turns
		}
		if m.toLonLat != nil { // it is not quite straight in degrees
			e := edgeOf(paths[end], i)
			turning := greater(norm(q.X-p.X, q.Y-p.Y)*degree, e.size()/m.radian)
			bow := turning * turning / 2
			if turning > arc {
				return 0, math.Inf(1)
			}
			return gain - bow*m.earth.A, moved + bow/degree
		}
		return gain, moved
	}
	for i := range edgeCount(a) {
		gainA, movedA := along(0, i)
		for j := range edgeCount(b) {
			gainB, movedB := along(1, j)
			if least, _ := anchor.after(m.Space, gainA+gainB, movedA, movedB); m.worth(least) {
				m.solveEdges(edgeOf(a, i), edgeOf(b, j))
			}
		}
	}
}
