package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"strings"

	"cartouche/format"
	"cartouche/format/files"
	"cartouche/sdo"
)

// dataVersion is raised with any change to the data, so that a work folder's
// older files and tables are not taken for the new.
const dataVersion = 1

// A world is the layers that one scale and seed give, and a folder for them.
type world struct {
	id, folder   string
	scale        float64
	seed         uint64
	home, abroad []sdo.Point // towns
	layers       map[string]layer
}

// A layer is count drawn shapes, or those of a user's file. Every layer has the
// same attributes. Of two with one drawing, the smaller is the other's start.
type layer struct {
	count   int
	stream  string // names the random numbers
	draw    drawing
	crs     string // EPSG:4326 if empty
	path    string
	invalid bool // its polygons cross themselves
}

func newWorld(work string, scale float64, seed uint64) *world {
	id := strings.NewReplacer(".", "_", "-", "_", "+", "").Replace(fmt.Sprintf("v%d_scale%g_seed%d", dataVersion, scale, seed))
	w := &world{id: id, folder: filepath.Join(work, id), scale: scale, seed: seed}
	w.home = settle(w.random("home", 0), homeland, w.scaled(17_000), 1)
	w.abroad = settle(w.random("abroad", 0), globe, w.scaled(150_000), 2)
	points := func(n int) layer { return layer{count: w.scaled(n), stream: "points", draw: w.scatter(2)} }
	cities := func(every int) layer {
		return layer{count: w.scaled(170_000), stream: "cities", draw: w.scatter(every)}
	}
	roads := func(n int) layer { return layer{count: w.scaled(n), stream: "roads", draw: w.wander(24, 0.003)} }
	buildings := func(n int) layer { return layer{count: w.scaled(n), stream: "buildings", draw: w.footprint(8e-4)} }
	jagged := min(w.scaled(400), 400)
	w.layers = map[string]layer{
		"points": points(2_000_000), "edited": points(2_000_000), "points_1m": points(1_000_000),
		"points_500k": points(500_000), "points_200k": points(200_000),
		"cities": cities(10), "home_cities": cities(1),
		"roads": roads(300_000), "roads_100k": roads(100_000),
		"buildings": buildings(500_000), "buildings_200k": buildings(200_000),
		"mercator":  {count: w.scaled(2_000_000), stream: "points", draw: inMercator(w.scatter(2)), crs: "EPSG:3857"},
		"railways":  {count: w.scaled(10_000), stream: "railways", draw: w.wander(200, 0.004)},
		"counties":  {count: 84 * 36, draw: w.mosaic("counties", homeland, 84, 36, 6)},
		"countries": {count: 26 * 10, draw: w.mosaic("countries", globe, 26, 10, jagged)},
		"zones":     {count: 21 * 8, draw: w.mosaic("zones", globe, 21, 8, jagged)},
		"parks":     {count: 10, stream: "parks", draw: w.footprint(0.1)},
		"transects": {count: 50, stream: "transects", draw: diagonal},
		"pile":      {count: w.scaled(1_000_000), draw: pile},
	}
	w.addGridLayers()
	return w
}

func (w *world) scaled(n int) int { return max(1, int(math.Round(float64(n)*w.scale))) }

func (l layer) system() string { return cmp.Or(l.crs, "EPSG:4326") }

// readSource passes the only layer of a file to use.
func readSource(ctx context.Context, path string, use func(format.Source) error) error {
	file, err := files.Open(ctx, path, "")
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer file.Close()
	source, err := file.Source(ctx, format.ReadOptions{})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer source.Close()
	if source.Schema().Geometry() < 0 {
		return fmt.Errorf("%s has no geometry", path)
	}
	return use(source)
}

// degenerate reports a line or ring so short that the peers refuse to read it.
func degenerate(g *sdo.Geometry) bool {
	for kind, path := range g.Paths() {
		if kind.IsRing() && len(path) < 4 || kind == sdo.KindLineString && len(path) < 2 {
			return true
		}
	}
	return false
}

// shapes passes on each geometry of a layer.
func (w *world) shapes(ctx context.Context, l layer, emit func(*sdo.Geometry) error) (err error) {
	if l.path != "" {
		return readSource(ctx, l.path, func(source format.Source) error {
			return source.Read(ctx, func(chunk *format.Chunk) error {
				shapes := &chunk.Columns[source.Schema().Geometry()].Shapes
				for row := 0; row < shapes.Len() && err == nil; row++ {
					if g := shapes.At(row); !degenerate(&g) {
						err = emit(&g)
					}
				}
				return err
			})
		})
	}
	var g sdo.Geometry
	for i, r := 0, w.random(l.stream, 0); i < l.count && err == nil; i++ {
		g.Reset()
		l.draw(&g, r, i)
		err = cmp.Or(emit(&g), ctx.Err())
	}
	return err
}

// path returns where a data file goes. Its name is a layer's and an extension;
// with ".lonlat" between them it has two columns in place of the geometry.
func (w *world) path(file string) string { return filepath.Join(w.folder, "data", file) }

// made writes the data files that are not there yet.
func (w *world) made(ctx context.Context, names ...string) step {
	return func() error {
		for _, file := range names {
			done := w.path(file + ".done")
			if _, err := os.Stat(done); err == nil {
				continue
			}
			log.Print("making ", file)
			if err := os.MkdirAll(w.path(""), 0o755); err != nil {
				return err
			}
			if err := w.write(ctx, file); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
			if err := os.WriteFile(done, nil, 0o644); err != nil {
				return err
			}
		}
		return nil
	}
}

func layerOf(file string) string {
	name, _, _ := strings.Cut(file, ".")
	return name
}

func (w *world) write(ctx context.Context, file string) error {
	l, lonLat := w.layers[layerOf(file)], strings.Contains(file, ".lonlat.")
	switch filepath.Ext(file) {
	case ".dxf":
		return w.writeDXF(ctx, l, w.path(file))
	case ".esrijson":
		return w.writeEsriJSON(ctx, file)
	case ".gdb":
		return w.writeGeodatabase(ctx, file)
	}
	fields := []sdo.Field{{Name: "key", Type: sdo.Integer}, {Name: "name"}, {Name: "kind"}, {Name: "amount", Type: sdo.Real},
		{Name: sdo.GeometryField, Type: sdo.Shape}}
	if lonLat {
		fields = append(fields[:4], sdo.Field{Name: "lon", Type: sdo.Real}, sdo.Field{Name: "lat", Type: sdo.Real})
	}
	f, err := files.Lookup(file, "")
	if err != nil {
		return err
	}
	writer, err := files.Create(f, w.path(file), io.Discard, sdo.Schema{Fields: fields, CRS: l.system()}, format.WriteOptions{Layer: layerOf(file)})
	if err != nil {
		return err
	}
	defer writer.Abort()

	kinds := []string{"farm", "mill", "library", "dépôt", "Brücke", "学校", "inn, old", "harbour"}
	batch, r, key := sdo.NewBatch(fields), w.random("attributes", 0), int64(0)
	err = w.shapes(ctx, l, func(g *sdo.Geometry) error {
		if batch.Len() == 8192 {
			if err := writer.Write(batch); err != nil {
				return err
			}
			batch.Reset()
		}
		key++
		c := batch.Columns
		c[0].AppendInt(key)
		c[1].AppendString(fmt.Sprint("feature ", key))
		c[2].AppendString(kinds[r.IntN(len(kinds))])
		c[3].AppendReal(math.Round(r.ExpFloat64()*1e5) / 100)
		if lonLat {
			c[4].AppendReal(g.XY[0].X)
			c[5].AppendReal(g.XY[0].Y)
		} else {
			c[4].Shapes.Append(g)
		}
		return nil
	})
	return inOrder(func() error { return err }, func() error { return writer.Write(batch) }, writer.Close)()
}
