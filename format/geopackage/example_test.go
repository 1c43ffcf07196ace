package geopackage_test

import (
	"fmt"
	"os"
	"path/filepath"

	"cartouche/format"
	"cartouche/format/geopackage"
	"cartouche/sdo"
)

// Writing to a GeoPackage that exists adds a layer, or replaces the one of that name.
func Example() {
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)
	path, schema := filepath.Join(folder, "town.gpkg"), sdo.Schema{Fields: []sdo.Field{{Name: "geometry", Type: sdo.Shape}}, CRS: "EPSG:27700"}
	for _, layer := range []string{"roads", "parks", "parks"} {
		if w, err := geopackage.Format.Create(path, schema, format.WriteOptions{Layer: layer}); err != nil || w.Close() != nil {
			fmt.Println("cannot write", layer)
		}
	}
	fmt.Println(geopackage.Format.Layers(path))
	// Output: [roads parks] <nil>
}
