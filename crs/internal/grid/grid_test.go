package grid

import (
	"encoding/binary"
	"math"
	"testing"
)

// ntv2 makes a file of square grids, each given as west, south, step and nodes a
// side. A node's offset, in arc-seconds, is its grid's number to the north and its longitude to the east.
func ntv2(order binary.AppendByteOrder, grids ...[4]float64) (data []byte) {
	integer := func(name string, n int) {
		data = append(order.AppendUint32(append(data, name...), uint32(n)), 0, 0, 0, 0)
	}
	integer("NUM_OREC", 11)
	integer("NUM_SREC", 11)
	integer("NUM_FILE", len(grids))
	data = append(append(data, "GS_TYPE SECONDS "...), make([]byte, 7*record)...)
	for number, g := range grids {
		west, south, step, n := g[0], g[1], g[2], int(g[3])
		side := step * float64(n-1)
		data = append(data, make([]byte, 4*record)...)
		for _, degrees := range []float64{south, south + side, -west - side, -west, step, step} {
			data = order.AppendUint64(append(data, "        "...), math.Float64bits(degrees*3600))
		}
		integer("GS_COUNT", n*n)
		for i := range n * n {
			data = order.AppendUint32(data, math.Float32bits(float32(number+1)))
			data = order.AppendUint32(data, math.Float32bits(float32(step*float64(i%n)-west-side)))
			data = append(data, make([]byte, 8)...)
		}
	}
	return data
}

func TestTheFinestGridServes(t *testing.T) {
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		f, err := parse(ntv2(order, [4]float64{170, 0, 10, 3}, [4]float64{172, 2, 1, 3}))
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range [][4]float64{{171, 1, 171, 1}, {173.5, 3, 173.5, 2}, {-175, 20, 185, 1}, {169, 1, 0, 0}, {171, 21, 0, 0}} {
			x, y, ok := f.Shift(c[0], c[1], false)
			if ok != (c[3] != 0) || math.Hypot(x-c[0]-c[2]/3600, y-c[1]-c[3]/3600) > 1e-12 {
				t.Errorf("%v went to %v %v, %v", c, x, y, ok)
			}
			if x, y, ok = f.Shift(x, y, true); ok && math.Hypot(x-c[0], y-c[1]) > 1e-10 {
				t.Errorf("%v came back to %v %v", c, x, y)
			}
		}
	}
}

func TestQuadraticGridsFollowAParabola(t *testing.T) {
	g := &grid{stepX: 1, stepY: 1, width: 5, rows: 4, quadratic: true}
	for i := range 20 {
		x, y := float32(i%5), float32(i/5)
		g.east, g.north = append(g.east, x*x*y), append(g.north, y*y)
	}
	for _, p := range [][2]float64{{0, 0}, {0.3, 2.9}, {2.5, 1.4}, {4, 3}} {
		if east, north := g.interpolate(p[0], p[1]); math.Hypot(east-p[0]*p[0]*p[1], north-p[1]*p[1]) > 1e-12 {
			t.Errorf("%v has %v %v", p, east, north)
		}
	}
}

// smallTIFF is a grid of 2 by 2 nodes, with no compression.
func smallTIFF() []byte {
	le := binary.LittleEndian
	data := []byte("II*\x00\x70\x00\x00\x00")
	for _, v := range []float64{1, 1, 0, 0, 0, 0, 10, 50, 0} {
		data = le.AppendUint64(data, math.Float64bits(v))
	}
	for range 8 {
		data = le.AppendUint32(data, math.Float32bits(3.6))
	}
	entries := [][4]uint32{{tagWidth, 4, 1, 2}, {tagLength, 4, 1, 2}, {tagBitsPerSample, 3, 1, 32}, {tagCompression, 3, 1, 1}, {tagStripOffsets, 4, 1, 80},
		{tagSamplesPerPixel, 3, 1, 2}, {tagStripByteCounts, 4, 1, 32}, {tagPredictor, 3, 1, 1}, {tagSampleFormat, 3, 1, 3}, {tagPixelScale, 12, 3, 8}, {tagTiePoint, 12, 6, 32}}
	data = le.AppendUint16(data, uint16(len(entries)))
	for _, e := range entries {
		data = le.AppendUint32(le.AppendUint32(le.AppendUint32(data, e[0]|e[1]<<16), e[2]), e[3])
	}
	return le.AppendUint32(data, 0)
}

func TestEveryCutIsRefused(t *testing.T) {
	for _, data := range [][]byte{smallTIFF(), ntv2(binary.LittleEndian, [4]float64{10, 48, 1, 3})} {
		if f, err := parse(data); err != nil {
			t.Fatal(err)
		} else if _, _, ok := f.Shift(11, 49, false); !ok {
			t.Error("the grid is not where it says")
		}
		for size := range data {
			if _, err := parse(data[:size]); err == nil {
				t.Errorf("%d of %d bytes were read", size, len(data))
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(smallTIFF())
	f.Add(ntv2(binary.LittleEndian, [4]float64{10, 48, 1, 2}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := parse(data); err == nil {
			g := file.grids[0]
			if x, y, ok := file.Shift(g.west+g.stepX/2, g.south+g.stepY/2, false); ok && (math.IsNaN(x) || math.IsNaN(y)) {
				t.Errorf("%v %v", x, y)
			}
		}
	})
}
