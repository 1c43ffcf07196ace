package layer

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"

	"cartouche/index"
	"cartouche/internal/extsort"
	"cartouche/internal/parallel"
	"cartouche/layer/internal/feed"
	"cartouche/lcr"
	"cartouche/nls"
	"cartouche/sdo"

	"golang.org/x/sync/errgroup"
)

// Mode says what a load does with a layer that has rows.
type Mode int

// The modes. Each creates a layer that does not exist.
const (
	Create Mode = iota // refuse it
	Append
	Replace
)

// Producer is where a load gets its rows.
type Producer = sdo.Producer

// Load stores features in bulk, and returns the layer. The change feed gets one
// record of it or, if a reader follows the layer, one for each feature. Only a
// followed append to tables that plain SQL has customised pays for the triggers.
//
// If the schema has a field named sdo.GIDField, its values are the features'
// gids, and must ascend; otherwise they get new ones. When appending, fields
// that the layer lacks are added to it, and the others must have its types.
func (tx *Tx) Load(ctx context.Context, name string, schema sdo.Schema, mode Mode, produce Producer) (*Layer, error) {
	return tx.load(ctx, name, schema, mode, produce, nil)
}

// Prepare is a Load of nothing, which leaves an empty layer that is laid out for
// features like the sample's.
func (tx *Tx) Prepare(
	ctx context.Context, name string, schema sdo.Schema, mode Mode, sample ...*sdo.Batch,
) (*Layer, error) {
	return tx.load(ctx, name, schema, mode, func(func(*sdo.Batch) error) error { return nil }, sample)
}

func (tx *Tx) load(
	ctx context.Context, name string, schema sdo.Schema, mode Mode, produce Producer, sample []*sdo.Batch,
) (*Layer, error) {
	l, err := tx.Layer(ctx, name)
	if err != nil && !IsNotFound(err) {
		return nil, err
	}
	if l != nil && mode == Create {
		if full, err := l.HasGIDs(ctx, math.MinInt64, math.MaxInt64); err != nil || full {
			return nil, cmp.Or(err, nls.Errorf(nls.LayerNotEmpty, name))
		}
	}
	job := &load{tx: tx, sample: sample, fresh: l == nil || mode != Append,
		span: gidRange{math.MaxInt64, math.MinInt64}, tiles: extsort.Sorter{Budget: tileBudget}}
	defer job.tiles.Close()
	if job.followed, err = feed.IsFollowed(ctx, tx.conn, name); err != nil {
		return nil, err
	}
	if l, err = job.open(ctx, name, schema, l); err != nil {
		return nil, err
	}
	job.Layer = l
	if job.places, err = l.placesOf(schema); err != nil {
		return nil, err
	}
	if job.fresh {
		err = job.create(ctx, produce)
	} else {
		err = job.append(ctx, produce)
	}
	if err != nil {
		return nil, err
	}
	tx.forget(name)
	tx.layers = append(tx.layers, l)
	return l, nil
}

// open returns the layer that the features go into, given the one there is, if any.
func (job *load) open(ctx context.Context, name string, schema sdo.Schema, old *Layer) (*Layer, error) {
	operation := lcr.Create
	if old != nil {
		if err := old.catchUp(ctx); err != nil {
			return nil, err
		}
		if err := old.preserve(ctx); err != nil {
			return nil, err
		}
		operation = lcr.Replace
		if !job.fresh {
			return old, old.widen(ctx, schema)
		}
		if job.followed {
			if err := old.recordAll(ctx,
				func(features *sdo.Batch) []lcr.Record { return wholeRecords(lcr.Delete, features) }); err != nil {
				return nil, err
			}
		}
	}
	l, err := job.tx.newLayer(ctx, name, schema, old)
	if err != nil {
		return nil, err
	}
	return l, l.announce(ctx, operation, "", "")
}

// load is one call of Load.
type load struct {
	*Layer
	tx    *Tx
	fresh bool
	// sample is features that the layout is to suit, beside the first ones loaded.
	sample []*sdo.Batch
	// followed says that the feed gets every feature.
	followed bool
	places   []int // of the layer's fields in the producer's batches
	span     gidRange
	tiles    extsort.Sorter
	pack     *index.Builder // nil when appending

	// Rows wait here until there are enough for a statement.
	attributes, geometry []*sdo.Batch
	waiting              int
}

// prepared is a batch of features in every form that a load stores.
type prepared struct {
	attributes, geometry, tiles *sdo.Batch
	keyed                       index.Keyed
	summary                     sdo.Summary
	records                     feed.Block
}

// Bytes of features that a layer's layout is chosen from, and that go to the
// database at once.
const (
	sampleBytes = 4 << 20
	insertBytes = 2 << 20
)

func (job *load) create(ctx context.Context, produce Producer) error {
	job.pack = index.NewBuilder(job.Schema.Fields)
	job.tx.cleanups = append(job.tx.cleanups, job.pack.Close)
	if err := job.pump(ctx, produce); err != nil {
		return err
	}
	// The pack is written while the database is busy with tiles and keys.
	file := job.cached().Create()
	var packing errgroup.Group
	packCtx, stopPacking := context.WithCancel(ctx)
	defer func() { stopPacking(); _ = packing.Wait() }()
	if file != nil {
		job.tx.cleanups = append(job.tx.cleanups, file.Abort)
		packing.Go(func() error { return parallel.Protect(func() error { return job.pack.Write(packCtx, file) }) })
	}
	if err := job.insertTiles(ctx, &job.tiles); err != nil {
		return err
	}
	if err := job.conn.Publish(ctx, job.tables()...); err != nil {
		return err
	}
	if err := job.watch(ctx); err != nil {
		return err
	}
	if err := job.record(ctx); err != nil {
		return err
	}
	stamp, err := job.stamp(ctx)
	tidy := job.cached().Remove
	if file != nil && packing.Wait() == nil && job.pack.Seal(stamp) == nil {
		tidy = func() { _ = file.Commit() } // without it, the first query builds a pack
	}
	job.tx.afterCommit = append(job.tx.afterCommit, tidy)
	return err
}

func (job *load) append(ctx context.Context, produce Producer) error {
	if job.followed {
		if customised, err := job.conn.IsCustomised(ctx, job.watched()...); err != nil {
			return err
		} else if customised {
			return job.appendWatched(ctx, produce)
		}
	}
	err := job.conn.Quietly(ctx, job.id, job.watched(), func() error { return job.pump(ctx, produce) })
	if err == nil {
		err = job.insertTiles(ctx, &job.tiles)
	}
	if err != nil {
		return err
	}
	return job.record(ctx)
}

// appendWatched leaves the log and the tiles to the triggers, since only they see
// the defaults and whatever else the database makes of a row.
func (job *load) appendWatched(ctx context.Context, produce Producer) error {
	summary := job.definition.Summary
	job.followed, job.pending = false, true
	if err := job.pump(ctx, produce); err != nil {
		return err
	}
	job.definition.Summary = summary
	return job.catchUp(ctx)
}

// record logs the load.
func (job *load) record(ctx context.Context) error {
	job.scn++
	if job.span[0] <= job.span[1] {
		err := job.logRanges(ctx, job.span)
		if err == nil && !job.followed {
			err = job.announce(ctx, lcr.Bulk, "", "")
		}
		if err != nil {
			return err
		}
	}
	return job.recordState(ctx, job.fresh)
}

// pump runs the pipeline: the producer, the encoding and the database all work at once.
func (job *load) pump(ctx context.Context, produce Producer) error {
	batches := job.numbered(produce, job.places, &job.span)
	if job.fresh {
		batches = job.sampled(ctx, batches)
	}
	err := parallel.Ordered(ctx, batches, func(_ int, features *sdo.Batch, yield func(prepared) error) error {
		return yield(job.prepare(features))
	}, func(p prepared) error { return job.take(ctx, p) })
	if err != nil {
		return err
	}
	return job.flush(ctx)
}

// sampled holds the first batches back until it has made tables that suit them.
func (job *load) sampled(ctx context.Context, batches iter.Seq2[*sdo.Batch, error]) iter.Seq2[*sdo.Batch, error] {
	return func(yield func(*sdo.Batch, error) bool) {
		var held []*sdo.Batch
		size, ready := 0, false
		release := func() bool {
			if !ready {
				job.fit(append(job.sample, held...))
				if err := job.createTables(ctx); err != nil {
					yield(nil, err)
					return false
				}
			}
			for ready = true; len(held) > 0; held = held[1:] {
				if !yield(held[0], nil) {
					return false
				}
			}
			return true
		}
		for features, err := range batches {
			if err != nil {
				yield(nil, err)
				return
			}
			held, size = append(held, features), size+features.Size()
			if size > sampleBytes && !release() {
				return
			}
		}
		release()
	}
}

func (job *load) prepare(features *sdo.Batch) prepared {
	p := prepared{attributes: features, summary: features.Summary()}
	if job.HasGeometry() {
		p.attributes, p.geometry = job.split(features)
		p.tiles = tilesOf(job.Tiling(), features)
	}
	if !job.fresh {
		p.attributes = onlyGiven(p.attributes, job.places)
	}
	if job.pack != nil {
		p.keyed = job.pack.Key(withoutNaN(features))
	}
	if job.followed {
		p.records = job.encode(wholeRecords(lcr.Insert, features))
	}
	return p
}

func (job *load) take(ctx context.Context, p prepared) error {
	if err := job.writeBlock(ctx, p.records); err != nil {
		return err
	}
	job.definition.Summary.Add(p.summary)
	job.attributes, job.waiting = append(job.attributes, p.attributes), job.waiting+p.attributes.Size()
	if p.geometry != nil {
		job.geometry, job.waiting = append(job.geometry, p.geometry), job.waiting+p.geometry.Size()
		if err := job.tiles.Add(ctx, p.tiles); err != nil {
			return err
		}
	}
	if job.pack != nil {
		if err := job.pack.Add(ctx, p.keyed); err != nil {
			return err
		}
	}
	if job.waiting < insertBytes {
		return nil
	}
	return job.flush(ctx)
}

func (job *load) flush(ctx context.Context) error {
	for i, table := range job.watched() {
		if err := job.conn.Insert(ctx, table, [][]*sdo.Batch{job.attributes, job.geometry}[i]...); err != nil {
			return fmt.Errorf("writing table %s: %w", table.Name, err)
		}
	}
	job.attributes, job.geometry, job.waiting = nil, nil, 0
	return nil
}
