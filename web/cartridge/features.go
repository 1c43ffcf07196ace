package cartridge

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"cartouche/crs"
	"cartouche/filter/reproject"
	"cartouche/format"
	"cartouche/format/geojson"
	"cartouche/layer/live"
	"cartouche/sdo"

	"github.com/jackc/pgx/v5"
)

// features returns rows as GeoJSON. shape sets g from the text of the key column.
func features(fn *function, query querier, key string, shape func(g *sdo.Geometry, text []byte) error) (result, error) {
	column := func(name string) string { return pgx.Identifier{"sdo_result", name}.Sanitize() }
	var fields []sdo.Field
	var columns []string
	for _, name := range fn.Columns {
		if name == sdo.GIDField {
			fields, columns = append(fields, sdo.Field{Name: name, Type: sdo.Integer}),
				append(columns, asUTF8(column(name)))
		} else if name != sdo.GeometryField {
			fields, columns = append(fields, sdo.Field{Name: name, Type: sdo.JSON}), append(columns, asJSON(column(name)))
		}
	}
	last := len(fields)
	fields, columns = append(fields, sdo.Field{Name: sdo.GeometryField, Type: sdo.Shape}),
		append(columns, asUTF8(column(key)))
	batch := sdo.NewBatch(fields)
	var g sdo.Geometry
	err := query(strings.Join(columns, ", "), func(row [][]byte) error {
		for i, value := range row[:last] {
			if c := &batch.Columns[i]; value == nil {
				c.AppendNull()
			} else if err := c.AppendParsed(string(value)); err != nil {
				return fmt.Errorf("%s of %s: %w", fields[i].Name, fn.Name, err)
			}
		}
		g.Reset()
		if row[last] != nil {
			if err := shape(&g, row[last]); err != nil {
				return fmt.Errorf("%s of %s: %w", key, fn.Name, err)
			}
		}
		batch.Columns[last].Shapes.Append(&g)
		return nil
	})
	if err != nil {
		return result{}, err
	}
	var body bytes.Buffer
	w, err := geojson.Format.NewWriter(&body, sdo.Schema{Fields: fields, CRS: "EPSG:4326"}, format.WriteOptions{})
	if err == nil {
		err = w.Write(batch)
	}
	if err == nil {
		err = w.Close()
	}
	return result{"application/geo+json", body.Bytes()}, err
}

// parseShape reads WKT, or WKB in hexadecimal as bytea and PostGIS spell it.
func parseShape(g *sdo.Geometry, text []byte) error {
	wkb, err := hex.AppendDecode(nil, bytes.TrimPrefix(text, []byte(`\x`)))
	if err == nil {
		err = g.UnmarshalBinary(wkb)
	} else {
		err = g.UnmarshalText(text)
	}
	if err != nil {
		return err
	}
	return g.CheckFinite()
}

// layerFeatures gives rows of a layer's attribute table their geometries.
func layerFeatures(ctx context.Context, fn *function, query querier, l *live.Layer) (result, error) {
	view, _, err := l.View(ctx, sdo.Need{})
	if err != nil {
		return result{}, err
	}
	lonLat, _ := crs.Parse("EPSG:4326")
	own := lonLat // coordinates with no system pass unchanged, as in any GeoJSON
	if l.Schema.CRS != "" {
		if own, err = crs.Parse(l.Schema.CRS); err != nil {
			return result{}, err
		}
	}
	transform, err := crs.NewTransform(own, lonLat)
	if err != nil {
		return result{}, err
	}
	reader, move := view.NewReader(), reproject.Geometry(transform)
	return features(fn, query, sdo.GIDField, func(g *sdo.Geometry, text []byte) error {
		gid, _ := strconv.ParseInt(string(text), 10, 64)
		slot, found := reader.Find(gid)
		if !found {
			return nil
		}
		stored := reader.Geometry(slot)
		return move(g, &stored)
	})
}
