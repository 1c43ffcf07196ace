package valid_test

import (
	"fmt"

	"cartouche/filter/valid"
	"cartouche/sdo"
)

func Example() {
	bowTie, _ := sdo.ParseWKT("POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))")
	fmt.Println(valid.Check(&bowTie))
	fmt.Println(valid.Repair(&bowTie))
	// Output:
	// self-intersection at 1 1 false
	// MULTIPOLYGON (((0 0,1 1,0 2,0 0)),((1 1,2 0,2 2,1 1)))
}
