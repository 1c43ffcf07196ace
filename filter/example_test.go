package filter_test

import (
	"fmt"

	"cartouche/filter"
	"cartouche/sdo"
)

func ExampleRelate() {
	park, _ := sdo.ParseWKT("POLYGON((0 0, 4 0, 4 4, 0 4, 0 0))")
	fence, _ := sdo.ParseWKT("LINESTRING(1 0, 4 0, 4 2)")
	matrix := filter.Relate(&fence, &park)
	fmt.Println(matrix, matrix.Name())
	// Output: F1FF0F212 ON
}

func ExampleTester_Holds() {
	outline, _ := sdo.ParseWKT("POLYGON((0 0, 4 0, 4 4, 0 4, 0 0))")
	park := filter.Prepare(outline)
	crosses, _ := filter.ParsePredicate("crosses")

	var tester filter.Tester
	var road filter.Shape
	for _, text := range []string{"LINESTRING(-1 2, 2 2)", "LINESTRING(-1 0, 5 0)"} {
		g, _ := sdo.ParseWKT(text)
		road.Reset(g)
		fmt.Println(tester.Holds(crosses, &road, park))
	}
	// Output:
	// true
	// false
}
