package idap

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"cartouche/layer"
	"cartouche/queue"
	"cartouche/queue/propagate/memo"
	"cartouche/web/internal/httpx"
	"cartouche/web/queues"
)

const (
	cookieName = "cartouche_idap"
	// idleLimit is how long a transaction lasts with no request.
	idleLimit = 120 * time.Second
	// sessionLife is how long a cookie is known after its last use.
	sessionLife = 6 * time.Hour

	// Limits on a token's open transactions, and on each of them.
	maxOpen     = 64
	maxMessages = 10_000
	maxBytes    = 64 << 20
)

// A session is two memos in the store, so any server can go on with it. One lasts
// while its transaction is open. The other says whether that has work in it, which
// tells a transaction that ran out of time from one that ended.
const atRest, atWork = "0", "1"

// transaction is what a session has done and not committed. Its sends are staged
// as the memo's parts, and what it has received is leased.
type transaction struct {
	Held   []held  `json:"held,omitempty"`
	Places []place `json:"places,omitempty"`
	// Sent and Bytes count what is in the parts.
	Sent  int `json:"sent,omitempty"`
	Bytes int `json:"bytes,omitempty"`

	parts []part // not yet stored
}

type held struct {
	Queue    string        `json:"queue"`
	Consumer string        `json:"consumer,omitempty"`
	ID       queue.ID      `json:"id"`
	Receipt  queue.Receipt `json:"receipt"`
	// Locked goes back to the queue at commit.
	Locked bool `json:"locked,omitempty"`
}

// place is how far a session has browsed.
type place struct {
	Queue    string `json:"queue"`
	Consumer string `json:"consumer,omitempty"`
	Cursor   string `json:"cursor"`
	Group    int64  `json:"group,omitempty"`
}

// part is messages to enqueue, or one that is locked, in case it is then removed.
type part struct {
	Queue     string `json:"queue"`
	Transform string `json:"transform,omitempty"`
	// Messages are all of the kind Raw, which JSON keeps byte for byte.
	Messages []queue.Message `json:"messages"`
	Locked   queue.Kind      `json:"locked,omitempty"`
}

func (t *transaction) stage(p part) {
	p.Messages = slices.Clone(p.Messages)
	for i := range p.Messages {
		p.Messages[i].Kind = queue.Raw
	}
	t.parts = append(t.parts, p)
	if p.Locked == "" {
		t.Sent += len(p.Messages)
	}
}

// ending is what becomes of the transaction at the end of a step.
type ending int

const (
	goOn ending = iota
	commit
	rollBack
)

// session is a request's view of its transaction, during one step.
type session struct {
	transaction
	tx          *layer.Tx
	open, state memo.Memo
	// stored says that the transaction was open before this step, and expired that it ran out of time.
	stored, expired bool
}

// step runs work on the request's transaction and ends that or stores it, all in
// one short transaction of the database. After an error nothing has changed.
func (c *call) step(ctx context.Context, end ending, work func(*session) error) error {
	cookie := c.cookie
	err := c.store.Update(ctx, func(tx *layer.Tx) error {
		s := &session{tx: tx}
		if cookie != "" {
			if err := c.resume(ctx, s, cookie, end); err != nil {
				return err
			}
		}
		if err := work(s); err != nil {
			return err
		}
		if end != goOn {
			return c.end(ctx, s, end)
		} else if len(s.Held)+len(s.Places)+s.Sent == 0 && !s.stored {
			return nil
		}
		if cookie == "" {
			cookie = rand.Text()
			if err := c.lock(ctx, s, cookie); err != nil {
				return err
			}
		}
		return c.keep(ctx, s)
	})
	switch {
	case err == errNoSession:
		c.setCookie("")
		if end == rollBack {
			return nil
		}
	case err == nil && cookie != c.cookie:
		c.setCookie(cookie)
	}
	return err
}

var errNoSession error = &fault{codeNoSession,
	"the session's cookie is unknown, too old or another token's, so any work under it is undone: start again"}

func (c *call) setCookie(value string) {
	cookie := &http.Cookie{Name: cookieName, Value: value, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: strings.HasPrefix(httpx.BaseURL(c.r), "https:")}
	c.cookie = value
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(c.w, cookie)
}

func (c *call) lock(ctx context.Context, s *session, cookie string) (err error) {
	token := httpx.From(c.r).Token
	s.state, err = memo.Lock(ctx, s.tx, "session "+token, fmt.Sprintf("%.16x", sha256.Sum256([]byte(cookie))))
	s.open = s.state.In("transaction " + token)
	return err
}

func (c *call) resume(ctx context.Context, s *session, cookie string, end ending) error {
	if err := c.lock(ctx, s, cookie); err != nil {
		return err
	}
	state, err := s.state.Get(ctx)
	if state == nil {
		return cmp.Or(err, errNoSession)
	}
	open, err := s.open.Get(ctx)
	s.stored, s.expired = open != nil, open == nil && string(state) == atWork
	if s.stored {
		return json.Unmarshal(open, &s.transaction)
	} else if err == nil && s.expired && end != rollBack {
		// It stays so, or a request that is repeated would commit half of the work.
		return fail(codeRollBack,
			"the transaction was idle for %g seconds and has been rolled back: send AQXmlRollback, and start again",
			c.idle.Seconds())
	}
	return err
}

// keep stores the transaction, and gives it and its leases a new term.
func (c *call) keep(ctx context.Context, s *session) error {
	if !s.stored {
		if open, err := s.open.Crowd(ctx); err != nil || open >= maxOpen {
			return cmp.Or(err, fail(codeTransactions,
				"a token can have %d transactions open: commit or roll back one, or send its cookie", maxOpen))
		}
		if err := s.open.Delete(ctx); err != nil { // the parts of one that ran out of time
			return err
		}
	}
	for _, p := range s.parts {
		text, err := json.Marshal(p)
		s.Bytes += len(text)
		if err == nil && s.Bytes <= maxBytes {
			err = s.open.Append(ctx, text)
		}
		if err != nil {
			return err
		}
	}
	if s.Bytes > maxBytes || s.Sent+len(s.Held)+len(s.Places) > maxMessages {
		return fail(codeValue, "a transaction holds at most %d messages and %d MiB: commit it first",
			maxMessages, maxBytes>>20)
	}
	text, err := json.Marshal(s.transaction)
	if err == nil {
		err = s.open.Put(ctx, text, c.idle)
	}
	if state := atWork; err == nil {
		if len(s.Held)+s.Sent == 0 {
			state = atRest
		}
		err = s.state.Put(ctx, []byte(state), sessionLife)
	}
	if err != nil {
		return err
	}
	return s.eachQueue(func(held) bool { return true }, func(name string, receipts []queue.Receipt) error {
		return forgive(c.queues.Extend(ctx, s.tx, name, c.lease(), receipts...)) // commit will tell
	})
}

// lease outlasts the transaction, so that one that is open can commit.
func (h *Handler) lease() time.Duration { return h.idle + h.idle/24 }

// forgive passes over messages that are no longer there to hold or release.
func forgive(err error) error {
	if errors.Is(err, queue.ErrLeaseLost) || errors.Is(err, queue.ErrNoQueue) {
		return nil
	}
	return err
}

// eachQueue gathers some of the receipts by queue.
func (t *transaction) eachQueue(want func(held) bool, work func(name string, receipts []queue.Receipt) error) error {
	var names []string
	receipts := map[string][]queue.Receipt{}
	for _, h := range t.Held {
		if want(h) {
			if receipts[h.Queue] == nil {
				names = append(names, h.Queue)
			}
			receipts[h.Queue] = append(receipts[h.Queue], h.Receipt)
		}
	}
	for _, name := range names {
		if err := work(name, receipts[name]); err != nil {
			return err
		}
	}
	return nil
}

// allParts returns the parts that are stored, and then those of this step.
func (s *session) allParts(ctx context.Context) ([]part, error) {
	if !s.stored {
		return s.parts, nil
	}
	texts, err := s.open.Parts(ctx)
	parts := make([]part, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		err = json.Unmarshal(texts[i], &parts[i])
	}
	return append(parts, s.parts...), err
}

func (c *call) end(ctx context.Context, s *session, end ending) error {
	if end == commit {
		parts, err := s.allParts(ctx)
		for i := 0; i < len(parts) && err == nil; i++ {
			if p := parts[i]; p.Locked == "" {
				if err = queues.MayEnqueue(c.r, p.Queue, p.Messages...); err == nil {
					_, err = c.queues.Enqueue(ctx, s.tx, p.Queue, p.Messages, queue.EnqueueOptions{Transform: p.Transform})
				}
			}
		}
		if err != nil {
			return err
		}
	}
	for _, locked := range [...]bool{false, true} {
		err := s.eachQueue(func(h held) bool { return h.Locked == locked }, func(name string, receipts []queue.Receipt) error {
			options := queue.NackOptions{Uncounted: true}
			if !locked && end == commit {
				return c.queues.Ack(ctx, s.tx, name, receipts...)
			} else if !locked {
				options = queue.NackOptions{Reason: "its dequeue was rolled back"}
			}
			return forgive(c.queues.Nack(ctx, s.tx, name, options, receipts...))
		})
		if err != nil {
			return err
		}
	}
	if c.cookie == "" {
		return nil
	}
	if err := s.open.Delete(ctx); err != nil {
		return err
	}
	return s.state.Put(ctx, []byte(atRest), sessionLife)
}
