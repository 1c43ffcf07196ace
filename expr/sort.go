package expr

import (
	"encoding/binary"

	"cartouche/internal/rowkey"
	"cartouche/sdo"
)

// SortKey compiles a key for each row, binary and never null, such that bytes.Compare puts the
// rows in the order of the items. Text goes by the scope's NLS sort.
func (s Scope) SortKey(items []Item) (*Expr, error) {
	return s.build(func(c *compiler) *term {
		var keys []*term
		var parts []rowkey.Part
		for _, item := range items {
			for _, key := range c.sortKeys(c.value(item.Node)) {
				keys = append(keys, key)
				parts = append(parts, rowkey.Part{Descending: item.Descending, NullsFirst: item.NullsFirst})
			}
		}
		return c.joinedKeys(keys, parts)
	})
}

// CompileSort reads a list as Scope.Orders does, and compiles its SortKey.
func CompileSort(list string, scope Scope) (*Expr, error) {
	items, err := scope.Orders(list)
	if err != nil {
		return nil, err
	}
	return scope.SortKey(items)
}

// Comparable returns the values by which package rowkey sorts the expression rightly. For most types
// that is the expression itself.
func (e *Expr) Comparable() (keys []*Expr, err error) {
	_, err = e.derive(func(c *compiler, t *term) *term {
		for _, key := range c.sortKeys(t) {
			keys = append(keys, e.with(key))
		}
		return t
	})
	return keys, err
}

// Identity returns a value that package rowkey finds equal just where the expression's values are,
// and that is null where they are. For all but intervals, arrays and records, it is the expression.
func (e *Expr) Identity() (*Expr, error) {
	return e.derive(func(c *compiler, t *term) *term {
		if isGeometry(t) {
			return t
		}
		return c.orderKey(t)
	})
}

// AsInteger returns a decimal as an integer, if it is known to have no fraction, and else nil.
func (e *Expr) AsInteger() *Expr {
	if e.root.asInteger == nil || e.root.typ != sdo.Decimal {
		return nil
	}
	return e.with(e.root.asInteger)
}

// HasSpellings reports whether values that are equal may look different, as 1.5 and 1.50 do.
func (t Type) HasSpellings() bool {
	return t.Type == sdo.Decimal || t.Type == sdo.Binary && t.Class != ClassPlain
}

// sortKeys returns plain values that are in the order of a term.
func (c *compiler) sortKeys(t *term) []*term {
	switch {
	case isGeometry(t) && !c.postgres():
		fail(t.at, "geometries have no order: sort by a measure such as area or x(geometry)")
	case t.json != nil:
		return []*term{c.memberNumber(t), c.collated(t)}
	case t.typ == sdo.Text:
		return []*term{c.collated(t)}
	}
	return []*term{c.orderKey(t)}
}

func (c *compiler) joinedKeys(keys []*term, directions []rowkey.Part) *term {
	return c.lenient(sdo.Binary, func(s *step) error {
		all := s.out.Bytes
		for k, part := range directions {
			part.Column = s.in[k].Column
			all = rowkey.Append(all, []rowkey.Part{part}, s.row(k))
		}
		return s.giveAppended(all, nil)
	}, keys...)
}

// rowKey returns bytes that are in the order of some values, with nulls last.
func (c *compiler) rowKey(values ...*term) *term {
	keys := make([]*term, len(values))
	for k, t := range values {
		keys[k] = c.orderKey(t)
	}
	return c.joinedKeys(keys, make([]rowkey.Part, len(keys)))
}

// orderKey returns a value that the function order compares as it should the term's. Geometries are
// equal if their coordinates are.
func (c *compiler) orderKey(t *term) *term {
	switch {
	case isGeometry(t):
		return c.cast(t, sdo.WKB).as(Type{Type: sdo.WKB})
	case t.class == ClassInterval:
		return c.rowwise(sdo.Binary, func(s *step) error {
			days, micros := s.interval(0).Span()
			all := binary.BigEndian.AppendUint64(s.out.Bytes, uint64(days)^1<<63)
			return s.giveAppended(binary.BigEndian.AppendUint64(all, uint64(micros)), nil)
		}, t)
	case t.class == ClassRecord:
		return c.unlessNull(t, c.rowKey(c.members(t)...))
	case t.class == ClassArray:
		return c.rowwise(sdo.Binary, func(s *step) error {
			all := s.out.Bytes
			for key := range itemsOf(s.text(0)) {
				all = append(all, key...)
			}
			return s.giveAppended(all, nil)
		}, c.mapItems(t, func(item *term) *term { return c.rowKey(item) }))
	}
	return t
}
