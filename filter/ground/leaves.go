package ground

import (
	"math"

	"cartouche/sdo"
)

// compare measures between two leaves: on the chart if it reaches, else from an anchor.
func (m *Measurer) compare(a, b *run) {
	m.focus(&a.box)
	pathA, pathB := m.a.vertices(a), m.b.vertices(b)
	if m.period > 0 && size(a.box)+size(b.box) > m.period/2 || !m.compareOnChart(pathA, pathB, turns(&a.box, &b.box, m.period)) {
		if m.worth(m.bound(&b.box, m.best)) {
			m.compareFar(pathA, pathB)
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
	}
	solve := func(pair int) {
		e, f := edgeOf(a, pair/columns), edgeOf(b, pair%columns)
		square, s, t := c.between(e, f, shift)
		// A wrong scale misplaces the nearest points, which costs the square of the slack.
		if d := math.Sqrt(square); len(a) == 1 && 4*c.slack(d)*c.slack(d)*d < m.tolerance || 2*c.slack(d)*d < m.tolerance {
			from, to := m.site(e.at(s)), m.site(f.at(t))
			m.found(m.link(&from, &to).length)
			return
		}
		m.solveEdges(e, f)
	}
	solve(nearest)
	for pair, square := range squares[:edgeCount(a)*columns] {
		if pair != nearest && m.worth(c.least(math.Sqrt(square))) {
			solve(pair)
		}
	}
	return true
}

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
	var lonLats [2][runLength + 1]sdo.Point
	var gains, moves [2][runLength + 1]float64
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
