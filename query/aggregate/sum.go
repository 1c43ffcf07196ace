package aggregate

import (
	"encoding/binary"
	"errors"

	"cartouche/expr"
	"cartouche/internal/decimal"
	"cartouche/internal/numeric"
	"cartouche/sdo"
)

var errIntegerSum = errors.New("too large for an integer: sum it with cast(… as decimal)")

// newCount counts the rows whose arguments, if any, are not null.
func newCount() Accumulator {
	return &fold[int64]{
		add: func(counts []int64, groups []uint32, in Input) {
			mayBeNull := false
			for _, arg := range in.Args {
				mayBeNull = mayBeNull || len(arg.Nulls) > 0 || !arg.Shapes.OnlyPoints()
			}
			switch {
			case mayBeNull:
				for i, group := range groups {
					if !anyNull(in.Args, in.First+i) {
						counts[group]++
					}
				}
			case len(counts) == 1:
				counts[0] += int64(len(groups))
			default:
				for _, group := range groups {
					counts[group]++
				}
			}
		},
		merge: func(to, from *int64) { *to += *from },
		finish: func(dst *sdo.Column, count *int64) error {
			dst.AppendInt(*count)
			return nil
		},
	}
}

func anyNull(args []*sdo.Column, row int) bool {
	for _, arg := range args {
		if arg.IsNull(row) {
			return true
		}
	}
	return false
}

// total says what is made of a sum.
type total uint8

const (
	sumOrNull total = iota // of no values
	sumOrZero
	mean
)

func (t total) isNull(n int64) bool { return n == 0 && t != sumOrZero }

// newSum adds up numbers of a type. Integers give a result of whichever type it is put in.
func newSum(of sdo.Type, t total) Accumulator {
	switch of {
	case sdo.Real:
		return newRealSum(t)
	case sdo.Decimal:
		return newDecimalSum(t)
	}
	return newIntegerSum(t)
}

func newRealSum(t total) Accumulator {
	return &fold[realSum]{
		add: func(sums []realSum, groups []uint32, in Input) {
			nulls, values := in.nullsOf(0), in.Args[0].Reals[in.First:][:len(groups)]
			marked := min(len(nulls), len(values))
			for i, null := range nulls[:marked] {
				if !null {
					sums[groups[i]].add(values[i])
				}
			}
			addEach(sums, groups[marked:], values[marked:])
		},
		merge: (*realSum).merge,
		finish: func(dst *sdo.Column, s *realSum) error {
			switch {
			case t.isNull(s.n):
				dst.AppendNull()
			case t == mean:
				dst.AppendReal(s.float() / float64(s.n))
			default:
				dst.AppendReal(s.float())
			}
			return nil
		},
	}
}

type integerSum struct {
	sum int128
	n   int64
}

func newIntegerSum(t total) Accumulator {
	var exact decimalSum
	var text []byte
	return &fold[integerSum]{
		add: func(sums []integerSum, groups []uint32, in Input) {
			nulls := in.nullsOf(0)
			for i, v := range in.Args[0].Ints[in.First:][:len(groups)] {
				if !isNull(nulls, i) {
					s := &sums[groups[i]]
					s.sum.addInt(v)
					s.n++
				}
			}
		},
		merge: func(to, from *integerSum) {
			to.sum.add(from.sum)
			to.n += from.n
		},
		finish: func(dst *sdo.Column, s *integerSum) error {
			switch {
			case t.isNull(s.n):
				dst.AppendNull()
			case dst.Type == sdo.Real:
				dst.AppendReal(s.sum.float() / float64(s.n))
			case dst.Type == sdo.Decimal:
				text = s.sum.appendText(text[:0])
				exact.sum.Set(text)
				exact.n = s.n
				return exact.finish(dst, t)
			case !s.sum.fits():
				return errIntegerSum
			default:
				dst.AppendInt(int64(s.sum.low))
			}
			return nil
		},
	}
}

func (x int128) appendText(dst []byte) []byte {
	if x.fits() {
		return decimal.AppendInt(dst, int64(x.low))
	}
	return x.big().Append(dst, 10)
}

type decimalSum struct {
	sum numeric.Number
	n   int64
	// tooLarge says that a part of the sum could not be saved.
	tooLarge bool
}

func newDecimalSum(t total) Accumulator {
	var term numeric.Number
	return &fold[decimalSum]{
		add: func(sums []decimalSum, groups []uint32, in Input) {
			values := in.Args[0]
			for i, group := range groups {
				if !values.IsNull(in.First + i) {
					sums[group].add(term.Set(values.BytesAt(in.First + i)))
				}
			}
		},
		merge:  (*decimalSum).merge,
		finish: func(dst *sdo.Column, s *decimalSum) error { return s.finish(dst, t) },
		save:   func(dst []byte, s *decimalSum) []byte { return s.save(dst) },
		load:   func(s *decimalSum, saved []byte) { s.load(saved) },
	}
}

func (s *decimalSum) add(term *numeric.Number) {
	s.sum.Add(term)
	s.n++
}

// merge adds a copy, since adding may rescale the term.
func (s *decimalSum) merge(other *decimalSum) {
	s.sum.Add(other.copy())
	s.n += other.n
	s.tooLarge = s.tooLarge || other.tooLarge
}

func (s *decimalSum) copy() *numeric.Number {
	sum := new(numeric.Number)
	sum.Add(&s.sum)
	return sum
}

// save appends the count and then the sum, whose text is empty if it is too large.
func (s *decimalSum) save(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(s.n))
	dst = append(dst, 0, 0, 0, 0)
	start := len(dst)
	if !s.tooLarge {
		dst, _ = s.sum.Append(dst)
	}
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func (s *decimalSum) load(saved []byte) (rest []byte) {
	text, rest := cutSized(saved[8:])
	s.n, s.tooLarge = int64(binary.LittleEndian.Uint64(saved)), len(text) == 0
	s.sum.Set(text)
	return rest
}

func (s *decimalSum) finish(dst *sdo.Column, t total) error {
	switch {
	case s.tooLarge:
		return numeric.ErrTooLarge
	case t.isNull(s.n):
		dst.AppendNull()
		return nil
	case t == mean:
		quotient := s.copy()
		quotient.Divide(new(numeric.Number).SetInt(s.n))
		return appendNumber(dst, quotient)
	}
	return appendNumber(dst, &s.sum)
}

func appendNumber(dst *sdo.Column, x *numeric.Number) (err error) {
	dst.Bytes, err = x.Append(dst.Bytes)
	dst.EndValue()
	return err
}

var errIntervalSum = errors.New("the sum is too long for an interval")

type intervalSum struct {
	micros          int128
	months, days, n int64
}

func newIntervalSum(t total) Accumulator {
	return &fold[intervalSum]{
		add: func(sums []intervalSum, groups []uint32, in Input) {
			nulls := in.nullsOf(0)
			for i, group := range groups {
				if isNull(nulls, i) {
					continue
				}
				s, v := &sums[group], expr.IntervalAt(in.Args[0], in.First+i)
				s.micros.addInt(v.Micros)
				s.months, s.days, s.n = s.months+int64(v.Months), s.days+int64(v.Days), s.n+1
			}
		},
		merge: func(to, from *intervalSum) {
			to.micros.add(from.micros)
			to.months, to.days, to.n = to.months+from.months, to.days+from.days, to.n+from.n
		},
		finish: func(dst *sdo.Column, s *intervalSum) (err error) {
			sum := expr.Interval{Months: int32(s.months), Days: int32(s.days), Micros: int64(s.micros.low)}
			switch {
			case s.n == 0:
				dst.AppendNull()
				return nil
			case !s.micros.fits() || int64(sum.Months) != s.months || int64(sum.Days) != s.days:
				return errIntervalSum
			case t == mean:
				sum, err = sum.Divide(float64(s.n))
			}
			sum.AppendTo(dst)
			return err
		},
	}
}
