package plan

import (
	"context"
	"slices"

	"cartouche/crs"
	"cartouche/sdo"
)

// Reshape is the rows of its input, each with a new geometry that depends on the old ones of them all.
type Reshape struct {
	Input Operator
	// From is a column of type Shape, and To the new one.
	From, To *Column
	// Change replaces geometries, which are in a system. It must not change the memory of the old ones.
	Change func(ctx context.Context, system *crs.CRS, all []sdo.Geometry) error
}

// NewReshape returns a Reshape with its column.
func NewReshape(input Operator, from *Column, change func(context.Context, *crs.CRS, []sdo.Geometry) error) *Reshape {
	return &Reshape{input, from, new(Table).Add(from.Name, from.Type), change}
}

func (s *Reshape) Columns() Columns      { return s.Input.Columns().With(s.To) }
func (s *Reshape) Inputs() []Operator    { return []Operator{s.Input} }
func (s *Reshape) Reads(Columns) Columns { return Columns{s.From} }
func (s *Reshape) Size() float64         { return s.Input.Size() }
func (s *Reshape) String() string        { return "reshape all geometries together" }

// bytesToReshape is about what a vertex costs while a coverage is simplified.
const bytesToReshape = 100

func (s *Reshape) Open(r *Run, _ Hints) (Tasks, error) {
	buffer, err := r.Collect(s.Input, Hints{})
	if err != nil {
		return nil, err
	}
	values, slots, _ := (&Cursor{Column: s.From}).Locate(&buffer.Rows)
	all, vertices := make([]sdo.Geometry, buffer.N), buffer.N
	for i, slot := range slots {
		if slot != sdo.NoRow {
			column, row := values.At(slot)
			all[i] = column.Shapes.At(row)
			vertices += len(all[i].XY)
		}
	}
	if err := r.Reserve(bytesToReshape * vertices); err != nil {
		return nil, err
	}
	if err := s.Change(r.Context, s.From.Type.CRS, all); err != nil {
		return nil, err
	}
	return TasksOf(spans(buffer.N, costlyRows), func(_ int, some span, yield Yield) error {
		changed := s.To.Table.NewValues()
		for i := some.from; i < some.to; i++ {
			changed[0].Shapes.Append(&all[i])
		}
		return yield(buffer.Slice(some.from, some.to).With(s.To.Table, changed))
	}), nil
}

// Explode is a row for each point, line and polygon of a geometry of its input. A geometry
// that has none keeps its row.
type Explode struct {
	Input Operator
	// From is a column of type Shape, and Part the new one.
	From, Part *Column
}

// NewExplode returns an Explode with its column.
func NewExplode(input Operator, from *Column) *Explode {
	return &Explode{input, from, new(Table).Add(from.Name, from.Type)}
}

func (e *Explode) Columns() Columns      { return e.Input.Columns().With(e.Part) }
func (e *Explode) Inputs() []Operator    { return []Operator{e.Input} }
func (e *Explode) Reads(Columns) Columns { return Columns{e.From} }
func (e *Explode) Size() float64         { return e.Input.Size() }
func (e *Explode) String() string        { return "explode " + e.From.Name }

func (e *Explode) Open(r *Run, h Hints) (Tasks, error) {
	tasks, err := r.Open(e.Input, Hints{AnyOrder: h.AnyOrder, Costly: h.Costly})
	return Map(tasks, func() Step {
		x := &exploder{cursor: Cursor{Column: e.From}, table: e.Part.Table, parts: e.Part.Table.NewValues()}
		return x.step
	}), err
}

// exploder is one goroutine's part of an Explode.
type exploder struct {
	cursor Cursor
	table  *Table
	// parts are those not yet passed on, and owners the rows that they are of.
	parts  []sdo.Column
	owners []uint32
	picked Assembly
}

func (x *exploder) step(rows *Rows, yield Yield) error {
	values, slots, _ := x.cursor.Locate(rows)
	for row, slot := range slots {
		var g sdo.Geometry
		if slot != sdo.NoRow {
			column, place := values.At(slot)
			g = column.Shapes.At(place)
		}
		parts := g.Parts()
		if g.IsEmpty() {
			parts = slices.Values([]sdo.Geometry{g})
		}
		for part := range parts {
			x.owners = append(x.owners, uint32(row))
			x.parts[0].Shapes.Append(&part)
			if len(x.parts[0].Shapes.XY) < batchVertices {
				continue
			}
			if err := x.flush(rows, yield); err != nil {
				return err
			}
		}
	}
	return x.flush(rows, yield)
}

func (x *exploder) flush(rows *Rows, yield Yield) error {
	err := yield(x.picked.Pick(rows, x.owners).With(x.table, x.parts))
	x.owners = x.owners[:0]
	x.parts[0].Reset()
	return err
}
