// Package cartridge puts an operator's own pages in the service, as cartridges
// did in Oracle's web server: database functions, static files and CGI programs.
package cartridge

import (
	"net/http"
	"strings"
	"time"

	"cartouche/web/internal/httpx"
)

// DefaultLimit is how long a function or a program may run, unless told otherwise.
const DefaultLimit = 10 * time.Second

// The paths that the cartridges answer below.
const (
	FunctionsPath = "/functions/"
	StaticPath    = "/static/"
	CGIPath       = "/cgi-bin/"
)

// pagePolicy lets a generated page use the service's own files, and run no
// inline script: text that its author forgot to escape then does no harm.
const pagePolicy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; " +
	"base-uri 'none'; form-action 'self'; frame-ancestors 'self'"

func setPageHeaders(h http.Header) {
	h.Set("Content-Security-Policy", pagePolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
}

// right is the name by which a token may use one function or program, such as
// "functions/nearby". A right to every layer includes it.
func right(path, name string) string { return strings.TrimPrefix(path, "/") + name }

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func errNotFound() error { return httpx.Errorf(http.StatusNotFound, "there is nothing at this path") }
