package layer

import (
	"context"
	"fmt"
	"time"

	"cartouche/layer/driver"
)

// trim removes the blocks that neither a registered reader nor keptRecords holds.
func (r *round) trim(ctx context.Context) error {
	if r.place <= keptRecords {
		return nil
	}
	rows, err := r.conn.Query(ctx, driver.Fields("i"), fmt.Sprintf(`select scn from cartouche_records where last_scn > $1
		and (place >= $2 or last_scn >= %d or last_scn > (select min(scn) from cartouche_readers)) order by last_scn, place limit 1`, r.scn),
		r.horizon, r.place-keptRecords)
	if err != nil || rows.Len() == 0 || rows.Columns[0].Ints[0]-1 <= r.horizon {
		return err
	}
	oldest := r.horizon
	r.horizon = rows.Columns[0].Ints[0] - 1
	if slowest, err := r.conn.Query(ctx, driver.Fields("i"), "select min(scn) from cartouche_readers"); err != nil {
		return err
	} else if c := slowest.Columns[0]; !c.IsNull(0) { // transactions with no records may lie between it and that block
		r.horizon = max(oldest, min(r.horizon, c.Ints[0]))
	}
	return r.conn.Exec(ctx, "delete from cartouche_records where last_scn > $1 and last_scn <= $2", oldest, r.horizon)
}

// tidyEvery is how many entries a layer's log gains between the captures that
// nobody asks for. Entries are trimmed only once they are captured.
const tidyEvery = keptEntries / 2

// tidy captures and then trims a layer's log. It is never needed for an answer,
// so it gives up without a word.
func (s *Store) tidy(ctx context.Context, id int64) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	if s.capture(ctx, true) != nil {
		return
	}
	conn, err := s.db.Begin(ctx, driver.WriteIfFree)
	if err != nil {
		return
	}
	defer conn.Rollback()
	if trimEntries(ctx, conn, id, fmt.Sprintf("(select min(scn) from cartouche_states where layer_id = %d)", id)) == nil {
		_ = conn.Commit(ctx)
	}
}

// sweptEntries is how many entries that nobody has numbered make a layer worth a Sweep.
const sweptEntries = 20_000

// Sweep catches up with layers that plain SQL edits and no query reads, whose log would
// otherwise never be trimmed. No answer depends on it, so it gives up without a word.
func (s *Store) Sweep(ctx context.Context) {
	names, _ := s.behind(ctx, sweptEntries)
	for _, name := range names {
		_ = s.catchUp(ctx, name)
	}
}

// trimEntries removes a layer's captured entries up to one of its own states.
func trimEntries(ctx context.Context, conn driver.Tx, id int64, scn any) error {
	return conn.Exec(ctx, fmt.Sprintf("delete from cartouche_changes where layer_id = %d and scn <= %v and not (%s)", id, scn, conn.Uncaptured()))
}
