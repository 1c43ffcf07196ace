package crs_test

import (
	"fmt"
	"log"

	"cartouche/crs"
	"cartouche/sdo"
)

func Example() {
	grid, err := crs.Parse("EPSG:27700")
	if err != nil {
		log.Fatal(err)
	}
	gps, err := crs.Parse("urn:ogc:def:crs:OGC:1.3:CRS84")
	if err != nil {
		log.Fatal(err)
	}
	t, err := crs.NewTransform(grid, gps)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %.4f\n%s\n", grid.Name(), t.Point(sdo.Point{X: 530000, Y: 180000}), t.Note())
	// Output:
	// OSGB36 / British National Grid: {-0.1284 51.5040}
	// datum shift OSGB36 to WGS 84 (6) (EPSG:1314), accurate to 2 m; with the grid uk_os_OSTN15_NTv2_OSGBtoETRS.tif in the folder that PROJ_DATA names, it would be accurate to 1 m
}
