// Package feed is a store's change feed. Triggers write entries, which are rows, to
// cartouche_changes. Capture turns those into change records, which are whole features,
// and keeps them in blocks in cartouche_records, from which readers take pages.
//
// It works in transactions that it is given, and sees a layer only as Tables.
package feed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"cartouche/layer/driver"
	"cartouche/lcr"
)

// Package layer passes these on, and says what they mean.
const (
	Oldest     = -1
	EveryLayer = "*"
	Traces     = "\ntraces"
)

// Errors that package feed passes on.
var (
	ErrTrimmed = errors.New("the change log no longer goes back that far")
	ErrAhead   = errors.New("the change log has not come that far")
)

// Includes reports whether a list of layers has one, by its name or by EveryLayer.
func Includes(layers []string, layer string) bool {
	return slices.Contains(layers, EveryLayer) || slices.Contains(layers, layer)
}

// Progress is how far capture has come: the one row of cartouche_capture.
type Progress struct {
	// SCN is the last one given out, and the records after Horizon are whole.
	SCN, Horizon int64
	// Place is above that of any block, and rises by about one for each record.
	Place int64
}

// ReadProgress fails with driver.ErrNoFeed if the store has no feed.
func ReadProgress(ctx context.Context, conn driver.Tx) (Progress, error) {
	if err := conn.CheckFeed(); err != nil {
		return Progress{}, err
	}
	rows, err := driver.All[Progress](ctx, conn, "select scn, horizon, place from cartouche_capture")
	if err != nil {
		return Progress{}, err
	}
	if len(rows) != 1 {
		return Progress{}, errors.New("cartouche_capture must have one row")
	}
	return rows[0], nil
}

// check fails for a position that the feed cannot go on from.
func (p Progress) check(position int64) error {
	switch {
	case position < p.Horizon:
		return fmt.Errorf("%w: it starts after SCN %d, and the position is %d", ErrTrimmed, p.Horizon, position)
	case position > p.SCN:
		return fmt.Errorf("%w: it ends at SCN %d, and the position is %d", ErrAhead, p.SCN, position)
	}
	return nil
}

// Poll reports whether there are records after a position or, failing that, entries to capture.
func Poll(ctx context.Context, conn driver.Tx, since int64) (records, entries bool, err error) {
	if err := conn.CheckFeed(); err != nil {
		return false, false, err
	}
	scn, found, err := driver.One[int64](ctx, conn, `select scn from cartouche_capture
		where scn <> $1 or exists (select 1 from cartouche_changes where `+conn.Uncaptured()+")", since)
	return found && scn != since, found && scn == since, err
}

// Page is a run of change records, in the order of commits.
type Page struct {
	// Records are the caller's to keep. There may be none.
	Records []lcr.Record
	// Through is the position to go on from: every transaction up to this SCN has
	// now been given whole. Records past it belong to a transaction that the next
	// page continues.
	Through int64
}

// Access runs look in a transaction.
type Access func(ctx context.Context, look func(driver.Tx) error) error

// Within returns the access that always gives one transaction.
func Within(conn driver.Tx) Access {
	return func(_ context.Context, look func(driver.Tx) error) error { return look(conn) }
}

// Read passes to each the captured records of some layers after a position, and returns the
// position reached. It uses access once for each page, and not while each runs.
func Read(ctx context.Context, access Access, since int64, layers []string, each func(Page) error) (int64, error) {
	c := cursor{layers: slices.Clone(layers), through: since, head: -1}
	for c.head < 0 || c.through < c.head {
		var page Page
		err := access(ctx, func(conn driver.Tx) (err error) {
			page, err = c.next(ctx, conn)
			return err
		})
		if err == nil && (len(page.Records) > 0 || page.Through > c.through) {
			err = each(page)
		}
		if err != nil {
			return c.through, err
		}
		c.through = page.Through
	}
	return c.through, nil
}

// cursor goes through the blocks, which never change once they have an SCN.
type cursor struct {
	layers []string
	// through is the position reached, and head the one to reach. The last block
	// read has the key lastSCN and place.
	through, head  int64
	lastSCN, place int64
}

// A page ends at so many blocks, or after so many bytes.
const (
	pageBlocks = 500
	pageBytes  = 2 << 20
)

// storedBlock is what a query has read of a row of cartouche_records.
type storedBlock struct {
	LastSCN, Place, SCN        int64
	Layers                     string // JSON
	TransactionID, CommittedAt int64
	Origin                     string
	Data                       []byte
	Bytes                      int64
}

// following reads some columns of the next n blocks.
func (c *cursor) following(ctx context.Context, conn driver.Tx, columns string, n int) ([]storedBlock, error) {
	return driver.All[storedBlock](ctx, conn, fmt.Sprintf(`select last_scn, place, %s from cartouche_records
		where (last_scn, place) > (cast($1 as bigint), cast($2 as bigint)) and last_scn <= $3
		order by last_scn, place limit %d`, columns, n), c.lastSCN, c.place, c.head)
}

func (c *cursor) next(ctx context.Context, conn driver.Tx) (page Page, err error) {
	p, err := ReadProgress(ctx, conn)
	if err != nil {
		return page, err
	}
	if c.head < 0 {
		if c.through == Oldest {
			c.through = p.Horizon
		}
		c.head, c.lastSCN, c.place = p.SCN, c.through+1, -1
	}
	page.Through = c.head
	if err := p.check(c.through); err != nil || c.through == c.head {
		return page, err
	}
	headers, err := c.following(ctx, conn, "scn, layers, cast(length(data) as bigint) bytes", pageBlocks+1)
	if err != nil {
		return page, err
	}
	// Pass over the blocks of other layers, and then take a run.
	n, size := 0, int64(0)
	for i, h := range headers {
		wanted := c.wants(h.Layers)
		if i == pageBlocks || size > pageBytes || n > 0 && !wanted && h.Bytes > pageBytes/16 {
			page.Through = h.SCN - 1
			break
		}
		if wanted || n > 0 {
			n, size = n+1, size+h.Bytes
		} else {
			c.lastSCN, c.place = h.LastSCN, h.Place
		}
	}
	page.Through = max(page.Through, c.through)
	if n == 0 {
		return page, nil
	}
	blocks, err := c.following(ctx, conn, "transaction_id, committed_at, origin, data", n)
	if err != nil {
		return page, err
	}
	page.Records = make([]lcr.Record, 0, min(size/64, 1<<15)) // enough for most
	for _, b := range blocks {
		start := len(page.Records)
		if page.Records, err = lcr.ReadBlock(page.Records, b.Data); err != nil {
			return page, err
		}
		c.lastSCN, c.place = b.LastSCN, b.Place
		page.Records = c.keep(page.Records, start, b)
	}
	return page, nil
}

func (c *cursor) wants(list string) bool {
	var layers []string
	return json.Unmarshal([]byte(list), &layers) != nil ||
		slices.ContainsFunc(layers, func(name string) bool { return Includes(c.layers, name) })
}

// keep drops the unwanted records from start on. Those that a transaction wrote
// itself get from their block what was not known then.
func (c *cursor) keep(records []lcr.Record, start int, b storedBlock) []lcr.Record {
	kept, committed := records[:start], time.UnixMicro(b.CommittedAt).UTC()
	for _, r := range records[start:] {
		if r.SCN == 0 {
			r.SCN, r.Transaction, r.Origin = b.LastSCN, b.TransactionID, cmp.Or(r.Origin, b.Origin)
		}
		if r.Time.IsZero() {
			r.Time = committed
		}
		if r.Operation == lcr.Rename && Includes(c.layers, r.From) {
			c.layers = append(c.layers, r.Layer)
		}
		if r.SCN > c.through && Includes(c.layers, r.Layer) && (!r.IsTrace() || slices.Contains(c.layers, Traces)) {
			kept = append(kept, r)
		}
	}
	return kept
}

// PresentName returns what a layer is called now, given its name at a reader's position.
// It captures nothing, so the transaction may have changed layers.
func PresentName(ctx context.Context, conn driver.Tx, name string, since int64) (string, error) {
	follow := func(from, to string) {
		if from == name {
			name = to
		}
	}
	type rename struct {
		ID           int64
		Announcement Announcement `db:"new_row,json"`
	}
	for {
		var err error
		since, err = Read(ctx, Within(conn), since, []string{name}, func(page Page) error {
			for _, r := range page.Records {
				if r.Operation == lcr.Rename {
					follow(r.From, r.Layer)
				}
			}
			return nil
		})
		if err != nil {
			return "", err
		}
		renames, err := driver.All[rename](ctx, conn, "select id, new_row from cartouche_changes where "+
			conn.Uncaptured()+" and part = $1 and operation = $2 order by id", layerPart, lcr.Rename.String())
		if err != nil {
			return "", fmt.Errorf("reading cartouche_changes: %w", err)
		}
		p, err := ReadProgress(ctx, conn)
		if err != nil {
			return "", err
		}
		if p.SCN != since { // another process has captured some meanwhile
			continue
		}
		for _, r := range renames {
			follow(r.Announcement.From, r.Announcement.Name)
		}
		return name, nil
	}
}
