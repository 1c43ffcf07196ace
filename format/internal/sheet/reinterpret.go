package sheet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"cartouche/format"
	"cartouche/format/internal/cell"
	"cartouche/format/internal/chunks"
	"cartouche/internal/geomtext"
	"cartouche/sdo"
)

// Reinterpret applies a table's options to a source whose columns have types. It
// makes the geometry of the columns that they name, in place of any other, and reads
// text that is given another type with their decimal mark and order of dates.
func Reinterpret(ctx context.Context, source format.Source, options format.ReadOptions) (format.Source, error) {
	if err := checkOptions(options); err != nil {
		return nil, err
	}
	s := &reinterpreted{Source: source,
		table: &Table{options: options, geometryColumns: geometryColumns{x: -1, y: -1, wkt: -1}}}
	t, stored := s.table, source.Schema()
	style := cell.Style{DecimalComma: options.Decimal == ",", MonthFirst: options.DateOrder == "mdy"}
	var header Row
	for _, f := range stored.Fields {
		if f.Type != sdo.Shape {
			header.Cells = append(header.Cells, Cell{Text: []byte(f.Name)})
			t.columns = append(t.columns, column{name: f.Name, Style: style})
		}
	}
	given, err := t.GivenTypes()
	if err == nil && options.NamesGeometry() {
		t.geometryColumns, err = findGeometry([]Row{header}, options)
	}
	if err != nil {
		return nil, err
	}
	for i, f := range stored.Fields {
		if t.holds(i) || f.Type == sdo.Shape && options.NamesGeometry() {
			continue
		}
		if chosen, ok := given[i]; ok && f.Type == sdo.Text {
			f.Type = chosen
		}
		s.kept, t.schema.Fields = append(s.kept, i), append(t.schema.Fields, f)
	}
	t.schema.CRS = stored.CRS
	if !options.NamesGeometry() {
		return s, nil
	}
	if stored.Geometry() >= 0 {
		options.Notify("the file's own geometry is left out, for that of the columns that are named")
	}
	t.schema.Fields = WithGeometry(t.schema.Fields)
	if t.wkt >= 0 && stored.Fields[t.wkt].Type == sdo.WKB {
		t.schema.CRS = stored.CRSOf(t.wkt)
		return s, nil
	}
	if t.wkt >= 0 {
		err = s.findSRID(ctx)
	}
	t.settleCRS()
	return s, err
}

type reinterpreted struct {
	format.Source
	table *Table
	kept  []int // for each field but a new geometry, its place in the source
}

func (s *reinterpreted) Schema() sdo.Schema { return s.table.schema }

var errFound = errors.New("found")

// findSRID takes the SRID of the first geometry, if it has one.
func (s *reinterpreted) findSRID(ctx context.Context) error {
	err := s.Source.Read(ctx, func(chunk *format.Chunk) error {
		for row := range chunk.Places {
			if text := spell(nil, &chunk.Columns[s.table.wkt], row).Text; len(text) > 0 {
				s.table.srid = string(geomtext.AppendSRID(nil, text))
				return errFound
			}
		}
		return nil
	})
	if errors.Is(err, errFound) {
		return nil
	}
	return err
}

// spell returns a value as a table would have it, in buffer's memory.
func spell(buffer []byte, c *sdo.Column, row int) Cell {
	if c.Type == sdo.Binary || c.Type == sdo.WKB {
		return Cell{Text: fmt.Appendf(buffer[:0], "%x", c.BytesAt(row))}
	}
	spelled := Cell{Text: c.AppendText(buffer[:0], row)}
	if c.Type.IsNumber() {
		spelled.Mark = Number
	}
	return spelled
}

func (s *reinterpreted) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	t := s.table
	return s.Source.Read(ctx, func(chunk *format.Chunk) error {
		stored := chunk.Batch
		chunk.Batch = sdo.NewBatch(t.schema.Fields)
		if len(s.kept) < len(chunk.Columns) {
			s.addGeometries(chunk, stored)
		}
		for field, place := range s.kept {
			in, out := &stored.Columns[place], &chunk.Columns[field]
			if in.Type == out.Type {
				*out = *in
			}
			for row := out.Len(); row < in.Len(); row++ {
				if text := in.BytesAt(row); len(text) == 0 {
					out.AppendNull()
				} else if err := t.columns[place].Append(out, text); err != nil {
					chunks.Fail(chunk, field, fmt.Errorf("column %q: %w", t.columns[place].name, err))
				}
			}
		}
		return emit(chunk)
	})
}

func (s *reinterpreted) addGeometries(chunk *format.Chunk, stored *sdo.Batch) {
	t, out := s.table, &chunk.Columns[len(chunk.Columns)-1]
	v, cells := Converter{table: t}, make([]Cell, len(t.columns))
	places := slices.DeleteFunc([]int{t.x, t.y, t.wkt}, func(place int) bool { return place < 0 })
	areNumbers := t.x != t.y && stored.Columns[t.x].Type.IsNumber() && stored.Columns[t.y].Type.IsNumber()
	for row := range chunk.Places {
		if areNumbers && !stored.Columns[t.x].IsNull(row) && !stored.Columns[t.y].IsNull(row) {
			out.Shapes.AppendPoint(sdo.Point{X: stored.Columns[t.x].Float(row), Y: stored.Columns[t.y].Float(row)})
			continue
		}
		for _, place := range places {
			cells[place] = spell(cells[place].Text, &stored.Columns[place], row)
		}
		if err := v.addGeometry(out, cells); err != nil {
			chunks.Fail(chunk, len(chunk.Columns)-1, err)
		}
	}
}
