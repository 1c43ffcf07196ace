package overlay

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/filter/internal/edges"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

var plane = must(ground.NewSpace(nil))

func TestBufferStyles(t *testing.T) {
	const bend, square = "LINESTRING(0 0,10 0,10 10)", "POLYGON((0 0,10 0,10 10,0 10,0 0))"
	const quarter = 0.784137122636485 // of a unit circle, in 16 edges
	for _, c := range []struct {
		wkt      string
		distance float64
		style    string
		area     float64
	}{
		{bend, 1, "", 39 + 5*quarter},
		{bend, 1, "endcap=flat join=mitre", 40},
		{bend, 1, "endcap=butt join=bevel", 39.5},
		{bend, 1, "endcap=square join=miter", 44},
		{bend, 1, "endcap=flat join=mitre mitre_limit=1", 40 - (math.Sqrt2-1)*(math.Sqrt2-1)},
		{bend, 1, "endcap=flat quad_segs=2", 39 + math.Sqrt2/2},
		{bend, 1, "side=left", 19},
		{bend, 1, "side=right join=mitre", 21},
		{bend, -1, "side=right", 19},
		{bend, -1, "", 0},
		{bend, 0, "", 0},
		{"LINESTRING(0 0,10 0,0 0)", 1, "", 20 + 4*quarter},
		{"LINESTRING(0 0,10 0,0 0)", 1, "endcap=flat join=mitre", 20},
		{"LINESTRING(0 0,10 0,10 10,0 10,0 0)", 1, "endcap=flat join=mitre", 144 - 64},
		{"LINESTRING(0 0,10 0,10 10,0 10,0 0)", 7, "join=mitre", 24 * 24},
		{"LINESTRING(0 0,10 0,10 10,0 10,0 0)", 1, "side=left", 36},
		{"LINESTRING(3 3,3 3)", 1, "", 4 * quarter},
		{"POINT(3 3)", 2, "endcap=square", 16},
		{"POINT(3 3)", 2, "endcap=flat", 0},
		{"POINT(1e9 1e9)", 1e-9, "", 0},
		{square, 1, "", 140 + 4*quarter},
		{square, 1, "join=mitre", 144},
		{square, 0, "", 100},
		{square, -1, "", 64},
		{square, -5, "", 0},
		{square, -6, "", 0},
		{square, -9.5, "join=mitre", 0},
		{"POLYGON((0 0,0 10,10 10,10 0,0 0),(4 4,6 4,6 6,4 6,4 4))", -1, "join=mitre", 48},
		{"POLYGON((0 0,0 10,10 10,10 0,0 0),(4 4,6 4,6 6,4 6,4 4))", 1.5, "join=mitre", 169},
		{"GEOMETRYCOLLECTION(" + square + ",POLYGON((10 0,20 0,20 10,10 10,10 0)))", -1, "", 18 * 8},
		{"POLYGON((0 0,10 0,0 0))", 1, "", 20 + 4*quarter},
	} {
		var got sdo.Geometry
		if err := new(Overlay).Buffer(&got, parse(c.wkt), c.distance, must(ParseStyle(c.style))); err != nil {
			t.Fatal(err)
		}
		if mustBeValid(t, &got, c); !near(plane.Area(&got), c.area) {
			t.Errorf("%v: the area is %v", c, plane.Area(&got))
		}
	}
	for text, want := range map[string]string{"join=sharp": "round, mitre, bevel", "quad_segs=0": "from 1", "flat": "endcap=", "mitre_limit=nan": "above 0"} {
		if _, err := ParseStyle(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

// tangle is a path that wanders, stays put, or goes round raggedly.
func tangle(r *rand.Rand, vertices int) []sdo.Point {
	xy, way := make([]sdo.Point, vertices), r.IntN(4)
	for i := range xy {
		p := sdo.Point{X: r.NormFloat64(), Y: r.NormFloat64()}
		switch sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(vertices)); way {
		case 0:
			p = sum(0.3, p, 1, xy[max(i-1, 0)])
		case 1:
			p = times(sdo.Point{X: cos, Y: sin}, 2+r.Float64()*20/float64(vertices))
		case 2:
			p = sdo.Point{X: math.Round(p.X), Y: math.Round(p.Y)}
		}
		xy[i] = p
	}
	return xy
}

// checkWidth wants every vertex of a buffer, and probes around it, at the right distance
// from the shore: the source itself if it grows, or its rings if it shrinks. Slack is
// beside what the edges of arcs cut off.
func checkWidth(t *testing.T, r *rand.Rand, space *ground.Space, src, shore, buffer *sdo.Geometry, distance, slack float64) {
	t.Helper()
	mustBeValid(t, buffer, src, distance)
	m, from, inside, source := space.Measurer(), ground.Prepare(*shore), filter.Prepare(*buffer), filter.Prepare(*src)
	part := func(p sdo.Point) float64 {
		return m.Distance(ground.Prepare(sdo.NewPoint(p.X, p.Y)), from) / math.Abs(distance)
	}
	least, most := math.Cos(math.Pi/64)-slack, 1+slack
	onCut := func(p sdo.Point) bool {
		return !space.Planar() && space.Period() == 360 && (math.Abs(p.Y) == 90 || math.Mod(p.X, 180) == 0)
	}
	box := buffer.Box().Union(src.Box())
	for range 60 {
		probe := sdo.Point{X: box.MinX + r.Float64()*(box.MaxX-box.MinX), Y: box.MinY + r.Float64()*(box.MaxY-box.MinY)}
		if !buffer.IsEmpty() {
			v := buffer.XY[r.IntN(len(buffer.XY))]
			if d := part(v); !onCut(v) && (d < least || d > most) {
				t.Fatalf("%.2000v by %v: the vertex %v is at %v of the distance", src, distance, v, d)
			}
			if r.IntN(2) == 0 {
				probe = edges.Between(v, src.XY[r.IntN(len(src.XY))], r.Float64()*r.Float64())
			}
		}
		d, in := part(probe), inside.Locate(probe) != filter.Exterior
		want := d < 1
		if distance < 0 {
			want = d > 1 && source.Locate(probe) != filter.Exterior
		}
		if in != want && (d < least || d > most) {
			t.Fatalf("%.2000v by %v: wrong at %v, which is at %v of the distance", src, distance, probe, d)
		}
	}
}

func ringsOf(g *sdo.Geometry) *sdo.Geometry {
	var lines sdo.Geometry
	for _, ring := range g.Paths() {
		lines.AddPath(sdo.KindLineString, ring...)
	}
	edges.Finish(&lines, sdo.KindLineString, true)
	return &lines
}

// tangled returns a line, a loop or a valid area, what its buffer is measured from, and a sign for the distance.
func tangled(r *rand.Rand, vertices int, place func(sdo.Point) sdo.Point) (g, shore *sdo.Geometry, sign float64) {
	g = &sdo.Geometry{}
	xy := tangle(r, vertices)
	for i := range xy {
		xy[i] = place(xy[i])
	}
	switch r.IntN(4) {
	case 0:
		g.AddPath(sdo.KindLineString, xy...)
	case 1:
		g.AddPath(sdo.KindLineString, append(xy, xy[0])...)
	default:
		g.AddPath(sdo.KindPolygon, append(xy, xy[0])...)
		g = &new(Overlay).areaOf(Prepare(*g)).Geometry
		if g.IsEmpty() {
			return tangled(r, vertices+1, place)
		}
		if r.IntN(2) == 0 {
			return g, ringsOf(g), -1
		}
	}
	return g, g, 1
}

func TestBufferIsAsWideAsAsked(t *testing.T) {
	var o Overlay
	var got sdo.Geometry
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(6, seed))
		g, shore, sign := tangled(r, 2+r.IntN(1+int(seed)/4), func(p sdo.Point) sdo.Point { return p })
		distance := sign * math.Pow(10, 4*r.Float64()-2.5)
		if err := o.Buffer(&got, g, distance, Style{}); err != nil {
			t.Fatal(err)
		}
		checkWidth(t, r, plane, g, shore, &got, distance, 2.3e-4)
	}
	for seed := range uint64(8) { // lines so fine that their inlets are bridged
		r, line := rand.New(rand.NewPCG(16, seed)), &sdo.Geometry{}
		line.AddPath(sdo.KindLineString, tangle(r, 600)...)
		if err := o.Buffer(&got, line, 60, Style{}); err != nil {
			t.Fatal(err)
		}
		checkWidth(t, r, plane, line, line, &got, 60, 2.3e-4)
	}
}

// A path is divided where that is quicker, which must not show in any style.
func TestDividedBuffersAreTheSame(t *testing.T) {
	var o Overlay
	var got, want sdo.Geometry
	compared := 0
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(7, seed))
		style := Style{End: End(r.IntN(3)), Join: Join(r.IntN(3)), Side: Side(r.IntN(5) % 3 * r.IntN(2))}
		var line sdo.Geometry
		xy := tangle(r, 20+r.IntN(30))
		line.AddPath(sdo.KindLineString, append(xy, xy[:r.IntN(2)]...)...)
		distance := 0.1 + 3*r.Float64()
		o.curves.set(style.complete(), distance, nil)
		path, form := slices.Clone(o.thinned(line.XY)), o.curves.lineOutline(distance)
		form.heaped = true
		got.Reset()
		o.addPolygons(&got, o.appendBand(nil, path, form))
		edges.Finish(&got, sdo.KindPolygon, false)
		form.heaped = false
		form.closed = isLoop(path, form)
		if !o.curves.draw(path, form) {
			continue
		}
		compared++
		o.arrangement.Reset(&o.watch)
		if o.arrangement.AddRing(o.curves.curves[right], 1); form.closed {
			o.arrangement.AddRing(o.curves.curves[left], -1)
		}
		want.Reset()
		o.arrangement.Fill(&want, func(winding int64) bool { return winding > 0 })
		if mustBeValid(t, &got, line, style); math.Abs(plane.Area(&got)/plane.Area(&want)-1) > 1e-6 {
			t.Fatalf("%v by %v in %+v: the area is %v, and undivided %v", line, distance, style, plane.Area(&got), plane.Area(&want))
		}
	}
	if compared < 150 {
		t.Errorf("only %d could be drawn whole", compared)
	}
}

func TestGroundBufferIsAsWideAsAsked(t *testing.T) {
	var got sdo.Geometry
	for seed := range uint64(120) {
		r := rand.New(rand.NewPCG(8, seed))
		c := []struct {
			system     string
			at         sdo.Point
			size, most float64 // of the shape in its units, and of the distance in metres
		}{
			{"EPSG:4326", sdo.Point{X: 8, Y: 47}, 1, 1e6},
			{"EPSG:4326", sdo.Point{X: 20, Y: 78}, 0.5, 3e6},
			{"EPSG:4326", sdo.Point{X: -100, Y: -87}, 0.3, 1e6},
			{"EPSG:4326", sdo.Point{X: 179, Y: -17}, 0.1, 1.8e7},
			{"EPSG:3857", sdo.Point{X: 1e6, Y: 9e6}, 1e5, 3e5},
			{"EPSG:5070", sdo.Point{X: 1.5e6, Y: 2e6}, 2e5, 3e5},
			{"EPSG:3035", sdo.Point{X: 7e6, Y: 5e6}, 1e5, 3e5},
			{"EPSG:3031", sdo.Point{}, 2e5, 3e5},
			{"EPSG:2263", sdo.Point{X: 1e6, Y: 2e5}, 1e4, 1e5},
		}[seed%9]
		system, size := must(crs.Parse(c.system)), c.size*math.Pow(10, -2*r.Float64())
		g, shore, sign := tangled(r, 2+r.IntN(8), func(p sdo.Point) sdo.Point { return sum(1, c.at, size, p) })
		distance := sign * c.most * math.Pow(10, -3*r.Float64())
		if err := must(NewGround(system)).Buffer(&got, g, distance, Style{}); err != nil {
			t.Fatal(c, g, distance, err)
		}
		checkWidth(t, r, must(ground.NewSpace(system)), g, shore, &got, distance, 7e-4)
	}
}

func TestBuffersAcrossTheWorld(t *testing.T) {
	const fiji = "MULTIPOLYGON(((179 -17,180 -17,180 -16,179 -16,179 -17)),((-180 -17,-179 -17,-179 -15,-180 -15,-180 -17)))"
	system, r := must(crs.Parse("EPSG:4326")), rand.New(rand.NewPCG(9, 9))
	for _, c := range []struct {
		wkt, shore string
		distance   float64
	}{
		{"LINESTRING(-5 36,32 31,44 12,80 5,104 1,122 31)", "", 50_000},
		{"LINESTRING(-180 85,180 85)", "", 100_000},
		{"LINESTRING(-180 85,180 85)", "", 600_000},
		{"LINESTRING(0 80,0 90,90 80)", "", 30_000},
		{"POINT(10 0)", "", 15e6},
		{"POINT(10 90)", "", 1},
		{fiji, "", 10_000},
		{fiji, "MULTILINESTRING((180 -16,179 -16,179 -17,180 -17),(-180 -17,-179 -17,-179 -15,-180 -15,-180 -16))", -10_000},
		{"POLYGON((-180 -90,180 -90,180 -70,0 -75,-180 -70,-180 -90))", "LINESTRING(180 -70,0 -75,-180 -70)", -200_000},
		{"POLYGON((170 0,190 0,190 5,170 5,170 0))", "LINESTRING(170 0,190 0,190 5,170 5,170 0)", -200_000},
	} {
		g, got := parse(c.wkt), &sdo.Geometry{}
		if err := must(NewGround(system)).Buffer(got, g, c.distance, Style{}); err != nil {
			t.Fatal(c, err)
		}
		if c.shore == "" {
			c.shore = c.wkt
		}
		checkWidth(t, r, must(ground.NewSpace(system)), g, parse(c.shore), got, c.distance, 7e-4)
	}
}

// Many files stop a few metres short of 180°, or of a pole.
func TestGrowingFillsTheSlitOfACut(t *testing.T) {
	on := must(NewGround(must(crs.Parse("EPSG:4326"))))
	for wkt, probe := range map[string]sdo.Point{
		"MULTIPOLYGON(((179 0,179.9999 0,179.9999 1,179 1,179 0)),((-179 0,-180 0,-180 1,-179 1,-179 0)))": {X: 179.99995, Y: 0.5},
		"POLYGON((-180 -89.9999,180 -89.9999,180 -89,-180 -89,-180 -89.9999))":                             {X: 10, Y: -89.99995},
	} {
		for _, join := range []Join{RoundJoin, MitredJoin} {
			var got sdo.Geometry
			if err := on.Buffer(&got, parse(wkt), 1000, Style{Join: join}); err != nil {
				t.Fatal(err)
			}
			if mustBeValid(t, &got); filter.Prepare(got).Locate(probe) != filter.Interior {
				t.Errorf("the buffer of %s, with join %d, lacks %v", wkt, join, probe)
			}
		}
	}
}

func TestWideBuffersInAProjectionHaveFewVertices(t *testing.T) {
	var got sdo.Geometry
	err := must(NewGround(must(crs.Parse("EPSG:32633")))).Buffer(&got, parse("POINT(500000 5000000)"), 200_000, Style{})
	if err != nil || len(got.XY) > 130 {
		t.Errorf("%d vertices, %v", len(got.XY), err)
	}
}

func TestWideBuffersInAMirroredSystem(t *testing.T) {
	system := must(crs.Parse("EPSG:2065"))
	on, got := must(NewGround(system)), &sdo.Geometry{}
	square := parse("POLYGON((1100000 700000,1110000 700000,1110000 710000,1100000 710000,1100000 700000))")
	err := on.Buffer(got, square, 100_000, Style{Join: MitredJoin})
	if area := must(ground.NewSpace(system)).Area(got); err != nil || math.Abs(area/(210e3*210e3)-1) > 0.002 {
		t.Errorf("the area is %v, %v", area, err)
	}
	for _, distance := range []float64{100, 100_000} {
		err := on.Buffer(got, parse("LINESTRING(1100000 700000,1110000 700000)"), distance, Style{Side: LeftSide})
		if box := got.Box(); err != nil || box.MaxY < 700_000+distance/2 {
			t.Errorf("%v m to the left is %v, %v", distance, box, err)
		}
	}
}

func TestShapesCutAtTheRimOfAnOvalMap(t *testing.T) {
	degrees, got := must(crs.Parse("EPSG:4326")), &sdo.Geometry{}
	for name, wkt := range map[string]string{
		"EPSG:8857": "POLYGON((178 40,184 40,184 44,178 44,178 40))",
		"EPSG:8859": "POLYGON((-32 40,-26 40,-26 44,-32 44,-32 40))",
	} {
		system, whole, cut := must(crs.Parse(name)), parse(wkt), &sdo.Geometry{}
		toMap, on := must(crs.NewTransform(degrees, system)), must(NewGround(system))
		if err := toMap.Densified(cut, whole); err != nil || cut.Kind() != sdo.KindMultiPolygon {
			t.Fatal(cut.Kind(), err)
		}
		middle := toMap.Point(sdo.Point{X: whole.XY[0].X + 3, Y: 42})
		if err := on.Centroid(got, cut); err != nil || math.Hypot(got.XY[0].X-middle.X, got.XY[0].Y-middle.Y) > 10 {
			t.Errorf("%s: the centroid is %v for %v, %v", name, got, middle, err)
		}
		if err := must(NewGround(degrees)).Buffer(got, whole, -50_000, Style{}); err != nil {
			t.Fatal(err)
		}
		want := must(ground.NewSpace(degrees)).Area(got)
		err := on.Buffer(got, cut, -50_000, Style{})
		if area := must(ground.NewSpace(system)).Area(got); err != nil || math.Abs(area/want-1) > 0.001 {
			t.Errorf("%s: the area is %v for %v, %v", name, area, want, err)
		}
	}
}

func TestWideBuffersInOtherStyles(t *testing.T) {
	system := must(crs.Parse("EPSG:4326"))
	space := must(ground.NewSpace(system))
	for wkt, rings := range map[string]int{"LINESTRING(0 0,30 0)": 1, "LINESTRING(0 0,10 0,10 10,0 10,0 0)": 2} {
		for style, sides := range map[string]float64{"endcap=flat join=mitre": 2, "side=left join=mitre": 1} {
			g, got := parse(wkt), &sdo.Geometry{}
			if err := must(NewGround(system)).Buffer(got, g, 100_000, must(ParseStyle(style))); err != nil {
				t.Fatal(err)
			}
			want := sides * 1e5 * (space.Length(g) - float64(rings-1)*(2-sides)*4e5)
			if mustBeValid(t, got); len(got.Elements) != rings || math.Abs(space.Area(got)/want-1) > 0.002 {
				t.Errorf("%s, %s: %d rings of %v m², want %v", wkt, style, len(got.Elements), space.Area(got), want)
			}
		}
	}
}

func TestABufferGoesRoundANeedleThatThinningFolds(t *testing.T) {
	const alaska = "POLYGON((-140.98598761037601 69.71199839952635,-140.986 69.712,-140.9925 66,-143.6 70.15," +
		"-142.07251034871348 69.85193817817265,-140.98598752156073 69.71199839952635," +
		"-140.98598761037601 69.71199839952635))" // a corner of it in Natural Earth
	var got sdo.Geometry
	if err := new(Overlay).Buffer(&got, parse(alaska), 0.5, Style{}); err != nil {
		t.Fatal(err)
	}
	mustBeValid(t, &got, alaska)
	if beyond := (sdo.Point{X: -140.85, Y: 70.16}); planar.Locate(beyond, got.XY) != planar.Interior {
		t.Errorf("the buffer lacks %v", beyond)
	}
}
