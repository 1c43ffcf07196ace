// Package grid has the regular divisions of the plane and the globe: squares, hexagons and geohashes.
package grid

import (
	"fmt"
	"iter"
	"math"

	"cartouche/filter/parts"
	"cartouche/sdo"
)

// Tiling is squares or hexagons with edges of one size. Cell 0, 0 has the origin for its south-west
// corner if it is a square, and for its centre if it is a hexagon. A hexagon has a flat top, and
// those of an odd column lie half a cell higher.
type Tiling struct {
	Hexagons bool
	Size     float64
	Origin   sdo.Point
}

// MostCells is how many cells a grid may have.
const MostCells = 100_000_000

var hexagon = [...]sdo.Point{{X: -1}, {X: -0.5, Y: -0.5}, {X: 0.5, Y: -0.5}, {X: 1}, {X: 0.5, Y: 0.5}, {X: -0.5, Y: 0.5}, {X: -1}}

func (t Tiling) height() float64 { return t.Size * math.Sqrt(3) }

// Cell sets dst to the polygon in a column and a row. Neighbours have the very same vertices.
func (t Tiling) Cell(dst *sdo.Geometry, column, row int64) {
	dst.Reset()
	i, j := float64(column), float64(row)
	place := func(x, y, height float64) sdo.Point {
		return sdo.Point{X: t.Origin.X + float64(t.Size*x), Y: t.Origin.Y + float64(height*y)}
	}
	if !t.Hexagons {
		low, high := place(i, j, t.Size), place(i+1, j+1, t.Size)
		parts.Rectangle(dst, sdo.Box{MinX: low.X, MinY: low.Y, MaxX: high.X, MaxY: high.Y})
		return
	}
	for _, v := range hexagon {
		dst.XY = append(dst.XY, place(1.5*i+v.X, j+0.5*float64(column&1)+v.Y, t.height()))
	}
	dst.EndPath(sdo.KindPolygon, 0)
}

// Cover returns the column and the row of each cell that may meet a box, column by column. The origin
// must be 0, 0. As in PostGIS, the box is first widened to 32-bit floats.
func (t Tiling) Cover(box sdo.Box) (iter.Seq2[int64, int64], error) {
	if box.IsEmpty() || !(t.Size > 0) {
		return func(func(int64, int64) bool) {}, nil
	}
	box = Widen(box)
	first, last := math.Floor(box.MinX/t.Size), math.Floor(box.MaxX/t.Size)
	height, lift := t.Size, 0.0
	if t.Hexagons {
		height, lift = t.height(), 0.5
		first, last = math.Ceil((box.MinX-t.Size)/(1.5*t.Size)), math.Floor((box.MaxX+t.Size)/(1.5*t.Size))
	}
	low, high := box.MinY/height, box.MaxY/height
	if cells := (last - first + 1) * (high - low + 1); !(cells <= MostCells) {
		return nil, fmt.Errorf("the grid would have %.3g cells, and may have %d at most: its size is in the units of the coordinates", cells, MostCells)
	}
	if max(-first, last, -low, high) > math.MaxInt32 {
		return nil, fmt.Errorf("cells of size %g are too small to be numbered so far from the origin", t.Size)
	}
	return func(yield func(column, row int64) bool) {
		for i := int64(first); i <= int64(last); i++ {
			shift := lift * float64(1-i&1)
			for j := math.Floor(low + shift); j <= high+shift; j++ {
				if !yield(i, int64(j)) {
					return
				}
			}
		}
	}, nil
}

// Widen returns the least box of 32-bit floats around a box, which is all that PostGIS keeps of it.
func Widen(b sdo.Box) sdo.Box {
	return sdo.Box{MinX: -above(-b.MinX), MinY: -above(-b.MinY), MaxX: above(b.MaxX), MaxY: above(b.MaxY)}
}

// above returns the least 32-bit float that is not below v.
func above(v float64) float64 {
	near := float32(v)
	if float64(near) < v {
		near = math.Nextafter32(near, float32(math.Inf(1)))
	}
	return float64(near)
}
