package proximity

import (
	"math"

	"cartouche/filter/internal/edges"
	"cartouche/sdo"
)

// Frechet returns the discrete Fréchet distance: the shortest leash with which two walkers can step
// through the vertices of a and b, and never back. Each edge counts as equal pieces, as for Hausdorff.
func (f *Finder) Frechet(a, b []sdo.Point, fraction float64) (distance float64, err error) {
	defer edges.Catch(&err)
	f.watch.Context, f.budget = f.Context, 0
	pieces := piecesOf(fraction, len(a)+len(b))
	a, b = divided(a, pieces), divided(b, pieces)
	// The pairs that a short leash reaches are few, so the leash is lengthened until it will do.
	leash := max(edges.Square(a[0], b[0]), edges.Square(a[len(a)-1], b[len(b)-1]))
	rows := [2][]float64{make([]float64, len(b)), make([]float64, len(b))}
	for {
		square, arrived := f.walk(a, b, leash, rows)
		if arrived || square == math.Inf(1) {
			return math.Sqrt(square), nil
		}
		leash = max(4*leash, square)
	}
}

// walk returns the least square of a leash, if that is within a limit, and else the least
// square that it would have to allow to get any further.
func (f *Finder) walk(a, b []sdo.Point, limit float64, rows [2][]float64) (square float64, arrived bool) {
	refused := math.Inf(1)
	before, row := rows[0], rows[1]
	from, to := 0, 0 // the columns of before that are set
	for i, p := range a {
		first, last, left := -1, -1, math.Inf(1)
		if i == 0 {
			left = 0
		}
		for j := from; j < len(b) && (j <= to || left <= limit); j++ {
			if j < to {
				left = min(left, before[j])
			}
			if j > from && j <= to {
				left = min(left, before[j-1])
			}
			if left = max(left, edges.Square(p, b[j])); left > limit {
				refused, left = min(refused, left), math.Inf(1)
			} else if last = j; first < 0 {
				first = j
			}
			row[j] = left
		}
		if first < 0 {
			return refused, false
		}
		f.watch.Spend(1 + (max(last, to)-from)/64)
		f.budget.Spend(max(last, to)-from, "simplify the lines first, and let them run the same way")
		before, row, from, to = row, before, first, last+1
	}
	if to < len(b) {
		return refused, false
	}
	return before[to-1], true
}
