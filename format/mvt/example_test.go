package mvt_test

import (
	"fmt"

	"cartouche/format/mvt"
	"cartouche/sdo"
)

func Example() {
	names := sdo.Column{Type: sdo.Text}
	names.AppendString("Amsterdam")
	names.AppendString("Wellington")

	var e mvt.Encoder
	e.Reset(mvt.Tile{Z: 1, X: 1, Y: 0}, "cities", []string{"name"})
	for row, place := range []sdo.Geometry{sdo.NewPoint(4.9, 52.37), sdo.NewPoint(174.78, -41.29)} {
		fmt.Println(e.Add(int64(row), &place, []mvt.Cell{{Column: &names, Row: row}}))
	}
	fmt.Println(len(e.AppendTo(nil)), "bytes")
	// Output:
	// true
	// false
	// 51 bytes
}
