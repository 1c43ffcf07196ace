package gpx_test

import (
	"fmt"
	"os"

	"cartouche/format/gpx"
)

func Example() {
	if file, err := os.CreateTemp("", "*.gpx"); err == nil {
		defer os.Remove(file.Name())
		fmt.Fprint(file, `<gpx><wpt lat="46.56" lon="8.01"/><trk><name>Day 1</name></trk></gpx>`)
		file.Close()
		fmt.Println(gpx.Format.Layers(file.Name()))
	}
	// Output: [waypoints tracks] <nil>
}
