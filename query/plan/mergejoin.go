package plan

import (
	"bytes"
	"cmp"
	"slices"

	"cartouche/internal/extsort"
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
	s := r.newSorter()
	left, right := j.sides()
	if err := j.sortKeys(s, x.held, Hints{AnyOrder: h.AnyOrder}, right, 0); err != nil {
		return nil, err
	}
	if err := j.sortKeys(s, probes, Hints{AnyOrder: true}, left, isLeft); err != nil {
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

// isLeft marks the left rows in the sorter of a merge.
const isLeft = 1 << 32

func (j *HashJoin) sortKeys(s *sorter, held *Held, h Hints, keys []*Expr, side int64) error {
	return eachKeys(s.run, held, h, keys, func(some someKeys) error {
		rows, encoded := sdo.Column{Type: sdo.Integer}, sdo.Column{Type: sdo.Binary}
		parts := rowkey.Ascending(nil, pointers(nil, some.values))
		for row, key := range some.rows {
			if j.canMatch(some.values, row) {
				rows.AppendInt(side | int64(key))
				encoded.Bytes = rowkey.Append(encoded.Bytes, parts, row)
				encoded.EndValue()
			}
		}
		return s.add(&sdo.Batch{Columns: []sdo.Column{rows, encoded}})
	})
}

// number reads the sorted keys, in which the right rows of each come first. It lists those,
// and notes the number of each left row's key.
func (x *joinIndex) number(s *sorter, numberOf []uint32) error {
	defer s.done()
	var last []byte
	batch := &sdo.Batch{Columns: []sdo.Column{{Type: sdo.Integer}, {Type: sdo.Binary}}}
	for piece, err := range s.Pieces(s.run.Context, extsort.Cut{Rows: BatchRows}) {
		if err = cmp.Or(err, s.run.Context.Err()); err != nil {
			return err
		}
		piece.Copy(batch)
		for row, marked := range batch.Columns[sortedNumber].Ints {
			key := batch.Columns[sortedKey].BytesAt(row)
			known := bytes.Equal(key, last)
			if marked&isLeft != 0 {
				if known {
					numberOf[uint32(marked)] = uint32(len(x.starts) - 1)
				}
				continue
			}
			if !known {
				x.starts, last = append(x.starts, uint32(len(x.matches))), append(last[:0], key...)
			}
			x.matches = append(x.matches, uint32(marked))
		}
	}
	x.starts = append(x.starts, uint32(len(x.matches)))
	return s.run.Reserve(4 * (len(x.starts) + len(x.matches)))
}
