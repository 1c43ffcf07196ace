// Package layer is the store. A layer is real tables, which plain SQL can read
// and write: its attributes, and the _sdolayer, _sdodim, _sdogeom and _sdoindex
// of Oracle's Spatial Data Cartridge. One change log, fed by triggers, keeps
// tiles and packs up to date with them.
//
// Reading goes through a Snapshot, and writing through a Tx.
package layer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"cartouche/index"
	"cartouche/layer/driver"
	"cartouche/layer/internal/packcache"
	"cartouche/layer/postgres"
	"cartouche/layer/sqlite"
	"cartouche/nls"
)

// Options adjust a Store.
type Options struct {
	// Cache is the folder for packs. The default is $CARTOUCHE_CACHE, or else
	// "cartouche" in the user's cache folder.
	Cache string
	// Notify hears what a user should know but that stops nothing.
	Notify func(message string)
}

// Store is a database of layers. It is safe for concurrent use.
type Store struct {
	db     driver.Database
	cache  packcache.Cache
	notify func(string)
	// upgraded says that the store was last seen in the present Format.
	upgraded atomic.Bool
	// edited has an *opened for each layer that Edit has changed, by name.
	edited sync.Map
}

// Open returns the store at a postgres:// URL or in an SQLite file. It touches
// neither until it is used, and only Begin creates anything.
func Open(location string, options Options) (*Store, error) {
	s := &Store{cache: packcache.New(options.Cache), notify: options.Notify}
	if s.notify == nil {
		s.notify = func(string) {}
	}
	var err error
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case scheme == "postgres" || scheme == "postgresql":
		s.db, err = postgres.Open(location)
	case isURL || strings.HasPrefix(location, "PG:") || strings.Contains(location, "dbname=") ||
		strings.Contains(location, "password="):
		err = errors.New("a store is a file's path or a URL like postgres://user@host/database")
	default:
		s.db, err = sqlite.Open(location)
	}
	if err != nil {
		return nil, err
	}
	s.db.OnWait(s.notify)
	return s, nil
}

// Close releases the store's connections.
func (s *Store) Close() { s.db.Close() }

// Location names the store, without any password.
func (s *Store) Location() string { return s.db.Location() }

// Occupies reports whether a path is that of an embedded store, or of its journal.
func (s *Store) Occupies(path string) bool {
	for _, journal := range [...]string{"-wal", "-shm", "-journal"} {
		path = strings.TrimSuffix(path, journal)
	}
	target, err := os.Stat(path)
	if err != nil {
		return false
	}
	store, err := os.Stat(s.Location())
	return err == nil && os.SameFile(target, store)
}

// Database returns the store's database, for packages that keep tables of their
// own in it.
func (s *Store) Database() driver.Database { return s.db }

// Notify passes on what a user should know but that stops nothing.
func (s *Store) Notify(message string) { s.notify(message) }

// Read runs look on one snapshot of the database.
func (s *Store) Read(ctx context.Context, look func(driver.Tx) error) error {
	conn, err := s.read(ctx)
	if err != nil {
		return err
	}
	defer conn.Rollback()
	return look(conn)
}

// readWith returns what look finds in one snapshot of the database.
func readWith[T any](ctx context.Context, s *Store, look func(context.Context, driver.Tx) (T, error)) (found T, err error) {
	err = s.Read(ctx, func(conn driver.Tx) error {
		found, err = look(ctx, conn)
		return err
	})
	return found, err
}

// Names lists the layers.
func (s *Store) Names(ctx context.Context) ([]string, error) { return readWith(ctx, s, layerNames) }

func (s *Store) read(ctx context.Context) (driver.Tx, error) {
	conn, err := s.db.Begin(ctx, driver.Read)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &NoStoreError{nls.Errorf(nls.NoStore, s.Location())}
	}
	return conn, err
}

// Snapshot is some layers at one moment. It is for one goroutine at a time, but
// the views it gives are for any number.
type Snapshot struct {
	// Layers are in the order they were asked for.
	Layers []*Layer
	*session
}

// session is what the layers of one transaction share.
type session struct {
	store *Store
	conn  driver.Tx
	// stable says that conn sees one snapshot, which other connections can share.
	stable bool
	// borrowed says that conn is another session's, which ends it.
	borrowed bool
	packs    []*index.Pack
	// altered says that the transaction has changed a layer unseen by the triggers.
	altered bool
	// verbatim says that the values being written are another store's. See LoadCopy.
	verbatim bool
	// untidy has the layers whose log is due for a capture, once this has committed.
	untidy []int64
}

// Conn returns the database's transaction, for packages that keep tables of
// their own in the store. Do not commit it.
func (s *session) Conn() driver.Tx { return s.conn }

// LayerNames lists the layers as the transaction sees them.
func (s *session) LayerNames(ctx context.Context) ([]string, error) { return layerNames(ctx, s.conn) }

// Store returns the store that the transaction is on.
func (s *session) Store() *Store { return s.store }

// Close ends the transaction. Its views must not be used afterwards.
func (s *session) Close() {
	if !s.borrowed {
		s.conn.Rollback()
	}
	for _, pack := range s.packs {
		pack.Close()
	}
	s.packs = nil
}

// Snapshot opens layers for reading. If plain SQL has changed them, it first
// brings their tiles up to date, unless that would mean waiting or the user may
// not write, or the store has an earlier format; the answers are the same either way.
func (s *Store) Snapshot(ctx context.Context, names ...string) (*Snapshot, error) {
	for try := 0; ; try++ {
		snapshot, err := s.snapshot(ctx, names)
		if errors.Is(err, driver.ErrMoved) && try < 10 {
			continue
		}
		if err != nil {
			return nil, err
		}
		behind := slices.DeleteFunc(slices.Clone(snapshot.Layers), func(l *Layer) bool {
			return !l.isBehind() || l.format < Format
		})
		if len(behind) == 0 || try > 0 {
			return snapshot, nil
		}
		snapshot.Close()
		for _, l := range behind {
			err := s.catchUp(ctx, l.Name)
			if err != nil && !errors.Is(err, driver.ErrBusy) && !errors.Is(err, driver.ErrReadOnly) && ctx.Err() == nil {
				s.notify(fmt.Sprintf("the tiles of %s are behind its rows, which costs time only: %v", l.Name, err))
			}
		}
	}
}

// SnapshotAsIs opens the layer of exactly this name, and writes nothing. If there is
// none, its error suggests no other.
func (s *Store) SnapshotAsIs(ctx context.Context, name string) (snapshot *Snapshot, err error) {
	for range 10 {
		if snapshot, err = s.snapshot(ctx, []string{name}); !errors.Is(err, driver.ErrMoved) {
			break
		}
	}
	if err == nil && snapshot.Layers[0].Name != name {
		snapshot.Close()
		return nil, NoSuchLayer(name)
	}
	if IsNotFound(err) {
		err = NoSuchLayer(name)
	}
	return snapshot, err
}

func (s *Store) snapshot(ctx context.Context, names []string) (*Snapshot, error) {
	conn, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{session: &session{store: s, conn: conn, stable: true}}
	for i, name := range names {
		var l *Layer
		if first := slices.Index(names, name); first < i {
			l = snapshot.Layers[first]
		} else if l, err = snapshot.open(ctx, name, true); err != nil {
			snapshot.Close()
			return nil, err
		}
		snapshot.Layers = append(snapshot.Layers, l)
	}
	return snapshot, nil
}

func (s *Store) catchUp(ctx context.Context, name string) error {
	if err := s.Upgrade(ctx); err != nil {
		return err
	}
	conn, err := s.db.Begin(ctx, driver.WriteIfFree)
	if err != nil {
		return err
	}
	work := &session{store: s, conn: conn}
	defer work.Close()
	if err := conn.Lock(ctx, name); err != nil {
		return err
	}
	l, err := work.open(ctx, name, false)
	if err == nil {
		err = l.catchUp(ctx)
	}
	if err != nil {
		return err
	}
	return work.commit(ctx)
}

// commit ends the transaction, and then sees to the logs that it has filled.
func (s *session) commit(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// An interrupted commit would leave it unknown whether anything changed.
	if err := s.conn.Commit(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	for _, id := range s.untidy {
		s.store.tidy(ctx, id)
	}
	return nil
}
