package plan

import (
	"slices"

	"cartouche/internal/parallel"
	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// merge is the join when the keys do not fit in memory. It holds the left rows too, and
// numbers the keys of both sides by sorting them.
func (j *HashJoin) merge(r *Run, x *joinIndex, h Hints) (Tasks, error) {
	probes, err := r.Hold(j.Left, h)
	if err == nil {
		err = r.Reserve(4 * probes.Keys())
	}
	if err != nil {
		return nil, err
	}
	s := r.newSorter(make([]rowkey.Part, len(j.Keys)))
	left, right := j.sides()
	if err := j.sortKeys(s, rightLane, x.held, Hints{AnyOrder: h.AnyOrder}, right); err != nil {
		return nil, err
	}
	if err := j.sortKeys(s, leftLane, probes, Hints{AnyOrder: true}, left); err != nil {
		return nil, err
	}
	numberOf := slices.Repeat([]uint32{rowkey.Absent}, probes.Keys())
	if err := x.number(s, numberOf); err != nil {
		return nil, err
	}
	return probes.Map(h, func() HeldStep {
		pairs := &pairer{run: r, index: x}
		var numbers []uint32
		return func(keys []uint32, rows *Rows, yield Yield) error {
			numbers = pick(numbers[:0], numberOf, keys)
			return pairs.join(rows, numbers, yield)
		}
	}), nil
}

// The lanes of a merge's sorter. After the join's keys, both have a position and the key of the held row.
const (
	rightLane = iota
	leftLane
)

// keyWriter gives a sorter the keys of one side, for one goroutine.
type keyWriter struct {
	*runWriter
	join      *HashJoin
	evaluator *Evaluator
	matching  []uint32
}

func (j *HashJoin) sortKeys(s *sorter, lane int, held *Held, h Hints, keys []*Expr) error {
	var types []sdo.Type
	for _, key := range keys {
		types = append(types, key.Type().Type)
	}
	types = append(types, sdo.Integer, sdo.Integer)
	tasks := held.Map(h, func() HeldStep {
		return func(heldKeys []uint32, rows *Rows, yield Yield) error {
			return yield(&Rows{N: rows.N, Parts: append(slices.Clip(rows.Parts), Part{Slots: heldKeys})})
		}
	})
	_, err := visitPlaced(s.run, tasks, positions{wanted: lane == rightLane}, func() *keyWriter {
		return &keyWriter{runWriter: s.newWriter(lane, types), join: j, evaluator: s.run.NewEvaluator(keys...)}
	})
	return err
}

// add takes rows whose last part has no table, and their held keys for its slots.
func (w *keyWriter) add(rows *Rows, positions []int64) error {
	return w.evaluator.Each(rows, func(piece *Rows, keys []sdo.Column) error {
		heldKeys, placed := piece.Part(nil).Slots, cutFirst(&positions, piece.N)
		places, numbers := w.column(len(keys)), w.column(len(keys)+1)
		w.matching = w.matching[:0]
		for row := range piece.N {
			if !w.join.canMatch(keys, row) {
				continue
			}
			w.matching = append(w.matching, uint32(row))
			numbers.AppendInt(int64(heldKeys[row]))
			if placed != nil {
				places.AppendInt(placed[row])
			}
		}
		for i := range keys {
			w.column(i).Pick(&keys[i], w.matching)
		}
		return w.advance(len(w.matching))
	})
}

// matchedKeys is a joinIndex of the keys of one piece that both sides have, and each left row with its key's number.
type matchedKeys struct{ starts, matches, lefts, numbers []uint32 }

// number lists the right rows of each key, and notes the number of each left row's.
func (x *joinIndex) number(s *sorter, numberOf []uint32) error {
	type state struct {
		pieceSorter
		held   sdo.Column
		starts []int
	}
	states, keys := Local(func() *state { return new(state) }), len(s.keys)
	directions := make([]rowkey.Part, keys+1) // so the left rows, whose positions are null, come last
	err := parallel.Ordered(s.run.Context, s.pieces(pieceRows), func(worker int, piece findPiece, yield func(matchedKeys) error) error {
		p, err := piece()
		if err != nil || len(p) == 0 {
			return err
		}
		w := states(worker)
		w.sort(p, directions)
		p.read(&w.held, keys+1)
		w.starts = w.pieceSorter.starts(w.starts[:0], keys)
		_, rights := p.of(leftLane)
		return yield(matchKeys(w.Rows, w.starts, w.held.Ints, uint32(rights)))
	}, func(some matchedKeys) error {
		for i, left := range some.lefts {
			numberOf[left] = uint32(len(x.starts)) + some.numbers[i]
		}
		for _, start := range some.starts {
			x.starts = append(x.starts, uint32(len(x.matches))+start)
		}
		x.matches = append(x.matches, some.matches...)
		return s.run.Reserve(4 * (len(some.starts) + len(some.matches)))
	})
	x.starts = append(x.starts, uint32(len(x.matches)))
	return err
}

// matchKeys is given the sorted rows of a piece, where each key starts among them, and the held
// key of each row. So many of the first rows are of the right side.
func matchKeys(sorted []uint32, starts []int, held []int64, rights uint32) (m matchedKeys) {
	for i, end := range starts[1:] {
		rows := sorted[starts[i]:end]
		if rows[0] >= rights || rows[len(rows)-1] < rights {
			continue
		}
		m.starts = append(m.starts, uint32(len(m.matches)))
		for _, row := range rows {
			if row < rights {
				m.matches = append(m.matches, uint32(held[row]))
			} else {
				m.lefts, m.numbers = append(m.lefts, uint32(held[row])), append(m.numbers, uint32(len(m.starts)-1))
			}
		}
	}
	return m
}
