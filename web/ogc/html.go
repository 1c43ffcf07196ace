package ogc

import (
	"bytes"
	_ "embed"
	"html/template"
	"net/http"
	"strconv"
	"sync"

	"cartouche/nls"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
)

//go:embed pages.html
var pagesText string

var pages = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(pagesText)) })

// frame is what a template is given.
type frame struct {
	Title    string
	Document any
	request  *http.Request
}

func (f frame) URL(path string) string { return httpx.URL(f.request, path) }

// JSON returns the address of the same document for programs.
func (f frame) JSON() string {
	return httpx.BaseURL(f.request) + f.request.URL.EscapedPath() + "?" + with(f.request.URL.RawQuery, "f", "json")
}

func sendPage(w http.ResponseWriter, r *http.Request, name, title string, document any) error {
	var page bytes.Buffer
	if err := pages().ExecuteTemplate(&page, name, frame{title, document, r}); err != nil {
		return err
	}
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'")
	w.Header().Set("Referrer-Policy", "no-referrer")
	httpx.Send(w, htmlType+"; charset=utf-8", page.Bytes())
	return nil
}

type table struct {
	Fields        []sdo.Field
	Rows          []tableRow
	Matched, Next string
}

type tableRow struct {
	Href  string
	Cells []tableCell
}

type tableCell struct {
	Text         string
	Number, Long bool
}

// sendTable shows features in the reader's locale.
func (c *collection) sendTable(w http.ResponseWriter, r *http.Request, fields []sdo.Field, p page, next string) error {
	locale, err := httpx.Locale(r)
	if err != nil {
		return err
	}
	t := table{Fields: fields, Rows: make([]tableRow, p.features.Len())}
	if p.matched >= 0 {
		t.Matched = locale.Sprintf(nls.RowCount, p.matched)
	}
	if next != "" {
		t.Next = httpx.BaseURL(r) + c.path + "/items?" + next
	}
	for row, gid := range p.features.Columns[0].Ints {
		t.Rows[row].Href = httpx.URL(r, c.path+"/items/"+strconv.FormatInt(gid, 10))
	}
	for i, field := range fields {
		column := &p.features.Columns[i]
		formatter := locale.DisplayFormatter(field, column)
		for row := range t.Rows {
			value := string(formatter.Append(nil, column, row))
			t.Rows[row].Cells = append(t.Rows[row].Cells, tableCell{value, field.Type.IsNumber(), len(value) > 120})
		}
	}
	return sendPage(w, r, "items", c.Name, t)
}
