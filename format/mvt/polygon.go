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

// mend makes a multi-polygon on the grid valid, and winds it. Clipping leaves
// edges that run back along the border, and rounding makes rings touch and cross.
func (d *drawing) mend(areas *sdo.Geometry) {
	if len(areas.Elements) > 2 || !isConvex(areas.XY) {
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
			if hasShell = stays; stays {
				dst.Elements[0].N++
			}
		}
		if stays && hasShell {
			dst.AddPath(kind, ring...)
		}
	}
}

// isConvex reports whether a closed ring on the grid turns one way, once round.
// That settles most small polygons far sooner than a full check.
func isConvex(ring []sdo.Point) bool {
	var left, right bool
	var reversals int
	last := len(ring) - 1
	x, y := ring[last].X-ring[last-1].X, ring[last].Y-ring[last-1].Y
	heading := x
	for i := range last {
		nextX, nextY := ring[i+1].X-ring[i].X, ring[i+1].Y-ring[i].Y
		turn := x*nextY - y*nextX
		if turn == 0 && x*nextX+y*nextY <= 0 {
			return false
		}
		if nextX != 0 {
			if nextX*heading <= 0 {
				reversals++
			}
			heading = nextX
		}
		left, right, x, y = left || turn > 0, right || turn < 0, nextX, nextY
	}
	return left != right && reversals <= 3
}
