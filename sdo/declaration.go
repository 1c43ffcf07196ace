package sdo

// Declaration is what CREATE TABLE or ADD COLUMN said of a column, beyond what its Field holds.
// Only SQL heeds it.
type Declaration struct {
	// Field is the name of the field that holds the column.
	Field string `json:"-"`
	// Name, unless empty, is SQL's in place of the field's, as geom is for a layer's geometry.
	Name string `json:"name,omitempty"`
	// Type, unless empty, is SQL's where that says more than the field's: geography, interval, numeric(8,2).
	Type string `json:"type,omitempty"`
	// Default, unless empty, is the expression that an INSERT takes if it gives no value.
	Default string `json:"default,omitempty"`
}

// Declarations returns one for each field but the gid, in SQL's order: the declared ones come first.
func (i Info) Declarations() []Declaration {
	var all []Declaration
	declared := map[string]bool{GIDField: true}
	for _, d := range i.Declared {
		all = append(all, d)
		declared[d.Field] = true
	}
	for _, field := range i.Schema.Fields {
		if !declared[field.Name] {
			all = append(all, Declaration{Field: field.Name})
		}
	}
	return all
}
