package plan

import (
	"math"
	"slices"
	"sync/atomic"

	"cartouche/index"
	"cartouche/query/internal/pair"
	"cartouche/sdo"
)

// Rule says which of a feature's matches is the best. Where it ties, that is the one with the lowest gid.
type Rule uint8

// The rules. Distances and areas are compared to seven digits.
const (
	LowestGID Rule = iota
	LargestOverlap
	Closest
)

// Best is each feature of one side with its best match, in the order of that side.
type Best struct {
	Pairs Operator
	Pairing
	// Lefts and Rights are the inputs of the join: the two scans, or holds of some of their features.
	Lefts, Rights Operator
	// OfRight gives each right feature its best left one.
	OfRight bool
	Rule    Rule
	// KeepUnmatched gives a row to a feature with no match too.
	KeepUnmatched bool
}

func (b *Best) Columns() Columns      { return slices.Concat(b.Lefts.Columns(), b.Rights.Columns()) }
func (b *Best) Inputs() []Operator    { return []Operator{b.Pairs, b.Lefts, b.Rights} }
func (b *Best) Reads(Columns) Columns { return Columns{b.Left.GID, b.Right.GID} }
func (b *Best) Size() float64         { return b.Inputs()[1+b.side()].Size() }
func (b *Best) String() string        { return "best match" }

func (b *Best) side() int {
	if b.OfRight {
		return 1
	}
	return 0
}

func (b *Best) Open(r *Run, h Hints) (Tasks, error) {
	pairs, err := r.Open(b.Pairs, Hints{AnyOrder: true})
	if err != nil {
		return nil, err
	}
	var held [2]*Held
	for side, input := range [...]Operator{b.Lefts, b.Rights} {
		if held[side], err = r.Hold(input, Hints{}); err != nil {
			return nil, err
		}
	}
	own, others := held[b.side()], held[1-b.side()]
	c, err := b.choose(r, pairs, own, others)
	if err != nil {
		return nil, err
	}
	type memory struct {
		Assembly
		keys, matches []uint32
	}
	memories := Local(func() *memory { return new(memory) })
	return TasksOf(own.Order(Hints{AnyOrder: h.AnyOrder, Costly: h.Costly}), func(worker int, keys []uint32, yield Yield) error {
		m := memories(worker)
		m.keys, m.matches = m.keys[:0], m.matches[:0]
		for _, key := range keys {
			if match := choice(c.best[key].Load()).slot(); match != sdo.NoRow || b.KeepUnmatched {
				m.keys, m.matches = append(m.keys, key), append(m.matches, match)
			}
		}
		m.Start(len(m.keys))
		own.Attach(&m.Assembly, m.keys)
		others.Attach(&m.Assembly, m.matches)
		return yield(&m.Rows)
	}), nil
}

// choices has the best match so far of each feature of one side, by slot. The best is the
// first in a total order, so workers may offer matches in any order.
type choices struct {
	side      int
	best      []atomic.Uint64
	others    func(worker int) *index.Reader
	measurers func(worker int) *pair.Measurer // nil if all matches tie
}

// choice packs a slot of the other side, plus one, below the pair's score. Zero is no match.
// A match is scored only when it meets a rival, and the score has 32 bits, so overlaps that
// differ by rounding alone are as a rule a tie.
type choice uint64

// unscored is a NaN.
const unscored = math.MaxUint32

func newChoice(slot, score uint32) choice { return choice(score)<<32 | choice(slot+1) }

// slot is sdo.NoRow for no match.
func (c choice) slot() uint32 { return uint32(c) - 1 }

func (c choice) score() float32 { return math.Float32frombits(uint32(c >> 32)) }

func (b *Best) choose(r *Run, pairs Tasks, own, others *Held) (_ *choices, err error) {
	if err := r.Reserve(8 * own.Keys()); err != nil {
		return nil, err
	}
	c := &choices{side: b.side(), best: make([]atomic.Uint64, own.Keys()), others: Local(others.View.NewReader)}
	if b.Rule != LowestGID {
		if c.measurers, err = b.open(r, b.Rule == Closest, b.Rule == Closest); err != nil {
			return nil, err
		}
	}
	return c, Visit(r, pairs, func(worker int, rows *Rows) error {
		offers := rows.Part(others.Scan.Table).Slots
		for row, slot := range rows.Part(own.Scan.Table).Slots {
			offer := newChoice(offers[row], unscored)
			if c.best[slot].CompareAndSwap(0, uint64(offer)) {
				continue
			}
			if err := c.contest(worker, slot, offer); err != nil {
				return err
			}
		}
		return r.Context.Err()
	})
}

// contest lets a match take the place of the one that a feature has, if it is better.
func (c *choices) contest(worker int, own uint32, offer choice) error {
	others := c.others(worker)
	offer, err := c.scored(worker, own, offer)
	for err == nil {
		old := c.best[own].Load()
		var best choice
		if best, err = c.scored(worker, own, choice(old)); err != nil {
			break
		}
		winsTie := offer.score() == best.score() && others.GID(offer.slot()) < others.GID(best.slot())
		if offer.score() > best.score() || winsTie {
			best = offer
		}
		if c.best[own].CompareAndSwap(old, uint64(best)) {
			break
		}
	}
	return err
}

func (c *choices) scored(worker int, own uint32, match choice) (choice, error) {
	switch {
	case match>>32 != unscored:
		return match, nil
	case c.measurers == nil:
		return newChoice(match.slot(), 0), nil
	}
	var slots [2]uint32
	slots[c.side], slots[1-c.side] = own, match.slot()
	score, err := c.measurers(worker).Score(slots[0], slots[1])
	if math.IsNaN(score) {
		score = math.Inf(-1)
	}
	return newChoice(match.slot(), math.Float32bits(float32(score))), err
}
