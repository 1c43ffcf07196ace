package mvt

import (
	"slices"

	"cartouche/filter/valid"
	"cartouche/internal/planar"
	"cartouche/sdo"
	"github.com/paulmach/orb"
	"github.com/paulmach/orb/clip"
)

// addRing adds the part of a ring that is in the tile, and reports whether there is any.
func (d *drawing) addRing(kind sdo.Kind, ring []sdo.Point, whole bool) bool {
	if !d.seen[2] {
		if i := slices.IndexFunc(ring, d.box.Holds); i >= 0 {
			d.visible[2], d.seen[2] = snap(d.place(ring[i])), true
		}
	}
	if ring[0] != ring[len(ring)-1] { // WKT can leave a ring open
		d.piece = append(append(d.piece[:0], ring...), ring[0])
		ring = d.piece
	}
	if !whole {
		bound := orb.Bound{Min: orb.Point{d.box.MinX, d.box.MinY}, Max: orb.Point{d.box.MaxX, d.box.MaxY}}
		d.piece = fromOrb(d.piece, clip.Ring(bound, d.toOrb(ring)))
		ring = d.piece
	}
	return len(ring) > 0 && d.addPath(kind, ring)
}

// mendings is how often polygons are repaired. A repair's new vertices go on the
// grid too, which now and then makes another crossing.
const mendings = 8

// crumb is the width, half a pixel, up to which a polygon is not worth repair.
const crumb = 4

// mend makes a multi-polygon on the grid valid, and winds it. Clipping leaves
// edges that run back along the border, and rounding makes rings touch and cross.
func (d *drawing) mend(areas *sdo.Geometry) {
	if len(areas.Elements) > 2 || !isPlainlySimple(areas.XY) {
		if box := sdo.BoxOf(areas.XY); d.seen[2] && max(box.MaxX-box.MinX, box.MaxY-box.MinY) <= crumb {
			areas.Reset() // a speck will do
			return
		}
		for range mendings {
			if _, ok := valid.Check(areas); ok {
				break
			}
			repaired := valid.Repair(areas)
			setOnGrid(areas, &repaired)
		}
	}
	// With y running down, the area of an outer ring must come out positive.
	for kind, ring := range areas.Paths() {
		if planar.RingArea(ring) > 0 != (kind == sdo.KindPolygon) {
			slices.Reverse(ring)
		}
	}
}

// setOnGrid makes dst a multi-polygon of the rings of src that keep an area on the grid.
func setOnGrid(dst, src *sdo.Geometry) {
	dst.Reset()
	dst.AddGroup(sdo.KindMultiPolygon, 0)
	hasShell := false
	for kind, ring := range src.Paths() {
		for i, p := range ring {
			ring[i] = snap(p)
		}
		ring = slices.Compact(ring)
		stays := kind.IsRing() && planar.RingArea(ring) != 0
		if kind != sdo.KindHole {
			hasShell = stays
			if stays {
				dst.Elements[0].N++
			}
		}
		if stays && hasShell {
			dst.AddPath(kind, ring...)
		}
	}
}

// isPlainlySimple reports whether a short closed ring on the grid is sure not to
// touch itself. That settles most buildings far sooner than a full check.
func isPlainlySimple(ring []sdo.Point) bool {
	const short = 12
	edges := len(ring) - 1
	if edges > short {
		return false
	}
	// Whole numbers this small multiply exactly.
	side := func(a, b, p sdo.Point) float64 { return (b.X-a.X)*(p.Y-a.Y) - (b.Y-a.Y)*(p.X-a.X) }
	for i, before := 0, ring[edges-1]; i < edges; i, before = i+1, ring[i] {
		a, b := ring[i], ring[i+1]
		if side(before, a, b) == 0 && (a.X-before.X)*(b.X-a.X)+(a.Y-before.Y)*(b.Y-a.Y) <= 0 {
			return false // it doubles back
		}
		for j := i + 2; j < min(edges, i+edges-1); j++ {
			if c, d := ring[j], ring[j+1]; side(a, b, c)*side(a, b, d) <= 0 && side(c, d, a)*side(c, d, b) <= 0 {
				return false
			}
		}
	}
	return true
}
