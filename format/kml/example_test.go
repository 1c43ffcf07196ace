package kml_test

import (
	"log"
	"os"

	"cartouche/format"
	"cartouche/format/kml"
	"cartouche/sdo"
)

func Example() {
	fields := []sdo.Field{{Name: "name", Type: sdo.Text}, {Name: "geometry", Type: sdo.Shape}}
	w, err := kml.Format.NewWriter(os.Stdout, sdo.Schema{Fields: fields}, format.WriteOptions{Layer: "shops"})
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	shops := sdo.NewBatch(fields)
	shops.Columns[0].AppendString("Fish & Chips")
	shops.Columns[1].Shapes.AppendPoint(sdo.Point{X: -0.6, Y: 54.5})
	if err := w.Write(shops); err != nil {
		log.Print(err)
	}
	// Output:
	// <?xml version="1.0" encoding="UTF-8"?>
	// <kml xmlns="http://www.opengis.net/kml/2.2">
	// <Document>
	// <name>shops</name>
	// <Schema name="shops" id="fields">
	// </Schema>
	// <Placemark><name>Fish &amp; Chips</name><Point><coordinates>-0.6,54.5</coordinates></Point></Placemark>
	// </Document>
	// </kml>
}
