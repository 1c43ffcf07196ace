package query

import (
	"cmp"
	"fmt"
	"math"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/internal/option"
	"cartouche/query/plan"
	"cartouche/sdo"
)

// Nearest is the K features of a layer that are nearest to a point, or to each feature of
// another layer, with the columns "distance" and "rank". Equal distances go by gid. The
// condition applies before K, but for a test of the rank.
type Nearest struct {
	Layer sdo.Source
	// Point is in Options.CRS, and counts only if From is nil.
	Point sdo.Point
	// From is the left side of the result, in its Hilbert order, and Layer the right. If they
	// are the same, no feature is its own neighbour.
	From sdo.Source
	K    int
	// Max, unless empty, is the greatest distance, such as "10km".
	Max string
	// KeepUnmatched adds a row for each feature of From that has no neighbour.
	KeepUnmatched bool
	Options
}

// Plan checks the query.
func (q Nearest) Plan() (*Plan, error) {
	layers := []sdo.Source{q.Layer}
	if q.From != nil {
		layers = []sdo.Source{q.From, q.Layer}
	}
	switch err := cmp.Or(layers[0].Info().NeedGeometry(), q.Layer.Info().NeedGeometry()); {
	case q.K < 1:
		return nil, option.Errorf("%s must be at least 1", option.Name("k"))
	case q.KeepUnmatched && q.From == nil:
		return nil, option.Errorf("--keep-unmatched keeps the features of --from, which is missing")
	case err != nil:
		return nil, err
	}
	b, scans, err := newBuilder(q.Options, layers...)
	if err != nil {
		return nil, err
	}
	targets := scans[len(scans)-1]
	search := plan.NewNearest(sideOf(scans[0]), sideOf(targets), q.K, false)
	search.Others = q.From == q.Layer
	if q.From == nil {
		search.Probes, err = q.point(targets)
	} else {
		err = comparable(scans[0], targets)
	}
	if err != nil {
		return nil, err
	}
	if search.Max, err = q.greatest(targets); err != nil {
		return nil, err
	}
	b.names, b.inGIDOrder = namesOf(scans, plan.Columns{search.Distance, search.Rank}), false
	q.search(b, search)
	return b.finish()
}

func sideOf(scan *plan.Scan) plan.Side { return plan.Side{Input: scan, Shape: plan.Ref(scan.Geometry)} }

// comparable refuses two layers whose geometries cannot be brought into one system.
func comparable(a, b *plan.Scan) error {
	return plan.Comparable(a.Geometry.Type.CRS, b.Geometry.Type.CRS, a.Table.Name, b.Table.Name)
}

// greatest returns Max, or +Inf. Either way the layer must lie on the ground, or in a plain plane.
func (q Nearest) greatest(targets *plan.Scan) (float64, error) {
	if q.Max != "" {
		return parseDistance(targets.Geometry.Type.CRS, "max", q.Max)
	}
	_, err := plan.SpaceOf(targets.Geometry.Type.CRS, false)
	return math.Inf(1), err
}

// point returns the one probe of a search from a point.
func (q Nearest) point(targets *plan.Scan) (plan.Side, error) {
	system, err := q.givenSystem(q.Layer)
	point := sdo.NewPoint(q.Point.X, q.Point.Y)
	if err = cmp.Or(err, point.CheckFinite(), q.refuseDegrees("point", point.Box(), targets)); err != nil {
		return plan.Side{}, err
	}
	if system != nil {
		transform, err := crs.NewTransform(system, system.LonLat())
		if err != nil || !(math.Abs(transform.Point(q.Point).Y) <= 90) {
			const advice = "x or longitude comes first, and --crs says what system it is in"
			return plan.Side{}, option.Errorf("--point %s is not a place in %.80q: "+advice,
				fmt.Sprint(q.Point.X, ",", q.Point.Y), system.Name())
		}
	}
	values := &plan.Values{Table: new(plan.Table), N: 1}
	column := values.Table.Add("point", expr.Type{Type: sdo.Shape, CRS: system})
	values.Data = values.Table.NewValues()
	values.Data[0].Shapes.Append(&point)
	return plan.Side{Input: values, Shape: plan.Ref(column)}, nil
}

// search makes the search the root, with each condition tested as early as it can be.
func (q Nearest) search(b *builder, search *plan.Nearest) {
	probes, targets := search.Probes.Input, search.Targets.Input
	b.testAt(func(e *plan.Expr) { search.Condition = e }, anything)
	search.Probes.Input = b.filtered(probes, probes.Columns().HasAll)
	search.Targets.Input = b.filtered(targets, targets.Columns().HasAll)
	b.testAt(func(e *plan.Expr) { search.Measured = e }, plan.Columns{search.Distance}.HasAny)
	b.root = b.filtered(search, plan.Columns{search.Rank}.HasAny)
	if !q.KeepUnmatched {
		return
	}
	lefts := plan.NewHold(search.Probes.Input)
	search.Probes.Input = lefts
	b.root = &plan.Outer{Matches: plan.Matches{Of: lefts, Pairs: b.tally(lefts, b.root, nil)}}
	b.counted = b.names.scans[1].GID
}
