//go:build linux

package faults

import (
	"errors"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"cartouche/internal/testenv"
)

// truthful checks that a command's status and message agree with the state that it left.
func (w *witness) truthful(o outcome, before, after string) (changed bool) {
	w.Helper()
	w.settle()
	w.ok("verify")
	switch state := w.state(); {
	case len(w.litter()) > 0:
		w.Errorf("%v left %v", o, w.litter())
	case state == after && (o.status == 0 || o.status == 2 && o.says("the change was made")):
		return true
	case state == before && o.status == 1 && (o.says("was lost", "changed nothing", "try again") || o.says("failed to connect")):
	default:
		w.Fatalf("%v\nleft %s", o, state)
	}
	return false
}

// states runs the work once, and undoes it.
func (k work) states(w *witness, through *site) (before, after string) {
	before = w.state()
	through.ok(k.args()...)
	after = w.state()
	k.undo(w.site)
	return before, after
}

func TestADroppedConnection(t *testing.T) {
	t.Parallel()
	works := []work{replacement, alteration, addition, update}
	for _, k := range works[:min(len(works), rounds(2))] {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			w := k.prepare(newSite(t, testenv.Postgres(t)))
			p := newProxy(w.site)
			var pieces atomic.Int64
			p.once(func(piece) bool { return pieces.Add(1) < 0 })
			before, after := k.states(w, p.site)
			rng, n, all, changes := rand.New(rand.NewPCG(3, 3)), rounds(3), int(pieces.Load()), 0
			for part := range n {
				pieces.Store(int64(1 + (part*all+rng.IntN(all))/n))
				p.once(func(piece) bool { return pieces.Add(-1) == 0 })
				if w.truthful(p.run(k.args()...), before, after) {
					changes++
					k.undo(w.site)
				}
			}
			t.Logf("drops among %d pieces left %d old and %d new", all, n-changes, changes)
		})
	}
}

func TestAConnectionDroppedDuringTheCommit(t *testing.T) {
	t.Parallel()
	w := update.prepare(newSite(t, testenv.Postgres(t)))
	before, after := update.states(w, w.site)
	p := newProxy(w.site)
	for _, silent := range []bool{true, false} {
		p.silent.Store(silent)
		p.once(func(read piece) bool { return read.commit })
		if w.truthful(p.run(update.args()...), before, after) {
			t.Error("a commit that never arrived took effect")
		}
	}

	p.once(func(read piece) bool { return read.committed })
	o := p.run(update.args()...)
	w.expect(o, 0, "lost during the commit", "was committed")
	if !w.truthful(o, before, after) {
		t.Error("a commit whose answer was lost took no effect")
	}

	p.once(func(read piece) bool { return read.committed && p.listener.Close() == nil })
	o = p.at(p.db+"&connect_timeout=2").run("delete", "t", "--id", w.sql("select min(sdo_gid) from t")[0][0])
	w.expect(o, 4, "not known whether")
	if advice := strings.Split(o.stderr, "`"); len(advice) != 3 || w.sql(advice[1])[0][0] != "committed" {
		t.Error("the advice does not tell: ", o)
	}
}

func TestAnInterruptWaitsForASlowCommit(t *testing.T) {
	t.Parallel()
	w := update.prepare(newSite(t, testenv.Postgres(t)))
	p := newProxy(w.site)
	sent := make(chan struct{})
	p.once(func(read piece) bool {
		if read.commit {
			close(sent)
			time.Sleep(1500 * time.Millisecond) // past the second that an interrupted command has
		}
		return false
	})
	command := p.start(update.args()...)
	select {
	case <-sent:
	case <-time.After(hang):
	}
	w.check(command.Process.Signal(syscall.SIGTERM))
	w.expect(command.finish(), 0)
}

func TestAServerCrash(t *testing.T) {
	t.Parallel()
	cluster := testenv.NewCluster(t)
	w := replacement.prepare(newSite(t, cluster.URL))
	p := newProxy(w.site)
	p.db += "&connect_timeout=100"
	var pieces atomic.Int64
	p.once(func(piece) bool { return pieces.Add(1) < 0 })
	before, after := replacement.states(w, p.site)
	rng, all := rand.New(rand.NewPCG(4, 4)), pieces.Load()
	// crash stops the server at a piece, and starts it again while the command goes on.
	crash := func(at func(piece) bool) outcome {
		var crashed atomic.Bool
		restarted := make(chan error, 1)
		p.once(func(read piece) bool {
			if !at(read) || crashed.Swap(true) {
				return false
			}
			err := cluster.Crash()
			go func() { restarted <- errors.Join(err, cluster.Start()) }()
			return true
		})
		o := p.run(replacement.args()...)
		if crashed.Swap(true) {
			w.check(<-restarted)
		}
		return o
	}
	for range rounds(0) / 10 {
		pieces.Store(1 + rng.Int64N(all-8))
		if w.truthful(crash(func(piece) bool { return pieces.Add(-1) == 0 }), before, after) {
			replacement.undo(w.site)
		}
	}
	if w.truthful(crash(func(read piece) bool { return read.commit }), before, after) {
		t.Error("a commit that never arrived took effect")
	}
	// The server may have given the transaction's id out again, so its word is not enough.
	w.expect(crash(func(read piece) bool { return read.committed }), 4, "restarted during the commit")
	w.ok("verify")
	if w.state() != after {
		t.Error("a commit was lost")
	}
}
