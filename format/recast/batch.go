package recast

import (
	"cmp"
	"fmt"

	"cartouche/crs"
	"cartouche/sdo"
)

// Batches converts rows from one schema to another, whose fields stand for the first's in order.
type Batches struct {
	to         sdo.Schema
	transforms []*crs.Transform
}

// NewBatches fails if some geometries cannot be taken to their new coordinate system.
func NewBatches(from, to sdo.Schema) (*Batches, error) {
	b := &Batches{to: to, transforms: make([]*crs.Transform, len(to.Fields))}
	for i, field := range to.Fields {
		if !field.Type.IsGeometry() || !from.Fields[i].Type.IsGeometry() {
			continue
		}
		transform, err := Transform(from.CRSOf(i), to.CRSOf(i))
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", field.Name, err)
		}
		b.transforms[i] = transform
	}
	return b, nil
}

// Convert returns the rows in the new schema, and may share their memory. A rejected row holds any value.
func (b *Batches) Convert(rows *sdo.Batch, reject func(row int, err error)) *sdo.Batch {
	converted := sdo.NewBatch(b.to.Fields)
	for i, field := range b.to.Fields {
		rejectValue := func(row int, err error) { reject(row, fmt.Errorf("column %s: %w", field.Name, err)) }
		values := &rows.Columns[i]
		if field.Type.IsGeometry() && (values.Type == sdo.Text || values.Type == sdo.Binary) { // which may name an SRID
			values = &sdo.Column{Type: sdo.WKB}
			Parse(values, &rows.Columns[i], b.to.CRSOf(i), rejectValue)
		}
		Column(&converted.Columns[i], values, b.transforms[i], rejectValue)
	}
	return converted
}

// Producer converts what a producer gives, and fails at the first value that is rejected.
func (b *Batches) Producer(produce sdo.Producer) sdo.Producer {
	return func(add func(*sdo.Batch) error) error {
		return produce(func(rows *sdo.Batch) (failure error) {
			converted := b.Convert(rows, func(_ int, err error) { failure = cmp.Or(failure, err) })
			if failure != nil {
				return failure
			}
			return add(converted)
		})
	}
}

// Notes returns what a user should know of the accuracy of the conversions so far.
func (b *Batches) Notes() (notes []string) {
	for _, transform := range b.transforms {
		if transform != nil && transform.Note() != "" {
			notes = append(notes, transform.Note())
		}
	}
	return notes
}
