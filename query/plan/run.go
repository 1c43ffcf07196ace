package plan

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"cartouche/index"
	"cartouche/sdo"
)

// Run is one attempt at a plan: what its operators share while they work.
type Run struct {
	Context context.Context

	plan *Plan
	// needed has, for each operator, at least those of its columns that are read.
	needed map[Operator]Columns
	scans  []*Scan
	held   atomic.Int64 // bytes
	// cut says that a Limit has stopped its input.
	cut atomic.Bool

	mu    sync.Mutex
	views map[sdo.Source]*index.View
	// packed are the scans that must give slots of a view, even if their sources can only stream.
	packed []*Scan
	holds  map[*Hold]*Held
	// kept has what operators make once and use again, such as the *window.Prepared of a *Search.
	kept sync.Map
	// deferred runs when the run ends, and closing if it has given all its rows.
	deferred, closing []func()
	shifts            []func() string
	statistics        map[Operator]*statistics
}

func (p *Plan) newRun(ctx context.Context, read Columns) *Run {
	r := &Run{Context: ctx, plan: p, needed: map[Operator]Columns{}}
	r.need(p.Root, read)
	return r
}

func (r *Run) need(op Operator, needed Columns) {
	before, visited := r.needed[op]
	if visited && before.HasAll(needed) {
		return
	}
	if visited {
		needed = before.With(needed...)
	} else if scan, ok := op.(*Scan); ok {
		r.scans = append(r.scans, scan)
	}
	r.needed[op] = needed
	below := needed.With(op.Reads(needed)...)
	for _, input := range op.Inputs() {
		r.need(input, below)
	}
}

// Needed returns those of an operator's columns that the operators above it, or the result, read.
func (r *Run) Needed(op Operator) Columns { return op.Columns().Among(r.needed[op]) }

// Needs reports whether a column of an operator is among Needed.
func (r *Run) Needs(op Operator, c *Column) bool { return r.needed[op].Has(c) }

// Open opens an operator of the run's plan.
func (r *Run) Open(op Operator, h Hints) (Tasks, error) {
	if r.plan.Analyze {
		return r.openTimed(op, h)
	}
	return op.Open(r, h)
}

// Timed reports whether operators should time their steps.
func (r *Run) Timed() bool { return r.plan.Analyze }

// Defer has f called when the run ends, and all its tasks have stopped.
func (r *Run) Defer(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.deferred = append(r.deferred, f)
}

// WhenWhole has f called after the last row, unless the run fails or a Limit cuts it short.
func (r *Run) WhenWhole(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closing = append(r.closing, f)
}

// NoteShift names a datum shift when the run ends, by when it is known whether a grid served.
func (r *Run) NoteShift(note func() string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shifts = append(r.shifts, note)
}

func (r *Run) close() {
	var notes []string
	for _, note := range r.shifts {
		notes = append(notes, note())
	}
	for i, note := range notes {
		saysMore := func(other string) bool { return len(other) > len(note) && strings.HasPrefix(other, note) }
		if note != "" && slices.Index(notes, note) == i && !slices.ContainsFunc(notes, saysMore) {
			r.plan.Notify.Notify(note)
		}
	}
	for _, f := range slices.Backward(r.deferred) {
		f()
	}
}

// Notify tells the user what they should know, but that stops nothing.
func (r *Run) Notify(format string, args ...any) { r.plan.Notify.Notifyf(format, args...) }

// ErrMemory means that a query needs more memory than its budget.
var ErrMemory = errors.New("the query needs more memory than its budget")

// spillAbove is the most that a run with no budget holds of what it could spill.
const spillAbove = 256 << 20

// Reserve counts memory that cannot be spilled. Past the plan's budget, if it has one, it fails with ErrMemory.
func (r *Run) Reserve(bytes int) error {
	if held := r.held.Add(int64(bytes)); r.plan.Memory > 0 && held > r.plan.Memory {
		return r.outOfMemory()
	}
	return nil
}

func (r *Run) outOfMemory() error {
	return fmt.Errorf("%w of %d MB: ask for fewer rows, groups or columns at a time", ErrMemory, r.plan.Memory>>20)
}

// TryReserve counts memory that could be spilled, or else reports that it must be.
func (r *Run) TryReserve(bytes int) bool {
	if r.held.Add(int64(bytes)) <= int64(r.SpillAbove()) {
		return true
	}
	r.Release(bytes)
	return false
}

// holding does some work for which it needs so many bytes.
func (r *Run) holding(bytes int, work func() error) error {
	defer r.Release(bytes)
	if err := r.Reserve(bytes); err != nil {
		return err
	}
	return work()
}

// Release gives back what was reserved. All of it goes back when the run ends.
func (r *Run) Release(bytes int) { r.held.Add(-int64(bytes)) }

// SpillAbove returns how many bytes all operators together may hold before they spill.
func (r *Run) SpillAbove() int {
	if r.plan.Memory > 0 {
		return int(min(r.plan.Memory/2, math.MaxInt))
	}
	return spillAbove
}
