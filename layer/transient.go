package layer

import (
	"context"
	"math"

	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// Transient makes a layer that belongs to no store, for querying a file or a
// result. The schema and the producer are as for Tx.Load. Close it when done.
func Transient(ctx context.Context, name string, schema sdo.Schema, produce Producer) (*Layer, error) {
	l := &Layer{Name: name, session: &session{}}
	l.nextGID = l.ownGIDs()[0]
	if err := l.define(schema); err != nil {
		return nil, err
	}
	places, err := l.placesOf(schema)
	if err != nil {
		return nil, err
	}
	b := index.NewBuilder(l.Schema.Fields)
	defer b.Close()
	span := gidRange{math.MaxInt64, math.MinInt64}
	err = parallel.Ordered(ctx, l.numbered(produce, places, &span), func(_ int, features *sdo.Batch, yield func(prepared) error) error {
		return yield(prepared{keyed: b.Key(features), summary: l.summarize(features)})
	}, func(p prepared) error {
		l.definition.Summary.Add(p.summary)
		return b.Add(ctx, p.keyed)
	})
	if err != nil {
		return nil, err
	}
	pack, err := b.Finish(ctx)
	if err != nil {
		return nil, err
	}
	l.packs = []*index.Pack{pack}
	return l, nil
}

func (l *Layer) isTransient() bool { return l.store == nil }
