//go:build parquetgo

package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"

	"cartouche/sdo"
)

func read(path string, use func(*sdo.Batch)) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	info, err := in.Stat()
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(in, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	var columns []sdo.Field
	for _, f := range file.Schema().Fields() {
		types := map[parquet.Kind]sdo.Type{parquet.Int64: sdo.Integer, parquet.Double: sdo.Real}
		columns = append(columns, sdo.Field{Type: types[f.Type().Kind()]})
	}
	columns[len(columns)-1].Type = sdo.Shape
	values := make([]parquet.Value, batchRows)
	for _, group := range file.RowGroups() {
		var readers []parquet.ColumnChunkValueReader
		for _, chunk := range group.ColumnChunks() {
			readers = append(readers, parquet.NewColumnChunkValueReader(chunk))
		}
		for left := int(group.NumRows()); left > 0; left -= batchRows {
			batch := sdo.NewBatch(columns)
			for i, reader := range readers {
				if err := fill(&batch.Columns[i], reader, values[:min(left, batchRows)]); err != nil {
					return err
				}
			}
			use(batch)
		}
		for _, reader := range readers {
			_ = reader.Close()
		}
	}
	return nil
}

// fill reads as many rows as values has room for.
func fill(c *sdo.Column, reader parquet.ValueReader, values []parquet.Value) error {
	var g sdo.Geometry
	for c.Grow(len(values)); c.Len() < len(values); {
		n, err := reader.ReadValues(values[:len(values)-c.Len()])
		if n == 0 {
			return fmt.Errorf("a column ends early: %v", err)
		}
		if c.Type == sdo.Shape {
			size := 0
			for _, v := range values[:n] {
				size += len(v.ByteArray())
			}
			c.Shapes.XY = slices.Grow(c.Shapes.XY, size/16)
		}
		for _, v := range values[:n] {
			switch {
			case v.IsNull():
				c.AppendNull()
			case c.Type == sdo.Integer:
				c.AppendInt(v.Int64())
			case c.Type == sdo.Real:
				c.AppendReal(v.Double())
			case c.Type == sdo.Text:
				c.AppendBytes(v.ByteArray())
			default:
				if _, err := g.ReadWKB(v.ByteArray()); err != nil {
					return err
				}
				c.Shapes.Append(&g)
			}
		}
	}
	return nil
}

func write(out *os.File, batches []*sdo.Batch) error {
	type row struct {
		Key      int64   `parquet:"key,optional,plain"`
		Name     string  `parquet:"name,optional,plain"`
		Amount   float64 `parquet:"amount,optional,plain"`
		Geometry []byte  `parquet:"geometry,optional,plain"`
	}
	w := parquet.NewWriter(out, parquet.SchemaOf(row{}), parquet.Compression(&parquet.Snappy), parquet.SkipPageBounds("geometry"))
	var values []parquet.Value
	var wkb []byte
	box := sdo.EmptyBox()
	for n, batch := range batches {
		for i, column := range w.ColumnWriters() {
			c := &batch.Columns[i]
			values, wkb = values[:0], wkb[:0]
			for row := range c.Len() {
				var v parquet.Value
				switch c.Type {
				case sdo.Integer:
					v = parquet.Int64Value(c.Ints[row])
				case sdo.Real:
					v = parquet.DoubleValue(c.Reals[row])
				case sdo.Text:
					v = parquet.ByteArrayValue(c.BytesAt(row))
				default:
					g, start := c.Shapes.At(row), len(wkb)
					box = box.Union(g.Box())
					wkb = g.AppendWKB(wkb)
					v = parquet.ByteArrayValue(wkb[start:])
				}
				values = append(values, v.Level(0, 1, i))
			}
			if _, err := column.WriteRowValues(values); err != nil {
				return err
			}
		}
		if n%32 == 31 {
			if err := w.Flush(); err != nil {
				return err
			}
		}
	}
	return w.Close()
}
