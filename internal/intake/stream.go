package intake

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"cartouche/sdo"
)

// Fetch passes at least the needed features of a source to add, in gid order, with
// the fields that Need.Of leaves of its schema.
type Fetch func(ctx context.Context, need sdo.Need, add func(*sdo.Batch) error) error

// Stream is an sdo.Source that can only be read from start to end, and is read anew for each
// scan. It meets no condition and no limit, but stops when its reader does.
type Stream struct {
	info    sdo.Info
	fetch   Fetch
	summary atomic.Pointer[sdo.Summary]
	// unnumbered says that the gids from fetch only give each batch its length.
	unnumbered bool
}

// Fetched returns the source of features that are kept elsewhere. The summary may be nil.
func Fetched(info sdo.Info, summary *sdo.Summary, fetch Fetch) *Stream {
	info.Schema = Schema(Attributes(info.Schema), info.HasGeometry(), info.Schema.CRS)
	s := &Stream{info: info, fetch: fetch}
	s.summary.Store(summary)
	return s
}

// Produced returns the source of a producer's rows, whose fields may be in any order. If
// one is named sdo.GIDField, its values must ascend. Otherwise the rows are numbered from 1.
func Produced(name string, schema sdo.Schema, produce sdo.Producer) (*Stream, error) {
	s := Fetched(sdo.Info{Name: name, Schema: schema}, nil, nil)
	all := s.info.Schema
	places, err := Places(name, all.Fields, schema.Fields)
	if err != nil {
		return nil, err
	}
	s.fetch = func(_ context.Context, need sdo.Need, add func(*sdo.Batch) error) error {
		fields := need.Of(all).Fields
		needed := make([]int, len(fields))
		for i, field := range fields {
			needed[i] = places[slices.Index(all.Fields, field)]
		}
		return produce(func(rows *sdo.Batch) error {
			features := Arrange(fields, rows, needed)
			if needed[0] < 0 {
				features.Columns[0].Ints = make([]int64, rows.Len())
			}
			return add(features)
		})
	}
	s.unnumbered = places[0] < 0
	return s, nil
}

// Info returns the source's name, schema and size.
func (s *Stream) Info() sdo.Info { return s.info }

// Summary reads the source through, the first time, unless it was given one.
func (s *Stream) Summary(ctx context.Context) (sdo.Summary, error) {
	if known := s.summary.Load(); known != nil {
		return *known, nil
	}
	var summary sdo.Summary
	err := s.fetch(ctx, sdo.Need{}, func(features *sdo.Batch) error {
		summary.Add(features.Summary())
		return nil
	})
	if err == nil {
		s.summary.Store(&summary)
	}
	return summary, err
}

// Scan gives the features as they arrive, with the values that a stored layer would have.
func (s *Stream) Scan(ctx context.Context, need sdo.Need) (sdo.Scan, error) {
	gids := Numbering{Name: s.info.Name, Next: 1, Last: MaxGID - 1, Span: [2]int64{math.MaxInt64, math.MinInt64}}
	produce := func(add func(*sdo.Batch) error) error { return s.fetch(ctx, need, add) }
	return sdo.Scan{Batches: Batches(produce, func(rows *sdo.Batch) (*sdo.Batch, error) {
		features := &sdo.Batch{Columns: slices.Clone(rows.Columns)}
		if s.unnumbered {
			features.Columns[0] = sdo.Column{Type: sdo.Integer}
		}
		Normalize(features)
		return features, gids.Number(features, rows.Len())
	})}, nil
}
