package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"cartouche/expr"
	"cartouche/filter/overlay"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// groupPlan is the part of a plan that makes groups of features.
type groupPlan struct {
	// features tests which features take part. Its outputs are their keys, and then
	// the values to summarize.
	features *Plan
	keys     []sdo.Field
	// identity makes bytes of the keys that tell groups apart and put them in order.
	identity  *expr.Expr
	summaries []summary
	dissolve  bool
}

func (q Export) planGroups() (*Plan, error) {
	if q.After != nil {
		return nil, errors.New("groups have no gid to page by")
	}
	g := &groupPlan{dissolve: q.Dissolve}
	layers := []sdo.Source{q.Layer}
	p, err := startPlan(q.Options, layers, g.find)
	if err != nil {
		return nil, err
	}
	g.features = p.newStage(nil)
	features := catalogueOf(layers, nil)
	if err := g.compileKeys(q.GroupBy, features); err != nil {
		return nil, fmt.Errorf("--group-by: %w", err)
	}
	if q.Summarize == "" && !q.Dissolve {
		q.Summarize = "count"
	}
	if q.Summarize != "" {
		if g.summaries, err = g.features.compileSummaries(q.Summarize, features); err != nil {
			return nil, err
		}
	}
	if p.computed = appendSummaryFields(slices.Clone(g.keys), g.summaries); q.Dissolve {
		if err := q.Layer.Info().NeedGeometry(); err != nil {
			return nil, err
		}
		p.computed = appendUnique(p.computed, geometryField())
	}
	groups := catalogueOf(nil, p.computed)
	groups.hint = "groups have only their keys and summaries"
	var ofFeatures, ofGroups []string
	for _, part := range conjuncts(q.Where) {
		_, before := p.conditionReads(part, features)
		if _, after := p.conditionReads(part, groups); after && !before {
			ofGroups = append(ofGroups, part)
		} else {
			ofFeatures = append(ofFeatures, part)
		}
	}
	if err := cmp.Or(g.features.compileParts(ofFeatures, features), p.compileParts(ofGroups, groups)); err != nil {
		return nil, err
	}
	if q.reshapes() && !q.Dissolve {
		return nil, errors.New("groups have a geometry to simplify or explode only with --dissolve")
	}
	if q.reshapes() {
		if err := q.reshape(p); err != nil {
			return nil, err
		}
	}
	return p.finish(groups)
}

func (g *groupPlan) compileKeys(list string, c *catalogue) error {
	if list == "" {
		return nil
	}
	keys, err := expr.CompileFields(list, g.features.selected.scope(c, g.features.base))
	if err != nil {
		return err
	}
	var numbered sdo.Schema
	var names []string
	for i, key := range keys {
		if key.Expr.Type().IsGeometry() {
			return errors.New("a geometry cannot be a key, but astext(geometry) can")
		}
		g.keys, g.features.outputs = appendUnique(g.keys, sdo.Field{Name: key.Name, Type: key.Expr.Type().Type}), append(g.features.outputs, key.Expr)
		names = append(names, fmt.Sprint("key", i))
		numbered.Fields = append(numbered.Fields, sdo.Field{Name: names[i], Type: key.Expr.Type().Type})
	}
	g.identity, err = expr.CompileSort(strings.Join(names, ","), expr.SchemaScope(numbered)) // in no locale, which could make two texts one
	return err
}

// grouping is the groups of one run, numbered as they were met.
type grouping struct {
	*groupPlan
	numbers map[string]uint32
	values  *sdo.Batch // of the keys
	sizes   []int64
	totals  *totals
	// members has the slots of each group, if it is to be dissolved.
	members [][]uint32
	found   []uint32
}

// keyed is some features on their way to their groups.
type keyed struct {
	slots []uint32
	// values are the outputs of groupPlan.features, and last the identity if any.
	values *sdo.Batch
}

func (plan *groupPlan) find(ctx context.Context, r *run) (iter.Seq2[task, error], error) {
	features, err := everyFeature(ctx, r)
	if err != nil {
		return nil, err
	}
	g := &grouping{groupPlan: plan, numbers: map[string]uint32{}, values: sdo.NewBatch(plan.keys), totals: newTotals(plan.summaries, 0)}
	if plan.identity == nil {
		g.open("")
	}
	dissolving := plan.dissolve && (r.reshapes || r.uses(r.computed[len(r.computed)-1].Name))
	identifiers := sync.Pool{New: func() any { return plan.identity.NewEvaluator() }}
	err = filtered(ctx, r.enter(plan.features), features, func(p *projector, kept *rows, yield func(keyed) error) error {
		slots := slices.Clone(kept.slots[0])
		if len(p.outputs) == 0 {
			return yield(keyed{slots, nil})
		}
		return p.project(kept, func(values *sdo.Batch) error {
			if plan.identity != nil {
				identifier := identifiers.Get().(*expr.Evaluator)
				defer identifiers.Put(identifier)
				identity, err := identifier.Eval(values)
				if err != nil {
					return err
				}
				values = &sdo.Batch{Columns: append(slices.Clip(values.Columns), *identity)}
			}
			these := slots[:values.Len()]
			slots = slots[values.Len():]
			return yield(keyed{these, values.Clone()})
		})
	}, func(k keyed) error {
		g.add(k, dissolving)
		return nil
	})
	return g.tasks(r, dissolving), err
}

func (g *grouping) open(identity string) uint32 {
	g.numbers[identity] = uint32(len(g.sizes))
	g.sizes, g.members = append(g.sizes, 0), append(g.members, nil)
	g.totals.grow(1)
	return uint32(len(g.sizes) - 1)
}

func (g *grouping) add(k keyed, dissolving bool) {
	g.found = g.found[:0]
	for row, slot := range k.slots {
		group, known := uint32(0), true
		if g.identity != nil {
			identity := k.values.Columns[len(k.values.Columns)-1].BytesAt(row)
			if group, known = g.numbers[string(identity)]; !known {
				group = g.open(string(identity))
				for i := range g.keys {
					g.values.Columns[i].AppendFrom(&k.values.Columns[i], row)
				}
			}
		}
		if g.sizes[group]++; dissolving {
			g.members[group] = append(g.members[group], slot)
		}
		g.found = append(g.found, group)
	}
	g.totals.add(g.found, k.values)
}

// tasks share out the groups, so that each has about as much to dissolve.
func (g *grouping) tasks(r *run, dissolving bool) iter.Seq2[task, error] {
	overlays := make([]overlay.Overlay, parallel.Workers())
	return func(yield func(task, error) bool) {
		identities := slices.Sorted(maps.Keys(g.numbers))
		for len(identities) > 0 {
			var groups []uint32
			for members := 0; len(identities) > 0 && len(groups) < batchRows && members < 16; identities = identities[1:] {
				group := g.numbers[identities[0]]
				groups, members = append(groups, group), members+len(g.members[group])
			}
			if !yield(func(worker int, emit func(*rows) error) error {
				result, err := g.rowsOf(r, groups)
				if err == nil && dissolving {
					err = g.unite(&result.computed[len(result.computed)-1].Shapes, r, groups, &overlays[worker])
				}
				if err != nil {
					return err
				}
				return emit(result)
			}, nil) {
				return
			}
		}
	}
}

func (g *grouping) rowsOf(r *run, groups []uint32) (*rows, error) {
	columns := sdo.NewBatch(r.computed).Columns
	for _, group := range groups {
		for i := range g.keys {
			columns[i].AppendFrom(&g.values.Columns[i], int(group))
		}
		if err := g.totals.appendRow(columns[len(g.keys):], group, g.sizes[group]); err != nil {
			return nil, err
		}
	}
	return &rows{slots: [2][]uint32{slices.Repeat([]uint32{sdo.NoRow}, len(groups))}, computed: columns}, nil
}

func (g *grouping) unite(dst *sdo.Shapes, r *run, groups []uint32, o *overlay.Overlay) error {
	o.Context = r.ctx
	reader := r.views[0].NewReader()
	var parts []sdo.Geometry
	var union sdo.Geometry
	for _, group := range groups {
		parts = parts[:0]
		for _, slot := range g.members[group] {
			parts = append(parts, reader.Geometry(slot))
		}
		if err := o.Union(&union, parts); err != nil {
			return err
		}
		dst.Append(&union)
	}
	return nil
}
