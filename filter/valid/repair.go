package valid

import (
	"slices"

	"cartouche/filter/internal/arrangement"
	"cartouche/filter/internal/edges"
	"cartouche/sdo"
)

// Repair returns g itself if it is valid. Otherwise it returns a valid geometry
// for the points that package filter takes g to hold: each polygon is filled by
// the even-odd rule, so a bow tie keeps both lobes, and overlapping polygons
// are united. Spikes go. A polygon with no area at all becomes a line, and a
// line with no length a point. Z and M are kept, and interpolated at new vertices.
func Repair(g *sdo.Geometry) sdo.Geometry {
	c := checkers.Get().(*Checker)
	defer checkers.Put(c)
	return *c.repair(new(sdo.Geometry), g)
}

// Repair is the function Repair. It returns g if that is valid, and else dst, in whose
// memory it builds the result.
func (c *Checker) Repair(dst, g *sdo.Geometry) (_ *sdo.Geometry, err error) {
	defer edges.Catch(&err)
	return c.repair(dst, g), nil
}

func (c *Checker) repair(dst, g *sdo.Geometry) *sdo.Geometry {
	if c.check(g).Reason == "" {
		return g
	}
	dst.Reset()
	c.filled.Reset()
	closeAndClean(&c.clean, g)
	polygons := 0
	edges.Polygons(&c.clean, func(polygon sdo.Geometry) {
		c.arrangement.Reset(&c.watch)
		for _, ring := range polygon.Paths() {
			c.arrangement.AddRing(ring, 1)
		}
		before := len(c.filled.XY)
		c.arrangement.Fill(&c.filled, arrangement.Odd)
		if len(c.filled.XY) == before {
			addLine(dst, &polygon, 0, int(polygon.Elements[0].N))
		}
		polygons++
	})
	from := 0
	for kind, xy := range c.clean.Paths() {
		if !kind.IsRing() {
			addLine(dst, &c.clean, from, from+len(xy))
		}
		from += len(xy)
	}
	first := len(dst.XY)
	if polygons > 1 {
		c.arrangement.Reset(&c.watch)
		c.arrangement.AddAreas(&c.filled, 1)
		c.arrangement.Fill(dst, arrangement.Positive)
	} else {
		edges.AddAll(dst, &c.filled)
	}
	c.drape.Watch = &c.watch
	c.drape.FromEdges(dst, first, &c.clean, nil)
	edges.Finish(dst, g.Kind(), g.Kind().IsGroup())
	return dst
}

// closeAndClean sets clean to the paths of g, without vertices that are no place
// and with every ring closed. A hole that has no shell becomes one.
func closeAndClean(clean, g *sdo.Geometry) {
	clean.Reset()
	from, hasShell := 0, false
	for _, e := range g.Elements {
		hasShell = hasShell && e.Kind == sdo.KindHole
		if e.Kind.IsGroup() {
			continue
		}
		to := from + int(e.N)
		if first := from + slices.IndexFunc(g.XY[from:to], finite); first >= from {
			if e.Kind == sdo.KindHole && !hasShell {
				e.Kind = sdo.KindPolygon
			}
			hasShell = true
			clean.AddPath(e.Kind)
			for i := first; i < to; i++ {
				if finite(g.XY[i]) {
					edges.AddVertex(clean, g, g.XY[i], i, 0)
				}
			}
			if e.Kind.IsRing() && clean.XY[len(clean.XY)-1] != g.XY[first] {
				edges.AddVertex(clean, g, g.XY[first], first, 0)
			}
		}
		from = to
	}
}

// addLine adds a line or, if it has no length, a point.
func addLine(dst, src *sdo.Geometry, from, to int) {
	if box := sdo.BoxOf(src.XY[from:to]); box.MinX == box.MaxX && box.MinY == box.MaxY {
		edges.AddRange(dst, src, sdo.KindPoint, from, from+1)
	} else {
		edges.AddRange(dst, src, sdo.KindLineString, from, to)
	}
}
