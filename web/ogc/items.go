package ogc

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"cartouche/sdo"
	"cartouche/web/internal/httpx"
	"github.com/go-json-experiment/json/jsontext"
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// keptBuffer is the size of the largest buffer that is used again.
const keptBuffer = 4 << 20

// asked returns what a request selects, and whether it wants a page for people.
func (c *collection) asked(r *http.Request) (s selection, html bool, err error) {
	if s, err = c.parseSelection(r.URL.RawQuery); err != nil {
		return s, false, httpx.BadRequest(err)
	}
	html, err = wantsHTML(r, s.format)
	return s, html, err
}

func (a *api) items(w http.ResponseWriter, r *http.Request, c *collection) error {
	s, html, err := c.asked(r)
	if err != nil {
		return err
	}
	if html {
		s.limit = min(cmp.Or(s.limit, pageLimit), defaultLimit)
	}
	s.limit = cmp.Or(s.limit, defaultLimit)
	reader, err := c.reader(r.Context())
	if err != nil {
		return err
	}
	defer c.readers.Put(reader)
	p, done := c.searchSmall(r.Context(), reader, &s)
	if !done {
		if p, err = c.search(r, &s, reader.View.Len()); err != nil {
			return err
		}
	}
	next := ""
	if n := p.features.Len(); p.more && s.sort != nil {
		next = with(r.URL.RawQuery, "offset", strconv.FormatInt(s.offset+int64(n), 10))
	} else if p.more {
		next = with(with(r.URL.RawQuery, "offset", ""), "after", strconv.FormatInt(p.features.Columns[0].Ints[n-1], 10))
	}
	fields, err := c.prepare(w, &p, &s)
	if err != nil {
		return err
	}
	if html {
		return c.sendTable(w, r, fields, p, next)
	}

	buffer := buffers.Get().(*[]byte)
	body := append((*buffer)[:0], `{"type":"FeatureCollection",`...)
	if p.matched >= 0 {
		body = append(strconv.AppendInt(append(body, `"numberMatched":`...), p.matched, 10), ',')
	}
	body = append(strconv.AppendInt(append(body, `"numberReturned":`...), int64(p.features.Len()), 10), `,"features":[`...)
	if body, err = c.appendFeatures(body, fields, p.features); err != nil {
		return err
	}
	address := httpx.BaseURL(r) + c.path + "/items"
	body = appendSelfLinks(append(body, "\n],"...), address, r.URL.RawQuery)
	if next != "" {
		body = appendLink(append(body, ','), "next", geoJSONType, address, next)
	}
	body = append(body, "]}\n"...)
	httpx.Send(w, geoJSONType, body)
	if cap(body) <= keptBuffer {
		*buffer = body
		buffers.Put(buffer)
	}
	return nil
}

// prepare gives a page the columns and coordinates that were asked for, and returns its fields.
func (c *collection) prepare(w http.ResponseWriter, p *page, s *selection) ([]sdo.Field, error) {
	if s.out != nil {
		w.Header()["Content-Crs"] = s.out.header
	}
	fields := c.Schema.Fields
	if s.fields != nil {
		some := &sdo.Batch{}
		fields = nil
		for _, i := range s.fields {
			fields, some.Columns = append(fields, c.Schema.Fields[i]), append(some.Columns, p.features.Columns[i])
		}
		p.features = some
	}
	return fields, present(p.features, c.own, s.out)
}

// appendFeatures appends features with commas between them.
func (c *collection) appendFeatures(dst []byte, fields []sdo.Field, features *sdo.Batch) (_ []byte, err error) {
	encoder, start := c.encoder, len(dst)
	if len(fields) != len(c.Schema.Fields) {
		if encoder, err = newEncoder(fields); err != nil {
			return dst, err
		}
	}
	dst, err = encoder.Encode(dst, features)
	if len(dst) > start {
		dst[start] = ' '
	}
	return dst, err
}

// with returns a query string in which a parameter has a new value, or none if that is empty.
func with(query, name, value string) string {
	var changed strings.Builder
	changed.Grow(len(query) + len(name) + len(value) + 2)
	for pair := range strings.SplitSeq(query, "&") {
		if other, _, _ := strings.Cut(pair, "="); other != name && pair != "" {
			changed.WriteString(pair)
			changed.WriteByte('&')
		}
	}
	if value != "" {
		changed.WriteString(name + "=" + value)
	}
	return strings.TrimSuffix(changed.String(), "&")
}

// appendSelfLinks opens the member "links".
func appendSelfLinks(dst []byte, address, query string) []byte {
	dst = appendLink(append(dst, `"links":[`...), "self", geoJSONType, address, query)
	return appendLink(append(dst, ','), "alternate", htmlType, address, with(query, "f", "html"))
}

func appendLink(dst []byte, rel, mediaType, address, query string) []byte {
	if query != "" {
		address += "?" + query
	}
	dst, _ = jsontext.AppendQuote(append(dst, `{"href":`...), address) // bytes that are not UTF-8 become U+FFFD
	dst = append(append(dst, `,"rel":"`...), rel...)
	return append(append(append(dst, `","type":"`...), mediaType...), `"}`...)
}

func noFeature(c *collection, id string) error {
	return httpx.Errorf(http.StatusNotFound, "layer %s has no feature %.40s", c.Name, id)
}

// etag names the state of a feature, which is as it is stored.
func (c *collection) etag(feature *sdo.Batch) string {
	hash := sha256.New()
	for i := range feature.Columns {
		value := feature.Columns[i].AppendText(nil, 0)
		hash.Write(strconv.AppendBool(strconv.AppendInt(nil, int64(len(value)), 10), feature.Columns[i].IsNull(0)))
		hash.Write(value)
	}
	return `"` + base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:15]) + `"`
}

// matches reports whether a list of entity tags has the given one.
func matches(list, etag string) bool {
	return strings.TrimSpace(list) == "*" || strings.Contains(list, etag)
}

func (a *api) item(w http.ResponseWriter, r *http.Request, c *collection) error {
	s, html, err := c.asked(r)
	if err != nil {
		return err
	}
	reader, err := c.reader(r.Context())
	if err != nil {
		return err
	}
	defer c.readers.Put(reader)
	id := r.PathValue("id")
	gid, err := strconv.ParseInt(id, 10, 64)
	slot, found := reader.Reader.Find(gid)
	if err != nil || !found {
		return noFeature(c, id)
	}
	p := page{features: reader.gather([]uint32{slot}), matched: -1}
	etag := c.etag(p.features)
	fields, err := c.prepare(w, &p, &s)
	if err != nil {
		return err
	}
	if html {
		return c.sendTable(w, r, fields, p, "")
	}
	w.Header().Set("Etag", etag)
	if matches(r.Header.Get("If-None-Match"), etag) {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	body, err := c.appendFeatures(nil, fields, p.features)
	if err != nil {
		return err
	}
	body = appendSelfLinks(append(body[len(",\n"):len(body)-len("}")], ','), httpx.BaseURL(r)+c.path+"/items/"+id, r.URL.RawQuery)
	body = appendLink(append(body, ','), "collection", jsonType, httpx.URL(r, c.path), "")
	httpx.Send(w, geoJSONType, append(body, "]}\n"...))
	return nil
}
