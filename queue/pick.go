package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cartouche/layer/driver"
)

const inOrder = " order by rank, place, nudge"

// pick finds the deliveries that a request wants, in order, and locks them unless it browses.
func (s *reading) pick(ctx context.Context, r *request, mode Mode) ([]delivery, error) {
	lock := s.sql.SkipLocked
	if mode == Browse {
		lock = ""
	}
	where, args, err := s.available(ctx, r, mode)
	if err != nil {
		return nil, err
	}
	// There is one bound, since an index may start from the lower of two.
	start := key{s.first.rank, s.first.place, -never}
	if r.ID != (ID{}) || s.unsettled {
		start = key{-never, 0, 0}
	}
	if r.after != nil && r.after.compare(start) > 0 {
		start = *r.after
	}
	after := afterKey(start)
	if r.condition() != "" {
		return s.pickByCondition(ctx, r, where, args, after, lock)
	}
	if !s.Grouped || mode == Browse || r.ID != (ID{}) || r.Correlation != "" {
		found, err := s.deliveries(ctx, fmt.Sprint(where, after, inOrder, " limit ", r.Max, lock), args...)
		return withinBytes(found, r.MaxBytes), err
	}
	// Whoever locks a group's first member has the group.
	first, err := s.deliveries(ctx, where+after+` and (select 1 from cartouche_deliveries e where e.queue = d.queue and e.consumer = d.consumer
		and e.state = 0 and e.rank = d.rank and e.place = d.place and e.nudge < d.nudge limit 1) is null`+inOrder+" limit 1"+lock, args...)
	if len(first) == 0 || err != nil {
		return nil, err
	}
	return s.deliveries(ctx, fmt.Sprintf("queue = $1 and consumer = $2 and state = 0 and rank = %d and place = %d%s%s",
		first[0].rank, first[0].place, inOrder, lock), args...)
}

func afterKey(k key) string {
	return fmt.Sprintf(" and (rank, place, nudge) > (%d, %d, %d)", k.rank, k.place, k.nudge)
}

// available returns a condition for the deliveries that may be taken. A column
// within an expression keeps the planner from an index that would serve badly.
func (s *reading) available(ctx context.Context, r *request, mode Mode) (where string, args []any, err error) {
	args = []any{s.Name, r.Source.Consumer}
	// A rare label is found by its index, and a common one by reading in order. The planner
	// is given no choice, since a queue's statistics are always out of date.
	exact, rare := r.Correlation != "" && !strings.Contains(r.Correlation, "%"), false
	if exact {
		const some = "select count(*) from (select 1 from cartouche_messages where correlation = $1 limit %d) m"
		labelled, err := driver.Value[int](ctx, s.conn, fmt.Sprintf(some, pageSize), r.Correlation)
		if err != nil {
			return "", nil, err
		}
		rare = labelled < pageSize
	}
	switch {
	case r.ID != ID{}:
		where, args = "message = $3 and queue || '' = $1 and consumer = $2 and state < 2", append(args, r.ID[:])
	case s.unsettled && mode == Browse: // as it would be, had the moves been made
		where = fmt.Sprintf("queue = $1 and consumer = $2 and (state = 0 or state < 3 and due + (state - 1) * %d <= "+
			"%d and (%t or coalesce(attempts, 0) < %d))",
			s.RetryDelay.Microseconds(), s.at, s.Exception, s.MaxAttempts)
	case rare:
		where = "queue || '' = $1 and consumer = $2 and state + 0 = 0 and message " +
			fmt.Sprintf(s.sql.InQuery, "select id from cartouche_messages where correlation = $3")
	default:
		where = "queue = $1 and consumer = $2 and state = 0"
	}
	if exact {
		args = append(args, r.Correlation)
		where += fmt.Sprintf(" and (select correlation || '' from cartouche_messages where id = message) = $%d", len(args))
	}
	return fmt.Sprintf("%s and (expires is null or expires > %d)", where, s.at), args, nil
}

// withinBytes returns as many deliveries as a limit on their bytes has room for, and at least one.
func withinBytes(found []delivery, limit int64) []delivery {
	if limit <= 0 || limit > takeBytes {
		limit = takeBytes
	}
	var size int64
	for i := range found {
		size += found[i].size
		if size > limit && i > 0 {
			return found[:i]
		}
	}
	return found
}

// pickByCondition reads the queue a page at a time, and locks only what passes.
func (s *reading) pickByCondition(
	ctx context.Context, r *request, where string, args []any, after, lock string,
) (picked []delivery, err error) {
	for size := min(max(2*r.Max, 64), pageSize); len(picked) < r.Max; size = min(4*size, pageSize) {
		page, err := s.deliveries(ctx, fmt.Sprint(where, after, inOrder, " limit ", size), args...)
		if len(page) == 0 || err != nil {
			return withinBytes(picked, r.MaxBytes), err
		}
		page = withinBytes(page, r.MaxBytes)
		after = afterKey(page[len(page)-1].key)
		messages, err := s.fetch(ctx, page, r.Condition != "")
		if err != nil {
			return nil, err
		}
		documents := make([]document, len(page))
		for i := range page {
			documents[i].Message = &messages[i]
		}
		passes, err := s.test(ctx, r.condition(), documents)
		if err != nil {
			return nil, err
		}
		var passed []delivery
		for i, d := range page {
			if passes[i] && messages[i].Kind != "" {
				passed = append(passed, d)
			}
		}
		for len(passed) > 0 && len(picked) < r.Max {
			n := min(len(passed), r.Max-len(picked))
			got := passed[:n]
			passed = passed[n:]
			if lock != "" {
				if got, err = s.relock(ctx, got); err != nil {
					return nil, err
				}
			}
			picked = append(picked, got...)
		}
	}
	return withinBytes(picked, r.MaxBytes), nil
}

// relock locks those of the deliveries that are as they were read.
func (v *queueTx) relock(ctx context.Context, read []delivery) ([]delivery, error) {
	locked, err := v.deliveries(ctx, v.sql.InRows+inOrder+v.sql.SkipLocked, v.rows(read))
	return slices.DeleteFunc(locked, func(d delivery) bool {
		i, found := slices.BinarySearchFunc(read, d.key, func(r delivery, k key) int { return r.compare(k) })
		return !found || read[i].message != d.message || read[i].recipient != d.recipient || read[i].state != d.state ||
			read[i].attempts != d.attempts
	}), err
}
