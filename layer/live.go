package layer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cartouche/layer/driver"
)

const (
	// pollInterval is how often Live asks the database what has changed.
	pollInterval = 250 * time.Millisecond
	// pollTimeout bounds one reading of the catalogue.
	pollTimeout = 5 * time.Second
	// outageGrace is how long what was last seen is served without the database.
	outageGrace = time.Minute
	// maxWriters, of each Patience, leaves connections for polls while writers wait for locks.
	maxWriters = 3
)

// ErrUnavailable means that the database does not answer.
var ErrUnavailable = errors.New("the database is unavailable")

// Live keeps a store's layers ready for a server: any number of goroutines can
// query them with no visit to the database, and a change by any process shows
// within a second. It holds no transaction between polls.
type Live struct {
	store   *Store
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	writers, hastyWriters chan struct{}
	// opened has the layers that have been edited, by name.
	opened sync.Map

	polling   sync.Mutex
	catalogue atomic.Pointer[catalogue]

	mu       sync.RWMutex
	watchers map[string]*watcher
}

// catalogue is what one poll found. It does not change.
type catalogue struct {
	names  []string
	tokens map[string]*Token // by hash
	seen   time.Time
	// failure is why the latest poll failed, and refusal is set once that means
	// that nothing may be served.
	failure, refusal error
}

// Live starts following the store. Close it before the store.
func (s *Store) Live(ctx context.Context) (*Live, error) {
	first, err := s.readCatalogue(ctx)
	if err != nil {
		return nil, err
	}
	v := &Live{store: s, watchers: map[string]*watcher{},
		writers: make(chan struct{}, maxWriters), hastyWriters: make(chan struct{}, maxWriters)}
	v.ctx, v.stop = context.WithCancel(context.WithoutCancel(ctx))
	v.catalogue.Store(first)
	v.running.Go(func() {
		for ticks := time.Tick(pollInterval); ; v.poll() {
			select {
			case <-ticks:
			case <-v.ctx.Done():
				return
			}
		}
	})
	v.running.Go(func() {
		for ticks := time.Tick(sweepInterval); ; s.sweep(v.ctx) {
			select {
			case <-ticks:
			case <-v.ctx.Done():
				return
			}
		}
	})
	return v, nil
}

// Close stops following the store. Layers that are held stay good until released.
func (v *Live) Close() {
	v.mu.Lock()
	v.stop()
	v.mu.Unlock()
	v.running.Wait()
}

// Store returns the store that is followed.
func (v *Live) Store() *Store { return v.store }

func (s *Store) readCatalogue(ctx context.Context) (*catalogue, error) {
	conn, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Rollback()
	tokens, err := readTokens(ctx, conn)
	if err != nil {
		return nil, err
	}
	c := &catalogue{seen: time.Now(), tokens: map[string]*Token{}}
	for i := range tokens {
		c.tokens[tokens[i].hash] = &tokens[i]
	}
	c.names, err = layerNames(ctx, conn)
	return c, err
}

func (v *Live) poll() {
	v.polling.Lock()
	defer v.polling.Unlock()
	ctx, cancel := context.WithTimeout(v.ctx, pollTimeout)
	defer cancel()
	last := v.catalogue.Load()
	next, err := v.store.readCatalogue(ctx)
	if errors.Is(err, driver.ErrMoved) {
		next, err = v.store.readCatalogue(ctx)
	}
	switch {
	case v.ctx.Err() != nil:
		return
	case err != nil:
		next = new(*last)
		next.failure = classify(err)
		if !errors.Is(next.failure, ErrUnavailable) || time.Since(last.seen) > outageGrace {
			next.refusal = next.failure
		}
		if last.failure == nil {
			v.store.notify(next.failure.Error())
		}
	case last.failure != nil:
		v.store.notify("the database answers again")
	}
	v.catalogue.Store(next)
}

// classify marks as ErrUnavailable what is not the database's considered answer.
func classify(err error) error {
	if IsNotFound(err) || IsNoStore(err) || errors.Is(err, ErrDenied) || errors.Is(err, driver.ErrNoTable) {
		return err
	}
	if driver.IsDenied(err) { // at logging in
		return fmt.Errorf("%w: %w", ErrDenied, err)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// Err returns why the latest poll failed, or nil.
func (v *Live) Err() error { return v.catalogue.Load().failure }

// Names lists the layers in order. The caller must not change the list.
func (v *Live) Names() ([]string, error) {
	c := v.catalogue.Load()
	return c.names, c.refusal
}

// Acquire returns the layer of exactly this name as it is now. It does not
// change, is for any number of goroutines, and must be released. Its View has
// every field. The first call for a layer may have to build its pack.
func (v *Live) Acquire(ctx context.Context, name string) (*Layer, error) {
	for {
		w, err := v.watcher(name)
		if err != nil {
			return nil, err
		}
		l, err := w.acquire(ctx)
		if err == nil {
			if _, inPlace := l.shared.pack.written(); inPlace { // its checksums have to be tested again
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
func (v *Live) Peek(ctx context.Context, name string, look func(*Layer) error) error {
	v.mu.RLock()
	inUse := v.watchers[name] != nil
	v.mu.RUnlock()
	if inUse {
		l, err := v.Acquire(ctx, name)
		if err != nil {
			return err
		}
		defer l.Release()
		return look(l)
	}
	if err := v.check(name); err != nil {
		return err
	}
	snapshot, err := v.store.settledSnapshot(ctx, name)
	if err != nil {
		return classify(err)
	}
	defer snapshot.Close()
	return look(snapshot.Layers[0])
}

// check suggests no other name, which the caller's client may have no right to know.
func (v *Live) check(name string) error {
	names, err := v.Names()
	if _, found := slices.BinarySearch(names, name); err == nil && !found {
		return notFound(name, nil)
	}
	return err
}

func (v *Live) watcher(name string) (*watcher, error) {
	if err := v.check(name); err != nil {
		return nil, err
	}
	v.mu.RLock()
	w := v.watchers[name]
	v.mu.RUnlock()
	if w != nil {
		return w, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.ctx.Err() != nil {
		return nil, ErrUnavailable
	}
	if w = v.watchers[name]; w == nil {
		w = newWatcher(v, name)
		v.watchers[name] = w
		v.running.Go(w.run)
	}
	return w, nil
}

// Update is Store.Update for a change to the named layers, which may be new.
// The next Acquire shows it.
func (v *Live) Update(ctx context.Context, names []string, change func(*Tx) error) error {
	return v.write(ctx, v.writers, names, func() error { return v.store.Update(ctx, change) })
}

// write runs a transaction on some layers once it has a turn.
func (v *Live) write(ctx context.Context, turns chan struct{}, names []string, transact func() error) error {
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	err := transact()
	if err == nil {
		v.Changed(names...)
	} else if outage := v.Err(); outage != nil {
		err = errors.Join(err, outage)
	}
	return err
}

// Changed says that this process has just changed, made or dropped the layers,
// so that the next Acquire shows it.
func (v *Live) Changed(names ...string) {
	for _, name := range names {
		if v.check(name) != nil {
			v.poll()
		}
		v.mu.RLock()
		w := v.watchers[name]
		v.mu.RUnlock()
		if w != nil {
			w.invalidate()
		}
	}
}
