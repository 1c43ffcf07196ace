package layer

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"cartouche/index"
	"cartouche/layer/driver"
	"cartouche/layer/internal/feed"
	"cartouche/sdo"
)

// The change log, cartouche_changes, gets an entry from a trigger for every row
// that changes. On PostgreSQL the order of its ids is not the order of commits,
// so an entry starts with no system change number (SCN). Whoever next catches up
// gives all committed entries of the layer one new SCN, under the layer's lock,
// and records that state in cartouche_states with a random token. Tokens tell
// two histories of a restored or copied database apart; numbers would repeat.

// bulkOperation is an entry that stands for all gids from old_gid to new_gid.
const bulkOperation = "load"

// keptEntries is how much of a layer's log stays for packs to catch up from.
const keptEntries = 100_000

// passedThrough reports whether the layer once had a pack's state, and its log
// still goes back that far.
func (l *Layer) passedThrough(ctx context.Context, stamp index.Stamp) (bool, error) {
	if stamp.SCN == l.scn {
		return stamp.Token == l.token, nil
	}
	return driver.Any(ctx, l.conn, "select 1 from cartouche_states where layer_id = $1 and scn = $2 and token = $3",
		l.id, stamp.SCN, stamp.Token)
}

// changedSince returns the gids with entries after a state, or with no SCN yet.
func (l *Layer) changedSince(ctx context.Context, scn int64) ([]gidRange, error) {
	var conditions []string
	if scn < l.scn {
		conditions = append(conditions, fmt.Sprint("scn > ", scn))
	}
	if l.pending {
		conditions = append(conditions, "scn is null")
	}
	var changed []gidRange
	for _, condition := range conditions {
		entries, err := driver.Columns[feed.Entries](ctx, l.conn,
			"select operation, old_gid, new_gid from cartouche_changes where layer_id = $1 and "+condition, l.id)
		if err != nil {
			return nil, err
		}
		for row := range entries.Operation.Len() {
			if string(entries.Operation.BytesAt(row)) == bulkOperation {
				changed = append(changed, gidRange{entries.OldGID.Ints[row], entries.NewGID.Ints[row]})
				continue
			}
			for _, gids := range [...]*sdo.Column{&entries.OldGID, &entries.NewGID} {
				if !gids.IsNull(row) {
					changed = append(changed, gidRange{gids.Ints[row], gids.Ints[row]})
				}
			}
		}
	}
	return mergeRanges(changed), nil
}

// mergeRanges sorts ranges and joins those that overlap or adjoin.
func mergeRanges(ranges []gidRange) []gidRange {
	slices.SortFunc(ranges, func(a, b gidRange) int { return cmp.Compare(a[0], b[0]) })
	merged := ranges[:min(1, len(ranges))]
	for _, r := range ranges {
		if last := &merged[len(merged)-1]; r[0] <= last[1] || r[0]-1 == last[1] {
			last[1] = max(last[1], r[1])
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// catchUp numbers the pending entries and brings the tiles up to date with
// them. It also mends missing triggers, and follows a change of _sdolayer or
// _sdodim. The caller holds the layer's lock.
func (l *Layer) catchUp(ctx context.Context) error {
	if !l.isBehind() {
		return nil
	}
	unwatched := !l.inspection.Watched
	afresh := unwatched || !slices.Equal(l.announced.Columns, l.definition.Columns)
	l.definition.Marks = l.inspection.Marks
	if l.needsWatch() {
		if err := l.watch(ctx); err != nil {
			return err
		}
	}
	if unwatched || l.hasDrifted() {
		if err := l.announceDrift(ctx, unwatched); err != nil {
			return err
		}
	}
	entries, err := l.numberPending(ctx)
	if err != nil {
		return err
	}
	switch {
	case !l.HasGeometry():
	case unwatched || l.wanted != l.Tiling() || entries > max(2000, l.definition.Summary.Features/4):
		err = l.retileAll(ctx)
	default:
		err = l.retileChanged(ctx)
	}
	if err != nil {
		return err
	}
	l.definition.Exact = l.definition.Exact && entries == 0 && !unwatched
	return l.recordState(ctx, afresh)
}

// numberPending gives the pending entries the next SCN, and returns their count.
func (l *Layer) numberPending(ctx context.Context) (int64, error) {
	l.scn++
	if err := l.conn.Exec(ctx, "update cartouche_changes set scn = $1 where layer_id = $2 and scn is null",
		l.scn, l.id); err != nil {
		return 0, err
	}
	own := l.ownGIDs()
	type tally struct{ Entries, LastGID, Growth int64 }
	t, err := driver.Value[tally](ctx, l.conn, `select count(*) as entries,
		max(case when new_gid between $1 and $2 then new_gid end) as last_gid,
		sum(case when part = 'attributes' and operation = 'insert' then 1
			when part = 'attributes' and operation = 'delete' then -1 else 0 end) as growth
		from cartouche_changes where layer_id = $3 and scn = $4`, own[0], own[1], l.id, l.scn)
	if err != nil {
		return 0, err
	}
	l.addLogged(t.Entries)
	l.nextGID = max(l.nextGID, t.LastGID+1)
	l.definition.Summary.Features = max(0, l.definition.Summary.Features+t.Growth)
	return t.Entries, nil
}

func (l *Layer) addLogged(entries int64) {
	if l.logged/tidyEvery != (l.logged+entries)/tidyEvery {
		l.untidy = append(l.untidy, l.id)
	}
	l.logged += entries
}

func (l *Layer) ownGIDs() gidRange { return gidsOf(l.site) }

// recordState names the state of l.scn and trims the log. If the log does not
// lead up to the state, all earlier ones are forgotten, and their packs with them.
func (l *Layer) recordState(ctx context.Context, afresh bool) error {
	l.token = rand.Text()
	err := l.conn.Exec(ctx, "insert into cartouche_states values ($1, $2, $3, $4)", l.id, l.scn, l.logged, l.token)
	if err != nil {
		return err
	}
	oldest := l.scn
	if !afresh {
		oldest, err = driver.Value[int64](ctx, l.conn,
			"select scn from cartouche_states where layer_id = $1 and logged >= $2 order by scn limit 1",
			l.id, l.logged-keptEntries)
		if err != nil {
			return err
		}
	}
	if err := l.trim(ctx, oldest); err != nil {
		return err
	}
	if err := l.saveEntry(ctx); err != nil {
		return err
	}
	return l.refresh(ctx)
}

// trim forgets the states before oldest, and the entries that led up to it.
func (l *Layer) trim(ctx context.Context, oldest int64) error {
	if err := l.conn.Exec(ctx, "delete from cartouche_states where layer_id = $1 and scn < $2", l.id, oldest); err != nil {
		return err
	}
	return trimEntries(ctx, l.conn, l.id, oldest)
}
