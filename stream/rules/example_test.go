package rules_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/queue"
	"cartouche/sdo"
	"cartouche/stream/rules"
)

func Example() {
	ctx, folder := context.Background(), testenv.Must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(folder)
	store := testenv.Must(layer.Open(filepath.Join(folder, "port.db"), layer.Options{Cache: folder}))
	defer store.Close()
	arrive := func(wkt string) {
		schema, rows := storetest.Numbered("EPSG:4326", storetest.Parse(wkt)...)
		tx := testenv.Must(store.Begin(ctx))
		defer tx.Close()
		testenv.Must(tx.Load(ctx, "ships", schema, layer.Append, func(add func(*sdo.Batch) error) error { return add(rows) }))
		testenv.Must(0, tx.Commit(ctx))
	}
	arrive("POINT (3 53)")

	queues := queue.Open(store)
	engine := rules.Open(store, queues)
	testenv.Must(0, engine.Add(ctx, rules.Rule{Name: "harbour", Layer: "ships", Queue: "alerts",
		Fence: &rules.Fence{WKT: "POINT (4.9 52.38)", Within: "2km"}}))
	arrive("POINT (4.91 52.38)")

	testenv.Must(engine.CatchUp(ctx, "alerts"))
	for _, m := range testenv.Must(queues.Dequeue(ctx, nil, "alerts", queue.DequeueOptions{Transform: "event, fence, gid"})) {
		fmt.Printf("%s\n", m.Payload)
	}
	// Output: {"event":"enter","fence":"harbour","gid":2}
}
