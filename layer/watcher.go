package layer

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/layer/driver"
	"cartouche/sdo"
)

const (
	// patience is how long an outdated layer is served while its successor is
	// made. After that, requests wait.
	patience = 400 * time.Millisecond
	// A layer that is not asked for is polled no more after dozeAfter, and its
	// pack is let go after retireAfter.
	dozeAfter   = 10 * time.Second
	retireAfter = 10 * time.Minute
	// openTimeout ends a wait for a lock or on a dead connection, to try afresh.
	openTimeout = 20 * time.Second
	// A server leaves up to loosePending log entries for others to number, so
	// that it seldom competes with plain SQL for the right to write.
	loosePending = 100
)

var errRetired = errors.New("the watcher has ended")

// watcher follows one layer, on a goroutine of its own, so that a lock or a
// rebuild holds up no other layer. Each look at the database is a round.
type watcher struct {
	live *Live
	name string
	wake chan struct{}

	mu      sync.Mutex
	current *Layer // nil if there is a failure
	failure error
	used    bool
	// Requests wait until the round they want is done. ended is closed, and
	// replaced, at the end of each round.
	started, done, wanted int64
	ended                 chan struct{}
}

func newWatcher(live *Live, name string) *watcher {
	return &watcher{live: live, name: name, wake: make(chan struct{}, 1), wanted: 1, ended: make(chan struct{})}
}

func (w *watcher) acquire(ctx context.Context) (*Layer, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.used = true
	for wanted := w.wanted; w.done < wanted && w.failure != errRetired; {
		if w.started < wanted {
			select {
			case w.wake <- struct{}{}:
			default:
			}
		}
		ended := w.ended
		w.mu.Unlock()
		select {
		case <-ended:
		case <-ctx.Done():
		}
		if w.mu.Lock(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if w.current != nil {
		w.current.shared.holders.Add(1)
	}
	return w.current, w.failure
}

// invalidate makes requests wait for a round that starts after now.
func (w *watcher) invalidate() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wanted = w.started + 1
}

func (w *watcher) run() {
	defer w.retire()
	lastUsed, lastSeen := time.Now(), time.Now()
	for {
		w.mu.Lock()
		w.started++
		if w.used {
			w.used, lastUsed = false, time.Now()
		}
		w.mu.Unlock()

		var next *Layer
		err := driver.ErrMoved // which a standby can say at any point
		for try := 0; try < 5 && errors.Is(err, driver.ErrMoved); try++ {
			err = parallel.Protect(func() (err error) { next, err = w.look(w.live.ctx); return err })
		}
		if err == nil {
			lastSeen = time.Now()
		} else if err = classify(err); errors.Is(err, ErrUnavailable) && w.current != nil && !w.current.shared.damaged.Load() &&
			(time.Since(lastSeen) < 2*pollInterval+patience || w.live.Err() != nil) {
			next, err = w.current, nil // an outage, which the catalogue's poll puts a limit to
		}
		w.publish(next, err)

		// Without a pack that edits can lie over, each round reads the whole layer.
		pause, dozing := pollInterval, time.Since(lastUsed) > dozeAfter
		if next == nil || !next.mayCache() {
			dozing = true
			select {
			case <-time.After(pollInterval):
			case <-w.wake:
				continue
			}
		}
		if dozing {
			pause = retireAfter
			w.invalidate()
		}
		select {
		case <-w.wake:
		case <-w.live.ctx.Done():
			return
		case <-time.After(pause):
			if dozing {
				return
			}
		}
	}
}

func (w *watcher) publish(next *Layer, failure error) {
	w.mu.Lock()
	last := w.current
	w.current, w.failure, w.done = next, failure, w.started
	close(w.ended)
	w.ended = make(chan struct{})
	w.mu.Unlock()
	if last != nil && last != next {
		last.Release()
	}
}

func (w *watcher) retire() {
	w.live.mu.Lock()
	delete(w.live.watchers, w.name)
	w.live.mu.Unlock()
	w.publish(nil, errRetired)
}

// version tells a layer's states apart, whoever changed it.
type version struct {
	token, layout, crs  string
	watched, restricted bool
	// pending counts the log entries with no SCN, and latest is the last of them.
	pending, latest int64
}

func (l *Layer) version(ctx context.Context) (version, error) {
	v := version{token: l.token, layout: l.inspection.Layout, crs: l.Schema.CRS, watched: l.inspection.Watched, restricted: l.inspection.Restricted}
	for _, field := range l.Schema.Fields {
		v.layout += "\x00" + field.Name + "\x00" + field.Type.String()
	}
	if !l.pending {
		return v, nil
	}
	rows, err := l.conn.Query(ctx, driver.Fields("ii"), "select count(*), max(id) from cartouche_changes where layer_id = $1 and scn is null", l.id)
	if err == nil {
		v.pending, v.latest = rows.Columns[0].Ints[0], rows.Columns[1].Ints[0]
	}
	return v, err
}

// settledSnapshot opens one layer as it is, and writes nothing.
func (s *Store) settledSnapshot(ctx context.Context, name string) (snapshot *Snapshot, err error) {
	for range 10 {
		if snapshot, err = s.snapshot(ctx, []string{name}); !errors.Is(err, driver.ErrMoved) {
			break
		}
	}
	if err == nil && snapshot.Layers[0].Name != name {
		snapshot.Close()
		return nil, notFound(name, nil)
	}
	if IsNotFound(err) {
		err = notFound(name, nil)
	}
	return snapshot, err
}

// look returns the current layer if nothing has changed, and else its successor.
func (w *watcher) look(ctx context.Context) (*Layer, error) {
	store, last, round := w.live.store, w.current, w.started
	opening, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	snapshot, err := store.settledSnapshot(opening, w.name)
	if err != nil && opening.Err() != nil && ctx.Err() == nil {
		return w.look(ctx)
	}
	if err != nil {
		return nil, err
	}
	defer func() { snapshot.Close() }()
	now, err := snapshot.Layers[0].version(ctx)
	if err != nil {
		return nil, err
	}
	if last != nil && last.isSound() && now == last.shared.version && last.mayCache() {
		return last, nil
	}
	defer time.AfterFunc(patience, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.wanted = max(w.wanted, round)
	}).Stop()
	if now.pending > loosePending || !now.watched {
		snapshot.Close()
		caughtUp, err := store.Snapshot(ctx, w.name)
		if err != nil {
			return nil, err
		}
		snapshot = caughtUp
	}
	return w.share(ctx, snapshot.Layers[0], last)
}

// share makes of a snapshot's layer one that outlives the transaction.
func (w *watcher) share(ctx context.Context, l, last *Layer) (*Layer, error) {
	now, err := l.version(ctx)
	if err != nil {
		return nil, err
	}
	s := &shared{watcher: w, version: now}
	s.holders.Store(1)
	if last != nil && !last.shared.damaged.Load() && l.mayCache() && hasAll(last.Schema.Fields, l.Schema.Fields) {
		pack, changed, err := l.sincePack(ctx, last.shared.pack.Pack)
		if err != nil {
			return nil, err
		}
		if pack != nil && l.isLight(changed) {
			if s.view, err = l.overlay(ctx, pack, changed); err != nil {
				return nil, err
			}
			s.pack = last.shared.pack
			s.pack.holders.Add(1)
		}
	}
	if s.pack == nil {
		if s.view, s.pack, err = l.wholeView(ctx); err != nil {
			return nil, err
		}
	}
	next := *l
	next.session, next.shared = &session{store: l.store}, s
	return &next, nil
}

// wholeView returns a view of every field, and takes its pack from the transaction.
func (l *Layer) wholeView(ctx context.Context) (view *index.View, held *heldPack, err error) {
	var need sdo.Need
	for _, field := range l.Schema.Fields {
		need.Fields = append(need.Fields, field.Name)
	}
	file, _ := os.Stat(l.store.cache.path(l))
	err = index.Retry([]sdo.Source{l}, func() (err error) {
		var origin index.Origin
		if view, origin, err = l.View(ctx, need); err == nil {
			if origin == index.FromTables {
				file, _ = os.Stat(l.store.cache.path(l))
			}
			l.packs[len(l.packs)-1].Verify()
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	held = &heldPack{Pack: l.packs[len(l.packs)-1], path: l.store.cache.path(l)}
	held.file.Store(&file)
	if held.Stamp.Token == "" { // made outside the cache
		if held.Stamp, err = l.stamp(ctx); err != nil {
			return nil, nil, err
		}
	}
	l.packs = l.packs[:len(l.packs)-1]
	held.holders.Store(1)
	return view, held, nil
}
