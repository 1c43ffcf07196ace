package postgis

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cartouche/internal/option"
	"cartouche/layer/driver"
	"cartouche/layer/postgres"
	"cartouche/sdo"
)

// prepareAppend matches the fields with the table's columns. The rows go as
// arrays of their own types, so that PostgreSQL converts them and enforces its own limits.
func (w *writing) prepareAppend(ctx context.Context) (finish func(context.Context) error, err error) {
	columns, err := columnsOf(ctx, w.conn, w.relation)
	if err != nil {
		return nil, err
	}
	var staged, targets, values []string
	var types []sdo.Type
	var checks []func(ctx context.Context, arrays []any) error
	for i, f := range w.schema.Fields {
		name, place := fmt.Sprint("c", i), placeOf(columns, f.Name)
		sent, cast := f.Type, ""
		switch {
		case f.Type == sdo.Shape:
			if place, err = w.appendedGeometry(ctx, columns); err != nil {
				return nil, err
			}
			sent, cast = sdo.Binary, "::geometry"
		case f.Type == sdo.WKB && place >= 0 && columns[place].isSpatial():
			srid, _, err := sridOf(ctx, w.conn, w.relation, columns[place])
			if err == nil {
				err = w.addFurther(ctx, i, srid)
			}
			if err != nil {
				return nil, err
			}
			sent, cast = sdo.Binary, "::geometry"
		case f.Type == sdo.WKB:
			sent, w.further = sdo.Text, append(w.further, &further{place: i, asText: true})
		}
		types = append(types, sent)
		staged = append(staged, fmt.Sprintf("unnest($%d::%s[])%s %s", i+1, w.conn.TypeName(sent), cast, name))
		switch isGID := f.Name == sdo.GIDField || f.Name == "source_gid"; {
		case isGID && (place < 0 || columns[place].automatic):
			continue
		case place < 0:
			return nil, option.Errorf("%s has no column %s: add it there, or choose and rename columns with --fields",
				w.relation, f.Name)
		}
		c := columns[place]
		if loses(f.Type, c.holder()) {
			return nil,
				option.Errorf("column %s of %s is %s, which would not keep a value of type %s: convert it in --fields",
					c.name, w.relation, c.cast, f.Type)
		}
		if f.Type == sdo.Decimal && c.holder().IsNumber() {
			checks = append(checks, func(ctx context.Context, arrays []any) error {
				return w.checkDigits(ctx, arrays[i], c)
			})
		}
		value := name + "::" + c.cast
		if c.nested && f.Type == sdo.JSON { // which has no cast to an array or a row
			value = fmt.Sprintf("(select v from json_to_record(json_build_object('v', %s)) as one (v %s))", name, c.cast)
		}
		targets, values = append(targets, driver.Quote(c.name)), append(values, value)
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("the result has no column for %s", w.relation)
	}
	insert := fmt.Sprintf("insert into %s (%s) select %s from (select %s) staged",
		w.relation.sql(), strings.Join(targets, ","), strings.Join(values, ","), strings.Join(staged, ","))
	return func(ctx context.Context) error {
		return postgres.ReadArrays(w.spooled(), types, func(arrays []any) error {
			for _, check := range checks {
				if err := check(ctx, arrays); err != nil {
					return err
				}
			}
			return w.conn.Exec(ctx, insert, arrays...)
		})
	}, nil
}

// checkDigits refuses an array of decimals if a column of numbers would round one.
func (w *writing) checkDigits(ctx context.Context, decimals any, c column) error {
	declared, err := driver.Value[string](ctx, w.conn, "select format_type($1::regtype, $2::int)", c.base, int64(c.typmod))
	if err != nil {
		return err
	}
	rounded, err := driver.Value[string](ctx, w.conn,
		"select v::text from unnest($1::numeric[]) v where v::"+declared+"::text::numeric <> v limit 1", decimals)
	if err == nil && rounded != "" {
		err = option.Errorf("column %s is %s, which would round %.80s: round it in --fields", c.name, declared, rounded)
	}
	return err
}

// loses reports whether PostgreSQL's cast would drop part of a value unasked, or
// supply a time zone.
func loses(from, to sdo.Type) bool {
	times := []sdo.Type{sdo.Date, sdo.Timestamp, sdo.Instant}
	return from != to && (from == sdo.Real && to == sdo.Integer || from == sdo.Integer && to == sdo.Boolean ||
		slices.Contains(times, from) && slices.Contains(times, to) && (from != sdo.Date || to != sdo.Timestamp))
}

// appendedGeometry returns the place of the geometry column, and takes its SRID.
func (w *writing) appendedGeometry(ctx context.Context, columns []column) (int, error) {
	columns = slices.Clone(columns)
	for _, f := range w.schema.Fields { // a further geometry's column is not for the feature's own
		if place := placeOf(columns, f.Name); place >= 0 && f.Type == sdo.WKB {
			columns[place].base = ""
		}
	}
	place, all, err := geometryOf(w.relation, columns)
	switch {
	case err != nil:
		return 0, err
	case place < 0:
		return 0, option.Errorf("%s has no geometry column: leave the geometry out with --fields", w.relation)
	case len(all) > 1 && w.relation.geometry == "":
		return 0, fmt.Errorf("%s has several geometry columns: name one, as in %[1]s(%s)", w.relation, all[0])
	}
	if w.srid, _, err = sridOf(ctx, w.conn, w.relation, columns[place]); err != nil {
		return 0, err
	}
	if w.srid < 0 { // it has no geometry yet, and takes any
		w.srid, err = w.sridFor(ctx, w.conn, w.system)
		return place, err
	}
	system, err := systemOf(ctx, w.conn, w.srid)
	switch {
	case err != nil || system.Equal(w.system):
		return place, err
	case system == nil || w.system == nil:
		return 0, fmt.Errorf("of %s and the result, only one has a coordinate system", w.relation)
	}
	return 0, option.Errorf("%s is in %.80q, and the result is not: add --crs %.40s", w.relation, system.Name(), system)
}
