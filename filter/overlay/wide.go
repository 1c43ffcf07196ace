package overlay

import (
	"math"
	"slices"

	"cartouche/filter/internal/arrangement"
	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// A buffer that is too wide for the layer's own frames, or is near a pole or an edge of
// the map, is made in longitude and latitude. Each stretch of a path is buffered on an
// azimuthal equidistant map around its start, and the results are united. From a point s
// away from the middle of such a map, a distance d is off by s²(1/d - cot(d/R)/R)/2.

// wideBuffer is one such buffer in the making.
type wideBuffer struct {
	*Ground
	distance float64
	// stretch is how far a stretch goes from its start, and tolerance how far an edge may
	// be from its true course, in metres.
	stretch, tolerance float64
	world              sdo.Box
	centre             sdo.Point // of the map in use, in degrees
	pieces             []polygon
}

// The weight of a ring in the last arrangement, where each counts in its own bits.
const (
	areaWeight  = 1
	bandWeight  = 1 << 16
	worldWeight = 1 << 32
)

func (g *Ground) wideBuffer(dst, src *sdo.Geometry, distance float64, style Style) error {
	o := &g.overlay
	w := wideBuffer{Ground: g, distance: distance, stretch: 200_000, tolerance: max(math.Abs(distance)/5000, 1e-5)}
	if math.Abs(distance)*style.reach() > maxDistance/2 {
		w.stretch /= 2
	}
	w.world = sdo.Box{MinX: -180, MinY: -90, MaxX: 180, MaxY: 90}
	if g.toLonLat.Identity() {
		w.world.MinX, w.world.MaxX = westOf(src), westOf(src)+360
	}
	o.curves.set(style, math.Abs(distance), nil)
	surface, lines, points := o.bufferedParts(src, distance)
	for _, p := range points {
		w.addPath([]sdo.Point{p}, outline{})
	}
	for _, line := range lines.Paths() {
		w.addPath(line, o.curves.lineOutline(distance))
	}
	for _, shore := range g.shores(surface, distance > 0) {
		w.addPath(shore, o.curves.shoreOutline(distance))
	}
	bands := o.unite(w.pieces)
	var land sdo.Geometry
	if err := g.toLonLat.DensifiedWithin(&land, &surface.Geometry, w.tolerance); err != nil {
		return errOffEarth
	}
	o.arrangement.Reset(&o.watch)
	edges.Polygons(o.repair(&land), func(p sdo.Geometry) {
		for kind, ring := range p.Paths() {
			w.addTurns(slices.Clone(ring), areaWeight*edges.Sense(kind, ring))
		}
	})
	for i := range bands {
		o.arrangement.AddAreas(&bands[i].Geometry, bandWeight)
	}
	o.arrangement.AddAreas(new(w.world.Geometry()), worldWeight)
	g.local.Reset()
	o.arrangement.Fill(&g.local, func(winding int64) bool {
		onLand, inBand := winding%bandWeight != 0, winding%worldWeight >= bandWeight
		if distance < 0 && !surface.IsEmpty() {
			return winding > worldWeight && onLand && !inBand
		}
		return winding > worldWeight
	})
	edges.Finish(&g.local, sdo.KindPolygon, false)
	if err := g.back.DensifiedWithin(&g.local, &g.local, w.tolerance); err != nil {
		return err
	}
	*dst = edges.Areas(o.repair(&g.local), false)
	return nil
}

// addPath adds the pieces of a path's buffer.
func (w *wideBuffer) addPath(path []sdo.Point, form outline) {
	o := &w.overlay
	// Round ends inside a path lie in its buffer only if that is round all over. Other
	// stretches overlap, by more than their maps differ.
	loop := isLoop(path, form)
	round := form.isRound(path)
	seam := RoundEnd
	path = w.divided(path)
	if w.isMirrored(path[0]) { // so that what is on its left in the layer is so on the map
		slices.Reverse(path)
	}
	if !round {
		seam = FlatEnd
	}
	var onMap []sdo.Point
	for from, whole := 0, len(path); ; {
		w.centre = w.lonLat(path[from])
		onMap = append(onMap[:0], sdo.Point{})
		to, next := from, from
		for far := 0.0; to < len(path)-1 && far < w.stretch; to++ {
			o.watch.Spend(1)
			onMap = w.appendImage(onMap, path[to], path[to+1], w.toMap(path[to+1]), w.toMap, w.bendsOnMap, 16)
			far = math.Hypot(onMap[len(onMap)-1].X, onMap[len(onMap)-1].Y)
			if far < w.stretch-math.Abs(w.distance)/200 || round {
				next = to + int(segments.Bit(round))
			}
		}
		piece := form
		piece.open = form.open || from > 0 || to < len(path)-1
		if loop && piece.open && !round && len(path) == whole {
			path = append(path, path[1:to+1]...) // to go on past the join where it closes
		}
		if from > 0 || loop {
			piece.ends[0] = seam
		}
		if to < len(path)-1 || loop {
			piece.ends[1] = seam
		}
		for _, p := range o.appendLineBand(nil, onMap, piece) {
			w.addPiece(&p.Geometry)
		}
		if to == len(path)-1 {
			return
		}
		from = max(next, from+1)
	}
}

// isMirrored reports whether the layer's axes turn the other way than east and north, as
// Krovak's do. It looks both ways from p, since one may lead over the edge of the map.
func (w *wideBuffer) isMirrored(p sdo.Point) bool {
	p = w.lonLat(p)
	p.Y = max(-89, min(p.Y, 89))
	at := w.back.Point(p)
	turnsRight := func(step float64) bool {
		east, north := w.back.Point(sdo.Point{X: p.X + step, Y: p.Y}), w.back.Point(sdo.Point{X: p.X, Y: p.Y + step})
		cross, _ := planar.Estimate(at, east, at, north)
		return cross < 0
	}
	return turnsRight(1e-3) && turnsRight(-1e-3)
}

// divided returns a path with no edge longer than about 30 km.
func (w *wideBuffer) divided(path []sdo.Point) []sdo.Point {
	short := []sdo.Point{path[0]}
	for i, p := range path {
		w.lonLat(p) // which bounds the length of the edge
		before := path[max(i-1, 0)]
		pieces := math.Ceil(math.Hypot(p.X-before.X, p.Y-before.Y) / (0.005 * w.space.Radian()))
		if pieces > 1e5 {
			edges.Stop(errOffEarth)
		}
		for piece := 1.0; piece < pieces; piece++ {
			short = append(short, edges.Between(before, p, piece/pieces))
		}
		if p != before {
			short = append(short, p)
		}
		w.overlay.watch.Spend(int(pieces))
	}
	return short
}

func (w *wideBuffer) lonLat(p sdo.Point) sdo.Point {
	p = w.toLonLat.Point(p)
	if !(math.Abs(p.Y) <= 90+360*nearEdge && math.Abs(p.X) <= 720) {
		edges.Stop(errOffEarth)
	}
	return sdo.Point{X: p.X, Y: max(-90, min(p.Y, 90))}
}

func (w *wideBuffer) toMap(p sdo.Point) sdo.Point {
	p = w.lonLat(p)
	distance, azimuth, _ := w.earth.Inverse(w.centre.X, w.centre.Y, p.X, p.Y)
	sin, cos := math.Sincos(azimuth * math.Pi / 180)
	return sdo.Point{X: distance * sin, Y: distance * cos}
}

func (w *wideBuffer) fromMap(p sdo.Point) sdo.Point {
	lon, lat, _ := w.earth.Direct(w.centre.X, w.centre.Y, math.Atan2(p.X, p.Y)*180/math.Pi, math.Hypot(p.X, p.Y))
	return sdo.Point{X: lon, Y: lat}
}

func (w *wideBuffer) bendsOnMap(a, b, middle sdo.Point) bool {
	return edges.Distance(a, b, middle) > w.tolerance
}

func (w *wideBuffer) bendsInDegrees(a, b, middle sdo.Point) bool {
	const metresPerDegree = 111_700
	east := math.Cos(middle.Y * math.Pi / 180)
	near := func(p sdo.Point) sdo.Point {
		return sdo.Point{X: math.Remainder(p.X-middle.X, 360) * east, Y: p.Y - middle.Y}
	}
	return edges.Distance(near(a), near(b), sdo.Point{})*metresPerDegree > w.tolerance
}

// appendImage continues xy, which ends at the image of a, to end, which is that of b. It
// divides the edge while it bends, and looks off its centre, where an S shows too.
func (w *wideBuffer) appendImage(xy []sdo.Point, a, b, end sdo.Point, image func(sdo.Point) sdo.Point,
	bends func(a, b, middle sdo.Point) bool, depth int) []sdo.Point {
	w.overlay.watch.Spend(1)
	between := edges.Between(a, b, 0.4)
	if middle := image(between); depth > 0 && bends(xy[len(xy)-1], end, middle) {
		xy = w.appendImage(xy, a, between, middle, image, bends, depth-1)
		return w.appendImage(xy, between, b, end, image, bends, depth-1)
	}
	return append(xy, end)
}

// addPiece brings a polygon from the map into the world. A ring around a pole is closed
// along the north pole, which leaves the winding numbers right but for a constant. The far
// side of the Earth is in no piece, and so tells that.
func (w *wideBuffer) addPiece(piece *sdo.Geometry) {
	o := &w.overlay
	o.arrangement.Reset(&o.watch)
	far, farWinding := sdo.Point{X: w.centre.X + 180, Y: max(-89, min(-w.centre.Y, 89))}, int64(0)
	whole := true
	var unwrapped sdo.Geometry
	for kind, xy := range piece.Paths() {
		ring := []sdo.Point{w.fromMap(xy[0])}
		for i, p := range xy[1:] {
			ring = w.appendImage(ring, xy[i], p, w.fromMap(p), w.fromMap, w.bendsInDegrees, 24)
		}
		ring[0].X = w.world.MinX + math.Mod(ring[0].X-w.world.MinX+720, 360)
		for i := range ring {
			ring[i].X = math.Round(ring[i].X*0x1p40) / 0x1p40 // so that whole turns can be added exactly
			if i > 0 {
				ring[i].X += 360 * math.Round((ring[i-1].X-ring[i].X)/360)
				farWinding += passesSouth(ring[i-1], ring[i], far)
			}
		}
		start, end := ring[0], ring[len(ring)-1]
		ring[len(ring)-1].X = start.X + 360*math.Round((end.X-start.X)/360)
		if end = ring[len(ring)-1]; end.X != start.X {
			ring, whole = append(ring, sdo.Point{X: end.X, Y: 90}, sdo.Point{X: start.X, Y: 90}), false
		}
		unwrapped.AddPath(kind, ring...)
	}
	for _, ring := range unwrapped.Paths() {
		w.addTurns(ring, 1)
	}
	if whole && farWinding == 0 && w.world.Covers(unwrapped.Box()) {
		w.pieces, _ = o.filled(w.pieces, arrangement.Positive, arrangement.Unlimited)
		return
	}
	o.arrangement.AddAreas(new(w.world.Geometry()), worldWeight-farWinding)
	w.pieces, _ = o.filled(w.pieces, func(winding int64) bool { return winding > worldWeight }, arrangement.Unlimited)
}

// passesSouth is 1 if an edge goes east past the south of a place, in any turn, and -1 if west.
func passesSouth(a, b, place sdo.Point) int64 {
	turnA, turnB := math.Floor((a.X-place.X)/360), math.Floor((b.X-place.X)/360)
	x := place.X + 360*max(turnA, turnB)
	if turnA == turnB || edges.Between(a, b, (x-a.X)/(b.X-a.X)).Y > place.Y {
		return 0
	}
	return int64(turnB - turnA)
}

// addTurns adds a ring, which it changes, in each turn in which it meets the world.
func (w *wideBuffer) addTurns(ring []sdo.Point, weight int64) {
	box := sdo.BoxOf(ring)
	shifted := 0.0
	for turn := math.Floor((w.world.MinX-box.MaxX)/360) + 1; box.MinX+360*turn < w.world.MaxX; turn++ {
		for i := range ring {
			ring[i].X += 360 * (turn - shifted)
		}
		shifted = turn
		w.overlay.arrangement.AddRing(ring, weight)
	}
}
