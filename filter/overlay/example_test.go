package overlay_test

import (
	"fmt"

	"cartouche/filter/overlay"
	"cartouche/sdo"
)

func Example() {
	road, _ := sdo.ParseWKT("LINESTRING Z (-2 1 100, 6 1 180)")
	county, _ := sdo.ParseWKT("POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))")
	var o overlay.Overlay
	var shared sdo.Geometry
	o.Intersection(&shared, overlay.Prepare(road), overlay.Prepare(county))
	fmt.Println(shared)
	// Output: LINESTRING Z (0 1 120,4 1 160)
}
