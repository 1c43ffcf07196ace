package layer

import (
	"context"
	"sync"

	"cartouche/internal/parallel"
	"cartouche/layer/driver"
)

// forks gives the workers of a scan transactions of their own, on the layer's snapshot.
// A worker does not wait for one, since a pooler may have none until the scan is over.
type forks struct {
	start    func() driver.Tx // or nil
	cancel   context.CancelFunc
	starting sync.WaitGroup
	// Each worker has a place in both.
	coming []chan driver.Tx
	ready  []driver.Tx
}

func (l *Layer) forks(ctx context.Context, tasks int) *forks {
	f := &forks{coming: make([]chan driver.Tx, parallel.Workers()), ready: make([]driver.Tx, parallel.Workers())}
	ctx, f.cancel = context.WithCancel(ctx)
	if l.stable && tasks >= 4 {
		f.start = l.conn.Fork(ctx, l.watched()...)
	}
	return f
}

// of returns a worker's transaction, or nil while it has none.
func (f *forks) of(worker int) driver.Tx {
	if f.start != nil && worker > 0 && f.coming[worker] == nil {
		coming := make(chan driver.Tx, 1)
		f.coming[worker] = coming
		f.starting.Go(func() { coming <- f.start() })
	}
	select {
	case f.ready[worker] = <-f.coming[worker]:
	default:
	}
	return f.ready[worker]
}

func (f *forks) close() {
	f.cancel()
	f.starting.Wait()
	f.start = nil
	for worker := range f.ready {
		if conn := f.of(worker); conn != nil {
			conn.Rollback()
		}
	}
}
