package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/filter"
	"cartouche/filter/window"
	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/query/internal/match"
	"cartouche/sdo"
)

// Search is the rows of its input whose geometries match a window, in their order. Above
// the scan of a source with an index it uses that, and otherwise it tests each row.
type Search struct {
	Input Operator
	Shape *Expr
	// Window may be in another system than Shape, and has the option Planar.
	Window window.Window
	// From, unless nil, gives the window its shapes and their system: it is their union.
	From *Side
	// WhenEmpty, unless nil, is a notice for a From that gives no shape.
	WhenEmpty error
	// PrimaryOnly gives the rows whose rectangles, in 32 bits, are near the window, untested.
	PrimaryOnly bool
	// SpatialOrder lets more than 10,000 features come in Hilbert order, which is quicker.
	SpatialOrder bool

	distance *Column
}

// Distance adds to a search within a distance the column of how far each row is, and returns it.
func (s *Search) Distance() *Column {
	if s.distance == nil {
		t := expr.Type{Type: sdo.Real}
		if !s.Window.Planar && s.Shape.Type().CRS != nil {
			t.Unit = expr.Metres
		}
		s.distance = new(Table).Add("distance", t)
	}
	return s.distance
}

func (s *Search) Columns() Columns {
	if s.distance == nil {
		return s.Input.Columns()
	}
	return s.Input.Columns().With(s.distance)
}

func (s *Search) Inputs() []Operator {
	if s.From == nil {
		return []Operator{s.Input}
	}
	return []Operator{s.Input, s.From.Input}
}

func (s *Search) Reads(Columns) Columns {
	if s.From == nil {
		return s.Shape.Inputs
	}
	return InputsOf(s.Shape, s.From.Shape)
}

func (s *Search) subsetOf() Operator { return s.Input }

// Size guesses that a window holds a twentieth of the rows.
func (s *Search) Size() float64 {
	if s.Window.Within == nil && s.Window.Relation.AllowsDisjoint() {
		return s.Input.Size()
	}
	return s.Input.Size() / 20
}

func (s *Search) String() string {
	other := "a window"
	if s.From != nil {
		other = s.From.Shape.String()
	}
	return fmt.Sprintf("search: %s %s %s", s.Shape, relationText(s.Window.Relation, s.Window.Within, s.PrimaryOnly), other)
}

func relationText(relation filter.Relation, within *float64, primaryOnly bool) string {
	switch {
	case within != nil:
		return fmt.Sprintf("within %v of", *within)
	case primaryOnly:
		return "&&"
	}
	return relation.String()
}

func (s *Search) Open(r *Run, h Hints) (tasks Tasks, err error) {
	prepared, err := r.windowOf(s)
	if err != nil {
		return nil, err
	}
	boxes := prepared.Boxes()
	h.Limit = nil
	if column := s.Shape.Column(); column != nil && boxes != nil && prepared.Parts() <= FewRows {
		h.Bounded, h.Boxes = column, boxes
	}
	if scan := s.indexedScan(r); scan != nil && (boxes != nil || s.SpatialOrder) {
		tasks, err = s.openIndexed(r, scan, prepared, boxes, h)
	} else {
		tasks, err = s.openRows(r, prepared, boxes, h)
	}
	if err != nil || s.distance == nil || !r.Needs(s, s.distance) {
		return tasks, err
	}
	return s.measured(r, tasks, prepared)
}

// indexedScan returns the input if it is a scan whose index is that of the geometry, and else nil.
func (s *Search) indexedScan(r *Run) *Scan {
	scan, ok := effective(s.Input).(*Scan)
	if !ok || scan.Geometry == nil || s.Shape.Column() != scan.Geometry {
		return nil
	}
	if _, indexed := scan.Source.(index.Source); !indexed && !r.mustPack(scan) && !(s.PrimaryOnly && s.From != nil) {
		return nil
	}
	return scan
}

// windowOf returns a search's window, which a run prepares once.
func (r *Run) windowOf(s *Search) (*window.Prepared, error) {
	if prepared, ok := r.kept.Load(s); ok {
		return prepared.(*window.Prepared), nil
	}
	w, err := s.gatherWindow(r)
	if err != nil {
		return nil, err
	}
	layer := window.Layer{CRS: s.Shape.Type().CRS}
	for _, scan := range r.scans {
		if _, indexed := scan.Source.(index.Source); !indexed || scan.Geometry == nil || scan.Geometry != s.Shape.Column() {
			continue
		}
		layer = WindowLayer(r.Context, scan)
		if w.GreatCircles {
			summary, err := scan.Source.Summary(r.Context)
			if err != nil {
				return nil, err
			}
			w.GreatCircles = slices.ContainsFunc(summary.Types, func(kind string) bool { return !strings.Contains(kind, "Point") })
		}
	}
	prepared, err := w.Prepare(r.Context, layer)
	if err != nil {
		return nil, err
	}
	r.NoteShift(prepared.Note)
	r.kept.Store(s, prepared)
	return prepared, nil
}

// WindowLayer describes the features of a scan to a window.
func WindowLayer(ctx context.Context, scan *Scan) window.Layer {
	return window.Layer{CRS: scan.Geometry.Type.CRS, Extent: func() (sdo.Box, error) {
		summary, err := scan.Source.Summary(ctx)
		return summary.Box(), err
	}}
}

// gatherWindow returns the window with its shapes.
func (s *Search) gatherWindow(r *Run) (window.Window, error) {
	w := s.Window
	if s.From == nil {
		return w, nil
	}
	w.Shapes, w.CRS = sdo.Shapes{}, s.From.Shape.Type().CRS
	tasks, err := r.Open(s.From.Input, Hints{})
	if err != nil {
		return w, err
	}
	visitors, err := r.shapeVisitors(s.From.Shape)
	if err != nil {
		return w, err
	}
	err = Consume(r, tasks, func(worker int, rows *Rows, yield func(*sdo.Shapes) error) error {
		return visitors(worker).each(rows, func(_ *Rows, shapes *sdo.Shapes) error {
			return yield(appendNonEmpty(new(sdo.Shapes), shapes))
		})
	}, func(shapes *sdo.Shapes) error {
		appendNonEmpty(&w.Shapes, shapes)
		const vertexBytes = 48 // with its share of the prepared shape
		return r.Reserve(vertexBytes * len(shapes.XY))
	})
	if err == nil && w.Shapes.Len() == 0 && s.WhenEmpty != nil {
		r.plan.Notify(s.WhenEmpty)
	}
	return w, err
}

func appendNonEmpty(dst, shapes *sdo.Shapes) *sdo.Shapes {
	for row := range shapes.Len() {
		if len(shapes.Vertices(row)) > 0 {
			dst.AppendFrom(shapes, row)
		}
	}
	return dst
}

// shapeVisitor computes a geometry for rows, and has the memory to work on it, for one goroutine.
type shapeVisitor struct {
	evaluator *Evaluator
	tester    window.Tester
	clipper   window.Clipper
	values    [1]sdo.Column
	passed    []uint32
	kept      Assembly
}

func (r *Run) shapeVisitors(shape *Expr) (func(worker int) *shapeVisitor, error) {
	shape, err := shape.Derive(shape.As(expr.Type{Type: sdo.Shape, CRS: shape.Type().CRS}))
	return Local(func() *shapeVisitor { return &shapeVisitor{evaluator: r.NewEvaluator(shape)} }), err
}

// each passes the rows to visit in pieces, with their geometries.
func (v *shapeVisitor) each(rows *Rows, visit func(piece *Rows, shapes *sdo.Shapes) error) error {
	return v.evaluator.Each(rows, func(piece *Rows, values []sdo.Column) error { return visit(piece, &values[0].Shapes) })
}

// openRows tests each row of the input.
func (s *Search) openRows(r *Run, prepared *window.Prepared, boxes []sdo.Box, h Hints) (Tasks, error) {
	h.Costly = h.Costly || s.Shape.MakesShapes()
	tasks, err := r.Open(s.Input, h)
	if err != nil {
		return nil, err
	}
	visitors, err := r.shapeVisitors(s.Shape)
	counts := s.count(r)
	return MapByWorker(tasks, func(worker int, rows *Rows, yield Yield) error {
		v := visitors(worker)
		return v.each(rows, func(piece *Rows, shapes *sdo.Shapes) (err error) {
			v.passed = v.passed[:0]
			for row := range piece.N {
				var holds bool
				if s.PrimaryOnly {
					holds = isNear(shapes.Vertices(row), boxes)
				} else if holds, err = v.tester.Holds(prepared, shapes.At(row)); err != nil {
					return cmp.Or(r.FeatureError(piece, row, err), err)
				}
				if holds {
					v.passed = append(v.passed, uint32(row))
				}
			}
			counts(worker).Add(tested(piece.N, len(v.passed)))
			if len(v.passed) == 0 {
				return r.Context.Err()
			}
			return yield(v.kept.Pick(piece, v.passed))
		})
	}), err
}

// isNear is the primary filter for one geometry. Nil boxes stand for everywhere.
func isNear(vertices []sdo.Point, boxes []sdo.Box) bool {
	rect := index.RectOf(sdo.BoxOf(vertices))
	meets := func(box sdo.Box) bool { return rect.Meets(new(index.RectOf(box))) != 0 }
	return len(vertices) > 0 && (boxes == nil || slices.ContainsFunc(boxes, meets))
}

func tested(candidates, passed int) Counts {
	return Counts{Candidates: int64(candidates), Tested: int64(candidates), Passed: int64(passed)}
}

// count returns each worker's share of the run's counts.
func (s *Search) count(r *Run) func(worker int) *Counts {
	shares := make([]Counts, parallel.Workers())
	r.Count(func() Counts {
		sum := Counts{Untested: s.PrimaryOnly}
		for _, share := range shares {
			sum.Add(share)
		}
		return sum
	})
	return func(worker int) *Counts { return &shares[worker] }
}

// measured gives rows their distances.
func (s *Search) measured(r *Run, tasks Tasks, prepared *window.Prepared) (Tasks, error) {
	visitors, err := r.shapeVisitors(s.Shape)
	space, _ := prepared.Within()
	return MapByWorker(tasks, func(worker int, rows *Rows, yield Yield) error {
		v := visitors(worker)
		return v.each(rows, func(piece *Rows, shapes *sdo.Shapes) error {
			v.values[0] = sdo.Column{Type: sdo.Real, Reals: v.values[0].Reals[:0]}
			for row := range piece.N {
				distance, err := v.tester.Distance(prepared, shapes.At(row))
				if err != nil {
					return cmp.Or(r.FeatureError(piece, row, err), err)
				}
				v.values[0].AppendReal(match.Rounded(space, distance))
			}
			return yield(piece.With(s.distance.Table, v.values[:]))
		})
	}), err
}
