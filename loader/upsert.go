package loader

import (
	"context"
	"fmt"
	"math"
	"slices"

	"cartouche/expr"
	"cartouche/layer"
	"cartouche/sdo"
)

// upsertKey matches records to features by the value of one column.
type upsertKey struct {
	column string
	place  int // in the job's schema
	// gids has the layer's values, and seen the files' so far.
	gids map[string]int64
	seen map[string]bool
}

// ambiguous stands for a value that several features have.
const ambiguous = -1

// start reads the layer's keys, if there is a layer.
func (k *upsertKey) start(ctx context.Context, schema sdo.Schema, existing *layer.Layer) (err error) {
	if k.place, err = expr.Lookup(k.column, fieldNames(schema)); err != nil {
		return fmt.Errorf("--upsert: %w", err)
	}
	k.column, k.gids, k.seen = schema.Fields[k.place].Name, map[string]int64{}, map[string]bool{}
	if existing == nil {
		return nil
	}
	if existing.Schema.Index(k.column) < 0 {
		return fmt.Errorf("--upsert: layer %s: %w", existing.Name, expr.NoSuchColumn(k.column, fieldNames(existing.Schema)))
	}
	return layer.Retry([]*layer.Layer{existing}, func() error {
		view, _, err := existing.View(ctx, layer.Need{Fields: []string{k.column}})
		if err != nil {
			return err
		}
		clear(k.gids)
		reader := view.NewReader()
		values := reader.Column(slices.Index(view.Fields(), schema.Fields[k.place]))
		for slots := range view.ByGID(math.MinInt64, nil, 4096) {
			for _, slot := range slots {
				if column, row := values.At(slot); !column.IsNull(row) {
					key, gid := string(column.AppendText(nil, row)), reader.GID(slot)
					if _, repeated := k.gids[key]; repeated {
						gid = ambiguous
					}
					k.gids[key] = gid
				}
			}
		}
		return nil
	})
}

// vet rejects the records that name no one feature, and repeats.
func (k *upsertKey) vet(rows *sdo.Batch, faults map[int]error) {
	column := &rows.Columns[k.place]
	for row := range rows.Len() {
		switch key := string(column.AppendText(nil, row)); {
		case faults[row] != nil:
		case column.IsNull(row):
			faults[row] = fmt.Errorf("%s is empty, so --upsert has nothing to match", k.column)
		case k.seen[key]:
			faults[row] = fmt.Errorf("an earlier record has %s %.40q too", k.column, key)
		case k.gids[key] == ambiguous:
			faults[row] = fmt.Errorf("several features of the layer have %s %.40q", k.column, key)
		default:
			k.seen[key] = true
		}
	}
}

// upsert updates the features that records match, and inserts the other records.
func (j *job) upsert(ctx context.Context, tx *layer.Tx, produce layer.Producer) error {
	if _, err := tx.Load(ctx, j.name, j.schema, layer.Append, func(func(*sdo.Batch) error) error { return nil }); err != nil {
		return err // that added any new columns
	}
	updateSchema, gidPlace := j.schema, j.schema.Index(sdo.GIDField)
	if gidPlace < 0 {
		gidPlace = len(j.schema.Fields)
		updateSchema.Fields = append(slices.Clip(j.schema.Fields), sdo.Field{Name: sdo.GIDField, Type: sdo.Integer})
	}
	return produce(func(rows *sdo.Batch) error {
		gids, matched := sdo.Column{Type: sdo.Integer}, make([]bool, rows.Len())
		for row := range matched {
			var gid int64
			if gid, matched[row] = j.key.gids[string(rows.Columns[j.key.place].AppendText(nil, row))]; matched[row] {
				gids.AppendInt(gid)
			}
		}
		updates := rows.Select(func(row int) bool { return matched[row] })
		updates.Columns = slices.Replace(updates.Columns, gidPlace, min(gidPlace+1, len(updates.Columns)), gids)
		j.counts.Updated += int64(gids.Len())
		if err := tx.Update(ctx, j.name, updateSchema, updates); err != nil {
			return err
		}
		_, err := tx.Insert(ctx, j.name, j.schema, rows.Select(func(row int) bool { return !matched[row] }))
		return err
	})
}
