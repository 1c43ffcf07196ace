package tiles

import (
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"cartouche/format/mvt"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
)

// advisedZoom is where a tile's unit is about a centimetre. Clients enlarge from there.
const advisedZoom = 20

// tileJSON follows version 3.0.0.
type tileJSON struct {
	Version string        `json:"tilejson"`
	Name    string        `json:"name"`
	Tiles   []string      `json:"tiles"`
	MinZoom int           `json:"minzoom"`
	MaxZoom int           `json:"maxzoom"`
	Center  *[3]float64   `json:"center,omitempty"`
	Bounds  *[4]float64   `json:"bounds,omitempty"`
	Layers  []vectorLayer `json:"vector_layers"`
	Origin  origin        `json:"cartouche"`
}

// origin says what TileJSON cannot: the layer's own system, and its attributes
// in order with their own types.
type origin struct {
	CRS    string      `json:"crs"`
	Fields []sdo.Field `json:"fields"`
}

type vectorLayer struct {
	ID     string            `json:"id"`
	Fields map[string]string `json:"fields"`
}

func (s *service) describe(w http.ResponseWriter, r *http.Request) error {
	name, ok := strings.CutSuffix(r.PathValue("layer"), ".json")
	if !ok {
		return errPath()
	}
	l, err := httpx.Acquire(r, s.live, name)
	if err != nil {
		return err
	}
	defer l.Release()
	view, _, err := l.View(r.Context(), sdo.Need{})
	if err != nil {
		return err
	}
	placed, err := placementOf(l, view)
	if err != nil {
		return err
	}
	attributes, err := attributesOf(r, name, view.Fields(), nil)
	if err != nil {
		return err
	}
	fields, own := map[string]string{}, origin{l.Schema.CRS, []sdo.Field{}}
	for _, i := range attributes {
		field := view.Fields()[i]
		fields[field.Name], own.Fields = typeName(field.Type), append(own.Fields, field)
	}
	template := "/tiles/" + url.PathEscape(name) + "/{z}/{x}/{y}.mvt"
	if query := r.URL.Query(); query.Has("fields") {
		template += "?fields=" + url.QueryEscape(query.Get("fields"))
	}
	description := tileJSON{Version: "3.0.0", Name: name, Tiles: []string{httpx.URL(r, template)},
		MaxZoom: advisedZoom, Layers: []vectorLayer{{name, fields}}, Origin: own}
	if extent := placed.lookup.Extent(); !extent.IsEmpty() {
		description.Bounds, description.Center = boundsOf(extent)
	}
	w.Header().Set("Cache-Control", "private, no-cache")
	return httpx.SendJSON(w, "application/json", description)
}

// boundsOf returns bounds, which TileJSON does not let cross 180°, and a longitude,
// latitude and zoom that show the whole extent.
func boundsOf(b sdo.Box) (*[4]float64, *[3]float64) {
	pole := mvt.Tile{}.Box().MaxY
	b.MinY, b.MaxY = min(max(b.MinY, -pole), pole), min(max(b.MaxY, -pole), pole)
	middle := (b.MinY + b.MaxY) / 2
	span := max(b.MaxX-b.MinX, (b.MaxY-b.MinY)/math.Cos(middle*math.Pi/180))
	centre := [3]float64{math.Remainder((b.MinX+b.MaxX)/2, 360), middle, min(max(math.Floor(math.Log2(360/span)), 0), 16)}
	if turns := math.Floor((b.MinX + 180) / 360); b.MaxX-360*turns <= 180 {
		b.MinX, b.MaxX = b.MinX-360*turns, b.MaxX-360*turns
	} else {
		b.MinX, b.MaxX = -180, 180
	}
	return &[4]float64{b.MinX, b.MinY, b.MaxX, b.MaxY}, &centre
}

func typeName(t sdo.Type) string {
	switch t {
	case sdo.Integer, sdo.Real, sdo.Decimal:
		return "Number"
	case sdo.Boolean:
		return "Boolean"
	}
	return "String"
}

// attributesOf appends the places of the fields that a request asks for: by
// default, all but the gid and the geometry.
func attributesOf(r *http.Request, name string, fields []sdo.Field, places []int) ([]int, error) {
	if r.URL.RawQuery == "" || !r.URL.Query().Has("fields") {
		for i, field := range fields {
			if field.Name != sdo.GIDField && field.Type != sdo.Shape {
				places = append(places, i)
			}
		}
		return places, nil
	}
	for field := range strings.FieldsFuncSeq(r.URL.Query().Get("fields"), func(c rune) bool { return c == ',' }) {
		i := sdo.Schema{Fields: fields}.Index(field)
		if i < 0 || fields[i].Type == sdo.Shape {
			return places, httpx.Errorf(http.StatusBadRequest, "fields: layer %s has no attribute %.80q; its TileJSON lists them", name, field)
		}
		if !slices.Contains(places, i) {
			places = append(places, i)
		}
	}
	return places, nil
}
