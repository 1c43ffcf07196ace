package flatgeobuf_test

import (
	"bytes"
	"fmt"

	"cartouche/format"
	"cartouche/format/flatgeobuf"
	"cartouche/sdo"
)

func Example() {
	var file bytes.Buffer
	schema := sdo.Schema{Fields: []sdo.Field{{Name: "geometry", Type: sdo.Shape}}, CRS: "EPSG:4326"}
	rows := sdo.NewBatch(schema.Fields)
	rows.Columns[0].Shapes.AppendPoint(sdo.Point{X: 2.35, Y: 48.86})
	if w, err := flatgeobuf.Format.NewWriter(&file, schema, format.WriteOptions{}); err == nil {
		fmt.Println(w.Write(rows), w.Close(), string(file.Next(3)))
	}
	// Output: <nil> <nil> fgb
}
