package cartouche

import (
	"context"
	"fmt"
	"slices"

	"cartouche/crs"
	"cartouche/format/recast"
	"cartouche/internal/spool"
	"cartouche/layer"
	"cartouche/sdo"
)

// sourceGID names the gids of a result in a layer that cannot have them as its own.
const sourceGID = "source_gid"

// load stores a result as a layer, and leaves the transaction to be committed.
func (d *destination) load(ctx context.Context, tx *layer.Tx, a *answer) error {
	target, err := tx.Layer(ctx, d.name)
	if err != nil && !layer.IsNotFound(err) {
		return err
	}
	appending := target != nil && d.Mode == Append
	if appending && target.HasGeometry() && a.plan.Schema.Geometry() >= 0 && a.plan.Schema.CRS != target.Schema.CRS {
		if err := a.convertTo(target); err != nil {
			return err
		}
	}
	schema, produce := a.storable(ctx, !appending)
	if appending {
		wanted := fitted(schema, target.Schema)
		converter, err := recast.NewBatches(schema, wanted)
		if err != nil {
			return err
		}
		schema, produce = wanted, converter.Producer(produce)
	}
	produce = d.guarded(a, produce)
	alone, err := tx.IsAlone(ctx)
	if err != nil {
		return err
	}
	// A load may start by changing the layer's tables, and has the transaction's connection to itself.
	// So any reading of those tables, or through that connection, must be over.
	if target != nil || alone || slices.ContainsFunc(a.inputs, d.isReadInTransaction) {
		rows, err := spool.Fill(ctx, produce)
		if err != nil {
			return err
		}
		defer rows.Close()
		produce = rows.Producer(ctx)
	}
	_, err = tx.Load(ctx, d.name, schema, d.Mode, produce)
	return err
}

func (c *session) isReadInTransaction(in input) bool {
	return in.site == c.links.Home() && c.tx.hasChanged(in.layer)
}

// convertTo puts the result in the coordinate system of a layer.
func (a *answer) convertTo(target *layer.Layer) error {
	system, err := crs.Of(target)
	if err != nil {
		return err
	}
	if system == nil {
		return fmt.Errorf("the result has a coordinate system, but %s has no coordinate system: "+
			"give it one with `cartouche alter %[1]s --set-crs EPSG:n`", target.Name)
	}
	a.Options.ResultCRS = system
	return a.replan()
}

// storable returns a result as a layer can have it. The schema has sdo_gid only if the features keep their gids.
func (a *answer) storable(ctx context.Context, mayKeepGIDs bool) (sdo.Schema, sdo.Producer) {
	given := a.plan.Schema
	schema := sdo.Schema{Fields: slices.Clone(given.Fields), CRS: given.CRS}
	geometry := mainGeometry(schema)
	taken := func(name string) bool { return schema.Index(name) >= 0 }
	for i := range schema.Fields {
		field := &schema.Fields[i]
		if i == geometry {
			continue
		}
		if field.Type == sdo.Shape {
			field.Type, field.CRS = sdo.WKB, schema.CRS
		}
		if field.Name == sdo.GeometryField {
			field.Name = sdo.UniqueName(field.Name, taken)
		} else if field.Name == sdo.GIDField && !(mayKeepGIDs && a.plan.KeepsGIDs()) {
			field.Name = sdo.UniqueName(sourceGID, taken)
		}
	}
	converter, _ := recast.NewBatches(given, schema) // no system changes, so it needs no transform
	return schema, converter.Producer(a.rows(ctx))
}

// mainGeometry returns the place of the column that is the geometry of a result's layer, or -1.
func mainGeometry(schema sdo.Schema) int {
	if place := slices.Index(schema.Fields, sdo.Field{Name: sdo.GeometryField, Type: sdo.Shape}); place >= 0 {
		return place
	}
	return schema.Geometry()
}

func (a *answer) rows(ctx context.Context) sdo.Producer {
	return func(add func(*sdo.Batch) error) error { return a.plan.Each(ctx, add) }
}

// fitted gives a schema the types and systems that a layer has for its attributes, where both
// are numbers or one is a geometry. Load refuses any other mismatch.
func fitted(schema, target sdo.Schema) sdo.Schema {
	schema.Fields = slices.Clone(schema.Fields)
	for i, field := range schema.Fields {
		place := target.Index(field.Name)
		if place < 0 {
			continue
		}
		switch to := target.Fields[place]; {
		case field.Type.IsNumber() && to.Type.IsNumber(),
			field.Type == sdo.WKB && (to.Type == sdo.WKB || to.Type == sdo.Text),
			field.Type == sdo.Text && to.Type == sdo.WKB:
			schema.Fields[i] = to
		}
	}
	return schema
}
