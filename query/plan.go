package query

import (
	"cmp"
	"errors"
	"fmt"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/layer"
	"cartouche/sdo"
)

// Plan is a query that has been checked. It can be run any number of times, one
// run at a time, while its layers are open.
type Plan struct {
	// Schema is the result's.
	Schema sdo.Schema
	// Report tells of the last run.
	Report Report

	Options
	layers []*layer.Layer
	find   finder
	// computed are the columns that come with the finder's rows.
	computed []sdo.Field

	// The condition reads only its own columns, so that rows it drops cost little.
	where            *expr.Expr
	tested, selected inputs
	// outputs has an expression for each field, and then the sort key if there is one.
	outputs   []*expr.Expr
	transform *crs.Transform // of the result's geometries, or nil
	fromRight *crs.Transform // from the second layer's system to the first's, or nil
}

// newPlan checks a query of one or two layers. The computed fields are those that
// find puts in rows.computed, where run.uses asks for them. They follow the layers'
// columns in the default fields, and one named "geometry", which is in the first
// layer's system, takes the place of that layer's.
func newPlan(o Options, layers []*layer.Layer, find finder, computed ...sdo.Field) (*Plan, error) {
	p := &Plan{Options: o, layers: layers, find: find, computed: computed}
	if o.Limit != nil && *o.Limit < 0 {
		return nil, errors.New("--limit cannot be below 0")
	}
	own, err := systemOf(layers[0])
	if err != nil {
		return nil, err
	}
	if len(layers) > 1 {
		if p.fromRight, err = conversion(layers[1], layers[0], own); err != nil {
			return nil, err
		}
	}
	if err := p.compile(catalogueOf(layers, computed), expr.Scope{CRS: own, LiteralCRS: o.CRS, NLS: o.NLS}); err != nil {
		return nil, err
	}
	if p.Schema.Geometry() < 0 {
		return p, nil
	}
	return p, p.project(own)
}

// conversion returns what converts a layer's geometry to the system of another,
// or nil if they have the same.
func conversion(from, to *layer.Layer, target *crs.CRS) (*crs.Transform, error) {
	system, err := systemOf(from)
	switch {
	case err != nil || system.Equal(target):
		return nil, err
	case system == nil:
		return nil, noCRS(from)
	case target == nil:
		return nil, noCRS(to)
	}
	transform, err := crs.NewTransform(system, target)
	if err != nil {
		return nil, fmt.Errorf("%w; if %s or %s is in another system than it says, mend that with `cartouche alter --set-crs` or --source-crs", err, to.Name, from.Name)
	}
	return transform, nil
}

func (p *Plan) compile(c *catalogue, base expr.Scope) (err error) {
	if p.Where != "" {
		if p.where, err = expr.CompileCondition(p.Where, p.tested.scope(c, base)); err != nil {
			return fmt.Errorf("--where: %w", err)
		}
	}
	scope := p.selected.scope(c, base)
	fields, err := expr.CompileFields(cmp.Or(p.Fields, "*"), scope)
	if err != nil {
		return fmt.Errorf("--fields: %w", err)
	}
	for _, field := range fields {
		name := sdo.UniqueName(field.Name, func(name string) bool { return p.Schema.Index(name) >= 0 })
		p.Schema.Fields, p.outputs = append(p.Schema.Fields, sdo.Field{Name: name, Type: field.Expr.Type()}), append(p.outputs, field.Expr)
	}
	if p.Sort != "" {
		key, err := expr.CompileSort(p.Sort, scope)
		if err != nil {
			return fmt.Errorf("--sort: %w", err)
		}
		p.outputs = append(p.outputs, key)
	}
	return nil
}

// project settles the result's coordinate system.
func (p *Plan) project(own *crs.CRS) (err error) {
	target := p.CRS
	switch {
	case own == nil && target != nil:
		return noCRS(p.layers[0])
	case own == nil:
		if p.LonLat {
			p.notify("%s has no coordinate system, so its coordinates are written as they are", p.layers[0].Name)
		}
		return nil
	case target == nil && p.LonLat:
		if target, err = crs.Parse("EPSG:4326"); err != nil {
			return err
		}
	case target == nil:
		target = own
	}
	if p.Schema.CRS = target.String(); target.Equal(own) {
		return nil
	}
	if p.transform, err = crs.NewTransform(own, target); err != nil {
		return fmt.Errorf("%w; if %s is in another system than it says, mend that with `cartouche alter --set-crs` or --source-crs", err, p.layers[0].Name)
	}
	return nil
}
