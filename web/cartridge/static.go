package cartridge

import (
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"cartouche/web/internal/httpx"
	"cartouche/web/internal/negotiate"
)

// Static returns a handler that serves a folder's files below StaticPath, and
// index.html for a folder. It lists nothing, and serves nothing that is hidden
// or that a link leads to outside.
func Static(dir string) (http.Handler, error) {
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	return httpx.Handler(f.serveFile), nil
}

func (f folder) serveFile(w http.ResponseWriter, r *http.Request) error {
	if err := negotiate.Method(w, r); err != nil {
		return err
	}
	name, ok := strings.CutPrefix(r.URL.Path, StaticPath)
	if !ok {
		return errNotFound()
	}
	if strings.HasSuffix(r.URL.Path, "/") {
		name += "index.html"
	}
	top, place, info, ok := f.find(name)
	if ok && info.IsDir() {
		if _, _, _, ok := f.find(name + "/index.html"); ok { // a relative address holds behind any proxy
			w.Header().Set("Location", (&url.URL{Path: "./" + path.Base(name) + "/", RawQuery: r.URL.RawQuery}).String())
			w.WriteHeader(http.StatusFound)
			return nil
		}
	}
	if !ok || !info.Mode().IsRegular() {
		return errNotFound()
	}
	file, err := os.OpenInRoot(top, place) // even if a link has appeared since
	if err != nil {
		return errNotFound()
	}
	defer file.Close()
	h := w.Header()
	h.Del("Content-Security-Policy") // the operator's pages set their own, in a meta element
	h.Set("Content-Type", cmp.Or(mime.TypeByExtension(path.Ext(name)), "application/octet-stream"))
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "private, no-cache")
	http.ServeContent(w, r, name, info.ModTime(), file)
	return nil
}
