package dxf

import "slices"

const (
	maxDegree    = 25
	stepsPerSpan = 16 // segments between two knots, or two fit points
)

// spline draws a NURBS curve or, if it has no control points, a smooth curve
// through its fit points.
func (p *pen) spline(e entity, degree, weightCode int, closed bool) {
	var controls, fits []vector
	var knots, weights []float64
	for _, t := range e {
		points := &controls
		if t.code%10 == 1 {
			points = &fits
		}
		switch n := len(*points); {
		case t.code == 40:
			knots = append(knots, t.number)
		case t.code == weightCode:
			weights = append(weights, t.number)
		case t.code == 10, t.code == 11:
			*points = append(*points, vector{x: t.number})
		case n > 0 && (t.code == 20 || t.code == 21):
			(*points)[n-1].y = t.number
		case n > 0 && (t.code == 30 || t.code == 31):
			(*points)[n-1].z = t.number
		}
	}
	if len(weights) != len(controls) {
		weights = slices.Repeat([]float64{1}, len(controls))
	}
	p.curved = true
	switch {
	case len(controls) == 0 && len(fits) > 0:
		if closed {
			fits = append(fits, fits[0])
		}
		p.interpolate(slices.Compact(fits))
	case degree < 1 || degree > maxDegree || len(controls) <= degree || len(knots) != len(controls)+degree+1 ||
		!slices.IsSorted(knots):
		p.reject("a spline of degree %d cannot have these %d control points and %d knots",
			degree, len(controls), len(knots))
	default:
		steps := stepsPerSpan
		if degree == 1 {
			steps = 1
		}
		first := 0
		for span := degree; span < len(controls); span++ {
			from, to := knots[span], knots[span+1]
			for i := first; i <= steps && from < to; i, first = i+1, 1 {
				share := float64(i) / float64(steps)
				p.add(deBoor(controls[span-degree:span+1], weights[span-degree:], knots[span-degree:],
					from*(1-share)+to*share))
			}
		}
	}
}

// deBoor evaluates the span of a rational B-spline that these control points shape.
func deBoor(controls []vector, weights, knots []float64, at float64) vector {
	var points [maxDegree + 1]vector
	var masses [maxDegree + 1]float64
	degree := len(controls) - 1
	for i, c := range controls {
		points[i], masses[i] = c.times(weights[i]), weights[i]
	}
	for round := 1; round <= degree; round++ {
		for i := degree; i >= round; i-- {
			share := (at - knots[i]) / (knots[i+degree+1-round] - knots[i])
			points[i] = points[i-1].times(1 - share).plus(points[i].times(share))
			masses[i] = masses[i-1]*(1-share) + masses[i]*share
		}
	}
	return points[degree].times(1 / masses[degree])
}

// interpolate draws the natural cubic spline through points, by chord length.
func (p *pen) interpolate(points []vector) {
	n := len(points)
	chord := func(i int) float64 { return points[i+1].minus(points[i]).length() }
	slope := func(i int) vector { return points[i+1].minus(points[i]).times(1 / chord(i)) }
	bends, factors := make([]vector, n), make([]float64, n) // second derivatives, by a tridiagonal solve
	for i := 1; i < n-1; i++ {
		pivot := 2*(chord(i-1)+chord(i)) - chord(i-1)*factors[i-1]
		factors[i] = chord(i) / pivot
		bends[i] = slope(i).minus(slope(i - 1)).times(6).minus(bends[i-1].times(chord(i - 1))).times(1 / pivot)
	}
	for i := n - 2; i > 0; i-- {
		bends[i] = bends[i].minus(bends[i+1].times(factors[i]))
	}
	for i := range n - 1 {
		for step := range stepsPerSpan {
			b := float64(step) / stepsPerSpan
			a, sixth := 1-b, chord(i)*chord(i)/6
			p.add(points[i].times(a).plus(points[i+1].times(b)).plus(bends[i].times((a*a*a - a) * sixth)).plus(bends[i+
				1].times((b*b*b - b) * sixth)))
		}
	}
	p.add(points[n-1])
}
