package geodesic

// series holds the coefficients of sin 2σ, sin 4σ and so on. The equation
// numbers below are those of Karney's paper.
type series [6]float64

// at sums the series by Clenshaw's recurrence.
func (s *series) at(sigma angle) float64 {
	twice := 2 * (sigma.cos - sigma.sin) * (sigma.cos + sigma.sin)
	var b1, b2 float64
	for k := len(s) - 1; k >= 0; k-- {
		b1, b2 = s[k]+twice*b1-b2, b1
	}
	return 2 * sigma.sin * sigma.cos * b1
}

// distanceSeries gives the distance from the arc: equations 17 and 18.
func distanceSeries(eps float64) (scale float64, terms series) {
	e2 := eps * eps
	e4 := e2 * e2
	return (1 + e2*(1./4+e2*(1./64+e2/256))) / (1 - eps), series{
		eps * (-1./2 + e2*(3./16-e2/32)), e2 * (-1./16 + e2*(1./32-e2*9/2048)), eps * e2 * (-1./48 + e2*3/256),
		e4 * (-5./512 + e2*3/512), eps * e4 * (-7. / 1280), e2 * e4 * (-7. / 2048)}
}

// arcSeries gives the arc from the distance: equation 21.
func arcSeries(eps float64) series {
	e2 := eps * eps
	e4 := e2 * e2
	return series{eps * (1./2 + e2*(-9./32+e2*205/1536)), e2 * (5./16 + e2*(-37./96+e2*1335/4096)), eps * e2 * (29./96 - e2*75/128),
		e4 * (539./1536 - e2*2391/2560), eps * e4 * (3467. / 7680), e2 * e4 * (38081. / 61440)}
}

// expandLongitude works the third flattening into equations 24 and 25.
func (e *Ellipsoid) expandLongitude(n float64) {
	e.a3 = [6]float64{1, (n - 1) / 2, (3*n*n - n - 2) / 8, -(n*n + 3*n + 1) / 16, -(2*n + 3) / 64, -3. / 128}
	e.c3 = [5][5]float64{
		{(1 - n) / 4, (1 - n*n) / 8, (3 + 3*n - n*n) / 64, (5 + 2*n) / 128, 3. / 128},
		{(2 - 3*n + n*n) / 32, (3 - 2*n - 3*n*n) / 64, (3 + n) / 128, 5. / 256},
		{(5 - 9*n + 5*n*n) / 192, (9 - 10*n) / 384, 7. / 512},
		{(7 - 14*n) / 512, 7. / 512},
		{21. / 2560}}
}

// lag returns how far the longitude falls behind the auxiliary sphere's over
// an arc that stops at end.
func (e *Ellipsoid) lag(l *line, arc float64, end angle) float64 {
	var terms series
	power := 1.0
	for k := range e.c3 {
		power *= l.eps
		terms[k] = power * polynomial(e.c3[k][:5-k], l.eps)
	}
	return e.F * l.node.sin * polynomial(e.a3[:], l.eps) * (arc + terms.at(end) - terms.at(l.sigma))
}

// polynomial evaluates coefficients that are listed from the constant up.
func polynomial(coefficients []float64, x float64) (sum float64) {
	for k := len(coefficients) - 1; k >= 0; k-- {
		sum = sum*x + coefficients[k]
	}
	return sum
}
