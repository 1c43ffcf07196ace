package layer

import (
	"context"
	"os"
	"sync"
	"sync/atomic"

	"cartouche/index"
	"cartouche/internal/parallel"
)

// shared is what a layer from Live has in place of a transaction.
type shared struct {
	watcher *watcher
	version version
	view    *index.View
	pack    *heldPack
	holders atomic.Int64
	memos   sync.Map

	// Once the pack is found damaged, those who still hold the layer read its successor.
	damaged   atomic.Bool
	successor atomic.Pointer[Layer]
}

// heldPack is a pack that successive states of a layer lie over.
type heldPack struct {
	*index.Pack
	holders atomic.Int64
	path    string                      // in the cache
	file    atomic.Pointer[os.FileInfo] // at path, when the pack was last verified
}

// written returns the file at the pack's path, if that has changed since, and
// whether it is the same file, written in place.
func (p *heldPack) written() (now os.FileInfo, inPlace bool) {
	then := *p.file.Load()
	now, err := os.Stat(p.path)
	if err != nil || then != nil && now.Size() == then.Size() && now.ModTime().Equal(then.ModTime()) {
		return nil, false
	}
	return now, then != nil && os.SameFile(now, then)
}

// Release gives back a layer from Live.Acquire. Nothing read from it may be
// used afterwards.
func (l *Layer) Release() {
	s := l.shared
	if s.holders.Add(-1) > 0 {
		return
	}
	if s.pack.holders.Add(-1) == 0 {
		s.pack.Close()
	}
	if successor := s.successor.Load(); successor != nil {
		successor.Release()
	}
}

// Memo returns what build makes of a layer. For a layer from Live, the result
// is kept under its type for as long as the layer stays as it is, so give each
// use a type of its own. Errors are not kept.
func Memo[T any](l *Layer, build func(*Layer) (*T, error)) (*T, error) {
	if l.shared == nil {
		return build(l)
	}
	key := any((*T)(nil))
	kept, found := l.shared.memos.Load(key)
	if !found {
		made, err := build(l)
		if err != nil {
			return nil, err
		}
		kept, _ = l.shared.memos.LoadOrStore(key, made)
	}
	return kept.(*T), nil
}

// Distrust has the next View do without the layer's present pack.
func (l *Layer) Distrust() {
	if l.shared == nil {
		l.distrusted = true
	} else if !l.shared.damaged.Swap(true) {
		l.shared.watcher.invalidate()
	}
}

// isSound checks a shared layer's pack again if its file has been written to.
// Only the watcher calls it.
func (l *Layer) isSound() bool {
	pack := l.shared.pack
	if file, _ := pack.written(); file != nil {
		defer pack.file.Store(&file)
		if parallel.Protect(func() error { pack.Verify(); return nil }) != nil {
			l.Distrust()
		}
	}
	return !l.shared.damaged.Load()
}

func (l *Layer) sharedView(ctx context.Context) (*index.View, error) {
	s := l.shared
	if !s.damaged.Load() {
		return s.view, nil
	}
	if s.successor.Load() == nil {
		next, err := s.watcher.live.Acquire(ctx, l.Name)
		if err != nil {
			return nil, err
		}
		if next == l || !next.Schema.Equal(&l.Schema) {
			next.Release()
			return nil, index.ErrDamaged
		}
		if !s.successor.CompareAndSwap(nil, next) {
			next.Release()
		}
	}
	return s.successor.Load().sharedView(ctx)
}
