package rules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Cursor is a place in the feed: after the transaction with an SCN, and after so
// many records of the next. Its text is "41", or "41.3" within a transaction.
type Cursor struct{ SCN, Records int64 }

// ParseCursor reads a cursor's text.
func ParseCursor(text string) (Cursor, error) {
	whole, part, within := strings.Cut(text, ".")
	if !within {
		part = "0"
	}
	scn, errSCN := strconv.ParseUint(whole, 10, 62)
	records, errRecords := strconv.ParseUint(part, 10, 62)
	if errSCN != nil || errRecords != nil {
		return Cursor{}, fmt.Errorf("%.40q is not a position: give the scn of the last transaction that you have", text)
	}
	return Cursor{int64(scn), int64(records)}, nil
}

func (c Cursor) String() string {
	if c.Records > 0 {
		return fmt.Sprintf("%d.%d", c.SCN, c.Records)
	}
	return strconv.FormatInt(c.SCN, 10)
}

// FeedFilter passes on some of the feed's records, and tells which is the last that it
// passes of each transaction. It is for one goroutine.
type FeedFilter struct {
	// At moves on as records are emitted or passed over.
	At   Cursor
	Keep func(*lcr.Record) (bool, error)
	// Emit gets a record and the cursor after it, whose Records is 0 if the record
	// ends its transaction. If it fails, At stays before the record.
	Emit func(r *lcr.Record, after Cursor) error

	// held is the kept record that waits for the next, and count its number in its transaction.
	held  *lcr.Record
	count int64
}

// Rewind prepares for pages that start again from At.SCN, as after a failure.
func (s *FeedFilter) Rewind() { s.held, s.count = nil, 0 }

// Page takes the next page of the feed.
func (s *FeedFilter) Page(page layer.Page) error {
	for i := range page.Records {
		r := &page.Records[i]
		if r.SCN <= s.At.SCN {
			continue
		}
		keep, err := s.Keep(r)
		if s.held != nil && (keep || r.SCN != s.held.SCN) {
			if err := s.release(r.SCN != s.held.SCN); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		} else if keep {
			s.held, s.count = r, s.count+1
		}
	}
	if s.held != nil && s.held.SCN <= page.Through {
		if err := s.release(true); err != nil {
			return err
		}
	}
	if page.Through > s.At.SCN {
		s.At = Cursor{SCN: page.Through}
	}
	return nil
}

func (s *FeedFilter) release(last bool) error {
	r, after := s.held, Cursor{s.held.SCN - 1, s.count}
	given := after.SCN == s.At.SCN && after.Records <= s.At.Records
	s.held = nil
	if last {
		after, s.count = Cursor{SCN: r.SCN}, 0
	}
	if given {
		return nil
	}
	if err := s.Emit(r, after); err != nil {
		return err
	}
	s.At = after
	return nil
}

// AppendJSON appends a record that a FeedFilter emitted. The last of its transaction
// has the member "commit", which is true.
func AppendJSON(dst []byte, e *lcr.Encoder, r *lcr.Record, after Cursor) []byte {
	dst = e.AppendJSON(dst, r)
	if after.Records == 0 {
		dst = append(dst[:len(dst)-1], `,"commit":true}`...)
	}
	return dst
}

// Identify returns the exact name and the schema of a layer that the store has,
// or still has records of.
func Identify(ctx context.Context, store *layer.Store, name string) (string, sdo.Schema, error) {
	snapshot, err := store.Snapshot(ctx, name)
	if err == nil {
		defer snapshot.Close()
		return snapshot.Layers[0].Name, snapshot.Layers[0].Schema, nil
	}
	if !layer.IsNotFound(err) {
		return "", sdo.Schema{}, err
	}
	var schema *sdo.Schema
	found := errors.New("found")
	_, failure := store.Changes(ctx, layer.Oldest, []string{name}, func(page layer.Page) error {
		if len(page.Records) == 0 {
			return nil
		}
		schema = slices.MaxFunc(page.Records,
			func(a, b lcr.Record) int { return len(a.Schema.Fields) - len(b.Schema.Fields) }).Schema
		return found
	})
	if failure != found {
		return "", sdo.Schema{}, err
	}
	return name, *schema, nil
}
