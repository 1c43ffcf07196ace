package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"cartouche/format"
	"cartouche/format/files"
	"cartouche/layer"
	"cartouche/layer/live"
	"cartouche/nls"
	"cartouche/query"
	"cartouche/query/named"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
	"cartouche/web/internal/once"
)

const plainText = "text/plain; charset=utf-8"

// mediaTypes pairs formats with their media types. The first is the default.
var mediaTypes = [...][2]string{
	{"geojson", "application/geo+json"}, {"geojsonl", "application/x-ndjson"}, {"csv", "text/csv"}, {"tsv", "text/tab-separated-values"},
	{"table", "text/plain"}, {"fgb", "application/flatgeobuf"}, {"parquet", "application/vnd.apache.parquet"},
	{"gpkg", "application/geopackage+sqlite3"}, {"shapefile", "application/zip"}, {"gpx", "application/gpx+xml"},
	{"kml", "application/vnd.google-earth.kml+xml"}, {"kmz", "application/vnd.google-earth.kmz"},
	{"topojson", "application/topo+json"}, {"xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
}

// request is a query and what is to become of its result.
type request struct {
	named.Question
	options query.Options
	format  *format.Format
	writing format.WriteOptions
	count   bool
	into    string
	mode    layer.Mode
	key     *once.Key
}

func readRequest(r *http.Request, read named.Reader) (q request, err error) {
	p, err := parametersOf(r)
	if err != nil {
		return q, err
	}
	names := []string{r.PathValue("layer")}
	if right := r.PathValue("right"); right != "" {
		names = append(names, right)
	}
	if q.Question, err = read(p, names); err != nil {
		return q, err
	}
	if q.options, err = named.Options(p); err != nil {
		return q, err
	}
	if q.options.NLS, err = httpx.Locale(r); err != nil {
		return q, err
	}
	q.writing = format.WriteOptions{Layer: cmp.Or(p.String("output-layer"), strings.Join(names, "_")), Encoding: p.String("output-encoding"),
		NLS: q.options.NLS, DMS: p.Bool("dms")}
	if p.IsSet("precision") {
		places, err := strconv.Atoi(p.String("precision"))
		if err != nil {
			return q, fmt.Errorf("precision is a number of decimal places, not %.40q", p.String("precision"))
		}
		q.writing.Precision = &places
	}
	if q.format, err = files.Lookup("", cmp.Or(p.String("format"), p.String("f"), accepted(r))); err != nil {
		return q, err
	}
	if q.format.Name == "table" {
		q.options.NLS = q.options.NLS.SortingForPeople()
	}
	q.count, q.into = p.Bool("count"), p.String("into")
	q.options.LonLat = q.format.LonLat && !q.count && q.into == ""
	if p.Bool("append") {
		q.mode = layer.Append
	} else if p.Bool("replace") {
		q.mode = layer.Replace
	}
	if q.into == "" && (p.IsSet("into") || q.mode != layer.Create) {
		return q, errors.New("into needs a layer's name, and append and replace go with it")
	}
	return q, cmp.Or(named.Exclusive(p, "append", "replace"), named.Exclusive(p, "into", "count"), named.Exclusive(p, "format", "f"),
		named.Exclusive(p, "precision", "into", "count"), p.check())
}

// accepted returns the format of the first media type in Accept, or else the default.
func accepted(r *http.Request) string {
	first, _, _ := strings.Cut(r.Header.Get("Accept"), ",")
	first, _, _ = strings.Cut(first, ";")
	return mediaTypes[max(0, slices.IndexFunc(mediaTypes[:], func(t [2]string) bool { return t[1] == first }))][0]
}

// querying serves one kind of query. Names are only ever those of stored layers.
func (s *Service) querying(read named.Reader) httpx.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		q, err := readRequest(r, read)
		if err != nil {
			return httpx.BadRequest(err)
		}
		if q.into != "" {
			if err := httpx.MayWrite(r, q.into); err != nil {
				return err
			}
			if r.Method != http.MethodPost {
				w.Header().Set("Allow", http.MethodPost)
				return httpx.Errorf(http.StatusMethodNotAllowed, "into changes the store, so it needs POST")
			}
			form := maps.Clone(r.Form)
			form.Del(httpx.TokenParameter)
			if q.key, err = once.Of(r, "edit", []byte(r.URL.Path+"?"+form.Encode())); err != nil {
				return err
			}
		}
		for _, name := range q.Names {
			if err := httpx.MayRead(r, name); err != nil {
				return err
			}
		}
		done, err := httpx.Heavy(r)
		if err != nil {
			return err
		}
		defer done()
		layers, release, err := s.acquire(r, &q)
		if err != nil {
			return err
		}
		defer release()
		if q.into != "" {
			return s.store(w, r, &q, layers)
		}
		body := &resultBody{w: w, r: r, mediaType: plainText}
		defer body.close()
		q.options.Notify, q.writing.Notices = body.notify, body.notice
		if err := q.planned(layers, func(plan *query.Plan) error { return q.write(plan, body) }); err != nil {
			return err
		}
		return body.finish()
	}
}

// acquire returns the layers of a request, but for the one that it stores its result in.
func (s *Service) acquire(r *http.Request, q *request) (layers map[string]sdo.Source, release func(), err error) {
	var held []*live.Layer
	release = func() {
		for _, l := range held {
			l.Release()
		}
	}
	layers = map[string]sdo.Source{}
	for _, name := range q.Names {
		if layers[name] != nil || name == q.into {
			continue
		}
		l, err := s.live.Acquire(r.Context(), name)
		if err != nil {
			release()
			return nil, nil, err
		}
		layers[name], held = l, append(held, l)
	}
	return layers, release, nil
}

// planned runs work on the plan of a request.
func (q *request) planned(byName map[string]sdo.Source, work func(*query.Plan) error) error {
	layers := make([]sdo.Source, len(q.Names))
	for i, name := range q.Names {
		layers[i] = byName[name]
	}
	plan, err := q.Ask(layers, q.options).Plan()
	if err != nil {
		return httpx.BadRequest(err)
	}
	return httpx.QueryError(work(plan))
}

func (q *request) write(plan *query.Plan, body *resultBody) (err error) {
	ctx := body.r.Context()
	switch {
	case q.count:
		_, err = plan.Count(ctx)
	case q.options.Explain:
		err = plan.Each(ctx, func(*sdo.Batch) error { return nil })
	default:
		q.label(body)
		w, err := files.Create(q.format, "", body, plan.Schema, q.writing)
		if err != nil {
			return err
		}
		defer w.Abort()
		if err := plan.Write(ctx, w); err != nil {
			return err
		}
		return w.Close()
	}
	if err == nil && q.options.Explain {
		_, err = io.WriteString(body, plan.Report.String())
	} else if err == nil {
		_, err = fmt.Fprintln(body, plan.Report.Rows)
	}
	return err
}

// label gives a result its media type and a file name.
func (q *request) label(body *resultBody) {
	body.mediaType = "application/octet-stream"
	if i := slices.IndexFunc(mediaTypes[:], func(t [2]string) bool { return t[0] == q.format.Name }); i >= 0 {
		body.mediaType = mediaTypes[i][1]
	}
	if strings.HasPrefix(body.mediaType, "text/") && q.writing.Encoding == "" {
		body.mediaType += "; charset=utf-8"
	}
	extension := ".txt"
	if body.mediaType == "application/zip" {
		extension = ".zip"
	} else if len(q.format.Extensions) > 0 {
		extension = q.format.Extensions[0]
	}
	h := body.w.Header()
	h.Set("Content-Disposition", mime.FormatMediaType("inline", map[string]string{"filename": q.writing.Layer + extension}))
	h.Set("Content-Security-Policy", "default-src 'none'") // a browser that shows XML runs nothing in it
}

// store keeps a result as a layer.
func (s *Service) store(w http.ResponseWriter, r *http.Request, q *request, layers map[string]sdo.Source) error {
	var answer []byte
	err := s.live.Update(r.Context(), []string{q.into}, func(tx *layer.Tx) (err error) {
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
func (q *request) storeWithinRights(r *http.Request, tx *layer.Tx, layers map[string]sdo.Source) ([]byte, error) {
	l, err := tx.Layer(r.Context(), q.into)
	if layer.IsNotFound(err) || err == nil && q.mode == layer.Append {
		return q.store(r.Context(), tx, layers)
	} else if err != nil {
		return nil, err
	}
	before := l.Schema
	answer, err := q.store(r.Context(), tx, layers)
	if err == nil {
		l, err = tx.Layer(r.Context(), q.into)
	}
	if err == nil && !l.Schema.HasFieldsOf(&before) {
		err = httpx.MayAlter(r, q.into)
	}
	return answer, err
}

func (q *request) store(ctx context.Context, tx *layer.Tx, layers map[string]sdo.Source) (answer []byte, err error) {
	if slices.Contains(q.Names, q.into) { // a layer that is its own source is read once no one else can change it
		layers[q.into], err = tx.Layer(ctx, q.into)
		if layer.IsNotFound(err) {
			return nil, httpx.Errorf(http.StatusNotFound, "there is no layer %.80q", q.into)
		} else if err != nil {
			return nil, err
		}
	}
	var rows int64
	err = q.planned(layers, func(plan *query.Plan) error {
		err := plan.Into(ctx, tx, q.into, q.mode, func() {})
		if rows = plan.Report.Rows; nls.HasMessage(err, nls.LayerNotEmpty) {
			return &httpx.Problem{Status: http.StatusConflict, Err: err}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(map[string]any{"layer": q.into, "stored": rows})
}
