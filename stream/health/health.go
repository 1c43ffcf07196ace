// Package health tells how a store's background work stands: its rules and fences, the
// readers of its change log, and the propagation of its queues.
package health

import (
	"context"
	"errors"
	"slices"
	"time"

	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/queue"
	"cartouche/queue/propagate"
	"cartouche/stream/rules"
)

// Report leaves out what the store lacks, and what the database keeps from its user.
type Report struct {
	// Rules has the fences too.
	Rules        []Rule         `json:"rules"`
	Propagations []Propagation  `json:"propagations"`
	Log          *layer.LogSize `json:"log"`
}

// Rule is a rule or a fence. It has stopped if it has a problem.
type Rule struct {
	Name    string `json:"name"`
	Fence   bool   `json:"fence"`
	Layer   string `json:"layer"`
	Queue   string `json:"queue"`
	Problem string `json:"problem,omitempty"`
}

// Propagation is how far one has come.
type Propagation struct {
	Name     string `json:"name"`
	Queue    string `json:"queue"`
	Consumer string `json:"consumer,omitempty"`
	Sent     int64  `json:"sent"`
	// Waiting counts the messages that are ready or on their way, and Lag is the age
	// in seconds of the oldest that is ready.
	Waiting int64   `json:"waiting"`
	Lag     float64 `json:"lag"`
	// Failures counts the attempts that have failed in a row, the last for the reason Problem.
	Failures int    `json:"failures"`
	Problem  string `json:"problem,omitempty"`
}

// Take makes a report. It runs no rule.
func Take(ctx context.Context, store *layer.Store, queues *queue.Queues) (Report, error) {
	r := Report{Rules: []Rule{}, Propagations: []Propagation{}}
	size, err := store.LogSize(ctx)
	if err == nil {
		r.Log = &size
	} else if !isAbsent(err) {
		return r, err
	}
	statuses, err := rules.Open(store, queues).List(ctx)
	if err != nil && !isAbsent(err) {
		return r, err
	}
	for _, s := range statuses {
		r.Rules = append(r.Rules, Rule{s.Name, s.Fence != nil, s.Layer, s.Queue, s.Error})
	}
	entries, err := propagate.List(ctx, store)
	if err != nil && !isAbsent(err) {
		return r, err
	}
	for _, e := range entries {
		r.Propagations = append(r.Propagations, propagationOf(ctx, queues, e))
	}
	return r, ctx.Err()
}

func isAbsent(err error) bool {
	return errors.Is(err, layer.ErrNoTable) || errors.Is(err, layer.ErrNoFeed) || errors.Is(err, layer.ErrDenied)
}

func propagationOf(ctx context.Context, queues *queue.Queues, e propagate.Entry) Propagation {
	p := Propagation{Name: e.Name, Queue: e.Queue, Consumer: e.Consumer, Sent: e.Sent, Failures: e.Failures,
		Problem: e.Error}
	counts, err := e.Counts(ctx, queues)
	if err != nil && p.Problem == "" {
		p.Problem = err.Error()
	}
	p.Waiting = counts.Ready + int64(e.Held)
	if counts.Ready > 0 {
		p.Lag = max(0, time.Since(counts.Oldest)).Round(time.Millisecond).Seconds()
	}
	return p
}

// For returns the part of a report that concerns the layers and queues of some rights.
func (r Report) For(rights auth.Rights) Report {
	r.Rules = slices.DeleteFunc(slices.Clone(r.Rules), func(rule Rule) bool {
		return !rights.MayRead(rule.Layer) && !rights.MayDequeue(rule.Queue, "")
	})
	r.Propagations = slices.DeleteFunc(slices.Clone(r.Propagations), func(p Propagation) bool {
		return !rights.MayDequeue(p.Queue, p.Consumer)
	})
	if r.Log != nil {
		r.Log = new(*r.Log)
		r.Log.Readers = slices.DeleteFunc(slices.Clone(r.Log.Readers), func(b layer.Backlog) bool {
			return slices.ContainsFunc(b.Layers, func(name string) bool { return !rights.MayRead(name) })
		})
	}
	return r
}
