// Package propagate forwards a queue's messages: to a queue in this store or
// another, exactly once and in order, or to a webhook, at least once.
//
// Messages on their way stay in their queue under a lease with no end, and are
// numbered in the table cartouche_propagations. A queue that receives them records
// the last number with the messages themselves, so sending again is harmless, and
// an outage of any length costs a message no attempt.
package propagate

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/link"
	"cartouche/queue"
	"cartouche/sdo"
)

const (
	// DefaultTimeout is how long one delivery may take, unless the propagation says.
	DefaultTimeout = 30 * time.Second
	// MaxNotices is the most propagations that one token can register.
	MaxNotices = 32

	table = "cartouche_propagations"
)

// ErrNotFound means that the store has no such propagation.
var ErrNotFound = errors.New("there is no such propagation")

// fault is an error of a kind from package queue, with a text of its own.
type fault struct {
	kind error
	text string
}

func (f fault) Error() string { return f.text }
func (f fault) Unwrap() error { return f.kind }

func invalid(format string, args ...any) error {
	return fault{queue.ErrInvalid, fmt.Sprintf(format, args...)}
}

// Propagation says what goes where.
type Propagation struct {
	Name  string `json:"name"`
	Queue string `json:"queue"`
	// Consumer is the subscriber whose messages go, in a queue that has several.
	Consumer string `json:"consumer,omitempty"`
	// Target is a queue, in the store of Link or else in this one.
	Link   string `json:"link,omitempty"`
	Target string `json:"target,omitempty"`
	// URL is a webhook, in place of a queue. Its query is kept with the secret.
	URL string `json:"url,omitempty"`
	// Token makes it a notice: the webhook hears that messages are ready, and they
	// stay in the queue. It lasts as long as the token of that name may read them.
	Token string `json:"token,omitempty"`
	// Timeout is the seconds that one delivery may take.
	Timeout float64 `json:"timeout,omitempty"`
	// Stream is set by Add, and tells this propagation from all others anywhere.
	Stream string `json:"stream"`
}

func (p Propagation) timeout() time.Duration {
	return cmp.Or(time.Duration(p.Timeout*float64(time.Second)), DefaultTimeout)
}

// Destination is the URL, LINK:QUEUE or QUEUE that messages go to.
func (p Propagation) Destination() string {
	if p.Link != "" {
		return p.Link + ":" + p.Target
	}
	return p.URL + p.Target
}

// Status is how a propagation is doing.
type Status struct {
	// Sent and Skipped count messages. Held are on their way.
	Sent     int64     `json:"sent"`
	Skipped  int64     `json:"skipped,omitempty"`
	Held     int       `json:"held"`
	LastSent time.Time `json:"last_sent,omitzero"`
	// Failures counts the attempts that have failed in a row. Error is why the last
	// did, and Retry is when the next is due.
	Failures int       `json:"failures,omitempty"`
	Error    string    `json:"error,omitempty"`
	Retry    time.Time `json:"retry,omitzero"`
	// Worker has it until Claimed. That saves doing work twice, and nothing rests on it.
	Worker  string    `json:"worker,omitempty"`
	Claimed time.Time `json:"claimed,omitzero"`
}

// Entry is a stored propagation.
type Entry struct {
	Propagation
	Status
}

// Counts tells of the messages that are for the propagation.
func (p Propagation) Counts(ctx context.Context, queues *queue.Queues) (queue.Counts, error) {
	stats, err := queues.Stats(ctx, p.Queue)
	if p.Consumer != "" {
		return stats.Consumers[p.Consumer], err
	}
	return stats.Counts, err
}

// List returns the propagations by name.
func List(ctx context.Context, store *layer.Store) (entries []Entry, err error) {
	err = store.Read(ctx, func(conn driver.Tx) (err error) {
		entries, err = read(ctx, conn, "")
		return err
	})
	return entries, err
}

// read returns the entry with a name, or with none all.
func read(ctx context.Context, conn driver.Tx, name string) ([]Entry, error) {
	if exists, err := conn.Exists(ctx, table); !exists || err != nil {
		return nil, err
	}
	rows, err := driver.All[struct{ Name, Definition, Status string }](ctx, conn,
		"select name, definition, status from "+table+" where $1 in (name, '') order by name", name)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", table, err)
	}
	entries := make([]Entry, len(rows))
	for i, row := range rows {
		e := &entries[i]
		// One that plain SQL has spoilt must not stop the rest, and can be dropped.
		err := cmp.Or(json.Unmarshal([]byte(row.Definition), &e.Propagation), json.Unmarshal([]byte(row.Status), &e.Status))
		if err != nil || len(e.Stream) < 8 {
			*e = Entry{Status: Status{Error: errSpoilt.Error()}}
		}
		e.Name = row.Name
	}
	return entries, nil
}

var errSpoilt = errors.New("its row in " + table + " is malformed: drop it and add it again")

func get(ctx context.Context, conn driver.Tx, name string) (Entry, error) {
	if link.IsName(name) {
		if entries, err := read(ctx, conn, name); err != nil {
			return Entry{}, err
		} else if len(entries) > 0 {
			return entries[0], nil
		}
	}
	return Entry{}, fmt.Errorf("%w: see `cartouche queue propagate list`", ErrNotFound)
}

func (p *Propagation) check(secret string) (kept string, err error) {
	switch {
	case !link.IsName(p.Name):
		return "", invalid("a propagation's name is up to 63 letters, digits, - and _")
	case (p.URL == "") == (p.Target == "") || p.URL != "" && p.Link != "" || p.URL == "" && (p.Token != "" || secret != ""):
		return "", invalid("a propagation goes either to a queue, or with a secret to a webhook")
	case p.Link == "" && p.Target == p.Queue:
		return "", invalid("a queue cannot be propagated to itself")
	case !(p.Timeout >= 0 && p.Timeout <= 3600):
		return "", invalid("a propagation's timeout is at most an hour")
	case p.URL == "":
		return "", nil
	}
	if _, err := parseWebhook(p.URL); err != nil {
		return "", err
	}
	if _, err := keyOf(secret); err != nil {
		return "", invalid("%v", err)
	}
	address, query, _ := strings.Cut(p.URL, "?")
	p.URL = address
	return secret + "?" + query, nil
}

// Add stores a propagation. A webhook needs a secret, which is kept for this user
// as a link's is. If the same propagation is there, only the secret changes.
//
// In a queue with several consumers, Consumer is by default the propagation's
// name, and is subscribed if need be. A rule or a transformation replaces its own.
func Add(
	ctx context.Context, store *layer.Store, queues *queue.Queues, p Propagation, secret, rule, transform string,
) error {
	kept, err := p.check(secret)
	if err != nil {
		return err
	}
	return store.Update(ctx, func(tx *layer.Tx) error {
		conn := tx.Conn()
		if err := conn.Lock(ctx, ""); err != nil {
			return err
		}
		if err := p.subscribe(ctx, tx, queues, rule, transform); err != nil {
			return err
		}
		if p.Link != "" {
			_, err = link.GetIn(ctx, conn, p.Link)
		} else if p.Target != "" {
			_, err = queues.Get(ctx, tx, p.Target)
		}
		if err != nil {
			return err
		}
		entries, err := read(ctx, conn, "")
		if err != nil {
			return err
		}
		if p.Stream, err = p.among(entries); err != nil {
			return err
		}
		if p.Stream == "" {
			p.Stream = rand.Text()
			definition, _ := json.Marshal(p)
			err = conn.Exec(ctx, fmt.Sprintf("create table if not exists %s (name text primary key, "+
				"definition text not null, status text not null, cargo %s not null)",
				table, conn.TypeName(sdo.Binary)))
			if err == nil {
				err = conn.Exec(ctx, "insert into "+table+" values ($1, $2, '{}', $3)", p.Name,
					string(definition), []byte("{}"))
			}
		}
		if err != nil || kept == "" {
			return err
		}
		return p.safe().Keep(kept)
	})
}

func (p *Propagation) subscribe(ctx context.Context, tx *layer.Tx, queues *queue.Queues, rule, transform string) error {
	config, err := queues.Get(ctx, tx, p.Queue)
	switch {
	case err != nil:
		return err
	case !config.Multiple && p.Consumer+rule+transform != "":
		return invalid("queue %s has one consumer, so it takes no consumer's name, rule or transformation", p.Queue)
	case config.Multiple && p.Token != "" && p.Consumer == "":
		return fault{queue.ErrNoConsumer, fmt.Sprintf("queue %s has several consumers: name one", p.Queue)}
	case !config.Multiple || p.Token != "":
		return nil
	}
	p.Consumer = cmp.Or(p.Consumer, p.Name)
	if rule+transform == "" &&
		slices.ContainsFunc(config.Subscribers, func(s queue.Subscriber) bool { return s.Name == p.Consumer }) {
		return nil
	}
	return queues.Subscribe(ctx, tx, p.Queue, queue.Subscriber{Name: p.Consumer, Rule: rule, Transform: transform})
}

// among returns the stream of the same propagation, or fails if another is in the way.
func (p Propagation) among(entries []Entry) (stream string, err error) {
	notices := 0
	for _, e := range entries {
		p.Stream = e.Stream
		switch {
		case p == e.Propagation:
			return e.Stream, nil
		case p.Name == e.Name:
			err = fault{queue.ErrExists,
				fmt.Sprintf("there is already another propagation named %s: drop it, or choose another name", p.Name)}
		case p.Token+e.Token == "" && p.Queue == e.Queue && p.Consumer == e.Consumer:
			err = fault{queue.ErrExists,
				fmt.Sprintf("propagation %s already takes those messages; for two destinations, use two subscribers",
					e.Name)}
		case p.Token != "" && p.Token == e.Token:
			notices++
			if notices == MaxNotices {
				err = fault{queue.ErrTooLarge, fmt.Sprintf("a token can register at most %d notifications", MaxNotices)}
			}
		}
	}
	return "", err
}

// Drop removes a propagation and this user's secret for it, and returns what it
// was. The messages that it held go back to their places, though they may have
// arrived too. Its subscriber stays.
func Drop(ctx context.Context, store *layer.Store, queues *queue.Queues, name string) (e Entry, err error) {
	err = edit(ctx, store, name, func(r *row) error {
		c, err := loadInFlight(ctx, r.tx.Conn(), name)
		if err != nil && err != errSpoilt {
			return err
		}
		if err := r.release(ctx, queues, queue.NackOptions{Uncounted: true}, c.Receipts); err != nil {
			return err
		}
		e = r.Entry
		r.tx.AfterCommit(r.safe().Forget)
		return r.tx.Conn().Exec(ctx, "delete from "+table+" where name = $1", name)
	})
	return e, err
}

// Skip moves the message at which a propagation is failing to its exception
// queue, and returns its id.
func Skip(ctx context.Context, store *layer.Store, queues *queue.Queues, name string) (id string, err error) {
	err = edit(ctx, store, name, func(r *row) error {
		c, err := loadInFlight(ctx, r.tx.Conn(), name)
		if err != nil {
			return err
		} else if len(c.Messages) == 0 || r.Failures == 0 {
			return invalid("propagation %s is not failing at any message", name)
		}
		reason := fmt.Sprintf("skipped by propagation %s: %s", name, r.Error)
		if err := r.release(ctx, queues, queue.NackOptions{GiveUp: true, Reason: reason}, c.Receipts[:1]); err != nil {
			return err
		}
		id, c.Messages, c.Receipts = c.Messages[0].ID, c.Messages[1:], c.Receipts[1:]
		r.Status = Status{Sent: r.Sent, Skipped: r.Skipped + 1, LastSent: r.LastSent}
		return r.save(ctx, &c)
	})
	return id, err
}
