package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// Retype gives the column a new definition, which SQLite's manual allows once it holds
// only nulls. Its old default and checks go, since they were for the old type.
func (t *tx) Retype(ctx context.Context, table driver.Table, f sdo.Field) error {
	if err := t.Exec(ctx,
		fmt.Sprintf("update %s set %s = null", driver.Quote(table.Name), driver.Quote(f.Name))); err != nil {
		return err
	}
	found, err := t.readSchema(ctx, table)
	if err != nil {
		return err
	}
	definition := found.definitions[table.Name]
	columns, numbers := columnsOf(definition)
	at := slices.IndexFunc(columns, func(column []token) bool { return strings.EqualFold(column[0].name(), f.Name) })
	if at < 0 ||
		slices.ContainsFunc(columns[at][1:], func(t token) bool { return t.is("unique", "primary", "references") }) {
		return fmt.Errorf("column %s of table %s is a key, so it cannot get another type", f.Name, table.Name)
	}
	var comment string
	if numbers[at] > 0 {
		comment = " " + tag(numbers[at])
	}
	first, last := columns[at][0], columns[at][len(columns[at])-1]
	definition = definition[:first.end-len(first.text)] + t.column(table, f, comment) + definition[last.end:]
	if err := t.redefine(ctx, table.Name, definition); err != nil {
		return err
	}
	return t.Exec(ctx, "pragma writable_schema = reset") // other connections read it afresh once Watch has made triggers
}
