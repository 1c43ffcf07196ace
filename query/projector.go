package query

import (
	"errors"
	"fmt"
	"slices"

	"cartouche/expr"
	"cartouche/filter/reproject"
	"cartouche/index"
	"cartouche/sdo"
)

// projector turns rows into the columns of a result, for one goroutine.
type projector struct {
	*run
	readers                  [2]*index.Reader
	tested, ranked, selected gatherer
	where, key               *expr.Evaluator
	outputs                  []*expr.Evaluator

	passed             []int32
	later, kept, early rows
	result             sdo.Batch
	projected          []sdo.Column
	spare              sdo.Geometry
}

// gatherer copies the values of some inputs out of the views.
type gatherer struct {
	projector *projector
	inputs
	columns []*sdo.Chunked
	batch   *sdo.Batch
}

func (r *run) newProjector() *projector {
	p := &projector{run: r, projected: make([]sdo.Column, len(r.outputs))}
	for side := range r.layers {
		if r.fetched.Fields == nil {
			p.readers[side] = r.views[side].NewReader()
		}
	}
	if p.tested = p.newGatherer(r.tested); r.where != nil {
		p.where = r.evaluator(r.where)
	}
	if r.counting {
		return p
	}
	if p.ranked, p.selected = p.newGatherer(r.ranked), p.newGatherer(r.selected); r.key != nil {
		p.key = r.evaluator(r.key)
	}
	for _, output := range r.outputs {
		p.outputs = append(p.outputs, r.evaluator(output))
	}
	p.result.Columns = make([]sdo.Column, len(p.outputs))
	return p
}

func (r *run) evaluator(e *expr.Expr) *expr.Evaluator {
	v := e.NewEvaluator()
	v.Context = r.ctx
	return v
}

func (p *projector) newGatherer(in inputs) gatherer {
	g := gatherer{projector: p, inputs: in, batch: sdo.NewBatch(in.fields())}
	for _, s := range in {
		if s.side == computedSide || p.fetched.Fields != nil {
			g.columns = append(g.columns, &sdo.Chunked{Shift: 31, Chunks: make([]*sdo.Column, 1)})
		} else {
			g.columns = append(g.columns, p.readers[s.side].Column(slices.Index(p.views[s.side].Fields(), s.Field)))
		}
	}
	return g
}

// column returns an input's values, and where those of the rows are among them.
func (g *gatherer) column(input int, r *rows) (*sdo.Chunked, []uint32) {
	s, column := g.inputs[input], g.columns[input]
	if r.fetched != nil {
		column.Chunks[0] = &r.fetched.Columns[slices.Index(g.projector.fetched.Fields, s.Field)]
	}
	if s.side != computedSide {
		return column, r.slots[s.side]
	}
	column.Chunks[0] = &r.computed[slices.Index(g.projector.computed, s.Field)]
	return column, r.places
}

func (g *gatherer) gather(r *rows) (*sdo.Batch, error) {
	g.batch.Reset()
	for i, s := range g.inputs {
		if s.side != 1 || s.Type != sdo.Shape || g.projector.fromRight == nil {
			g.batch.Columns[i].Gather(g.column(i, r))
			continue
		}
		for row, slot := range r.slots[1] {
			if row == 0 || slot != r.slots[1][row-1] {
				if err := g.projector.convertRight(&g.projector.spare, slot); err != nil {
					return nil, err
				}
			}
			g.batch.Columns[i].Shapes.Append(&g.projector.spare)
		}
	}
	return g.batch, nil
}

// convertRight sets dst to a geometry of the second layer in the first one's system.
func (p *projector) convertRight(dst *sdo.Geometry, slot uint32) error {
	if dst.Reset(); slot == sdo.NoRow {
		return nil
	}
	g := p.readers[1].Geometry(slot)
	if err := reproject.Densified(p.fromRight)(dst, &g); err != nil {
		return p.failed(1, slot, err)
	}
	return nil
}

// batchVertices keeps a batch of large geometries within the processor's cache.
const batchVertices = 8000

// each passes the rows to visit with their inputs, in pieces whose geometries are
// not too many.
func (g *gatherer) each(r *rows, visit func(*rows, *sdo.Batch) error) error {
	r = r.slice(0, r.len())
	for from, to := 0, 0; from < r.len(); from = to {
		to = min(r.len(), from+2*batchRows)
		for i, s := range g.inputs {
			if s.Type == sdo.Shape {
				column, places := g.column(i, r)
				to = from + fitting(column, places[from:to])
			}
		}
		piece := r.slice(from, to)
		in, err := g.gather(piece)
		if err != nil {
			return err
		}
		if err := visit(piece, in); err != nil {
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
			if column.Shapes.OnlyPoints() {
				continue
			}
			if vertices += len(column.Shapes.Vertices(row)); vertices > batchVertices {
				return i + 1
			}
		}
	}
	return len(slots)
}

// filter passes on the rows for which the condition is true.
func (p *projector) filter(all *rows, visit func(*rows) error) error {
	if p.After != nil {
		p.passed = p.passed[:0]
		for row, slot := range all.slots[0] {
			if p.readers[0].GID(slot) > *p.After {
				p.passed = append(p.passed, int32(row))
			}
		}
		all = p.later.pick(all, p.passed)
	}
	if p.where == nil {
		return visit(all)
	}
	return p.tested.each(all, func(r *rows, in *sdo.Batch) (err error) {
		if p.passed, err = p.where.SelectRows(in, r.len(), p.passed[:0]); err != nil {
			return p.blame("--where", r, err)
		}
		if len(p.passed) == 0 {
			return nil
		}
		return visit(p.kept.pick(r, p.passed))
	})
}

// project passes on the result of the rows, which is valid until visit returns.
func (p *projector) project(all *rows, visit func(*sdo.Batch) error) error {
	return p.selected.each(all, func(r *rows, in *sdo.Batch) error {
		for i, output := range p.outputs {
			if p.sortsFields && i == len(p.outputs)-1 {
				in = &p.result
			}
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
	if row, err := reproject.Geometry(p.transform).Append(&dst.Shapes, shapes); err != nil {
		return nil, &expr.RowError{Row: row, Err: err}
	}
	return dst, nil
}

// failed names the feature that an error is about.
func (p *projector) failed(side int, slot uint32, err error) error {
	return p.failedOn(side, p.readers[side].GID(slot), err)
}

func (p *projector) failedOn(side int, gid int64, err error) error {
	return fmt.Errorf("feature %d of %s: %w", gid, p.layers[side].Info().Name, err)
}

// blame names the feature that an expression failed on.
func (p *projector) blame(flag string, r *rows, err error) error {
	if failure, ok := errors.AsType[*expr.RowError](err); ok && r.fetched != nil {
		return p.failedOn(0, r.fetched.Columns[0].Ints[r.slots[0][failure.Row]], failure.Err)
	} else if ok && r.slots[0][failure.Row] != sdo.NoRow {
		return p.failed(0, r.slots[0][failure.Row], failure.Err)
	}
	return fmt.Errorf("%s: %w", flag, err)
}
