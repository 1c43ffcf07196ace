package query

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// stages is the condition of a nearest query, cut up by what each part reads, so
// that it is tested as early as can be. Each is a plan of that condition, or nil.
// A part that reads the rank is left for the result.
type stages struct {
	probes, targets, both *Plan
	// measured reads the distance, and farthest is a bound that it sets on that.
	measured *Plan
	farthest float64
}

func stagesOf(p *Plan) (*stages, error) {
	s, names := &stages{farthest: math.Inf(1)}, catalogueOf(p.layers, p.computed)
	parts := map[**Plan][]string{}
	for _, part := range conjuncts(p.Where) {
		stage := &s.both
		switch read, _ := p.conditionReads(part, names); {
		case slices.Contains(read, source{computedSide, rankedFields()[1]}):
			continue
		case read.has(computedSide):
			stage, s.farthest = &s.measured, min(s.farthest, boundOf(part))
		case len(p.layers) == 1 || !read.has(0):
			stage = &s.targets
		case !read.has(1):
			stage = &s.probes
		}
		parts[stage] = append(parts[stage], part)
	}
	for stage, conditions := range parts {
		*stage = p.newStage(p.computed)
		if err := (*stage).compileParts(conditions, names); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// boundOf returns the number in a condition such as "distance < 500", or else +Inf.
func boundOf(condition string) float64 {
	name, rest, _ := strings.Cut(condition, "<")
	bound, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimPrefix(rest, "=")), 64)
	if err != nil || !(bound >= 0) || strings.TrimSpace(name) != distanceField {
		return math.Inf(1)
	}
	return bound
}

// sieve returns what tests a stage on the run's views for one goroutine, or nil for no stage.
func (r *run) sieve(stage *Plan) *projector {
	if stage == nil {
		return nil
	}
	return r.enter(stage).newProjector()
}

// sift takes a slot for each row, and keeps those whose rows meet the condition.
// No two of the rows have the same feature on the given side.
func (p *projector) sift(all *rows, side int, slots []uint32) ([]uint32, error) {
	passed, row := slots[:0], 0
	err := p.filter(all, func(kept *rows) error {
		for _, slot := range kept.slots[side] {
			for all.slots[side][row] != slot {
				row++
			}
			passed = append(passed, slots[row])
		}
		return nil
	})
	return passed, err
}

// passing returns the slots of a side's operand that pass a stage, or nil for no stage.
func (r *run) passing(ctx context.Context, stage *Plan, side int, o operand) (index.Set, error) {
	if stage == nil {
		return nil, nil
	}
	set := o.NewSet()
	sieves, readers := make([]*projector, parallel.Workers()), make([]*index.Reader, parallel.Workers())
	return set, parallel.Ordered(ctx, parallel.Count(o.Blocks()), func(worker, number int, yield func([]uint32) error) error {
		if sieves[worker] == nil {
			sieves[worker], readers[worker] = r.sieve(stage), o.NewReader()
		}
		block := readers[worker].Block(number)
		var all rows
		slots := make([]uint32, block.Len)
		for i := range r.layers {
			all.slots[i] = make([]uint32, block.Len)
		}
		for row := range slots {
			slots[row] = block.Slot(row)
			all.slots[0][row] = sdo.NoRow
			all.slots[side][row] = o.own(slots[row])
		}
		passed, err := sieves[worker].sift(&all, side, slots)
		if err != nil {
			return err
		}
		return yield(passed)
	}, func(passed []uint32) error {
		for _, slot := range passed {
			set.Add(slot)
		}
		return nil
	})
}
