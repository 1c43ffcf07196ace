package index

import (
	"context"
	"errors"
	"math"
	"slices"

	"cartouche/internal/intake"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

// Source is a source that can also be read at random.
type Source interface {
	sdo.Source
	// View has at least the needed features and fields, and is good while the source is
	// open. Reading it can panic with ErrDamaged, so do that within Retry.
	View(ctx context.Context, need sdo.Need) (*View, Origin, error)
	// Distrust has the next View do without the present pack, which proved damaged.
	Distrust()
}

// Origin says how a view was made.
type Origin string

// The ways to a view, from the quickest.
const (
	FromPack   Origin = "its pack"
	FromTiles  Origin = "_sdoindex"
	FromTables Origin = "its tables, into a new pack"
	// FromLink is that of any source that can only be scanned.
	FromLink Origin = "its link"
)

// ViewOfSource returns a source's own view, or else packs its scan. Close the view when done.
func ViewOfSource(ctx context.Context, source sdo.Source, need sdo.Need) (*View, Origin, error) {
	if indexed, ok := source.(Source); ok {
		return indexed.View(ctx, need)
	}
	pack, _, err := packScan(ctx, source, need)
	if err != nil {
		return nil, "", err
	}
	pack.singleUse = true
	return NewView(pack, nil, nil), FromLink, nil
}

// Close frees the pack that ViewOfSource made for this view, after which nothing read
// from it may be used. It does nothing to a view that belongs to its source.
func (v *View) Close() {
	if v.pack.singleUse {
		v.pack.Close()
	}
}

func packScan(ctx context.Context, source sdo.Source, need sdo.Need) (*Pack, sdo.Summary, error) {
	var total sdo.Summary
	scan, err := source.Scan(ctx, need)
	if err != nil {
		return nil, total, err
	}
	type piece struct {
		keyed   Keyed
		summary sdo.Summary
	}
	b := NewBuilder(need.Of(source.Info().Schema).Fields)
	defer b.Close()
	err = parallel.Ordered(ctx, scan.Batches, func(_ int, features *sdo.Batch, yield func(piece) error) error {
		return yield(piece{b.Key(features), features.Summary()})
	}, func(p piece) error {
		total.Add(p.summary)
		return b.Add(ctx, p.keyed)
	})
	if err != nil {
		return nil, total, err
	}
	pack, err := b.Finish(ctx)
	return pack, total, err
}

// Retry runs work, which makes and reads views of the sources. If it meets a
// damaged pack, Retry runs it again on packs built afresh.
func Retry(sources []sdo.Source, work func() error) error {
	err := parallel.Protect(work)
	if err == nil || !errors.Is(err, ErrDamaged) && !parallel.IsFault(err) {
		return err
	}
	for _, source := range sources {
		if indexed, ok := source.(Source); ok {
			indexed.Distrust()
		}
	}
	return parallel.Protect(work)
}

// Scan is a source's scan by way of its view. It leaves out the features whose bounds meet
// none of the boxes, and goes on where it was if the pack proves damaged.
func Scan(ctx context.Context, source Source, need sdo.Need) sdo.Scan {
	c := &cursor{source: source, need: need, fields: need.Of(source.Info().Schema).Fields, next: math.MinInt64}
	return sdo.Scan{Batches: func(yield func(*sdo.Batch, error) bool) {
		for {
			var features *sdo.Batch
			err := Retry([]sdo.Source{source}, func() (err error) {
				features, err = c.read(ctx)
				return err
			})
			if err == nil && features == nil || !yield(features, err) || err != nil {
				return
			}
		}
	}}
}

// cursor is the place of a Scan.
type cursor struct {
	source Source
	need   sdo.Need
	fields []sdo.Field
	next   int64 // gid
	// reader is nil at first, and after a read that panicked.
	reader *Reader
	near   Set
}

// read returns the next features, or nil at the end.
func (c *cursor) read(ctx context.Context) (*sdo.Batch, error) {
	reader := c.reader
	c.reader = nil
	if reader == nil {
		view, _, err := c.source.View(ctx, c.need)
		if err != nil {
			return nil, err
		}
		reader = view.NewReader()
		c.near = reader.NearSet(ctx, c.need.Boxes)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for slots := range reader.view.ByGID(c.next, c.near, BlockRows) {
		features := sdo.NewBatch(c.fields)
		for i, field := range c.fields {
			features.Columns[i].Gather(reader.Column(slices.Index(reader.view.Fields(), field)), slots)
		}
		c.reader, c.next = reader, features.Columns[0].Ints[len(slots)-1]+1
		return features, nil
	}
	return nil, nil
}

// Summarize describes a source by a pass over its view.
func Summarize(ctx context.Context, source Source) (s sdo.Summary, err error) {
	err = Retry([]sdo.Source{source}, func() error {
		view, _, err := source.View(ctx, sdo.Need{})
		if err != nil {
			return err
		}
		if view.geometry < 0 {
			s = sdo.Summary{Features: int64(view.Len())}
			return nil
		}
		s = sdo.Summary{}
		reader := view.NewReader()
		for block := range view.Blocks() {
			s.Add(sdo.Summarize(reader.Block(block).Shapes()))
		}
		return nil
	})
	return s, err
}

// Packed is a Source that belongs to no store: a file or a result, packed for querying.
type Packed struct {
	info    sdo.Info
	summary sdo.Summary
	view    *View
}

// NewPacked packs a producer's rows, whose fields may be in any order. If one is named
// sdo.GIDField, its values must ascend. Otherwise the rows are numbered from 1. Close it when done.
func NewPacked(ctx context.Context, name string, schema sdo.Schema, produce sdo.Producer) (*Packed, error) {
	stream, err := intake.Produced(name, schema, produce)
	if err != nil {
		return nil, err
	}
	info := stream.Info()
	pack, summary, err := packScan(ctx, stream, sdo.NeedAll(info.Schema))
	if err != nil {
		return nil, err
	}
	info.Size = summary.Features
	return &Packed{info: info, summary: summary, view: NewView(pack, nil, nil)}, nil
}

// Info returns the name, the schema and the exact size.
func (p *Packed) Info() sdo.Info { return p.info }

// Summary costs nothing.
func (p *Packed) Summary(context.Context) (sdo.Summary, error) { return p.summary, nil }

// Scan meets no condition and no limit.
func (p *Packed) Scan(ctx context.Context, need sdo.Need) (sdo.Scan, error) {
	return Scan(ctx, p, need), nil
}

// View has every feature and every field.
func (p *Packed) View(context.Context, sdo.Need) (*View, Origin, error) { return p.view, FromPack, nil }

// Distrust does nothing, since the rows cannot be read again.
func (p *Packed) Distrust() {}

// Close frees the pack. Nothing read from it may be used afterwards.
func (p *Packed) Close() { p.view.pack.Close() }
