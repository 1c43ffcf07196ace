package stream

import (
	"slices"

	"cartouche/lcr"
	"cartouche/sdo"
)

// columnMap shows the rows of one schema in another, without copying them.
type columnMap struct {
	from, to *sdo.Schema
	// places has, for each field of to, its place in from. Those that it lacks are null.
	places []int
	lacks  []bool // nil if none
	// surplus is the fields of from that have no place, and clash a name among them
	// that is in both with different types.
	surplus []int
	clash   string
	views   map[*sdo.Batch]*sdo.Batch // nil if rows fit as they are
}

// newColumnMap matches fields by the names that rename gives those of from.
func newColumnMap(from, to *sdo.Schema, rename func(string) string) *columnMap {
	m := &columnMap{from: from, to: to, places: slices.Repeat([]int{-1}, len(to.Fields))}
	m.places[0] = 0
	same := len(from.Fields) == len(to.Fields)
	for i := 1; i < len(from.Fields); i++ {
		place := to.Geometry()
		if from.Fields[i].Type != sdo.Shape {
			place = to.Index(rename(from.Fields[i].Name))
		}
		if place > 0 && to.Fields[place].Type != from.Fields[i].Type {
			m.clash, place = to.Fields[place].Name, -1
		}
		same = same && place == i
		if place > 0 {
			m.places[place] = i
		} else {
			m.surplus = append(m.surplus, i)
		}
	}
	if slices.Contains(m.places, -1) {
		for _, place := range m.places {
			m.lacks = append(m.lacks, place < 0)
		}
	}
	if !same {
		m.views = map[*sdo.Batch]*sdo.Batch{}
	}
	return m
}

func sameName(column string) string { return column }

// isFrom reports whether the mapping, which may be nil, is for rows of a schema.
func (m *columnMap) isFrom(schema *sdo.Schema) bool {
	if m == nil || !m.from.Equal(schema) {
		return false
	}
	m.from = schema // so that the next look is quick
	return true
}

func (m *columnMap) row(row lcr.Row) lcr.Row {
	if m.views == nil || !row.Exists() {
		return row
	}
	view := m.views[row.Batch]
	if view == nil {
		view = sdo.NewBatch(m.to.Fields)
		for i, place := range m.places {
			if place >= 0 {
				view.Columns[i] = row.Batch.Columns[place]
			} else {
				view.Columns[i].PadTo(row.Batch.Len())
			}
		}
		m.views[row.Batch] = view
	}
	return lcr.Row{Batch: view, At: row.At}
}

// lacksValues reports whether a row of the mapping's target has values in the columns that its source lacks.
func (m *columnMap) lacksValues(row lcr.Row) bool {
	for i, lacks := range m.lacks {
		if lacks && !row.Batch.Columns[i].IsNull(row.At) {
			return true
		}
	}
	return false
}
