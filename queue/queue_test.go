package queue_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"cartouche/internal/testenv"
	"cartouche/queue"
)

const (
	exceptions = "q_exceptions"
	moment     = 20 * time.Millisecond
	patience   = time.Minute
)

func TestOrder(t *testing.T) {
	withQueue(t, queue.Config{Order: queue.ByPriority}, func(r *rig) {
		ids := r.put("1", "2", "3")
		r.gives("1", nil, "q", take{})
		other := connect(r.T, r.location)
		other.send(nil, send{}, queue.Message{Payload: []byte("9"), Priority: 5}, queue.Message{Payload: []byte("0"), Priority: -1})
		ahead := other.send(nil, send{Before: ids[2]}, plain("21", "22")...)
		other.send(nil, send{Before: ahead[0]}, plain("20")...)
		page := r.gives("0 2 20", nil, "q", take{Mode: queue.Browse, Max: 3})
		r.gives("21 22 3 9", nil, "q", take{Mode: queue.Browse, Max: 9, After: page[2].Cursor})
		r.gives("0 2 20 21 22 3 9", nil, "q", take{Max: 9})
		r.gives("", nil, "q", take{Wait: moment})
		r.fails(errorOf(r.qs.Enqueue(r.Context(), nil, "q", plain("1"), send{Before: ids[0]})), queue.ErrNoMessage)
		r.empties()
	})
}

func TestSelection(t *testing.T) {
	withQueue(t, queue.Config{}, func(r *rig) {
		ids := r.send(nil, send{}, queue.Message{Payload: []byte("1"), Correlation: "a_b", Priority: 9}, queue.Message{Payload: []byte("2"), Correlation: "axb", Sender: "crew"},
			queue.Message{Payload: []byte("3"), Delay: time.Hour}, queue.Message{Payload: []byte("4"), Correlation: "A'B"})
		r.gives("1 2 4", nil, "q", take{Mode: queue.Browse, Max: 9})
		r.gives("1", nil, "q", take{Mode: queue.Browse, Max: 9, Correlation: "a_b"})
		r.gives("1 2", nil, "q", take{Mode: queue.Browse, Max: 9, Correlation: "a%"})
		r.gives("4", nil, "q", take{Correlation: "%'%"})
		r.gives("3", nil, "q", take{ID: ids[2]})
		r.gives("", nil, "q", take{ID: ids[2]})
		if m := r.gives("2", nil, "q", take{Condition: "sender = 'crew'"})[0]; m.ID != ids[1] || m.Correlation != "axb" || m.Attempts != 1 || m.Enqueued.IsZero() {
			r.Errorf("%+v", m)
		}
		var many []queue.Message
		for i := range 3000 {
			many = append(many, queue.Message{Payload: fmt.Appendf(nil, `{"n":%d}`, i), Correlation: "common"})
		}
		r.send(nil, send{}, many...)
		r.gives(`{"n":0} {"n":1}`, nil, "q", take{Correlation: "common", Max: 2})
		r.gives(`{"n":999} {"n":1999}`, nil, "q", take{Condition: "n % 1000 = 999", Max: 2})
		r.gives(`{"n":2999}`, nil, "q", take{Condition: "n % 1000 = 999", Max: 2})
		if m := r.gives("", nil, "q", take{NoPayload: true}); len(m) != 1 || m[0].ID != ids[0] {
			r.Errorf("%+v", m)
		}
	})
}

func TestDelayAndExpiry(t *testing.T) {
	withQueue(t, queue.Config{}, func(r *rig) {
		r.ok(r.qs.Create(r.Context(), nil, queue.Config{Name: "late", Exception: true}))
		r.gives("", nil, "q", take{})
		r.send(nil, send{}, queue.Message{Payload: []byte("1"), Delay: time.Hour, Expiration: time.Microsecond},
			queue.Message{Payload: []byte("2"), Delay: moment, Expiration: time.Hour},
			queue.Message{Payload: []byte("3"), Expiration: time.Microsecond, ExceptionQueue: "unknown"},
			queue.Message{Payload: []byte("4"), Delay: moment, Expiration: time.Microsecond, ExceptionQueue: "late"})
		if m := r.gives("4", nil, "late", take{Wait: patience})[0]; m.OriginalQueue != "q" || m.Reason != "it expired" || m.State != queue.Expired {
			r.Errorf("%+v", m)
		}
		r.gives("3", nil, exceptions, take{Max: 9})
		r.gives("2", nil, "q", take{Max: 9, Wait: patience})
		if s := r.stats("q"); s.Counts != (queue.Counts{Waiting: 1}) {
			r.Errorf("%+v", s)
		}
	})
}

func TestTransactions(t *testing.T) {
	withQueue(t, queue.Config{MaxAttempts: 2}, func(r *rig) {
		tx := r.begin()
		r.send(tx, send{}, plain("0")...)
		tx.Close()
		tx = r.begin()
		r.send(tx, send{}, plain("1", "2", "3")...)
		r.gives("1", tx, "q", take{})
		r.gives("", nil, "q", take{Mode: queue.Browse})
		r.ok(tx.Commit(r.Context()))
		for attempt := 1; attempt <= 2; attempt++ {
			tx = r.begin()
			if m := r.gives("2", tx, "q", take{})[0]; m.Attempts != attempt {
				r.Errorf("attempt %d: %+v", attempt, m)
			}
			tx.Close()
		}
		if m := r.gives("2", nil, exceptions, take{})[0]; m.Reason != "attempt 2 failed: its dequeue was rolled back" || m.Attempts != 3 {
			r.Errorf("%+v", m)
		}
		tx = r.begin()
		r.gives("3", tx, "q", take{Mode: queue.Lock})
		if testenv.IsPostgres(r.location) {
			r.gives("", nil, "q", take{})
		}
		tx.Close()
		tx = r.begin()
		locked := r.gives("3", tx, "q", take{Mode: queue.Lock})[0]
		r.gives("3", tx, "q", take{ID: locked.ID})
		if locked.Attempts != 0 {
			r.Errorf("a lock counted as an attempt: %+v", locked)
		}
		r.ok(r.qs.Create(r.Context(), tx, queue.Config{Name: "fresh"}))
		r.ok(errorOf(r.qs.Enqueue(r.Context(), tx, "fresh", plain("4"), send{})))
		r.gives("4", tx, "fresh", take{})
		r.ok(tx.Commit(r.Context()))
		r.empties()
	})
}

func TestLeases(t *testing.T) {
	withQueue(t, queue.Config{MaxAttempts: 3, RetryDelay: time.Hour}, func(r *rig) {
		ctx := r.Context()
		ids := r.put("1", "2", "3", "4")
		held := r.leases("1 2 3 4", "q", take{Max: 9})
		r.leases("", "q", take{})
		r.ok(r.qs.Nack(ctx, nil, "q", queue.NackOptions{Reason: "busy\x00"}, held[0]))
		r.ok(r.qs.Nack(ctx, nil, "q", queue.NackOptions{GiveUp: true, Reason: "nonsense"}, held[1]))
		r.fails(r.qs.Ack(ctx, nil, "q", held[0], held[2]), queue.ErrLeaseLost)
		r.fails(r.qs.Ack(ctx, nil, exceptions, held[2]), queue.ErrLeaseLost)
		r.fails(r.qs.Ack(ctx, nil, "q", "zz"), queue.ErrInvalid)
		r.fails(r.qs.Nack(ctx, nil, "q", queue.NackOptions{Uncounted: true}, held[0], held[2]), queue.ErrLeaseLost)
		if m := r.gives("3", nil, "q", take{Max: 9})[0]; m.Attempts != 1 {
			r.Errorf("%+v", m)
		}
		r.ok(r.qs.Extend(ctx, nil, "q", time.Millisecond, held[3]))
		testenv.Eventually(r, "the lease's end", func() bool { return r.stats("q").Counts == queue.Counts{Waiting: 2} })
		r.fails(r.qs.Extend(ctx, nil, "q", time.Hour, held[3]), queue.ErrLeaseLost)
		again := r.leases("4", "q", take{ID: ids[3]})
		r.fails(r.qs.Ack(ctx, nil, "q", held[3]), queue.ErrLeaseLost)
		tx := r.begin()
		r.ok(r.qs.Ack(ctx, tx, "q", again...))
		tx.Close()
		r.ok(r.qs.Ack(ctx, nil, "q", again[0], again[0]))

		r.ok(r.qs.Nack(ctx, nil, "q", queue.NackOptions{Delay: moment}, r.leases("1", "q", take{ID: ids[0]})...))
		r.leases("1", "q", take{Wait: patience, Lease: time.Millisecond})
		testenv.Eventually(r, "the last attempt's end", func() bool { return r.stats(exceptions).Ready == 2 })
		failed := r.gives("2 1", nil, exceptions, take{Mode: queue.Browse, Max: 9})
		if failed[0].Reason != "nonsense" || failed[1].Reason != "attempt 3 failed: its consumer did not finish" {
			r.Errorf("%+v", failed)
		}
		r.ok(r.qs.Requeue(ctx, nil, exceptions, r.leases("2 1", exceptions, take{Max: 9})...))
		if m := r.gives("2 1", nil, "q", take{Max: 9})[1]; m.Attempts != 1 || m.OriginalQueue != "" {
			r.Errorf("%+v", m)
		}
		r.empties()
	})
}

func TestInOrder(t *testing.T) {
	withQueue(t, queue.Config{}, func(r *rig) {
		r.put("1", "2", "3")
		first := r.leases("1", "q", take{InOrder: true})
		r.leases("", "q", take{InOrder: true})
		r.ok(r.qs.Nack(r.Context(), nil, "q", queue.NackOptions{Delay: 3 * moment}, first...))
		r.leases("1 2", "q", take{InOrder: true, Max: 2, Wait: patience, Lease: moment})
		r.ok(r.qs.Ack(r.Context(), nil, "q", r.leases("1 2", "q", take{InOrder: true, Max: 2, Wait: patience})...))
		r.leases("3", "q", take{InOrder: true})
	})
}

func TestGroups(t *testing.T) {
	withQueue(t, queue.Config{Grouped: true, Order: queue.ByPriority}, func(r *rig) {
		tx := r.begin()
		r.send(tx, send{}, plain("1")...)
		if testenv.IsPostgres(r.location) {
			r.put("7", "8")
		}
		r.send(tx, send{}, queue.Message{Payload: []byte("2"), Priority: -5, Delay: time.Hour})
		r.send(tx, send{NewGroup: true}, plain("3", "4")...)
		r.ok(tx.Commit(r.Context()))
		tx = r.begin()
		group := r.gives("1 2", tx, "q", take{Mode: queue.Lock})
		if group[0].Group == 0 || group[0].Group != group[1].Group {
			r.Errorf("%+v", group)
		}
		if testenv.IsPostgres(r.location) {
			r.gives("7 8", nil, "q", take{Max: 99})
		}
		tx.Close()
		r.leases("1 2", "q", take{Max: 99})
		r.gives("3 4", nil, "q", take{})
	})
}

func TestSubscribers(t *testing.T) {
	withQueue(t, queue.Config{Multiple: true, MaxAttempts: 1}, func(r *rig) {
		ctx := r.Context()
		const one, two, three = `{"n":1}`, `{"n":2}`, `{"n":3}`
		r.ok(r.qs.Subscribe(ctx, nil, "q", queue.Subscriber{Name: "big", Rule: "n > 1", Transform: "n * 10 as m"}))
		r.fails(errorOf(r.qs.Enqueue(ctx, nil, "q", plain(two, one), send{})), queue.ErrNoRecipient)
		if ids := r.send(nil, send{SkipUnmatched: true}, plain(one, two)...); ids[0] != (queue.ID{}) || ids[1] == (queue.ID{}) {
			r.Error(ids)
		}
		r.ok(r.qs.Subscribe(ctx, nil, "q", queue.Subscriber{Name: "all"}))
		r.put(one, three)
		r.send(nil, send{}, queue.Message{Payload: []byte("4"), Recipients: []string{"guest", "all", "guest"}})
		if s := r.stats("q"); s.Ready != 6 || s.Consumers["all"].Ready != 3 || s.Oldest.IsZero() || r.value("select count(*) from cartouche_messages") != "4" {
			r.Errorf("%+v", s)
		}
		r.fails(errorOf(r.qs.Dequeue(ctx, nil, "q", take{})), queue.ErrNoConsumer)
		r.gives(`{"m":20} {"m":30}`, nil, "q", take{Consumer: "big", Max: 9})
		r.ok(r.qs.Nack(ctx, nil, "q", queue.NackOptions{}, r.leases("4", "q", take{Consumer: "guest", Max: 9})...))
		r.gives(one+" "+three, nil, "q", take{Consumer: "all", Max: 2})
		r.ok(r.qs.Unsubscribe(ctx, nil, "q", "all"))
		r.fails(r.qs.Unsubscribe(ctx, nil, "q", "all"), queue.ErrNoSubscriber)
		if m := r.gives("4", nil, exceptions, take{Max: 9})[0]; m.Consumer != "guest" {
			r.Errorf("%+v", m)
		}
		r.stats(exceptions)
		r.empties()
	})
}

func TestHistory(t *testing.T) {
	withQueue(t, queue.Config{Retention: queue.Forever}, func(r *rig) {
		ids := r.put("1", "2", "3")
		r.gives("1", nil, "q", take{})
		r.ok(r.qs.Ack(r.Context(), nil, "q", r.leases("2", "q", take{})...))
		r.ok(r.qs.Alter(r.Context(), nil, "q", func(c *queue.Config) error { c.Retention = moment; return nil }))
		r.gives("3", nil, "q", take{})
		testenv.Eventually(r, "the end of retention", func() bool { return r.stats("q").Processed == 2 })
		history := testenv.Must(r.qs.History(r.Context(), "q", queue.ID{}, 9))
		r.same(history, "2 1")
		if history[0].State != queue.Processed || history[0].Consumed.IsZero() || history[1].Attempts != 1 {
			r.Errorf("%+v", history)
		}
		r.same(testenv.Must(r.qs.History(r.Context(), "q", ids[0], 9)), "1")
		r.gives("", nil, "q", take{ID: ids[0]})
		if got := r.value("select id || state || cast(payload as text) from cartouche_queued order by place"); got != ids[0].String()+"processed1" {
			r.Error(got)
		}
		r.fails(r.qs.Drop(r.Context(), nil, exceptions), queue.ErrInvalid)
		r.ok(r.qs.Drop(r.Context(), nil, "q"))
		if got := r.value("select (select count(*) from cartouche_messages) + (select count(*) from cartouche_queues)"); got != "0" {
			r.Errorf("%s rows outlast the queue", got)
		}
	})
}

func TestWaiting(t *testing.T) {
	withQueue(t, queue.Config{}, func(r *rig) {
		r.ok(r.qs.Create(r.Context(), nil, queue.Config{Name: "quiet"}))
		sources := []queue.Source{{Queue: "quiet"}, {Queue: "q"}}
		if got := testenv.Must(r.qs.Listen(r.Context(), moment, sources...)); len(got) > 0 {
			r.Error(got)
		}
		var waiting sync.WaitGroup
		waiting.Go(func() {
			if got, err := r.qs.Listen(r.Context(), queue.Forever, sources...); !slices.Equal(got, sources[1:]) {
				r.Error(got, err)
			}
		})
		connect(r.T, r.location).put("1")
		waiting.Wait()
		ctx, cancel := context.WithTimeout(r.Context(), moment)
		defer cancel()
		r.fails(errorOf(r.qs.Lease(ctx, "quiet", take{Wait: queue.Forever})), context.DeadlineExceeded)
	})
}

func TestMonitor(t *testing.T) {
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, location string) {
		ctx, stop := context.WithCancel(t.Context())
		var monitors sync.WaitGroup
		for range 2 {
			qs := connect(t, location).qs
			monitors.Go(func() { qs.Run(ctx) })
		}
		defer monitors.Wait()
		defer stop()
		r := create(t, location, queue.Config{})
		r.send(nil, send{}, queue.Message{Payload: []byte("1"), Expiration: moment})
		testenv.Eventually(t, "the move", func() bool {
			return r.value("select queue || ' ' || state from cartouche_queued") == exceptions+" expired"
		})
	})
}

func TestNoStore(t *testing.T) {
	r := connect(t, filepath.Join(t.TempDir(), "none.db"))
	r.fails(errorOf(r.qs.Enqueue(t.Context(), nil, "q", plain("1"), send{})), queue.ErrNoQueue)
	if all, err := r.qs.List(t.Context(), nil); len(all) > 0 || err != nil {
		t.Error(all, err)
	}
	if _, err := os.Stat(r.location); err == nil {
		t.Error("a store was made")
	}
}

func TestRefusals(t *testing.T) {
	withQueue(t, queue.Config{Schema: []byte(`{"type":"object","required":["n"],"properties":{"next":{"$ref":"#"}}}`)}, func(r *rig) {
		ctx, good := r.Context(), []byte(`{"n":1}`)
		r.fails(r.qs.Create(ctx, nil, queue.Config{Name: "q"}), queue.ErrExists)
		for _, c := range []queue.Config{{}, {Name: "a b"}, {Name: "a/b"}, {Name: ".."}, {Name: "x", Payload: "xml"}, {Name: "x", Order: "size"}, {Name: "x", ExceptionQueue: "q"},
			{Name: "x", CRS: "nowhere"}, {Name: "x", RetryDelay: -5}, {Name: "x", Subscribers: []queue.Subscriber{{Name: "s"}}},
			{Name: "x", Multiple: true, Subscribers: []queue.Subscriber{{Name: "s", Rule: "n >"}}},
			{Name: "x", Schema: []byte(`{"$ref":"other.json"}`)}, {Name: "x", Schema: []byte(`{"$ref":"#"}`)}, {Name: "x", Schema: []byte(`{"type":1}`)},
			{Name: "x", Schema: []byte(`{"$schema":"draft-03"}`)},
			{Name: "x", Schema: []byte(`{"properties":{"a":{"$ref":"#/$defs/b"}},"$defs":{"b":{"anyOf":[{"$ref":"#/properties/a"}]}}}`)}} {
			r.fails(r.qs.Create(ctx, nil, c), queue.ErrInvalid)
		}
		for _, m := range append(plain("", "{", `{"m":1}`, `{"n":1,"n":2}`, "{\"n\":\"\xff\"}", `{"n":1,"next":{}}`), queue.Message{Payload: good, Delay: -1},
			queue.Message{Payload: good, Correlation: "a\x00"}, queue.Message{Payload: good, Recipients: []string{"s"}}) {
			r.fails(errorOf(r.qs.Enqueue(ctx, nil, "q", []queue.Message{{Payload: good}, m}, send{})), queue.ErrInvalid)
			r.fails(r.qs.Check(ctx, "q", []queue.Message{m}, send{}), queue.ErrInvalid)
		}
		r.fails(errorOf(r.qs.Enqueue(ctx, nil, "q", make([]queue.Message, queue.MaxBatch+1), send{})), queue.ErrTooLarge)
		r.fails(errorOf(r.qs.Enqueue(ctx, nil, "q", []queue.Message{{Payload: make([]byte, queue.MaxPayload+1)}}, send{})), queue.ErrTooLarge)
		r.fails(errorOf(r.qs.Enqueue(ctx, nil, exceptions, plain("1"), send{})), queue.ErrEnqueueStopped)
		for _, o := range []take{{Consumer: "s"}, {Condition: "n = "}, {After: "x"}, {Max: -1}, {Transform: "nosuch(n)"}} {
			r.fails(errorOf(r.qs.Dequeue(ctx, nil, "q", o)), queue.ErrInvalid)
		}
		r.fails(errorOf(r.qs.Dequeue(ctx, nil, "q\x00", take{})), queue.ErrNoQueue)
		r.fails(r.qs.Alter(ctx, nil, "q", func(c *queue.Config) error { c.Multiple = true; return nil }), queue.ErrInvalid)
		r.gives("", nil, "q", take{})

		named := queue.Message{ID: queue.NewID(), Payload: good}
		if ids := r.send(nil, send{}, named); ids[0] != named.ID {
			r.Error(ids)
		}
		r.fails(errorOf(r.qs.Enqueue(ctx, nil, "q", []queue.Message{named}, send{})), queue.ErrExists)
		r.ok(r.qs.Alter(ctx, nil, "q", func(c *queue.Config) error { c.EnqueueStopped, c.DequeueStopped = true, true; return nil }))
		r.fails(errorOf(r.qs.Enqueue(ctx, nil, "q", plain(string(good)), send{})), queue.ErrEnqueueStopped)
		r.fails(errorOf(r.qs.Lease(ctx, "q", take{})), queue.ErrDequeueStopped)
	})
}

func TestRaw(t *testing.T) {
	withQueue(t, queue.Config{Payload: queue.Raw}, func(r *rig) {
		large := bytes.Repeat([]byte{0, 0xff, 1}, 1<<20)
		r.put("", "\x00\xff", string(large))
		r.put("")
		got := testenv.Must(r.qs.Dequeue(r.Context(), nil, "q", take{Max: 9}))
		if len(got) != 4 || len(got[0].Payload) != 0 || string(got[1].Payload) != "\x00\xff" || !bytes.Equal(got[2].Payload, large) {
			r.Fatal("the payloads changed")
		}
		for _, m := range got[:2] {
			var back queue.Message
			text := testenv.Must(json.Marshal(m))
			r.ok(json.Unmarshal(text, &back))
			if !reflect.DeepEqual(back, m) || !strings.Contains(string(text), `"raw":"`) {
				r.Errorf("%s came back as %+v", text, back)
			}
		}
	})
}

func TestConsumeKeepsItsLease(t *testing.T) {
	withQueue(t, queue.Config{}, func(r *rig) {
		r.put("1")
		_, err := r.qs.Consume(r.Context(), "q", take{Lease: 2 * time.Second}, func(ctx context.Context, _ []queue.Message) error {
			const due = "select due from cartouche_deliveries"
			first := r.value(due)
			testenv.Eventually(r, "an extension", func() bool { return r.value(due) != first || ctx.Err() != nil })
			r.ok(r.qs.Drop(r.Context(), nil, "q"))
			<-ctx.Done()
			return ctx.Err()
		})
		r.fails(err, queue.ErrLeaseLost)
	})
}
