package queues

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"cartouche/queue"
	"cartouche/web/internal/httpx"
)

const (
	// MaxMessages is the most that one request may ask for.
	MaxMessages = 10_000
	// MaxBytes ends a batch early. Reading a queue takes no turn, so many may be in memory at once.
	MaxBytes = 4 << 20
	maxWait  = time.Hour
	maxLease = 12 * time.Hour
	// lockMark starts the receipt of a lock, whose release is no failed attempt.
	lockMark = "lock-"
)

// reading is a request for messages.
type reading struct {
	queue.DequeueOptions
	name, mode string
	// auto acknowledges messages as they are sent.
	auto bool
}

// readingOf reads a request's parameters. The first mode is the default.
func (a *API) readingOf(r *http.Request, name string, most int, modes ...string) (q *reading, err error) {
	q = &reading{name: name, mode: modes[0]}
	q.Max, q.MaxBytes, q.Lease = most, MaxBytes, queue.DefaultLease
	ack, payload := "manual", true
	if consumers, all := httpx.From(r).Rights.Consumers(name); !all && len(consumers) == 0 {
		return nil, refuse(r, "dequeue from", name)
	}
	err = read(r, parameters{"mode": &q.mode, "consumer": &q.Consumer, "max": &q.Max, "wait": &q.Wait,
		"lease": &q.Lease, "ack": &ack, "payload": &payload,
		"id": &q.ID, "correlation": &q.Correlation, "condition": &q.Condition, "after": &q.After,
		"transform": &q.Transform, "in_order": &q.InOrder})
	q.auto, q.NoPayload = ack == "auto", !payload
	switch {
	case err != nil:
		return nil, err
	case !slices.Contains(modes, q.mode):
		return nil, httpx.Errorf(http.StatusBadRequest, "here mode is %s", strings.Join(modes, " or "))
	case ack != "manual" && (!q.auto || q.mode != "remove"):
		return nil, httpx.Errorf(http.StatusBadRequest, "ack is manual, or with mode=remove auto")
	case q.Max < 1 || q.Max > MaxMessages:
		return nil, httpx.Errorf(http.StatusBadRequest, "max is from 1 to %d", MaxMessages)
	case q.Wait > maxWait:
		return nil, httpx.Errorf(http.StatusBadRequest, "wait is at most an hour")
	}
	return q, cmp.Or(checkLease(q.Lease), MayDequeue(r, a.queues, name, &q.DequeueOptions))
}

func checkLease(lease time.Duration) error {
	if lease < time.Millisecond || lease > maxLease {
		return httpx.Errorf(http.StatusBadRequest, "lease is from a millisecond to 12 hours")
	}
	return nil
}

// fetch leases or browses messages.
func (a *API) fetch(ctx context.Context, q *reading, wait time.Duration) ([]queue.Message, error) {
	o := q.DequeueOptions
	o.Wait = wait
	if q.mode == "browse" {
		o.Mode, o.Lease = queue.Browse, 0
		return a.queues.Dequeue(ctx, nil, q.name, o)
	}
	return a.queues.Lease(ctx, q.name, o)
}

// fetchNow is fetch with no wait. With a client's own expression it is a heavy query.
func (a *API) fetchNow(r *http.Request, q *reading) ([]queue.Message, error) {
	if q.Condition != "" || q.Transform != "" {
		done, err := httpx.Heavy(r)
		if err != nil {
			return nil, err
		}
		defer done()
	}
	return a.fetch(r.Context(), q, 0)
}

// shown returns a message as the client is to see it.
func (q *reading) shown(m queue.Message) *queue.Message {
	if q.auto {
		m.Receipt = ""
	} else if q.mode == "lock" {
		m.Receipt = lockMark + m.Receipt
	}
	return &m
}

// conclude follows the sending of messages. It puts back those that did not go
// out, and under ack=auto consumes those that did. If it fails, the leases lapse.
func (a *API) conclude(ctx context.Context, q *reading, messages []queue.Message, sent bool) error {
	if q.mode == "browse" || len(messages) == 0 || sent && !q.auto {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	receipts := make([]queue.Receipt, len(messages))
	for i, m := range messages {
		receipts[i] = m.Receipt
	}
	if sent {
		return a.queues.Ack(ctx, nil, q.name, receipts...)
	}
	return a.queues.Nack(ctx, nil, q.name, queue.NackOptions{Uncounted: true}, receipts...)
}

func (a *API) receive(w http.ResponseWriter, r *http.Request, name string) (err error) {
	modes := []string{"remove", "browse", "lock"}
	if r.Method != http.MethodPost {
		modes = modes[1:2]
	}
	q, err := a.readingOf(r, name, 1, modes...)
	if err != nil {
		return err
	}
	if body, err := httpx.Body(r); err != nil || len(bytes.Trim(body, " \t\r\n{}")) > 0 {
		return cmp.Or(err, httpx.Errorf(http.StatusBadRequest, "this path takes its parameters in the URL, and no body"))
	}
	ctx := r.Context()
	messages, err := a.fetchNow(r, q)
	if err == nil && len(messages) == 0 && q.Wait > 0 {
		err = Await(w, r, func(ctx context.Context) (err error) {
			messages, err = a.fetch(ctx, q, q.Wait)
			return cmp.Or(err, ctx.Err())
		})
	}
	shown := make([]*queue.Message, len(messages))
	for i, m := range messages {
		shown[i] = q.shown(m)
	}
	if err == nil {
		err = httpx.SendJSON(w, jsonType, map[string]any{"messages": shown})
	}
	sent := err == nil && (!q.auto || http.NewResponseController(w).Flush() == nil)
	_ = a.conclude(ctx, q, messages, sent) // the client has its answer
	return err
}

// Await runs a long poll, free of the request's time limit.
func Await(w http.ResponseWriter, r *http.Request, poll func(context.Context) error) (err error) {
	wait, err := httpx.StartWait(w, r)
	if err != nil {
		return err
	}
	defer wait.Close(&err)
	return poll(wait)
}

// settle reads receipts, from parameters or a body, and hands those of leases and
// those of locks to work.
func (a *API) settle(
	w http.ResponseWriter, r *http.Request, name string, known parameters, work func(leases, locks []queue.Receipt) error,
) error {
	if consumers, all := httpx.From(r).Rights.Consumers(name); !all && len(consumers) == 0 {
		return refuse(r, "dequeue from", name)
	}
	var given struct{ Receipts []string }
	var inURL []string
	known["receipt"] = &inURL
	body, err := httpx.Body(r)
	if err = cmp.Or(err, read(r, known)); err == nil && len(body) > 0 {
		err = decode(body, &given)
	}
	given.Receipts = append(given.Receipts, inURL...)
	if err == nil && len(given.Receipts) == 0 {
		err = httpx.Errorf(http.StatusBadRequest, `give ?receipt=…, or a body like {"receipts": ["…"]}`)
	}
	if err != nil {
		return err
	}
	var leases, locks []queue.Receipt
	for _, text := range given.Receipts {
		if receipt, locked := strings.CutPrefix(text, lockMark); locked {
			locks = append(locks, queue.Receipt(receipt))
		} else {
			leases = append(leases, queue.Receipt(receipt))
		}
	}
	if err := work(leases, locks); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (a *API) ack(w http.ResponseWriter, r *http.Request, name string) error {
	return a.settle(w, r, name, parameters{}, func(leases, locks []queue.Receipt) error {
		receipts := append(leases, locks...)
		err := a.queues.Ack(r.Context(), nil, name, receipts...)
		if err == nil {
			a.settled(receipts)
		}
		return err
	})
}

func (a *API) nack(w http.ResponseWriter, r *http.Request, name string) error {
	var o queue.NackOptions
	known := parameters{"delay": &o.Delay, "reason": &o.Reason, "uncounted": &o.Uncounted, "give_up": &o.GiveUp}
	return a.settle(w, r, name, known, func(leases, locks []queue.Receipt) (err error) {
		for _, receipts := range [][]queue.Receipt{leases, locks} {
			if len(receipts) > 0 {
				if err = cmp.Or(a.queues.Nack(r.Context(), nil, name, o, receipts...), err); err == nil {
					a.settled(receipts)
				}
			}
			o.Uncounted = !o.GiveUp
		}
		return err
	})
}

func (a *API) extend(w http.ResponseWriter, r *http.Request, name string) error {
	lease := queue.DefaultLease
	return a.settle(w, r, name, parameters{"lease": &lease}, func(leases, locks []queue.Receipt) error {
		if err := checkLease(lease); err != nil {
			return err
		}
		return a.queues.Extend(r.Context(), nil, name, lease, append(leases, locks...)...)
	})
}
