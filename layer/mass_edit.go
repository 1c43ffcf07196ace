package layer

import (
	"context"
	"slices"

	"cartouche/lcr"
	"cartouche/sdo"
)

// Triggers cost several times what the rows themselves do, so an edit of many
// features works out its own records and goes through Apply. That is right only
// where the database stores just what it is given.

const (
	massEdit = 500
	massStep = 32 << 10
)

func (l *Layer) takesMassEdit(ctx context.Context, features int) (bool, error) {
	if features < massEdit {
		return false, nil
	}
	customised, err := l.conn.IsCustomised(ctx, l.watched()...)
	return !customised && err == nil, err
}

// updateInMass sets the fields that have a place. It does nothing, and says so,
// if a feature does not exist.
func (tx *Tx) updateInMass(ctx context.Context, l *Layer, given *sdo.Batch, places []int) (done bool, err error) {
	gids := given.Columns[0].Ints
	found, err := l.Features(ctx, gids)
	if err != nil {
		return false, err
	}
	rowOf := make(map[int64]int, len(gids))
	for row, gid := range gids {
		rowOf[gid] = row
	}
	records, present := make([]lcr.Record, 0, len(gids)), 0
	for _, before := range found {
		after := &sdo.Batch{Columns: slices.Clone(before.Columns)}
		for i := 1; i < len(places); i++ {
			if places[i] >= 0 {
				after.Columns[i] = sdo.Column{Type: after.Columns[i].Type}
				for _, gid := range before.Columns[0].Ints {
					after.Columns[i].AppendFrom(&given.Columns[i], rowOf[gid])
				}
			}
		}
		for row, gid := range before.Columns[0].Ints {
			if r := (lcr.Record{GID: gid, Old: lcr.Row{Batch: before, At: row},
				New: lcr.Row{Batch: after, At: row}}); !r.Old.Equal(r.New) {
				records = append(records, r)
			}
		}
		present += before.Len()
	}
	if present != len(gids) {
		return false, nil
	}
	return true, tx.Apply(ctx, l.Name, records)
}

func (tx *Tx) deleteInMass(ctx context.Context, l *Layer, gids []int64) error {
	for some := range slices.Chunk(gids, massStep) {
		found, err := l.Features(ctx, some)
		if err != nil {
			return err
		}
		var records []lcr.Record
		for _, features := range found {
			records = append(records, wholeRecords(lcr.Delete, features)...)
		}
		if err := tx.Apply(ctx, l.Name, records); err != nil {
			return err
		}
	}
	return nil
}
