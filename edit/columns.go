package edit

import (
	"context"
	"slices"

	"cartouche/expr"
	"cartouche/internal/spool"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"
)

// AddColumn adds a column of nulls. One of type sdo.Shape makes a layer of a plain table, in the field's
// coordinate system. That writes the table anew, as a load that replaces it does, and keeps its ids.
func AddColumn(ctx context.Context, tx *layer.Tx, name string, field sdo.Field) error {
	if field.Type != sdo.Shape {
		return tx.AddColumn(ctx, name, field)
	}
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return err
	}
	schema := sdo.Schema{Fields: slices.Clone(l.Schema.Fields), CRS: field.CRS}
	schema.Fields = append(schema.Fields, sdo.Field{Name: field.Name, Type: sdo.Shape})
	all, err := spool.Fill(ctx, func(add func(*sdo.Batch) error) error {
		return l.Each(ctx, func(rows *sdo.Batch) error {
			nulls := sdo.Column{Type: sdo.Shape}
			nulls.PadTo(rows.Len())
			return add(&sdo.Batch{Columns: append(slices.Clip(rows.Columns), nulls)})
		})
	})
	if err != nil {
		return err
	}
	defer all.Close()
	_, err = tx.Load(ctx, name, schema, layer.Replace, all.Producer(ctx))
	return err
}

// AdoptSystems gives each geometry column that has neither a coordinate system nor a value the system of
// the values that it is about to get, whose fields have the columns' names. It reports whether there was one.
func AdoptSystems(ctx context.Context, tx *layer.Tx, name string, values sdo.Schema) (adopted bool, _ error) {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return false, err
	}
	for i, field := range values.Fields {
		place := l.Schema.Index(field.Name)
		if !field.Type.IsGeometry() || values.CRSOf(i) == "" || l.Schema.CRSOf(place) != "" {
			continue
		}
		filled, err := hasValue(ctx, l, field.Name)
		switch {
		case err != nil:
		case filled:
			continue
		case place == l.Schema.Geometry():
			err = tx.SetCRS(ctx, name, values.CRSOf(i))
		default:
			err = tx.SetColumnCRS(ctx, name, field.Name, values.CRSOf(i))
		}
		if err != nil {
			return false, err
		}
		adopted = true
	}
	return adopted, nil
}

func hasValue(ctx context.Context, l *layer.Layer, column string) (bool, error) {
	o := query.Options{Condition: expr.Call("not", expr.Call("is null", expr.Name(column))), Limit: new(int64(1))}
	plan, err := query.Export{Layer: l, Options: o}.Plan()
	if err != nil {
		return false, err
	}
	count, err := plan.Count(ctx)
	return count > 0, err
}
