package feed

import (
	"context"
	"time"

	"cartouche/layer/driver"
)

// Size is how much the change log holds, and for whom.
type Size struct {
	// Entries counts the rows of cartouche_changes.
	Entries int64 `json:"entries"`
	// The feed has the records of so many transactions, in so many bytes.
	Transactions int64     `json:"transactions"`
	Bytes        int64     `json:"bytes"`
	Readers      []Backlog `json:"readers"`
}

// Backlog is what the feed keeps for a reader, of its own layers and of others.
type Backlog struct {
	Reader
	// Behind counts the transactions after its position, and Lag is the age of the first in seconds.
	Behind int64   `json:"behind"`
	Lag    float64 `json:"lag"`
}

// Measure returns the size of the log as it is captured now.
func Measure(ctx context.Context, conn driver.Tx) (Size, error) {
	p, err := ReadProgress(ctx, conn)
	if err != nil {
		return Size{}, err
	}
	size, err := driver.Value[Size](ctx, conn, `select (select count(*) from cartouche_changes) entries,
		(select cast(sum(length(data)) as bigint) from cartouche_records) bytes`)
	if err != nil {
		return size, err
	}
	size.Transactions = p.SCN - p.Horizon
	size.Readers, err = backlogs(ctx, conn, p.SCN)
	return size, err
}

func backlogs(ctx context.Context, conn driver.Tx, head int64) ([]Backlog, error) {
	readers, err := Readers(ctx, conn)
	if err != nil {
		return nil, err
	}
	all := make([]Backlog, len(readers))
	for i, r := range readers {
		first, found, err := driver.One[int64](ctx, conn,
			"select committed_at from cartouche_records where last_scn > $1 order by last_scn, place limit 1", r.Position)
		if err != nil {
			return nil, err
		}
		all[i] = Backlog{Reader: r, Behind: max(0, head-r.Position)}
		if found {
			all[i].Lag = max(0, time.Since(time.UnixMicro(first))).Round(time.Millisecond).Seconds()
		}
	}
	return all, nil
}
