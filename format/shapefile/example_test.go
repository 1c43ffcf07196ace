package shapefile_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"cartouche/format"
	"cartouche/format/shapefile"
	"cartouche/sdo"
)

// A writer names what a shapefile cannot hold.
func Example() {
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)
	schema := sdo.Schema{Fields: []sdo.Field{{Name: "population_2020", Type: sdo.Integer}}}
	w, err := shapefile.Format.Create(filepath.Join(folder, "towns.shp"), schema, format.WriteOptions{Notices: func(notice error) { fmt.Println(notice) }})
	if err != nil {
		log.Fatal(err)
	}
	w.Abort()
	// Output: a shapefile's column names have at most 10 bytes and ignore letter case, so these are written under other names: "population_2020" as "population"
}
