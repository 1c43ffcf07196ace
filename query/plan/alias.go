package plan

import "slices"

// Alias is the rows of a Hold under columns of its own, so that they can be joined with
// themselves. Nothing is copied.
type Alias struct {
	hold *Hold
	of   Columns
	// tables has a twin for each table of the held rows.
	tables map[*Table]*Table
}

// NewAlias returns an alias of some columns of a hold's input.
func NewAlias(hold *Hold, of Columns) *Alias {
	a := &Alias{hold, Columns{}.With(of...), map[*Table]*Table{}}
	for _, c := range of {
		if a.tables[c.Table] != nil {
			continue
		}
		twin := &Table{Name: c.Table.Name}
		for _, each := range c.Table.Columns {
			twin.Add(each.Name, each.Type)
		}
		a.tables[c.Table] = twin
	}
	return a
}

// Of returns the alias's column for one of those.
func (a *Alias) Of(c *Column) *Column { return a.tables[c.Table].Columns[c.Place] }

func (a *Alias) Columns() (columns Columns) {
	for _, c := range a.of {
		columns = append(columns, a.Of(c))
	}
	return columns
}

func (a *Alias) Inputs() []Operator { return []Operator{a.hold} }
func (a *Alias) Size() float64      { return a.hold.Size() }
func (a *Alias) String() string     { return "read held rows" }

func (a *Alias) Reads(needed Columns) Columns {
	return slices.DeleteFunc(slices.Clone(a.of), func(c *Column) bool { return !needed.Has(a.Of(c)) })
}

func (a *Alias) Open(r *Run, h Hints) (Tasks, error) {
	tasks, err := r.Open(a.hold, Hints{AnyOrder: h.AnyOrder, Costly: h.Costly})
	return Map(tasks, func() Step {
		var renamed Rows
		return func(rows *Rows, yield Yield) error {
			renamed.N, renamed.Parts = rows.N, renamed.Parts[:0]
			for _, part := range rows.Parts {
				if part.Table = a.tables[part.Table]; part.Table != nil {
					renamed.Parts = append(renamed.Parts, part)
				}
			}
			return yield(&renamed)
		}
	}), err
}
