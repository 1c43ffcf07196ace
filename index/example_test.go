package index_test

import (
	"fmt"

	"cartouche/index"
	"cartouche/sdo"
)

func ExampleTiler_Cover() {
	tiler := index.Tiler{Tiling: index.Tiling{X: index.Axis{Low: -180, High: 180}, Y: index.Axis{Low: -90, High: 90}, Level: 1}}
	line, _ := sdo.ParseWKT("LINESTRING (-5 50, 5 51)")
	for _, tile := range tiler.Cover(nil, &line) {
		fmt.Printf("%#x to %#x\n", tile.Code, tile.MaxCode)
	}
	// Output:
	// 0x2000000000000000 to 0x2fffffffffffffff
	// 0x3000000000000000 to 0x3fffffffffffffff
}
