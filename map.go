package cartouche

import (
	"context"
	"strings"

	"cartouche/crs"
	"cartouche/format/picture"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"
)

// Map says how a result is drawn.
type Map struct {
	// Color names a column of the result.
	Color string
	// Title, unless nil, stands above the map in place of the layers' names.
	Title *string
	// Width and Height are in pixels. By default the map takes the shape of its extent.
	Width, Height int
	// Tiles adds the primary filter's tiles.
	Tiles bool
}

// firstGiven names an option that is set, if any is.
func (m Map) firstGiven() option.Name {
	switch {
	case m.Color != "":
		return "color"
	case m.Title != nil:
		return "title"
	case m.Width != 0 || m.Height != 0:
		return "size"
	case m.Tiles:
		return "tiles"
	}
	return ""
}

// drawing returns what a map of the result shows beside its features.
func (a *answer) drawing(ctx context.Context, m Map) (picture.Options, error) {
	o := picture.Options{Title: strings.Join(a.sourceNames(), " and "), Color: m.Color, Width: m.Width, Height: m.Height}
	if m.Title != nil {
		o.Title = *m.Title
	}
	side, name, _ := strings.Cut(o.Color, ".")
	if (side == "left" || side == "right") && a.plan.Schema.Index(o.Color) < 0 {
		o.Color = name // a join keeps the prefix only where both sides have the name
	}
	system, err := parseCRS(a.plan.Schema.CRS)
	if err != nil {
		return o, err
	}
	switch q := a.query.(type) {
	case query.Window:
		o.Window, err = q.Shape(ctx, system)
	case query.Nearest:
		if q.From == nil {
			o.Window = sdo.NewPoint(q.Point.X, q.Point.Y)
		}
	}
	if err != nil || !m.Tiles || len(a.sources) == 0 || !a.sources[0].Info().HasGeometry() || a.plan.Schema.Geometry() < 0 {
		return o, err
	}
	if own, _ := crs.Of(a.sources[0]); !system.Equal(own) {
		return o, option.Errorf("tiles are drawn in the layer's own coordinates: leave out --crs")
	}
	tiling, isOwn, err := layer.TilingOf(a.sources[0])
	o.Tiling, o.ChooseLevel = &tiling, !isOwn
	return o, err
}
