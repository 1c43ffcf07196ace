package plan

import (
	"cartouche/expr"
	"cartouche/query/internal/match"
	"cartouche/sdo"
)

// IsIndexed reports whether the side's rows are features of a source, and its geometry theirs.
func (s Side) IsIndexed() bool {
	for op := s.Input; ; {
		switch o := op.(type) {
		case *Scan:
			return o.Geometry != nil && o.Geometry == s.Shape.Column()
		case *Hold:
			op = o.Input
		case subset:
			op = o.subsetOf()
		default:
			return false
		}
	}
}

// streams reports whether a side can pass the targets as it comes, which spares holding and indexing it.
// A choice of system or turn would need its extent first.
func (j *SpatialJoin) streams(probing Side, targets *Operand) bool {
	return !probing.IsIndexed() && probing.Shape.Type().CRS.Equal(targets.CRS) && !j.wraps(targets.CRS)
}

func (j *SpatialJoin) stream(r *Run, probing Side, m *match.Matcher, targets *Operand, h Hints) (Tasks, error) {
	shape, err := probing.Shape.Derive(probing.Shape.As(expr.Type{Type: sdo.Shape, CRS: targets.CRS}))
	if err != nil {
		return nil, err
	}
	m.Targets = targets.Searchable()
	if m.Within, err = j.distance(targets.CRS); err != nil {
		return nil, err
	}
	r.Count(m.Counts)
	h.Costly = probing.Input.Size() < 16*BatchRows // so that a few rows with many matches use every core
	tasks, err := r.Open(probing.Input, h)
	streams, pairs := m.Streams(), Local(func() *Assembly { return new(Assembly) })
	evaluators := Local(func() *Evaluator { return r.NewEvaluator(shape) })
	return MapByWorker(tasks, func(worker int, rows *Rows, yield Yield) error {
		return evaluators(worker).Each(rows, func(piece *Rows, shapes []sdo.Column) error {
			return streams(worker).Match(r.Context, &shapes[0], func(probed, matched []uint32) error {
				joined := pairs(worker)
				joined.Pick(piece, probed)
				targets.Attach(joined, targets.ToKeys(matched))
				return yield(&joined.Rows)
			})
		})
	}), err
}
