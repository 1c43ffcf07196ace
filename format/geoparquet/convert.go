package geoparquet

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	parquet "github.com/parquet-go/parquet-go/format"

	"cartouche/format/internal/chunks"
	"cartouche/sdo"
)

// convert turns the physical values in d.plain into those of the leaf's type.
func (d *decoder) convert(leaf *node) error {
	in, out := &d.plain, &d.converted
	out.Reset()
	in.Type, out.Type = leaf.value, leaf.value
	switch logical := leaf.LogicalType.Value.(type) {
	case *parquet.StringType, *parquet.EnumType:
		return checkText(in)
	case *parquet.JsonType:
		if err := checkText(in); err != nil {
			return err
		}
		for i := range in.Ends {
			chunks.AppendJSON(out, in.BytesAt(i))
		}
	case *parquet.DateType:
		for i, v := range in.Ints {
			if v == endlessDay || v == -endlessDay {
				in.Ints[i] = v / endlessDay * sdo.Forever
			}
		}
		return nil
	case *parquet.TimestampType:
		return d.toMicroseconds(in.Ints, logical.Unit.Value.Duration())
	case *parquet.TimeType:
		for _, v := range in.Ints {
			out.Bytes = time.Unix(0, v*int64(logical.Unit.Value.Duration())).UTC().AppendFormat(out.Bytes,
				"15:04:05.999999999")
			out.EndValue()
		}
	case *parquet.IntType:
		if logical.IsSigned {
			return nil
		}
		for _, v := range in.Ints {
			if leaf.Type.V == parquet.Int32 {
				v = int64(uint32(v))
			}
			if out.Type == sdo.Decimal {
				out.Bytes = strconv.AppendUint(out.Bytes, uint64(v), 10)
				out.EndValue()
			} else {
				out.AppendInt(v)
				if v < 0 {
					return fmt.Errorf("%d is beyond the column's stated maximum", uint64(v))
				}
			}
		}
	case *parquet.UUIDType:
		for id := range slices.Chunk(in.Bytes, 16) {
			for _, size := range [...]int{4, 2, 2, 2} {
				out.Bytes, id = append(hex.AppendEncode(out.Bytes, id[:size]), '-'), id[size:]
			}
			out.Bytes = hex.AppendEncode(out.Bytes, id)
			out.EndValue()
		}
	case *parquet.Float16Type:
		for half := range slices.Chunk(in.Bytes, 2) {
			out.AppendReal(shortestHalf(le.Uint16(half)))
		}
	case *parquet.DecimalType:
		if err := convertDecimals(out, in, int(logical.Scale)); err != nil {
			return err
		}
	default:
		return nil
	}
	d.values = out
	return nil
}

// endlessDay is how DuckDB stores the date "infinity".
const endlessDay = math.MaxInt32

func (d *decoder) toMicroseconds(times []int64, unit time.Duration) error {
	for i, v := range times {
		switch {
		case unit == time.Microsecond || sdo.IsEndless(v):
		case unit == time.Nanosecond:
			times[i] = time.Unix(0, v).UnixMicro()
			d.source.nanoseconds.Raise(v%1000 != 0)
		case v > math.MaxInt64/1000 || v < math.MinInt64/1000:
			return fmt.Errorf("a time is %d milliseconds from 1970, which is out of range", v)
		default:
			times[i] = v * 1000
		}
	}
	return nil
}

// checkText checks all values at once: valid text that no value starts within.
func checkText(values *sdo.Column) error {
	splits := func(end uint32) bool { return int(end) < len(values.Bytes) && !utf8.RuneStart(values.Bytes[end]) }
	if !utf8.Valid(values.Bytes) || slices.ContainsFunc(values.Ends, splits) {
		return errors.New("its text is not UTF-8, as Parquet's must be")
	}
	return nil
}

func float16(half uint16) float64 {
	exponent, fraction := int(half>>10&31), float64(half&1023)
	v := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		v = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		v = math.Inf(1)
	case exponent == 31:
		v = math.NaN()
	}
	return math.Copysign(v, float64(int16(half)))
}

// shortestHalf returns the number of the fewest digits that rounds to a 16-bit float.
func shortestHalf(half uint16) float64 {
	v := float16(half)
	if v == 0 || math.IsInf(v, 0) || math.IsNaN(v) {
		return v
	}
	gap := math.Abs(v - float16(half-1)) // the nearer neighbour is towards zero
	for digits := 0; ; digits++ {
		short, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', digits, 64), 64)
		if math.Abs(short-v) < gap/2 {
			return short
		}
	}
}
