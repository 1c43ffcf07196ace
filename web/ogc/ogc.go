// Package ogc serves layers as OGC API - Features, Parts 1 to 5. Package web
// puts it behind tokens and limits.
package ogc

import (
	"cmp"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cartouche/index"
	"cartouche/layer/live"
	"cartouche/web/internal/httpx"
)

// Media types.
const (
	jsonType    = "application/json"
	geoJSONType = "application/geo+json"
	htmlType    = "text/html"
	schemaType  = "application/schema+json"
	openAPIType = "application/vnd.oai.openapi+json;version=3.0"
)

const relations = "http://www.opengis.net/def/rel/ogc/1.0/"

type api struct {
	live *live.Store
	gatherer
	// edited has the collection of each layer that has been edited, by name.
	edited sync.Map
}

// Routes returns the handlers by their patterns for an http.ServeMux.
func Routes(live *live.Store) map[string]http.Handler {
	a := &api{live: live, gatherer: gatherer{waiting: map[string]*line{}}}
	const items = " /collections/{layer}/items"
	return map[string]http.Handler{
		"GET /{$}":                            httpx.Handler(a.landing),
		"GET /conformance":                    httpx.Handler(a.conformance),
		"GET /api":                            httpx.Handler(a.openAPI),
		"GET /collections":                    httpx.Handler(a.collections),
		"GET /collections/{layer}":            httpx.Handler(a.collection),
		"GET /collections/{layer}/schema":     httpx.Handler(a.schema),
		"GET /collections/{layer}/queryables": httpx.Handler(a.schema),
		"GET /collections/{layer}/feature":    httpx.Handler(a.featureSchema),
		"GET /collections/{layer}/columns":    httpx.Handler(a.xmlSchema),
		"GET" + items:                         a.reading(a.items),
		"GET" + items + "/{id}":               a.reading(a.item),
		"OPTIONS" + items:                     a.allow("POST"),
		"OPTIONS" + items + "/{id}":           a.allow("PUT, PATCH, DELETE"),
		"POST" + items:                        a.editing(insert),
		"PUT" + items + "/{id}":               a.editing(replace),
		"PATCH" + items + "/{id}":             a.editing(update),
		"DELETE" + items + "/{id}":            a.editing(remove),
		"POST /transactions":                  httpx.Handler(a.transaction),
	}
}

type link struct {
	Href  string `json:"href"`
	Rel   string `json:"rel"`
	Type  string `json:"type"`
	Title string `json:"title,omitempty"`
}

// selfLinks links a document to itself, and to its page for people.
func selfLinks(r *http.Request, path, mediaType string) []link {
	return []link{
		{httpx.URL(r, path), "self", mediaType, "This document"},
		{httpx.URL(r, path+"?f=html"), "alternate", htmlType, "This document as a page"},
	}
}

func collectionPath(name string) string { return "/collections/" + url.PathEscape(name) }

// wantsHTML chooses between JSON and HTML: by the parameter f, or else by Accept.
func wantsHTML(r *http.Request, f string) (bool, error) {
	switch f {
	case "html":
		return true, nil
	case "json", "geojson":
		return false, nil
	case "":
	default:
		return false, httpx.Errorf(http.StatusBadRequest, "f is json or html, not %.40q; /window gives other formats", f)
	}
	var html, json float64
	for choice := range strings.SplitSeq(r.Header.Get("Accept"), ",") {
		mediaType, parameters, _ := strings.Cut(choice, ";")
		weight := 1.0
		if _, q, found := strings.Cut(parameters, "q="); found {
			weight, _ = strconv.ParseFloat(strings.TrimSpace(q), 64)
		}
		if strings.TrimSpace(mediaType) == htmlType {
			html = weight
		} else if strings.Contains(mediaType, "json") {
			json = max(json, weight)
		}
	}
	return html > json, nil
}

// send answers with a document, as JSON or through the named template.
func send(w http.ResponseWriter, r *http.Request, mediaType, template, title string, document any) error {
	html, err := wantsHTML(r, r.URL.Query().Get("f"))
	switch {
	case err != nil:
		return err
	case html:
		return sendPage(w, r, template, title, document)
	}
	return httpx.SendJSON(w, mediaType, document)
}

// SendDocument answers with JSON or, for a browser, with one of the pages in pages.html.
func SendDocument(w http.ResponseWriter, r *http.Request, page, title string, document any) error {
	return send(w, r, jsonType, page, title, document)
}

func (a *api) landing(w http.ResponseWriter, r *http.Request) error {
	return send(w, r, jsonType, "landing", "Cartouche", map[string]any{
		"title":       "Cartouche",
		"description": "Layers as OGC API - Features and vector tiles, with window, join and nearest queries.",
		"links": append(selfLinks(r, "/", jsonType),
			link{httpx.URL(r, "/map/"), "related", htmlType, "Map"},
			link{httpx.URL(r, "/collections"), "data", jsonType, "Collections"},
			link{httpx.URL(r, "/api"), "service-desc", openAPIType, "OpenAPI definition"},
			link{httpx.URL(r, "/api?f=html"), "service-doc", htmlType, "API documentation"},
			link{httpx.URL(r, "/replication"), "related", jsonType, "Replication"},
			link{httpx.URL(r, "/conformance"), "conformance", jsonType, "Conformance classes"}),
	})
}

func (a *api) conformance(w http.ResponseWriter, r *http.Request) error {
	var classes []string
	declare := func(standard, names string) {
		for name := range strings.FieldsSeq(names) {
			classes = append(classes, "http://www.opengis.net/spec/"+standard+"/1.0/conf/"+name)
		}
	}
	declare("ogcapi-features-1", "core oas30 html geojson")
	declare("ogcapi-features-2", "crs")
	declare("ogcapi-features-3", "queryables queryables-query-parameters filter features-filter")
	if a.live.HasTokens() { // no one else can write
		declare("ogcapi-features-4", "create-replace-delete update optimistic-locking-etags features")
	}
	declare("ogcapi-features-5", "schemas core-roles-features returnables-and-receivables queryables")
	declare("cql2", `cql2-text basic-cql2 advanced-comparison-operators case-insensitive-comparison accent-insensitive-comparison
		basic-spatial-functions basic-spatial-functions-plus spatial-functions temporal-functions property-property arithmetic`)
	return send(w, r, jsonType, "conformance", "Conformance", map[string]any{"conformsTo": classes, "links": selfLinks(r, "/conformance", jsonType)})
}

// peek looks at the schema and summary of the layer in the request's path.
func (a *api) peek(r *http.Request, look func(*collection) error) error {
	if err := httpx.MayRead(r, r.PathValue("layer")); err != nil {
		return err
	}
	return a.peekAt(r, r.PathValue("layer"), look)
}

func (a *api) peekAt(r *http.Request, name string, look func(*collection) error) error {
	return a.live.Peek(r.Context(), name, func(l index.Source) error {
		c, err := live.Memo(l, newCollection)
		if err != nil {
			return err
		}
		return look(c)
	})
}

// peekAll looks at each layer that the request may read. One that is broken, or
// that the database keeps from us, does not hide the rest.
func (a *api) peekAll(r *http.Request, look func(*collection) error) error {
	names, err := a.live.Names()
	for _, name := range names {
		if err == nil && httpx.MayRead(r, name) == nil && a.peekAt(r, name, look) != nil {
			err = cmp.Or(r.Context().Err(), a.live.Err())
		}
	}
	return err
}

// description is a collection's document.
type description struct {
	ID         string   `json:"id"`
	Title      string   `json:"title"`
	ItemType   string   `json:"itemType"`
	ItemCount  *int64   `json:"itemCount,omitempty"`
	Extent     *extent  `json:"extent,omitempty"`
	CRS        []string `json:"crs,omitempty"`
	StorageCRS string   `json:"storageCrs,omitempty"`
	Links      []link   `json:"links"`
}

type extent struct {
	Spatial struct {
		Boxes [1][4]float64 `json:"bbox"`
		CRS   string        `json:"crs,omitempty"`
	} `json:"spatial"`
}

func (c *collection) describe(r *http.Request) (*description, error) {
	facts, err := c.facts(r.Context())
	if err != nil {
		return nil, err
	}
	d := &description{ID: c.Name, Title: c.Name, ItemType: "feature", Links: append(selfLinks(r, c.path, jsonType),
		link{httpx.URL(r, c.path+"/items"), "items", geoJSONType, "Features"},
		link{httpx.URL(r, c.path+"/items?f=html"), "items", htmlType, "Features as a page"},
		link{httpx.URL(r, c.path+"/schema"), relations + "schema", schemaType, "Schema"},
		link{httpx.URL(r, c.path+"/queryables"), relations + "queryables", schemaType, "Queryables"})}
	_, _, basic := r.BasicAuth()
	for _, rel := range []string{"describedby", "describedBy"} { // GDAL 3.6 knows only the second
		d.Links = append(d.Links, link{httpx.URL(r, c.path+"/feature"), rel, schemaType, "Schema of a GeoJSON feature"})
		if !basic { // GDAL would fetch it without the password
			d.Links = append(d.Links, link{httpx.URL(r, c.path+"/columns"), rel, "application/xml", "Columns as XML Schema"})
		}
	}
	if !r.URL.Query().Has(kindParameter) {
		d.ItemCount = &facts.Features
	}
	for _, s := range c.systems {
		d.CRS = append(d.CRS, s.uri)
		if d.StorageCRS == "" && s.Equal(c.own) {
			d.StorageCRS = s.uri
		}
	}
	box := facts.Extent
	if len(c.systems) > 0 {
		box = facts.LonLatExtent
	}
	if box != nil && !slices.ContainsFunc(box[:], func(v float64) bool { return math.IsNaN(v - v) }) {
		d.Extent = &extent{}
		d.Extent.Spatial.Boxes[0] = *box
		if len(c.systems) > 0 {
			d.Extent.Spatial.CRS = crs84
		}
	}
	if c.HasGeometry() {
		d.Links = append(d.Links, link{httpx.URL(r, "/tiles/"+url.PathEscape(c.Name)+".json"), "related", jsonType, "TileJSON"})
	}
	return d, nil
}

func (a *api) collections(w http.ResponseWriter, r *http.Request) error {
	all := []*description{}
	err := a.peekAll(r, func(c *collection) error {
		d, err := c.describe(r)
		if err == nil {
			all = append(all, d)
		}
		return err
	})
	if err != nil {
		return err
	}
	return send(w, r, jsonType, "collections", "Collections", map[string]any{"collections": all, "links": selfLinks(r, "/collections", jsonType)})
}

func (a *api) collection(w http.ResponseWriter, r *http.Request) error {
	var d *description
	if err := a.peek(r, func(c *collection) (err error) { d, err = c.describe(r); return err }); err != nil {
		return err
	}
	return send(w, r, jsonType, "collection", d.Title, d)
}

// allow answers OPTIONS. QGIS offers editing by what it lists.
func (a *api) allow(writing string) httpx.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		return a.peek(r, func(c *collection) error {
			methods := "GET, HEAD, OPTIONS"
			if httpx.MayWrite(r, c.Name) == nil {
				methods += ", " + writing
			}
			w.Header().Set("Allow", methods)
			return nil
		})
	}
}
