package stream

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/stream/conflict"
)

// change is a record with its tag read.
type change struct {
	*lcr.Record
	tag
	// dropped is set if the record's layer was dropped here, unknown to its site.
	dropped *alteration
}

func (c *change) gid() int64 { return c.GID }

// runs gathers changes to features by layer, between changes to layers.
type runs struct {
	order  []string
	byName map[string][]change
}

func (rs *runs) add(name string, c change) {
	if rs.byName == nil {
		rs.byName = map[string][]change{}
	}
	run := rs.byName[name]
	if run == nil {
		rs.order = append(rs.order, name)
	} else if len(run) == cap(run) {
		run = slices.Grow(run, 3*len(run)) // append would copy a long run many times
	}
	rs.byName[name] = append(run, c)
}

func (rs *runs) flush(ctx context.Context, each func(context.Context, string, []change) error) error {
	for _, name := range rs.order {
		if err := each(ctx, name, rs.byName[name]); err != nil {
			return err
		}
	}
	*rs = runs{}
	return nil
}

// stamp freezes the layers that go both ways, and brings their versions up to what
// the transaction sees. It undoes local edits to read-only copies. Call it before
// changing any layer.
func (tx *siteTx) stamp(ctx context.Context) error { return tx.stampFrom(ctx, tx.Changes) }

// stampAside is stamp for a transaction that will merge nothing. Where it can, it
// holds up no writer.
func (tx *siteTx) stampAside(ctx context.Context) error {
	alone, err := tx.IsAlone(ctx)
	if err != nil {
		return err
	}
	if alone || tx.Store().IsEmbedded() || len(tx.Frozen) > 0 {
		return tx.stamp(ctx)
	}
	return tx.stampFrom(ctx, tx.Store().Changes)
}

func (tx *siteTx) stampFrom(ctx context.Context, changes feed) error {
	reader, err := tx.Reader(ctx, stampReader)
	stamped := tx.Stamped
	tx.Stamped = time.Now()
	if errors.Is(err, layer.ErrNoReader) {
		return nil
	} else if err != nil {
		return err
	}
	var edits, strays runs
	tx.head, err = changes(ctx, reader.Position, append(reader.Layers, layer.Traces), func(page layer.Page) error {
		for i := range page.Records {
			c := change{Record: &page.Records[i]}
			if classify(c.Record).kind == local {
				if err := tx.checkDate(ctx, c.Record, stamped); err != nil {
					return err
				}
			}
			c.tag = tx.Clocks.tick(c.Record, tx.siteState)
			if c.kind == local && (covers(tx.Copies, c.Layer) || c.Operation == lcr.Rename && covers(tx.Copies, c.From)) {
				tx.checkCopy(c.Record)
			}
			switch {
			case c.kind != local:
				if !c.Operation.OnFeature() {
					tx.placeAlterations(c.SCN)
				}
				continue
			case !c.Operation.OnFeature():
				if err := edits.flush(ctx, tx.note); err != nil {
					return err
				}
				if err := tx.follow(ctx, c.Record, c.Dot, c.SCN); err != nil {
					return err
				}
			case covers(tx.Frozen, c.Layer):
				strays.add(c.Layer, c)
			default:
				edits.add(c.Layer, c)
			}
			if !covers(tx.Copies, c.Layer) || c.Operation.OnFeature() && !covers(tx.Frozen, c.Layer) { // so it travels
				tx.track(c.Layer).Seen[tx.Number] = c.tag.Time
			}
		}
		return edits.flush(ctx, tx.note)
	})
	if err == nil {
		err = strays.flush(ctx, tx.undo)
	}
	if err != nil {
		return err
	}
	tx.placeAlterations(tx.head)
	return tx.Advance(ctx, stampReader, tx.head)
}

// note gives versions to local edits.
func (tx *siteTx) note(ctx context.Context, name string, edits []change) error {
	for len(edits) > 0 {
		schema, n := edits[0].Schema, 1
		for ; n < len(edits) && edits[n-1].Schema.Equal(edits[n].Schema); n++ {
		}
		vs, err := tx.readVersions(ctx, name, schema, gidsOf(edits[:n], (*change).gid))
		if err != nil {
			return err
		}
		resolver, isCopy := tx.resolver(name, schema), covers(tx.Copies, name)
		for _, c := range edits[:n] {
			v := &vs.all[vs.place(c.GID)]
			resolver.Note(v, conflict.Edit{Dot: c.Dot, Old: c.Old, New: c.New})
			if isCopy {
				v.Pending = c.Dot
			}
		}
		if err := tx.writeVersions(ctx, vs); err != nil {
			return err
		}
		edits = edits[n:]
	}
	return nil
}

// readFeatures reads features, in the order of their gids. Some may be lacking.
func readFeatures(ctx context.Context, l *layer.Layer, gids []int64) ([]lcr.Row, error) {
	batches, err := l.Features(ctx, gids)
	rows := make([]lcr.Row, len(gids))
	for _, features := range batches {
		for row, gid := range features.Columns[0].Ints {
			if at, found := slices.BinarySearch(gids, gid); found {
				rows[at] = lcr.Row{Batch: features, At: row}
			}
		}
	}
	return rows, err
}

// undo gives features of a read-only copy back what they had, and keeps the edits as conflicts.
func (tx *siteTx) undo(ctx context.Context, name string, edits []change) error {
	l, err := tx.Layer(ctx, name)
	if layer.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	first := map[int64]change{}
	for _, c := range slices.Backward(edits) {
		first[c.GID] = c
	}
	gids := slices.Sorted(maps.Keys(first))
	rows, err := readFeatures(ctx, l, gids)
	if err != nil {
		return err
	}
	var mapping *columnMap
	var records []lcr.Record
	resolver, mark := tx.resolver(name, &l.Schema), (&tag{kind: adopted}).append(nil)
	for i, gid := range gids {
		c := first[gid]
		if !mapping.isFrom(c.Schema) {
			mapping = newColumnMap(c.Schema, &l.Schema, func(column string) string {
				return current(tx.track(name).Former, column)
			})
		}
		r := lcr.Record{Layer: name, Schema: &l.Schema, GID: gid, Old: rows[i],
			New: resolver.Adopt(rows[i], conflict.Edit{New: mapping.row(c.Old), Lacks: mapping.lacks}), Tag: mark}
		if !r.Old.Equal(r.New) {
			records = append(records, r)
			tx.addConflict(r, Resolution{Kind: Undone, LostSite: tx.Name, LostAt: c.Record.Time}, r.New, r.Old)
		}
	}
	return tx.Apply(ctx, name, records)
}

// stampReader is the reader that gives local edits their versions. It follows the
// layers that go both ways, and runs before anything from elsewhere is merged.
const stampReader = "replication"
