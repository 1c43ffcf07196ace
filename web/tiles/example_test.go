package tiles_test

import (
	"context"
	"log"
	"net/http"

	"cartouche/layer"
	"cartouche/layer/live"
	"cartouche/web/tiles"
)

// A Go program can serve tiles alone. Without the rest of the service there are
// no tokens: every layer can be read.
func ExampleNew() {
	store, err := layer.Open("cartouche.db", layer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	live, err := live.Open(context.Background(), store)
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("/tiles/", tiles.New(live, tiles.DefaultBudget))
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", nil))
}
