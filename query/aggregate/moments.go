package aggregate

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"cartouche/internal/numeric"
	"cartouche/sdo"
)

// spread is one of the measures of how far values lie apart.
type spread struct{ sample, root bool }

// divisor returns what the sum of squared deviations is divided by.
func (s spread) divisor(n int64) int64 {
	if s.sample {
		return n - 1
	}
	return n
}

// moments is the sum of some reals and of their squares. Both are so nearly exact
// that the textbook formulas lose nothing by cancelling.
type moments struct{ sum, squares realSum }

func (m *moments) add(v float64) {
	m.sum.add(v)
	m.squares.addProduct(v, v)
}

func (m *moments) merge(other *moments) {
	m.sum.merge(&other.sum)
	m.squares.merge(&other.squares)
}

// deviations returns the sum of the squares of the values' distances from their mean.
func (m *moments) deviations() float64 { return max(0, centred(&m.squares, &m.sum, &m.sum)) }

// centred returns the sum of (x - mean x)(y - mean y), from the sums of xy, x and y.
func centred(products, x, y *realSum) float64 {
	if products.endless|x.endless|y.endless != 0 {
		return math.NaN()
	}
	n := new(big.Float).SetInt64(x.n)
	v, correction := products.exact(), x.exact()
	v.Mul(v, n).Sub(v, correction.Mul(correction, y.exact()))
	result, _ := v.Quo(v, n).Float64()
	return result
}

func newRealSpread(s spread) Accumulator {
	return &fold[moments]{
		add: func(states []moments, groups []uint32, in Input) {
			nulls := in.nullsOf(0)
			for i, v := range in.Args[0].Reals[in.First:][:len(groups)] {
				if !isNull(nulls, i) {
					states[groups[i]].add(v)
				}
			}
		},
		merge: (*moments).merge,
		finish: func(dst *sdo.Column, m *moments) error {
			switch divisor := float64(s.divisor(m.sum.n)); {
			case divisor < 1:
				dst.AppendNull()
			case s.root:
				dst.AppendReal(math.Sqrt(m.deviations() / divisor))
			default:
				dst.AppendReal(m.deviations() / divisor)
			}
			return nil
		},
	}
}

// decimalMoments is moments for decimals.
type decimalMoments struct{ sum, squares decimalSum }

// newDecimalSpread takes integers or decimals, and gives the digits that PostgreSQL does.
func newDecimalSpread(s spread) Accumulator {
	var term, factor numeric.Number
	var text []byte
	return &fold[decimalMoments]{
		add: func(states []decimalMoments, groups []uint32, in Input) {
			for i, group := range groups {
				if in.Args[0].IsNull(in.First + i) {
					continue
				}
				text = in.Args[0].AppendText(text[:0], in.First+i)
				states[group].sum.add(term.Set(text))
				term.Set(text).Multiply(factor.Set(text))
				states[group].squares.add(&term)
			}
		},
		merge: func(to, from *decimalMoments) {
			to.sum.merge(&from.sum)
			to.squares.merge(&from.squares)
		},
		finish: func(dst *sdo.Column, m *decimalMoments) error { return m.finish(dst, s) },
		save:   func(dst []byte, m *decimalMoments) []byte { return m.squares.save(m.sum.save(dst)) },
		load:   func(m *decimalMoments, saved []byte) { m.squares.load(m.sum.load(saved)) },
	}
}

func (m *decimalMoments) finish(dst *sdo.Column, s spread) error {
	n := m.sum.n
	if m.sum.tooLarge || m.squares.tooLarge {
		return numeric.ErrTooLarge
	}
	if s.divisor(n) < 1 {
		dst.AppendNull()
		return nil
	}
	v, correction := m.squares.copy(), m.sum.copy()
	v.Multiply(new(numeric.Number).SetInt(n))
	correction.Multiply(m.sum.copy())
	v.Subtract(correction)
	if v.IsZero() {
		dst.AppendString("0")
		return nil
	}
	divisor := new(numeric.Number).SetInt(n)
	divisor.Multiply(new(numeric.Number).SetInt(s.divisor(n)))
	v.Divide(divisor)
	if !s.root {
		return appendNumber(dst, v)
	}
	variance, err := v.Append(nil)
	dst.AppendDecimal(root(variance))
	return err
}

// root returns the square root of a decimal, rounded to as many places as that has.
func root(decimal []byte) []byte {
	if !sdo.IsFiniteDecimal(decimal) {
		return decimal
	}
	_, whole, fraction := sdo.SplitDecimal(decimal)
	units, _ := new(big.Int).SetString(string(whole)+string(fraction)+strings.Repeat("0", len(fraction)), 10)
	twice := units.Sqrt(units.Lsh(units, 2))
	return fmt.Appendf(nil, "%de-%d", twice.Rsh(twice.Add(twice, big.NewInt(1)), 1), len(fraction))
}

// pairMoments is the sums over pairs (y, x) that regression needs.
type pairMoments struct {
	x, y     moments
	products realSum
}

// regression has what each of its functions is made of, as PostgreSQL's manual names it.
type regression struct{ n, sx, sy, sxx, syy, sxy float64 }

// regressions gives each function of at least one pair, and whether it is defined.
var regressions = map[string]func(r regression) (float64, bool){
	"covar_pop":      func(r regression) (float64, bool) { return r.sxy / r.n, true },
	"covar_samp":     func(r regression) (float64, bool) { return r.sxy / (r.n - 1), r.n > 1 },
	"corr":           func(r regression) (float64, bool) { return r.correlation(), r.sxx != 0 && r.syy != 0 },
	"regr_avgx":      func(r regression) (float64, bool) { return r.sx / r.n, true },
	"regr_avgy":      func(r regression) (float64, bool) { return r.sy / r.n, true },
	"regr_sxx":       func(r regression) (float64, bool) { return r.sxx, true },
	"regr_syy":       func(r regression) (float64, bool) { return r.syy, true },
	"regr_sxy":       func(r regression) (float64, bool) { return r.sxy, true },
	"regr_slope":     func(r regression) (float64, bool) { return r.sxy / r.sxx, r.sxx != 0 },
	"regr_intercept": func(r regression) (float64, bool) { return (r.sy - r.sx*r.sxy/r.sxx) / r.n, r.sxx != 0 },
	"regr_r2": func(r regression) (float64, bool) {
		if r.syy == 0 {
			return 1, r.sxx != 0
		}
		return r.sxy * r.sxy / (r.sxx * r.syy), r.sxx != 0
	},
}

func (r regression) correlation() float64 {
	scale := math.Sqrt(r.sxx * r.syy)
	if scale == 0 || math.IsInf(scale, 0) { // the product is out of range
		scale = math.Sqrt(r.sxx) * math.Sqrt(r.syy)
	}
	return min(max(r.sxy/scale, -1), 1)
}

func newRegression(result func(regression) (float64, bool)) Accumulator {
	return &fold[pairMoments]{
		add: func(states []pairMoments, groups []uint32, in Input) {
			for i, group := range groups {
				if row := in.First + i; !anyNull(in.Args[:2], row) {
					s, y, x := &states[group], in.Args[0].Reals[row], in.Args[1].Reals[row]
					s.x.add(x)
					s.y.add(y)
					s.products.addProduct(x, y)
				}
			}
		},
		merge: func(to, from *pairMoments) {
			to.x.merge(&from.x)
			to.y.merge(&from.y)
			to.products.merge(&from.products)
		},
		finish: func(dst *sdo.Column, s *pairMoments) error {
			v, defined := 0.0, false
			if x, y := &s.x.sum, &s.y.sum; x.n > 0 {
				v, defined = result(regression{float64(x.n), x.float(), y.float(), s.x.deviations(), s.y.deviations(), centred(&s.products, x, y)})
			}
			if defined {
				dst.AppendReal(v)
			} else {
				dst.AppendNull()
			}
			return nil
		},
	}
}
