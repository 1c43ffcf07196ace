// Package live keeps a store's layers ready for a server: any number of goroutines
// can query them with no visit to the database, and a change by any process shows
// within a second.
package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cartouche/index"
	"cartouche/layer"
	"cartouche/layer/auth"
)

const (
	// pollInterval is how often a Store asks the database what has changed.
	pollInterval = 250 * time.Millisecond
	// sweepInterval is how often it looks for long logs that nobody reads.
	sweepInterval = 30 * time.Second
	// pollTimeout bounds one reading of the catalogue.
	pollTimeout = 5 * time.Second
	// outageGrace is how long what was last seen is served without the database.
	outageGrace = time.Minute
	// maxWriters, of each Patience, leaves connections for polls while writers wait for locks.
	maxWriters = 3
)

// ErrUnavailable means that the database does not answer.
var ErrUnavailable = errors.New("the database is unavailable")

// Store follows a layer.Store. It holds no transaction between polls.
type Store struct {
	store   *layer.Store
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	writers, hastyWriters chan struct{}

	polling   sync.Mutex
	catalogue atomic.Pointer[catalogue]

	mu       sync.RWMutex
	watchers map[string]*watcher
}

// catalogue is what one poll found. It does not change.
type catalogue struct {
	names  []string
	tokens auth.Keyring
	seen   time.Time
	// failure is why the latest poll failed, and refusal is set once that means
	// that nothing may be served.
	failure, refusal error
}

// Open starts following a store. Close it before the store.
func Open(ctx context.Context, store *layer.Store) (*Store, error) {
	first, err := readCatalogue(ctx, store)
	if err != nil {
		return nil, err
	}
	s := &Store{store: store, watchers: map[string]*watcher{},
		writers: make(chan struct{}, maxWriters), hastyWriters: make(chan struct{}, maxWriters)}
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.catalogue.Store(first)
	s.every(pollInterval, s.poll)
	s.every(sweepInterval, func() { store.Sweep(s.ctx) })
	return s, nil
}

// every starts doing work at intervals, until Close.
func (s *Store) every(interval time.Duration, work func()) {
	s.running.Go(func() {
		ticks := time.Tick(interval)
		for {
			select {
			case <-ticks:
				work()
			case <-s.ctx.Done():
				return
			}
		}
	})
}

// Close stops following the store. Layers that are held stay good until released.
func (s *Store) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
}

// Store returns the store that is followed.
func (s *Store) Store() *layer.Store { return s.store }

func readCatalogue(ctx context.Context, store *layer.Store) (*catalogue, error) {
	snapshot, err := store.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	c := &catalogue{seen: time.Now()}
	if c.tokens, err = auth.ReadKeyring(ctx, snapshot); err != nil {
		return nil, err
	}
	c.names, err = snapshot.LayerNames(ctx)
	return c, err
}

func (s *Store) poll() {
	s.polling.Lock()
	defer s.polling.Unlock()
	ctx, cancel := context.WithTimeout(s.ctx, pollTimeout)
	defer cancel()
	last := s.catalogue.Load()
	next, err := readCatalogue(ctx, s.store)
	if errors.Is(err, layer.ErrMoved) {
		next, err = readCatalogue(ctx, s.store)
	}
	switch {
	case s.ctx.Err() != nil:
		return
	case err != nil:
		next = new(*last)
		next.failure = classify(err)
		if !errors.Is(next.failure, ErrUnavailable) || time.Since(last.seen) > outageGrace {
			next.refusal = next.failure
		}
		if last.failure == nil {
			s.store.Notify(next.failure.Error())
		}
	case last.failure != nil:
		s.store.Notify("the database answers again")
	}
	s.catalogue.Store(next)
}

// classify marks as ErrUnavailable what is not the database's considered answer.
func classify(err error) error {
	if layer.IsNotFound(err) || layer.IsNoStore(err) || errors.Is(err, layer.ErrDenied) ||
		errors.Is(err, layer.ErrNoTable) {
		return err
	}
	if layer.IsDenied(err) { // at logging in
		return fmt.Errorf("%w: %w", layer.ErrDenied, err)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// Err returns why the latest poll failed, or nil.
func (s *Store) Err() error { return s.catalogue.Load().failure }

// Names lists the layers in order. The caller must not change the list.
func (s *Store) Names() ([]string, error) {
	c := s.catalogue.Load()
	return c.names, c.refusal
}

// HasTokens reports whether the store has any token.
func (s *Store) HasTokens() bool { return len(s.catalogue.Load().tokens) > 0 }

// Token returns the token with a secret, or nil if there is none or it has expired.
func (s *Store) Token(secret string) (*auth.Token, error) {
	c := s.catalogue.Load()
	if c.refusal != nil {
		return nil, c.refusal
	}
	return c.tokens.Find(secret), nil
}

// Acquire returns the layer of exactly this name as it is now. It does not
// change, is for any number of goroutines, and must be released. Its View has
// every field. The first call for a layer may have to build its pack.
func (s *Store) Acquire(ctx context.Context, name string) (*Layer, error) {
	for {
		w, err := s.watcher(name)
		if err != nil {
			return nil, err
		}
		l, err := w.acquire(ctx)
		if err == nil {
			if l.state.IsOverwritten() { // its checksums have to be tested again
				l.Release()
				w.invalidate()
				l, err = w.acquire(ctx)
			}
		}
		if err != errRetired {
			return l, err
		}
	}
}

// Peek is for reading a layer's schema or summary: unlike Acquire it builds no
// pack for a layer that is not in use. The layer is good only during look.
func (s *Store) Peek(ctx context.Context, name string, look func(index.Source) error) error {
	s.mu.RLock()
	inUse := s.watchers[name] != nil
	s.mu.RUnlock()
	if inUse {
		l, err := s.Acquire(ctx, name)
		if err != nil {
			return err
		}
		defer l.Release()
		return look(l)
	}
	if err := s.check(name); err != nil {
		return err
	}
	snapshot, err := s.store.SnapshotAsIs(ctx, name)
	if err != nil {
		return classify(err)
	}
	defer snapshot.Close()
	return look(snapshot.Layers[0])
}

// check suggests no other name, which the caller's client may have no right to know.
func (s *Store) check(name string) error {
	names, err := s.Names()
	if _, found := slices.BinarySearch(names, name); err == nil && !found {
		return layer.NoSuchLayer(name)
	}
	return err
}

func (s *Store) watcher(name string) (*watcher, error) {
	if err := s.check(name); err != nil {
		return nil, err
	}
	s.mu.RLock()
	w := s.watchers[name]
	s.mu.RUnlock()
	if w != nil {
		return w, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return nil, ErrUnavailable
	}
	w = s.watchers[name]
	if w == nil {
		w = newWatcher(s, name)
		s.watchers[name] = w
		s.running.Go(w.run)
	}
	return w, nil
}

// Update is layer.Store.Update for a change to the named layers, which may be new.
// The next Acquire shows it.
func (s *Store) Update(ctx context.Context, names []string, change func(*layer.Tx) error) error {
	return s.write(ctx, s.writers, names, func() error { return s.store.Update(ctx, change) })
}

// Edit is layer.Store.Edit, and the next Acquire shows the change. Hasty edits have
// connections of their own, so they never queue behind one that waits for a row.
func (s *Store) Edit(
	ctx context.Context, names []string, patience layer.Patience, change func(*layer.Tx, []*layer.Editor) error,
) error {
	turns := s.writers
	if patience == layer.Hasty {
		turns = s.hastyWriters
	}
	return s.write(ctx, turns, names, func() error { return s.store.Edit(ctx, names, patience, change) })
}

// write runs a transaction on some layers once it has a turn.
func (s *Store) write(ctx context.Context, turns chan struct{}, names []string, transact func() error) error {
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	err := transact()
	if err == nil {
		s.Changed(names...)
	} else if outage := s.Err(); outage != nil {
		err = errors.Join(err, outage)
	}
	return err
}

// Changed says that this process has just changed, made or dropped the layers,
// so that the next Acquire shows it.
func (s *Store) Changed(names ...string) {
	for _, name := range names {
		if s.check(name) != nil {
			s.poll()
		}
		s.mu.RLock()
		w := s.watchers[name]
		s.mu.RUnlock()
		if w != nil {
			w.invalidate()
		}
	}
}
