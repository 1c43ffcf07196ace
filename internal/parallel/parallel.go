// Package parallel spreads work over all cores and keeps its results in order.
package parallel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"runtime/debug"
	"sync"
)

// Workers returns how many goroutines Ordered works with.
func Workers() int { return runtime.GOMAXPROCS(0) }

// Count yields the tasks 0 to n-1.
func Count(n int) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for i := 0; i < n && yield(i, nil); i++ {
		}
	}
}

// Work does one task. worker is below Workers, and no two calls share it at a
// time, so it can pick scratch memory. Work passes each result to yield, and
// returns at once with yield's error if there is one.
type Work[Task, Result any] func(worker int, task Task, yield func(Result) error) error

// slot carries the results of one task. err is set before results is closed.
type slot[Result any] struct {
	results chan Result
	err     error
}

// Ordered works on the tasks in parallel and passes their results to emit, on
// the caller's goroutine and in the order of the tasks. Workers run only a few
// results ahead of emit, so memory stays flat. It returns the first error in
// that order, a panic as an error, and only after every worker has stopped.
//
// A lone task runs on the caller's goroutine, since waking others would cost
// more than most small queries do. If emit is nil, work must yield nothing.
func Ordered[Task, Result any](
	ctx context.Context, tasks iter.Seq2[Task, error], work Work[Task, Result], emit func(Result) error,
) error {
	pull, stop := iter.Pull2(func(yield func(Task, error) bool) {
		debug.SetPanicOnFault(true) // this is a goroutine of its own, whose panics pass to pull
		tasks(yield)
	})
	defer stop()
	next := func() (d drawn[Task]) {
		if err := Protect(func() error { d.task, d.err, d.ok = pull(); return nil }); err != nil {
			d.err, d.ok = err, true
		}
		return d
	}
	first := next()
	if !first.ok || first.err != nil {
		return cmp.Or(first.err, ctx.Err())
	}
	if second := next(); second.ok {
		ahead := []drawn[Task]{first, second}
		again := func() (d drawn[Task]) {
			if len(ahead) == 0 {
				return next()
			}
			d, ahead = ahead[0], ahead[1:]
			return d
		}
		if emit == nil {
			return drain(ctx, again, func(worker int, task Task) error { return work(worker, task, nil) })
		}
		return spread(ctx, again, work, emit)
	}
	err := Protect(func() error {
		return work(0, first.task, func(r Result) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return emit(r)
		})
	})
	return cmp.Or(err, ctx.Err())
}

// drawn is one step of a sequence of tasks.
type drawn[Task any] struct {
	task Task
	err  error
	ok   bool
}

func spread[Task, Result any](
	ctx context.Context, next func() drawn[Task], work Work[Task, Result], emit func(Result) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	slots := make(chan *slot[Result], 4*Workers())
	var turn sync.Mutex // tasks are drawn and queued in one step
	draw := func() (Task, *slot[Result]) {
		turn.Lock()
		defer turn.Unlock()
		d := next()
		s := &slot[Result]{results: make(chan Result, 4), err: d.err}
		if !d.ok || send(ctx, slots, s) != nil {
			return d.task, nil
		}
		return d.task, s
	}
	var workers sync.WaitGroup
	for worker := range Workers() {
		workers.Go(func() {
			for task, s := draw(); s != nil; task, s = draw() {
				if s.err == nil {
					s.err = Protect(func() error {
						return work(worker, task, func(r Result) error { return send(ctx, s.results, r) })
					})
				}
				close(s.results)
			}
		})
	}
	go func() { workers.Wait(); close(slots) }()
	defer func() { cancel(); workers.Wait() }()

	for s := range slots {
		for r := range s.results {
			if err := emit(r); err != nil {
				return err
			}
		}
		if s.err != nil {
			return s.err
		}
	}
	return ctx.Err()
}

// drain does tasks that have no results, so that no worker waits for another's turn.
func drain[Task any](ctx context.Context, next func() drawn[Task], work func(worker int, task Task) error) error {
	var mu sync.Mutex
	var count, failedAt int
	var failure error
	draw := func() (d drawn[Task], number int) {
		mu.Lock()
		defer mu.Unlock()
		if failure == nil && ctx.Err() == nil {
			d = next()
		}
		count++
		if d.err != nil {
			failure, failedAt, d.ok = d.err, count, false
		}
		return d, count
	}
	var workers sync.WaitGroup
	for worker := range Workers() {
		workers.Go(func() {
			for d, number := draw(); d.ok; d, number = draw() {
				if err := Protect(func() error { return work(worker, d.task) }); err != nil {
					mu.Lock()
					if failure == nil || number < failedAt {
						failure, failedAt = err, number
					}
					mu.Unlock()
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(failure, ctx.Err())
}

// Each does tasks 0 to n-1 in parallel.
func Each(ctx context.Context, n int, work func(worker, task int) error) error {
	return Ordered(ctx, Count(n), func(worker, task int, _ func(struct{}) error) error { return work(worker, task) }, nil)
}

func send[T any](ctx context.Context, to chan<- T, v T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case to <- v:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Panic is a panic that Protect caught.
type Panic struct {
	Value any
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprintf("internal error: %v", p.Value) }

// Unwrap returns the panic's value if that is an error.
func (p *Panic) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

// Protect runs f and returns a panic, or a fault in mapped memory, as a *Panic.
func Protect(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if value := recover(); value != nil {
			err = &Panic{value, debug.Stack()}
		}
	}()
	return f()
}

// IsFault reports whether err is a fault in mapped memory, as when the file was
// cut short while in use.
func IsFault(err error) bool {
	var fault interface{ Addr() uintptr }
	return errors.As(err, &fault)
}
