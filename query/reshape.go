package query

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"cartouche/crs"
	"cartouche/filter/coverage"
	"cartouche/filter/ground"
	"cartouche/sdo"
)

// Reshape replaces geometries, which are in a system, by others that depend on them all.
// It must not change the memory of the old ones.
type Reshape func(ctx context.Context, system *crs.CRS, all []sdo.Geometry) error

func (q Export) reshapes() bool { return q.Explode || q.Simplify != "" || q.Reshape != nil }

// planReshaped plans an export of features with new geometries. The parts of the condition
// that do not read those are tested first.
func (q Export) planReshaped() (*Plan, error) {
	if q.After != nil {
		return nil, errors.New("reshaped features cannot be paged by gid")
	}
	if err := q.Layer.Info().NeedGeometry(); err != nil {
		return nil, err
	}
	layers := []sdo.Source{q.Layer}
	p, err := startPlan(q.Options, layers, nil)
	if err != nil {
		return nil, err
	}
	p.computed, p.inGIDOrder = []sdo.Field{q.Layer.Info().Schema.Fields[q.Layer.Info().Schema.Geometry()]}, !q.Explode
	chosen, columns := p.newStage(nil), catalogueOf(layers, p.computed)
	var early, late []string
	for _, part := range conjuncts(q.Where) {
		if read, compiles := p.conditionReads(part, columns); compiles && !read.has(computedSide) {
			early = append(early, part)
		} else {
			late = append(late, part)
		}
	}
	if err := errors.Join(chosen.compileParts(early, columns), p.compileParts(late, columns)); err != nil {
		return nil, err
	}
	p.find = func(ctx context.Context, r *run) (iter.Seq2[task, error], error) {
		features, err := everyFeature(ctx, r)
		return withGeometry(r.enter(chosen), features), err
	}
	if err := q.reshape(p); err != nil {
		return nil, err
	}
	return p.finish(columns)
}

// withGeometry gives the features that pass a stage their geometry as a computed column.
func withGeometry(stage *run, features iter.Seq2[task, error]) iter.Seq2[task, error] {
	return mapTasks(features, func(_ int, found *rows, yield func(*rows) error) error {
		p := stage.newProjector()
		return p.filter(found, func(kept *rows) error {
			column := sdo.Column{Type: sdo.Shape}
			for _, slot := range kept.slots[0] {
				column.Shapes.Append(new(p.readers[0].Geometry(slot)))
			}
			return yield(&rows{slots: kept.slots, computed: []sdo.Column{column}})
		})
	})
}

// reshape adds the export's changes of shape to a plan whose last computed column is the geometry.
func (q Export) reshape(p *Plan) error {
	steps := []Reshape{q.Reshape}
	if q.Simplify != "" {
		space, err := ground.NewSpace(p.base.CRS)
		if err != nil {
			return err
		}
		tolerance, err := space.ParseDistance(q.Simplify)
		if err != nil {
			return fmt.Errorf("--simplify: %w", err)
		}
		steps = append(steps, func(ctx context.Context, system *crs.CRS, all []sdo.Geometry) error {
			return coverage.Simplify(ctx, system, all, tolerance)
		})
	}
	find := p.find
	p.reshapes = true
	p.find = func(ctx context.Context, r *run) (iter.Seq2[task, error], error) {
		tasks, err := find(ctx, r)
		for _, step := range steps {
			if step != nil && err == nil {
				tasks, err = reshapeAll(ctx, r, tasks, step)
			}
		}
		if q.Explode {
			tasks = mapTasks(tasks, explode)
		}
		return tasks, err
	}
	return nil
}

// reshapeAll holds all rows in memory, and gives them again with their new geometries.
func reshapeAll(ctx context.Context, r *run, tasks iter.Seq2[task, error], reshape Reshape) (iter.Seq2[task, error], error) {
	var held []*rows
	var all []sdo.Geometry
	last := len(r.computed) - 1
	unfiltered := r.enter(&Plan{layers: r.layers})
	err := filtered(ctx, unfiltered, tasks, func(_ *projector, found *rows, yield func(*rows) error) error {
		copied := (&sdo.Batch{Columns: found.computed}).Clone()
		return yield(&rows{slots: [2][]uint32{slices.Clone(found.slots[0])}, computed: copied.Columns})
	}, func(found *rows) error {
		held = append(held, found)
		for row := range found.len() {
			all = append(all, found.computed[last].Shapes.At(row))
		}
		return nil
	})
	if err == nil {
		err = reshape(ctx, r.base.CRS, all)
	}
	return func(yield func(task, error) bool) {
		for _, found := range held {
			these := all[:found.len()]
			all = all[found.len():]
			if !yield(func(_ int, emit func(*rows) error) error {
				column := sdo.Column{Type: sdo.Shape}
				for i := range these {
					column.Shapes.Append(&these[i])
				}
				found.computed[last] = column
				return emit(found)
			}, nil) {
				return
			}
		}
	}, err
}

// explode gives a row for each point, line and polygon of the last computed column. A
// geometry that has none keeps its row.
func explode(_ int, found *rows, yield func(*rows) error) error {
	last := len(found.computed) - 1
	parts := rows{computed: make([]sdo.Column, len(found.computed))}
	for i := range parts.computed {
		parts.computed[i].Type = found.computed[i].Type
	}
	for row, slot := range found.slots[0] {
		add := func(part sdo.Geometry) {
			parts.slots[0] = append(parts.slots[0], slot)
			for i := range last {
				parts.computed[i].AppendFrom(&found.computed[i], row)
			}
			parts.computed[last].Shapes.Append(&part)
		}
		g := found.computed[last].Shapes.At(row)
		if g.IsEmpty() {
			add(g)
		}
		for part := range g.Parts() {
			add(part)
		}
	}
	return yield(&parts)
}
