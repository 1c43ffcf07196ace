package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"cartouche/layer/driver"

	"github.com/ncruces/go-sqlite3"
)

// A connection keeps its files when they are removed, renamed or replaced, and SQLite would
// go on committing to what nobody else can see. So each transaction holds the connection's
// files against those at the path, and no connection to the new files is made beside one to the old.

var errReplaced = errors.New("the store's file was removed or replaced while it was in use: try again")

// files is a database and its write-ahead log. Either is nil if it does not exist.
type files struct{ main, log fs.FileInfo }

func filesAt(path string) (f files) {
	f.main, _ = os.Stat(path)
	f.log, _ = os.Stat(path + "-wal")
	return f
}

func isGone(then, now fs.FileInfo) bool { return then != nil && !os.SameFile(then, now) }

// isStale reports whether the connection has a file that is not among those now at its path.
func (c *connection) isStale(now files) bool {
	return isGone(c.files.main, now.main) || isGone(c.files.log, now.log)
}

// connect returns a connection to the present files, for release or discard.
func (d *Database) connect(access driver.Access) (*connection, error) {
	if conn, err := d.takeIdle(access); conn != nil || err != nil {
		return conn, err
	}
	return d.open(access)
}

func (d *Database) takeIdle(access driver.Access) (*connection, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.retireStale(); err != nil {
		return nil, err
	}
	for i, conn := range slices.Backward(d.idle) {
		if access == driver.Read || conn.mayWrite() {
			d.idle = slices.Delete(d.idle, i, i+1)
			d.busy = append(d.busy, conn)
			return conn, nil
		}
	}
	return nil, nil
}

// open makes a new connection. Only that of a Write creates the file.
func (d *Database) open(access driver.Access) (conn *connection, err error) {
	main, err := os.Stat(d.path) // first, so that a file that is replaced just now counts as stale
	switch {
	case access == driver.Write:
		conn, err = openWriter(d.path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
	case err != nil:
	case access == driver.Read:
		conn, err = openReader(d.path, sqlite3.OPEN_READWRITE, "")
	default:
		conn, err = openWriter(d.path, sqlite3.OPEN_READWRITE)
	}
	if err != nil {
		return nil, err
	}
	conn.files.main = main
	d.mu.Lock()
	defer d.mu.Unlock()
	d.busy = append(d.busy, conn)
	return conn, nil
}

// release keeps a connection for the next transaction.
func (d *Database) release(conn *connection) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.busy = slices.DeleteFunc(d.busy, func(other *connection) bool { return other == conn })
	d.idle = append(d.idle, conn)
}

// discard closes a connection, which may be nil.
func (d *Database) discard(conn *connection) {
	d.mu.Lock()
	d.busy = slices.DeleteFunc(d.busy, func(other *connection) bool { return other == conn })
	d.mu.Unlock()
	conn.close()
}

// checkFiles fails if a connection is stale, and otherwise notes which files it has.
// It must have read the database, since only that opens the log.
func (d *Database) checkFiles(conn *connection) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := filesAt(d.path)
	if now.main == nil || conn.isStale(now) {
		return errReplaced
	}
	conn.files, d.lastLog = now, now.log
	return nil
}

// retireStale closes the stale connections, or fails if one is still in use. The caller has d.mu.
func (d *Database) retireStale() error {
	if len(d.idle)+len(d.busy) == 0 {
		return nil
	}
	now := filesAt(d.path)
	isStale := func(conn *connection) bool { return conn.isStale(now) }
	if slices.ContainsFunc(d.busy, isStale) {
		return errReplaced
	}
	for _, conn := range d.idle {
		if !isStale(conn) {
			continue
		}
		// A log that the old file has left behind would be taken for the new one's, and corrupt it.
		// Its commits go to the old file, wherever that is, unless someone has written to it since.
		if conn.files.log != nil && !isGone(conn.files.log, now.log) && isUnchanged(d.lastLog, now.log) {
			conn.SetInterrupt(context.Background())
			_ = conn.BusyTimeout(time.Second)
			_, _, _ = conn.WALCheckpoint("main", sqlite3.CHECKPOINT_TRUNCATE)
		}
		conn.close()
	}
	d.idle = slices.DeleteFunc(d.idle, isStale)
	return nil
}

func isUnchanged(then, now fs.FileInfo) bool {
	return then != nil && now.ModTime().Equal(then.ModTime()) && now.Size() == then.Size()
}
