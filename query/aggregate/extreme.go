package aggregate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// extreme is the highest rank so far.
type extreme struct {
	rank uint64
	seen bool
}

// newExtreme finds the greatest or least of values that are kept in Ints or Reals.
// NaN is above all numbers, and -0 below 0.
func newExtreme(greatest bool) Accumulator {
	const signBit = 1 << 63
	var flip uint64
	if !greatest {
		flip = math.MaxUint64
	}
	return &fold[extreme]{
		add: func(states []extreme, groups []uint32, in Input) {
			values, nulls := in.Args[0], in.nullsOf(0)
			if len(nulls) == 0 && values.Type != sdo.Real {
				for i, v := range values.Ints[in.First:][:len(groups)] {
					s := &states[groups[i]]
					*s = extreme{max(s.rank, uint64(v)^signBit^flip), true}
				}
				return
			}
			for i, group := range groups {
				var rank uint64
				switch {
				case isNull(nulls, i):
					continue
				case values.Type != sdo.Real:
					rank = uint64(values.Ints[in.First+i]) ^ signBit
				case math.Float64bits(values.Reals[in.First+i]) == signBit:
					rank = signBit - 1
				default:
					rank = rowkey.OfReal(values.Reals[in.First+i])
				}
				states[group] = extreme{max(states[group].rank, rank^flip), true}
			}
		},
		merge: func(to, from *extreme) { *to = extreme{max(to.rank, from.rank), to.seen || from.seen} },
		finish: func(dst *sdo.Column, s *extreme) error {
			switch rank := s.rank ^ flip; {
			case !s.seen:
				dst.AppendNull()
			case dst.Type != sdo.Real:
				dst.AppendInt(int64(rank ^ signBit))
			case rank >= signBit:
				dst.AppendReal(math.Float64frombits(rank ^ signBit))
			default:
				dst.AppendReal(math.Float64frombits(^rank))
			}
			return nil
		},
	}
}

// ordering says how the rows of a group go after Input.Keys: by their first few arguments, and last
// by their positions.
type ordering struct {
	byArgs     int
	descending bool
}

// appendParts appends all but the positions.
func (o ordering) appendParts(parts, keys []rowkey.Part, args []*sdo.Column) []rowkey.Part {
	parts = append(parts, keys...)
	for _, column := range args[:o.byArgs] {
		parts = append(parts, rowkey.Part{Column: column, Descending: o.descending})
	}
	return parts
}

// leader is the value of the row that comes first so far, after its key. It is empty for no row.
type leader struct {
	data  []byte
	split int
}

func (l *leader) yieldsTo(key []byte) bool {
	return len(l.data) == 0 || bytes.Compare(key, l.data[:l.split]) < 0
}

// newFirst finds the first value, of any type, that is not null.
func newFirst(order ordering) Accumulator {
	var key []byte
	var parts []rowkey.Part
	var scratch sdo.Geometry
	return &fold[leader]{
		add: func(leaders []leader, groups []uint32, in Input) {
			parts = order.appendParts(parts[:0], in.Keys, in.Args)
			for i, group := range groups {
				l, row := &leaders[group], in.First+i
				position := uint64(in.position(row)) ^ 1<<63
				isLater := len(parts) == 0 && len(l.data) > 0 && position >= binary.BigEndian.Uint64(l.data)
				if isLater || in.Args[0].IsNull(row) {
					continue
				}
				key = binary.BigEndian.AppendUint64(rowkey.Append(key[:0], parts, row), position)
				if l.yieldsTo(key) {
					l.data, l.split = appendValue(append(l.data[:0], key...), in.Args[0], row), len(key)
				}
			}
		},
		merge: func(to, from *leader) {
			if len(from.data) > 0 && to.yieldsTo(from.data[:from.split]) {
				to.data, to.split = append(to.data[:0], from.data...), from.split
			}
		},
		finish: func(dst *sdo.Column, l *leader) error {
			if len(l.data) == 0 {
				dst.AppendNull()
			} else {
				readValue(dst, l.data[l.split:], &scratch)
			}
			return nil
		},
		save: func(dst []byte, l *leader) []byte {
			return append(binary.LittleEndian.AppendUint32(dst, uint32(l.split)), l.data...)
		},
		load: func(l *leader, saved []byte) { *l = leader{saved[4:], int(binary.LittleEndian.Uint32(saved))} },
	}
}

var errManyRows = errors.New("more than one row was returned by a subquery that is used as a value")

// only is a value, and how many rows there were, up to two.
type only struct {
	value []byte
	rows  byte
}

func newOnly() Accumulator {
	var scratch sdo.Geometry
	return &fold[only]{
		add: func(states []only, groups []uint32, in Input) {
			for i, group := range groups {
				s := &states[group]
				if s.rows == 0 {
					s.value = appendValue(nil, in.Args[0], in.First+i)
				}
				s.rows = min(s.rows+1, 2)
			}
		},
		merge: func(to, from *only) {
			if to.rows == 0 {
				to.value = bytes.Clone(from.value)
			}
			to.rows = min(to.rows+from.rows, 2)
		},
		finish: func(dst *sdo.Column, s *only) error {
			switch s.rows {
			case 0:
				dst.AppendNull()
			case 1:
				readValue(dst, s.value, &scratch)
			default:
				return errManyRows
			}
			return nil
		},
		save: func(dst []byte, s *only) []byte { return append(append(dst, s.rows), s.value...) },
		load: func(s *only, saved []byte) { *s = only{saved[1:], saved[0]} },
	}
}
