package deflate64

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"math/bits"
	"math/rand/v2"
	"testing"
)

// DEFLATE that has no match of 258 bytes is Deflate64 too.
func TestEveryKindOfBlock(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for len(text) < 3*step {
		text = fmt.Appendf(text, "%d,POINT (%.3f %d)\n", len(text), r.Float64(), r.IntN(90))
	}
	for _, level := range []int{flate.NoCompression, flate.HuffmanOnly, flate.BestSpeed} {
		for _, want := range [][]byte{nil, text[:40], text} {
			var packed bytes.Buffer
			w, _ := flate.NewWriter(&packed, level)
			_, _ = w.Write(want)
			_ = w.Close()
			if got, err := io.ReadAll(NewReader(bytes.NewReader(packed.Bytes()))); err != nil || !bytes.Equal(got, want) {
				t.Errorf("level %d: got %d bytes of %d, %v", level, len(got), len(want), err)
			}
			if _, err := io.ReadAll(NewReader(bytes.NewReader(packed.Bytes()[:packed.Len()/2]))); err == nil {
				t.Errorf("level %d: half of the data gave no error", level)
			}
		}
	}
}

func TestLongestMatchAndDistance(t *testing.T) {
	var packed []byte
	count := 0
	put := func(v uint16, n int) {
		for i := range n {
			if count%8 == 0 {
				packed = append(packed, 0)
			}
			packed[count/8] |= byte(v>>i&1) << (count % 8)
			count++
		}
	}
	symbol := func(code uint16, n int) { put(bits.Reverse16(code)>>(16-n), n) }
	match := func(length int, distanceCode, extra uint16, extraBits int) {
		symbol(0xc0+285-280, 8)
		put(uint16(length-3), 16)
		symbol(distanceCode, 5)
		put(extra, extraBits)
	}
	put(0b011, 3) // the last block, with the fixed codes
	symbol(0x30+'a', 8)
	symbol(0x30+'b', 8)
	match(65534, 0, 0, 0)
	match(65538, 31, 1<<14-1, 14)
	symbol(0, 7)
	period := "a" + string(bytes.Repeat([]byte("b"), 65535))
	if got, err := io.ReadAll(NewReader(bytes.NewReader(packed))); err != nil || string(got) != period+period+"ab" {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("\x4b\x4c\x4a\x06\x00"))
	f.Add([]byte("\x05\xc1\x81\x00\x00\x00\x00\x80\x20\xd6\xfd\x25\x16\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = io.CopyN(io.Discard, NewReader(bytes.NewReader(data)), 1<<22) // it must end, and not panic
	})
}
