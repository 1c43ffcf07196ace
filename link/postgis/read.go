package postgis

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/layer/driver"
	"cartouche/layer/postgres"
	"cartouche/link/wire"
	"cartouche/sdo"
)

// Read passes some of the schema's fields to emit, in gid order. Unless boxes is
// nil it may leave out the rows that meet none. The gids are then the same as in a
// whole reading only if sameGIDs is set, which keeps a view from using its index.
func (t *Table) Read(
	ctx context.Context, fields []sdo.Field, boxes []sdo.Box, sameGIDs bool, emit func(*format.Chunk) error,
) error {
	r := &reading{Table: t}
	err := t.db.reading(ctx, func(conn postgres.Copier) error {
		sql, counted := r.query(fields, boxes, sameGIDs)
		if t.placed && !t.OwnGIDs() { // only a scan of the table itself is in its order
			if err := conn.Exec(ctx, "set local enable_indexonlyscan = off"); err != nil {
				return err
			}
		}
		runs := wire.CopyRuns(func(w io.Writer) error {
			return conn.CopyTo(ctx, w, "copy ("+sql+") to stdout (format binary)")
		})
		return r.Decode(ctx, runs, func(chunk *format.Chunk) error {
			if counted {
				chunk.Columns = slices.Insert(chunk.Columns, 0,
					sdo.Column{Type: sdo.Integer, Ints: slices.Clone(chunk.Places)})
			}
			return emit(chunk)
		})
	})
	if err == nil {
		r.report()
	}
	return err
}

// reading is one call of Read.
type reading struct {
	*Table
	wire.Decoder
	curved atomic.Bool
}

func (r *reading) report() {
	if r.curved.Load() {
		r.db.notify(fmt.Sprintf("%s: curves become straight segments, each of at most 2° of arc", r.relation))
	}
	if field := r.Blanked.Load(); field != nil {
		r.db.notify(fmt.Sprintf("%s: a real that is NaN becomes null, as in column %s; --type %[2]s=text keeps them",
			r.relation, field.Name))
	}
}

// query returns the SQL and sets the decoder up. Counted says that the gids are
// not in the result, but count its rows.
func (r *reading) query(fields []sdo.Field, boxes []sdo.Box, sameGIDs bool) (sql string, counted bool) {
	var list []string
	from, where, order := r.relation.sql()+" t", r.condition(boxes), ""
	for _, f := range fields {
		var value string
		var read wire.Reader
		switch c := r.columnOf(f); {
		case f.Name != sdo.GIDField:
			value, read = r.selection(c, f.Type)
		case r.OwnGIDs():
			value, order = "t.sdo_gid::bigint", " order by t.sdo_gid"
		case r.placed:
			value, read = "t.ctid", readPlace
			if where != "" || r.secured {
				order = " order by t.ctid"
			}
		case where != "" && sameGIDs:
			value = driver.Quote(sdo.UniqueName("number", func(name string) bool { return placeOf(r.columns, name) >= 0 }))
			all := driver.List(fields[1:], func(f sdo.Field) string { return driver.Quote(r.columnOf(f).name) })
			from = fmt.Sprintf("(select row_number() over () as %s, %s from %s) t", value, all, r.relation.sql())
		default:
			counted = true
			continue
		}
		list, r.Fields, r.Readers = append(list, value), append(r.Fields, f), append(r.Readers, read)
	}
	return "select " + strings.Join(list, ", ") + " from " + from + where + order, counted
}

// maxBoxes is the most boxes in a condition. More are replaced by one around all.
const maxBoxes = 1024

// condition keeps the rows whose bounds meet a box.
func (r *reading) condition(boxes []sdo.Box) string {
	if boxes == nil || r.Schema.Geometry() < 0 {
		return ""
	}
	if len(boxes) > maxBoxes {
		all := sdo.EmptyBox()
		for _, b := range boxes {
			all = all.Union(b)
		}
		boxes = []sdo.Box{all}
	}
	geometry := "t." + driver.Quote(r.geometry().name)
	onSphere := r.geometry().base == "geography"
	tests := []string{"false"}
	for _, c := range wire.Corners(boxes) {
		if onSphere {
			tests = append(tests, meetsOnSphere(geometry, sdo.Box{MinX: c[0], MinY: c[1], MaxX: c[2], MaxY: c[3]}))
		} else {
			tests = append(tests, fmt.Sprintf("%s && st_makeenvelope('%v', '%v', '%v', '%v', %d)",
				geometry, c[0], c[1], c[2], c[3], max(r.srid, 0)))
		}
	}
	if onSphere {
		geometry += "::geometry"
	}
	if r.strays || !r.declared {
		tests = append(tests, isStray(geometry))
	}
	if !r.declared { // a row in another system is a fault wherever it seems to lie
		tests = append(tests, fmt.Sprintf("st_srid(%s) <> %d", geometry, r.srid))
	}
	return " where " + strings.Join(tests, " or ")
}

// selection returns the SQL for a column's value as a type, and what reads it if
// that is not the usual.
func (r *reading) selection(c column, as sdo.Type) (string, wire.Reader) {
	name := "t." + driver.Quote(c.name)
	switch {
	case as == sdo.Shape:
		return name + "::geometry", r.shapeReader(c, r.srid)
	case as == sdo.WKB:
		return name + "::geometry", r.shapeReader(c, r.srids[c.name])
	case c.isSpatial():
		return name + "::geometry", r.readWKT
	case as == sdo.Real && c.base != "float8": // by its digits, a float4's 0.1 stays 0.1
		return name + "::text", readDigits
	case as == sdo.JSON && c.nested:
		return "to_json(" + name + ")", nil
	}
	return name + "::" + r.db.conn.TypeName(as), nil
}

// readPlace makes a gid of a ctid: a thousand for each page, which holds fewer rows.
func readPlace(c *sdo.Column, ctid []byte, _ *sdo.Geometry) error {
	if len(ctid) != 6 {
		return wire.ErrMalformed
	}
	c.AppendInt(int64(binary.BigEndian.Uint32(ctid))*1000 + int64(binary.BigEndian.Uint16(ctid[4:])))
	return nil
}

func (r *reading) parse(wkb []byte, g *sdo.Geometry) error {
	curved, err := g.ReadWKB(wkb)
	if curved {
		r.curved.Store(true)
	}
	return err
}

// shapeReader reads the geometries of a column, which must all have its SRID.
func (r *reading) shapeReader(from column, srid int) wire.Reader {
	return func(c *sdo.Column, wkb []byte, g *sdo.Geometry) error {
		if err := r.parse(wkb, g); err != nil {
			return err
		}
		if own := int(wire.SRID(wkb)); own != srid && !g.IsEmpty() {
			return fmt.Errorf("its SRID is %d, and the first row's is %d: read a view that has ST_Transform", own, srid)
		}
		if from.base == "geography" {
			if err := new(crs.GreatCircles).Straighten(g, g); err != nil {
				return err
			}
		}
		c.AppendGeometry(g)
		return nil
	}
}

func (r *reading) readWKT(c *sdo.Column, wkb []byte, g *sdo.Geometry) error {
	err := r.parse(wkb, g)
	if err == nil {
		c.Bytes = g.AppendWKT(c.Bytes)
		c.EndValue()
	}
	return err
}

func readDigits(c *sdo.Column, digits []byte, _ *sdo.Geometry) error {
	if string(digits) == "NaN" {
		c.AppendNull()
		return nil
	}
	return c.AppendParsed(string(digits))
}
