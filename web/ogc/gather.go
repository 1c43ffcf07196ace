package ogc

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cartouche/internal/parallel"
	"cartouche/layer"
	"cartouche/web/internal/httpx"
	"cartouche/web/internal/once"
)

// The single edits of a layer that arrive while it is committing go together into its
// next transaction. So a lone edit waits for nothing, and a crowd shares the statements
// and the wait for the disk. Nobody is answered before the commit.

const (
	// maxRun is the most edits that are made together.
	maxRun        = 256
	longestLinger = 2 * time.Millisecond
)

// single is a request for one edit.
type single struct {
	*edit
	ctx context.Context
	key *once.Key
	// done gets nil once the edit has its outcome or its refusal.
	done chan error
}

// claims are what no other edit of its transaction may have. Capture makes one record of
// all that a transaction does to a feature, so a fence would miss the steps between.
func (s *single) claims() []string {
	var claims []string
	if claim := s.claim(); claim != "" {
		claims = append(claims, claim)
	}
	if s.key != nil {
		claims = append(claims, "\n"+s.key.String())
	}
	return claims
}

// gatherer has the edits that wait, for each layer that has a transaction under way.
type gatherer struct {
	mu      sync.Mutex
	waiting map[string]*line
}

type line struct {
	edits []*single
	// full, unless nil, is closed when there are as many edits as awaited.
	full    chan struct{}
	awaited int
}

// gather makes an edit along with others. It returns layer.ErrBusy if its row is locked.
func (a *api) gather(s *single) error {
	g, name := &a.gatherer, s.Collection
	s.done = make(chan error, 1)
	if g.join(s) {
		go func() {
			for run := g.next(name); run != nil; run = g.next(name) {
				start := time.Now()
				a.settle(run)
				g.linger(name, len(run), min(time.Since(start), longestLinger))
			}
		}()
	}
	select {
	case err := <-s.done:
		return err
	case <-s.ctx.Done():
	}
	if g.withdraw(s) {
		return s.ctx.Err()
	}
	return <-s.done // it may be committed
}

// join puts an edit in its layer's line, and reports whether the line is new.
func (g *gatherer) join(s *single) (first bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.waiting[s.Collection]
	first = l == nil
	if first {
		l = &line{}
		g.waiting[s.Collection] = l
	}
	l.edits = append(l.edits, s)
	if l.full != nil && len(l.edits) >= l.awaited {
		close(l.full)
		l.full = nil
	}
	return first
}

// withdraw reports whether the edit was still waiting.
func (g *gatherer) withdraw(s *single) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.waiting[s.Collection]
	if l == nil || !slices.Contains(l.edits, s) {
		return false
	}
	l.edits = slices.DeleteFunc(l.edits, func(other *single) bool { return other == s })
	return true
}

// linger gives the clients that have just been answered a moment to come again. Otherwise
// a crowd splits in two halves that take turns, at twice the cost.
func (g *gatherer) linger(name string, answered int, limit time.Duration) {
	g.mu.Lock()
	l, full := g.waiting[name], make(chan struct{})
	awaited := len(l.edits) + answered
	l.full, l.awaited = full, awaited
	g.mu.Unlock()
	if answered > 1 && awaited <= maxRun { // with one, there is no crowd, or it is all on one feature
		select {
		case <-full:
		case <-time.After(limit):
		}
	}
}

// next takes the edits for a layer's next transaction, in the order that they came.
func (g *gatherer) next(name string) (run []*single) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l, claimed := g.waiting[name], map[string]bool{}
	l.edits = slices.DeleteFunc(l.edits, func(s *single) bool {
		taken := len(run) < maxRun
		for _, claim := range s.claims() {
			taken, claimed[claim] = taken && !claimed[claim], true
		}
		if taken {
			run = append(run, s)
		}
		return taken
	})
	if run == nil {
		delete(g.waiting, name)
	}
	return run
}

// settle commits a run and answers it. If the database refuses, it tries each half, so
// that only the edit at fault fails.
func (a *api) settle(run []*single) {
	ctx, stop := whileWanted(run)
	defer stop()
	reached := false
	err := parallel.Protect(func() error {
		return a.live.Edit(ctx, []string{run[0].Collection}, layer.Hasty, func(tx *layer.Tx, editors []*layer.Editor) error {
			reached = true
			return a.applySingles(ctx, tx, editors[0], run)
		})
	})
	if err != nil && len(run) > 1 && reached && !errors.Is(err, layer.ErrInDoubt) {
		a.settle(run[:len(run)/2])
		a.settle(run[len(run)/2:])
		return
	}
	for _, s := range run {
		if errors.Is(err, context.Canceled) && s.ctx.Err() != nil {
			s.done <- s.ctx.Err()
		} else {
			s.done <- err
		}
	}
}

// whileWanted returns a context that ends when all the requests have.
func whileWanted(run []*single) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var ended atomic.Int64
	stops := make([]func() bool, len(run))
	for i, s := range run {
		stops[i] = context.AfterFunc(s.ctx, func() {
			if ended.Add(1) == int64(len(run)) {
				cancel()
			}
		})
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

// applySingles makes those of the edits that have not been made before under their keys.
func (a *api) applySingles(ctx context.Context, tx *layer.Tx, opened *layer.Editor, run []*single) error {
	c, err := a.editorOf(opened)
	if err != nil {
		return err
	}
	var fresh []*single
	var edits []*edit
	for _, s := range run {
		s.refusal = s.ctx.Err()
		if s.refusal != nil { // it has waited too long for the layer
			continue
		}
		switch answer, err := s.key.Recall(ctx, tx); {
		case httpx.Status(err) == http.StatusUnprocessableEntity:
			s.refusal = err
		case err != nil:
			return err
		case answer != nil:
			s.refusal = json.Unmarshal(answer, &s.outcome)
		default:
			fresh, edits = append(fresh, s), append(edits, s.edit)
		}
	}
	if err := c.apply(ctx, edits); err != nil {
		return err
	}
	for _, s := range fresh {
		if s.key != nil && s.refusal == nil {
			answer, _ := json.Marshal(s.outcome) // strings and numbers always marshal
			if err := s.key.Keep(ctx, answer); err != nil {
				return err
			}
		}
	}
	return nil
}
