package layer

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"cartouche/internal/intake"
	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Triggers see only rows. What else a transaction does to a layer, it writes to
// the log itself, in entries whose SCN is 0 and whose part is layerPart.

const (
	layerPart = "layer"
	// stateOperation is an entry with a row that did not change, and
	// preserveOperation ends a run of them. See preserve.
	stateOperation    = "state"
	preserveOperation = "preserve"
	// blockOperation stands for a block that is already in cartouche_records.
	blockOperation = "records"
)

// outline is what it takes to read a layer's log entries.
type outline struct {
	Name    string   `json:"name"`
	Columns []column `json:"columns"`
	CRS     string   `json:"crs,omitempty"`
	// Ordinates is 0 for a plain table.
	Ordinates sdo.Classic `json:"ordinates,omitempty"`
	// Order has the SQL name for each place in an entry's row. Without it a row is read by
	// its own names, but for those in Unread. See logOutline.
	Order  []string `json:"order,omitempty"`
	Unread []string `json:"unread,omitempty"`
}

// announcement is the new row of a layerPart entry.
type announcement struct {
	outline
	Column string `json:"column,omitempty"`
	From   string `json:"from,omitempty"`
}

func (o outline) schema() *sdo.Schema {
	var attributes []sdo.Field
	for _, c := range o.Columns {
		attributes = append(attributes, c.Field)
	}
	schema := intake.Schema(attributes, o.Ordinates > 0, o.CRS)
	schema.CRS = o.CRS
	return &schema
}

// outline returns the layer as it is.
func (l *Layer) outline() outline {
	o := outline{Name: l.Name, Columns: l.definition.Columns, CRS: l.Schema.CRS}
	if l.HasGeometry() {
		o.Ordinates = max(l.classic, 4)
	}
	return o
}

func (l *Layer) logLayer(ctx context.Context, operation string, count int, a announcement) (id int64, err error) {
	text, err := json.Marshal(a)
	if err != nil || l.conn.CheckFeed() != nil {
		return 0, err
	}
	rows, err := l.conn.Query(ctx, driver.Fields("i"), `insert into cartouche_changes (layer_id, scn, part, operation, new_gid, new_row)
		values ($1, 0, $2, $3, $4, $5) returning id`, l.id, layerPart, operation, int64(count), string(text))
	if err != nil {
		return 0, err
	}
	l.altered = true
	return rows.Columns[0].Ints[0], nil
}

// announce logs what has just been done to the layer.
func (l *Layer) announce(ctx context.Context, operation lcr.Operation, column, from string) error {
	return l.announceAs(ctx, operation, announcement{l.outline(), column, from})
}

func (l *Layer) announceAs(ctx context.Context, operation lcr.Operation, a announcement) error {
	l.announced = a.outline
	_, err := l.logLayer(ctx, operation.String(), 0, a)
	return err
}

// preserve comes before anything that changes the layer's tables unseen by the
// triggers. Capture works back from the rows as they are, so the features that it
// has yet to capture get all their rows logged here. The layer must be frozen.
func (l *Layer) preserve(ctx context.Context) error {
	l.altered = true
	rows, err := l.conn.Query(ctx, driver.Fields("tii"), fmt.Sprintf(
		"select operation, old_gid, new_gid from cartouche_changes where %s and layer_id + 0 = $1 and (part <> $2 or operation = $3) order by id",
		l.conn.Uncaptured()), l.id, layerPart, preserveOperation)
	if err != nil {
		return err
	}
	var gids []int64
	for row := range rows.Len() {
		if string(rows.Columns[0].BytesAt(row)) == preserveOperation {
			gids = gids[:0]
			continue
		}
		for _, c := range rows.Columns[1:] {
			if !c.IsNull(row) {
				gids = append(gids, c.Ints[row])
			}
		}
	}
	if len(gids) == 0 {
		return nil
	}
	slices.Sort(gids)
	for some := range slices.Chunk(slices.Compact(gids), 10_000) {
		for _, table := range l.watched() {
			err := l.conn.Exec(ctx, fmt.Sprintf(`insert into cartouche_changes (layer_id, scn, part, operation, old_gid, old_row)
				select %d, 0, '%s', '%s', sdo_gid, image from %s where sdo_gid %s`, l.id, table.Part(), stateOperation, l.conn.Images(table), l.conn.OneOf(some)))
			if err != nil {
				return err
			}
		}
	}
	before := l.logOutline(false)
	if before.Ordinates > 0 {
		before.Ordinates = l.classic
	}
	_, err = l.logLayer(ctx, preserveOperation, 0, announcement{outline: before})
	return err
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
		if r.Operation, r.GID, r.New = operation, gid, (lcr.Row{Batch: features, At: row}); operation == lcr.Delete {
			r.Old, r.New = r.New, r.Old
		}
	}
	return records
}

// block is encoded records.
type block struct {
	data    []byte
	records int
}

// encode makes a block of records about the layer, which it changes. Their SCN
// and transaction come from the capture that numbers the block.
func (l *Layer) encode(records []lcr.Record) block {
	for i := range records {
		r := &records[i]
		r.SCN, r.Transaction, r.Layer, r.Schema = 0, 0, l.Name, &l.Schema
	}
	return block{lcr.AppendBlock(nil, records), len(records)}
}

// writeBlock stores records that need no capture but to be numbered.
func (l *Layer) writeBlock(ctx context.Context, b block) error {
	if b.records == 0 || l.conn.CheckFeed() != nil {
		return nil
	}
	l.addLogged(int64(b.records))
	entry, err := l.logLayer(ctx, blockOperation, b.records, announcement{outline: outline{Name: l.Name}})
	if err != nil {
		return err
	}
	return insertBlock(ctx, l.conn, header{place: entry, layers: []string{l.Name}}, time.Time{}, b.data)
}
