package queue

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"cartouche/layer/driver"
	"cartouche/layer/postgres"
)

// On PostgreSQL a consumed delivery stays in the indexes until a vacuum, which an old
// snapshot can put off for good, and a search from the top would walk them all.
// So a consumer remembers a floor, below which nothing was live in some snapshot.
// Every transaction that makes a delivery ready or due leaves a row in
// cartouche_arrivals, and those that the snapshot could not see lower the floor.
// The order is therefore exact, however transactions commit.
type floor struct {
	arrival
	snapshot string
	// since is when the search last began at the top.
	since time.Time
	// connected changes with a restart, which can bring back what a snapshot saw removed.
	connected int64
}

const (
	// floorLife bounds what a floor can hide, if plain SQL or a restart behind a pooler breaks its rules.
	floorLife = 30 * time.Second
	// arrivalLife is how long arrivals are kept, in microseconds.
	arrivalLife = int64(2 * floorLife / time.Microsecond)
	// pollEvery is how often a waiter looks with no hint.
	pollEvery = 500 * time.Millisecond
	never     = math.MaxInt64
)

// arrival is the first place at which deliveries became ready, and the first time at which some are due.
type arrival struct {
	first key
	due   int64
}

var (
	nothingNew = arrival{key{never, never, 0}, never}
	top        = arrival{first: key{rank: math.MinInt32}}
)

func (a *arrival) ready(k key) {
	if k.compare(a.first) < 0 {
		a.first = k
	}
}

func (a *arrival) timed(due int64) {
	if due != 0 {
		a.due = min(a.due, due)
	}
}

// arrive records an arrival, and has waiters woken when the transaction commits.
func (v *queueTx) arrive(ctx context.Context, a arrival) error {
	v.announce(v.conn, v.Name)
	if v.pg != nil && driver.LedgerOf(v.conn).Borrowed {
		if err := v.conn.Exec(ctx, "select pg_notify('"+channel+"', $1)", v.Name); err != nil {
			return err
		}
	}
	return v.record(ctx, a)
}

// record is arrive for what no waiter cares about.
func (v *queueTx) record(ctx context.Context, a arrival) error {
	if v.pg == nil || a == nothingNew {
		return nil
	}
	return v.conn.Exec(ctx, "insert into cartouche_arrivals (queue, rank, place, due, at) values ($1, $2, $3, $4, $5)",
		v.Name, a.first.rank, a.first.place, a.due, v.at)
}

// reading is a queueTx that knows where a consumer's messages begin.
type reading struct {
	*queueTx
	// first has the rank never if nothing is ready. Due is the queue's next timed
	// move, if that is overdue or, with nothing ready, within pollEvery.
	arrival
	// unsettled says that a timed move is overdue, or that arrivals want trimming.
	unsettled bool
}

func (s *reading) hasReady() bool { return s.first.rank != never }

// startReading looks at a queue. It uses and renews the consumer's floor if the transaction
// has changed nothing, and else starts from the top.
func (qs *Queues) startReading(ctx context.Context, conn driver.Tx, from Source, unchanged bool) (*reading, error) {
	var connected int64
	if qs.pg != nil {
		aside, err := qs.pg.Aside()
		if err != nil {
			return nil, err
		}
		connected = aside.Connected()
	}
	f, known := qs.floors.get(from)
	if !known || !unchanged || time.Since(f.since) > floorLife || f.connected != connected {
		f = floor{arrival: top, since: time.Now(), connected: connected}
	}
	s := &reading{arrival: nothingNew}
	var err error
	if qs.pg == nil || !unchanged {
		s.queueTx, err = qs.open(ctx, conn, from.Queue, false)
	} else {
		s.queueTx, s.unsettled, err = qs.lower(ctx, conn, from.Queue, &f)
	}
	if err != nil {
		return nil, err
	}
	head, err := driver.Value[struct {
		Rank, Place *int64
		Due         int64
	}](ctx, conn, fmt.Sprintf(`select rank, place, (select due from cartouche_deliveries
			where queue = $1 and due between %d and %d + case when head.place is null then %d else 0 end
			order by due limit 1) as due
		from (select 1) one left join (select rank, place from cartouche_deliveries
			where queue = $1 and consumer = $2 and state = 0 and (rank, place) >= (%d, %d)
			order by rank, place, nudge limit 1) head on true`,
		f.due, s.at, pollEvery.Microseconds(), f.first.rank, f.first.place), from.Queue, from.Consumer)
	if err != nil {
		return nil, err
	}
	if head.Rank != nil {
		s.first = key{rank: *head.Rank, place: *head.Place}
	}
	s.timed(head.Due)
	s.unsettled = s.unsettled || s.due <= s.at
	if qs.pg != nil && unchanged {
		f.first, f.due = s.first, min(s.due, s.at)
		qs.floors.put(from, f)
	}
	return s, nil
}

// lower opens a queue, and brings a floor up to date with the arrivals since its snapshot.
// It also reports whether old arrivals are to be trimmed.
func (qs *Queues) lower(ctx context.Context, conn driver.Tx, name string, f *floor) (*queueTx, bool, error) {
	const head = "select definition, " + postgres.Now + " as now, txid_current_snapshot()::text as snapshot, "
	if f.snapshot == "" {
		v, row, err := qs.openBy(ctx, conn, head+`
			(select at from cartouche_arrivals where queue = $1 order by xid limit 1) as oldest_arrival
			from cartouche_queues where name = $1`, name)
		f.snapshot = row.Snapshot
		return v, row.OldestArrival != nil && *row.OldestArrival < row.Now-2*arrivalLife, err
	}
	v, row, err := qs.openBy(ctx, conn, head+`first[1] as rank, first[2] as place, due
		from cartouche_queues, (select min(array[rank, place]) as first, min(due) as due from (
			select * from cartouche_arrivals where queue = $1 and xid >= txid_snapshot_xmax($2) union all
			select * from cartouche_arrivals where queue = $1 and xid = any(array(select txid_snapshot_xip($2)))
		) unseen) lowest
		where name = $1`, name, f.snapshot)
	if err != nil {
		return nil, false, err
	}
	f.snapshot = row.Snapshot
	if row.Rank != nil {
		f.ready(key{rank: *row.Rank, place: *row.Place})
	}
	f.timed(row.Due)
	return v, false, nil
}

// look starts reading a queue in a transaction of its own, once its timed moves are made. The
// reading's transaction is over. It stays unsettled if the store cannot be written.
func (qs *Queues) look(ctx context.Context, from Source) (s *reading, err error) {
	read := func() error {
		return qs.within(ctx, nil, driver.Read, from.Queue, func(conn driver.Tx) (err error) {
			s, err = qs.startReading(ctx, conn, from, true)
			return err
		})
	}
	if err := read(); err != nil {
		return nil, err
	}
	if s.Exception { // any queue may owe it a message
		err = qs.settleAll(ctx, s.unsettled)
	} else if s.unsettled {
		err = qs.settleAside(ctx, from.Queue, s.due)
	} else {
		return s, nil
	}
	if errors.Is(err, driver.ErrReadOnly) {
		s.unsettled = s.due <= s.at
		return s, nil
	} else if err == nil {
		err = read()
	}
	if err != nil {
		return nil, err
	}
	s.unsettled = false
	return s, nil
}
