package loader_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"cartouche/layer"
	"cartouche/loader"
)

func ExampleLoad() {
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)
	store, err := layer.Open(filepath.Join(folder, "town.db"), layer.Options{Cache: folder})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	result, err := loader.Load(context.Background(), store, []string{"../fixtures/shops.csv"}, loader.Options{Mode: layer.Replace})
	fmt.Println(result.Layers[0].Name, result.Read, result.Loaded, result.Rejected, err)
	// Output: shops 8 8 0 <nil>
}
