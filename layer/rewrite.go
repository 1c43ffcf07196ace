package layer

import (
	"context"
	"fmt"
	"slices"

	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
)

// RewriteColumn empties the attribute with a field's name, and gives it that field's
// type. It stays the same column, in its place and with its indexes.
func (tx *Tx) RewriteColumn(ctx context.Context, name string, field sdo.Field) error {
	l, place, err := tx.attribute(ctx, name, field.Name)
	if err != nil {
		return err
	}
	if field.Type == sdo.Shape {
		return fmt.Errorf("column %s cannot become the geometry of layer %s", field.Name, name)
	}
	columns := slices.Clone(l.definition.Columns)
	old := columns[place]
	columns[place].Field = field
	err = l.reshape(ctx)
	if err == nil && old.Field == field {
		err = l.conn.Exec(ctx, fmt.Sprintf("update %s set %s = null", driver.Quote(l.table), driver.Quote(old.Column)))
	} else if err == nil {
		stored := field
		stored.Name = old.Column
		err = l.conn.Retype(ctx, l.watched()[0], stored)
	}
	if err != nil {
		return err
	}
	l.setColumns(slices.Concat(columns[:place], columns[place+1:]))
	if err := l.announce(ctx, lcr.DropColumn, field.Name, field.Name); err != nil {
		return err
	}
	l.setColumns(columns)
	return l.redefineAs(ctx, lcr.AddColumn, field.Name, field.Name)
}
