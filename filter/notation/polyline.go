package notation

import (
	"errors"
	"math"
	"slices"

	"cartouche/sdo"
)

// In Google's encoded polyline, each ordinate is its step from the last, in groups of five bits.
const (
	groupBits  = 5
	moreGroups = 1 << groupBits
	firstDigit = '?'
)

// AppendPolyline appends the encoded polyline of some longitudes and latitudes, with so many decimals.
func AppendPolyline(dst []byte, xy []sdo.Point, decimals int) []byte {
	scale := math.Pow10(decimals)
	var last [2]int64
	for _, p := range xy {
		for axis, v := range [2]float64{p.Y, p.X} {
			whole := int64(math.Round(v * scale))
			step := whole - last[axis]
			last[axis] = whole
			bits := uint64(step<<1 ^ step>>63)
			for ; bits >= moreGroups; bits >>= groupBits {
				dst = append(dst, byte(bits%moreGroups+moreGroups+firstDigit))
			}
			dst = append(dst, byte(bits+firstDigit))
		}
	}
	return dst
}

var errPolyline = errors.New("this is no encoded polyline")

// ReadPolyline sets g, which is null, to the line of an encoded polyline, with no vertex twice in a row.
func ReadPolyline(g *sdo.Geometry, text []byte, decimals int) error {
	scale := math.Pow10(decimals)
	var at [2]int64
	var bits, shift, axis int64
	for _, digit := range text {
		group := int64(digit) - firstDigit
		if group < 0 || group >= 2*moreGroups || shift > 55 {
			return errPolyline
		}
		bits, shift = bits|group%moreGroups<<shift, shift+groupBits
		if group >= moreGroups {
			continue
		}
		at[axis] += bits>>1 ^ -(bits & 1)
		bits, shift, axis = 0, 0, 1-axis
		if axis == 0 {
			g.XY = append(g.XY, sdo.Point{X: float64(at[1]) / scale, Y: float64(at[0]) / scale})
		}
	}
	if shift+axis != 0 {
		return errPolyline
	}
	g.XY = slices.Compact(g.XY)
	g.Elements = append(g.Elements, sdo.Element{Kind: sdo.KindLineString, N: uint32(len(g.XY))})
	return nil
}
