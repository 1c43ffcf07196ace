package cartouche

import (
	"context"
	"encoding/json"
	"iter"
	"slices"

	"cartouche/internal/parallel"
	"cartouche/query"
	"cartouche/sdo"

	"github.com/paulmach/orb"
)

// Feature is one row of a result. It may be kept, but holds on to the few thousand rows that came with it.
type Feature struct {
	// Geometry is that of the result's first geometry column, in two dimensions. It is nil for a null or an empty point.
	Geometry orb.Geometry
	batch    *resultBatch
	row      int
}

type resultBatch struct {
	schema sdo.Schema
	*sdo.Batch
	// geometry is the place of Feature.Geometry's column, or -1.
	geometry int
}

func newResultBatch(schema sdo.Schema, rows *sdo.Batch) *resultBatch {
	geometry := schema.Geometry()
	if geometry < 0 {
		geometry = slices.IndexFunc(schema.Fields, func(f sdo.Field) bool { return f.Type == sdo.WKB })
	}
	return &resultBatch{schema, rows, geometry}
}

// Features ranges over a query's rows. An error ends the range. The query runs on all cores beside the loop,
// and stops when the loop does.
//
// In a transaction, or for a script, the whole result is read into memory before the first row comes.
func (s *Store) Features(ctx context.Context, q Query) iter.Seq2[Feature, error] {
	return func(yield func(Feature, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		batches := make(chan *resultBatch, 1)
		var failure error
		go func() {
			defer close(batches)
			failure = parallel.Protect(func() error { return s.send(ctx, q, batches) })
		}()
		defer func() {
			cancel()
			for range batches { // until the layers are closed
			}
		}()
		for batch := range batches {
			for row := range batch.Len() {
				f := Feature{batch: batch, row: row}
				if batch.geometry >= 0 {
					f.Geometry, _ = f.At(batch.geometry).(orb.Geometry)
				}
				if !yield(f, nil) {
					return
				}
			}
		}
		if failure != nil {
			yield(Feature{}, failure)
		}
	}
}

// send runs a query, and sends its rows. A transaction has one connection, which the receiver may want, and
// must not depend on how far the receiver reads: so there the rows are held back until the call is over.
func (s *Store) send(ctx context.Context, q Query, batches chan<- *resultBatch) error {
	var held []*resultBatch
	_, err := s.run(ctx, q, func(c *session, plan *query.Plan) error {
		return plan.Each(ctx, func(rows *sdo.Batch) error {
			if c.tx != nil || c.rest != nil {
				held = append(held, newResultBatch(plan.Schema, rows))
			} else {
				batches <- newResultBatch(plan.Schema, rows)
			}
			return ctx.Err()
		})
	})
	if err != nil {
		return err
	}
	for _, batch := range held {
		batches <- batch
	}
	return nil
}

// Schema describes the result's columns, and its coordinate system. Do not change it.
func (f Feature) Schema() sdo.Schema { return f.batch.schema }

// ID returns the value of the column sdo_gid, or else of left.sdo_gid, or else 0.
func (f Feature) ID() int64 {
	id, ok := f.Get(sdo.GIDField).(int64)
	if !ok {
		id, _ = f.Get("left." + sdo.GIDField).(int64)
	}
	return id
}

// Get returns the value of a column, as At does, or nil if there is none of that name in any letter case.
func (f Feature) Get(name string) any {
	place := f.batch.schema.IndexFold(name)
	if place < 0 {
		return nil
	}
	return f.At(place)
}

// At returns the value of a column by its place in the Schema: nil for a null, and otherwise a string, an int64,
// a float64, a bool, a time.Time in UTC, a []byte, a json.RawMessage, an orb.Geometry, or for a decimal a json.Number.
// An infinite time is the string "infinity" or "-infinity".
func (f Feature) At(place int) any {
	column, row := &f.batch.Columns[place], f.row
	if column.IsNull(row) {
		return nil
	}
	switch column.Type {
	case sdo.Integer:
		return column.Ints[row]
	case sdo.Real:
		return column.Reals[row]
	case sdo.Boolean:
		return column.Ints[row] != 0
	case sdo.Date, sdo.Timestamp, sdo.Instant:
		if sdo.IsEndless(column.Ints[row]) {
			return string(column.AppendText(nil, row))
		}
		return column.Type.Time(column.Ints[row])
	case sdo.Decimal:
		return json.Number(column.BytesAt(row))
	case sdo.JSON:
		return json.RawMessage(slices.Clip(column.BytesAt(row)))
	case sdo.Text:
		return string(column.BytesAt(row))
	case sdo.Shape, sdo.WKB:
		if g, err := column.GeometryAt(row, new(sdo.Geometry)); err == nil {
			return g.Orb()
		}
	}
	return slices.Clip(column.BytesAt(row)) // also what plain SQL has put in a geometry's place
}

// Properties returns every value by its column's name, but for that of Geometry's column.
func (f Feature) Properties() map[string]any {
	properties := make(map[string]any, len(f.batch.Columns))
	for place, field := range f.batch.schema.Fields {
		if place != f.batch.geometry {
			properties[field.Name] = f.At(place)
		}
	}
	return properties
}
