package feed

import (
	"slices"

	"cartouche/internal/intake"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Column maps a field to SQL.
type Column struct {
	sdo.Field
	Column string `json:"column"`
	// ID outlasts a rename, and is never given to another of the layer's columns.
	ID int64 `json:"id,omitempty"`
}

// PlaceOf returns the place of the column with an id, or -1.
func PlaceOf(columns []Column, id int64) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.ID == id })
}

// EntrySchema is what it takes to read a layer's log entries.
type EntrySchema struct {
	Name    string   `json:"name"`
	Columns []Column `json:"columns"`
	CRS     string   `json:"crs,omitempty"`
	// Ordinates is 0 for a plain table.
	Ordinates sdo.Classic `json:"ordinates,omitempty"`
	// Order has the SQL name for each place in an entry's row. Without it a row is read by
	// its own names, but for those in Unread.
	Order  []string `json:"order,omitempty"`
	Unread []string `json:"unread,omitempty"`
}

// Announcement is the new row of a layerPart entry.
type Announcement struct {
	EntrySchema
	Column string `json:"column,omitempty"`
	From   string `json:"from,omitempty"`
}

// Features returns the schema of the layer's features.
func (s EntrySchema) Features() *sdo.Schema {
	var attributes []sdo.Field
	for _, c := range s.Columns {
		attributes = append(attributes, c.Field)
	}
	schema := intake.Schema(attributes, s.Ordinates > 0, s.CRS)
	schema.CRS = s.CRS
	return &schema
}

// Step is one change to what a layer is.
type Step struct {
	Operation lcr.Operation
	Announcement
}

// StepsBetween returns the steps from one schema to another, and the places among the
// features' fields of the columns that they leave empty.
func StepsBetween(from, to EntrySchema, rewritten []int64) (steps []Step, emptied []int) {
	columns := slices.Clone(from.Columns)
	take := func(operation lcr.Operation, name, former string) {
		o := from
		o.Columns = slices.Clone(columns)
		steps = append(steps, Step{operation, Announcement{o, name, former}})
	}
	named := func(name string) int {
		return slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
	}
	rename := func(place int, name string) {
		former := columns[place].Name
		columns[place].Name = name
		take(lcr.RenameColumn, name, former)
	}
	for _, c := range from.Columns {
		if place := PlaceOf(columns, c.ID); PlaceOf(to.Columns, c.ID) < 0 {
			columns = slices.Delete(columns, place, place+1)
			take(lcr.DropColumn, c.Name, "")
		}
	}
	for _, c := range to.Columns {
		place := PlaceOf(columns, c.ID)
		if place < 0 || columns[place].Name == c.Name {
			continue
		}
		if holder := named(c.Name); holder >= 0 { // it has a new name too, which comes later
			taken := func(name string) bool { return named(name) >= 0 || to.Features().Index(name) >= 0 }
			rename(holder, sdo.UniqueName("former_"+c.Name, taken))
		}
		rename(place, c.Name)
	}
	for i, c := range to.Columns {
		place := PlaceOf(columns, c.ID)
		switch {
		case place < 0:
			columns = append(columns, c)
			take(lcr.AddColumn, c.Name, "")
		case slices.Contains(rewritten, c.ID):
			columns = slices.Delete(columns, place, place+1)
			take(lcr.DropColumn, c.Name, c.Name)
			columns = slices.Insert(columns, place, c)
			take(lcr.AddColumn, c.Name, c.Name)
		default:
			continue
		}
		emptied = append(emptied, i+1)
	}
	if from.CRS != to.CRS {
		from.CRS = to.CRS
		take(lcr.SetCRS, "", "")
	}
	return steps, emptied
}
