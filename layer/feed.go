package layer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"cartouche/internal/sleep"
	"cartouche/layer/driver"
	"cartouche/lcr"
)

// Oldest, as a position, is before all the records that the store still has.
const Oldest = -1

// Traces, among the layers of a call of Changes, asks for the others' traces too.
// See lcr.Record.IsTrace.
const Traces = "\ntraces"

// Errors for a position that the feed cannot go on from.
var (
	ErrTrimmed = errors.New("the change log no longer goes back that far")
	// ErrAhead means that the store was restored, or that the position is another store's.
	ErrAhead = errors.New("the change log has not come that far")
)

// ErrNoFeed is what all that reads or follows the feed gives on Citus.
var ErrNoFeed = driver.ErrNoFeed

// CheckFeed returns ErrNoFeed, with the reason, if the store cannot have a feed.
func (s *Store) CheckFeed(ctx context.Context) error { return s.Read(ctx, driver.Tx.CheckFeed) }

// Page is a run of change records, in the order of commits.
type Page struct {
	// Records are the caller's to keep. There may be none.
	Records []lcr.Record
	// Through is the position to go on from: every transaction up to this SCN has
	// now been given whole. Records past it belong to a transaction that the next
	// page continues.
	Through int64
}

// Changes passes to each the records of every transaction committed after the
// SCN since, whoever made it, and returns the position reached. It gives only
// records of the layers, or with EveryLayer of all; a renamed layer stays among
// them. No transaction is open while each runs.
//
// A user who may not write gets what has been captured by those who may.
func (s *Store) Changes(ctx context.Context, since int64, layers []string, each func(Page) error) (int64, error) {
	if err := s.captureFor(ctx, layers); err != nil {
		return since, err
	}
	return readFeed(ctx, since, layers, func(look func(driver.Tx) error) error { return s.Read(ctx, look) }, each)
}

// Position returns the SCN of the latest transaction.
func (s *Store) Position(ctx context.Context) (scn int64, err error) {
	if err := s.captureFor(ctx, nil); err != nil {
		return 0, err
	}
	err = s.Read(ctx, func(conn driver.Tx) error {
		p, err := readProgress(ctx, conn)
		scn = p.scn
		return err
	})
	return scn, err
}

func (s *Store) captureFor(ctx context.Context, layers []string) error {
	if err := s.survey(ctx, layers); err != nil {
		return err
	}
	if err := s.capture(ctx, false); !errors.Is(err, driver.ErrReadOnly) {
		return err
	}
	return nil
}

// survey has the log hear of what plain SQL has done to the layers' columns or
// triggers. It refuses a layer that the user may not read.
func (s *Store) survey(ctx context.Context, layers []string) error {
	names, err := s.Names(ctx)
	for _, name := range names {
		if !lists(layers, name) {
			continue
		}
		snapshot, err := s.SnapshotAsIs(ctx, name)
		if errors.Is(err, ErrDenied) {
			return err
		} else if err != nil {
			continue // it has just gone, or is broken: its records are still good
		}
		l := snapshot.Layers[0]
		if snapshot.Close(); l.inspection.Restricted {
			return fmt.Errorf("%w: the changes of %s are only for a role that may read all its rows", ErrDenied, name)
		} else if l.hasDrifted() || !l.inspection.Watched || l.inspection.Outdated && l.format == Format {
			if err := s.catchUp(ctx, name); err != nil && !errors.Is(err, driver.ErrBusy) && !errors.Is(err, driver.ErrReadOnly) {
				return err
			}
		}
	}
	return err
}

// feedPoll is how often AwaitChanges looks. A notification from a trigger would
// make all writers of the database commit one at a time.
const feedPoll = 20 * time.Millisecond

// AwaitChanges returns when there may be records after a position, or after a
// second, since some changes show only when Changes looks for them.
func (s *Store) AwaitChanges(ctx context.Context, since int64) error {
	for start, mayCapture := time.Now(), true; time.Since(start) < time.Second; {
		if err := sleep.For(ctx, feedPoll); err != nil {
			return err
		}
		var news, uncaptured bool
		err := s.Read(ctx, func(conn driver.Tx) error {
			if err := conn.CheckFeed(); err != nil {
				return err
			}
			rows, err := conn.Query(ctx, driver.Fields("i"), fmt.Sprintf(
				"select scn from cartouche_capture where scn <> $1 or exists (select 1 from cartouche_changes where %s)", conn.Uncaptured()), since)
			if err == nil && rows.Len() > 0 {
				news = rows.Columns[0].Ints[0] != since
				uncaptured = !news
			}
			return err
		})
		if uncaptured && mayCapture { // which is no news to a user who may not write
			if err = s.capture(ctx, false); errors.Is(err, driver.ErrReadOnly) {
				err, mayCapture = nil, false
			}
			news = mayCapture
		}
		if err != nil || news {
			return err
		}
	}
	return nil
}

// header is a row of cartouche_records, but for the block itself. Until it is
// captured, a block that a transaction wrote has no SCN, and its entry's id for a place.
type header struct {
	scn, lastSCN, place int64
	layers              []string
}

func insertBlock(ctx context.Context, conn driver.Tx, h header, committed time.Time, data []byte) error {
	layers, _ := json.Marshal(h.layers) // strings always marshal
	return conn.Exec(ctx, "insert into cartouche_records values ($1, $2, $3, $4, 0, $5, '', $6)",
		h.lastSCN, h.place, h.scn, string(layers), max(0, committed.UnixMicro()), data)
}

// feedReader goes through the blocks, which never change once they have an SCN.
type feedReader struct {
	layers []string
	// through is the position reached, and head the one to reach. The last block
	// read has the key lastSCN and place.
	through, head  int64
	lastSCN, place int64
}

const (
	pageBlocks = 500
	pageBytes  = 2 << 20
)

func readFeed(ctx context.Context, since int64, layers []string, read func(func(driver.Tx) error) error, each func(Page) error) (int64, error) {
	f := feedReader{layers: slices.Clone(layers), through: since, head: -1}
	for f.head < 0 || f.through < f.head {
		var page Page
		if err := read(func(conn driver.Tx) (err error) { page, err = f.next(ctx, conn); return err }); err != nil {
			return f.through, err
		}
		if len(page.Records) > 0 || page.Through > f.through {
			if err := each(page); err != nil {
				return f.through, err
			}
		}
		f.through = page.Through
	}
	return f.through, nil
}

func (f *feedReader) next(ctx context.Context, conn driver.Tx) (page Page, err error) {
	p, err := readProgress(ctx, conn)
	if err != nil {
		return page, err
	}
	if f.head < 0 {
		if f.through == Oldest {
			f.through = p.horizon
		}
		f.head, f.lastSCN, f.place = p.scn, f.through+1, -1
	}
	page.Through = f.head
	if err := p.check(f.through); err != nil || f.through == f.head {
		return page, err
	}
	const after = "from cartouche_records where (last_scn, place) > (cast($1 as bigint), cast($2 as bigint)) and last_scn <= $3 order by last_scn, place limit "
	headers, err := conn.Query(ctx, driver.Fields("iiiti"), fmt.Sprint("select last_scn, place, scn, layers, cast(length(data) as bigint) ", after, pageBlocks+1), f.lastSCN, f.place, f.head)
	if err != nil {
		return page, err
	}
	// Pass over the blocks of other layers, and then take a run.
	n, size := 0, int64(0)
	for row, c := 0, headers.Columns; row < headers.Len(); row++ {
		wanted := f.wants(c[3].BytesAt(row))
		if row == pageBlocks || size > pageBytes || n > 0 && !wanted && c[4].Ints[row] > pageBytes/16 {
			page.Through = c[2].Ints[row] - 1
			break
		}
		if wanted || n > 0 {
			n, size = n+1, size+c[4].Ints[row]
		} else {
			f.lastSCN, f.place = c[0].Ints[row], c[1].Ints[row]
		}
	}
	if page.Through = max(page.Through, f.through); n == 0 {
		return page, nil
	}
	blocks, err := conn.Query(ctx, driver.Fields("iiiitb"), fmt.Sprint("select last_scn, place, transaction_id, committed_at, origin, data ", after, n), f.lastSCN, f.place, f.head)
	page.Records = make([]lcr.Record, 0, min(size/64, 1<<15)) // enough for most
	for row := 0; err == nil && row < blocks.Len(); row++ {
		c, start := blocks.Columns, len(page.Records)
		if page.Records, err = lcr.ReadBlock(page.Records, c[5].BytesAt(row)); err != nil {
			break
		}
		f.lastSCN, f.place = c[0].Ints[row], c[1].Ints[row]
		page.Records = f.keep(page.Records, start, lcr.Record{SCN: f.lastSCN, Transaction: c[2].Ints[row],
			Time: time.UnixMicro(c[3].Ints[row]).UTC(), Origin: string(c[4].BytesAt(row))})
	}
	return page, err
}

// check fails for a position that the feed cannot go on from.
func (p progressOfCapture) check(position int64) error {
	switch {
	case position < p.horizon:
		return fmt.Errorf("%w: it starts after SCN %d, and the position is %d", ErrTrimmed, p.horizon, position)
	case position > p.scn:
		return fmt.Errorf("%w: it ends at SCN %d, and the position is %d", ErrAhead, p.scn, position)
	}
	return nil
}

func (f *feedReader) wants(list []byte) bool {
	var layers []string
	return json.Unmarshal(list, &layers) != nil || slices.ContainsFunc(layers, func(name string) bool { return lists(f.layers, name) })
}

// keep drops the unwanted records from start on. Those that a transaction wrote
// itself get from their block what was not known then.
func (f *feedReader) keep(records []lcr.Record, start int, block lcr.Record) []lcr.Record {
	kept := records[:start]
	for _, r := range records[start:] {
		if r.SCN == 0 {
			r.SCN, r.Transaction, r.Origin = block.SCN, block.Transaction, cmp.Or(r.Origin, block.Origin)
		}
		if r.Time.IsZero() {
			r.Time = block.Time
		}
		if r.Operation == lcr.Rename && lists(f.layers, r.From) {
			f.layers = append(f.layers, r.Layer)
		}
		if r.SCN > f.through && lists(f.layers, r.Layer) && (!r.IsTrace() || slices.Contains(f.layers, Traces)) {
			kept = append(kept, r)
		}
	}
	return kept
}
