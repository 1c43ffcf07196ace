package tagged

import (
	"bytes"
	"slices"

	"cartouche/format"
	"cartouche/format/internal/markup"
)

// attribute is the values that one attribute has in the record in hand.
type attribute struct{ name, values []byte }

// ReadElement leaves the current element of an XML record, and passes its texts to
// set. It gives the record each attribute within it too, but for those of the element
// itself that are named in known.
func (t *Table) ReadElement(s *markup.Scanner, known []string, set func(name, text []byte)) {
	t.ReadAttributes(s, known)
	s.Walk(set, func() { t.ReadAttributes(s, nil) })
}

// ReadAttributes gives the record the attributes of the element just entered, as
// element_attribute. An element may come thousands of times, as the points of a
// Garmin route do, so its values share a column, with spaces between them.
func (t *Table) ReadAttributes(s *markup.Scanner, known []string) {
	s.Attributes(func(name, value []byte) {
		if slices.Contains(known, string(name)) {
			return
		}
		t.key = append(append(append(t.key[:0], s.Name()...), '_'), name...)
		i := slices.IndexFunc(t.attributes, func(a attribute) bool { return bytes.Equal(a.name, t.key) })
		switch n := len(t.attributes); {
		case i >= 0:
			t.attributes[i].values = append(append(t.attributes[i].values, ' '), value...)
		case n <= format.MaxFields: // one more is enough to be refused
			t.attributes = slices.Grow(t.attributes, 1)[:n+1]
			a := &t.attributes[n]
			a.name, a.values = append(a.name[:0], t.key...), append(a.values[:0], value...)
		}
	})
}

func (t *Table) setAttributes() {
	for _, a := range t.attributes {
		t.Set(Standard, a.name, a.values, Guess)
	}
	t.attributes = t.attributes[:0]
}
