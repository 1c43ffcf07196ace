package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"

	"cartouche"
	"cartouche/format"
	"cartouche/internal/request"
	"cartouche/layer"
	"cartouche/nls"
	"cartouche/query/named"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
	"cartouche/web/internal/once"
)

const plainText = "text/plain; charset=utf-8"

// mediaTypes pairs formats with their media types. The first is the default.
var mediaTypes = [...][2]string{
	{"geojson", "application/geo+json"}, {"geojsonl", "application/x-ndjson"}, {"csv", "text/csv"},
	{"tsv", "text/tab-separated-values"},
	{"table", "text/plain"}, {"fgb", "application/flatgeobuf"}, {"parquet", "application/vnd.apache.parquet"},
	{"gpkg", "application/geopackage+sqlite3"}, {"shapefile", "application/zip"}, {"gpx", "application/gpx+xml"},
	{"kml", "application/vnd.google-earth.kml+xml"}, {"kmz", "application/vnd.google-earth.kmz"},
	{"topojson", "application/topo+json"}, {"xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
	{"png", "image/png"}, {"svg", "image/svg+xml"},
}

// queryRequest is a query and what is to become of its result.
type queryRequest struct {
	request.Delivery
	query cartouche.Query
	// layers are those that the URL names.
	layers []string
	// name is that of the result's file, without an extension.
	name   string
	format *format.Format
	locale *nls.Locale
	key    *once.Key
	// report, unless nil, gets the query's explanation, which is the answer in place of its rows.
	report *bytes.Buffer
}

// readDelivery reads the parameters that say what is to become of a result. They are the last to be read.
func readDelivery(r *http.Request, p *parameters) (q queryRequest, err error) {
	if q.Delivery, err = request.ReadDelivery(p); err != nil {
		return q, err
	}
	if q.Into == nil && q.Output.Mode != cartouche.Create {
		return q, request.ErrNoTarget
	}
	if q.locale, err = httpx.Locale(r); err != nil {
		return q, err
	}
	q.Output.Format = cmp.Or(q.Output.Format, p.String("f"), accepted(r))
	if q.format, err = q.Output.Lookup(); err != nil {
		return q, err
	}
	if p.Bool("explain") {
		q.report = new(bytes.Buffer)
	}
	return q, cmp.Or(named.Exclusive(p, "format", "f"), p.check())
}

// explanation returns where the query is to write its report, or nil.
func (q *queryRequest) explanation() io.Writer {
	if q.report == nil {
		return nil
	}
	return q.report
}

// readQuery reads a request for one kind of query.
func readQuery(r *http.Request, read named.Reader) (q queryRequest, err error) {
	p, err := parametersOf(r, "wkt")
	if err != nil {
		return q, err
	}
	names := []string{r.PathValue("layer")}
	if right := r.PathValue("right"); right != "" {
		names = append(names, right)
	}
	question, err := request.Question(p, read, names)
	if err != nil {
		return q, err
	}
	q, err = readDelivery(r, p)
	question.Explain = q.explanation()
	q.query, q.layers, q.name = question, question.Names, strings.Join(names, "_")
	return q, err
}

// accepted returns the format of the first media type in Accept, or else the default.
func accepted(r *http.Request) string {
	first, _, _ := strings.Cut(r.Header.Get("Accept"), ",")
	first, _, _ = strings.Cut(first, ";")
	return mediaTypes[max(0, slices.IndexFunc(mediaTypes[:], func(t [2]string) bool { return t[1] == first }))][0]
}

// querying serves one kind of query.
func (s *Service) querying(read named.Reader) httpx.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		q, err := readQuery(r, read)
		if err != nil {
			return httpx.BadRequest(err)
		}
		if q.Into != nil {
			if err := q.admitInto(w, r); err != nil {
				return err
			}
		}
		for _, name := range q.layers { // before the request waits for a turn
			if err := httpx.MayRead(r, name); err != nil {
				return err
			}
		}
		done, err := httpx.Heavy(r)
		if err != nil {
			return err
		}
		defer done()
		if q.Into != nil {
			return s.store(w, r, &q)
		}
		return s.answer(w, r, &q)
	}
}

// admitInto checks a request to store a result, and reads its Idempotency-Key.
func (q *queryRequest) admitInto(w http.ResponseWriter, r *http.Request) (err error) {
	if err := httpx.MayWrite(r, q.Into.Layer); err != nil {
		return err
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return httpx.Errorf(http.StatusMethodNotAllowed, "into changes the store, so it needs POST")
	}
	form := maps.Clone(r.Form)
	form.Del(httpx.TokenParameter)
	q.key, err = once.Of(r, "edit", []byte(r.URL.Path+"?"+form.Encode()))
	return err
}

// answer sends a query's result.
func (s *Service) answer(w http.ResponseWriter, r *http.Request, q *queryRequest) error {
	body := &resultBody{w: w, r: r, mediaType: plainText}
	defer body.close()
	layers := s.readableBy(r)
	defer layers.close()
	if err := q.write(r.Context(), layers.store(q.locale, body.notice), body); err != nil {
		return layers.blame(err)
	}
	layers.close() // the client may be slow
	return body.finish()
}

func (q *queryRequest) write(ctx context.Context, store *cartouche.Store, body *resultBody) (err error) {
	var rows int64
	switch {
	case q.Count:
		rows, err = store.Count(ctx, q.query)
	case q.report != nil:
		_, err = store.Batches(ctx, q.query, func(sdo.Schema, *sdo.Batch) error { return nil })
	default:
		q.label(body)
		q.Output.Writer = body
		_, err = store.Write(ctx, q.query, q.Output)
		return err
	}
	switch {
	case err != nil:
	case q.report != nil:
		_, err = q.report.WriteTo(body)
	default:
		_, err = fmt.Fprintln(body, rows)
	}
	return err
}

// label gives a result its media type and a file name.
func (q *queryRequest) label(body *resultBody) {
	body.mediaType = "application/octet-stream"
	if i := slices.IndexFunc(mediaTypes[:], func(t [2]string) bool { return t[0] == q.format.Name }); i >= 0 {
		body.mediaType = mediaTypes[i][1]
	}
	if strings.HasPrefix(body.mediaType, "text/") && q.Output.Encoding == "" {
		body.mediaType += "; charset=utf-8"
	}
	extension := ".txt"
	if body.mediaType == "application/zip" {
		extension = ".zip"
	} else if len(q.format.Extensions) > 0 {
		extension = q.format.Extensions[0]
	}
	h := body.w.Header()
	name := cmp.Or(q.Output.Layer, q.name) + extension
	h.Set("Content-Disposition", mime.FormatMediaType("inline", map[string]string{"filename": name}))
	h.Set("Content-Security-Policy", "default-src 'none'") // a browser that shows XML runs nothing in it
}

// store keeps a result as a layer.
func (s *Service) store(w http.ResponseWriter, r *http.Request, q *queryRequest) error {
	layers := s.readableBy(r)
	defer layers.close()
	// Opening a layer may need a connection, and a pooler may have none beside the transaction's.
	others := slices.DeleteFunc(slices.Clone(q.layers), func(name string) bool { return name == q.Into.Layer })
	if _, _, err := layers.Open(r.Context(), others); err != nil {
		return err
	}
	var answer []byte
	err := s.live.Update(r.Context(), []string{q.Into.Layer}, func(tx *layer.Tx) (err error) {
		answer, err = q.key.Do(r.Context(), tx, func() ([]byte, error) { return q.storeWithinRights(r, tx, layers) })
		return err
	})
	if err == nil {
		q.key.Mark(w)
		httpx.Send(w, "application/json", append(answer, '\n'))
	}
	return err
}

// storeWithinRights refuses to replace a layer by one with other columns, unless the request
// may alter it. An append can only add columns, which takes nothing away.
func (q *queryRequest) storeWithinRights(r *http.Request, tx *layer.Tx, layers *readable) ([]byte, error) {
	ctx, name := r.Context(), q.Into.Layer
	var replaced *sdo.Schema
	switch old, err := tx.Layer(ctx, name); {
	case layer.IsNotFound(err):
	case err != nil:
		return nil, err
	case q.Into.Mode != cartouche.Append:
		replaced = new(old.Schema)
	}
	rows, err := layers.store(q.locale, nil).In(tx).Into(ctx, q.query, *q.Into)
	switch {
	case nls.HasMessage(err, nls.LayerNotEmpty):
		return nil, &httpx.Problem{Status: http.StatusConflict, Err: err}
	case layer.IsNotFound(err) && layers.failure == nil: // the store's own message would name other layers
		return nil, httpx.Errorf(http.StatusNotFound, "there is no layer %.80q", name)
	case err != nil:
		return nil, layers.blame(err)
	}
	if replaced != nil {
		l, err := tx.Layer(ctx, name)
		if err == nil && !l.Schema.HasFieldsOf(replaced) {
			err = httpx.MayAlter(r, name)
		}
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(map[string]any{"layer": name, "stored": rows})
}
