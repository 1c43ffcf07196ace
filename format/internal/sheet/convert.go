package sheet

import (
	"bytes"
	"fmt"
	"math"

	"cartouche/format/internal/cell"
	"cartouche/format/internal/chunks"
	"cartouche/nls"
	"cartouche/sdo"
)

// Converter turns rows into chunks, for one goroutine.
type Converter struct {
	*chunks.Builder
	table    *Table
	geometry geometryReader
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
		v.addGeometry(cells)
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
				if out.AppendNull(); !cell.IsNoValue(in.Text) {
					v.Reject(fmt.Errorf("column %q: %w", c.name, err))
				}
			}
		}
	}
}

func (v *Converter) addGeometry(cells []Cell) {
	t, out := v.table, &v.Columns[len(v.Columns)-1]
	var err error
	if t.x >= 0 {
		err = t.addPoint(out, at(cells, t.x), at(cells, t.y))
	} else if err = v.addShape(out, at(cells, t.wkt).Text); err != nil {
		err = fmt.Errorf("column %q: %w", t.columns[t.wkt].name, err)
	}
	if err != nil {
		out.AppendNull()
		v.Reject(err)
	}
}

func (c *column) styleOf(in *Cell) cell.Style {
	return cell.Style{DecimalComma: c.DecimalComma && in.Mark != Number, MonthFirst: c.MonthFirst}
}

func (t *Table) addPoint(out *sdo.Column, xCell, yCell *Cell) error {
	x, xOK := t.ordinate(t.x, xCell)
	y, yOK := t.ordinate(t.y, yCell)
	switch {
	case xOK && yOK:
		out.Shapes.AppendPoint(sdo.Point{X: x, Y: y})
	case isAbsent(xCell.Text) && isAbsent(yCell.Text):
		out.AppendNull()
	case xOK:
		return fmt.Errorf("column %q: %.40q is not a coordinate", t.columns[t.y].name, yCell.Text)
	default:
		return fmt.Errorf("column %q: %.40q is not a coordinate", t.columns[t.x].name, xCell.Text)
	}
	return nil
}

func (t *Table) ordinate(column int, in *Cell) (float64, bool) {
	style := t.columns[column].styleOf(in)
	if t.lonLat { // degrees have no thousands, so each value shows its own mark
		style.DecimalComma = bytes.IndexByte(in.Text, ',') >= 0
	}
	v, ok := style.Real(bytes.TrimSpace(in.Text))
	if !ok {
		return t.degrees(column, in)
	}
	return v, !math.IsNaN(v)
}

func (t *Table) degrees(column int, in *Cell) (float64, bool) {
	if column == t.x {
		return cell.Degrees(in.Text, string(nls.Longitude), t.lonLat)
	}
	return cell.Degrees(in.Text, string(nls.Latitude), t.lonLat)
}

func (v *Converter) addShape(out *sdo.Column, text []byte) error {
	if isAbsent(text) {
		out.AppendNull()
		return nil
	}
	if v.srid = sridOf(v.srid[:0], text); len(v.srid) > 0 && string(v.srid) != v.table.srid {
		return fmt.Errorf("its SRID is %s, and that of the first rows is %s", v.srid, v.table.srid)
	}
	err := v.geometry.read(text)
	if err == nil {
		out.Shapes.Append(&v.geometry.Geometry)
	}
	return err
}
