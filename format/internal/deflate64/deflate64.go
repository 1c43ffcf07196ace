// Package deflate64 unpacks method 9 of zip archives, which Windows uses for large
// files and Go's libraries lack. It is RFC 1951's DEFLATE but for three things: the
// window has 64 KiB, the distance codes 30 and 31 reach into it, and the length code
// 285 has 16 extra bits.
package deflate64

import (
	"bufio"
	"errors"
	"io"
	"math/bits"
	"slices"
)

const (
	window     = 1 << 16
	step       = 1 << 18 // about how much is unpacked at a time
	maxBits    = 15
	endOfBlock = 256
)

var errDamaged = errors.New("the Deflate64 data is damaged")

type reader struct {
	in   *bufio.Reader
	bits uint64
	held int // how many bits there are
	err  error

	out                []byte // the window, and then what is new
	given              int    // how much of out has been read
	isLast             bool   // the current block is the last
	coded              bool   // within a block that has these codes
	lengths, distances code
}

// NewReader returns the unpacked data of r.
func NewReader(r io.Reader) io.ReadCloser {
	return io.NopCloser(&reader{in: bufio.NewReaderSize(r, 1<<16)})
}

func (r *reader) Read(p []byte) (int, error) {
	for r.given == len(r.out) {
		if r.err != nil {
			return 0, r.err
		}
		if len(r.out) > step {
			r.out = append(r.out[:0], r.out[len(r.out)-window:]...)
			r.given = window
		}
		switch {
		case r.coded:
			r.unpack()
		case r.isLast:
			r.err = io.EOF
		default:
			r.startBlock()
		}
	}
	n := copy(p, r.out[r.given:])
	r.given += n
	return n, nil
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// peek returns the next bits, with zeros beyond the end of the input.
func (r *reader) peek(n int) int {
	for ; r.held < n; r.held += 8 {
		b, err := r.in.ReadByte()
		if err != nil {
			if err != io.EOF {
				r.fail(err)
			}
			break
		}
		r.bits |= uint64(b) << r.held
	}
	return int(r.bits & (1<<n - 1))
}

func (r *reader) drop(n int) {
	if n > r.held {
		r.fail(io.ErrUnexpectedEOF)
		n = r.held
	}
	r.bits, r.held = r.bits>>n, r.held-n
}

func (r *reader) take(n int) int {
	v := r.peek(n)
	r.drop(n)
	return v
}

// code is a Huffman code as a table. The next width bits of the input are the place
// of an entry, which is a symbol times 16 plus its length, or 0 for no symbol.
type code struct {
	table []uint16
	width int
}

// build makes the canonical code in which each symbol has the given length.
func (c *code) build(lengths []uint8) bool {
	c.width = int(slices.Max(lengths))
	c.table = append(c.table[:0], make([]uint16, 1<<c.width)...)
	var counts, next [maxBits + 1]int
	for _, n := range lengths {
		counts[n]++
	}
	for n := 2; n <= maxBits; n++ {
		next[n] = (next[n-1] + counts[n-1]) << 1
	}
	for symbol, n := range lengths {
		if n == 0 {
			continue
		} else if next[n] >= 1<<n {
			return false
		}
		for i := int(bits.Reverse16(uint16(next[n])) >> (16 - n)); i < len(c.table); i += 1 << n {
			c.table[i] = uint16(symbol)<<4 | uint16(n)
		}
		next[n]++
	}
	return true
}

func (r *reader) symbol(c *code) int {
	entry := c.table[r.peek(c.width)]
	if entry == 0 {
		r.fail(errDamaged)
	}
	r.drop(int(entry & 15))
	return int(entry >> 4)
}

func (r *reader) startBlock() {
	const stored, fixed, dynamic = 0, 1, 2
	r.isLast = r.take(1) == 1
	switch r.take(2) {
	case stored:
		r.drop(r.held % 8)
		size := r.take(16)
		if size != r.take(16)^0xffff {
			r.fail(errDamaged)
		}
		for ; size > 0 && r.err == nil; size-- {
			r.out = append(r.out, byte(r.take(8)))
		}
	case fixed:
		run := func(length uint8, n int) []uint8 { return slices.Repeat([]uint8{length}, n) }
		r.coded = r.lengths.build(slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8))) &&
			r.distances.build(run(5, 32))
	case dynamic:
		if r.coded = r.readCodes(); !r.coded {
			r.fail(errDamaged)
		}
	default:
		r.fail(errDamaged)
	}
}

// readCodes reads a block's own codes, whose lengths are themselves coded.
func (r *reader) readCodes() bool {
	symbols := 257 + r.take(5)
	all := symbols + 1 + r.take(5)
	var ofLengths [19]uint8
	order := []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	for _, symbol := range order[:4+r.take(4)] {
		ofLengths[symbol] = uint8(r.take(3))
	}
	if !r.lengths.build(ofLengths[:]) {
		return false
	}
	lengths := make([]uint8, 0, all)
	for len(lengths) < all && r.err == nil {
		switch symbol := r.symbol(&r.lengths); {
		case symbol < 16:
			lengths = append(lengths, uint8(symbol))
		case symbol == 17:
			lengths = append(lengths, make([]uint8, 3+r.take(3))...)
		case symbol == 18:
			lengths = append(lengths, make([]uint8, 11+r.take(7))...)
		case len(lengths) == 0:
			return false
		default:
			lengths = append(lengths, slices.Repeat(lengths[len(lengths)-1:], 3+r.take(2))...)
		}
	}
	return len(lengths) == all && r.lengths.build(lengths[:symbols]) && r.distances.build(lengths[symbols:])
}

// unpack goes on to the end of the block, or of a step.
func (r *reader) unpack() {
	for end := len(r.out) + step; len(r.out) < end && r.err == nil; {
		switch symbol := r.symbol(&r.lengths); {
		case symbol < endOfBlock:
			r.out = append(r.out, byte(symbol))
		case symbol == endOfBlock:
			r.coded = false
			return
		case symbol < 285:
			r.repeat(3 + r.widened(symbol-257, 2))
		case symbol == 285:
			r.repeat(3 + r.take(16))
		default:
			r.fail(errDamaged)
		}
	}
}

// widened returns the number, from 0, of a length or distance code and its extra
// bits. Each 1<<shift codes have one more bit than those before.
func (r *reader) widened(symbol, shift int) int {
	extra := symbol>>shift - 1
	if extra <= 0 {
		return symbol
	}
	return (1<<shift|symbol&(1<<shift-1))<<extra + r.take(extra)
}

// repeat reads a distance, and copies from that far back.
func (r *reader) repeat(length int) {
	from := len(r.out) - 1 - r.widened(r.symbol(&r.distances), 1)
	if from < 0 {
		r.fail(errDamaged)
		return
	}
	for end := len(r.out) + length; len(r.out) < end; {
		r.out = append(r.out, r.out[from:min(len(r.out), from+end-len(r.out))]...)
	}
}
