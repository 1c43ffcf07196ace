package queue

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"cartouche/internal/sleep"
	"cartouche/layer/driver"
)

// channel carries the names of queues that have news, on PostgreSQL.
const channel = "cartouche_queues"

// listenerIdle is how long the listener outlasts its last waiter.
const listenerIdle = 5 * time.Second

// Source is a queue and, if it has several, one of its consumers.
type Source struct{ Queue, Consumer string }

// notifier wakes this process's waiters. It is only ever a hint, since they poll too.
type notifier struct {
	mu      sync.Mutex
	waiters map[chan struct{}][]Source
	// stop ends the listener, if there is one, and idle calls it.
	stop context.CancelFunc
	idle *time.Timer
	// sending has the queues whose notice is under way: true if another must follow.
	sending map[string]bool
}

// wake wakes those who wait on a queue, or on any if the name is empty.
func (n *notifier) wake(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for wake, sources := range n.waiters {
		if name == "" || slices.ContainsFunc(sources, func(s Source) bool { return s.Queue == name }) {
			select {
			case wake <- struct{}{}:
			default:
			}
		}
	}
}

// announced is a key in a transaction's ledger.
type announced string

// announce has a queue's waiters woken when the transaction commits.
func (qs *Queues) announce(conn driver.Tx, name string) {
	ledger := driver.LedgerOf(conn)
	if ledger.Noted(announced(name)) != nil {
		return
	}
	ledger.Note(announced(name), true)
	ledger.OnEnd(func(committed bool) {
		if committed {
			qs.notifier.wake(name)
			if qs.pg != nil {
				qs.notify(name)
			}
		}
	})
}

// notify tells other processes. It comes after the commit, since a transaction that
// notifies holds a lock on the whole cluster while it waits for the disk. Notices
// that come while one is under way are merged into one more.
func (qs *Queues) notify(name string) {
	n := &qs.notifier
	n.mu.Lock()
	if n.sending == nil {
		n.sending = map[string]bool{}
	}
	_, busy := n.sending[name]
	n.sending[name] = busy
	n.mu.Unlock()
	if busy {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if aside, err := qs.pg.Aside(); err == nil {
		_, _ = aside.Value(ctx, "notify "+channel+", "+driver.Literal(name))
	}
	n.mu.Lock()
	again := n.sending[name]
	delete(n.sending, name)
	n.mu.Unlock()
	if again {
		go qs.notify(name)
	}
}

// watch returns a channel that hears of news on the queues, until leave is called.
func (qs *Queues) watch(sources []Source) (wake chan struct{}, leave func()) {
	n, wake := &qs.notifier, make(chan struct{}, 1)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.waiters == nil {
		n.waiters = map[chan struct{}][]Source{}
		n.idle = time.AfterFunc(listenerIdle, func() {
			n.mu.Lock()
			defer n.mu.Unlock()
			if len(n.waiters) == 0 && n.stop != nil {
				n.stop()
				n.stop = nil
			}
		})
	}
	n.waiters[wake] = sources
	return wake, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.waiters, wake)
		if len(n.waiters) == 0 {
			n.idle.Reset(listenerIdle)
		}
	}
}

// listen makes sure that other processes are heard. The listener rings once it is
// ready, so nothing that happened before is missed.
func (qs *Queues) listen() {
	n := &qs.notifier
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.stop != nil {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	n.stop = stop
	go func() {
		for ctx.Err() == nil {
			_ = qs.store.Database().Listen(ctx, channel, n.wake) // polling goes on, and reports any lasting fault
			sleep.For(ctx, pollEvery)
		}
	}()
}

// untilDue returns how soon the queue is worth another look.
func (s *reading) untilDue() time.Duration {
	if s.due <= s.at || s.due == never {
		return pollEvery
	}
	return time.Duration(s.due-s.at) * time.Microsecond
}

// wait calls try until it is done or the limit has passed: on news, and after the pause that it asks for.
func (qs *Queues) wait(
	ctx context.Context, limit time.Duration, sources []Source, try func() (done bool, pause time.Duration, err error),
) error {
	end := time.Now().Add(limit)
	var wake chan struct{}
	if limit != 0 {
		var leave func()
		wake, leave = qs.watch(sources)
		defer leave()
	}
	for {
		done, pause, err := try()
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		if limit != Forever {
			pause = min(pause, time.Until(end))
		}
		if done || pause <= 0 {
			return nil
		}
		qs.listen()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-wake:
		case <-time.After(pause):
		}
	}
}

// Listen waits until some of the sources have a message ready, and returns those.
// It takes nothing, and returns none if the wait ends first.
func (qs *Queues) Listen(ctx context.Context, wait time.Duration, sources ...Source) ([]Source, error) {
	if len(sources) == 0 || len(sources) > MaxConsumers {
		return nil, fault(ErrInvalid, "listen to 1 to %d queues", MaxConsumers)
	}
	requests := make([]*request, len(sources))
	for i, source := range sources {
		var err error
		if requests[i], err = newRequest(source.Queue,
			DequeueOptions{Consumer: source.Consumer, Wait: wait, NoPayload: true}); err != nil {
			return nil, err
		}
	}
	var ready []Source
	err := qs.wait(ctx, wait, sources, func() (bool, time.Duration, error) {
		pause := pollEvery
		for _, r := range requests {
			s, err := qs.look(ctx, r.Source)
			if err == nil {
				err = s.admit(ctx, r)
			}
			if err != nil {
				return false, 0, err
			}
			if first, err := qs.takeAside(ctx, s, r, Browse, nil); err != nil {
				return false, 0, err
			} else if len(first) > 0 {
				ready = append(ready, r.Source)
			}
			pause = min(pause, s.untilDue())
		}
		return len(ready) > 0, pause, nil
	})
	if err != nil {
		return nil, err
	}
	return ready, nil
}
