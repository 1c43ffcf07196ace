package layer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Edits go through the triggers, so the log has each feature's old and new rows.
// mass.go has a quicker way for large ones.

// editable returns a layer that is about to be edited.
func (tx *Tx) editable(ctx context.Context, name string, schema sdo.Schema, rows *sdo.Batch) (*Layer, []int, error) {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	for _, field := range schema.Fields {
		if field.Type != sdo.Shape && l.Schema.Index(field.Name) < 0 {
			return nil, nil, fmt.Errorf("layer %s has no column %q", name, field.Name)
		}
	}
	if geometry := schema.Geometry(); geometry >= 0 {
		if err := (&sdo.Geometry{XY: rows.Columns[geometry].Shapes.XY}).CheckFinite(); err != nil {
			return nil, nil, err
		}
	}
	places, err := l.placesOf(schema)
	return l, places, err
}

// Insert adds features and returns their gids. Their fields are some of the
// layer's; the gid may be one of them, as for Load.
func (tx *Tx) Insert(ctx context.Context, name string, schema sdo.Schema, rows *sdo.Batch) ([]int64, error) {
	l, places, err := tx.editable(ctx, name, schema, rows)
	if err != nil || rows.Len() == 0 {
		return nil, err
	}
	attributes := l.conform(rows, places)
	if err := l.number(attributes, rows.Len(), &gidRange{math.MaxInt64, math.MinInt64}); err != nil {
		return nil, err
	}
	if mass, err := l.takesMassEdit(ctx, rows.Len()); err != nil {
		return nil, err
	} else if mass {
		return attributes.Columns[0].Ints, tx.Apply(ctx, name, wholeRecords(lcr.Insert, attributes))
	}
	if l.pending = true; l.HasGeometry() {
		var geometry *sdo.Batch
		attributes, geometry = l.split(attributes)
		if err := tx.conn.Insert(ctx, l.geometryTable(), geometry); err != nil {
			return nil, err
		}
	}
	return attributes.Columns[0].Ints, tx.conn.Insert(ctx, l.watched()[0], onlyGiven(attributes, places))
}

// Update sets some fields of features. The schema has the gid and those fields,
// and no gid comes twice.
func (tx *Tx) Update(ctx context.Context, name string, schema sdo.Schema, rows *sdo.Batch) error {
	l, places, err := tx.editable(ctx, name, schema, rows)
	if err != nil || rows.Len() == 0 {
		return err
	}
	if places[0] < 0 {
		return errors.New("an update needs the field " + sdo.GIDField)
	}
	features := l.conform(rows, places)
	mass, err := l.takesMassEdit(ctx, rows.Len())
	if mass {
		mass, err = tx.updateInMass(ctx, l, features, places)
	}
	if mass || err != nil {
		return err
	}
	if l.pending = true; schema.Geometry() >= 0 {
		_, geometry := l.split(features)
		if err := l.deleteRows(ctx, l.geometryTable(), features.Columns[0].Ints); err != nil {
			return err
		}
		if err := tx.conn.Insert(ctx, l.geometryTable(), geometry); err != nil {
			return err
		}
	}
	values := &sdo.Batch{}
	for i, field := range l.Schema.Fields {
		if places[i] >= 0 && field.Type != sdo.Shape {
			values.Columns = append(values.Columns, features.Columns[i])
		}
	}
	return l.setAttributes(ctx, l.attributeTable(schema.Fields), values)
}

// setAttributes writes some columns, and adds the rows that features lack.
func (l *Layer) setAttributes(ctx context.Context, table driver.Table, values *sdo.Batch) error {
	if len(table.Fields) > 1 {
		if found, err := l.conn.Update(ctx, table, values); err != nil || found == values.Len() {
			return err
		}
	}
	gids := values.Columns[0].Ints
	present, err := l.conn.Scan(ctx, l.attributeTable(nil), "sdo_gid "+l.conn.OneOf(gids))
	if err != nil || present.Len() == len(gids) {
		return err
	}
	return l.conn.Insert(ctx, table, values.Select(func(row int) bool {
		_, found := slices.BinarySearch(present.Columns[0].Ints, gids[row])
		return !found
	}))
}

// Delete removes features. A gid that no feature has is passed over.
func (tx *Tx) Delete(ctx context.Context, name string, gids []int64) error {
	l, _, err := tx.editable(ctx, name, sdo.Schema{}, nil)
	if err != nil {
		return err
	}
	if mass, err := l.takesMassEdit(ctx, len(gids)); err != nil {
		return err
	} else if mass {
		return tx.deleteInMass(ctx, l, gids)
	}
	l.pending = true
	for _, table := range l.watched() {
		if err := l.deleteRows(ctx, table, gids); err != nil {
			return err
		}
	}
	return nil
}

func (l *Layer) deleteRows(ctx context.Context, table driver.Table, gids []int64) error {
	for some := range slices.Chunk(gids, 10_000) {
		if err := l.conn.Exec(ctx, fmt.Sprintf("delete from %s where sdo_gid %s", driver.Quote(table.Name), l.conn.OneOf(some))); err != nil {
			return err
		}
	}
	return nil
}
