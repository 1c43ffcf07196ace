package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"cartouche/format"
	"cartouche/sdo"
)

// writeDXF writes a layer of lines as a drawing, which Cartouche only reads.
func (w *world) writeDXF(ctx context.Context, l layer, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	fmt.Fprint(out, "0\nSECTION\n2\nENTITIES\n")
	err = w.shapes(ctx, l, func(g *sdo.Geometry) error {
		fmt.Fprintf(out, "0\nLWPOLYLINE\n8\nlines\n90\n%d\n70\n0\n", len(g.XY))
		for _, p := range g.XY {
			fmt.Fprintf(out, "10\n%v\n20\n%v\n", p.X, p.Y)
		}
		return nil
	})
	fmt.Fprint(out, "0\nENDSEC\n0\nEOF\n")
	return errors.Join(err, out.Flush(), file.Close())
}

// writeGeodatabase has GDAL write a File Geodatabase.
func (w *world) writeGeodatabase(ctx context.Context, file string) error {
	source := layerOf(file) + ".gpkg"
	c := command(ctx, "ogr2ogr", "-f", "OpenFileGDB", w.path(file), w.path(source), "-mapFieldType", "Integer64=Integer")
	remove := func() error { return os.RemoveAll(w.path(file)) }
	return inOrder(w.made(ctx, source), remove, func() error { return explain(c, c.Run()) })()
}

const esriHead = `{"geometryType":"esriGeometryPolygon","spatialReference":{"wkid":4326},"fields":[
{"name":"key","type":"esriFieldTypeInteger"},{"name":"name","type":"esriFieldTypeString"},
{"name":"kind","type":"esriFieldTypeString"},{"name":"amount","type":"esriFieldTypeDouble"}],"features":[`

// writeEsriJSON writes a layer of polygons without holes as an ArcGIS service gives it.
func (w *world) writeEsriJSON(ctx context.Context, file string) error {
	source := layerOf(file) + ".fgb"
	if err := w.made(ctx, source)(); err != nil {
		return err
	}
	target, err := os.Create(w.path(file))
	if err != nil {
		return err
	}
	out, before := bufio.NewWriter(target), esriHead
	write := func(chunk *format.Chunk) error {
		for row := range chunk.Len() {
			c := chunk.Columns
			fmt.Fprintf(out, `%s{"attributes":{"key":%d,"name":%q,"kind":%q,"amount":%v},"geometry":{"rings":[`,
				before, c[0].Ints[row], c[1].BytesAt(row), c[2].BytesAt(row), c[3].Reals[row])
			before = "["
			for _, p := range slices.Backward(c[4].Shapes.Vertices(row)) {
				fmt.Fprintf(out, "%s[%v,%v]", before, p.X, p.Y)
				before = ","
			}
			fmt.Fprint(out, "]]}}")
		}
		return nil
	}
	err = readSource(ctx, w.path(source), func(s format.Source) error { return s.Read(ctx, write) })
	fmt.Fprintln(out, "]}")
	return errors.Join(err, out.Flush(), target.Close())
}
