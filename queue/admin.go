package queue

import (
	"context"
	"errors"
	"slices"
	"strings"

	"cartouche/layer/driver"
)

// Names for driver.Tx.Lock, which no layer can have.
const (
	definitionsLock = "\x01queues"
	purgeLock       = "\x01purge"
	settleLock      = "\x01settle "
	inOrderLock     = "\x01in order "
)

// Create makes a queue, open to enqueue and dequeue. It makes the store too, if need be.
func (qs *Queues) Create(ctx context.Context, tx Tx, config Config) error {
	config.fillDefaults()
	if err := checkQueueName(config.Name, MaxName); err != nil {
		return err
	}
	if err := qs.checkConfig(ctx, config); err != nil {
		return err
	}
	if tx == nil {
		own, err := qs.store.Begin(ctx)
		if err != nil {
			return err
		}
		defer own.Close()
		if err := qs.Create(ctx, own, config); err != nil {
			return err
		}
		return own.Commit(ctx)
	}
	conn := tx.Conn()
	if err := conn.Lock(ctx, definitionsLock); err != nil {
		return err
	}
	if err := qs.createTables(ctx, conn); err != nil {
		return err
	}
	if _, err := qs.open(ctx, conn, config.Name, false); err == nil {
		return fault(ErrExists, "there is already a queue named %s", config.Name)
	} else if !errors.Is(err, ErrNoQueue) {
		return err
	}
	driver.LedgerOf(conn).Note(filled(config.Name), true)
	return qs.save(ctx, conn, config)
}

// save writes a definition, and makes its default exception queue if that is missing.
func (qs *Queues) save(ctx context.Context, conn driver.Tx, c Config) error {
	if !c.Exception {
		other, err := qs.open(ctx, conn, c.ExceptionQueue, false)
		if errors.Is(err, ErrNoQueue) && c.ExceptionQueue == c.Name+exceptionSuffix {
			err = qs.save(ctx, conn,
				Config{Name: c.ExceptionQueue, Payload: c.Payload, CRS: c.CRS, Order: ByTime, Exception: true})
		} else if err == nil && !other.Exception {
			err = fault(ErrInvalid, "%s is not an exception queue, so it cannot be that of %s", c.ExceptionQueue, c.Name)
		}
		if err != nil {
			return err
		}
	}
	text, err := c.MarshalJSON()
	if err != nil {
		return err
	}
	qs.announce(conn, c.Name) // so that waiters learn of a stop
	return conn.Exec(ctx,
		"insert into cartouche_queues (name, definition) values ($1, "+
			"$2) on conflict (name) do update set definition = $2", c.Name, string(text))
}

// redefine runs work on a queue while no one else changes any definition.
func (qs *Queues) redefine(ctx context.Context, tx Tx, name string, work func(*queueTx) error) error {
	return qs.within(ctx, tx, driver.Write, name, func(conn driver.Tx) error {
		if err := conn.Lock(ctx, definitionsLock); err != nil {
			return err
		}
		v, err := qs.open(ctx, conn, name, false)
		if err != nil {
			return err
		}
		return work(v)
	})
}

// Alter changes a queue's definition, which starts and stops it too.
func (qs *Queues) Alter(ctx context.Context, tx Tx, name string, change func(*Config) error) error {
	return qs.redefine(ctx, tx, name, func(v *queueTx) error {
		c := v.copy()
		if err := change(&c); err != nil {
			return err
		}
		c.fillDefaults()
		if c.Name != v.Name || c.Payload != v.Payload || c.Order != v.Order || c.Multiple != v.Multiple ||
			c.Grouped != v.Grouped || c.Exception != v.Exception {
			return fault(ErrInvalid, "a queue's name, payload, order, consumers and grouping are fixed: create another")
		}
		if err := qs.checkConfig(ctx, c); err != nil {
			return err
		}
		for _, s := range v.Subscribers {
			if c.subscriber(s.Name) < 0 {
				if _, err := v.discard(ctx, "queue = $1 and consumer = $2", name, s.Name); err != nil {
					return err
				}
			}
		}
		return qs.save(ctx, v.conn, c)
	})
}

// Drop removes a queue, its messages and its default exception queue.
func (qs *Queues) Drop(ctx context.Context, tx Tx, name string) error {
	_, err := qs.DropCounting(ctx, tx, name)
	return err
}

// DropCounting is Drop, and says how many messages were still to be consumed, once for
// each consumer. A caller that would lose none can then roll back.
func (qs *Queues) DropCounting(ctx context.Context, tx Tx, name string) (lost int, err error) {
	err = qs.redefine(ctx, tx, name, func(v *queueTx) error {
		all, err := qs.list(ctx, v.conn)
		if err != nil {
			return err
		}
		user := func(exceptions string) int {
			return slices.IndexFunc(all, func(c Config) bool { return c.Name != name && c.ExceptionQueue == exceptions })
		}
		if i := user(name); i >= 0 {
			return fault(ErrInvalid, "%s is the exception queue of %s: drop that, or give it another", name, all[i].Name)
		}
		companion := name + exceptionSuffix
		if v.Exception || user(companion) >= 0 ||
			!slices.ContainsFunc(all, func(c Config) bool { return c.Name == companion && c.Exception }) {
			companion = name
		}
		// This waits for those who are enqueuing, so the next statement sees their messages.
		if err := v.conn.Exec(ctx, "delete from cartouche_queues where name in ($1, $2)", name, companion); err != nil {
			return err
		}
		qs.announce(v.conn, name)
		lost, err = v.discard(ctx, "queue in ($1, $2)", name, companion)
		return err
	})
	return lost, err
}

// discard deletes deliveries in any state, and the messages that this leaves with none.
// It returns how many were not yet consumed.
func (v *queueTx) discard(ctx context.Context, where string, args ...any) (int, error) {
	var gone []ID
	open := 0
	// The last takes the consumed ones, and any that moved between the others.
	for _, index := range []string{"state = 0", "due is not null and state < 3", "state = 0", "due is not null"} {
		open = len(gone)
		ids, err := v.change(ctx, "delete from cartouche_deliveries where "+where+" and "+index, args...)
		if err != nil {
			return 0, err
		}
		gone = append(gone, ids...)
	}
	if len(gone) == 0 {
		return 0, nil
	}
	if err := v.conn.Lock(ctx, purgeLock); err != nil {
		return 0, err
	}
	return open, v.purge(ctx, gone)
}

// purge deletes those of the messages that have no delivery. It needs purgeLock, or
// two transactions that delete a message's last two would each leave it to the other.
func (v *queueTx) purge(ctx context.Context, ids []ID) error {
	for some := range slices.Chunk(ids, MaxBatch) {
		err := v.conn.Exec(ctx, "delete from cartouche_messages where id"+v.sql.InUUIDs+
			" and (select 1 from cartouche_deliveries where message = id limit 1) is null", v.ids(some))
		if err != nil {
			return err
		}
	}
	return nil
}

// Get returns a queue's definition. After ErrNoQueue the transaction can go on.
func (qs *Queues) Get(ctx context.Context, tx Tx, name string) (Config, error) {
	var c Config
	err := qs.on(ctx, tx, driver.Read, name, func(v *queueTx) error {
		c = v.copy()
		return nil
	})
	return c, err
}

// List returns the queues by name, exception queues too.
func (qs *Queues) List(ctx context.Context, tx Tx) ([]Config, error) {
	var all []Config
	err := qs.within(ctx, tx, driver.Read, "", func(conn driver.Tx) (err error) {
		all, err = qs.list(ctx, conn)
		return err
	})
	if errors.Is(err, ErrNoQueue) {
		return nil, nil
	}
	return all, err
}

func (qs *Queues) list(ctx context.Context, conn driver.Tx) (all []Config, err error) {
	texts, err := driver.All[string](ctx, conn, "select definition from cartouche_queues")
	if err != nil {
		return nil, err
	}
	for _, text := range texts {
		def, err := qs.parseDefinition(text)
		if err != nil {
			return nil, err
		}
		all = append(all, def.copy())
	}
	slices.SortFunc(all, func(a, b Config) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

// Subscribe adds a subscriber to a queue with multiple consumers, or replaces the
// rule and the transformation of the one with that name.
func (qs *Queues) Subscribe(ctx context.Context, tx Tx, name string, subscriber Subscriber) error {
	return qs.Alter(ctx, tx, name, func(c *Config) error {
		if i := c.subscriber(subscriber.Name); i >= 0 {
			c.Subscribers[i] = subscriber
		} else {
			c.Subscribers = append(c.Subscribers, subscriber)
		}
		return nil
	})
}

// Unsubscribe removes a subscriber or a recipient, and the messages that wait for it.
func (qs *Queues) Unsubscribe(ctx context.Context, tx Tx, name, subscriber string) error {
	return qs.unsubscribe(ctx, tx, name, subscriber, true)
}

// UnsubscribeIfDone is Unsubscribe that gives ErrBacklog where that would discard a message.
func (qs *Queues) UnsubscribeIfDone(ctx context.Context, tx Tx, name, subscriber string) error {
	return qs.unsubscribe(ctx, tx, name, subscriber, false)
}

// checkDone fails if a consumer has messages that are ready, delayed or leased.
func (v *queueTx) checkDone(ctx context.Context, consumer string) error {
	open, err := driver.Value[int](ctx, v.conn,
		"select count(*) from cartouche_deliveries where queue = $1 and consumer = $2 and state < 3", v.Name, consumer)
	if open > 0 {
		return fault(ErrBacklog, "queue %s still has messages for %s, %d in all", v.Name, consumer, open)
	}
	return err
}

func (qs *Queues) unsubscribe(ctx context.Context, tx Tx, name, subscriber string, discard bool) error {
	if err := checkConsumer(subscriber); err != nil {
		return err
	}
	return qs.redefine(ctx, tx, name, func(v *queueTx) error {
		if !discard {
			if err := v.checkDone(ctx, subscriber); err != nil {
				return err
			}
		}
		c := v.copy()
		n, err := v.discard(ctx, "queue = $1 and consumer = $2", name, subscriber)
		if i := c.subscriber(subscriber); err == nil && i >= 0 {
			c.Subscribers = slices.Delete(c.Subscribers, i, i+1)
			return qs.save(ctx, v.conn, c)
		} else if err == nil && n == 0 {
			return fault(ErrNoSubscriber, "queue %s has no subscriber named %q", name, subscriber)
		}
		return err
	})
}
