package layer

import (
	"cartouche/layer/driver"
	"cartouche/sdo"
)

// ColumnIDs returns the id of each attribute, by name. An id outlasts a rename, by
// whatever means, a change of type, and a replacement of the layer that has the name.
// It does not outlast a drop, and means nothing in another layer or store.
func (l *Layer) ColumnIDs() map[string]int64 {
	ids := make(map[string]int64, len(l.definition.Columns))
	for _, c := range l.definition.Columns {
		ids[c.Name] = c.ID
	}
	return ids
}

func (d *definition) lastID() int64 {
	last := d.LastColumn
	for _, c := range d.Columns {
		last = max(last, c.ID)
	}
	return last
}

// identify gives an id to each column that has none.
func (d *definition) identify() {
	last := d.lastID()
	for i := range d.Columns {
		if d.Columns[i].ID == 0 {
			last++
			d.Columns[i].ID = last
		}
	}
}

func (l *Layer) setColumns(columns []column) {
	l.definition.Columns = columns
	l.definition.identify()
	l.Schema.Fields = l.entrySchema().Features().Fields
}

// asAnnounced returns the watched tables as the log last heard of them.
func (l *Layer) asAnnounced() []driver.Table {
	tables := l.watched()
	tables[0].Fields = tables[0].Fields[:1]
	for _, c := range l.announced.Columns {
		tables[0].Fields = append(tables[0].Fields, sdo.Field{Name: c.Column, Type: c.Type})
	}
	for i := range min(len(tables), len(l.definition.Marks)) {
		tables[i].Marks = l.definition.Marks[i]
	}
	return tables
}

// adoptColumns takes the attribute table's columns as they are, since plain SQL may
// have altered them. Those with their old SQL names keep the names that users chose.
func (l *Layer) adoptColumns() {
	actual := l.inspection.Columns[1:]
	columns, taken := make([]column, len(actual)), map[string]bool{sdo.GIDField: true}
	l.rewritten = nil
	for i, descent := range l.inspection.Descents[1:] {
		c := column{Field: actual[i]}
		if descent.Place > 0 && descent.Place <= len(l.announced.Columns) {
			c = l.announced.Columns[descent.Place-1]
			retyped := l.conn.TypeName(c.Type) != l.conn.TypeName(actual[i].Type)
			if retyped {
				c.Field = sdo.Field{Name: c.Name, Type: actual[i].Type}
			}
			if retyped || descent.Rewritten {
				l.rewritten = append(l.rewritten, c.ID)
			}
		}
		columns[i] = c
		if c.Column == actual[i].Name {
			taken[c.Name] = true
		}
	}
	for i, field := range actual {
		if c := &columns[i]; c.Column != field.Name {
			c.Column, c.Name = field.Name, sdo.UniqueName(field.Name, func(name string) bool { return taken[name] })
			taken[c.Name] = true
		}
	}
	l.setColumns(columns)
}
