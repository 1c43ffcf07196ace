package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"cartouche/layer/driver"
	"cartouche/sdo"

	"github.com/ncruces/go-sqlite3"
)

func (t *tx) Exec(ctx context.Context, sql string, args ...any) error {
	if len(args) == 0 {
		t.conn.SetInterrupt(ctx)
		return translate(t.conn.Exec(sql))
	}
	_, err := t.Query(ctx, nil, sql, args...)
	return err
}

func (t *tx) Query(ctx context.Context, types []sdo.Field, sql string, args ...any) (*sdo.Batch, error) {
	return t.Select(ctx, func([]string) ([]sdo.Field, error) { return types, nil }, sql, args...)
}

func (t *tx) Select(ctx context.Context, types driver.Types, sql string, args ...any) (*sdo.Batch, error) {
	t.conn.SetInterrupt(ctx)
	statement, _, err := t.conn.Prepare(sql)
	if err != nil {
		return nil, translate(err)
	}
	defer statement.Close()
	for i, arg := range args {
		if err := bindArgument(statement, statement.BindIndex("$"+strconv.Itoa(i+1)), arg); err != nil {
			return nil, err
		}
	}
	names := make([]string, statement.ColumnCount())
	for i := range names {
		names[i] = statement.ColumnName(i)
	}
	fields, err := types(names)
	if err != nil {
		return nil, err
	}
	rows := sdo.NewBatch(fields)
	for statement.Step() {
		for i := range rows.Columns {
			if err := readValue(statement, i, &rows.Columns[i]); err != nil {
				return nil, fmt.Errorf("column %s of the row with %s %s: %w; mend it with SQL",
					names[i], names[0], statement.ColumnText(0), err)
			}
		}
	}
	return rows, cmp.Or(t.undisturbed(), translate(statement.Err()))
}

func bindArgument(s *sqlite3.Stmt, place int, arg any) error {
	switch arg := arg.(type) {
	case nil:
		return s.BindNull(place)
	case int64:
		return s.BindInt64(place, arg)
	case float64:
		return s.BindFloat(place, arg)
	case []byte:
		if len(arg) == 0 {
			return s.BindZeroBlob(place, 0)
		}
		return s.BindBlob(place, arg)
	}
	return s.BindText(place, arg.(string))
}

func readValue(s *sqlite3.Stmt, i int, c *sdo.Column) error {
	switch stored := s.ColumnType(i); {
	case stored == sqlite3.NULL:
		c.AppendNull()
	case c.Type == sdo.Real && stored <= sqlite3.FLOAT:
		c.AppendReal(s.ColumnFloat(i))
	case c.Type == sdo.Decimal && stored == sqlite3.FLOAT:
		appendFloat(c, s.ColumnFloat(i))
	case c.Type == sdo.Integer && stored == sqlite3.INTEGER:
		c.AppendInt(s.ColumnInt64(i))
	case c.Type == sdo.Text || c.Type == sdo.Binary || c.Type == sdo.WKB && stored == sqlite3.BLOB:
		c.AppendBytes(s.ColumnRawBlob(i))
	default:
		return c.AppendParsed(s.ColumnText(i))
	}
	return nil
}

func (t *tx) Scan(ctx context.Context, table driver.Table, condition string) (*sdo.Batch, error) {
	return t.Query(ctx, table.Fields, fmt.Sprintf("select %s from %s where %s order by %s",
		driver.List(table.Fields, func(f sdo.Field) string { return driver.Quote(f.Name) }),
		driver.Quote(table.Name), condition, table.Columns(table.Key)))
}

// valuesPerInsert is about how many values go into one statement. Starting a
// statement costs more than inserting a short row.
const valuesPerInsert = 384

func (t *tx) Insert(ctx context.Context, table driver.Table, batches ...*sdo.Batch) (err error) {
	batches = slices.Clone(batches)
	for i := range batches {
		if batches[i], err = t.asStored(table, batches[i]); err != nil {
			return err
		}
	}
	if staged := t.bulk.stagedTable(table, batches); staged != nil {
		for _, b := range batches {
			if err := staged.Add(b); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	t.conn.SetInterrupt(ctx)
	var text []byte
	for _, b := range batches {
		places, row := driver.Filled(b), 0
		for _, step := range []int{max(1, valuesPerInsert/max(1, len(places))), 1} {
			if row+step > b.Len() {
				continue
			}
			statement, err := t.inserter(table, places, step)
			for ; err == nil && row+step <= b.Len(); row += step {
				for i := 0; i < len(places) && err == nil; i++ {
					text, err = bindColumn(statement, i+1, len(places), &b.Columns[places[i]], row, row+step, text)
				}
				if err == nil {
					err = statement.Exec()
				}
			}
			if err != nil {
				return translate(err)
			}
		}
	}
	return nil
}

// asStored has further geometries as blobs, and decimals as text unless their column is
// SQLite's numeric. It refuses what would be rounded, and a NaN that would become null unasked.
func (t *tx) asStored(table driver.Table, rows *sdo.Batch) (*sdo.Batch, error) {
	for i, c := range rows.Columns {
		stored := c.Type
		switch {
		case c.Type == sdo.WKB:
			stored = sdo.Binary
		case c.Type == sdo.Decimal && t.numerics[[2]string{table.Name, table.Fields[i].Name}]:
			if err := checkNumeric(table.Name, table.Fields[i].Name, &c); err != nil {
				return nil, err
			}
		case c.Type == sdo.Decimal:
			stored = sdo.Text
		}
		if stored != c.Type {
			rows = &sdo.Batch{Columns: slices.Clone(rows.Columns)}
			rows.Columns[i].Type = stored
		}
		if table.Verbatim && slices.ContainsFunc(c.Reals, math.IsNaN) {
			return nil,
				driver.ValueErrorf(
					"column %s of table %s cannot take NaN, which SQLite has no real for: make it null at the other site",
					table.Fields[i].Name, table.Name)
		}
	}
	return rows, nil
}

// inserter returns a statement for n rows. "or fail" spares SQLite a journal
// for each statement; a failure ends the whole transaction anyway.
func (t *tx) inserter(table driver.Table, places []int, n int) (*sqlite3.Stmt, error) {
	head := fmt.Sprintf("insert or fail into %s (%s) values /* %d */", driver.Quote(table.Name), table.Columns(places), n)
	if statement := t.inserts[head]; statement != nil {
		return statement, nil
	}
	row := ",(?" + strings.Repeat(",?", len(places)-1) + ")"
	statement, _, err := t.conn.Prepare(head + strings.Repeat(row, n)[1:])
	if err != nil {
		return nil, err
	}
	if t.inserts == nil {
		t.inserts = map[string]*sqlite3.Stmt{}
	}
	t.inserts[head] = statement
	return statement, nil
}

// bindColumn binds some rows of a column to every stride-th parameter.
func bindColumn(s *sqlite3.Stmt, place, stride int, c *sdo.Column, from, to int, text []byte) (_ []byte, err error) {
	for row := from; row < to && err == nil; row, place = row+1, place+stride {
		switch {
		case row < len(c.Nulls) && c.Nulls[row]:
			err = s.BindNull(place)
		case c.Type == sdo.Real:
			err = s.BindFloat(place, c.Reals[row])
		case c.Type == sdo.Integer || c.Type == sdo.Boolean:
			err = s.BindInt64(place, c.Ints[row])
		case c.Type == sdo.Decimal:
			err = bindNumeric(s, place, c, row)
		case c.Type == sdo.Binary:
			text = append(slices.Grow(text[:0], 1), c.BytesAt(row)...) // never nil, which would be null
			err = s.BindBlob(place, text)
		default:
			text = c.AppendText(text[:0], row)
			err = s.BindText(place, unsafe.String(unsafe.SliceData(text), len(text)))
		}
	}
	return text, err
}

func (t *tx) Delete(ctx context.Context, table driver.Table, keys *sdo.Batch) error {
	t.conn.SetInterrupt(ctx)
	statement, _, err := t.conn.Prepare(fmt.Sprintf("delete from %s where (%s) = (?%s)",
		driver.Quote(table.Name), table.Columns(table.Key), strings.Repeat(",?", len(table.Key)-1)))
	if err != nil {
		return translate(err)
	}
	defer statement.Close()
	for row := 0; row < keys.Len() && err == nil; row++ {
		for i := range keys.Columns {
			err = cmp.Or(err, statement.BindInt64(i+1, keys.Columns[i].Ints[row]))
		}
		if err == nil {
			err = statement.Exec()
		}
	}
	return translate(err)
}

func (t *tx) OneOf(values []int64) string {
	return "in (" + driver.List(values, func(v int64) string { return strconv.FormatInt(v, 10) }) + ")"
}
