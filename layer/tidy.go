package layer

import (
	"context"
	"fmt"
	"time"

	"cartouche/layer/driver"
)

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
	return conn.Exec(ctx, fmt.Sprintf("delete from cartouche_changes where layer_id = %d and scn <= %v and not (%s)",
		id, scn, conn.Uncaptured()))
}
