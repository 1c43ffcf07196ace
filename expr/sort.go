package expr

import (
	"encoding/binary"
	"math"
	"strings"

	"cartouche/sdo"
)

// direction is how one item of a sort is ordered.
type direction struct{ descending, nullsFirst bool }

// CompileSort reads a list such as "country, population desc" or "-area". The
// result is binary and never null: a key for each row, such that bytes.Compare
// puts the rows in order. Text goes by the scope's NLS sort. Nulls come last in
// either direction, unless an item ends in NULLS FIRST.
func CompileSort(list string, scope Scope) (key *Expr, err error) {
	c := newCompiler(scope)
	var items []*term
	var directions []direction
	err = eachItem(list, func(from int) int {
		t, d, end := c.sortItem(list, from)
		switch t.typ {
		case sdo.Shape, sdo.WKB:
			fail(from, "geometries have no order: sort by a measure such as area or x(geometry)")
		case sdo.Text:
			if t.json != nil {
				items, directions = append(items, c.memberNumber(t)), append(directions, d)
			}
			t = c.collated(t)
		}
		items, directions = append(items, t), append(directions, d)
		return end
	})
	if err != nil {
		return nil, err
	}
	err = attempt(list, func() {
		key = &Expr{c.lenient(sdo.Binary, func(s *step) error {
			all := s.out.Bytes
			for k, d := range directions {
				all = d.appendKey(all, s.in[k].Column, s.row(k))
			}
			return s.giveAppended(all, nil)
		}, items...)}
	})
	return key, err
}

func (c *compiler) sortItem(list string, from int) (t *term, d direction, end int) {
	text, end := rawItem(list, from)
	if t = c.exactly(text, from); t != nil {
		return t, d, end
	}
	for _, word := range []string{"nulls", "desc", "asc"} {
		if at := lastWord(text, word); at > 0 {
			text = text[:at]
		}
	}
	// The sign turns a name round, of any type. Before more, as in -a + b, it is arithmetic.
	nameEnd := from + len(text)
	if name, signed := strings.CutPrefix(text, "-"); signed && (c.exactly(strings.TrimSpace(name), from) != nil || !negatesPart(list, from)) {
		d.descending = true
		from++
	}
	t, _, p := c.item(list, from, nameEnd)
	if p.acceptOne("asc", "desc") == "desc" {
		d.descending = !d.descending
	}
	if p.accept("nulls") {
		if d.nullsFirst = p.accept("first"); !d.nullsFirst {
			p.expect("last")
		}
	}
	return t, d, p.endItem()
}

// negatesPart reports whether the minus sign at from applies to less than the whole item.
func negatesPart(list string, from int) bool {
	return newParser(list, from).expression().name != "unary -"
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
