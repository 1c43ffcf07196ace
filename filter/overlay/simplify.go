package overlay

import (
	"cartouche/filter/internal/edges"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

// Simplify sets dst to g without the vertices that the method of Douglas and
// Peucker finds within a tolerance of what remains. The result is valid. No part
// vanishes, since a ring keeps a triangle at least. Neighbours that share a
// border may keep different vertices of it.
func (o *Overlay) Simplify(dst, g *sdo.Geometry, tolerance float64) {
	o.simplify(dst, g, g.XY, tolerance)
}

// simplify measures among places, which stand for the vertices of g.
func (o *Overlay) simplify(dst, g *sdo.Geometry, places []sdo.Point, tolerance float64) {
	dst.Reset()
	from := 0
	for _, e := range g.Elements {
		if e.Kind.IsGroup() {
			dst.AddGroup(e.Kind, int(e.N))
			continue
		}
		dst.AddPath(e.Kind)
		o.choose(places[from:from+int(e.N)], tolerance)
		for _, keep := range o.keep {
			if keep {
				edges.AddVertex(dst, g, g.XY[from], from, 0)
			}
			from++
		}
	}
	dst.SetDims(g.Dims())
	*dst = valid.Repair(dst)
}

// choose marks in o.keep the vertices of a path that stay.
func (o *Overlay) choose(xy []sdo.Point, tolerance float64) {
	if o.keep = append(o.keep[:0], make([]bool, len(xy))...); len(xy) == 0 {
		return
	}
	last := len(xy) - 1
	o.keep[0], o.keep[last] = true, true
	farthest := func(from, to int, a, b sdo.Point) (at int, most float64) {
		for i := from + 1; i < to; i++ {
			if d := edges.Distance(a, b, xy[i]); d > most {
				at, most = i, d
			}
		}
		return at, most
	}
	o.spans = append(o.spans[:0], [2]int{0, last})
	if xy[0] == xy[last] {
		i, _ := farthest(0, last, xy[0], xy[0])
		j, _ := farthest(0, last, xy[0], xy[i])
		o.keep[i], o.keep[j] = true, true
		i, j = min(i, j), max(i, j)
		o.spans = append(o.spans[:0], [2]int{0, i}, [2]int{i, j}, [2]int{j, last})
	}
	for len(o.spans) > 0 {
		span := o.spans[len(o.spans)-1]
		o.spans = o.spans[:len(o.spans)-1]
		if at, d := farthest(span[0], span[1], xy[span[0]], xy[span[1]]); d > max(tolerance, 0) {
			o.keep[at] = true
			o.spans = append(o.spans, [2]int{span[0], at}, [2]int{at, span[1]})
		}
	}
}
