package query

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/expr"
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
	layers []sdo.Source
	find   finder
	// computed are the columns that come with the finder's rows.
	computed []sdo.Field
	// stages test and compute what the finder needs, from the same views.
	stages []*Plan
	// wholeLeft says that every feature of the first layer matters, near a match or not.
	wholeLeft bool
	// inGIDOrder says that the finder gives a feature of the first layer at most one
	// row, and these in gid order.
	inGIDOrder bool
	// reshapes says that the finder's geometry is needed, even if the result does not read it.
	reshapes bool
	// base is the scope of expressions but for their columns. It has the first
	// layer's coordinate system.
	base expr.Scope

	// The condition and the sort key read only their own columns, so that rows they
	// drop cost little.
	where, key               *expr.Expr
	tested, ranked, selected inputs
	// outputs has an expression for each field, and then the sort key if there is one.
	outputs []*expr.Expr
	// sortsFields says that the sort key reads the fields, and p.key is nil.
	sortsFields bool
	shapesIn    *crs.CRS       // the system in which the outputs give the result's geometries
	transform   *crs.Transform // of the result's geometries, or nil
	fromRight   *crs.Transform // from the second layer's system to the first's, or nil
}

// newPlan checks a query of one or two layers. The computed fields are those that
// find puts in rows.computed, where run.uses asks for them. They follow the layers'
// columns in the default fields, and one named "geometry", which is in the first
// layer's system, takes the place of that layer's.
//
// The rows of one layer are in gid order, unless something else is computed.
func newPlan(o Options, layers []sdo.Source, find finder, computed ...sdo.Field) (*Plan, error) {
	p, err := startPlan(o, layers, find)
	if err != nil {
		return nil, err
	}
	p.computed = computed
	p.inGIDOrder = len(layers) == 1 && !slices.ContainsFunc(computed, func(f sdo.Field) bool { return f.Type != sdo.Shape })
	c := catalogueOf(layers, computed)
	if err := p.compileCondition(o.Where, c); err != nil {
		return nil, err
	}
	return p.finish(c)
}

// startPlan returns a plan with no condition and no columns yet.
func startPlan(o Options, layers []sdo.Source, find finder) (*Plan, error) {
	if o.Limit != nil && *o.Limit < 0 {
		return nil, errors.New("--limit cannot be below 0")
	}
	own, err := crs.Of(layers[0])
	if err != nil {
		return nil, err
	}
	p := &Plan{Options: o, layers: layers, find: find, base: expr.Scope{CRS: own, LiteralCRS: o.CRS, NLS: o.NLS}}
	if len(layers) > 1 {
		p.fromRight, err = conversion(layers[1], layers[0], own)
	}
	return p, err
}

// newStage returns a plan that the finder will run by run.enter.
func (p *Plan) newStage(computed []sdo.Field) *Plan {
	stage := &Plan{layers: p.layers, computed: computed, base: p.base, fromRight: p.fromRight}
	p.stages = append(p.stages, stage)
	return stage
}

// conversion returns what converts a layer's geometry to the system of another,
// or nil if they have the same.
func conversion(from, to sdo.Source, target *crs.CRS) (*crs.Transform, error) {
	system, err := crs.Of(from)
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
		return nil, fmt.Errorf("%w; if %s or %s is in another system than it says, mend that with `cartouche alter --set-crs` or --source-crs", err, to.Info().Name, from.Info().Name)
	}
	return transform, nil
}

func (p *Plan) compileCondition(text string, c *catalogue) (err error) {
	if text == "" {
		return nil
	}
	if p.where, err = expr.CompileCondition(text, p.tested.scope(c, p.base)); err != nil {
		return fmt.Errorf("--where: %w", err)
	}
	return nil
}

// conjuncts returns the parts that a condition joins by AND. No condition has none.
func conjuncts(condition string) []string {
	if condition == "" {
		return nil
	}
	tree, err := expr.Parse(condition, expr.CQL2)
	if err != nil {
		return []string{condition}
	}
	var parts []string
	for _, part := range tree.Conjuncts() {
		parts = append(parts, part.Text())
	}
	return parts
}

// compileParts makes the plan's condition of some conjuncts, if there are any.
func (p *Plan) compileParts(parts []string, c *catalogue) error {
	return p.compileCondition(strings.Join(parts, " and "), c)
}

// conditionReads tries a condition, and returns the columns that it read.
func (p *Plan) conditionReads(condition string, c *catalogue) (read inputs, compiles bool) {
	_, err := expr.CompileCondition(condition, read.scope(c, p.base))
	return read, err == nil
}

// finish settles the result's columns, order and coordinate system.
func (p *Plan) finish(c *catalogue) (*Plan, error) {
	scope := p.selected.scope(c, p.base)
	fields, err := expr.CompileFields(cmp.Or(p.Fields, "*"), scope)
	if err != nil {
		return nil, fmt.Errorf("--fields: %w", err)
	}
	if err := p.settleFurther(fields); err != nil {
		return nil, err
	}
	for _, field := range fields {
		p.Schema.Fields, p.outputs = appendUnique(p.Schema.Fields, field.Expr.Type().Field(field.Name)), append(p.outputs, field.Expr)
	}
	if p.Schema.Geometry() >= 0 {
		if err := p.project(); err != nil {
			return nil, err
		}
	}
	if p.Sort != "" {
		if err := p.compileSort(c); err != nil {
			return nil, fmt.Errorf("--sort: %w", err)
		}
	}
	return p, nil
}

// KeepsGIDs reports whether the result's column sdo_gid has the first layer's own gids, once each and ascending.
func (p *Plan) KeepsGIDs() bool {
	place := p.Schema.Index(sdo.GIDField)
	if place < 0 || !p.inGIDOrder || p.Sort != "" {
		return false
	}
	input, plain := p.outputs[place].Column()
	return plain && p.selected[input] == source{0, p.Schema.Fields[place]}
}

// appendUnique appends a field under a name that the others do not have.
func appendUnique(fields []sdo.Field, field sdo.Field) []sdo.Field {
	field.Name = sdo.UniqueName(field.Name, func(name string) bool { return sdo.Schema{Fields: fields}.Index(name) >= 0 })
	return append(fields, field)
}

// project settles the result's coordinate system.
func (p *Plan) project() (err error) {
	own, target := p.shapesIn, cmp.Or(p.ResultCRS, p.CRS)
	switch {
	case own == nil && target != nil:
		return noCRS(p.layers[0])
	case own == nil:
		if p.LonLat {
			p.notify("%s has no coordinate system, so its coordinates are written as they are", p.layers[0].Info().Name)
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
		return fmt.Errorf("%w; if %s is in another system than it says, mend that with `cartouche alter --set-crs` or --source-crs", err, p.layers[0].Info().Name)
	}
	return nil
}
