package plan

import (
	"cmp"
	"slices"

	"cartouche/expr"
	"cartouche/query/internal/pair"
	"cartouche/sdo"
)

// Pairing names the two scans whose features a join by place has paired.
type Pairing struct{ Left, Right *Scan }

func (p Pairing) geometries() Columns { return Columns{p.Left.Geometry, p.Right.Geometry} }

// open returns each worker's measurer. The join must have been opened.
func (p Pairing) open(r *Run, byDistance, measures bool) (func(worker int) *pair.Measurer, error) {
	var sides [2]pair.Layer
	for i, scan := range [...]*Scan{p.Left, p.Right} {
		view, err := r.View(scan, Hints{})
		if err != nil {
			return nil, err
		}
		sides[i] = pair.Layer{Name: scan.Table.Name, View: view, CRS: scan.Geometry.Type.CRS}
	}
	layers, err := pair.New(sides[0], sides[1], byDistance, measures)
	if err != nil {
		return nil, err
	}
	return Local(func() *pair.Measurer { return layers.NewMeasurer(r.Context) }), nil
}

// MeasureType returns the type of a length or an area that is taken of a geometry.
func MeasureType(of expr.Type, unit expr.Unit) expr.Type {
	if of.CRS == nil {
		unit = expr.NoUnit
	}
	return expr.Type{Type: sdo.Real, Unit: unit}
}

// Measure is pairs of features with their distance, or else with what they share. A row that
// lacks its right feature has nulls.
type Measure struct {
	Input Operator
	Pairing
	// Table has its own columns.
	Table Table
}

// The places of an intersection's columns.
const (
	sharedLength = iota
	sharedArea
	sharedOfLeft
	sharedOfRight
	sharedGeometry
)

// NewDistance returns a Measure with the column distance.
func NewDistance(input Operator, p Pairing) *Measure {
	m := &Measure{Input: input, Pairing: p}
	m.Table.Add("distance", MeasureType(p.Left.Geometry.Type, expr.Metres))
	return m
}

// NewIntersection returns a Measure with the columns length, area, left_share, right_share and geometry.
func NewIntersection(input Operator, p Pairing) *Measure {
	m := &Measure{Input: input, Pairing: p}
	m.Table.Add("length", MeasureType(p.Left.Geometry.Type, expr.Metres))
	m.Table.Add("area", MeasureType(p.Left.Geometry.Type, expr.SquareMetres))
	m.Table.Add("left_share", expr.Type{Type: sdo.Real})
	m.Table.Add("right_share", expr.Type{Type: sdo.Real})
	m.Table.Add(sdo.GeometryField, p.Left.Geometry.Type)
	return m
}

func (m *Measure) byDistance() bool      { return len(m.Table.Columns) == 1 }
func (m *Measure) Columns() Columns      { return slices.Concat(m.Input.Columns(), m.Table.Columns) }
func (m *Measure) Inputs() []Operator    { return []Operator{m.Input} }
func (m *Measure) Reads(Columns) Columns { return m.geometries() }
func (m *Measure) Size() float64         { return m.Input.Size() }
func (m *Measure) String() string        { return "measure pairs" }

func (m *Measure) Open(r *Run, h Hints) (Tasks, error) {
	used := make([]bool, len(m.Table.Columns))
	for i, c := range m.Table.Columns {
		used[i] = r.Needs(m, c)
	}
	if !slices.Contains(used, true) {
		return r.Open(m.Input, h)
	}
	h.Costly = h.Costly || !m.byDistance()
	tasks, err := r.Open(m.Input, h)
	if err != nil {
		return nil, err
	}
	measurers, err := m.open(r, m.byDistance(), true)
	if err != nil {
		return nil, err
	}
	batches := Local(m.Table.Columns.NewBatch)
	return MapByWorker(tasks, func(worker int, rows *Rows, yield Yield) error {
		right := rows.Part(m.Right.Table)
		if right == nil {
			return yield(rows)
		}
		lefts, batch := rows.Part(m.Left.Table).Slots, batches(worker)
		for from, to := 0, 0; from < rows.N; from = to {
			batch.Reset()
			for ; to < rows.N && len(batch.Columns[len(used)-1].Shapes.XY) < batchVertices; to++ {
				if err := m.appendRow(batch.Columns, used, measurers(worker), lefts[to], right.Slots[to]); err != nil {
					return err
				}
			}
			if err := cmp.Or(r.Context.Err(), yield(rows.Slice(from, to).With(&m.Table, batch.Columns))); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

func (m *Measure) appendRow(values []sdo.Column, used []bool, measurer *pair.Measurer, left, right uint32) error {
	switch {
	case right == sdo.NoRow:
		for i := range values {
			values[i].AppendNull()
		}
		return nil
	case m.byDistance():
		distance, err := measurer.Distance(left, right)
		values[0].AppendReal(distance)
		return err
	}
	if err := measurer.Intersect(left, right); err != nil {
		return err
	}
	if used[sharedGeometry] {
		shared, err := measurer.Shared()
		if err != nil {
			return err
		}
		values[sharedGeometry].Shapes.Append(&shared)
	}
	if !slices.Contains(used[:sharedGeometry], true) {
		return nil
	}
	var sizes [3]float64
	size, dimension := measurer.SharedSize()
	sizes[dimension] = size
	values[sharedLength].AppendReal(sizes[1])
	values[sharedArea].AppendReal(sizes[2])
	for side := range 2 {
		if used[sharedOfLeft+side] {
			values[sharedOfLeft+side].AppendReal(measurer.Share(side, size))
		}
	}
	return nil
}
