package driver

import (
	"slices"

	"cartouche/sdo"
)

// Descent relates a column, as Inspect finds it, to the columns that it was told of.
type Descent struct {
	// Place is among the table's Fields, or New.
	Place int
	// Rewritten says that the values may have changed with no trigger fired.
	Rewritten bool
}

// New is the Place of a column that has been added.
const New = -1

// DescentsByName is for a table whose marks are of no use, as after a restore.
// What may be the same column counts as the same, so that it keeps its rights,
// and as rewritten, so that nobody keeps its values.
func DescentsByName(known, actual []sdo.Field) []Descent {
	placeIn := func(fields []sdo.Field, name string) int {
		return slices.IndexFunc(fields, func(f sdo.Field) bool { return f.Name == name })
	}
	descents, last := make([]Descent, len(actual)), 0
	for i, field := range actual {
		place := placeIn(known, field.Name)
		switch {
		case place >= 0: // one that is out of order was dropped and added
			descents[i] = Descent{Place: place, Rewritten: place < last}
			last = max(last, place)
		case i < len(known) && placeIn(actual, known[i].Name) < 0:
			descents[i] = Descent{Place: i, Rewritten: true}
		default:
			descents[i].Place = New
		}
	}
	return descents
}
