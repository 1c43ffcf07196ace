package layer

import (
	"context"

	"cartouche/layer/internal/feed"
	"cartouche/lcr"
	"cartouche/sdo"
)

// entrySchema returns what reads the entries that the layer gets now.
func (l *Layer) entrySchema() feed.EntrySchema {
	o := feed.EntrySchema{Name: l.Name, Columns: l.definition.Columns, CRS: l.Schema.CRS}
	if l.HasGeometry() {
		o.Ordinates = max(l.classic, 4)
	}
	return o
}

func (l *Layer) log() feed.Log { return feed.Log{Conn: l.conn, Layer: l.id} }

// announce logs what has just been done to the layer.
func (l *Layer) announce(ctx context.Context, operation lcr.Operation, column, from string) error {
	return l.announceAs(ctx, operation, feed.Announcement{EntrySchema: l.entrySchema(), Column: column, From: from})
}

func (l *Layer) announceAs(ctx context.Context, operation lcr.Operation, a feed.Announcement) error {
	l.announced, l.altered = a.EntrySchema, true
	return l.log().Announce(ctx, operation, a)
}

// preserve comes before anything that changes the layer's tables unseen by the
// triggers: see feed.Log.Preserve. The layer must be frozen.
func (l *Layer) preserve(ctx context.Context) error {
	l.altered = true
	before := l.driftedSchema(false)
	if before.Ordinates > 0 {
		before.Ordinates = l.classic
	}
	return l.log().Preserve(ctx, l.watched(), before)
}

// recordAll writes records of every feature if a reader follows the layer, and
// else one that says that there are none.
func (l *Layer) recordAll(ctx context.Context, recordsOf func(features *sdo.Batch) []lcr.Record) error {
	if followed, err := l.isFollowed(ctx); err != nil {
		return err
	} else if !followed {
		return l.announce(ctx, lcr.Bulk, "", "")
	}
	conditions, err := l.everything(ctx)
	for i := 0; i < len(conditions) && err == nil; i++ {
		var batches []*sdo.Batch
		if batches, err = l.read(ctx, l.Schema.Fields, conditions[i:i+1]); err == nil && len(batches) > 0 {
			err = l.writeBlock(ctx, l.encode(recordsOf(batches[0])))
		}
	}
	return err
}

// wholeRecords returns an insert or a delete of each feature.
func wholeRecords(operation lcr.Operation, features *sdo.Batch) []lcr.Record {
	records := make([]lcr.Record, features.Len())
	for row, gid := range features.Columns[0].Ints {
		r := &records[row]
		r.Operation, r.GID, r.New = operation, gid, lcr.Row{Batch: features, At: row}
		if operation == lcr.Delete {
			r.Old, r.New = r.New, r.Old
		}
	}
	return records
}

func (l *Layer) encode(records []lcr.Record) feed.Block {
	return feed.Encode(l.Name, &l.Schema, records)
}

// writeBlock stores records that need no capture but to be numbered.
func (l *Layer) writeBlock(ctx context.Context, b feed.Block) error {
	if b.Records == 0 || l.conn.CheckFeed() != nil {
		return nil
	}
	l.addLogged(int64(b.Records))
	l.altered = true
	return l.log().Write(ctx, b)
}
