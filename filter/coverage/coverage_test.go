package coverage

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/filter/overlay"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

var plane, _ = ground.NewSpace(nil)

// mosaic tiles a square with cells whose borders wiggle. Each cell draws its own extra vertices on them.
func mosaic(r *rand.Rand, n int) (cells []sdo.Geometry) {
	const steps = 12
	origin := []sdo.Point{{}, {X: 495651.9, Y: 5498933.1}}[r.IntN(2)]
	wiggles := make([]float64, 2*(n+1)*(n+1)*steps)
	for i := range wiggles {
		wiggles[i] = r.Float64() - 0.5
	}
	border := func(x, y, upright int) (xy []sdo.Point) {
		for k := range steps + 1 {
			along, off := float64(k)/steps, 0.0
			if across := [2]int{y, x}[upright]; across > 0 && across < n && k < steps {
				off = 1.8 * min(along, 1-along) * wiggles[((upright*(n+1)+x)*(n+1)+y)*steps+k]
			}
			step := [2]sdo.Point{{X: along, Y: off}, {X: off, Y: along}}[upright]
			xy = append(xy, sdo.Point{X: origin.X + 10*(float64(x)+step.X), Y: origin.Y + 10*(float64(y)+step.Y)})
		}
		return xy
	}
	for i := range n * n {
		x, y := i%n, i/n
		top, west := border(x, y+1, 0), border(x, y, 1)
		slices.Reverse(top)
		slices.Reverse(west)
		var ring []sdo.Point
		for _, p := range slices.Compact(slices.Concat(border(x, y, 0), border(x+1, y, 1), top, west)) {
			if len(ring) > 0 && r.IntN(4) == 0 {
				last, part := ring[len(ring)-1], 0.1+0.8*r.Float64()
				ring = append(ring, sdo.Point{X: last.X + part*(p.X-last.X), Y: last.Y + part*(p.Y-last.Y)})
			}
			ring = append(ring, p)
		}
		cells = append(cells, sdo.Geometry{})
		cells[i].AddPath(sdo.KindPolygon, ring...)
	}
	return cells
}

func mustFit(t *testing.T, all []sdo.Geometry) (area float64, vertices int) {
	t.Helper()
	for i := range all {
		if problem, ok := valid.Check(&all[i]); !ok {
			t.Fatalf("%v has %v", all[i], problem)
		}
		area, vertices = area+plane.Area(&all[i]), vertices+len(all[i].XY)
	}
	if faults, err := Check(t.Context(), nil, all, -1); err != nil || len(faults) > 0 {
		t.Fatalf("%v, %v", faults, err)
	}
	return area, vertices
}

func TestSimplifiedCoveragesStillFit(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(1, seed))
		cells, tolerance := mosaic(r, 4), 0.2+5*r.Float64()
		old := slices.Clone(cells)
		_, before := mustFit(t, cells)
		if err := Simplify(t.Context(), nil, cells, tolerance); err != nil {
			t.Fatal(err)
		}
		var union sdo.Geometry
		new(overlay.Overlay).Union(&union, cells)
		area, after := mustFit(t, cells)
		if math.Abs(area-plane.Area(&union)) > 1e-6 || len(union.Elements) != 1 || after > before*2/3 {
			t.Fatalf("seed %d: %d of %d vertices, %d rings, area %v", seed, after, before, len(union.Elements), area)
		}
		m := plane.Measurer()
		for i := range old {
			border := ground.Prepare(sdo.Geometry{Elements: []sdo.Element{{Kind: sdo.KindLineString, N: uint32(len(cells[i].XY))}}, XY: cells[i].XY})
			for _, p := range old[i].XY {
				if d := m.Distance(ground.Prepare(sdo.NewPoint(p.X, p.Y)), border); d > tolerance+1e-6 {
					t.Fatalf("seed %d: %v is %v from its border", seed, p, d)
				}
			}
		}
	}
}

func TestRepairedCoveragesFitAndKeepWhatWasNotInDoubt(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(2, seed))
		cells := mosaic(r, 3)
		for i := range cells {
			shift := sdo.Point{X: r.NormFloat64() / 20, Y: r.NormFloat64() / 20}
			for k, p := range cells[i].XY {
				cells[i].XY[k] = sdo.Point{X: p.X + shift.X, Y: p.Y + shift.Y}
			}
		}
		old := slices.Clone(cells)
		faults, _ := Check(t.Context(), nil, cells, 1)
		var union sdo.Geometry
		new(overlay.Overlay).Union(&union, cells)
		want := plane.Area(&union)
		for _, f := range faults {
			if f.Kind == Gap {
				want += f.Area
			}
		}
		if _, err := Repair(t.Context(), nil, cells, 1); err != nil {
			t.Fatal(err)
		}
		if area, _ := mustFit(t, cells); len(faults) == 0 || math.Abs(area-want) > 1e-6 {
			t.Fatalf("seed %d: %d faults, and an area of %v for %v", seed, len(faults), area, want)
		}
		box := union.Box()
		for range 50 {
			p := sdo.Point{X: box.MinX + 30*r.Float64(), Y: box.MinY + 30*r.Float64()}
			holds := func(g sdo.Geometry) bool { return filter.Prepare(g).Locate(p) == filter.Interior }
			if now := slices.IndexFunc(cells, holds); slices.ContainsFunc(old, holds) && (now < 0 || !holds(old[now])) {
				t.Fatalf("seed %d: %v went to a feature that did not have it", seed, p)
			}
		}
	}
}

func TestRepairKeepsHeights(t *testing.T) {
	all := make([]sdo.Geometry, 2)
	all[0], _ = sdo.ParseWKT("POLYGON Z((0 0 5,9 0 5,9 9 5,0 9 5,0 0 5))")
	all[1], _ = sdo.ParseWKT("POLYGON Z((8 4 7,12 4 7,12 6 7,8 6 7,8 4 7))")
	changed, err := Repair(t.Context(), nil, all, 0)
	if got := all[1].String(); err != nil || len(changed) != 2 || got != "POLYGON Z ((9 4 7,12 4 7,12 6 7,9 6 7,9 4 7))" {
		t.Errorf("got %s, %v, %v", got, changed, err)
	}
}

func TestAStrayFeatureLeavesTheOthersAlone(t *testing.T) {
	for _, stray := range []string{"POINT(-3.4e38 -3.4e38)", "POLYGON((1e38 0,2e38 0,1e38 1e38,1e38 0))"} {
		cells := mosaic(rand.New(rand.NewPCG(3, 0)), 2)
		far, _ := sdo.ParseWKT(stray)
		all := append(cells, far)
		if _, err := Repair(t.Context(), nil, all, 0); err != nil {
			t.Fatal(err)
		}
		if err := Simplify(t.Context(), nil, all, 0.1); err != nil {
			t.Fatal(err)
		}
		if area, _ := mustFit(t, all[:len(cells)]); math.Abs(area-400) > 1e-6 {
			t.Errorf("beside %s the area is %v", stray, area)
		}
	}
}

func TestLinesOfAHubAreSnappedAlike(t *testing.T) {
	all := make([]sdo.Geometry, 100)
	for i := range all {
		hub := sdo.Point{X: 1 + float64(i%2)*0x1p-52, Y: 1}
		all[i].AddPath(sdo.KindLineString, hub, sdo.Point{X: float64(i), Y: 5})
	}
	if err := Simplify(t.Context(), nil, all, 0.1); err != nil {
		t.Fatal(err)
	}
	for _, line := range all {
		if len(line.XY) != 2 || line.XY[0] != (sdo.Point{X: 1, Y: 1}) {
			t.Fatal(line)
		}
	}
}

func TestRepairPassesOverAPolygonWithNoArea(t *testing.T) {
	const wall = "POLYGON Z ((40 0 0,41 0 0,41 0 5,40 0 5,40 0 0))"
	all := make([]sdo.Geometry, 2)
	all[0], _ = sdo.ParseWKT("POLYGON((0 0,9 0,9 9,0 0))")
	all[1], _ = sdo.ParseWKT(wall)
	if changed, err := Repair(t.Context(), nil, all, 0); err != nil || len(changed) > 0 || all[1].String() != wall {
		t.Errorf("got %v, %v, %v", all[1], changed, err)
	}
}
