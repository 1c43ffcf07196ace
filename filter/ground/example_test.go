package ground_test

import (
	"fmt"
	"log"

	"cartouche/crs"
	"cartouche/filter/ground"
	"cartouche/sdo"
)

func Example() {
	system, err := crs.Parse("EPSG:4326")
	if err != nil {
		log.Fatal(err)
	}
	space, err := ground.NewSpace(system)
	if err != nil {
		log.Fatal(err)
	}
	buoy := ground.Prepare(sdo.NewPoint(-179.999, -17))
	reef := ground.Prepare(sdo.Box{MinX: 179.9, MinY: -17.1, MaxX: 179.998, MaxY: -16.9}.Geometry())

	m := space.Measurer() // one for each goroutine
	fmt.Printf("%.1f m, %v\n", m.Distance(buoy, reef), m.Within(buoy, reef, 500))
	// Output: 319.5 m, true
}
