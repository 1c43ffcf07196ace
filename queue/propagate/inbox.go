package propagate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"time"

	"cartouche/layer"
	"cartouche/link"
	"cartouche/queue"
	"cartouche/queue/propagate/memo"
)

// ErrDiverged means that a destination has had other messages at the same
// positions, as when the source is a copy or was restored from a backup.
var ErrDiverged = errors.New("the destination has had other messages from this propagation, " +
	"so its source was copied or restored: drop the propagation and add it again")

// Batch is consecutive messages of one propagation.
type Batch struct {
	Stream string `json:"stream"`
	// After is how many messages came before these.
	After    int64     `json:"after"`
	Messages []Message `json:"messages"`
}

// Message is a message on its way. Its JSON keeps the payload byte for byte.
type Message struct {
	ID          string     `json:"id"`
	Kind        queue.Kind `json:"kind"`
	Payload     []byte     `json:"raw"`
	Priority    int        `json:"priority,omitempty"`
	Expiration  int64      `json:"expiration_ms,omitempty"`
	Correlation string     `json:"correlation,omitempty"`
	Sender      string     `json:"sender,omitempty"`
	Enqueued    time.Time  `json:"enqueued"`
}

func messageOf(m queue.Message) Message {
	return Message{m.ID.String(), m.Kind, m.Payload, m.Priority, m.Expiration.Milliseconds(), m.Correlation,
		m.Sender, m.Enqueued}
}

func (p Message) message() queue.Message {
	return queue.Message{Payload: p.Payload, Priority: p.Priority,
		Expiration: time.Duration(p.Expiration) * time.Millisecond, Correlation: p.Correlation, Sender: p.Sender}
}

// mark is the last message that a queue has had from a stream.
type mark struct {
	Position int64  `json:"position"`
	ID       string `json:"id"`
}

// Accept enqueues those messages of a batch that the queue has not yet had,
// and records that in the same transaction. They get ids of their own.
func Accept(ctx context.Context, store *layer.Store, queues *queue.Queues, name string, s Batch) error {
	n := int64(len(s.Messages))
	if !link.IsName(s.Stream) || n == 0 || s.After < 0 || s.After > math.MaxInt64-n {
		return invalid("a batch has a stream, a position and some messages")
	}
	for _, p := range s.Messages {
		if _, err := queue.ParseID(p.ID); err != nil || p.Expiration < 0 ||
			p.Expiration > math.MaxInt64/int64(time.Millisecond) {
			return invalid("each message of a batch has an id, and no expiration below 0")
		}
	}
	return store.Update(ctx, func(tx *layer.Tx) error {
		config, err := queues.Get(ctx, tx, name)
		if err != nil {
			return err
		}
		kept, err := memo.Lock(ctx, tx, "stream "+name, s.Stream)
		if err != nil {
			return err
		}
		var last mark
		value, err := kept.Get(ctx)
		if value != nil {
			err = json.Unmarshal(value, &last)
		}
		had := max(last.Position-s.After, 0)
		switch {
		case err != nil:
			return err
		case had > 0 && had <= n && s.Messages[had-1].ID != last.ID, had > n:
			return ErrDiverged
		case had == n:
			return nil
		}
		var messages []queue.Message
		for _, p := range s.Messages[had:] {
			messages = append(messages, p.message())
		}
		// What no rule wants is passed over, but a queue with no subscriber yet must not swallow all.
		if _, err := queues.Enqueue(ctx, tx, name, messages,
			queue.EnqueueOptions{SkipUnmatched: len(config.Subscribers) > 0}); err != nil {
			return err
		}
		value, _ = json.Marshal(mark{s.After + n, s.Messages[n-1].ID})
		return kept.Put(ctx, value, 0)
	})
}

// destination is where messages go.
type destination interface {
	// deliver returns how many of the first messages have surely arrived.
	deliver(ctx context.Context, s Batch) (int, error)
	close()
}

// inbox is a queue, in a store or behind a service.
type inbox struct {
	accept  func(context.Context, Batch) error
	timeout time.Duration
	// store is set if it was opened for this.
	store *layer.Store
}

func (r *Runner) openInbox(ctx context.Context, p Propagation) (*inbox, error) {
	in, store, queues := &inbox{timeout: p.timeout()}, r.Store, r.Queues
	if p.Link != "" {
		l, err := link.Get(ctx, r.Store, p.Link)
		if err != nil {
			return nil, err
		}
		if l.IsService() {
			// The token is this user's consent to the address, which anyone may have written.
			if !l.HasSecret() {
				return nil,
					fmt.Errorf(
						"this user has no token for link %s: give one with `cartouche link add %[1]s %s --secret-stdin`",
						l, l.Address)
			}
			in.accept = func(ctx context.Context, s Batch) error { return ship(ctx, l, p.Target, s) }
			return in, nil
		}
		if store, err = l.Open(layer.Options{}); err != nil {
			return nil, err
		}
		in.store, queues = store, queue.Open(store)
	}
	in.accept = func(ctx context.Context, s Batch) error { return Accept(ctx, store, queues, p.Target, s) }
	return in, nil
}

func ship(ctx context.Context, l link.Link, name string, s Batch) error {
	body, err := json.Marshal(s)
	if err != nil {
		return err
	}
	response, err := l.Do(ctx, http.MethodPost, "/queues/"+url.PathEscape(name)+"/inbox", bytes.NewReader(body),
		"Content-Type", "application/json")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer Arrival
	if json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&answer) != nil || answer != s.Arrival() {
		return fmt.Errorf("the answer of %s is not that of a Cartouche service", l)
	}
	return nil
}

// Arrival is a service's word that it has a stream's messages up to a position.
type Arrival struct {
	Position int64 `json:"position"`
}

// Arrival returns the answer to give once the batch is accepted.
func (s Batch) Arrival() Arrival { return Arrival{s.After + int64(len(s.Messages))} }

func (in *inbox) close() {
	if in.store != nil {
		in.store.Close()
	}
}

// deliver halves a batch that is refused for what is in it, so that all before
// the message at fault arrive.
func (in *inbox) deliver(ctx context.Context, s Batch) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, in.timeout)
	defer cancel()
	for {
		err := in.accept(ctx, s)
		if err == nil {
			return len(s.Messages), nil
		}
		problem, remote := errors.AsType[*link.Problem](err)
		atFault := errors.Is(err, queue.ErrInvalid) || errors.Is(err, queue.ErrTooLarge) ||
			remote && (problem.Status == http.StatusBadRequest || problem.Status == http.StatusRequestEntityTooLarge)
		if !atFault || len(s.Messages) == 1 {
			return 0, err
		}
		s.Messages = s.Messages[:len(s.Messages)/2]
	}
}
