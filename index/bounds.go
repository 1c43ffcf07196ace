package index

import (
	"math/bits"

	"cartouche/sdo"
)

// Bounds returns where a tile lies, to within a cell.
func (t Tiling) Bounds(tile Tile) sdo.Box {
	var x, y uint32
	for bit := range Depth {
		x |= uint32(tile.Code>>(2*bit)&1) << bit
		y |= uint32(tile.Code>>(2*bit+1)&1) << bit
	}
	last := uint32(1)<<(bits.Len64(uint64(tile.MaxCode-tile.Code))/2) - 1
	return sdo.Box{MinX: t.X.middle(x), MinY: t.Y.middle(y), MaxX: t.X.middle(x + last), MaxY: t.Y.middle(y + last)}
}
