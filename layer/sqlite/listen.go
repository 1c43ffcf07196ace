package sqlite

import (
	"context"
	"time"

	"cartouche/layer/driver"
)

// Listen calls heard with "" at first and soon after each commit by any process,
// until ctx ends, the database is closed or the file is replaced or cannot be read. SQLite has no
// channels. Each look costs a few microseconds, and reads nothing from the disk.
func (d *Database) Listen(ctx context.Context, _ string, heard func(payload string)) error {
	ctx, cancel := d.closed.Within(ctx)
	defer cancel()
	conn, err := d.connect(driver.WriteIfFree)
	if err != nil {
		return err
	}
	defer d.discard(conn)
	conn.SetInterrupt(ctx)
	if err := conn.BusyTimeout(time.Second); err != nil {
		return err
	}
	statement, _, err := conn.Prepare("pragma data_version")
	if err != nil {
		return err
	}
	defer statement.Close()
	ticks := time.NewTicker(5 * time.Millisecond)
	defer ticks.Stop()
	for last, looks := int64(-1), 0; ctx.Err() == nil; <-ticks.C {
		if !statement.Step() {
			return statement.Err()
		}
		version := statement.ColumnInt64(0)
		if err := statement.Reset(); err != nil {
			return err
		}
		if looks%10 == 0 { // a stale connection would hear nothing, and keep others from the new file
			if err := d.checkFiles(conn); err != nil {
				return err
			}
		}
		looks++
		if version != last {
			last = version
			heard("")
		}
	}
	return ctx.Err()
}
