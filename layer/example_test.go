package layer_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"cartouche/layer"
	"cartouche/sdo"

	"github.com/paulmach/orb"
)

func Example() {
	ctx := context.Background()
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)
	store, err := layer.Open(filepath.Join(folder, "town.db"), layer.Options{Cache: folder})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	schema := sdo.Schema{CRS: "EPSG:4326", Fields: []sdo.Field{{Name: "name", Type: sdo.Text}, {Name: "geometry", Type: sdo.Shape}}}
	rows := sdo.NewBatch(schema.Fields)
	rows.Columns[0].AppendString("Mill Lane")
	rows.Columns[1].Shapes.Append(new(sdo.FromOrb(orb.LineString{{-1.5, 54.2}, {-1.49, 54.21}})))

	tx, err := store.Begin(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer tx.Close()
	roads, err := tx.Load(ctx, "roads", schema, layer.Create, func(add func(*sdo.Batch) error) error { return add(rows) })
	if err != nil {
		log.Fatal(err)
	}
	summary, _ := roads.Summary(ctx)
	fmt.Println(summary.Features, summary.Types, *summary.Extent, tx.Commit(ctx))
	// Output: 1 [LineString] [-1.5 54.2 -1.49 54.21] <nil>
}
