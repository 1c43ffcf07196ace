package geoparquet_test

import (
	"context"
	"fmt"
	"log"

	"cartouche/format"
	"cartouche/format/geoparquet"
)

func Example() {
	source, err := geoparquet.Format.Open(context.Background(), "testdata/arrow.parquet", format.ReadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer source.Close()
	err = source.Read(context.Background(), func(chunk *format.Chunk) error {
		first := chunk.Columns[source.Schema().Geometry()].Shapes.At(0)
		fmt.Println(chunk.Len(), "rows; the first is a", first.Kind())
		return nil
	})
	fmt.Println(err)
	// Output:
	// 3 rows; the first is a Polygon
	// <nil>
}
