package planner

import (
	"slices"

	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
)

const (
	// fewRows is the size up to which a side is sooner compared with every row than indexed.
	fewRows = 10
	// rangeShare is a guess at the share of all pairs whose ranges meet.
	rangeShare = 0.01
	// maxCoordinate is within the range of an index's 32 bits.
	maxCoordinate = 1e30
)

// bound is an inequality of a value of each side.
type bound struct{ left, right *expr.Node }

// rangesOf returns a method for conditions such as t BETWEEN a.start AND a.end, or nil. Where
// l1 <= r1 and l2 >= r2, the range from l1 to l2 meets that from r1 to r2. So two such ranges make
// a box of each side, and a join by place finds the boxes that meet.
func (p *Planner) rangesOf(pr pair) *method {
	if min(pr.left.rows, pr.right.rows) <= fewRows {
		return nil
	}
	below, above := p.boundsOf(pr)
	var axes [][2]bound
	for _, sharing := range []bool{true, false} {
		below = slices.DeleteFunc(below, func(a bound) bool {
			i := slices.IndexFunc(above, func(b bound) bool { return !sharing || a.left.Equal(b.left) || a.right.Equal(b.right) })
			if i >= 0 {
				axes, above = append(axes, [2]bound{a, above[i]}), slices.Delete(above, i, i+1)
			}
			return i >= 0
		})
	}
	if axes == nil {
		return nil
	}
	zero := bound{logical.Constant(0), logical.Constant(0)}
	axes = append(axes, [2]bound{zero, zero})
	x, y := axes[0], axes[1]
	t := spatialTest{a: box(x[0].left, y[0].left, x[1].left, y[1].left), b: box(x[0].right, y[0].right, x[1].right, y[1].right)}
	t.boxes, t.planar = true, true
	rows := max(matched(pr.left, pr.right), pr.left.rows*pr.right.rows*rangeShare)
	return &method{place: &t, rows: rows, cost: 2*rows + unindexedCost*(pr.left.rows+pr.right.rows)}
}

// boundsOf returns, as coordinates, the values of the left side that are below one of the right, and those above one.
func (p *Planner) boundsOf(pr pair) (below, above []bound) {
	for _, n := range pr.conditions {
		for _, c := range inequalities(n) {
			isBelow := pr.left.gives(c.low) && pr.right.gives(c.high)
			if logical.HasSubquery(n) || !isBelow && !(pr.right.gives(c.low) && pr.left.gives(c.high)) {
				continue
			}
			a, b := p.typeOf(c.low), p.typeOf(c.high)
			numbers := a.IsNumber() && b.IsNumber()
			times := a.IsTime() && b.IsTime() && (a.Type == sdo.Instant) == (b.Type == sdo.Instant)
			switch low, high := coordinate(c.low, times), coordinate(c.high, times); {
			case !numbers && !times:
			case isBelow:
				below = append(below, bound{low, high})
			default:
				above = append(above, bound{high, low})
			}
		}
	}
	return below, above
}

// coordinate turns numbers or times into ones that an index can hold, and never reverses their order.
func coordinate(n *expr.Node, isTime bool) *expr.Node {
	if isTime {
		n = expr.Call("date_part", logical.Constant("epoch"), n)
	}
	n = expr.Cast(n, realType)
	least, most := logical.Constant(-maxCoordinate), logical.Constant(maxCoordinate)
	return expr.Call("case", expr.Call("<", n, least), least, expr.Call(">", n, most), most, n)
}

// box returns a geometry whose bounding box has two corners.
func box(x1, y1, x2, y2 *expr.Node) *expr.Node {
	from, to := expr.Call("st_point", x1, y1), expr.Call("st_point", x2, y2)
	if from.Equal(to) {
		return from
	}
	return expr.Call("st_makeline", from, to)
}
