// Package spool holds rows that must all be read before any is used: in memory, and past a budget on disk.
package spool

import (
	"context"
	"slices"

	"cartouche/internal/extsort"
	"cartouche/sdo"
)

const (
	budget    = 64 << 20
	batchRows = 4096
)

// Rows are the rows of a producer.
type Rows struct {
	sorter extsort.Sorter
	count  int64
}

// Fill runs a producer, and keeps its rows in their order. Close them when done.
func Fill(ctx context.Context, produce sdo.Producer) (*Rows, error) {
	var count int64
	return FillBy(ctx, produce, func(rows *sdo.Batch) sdo.Column {
		places := sdo.Column{Type: sdo.Integer, Ints: make([]int64, rows.Len())}
		for row := range places.Ints {
			places.Ints[row] = count + int64(row)
		}
		count += int64(rows.Len())
		return places
	})
}

// FillBy is Fill in the order of an integer key that has no nulls. Rows with equal keys keep their order.
func FillBy(ctx context.Context, produce sdo.Producer, key func(*sdo.Batch) sdo.Column) (*Rows, error) {
	r := &Rows{sorter: extsort.Sorter{Budget: budget}}
	err := produce(func(rows *sdo.Batch) error {
		r.count += int64(rows.Len())
		return r.sorter.Add(ctx, &sdo.Batch{Columns: append(slices.Clip(rows.Columns), key(rows))})
	})
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Len returns the number of rows.
func (r *Rows) Len() int64 { return r.count }

// Producer gives the rows, once.
func (r *Rows) Producer(ctx context.Context) sdo.Producer {
	return func(add func(*sdo.Batch) error) error {
		return extsort.Drain(ctx, &r.sorter, batchRows, func(_ int, keyed *sdo.Batch, yield func(*sdo.Batch) error) error {
			rows := sdo.Batch{Columns: keyed.Columns[:len(keyed.Columns)-1]}
			return yield(rows.Clone())
		}, add)
	}
}

// Close removes whatever is on disk.
func (r *Rows) Close() { r.sorter.Close() }
