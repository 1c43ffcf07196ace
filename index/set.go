package index

import "math/bits"

// Set is a set of a view's slots.
type Set []uint64

// Has reports whether the set has a slot. The nil set has none.
func (s Set) Has(slot uint32) bool { return s.bit(slot) != 0 }

func (s Set) bit(slot uint32) uint64 {
	if int(slot/64) >= len(s) {
		return 0
	}
	return s[slot/64] >> (slot % 64) & 1
}

// Add puts a slot in the set.
func (s Set) Add(slot uint32) { s[slot/64] |= 1 << (slot % 64) }

// Len returns the number of slots in the set.
func (s Set) Len() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// Slots lists the set.
func (s Set) Slots() (slots []uint32) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			slots = append(slots, uint32(64*i+bits.TrailingZeros64(word)))
		}
	}
	return slots
}
