package ogc_test

import (
	"context"
	"log"
	"net/http"

	"cartouche/layer"
	"cartouche/layer/live"
	"cartouche/web/ogc"
)

// A Go program can serve features alone. Without the rest of the service there
// are no tokens: every layer can be read.
func ExampleRoutes() {
	store, err := layer.Open("cartouche.db", layer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	live, err := live.Open(context.Background(), store)
	if err != nil {
		log.Fatal(err)
	}
	for pattern, handler := range ogc.Routes(live) {
		http.Handle(pattern, handler)
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", nil))
}
