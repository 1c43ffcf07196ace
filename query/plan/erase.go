package plan

import (
	"cartouche/sdo"
)

// Erase is the held left features, each with what is left of its geometry without its matches.
// One of which nothing is left has no row.
type Erase struct {
	Matches
	Pairing
	Geometry *Column
}

// NewErase returns an Erase with its column.
func NewErase(m Matches, p Pairing) *Erase {
	return &Erase{m, p, new(Table).Add(sdo.GeometryField, p.Left.Geometry.Type)}
}

func (e *Erase) Columns() Columns      { return e.Of.Columns().With(e.Geometry) }
func (e *Erase) Reads(Columns) Columns { return e.geometries().With(e.Of.Key) }
func (e *Erase) Size() float64         { return e.Of.Size() }
func (e *Erase) String() string        { return "erase matches" }

func (e *Erase) Open(r *Run, _ Hints) (Tasks, error) {
	held, err := r.Hold(e.Of, Hints{})
	if err != nil {
		return nil, err
	}
	pairs, err := e.byKey(r, held)
	if err != nil {
		return nil, err
	}
	measurers, err := e.open(r, false, false)
	if err != nil {
		return nil, err
	}
	return TasksOf(held.Order(Hints{Costly: true}), func(worker int, lefts []uint32, yield Yield) error {
		var kept, rights []uint32
		values := e.Geometry.Table.NewValues()
		for _, left := range lefts {
			rights = rights[:0]
			for _, row := range pairs.of(left) {
				rights = append(rights, pairs.Part(e.Right.Table).Slots[row])
			}
			rest, err := measurers(worker).Erase(left, rights)
			if err == nil {
				err = r.Context.Err()
			}
			if err != nil {
				return err
			}
			if len(rights) == 0 || !rest.IsEmpty() {
				kept = append(kept, left)
				values[0].Shapes.Append(&rest)
			}
		}
		var rows Assembly
		rows.Start(len(kept))
		held.Attach(&rows, kept)
		return yield(rows.With(e.Geometry.Table, values))
	}), nil
}
