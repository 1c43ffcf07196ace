package layer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"cartouche/layer/driver"
)

// Capture turns the log's entries, which are rows, into change records, which are
// features. One process at a time takes all committed transactions from one
// snapshot, gives each the store's next SCN in the order of commits, and writes
// their records to cartouche_records in blocks. Whoever asks for changes does it.

// keptRecords is how many records stay for readers that are not registered.
const keptRecords = 100_000

// progressOfCapture is the one row of cartouche_capture.
type progressOfCapture struct {
	// scn is the last one given out, and the records after horizon are whole.
	scn, horizon int64
	// place is above that of any block, and rises by about one for each record.
	place int64
}

func readProgress(ctx context.Context, conn driver.Tx) (progressOfCapture, error) {
	if err := conn.CheckFeed(); err != nil {
		return progressOfCapture{}, err
	}
	rows, err := conn.Query(ctx, driver.Fields("iii"), "select scn, horizon, place from cartouche_capture")
	if err != nil {
		return progressOfCapture{}, err
	}
	if rows.Len() != 1 {
		return progressOfCapture{}, errors.New("cartouche_capture must have one row")
	}
	return progressOfCapture{rows.Columns[0].Ints[0], rows.Columns[1].Ints[0], rows.Columns[2].Ints[0]}, nil
}

func hasUncaptured(ctx context.Context, conn driver.Tx) (bool, error) {
	rows, err := conn.Query(ctx, driver.Fields("i"), "select id from cartouche_changes where "+conn.Uncaptured()+" order by id limit 1")
	return err == nil && rows.Len() > 0, err
}

// capture runs a round in a transaction of its own, if there is anything for it
// to do. One that tidies spares itself very large edits that nobody follows.
func (s *Store) capture(ctx context.Context, tidying bool) error {
	var needed bool
	err := s.Read(ctx, func(conn driver.Tx) (err error) { needed, err = hasUncaptured(ctx, conn); return err })
	for try := 0; err == nil && needed; try++ {
		var conn driver.Tx
		if conn, err = s.db.Begin(ctx, driver.Capture); err != nil {
			break
		}
		if err = (&round{session: &session{store: s, conn: conn}, tidying: tidying}).run(ctx); err == nil {
			err, needed = conn.Commit(ctx), false
		}
		if conn.Rollback(); errors.Is(err, driver.ErrMoved) && try < 10 {
			err = nil
		}
	}
	return err
}

// round is one capture.
type round struct {
	*session
	tidying bool
	progressOfCapture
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
	part   Part
	// A touch has the entry's old row, its new row, or both.
	old, new bool
	// kind is the first letter of the entry's operation, or 0 for a layerPart.
	kind byte
}

func (t *touch) isState() bool { return t.kind == stateOperation[0] }

func (t *touch) sameChange(o *touch) bool { return t.change == o.change && t.gid == o.gid }

func (r *round) run(ctx context.Context) (err error) {
	if r.progressOfCapture, err = readProgress(ctx, r.conn); err != nil {
		return err
	}
	if err := r.list(ctx); err != nil || len(r.commits) == 0 {
		return err
	}
	if err := r.rewind(ctx); err != nil {
		return err
	}
	r.scn += int64(len(r.commits))
	if err := r.trim(ctx); err != nil {
		return err
	}
	return r.conn.Exec(ctx, "update cartouche_capture set scn = $1, horizon = $2, place = $3", r.scn, r.horizon, r.place)
}

// list reads all but the rows of the uncaptured entries, and puts them in order.
func (r *round) list(ctx context.Context) error {
	rows, err := r.conn.Query(ctx, driver.Fields("iiiittit"), `select id, layer_id, old_gid, new_gid, part, operation, transaction_id,
		case when transaction_id is null and part = 'geometry' then substr(coalesce(new_row, old_row), 1, 100) end
		from cartouche_changes where `+r.conn.Uncaptured()+" order by id")
	if err != nil || rows.Len() == 0 {
		return err
	}
	c := rows.Columns
	var commitOf []int32
	if r.commits, commitOf, err = r.conn.TakeCommits(ctx, c[0].Ints, &c[6]); err != nil {
		return err
	}
	changes := grouper{open: make(map[featureKey]openChange, min(rows.Len(), 1<<17)), written: map[writtenRow]int64{}, breaks: map[int32]int64{}}
	r.touches = make([]touch, 0, rows.Len())
	for row, entry := range c[0].Ints {
		if commitOf[row] < 0 || c[4].IsNull(row) { // captured before, or only for packs
			continue
		}
		t := touch{entry: entry, change: entry, layer: c[1].Ints[row], commit: commitOf[row], gid: c[3].Ints[row]}
		if part := string(c[4].BytesAt(row)); part == layerPart {
			changes.breaks[t.commit], r.touches = entry, append(r.touches, t)
			continue
		} else if part == "geometry" {
			t.part = GeometryRows
		}
		t.kind, t.old, t.new = c[5].BytesAt(row)[0], !c[2].IsNull(row), !c[3].IsNull(row)
		if oldGID := c[2].Ints[row]; t.old && (!t.new || oldGID != t.gid) {
			leaving := t
			leaving.gid, leaving.new, t.old = oldGID, false, false
			r.touches = append(r.touches, changes.join(leaving, c[6].IsNull(row), c[7].BytesAt(row)))
		}
		if t.new {
			r.touches = append(r.touches, changes.join(t, c[6].IsNull(row), c[7].BytesAt(row)))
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
		if found = found && !(t.old && g.written[row] == open.first); t.new {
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
