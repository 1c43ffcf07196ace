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
	places, err := l.admit(schema, rows)
	return l, places, err
}

// admit checks the rows of an edit, and returns their placesOf.
func (l *Layer) admit(schema sdo.Schema, rows *sdo.Batch) ([]int, error) {
	for _, field := range schema.Fields {
		if field.Type != sdo.Shape && l.Schema.Index(field.Name) < 0 {
			return nil, fmt.Errorf("layer %s has no column %q", l.Name, field.Name)
		}
	}
	if geometry := schema.Geometry(); geometry >= 0 {
		if err := (&sdo.Geometry{XY: rows.Columns[geometry].Shapes.XY}).CheckFinite(); err != nil {
			return nil, err
		}
	}
	return l.placesOf(schema)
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
	return attributes.Columns[0].Ints, l.insertRows(ctx, attributes, places)
}

// insertRows adds features that conform and have their gids.
func (l *Layer) insertRows(ctx context.Context, features *sdo.Batch, places []int) error {
	l.pending = true
	if l.HasGeometry() {
		var geometry *sdo.Batch
		features, geometry = l.split(features)
		if err := l.conn.Insert(ctx, l.geometryTable(), geometry); err != nil {
			return err
		}
	}
	return l.conn.Insert(ctx, l.watched()[0], onlyGiven(features, places))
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
	l.pending = true
	if schema.Geometry() >= 0 {
		_, geometry := l.split(features)
		if err := l.deleteRows(ctx, l.geometryTable(), features.Columns[0].Ints); err != nil {
			return err
		}
		if err := tx.conn.Insert(ctx, l.geometryTable(), geometry); err != nil {
			return err
		}
	}
	return l.updateAttributes(ctx, features, places)
}

// updateAttributes writes the attributes that have a place.
func (l *Layer) updateAttributes(ctx context.Context, features *sdo.Batch, places []int) error {
	var fields []sdo.Field
	values := &sdo.Batch{}
	for i, field := range l.Schema.Fields {
		if places[i] >= 0 && field.Type != sdo.Shape {
			fields, values.Columns = append(fields, field), append(values.Columns, features.Columns[i])
		}
	}
	return l.setAttributes(ctx, l.attributeTable(fields), values)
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
	return l.deleteFeatures(ctx, gids)
}

func (l *Layer) deleteFeatures(ctx context.Context, gids []int64) error {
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
		if err := l.conn.Exec(ctx,
			fmt.Sprintf("delete from %s where sdo_gid %s", driver.Quote(table.Name), l.conn.OneOf(some))); err != nil {
			return err
		}
	}
	return nil
}
