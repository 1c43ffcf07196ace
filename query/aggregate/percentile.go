package aggregate

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"cartouche/expr"
	"cartouche/internal/numeric"
	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// orderedSets are the aggregates that take their values from WITHIN GROUP.
var orderedSets = []string{"percentile_cont", "percentile_disc", "mode"}

// ranks settles a function of values in their own order, for which that of the input does not matter.
func (c *call) ranks(result expr.Type, whole func() Whole) error {
	c.Type, c.whole, c.Ordered = result, whole, c.of[0].HasSpellings()
	return nil
}

// settleMedian takes the mean of the two middle numbers, and the lower of two other values.
func settleMedian(c *call) error {
	of := c.of[0].Settled()
	c.Order = []expr.Item{{Node: c.Args[0]}}
	pick := pickDiscrete
	switch {
	case of.IsGeometry():
		return c.noMeasure()
	case of.Type == sdo.Decimal:
		pick = pickMiddleDecimal
	case of.Class == expr.ClassInterval:
		pick = pickBetweenIntervals
	case c.isNumber(0):
		of, pick = expr.Type{Type: sdo.Real, Unit: of.Unit}, pickBetweenNumbers
	}
	return c.ranks(of, ofSome(func(dst *sdo.Column, args []*sdo.Column) error { return pick(dst, args[0], 0.5) }))
}

// ofSome returns a function that is null for no rows. It keeps no memory of its own.
func ofSome(f func(dst *sdo.Column, args []*sdo.Column) error) func() Whole {
	return func() Whole {
		return func(_ context.Context, dst *sdo.Column, args []*sdo.Column) error {
			if args[0].Len() == 0 {
				dst.AppendNull()
				return nil
			}
			return f(dst, args)
		}
	}
}

// picker appends the value that lies a fraction of the way through some sorted ones.
type picker func(dst, sorted *sdo.Column, fraction float64) error

func pickDiscrete(dst, sorted *sdo.Column, fraction float64) error {
	dst.AppendFrom(sorted, max(int(math.Ceil(fraction*float64(sorted.Len())))-1, 0))
	return nil
}

// between returns the two rows around a fraction, and how far it is from the lower.
func between(sorted *sdo.Column, fraction float64) (lower, upper int, share float64) {
	place := float64(fraction * float64(sorted.Len()-1))
	return int(place), int(math.Ceil(place)), place - math.Floor(place)
}

func pickBetweenNumbers(dst, sorted *sdo.Column, fraction float64) error {
	lower, upper, share := between(sorted, fraction)
	low, high := sorted.Float(lower), sorted.Float(upper)
	switch {
	case low == high:
	case math.IsInf(high-low, 0):
		low = float64(low*(1-share)) + float64(high*share)
	case lower != upper:
		low += float64(share * (high - low))
	}
	dst.AppendReal(low)
	return nil
}

func pickBetweenIntervals(dst, sorted *sdo.Column, fraction float64) error {
	lower, upper, share := between(sorted, fraction)
	low, high := expr.IntervalAt(sorted, lower), expr.IntervalAt(sorted, upper)
	gap, err := high.Add(expr.Interval{Months: -low.Months, Days: -low.Days, Micros: -low.Micros})
	if err == nil && share > 0 {
		gap, err = gap.Divide(1 / share)
	}
	if err == nil {
		low, err = low.Add(gap)
	}
	low.AppendTo(dst)
	return err
}

func pickMiddleDecimal(dst, sorted *sdo.Column, _ float64) error {
	lower, upper, _ := between(sorted, 0.5)
	if sdo.CompareDecimals(sorted.BytesAt(lower), sorted.BytesAt(upper)) == 0 {
		dst.AppendFrom(sorted, lower)
		return nil
	}
	var middle, term numeric.Number
	middle.Set(sorted.BytesAt(lower)).Add(term.Set(sorted.BytesAt(upper)))
	middle.Multiply(term.Set([]byte("0.5")))
	return appendNumber(dst, &middle)
}

func settlePercentile(c *call) error {
	of, pick := c.of[0].Settled(), picker(pickDiscrete)
	switch {
	case c.node.Name == "percentile_disc":
	case of.Class == expr.ClassInterval:
		pick = pickBetweenIntervals
	case !c.isNumber(0):
		return c.refuse(0, "numbers or intervals")
	default:
		of, pick = expr.Type{Type: sdo.Real, Unit: of.Unit}, pickBetweenNumbers
	}
	if c.of[1].Class != expr.ClassArray {
		err := c.needNumber(1)
		if err != nil {
			return err
		}
		c.cast(1, realType)
		return c.ranks(of, ofSome(func(dst *sdo.Column, args []*sdo.Column) error { return pick.at(dst, args[0], args[1], 0) }))
	}
	c.cast(1, expr.ArrayOf(realType))
	return c.ranks(expr.ArrayOf(of), ofSome(func(dst *sdo.Column, args []*sdo.Column) error {
		if args[1].IsNull(0) {
			dst.AppendNull()
			return nil
		}
		fractions, picked := &sdo.Column{Type: sdo.Real}, &sdo.Column{Type: of.Type}
		for row := range expr.ReadItems(fractions, args[1].BytesAt(0)) {
			if err := pick.at(picked, args[0], fractions, row); err != nil {
				return err
			}
		}
		appendArray(dst, picked)
		return nil
	}))
}

// at picks by one row of a column of fractions.
func (pick picker) at(dst, sorted, fractions *sdo.Column, row int) error {
	switch fraction := fractions.Reals[row]; {
	case fractions.IsNull(row):
		dst.AppendNull()
		return nil
	case !(fraction >= 0 && fraction <= 1):
		return fmt.Errorf("the percentile %v is not between 0 and 1", fraction)
	default:
		return pick(dst, sorted, fraction)
	}
}

// settleMode takes the commonest value, and the first in order of several.
func settleMode(c *call) error {
	return c.ranks(c.of[0].Settled(), ofSome(func(dst *sdo.Column, args []*sdo.Column) error {
		var key, last []byte
		parts := rowkey.Ascending(nil, args)
		best, longest, start := 0, 0, 0
		for row := range args[0].Len() {
			key, last = rowkey.Append(last[:0], parts, row), key
			if !bytes.Equal(key, last) {
				start = row
			}
			if row-start > longest {
				best, longest = start, row-start
			}
		}
		dst.AppendFrom(args[0], best)
		return nil
	}))
}
