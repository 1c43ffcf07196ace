package sqlite

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// SQLite does not number columns, so each attribute gets a number in a comment after
// its name. ALTER TABLE keeps that through a rename, and drops it with the column.

const tagStart = "/*#"

func tag(number int) string { return tagStart + strconv.Itoa(number) + "*/" }

// columnsOf returns the definitions of a table's columns, and their numbers or 0.
func columnsOf(definition string) (columns [][]token, numbers []int) {
	items, _ := listOf(definition)
	for _, item := range items {
		if len(item) == 0 || item[0].is("constraint", "primary", "unique", "check", "foreign") {
			break
		}
		number := 0
		if len(item) > 1 && strings.HasPrefix(item[1].text, tagStart) {
			number, _ = strconv.Atoi(strings.TrimSuffix(item[1].text[len(tagStart):], "*/"))
		}
		columns, numbers = append(columns, item), append(numbers, number)
	}
	return columns, numbers
}

// tagColumns numbers the attributes that have no number. A comment changes nothing in
// the rows, so this is one of the edits of sqlite_schema that SQLite's manual allows.
// After a change the caller must alter the schema too, for other connections to read it afresh.
func (t *tx) tagColumns(ctx context.Context, table, definition string) (changed bool, err error) {
	columns, numbers := columnsOf(definition)
	tagged, highest := definition, slices.Max(append(numbers, 0))
	for i := len(columns) - 1; i > 0; i-- {
		if end := columns[i][0].end; numbers[i] == 0 {
			tagged = tagged[:end] + " " + tag(highest+i) + tagged[end:]
		}
	}
	if tagged == definition {
		return false, nil
	}
	return true, t.redefine(ctx, table, tagged)
}

// redefine replaces the statement that made a table.
func (t *tx) redefine(ctx context.Context, table, definition string) error {
	if err := t.Exec(ctx, "pragma writable_schema = on"); err != nil {
		return err
	}
	err := t.Exec(ctx, "update sqlite_schema set sql = $1 where type = 'table' and name = $2 collate nocase",
		definition, table)
	t.conn.retagged = true
	return errors.Join(err, t.Exec(context.WithoutCancel(ctx), "pragma writable_schema = off"))
}

// Exec first reads the schema afresh if need be, since ADD COLUMN goes by where it remembers that a
// table's definition ends. To do that after each table would take as long as the square of their number.
func (c *connection) Exec(sql string) error {
	if c.retagged && strings.Contains(sql, "alter table") {
		sql, c.retagged = "pragma writable_schema = reset;"+sql, false
	}
	return c.Conn.Exec(sql)
}

// digestOf returns the marks of _sdogeom, in which a change to any column may move features:
// the number of its columns, or of as many as some earlier marks have, and a digest of those.
func digestOf(definition, earlier string) string {
	columns, _ := columnsOf(definition)
	count, _, _ := strings.Cut(earlier, " ")
	if n, err := strconv.Atoi(count); err == nil {
		columns = columns[:min(n, len(columns))]
	}
	sum := fnv.New64a()
	for _, column := range columns {
		fmt.Fprint(sum, spell(column), column[0].end-columns[0][0].end)
	}
	return fmt.Sprintf("%d %x", len(columns), sum.Sum64())
}

// trace returns an attribute table's marks, and relates its columns to those of earlier marks.
func trace(table driver.Table, definition string, actual []sdo.Field) (marks string, descents []driver.Descent) {
	_, numbers := columnsOf(definition)
	marks = driver.List(numbers, strconv.Itoa)
	known := strings.Split(table.Marks, ",")
	if len(known) != len(table.Fields) || len(numbers) != len(actual) || slices.Contains(known[1:], "0") {
		return marks, driver.DescentsByName(table.Fields, actual)
	}
	descents = make([]driver.Descent, len(actual))
	for i := 1; i < len(actual); i++ {
		descents[i].Place = slices.Index(known, strconv.Itoa(numbers[i]))
		if numbers[i] == 0 {
			descents[i].Place = driver.New
		}
	}
	return marks, descents
}
