package plan

import (
	"cmp"
	"math"
	"slices"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/filter/reproject"
	"cartouche/index"
	"cartouche/sdo"
)

// Operand is held rows as a search by place sees them: a source's own view, or one that was
// built on the spot, whose gids keep the order of the rows.
type Operand struct {
	*Held
	Index *index.View
	// Only, unless nil, has the slots of Index that are rows.
	Only index.Set
	CRS  *crs.CRS
	// keys has the key of each slot, or is nil if they are the same.
	keys []uint32
}

// Operand holds an operator's rows, and indexes them by a geometry unless their source has.
func (r *Run) Operand(op Operator, shape *Expr, h Hints) (*Operand, error) {
	held, err := r.Hold(op, h)
	if err != nil {
		return nil, err
	}
	o := &Operand{Held: held, CRS: shape.Type().CRS}
	if held.Scan != nil && held.Scan.Geometry != nil && shape.Column() == held.Scan.Geometry {
		o.Index, o.Only = held.View, held.Keep
		return o, nil
	}
	if shape, err = shape.Derive(shape.As(expr.Type{Type: sdo.Shape, CRS: o.CRS})); err != nil {
		return nil, err
	}
	tasks := held.Map(Hints{Costly: shape.MakesShapes() && held.Len() < 64*costlyRows}, func() HeldStep {
		evaluator := r.NewEvaluator(shape)
		return func(keys []uint32, rows *Rows, yield Yield) error {
			return evaluator.Each(rows, func(piece *Rows, values []sdo.Column) error {
				these := keys[:piece.N]
				keys = keys[piece.N:]
				return yield(keyedShapes(these, (&sdo.Batch{Columns: values}).Clone().Columns[0]))
			})
		}
	})
	return o, r.buildIndex(o, tasks)
}

// keyedShapes carries keys, and a geometry for each that lasts, to buildIndex.
func keyedShapes(keys []uint32, shapes sdo.Column) *Rows {
	return &Rows{N: len(keys), Parts: []Part{{Slots: slices.Clone(keys), Values: []sdo.Column{shapes}}}}
}

// buildIndex gives an operand a new index, of the rows that keyedShapes made.
func (r *Run) buildIndex(o *Operand, tasks Tasks) error {
	builder := index.NewBuilder([]sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}, {Name: sdo.GeometryField, Type: sdo.Shape}})
	defer builder.Close()
	type piece struct {
		index.Keyed
		gids []int64
		keys []uint32
	}
	var inOrder []uint32
	err := Consume(r, tasks, func(_ int, rows *Rows, yield func(piece) error) error {
		gids := sdo.Column{Type: sdo.Integer, Ints: make([]int64, rows.N)}
		batch := &sdo.Batch{Columns: []sdo.Column{gids, rows.Parts[0].Values[0]}}
		return yield(piece{builder.Key(batch), gids.Ints, rows.Parts[0].Slots})
	}, func(p piece) error {
		for i := range p.gids {
			p.gids[i] = int64(len(inOrder) + i)
		}
		inOrder = append(inOrder, p.keys...)
		return cmp.Or(r.Reserve(8*len(p.keys)), builder.Add(r.Context, p.Keyed))
	})
	if err != nil {
		return err
	}
	pack, err := builder.Finish(r.Context)
	if err != nil {
		return err
	}
	r.Defer(pack.Close)
	o.Index, o.Only, o.keys = index.NewView(pack, nil, nil), nil, make([]uint32, len(inOrder))
	reader := o.Index.NewReader()
	for slot := range o.keys {
		o.keys[slot] = inOrder[reader.GID(uint32(slot))]
	}
	return nil
}

// Key returns the key of the row at a slot of the index.
func (o *Operand) Key(slot uint32) uint32 {
	if o.keys == nil {
		return slot
	}
	return o.keys[slot]
}

// ToKeys turns slots of the index into keys, in place.
func (o *Operand) ToKeys(slots []uint32) []uint32 {
	if o.keys != nil {
		for i, slot := range slots {
			slots[i] = o.keys[slot]
		}
	}
	return slots
}

// Searchable returns the index with only the operand's rows.
func (o *Operand) Searchable() *index.View {
	if o.Only != nil {
		return o.Index.Only(o.Only)
	}
	return o.Index
}

// Move gives the operand an index of only its rows, whose geometries have been moved, unless move is nil.
func (r *Run) Move(o *Operand, move reproject.Move) error {
	old, geometry := *o, sdo.Schema{Fields: o.Index.Fields()}.Geometry()
	lists := old.Index.ByGID(math.MinInt64, old.Only, min(max(old.Index.Len()/64, 1), BatchRows))
	return r.buildIndex(o, TasksOf(lists, func(_ int, slots []uint32, yield Yield) error {
		shapes := sdo.Column{Type: sdo.Shape}
		shapes.Gather(old.Index.NewReader().Column(geometry), slots)
		keys := old.ToKeys(slots)
		if move == nil {
			return yield(keyedShapes(keys, shapes))
		}
		if row, err := move.Replace(&shapes.Shapes); err != nil {
			var rows Assembly
			rows.Start(len(keys))
			old.Attach(&rows, keys)
			return cmp.Or(r.FeatureError(&rows.Rows, row, err), err)
		}
		return yield(keyedShapes(keys, shapes))
	}))
}

// Convert puts an operand in a system, and tells of any datum shift.
func (r *Run) Convert(o *Operand, system *crs.CRS) error {
	if o.CRS.Equal(system) {
		return nil
	}
	transform, err := crs.NewTransform(o.CRS, system)
	if err != nil {
		return err
	}
	r.NoteShift(transform.Note)
	o.CRS = system
	if transform.Identity() {
		return nil
	}
	return r.Move(o, transform.Densified)
}

func (o *Operand) side() crs.Side {
	return crs.Side{CRS: o.CRS, Extent: o.Index.Extent().Box(), Cost: int64(o.Index.Len())}
}

// share brings two operands into one system. The sizes of two sources are exact, so that the
// choice does not depend on the state of their packs.
func (r *Run) share(a, b *Operand) error {
	if a.CRS.Equal(b.CRS) {
		return nil
	}
	sides := [2]crs.Side{a.side(), b.side()}
	for i, o := range [...]*Operand{a, b} {
		if a.Index != a.View || b.Index != b.View {
			break
		}
		summary, err := o.Scan.Source.Summary(r.Context)
		if err != nil {
			return err
		}
		sides[i].Extent, sides[i].Cost = summary.Box(), summary.Vertices
	}
	system := crs.Common(sides[0], sides[1])
	if err := r.Convert(a, system); err != nil {
		return err
	}
	return r.Convert(b, system)
}

// Comparable refuses two geometries that cannot be brought into one system. The names are their sources'.
func Comparable(a, b *crs.CRS, aName, bName string) error {
	switch {
	case a.Equal(b):
		return nil
	case b == nil:
		return NoCRS(bName)
	case a == nil:
		return NoCRS(aName)
	}
	_, err := NewTransform(b, a, aName+" or "+bName)
	return err
}
