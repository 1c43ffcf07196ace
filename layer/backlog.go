package layer

import (
	"context"
	"time"

	"cartouche/layer/driver"
)

// LogSize is how much the change log holds, and for whom.
type LogSize struct {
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

// LogSize measures the log. If that has readers, it first captures what they have yet to get.
func (s *Store) LogSize(ctx context.Context) (size LogSize, err error) {
	readers, err := s.Readers(ctx)
	if len(readers) > 0 {
		err = s.captureFor(ctx, nil)
	}
	if err != nil {
		return size, err
	}
	err = s.Read(ctx, func(conn driver.Tx) error {
		p, err := readProgress(ctx, conn)
		if err != nil {
			return err
		}
		rows, err := conn.Query(ctx, driver.Fields("ii"),
			"select (select count(*) from cartouche_changes), (select cast(sum(length(data)) as bigint) from cartouche_records)")
		if err != nil {
			return err
		}
		size = LogSize{Entries: rows.Columns[0].Ints[0], Transactions: p.scn - p.horizon, Bytes: rows.Columns[1].Ints[0]}
		size.Readers, err = backlogs(ctx, conn, p.scn)
		return err
	})
	return size, err
}

func backlogs(ctx context.Context, conn driver.Tx, head int64) ([]Backlog, error) {
	readers, err := readReaders(ctx, conn)
	if err != nil {
		return nil, err
	}
	all := make([]Backlog, len(readers))
	for i, r := range readers {
		first, err := conn.Query(ctx, driver.Fields("i"),
			"select committed_at from cartouche_records where last_scn > $1 order by last_scn, place limit 1", r.Position)
		if err != nil {
			return nil, err
		}
		all[i] = Backlog{Reader: r, Behind: max(0, head-r.Position)}
		if first.Len() > 0 {
			all[i].Lag = max(0, time.Since(time.UnixMicro(first.Columns[0].Ints[0]))).Round(time.Millisecond).Seconds()
		}
	}
	return all, nil
}
