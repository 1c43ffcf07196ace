package plan

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"cartouche/expr"
	"cartouche/index"
	"cartouche/internal/progress"
	"cartouche/query/internal/match"
	"cartouche/sdo"
)

// Nearest pairs each probe with the K targets that are nearest to it. The pairs come in the
// probes' Hilbert order, and then by rank. Equal distances go by the order of the targets.
// A row with a null or empty geometry is in no pair, unless Pad is set.
type Nearest struct {
	Probes, Targets Side
	K               int
	// Max is the greatest distance, or +Inf.
	Max float64
	// Planar measures in the coordinates' own units.
	Planar bool
	// Ties adds the targets that are as near as the K-th, or farther by at most Slack of its distance.
	Ties  bool
	Slack float64
	// Pad makes up the K, as sorting with nulls last would, with pairs whose distance is null.
	Pad bool
	// Others says that both sides are features of one source, none of which is its own neighbour.
	Others bool
	// Condition, unless nil, says which pairs count. It is tested before they are measured,
	// and Measured, which may read Distance, after.
	Condition, Measured *Expr
	// Distance and Rank, which counts from 1, are its own columns.
	Distance, Rank *Column
}

// NewNearest returns a search at any distance.
func NewNearest(probes, targets Side, k int, planar bool) *Nearest {
	n, table := &Nearest{Probes: probes, Targets: targets, K: k, Max: math.Inf(1), Planar: planar}, new(Table)
	distance := expr.Type{Type: sdo.Real}
	if !planar {
		distance = MeasureType(targets.Shape.Type(), expr.Metres)
	}
	n.Distance, n.Rank = table.Add("distance", distance), table.Add("rank", expr.Type{Type: sdo.Integer})
	return n
}

func (n *Nearest) Inputs() []Operator { return []Operator{n.Probes.Input, n.Targets.Input} }
func (n *Nearest) Size() float64 {
	return n.Probes.Input.Size() * min(float64(n.K), n.Targets.Input.Size())
}

func (n *Nearest) Columns() Columns {
	return slices.Concat(n.Probes.Input.Columns(), n.Targets.Input.Columns(), n.Distance.Table.Columns)
}

func (n *Nearest) Reads(Columns) Columns {
	return InputsOf(n.Probes.Shape, n.Targets.Shape, n.Condition, n.Measured)
}

func (n *Nearest) String() string {
	return fmt.Sprintf("%d nearest: %s to %s", n.K, n.Targets.Shape, n.Probes.Shape)
}

func (n *Nearest) Open(r *Run, _ Hints) (Tasks, error) {
	probes, err := r.Operand(n.Probes.Input, n.Probes.Shape, Hints{})
	if err != nil {
		return nil, err
	}
	targets, err := r.Operand(n.Targets.Input, n.Targets.Shape, Hints{})
	if err == nil {
		err = r.share(probes, targets)
	}
	if err == nil && targets.Only != nil && probes.Len() > 1 {
		err = r.Move(targets, nil) // a tree of their own spares every probe the walk past the others
	}
	if err != nil {
		return nil, err
	}
	search := &match.Nearest{Targets: targets.Searchable(), K: n.K, Within: match.Distance{Max: n.farthest()}}
	search.Ties, search.Slack = n.Ties, n.Slack
	if search.Within.Space, err = SpaceOf(targets.CRS, n.Planar); err != nil {
		return nil, err
	}
	shapeless := sync.OnceValue(targets.shapeless)
	rankers := Local(func() *ranker {
		k := &ranker{Nearest: n, run: r, probes: probes, targets: targets, shapeless: shapeless}
		k.start(search)
		return k
	})
	r.Count(func() Counts { return Counts{Ranked: true} })
	// The probes come in their blocks' order, so that each follows one nearby.
	blocks := probes.Index.Blocks()
	parts := max(1, min(64/max(1, blocks), probes.Index.Len()/4))
	return func(yield func(Task, error) bool) {
		for i := 0; i < blocks*parts && n.K > 0; i++ {
			if !yield(func(worker int, emit Yield) error { return rankers(worker).rank(i/parts, i%parts, parts, emit) }, nil) {
				return
			}
			progress.Report(r.Context, "searching", float64(i+1)/float64(blocks*parts))
		}
	}, nil
}

// farthest returns Max, or a lower bound that Measured sets.
func (n *Nearest) farthest() float64 {
	farthest := n.Max
	if n.Measured == nil {
		return farthest
	}
	for _, c := range n.Measured.comparisons {
		if c.Column == n.Distance && (c.Test == sdo.Less || c.Test == sdo.LessOrEqual) {
			farthest = min(farthest, max(c.Values.Reals[0], 0))
		}
	}
	return farthest
}

// ranker is one goroutine's part of a Nearest.
type ranker struct {
	*Nearest
	run             *Run
	probes, targets *Operand
	seeker          *match.Seeker
	blocks          *index.Reader
	shapeless       func() []uint32
	counts          Counts
	probe           uint32 // its key
	found, tested   keyPairs
	err             error
}

// keyPairs are pairs on their way to being rows, with their distances and ranks.
type keyPairs struct {
	probes, targets []uint32
	values          []sdo.Column
	Assembly
}

func (k *ranker) start(search *match.Nearest) {
	k.seeker, k.blocks = search.NewSeeker(), k.probes.Index.NewReader()
	k.found.values, k.tested.values = k.Distance.Table.NewValues(), k.Distance.Table.NewValues()
	k.run.Count(func() Counts {
		k.counts.Candidates, k.counts.Tested, k.counts.Ranked = k.seeker.Measured, k.seeker.Measured, true
		return k.counts
	})
	var before *Selector
	if k.Condition != nil {
		before = k.run.NewSelector(k.Condition)
	}
	if before != nil || k.Others {
		k.seeker.Admit = func(slots []uint32) []uint32 {
			if k.Others {
				slots = slices.DeleteFunc(slots, func(slot uint32) bool { return k.targets.Key(slot) == k.probe })
			}
			return k.passing(before, slots, math.NaN())
		}
	}
	if k.Measured != nil {
		after := k.run.NewSelector(k.Measured)
		k.seeker.Accept = func(n match.Neighbour) bool { return len(k.passing(after, []uint32{n.Slot}, n.Distance)) > 0 }
	}
}

// passing returns those of some targets that meet a condition together with the probe.
func (k *ranker) passing(condition *Selector, slots []uint32, distance float64) []uint32 {
	if condition == nil || len(slots) == 0 {
		return slots
	}
	if k.err != nil {
		return nil
	}
	for _, slot := range slots {
		k.add(&k.tested, slot, distance, 0)
	}
	var rows []uint32
	rows, k.err = condition.Select(k.rowsOf(&k.tested))
	k.tested.reset()
	for i, row := range rows {
		slots[i] = slots[row]
	}
	return slots[:len(rows)]
}

func (k *ranker) add(to *keyPairs, target uint32, distance float64, rank int) {
	to.probes, to.targets = append(to.probes, k.probe), append(to.targets, k.targets.Key(target))
	if math.IsNaN(distance) {
		to.values[0].AppendNull()
	} else {
		to.values[0].AppendReal(distance)
	}
	to.values[1].AppendInt(int64(rank))
}

func (k *ranker) rowsOf(p *keyPairs) *Rows {
	p.Start(len(p.probes))
	k.probes.Attach(&p.Assembly, p.probes)
	k.targets.Attach(&p.Assembly, p.targets)
	p.Parts = append(p.Parts, Part{Table: k.Distance.Table, Slots: Sequence(p.N), Values: p.values})
	return &p.Rows
}

func (p *keyPairs) reset() {
	p.probes, p.targets = p.probes[:0], p.targets[:0]
	p.values[0].Reset()
	p.values[1].Reset()
}

// pad adds pairs with no distance to those that a probe has: with any target if the probe has no shape.
func (k *ranker) pad(found int, shapeless bool) {
	lists := k.targets.Index.ByGID(math.MinInt64, k.targets.Only, min(k.K, BatchRows))
	if !shapeless {
		lists = slices.Chunk(slices.Clone(k.shapeless()), BatchRows)
	}
	for slots := range lists {
		if k.seeker.Admit != nil {
			slots = k.seeker.Admit(slots)
		}
		for _, slot := range slots {
			if found >= k.K && !k.Ties {
				return
			}
			found++
			k.add(&k.found, slot, math.NaN(), found)
		}
	}
}

// shapeless returns the slots whose geometry is null or empty.
func (o *Operand) shapeless() (all []uint32) {
	reader := o.Index.NewReader()
	for slots := range o.Index.ByGID(math.MinInt64, o.Only, BatchRows) {
		all = append(all, slices.DeleteFunc(slots, func(slot uint32) bool { return reader.Vertices(slot) > 0 })...)
	}
	return all
}

// rank finds the neighbours for one part of a block.
func (k *ranker) rank(number, part, parts int, emit Yield) error {
	block, start := k.blocks.Block(number), time.Now()
	for row, end := block.Len*part/parts, block.Len*(part+1)/parts; row < end && k.err == nil; row++ {
		if slot := block.Slot(row); k.probes.Only == nil || k.probes.Only.Has(slot) {
			k.probe = k.probes.Key(slot)
			probe := block.Shapes().At(row)
			neighbours := k.seeker.Seek(probe)
			for rank, target := range neighbours {
				k.add(&k.found, target.Slot, target.Distance, rank+1)
			}
			if k.Pad && len(neighbours) < k.K {
				k.pad(len(neighbours), probe.IsEmpty())
			}
			if k.err == nil {
				k.err = k.run.Context.Err()
			}
		}
		if n := len(k.found.probes); k.err == nil && (n >= BatchRows || n > 0 && row == end-1) {
			k.counts.Secondary += time.Since(start)
			k.counts.Passed += int64(n)
			k.err, start = emit(k.rowsOf(&k.found)), time.Now()
			k.found.reset()
		}
	}
	return k.err
}
