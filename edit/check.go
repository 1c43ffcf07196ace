package edit

import (
	"context"
	"math"

	"cartouche/expr"
	"cartouche/filter/valid"
	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/internal/progress"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"
)

// Finding is what is wrong with one feature's geometry, and where.
type Finding struct {
	GID int64 `json:"sdo_gid"`
	// Severity is "invalid" by the OGC's rules, or "minor" for a repeated point,
	// which they allow and Oracle does not.
	Severity string  `json:"severity"`
	Reason   string  `json:"reason"`
	X        float64 `json:"x"`
	Y        float64 `json:"y"`
}

// Tally counts the features that were checked, and the findings by severity.
type Tally struct {
	Features int64 `json:"features"`
	Invalid  int64 `json:"invalid"`
	Minor    int64 `json:"minor"`
}

// Check passes on the worst finding of each feature that has any, in gid order.
func Check(ctx context.Context, l sdo.Source, emit func([]Finding) error) (t Tally, err error) {
	if err := l.Info().NeedGeometry(); err != nil {
		return t, err
	}
	type piece struct {
		findings       []Finding
		features, last int64
	}
	tiling, _, err := layer.TilingOf(l)
	if err != nil {
		return t, err
	}
	tolerance := sdo.Point{X: tiling.X.Tolerance, Y: tiling.Y.Tolerance}
	next := int64(math.MinInt64) // a second attempt goes on from here
	err = index.Retry([]sdo.Source{l}, func() error {
		view, _, err := index.ViewOfSource(ctx, l, sdo.Need{})
		if err != nil {
			return err
		}
		defer view.Close()
		tasks := func(yield func([]uint32, error) bool) {
			for slots := range view.ByGID(next, nil, min(max(view.Len()/64, 16), 4096)) {
				if !yield(slots, nil) {
					return
				}
			}
		}
		return parallel.Ordered(ctx, tasks, func(_ int, slots []uint32, yield func(piece) error) error {
			reader := view.NewReader()
			p := piece{features: int64(len(slots)), last: reader.GID(slots[len(slots)-1])}
			var g sdo.Geometry
			checker := valid.Checker{Context: ctx}
			for _, slot := range slots {
				g = reader.Geometry(slot)
				problem, err := checker.Check(&g)
				if err != nil {
					return err
				}
				if problem.Reason != "" {
					p.findings = append(p.findings, Finding{reader.GID(slot), "invalid", string(problem.Reason), problem.At.X, problem.At.Y})
				} else if at, found := repeatedPoint(&g, tolerance); found {
					p.findings = append(p.findings, Finding{reader.GID(slot), "minor", "repeated point", at.X, at.Y})
				}
			}
			return yield(p)
		}, func(p piece) error {
			next, t.Features = p.last+1, t.Features+p.features
			progress.Report(ctx, "checking "+l.Info().Name, float64(t.Features)/float64(view.Len()))
			for _, f := range p.findings {
				if f.Severity == "invalid" {
					t.Invalid++
				} else {
					t.Minor++
				}
			}
			return emit(p.findings)
		})
	})
	return t, err
}

// repeatedPoint finds a vertex within the tolerance of the one before it.
func repeatedPoint(g *sdo.Geometry, tolerance sdo.Point) (sdo.Point, bool) {
	for _, path := range g.Paths() {
		for i := 1; i < len(path); i++ {
			if math.Abs(path[i].X-path[i-1].X) <= tolerance.X && math.Abs(path[i].Y-path[i-1].Y) <= tolerance.Y {
				return path[i], true
			}
		}
	}
	return sdo.Point{}, false
}

// Findings returns what Check finds as a layer of points, to query or write like
// any other. Close it when done.
func Findings(ctx context.Context, l sdo.Source) (points *index.Packed, t Tally, err error) {
	schema := sdo.Schema{CRS: l.Info().Schema.CRS, Fields: []sdo.Field{l.Info().Schema.Fields[0], {Name: "severity"}, {Name: "reason"}, {Name: sdo.GeometryField, Type: sdo.Shape}}}
	points, err = index.NewPacked(ctx, l.Info().Name, schema, func(add func(*sdo.Batch) error) (err error) {
		t, err = Check(ctx, l, func(findings []Finding) error {
			rows := sdo.NewBatch(schema.Fields)
			for _, f := range findings {
				rows.Columns[0].AppendInt(f.GID)
				rows.Columns[1].AppendString(f.Severity)
				rows.Columns[2].AppendString(f.Reason)
				rows.Columns[3].Shapes.AppendPoint(sdo.Point{X: f.X, Y: f.Y})
			}
			return add(rows)
		})
		return err
	})
	return points, t, err
}

// Repaired plans an export in which each invalid geometry is repaired as by
// valid.Repair, and counts those in the layer. It sets the options' Columns. The
// layer stays as it is.
func Repaired(ctx context.Context, l sdo.Source, o query.Options) (*query.Plan, int64, error) {
	tally, err := Check(ctx, l, func([]Finding) error { return nil })
	if err != nil {
		return nil, 0, err
	}
	o.Fields, o.Columns = "", nil
	for _, field := range l.Info().Schema.Fields {
		node := expr.Name(field.Name)
		if field.Type == sdo.Shape {
			node = expr.Call("make_valid", node)
		}
		o.Columns = append(o.Columns, expr.Item{Node: node, Name: field.Name})
	}
	plan, err := query.Export{Layer: l, Options: o}.Plan()
	return plan, tally.Invalid, err
}

// Repair repairs a stored layer's invalid geometries in place, and returns how many.
func Repair(ctx context.Context, tx *layer.Tx, name string) (int64, error) {
	l, err := tx.Layer(ctx, name)
	if err == nil {
		err = l.Info().NeedGeometry()
	}
	if err != nil {
		return 0, err
	}
	field := l.Schema.Fields[l.Schema.Geometry()]
	geometry := expr.Name(field.Name)
	plan, err := query.Export{Layer: l, Options: query.Options{
		Condition: expr.Call("not", expr.Call("is_valid", geometry)),
		Columns:   []expr.Item{{Node: expr.Call("make_valid", geometry), Name: field.Name}, gidItem()},
	}}.Plan()
	if err != nil {
		return 0, err
	}
	return UpdateRows(ctx, tx, name, Rows{Schema: sdo.Schema{Fields: []sdo.Field{field}}, Produce: rowsOf(ctx, plan)})
}
