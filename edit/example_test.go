package edit_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"cartouche/edit"
	"cartouche/layer"
	"cartouche/loader"
)

func Example() {
	ctx := context.Background()
	folder, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(folder)
	store, _ := layer.Open(filepath.Join(folder, "town.db"), layer.Options{Cache: folder})
	defer store.Close()
	if _, err := loader.Load(ctx, store, []string{"../fixtures/shops.csv"}, loader.Options{}); err != nil {
		log.Fatal(err)
	}

	var updated, deleted int64
	err := store.Update(ctx, func(tx *layer.Tx) (err error) {
		hire := edit.Edit{Where: "kind = 'bakery'", Compute: []edit.Assignment{{Column: "staff", Text: "staff + 1"}}}
		if updated, err = edit.Update(ctx, tx, "shops", hire); err != nil {
			return err
		}
		deleted, err = edit.Delete(ctx, tx, "shops", edit.Edit{Where: "staff < 3"}) // this sees the new staff
		return err
	})
	fmt.Println(updated, deleted, err)
	// Output: 2 2 <nil>
}
