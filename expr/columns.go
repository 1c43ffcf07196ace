package expr

import (
	"math"
	"math/bits"
	"slices"

	"cartouche/sdo"
)

// A columnsFunc is a short cut for an operation that is null if any argument is. It computes all n
// rows of s.in in one loop, or reports false, for instance at an overflow, and so leaves them to the
// operation's rowFunc. For a result of a fixed size it may take a null for the zero that it holds.
type columnsFunc func(s *step, n int) bool

// withColumns gives a short cut to a term that rowwise or stateful has just made.
func (t *term) withColumns(compute columnsFunc) *term {
	t.columns = compute
	return t
}

// byColumns tries the short cut.
func (s *step) byColumns(n int, nulls bool) bool {
	if !s.columns(s, n) {
		s.out.Reset()
		return false
	}
	if nulls && isFixedSize(s.typ) {
		s.spreadNulls(n)
	}
	return true
}

// spreadNulls makes null the results of a fixed size that have a null argument.
func (s *step) spreadNulls(n int) {
	nulls := s.outNulls(n)
	for _, in := range s.in {
		if !in.mayBeNull() {
			continue
		}
		for i := range nulls {
			if in.null(i) {
				s.setNull(i)
			}
		}
	}
}

// outNulls gives the result a mark for each of n rows.
func (s *step) outNulls(n int) []bool {
	s.out.Nulls = append(s.out.Nulls, make([]bool, n-len(s.out.Nulls))...)
	return s.out.Nulls
}

// setNull makes null a result of a fixed size, after outNulls.
func (s *step) setNull(i int) {
	s.out.Nulls[i] = true
	if s.typ == sdo.Real {
		s.out.Reals[i] = 0
	} else {
		s.out.Ints[i] = 0
	}
}

func (s *step) outInts(n int) []int64 {
	s.out.Ints = slices.Grow(s.out.Ints[:0], n)[:n]
	return s.out.Ints
}

func (s *step) outReals(n int) []float64 {
	s.out.Reals = slices.Grow(s.out.Reals[:0], n)[:n]
	return s.out.Reals
}

// ints returns the values of argument k in the order of the rows in hand.
func (s *step) ints(k int) []int64 {
	return inOrder(s.in[k].Ints, s.in[k].at, s.every, &s.operands[k].gathered.ints)
}

func (s *step) reals(k int) []float64 {
	return inOrder(s.in[k].Reals, s.in[k].at, s.every, &s.operands[k].gathered.reals)
}

// inOrder returns a column whose first rows are argument k for the rows in hand.
func (s *step) inOrder(k int) *sdo.Column {
	in, copied := s.in[k], &s.operands[k].gathered.column
	if len(in.at) == 0 || &in.at[0] == &s.every[0] {
		return in.Column
	}
	copied.Reset()
	copied.Type = in.Type
	for i := range in.at {
		in.appendTo(copied, i)
	}
	return copied
}

// gathered is memory for a step's values in the order of the rows in hand.
type gathered struct {
	ints   []int64
	reals  []float64
	points []sdo.Point
	column sdo.Column
}

// inOrder returns the values at some places. They are copied only if those are not 0, 1, 2, ….
func inOrder[T any](values []T, at, every []int32, scratch *[]T) []T {
	if len(at) == 0 || &at[0] == &every[0] {
		return values[:len(at)]
	}
	out := slices.Grow((*scratch)[:0], len(at))[:len(at)]
	for i, row := range at {
		out[i] = values[row]
	}
	*scratch = out
	return out
}

// integerColumns is + - * / or %, where / drops the fraction. An int4 must stay one.
func integerColumns(sign byte) columnsFunc {
	return func(s *step, n int) bool {
		a, b, out := s.ints(0)[:n], s.ints(1)[:n], s.outInts(n)
		var overflow int64 // its top bit
		switch sign {
		case '+':
			for i := range out {
				out[i] = a[i] + b[i]
				overflow |= (a[i] ^ out[i]) & (b[i] ^ out[i])
			}
		case '-':
			for i := range out {
				out[i] = a[i] - b[i]
				overflow |= (a[i] ^ b[i]) & (a[i] ^ out[i])
			}
		case '*':
			for i := range out {
				product, fits := multiplied(a[i], b[i])
				out[i], overflow = product, overflow|(truth(fits)-1)
			}
		default:
			for i := range out {
				switch {
				case b[i] <= 0:
					overflow |= truth(s.anyNull(i)) - 1
				case sign == '/':
					out[i] = a[i] / b[i]
				default:
					out[i] = a[i] % b[i]
				}
			}
		}
		return overflow >= 0 && (s.class != ClassInt4 || fitInt4(out))
	}
}

func multiplied(a, b int64) (product int64, fits bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(low), int64(high)-(a>>63&b)-(b>>63&a) == int64(low)>>63
}

func fitInt4(values []int64) bool {
	var differing int64
	for _, v := range values {
		differing |= v ^ int64(int32(v))
	}
	return differing == 0
}

// realColumns is + - * or /.
func realColumns(sign byte) columnsFunc {
	return func(s *step, n int) bool {
		a, b, out := s.reals(0)[:n], s.reals(1)[:n], s.outReals(n)
		switch sign {
		case '+':
			for i := range out {
				out[i] = a[i] + b[i]
			}
		case '-':
			for i := range out {
				out[i] = a[i] - b[i]
			}
		case '*':
			for i := range out {
				out[i] = a[i] * b[i]
			}
		default:
			for i := range out {
				out[i] = a[i]/b[i] + 0
			}
		}
		return s.allFinite(out)
	}
}

// allFinite reports whether each result is a finite number, or has a null argument.
func (s *step) allFinite(out []float64) bool {
	for i, v := range out {
		if !finite(v) && !s.anyNull(i) {
			return false
		}
	}
	return true
}

func integersToReals(s *step, n int) bool {
	out := s.outReals(n)
	for i, v := range s.ints(0) {
		out[i] = float64(v)
	}
	return true
}

// realsToIntegers rounds halves to the even number, or else away from zero.
func realsToIntegers(toEven bool) columnsFunc {
	return func(s *step, n int) bool {
		out := s.outInts(n)
		for i, v := range s.reals(0) {
			switch {
			case !(math.Abs(v) < 1<<62):
				return false
			case toEven:
				out[i] = int64(math.RoundToEven(v))
			default:
				out[i] = int64(math.Round(v))
			}
		}
		return s.class != ClassInt4 || fitInt4(out)
	}
}

// sameIntegers copies integers, if they fit.
func sameIntegers(s *step, n int) bool {
	copy(s.outInts(n), s.ints(0))
	return s.class != ClassInt4 || fitInt4(s.out.Ints)
}

func negatedTruths(s *step, n int) bool {
	out := s.outInts(n)
	for i, v := range s.ints(0) {
		out[i] = truth(v == 0)
	}
	return true
}

// compareColumns gives one of the results for less, equal and greater.
func compareColumns(results [3]int64) columnsFunc {
	return func(s *step, n int) bool {
		a, b, out := s.in[0], s.in[1], s.outInts(n)
		switch fixed := s.operands[1].known() && a.Type == b.Type; {
		case fixed && a.Type.InInts():
			compareWith(out, s.ints(0), b.Ints[0], results)
		case fixed && a.Type == sdo.Real && !math.IsNaN(b.Reals[0]):
			compareWith(out, s.reals(0), b.Reals[0], results)
		case a.Type.InInts() && b.Type.InInts():
			x, y := s.ints(0)[:n], s.ints(1)[:n]
			for i := range out {
				out[i] = results[truth(x[i] >= y[i])+truth(x[i] > y[i])]
			}
		case a.Type == sdo.Real && b.Type == sdo.Real:
			x, y := s.reals(0)[:n], s.reals(1)[:n]
			for i := range out {
				out[i] = results[truth(x[i] >= y[i])+truth(x[i] > y[i])]
				if x[i] != x[i] || y[i] != y[i] {
					out[i] = results[1+orderReals(x[i], y[i])]
				}
			}
		case a.Type.InBytes() && a.Type != sdo.Decimal && results[0] == results[2]:
			for i := range out {
				out[i] = results[truth(string(a.bytes(i)) == string(b.bytes(i)))]
			}
		default:
			for i := range out {
				out[i] = results[1+order(a.Column, int(a.at[i]), b.Column, int(b.at[i]))]
			}
		}
		return true
	}
}

// compareWith takes NaN for greater than the constant.
func compareWith[T int64 | float64](out []int64, values []T, constant T, results [3]int64) {
	less, equal, greater := results[0], results[1], results[2]
	for i, v := range values[:len(out)] {
		out[i] = greater ^ truth(v <= constant)&(greater^equal) ^ truth(v < constant)&(equal^less)
	}
}
