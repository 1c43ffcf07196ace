// Libraries times Cartouche's own Parquet and xlsx code against parquet-go and
// excelize, as whole commands. Run in this folder, `go run .` builds itself once
// with each and prints the table. Those builds take these arguments:
//
//	read FILE
//	write FILE ROWS VERTICES
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"

	"cartouche/sdo"
)

const batchRows = 4096

var fields = []sdo.Field{{Name: "key", Type: sdo.Integer}, {Name: "name"}, {Name: "amount", Type: sdo.Real},
	{Name: sdo.GeometryField, Type: sdo.Shape}}

func main() {
	if len(os.Args) == 1 {
		if err := race(); err != nil {
			log.Fatal(err)
		}
		return
	}
	if len(os.Args) == 3 && os.Args[1] == "read" {
		rows, vertices := 0, 0
		err := read(os.Args[2], func(b *sdo.Batch) {
			rows += b.Len()
			vertices += len(b.Columns[len(b.Columns)-1].Shapes.XY)
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(rows, "rows,", vertices, "vertices")
		return
	}
	var rows, vertices int
	if len(os.Args) != 5 || os.Args[1] != "write" {
		log.Fatal("give no arguments, or read FILE, or write FILE ROWS VERTICES")
	} else if _, err := fmt.Sscan(os.Args[3]+" "+os.Args[4], &rows, &vertices); err != nil {
		log.Fatal(err)
	}
	out, err := os.Create(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	if err := write(out, features(rows, vertices)); err != nil {
		log.Fatal(err)
	}
}

// features returns batches of at least that many rows in all. They are one batch over and over.
func features(rows, vertices int) (batches []*sdo.Batch) {
	batch, r := sdo.NewBatch(fields), rand.New(rand.NewPCG(1, 2))
	for key := range min(rows, batchRows) {
		batch.Columns[0].AppendInt(int64(key))
		batch.Columns[1].AppendString(fmt.Sprint("feature ", r.IntN(1e6)))
		batch.Columns[2].AppendReal(float64(r.IntN(1e6)) / 100)
		path, kind := []sdo.Point{{X: 360*r.Float64() - 180, Y: 180*r.Float64() - 90}}, sdo.KindPoint
		for ; len(path) < vertices; kind = sdo.KindLineString {
			path = append(path, sdo.Point{X: path[0].X + r.Float64()/100, Y: path[0].Y + r.Float64()/100})
		}
		var g sdo.Geometry
		g.AddPath(kind, path...)
		batch.Columns[3].Shapes.Append(&g)
	}
	for ; rows > 0; rows -= batchRows {
		batches = append(batches, batch)
	}
	return batches
}
