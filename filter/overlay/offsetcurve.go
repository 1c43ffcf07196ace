package overlay

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// OffsetCurve sets dst to the lines that run beside those of g, at a distance to their left
// or, if it is negative, to their right. They are the stretches of the raw offset curve that
// lie on the border of the buffer, so loops are left out. Only the style's joins count.
func (o *Overlay) OffsetCurve(dst, g *sdo.Geometry, distance float64, style Style) (err error) {
	defer edges.Catch(&err)
	o.begin(dst)
	style.End, style.Side = RoundEnd, BothSides
	var buffer sdo.Geometry
	for line := range g.Parts() {
		if line.Kind() != sdo.KindLineString {
			return fmt.Errorf("an offset curve is that of a line, not of a %s", line.Kind())
		}
		if distance == 0 {
			dst.AddPath(sdo.KindLineString, line.XY...)
			continue
		}
		if err := o.Buffer(&buffer, &line, math.Abs(distance), style); err != nil {
			return err
		}
		if path := o.thinned(line.XY); len(path) > 1 {
			o.addAlong(dst, &buffer, o.curves.beside(path, shownSide(-distance)), distance)
		}
	}
	edges.Finish(dst, sdo.KindLineString, false)
	return nil
}

// beside returns the raw offset curve on one side of a path.
func (c *offsetter) beside(path []sdo.Point, side int) []sdo.Point {
	c.curves = [2][]sdo.Point{}
	form := outline{joins: [2]Join{c.Join, c.Join}, drawn: [2]bool{true, true}}
	last := len(path) - 1
	end := func(at, from, to int) {
		c.moveTo(path[at])
		c.add(side, times(leftOf(c.direction(path[from], path[to]).unit), float64(1-2*side)))
	}
	end(0, 0, 1)
	for i := 1; i < last; i++ {
		c.corner(path[i-1], path[i], path[i+1], &form, false)
	}
	end(last, last-1, last)
	return c.curves[side]
}

// addAlong adds the stretches of a buffer's border that lie on a raw curve, in its order.
func (o *Overlay) addAlong(dst, buffer *sdo.Geometry, raw []sdo.Point, distance float64) {
	type piece struct {
		from, to sdo.Point
		place    float64
	}
	var pieces []piece
	var tree segments.Tree
	edges.BuildTree(&tree, &sdo.Geometry{Elements: []sdo.Element{{Kind: sdo.KindLineString, N: uint32(len(raw))}}, XY: raw})
	reach := max(1e-4*math.Abs(distance), 16*edges.Resolution(tree.Box))
	for _, ring := range buffer.Paths() {
		for i, q := range ring[1:] {
			p := ring[i]
			if distance > 0 { // a ring has the line on its left
				p, q = q, p
			}
			o.found = tree.Search(o.found, edges.Around(p, reach))
			o.watch.Spend(1 + len(o.found))
			for _, s := range o.found {
				a, b := tree.Ends(s)
				if max(edges.Distance(a, b, p), edges.Distance(a, b, q)) <= reach && edges.Along(a, b, p) < edges.Along(a, b, q) {
					pieces = append(pieces, piece{p, q, float64(s.At) + edges.Along(a, b, p)})
					break
				}
			}
		}
	}
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Compare(a.place, b.place) })
	for i, piece := range pieces {
		if i == 0 || pieces[i-1].to != piece.from {
			dst.AddPath(sdo.KindLineString, piece.from)
		}
		edges.AddVertex(dst, &nothing, piece.to, 0, 0)
	}
}
