package ground

import "cartouche/sdo"

// band is a distance as a point's chart shows it: what is nearer than inner on
// the chart is within it on the ground, and what is beyond outer is not.
type band struct {
	*chart
	at           sdo.Point
	inner, outer float64 // squared
	shape        *Shape
	unsure       bool // an edge lies between the two
}

// pointWithin settles Within for a point from the chart alone, as it nearly
// always can in a join. If not, sure is false.
func (m *Measurer) pointWithin(point, other *Shape, distance float64) (within, sure bool) {
	box := &other.tree.Box
	m.focus(&point.tree.Box)
	c, far := &m.chart, (distance+m.tolerance)/(1-greatestSlack)
	if m.Planar() || far > c.reach || m.period > 0 && box.MaxX-box.MinX > m.period/2 {
		return false, false
	}
	slack := c.slack(far)
	// Both are a little more cautious than dividing by 1 ± slack.
	inner, outer := greater(0, distance-m.tolerance)*(1-slack), (distance+m.tolerance)*(1+1.5*slack)
	b := band{chart: c, at: point.geometry.XY[0], inner: inner * inner, outer: outer * outer, shape: other}
	b.at.X -= turns(&m.probe, box, m.period)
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
