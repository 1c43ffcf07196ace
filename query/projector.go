package query

import (
	"errors"
	"fmt"
	"slices"

	"cartouche/expr"
	"cartouche/index"
	"cartouche/sdo"
)

// projector turns rows into the columns of a result, for one goroutine.
type projector struct {
	*run
	readers          [2]*index.Reader
	tested, selected gatherer
	where            *expr.Evaluator
	outputs          []*expr.Evaluator

	passed    []int32
	kept      rows
	result    sdo.Batch
	projected []sdo.Column
	spare     sdo.Geometry
}

// gatherer copies the values of some inputs out of the views.
type gatherer struct {
	inputs
	columns []*sdo.Chunked
	batch   *sdo.Batch
}

func (r *run) newProjector() *projector {
	p := &projector{run: r, projected: make([]sdo.Column, len(r.outputs))}
	for side := range r.layers {
		p.readers[side] = r.views[side].NewReader()
	}
	if p.tested = p.newGatherer(r.tested); r.where != nil {
		p.where = r.where.NewEvaluator()
	}
	if r.counting {
		return p
	}
	p.selected = p.newGatherer(r.selected)
	for _, output := range r.outputs {
		p.outputs = append(p.outputs, output.NewEvaluator())
	}
	p.result.Columns = make([]sdo.Column, len(p.outputs))
	return p
}

func (p *projector) newGatherer(in inputs) gatherer {
	g := gatherer{inputs: in, batch: sdo.NewBatch(in.fields())}
	for _, s := range in {
		g.columns = append(g.columns, p.readers[s.side].Column(slices.Index(p.views[s.side].Fields(), s.Field)))
	}
	return g
}

func (g *gatherer) gather(r *rows) *sdo.Batch {
	g.batch.Reset()
	for i, s := range g.inputs {
		g.batch.Columns[i].Gather(g.columns[i], r.slots[s.side])
	}
	return g.batch
}

// batchVertices keeps a batch of large geometries to a few megabytes.
const batchVertices = 100_000

// each passes the rows to visit, in pieces whose geometries are not too many.
func (g *gatherer) each(r *rows, visit func(*rows) error) error {
	for from, to := 0, 0; from < r.len(); from = to {
		to = min(r.len(), from+2*batchRows)
		for i, s := range g.inputs {
			if s.Type == sdo.Shape {
				to = from + fitting(g.columns[i], r.slots[s.side][from:to])
			}
		}
		if err := visit(r.slice(from, to)); err != nil {
			return err
		}
	}
	return nil
}

// fitting returns how many of the geometries make a batch.
func fitting(shapes *sdo.Chunked, slots []uint32) int {
	vertices := 0
	for i, slot := range slots {
		if slot != sdo.NoRow {
			column, row := shapes.At(slot)
			if vertices += len(column.Shapes.Vertices(row)); vertices > batchVertices {
				return i + 1
			}
		}
	}
	return len(slots)
}

// filter passes on the rows for which the condition is true.
func (p *projector) filter(all *rows, visit func(*rows) error) error {
	if p.where == nil {
		return visit(all)
	}
	return p.tested.each(all, func(r *rows) (err error) {
		if p.passed, err = p.where.SelectRows(p.tested.gather(r), r.len(), p.passed[:0]); err != nil {
			return p.blame("--where", r, err)
		}
		for side := range p.layers {
			kept := p.kept.slots[side][:0]
			for _, row := range p.passed {
				kept = append(kept, r.slots[side][row])
			}
			p.kept.slots[side] = kept
		}
		if len(p.passed) == 0 {
			return nil
		}
		return visit(&p.kept)
	})
}

// project passes on the result of the rows, which is valid until visit returns.
func (p *projector) project(all *rows, visit func(*sdo.Batch) error) error {
	return p.selected.each(all, func(r *rows) error {
		in := p.selected.gather(r)
		for i, output := range p.outputs {
			column, err := output.EvalRows(in, r.len())
			if err == nil && column.Type == sdo.Shape && p.transform != nil {
				column, err = p.reproject(&p.projected[i], &column.Shapes)
			}
			if err != nil {
				return p.blame("--fields", r, err)
			}
			p.result.Columns[i] = *column
		}
		return visit(&p.result)
	})
}

func (p *projector) reproject(dst *sdo.Column, shapes *sdo.Shapes) (*sdo.Column, error) {
	dst.Reset()
	dst.Type = sdo.Shape
	for row := range shapes.Len() {
		g := shapes.At(row)
		if err := p.transform.Geometry(&p.spare, &g); err != nil {
			return nil, &expr.RowError{Row: row, Err: err}
		}
		dst.Shapes.Append(&p.spare)
	}
	return dst, nil
}

// blame names the feature that an expression failed on.
func (p *projector) blame(flag string, r *rows, err error) error {
	if failure, ok := errors.AsType[*expr.RowError](err); ok && r.slots[0][failure.Row] != sdo.NoRow {
		return fmt.Errorf("feature %d of %s: %w", p.readers[0].GID(r.slots[0][failure.Row]), p.layers[0].Name, failure.Err)
	}
	return fmt.Errorf("%s: %w", flag, err)
}
