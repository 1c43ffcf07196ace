package filter

import (
	"math"
	"slices"

	"cartouche/filter/internal/segments"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// star is the neighbourhood of one site: the segments that leave it, and the
// sectors between them. Which sectors a polygon fills is found by counting
// along a ray, never from the way its rings wind, so invalid polygons need no
// other treatment than valid ones.
type star struct {
	spokes []spoke
	shapes [2]starShape
}

// spoke leaves the site in the direction of a segment.
type spoke struct {
	from, to sdo.Point
	owner    int32
	shape    uint8
	half     int8 // 0 for an angle in (0°, 180°], 1 for one in (180°, 360°]
}

// starShape is what one shape has at the site.
type starShape struct {
	// polygons are those that fill the current sector. At first that is the one
	// just above the direction +X.
	polygons []int32
	present  bool // a segment or point is at the site
	oddEnds  bool // an odd number of lines end there
	// ringIn tells, after sweep, in which parts of the other shape a ring
	// leaves the site, clear of that shape's segments.
	ringIn [3]bool
}

func (st *star) reset() {
	st.spokes = st.spokes[:0]
	for i := range st.shapes {
		st.shapes[i] = starShape{polygons: st.shapes[i].polygons[:0]}
	}
}

func (ss *starShape) toggle(polygon int32) {
	last := len(ss.polygons) - 1
	for i := last; i >= 0; i-- {
		if ss.polygons[i] == polygon {
			ss.polygons[i] = ss.polygons[last]
			ss.polygons = ss.polygons[:last]
			return
		}
	}
	ss.polygons = append(ss.polygons, polygon)
}

// gather adds what s has at the site, as the first (0) or second (1) shape.
func (st *star) gather(shape int, s *Shape, at *site) {
	ss, ray := &st.shapes[shape], at.box
	if s.dimension == 2 {
		ray.MaxX = math.Inf(1)
	}
	for i := 0; i < len(s.tree.Nodes); {
		n := &s.tree.Nodes[i]
		if !n.Box.Intersects(ray) {
			i = int(n.Next)
			continue
		}
		i++
		if n.Vertices == 0 {
			continue
		}
		run := s.tree.Run(n)
		start, end := run[0], run[len(run)-1]
		odd := false
		if n.Box.MinX > at.box.MaxX {
			odd = n.Owner >= 0 && at.compareY(start.Y) > 0 != (at.compareY(end.Y) > 0)
		} else {
			for k := 1; k < len(run); k++ {
				if a, b := run[k-1], run[k]; !segments.Beside(a, b, &ray) && a != b {
					odd = odd != st.addSegment(shape, n.Owner, a, b, at)
				}
			}
		}
		switch n.Owner {
		case ownerPoint:
			ss.present = ss.present || at.is(start)
		case ownerLine:
			ss.oddEnds = ss.oddEnds != (n.First && at.is(start)) != (n.Last && at.is(end))
		default:
			if odd {
				ss.toggle(n.Owner)
			}
		}
	}
}

// addSegment adds the spokes of a segment that touches the site. For any other
// it reports whether it crosses the ray towards +X, by the rule of planar.Ray.
func (st *star) addSegment(shape int, owner int32, a, b sdo.Point, at *site) (crosses bool) {
	ya, yb := at.compareY(a.Y), at.compareY(b.Y)
	crosses = ya > 0 != (yb > 0)
	if ya*yb > 0 || a.X > at.box.MaxX && b.X > at.box.MaxX {
		return crosses
	}
	if ya == 0 && yb == 0 {
		if at.compareX(a.X)*at.compareX(b.X) > 0 {
			return false
		}
	} else if side := at.side(a, b); side != 0 {
		return crosses && side > 0 == (yb > 0)
	}
	st.shapes[shape].present = true
	if !at.is(b) {
		st.addSpoke(shape, owner, a, b)
	}
	if !at.is(a) {
		st.addSpoke(shape, owner, b, a)
	}
	return false
}

func (st *star) addSpoke(shape int, owner int32, from, to sdo.Point) {
	sp := spoke{from: from, to: to, owner: owner, shape: uint8(shape)}
	if to.Y < from.Y || to.Y == from.Y && to.X > from.X {
		sp.half = 1
	}
	st.spokes = append(st.spokes, sp)
}

func compareAngles(a, b spoke) int {
	if a.half != b.half {
		return int(a.half - b.half)
	}
	return planar.Turn(b.from, b.to, a.from, a.to)
}

// sweep goes once around the site. It returns what the site, the spokes and the
// sectors add to the matrix, and where the site lies in each shape.
func (st *star) sweep() (found facts, at [2]Location) {
	slices.SortFunc(st.spokes, compareAngles)
	var sector, edge [2]Location
	var mixed [2]bool // the shape fills some sectors and not others
	for k := range sector {
		sector[k] = st.shapes[k].filled()
	}
	for rest := st.spokes; len(rest) > 0; {
		var along, ring [2]bool
		for first, more := &rest[0], true; more; more = len(rest) > 0 && compareAngles(*first, rest[0]) == 0 {
			sp := &rest[0]
			rest = rest[1:]
			along[sp.shape] = true
			if sp.owner >= 0 {
				ring[sp.shape] = true
				st.shapes[sp.shape].toggle(sp.owner)
			}
		}
		for k := range sector {
			before := sector[k]
			sector[k] = st.shapes[k].filled()
			edge[k] = before
			if before != sector[k] {
				edge[k], mixed[k] = Boundary, true
			} else if along[k] {
				edge[k] = Interior
			}
		}
		for k := range sector {
			if ring[k] && !along[1-k] {
				st.shapes[k].ringIn[edge[1-k]] = true
			}
		}
		found |= fact(edge[0], edge[1], 1) | fact(sector[0], sector[1], 2)
	}
	for k := range at {
		switch ss := &st.shapes[k]; {
		case mixed[k], sector[k] == Exterior && ss.oddEnds:
			at[k] = Boundary
		case sector[k] == Interior, ss.present:
			at[k] = Interior
		}
	}
	return found | fact(at[0], at[1], 0), at
}

func (ss *starShape) filled() Location {
	if len(ss.polygons) > 0 {
		return Interior
	}
	return Exterior
}
