package postgis

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"cartouche/crs"
	"cartouche/format/recast"
	"cartouche/layer/driver"
	"cartouche/link/wire"
	"cartouche/sdo"
)

// settleFurther gives each further geometry of a table the system of its SRID.
func (t *Table) settleFurther(ctx context.Context, conn driver.Tx) (err error) {
	t.srids = map[string]int{}
	for i, c := range t.columns {
		field := &t.Schema.Fields[i]
		if field.Type != sdo.WKB {
			continue
		}
		if t.srids[c.name], _, err = sridOf(ctx, conn, t.relation, c); err != nil {
			return err
		}
		system, err := systemOf(ctx, conn, t.srids[c.name])
		if _, unknown := errors.AsType[*unknownSRID](err); unknown {
			t.db.notify(fmt.Sprintf("%s: column %s gets no coordinate system: %v", t.relation, c.name, err))
		} else if err != nil {
			return err
		} else if system != nil {
			field.CRS = system.String()
		}
	}
	return nil
}

// further is a further geometry on its way to a table.
type further struct {
	// place is its field's in the schema.
	place int
	// asText says that its column is not spatial, and takes WKT.
	asText    bool
	srid      int
	transform *crs.Transform
	summary   sdo.Summary
}

// addFurther prepares for a field whose column has an SRID. Below 0 that is yet to be
// chosen, and becomes that of the field's own system.
func (w *writing) addFurther(ctx context.Context, place, srid int) (err error) {
	f, field := &further{place: place, srid: srid}, w.schema.Fields[place]
	w.further = append(w.further, f)
	var system *crs.CRS
	if srid < 0 {
		if field.CRS != "" {
			system, err = crs.Parse(field.CRS)
		}
		if err == nil {
			f.srid, err = w.sridFor(ctx, w.conn, system)
		}
		return err
	}
	if system, err = systemOf(ctx, w.conn, srid); err != nil || field.CRS == "" {
		return err
	}
	if system == nil {
		return fmt.Errorf("%s has a coordinate system, and its column in %s has none", field.Name, w.relation)
	}
	f.transform, err = recast.Transform(field.CRS, system.String())
	return err
}

// encode returns the values as the table's column takes them.
func (f *further) encode(values *sdo.Column) (_ sdo.Column, failure error) {
	converted := sdo.Column{Type: sdo.Shape}
	if f.asText {
		converted.Type = sdo.Text
	}
	recast.Column(&converted, values, f.transform, func(_ int, err error) { failure = cmp.Or(failure, err) })
	if f.asText {
		return converted, failure
	}
	f.summary.Add(sdo.Summarize(&converted.Shapes))
	return wire.ExtendedWKB(&converted.Shapes, uint32(f.srid)), failure
}
