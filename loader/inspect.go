package loader

import (
	"context"
	"sync/atomic"

	"cartouche/filter/valid"
	"cartouche/format"
	"cartouche/internal/parallel"
	"cartouche/layer"
	"cartouche/sdo"
)

// Inspection is what one layer of a file holds.
type Inspection struct {
	File   string `json:"file"`
	Format string `json:"format"`
	layer.Description
	// Null, Empty and Invalid count geometries. Rejected counts the records that
	// a load would reject, which are not among the features.
	Null     int64    `json:"null_geometries"`
	Empty    int64    `json:"empty_geometries"`
	Invalid  int64    `json:"invalid_geometries"`
	Rejected int64    `json:"rejected"`
	Rejects  []Reject `json:"rejects,omitempty"`
}

// Inspect reads files as a load would, and stores nothing.
func Inspect(ctx context.Context, paths []string, r Reading) ([]Inspection, error) {
	var in inputs
	defer in.close()
	r.Used = Used{}
	if err := in.openAll(ctx, paths, r); err != nil {
		return nil, err
	} else if err := r.Unused(); err != nil {
		return nil, err
	}
	all := make([]Inspection, len(in.list))
	for i, one := range in.list {
		if err := all[i].fill(ctx, one, r.Notices); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (in *Inspection) fill(ctx context.Context, one *input, notify format.Notices) error {
	j := &job{name: one.name, inputs: []*input{one}}
	if err := j.settle(ctx, nil, notify); err != nil {
		return err
	}
	var summary sdo.Summary
	err := j.produce(ctx, func(_ *input, r Reject) error {
		if len(in.Rejects) < shownRejects {
			in.Rejects = append(in.Rejects, r)
		}
		return nil
	})(func(rows *sdo.Batch) error {
		place := j.schema.Geometry()
		if place < 0 {
			summary.Features += int64(rows.Len())
			return nil
		}
		summary.Add(sdo.Summarize(&rows.Columns[place].Shapes))
		return in.countFaults(ctx, &rows.Columns[place].Shapes)
	})
	in.File, in.Format, in.Rejected = one.path, one.format().Name, j.counts.Rejected
	in.Description = layer.Describe(one.name, j.schema, summary)
	return err
}

func (in *Inspection) countFaults(ctx context.Context, shapes *sdo.Shapes) error {
	if shapes.OnlyPoints() {
		return nil
	}
	workers := parallel.Workers()
	return parallel.Each(ctx, workers, func(_, first int) error {
		for row := first; row < shapes.Len(); row += workers {
			if g := shapes.At(row); g.IsNull() {
				atomic.AddInt64(&in.Null, 1)
			} else if g.IsEmpty() {
				atomic.AddInt64(&in.Empty, 1)
			} else if _, ok := valid.Check(&g); !ok {
				atomic.AddInt64(&in.Invalid, 1)
			}
		}
		return nil
	})
}
