package feed

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"cartouche/layer/driver"
	"cartouche/sdo"
)

// Capture turns the log's entries, which are rows, into change records, which are
// features. One process at a time takes all committed transactions from one
// snapshot, gives each the store's next SCN in the order of commits, and writes
// their records to cartouche_records in blocks. Whoever asks for changes does it.
type Capture struct {
	// Conn sees one snapshot, and no other capture runs beside it.
	Conn driver.Tx
	// Open returns a layer's tables in Conn, or nil if they cannot be read.
	Open func(ctx context.Context, name string) (Tables, error)
	// QuotedJSON says that a row image has a JSON value as a string, as SQLite's do.
	QuotedJSON bool
	// Tidying spares the capture very large edits that nobody follows: each gets one Bulk record.
	Tidying bool
}

// Tables is a layer's tables as they are now, which a capture works back from.
type Tables interface {
	// Schema reads the layer's uncaptured entries, and has only columns that the tables hold.
	Schema() EntrySchema
	// Rows returns all rows of some features, with the given columns of the attribute table.
	Rows(ctx context.Context, attributes []sdo.Field, gids []int64) ([]Rows, error)
}

// Rows has rows of a layer's two tables, in key order. Geometry is nil for a plain table.
type Rows struct{ Attributes, Geometry *sdo.Batch }

// part is one of those two tables.
type part int

const (
	attributeRows part = iota
	geometryRows
)

// keptRecords is how many records stay for readers that are not registered.
const keptRecords = 100_000

// HasUncaptured reports whether a capture may have anything to do.
func HasUncaptured(ctx context.Context, conn driver.Tx) (bool, error) {
	return driver.Any(ctx, conn, "select id from cartouche_changes where "+conn.Uncaptured()+" order by id limit 1")
}

// round is one capture.
type round struct {
	Capture
	Progress
	commits []driver.Commit
	// touches are in the order of the records that they make.
	touches []touch
	layers  map[int64]*rewinder
}

// touch is what one log entry did to one feature, or to a layer.
type touch struct {
	entry, layer, gid int64
	// change is the first entry of the record that the touch is part of.
	change int64
	commit int32
	part   part
	// A touch has the entry's old row, its new row, or both.
	old, new bool
	// kind is the first letter of the entry's operation, or 0 for a layerPart.
	kind byte
}

func (t *touch) isState() bool { return t.kind == stateOperation[0] }

func (t *touch) sameChange(o *touch) bool { return t.change == o.change && t.gid == o.gid }

// Run captures all that the transaction sees, and trims the records that nobody needs.
func (c Capture) Run(ctx context.Context) (err error) {
	r := &round{Capture: c}
	if r.Progress, err = ReadProgress(ctx, r.Conn); err != nil {
		return err
	}
	if err := r.list(ctx); err != nil || len(r.commits) == 0 {
		return err
	}
	if err := r.rewind(ctx); err != nil {
		return err
	}
	r.SCN += int64(len(r.commits))
	if err := r.trim(ctx); err != nil {
		return err
	}
	return r.Conn.Exec(ctx, "update cartouche_capture set scn = $1, horizon = $2, place = $3", r.SCN, r.Horizon, r.Place)
}

// trim removes the blocks that neither a registered reader nor keptRecords holds.
func (r *round) trim(ctx context.Context) error {
	if r.Place <= keptRecords {
		return nil
	}
	firstKept, found, err := driver.One[int64](ctx, r.Conn, `select scn from cartouche_records where last_scn > $1
		and (place >= $2 or last_scn >= $3 or last_scn > (select min(scn) from cartouche_readers))
		order by last_scn, place limit 1`, r.Horizon, r.Place-keptRecords, r.SCN)
	if !found || firstKept-1 <= r.Horizon {
		return err
	}
	slowest, err := driver.Value[*int64](ctx, r.Conn, "select min(scn) from cartouche_readers")
	if err != nil {
		return err
	}
	oldest := r.Horizon
	r.Horizon = firstKept - 1
	if slowest != nil { // transactions with no records may lie between it and that block
		r.Horizon = max(oldest, min(r.Horizon, *slowest))
	}
	return r.Conn.Exec(ctx, "delete from cartouche_records where last_scn > $1 and last_scn <= $2", oldest, r.Horizon)
}

// list reads all but the rows of the uncaptured entries, and puts them in order.
func (r *round) list(ctx context.Context) error {
	type listed struct {
		Entries
		// RowStart has the key of a geometry row, where the grouper needs it.
		RowStart sdo.Column
	}
	e, err := driver.Columns[listed](ctx, r.Conn, `select id, layer_id, old_gid, new_gid, part, operation, transaction_id,
		case when transaction_id is null and part = 'geometry' then substr(coalesce(new_row, old_row), 1, 100) end row_start
		from cartouche_changes where `+r.Conn.Uncaptured()+" order by id")
	n := e.ID.Len()
	if err != nil || n == 0 {
		return err
	}
	var commitOf []int32
	if r.commits, commitOf, err = r.Conn.TakeCommits(ctx, e.ID.Ints, &e.TransactionID); err != nil {
		return err
	}
	changes := grouper{
		open:    make(map[featureKey]openChange, min(n, 1<<17)),
		written: map[writtenRow]int64{},
		breaks:  map[int32]int64{},
	}
	r.touches = make([]touch, 0, n)
	for row, entry := range e.ID.Ints {
		if commitOf[row] < 0 || e.Part.IsNull(row) { // captured before, or only for packs
			continue
		}
		t := touch{entry: entry, change: entry, layer: e.LayerID.Ints[row], commit: commitOf[row], gid: e.NewGID.Ints[row]}
		switch string(e.Part.BytesAt(row)) {
		case layerPart:
			changes.breaks[t.commit] = entry
			r.touches = append(r.touches, t)
			continue
		case "geometry":
			t.part = geometryRows
		}
		t.kind, t.old, t.new = e.Operation.BytesAt(row)[0], !e.OldGID.IsNull(row), !e.NewGID.IsNull(row)
		unlabelled, image := e.TransactionID.IsNull(row), e.RowStart.BytesAt(row)
		if oldGID := e.OldGID.Ints[row]; t.old && (!t.new || oldGID != t.gid) {
			leaving := t
			leaving.gid, leaving.new, t.old = oldGID, false, false
			r.touches = append(r.touches, changes.join(leaving, unlabelled, image))
		}
		if t.new {
			r.touches = append(r.touches, changes.join(t, unlabelled, image))
		}
	}
	slices.SortFunc(r.touches, func(a, b touch) int {
		if a.commit != b.commit || a.change != b.change {
			return cmp.Or(cmp.Compare(a.commit, b.commit), cmp.Compare(a.change, b.change))
		}
		return cmp.Or(cmp.Compare(a.gid, b.gid), cmp.Compare(a.entry, b.entry))
	})
	return nil
}

type featureKey struct{ layer, gid int64 }

// grouper gathers into one change what a transaction did to a feature.
type grouper struct {
	open map[featureKey]openChange
	// breaks has each transaction's latest layerPart entry, which no change spans.
	breaks map[int32]int64
	// written has the change that last wrote each row, where transactions are not known.
	written map[writtenRow]int64
}

type openChange struct {
	commit int32
	first  int64
	state  bool
}

type writtenRow struct {
	featureKey
	eseq, seq string
}

// join sets a touch's change. Touches come in the order of their entries, and
// two transactions may take turns on the rows of one feature.
//
// SQLite does not tell a trigger its transaction, so a run of plain SQL there
// counts as one. To keep its steps apart, a change ends when one of the rows that
// it wrote is changed again.
func (g *grouper) join(t touch, unlabelled bool, image []byte) touch {
	feature := featureKey{t.layer, t.gid}
	open, found := g.open[feature]
	found = found && open.commit == t.commit && open.first > g.breaks[t.commit] && open.state == t.isState()
	if unlabelled {
		row := writtenRow{feature, member(image, `"sdo_eseq":`), member(image, `"sdo_seq":`)}
		found = found && !(t.old && g.written[row] == open.first)
		if t.new {
			defer func() { g.written[row] = t.change }()
		}
	}
	if found {
		t.change = open.first
	} else {
		g.open[feature] = openChange{t.commit, t.entry, t.isState()}
	}
	return t
}

// member returns the number that follows a key at the start of a row's JSON.
func member(image []byte, key string) string {
	_, rest, _ := strings.Cut(string(image), key)
	value, _, _ := strings.Cut(rest, ",")
	return value
}
