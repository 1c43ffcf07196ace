package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"cartouche/internal/parallel"
	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
)

// An entry has only the row that changed, and a record has the whole feature
// before and after. So a round starts from the features as they are now, and
// undoes the entries from the last to the first, a chunk at a time.

const (
	chunkTouches = 8192
	// blockBytes is about the size at which a block ends.
	blockBytes = 1 << 20
)

// rewinder has the features of one layer as they were at the point reached.
type rewinder struct {
	// source is nil once a preserve entry says that the tables no longer lead back.
	source  Tables
	known   bool // whether there is an EntrySchema: a broken layer may have been dropped
	summary bool // whether it gets one Bulk record for the whole round
	*rowStore
	// earliest has each feature's first touch, after which its state is let go.
	earliest map[int64]int
	touches  int
}

func (r *round) rewind(ctx context.Context) error {
	if err := r.openLayers(ctx); err != nil {
		return err
	}
	// A block's place is that of its first touch, with room for blocks that are already made.
	places, place := make([]int64, len(r.touches)), r.Place
	for i := range r.touches {
		t := &r.touches[i]
		places[i] = place
		if t.kind == 0 {
			place += t.gid + 1
		} else if i == 0 || !t.sameChange(&r.touches[i-1]) {
			place++
		}
	}
	r.Place = place
	// While one chunk is undone, the database stores the last one's blocks and reads the next.
	var last *chunk
	c := r.chunkBefore(len(r.touches), places)
	err := c.fetch(ctx, c.lacking())
	for err == nil && c.end > 0 {
		c.absorb()
		next := r.chunkBefore(c.start, places)
		if slices.ContainsFunc(r.touches[c.start:c.end], func(t touch) bool { return t.kind == 0 }) {
			// An entry of a layer uses the connection, and may change what the next chunk needs.
			if err = last.save(ctx); err == nil {
				err = c.rewind(ctx)
			}
			if err == nil {
				err = next.fetch(ctx, next.lacking())
			}
		} else {
			lacking := next.lacking()
			err = parallel.Both(func() error { return c.rewind(ctx) }, func() error {
				if err := last.save(ctx); err != nil {
					return err
				}
				return next.fetch(ctx, lacking)
			})
		}
		last, c = c, next
	}
	if err != nil {
		return err
	}
	return last.save(ctx)
}

// chunkBefore returns the chunk that ends before a touch. Before the first, it is empty.
func (r *round) chunkBefore(end int, places []int64) *chunk {
	start := max(0, end-chunkTouches)
	for start > 0 && r.touches[start].sameChange(&r.touches[start-1]) {
		start--
	}
	return &chunk{round: r, start: start, end: end, places: places}
}

func (r *round) openLayers(ctx context.Context) error {
	r.layers = map[int64]*rewinder{}
	for i := range r.touches {
		t := &r.touches[i]
		if r.layers[t.layer] == nil {
			r.layers[t.layer] = &rewinder{earliest: map[int64]int{}}
		}
		if w := r.layers[t.layer]; t.kind != 0 {
			if _, seen := w.earliest[t.gid]; !seen {
				w.earliest[t.gid] = i
			}
			w.touches++
		}
	}
	type named struct {
		ID   int64
		Name string
	}
	layers, err := driver.All[named](ctx, r.Conn, "select id, name from cartouche_layers")
	for _, l := range layers {
		if w := r.layers[l.ID]; err == nil && w != nil && w.touches > 0 {
			err = r.openLayer(ctx, w, l.Name)
		}
	}
	return err
}

func (r *round) openLayer(ctx context.Context, w *rewinder, name string) error {
	tables, err := r.Open(ctx, name)
	if tables == nil {
		return err
	}
	w.source, w.known, w.rowStore = tables, true, newRowStore(tables.Schema(), r.QuotedJSON)
	if r.Tidying && w.touches > keptRecords {
		followed, err := IsFollowed(ctx, r.Conn, name)
		w.summary = !followed
		return err
	}
	return nil
}

// chunk is some touches, from start up to end, that make whole records.
type chunk struct {
	*round
	start, end int
	places     []int64
	// entries has the touches' entries by id: their operation, rows, origin and time.
	entries Entries
	// records are those not yet written, the last first, and size is about their bytes.
	records []lcr.Record
	size    int
	first   int // the first touch of those records
	// found has the rows that were fetched, and blocks what is still to be stored.
	found  map[*rewinder][]Rows
	blocks []newBlock
}

func (c *chunk) rewind(ctx context.Context) error {
	for end := c.end; end > c.start; {
		start := end - 1
		for start > c.start && c.touches[start].sameChange(&c.touches[start-1]) {
			start--
		}
		if c.touches[start].kind != 0 {
			c.undoChange(start, end)
		} else if err := c.undoLayerEntry(ctx, start); err != nil {
			return err
		}
		if c.size > blockBytes {
			c.flush()
		}
		end = start
	}
	for _, w := range c.layers {
		if w.rowStore != nil {
			w.startChunk()
		}
	}
	c.flush()
	c.entries = Entries{}
	return nil
}

// lacking returns the features that no later chunk has brought.
func (c *chunk) lacking() map[*rewinder][]int64 {
	missing := map[*rewinder][]int64{}
	for _, t := range c.touches[c.start:c.end] {
		if w := c.layers[t.layer]; t.kind != 0 && w.source != nil && !w.summary && w.features[t.gid] == nil {
			missing[w] = append(missing[w], t.gid)
		}
	}
	return missing
}

// absorb gives the layers the features that were fetched.
func (c *chunk) absorb() {
	for w, found := range c.found {
		w.absorb(found)
	}
	c.found = nil
}

// fetch reads the chunk's entries and some features. It changes nothing but the chunk.
func (c *chunk) fetch(ctx context.Context, missing map[*rewinder][]int64) (err error) {
	var ids []int64
	for _, t := range c.touches[c.start:c.end] {
		if t.kind == 0 || !c.layers[t.layer].summary {
			ids = append(ids, t.entry)
		}
	}
	slices.Sort(ids)
	if ids = slices.Compact(ids); len(ids) == 0 {
		return nil
	}
	which := fmt.Sprintf("between %d and %d", ids[0], ids[len(ids)-1])
	if ids[len(ids)-1]-ids[0] > 2*int64(len(ids)) {
		which = c.Conn.OneOf(ids)
	}
	c.entries, err = driver.Columns[Entries](ctx, c.Conn,
		"select id, operation, old_row, new_row, origin, changed_at from cartouche_changes where id "+which+" order by id")
	c.found = map[*rewinder][]Rows{}
	for w, gids := range missing {
		if err == nil {
			c.found[w], err = w.source.Rows(ctx, w.tables[attributeRows], gids)
		}
	}
	return err
}

func (c *chunk) entryOf(t *touch) int {
	row, _ := slices.BinarySearch(c.entries.ID.Ints, t.entry)
	return row
}

// recordOf returns a record with what a touch tells of its transaction.
func (c *chunk) recordOf(t *touch) lcr.Record {
	commit := &c.commits[t.commit]
	record := lcr.Record{SCN: c.SCN + 1 + int64(t.commit), Transaction: commit.Transaction, Time: commit.Time}
	if t.kind == 0 || !c.layers[t.layer].summary {
		row := c.entryOf(t)
		record.Origin = string(c.entries.Origin.BytesAt(row))
		if commit.Time.IsZero() {
			record.Time = sdo.Instant.Time(c.entries.ChangedAt.Ints[row])
		}
	} else if commit.Time.IsZero() {
		record.Time = time.Now()
	}
	return record
}

func (c *chunk) add(record lcr.Record, touch, size int) {
	c.records, c.first, c.size = append(c.records, record), touch, c.size+size
}

// undoChange takes a feature back over some touches, and records the difference.
func (c *chunk) undoChange(start, end int) {
	last := &c.touches[end-1]
	w := c.layers[last.layer]
	if !w.known {
		return
	}
	record := c.recordOf(last)
	record.Layer, record.Schema = w.entry.Name, w.schema
	if w.summary {
		if w.touches > 0 {
			record.Operation, w.touches = lcr.Bulk, 0
			c.add(record, start, 0)
		}
		return
	}
	f, size := w.feature(last.gid), 0
	record.GID, record.New = last.gid, w.compose(f)
	for i := end - 1; i >= start; i-- {
		t := &c.touches[i]
		var before, after []byte
		row := c.entryOf(t)
		if t.old {
			before = c.entries.OldRow.BytesAt(row)
		}
		if t.new {
			after = c.entries.NewRow.BytesAt(row)
		}
		w.undo(f, t.part, before, after)
		size += (len(before) + len(after)) / 3
	}
	if record.Old = w.compose(f); !last.isState() && !record.Old.Equal(record.New) {
		record.Operation = lcr.Between(record.Old, record.New)
		c.add(record, start, size+len(f.geometry)*int(w.entry.Ordinates)*8)
	}
	if w.earliest[last.gid] >= start {
		delete(w.features, last.gid)
	}
}

func (c *chunk) undoLayerEntry(ctx context.Context, at int) error {
	t := &c.touches[at]
	row, record := c.entryOf(t), c.recordOf(t)
	var a Announcement
	if err := json.Unmarshal(c.entries.NewRow.BytesAt(row), &a); err != nil {
		return fmt.Errorf("entry %d of cartouche_changes: %w", t.entry, err)
	}
	switch operation := c.entries.Operation.BytesAt(row); string(operation) {
	case preserveOperation:
		w := c.layers[t.layer]
		w.source, w.known, w.rowStore = nil, true, newRowStore(a.EntrySchema, c.QuotedJSON)
		return nil
	case blockOperation:
		c.flush()
		return c.Conn.Exec(ctx, `update cartouche_records set scn = $1, last_scn = $1, place = $2,
			transaction_id = $3, committed_at = $4, origin = $5 where last_scn = 0 and place = $6`,
			record.SCN, c.places[at], record.Transaction, record.Time.UnixMicro(), record.Origin, t.entry)
	default:
		record.Layer, record.Schema, record.Column, record.From = a.Name, a.Features(), a.Column, a.From
		err := record.Operation.UnmarshalText(operation)
		c.add(record, at, 0)
		return err
	}
}

// flush makes a block of the records so far.
func (c *chunk) flush() {
	records := c.records
	if len(records) == 0 {
		return
	}
	slices.Reverse(records)
	h := newBlock{scn: records[0].SCN, lastSCN: records[len(records)-1].SCN, place: c.places[c.first]}
	for i := range records {
		if r := &records[i]; !slices.Contains(h.layers, r.Layer) {
			h.layers = append(h.layers, r.Layer)
		}
		if r := &records[i]; r.Operation == lcr.Rename {
			h.layers = append(h.layers, r.From)
		}
	}
	c.records, c.size = records[:0], 0
	h.committed, h.data = records[0].Time, lcr.AppendBlock(nil, records)
	c.blocks = append(c.blocks, h)
}

// save writes the blocks of a chunk, which may be nil.
func (c *chunk) save(ctx context.Context) error {
	for i := 0; c != nil && i < len(c.blocks); i++ {
		if err := c.blocks[i].insert(ctx, c.Conn); err != nil {
			return err
		}
	}
	return nil
}
