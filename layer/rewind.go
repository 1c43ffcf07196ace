package layer

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
)

// An entry has only the row that changed, and a record has the whole feature
// before and after. So a round starts from the features as they are now, and
// undoes the entries from the last to the first, a page at a time.

const (
	pageTouches = 8192
	// blockBytes is about the size at which a block ends.
	blockBytes = 1 << 20
)

// rewinder has the features of one layer as they were at the point reached.
type rewinder struct {
	// tables is the layer, until a preserve entry says that its tables no longer lead back.
	tables  *Layer
	known   bool // whether there is an outline: a broken layer may have been dropped
	summary bool // whether it gets one Bulk record for the whole round
	*rows
	// earliest has each feature's first touch, after which its state is let go.
	earliest map[int64]int
	touches  int
}

func (r *round) rewind(ctx context.Context) error {
	if err := r.openLayers(ctx); err != nil {
		return err
	}
	// A block's place is that of its first touch, with room for blocks that are already made.
	places, place := make([]int64, len(r.touches)), r.place
	for i := range r.touches {
		t := &r.touches[i]
		if places[i] = place; t.kind == 0 {
			place += t.gid + 1
		} else if i == 0 || !t.sameChange(&r.touches[i-1]) {
			place++
		}
	}
	r.place = place
	// While one page is undone, the database stores the last one's blocks and reads the next.
	var last *page
	p := r.pageBefore(len(r.touches), places)
	err := p.fetch(ctx, p.lacking())
	for err == nil && p.end > 0 {
		p.absorb()
		next := r.pageBefore(p.start, places)
		if slices.ContainsFunc(r.touches[p.start:p.end], func(t touch) bool { return t.kind == 0 }) {
			// An entry of a layer uses the connection, and may change what the next page needs.
			if err = last.save(ctx); err == nil {
				err = p.rewind(ctx)
			}
			if err == nil {
				err = next.fetch(ctx, next.lacking())
			}
		} else {
			lacking := next.lacking()
			err = alongside(func() error { return p.rewind(ctx) }, func() error {
				if err := last.save(ctx); err != nil {
					return err
				}
				return next.fetch(ctx, lacking)
			})
		}
		last, p = p, next
	}
	if err != nil {
		return err
	}
	return last.save(ctx)
}

// pageBefore returns the page that ends before a touch. Before the first, it is empty.
func (r *round) pageBefore(end int, places []int64) *page {
	start := max(0, end-pageTouches)
	for start > 0 && r.touches[start].sameChange(&r.touches[start-1]) {
		start--
	}
	return &page{round: r, start: start, end: end, places: places}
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
	names, err := r.conn.Query(ctx, driver.Fields("it"), "select id, name from cartouche_layers")
	for row := 0; err == nil && row < names.Len(); row++ {
		if w := r.layers[names.Columns[0].Ints[row]]; w != nil && w.touches > 0 {
			err = r.openLayer(ctx, w, string(names.Columns[1].BytesAt(row)))
		}
	}
	return err
}

func (r *round) openLayer(ctx context.Context, w *rewinder, name string) error {
	e, _, err := readEntry(ctx, r.conn, name, false)
	if err != nil {
		return err
	}
	if whole, err := (&Layer{session: r.session, entry: e}).isWhole(ctx); err != nil || !whole {
		return err // which must not hold up the other layers
	}
	l, err := r.open(ctx, name, false)
	if err != nil {
		return err
	}
	// Columns that plain SQL has added come into the records once they are announced.
	o := l.logOutline(true)
	o.Ordinates = l.outline().Ordinates
	w.tables, w.known, w.rows = l, true, newRows(o, r.store.IsEmbedded())
	if r.tidying && w.touches > keptRecords {
		followed, err := l.isFollowed(ctx)
		w.summary = !followed
		return err
	}
	return nil
}

// page is some touches, from start up to end, that make whole records.
type page struct {
	*round
	start, end int
	places     []int64
	// entries has the touches' entries by id: their operation, rows, origin and time.
	entries *sdo.Batch
	// records are those not yet written, the last first, and size is about their bytes.
	records []lcr.Record
	size    int
	first   int // the first touch of those records
	// found has the rows that were fetched, and blocks what is still to be stored.
	found  map[*rewinder][][2]*sdo.Batch
	blocks []madeBlock
}

type madeBlock struct {
	header
	time time.Time
	data []byte
}

const (
	entryID = iota
	entryOperation
	entryOld
	entryNew
	entryOrigin
	entryTime
)

func (p *page) rewind(ctx context.Context) error {
	for end := p.end; end > p.start; {
		start := end - 1
		for start > p.start && p.touches[start].sameChange(&p.touches[start-1]) {
			start--
		}
		if p.touches[start].kind != 0 {
			p.undoChange(start, end)
		} else if err := p.undoLayerEntry(ctx, start); err != nil {
			return err
		}
		if p.size > blockBytes {
			p.flush()
		}
		end = start
	}
	for _, w := range p.layers {
		if w.rows != nil {
			w.turnPage()
		}
	}
	p.flush()
	p.entries = nil
	return nil
}

// lacking returns the features that no later page has brought.
func (p *page) lacking() map[*rewinder][]int64 {
	missing := map[*rewinder][]int64{}
	for _, t := range p.touches[p.start:p.end] {
		if w := p.layers[t.layer]; t.kind != 0 && w.tables != nil && !w.summary && w.features[t.gid] == nil {
			missing[w] = append(missing[w], t.gid)
		}
	}
	return missing
}

// absorb gives the layers the features that were fetched.
func (p *page) absorb() {
	for w, found := range p.found {
		w.absorb(found)
	}
	p.found = nil
}

// fetch reads the page's entries and some features. It changes nothing but the page.
func (p *page) fetch(ctx context.Context, missing map[*rewinder][]int64) (err error) {
	var ids []int64
	for _, t := range p.touches[p.start:p.end] {
		if t.kind == 0 || !p.layers[t.layer].summary {
			ids = append(ids, t.entry)
		}
	}
	slices.Sort(ids)
	if ids = slices.Compact(ids); len(ids) == 0 {
		return nil
	}
	which := fmt.Sprintf("between %d and %d", ids[0], ids[len(ids)-1])
	if ids[len(ids)-1]-ids[0] > 2*int64(len(ids)) {
		which = p.conn.OneOf(ids)
	}
	p.entries, err = p.conn.Query(ctx, driver.Fields("ittttz"),
		"select id, operation, old_row, new_row, origin, changed_at from cartouche_changes where id "+which+" order by id")
	p.found = map[*rewinder][][2]*sdo.Batch{}
	for w, gids := range missing {
		if err == nil {
			p.found[w], err = w.read(ctx, w.tables, gids)
		}
	}
	return err
}

func (p *page) entryOf(t *touch) int {
	row, _ := slices.BinarySearch(p.entries.Columns[entryID].Ints, t.entry)
	return row
}

// recordOf returns a record with what a touch tells of its transaction.
func (p *page) recordOf(t *touch) lcr.Record {
	commit := &p.commits[t.commit]
	record := lcr.Record{SCN: p.scn + 1 + int64(t.commit), Transaction: commit.Transaction, Time: commit.Time}
	if t.kind == 0 || !p.layers[t.layer].summary {
		row := p.entryOf(t)
		if record.Origin = string(p.entries.Columns[entryOrigin].BytesAt(row)); commit.Time.IsZero() {
			record.Time = sdo.Instant.Time(p.entries.Columns[entryTime].Ints[row])
		}
	} else if commit.Time.IsZero() {
		record.Time = time.Now()
	}
	return record
}

func (p *page) add(record lcr.Record, touch, size int) {
	p.records, p.first, p.size = append(p.records, record), touch, p.size+size
}

// undoChange takes a feature back over some touches, and records the difference.
func (p *page) undoChange(start, end int) {
	last := &p.touches[end-1]
	w := p.layers[last.layer]
	if !w.known {
		return
	}
	record := p.recordOf(last)
	record.Layer, record.Schema = w.outline.Name, w.schema
	if w.summary {
		if w.touches > 0 {
			record.Operation, w.touches = lcr.Bulk, 0
			p.add(record, start, 0)
		}
		return
	}
	f, size := w.feature(last.gid), 0
	record.GID, record.New = last.gid, w.compose(f)
	for i := end - 1; i >= start; i-- {
		t := &p.touches[i]
		var before, after []byte
		row := p.entryOf(t)
		if t.old {
			before = p.entries.Columns[entryOld].BytesAt(row)
		}
		if t.new {
			after = p.entries.Columns[entryNew].BytesAt(row)
		}
		w.undo(f, t.part, before, after)
		size += (len(before) + len(after)) / 3
	}
	if record.Old = w.compose(f); !last.isState() && !record.Old.Equal(record.New) {
		record.Operation = lcr.Between(record.Old, record.New)
		p.add(record, start, size+len(f.geometry)*int(w.outline.Ordinates)*8)
	}
	if w.earliest[last.gid] >= start {
		delete(w.features, last.gid)
	}
}

func (p *page) undoLayerEntry(ctx context.Context, at int) error {
	t := &p.touches[at]
	row, record := p.entryOf(t), p.recordOf(t)
	var a announcement
	if err := json.Unmarshal(p.entries.Columns[entryNew].BytesAt(row), &a); err != nil {
		return fmt.Errorf("entry %d of cartouche_changes: %w", t.entry, err)
	}
	switch operation := p.entries.Columns[entryOperation].BytesAt(row); string(operation) {
	case preserveOperation:
		w := p.layers[t.layer]
		w.tables, w.known, w.rows = nil, true, newRows(a.outline, p.store.IsEmbedded())
		return nil
	case blockOperation:
		p.flush()
		return p.conn.Exec(ctx, `update cartouche_records set scn = $1, last_scn = $1, place = $2,
			transaction_id = $3, committed_at = $4, origin = $5 where last_scn = 0 and place = $6`,
			record.SCN, p.places[at], record.Transaction, record.Time.UnixMicro(), record.Origin, t.entry)
	default:
		record.Layer, record.Schema, record.Column, record.From = a.Name, a.schema(), a.Column, a.From
		err := record.Operation.UnmarshalText(operation)
		p.add(record, at, 0)
		return err
	}
}

// flush makes a block of the records so far.
func (p *page) flush() {
	records := p.records
	if len(records) == 0 {
		return
	}
	slices.Reverse(records)
	h := header{scn: records[0].SCN, lastSCN: records[len(records)-1].SCN, place: p.places[p.first]}
	for i := range records {
		if r := &records[i]; !slices.Contains(h.layers, r.Layer) {
			h.layers = append(h.layers, r.Layer)
		}
		if r := &records[i]; r.Operation == lcr.Rename {
			h.layers = append(h.layers, r.From)
		}
	}
	p.records, p.size = records[:0], 0
	p.blocks = append(p.blocks, madeBlock{h, records[0].Time, lcr.AppendBlock(nil, records)})
}

// save writes the blocks of a page, which may be nil.
func (p *page) save(ctx context.Context) error {
	for i := 0; p != nil && i < len(p.blocks); i++ {
		if err := insertBlock(ctx, p.conn, p.blocks[i].header, p.blocks[i].time, p.blocks[i].data); err != nil {
			return err
		}
	}
	return nil
}
