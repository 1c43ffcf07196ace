package geoparquet

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	parquet "github.com/parquet-go/parquet-go/format"

	"cartouche/format/internal/chunks"
	"cartouche/internal/decimal"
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
	case *parquet.TimestampType:
		unit := logical.Unit.Value.Duration()
		for i, v := range in.Ints {
			if unit != time.Nanosecond {
				in.Ints[i] = v * unit.Microseconds()
			} else if in.Ints[i] = time.Unix(0, v).UnixMicro(); v%1000 != 0 {
				d.source.nanoseconds.Raise(true)
			}
		}
		return nil
	case *parquet.TimeType:
		for _, v := range in.Ints {
			out.Bytes = time.Unix(0, v*int64(logical.Unit.Value.Duration())).UTC().AppendFormat(out.Bytes, "15:04:05.999999999")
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
			if out.Type == sdo.Text {
				out.Bytes = strconv.AppendUint(out.Bytes, uint64(v), 10)
				out.EndValue()
			} else if out.AppendInt(v); v < 0 {
				return fmt.Errorf("%d is beyond the column's stated maximum", uint64(v))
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
			out.AppendReal(float16(le.Uint16(half)))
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

// convertDecimals reads unscaled integers, or their big-endian two's complement.
func convertDecimals(out, in *sdo.Column, scale int) error {
	var unscaled, carry big.Int
	var text []byte
	for i := range in.Len() {
		if len(in.Ints) > 0 {
			unscaled.SetInt64(in.Ints[i])
		} else if raw := in.BytesAt(i); len(raw) > 64 {
			return errors.New("a decimal has more than 64 bytes")
		} else if unscaled.SetBytes(raw); len(raw) > 0 && raw[0] >= 0x80 {
			unscaled.Sub(&unscaled, carry.Lsh(carry.SetInt64(1), uint(8*len(raw))))
		}
		if out.Type == sdo.Integer && unscaled.IsInt64() {
			out.AppendInt(unscaled.Int64())
			continue
		} else if unscaled.IsInt64() {
			text = decimal.AppendInt(text[:0], unscaled.Int64())
		} else if text = unscaled.Append(text[:0], 10); out.Type != sdo.Text {
			return fmt.Errorf("%s has more digits than the column's precision", text)
		}
		if sign := max(-unscaled.Sign(), 0); scale > 0 {
			for len(text)-sign <= scale {
				text = slices.Insert(text, sign, '0')
			}
			text = slices.Insert(text, len(text)-scale, '.')
		}
		if out.Type == sdo.Text {
			out.AppendBytes(text)
		} else {
			v, _ := decimal.Parse(text) // the digits are our own
			out.AppendReal(v)
		}
	}
	return nil
}
