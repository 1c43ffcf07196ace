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
func (d *desk) stamp(ctx context.Context) error { return d.stampFrom(ctx, d.Changes) }

// stampAside is stamp for a transaction that will merge nothing. Where it can, it
// holds up no writer.
func (d *desk) stampAside(ctx context.Context) error {
	alone, err := d.IsAlone(ctx)
	if err != nil {
		return err
	}
	if alone || d.Store().IsEmbedded() || len(d.Frozen) > 0 {
		return d.stamp(ctx)
	}
	return d.stampFrom(ctx, d.Store().Changes)
}

func (d *desk) stampFrom(ctx context.Context, changes feed) error {
	reader, err := d.Reader(ctx, stampReader)
	stamped := d.Stamped
	d.Stamped = time.Now()
	if errors.Is(err, layer.ErrNoReader) {
		return nil
	} else if err != nil {
		return err
	}
	var edits, strays runs
	d.head, err = changes(ctx, reader.Position, append(reader.Layers, layer.Traces), func(page layer.Page) error {
		for i := range page.Records {
			c := change{Record: &page.Records[i]}
			if classify(c.Record).nature == local {
				if err := d.checkDate(ctx, c.Record, stamped); err != nil {
					return err
				}
			}
			c.tag = d.Clocks.tick(c.Record, d.book)
			if c.nature == local && (covers(d.Copies, c.Layer) || c.Operation == lcr.Rename && covers(d.Copies, c.From)) {
				d.checkCopy(c.Record)
			}
			switch {
			case c.nature != local:
				if !c.Operation.OnFeature() {
					d.placeAlterations(c.SCN)
				}
				continue
			case !c.Operation.OnFeature():
				if err := edits.flush(ctx, d.note); err != nil {
					return err
				}
				if err := d.follow(ctx, c.Record, c.Dot, c.SCN); err != nil {
					return err
				}
			case covers(d.Frozen, c.Layer):
				strays.add(c.Layer, c)
			default:
				edits.add(c.Layer, c)
			}
			if !covers(d.Copies, c.Layer) || c.Operation.OnFeature() && !covers(d.Frozen, c.Layer) { // so it travels
				d.track(c.Layer).Seen[d.Number] = c.tag.Time
			}
		}
		return edits.flush(ctx, d.note)
	})
	if err == nil {
		err = strays.flush(ctx, d.undo)
	}
	if err != nil {
		return err
	}
	d.placeAlterations(d.head)
	return d.Advance(ctx, stampReader, d.head)
}

// note gives versions to local edits.
func (d *desk) note(ctx context.Context, name string, edits []change) error {
	for len(edits) > 0 {
		schema, n := edits[0].Schema, 1
		for ; n < len(edits) && edits[n-1].Schema.Equal(edits[n].Schema); n++ {
		}
		vs, err := d.readVersions(ctx, name, schema, gidsOf(edits[:n], (*change).gid))
		if err != nil {
			return err
		}
		resolver, isCopy := d.resolver(name, schema), covers(d.Copies, name)
		for _, c := range edits[:n] {
			v := &vs.all[vs.place(c.GID)]
			if resolver.Note(v, conflict.Edit{Dot: c.Dot, Old: c.Old, New: c.New}); isCopy {
				v.Pending = c.Dot
			}
		}
		if err := d.writeVersions(ctx, vs); err != nil {
			return err
		}
		edits = edits[n:]
	}
	return nil
}

// present reads features, in the order of their gids. Some may be lacking.
func present(ctx context.Context, l *layer.Layer, gids []int64) ([]lcr.Row, error) {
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
func (d *desk) undo(ctx context.Context, name string, edits []change) error {
	l, err := d.Layer(ctx, name)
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
	rows, err := present(ctx, l, gids)
	if err != nil {
		return err
	}
	var fit *fitting
	var records []lcr.Record
	resolver, mark := d.resolver(name, &l.Schema), (&tag{nature: adopted}).append(nil)
	for i, gid := range gids {
		c := first[gid]
		if !fit.suits(c.Schema) {
			fit = newFitting(c.Schema, &l.Schema, func(column string) string { return current(d.track(name).Former, column) })
		}
		r := lcr.Record{Layer: name, Schema: &l.Schema, GID: gid, Old: rows[i], New: resolver.Adopt(rows[i], conflict.Edit{New: fit.row(c.Old), Lacks: fit.lacks}), Tag: mark}
		if !r.Old.Equal(r.New) {
			records = append(records, r)
			d.lose(r, Verdict{Kind: Undone, LostSite: d.Name, LostAt: c.Record.Time}, r.New, r.Old)
		}
	}
	return d.Apply(ctx, name, records)
}

// stampReader is the reader that gives local edits their versions. It follows the
// layers that go both ways, and runs before anything from elsewhere is merged.
const stampReader = "replication"
