package web

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"cartouche/internal/parallel"
	"cartouche/layer"
	"cartouche/layer/live"
	"cartouche/web/internal/httpx"
)

// changeHub polls the feed for all the streams of a service, while there are any.
type changeHub struct {
	live *live.Store

	mu sync.Mutex
	// streams counts those of each layer.
	streams map[string]int
	latest  *feedUpdate
	stop    context.CancelFunc
}

// feedUpdate is what one poll found. It does not change, and only the latest is kept: a
// stream that misses one reads the feed itself.
type feedUpdate struct {
	// The page has the records of some layers after a position, if it is whole.
	layer.Page
	after   int64
	layers  []string
	whole   bool
	changed map[string]bool
	err     error
	// stale is closed when there is a later update.
	stale chan struct{}
}

// sharedRecords is the most that an update holds.
const sharedRecords = 10_000

func layerEvent(name string) []byte {
	text, _ := json.Marshal(map[string]string{"layer": name}) // strings always marshal
	return text
}

// follow calls send whenever the feed has come further, starting from a position, and
// flushes the events that it has added. The update is covered if it has all that has
// happened to the layer since the last call.
func (h *changeHub) follow(
	wait *httpx.Wait, name string, position int64, send func(latest *feedUpdate, covered bool) error,
) error {
	h.join(name)
	defer h.leave(name)
	for {
		h.mu.Lock()
		latest := h.latest
		h.mu.Unlock()
		if latest.err != nil {
			return latest.err
		}
		stale := latest.stale // so that a stalled client does not keep the update's records
		if latest.Through > position {
			hasLayer := slices.Contains(latest.layers, name) || slices.Contains(latest.layers, layer.EveryLayer)
			if err := send(latest, hasLayer && latest.after <= position); err != nil {
				return err
			}
			position = latest.Through
			if err := wait.Flush(); err != nil {
				return err
			}
		}
		select {
		case <-stale:
		case <-wait.Done():
			return wait.Err()
		}
	}
}

func (h *changeHub) join(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.streams) == 0 {
		ctx, stop := context.WithCancel(context.Background())
		h.streams = map[string]int{}
		h.stop = stop
		h.latest = &feedUpdate{Page: layer.Page{Through: layer.Oldest}, stale: make(chan struct{})}
		go func() {
			err := parallel.Protect(func() error { return h.poll(ctx) })
			h.publish(ctx, &feedUpdate{err: err})
		}()
	}
	h.streams[name]++
}

func (h *changeHub) leave(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.streams[name]--
	if h.streams[name] == 0 {
		delete(h.streams, name)
	}
	if len(h.streams) == 0 {
		h.stop()
	}
}

func (h *changeHub) publish(ctx context.Context, latest *feedUpdate) {
	h.mu.Lock()
	defer h.mu.Unlock()
	latest.stale = make(chan struct{})
	if ctx.Err() == nil {
		close(h.latest.stale)
		h.latest = latest
	}
}

// poll runs until it fails. That ends the streams, whose clients then come back.
func (h *changeHub) poll(ctx context.Context) error {
	store := h.live.Store()
	position, err := store.Position(ctx)
	if err == nil {
		h.publish(ctx, &feedUpdate{Page: layer.Page{Through: position}, after: position})
	}
	for err == nil {
		if err = store.AwaitChanges(ctx, position); err != nil {
			break
		}
		latest := &feedUpdate{after: position, whole: true, changed: map[string]bool{}}
		h.mu.Lock()
		latest.layers = slices.Collect(maps.Keys(h.streams))
		h.mu.Unlock()
		if slices.Equal(latest.layers, everyLayer) { // spare every layer a look for changed columns
			if now, err := store.Position(ctx); err == nil && now == position {
				continue
			}
		}
		latest.Through, err = store.Changes(ctx, position, latest.layers, func(page layer.Page) error {
			h.note(latest.changed, page)
			latest.whole = latest.whole && len(latest.Records)+len(page.Records) <= sharedRecords
			if latest.whole {
				latest.Records = append(latest.Records, page.Records...)
			} else {
				latest.Records = nil
			}
			return nil
		})
		if err == nil && latest.Through > position {
			position = latest.Through
			h.publish(ctx, latest)
		}
	}
	return err
}

// note adds a page's layers to a set. A client that hears of one may ask for it at
// once, so the service's own view of it must not lag.
func (h *changeHub) note(changed map[string]bool, page layer.Page) {
	for i := range page.Records {
		if name := page.Records[i].Layer; !changed[name] {
			changed[name] = true
			h.live.Changed(name)
		}
	}
}
