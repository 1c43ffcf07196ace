package live

import (
	"context"
	"sync"
	"sync/atomic"

	"cartouche/index"
	"cartouche/layer"
	"cartouche/sdo"
)

// Layer is one state of a layer, from Store.Acquire. It is an index.Source that does not
// change and never visits the database, for any number of goroutines.
type Layer struct {
	Name   string
	Schema sdo.Schema

	state   *layer.Detached
	watcher *watcher
	holders atomic.Int64
	memos   sync.Map

	// Once the pack is found damaged, those who still hold the layer read its successor.
	damaged   atomic.Bool
	successor atomic.Pointer[Layer]
}

// newLayer returns a layer that the watcher holds.
func newLayer(w *watcher, state *layer.Detached) *Layer {
	l := &Layer{Name: state.Info().Name, Schema: state.Info().Schema, state: state, watcher: w}
	l.holders.Store(1)
	return l
}

// Release gives the layer back. Nothing read from it may be used afterwards.
func (l *Layer) Release() {
	if l.holders.Add(-1) > 0 {
		return
	}
	l.state.Close()
	if successor := l.successor.Load(); successor != nil {
		successor.Release()
	}
}

// Memo returns what build makes of a source. For a *Layer, the result is kept under
// its type for as long as the layer stays as it is, so give each use a type of its
// own. Errors are not kept.
func Memo[T any, S sdo.Source](source S, build func(S) (*T, error)) (*T, error) {
	l, isLive := any(source).(*Layer)
	if !isLive {
		return build(source)
	}
	key := any((*T)(nil))
	kept, found := l.memos.Load(key)
	if !found {
		made, err := build(source)
		if err != nil {
			return nil, err
		}
		kept, _ = l.memos.LoadOrStore(key, made)
	}
	return kept.(*T), nil
}

// Info returns the layer's name, its schema and about how many features it has.
func (l *Layer) Info() sdo.Info { return l.state.Info() }

// HasGeometry reports whether the layer is more than a plain table.
func (l *Layer) HasGeometry() bool { return l.Schema.Geometry() >= 0 }

// Table returns the name of the attribute table.
func (l *Layer) Table() string { return l.state.Table() }

// Summary is known after a load. After edits it takes a pass over the features.
func (l *Layer) Summary(ctx context.Context) (sdo.Summary, error) {
	if known := l.state.KnownSummary(); known != nil {
		return *known, nil
	}
	return index.Summarize(ctx, l)
}

// Describe tells what the layer holds.
func (l *Layer) Describe(ctx context.Context) (layer.Description, error) {
	summary, err := l.Summary(ctx)
	return l.state.Describe(summary), err
}

// Scan reads the layer through its view. It meets no condition and no limit.
func (l *Layer) Scan(ctx context.Context, need sdo.Need) (sdo.Scan, error) {
	return index.Scan(ctx, l, need), nil
}

// View has every feature and every field.
func (l *Layer) View(ctx context.Context, need sdo.Need) (*index.View, index.Origin, error) {
	if !l.damaged.Load() {
		return l.state.View(), index.FromPack, nil
	}
	if l.successor.Load() == nil {
		next, err := l.watcher.live.Acquire(ctx, l.Name)
		if err != nil {
			return nil, "", err
		}
		if next == l || !next.Schema.Equal(&l.Schema) {
			next.Release()
			return nil, "", index.ErrDamaged
		}
		if !l.successor.CompareAndSwap(nil, next) {
			next.Release()
		}
	}
	return l.successor.Load().View(ctx, need)
}

// Distrust has the watcher build a new pack, which the next View gives.
func (l *Layer) Distrust() {
	if !l.damaged.Swap(true) {
		l.watcher.invalidate()
	}
}

// isSound checks the pack again if its file has been written to. Only the watcher calls it.
func (l *Layer) isSound() bool {
	if !l.state.IsSound() {
		l.Distrust()
	}
	return !l.damaged.Load()
}
