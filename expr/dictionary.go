package expr

import "cartouche/sdo"

// Dictionary says that a column of a batch has each of its values once, however many rows share it,
// as the rows of a join share a large geometry. What depends on that column alone is then computed,
// or prepared, once for each value. Of the rows that fail by one value, only the first is reported.
type Dictionary struct {
	// Entries has, for each row, the place of its value. If it is nil, the column is a plain one.
	Entries []int32
	// Version is above 0, and changes whenever a place comes to hold another value.
	Version int
}

// What step.sole is, if not a column.
const (
	noColumn = -1 - iota
	severalColumns
)

// soleColumn returns the one column on which a step's value depends.
func (s *step) soleColumn() int {
	switch {
	case s.value != nil:
		return noColumn
	case s.isColumn:
		return s.column
	case len(s.operands) == 0: // it is volatile
		return severalColumns
	}
	sole := noColumn
	for _, operand := range s.operands {
		if sole == noColumn {
			sole = operand.sole
		} else if operand.sole != noColumn && operand.sole != sole {
			return severalColumns
		}
	}
	return sole
}

// distinctRows is a step's memory for working on a dictionary.
type distinctRows struct {
	// version is not 0 while the step's values may repeat, and changes when their places do.
	version   int
	first, at []int32
	places    []int32 // by entry: one more than its place in first
}

// evalDistinct is eval for a step that depends on a dictionary alone.
func (s *step) evalDistinct(rows []int32, d Dictionary) vector {
	own := &s.distinct
	own.first, own.at = own.first[:0], own.at[:0]
	column := &s.batch.Columns[s.sole]
	if s.isColumn {
		for _, row := range rows {
			own.at = append(own.at, d.Entries[row])
		}
		own.version = d.Version
		return vector{column, own.at}
	}
	if missing := column.Len() - len(own.places); missing > 0 {
		own.places = append(own.places, make([]int32, missing)...)
	}
	for _, row := range rows {
		place := &own.places[d.Entries[row]]
		if *place == 0 {
			own.first = append(own.first, row)
			*place = int32(len(own.first))
		}
		own.at = append(own.at, *place-1)
	}
	for _, row := range own.first {
		own.places[d.Entries[row]] = 0
	}
	s.compute(own.first)
	own.version = s.calls
	return vector{&s.out, own.at}
}

// shapeOf returns a function that prepares argument k for the row in hand. It does so only once for
// a constant, or for a value of a dictionary.
func shapeOf[S any, P interface {
	*S
	Reset(sdo.Geometry)
}](args []*term, k int) func(*step) P {
	shape := P(new(S))
	if value := args[k].value; value != nil {
		shape.Reset(value.Shapes.At(0))
		return func(*step) P { return shape }
	}
	type prepared struct {
		shape   P
		version int
	}
	var kept []prepared // by place
	return func(s *step) P {
		version := s.operands[k].distinct.version
		if version == 0 {
			shape.Reset(s.shape(k))
			return shape
		}
		if missing := s.in[k].Len() - len(kept); missing > 0 {
			kept = append(kept, make([]prepared, missing)...)
		}
		p := &kept[s.row(k)]
		if p.version != version {
			if p.shape == nil {
				p.shape = new(S)
			}
			p.shape.Reset(s.shape(k))
			p.version = version
		}
		return p.shape
	}
}
