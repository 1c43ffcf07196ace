package cartridge_test

import (
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"cartouche/web/cartridge"
)

func ExampleStatic() {
	dir, _ := os.MkdirTemp("", "site")
	defer os.RemoveAll(dir)
	for _, name := range []string{"index.html", ".env"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("hello"), 0o600); err != nil {
			log.Fatal(err)
		}
	}
	site, err := cartridge.Static(dir)
	if err != nil {
		log.Fatal(err)
	}
	for _, path := range []string{"/static/", "/static/.env"} {
		w := httptest.NewRecorder()
		site.ServeHTTP(w, httptest.NewRequest("GET", path, nil))
		fmt.Println(path, w.Code)
	}
	// Output:
	// /static/ 200
	// /static/.env 404
}
