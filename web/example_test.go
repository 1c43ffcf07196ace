package web_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"cartouche/layer"
	"cartouche/web"
)

// A program serves its own pages, and the layers below /gis.
func Example() {
	store, err := layer.Open("cartouche.db", layer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	service, err := web.New(context.Background(), store, web.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer service.Close()

	mux := http.NewServeMux()
	mux.Handle("/gis/", http.StripPrefix("/gis", service))
	mux.HandleFunc("GET /hello", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") })
	log.Print(http.ListenAndServe("127.0.0.1:8080", mux))
}
