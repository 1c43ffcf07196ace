package queue

import (
	"context"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// queueTx is one transaction's work on one queue.
type queueTx struct {
	*Queues
	*definition
	conn driver.Tx
	// at is the time when the definition was read.
	at int64
}

// open reads a queue's definition. With keep, the queue cannot be dropped until the transaction ends.
func (qs *Queues) open(ctx context.Context, conn driver.Tx, name string, keep bool) (*queueTx, error) {
	sql := "select definition, " + qs.sql.Now() + " from cartouche_queues where name = $1"
	if keep {
		sql += qs.sql.ForKeyShare
	}
	v, _, err := qs.openBy(ctx, conn, "ti", sql, name)
	return v, err
}

// openBy is open by a query that may give more columns, and take more arguments.
func (qs *Queues) openBy(ctx context.Context, conn driver.Tx, types, sql, name string, more ...any) (*queueTx, []sdo.Column, error) {
	if checkQueueName(name, MaxName+len(exceptionSuffix)) != nil {
		return nil, nil, noQueue(name, nil)
	}
	rows, err := conn.Query(ctx, driver.Fields(types), sql, append([]any{name}, more...)...)
	if err != nil {
		return nil, nil, err
	}
	if rows.Len() == 0 {
		names, err := driver.Texts(conn.Query(ctx, driver.Fields("t"), "select name from cartouche_queues"))
		if err != nil {
			return nil, nil, err
		}
		return nil, nil, noQueue(name, names)
	}
	def, err := qs.parseDefinition(rows.Columns[0].BytesAt(0))
	return &queueTx{qs, def, conn, rows.Columns[1].Ints[0]}, rows.Columns[2:], err
}

// reserve returns the first of MaxBatch places that come after all earlier ones.
func (v *queueTx) reserve(ctx context.Context) (int64, error) {
	sql, args := "update cartouche_queues set batches = batches + 1 where name = $1 returning batches", []any{v.Name}
	if v.pg != nil { // a sequence holds up no other producer
		sql, args = "select nextval('cartouche_batches')", nil
	}
	batch, err := driver.Value[int64](ctx, v.conn, sql, args...)
	return batch << batchBits, err
}

// ids makes the argument for Dialect.InUUIDs.
func (qs *Queues) ids(ids []ID) any {
	return qs.sql.UUIDs(len(ids), func(i int) []byte { return ids[i][:] })
}

// rows makes the argument for Dialect.InRows.
func (qs *Queues) rows(deliveries []delivery) any {
	return qs.sql.Rows(len(deliveries), func(i int) []byte { return deliveries[i].row })
}

// change runs an update or a deletion of deliveries, and returns their messages' ids.
func (v *queueTx) change(ctx context.Context, sql string, args ...any) ([]ID, error) {
	rows, err := v.conn.Query(ctx, driver.Fields("b"), sql+" returning message", args...)
	if err != nil {
		return nil, err
	}
	ids := make([]ID, rows.Len())
	for row := range ids {
		copy(ids[row][:], rows.Columns[0].BytesAt(row))
	}
	return ids, nil
}
