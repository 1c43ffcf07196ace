package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"cartouche/internal/parallel"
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
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer func() { cancel(); workers.Wait() }()
	running := map[string]context.CancelFunc{}
	for ; ctx.Err() == nil; sleep.For(ctx, time.Second) {
		state, peers, err := n.readSite(ctx)
		if errors.Is(err, driver.ErrReadOnly) || ctx.Err() != nil { // this user may not see the tables
			continue
		} else if err != nil {
			return err
		}
		wanted := map[string]bool{}
		for _, p := range peers {
			key := fmt.Sprint(p.reader(), p.Link, p.Group.Every)
			wanted[key] = p.Link != "" && !p.Suspended
			if wanted[key] && running[key] == nil {
				var own context.Context
				own, running[key] = context.WithCancel(ctx)
				workers.Go(func() { n.keepInStep(own, state.ID, p, log.With("group", p.Group.Name, "site", p.Site.Name)) })
			}
		}
		for key, stop := range running {
			if !wanted[key] {
				stop()
				delete(running, key)
			}
		}
	}
	return nil
}

// keepInStep keeps one peer in step. The log hears when trouble starts, changes and ends.
func (n *Node) keepInStep(ctx context.Context, self string, p *peer, log *slog.Logger) {
	const firstWait, longestWait = 100 * time.Millisecond, 10 * time.Second
	for errors.Is(n.updatePeer(ctx, p.about(""), func(*siteTx, *peer) error { return nil }), driver.ErrReadOnly) && ctx.Err() == nil {
		sleep.For(ctx, longestWait) // a standby may be promoted
	}
	var site Site
	var trouble string
	w := changeWaiter{woken: make(chan int, 2)}
	for wait := firstWait; ctx.Err() == nil; {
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
		switch {
		case ctx.Err() != nil || e.Problem == trouble:
		case e.Problem != "":
			log.Error("replication is held up, and will be tried again", "error", e.Problem)
		default:
			log.Info("replication goes on")
		}
		if conflicts := e.Sent.Conflicts + e.Received.Conflicts; conflicts > 0 {
			log.Warn("edits were in conflict; `cartouche conflicts` has the losing versions", "here", e.Received.Conflicts, "there", e.Sent.Conflicts)
		}
		if e.Misdated > 0 {
			log.Warn("edits were dated in the future, and count as made at their site's last exchange; check its clock", "edits", e.Misdated)
		}
		if e.Recopied != "" {
			log.Warn("a read-only copy was made again", "reason", e.Recopied)
		}
		trouble = e.Problem
		switch {
		case trouble != "":
			w.finish()
			if site != nil { // the link may have been mended
				site.Close()
				site = nil
			}
			sleep.For(ctx, wait)
			wait = min(2*wait, longestWait)
			continue
		case p.Group.Every > 0 || e.Suspended || e.Waiting:
			sleep.For(ctx, max(p.Group.Every, time.Second))
		default:
			w.await(ctx, Request{Verb: Await, Group: p.Group.Name, Peer: self}, [2]Site{n, site}, [2]*Cursor{e.here, e.there})
		}
		wait = firstWait
	}
	w.finish()
	if site != nil {
		site.Close()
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
