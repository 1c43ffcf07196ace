package queue

import (
	"cmp"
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
	sql := "select definition, " + qs.sql.Now() + " as now from cartouche_queues where name = $1"
	if keep {
		sql += qs.sql.ForKeyShare
	}
	v, _, err := qs.openBy(ctx, conn, sql, name)
	return v, err
}

// queueRow is what a query for a queue's definition gives. What follows Now is for floors.
type queueRow struct {
	Definition string
	Now        int64
	Snapshot   string
	// OldestArrival is a time. The others are the least in the arrivals that a floor has not seen.
	OldestArrival, Rank, Place *int64
	Due                        int64
}

// openBy is open by a query that may give more columns, and take more arguments after the name.
func (qs *Queues) openBy(ctx context.Context, conn driver.Tx, sql, name string, more ...any) (*queueTx, queueRow, error) {
	if checkQueueName(name, MaxName+len(exceptionSuffix)) != nil {
		return nil, queueRow{}, noQueue(name, nil)
	}
	row, found, err := driver.One[queueRow](ctx, conn, sql, append([]any{name}, more...)...)
	if err != nil {
		return nil, row, err
	}
	if !found {
		names, err := driver.All[string](ctx, conn, "select name from cartouche_queues")
		return nil, row, cmp.Or(err, noQueue(name, names))
	}
	def, err := qs.parseDefinition(row.Definition)
	return &queueTx{qs, def, conn, row.Now}, row, err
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
	changed, err := driver.Columns[struct {
		Message sdo.Column `db:",binary"`
	}](ctx, v.conn, sql+" returning message", args...)
	ids := make([]ID, changed.Message.Len())
	for row := range ids {
		copy(ids[row][:], changed.Message.BytesAt(row))
	}
	return ids, err
}
