package control

import (
	"cmp"
	"context"
	"slices"

	"cartouche/internal/extsort"
	"cartouche/layer"
	"cartouche/sdo"
)

// spoolBudget is the memory in which rows wait for their table's turn, before
// they go to disk.
const spoolBudget = 128 << 20

// sink takes over some rows of a target.
type sink func(t *target, rows *sdo.Batch) error

// store writes what read passes to its sink. The rows of a lone table go straight
// to it; others wait, since a transaction writes one table at a time.
func (p *plan) store(ctx context.Context, tx *layer.Tx, read func(sink) error) error {
	if t := p.targets[0]; len(p.targets) == 1 && t.isWhole() && t.gid < 0 {
		return t.loadWhole(ctx, tx, func(add func(*sdo.Batch) error) error {
			return read(func(_ *target, rows *sdo.Batch) error { return add(rows) })
		})
	}
	for _, t := range p.targets {
		t.spool.Budget = spoolBudget / len(p.targets)
		defer t.spool.Close()
	}
	err := read(func(t *target, rows *sdo.Batch) error {
		order := sdo.Column{Type: sdo.Integer, Ints: make([]int64, rows.Len())} // equal rows keep theirs
		if t.gid >= 0 {
			copy(order.Ints, rows.Columns[t.gid].Ints)
		}
		return t.spool.Add(ctx, &sdo.Batch{Columns: append(rows.Columns, order)})
	})
	if err != nil {
		return err
	}
	for _, t := range slices.SortedStableFunc(slices.Values(p.targets),
		func(a, b *target) int { return cmp.Compare(a.role, b.role) }) {
		if err := p.unspool(ctx, tx, t); err != nil {
			return err
		}
	}
	return nil
}

// isWhole reports whether the rows are all that a load of the layer writes.
func (t *target) isWhole() bool {
	return t.role == featureRole && (t.schema.Geometry() >= 0 || t.existing == nil || !t.existing.HasGeometry())
}

func (t *target) loadWhole(ctx context.Context, tx *layer.Tx, produce layer.Producer) error {
	mode := layer.Replace
	if t.mode == appendMode {
		mode = layer.Append
	}
	_, err := tx.Load(ctx, t.layer, t.schema, mode, produce)
	return err
}

func (p *plan) unspool(ctx context.Context, tx *layer.Tx, t *target) error {
	produce := func(add func(*sdo.Batch) error) error {
		return extsort.Drain(ctx, &t.spool, chunkRecords, func(_ int, sorted *sdo.Batch, yield func(*sdo.Batch) error) error {
			return yield((&sdo.Batch{Columns: sorted.Columns[:len(t.schema.Fields)]}).Clone())
		}, add)
	}
	if t.isWhole() {
		return t.loadWhole(ctx, tx, produce)
	}
	var settings layer.Settings
	if parts := t.parts(); parts != nil {
		settings.CRS = t.schema.CRS
		if t.existing != nil && t.existing.HasGeometry() && t.existing.Schema.CRS == "" && settings.CRS != "" {
			if err := tx.Configure(ctx, t.layer, settings); err != nil {
				return err
			}
		}
		return tx.LoadPart(ctx, t.layer,
			layer.PartLoad{Part: parts[0], Schema: t.schema, Replace: t.mode.replaces(), Rows: t.spool.Len()}, produce)
	}
	if err := produce(func(rows *sdo.Batch) error { p.readSettings(t, rows, &settings); return nil }); err != nil {
		return err
	}
	return tx.Configure(ctx, t.layer, settings)
}

// gather returns the target's rows from the first records of a chunk, in their
// order and without the rejected.
func (p *plan) gather(t *target, k *chunk, records int) *sdo.Batch {
	var yields []*yield
	for i, c := range p.clauses {
		if c.target == t {
			yields = append(yields, &k.yields[i])
		}
	}
	if len(yields) == 1 && records == len(k.spans) &&
		!slices.ContainsFunc(k.rejections, func(r *rejection) bool { return r != nil }) {
		return yields[0].rows
	}
	rows, next := sdo.NewBatch(t.schema.Fields), make([]int, len(yields))
	for record := range records {
		for i, y := range yields {
			if y.outcomes[record] != loaded {
				continue
			}
			if k.rejections[record] == nil {
				rows.AppendRow(y.rows, next[i])
			}
			next[i]++
		}
	}
	return rows
}
