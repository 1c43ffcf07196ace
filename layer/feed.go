package layer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cartouche/internal/sleep"
	"cartouche/layer/driver"
	"cartouche/layer/internal/feed"
)

const (
	// Oldest, as a position, is before all the records that the store still has.
	Oldest = feed.Oldest
	// EveryLayer, in a list of layers, stands for all, present and future.
	EveryLayer = feed.EveryLayer
	// Traces, among the layers of a call of Changes, asks for the others' traces too.
	// See lcr.Record.IsTrace.
	Traces = feed.Traces
)

// Errors of the change feed, to be tested with errors.Is.
var (
	// ErrTrimmed means that the feed no longer has the records after a position.
	ErrTrimmed = feed.ErrTrimmed
	// ErrAhead means that the store was restored, or that the position is another store's.
	ErrAhead = feed.ErrAhead
	// ErrNoFeed is what all that reads or follows the feed gives on Citus.
	ErrNoFeed = driver.ErrNoFeed
)

type (
	// Page is some Records, in the order of commits, and the position Through which they lead.
	Page = feed.Page
	// LogSize is how much the change log holds, and for whom.
	LogSize = feed.Size
	// Backlog is what the feed keeps for a reader.
	Backlog = feed.Backlog
)

// CheckFeed returns ErrNoFeed, with the reason, if the store cannot have a feed.
func (s *Store) CheckFeed(ctx context.Context) error { return s.Read(ctx, driver.Tx.CheckFeed) }

// Changes passes to each the records of every transaction committed after the
// SCN since, whoever made it, and returns the position reached. It gives only
// records of the layers, or with EveryLayer of all; a renamed layer stays among
// them. No transaction is open while each runs.
//
// A user who may not write gets what has been captured by those who may.
func (s *Store) Changes(ctx context.Context, since int64, layers []string, each func(Page) error) (int64, error) {
	if err := s.captureFor(ctx, layers); err != nil {
		return since, err
	}
	return feed.Read(ctx, s.Read, since, layers, each)
}

// Position returns the SCN of the latest transaction.
func (s *Store) Position(ctx context.Context) (int64, error) {
	if err := s.captureFor(ctx, nil); err != nil {
		return 0, err
	}
	p, err := readWith(ctx, s, feed.ReadProgress)
	return p.SCN, err
}

// LogSize measures the log. If that has readers, it first captures what they have yet to get.
func (s *Store) LogSize(ctx context.Context) (LogSize, error) {
	readers, err := s.Readers(ctx)
	if len(readers) > 0 {
		err = s.captureFor(ctx, nil)
	}
	if err != nil {
		return LogSize{}, err
	}
	return readWith(ctx, s, feed.Measure)
}

// feedPoll is how often AwaitChanges looks. A notification from a trigger would
// make all writers of the database commit one at a time.
const feedPoll = 20 * time.Millisecond

// AwaitChanges returns when there may be records after a position, or after a
// second, since some changes show only when Changes looks for them.
func (s *Store) AwaitChanges(ctx context.Context, since int64) error {
	for start, mayCapture := time.Now(), true; time.Since(start) < time.Second; {
		if err := sleep.For(ctx, feedPoll); err != nil {
			return err
		}
		var news, uncaptured bool
		err := s.Read(ctx, func(conn driver.Tx) (err error) {
			news, uncaptured, err = feed.Poll(ctx, conn, since)
			return err
		})
		if uncaptured && mayCapture { // which is no news to a user who may not write
			if err = s.capture(ctx, false); errors.Is(err, driver.ErrReadOnly) {
				err, mayCapture = nil, false
			}
			news = mayCapture
		}
		if err != nil || news {
			return err
		}
	}
	return nil
}

func (s *Store) captureFor(ctx context.Context, layers []string) error {
	if err := s.survey(ctx, layers); err != nil {
		return err
	}
	if err := s.capture(ctx, false); !errors.Is(err, driver.ErrReadOnly) {
		return err
	}
	return nil
}

// survey has the log hear of what plain SQL has done to the layers' columns or
// triggers. It refuses a layer that the user may not read.
func (s *Store) survey(ctx context.Context, layers []string) error {
	names, err := s.Names(ctx)
	for _, name := range names {
		if !feed.Includes(layers, name) {
			continue
		}
		snapshot, err := s.SnapshotAsIs(ctx, name)
		if errors.Is(err, ErrDenied) {
			return err
		} else if err != nil {
			continue // it has just gone, or is broken: its records are still good
		}
		l := snapshot.Layers[0]
		snapshot.Close()
		if l.inspection.Restricted {
			return fmt.Errorf("%w: the changes of %s are only for a role that may read all its rows", ErrDenied, name)
		}
		if l.hasDrifted() || !l.inspection.Watched || l.inspection.Outdated && l.format == Format {
			err := s.catchUp(ctx, name)
			if err != nil && !errors.Is(err, driver.ErrBusy) && !errors.Is(err, driver.ErrReadOnly) {
				return err
			}
		}
	}
	return err
}
