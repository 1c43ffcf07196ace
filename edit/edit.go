// Package edit changes stored layers as users ask for it: by id or by condition,
// with values vetted as a load's are. It also checks and repairs geometries.
//
// Changes are made in a layer.Tx, so any number of them commit together.
package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/format"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/nls"
	"cartouche/query"
	"cartouche/sdo"
)

// Assignment gives a column a value or an expression.
type Assignment struct{ Column, Text string }

// Edit says which features to change, and how.
type Edit struct {
	// Update and Delete need either IDs, which must all exist, or Where, a CQL2 condition.
	IDs   []int64
	Where string

	// Set has values as CSV spells them. An empty one is null, except as text.
	Set []Assignment
	// Values has values of the types that expr.Value takes, by column.
	Values map[string]any
	// Compute has expressions, which all see a feature as it was before the edit. A column that
	// the layer lacks is added, with the expression's type.
	Compute []Assignment
	// Geometry, unless nil, is the features' new geometry, in GeometryCRS or else in CRS.
	Geometry    *sdo.Geometry
	GeometryCRS *crs.CRS

	// Params has the values of the parameters in Where and Compute.
	Params map[string]any
	// CRS is the system of the edit's own coordinates. The default is the layer's.
	CRS *crs.CRS
	// NLS rules formatting in expressions.
	NLS *nls.Locale
	// Notify hears what a user should know but that stops nothing.
	Notify format.Notices
}

// Add adds one feature, and returns its id.
func Add(ctx context.Context, tx *layer.Tx, name string, e Edit) (int64, error) {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return 0, err
	}
	if len(e.IDs) > 0 || e.Where != "" || len(e.Compute) > 0 {
		return 0, errors.New("a new feature takes only values and a geometry")
	}
	values, err := e.constants(l)
	if err != nil {
		return 0, err
	}
	gids, err := tx.Insert(ctx, name, sdo.Schema{Fields: values.fields}, &values.row)
	if err != nil {
		return 0, err
	}
	if len(gids) == 0 {
		return 0, option.Errorf("give the new feature a geometry or a value, with --wkt or --set")
	}
	return gids[0], nil
}

// Update changes features, and returns how many.
func Update(ctx context.Context, tx *layer.Tx, name string, e Edit) (int64, error) {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return 0, err
	}
	values, err := e.constants(l)
	if err != nil {
		return 0, err
	}
	var columns []expr.Item
	var added []sdo.Field
	for i, a := range e.Compute {
		node, field, err := e.compute(l, a)
		if err != nil {
			return 0, option.Errorf("--compute %s: %w", a.Column, err)
		}
		columns = append(columns, expr.Item{Node: node, Name: "value" + strconv.Itoa(i), Aliased: true})
		if l.Schema.IndexFold(a.Column) < 0 {
			added = append(added, field)
		}
	}
	if len(values.fields)+len(columns) == 0 {
		return 0, option.Errorf("say what to change, with --set, --compute or --wkt")
	}
	computed, produce, err := e.choose(ctx, l, columns)
	if err != nil {
		return 0, err
	}
	system := cmp.Or(computed.CRS, l.Schema.CRS)
	if system != l.Schema.CRS {
		values.labelGeometry(l.Schema.CRS)
	}
	rows := Rows{Schema: sdo.Schema{Fields: values.fields, CRS: system}, NLS: e.NLS, Notices: e.Notify}
	for i, a := range e.Compute {
		field := computed.Fields[i]
		field.Name = a.Column
		rows.Schema.Fields = append(slices.Clip(rows.Schema.Fields), field)
	}
	rows.Produce = func(add func(*sdo.Batch) error) error {
		return produce(func(found *sdo.Batch) error {
			return add(&sdo.Batch{Columns: append(values.repeated(found.Len()), found.Columns...)})
		})
	}
	return UpdateRows(ctx, tx, name, rows, added...)
}

// compute checks an expression by itself. It also returns the column that would hold its values.
func (e Edit) compute(l *layer.Layer, a Assignment) (node *expr.Node, field sdo.Field, err error) {
	scope := expr.SchemaScope(l.Schema)
	scope.NLS, scope.Params = e.NLS, e.Params
	if scope.CRS, err = crs.Of(l); err != nil {
		return nil, field, err
	}
	if node, err = expr.Parse(a.Text, expr.CQL2); err != nil {
		return nil, field, err
	}
	compiled, err := scope.Compile(node)
	if err != nil {
		return nil, field, err
	}
	t := compiled.Type()
	if t.IsGeometry() {
		t.Type, t.CRS = sdo.WKB, cmp.Or(t.CRS, scope.CRS)
	}
	switch {
	case t.IsGeometry() && e.CRS != nil:
		err = option.Errorf("a geometry is computed in the layer's own coordinates: leave out --crs")
	case strings.EqualFold(a.Column, sdo.GeometryField) && l.Schema.IndexFold(a.Column) < 0:
		err = l.Info().NeedGeometry()
	}
	if t.IsGeometry() && !t.CRS.Equal(scope.CRS) { // so that it keeps its own system
		node = expr.Cast(node, t)
	}
	if i := l.Schema.IndexFold(a.Column); i >= 0 && l.Schema.Fields[i].Type == sdo.Decimal && t.IsNumber() {
		node = expr.Cast(node, expr.Type{Type: sdo.Decimal}) // so that written numbers keep all their digits
	}
	return node, t.Field(a.Column), err
}

// Delete removes features, and returns how many.
func Delete(ctx context.Context, tx *layer.Tx, name string, e Edit) (int64, error) {
	l, err := tx.Layer(ctx, name)
	if err != nil {
		return 0, err
	}
	_, produce, err := e.choose(ctx, l, nil)
	if err != nil {
		return 0, err
	}
	return DeleteRows(ctx, tx, name, produce)
}

// choose returns what gives some columns, and then the gid, of the chosen features.
func (e Edit) choose(ctx context.Context, l *layer.Layer, columns []expr.Item) (schema sdo.Schema, _ sdo.Producer, _ error) {
	if (len(e.IDs) == 0) == (e.Where == "") {
		return schema, nil, option.Errorf("choose the features with either --id or --where (--where true chooses all)")
	}
	for _, id := range e.IDs {
		found, err := l.HasGIDs(ctx, id, id)
		if err != nil {
			return schema, nil, err
		}
		if !found {
			return schema, nil, fmt.Errorf("layer %s has no feature %d", l.Name, id)
		}
	}
	gids := sdo.Column{Type: sdo.Integer, Ints: slices.Clone(e.IDs)}
	if len(e.IDs) > 0 && len(columns) == 0 { // nothing needs reading
		return schema, func(add func(*sdo.Batch) error) error { return add(&sdo.Batch{Columns: []sdo.Column{gids}}) }, nil
	}
	o := query.Options{Where: e.Where, Params: e.Params, CRS: e.CRS, OwnSystems: true, NLS: e.NLS, Notify: e.Notify}
	o.Columns = append(columns, gidItem())
	if len(e.IDs) > 0 {
		o.Condition = expr.Call("in", expr.Name(sdo.GIDField))
		for row := range e.IDs {
			o.Condition.Args = append(o.Condition.Args, expr.Literal(&gids, row, expr.Type{Type: sdo.Integer}))
		}
	}
	plan, err := query.Export{Layer: l, Options: o}.Plan()
	if err != nil {
		return schema, nil, err
	}
	return plan.Schema, rowsOf(ctx, plan), nil
}

func gidItem() expr.Item { return expr.Item{Node: expr.Name(sdo.GIDField), Name: sdo.GIDField} }

func rowsOf(ctx context.Context, plan *query.Plan) sdo.Producer {
	return func(add func(*sdo.Batch) error) error { return plan.Each(ctx, add) }
}
