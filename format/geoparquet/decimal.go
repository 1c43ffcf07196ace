package geoparquet

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	parquet "github.com/parquet-go/parquet-go/format"

	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// The widest decimal that most programs read.
const (
	decimalDigits = 38
	decimalBytes  = 16
)

// convertDecimals reads unscaled integers, or their big-endian two's complement.
func convertDecimals(out, in *sdo.Column, scale int) error {
	var unscaled, carry big.Int
	var digits []byte
	for i := range in.Len() {
		if len(in.Ints) > 0 {
			unscaled.SetInt64(in.Ints[i])
		} else if raw := in.BytesAt(i); len(raw) > 64 {
			return errors.New("a decimal has more than 64 bytes")
		} else {
			unscaled.SetBytes(raw)
			if len(raw) > 0 && raw[0] >= 0x80 {
				unscaled.Sub(&unscaled, carry.Lsh(carry.SetInt64(1), uint(8*len(raw))))
			}
		}
		switch {
		case out.Type == sdo.Integer && unscaled.IsInt64():
			out.AppendInt(unscaled.Int64())
			continue
		case out.Type == sdo.Integer:
			return fmt.Errorf("%s has more digits than the column's precision", &unscaled)
		case unscaled.IsInt64():
			digits = decimal.AppendInt(digits[:0], unscaled.Int64())
		default:
			digits = unscaled.Append(digits[:0], 10)
		}
		digits = strconv.AppendInt(append(digits, 'e'), int64(-scale), 10)
		out.AppendDecimal(digits)
	}
	return nil
}

// digitCount is the most digits that some decimals have before and after the point.
type digitCount struct{ whole, scale int }

func (c *digitCount) add(value []byte) {
	_, whole, fraction := sdo.SplitDecimal(value)
	if !sdo.IsFiniteDecimal(value) {
		c.whole = decimalDigits + 1
	} else if string(whole) != "0" {
		c.whole = max(c.whole, len(whole))
	}
	c.scale = max(c.scale, len(fraction))
}

func (c *digitCount) merge(other digitCount) {
	c.whole, c.scale = max(c.whole, other.whole), max(c.scale, other.scale)
}

// fits reports whether Parquet's decimal holds them all.
func (c digitCount) fits() bool { return c.whole+c.scale <= decimalDigits }

// declare makes a column of text one of such decimals.
func (c digitCount) declare(e *parquet.SchemaElement) {
	e.Type.V, e.TypeLength = parquet.FixedLenByteArray, thrift.New(int32(decimalBytes))
	e.LogicalType.Value = &parquet.DecimalType{Scale: int32(c.scale), Precision: decimalDigits}
	e.ConvertedType = thrift.New(deprecated.Decimal)
	e.Scale, e.Precision = thrift.New(int32(c.scale)), thrift.New(int32(decimalDigits))
}

// appendUnscaled turns the text values of a page into those of a declared column.
func (c digitCount) appendUnscaled(dst, texts []byte) []byte {
	var unscaled, carry big.Int
	carry.Lsh(big.NewInt(1), 8*decimalBytes)
	var digits []byte
	for value, rest := cutSized(texts); value != nil; value, rest = cutSized(rest) {
		negative, whole, fraction := sdo.SplitDecimal(value)
		digits = append(append(digits[:0], whole...), fraction...)
		for range c.scale - len(fraction) {
			digits = append(digits, '0')
		}
		unscaled.SetString(string(digits), 10)
		if negative {
			unscaled.Sub(&carry, &unscaled)
		}
		dst = append(dst, make([]byte, decimalBytes)...)
		unscaled.FillBytes(dst[len(dst)-decimalBytes:])
	}
	return dst
}
