package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"cartouche/crs"
	"cartouche/format/recast"
	"cartouche/index"
	"cartouche/layer"
	"cartouche/sdo"
)

// sourceGID names the gids of a result in a layer that cannot have them as its own.
const sourceGID = "source_gid"

// Into stores the result as a layer, and leaves the transaction to be committed.
// Begin that before the plan's layers are opened. Into calls release once it has
// read them, which must then close them: a layer that is being read cannot be replaced.
//
// The features keep their gids if the result has them in order and is not
// appended. Otherwise they get new ones, and the old go to the column source_gid.
// A second geometry becomes a further one. Appended values are converted to the
// layer's types and coordinate systems, and refused if they would change.
func (p *Plan) Into(ctx context.Context, tx *layer.Tx, name string, mode layer.Mode, release func()) error {
	target, err := tx.Layer(ctx, name)
	if err != nil && !layer.IsNotFound(err) {
		return err
	}
	appending := target != nil && mode == layer.Append
	if appending && target.HasGeometry() && p.Schema.Geometry() >= 0 && p.Schema.CRS != target.Schema.CRS {
		defer func(before Plan) { p.CRS, p.Schema, p.transform = before.CRS, before.Schema, before.transform }(*p)
		if err := p.convertTo(target); err != nil {
			return err
		}
	}
	schema, rows := p.storable(ctx, !appending)
	if appending {
		if schema, rows, err = fitted(schema, rows, target.Schema); err != nil {
			return err
		}
	}
	produce := func(add func(*sdo.Batch) error) error {
		defer release()
		return rows(add)
	}
	alone, err := tx.IsAlone(ctx) // and so the query reads through tx
	if err != nil {
		return err
	}
	if target == nil && !alone {
		_, err := tx.Load(ctx, name, schema, mode, produce)
		return err
	}
	// A load may start by changing the layer's tables, so any reading of them, if
	// only for a window, must be over.
	spool, err := index.NewPacked(ctx, name, schema, produce)
	if err != nil {
		return err
	}
	defer spool.Close()
	again, err := Export{Layer: spool}.Plan()
	if err != nil {
		return err
	}
	first := 0
	if schema.Index(sdo.GIDField) < 0 {
		first, again.Schema.Fields = 1, again.Schema.Fields[1:]
	}
	_, err = tx.Load(ctx, name, again.Schema, mode, func(add func(*sdo.Batch) error) error {
		return again.Each(ctx, func(features *sdo.Batch) error { return add(&sdo.Batch{Columns: features.Columns[first:]}) })
	})
	return err
}

// Storable returns the result as Into would make a new layer of it, for keeping
// it elsewhere. The schema has sdo_gid only if the features keep their gids.
func (p *Plan) Storable(ctx context.Context) (sdo.Schema, layer.Producer) {
	return p.storable(ctx, true)
}

func (p *Plan) storable(ctx context.Context, mayKeepGIDs bool) (sdo.Schema, layer.Producer) {
	schema := p.storedSchema(mayKeepGIDs && p.inGIDOrder && p.Sort == "")
	return schema, func(add func(*sdo.Batch) error) error {
		return p.Each(ctx, recasting(schema, make([]*crs.Transform, len(schema.Fields)), add))
	}
}

// convertTo puts the result in the coordinate system of a layer.
func (p *Plan) convertTo(target *layer.Layer) (err error) {
	if p.CRS, err = crs.Of(target); err != nil {
		return err
	}
	if p.CRS == nil {
		return fmt.Errorf("the result has a coordinate system, but %w", noCRS(target))
	}
	p.transform = nil
	return p.project()
}

// storedSchema returns the result's schema as a layer can have it.
func (p *Plan) storedSchema(keepGIDs bool) sdo.Schema {
	schema := sdo.Schema{Fields: slices.Clone(p.Schema.Fields), CRS: p.Schema.CRS}
	geometry := slices.Index(schema.Fields, geometryField())
	if geometry < 0 {
		geometry = schema.Geometry()
	}
	for i := range schema.Fields {
		field := &schema.Fields[i]
		if i == geometry {
			continue
		}
		if field.Type == sdo.Shape {
			field.Type, field.CRS = sdo.WKB, schema.CRS
		}
		taken := func(name string) bool { return schema.Index(name) >= 0 }
		switch field.Name {
		case sdo.GeometryField:
			field.Name = sdo.UniqueName(field.Name, taken)
		case sdo.GIDField:
			input, plain := p.outputs[i].Column()
			if !keepGIDs || !plain || p.selected[input] != (source{0, *field}) {
				field.Name = sdo.UniqueName(sourceGID, taken)
			}
		}
	}
	return schema
}

// fitted gives rows the types and systems that a layer has for their attributes,
// where both are numbers or the rows have geometries. Load refuses any other mismatch.
func fitted(schema sdo.Schema, rows layer.Producer, target sdo.Schema) (_ sdo.Schema, _ layer.Producer, err error) {
	schema.Fields = slices.Clone(schema.Fields)
	transforms := make([]*crs.Transform, len(schema.Fields))
	for i, field := range schema.Fields {
		place := target.Index(field.Name)
		if place < 0 {
			continue
		}
		switch to := target.Fields[place]; {
		case field.Type == sdo.WKB && to.Type == sdo.WKB:
			if transforms[i], err = recast.Transform(field.CRS, to.CRS); err != nil {
				return schema, nil, fmt.Errorf("column %s: %w", field.Name, err)
			}
			schema.Fields[i] = to
		case field.Type.IsNumber() && to.Type.IsNumber(), field.Type == sdo.WKB && to.Type == sdo.Text,
			field.Type == sdo.Text && to.Type == sdo.WKB:
			schema.Fields[i] = to
		}
	}
	return schema, func(add func(*sdo.Batch) error) error { return rows(recasting(schema, transforms, add)) }, nil
}

// recasting returns add for rows whose types may not be the schema's yet.
func recasting(schema sdo.Schema, transforms []*crs.Transform, add func(*sdo.Batch) error) func(*sdo.Batch) error {
	return func(rows *sdo.Batch) (failure error) {
		stored := sdo.NewBatch(schema.Fields)
		for i, field := range schema.Fields {
			recast.Column(&stored.Columns[i], &rows.Columns[i], transforms[i], func(_ int, err error) {
				failure = cmp.Or(failure, fmt.Errorf("column %s: %w", field.Name, err))
			})
		}
		if failure != nil {
			return failure
		}
		return add(stored)
	}
}
