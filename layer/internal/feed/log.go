package feed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Triggers see only rows. What else a transaction does to a layer, it writes to
// the log itself, in entries whose SCN is 0 and whose part is layerPart.

const (
	layerPart = "layer"
	// stateOperation is an entry with a row that did not change, and
	// preserveOperation ends a run of them. See Preserve.
	stateOperation    = "state"
	preserveOperation = "preserve"
	// blockOperation stands for a block that is already in cartouche_records.
	blockOperation = "records"
)

// Log is one layer's part of the change log, as a transaction writes it. Where the
// store has no feed, it gets no entries of layerPart.
type Log struct {
	Conn driver.Tx
	// Layer is the id in cartouche_layers.
	Layer int64
}

// add writes a layerPart entry, and returns its id.
func (g Log) add(ctx context.Context, operation string, count int, a Announcement) (int64, error) {
	text, err := json.Marshal(a)
	if err != nil || g.Conn.CheckFeed() != nil {
		return 0, err
	}
	return driver.Value[int64](ctx, g.Conn, `insert into cartouche_changes (layer_id, scn, part, operation, new_gid, new_row)
		values ($1, 0, $2, $3, $4, $5) returning id`, g.Layer, layerPart, operation, int64(count), string(text))
}

// Announce logs what has just been done to the layer.
func (g Log) Announce(ctx context.Context, operation lcr.Operation, a Announcement) error {
	_, err := g.add(ctx, operation.String(), 0, a)
	return err
}

// Preserve comes before anything that changes the layer's tables unseen by the triggers.
// Capture works back from the rows as they are, so the features that it has yet to capture get
// all their rows logged here. The tables must be frozen, and schema must read their entries.
func (g Log) Preserve(ctx context.Context, tables []driver.Table, schema EntrySchema) error {
	gids, err := g.unpreserved(ctx)
	if err != nil || len(gids) == 0 {
		return err
	}
	for some := range slices.Chunk(gids, 10_000) {
		for _, table := range tables {
			err := g.Conn.Exec(ctx, fmt.Sprintf(`insert into cartouche_changes (layer_id, scn, part, operation, old_gid, old_row)
				select %d, 0, '%s', '%s', sdo_gid, image from %s where sdo_gid %s`,
				g.Layer, table.Part(), stateOperation, g.Conn.Images(table), g.Conn.OneOf(some)))
			if err != nil {
				return err
			}
		}
	}
	_, err = g.add(ctx, preserveOperation, 0, Announcement{EntrySchema: schema})
	return err
}

// unpreserved returns, in order, the gids that have uncaptured entries since the last Preserve.
func (g Log) unpreserved(ctx context.Context) ([]int64, error) {
	entries, err := driver.Columns[Entries](ctx, g.Conn, `select operation, old_gid, new_gid from cartouche_changes
		where `+g.Conn.Uncaptured()+" and layer_id + 0 = $1 and (part <> $2 or operation = $3) order by id",
		g.Layer, layerPart, preserveOperation)
	var gids []int64
	for row := range entries.Operation.Len() {
		if string(entries.Operation.BytesAt(row)) == preserveOperation {
			gids = gids[:0]
			continue
		}
		for _, c := range [...]*sdo.Column{&entries.OldGID, &entries.NewGID} {
			if !c.IsNull(row) {
				gids = append(gids, c.Ints[row])
			}
		}
	}
	slices.Sort(gids)
	return slices.Compact(gids), err
}

// Entries is what a query has read of cartouche_changes, for driver.Columns.
type Entries struct {
	ID, LayerID, OldGID, NewGID sdo.Column `db:",integer"`
	Part, Operation             sdo.Column
	OldRow, NewRow              sdo.Column
	TransactionID               sdo.Column `db:",integer"`
	Origin                      sdo.Column
	ChangedAt                   sdo.Column `db:",timestamptz"`
}

// Block is encoded records of one layer.
type Block struct {
	Records int
	layer   string
	data    []byte
}

// Encode makes a block of records about a layer, which it changes. Their SCN
// and transaction come from the capture that numbers the block.
func Encode(layer string, schema *sdo.Schema, records []lcr.Record) Block {
	for i := range records {
		r := &records[i]
		r.SCN, r.Transaction, r.Layer, r.Schema = 0, 0, layer, schema
	}
	return Block{len(records), layer, lcr.AppendBlock(nil, records)}
}

// Write stores records that need no capture but to be numbered. The store must have a feed.
func (g Log) Write(ctx context.Context, b Block) error {
	entry, err := g.add(ctx, blockOperation, b.Records, Announcement{EntrySchema: EntrySchema{Name: b.layer}})
	if err != nil {
		return err
	}
	return newBlock{place: entry, layers: []string{b.layer}, data: b.data}.insert(ctx, g.Conn)
}

// newBlock is a row for cartouche_records. Until it is captured, a block that a
// transaction wrote has no SCN and no time, and its entry's id for a place.
type newBlock struct {
	scn, lastSCN, place int64
	layers              []string
	committed           time.Time
	data                []byte
}

func (b newBlock) insert(ctx context.Context, conn driver.Tx) error {
	layers, _ := json.Marshal(b.layers) // strings always marshal
	return conn.Exec(ctx, "insert into cartouche_records values ($1, $2, $3, $4, 0, $5, '', $6)",
		b.lastSCN, b.place, b.scn, string(layers), max(0, b.committed.UnixMicro()), b.data)
}

// Erase removes all the layer's entries, and the blocks that have no other layer's records.
func (g Log) Erase(ctx context.Context, name string) error {
	alone, _ := json.Marshal([]string{name}) // strings always marshal
	return errors.Join(g.Conn.Exec(ctx, "delete from cartouche_changes where layer_id = $1", g.Layer),
		g.Conn.Exec(ctx, "delete from cartouche_records where layers = $1", string(alone)))
}
