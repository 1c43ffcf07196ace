package rules

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"cartouche/expr"
	"cartouche/format/geojson"
	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
)

// fenceBuilder makes fences of the features of a layer with one schema.
type fenceBuilder struct {
	schema *sdo.Schema
	where  *Condition
	fields []*expr.Evaluator
	codec  *geojson.Codec
	// row is one feature, and told the values of its fields.
	row, values *sdo.Batch
}

func newFenceBuilder(f *Fence, schema *sdo.Schema) (*fenceBuilder, error) {
	p := &fenceBuilder{schema: schema, where: &Condition{text: f.Where}, row: sdo.NewBatch(schema.Fields)}
	if _, err := p.where.compile(schema); err != nil {
		return nil, fmt.Errorf("choosing the fences: %w", err)
	}
	var told sdo.Schema
	if f.Fields != "" {
		scope := expr.SchemaScope(*schema)
		scope.CRS, _ = systemOf(schema.CRS) // the rule's space has vetted it
		fields, err := expr.CompileFields(f.Fields, scope)
		if err != nil {
			return nil, fmt.Errorf("the fences' fields: %w", err)
		}
		for _, field := range fields {
			if field.Expr.Type().Type != sdo.Shape {
				name := sdo.UniqueName(field.Name, func(name string) bool { return told.Index(name) >= 0 })
				told.Fields, p.fields = append(told.Fields, sdo.Field{Name: name, Type: field.Expr.Type().Type}),
					append(p.fields, field.Expr.NewEvaluator())
			}
		}
	}
	p.codec, p.values = geojson.NewCodec(told), sdo.NewBatch(told.Fields)
	return p, nil
}

// build returns the fence that a feature makes, or nil.
func (p *fenceBuilder) build(gid int64, row lcr.Row) (*fence, error) {
	shape := row.Geometry()
	if shape.IsEmpty() {
		return nil, nil
	}
	if ok, err := p.where.Holds(&lcr.Record{Schema: p.schema, GID: gid, New: row}); !ok {
		return nil, err
	}
	p.row.Reset()
	p.row.AppendRow(row.Batch, row.At)
	for i, field := range p.fields {
		column, err := field.Eval(p.row)
		if err != nil {
			return nil, fmt.Errorf("the fields of fence %d: %w", gid, err)
		}
		p.values.Columns[i] = *column
	}
	return &fence{gid: gid, shape: shape.Clone(), properties: p.codec.AppendProperties(nil, p.values, 0)}, nil
}

// copyFences gives the track the fences of a layer as it is, which may be nil.
func (t *track) copyFences(ctx context.Context, tx *layer.Tx, f *Fence, l *layer.Layer) (err error) {
	if t.Copied, err = tx.Follow(ctx, t.reader.Name, t.reader.Layers...); err != nil {
		return err
	}
	fences := map[int64]*fence{}
	t.Stale = false
	if l != nil {
		p, err := newFenceBuilder(f, &l.Schema)
		if err != nil {
			return err
		}
		t.FenceCRS = l.Schema.CRS
		err = l.Each(ctx, func(features *sdo.Batch) (err error) {
			for row := 0; row < features.Len() && err == nil; row++ {
				gid := features.Columns[0].Ints[row]
				fences[gid], err = p.build(gid, lcr.Row{Batch: features, At: row})
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return t.saveFences(ctx, tx.Conn(), f, true, fences)
}

// saveFences stores the track, and edits to its fences. A nil fence is removed.
func (t *track) saveFences(
	ctx context.Context, conn driver.Tx, definition *Fence, emptied bool, edits map[int64]*fence,
) (err error) {
	t.boxFences(definition, edits)
	gids := slices.Sorted(maps.Keys(edits))
	if emptied {
		err = conn.Exec(ctx, "delete from cartouche_fences where track = $1", t.id)
	}
	for some := range slices.Chunk(gids, 5000) {
		if err == nil && !emptied {
			err = conn.Exec(ctx, "delete from cartouche_fences where track = $1 and gid "+conn.OneOf(some), t.id)
		}
		rows := driver.NewInsertion[fenceColumns]("cartouche_fences", 0, 1)
		for _, gid := range some {
			if f := edits[gid]; f != nil {
				rows.To.Track.AppendInt(t.id)
				rows.To.GID.AppendInt(gid)
				rows.To.MinY.AppendReal(f.box.MinY)
				rows.To.MaxY.AppendReal(f.box.MaxY)
				rows.To.MinX.AppendReal(f.box.MinX)
				rows.To.MaxX.AppendReal(f.box.MaxX)
				rows.To.Shape.AppendBytes(f.shape.AppendWKB(nil))
				rows.To.Properties.AppendBytes(f.properties)
			}
		}
		if err == nil {
			err = rows.Insert(ctx, conn)
		}
	}
	if err != nil {
		return err
	}
	return t.revise(ctx, conn)
}

// readFences returns, by gid, the stored fences of a rule that meet an SQL condition.
func readFences(ctx context.Context, conn driver.Tx, of *rule, condition string, args ...any) (map[int64]*fence, error) {
	rows, err := driver.Columns[struct {
		GID        sdo.Column `db:",integer"`
		Shape      sdo.Column `db:",binary"`
		Properties sdo.Column
	}](ctx, conn, "select gid, shape, properties from cartouche_fences where "+condition, args...)
	if err != nil {
		return nil, err
	}
	fences := make(map[int64]*fence, rows.GID.Len())
	for row, gid := range rows.GID.Ints {
		f := &fence{rule: of, gid: gid, properties: rows.Properties.BytesAt(row)}
		err := f.shape.RestoreWKB(rows.Shape.BytesAt(row))
		if err == nil && !jsontext.Value(f.properties).IsValid(jsontext.AllowDuplicateNames(true)) {
			err = errors.New("its properties are not JSON")
		}
		if err != nil {
			return nil, fmt.Errorf("fence %d in cartouche_fences is damaged: %w", gid, err)
		}
		fences[gid] = f
	}
	return fences, nil
}
