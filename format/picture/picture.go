// Package picture draws a result as a map, in PNG or SVG.
//
// A map's extent and colours are known only after the last row, so rows wait in
// a sorter, which turns to disk and hands them back with areas first and points last.
package picture

import (
	"context"
	"fmt"
	"io"
	"slices"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/format"
	"cartouche/index"
	"cartouche/internal/extsort"
	"cartouche/internal/option"
	"cartouche/sdo"
)

// The limits on a picture's width and height, in pixels.
const (
	MinSize = 200
	MaxSize = 8000
)

// Options say what a map shows beside the features.
type Options struct {
	Title string
	// Width and Height are in pixels. If both are zero, the map takes the shape
	// of its extent, within 1200 by 900.
	Width, Height int
	// Color names a column. Numbers and times get a ramp, and others categories.
	Color string
	// Window is drawn over the features. It is in their coordinates.
	Window sdo.Geometry
	// Tiling, unless nil, adds the tiles that cover the features. ChooseLevel gives
	// it a level that suits the first of them.
	Tiling      *index.Tiling
	ChooseLevel bool
}

// PNG returns the format of a map in pixels. Its writers stop when ctx ends.
func PNG(ctx context.Context, o Options) *format.Format { return formatOf(ctx, "png", o, newRaster) }

// SVG returns the format of a map in vectors, with no more detail than its size shows.
func SVG(ctx context.Context, o Options) *format.Format { return formatOf(ctx, "svg", o, newSVG) }

func formatOf(ctx context.Context, name string, o Options, newCanvas func(io.Writer, page) canvas) *format.Format {
	return &format.Format{Name: name, Extensions: []string{"." + name},
		NewWriter: func(out io.Writer, schema sdo.Schema, options format.WriteOptions) (_ format.Writer, err error) {
			w := &writer{ctx: ctx, Options: o, Notices: options.Notices, out: out, newCanvas: newCanvas,
				geometry: schema.Geometry(), value: -1,
				spool: extsort.Sorter{Budget: spoolBudget}, extent: newExtent()}
			if (o.Width != 0 || o.Height != 0) && (min(o.Width, o.Height) < MinSize || max(o.Width, o.Height) > MaxSize) {
				return nil, fmt.Errorf("a map is from %d to %d pixels wide and high, not %dx%d",
					MinSize, MaxSize, o.Width, o.Height)
			}
			if name == "png" && !options.Fits(pixelBytes*int64(o.Width*o.Height)) {
				return nil, option.Errorf("a map of %dx%d needs more memory than the query's budget: "+
					"choose a smaller --size, or SVG", o.Width, o.Height)
			}
			if !options.Fits(2 * spoolBudget) {
				w.spool.Budget = int(options.Memory / 2)
			}
			if w.geometry < 0 {
				return nil, option.Errorf("the result has no geometry to draw: keep one in --fields")
			}
			if schema.CRS != "" {
				if w.system, err = crs.Parse(schema.CRS); err != nil {
					return nil, err
				}
			}
			if o.Color != "" {
				var t expr.Type
				if w.value, t, err = expr.SchemaScope(schema).Resolve(o.Color); err != nil {
					return nil, option.Errorf("--color takes a column of the result: %w", err)
				}
				w.colours.Type = t.Type
				w.colours.name = schema.Fields[w.value].Name
				if w.colours.IsGeometry() {
					return nil, option.Errorf("--color cannot go by a geometry")
				}
			}
			return w, nil
		}}
}

const (
	spoolBudget = 64 << 20
	// pixelBytes is what a pixel takes, in the image and in the mask of a shape that fills it.
	pixelBytes = 5
)

type writer struct {
	Options
	format.Notices
	ctx       context.Context
	out       io.Writer
	newCanvas func(io.Writer, page) canvas
	system    *crs.CRS

	geometry, value int            // places in the schema; value may be -1
	spool           extsort.Sorter // of geometry, perhaps value, and order
	extent          extent
	counts          [3]int64 // of points, lines and areas
	colours         colouring
}

func (w *writer) Write(rows *sdo.Batch) error {
	kept := &sdo.Batch{Columns: []sdo.Column{rows.Columns[w.geometry]}}
	if w.value >= 0 {
		kept.Columns = append(kept.Columns, rows.Columns[w.value])
	}
	kept = kept.Clone()
	shapes := &kept.Columns[0].Shapes
	order := sdo.Column{Type: sdo.Integer, Ints: make([]int64, shapes.Len())}
	for row := range order.Ints {
		g := shapes.At(row)
		if dimension := g.Dimension(); dimension >= 0 {
			order.Ints[row] = int64(2 - dimension)
			w.counts[dimension]++
			w.extent.add(&g)
			if w.value >= 0 {
				w.colours.add(&kept.Columns[1], row)
			}
		}
	}
	if w.Tiling != nil && w.ChooseLevel {
		boxes := make([]sdo.Box, shapes.Len())
		for row := range boxes {
			boxes[row] = sdo.BoxOf(shapes.Vertices(row))
		}
		w.Tiling, w.ChooseLevel = &index.Tiling{X: w.Tiling.X, Y: w.Tiling.Y, Level: w.Tiling.ChooseLevel(boxes)}, false
	}
	kept.Columns = append(kept.Columns, order)
	return w.spool.Add(w.ctx, kept)
}

func (w *writer) Abort() { w.spool.Close() }

func (w *writer) Close() error {
	defer w.Abort()
	w.extent.add(&w.Window)
	w.colours.settle()
	entries := w.legend()
	p := layOut(w.Options, w.extent, w.system, entries)
	c := w.newCanvas(w.out, p)
	p.drawGrid(c)
	pen := newPen(c, p, w.counts)
	var tiles tileSet
	err := extsort.Drain(w.ctx, &w.spool, 4096,
		func(_ int, rows *sdo.Batch, yield func(*sdo.Batch) error) error { return yield(rows.Clone()) }, func(rows *sdo.Batch) error {
			var g sdo.Geometry
			for row := range rows.Len() {
				if g = rows.Columns[0].Shapes.At(row); g.IsEmpty() {
					continue
				}
				colour := featureColour
				if w.value >= 0 {
					colour = w.colours.of(&rows.Columns[1], row)
				}
				pen.feature(&g, colour)
				if w.Tiling != nil {
					tiles.add(*w.Tiling, &g, &p)
				}
			}
			return nil
		})
	if err != nil {
		return err
	}
	tiles.draw(c)
	if tiles.tooSmall {
		w.Notifyf("tiles too small to see are left out: draw a smaller window, or a larger --size")
	}
	pen.window(&w.Window)
	p.drawFurniture(c, w.Title, w.caption(), entries)
	return c.finish()
}

func (w *writer) caption() string {
	text := fmt.Sprint(w.counts[0]+w.counts[1]+w.counts[2], " features")
	if text == "1 features" {
		text = "1 feature"
	}
	if w.system == nil {
		return text
	}
	return text + " · " + w.system.Name()
}

func (w *writer) legend() []entry {
	kind := symbol(slices.Index(w.counts[:], slices.Max(w.counts[:])))
	entries := []entry{{kind, featureColour, "result"}}
	if w.value >= 0 {
		entries = w.colours.legend(kind)
	}
	if !w.Window.IsEmpty() {
		entries = append(entries, entry{outlineSymbol, windowColour, "window"})
	}
	if w.Tiling != nil {
		entries = append(entries, entry{outlineSymbol, tileColour, "index tiles"})
	}
	return entries
}
