package mvt

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"

	"cartouche/internal/numeric"
	"cartouche/sdo"
)

// valueTable numbers the distinct values of a layer. It is a hash table over
// their encoded bytes, since a map would allocate a key for each.
type valueTable struct {
	encoded []byte
	ends    []uint32 // value i is encoded[ends[i]:ends[i+1]]
	buckets []bucket
	spare   []bucket
	seed    maphash.Seed
	text    []byte
}

// bucket has a value's number plus one, or else zero.
type bucket struct{ hash, place uint32 }

func (t *valueTable) reset() {
	if t.ends == nil {
		t.seed = maphash.MakeSeed()
	}
	t.encoded, t.ends = t.encoded[:0], append(t.ends[:0], 0)
	t.buckets = append(t.buckets[:0], make([]bucket, 512)...)
}

// number returns the place of a cell's value, which it adds if it is new.
func (t *valueTable) number(cell Cell) uint64 {
	start := len(t.encoded)
	t.appendValue(cell.Column, cell.Row)
	value := t.encoded[start:]
	hash, mask := uint32(maphash.Bytes(t.seed, value)), uint32(len(t.buckets)-1)
	at := hash & mask
	for ; t.buckets[at].place != 0; at = (at + 1) & mask {
		if b := t.buckets[at]; b.hash == hash && bytes.Equal(value, t.encoded[t.ends[b.place-1]:t.ends[b.place]]) {
			t.encoded = t.encoded[:start]
			return uint64(b.place - 1)
		}
	}
	t.buckets[at] = bucket{hash, uint32(len(t.ends))}
	t.ends = append(t.ends, uint32(len(t.encoded)))
	if 2*len(t.ends) > len(t.buckets) {
		t.grow()
	}
	return uint64(len(t.ends) - 2)
}

func (t *valueTable) grow() {
	t.buckets, t.spare = append(t.spare[:0], make([]bucket, 4*len(t.buckets))...), t.buckets
	mask := uint32(len(t.buckets) - 1)
	for _, b := range t.spare {
		if b.place != 0 {
			at := b.hash & mask
			for t.buckets[at].place != 0 {
				at = (at + 1) & mask
			}
			t.buckets[at] = b
		}
	}
}

func (t *valueTable) appendValue(c *sdo.Column, row int) {
	out := append(t.encoded, layerValue)
	kind := c.Type
	// tiles have no other numbers, so the rest are text
	if kind == sdo.Decimal && numeric.IsFloat(c.BytesAt(row), c.Float(row)) {
		kind = sdo.Real
	}
	switch kind {
	case sdo.Integer:
		key, v := byte(valueUnsigned), uint64(c.Ints[row])
		if c.Ints[row] < 0 {
			key, v = valueSigned, ^(v << 1)
		}
		t.encoded = binary.AppendUvarint(append(out, byte(1+varintSize(v)), key), v)
	case sdo.Real:
		t.encoded = binary.LittleEndian.AppendUint64(append(out, 9, valueDouble), math.Float64bits(c.Float(row)))
	case sdo.Boolean:
		t.encoded = append(out, 2, valueBool, byte(c.Ints[row]))
	default:
		text := t.textOf(c, row)
		t.encoded = appendField(binary.AppendUvarint(out, uint64(fieldSize(len(text)))), valueString, text)
	}
}

func (t *valueTable) textOf(c *sdo.Column, row int) []byte {
	if c.Type == sdo.Text {
		return c.BytesAt(row)
	}
	t.text = c.AppendText(t.text[:0], row)
	return t.text
}
