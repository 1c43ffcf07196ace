package sqlite

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// One writer has the whole file, so it holds every row and shares none.

func (t *tx) Share(context.Context, ...driver.Table) error { return nil }
func (t *tx) Await(context.Context) error                  { return nil }

func (t *tx) Inspected() func(driver.Tx) {
	known := maps.Clone(t.numerics)
	return func(other driver.Tx) {
		for column := range known {
			other.(*tx).noteNumeric(column[0], column[1], true)
		}
	}
}

func (t *tx) Revision(...driver.Table) string {
	return "(select schema_version from pragma_schema_version)"
}

func (t *tx) Hold(ctx context.Context, table driver.Table, condition string) (*sdo.Batch, error) {
	return t.Scan(ctx, table, condition)
}

func (t *tx) Update(ctx context.Context, table driver.Table, rows *sdo.Batch) (found int, err error) {
	if rows, err = t.asStored(table, rows); err != nil {
		return 0, err
	}
	var sets, keys []string
	for i, f := range table.Fields {
		equation := fmt.Sprintf("%s = ?%d", driver.Quote(f.Name), i+1)
		if slices.Contains(table.Key, i) {
			keys = append(keys, equation)
		} else {
			sets = append(sets, equation)
		}
	}
	t.conn.SetInterrupt(ctx)
	statement, _, err := t.conn.Prepare(fmt.Sprintf("update %s set %s where %s",
		driver.Quote(table.Name), strings.Join(sets, ","), strings.Join(keys, " and ")))
	if err != nil {
		return 0, translate(err)
	}
	defer statement.Close()
	var text []byte
	places := driver.Filled(rows) // a parameter is null until it is bound
	for row := range rows.Len() {
		for _, place := range places {
			if text, err = bindColumn(statement, place+1, 1, &rows.Columns[place], row, row+1, text); err != nil {
				return 0, translate(err)
			}
		}
		if err := statement.Exec(); err != nil {
			return 0, translate(err)
		}
		found += int(t.conn.Changes())
	}
	return found, nil
}

func (t *tx) Match(ctx context.Context, table driver.Table, values *sdo.Column) ([]driver.Match, error) {
	sought := make([]string, values.Len())
	for row := range sought {
		sought[row] = fmt.Sprintf("(%d,?)", row)
	}
	t.conn.SetInterrupt(ctx)
	stored, given := "t."+driver.Quote(table.Fields[1].Name), "v.column2"
	bound, err := t.asStored(driver.Table{Name: table.Name, Fields: table.Fields[1:]},
		&sdo.Batch{Columns: []sdo.Column{*values}})
	if err != nil {
		return nil, err
	}
	if values.Type == sdo.Decimal && bound.Columns[0].Type == sdo.Text {
		stored, given = trimmedDecimal(stored), trimmedDecimal(given)
	}
	statement, _, err := t.conn.Prepare(fmt.Sprintf("select v.column1, t.sdo_gid from (values %s) v join %s t on %s = %s",
		strings.Join(sought, ","), driver.Quote(table.Name), stored, given))
	if err != nil {
		return nil, translate(err)
	}
	defer statement.Close()
	if _, err := bindColumn(statement, 1, 1, &bound.Columns[0], 0, values.Len(), nil); err != nil {
		return nil, translate(err)
	}
	var matches []driver.Match
	for statement.Step() {
		matches = append(matches, driver.Match{Place: statement.ColumnInt64(0), GID: statement.ColumnInt64(1)})
	}
	return matches, translate(statement.Err())
}

// trimmedDecimal is sdo.TrimDecimal in SQL.
func trimmedDecimal(value string) string {
	return fmt.Sprintf("(case when instr(%s, '.') then rtrim(rtrim(%[1]s, '0'), '.') else cast(%[1]s as text) end)", value)
}
