package ground

import "cartouche/sdo"

// band is a distance as the chart of a small shape shows it, from one of that shape's vertices. What
// is nearer than inner on the chart is within the distance of the shape, and what is beyond outer is not.
type band struct {
	*chart
	at           sdo.Point
	inner, outer float64 // squared
	shape        *Shape
	unsure       bool // an edge lies between the two
}

// smallWithin settles Within from one vertex of the smaller shape and the chart alone, as it nearly
// always can in a join. If not, sure is false.
func (m *Measurer) smallWithin(small, other *Shape, distance float64) (within, sure bool) {
	own, box := &small.tree.Box, &other.tree.Box
	m.focus(own)
	c, at, tolerance := &m.chart, small.tree.XY[0], m.tolerance
	if m.Planar() { // a margin for rounding, within which the full search decides
		if own.Union(*box).Excess() != 0 || distance > 1e60 {
			return false, false
		}
		tolerance = 1e-12 * (distance + size(*box))
	}
	far := (distance + tolerance) / (1 - greatestSlack)
	if far > c.reach || m.period > 0 && box.MaxX-box.MinX+own.MaxX-own.MinX > m.period/2 {
		return false, false
	}
	slack := c.slack(far)
	radius := norm(greater(at.X-own.MinX, own.MaxX-at.X)*c.x, greater(at.Y-own.MinY, own.MaxY-at.Y)*c.y)
	// Both are a little more cautious than dividing by 1 ± slack.
	inner, outer := greater(0, distance-tolerance)*(1-slack), (distance+tolerance)*(1+1.5*slack)+radius
	b := band{chart: c, at: at, inner: inner * inner, outer: outer * outer, shape: other}
	b.at.X -= turns(own, box, m.period)
	if b.reaches() {
		return true, true
	}
	return false, !b.unsure && (other.dimension < 2 || !box.Holds(b.at))
}

// reaches reports whether an edge is surely within the distance.
func (b *band) reaches() bool {
	tree := &b.shape.tree
	for i := 0; i < len(tree.Nodes); {
		n := &tree.Nodes[i]
		x := greater(greater(n.Box.MinX-b.at.X, b.at.X-n.Box.MaxX), 0) * b.x
		y := greater(greater(n.Box.MinY-b.at.Y, b.at.Y-n.Box.MaxY), 0) * b.y
		if x*x+y*y > b.outer {
			i = int(n.Next)
			continue
		}
		i++
		if n.Vertices == 0 {
			continue
		}
		square := b.toPath(b.at, tree.Run(n), 0)
		if square < b.inner {
			return true
		}
		b.unsure = b.unsure || !(square > b.outer)
	}
	return false
}
