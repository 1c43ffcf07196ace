package propagate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"cartouche/layer/auth"
	"cartouche/queue"
)

// noticeWindow is how many of a queue's first messages a notice looks at. Unlike
// a cursor, that misses none that commit late or are placed ahead.
const noticeWindow = 256

// Notice makes the request that tells of messages, which have no payloads.
// Headers are names and values in turn.
type Notice func(p Propagation, messages []queue.Message) (body []byte, headers []string)

// unannounced returns the ready messages that have not been told of, and the ids of all.
func (w *worker) unannounced(ctx context.Context, told []string) (fresh []queue.Message, ready []string, err error) {
	messages, err := w.Queues.Dequeue(ctx, nil, w.p.Queue,
		queue.DequeueOptions{Consumer: w.p.Consumer, Mode: queue.Browse, Max: noticeWindow, NoPayload: true})
	for _, m := range messages {
		id := m.ID.String()
		ready = append(ready, id)
		if !slices.Contains(told, id) {
			fresh = append(fresh, m)
		}
	}
	return fresh, ready, err
}

// tell sends one notice, if there is news. It drops the propagation if its token
// has lost the right, or the receiver answers 410 Gone.
func (w *worker) tell(ctx context.Context, told []string) (int, error) {
	tokens, err := auth.List(ctx, w.Store)
	if err != nil {
		return 0, err
	}
	if !slices.ContainsFunc(tokens, func(t auth.Token) bool {
		return t.Name == w.p.Token && t.MayDequeue(w.p.Queue, w.p.Consumer) &&
			(t.Expires.IsZero() || time.Now().Before(t.Expires))
	}) {
		return 0, w.retire(ctx)
	}
	fresh, ready, err := w.unannounced(ctx, told)
	if err != nil || len(fresh) == 0 {
		return 0, err
	}
	body, headers := w.Notice(w.p, fresh)
	err = w.to.(*webhook).post(ctx, fmt.Sprintf("msg_%s%.16X", w.p.Stream[:8], sha256.Sum256(body)), body, headers...)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusGone {
		return 0, w.retire(ctx)
	} else if err != nil {
		return 0, err
	}
	return len(fresh), w.step(ctx, "settle", func(r *row) error {
		r.succeed(len(fresh))
		return r.save(ctx, &inFlight{Told: ready})
	})
}

func (w *worker) retire(ctx context.Context) error {
	if _, err := Drop(ctx, w.Store, w.Queues, w.p.Name); err != nil {
		return err
	}
	return ErrNotFound
}
