package plan

import (
	"cmp"
	"fmt"
	"slices"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/filter/reproject"
	"cartouche/format"
	"cartouche/internal/option"
	"cartouche/sdo"
)

// Output is a column of a result.
type Output struct {
	Name string
	Expr *Expr
}

// Result says what a plan is to give.
type Result struct {
	// Outputs read the columns of the plan's root. A name that is taken gets a number.
	Outputs []Output
	// CRS, unless nil, is the system of the result's geometries. Otherwise they keep their own.
	CRS *crs.CRS
	// LonLat asks for longitude and latitude on WGS 84 if CRS is nil.
	LonLat bool
	// OwnSystems leaves further geometries in their own systems, whatever CRS is.
	OwnSystems bool
	Notify     format.Notices
}

// New returns the plan that gives a result of an operator's rows.
//
// The result's geometry is an output of type Shape, or else a further geometry that is computed.
// Other Shapes that are in another system become further geometries.
func New(root Operator, result Result) (*Plan, error) {
	main := mainGeometry(result.Outputs)
	p, project := &Plan{Notify: result.Notify}, &Project{Input: root}
	for i, output := range result.Outputs {
		e, err := output.Expr, error(nil)
		if t := e.Type(); i == main || t.Type == sdo.Shape && sharesSystem(e, result.Outputs[main].Expr) {
			e, err = e.Derive(e.AsDensified(expr.Type{Type: sdo.Shape, CRS: result.Outputs[main].Expr.Type().CRS}))
		} else if t.IsGeometry() {
			if t.CRS != nil && result.CRS != nil && !result.OwnSystems {
				t.CRS = result.CRS
			}
			e, err = e.Derive(e.As(expr.Type{Type: sdo.WKB, CRS: t.CRS}))
		}
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", output.Name, err)
		}
		name := sdo.UniqueName(output.Name, func(name string) bool { return p.Schema.Index(name) >= 0 })
		p.Schema.Fields = append(p.Schema.Fields, e.Type().Field(name))
		p.Columns = append(p.Columns, project.Add(name, e))
	}
	p.Root = project.Operator()
	if main < 0 {
		return p, nil
	}
	return p, p.settleSystem(p.Columns[main].Type.CRS, result)
}

// mainGeometry returns the place of the result's geometry, or -1.
func mainGeometry(outputs []Output) int {
	isShape := func(o Output) bool { return o.Expr.Type().Type == sdo.Shape }
	for _, is := range []func(Output) bool{
		func(o Output) bool { return isShape(o) && o.Name == sdo.GeometryField },
		func(o Output) bool { return isShape(o) && len(o.Expr.Inputs) > 0 },
		isShape,
		func(o Output) bool { return o.Expr.Type().Type == sdo.WKB && o.Expr.Column() == nil },
	} {
		if i := slices.IndexFunc(outputs, is); i >= 0 {
			return i
		}
	}
	return -1
}

// sharesSystem reports whether a geometry is in the system of the main one, or is a constant, which is put in it.
func sharesSystem(e, main *Expr) bool {
	return len(e.Inputs) == 0 || e.Type().CRS.Equal(main.Type().CRS)
}

// settleSystem puts the result's geometries, which are in own, in the system that it asks for.
func (p *Plan) settleSystem(own *crs.CRS, result Result) (err error) {
	name, target := "the result", result.CRS
	if sources := Sources(p.Root); len(sources) > 0 {
		name = sources[0].Info().Name
	}
	switch {
	case own == nil && target != nil:
		return NoCRS(name)
	case own == nil:
		if result.LonLat {
			p.Notify.Notifyf("%s has no coordinate system, so its coordinates are written as they are", name)
		}
		return nil
	case target == nil && result.LonLat:
		if target, err = crs.Parse("EPSG:4326"); err != nil {
			return err
		}
	}
	target = cmp.Or(target, own)
	p.Schema.CRS = target.String()
	if target.Equal(own) {
		return nil
	}
	convert := &Reproject{Input: p.Root}
	if convert.transform, err = NewTransform(own, target, name); err != nil {
		return err
	}
	for i, c := range p.Columns {
		if c.Type.Type == sdo.Shape {
			convert.from = append(convert.from, c)
			p.Columns[i] = convert.table.Add(c.Name, expr.Type{Type: sdo.Shape, CRS: target})
		}
	}
	p.Root = convert
	return nil
}

// NoCRS is the error of a source that needs a coordinate system, and has none.
func NoCRS(name string) error {
	const advice = "give a stored layer one with `cartouche alter %[1]s --set-crs EPSG:n`, or a file with --source-crs"
	return option.Errorf("%s has no coordinate system: "+advice, name)
}

// NewTransform is crs.NewTransform, with advice about the named sources in its error.
func NewTransform(from, to *crs.CRS, names string) (*crs.Transform, error) {
	transform, err := crs.NewTransform(from, to)
	return transform, DoubtCRS(err, names)
}

// DoubtCRS adds to an error, unless it is nil, that the named sources may be in another system than they say.
func DoubtCRS(err error, names string) error {
	if err == nil {
		return nil
	}
	const advice = "mend that with `cartouche alter --set-crs` or --source-crs"
	return option.Errorf("%w; if %s is in another system than it says, "+advice, err, names)
}

// Reproject is the rows of its input with some geometries again, in the result's system.
type Reproject struct {
	Input Operator

	transform *crs.Transform
	from      Columns
	table     Table
}

func (p *Reproject) Columns() Columns   { return slices.Concat(p.Input.Columns(), p.table.Columns) }
func (p *Reproject) Inputs() []Operator { return []Operator{p.Input} }
func (p *Reproject) Size() float64      { return p.Input.Size() }
func (p *Reproject) String() string     { return "convert to " + p.table.Columns[0].Type.CRS.Name() }

func (p *Reproject) Reads(needed Columns) Columns {
	if !needed.HasAny(p.table.Columns) {
		return nil
	}
	return p.from
}

func (p *Reproject) Open(r *Run, h Hints) (Tasks, error) {
	r.NoteShift(p.transform.Note)
	tasks, err := r.Open(p.Input, h)
	if err != nil || !r.needed[p].HasAny(p.table.Columns) {
		return tasks, err
	}
	return Map(tasks, func() Step {
		gatherer, values, move := NewGatherer(p.from), p.table.NewValues(), reproject.Geometry(p.transform)
		return func(rows *Rows, yield Yield) error {
			return gatherer.Each(rows, func(piece *Rows, batch *sdo.Batch) error {
				for i := range values {
					values[i].Reset()
					if row, err := move.Append(&values[i].Shapes, &batch.Columns[i].Shapes); err != nil {
						return cmp.Or(r.FeatureError(piece, row, err), err)
					}
				}
				return yield(piece.With(&p.table, values))
			})
		}
	}), nil
}
