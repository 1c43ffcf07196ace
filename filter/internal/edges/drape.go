package edges

import (
	"math"

	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// Drape gives vertices the Z and M of a source geometry. The zero value is ready.
type Drape struct {
	Watch *Watch
	tree  segments.Tree
	found []segments.Segment
}

// FromEdges gives the vertices of dst, from the one numbered first on, the values of
// the edges of src that they lie on. It keeps values that dst already has, and leaves
// NaN where there is no such edge. The tree is that of src, or nil.
func (d *Drape) FromEdges(dst *sdo.Geometry, first int, src *sdo.Geometry, tree *segments.Tree) {
	if len(src.Z)+len(src.M) == 0 {
		return
	}
	if tree == nil {
		tree = &d.tree
		BuildTree(tree, src)
	}
	reach := 1024 * Resolution(tree.Box) // for the rounding of crossings
	d.fill(dst, first, src, func(p sdo.Point, values []float64) float64 {
		value, least := math.NaN(), reach
		d.found = tree.Search(d.found, Around(p, reach))
		for _, s := range d.found {
			a, b := tree.Ends(s)
			if distance := Distance(a, b, p); distance < least || distance == least && math.IsNaN(value) {
				value, least = ordinate(values, int(s.At), Along(a, b, p)), distance
			}
		}
		return value
	})
}

// FromAreas does the like for vertices inside src, which is valid polygons. It
// interpolates between the nearest edges to the west and the east, which is exact for
// a polygon that lies in a plane.
func (d *Drape) FromAreas(dst *sdo.Geometry, first int, src *sdo.Geometry, tree *segments.Tree) {
	d.fill(dst, first, src, func(p sdo.Point, values []float64) float64 {
		west, east := math.Inf(-1), math.Inf(1)
		atWest, atEast := math.NaN(), math.NaN()
		for reach := (tree.Box.MaxX - tree.Box.MinX) / 256; ; reach *= 16 {
			d.found = tree.Search(d.found, sdo.Box{MinX: p.X - reach, MinY: p.Y, MaxX: p.X + reach, MaxY: p.Y})
			for _, s := range d.found {
				a, b := tree.Ends(s)
				if a.Y == b.Y {
					continue
				}
				part := (p.Y - a.Y) / (b.Y - a.Y)
				switch x := Between(a, b, part).X; {
				case x <= p.X && x > west:
					west, atWest = x, ordinate(values, int(s.At), part)
				case x > p.X && x < east:
					east, atEast = x, ordinate(values, int(s.At), part)
				}
			}
			if p.X-west <= reach && east-p.X <= reach || !(reach > 0 && reach < tree.Box.MaxX-tree.Box.MinX) {
				return atWest + (atEast-atWest)*(p.X-west)/(east-west)
			}
		}
	})
}

func (d *Drape) fill(dst *sdo.Geometry, first int, src *sdo.Geometry, find func(sdo.Point, []float64) float64) {
	for _, o := range [...]struct{ to, from *[]float64 }{{&dst.Z, &src.Z}, {&dst.M, &src.M}} {
		if len(*o.from) == 0 || first == len(dst.XY) {
			continue
		}
		values := pad(*o.to, len(dst.XY))
		for v := first; v < len(values); v++ {
			if math.IsNaN(values[v]) {
				d.Watch.Spend(1)
				values[v] = find(dst.XY[v], *o.from)
			}
		}
		*o.to = values
	}
}
