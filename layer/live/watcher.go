package live

import (
	"context"
	"errors"
	"sync"
	"time"

	"cartouche/internal/parallel"
	"cartouche/layer"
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
	live *Store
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

func newWatcher(live *Store, name string) *watcher {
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
		w.mu.Lock()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if w.current != nil {
		w.current.holders.Add(1)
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

		next, err := w.lookSteadily()
		if err == nil {
			lastSeen = time.Now()
		} else if w.ridesOut(err, lastSeen) {
			next, err = w.current, nil
		}
		w.publish(next, err)

		// Without a pack that edits can lie over, each round reads the whole layer.
		pause, dozing := pollInterval, time.Since(lastUsed) > dozeAfter
		if next == nil || !next.state.Version.Cacheable {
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

// lookSteadily is look, again if the snapshot has moved, which a standby can say at any point.
func (w *watcher) lookSteadily() (next *Layer, err error) {
	for range 5 {
		err = parallel.Protect(func() (err error) {
			next, err = w.look(w.live.ctx)
			return err
		})
		if !errors.Is(err, layer.ErrMoved) {
			break
		}
	}
	if err != nil {
		return nil, classify(err)
	}
	return next, nil
}

// ridesOut reports whether the current layer is still served after a failure. That is
// so in an outage, which the catalogue's poll puts a limit to.
func (w *watcher) ridesOut(failure error, lastSeen time.Time) bool {
	if !errors.Is(failure, ErrUnavailable) || w.current == nil || w.current.damaged.Load() {
		return false
	}
	return time.Since(lastSeen) < 2*pollInterval+patience || w.live.Err() != nil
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

// look returns the current layer if nothing has changed, and else its successor.
func (w *watcher) look(ctx context.Context) (*Layer, error) {
	store, last, round := w.live.store, w.current, w.started
	opening, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	snapshot, err := store.SnapshotAsIs(opening, w.name)
	if err != nil && opening.Err() != nil && ctx.Err() == nil {
		return w.look(ctx)
	}
	if err != nil {
		return nil, err
	}
	defer func() { snapshot.Close() }()
	now, err := snapshot.Layers[0].Version(ctx)
	if err != nil {
		return nil, err
	}
	if last != nil && last.isSound() && now == last.state.Version && now.Cacheable {
		return last, nil
	}
	defer time.AfterFunc(patience, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.wanted = max(w.wanted, round)
	}).Stop()
	if now.Pending > loosePending || !now.Watched {
		snapshot.Close()
		caughtUp, err := store.Snapshot(ctx, w.name)
		if err != nil {
			return nil, err
		}
		snapshot = caughtUp
	}
	var reusable *layer.Detached
	if last != nil && !last.damaged.Load() {
		reusable = last.state
	}
	state, err := snapshot.Layers[0].Detach(ctx, reusable)
	if err != nil {
		return nil, err
	}
	return newLayer(w, state), nil
}
