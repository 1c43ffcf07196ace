package dxf_test

import (
	"fmt"
	"os"
	"strings"

	"cartouche/format/dxf"
)

func Example() {
	const drawing = "0 SECTION 2 ENTITIES 0 CIRCLE 8 Trees 40 2.5 0 LINE 8 Walls 11 10 0 ENDSEC 0 EOF "
	if file, err := os.CreateTemp("", "*.dxf"); err == nil {
		defer os.Remove(file.Name())
		strings.NewReplacer(" ", "\n").WriteString(file, drawing)
		file.Close()
		fmt.Println(dxf.Format.Layers(file.Name()))
	}
	// Output: [Trees Walls] <nil>
}
