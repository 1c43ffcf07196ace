package expr

import (
	"encoding/binary"
	"errors"
	"math"

	"cartouche/sdo"
)

// Interval is a length of time, in PostgreSQL's three parts. A Binary column holds it in 16 bytes.
type Interval struct {
	Months, Days int32
	Micros       int64
}

const (
	intervalSize = 16
	// daysPerMonth is what a month counts as where intervals are compared or divided.
	daysPerMonth = 30
)

var errIntervalRange = errors.New("the interval is out of range")

// IntervalAt returns a row, which is not null, of a column of intervals.
func IntervalAt(c *sdo.Column, row int) Interval {
	b := c.Bytes[c.Ends[row]-intervalSize:][:intervalSize]
	first := binary.LittleEndian.Uint64(b)
	return Interval{Months: int32(first), Days: int32(first >> 32), Micros: int64(binary.LittleEndian.Uint64(b[8:]))}
}

// AppendTo adds the interval to a column.
func (v Interval) AppendTo(c *sdo.Column) {
	c.Bytes = binary.LittleEndian.AppendUint64(c.Bytes, uint64(uint32(v.Months))|uint64(v.Days)<<32)
	c.Bytes = binary.LittleEndian.AppendUint64(c.Bytes, uint64(v.Micros))
	c.EndValue()
}

// Span returns the length by which intervals are compared, with micros from 0 to less than a day.
func (v Interval) Span() (days, micros int64) {
	days, micros = floorDivide(v.Micros, microsPerDay)
	return days + int64(v.Days) + daysPerMonth*int64(v.Months), micros
}

// floorDivide divides by a positive number, and leaves a remainder that is not negative.
func floorDivide(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

func newInterval(months, days, micros int64) (Interval, error) {
	if months != int64(int32(months)) || days != int64(int32(days)) {
		return Interval{}, errIntervalRange
	}
	return Interval{int32(months), int32(days), micros}, nil
}

// Add adds part to part.
func (v Interval) Add(o Interval) (Interval, error) {
	micros := v.Micros + o.Micros
	if (micros > v.Micros) != (o.Micros > 0) {
		return Interval{}, errIntervalRange
	}
	return newInterval(int64(v.Months)+int64(o.Months), int64(v.Days)+int64(o.Days), micros)
}

// Divide divides by a number other than zero, as for a mean.
func (v Interval) Divide(by float64) (Interval, error) {
	return v.scaled(func(part float64) float64 { return part / by })
}

// scaled changes each part. A fraction of a month goes into the days, and one of a day into the time.
func (v Interval) scaled(scale func(float64) float64) (Interval, error) {
	const secondsPerDay = microsPerDay / 1e6
	toMicro := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthFraction := math.Modf(scale(float64(v.Months)))
	days, dayFraction := math.Modf(scale(float64(v.Days)))
	moreDays, moreFraction := math.Modf(toMicro(monthFraction * daysPerMonth))
	seconds := toMicro((dayFraction + moreFraction) * secondsPerDay)
	carried := math.Trunc(seconds / secondsPerDay)
	days += moreDays + carried
	micros := math.RoundToEven(scale(float64(v.Micros)) + float64((seconds-carried*secondsPerDay)*1e6))
	if !(math.Abs(months) < 1<<32 && math.Abs(days) < 1<<32 && math.Abs(micros) < 1<<63) {
		return Interval{}, errIntervalRange
	}
	return newInterval(int64(months), int64(days), int64(micros))
}
