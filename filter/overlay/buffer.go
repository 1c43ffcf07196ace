package overlay

import (
	"fmt"
	"math"
	"slices"

	"cartouche/filter/ground"
	"cartouche/filter/internal/arrangement"
	"cartouche/filter/internal/edges"
	"cartouche/internal/parallel"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Buffer sets dst to the area within a distance of g, in its own units and without Z or
// M. A negative distance shrinks areas, and leaves nothing of lines and points. It fails
// if the numbers are too large to compute with.
func (o *Overlay) Buffer(dst, g *sdo.Geometry, distance float64, style Style) (err error) {
	defer edges.Catch(&err)
	o.begin(dst)
	if g.IsNull() {
		return nil
	}
	const limit = 1e100
	if box := g.Box(); !(max(math.Abs(distance), -box.MinX, -box.MinY, box.MaxX, box.MaxY) < limit) {
		return fmt.Errorf("cannot make a buffer with numbers beyond %g", limit)
	}
	o.buffer(dst, g, distance, style.complete(), nil)
	return nil
}

// buffer draws in the coordinates of g. With a metric the distance is in metres, and must
// be within its reach.
func (o *Overlay) buffer(dst, g *sdo.Geometry, distance float64, style Style, metric *ground.Metric) {
	o.curves.set(style, math.Abs(distance), metric)
	dst.Reset()
	if len(g.XY) != 1 || !o.addLonePoint(dst, g.XY[0], distance) {
		o.addBuffer(dst, g, distance)
	}
	edges.Finish(dst, sdo.KindPolygon, false)
}

// addLonePoint reports false if rounding could make the point's ring touch itself.
func (o *Overlay) addLonePoint(dst *sdo.Geometry, p sdo.Point, distance float64) bool {
	ring := o.curves.point(p)
	if distance <= 0 || len(ring) == 0 {
		return true
	}
	side := math.Abs(ring[1].X-ring[0].X) + math.Abs(ring[1].Y-ring[0].Y)
	if side*o.curves.arcStep < 256*edges.Resolution(edges.Around(p, side)) {
		return false
	}
	dst.AddPath(sdo.KindPolygon, ring...)
	dst.XY = append(dst.XY, ring[0])
	dst.Elements[0].N++
	return true
}

// bufferedParts returns what of g has a buffer.
func (o *Overlay) bufferedParts(g *sdo.Geometry, distance float64) (surface *area, lines *sdo.Geometry, points []sdo.Point) {
	s := &o.scratch
	s.Reset(*g)
	surface, lines, points = o.areaOf(s), &s.parts[1].Geometry, s.parts[0].XY
	switch {
	case distance < 0 && (o.curves.Side == BothSides || s.has(2)):
		return surface, &nothing, nil
	case distance < 0:
		return surface, lines, nil
	case surface.part != &s.parts[2]: // the repair has dropped any spikes, and rings with no area
		lines = new(lines.Clone())
		for _, ring := range s.parts[2].Paths() {
			lines.AddPath(sdo.KindLineString, ring...)
		}
	}
	return surface, lines, points
}

var nothing sdo.Geometry

func (o *Overlay) addBuffer(dst, g *sdo.Geometry, distance float64) {
	surface, lines, points := o.bufferedParts(g, distance)
	if distance == 0 {
		edges.AddAll(dst, &sdo.Geometry{Elements: surface.Elements, XY: surface.XY})
		return
	}
	form := o.curves.lineOutline(distance)
	switch alone := len(points) == 0; {
	case alone && lines.IsEmpty() && o.addAreaAtOnce(dst, surface, distance):
	case alone && surface.IsEmpty() && !lines.IsEmpty() &&
		len(lines.XY) == int(lines.Elements[len(lines.Elements)-1].N) && o.addBandAtOnce(dst, o.thinned(lines.XY), &form):
	default:
		var pieces []polygon
		if !surface.IsEmpty() {
			pieces = o.areaBuffer(surface, distance)
		}
		pieces = o.appendBands(pieces, lines, form)
		for _, p := range points {
			pieces = o.appendBand(pieces, []sdo.Point{p}, form)
		}
		if !alone || !lines.IsEmpty() {
			pieces = o.unite(pieces)
		}
		o.addPolygons(dst, pieces)
	}
}

func (f *offsets) lineOutline(distance float64) outline {
	form := outline{joins: [2]Join{f.Join, f.Join}, drawn: [2]bool{true, true}, ends: [2]End{f.End, f.End}}
	if f.Side != BothSides {
		onLeft := f.Side == LeftSide == (distance > 0)
		form.drawn, form.ends = [2]bool{onLeft, !onLeft}, [2]End{FlatEnd, FlatEnd}
	}
	return form
}

// shoreOutline is for a band along a ring that has its area on the left. On the side that
// does not show, a mitre could come out through a thin area.
func (f *offsets) shoreOutline(distance float64) outline {
	form := outline{joins: [2]Join{f.Join, f.Join}, drawn: [2]bool{true, true}}
	if f.Join == MitredJoin {
		form.joins[shownSide(-distance)] = BevelledJoin
	}
	return form
}

func shownSide(distance float64) int {
	if distance > 0 {
		return right
	}
	return left
}

// thinned returns a path, in o.points, without the vertices that are too near the one
// before for the direction between them to mean anything. On the ground it divides long
// edges, whose offsets bend.
func (o *Overlay) thinned(path []sdo.Point) []sdo.Point {
	o.watch.Spend(len(path))
	c, end := &o.curves, path[len(path)-1]
	least, longest := 1e-6*c.distance, math.Inf(1)
	if c.metric != nil {
		c.moveTo(path[0])
		least, longest = 1e-4*c.distance/c.frame.Scale(), c.metric.LongestEdge()
	}
	box := sdo.BoxOf(path)
	rounding := 16 * (edges.Resolution(box) + least*1e6*0x1p-52)
	least = max(min(least, 1e-4*max(box.MaxX-box.MinX, box.MaxY-box.MinY)), rounding)
	kept := append(o.points[:0], path[0])
	for _, p := range path[1:] {
		last := kept[len(kept)-1]
		length := max(math.Abs(p.X-last.X), math.Abs(p.Y-last.Y))
		if length <= least {
			continue
		}
		for piece, pieces := 1.0, math.Ceil(length/longest); piece < pieces; piece++ {
			kept = append(kept, edges.Between(last, p, piece/pieces))
		}
		kept = append(kept, p)
	}
	if last := len(kept) - 1; last > 0 && kept[last-1] != end {
		kept[last] = end
	}
	o.points = kept
	return kept
}

// curveCrossingLimit is how many crossings among offset curves show that it is quicker to divide them.
func (o *Overlay) curveCrossingLimit() int { return 4 * o.crossingLimit() }

// addAreaAtOnce draws one curve beside each ring. It gives up if they are too tangled.
func (o *Overlay) addAreaAtOnce(dst *sdo.Geometry, a *area, distance float64) bool {
	o.arrangement.Reset(&o.watch)
	for _, r := range a.rings {
		whole := a.XY[r.from:r.to]
		ring, side := o.thinned(whole), shownSide(distance*float64(r.sense))
		if len(ring) < 3 || o.isFolded(ring, whole) {
			return false
		}
		form := outline{joins: [2]Join{o.curves.Join, o.curves.Join}, closed: true}
		form.drawn[side] = true
		if !o.curves.draw(ring, form) {
			return false
		}
		o.arrangement.AddRing(o.curves.curves[side], r.sense)
	}
	return o.arrangement.FillWithin(dst, arrangement.Positive, o.curveCrossingLimit())
}

// isFolded reports whether thinning has turned some needle of a ring inside out. A curve on one side
// would take its tip for the end of a crack, and draw no arc there.
func (o *Overlay) isFolded(thinned, whole []sdo.Point) bool {
	if slices.Equal(thinned, whole) {
		return false
	}
	ring := sdo.Geometry{Elements: []sdo.Element{{Kind: sdo.KindPolygon, N: uint32(len(thinned))}}, XY: thinned}
	problem, err := o.checker.Check(&ring)
	edges.Stop(err)
	return problem.Reason != "" || edges.CounterClockwise(thinned) != edges.CounterClockwise(whole)
}

// areaBuffer returns an area with, or without, the bands along its rings.
func (o *Overlay) areaBuffer(a *area, distance float64) []polygon {
	var bands []polygon
	for _, r := range a.rings {
		ring := slices.Clone(o.thinned(a.XY[r.from:r.to]))
		if r.sense < 0 {
			slices.Reverse(ring)
		}
		if o.curves.Join == RoundJoin {
			ring = o.bridged(ring, shownSide(distance))
		}
		bands = o.appendBand(bands, ring, o.curves.shoreOutline(distance))
	}
	if len(a.rings) > 1 {
		bands = o.unite(bands)
	}
	o.arrangement.Reset(&o.watch)
	o.arrangement.AddAreas(&a.Geometry, 1)
	for i := range bands {
		o.arrangement.AddAreas(&bands[i].Geometry, int64(math.Copysign(1, distance)))
	}
	result, _ := o.filled(nil, arrangement.Positive, arrangement.Unlimited)
	return result
}

func (o *Overlay) appendBands(list []polygon, lines *sdo.Geometry, form outline) []polygon {
	for _, line := range lines.Paths() {
		list = o.appendLineBand(list, line, form)
	}
	return list
}

// appendLineBand appends polygons that together are the buffer of a line.
func (o *Overlay) appendLineBand(list []polygon, line []sdo.Point, form outline) []polygon {
	path := slices.Clone(o.thinned(line))
	if !form.isRound(path) || len(path) < worthSharing {
		return o.appendBand(list, path, form)
	}
	sides := [2][]sdo.Point{o.bridged(slices.Clone(path), left), o.bridged(slices.Clone(path), right)}
	if len(sides[left])+len(sides[right]) > len(path)/2 {
		return o.appendBand(list, path, form)
	}
	return o.appendBand(o.appendBand(list, sides[left], form), sides[right], form)
}

// isRound reports whether the buffer of a path is all that lies within the distance.
func (form *outline) isRound(path []sdo.Point) bool {
	return form.joins == [2]Join{} && form.drawn == [2]bool{true, true} && (isLoop(path, *form) || form.ends == [2]End{})
}

// bridged closes, in place, the inlets on one side of a path that are far narrower than the
// distance. That moves a round buffer out by at most narrow²/8 of the distance, 0.02%.
func (o *Overlay) bridged(path []sdo.Point, side int) []sdo.Point {
	const narrow = 0.04
	c, kept := &o.curves, 1
	for _, p := range path[1:] {
		o.watch.Spend(1)
		c.moveTo(p)
		for kept > 1 && p != path[kept-2] && planar.Orient(path[kept-2], path[kept-1], p) != 2*side-1 &&
			c.direction(path[kept-2], p).length < narrow*c.distance {
			kept--
		}
		path[kept] = p
		kept++
	}
	return path[:kept]
}

// appendBand appends the buffer of a thinned path.
func (o *Overlay) appendBand(list []polygon, path []sdo.Point, form outline) []polygon {
	return append(list, o.band(path, form, tasksPerCore*parallel.Workers())...)
}

// band divides a tangled path into halves that share a segment, and unites their bands.
// Most of what would cross is gone before the halves meet, so the time grows as n log n.
func (o *Overlay) band(path []sdo.Point, form outline, tasks int) []polygon {
	var g sdo.Geometry
	if o.addBandAtOnce(&g, path, &form) {
		return appendPolygons(nil, &g, true)
	}
	forms := [2]outline{form, form}
	forms[0].ends[1], forms[1].ends[0] = FlatEnd, FlatEnd
	if isLoop(path, form) {
		path = append(slices.Clip(path), path[1])
		forms[0].ends[0], forms[1].ends[1] = FlatEnd, FlatEnd
	}
	forms[0].open, forms[1].open = true, true
	middle := len(path) / 2
	halves := [2][]sdo.Point{path[:middle+1], path[middle-1:]}
	if len(path) < 2*worthSharing {
		tasks = 1
	}
	return o.merge(o.both(tasks, func(o *Overlay, half, tasks int) []polygon {
		return o.band(halves[half], forms[half], tasks)
	}))
}

// isLoop reports whether a path has a join where it closes, in place of two ends.
func isLoop(path []sdo.Point, form outline) bool {
	return !form.open && len(path) > 3 && path[0] == path[len(path)-1]
}

// addBandAtOnce gives up if the curves of a thinned path are too tangled, and notes in
// the outline if that was because the path comes back on itself.
func (o *Overlay) addBandAtOnce(dst *sdo.Geometry, path []sdo.Point, form *outline) bool {
	const indivisible = 6
	c, drawn := &o.curves, *form
	o.watch.Spend(len(path))
	o.arrangement.Reset(&o.watch)
	drawn.closed = isLoop(path, drawn)
	switch {
	case len(path) == 1:
		o.arrangement.AddRing(c.point(path[0]), 1)
	case !c.draw(path, drawn):
		return false
	case drawn.closed:
		o.arrangement.AddRing(c.curves[left], -1)
		fallthrough
	default:
		o.arrangement.AddRing(c.curves[right], 1)
	}
	limit := o.curveCrossingLimit()
	if len(path) <= indivisible {
		limit = arrangement.Unlimited
	}
	done := o.arrangement.FillWithin(dst, arrangement.Positive, limit)
	form.heaped = form.heaped || !done
	return done
}
