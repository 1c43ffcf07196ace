package plan

import (
	"fmt"
	"slices"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/filter/window"
	"cartouche/index"
	"cartouche/query/internal/match"
	"cartouche/sdo"
)

// Side is an input of a join by place, and the geometry by which it is joined.
type Side struct {
	Input Operator
	Shape *Expr
}

// SpatialJoin is the pairs of rows whose geometries have a relation. The probing side streams
// past the other's R-tree. The pairs come in its Hilbert order, or if it has no index in its own,
// and then in the other's order.
// The geometries may be in two systems, if Comparable accepts them.
type SpatialJoin struct {
	Left, Right Side
	// Relation reads "left Relation right".
	Relation filter.Relation
	// Within, unless nil, is a distance that takes the place of Relation.
	Within *float64
	// PrimaryOnly gives the pairs whose rectangles, in 32 bits, meet.
	PrimaryOnly bool
	// Planar measures in the coordinates' own units, and does not wrap longitudes.
	Planar bool
	// RightProbes makes the right side the probing one, which should be the larger.
	RightProbes bool
}

func (j *SpatialJoin) Columns() Columns {
	return slices.Concat(j.Left.Input.Columns(), j.Right.Input.Columns())
}
func (j *SpatialJoin) Inputs() []Operator    { return []Operator{j.Left.Input, j.Right.Input} }
func (j *SpatialJoin) Reads(Columns) Columns { return InputsOf(j.Left.Shape, j.Right.Shape) }

// Size guesses that a row of the larger side has one match.
func (j *SpatialJoin) Size() float64 {
	if j.Within == nil && j.Relation.AllowsDisjoint() {
		return j.Left.Input.Size() * j.Right.Input.Size()
	}
	return max(j.Left.Input.Size(), j.Right.Input.Size())
}

func (j *SpatialJoin) String() string {
	relation := relationText(j.Relation, j.Within, j.PrimaryOnly)
	return fmt.Sprintf("spatial join: %s %s %s", j.Left.Shape, relation, j.Right.Shape)
}

// FewRows is the size up to which one side serves as windows on the other, so that a source
// with no pack need not be read whole.
const FewRows = 500

func (j *SpatialJoin) Open(r *Run, h Hints) (Tasks, error) {
	probing, searched, relation := j.Left, j.Right, j.Relation
	if j.RightProbes {
		probing, searched, relation = j.Right, j.Left, relation.Converse()
	}
	targets, err := r.Operand(searched.Input, searched.Shape, Hints{})
	if err != nil {
		return nil, err
	}
	near, err := j.near(targets, probing.Shape)
	if err != nil {
		return nil, err
	}
	m := &match.Matcher{Relation: relation, PrimaryOnly: j.PrimaryOnly, Timed: r.Timed()}
	if h.Once != nil {
		m.OnceByProbe = probing.Input.Columns().Has(h.Once)
		m.OnceByTarget = !m.OnceByProbe
	}
	if j.streams(probing, targets) {
		near.AnyOrder = h.AnyOrder
		return j.stream(r, probing, m, targets, near)
	}
	probes, err := r.Operand(probing.Input, probing.Shape, near)
	if err == nil {
		err = r.share(probes, targets)
	}
	if err != nil {
		return nil, err
	}
	m.Probes, m.Keep, m.Targets = probes.Index, probes.Only, targets.Searchable()
	if m.Within, err = j.distance(probes.CRS); err != nil {
		return nil, err
	}
	r.Count(m.Counts)
	if j.wraps(probes.CRS) && needsTurns(m.Probes, m.Targets) {
		tasks, err := r.turnedTasks(m)
		return pairTasks(tasks, probes, targets), err
	}
	return pairTasks(m.Tasks(r.Context), probes, targets), nil
}

// wraps reports whether longitudes wrap. A distance goes round the world by itself.
func (j *SpatialJoin) wraps(system *crs.CRS) bool {
	return !j.Planar && j.Within == nil && system.InDegrees()
}

func (j *SpatialJoin) distance(system *crs.CRS) (*match.Distance, error) {
	if j.Within == nil {
		return nil, nil
	}
	space, err := SpaceOf(system, j.Planar)
	return &match.Distance{Space: space, Max: *j.Within}, err
}

// SpaceOf returns where distances are measured.
func SpaceOf(system *crs.CRS, planar bool) (*ground.Space, error) {
	if planar {
		system = nil
	}
	space, err := ground.NewSpace(system)
	return space, DoubtCRS(err, "the layer")
}

// near returns the hints that confine a geometry to what is near a few targets.
func (j *SpatialJoin) near(targets *Operand, shape *Expr) (Hints, error) {
	apart := j.Within == nil && j.Relation.AllowsDisjoint()
	if apart || targets.Len() > FewRows || shape.Column() == nil || !shape.Type().CRS.Equal(targets.CRS) {
		return Hints{}, nil
	}
	within, err := j.distance(targets.CRS)
	if err != nil {
		return Hints{}, err
	}
	if within == nil {
		within = new(match.Distance)
	}
	boxes := window.Around(boxesOf(targets.Searchable()), j.wraps(targets.CRS), within.Space, within.Max)
	return Hints{Bounded: shape.Column(), Boxes: boxes}, nil
}

func boxesOf(v *index.View) (boxes []sdo.Box) {
	for _, entry := range v.NewReader().Search(v.Extent(), nil) {
		boxes = append(boxes, entry.Rect.Box())
	}
	return boxes
}

// pairTasks makes rows of pairs of slots.
func pairTasks(tasks func(func(match.Task, error) bool), probes, targets *Operand) Tasks {
	assemblies := Local(func() *Assembly { return new(Assembly) })
	return func(yield func(Task, error) bool) {
		for task, err := range tasks {
			if !yield(func(worker int, emit Yield) error {
				return task(worker, func(probed, matched []uint32) error {
					pairs := assemblies(worker)
					pairs.Start(len(probed))
					probes.Attach(pairs, probes.ToKeys(probed))
					targets.Attach(pairs, targets.ToKeys(matched))
					return emit(&pairs.Rows)
				})
			}, err) {
				return
			}
		}
	}
}
