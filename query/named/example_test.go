package named_test

import (
	"context"
	"log"
	"os"

	"cartouche/format"
	"cartouche/format/csv"
	"cartouche/loader"
	"cartouche/query/named"
	"cartouche/sdo"
)

// options are named.Values in a map.
type options map[string]string

func (o options) IsSet(name string) bool    { _, set := o[name]; return set }
func (o options) String(name string) string { return o[name] }
func (o options) Bool(name string) bool     { return o[name] == "true" }

func ExampleJoin() {
	ctx := context.Background()
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	given := options{"predicate": "crosses", "fields": "left.name", "where": "class = 'A'", "sort": "left.name"}
	question, err := named.Join(given, []string{"roads", "railways"})
	check(err)
	common, err := named.Options(given)
	check(err)

	var layers []sdo.Source
	for _, name := range question.Names {
		l, err := loader.Open(ctx, "../../fixtures/"+name+".geojson", loader.Reading{})
		check(err)
		defer l.Close()
		layers = append(layers, l)
	}
	plan, err := question.Ask(layers, common).Plan()
	check(err)
	w, err := csv.Format.NewWriter(os.Stdout, plan.Schema, format.WriteOptions{})
	check(err)
	check(plan.Write(ctx, w))
	check(w.Close())
	// Output:
	// left.name
	// Bridge Road
	// High Street
}
