package nls

import (
	"strconv"

	"cartouche/internal/decimal"
)

const (
	// maxDigits is more than any model prints, so that rounding is exact.
	maxDigits = 80
	// maxExponent is beyond both float64 and Oracle's NUMBER.
	maxExponent = 999
)

// A number is an exact decimal: 0.digits times ten to the power of point.
type number struct {
	digits   [maxDigits]byte // ASCII; the first and last in use are not 0
	count    int
	point    int
	negative bool
	// places counts the digits that were read after the mark, and lost says that
	// one other than 0 was dropped.
	places int
	lost   bool
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// parseNumber reads a decimal with an optional sign and exponent. Digits past
// maxDigits are dropped.
func parseNumber[T string | []byte](n *number, text T, mark byte) bool {
	*n = number{}
	i, seen, fraction := 0, false, false
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		n.negative, i = text[0] == '-', 1
	}
	for ; i < len(text); i++ {
		if c := text[i]; isDigit(c) {
			n.push(c, fraction)
			seen = true
		} else if c == mark && !fraction {
			fraction = true
		} else {
			break
		}
	}
	if i < len(text) {
		exponent, err := strconv.ParseInt(string(text[i+1:]), 10, 16)
		if text[i]|0x20 != 'e' || err != nil {
			return false
		}
		n.point, n.places = n.point+int(exponent), n.places-int(exponent)
	}
	n.trim()
	n.negative = n.negative && n.count > 0
	return seen && n.point <= maxExponent && n.point >= -maxExponent
}

// push adds a digit at the right.
func (n *number) push(c byte, fraction bool) {
	if fraction {
		n.places++
	}
	n.lost = n.lost || n.count == maxDigits && c != '0'
	if c == '0' && n.count == 0 {
		if fraction {
			n.point--
		}
		return
	}
	if n.count < maxDigits {
		n.digits[n.count] = c
		n.count++
	}
	if !fraction {
		n.point++
	}
}

func (n *number) trim() {
	for n.count > 0 && n.digits[n.count-1] == '0' {
		n.count--
	}
	if n.count == 0 {
		n.point = 0
	}
}

// digit returns the digit i places after the first significant one.
func (n *number) digit(i int) byte {
	if i < 0 || i >= n.count {
		return '0'
	}
	return n.digits[i]
}

// shift multiplies by a power of ten.
func (n *number) shift(places int) {
	n.point += places
	n.trim()
}

// round keeps some decimals. Halves go away from zero.
func (n *number) round(decimals int) {
	keep := n.point + decimals
	if keep >= n.count {
		return
	}
	up := n.digit(keep) >= '5'
	n.count = max(keep, 0)
	if up {
		for n.count > 0 && n.digits[n.count-1] == '9' {
			n.count--
		}
		if n.count == 0 {
			n.digits[0], n.count, n.point = '0', 1, n.point+1
		}
		n.digits[n.count-1]++
	}
	n.trim()
}

// normalize leaves one digit before the point, and returns the exponent taken out.
func (n *number) normalize() int {
	if n.count == 0 {
		return 0
	}
	exponent := n.point - 1
	n.point = 1
	return exponent
}

// appendPlain appends every digit, with no exponent. Oracle writes no zero
// before the mark.
func (n *number) appendPlain(dst []byte, mark byte, leadingZero bool) []byte {
	if n.negative {
		dst = append(dst, '-')
	}
	if n.count == 0 || n.point <= 0 && leadingZero {
		dst = append(dst, '0')
	}
	for i := min(n.point, 0); i < max(n.count, n.point); i++ {
		if i == n.point {
			dst = append(dst, mark)
		}
		dst = append(dst, n.digit(i))
	}
	return dst
}

func appendExponent(dst []byte, exponent int) []byte {
	return appendPadded(append(dst, 'E', signOf(exponent < 0, '+')), max(exponent, -exponent), 2)
}

func signOf(negative bool, positive byte) byte {
	if negative {
		return '-'
	}
	return positive
}

// appendPadded appends v, which is not negative, with zeros up to a width.
func appendPadded(dst []byte, v, width int) []byte {
	if width == 2 && v < 100 {
		return append(dst, '0'+byte(v/10), '0'+byte(v%10))
	}
	for limit := 10; width > 1; width, limit = width-1, limit*10 {
		if v < limit {
			dst = append(dst, '0')
		}
	}
	var room [24]byte
	return append(dst, decimal.AppendInt(room[:0], int64(v))...)
}

func appendRepeated(dst []byte, c byte, n int) []byte {
	for range n {
		dst = append(dst, c)
	}
	return dst
}
