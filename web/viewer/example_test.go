package viewer_test

import (
	"fmt"
	"net/http/httptest"

	"cartouche/web/viewer"
)

func ExampleNew() {
	w := httptest.NewRecorder()
	viewer.New().ServeHTTP(w, httptest.NewRequest("GET", "/map/", nil))
	fmt.Println(w.Code, w.Header().Get("Content-Type"))
	// Output: 200 text/html; charset=utf-8
}
