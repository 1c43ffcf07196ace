package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"cartouche/internal/parallel"
	"cartouche/internal/retry"
	"cartouche/internal/sleep"
	"cartouche/layer"
	"cartouche/layer/driver"
)

// Run is Node.Run with no options.
func Run(ctx context.Context, store *layer.Store, log *slog.Logger) error {
	return Open(store, Options{}).Run(ctx, log)
}

// Run keeps exchanging changes with every site that this one has a link to, until
// ctx ends. It takes up new groups within a second, and does nothing on a store
// that cannot be written. Any number may run on one store.
func (n *Node) Run(ctx context.Context, log *slog.Logger) error {
	return parallel.PerKey(ctx, time.Second, func() (parallel.Workload[string], error) {
		state, peers, err := n.readSite(ctx)
		if errors.Is(err, driver.ErrReadOnly) { // this user may not see the tables
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		wanted := parallel.Workload[string]{}
		for _, p := range peers {
			if p.Link != "" && !p.Suspended {
				key := fmt.Sprint(p.reader(), p.Link, p.Group.Every) // a change to any of these starts a new worker
				wanted[key] = func(ctx context.Context) {
					n.keepInStep(ctx, state.ID, p, log.With("group", p.Group.Name, "site", p.Site.Name))
				}
			}
		}
		return wanted, nil
	})
}

// keepInStep exchanges changes with one peer until ctx ends. self is this site's id.
func (n *Node) keepInStep(ctx context.Context, self string, p *peer, log *slog.Logger) {
	backoff := retry.Backoff{First: 100 * time.Millisecond, Longest: 10 * time.Second}
	for n.isReadOnly(ctx, p) && ctx.Err() == nil {
		sleep.For(ctx, backoff.Longest) // a standby may be promoted
	}
	var site Site
	waiter := changeWaiter{woken: make(chan int, 2)}
	disconnect := func() {
		waiter.finish()
		if site != nil {
			site.Close()
			site = nil
		}
	}
	defer disconnect()
	for trouble := ""; ctx.Err() == nil; {
		var e Exchange
		err := parallel.Protect(func() (err error) {
			if site == nil {
				site, err = n.connect(ctx, p)
			}
			if err == nil {
				e = n.exchange(ctx, self, p, site)
			}
			return err
		})
		if err != nil {
			e.Problem = err.Error()
		}
		e.log(log, ctx.Err() == nil && e.Problem != trouble)
		trouble = e.Problem
		switch {
		case trouble != "":
			disconnect() // the link may have been mended
			backoff.Wait(ctx)
			continue
		case p.Group.Every > 0 || e.Suspended || e.Waiting:
			sleep.For(ctx, max(p.Group.Every, time.Second))
		default:
			await := Request{Verb: Await, Group: p.Group.Name, Peer: self}
			waiter.await(ctx, await, [2]Site{n, site}, [2]*Cursor{e.here, e.there})
		}
		backoff.Reset()
	}
}

// isReadOnly finds out by writing a peer's row as it is.
func (n *Node) isReadOnly(ctx context.Context, p *peer) bool {
	err := n.updatePeer(ctx, p.about(""), func(*siteTx, *peer) error { return nil })
	return errors.Is(err, driver.ErrReadOnly)
}

// log tells what an operator should know of an exchange. Trouble is told only if it is
// new: when it starts, changes and ends.
func (e *Exchange) log(log *slog.Logger, troubleIsNew bool) {
	if troubleIsNew && e.Problem != "" {
		log.Error("replication is held up, and will be tried again", "error", e.Problem)
	} else if troubleIsNew {
		log.Info("replication goes on")
	}
	if e.Sent.Conflicts+e.Received.Conflicts > 0 {
		log.Warn("edits were in conflict; `cartouche conflicts` has the losing versions",
			"here", e.Received.Conflicts, "there", e.Sent.Conflicts)
	}
	if e.Misdated > 0 {
		log.Warn("edits were dated in the future, and count as made at their site's last exchange; check its clock",
			"edits", e.Misdated)
	}
	if e.Recopied != "" {
		log.Warn("a read-only copy was made again", "reason", e.Recopied)
	}
}

// changeWaiter waits for changes at two sites.
type changeWaiter struct {
	// busy marks those whose Await is still out. It ends by itself within a second,
	// and to cancel it would cost a connection.
	busy  [2]bool
	woken chan int
}

// await returns when one of the sites may have changes after its cursor.
func (w *changeWaiter) await(ctx context.Context, r Request, sites [2]Site, cursors [2]*Cursor) {
	for len(w.woken) > 0 { // the exchange since then has seen to these
		w.busy[<-w.woken] = false
	}
	for i, site := range sites {
		r.Cursor = cursors[i]
		if r.Cursor != nil && !w.busy[i] {
			w.busy[i] = true
			go func(r Request) { _, _ = site.Call(ctx, r, nil, nil); w.woken <- i }(r)
		}
	}
	select {
	case i := <-w.woken:
		w.busy[i] = false
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
}

// finish waits for the calls that are out, so that their sites can be closed.
func (w *changeWaiter) finish() {
	for w.busy != [2]bool{} {
		w.busy[<-w.woken] = false
	}
}
