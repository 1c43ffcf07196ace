package query

import (
	"context"
	"iter"
	"math"
	"sync/atomic"

	"cartouche/index"
	"cartouche/sdo"
)

// choices has the best match so far of each feature of one side, by slot. The
// best is the first in a total order, so workers may offer matches in any order.
type choices struct {
	side int
	best []atomic.Uint64
}

// choice packs a slot of the other side, plus one, below the pair's score. Zero is
// no match. A match is scored only when it meets a rival, and the score has 32
// bits, so overlaps that differ by rounding alone are as a rule a tie.
type choice uint64

// unscored is a NaN.
const unscored = math.MaxUint32

func newChoice(slot, score uint32) choice { return choice(score)<<32 | choice(slot+1) }

// slot is sdo.NoRow for no match.
func (c choice) slot() uint32 { return uint32(c) - 1 }

func (c choice) score() float32 { return math.Float32frombits(uint32(c >> 32)) }

func (c choice) rivalled() bool { return c != 0 && c>>32 != unscored }

// choose finds the best match of each feature of a side.
func (j *joinRun) choose(ctx context.Context, side int) (*choices, error) {
	c := &choices{side, make([]atomic.Uint64, j.result.views[side].Slots())}
	return c, j.eachMatch(ctx, func(w *joinWorker, pairs *rows) error {
		for row, own := range pairs.slots[side] {
			if offer := newChoice(pairs.slots[1-side][row], unscored); !c.best[own].CompareAndSwap(0, uint64(offer)) {
				if err := c.contest(w, own, offer); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// contest lets a match take the place of the one that a feature has, if it is better.
func (c *choices) contest(w *joinWorker, own uint32, offer choice) error {
	offer, err := c.scored(w, own, offer)
	for err == nil {
		old := c.best[own].Load()
		var best choice
		if best, err = c.scored(w, own, choice(old)); err != nil {
			break
		}
		if others := w.readers[1-c.side]; offer.score() > best.score() || offer.score() == best.score() && others.GID(offer.slot()) < others.GID(best.slot()) {
			best = offer
		}
		if c.best[own].CompareAndSwap(old, uint64(best)) {
			break
		}
	}
	return err
}

func (c *choices) scored(w *joinWorker, own uint32, match choice) (choice, error) {
	if match.rivalled() {
		return match, nil
	}
	var pair [2]uint32
	pair[c.side], pair[1-c.side] = own, match.slot()
	score, err := w.score(pair[0], pair[1])
	if math.IsNaN(score) {
		score = math.Inf(-1)
	}
	return newChoice(match.slot(), math.Float32bits(float32(score))), err
}

// pairs returns tasks that yield the chosen pairs, in the Hilbert order of the view.
func (c *choices) pairs(view *index.View) iter.Seq2[task, error] {
	const blocksPerTask = 16
	return func(yield func(task, error) bool) {
		for first := 0; first < view.Blocks() && yield(c.pairsIn(view, first, min(first+blocksPerTask, view.Blocks())), nil); first += blocksPerTask {
		}
	}
}

func (c *choices) pairsIn(view *index.View, from, to int) task {
	return func(_ int, emit func(*rows) error) error {
		reader, own, other := view.NewReader(), make([]uint32, 0, index.BlockRows), make([]uint32, 0, index.BlockRows)
		for number := from; number < to; number++ {
			block := reader.Block(number)
			own, other = own[:0], other[:0]
			for row := range block.Len {
				if slot := block.Slot(row); c.best[slot].Load() != 0 {
					own, other = append(own, slot), append(other, choice(c.best[slot].Load()).slot())
				}
			}
			var pairs rows
			pairs.slots[c.side], pairs.slots[1-c.side] = own, other
			if err := emit(&pairs); err != nil {
				return err
			}
		}
		return nil
	}
}

// bestMatches pairs each left feature with its best match.
func (j *joinRun) bestMatches(ctx context.Context) (iter.Seq2[task, error], error) {
	c, err := j.choose(ctx, 0)
	j.reportMatches(func(left int) uint32 {
		match := choice(c.best[left].Load())
		if match.rivalled() {
			return 2
		}
		return uint32(min(match, 1))
	})
	size := batchRows
	if j.Intersection {
		size = figureRows
	}
	return mapTasks(j.lefts(size), func(worker int, lefts *rows, yield func(*rows) error) error {
		w := j.worker(worker)
		own, other := w.kept.slots[0][:0], w.kept.slots[1][:0]
		for _, left := range lefts.slots[0] {
			if right := choice(c.best[left].Load()).slot(); right != sdo.NoRow || j.KeepUnmatched {
				own, other = append(own, left), append(other, right)
			}
		}
		w.kept = rows{slots: [2][]uint32{own, other}}
		return w.measure(&w.kept, yield)
	}), err
}
