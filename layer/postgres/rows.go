package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgreSQL counts time from 2000-01-01.
const (
	epochDays   = 10957
	epochMicros = epochDays * 24 * 60 * 60 * 1_000_000
)

var binaryFormat = []int16{1}

func (t *tx) Exec(ctx context.Context, sql string, args ...any) error {
	if len(args) == 0 && t.distributed && strings.Contains(sql, ";") {
		return t.execEach(ctx, sql)
	} else if len(args) == 0 {
		return translate(t.conn.Exec(ctx, sql).Close())
	}
	_, err := t.Query(ctx, nil, sql, args...)
	return err
}

func (t *tx) Query(ctx context.Context, types []sdo.Field, sql string, args ...any) (*sdo.Batch, error) {
	return t.Select(ctx, func([]string) ([]sdo.Field, error) { return types, nil }, sql, args...)
}

func (t *tx) Select(ctx context.Context, types driver.Types, sql string, args ...any) (*sdo.Batch, error) {
	values, formats := make([][]byte, len(args)), make([]int16, len(args))
	for i, arg := range args {
		if raw, ok := arg.([]byte); ok {
			values[i], formats[i] = raw, 1
			if raw == nil {
				values[i] = []byte{}
			}
		} else if arg != nil {
			values[i] = fmt.Append([]byte{}, arg)
		}
	}
	result := t.conn.ExecParams(ctx, sql, values, nil, formats, binaryFormat)
	names := make([]string, len(result.FieldDescriptions()))
	for i, column := range result.FieldDescriptions() {
		names[i] = column.Name
	}
	fields, err := types(names)
	if err != nil {
		_, _ = result.Close()
		return nil, err
	}
	rows := sdo.NewBatch(fields)
	n, err := readRows(result, rows, 0)
	for i := range rows.Columns {
		rows.Columns[i].PadTo(n)
	}
	if err == nil {
		err = t.checkShards(ctx)
	}
	return rows, err
}

// readRows reads a result into columns that each end at their last value, and
// returns the number of rows. A column that gets a value makes room for expected.
func readRows(result *pgconn.ResultReader, rows *sdo.Batch, expected int) (n int, err error) {
	lengths := make([]int, len(rows.Columns))
	for ; result.NextRow(); n++ {
		for i, value := range result.Values()[:len(lengths)] {
			if value == nil {
				continue
			}
			c := &rows.Columns[i]
			if lengths[i] == 0 {
				c.Grow(expected)
			}
			if lengths[i] < n {
				c.PadTo(n)
			}
			lengths[i] = n + 1
			if c.Type == sdo.Integer && len(value) == 8 {
				c.AppendInt(int64(binary.BigEndian.Uint64(value)))
			} else if c.Type == sdo.Real {
				c.AppendReal(math.Float64frombits(binary.BigEndian.Uint64(value)))
			} else if !ReadValue(c, value) {
				c.AppendNull() // the server sends no such value
			}
		}
	}
	_, err = result.Close()
	return n, translate(err)
}

// ReadValue adds a value in binary format, whose length must suit a type that has only
// one. If it is no such value, ReadValue adds nothing and reports false.
func ReadValue(c *sdo.Column, value []byte) bool {
	if c.Type == sdo.Decimal {
		return readNumeric(c, value)
	}
	if c.Type.InBytes() {
		c.AppendBytes(value)
		return true
	}
	var v int64
	switch len(value) {
	case 8:
		v = int64(binary.BigEndian.Uint64(value))
	case 4:
		v = int64(int32(binary.BigEndian.Uint32(value)))
	default:
		v = int64(value[0])
	}
	switch c.Type {
	case sdo.Real:
		c.AppendReal(math.Float64frombits(uint64(v)))
	case sdo.Date:
		c.AppendInt(toEpoch(v, epochDays, math.MaxInt32))
	case sdo.Timestamp, sdo.Instant:
		c.AppendInt(toEpoch(v, epochMicros, math.MaxInt64))
	default:
		c.AppendInt(v)
	}
	return true
}

// toEpoch makes a time of one that PostgreSQL counts from its epoch, and whose
// infinities are the highest and lowest numbers of its size.
func toEpoch(v, epoch, highest int64) int64 {
	switch v {
	case highest:
		return sdo.Forever
	case -highest - 1:
		return -sdo.Forever
	}
	return v + epoch
}

// fromEpoch is the inverse of toEpoch.
func fromEpoch(v, epoch, highest int64) int64 {
	switch v {
	case sdo.Forever:
		return highest
	case -sdo.Forever:
		return -highest - 1
	}
	return v - epoch
}

func (t *tx) Scan(ctx context.Context, table driver.Table, condition string) (*sdo.Batch, error) {
	return t.scan(ctx, table, condition, "")
}

func (t *tx) scan(ctx context.Context, table driver.Table, condition, locking string) (*sdo.Batch, error) {
	// A cast costs nothing where the type is right, and serves a column that plain SQL added.
	columns := driver.List(table.Fields, func(f sdo.Field) string { return t.reading(table, f) })
	sql := fmt.Sprintf("select %s from %s where %s order by %s",
		columns, driver.Quote(table.Name), condition, table.Columns(table.Key))
	rows := sdo.NewBatch(table.Fields)
	var n int
	err := t.inOneSpelling(ctx, table, func() (err error) {
		n, err = readRows(t.conn.ExecParams(ctx, sql+locking, nil, nil, nil, binaryFormat), rows, t.scanned[table.Name])
		return err
	})
	if t.scanned == nil {
		t.scanned = map[string]int{}
	}
	t.scanned[table.Name] = n + n/16
	for i := range rows.Columns {
		if c := &rows.Columns[i]; !table.Geometry || i < sdo.ClassicX1 || c.Len() > 0 {
			c.PadTo(n)
		}
	}
	if err == nil {
		err = t.checkShards(ctx)
	}
	return rows, err
}

func (t *tx) Delete(ctx context.Context, table driver.Table, keys *sdo.Batch) error {
	if keys.Len() == 0 {
		return nil
	}
	if !t.distributed { // "in" would shuffle the keys, whose order is the index's
		arrays := driver.List(keys.Columns, func(c sdo.Column) string { return "(select " + array(c.Ints) + ")" })
		names := driver.List(table.Key, func(column int) string { return fmt.Sprint("key", column) })
		return t.Exec(ctx, fmt.Sprintf("delete from %s using unnest(%s) keys (%s) where (%s) = (%[3]s)",
			driver.Quote(table.Name), arrays, names, table.Columns(table.Key)))
	}
	arrays := driver.List(keys.Columns, func(c sdo.Column) string { return array(c.Ints) })
	return t.Exec(ctx, fmt.Sprintf("delete from %s where (%s) in (select * from unnest(%s))",
		driver.Quote(table.Name), table.Columns(table.Key), arrays))
}

func array(values []int64) string {
	return "'{" + driver.List(values, func(v int64) string { return strconv.FormatInt(v, 10) }) + "}'::bigint[]"
}

func (t *tx) OneOf(values []int64) string {
	if t.distributed { // so that Citus asks only the shards that have them
		return "= any(" + array(values) + ")"
	}
	// The subquery keeps the planner from weighing each value.
	return "= any((select " + array(values) + ")::bigint[])"
}
