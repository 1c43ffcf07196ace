package filter

import (
	"math"
	"slices"
	"testing"

	"cartouche/sdo"
)

// walk returns a winding line.
func walk(m *maker, from sdo.Point, vertices int, step float64) []sdo.Point {
	line, heading := []sdo.Point{from}, m.Float64()*2*math.Pi
	for len(line) < vertices {
		heading += m.NormFloat64() / 4
		from = pt(from.X+step*math.Cos(heading), from.Y+step*math.Sin(heading))
		line = append(line, from)
	}
	return line
}

// coast returns a ring with bays of every size.
func coast(m *maker, centre sdo.Point, vertices int, radius float64) []sdo.Point {
	ring, phase := make([]sdo.Point, vertices), m.Float64()*7
	for i := range ring {
		angle, r := 2*math.Pi*float64(i)/float64(vertices), radius
		for waves := 3.0; waves < float64(vertices); waves *= 3 {
			r += radius * 0.5 * math.Sin(waves*(angle+phase)) / waves
		}
		ring[i] = pt(centre.X+r*math.Cos(angle), centre.Y+r*math.Sin(angle))
	}
	return append(ring, ring[0])
}

func single(kind sdo.Kind, path []sdo.Point) (g sdo.Geometry) {
	g.AddPath(kind, path...)
	return g
}

// BenchmarkHolds resets the second shape for each test, as a join does.
func BenchmarkHolds(b *testing.B) {
	m := newMaker(1)
	spot := func() sdo.Point { return pt(2*m.Float64()-1, 2*m.Float64()-1) }
	area := func(vertices int, radius float64) func() sdo.Geometry {
		return func() sdo.Geometry { return single(sdo.KindPolygon, coast(m, spot(), vertices, radius)) }
	}
	line := func(vertices int, step float64) func() sdo.Geometry {
		return func() sdo.Geometry { return single(sdo.KindLineString, walk(m, spot(), vertices, step)) }
	}
	county := area(24, 1)()
	neighbour := func() sdo.Geometry {
		border := slices.Clone(county.XY[m.IntN(16):][:7])
		beyond := pt(border[3].X*9-8*(county.XY[0].X+county.XY[12].X)/2, border[3].Y*9-8*(county.XY[0].Y+county.XY[12].Y)/2)
		return single(sdo.KindPolygon, append(border, beyond, border[0]))
	}
	for _, row := range []struct {
		name, predicate string
		first           sdo.Geometry
		second          func() sdo.Geometry
	}{
		{"road-building", "intersects", line(24, 0.1)(), area(6, 0.03)},
		{"rail-road", "intersects", line(200, 0.04)(), line(24, 0.03)},
		{"county-road", "crosses", county, line(24, 0.01)},
		{"county-building", "contains", county, area(6, 0.003)},
		{"county-county", "touches", county, neighbour},
		{"country-building", "contains", area(12000, 1)(), area(6, 0.003)},
		{"country-country", "overlaps", area(12000, 1)(), area(12000, 1)},
		{"window-road", "contains", sdo.Box{MinX: -0.5, MinY: -0.5, MaxX: 0.5, MaxY: 0.5}.Geometry(), line(24, 0.03)},
	} {
		first, r := Prepare(row.first), predicate(b, row.predicate)
		var candidates []sdo.Geometry
		for len(candidates) < 256 {
			if g := row.second(); g.Box().Intersects(first.Box()) {
				candidates = append(candidates, g)
			}
		}
		b.Run(row.name, func(b *testing.B) {
			var tester Tester
			var second Shape
			for i := 0; b.Loop(); i++ {
				second.Reset(candidates[i%256])
				tester.Holds(r, first, &second)
			}
		})
	}
}

// BenchmarkLocate includes preparing the shape and building its tiles.
func BenchmarkLocate(b *testing.B) {
	m := newMaker(1)
	for _, row := range []struct {
		name             string
		vertices, points int
	}{{"county", 24, 500}, {"country", 40000, 200000}} {
		g := single(sdo.KindPolygon, coast(m, pt(0, 0), row.vertices, 1))
		points := make([]sdo.Point, row.points)
		for i := range points {
			points[i] = pt(2*m.Float64()-1, 2*m.Float64()-1)
		}
		b.Run(row.name, func(b *testing.B) {
			for b.Loop() {
				s := Prepare(g)
				for _, p := range points {
					s.Locate(p)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(points)), "ns/point")
		})
	}
}
