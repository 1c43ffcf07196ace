// Package viewer serves the map page. Everything that it needs is in the binary.
//
// The page's files hold no data, so they need no token: the page asks for one
// when the service refuses it.
package viewer

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"embed"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"cartouche/fixtures"
	"cartouche/web/internal/httpx"
	"cartouche/web/internal/negotiate"
)

//go:embed page maplibre/*.gz maplibre/LICENSE.txt
var files embed.FS

// policy allows the page its own files and the service's answers, and no way to
// turn text into markup or script. MapLibre's stylesheet has its icons as data.
const policy = "default-src 'none'; script-src 'self'; worker-src 'self'; style-src 'self'; connect-src 'self'; " +
	"img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// New returns the handler of /map and everything below it.
func New() http.Handler { return httpx.Handler(serve) }

func serve(w http.ResponseWriter, r *http.Request) error {
	if err := negotiate.Method(w, r); err != nil {
		return err
	}
	h := w.Header()
	if r.URL.Path == "/map" { // a relative address holds behind any proxy
		h.Set("Location", (&url.URL{Path: "map/", RawQuery: r.URL.RawQuery}).String())
		w.WriteHeader(http.StatusFound)
		return nil
	}
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, "/map/"), "index.html")
	source, stored := locate(name)
	content, err := source.ReadFile(stored)
	zipped := path.Ext(stored) == ".gz"
	if err != nil {
		return httpx.Errorf(http.StatusNotFound, "the map page has no such file")
	}
	h.Add("Vary", "Accept-Encoding")
	if zipped && negotiate.Gzip(r) {
		h.Set("Content-Encoding", "gzip")
	} else if zipped {
		if content, err = unzip(content); err != nil {
			return err
		}
	}
	h.Set("Content-Type", mediaType(name))
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-cache")
	h.Set("Etag", fmt.Sprintf(`"%x-%x"`, len(content), crc32.ChecksumIEEE(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return nil
}

// locate returns where one of the page's files is stored.
func locate(name string) (embed.FS, string) {
	switch {
	case name == "land.geojsonl":
		return fixtures.Files, "countries.geojsonl.gz"
	case name == "maplibre/LICENSE.txt":
		return files, name
	case strings.HasPrefix(name, "maplibre/"):
		return files, name + ".gz"
	}
	return files, "page/" + name
}

func unzip(zipped []byte) ([]byte, error) {
	z, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(z)
}

// mediaType does not ask package mime, which a Windows registry can mislead.
func mediaType(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".js", ".mjs":
		return "text/javascript; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return "text/plain; charset=utf-8"
}
