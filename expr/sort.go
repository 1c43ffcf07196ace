package expr

import (
	"encoding/binary"
	"math"

	"cartouche/sdo"
)

// direction is how one item of a sort is ordered.
type direction struct{ descending, nullsFirst bool }

// SortKey compiles a key for each row, binary and never null, such that bytes.Compare puts the
// rows in the order of the items. Text goes by the scope's NLS sort.
func (s Scope) SortKey(items []Item) (*Expr, error) {
	return s.build(func(c *compiler) *term {
		var keys []*term
		var directions []direction
		for _, item := range items {
			for _, key := range c.sortKeys(c.value(item.Node)) {
				keys, directions = append(keys, key), append(directions, direction{item.Descending, item.NullsFirst})
			}
		}
		return c.lenient(sdo.Binary, func(s *step) error {
			all := s.out.Bytes
			for k, d := range directions {
				all = d.appendKey(all, s.in[k].Column, s.row(k))
			}
			return s.giveAppended(all, nil)
		}, keys...)
	})
}

// sortKeys returns plain values that are in the order of a term.
func (c *compiler) sortKeys(t *term) []*term {
	switch {
	case t.typ.IsGeometry():
		fail(t.at, "geometries have no order: sort by a measure such as area or x(geometry)")
	case t.json != nil:
		return []*term{c.memberNumber(t), c.collated(t)}
	case t.typ == sdo.Text:
		t = c.collated(t)
	}
	return []*term{t}
}

// CompileSort reads a list as Scope.Orders does, and compiles its SortKey.
func CompileSort(list string, scope Scope) (*Expr, error) {
	items, err := scope.Orders(list)
	if err != nil {
		return nil, err
	}
	return scope.SortKey(items)
}

// appendKey adds a key that is the prefix of no other, so that keys can be joined.
func (d direction) appendKey(dst []byte, c *sdo.Column, row int) []byte {
	if c.IsNull(row) {
		return append(dst, 2*byte(truth(!d.nullsFirst)))
	}
	dst = append(dst, 1)
	start := len(dst)
	switch {
	case c.Type == sdo.Real:
		v := c.Reals[row] + 0
		if math.IsNaN(v) {
			v = math.NaN()
		}
		bits := math.Float64bits(v)
		dst = binary.BigEndian.AppendUint64(dst, bits^(uint64(int64(bits)>>63)|1<<63))
	case c.Type == sdo.Decimal:
		dst = appendDecimalKey(dst, c.BytesAt(row))
	case c.Type.InInts():
		dst = binary.BigEndian.AppendUint64(dst, uint64(c.Ints[row])^1<<63)
	default:
		for _, b := range c.BytesAt(row) {
			if dst = append(dst, b); b == 0 {
				dst = append(dst, 0xff)
			}
		}
		dst = append(dst, 0, 0)
	}
	for i := start; d.descending && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}
