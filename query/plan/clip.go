package plan

import (
	"cmp"
	"slices"

	"cartouche/sdo"
)

// Clip is the rows of a search, each with the part of its geometry that lies in the window.
type Clip struct {
	Search *Search
	// Geometry is its own column. It is in the system of the searched geometry.
	Geometry *Column
}

// NewClip returns the clip of a search's rows.
func NewClip(search *Search) *Clip {
	t := search.Shape.Type()
	t.Type = sdo.Shape
	return &Clip{Search: search, Geometry: new(Table).Add(sdo.GeometryField, t)}
}

func (c *Clip) Columns() Columns   { return slices.Concat(c.Search.Columns(), Columns{c.Geometry}) }
func (c *Clip) Inputs() []Operator { return []Operator{c.Search} }
func (c *Clip) Size() float64      { return c.Search.Size() }
func (c *Clip) String() string     { return "clip" }

func (c *Clip) Reads(Columns) Columns { return c.Search.Shape.Inputs }

func (c *Clip) Open(r *Run, h Hints) (Tasks, error) {
	if !r.Needs(c, c.Geometry) {
		return r.Open(c.Search, h)
	}
	h.Costly = true
	tasks, err := r.Open(c.Search, h)
	if err != nil {
		return nil, err
	}
	prepared, err := r.windowOf(c.Search)
	if err != nil {
		return nil, err
	}
	mask, err := prepared.Mask(r.Context)
	if err != nil {
		return nil, err
	}
	visitors, err := r.shapeVisitors(c.Search.Shape)
	return MapByWorker(tasks, func(worker int, rows *Rows, yield Yield) error {
		v := visitors(worker)
		return v.each(rows, func(piece *Rows, shapes *sdo.Shapes) error {
			v.values[0].Type = sdo.Shape
			v.values[0].Reset()
			for row := range piece.N {
				cut, err := v.clipper.Clip(mask, shapes.At(row))
				if err != nil {
					return cmp.Or(r.Context.Err(), r.FeatureError(piece, row, err), err)
				}
				v.values[0].Shapes.Append(&cut)
			}
			return yield(piece.With(c.Geometry.Table, v.values[:]))
		})
	}), err
}
