package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// PostgreSQL counts time from 2000-01-01.
const (
	epochDays   = 10957
	epochMicros = epochDays * 24 * 60 * 60 * 1_000_000
)

var binaryFormat = []int16{1}

func (t *tx) Exec(ctx context.Context, sql string, args ...any) error {
	if len(args) == 0 {
		return translate(t.conn.Exec(ctx, sql).Close())
	}
	_, err := t.Query(ctx, nil, sql, args...)
	return err
}

func (t *tx) Query(ctx context.Context, types []sdo.Field, sql string, args ...any) (*sdo.Batch, error) {
	values := make([][]byte, len(args))
	for i, arg := range args {
		if arg != nil {
			values[i] = fmt.Append([]byte{}, arg)
		}
	}
	rows := sdo.NewBatch(types)
	result := t.conn.ExecParams(ctx, sql, values, nil, nil, binaryFormat)
	for result.NextRow() {
		for i, value := range result.Values()[:len(types)] {
			readValue(&rows.Columns[i], value)
		}
	}
	_, err := result.Close()
	return rows, translate(err)
}

// readValue adds a value in binary format. Not-a-number and infinite times,
// which the model lacks, are null.
func readValue(c *sdo.Column, value []byte) {
	if value == nil {
		c.AppendNull()
		return
	}
	if c.Type.InBytes() {
		c.AppendBytes(value)
		return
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
	switch real := math.Float64frombits(uint64(v)); {
	case c.Type == sdo.Integer || c.Type == sdo.Boolean:
		c.AppendInt(v)
	case c.Type == sdo.Real && !math.IsNaN(real):
		c.AppendReal(real)
	case c.Type == sdo.Date && v != math.MinInt32 && v != math.MaxInt32:
		c.AppendInt(v + epochDays)
	case (c.Type == sdo.Timestamp || c.Type == sdo.Instant) && v != math.MinInt64 && v != math.MaxInt64:
		c.AppendInt(v + epochMicros)
	default:
		c.AppendNull()
	}
}

func (t *tx) Scan(ctx context.Context, table driver.Table, condition string) (*sdo.Batch, error) {
	// A cast costs nothing where the type is right, and serves a column that plain SQL added.
	columns := driver.List(table.Fields, func(f sdo.Field) string { return driver.Quote(f.Name) + "::" + t.TypeName(f.Type) })
	return t.Query(ctx, table.Fields, fmt.Sprintf("select %s from %s where %s order by %s",
		columns, driver.Quote(table.Name), condition, table.Columns(table.Key)))
}

func (t *tx) OneOf(values []int64) string {
	return "= any('{" + driver.List(values, func(v int64) string { return strconv.FormatInt(v, 10) }) + "}'::bigint[])"
}
