package cartridge

import (
	"bytes"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"cartouche/web/internal/httpx"
)

var indexPage = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("index").Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Functions</title>
<style>:root { color-scheme: light dark } body { font: 16px/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem }</style>
<h1>Functions</h1>
{{range .}}<h2><a href="{{.Href}}">{{.Name}}</a></h2>
<p>{{.Description}}</p>
<ul>{{range .Parameters}}<li><code>{{.Name}}</code>: {{.Type}}{{if not .Required}}, optional{{end}}</li>{{end}}</ul>
<p>Returns <code>{{.Returns}}</code>.</p>
{{else}}<p>None is published.</p>{{end}}
</html>
`))
})

// sendIndex lists the functions that the request may call: as a page for a
// browser, and else as JSON.
func sendIndex(w http.ResponseWriter, r *http.Request, all []function) error {
	all = slices.DeleteFunc(all, func(fn function) bool { return httpx.MayRead(r, right(FunctionsPath, fn.Name)) != nil })
	for i := range all {
		all[i].Href = httpx.URL(r, FunctionsPath+url.PathEscape(all[i].Name))
	}
	setPageHeaders(w.Header())
	if f := r.URL.Query().Get("f"); f == "json" || f != "html" && !strings.Contains(r.Header.Get("Accept"), "text/html") {
		return httpx.SendJSON(w, "application/json", map[string]any{"functions": all})
	}
	var page bytes.Buffer
	if err := indexPage().Execute(&page, all); err != nil {
		return err
	}
	httpx.Send(w, "text/html; charset=utf-8", page.Bytes())
	return nil
}
