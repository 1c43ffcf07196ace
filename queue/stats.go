package queue

import (
	"context"
	"fmt"
	"time"

	"cartouche/layer/driver"
)

// Counts are messages by state. A message counts once for each of its consumers.
type Counts struct {
	Ready     int64 `json:"ready"`
	Waiting   int64 `json:"waiting"`
	Leased    int64 `json:"leased"`
	Processed int64 `json:"processed"`
	// Expired are due to move to an exception queue, on a store that cannot be written.
	Expired int64 `json:"expired"`
	// Oldest is when the oldest ready message was enqueued.
	Oldest time.Time `json:"oldest,omitzero"`
	// AverageWait is the mean age of the ready messages, in seconds.
	AverageWait float64 `json:"average_wait"`
}

// Stats describe a queue now.
type Stats struct {
	Queue string `json:"queue"`
	Counts
	// Consumers has each subscriber, and each recipient that has messages.
	Consumers map[string]Counts `json:"consumers,omitempty"`
}

func (c *Counts) addReady(n int64, oldest time.Time, wait float64) {
	if c.Ready == 0 || oldest.Before(c.Oldest) {
		c.Oldest = oldest
	}
	c.AverageWait = (c.AverageWait*float64(c.Ready) + wait*float64(n)) / float64(c.Ready+n)
	c.Ready += n
}

// inspect reads a queue once its timed moves are made, if they can be.
func (qs *Queues) inspect(ctx context.Context, name string, read func(*queueTx) error) error {
	if _, err := qs.look(ctx, Source{Queue: name}); err != nil {
		return err
	}
	return qs.on(ctx, nil, driver.Read, name, read)
}

// Stats counts a queue's messages.
func (qs *Queues) Stats(ctx context.Context, name string) (Stats, error) {
	stats := Stats{Queue: name}
	err := qs.inspect(ctx, name, func(v *queueTx) error {
		// The state is what it would be after any moves that are overdue, with 4 for expired and 5 for gone.
		rows, err := driver.All[struct {
			Consumer             string
			State, Count, Oldest int64
			Age                  float64
		}](ctx, v.conn, fmt.Sprintf(`select consumer, cast(case
				when due is null or due > %[1]d then state
				when state = 3 then 5
				when expires <= %[1]d or %[2]t and attempts >= %[3]d then 4
				when state = 2 and due + %[4]d > %[1]d then 1
				else 0 end as bigint) as state,
				count(*) as count, min(enqueued) as oldest, avg(cast(%[1]d - enqueued as double precision)) as age
			from (select consumer, state, due, expires, attempts, enqueued from cartouche_deliveries
				where queue = $1 and state = 0
				union all select consumer, state, due, expires, attempts, enqueued from cartouche_deliveries
				where queue = $1 and due is not null and state > 0) d
			group by 1, 2`, v.at, !v.Exception, v.MaxAttempts, v.RetryDelay.Microseconds()), name)
		if err != nil {
			return err
		}
		consumers := map[string]Counts{}
		for _, s := range v.Subscribers {
			consumers[s.Name] = Counts{}
		}
		for _, row := range rows {
			consumer, state, n := row.Consumer, row.State, row.Count
			if state == 5 {
				continue
			}
			own := consumers[consumer]
			for _, counts := range []*Counts{&own, &stats.Counts} {
				if state == stateReady {
					counts.addReady(n, instant(row.Oldest), max(row.Age, 0)/1e6)
				} else {
					*[...]*int64{nil, &counts.Waiting, &counts.Leased, &counts.Processed, &counts.Expired}[state] += n
				}
			}
			consumers[consumer] = own
		}
		if v.Multiple {
			stats.Consumers = consumers
		}
		return nil
	})
	return stats, err
}

// History returns up to limit consumed messages that are still retained, the latest
// first, once for each consumer. An id that is not zero gives that message's copies
// instead, in whatever state.
func (qs *Queues) History(ctx context.Context, name string, id ID, limit int) ([]Message, error) {
	if limit < 0 || limit > MaxBatch {
		return nil, fault(ErrTooLarge, "a history has 0 to %d messages", MaxBatch)
	} else if limit == 0 {
		limit = MaxBatch
	}
	var messages []Message
	err := qs.inspect(ctx, name, func(v *queueTx) error {
		where, args := fmt.Sprintf("queue = $1 and due > %d and state = 3 order by due desc, place desc, nudge desc",
			v.at), []any{name}
		if id != (ID{}) {
			where = fmt.Sprintf(
				"message = $2 and $1 in (queue || '', "+
					"original_queue) and (state < 3 or due + 0 > %d) order by recipient", v.at)
			args = append(args, id[:])
		}
		found, err := v.deliveries(ctx, fmt.Sprint(where, " limit ", limit), args...)
		if err != nil {
			return err
		}
		messages, err = v.fetch(ctx, withinBytes(found, takeBytes), true)
		return err
	})
	return messages, err
}
