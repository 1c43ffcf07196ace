package query_test

import (
	"context"
	"log"
	"os"

	"cartouche/filter"
	"cartouche/format"
	"cartouche/format/csv"
	"cartouche/loader"
	"cartouche/query"
)

func ExampleJoin() {
	ctx := context.Background()
	roads, err := loader.Open(ctx, "../fixtures/roads.geojson", loader.Reading{})
	if err != nil {
		log.Fatal(err)
	}
	defer roads.Close()
	railways, err := loader.Open(ctx, "../fixtures/railways.geojson", loader.Reading{})
	if err != nil {
		log.Fatal(err)
	}
	defer railways.Close()

	crosses, _ := filter.ParsePredicate("crosses")
	plan, err := query.Join{Left: roads, Right: railways, Relation: crosses,
		Options: query.Options{Fields: "left.name, right.name", Where: "class = 'A'", Sort: "left.name"}}.Plan()
	if err != nil {
		log.Fatal(err)
	}
	w, _ := csv.Format.NewWriter(os.Stdout, plan.Schema, format.WriteOptions{})
	if err := plan.Write(ctx, w); err != nil {
		log.Fatal(err)
	}
	w.Close()
	// Output:
	// left.name,right.name
	// Bridge Road,Valley Line
	// High Street,Quarry Branch
}
