package sheet

import (
	"fmt"

	"cartouche/format/internal/cell"
	"cartouche/format/internal/chunks"
	"cartouche/internal/geomtext"
	"cartouche/sdo"
)

// Converter turns rows into chunks, for one goroutine.
type Converter struct {
	*chunks.Builder
	table    *Table
	geometry geomtext.Reader
	srid     []byte
}

// NewConverters returns one for each of n goroutines, once Settle has run.
func (t *Table) NewConverters(n int) []*Converter {
	converters := make([]*Converter, n)
	for i := range converters {
		converters[i] = &Converter{Builder: chunks.NewBuilder(t.schema.Fields, t.unit()), table: t}
	}
	return converters
}

// Add converts a row, or rejects it.
func (v *Converter) Add(row Row) {
	t, cells := v.table, row.Cells
	v.StartRow(row.Place)
	if t.tooLong(cells) && t.Workbook {
		v.Reject(fmt.Errorf("a cell lies beyond the %d columns of the header", len(t.columns)))
	} else if t.tooLong(cells) || t.tooShort(cells) && !t.shortIsFine {
		v.Reject(fmt.Errorf("it has %d fields, and the header has %d", len(cells), len(t.columns)))
	}
	if t.x >= 0 || t.wkt >= 0 {
		out := &v.Columns[len(v.Columns)-1]
		if err := v.addGeometry(out, cells); err != nil {
			out.AppendNull()
			v.Reject(fmt.Errorf("%w%w", err, t.skipHint(row.Place)))
		}
	}
	for i := range t.columns {
		c := &t.columns[i]
		if c.field < 0 {
			continue
		}
		out, in := &v.Columns[c.field], at(cells, i)
		switch {
		case len(in.Text) == 0 && (in.Mark == Bare || out.Type != sdo.Text || !t.keepEmpty):
			out.AppendNull()
		case out.Type == sdo.Text:
			out.AppendBytes(in.Text)
		default:
			if err := c.styleOf(in).Append(out, in.Text); err != nil {
				out.AppendNull()
				if !cell.IsNoValue(in.Text) {
					v.Reject(fmt.Errorf("column %q: %w", c.name, err))
				}
			}
		}
	}
}

// addGeometry adds nothing on an error.
func (v *Converter) addGeometry(out *sdo.Column, cells []Cell) error {
	t := v.table
	if t.x >= 0 {
		return t.addPoint(out, cells)
	}
	if err := v.addShape(out, at(cells, t.wkt).Text); err != nil {
		return fmt.Errorf("column %q: %w", t.columns[t.wkt].name, err)
	}
	return nil
}

func (c *column) styleOf(in *Cell) cell.Style {
	return cell.Style{DecimalComma: c.DecimalComma && in.Mark != Number, MonthFirst: c.MonthFirst}
}

func (v *Converter) addShape(out *sdo.Column, text []byte) error {
	if isAbsent(text) {
		out.AppendNull()
		return nil
	}
	if v.srid = geomtext.AppendSRID(v.srid[:0], text); len(v.srid) > 0 && string(v.srid) != v.table.srid {
		return fmt.Errorf("its SRID is %s, and that of the first rows is %s", v.srid, v.table.srid)
	}
	err := v.geometry.Read(text)
	if err == nil {
		out.Shapes.Append(&v.geometry.Geometry)
	}
	return err
}
