package stream

import (
	"testing"

	"cartouche/format"
)

func TestAnEndlessRecordTakesLittleMoreThanTheLimit(t *testing.T) {
	for _, first := range []int{BlockSize, 700 << 10, 1} {
		total := 0
		for size := first; size < format.MaxRecordBytes; total += size {
			size = Longer(size)
		}
		if total > format.MaxRecordBytes*3/2 {
			t.Errorf("from %d bytes, the buffers take %d MiB", first, total>>20)
		}
	}
}
