package control_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"cartouche/layer"
	"cartouche/loader/control"
)

func ExampleLoad() {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	store, err := layer.Open(filepath.Join(folder, "gis.db"), layer.Options{Cache: folder})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	job := control.Job{Parameters: control.Parameters{Control: "testdata/rejected-records/load.ctl", Log: folder, Bad: folder}}
	result, err := control.Load(context.Background(), store, job)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Loaded, "loaded,", result.Rejected, "rejected")
	fmt.Println(result.Rejects[1].Reason)
	// Output:
	// 2 loaded, 4 rejected
	// ORA-01722: invalid number: "east"
}
