package expr

import (
	"encoding/binary"
	"math"
	"slices"

	"cartouche/filter/linear"
	"cartouche/sdo"
)

// Short cuts for columns of 2-D points, which are the commonest large layers. Each gives the very
// bits that its rowFunc would.

// points returns argument k in the order of the rows in hand, if each is a 2-D point or null.
func (s *step) points(k int) ([]sdo.Point, bool) {
	in, scratch := s.in[k], &s.operands[k].gathered.points
	if in.Shapes.OnlyPoints() {
		return inOrder(in.Shapes.XY, in.at, s.every, scratch), true
	}
	*scratch = slices.Grow((*scratch)[:0], len(in.at))[:len(in.at)]
	for i, row := range in.at {
		switch elements, xy := partsAt(&in.Shapes, row); {
		case len(elements) == 0:
			(*scratch)[i] = sdo.Point{}
		case len(elements) == 1 && elements[0] == sdo.Element{Kind: sdo.KindPoint, N: 1}:
			(*scratch)[i] = xy[0]
		default:
			return nil, false
		}
	}
	return *scratch, true
}

// partsAt returns a row of shapes that are not only points.
func partsAt(shapes *sdo.Shapes, row int32) ([]sdo.Element, []sdo.Point) {
	var from sdo.ShapeEnd
	if row > 0 {
		from = shapes.Ends[row-1]
	}
	to := shapes.Ends[row]
	return shapes.Elements[from.Element:to.Element], shapes.XY[from.Vertex:to.Vertex]
}

func finitePoint(p sdo.Point) bool { return finite(p.X) && finite(p.Y) }

// pointOfWKB reads a 2-D point, as Geometry.AppendWKB writes it.
func pointOfWKB(wkb []byte) (p sdo.Point, ok bool) {
	const header = "\x01\x01\x00\x00\x00"
	if len(wkb) != len(header)+16 || string(wkb[:len(header)]) != header {
		return p, false
	}
	p.X = math.Float64frombits(binary.LittleEndian.Uint64(wkb[len(header):]))
	p.Y = math.Float64frombits(binary.LittleEndian.Uint64(wkb[len(header)+8:]))
	return p, finitePoint(p)
}

func decodePoints(s *step, n int) bool {
	in, out := s.in[0], &s.out.Shapes
	out.XY = slices.Grow(out.XY, n)
	for i := range n {
		switch p, ok := pointOfWKB(in.bytes(i)); {
		case ok:
			out.AppendPoint(p)
		case in.null(i):
			s.out.AppendNull()
		default:
			return false
		}
	}
	return true
}

func makePoints(s *step, n int) bool {
	if len(s.in) > 2 {
		return false
	}
	x, y, nulls := s.reals(0)[:n], s.reals(1)[:n], s.in[0].mayBeNull() || s.in[1].mayBeNull()
	for i := range n {
		switch p := (sdo.Point{X: x[i], Y: y[i]}); {
		case nulls && s.anyNull(i):
			s.out.AppendNull()
		case finitePoint(p):
			s.out.Shapes.AppendPoint(p)
		default:
			return false
		}
	}
	return true
}

// withOrdinates gives a builder of X or Y its short cut.
func withOrdinates(axis byte, build builder) builder {
	return func(c *compiler, args []*term) *term {
		return build(c, args).withColumns(func(s *step, n int) bool {
			points, ok := s.points(0)
			out := s.outReals(len(points))
			for i, p := range points {
				out[i] = p.X
				if axis == 'y' {
					out[i] = p.Y
				}
			}
			return ok && s.allFinite(out)
		})
	}
}

// planarDistances measures from argument 0 to argument 1 or, if there is none, to a fixed point.
func planarDistances(fixed sdo.Point) columnsFunc {
	return func(s *step, n int) bool {
		from, ok := s.points(0)
		to, stride := []sdo.Point{fixed}, 0
		if ok && s.has(1) {
			to, ok = s.points(1)
			stride = 1
		}
		if !ok {
			return false
		}
		out := s.outReals(n)
		for i, p := range from {
			q := to[i*stride]
			x, y := p.X-q.X, p.Y-q.Y
			out[i] = math.Sqrt(x*x + y*y)
			const least, most = 1e-30, 1e30 // between which no coordinates need scaling
			if !(out[i] > least && math.Abs(p.X)+math.Abs(p.Y)+out[i] < most) && p != q && !s.anyNull(i) {
				return false
			}
		}
		return true
	}
}

// withPointDistances gives its short cut to a distance in the plane.
func (c *compiler) withPointDistances(distance *term, p geometryPair) *term {
	switch {
	case c.ground(p.measuredIn()) != nil:
	case p.feature == nil:
		return distance.withColumns(planarDistances(sdo.Point{}))
	case p.fixed.value.Shapes.OnlyPoints() && p.fixed.crs.Equal(p.feature.crs):
		return distance.withColumns(planarDistances(p.fixed.value.Shapes.XY[0]))
	}
	return distance
}

// joinPoints makes a line from each point to another.
func joinPoints(s *step, n int) bool {
	from, fromOK := s.points(0)
	to, toOK := s.points(1)
	if !fromOK || !toOK {
		return false
	}
	out, nulls := &s.out.Shapes, s.in[0].mayBeNull() || s.in[1].mayBeNull()
	elements, xy, ends := slices.Grow(out.Elements, n), slices.Grow(out.XY, 2*n), slices.Grow(out.Ends, n)
	for i := range n {
		if !nulls || !s.anyNull(i) {
			elements, xy = append(elements, sdo.Element{Kind: sdo.KindLineString, N: 2}), append(xy, from[i], to[i])
		}
		ends = append(ends, sdo.ShapeEnd{Element: uint32(len(elements)), Vertex: uint32(len(xy))})
	}
	out.Elements, out.XY, out.Ends = elements, xy, ends
	return true
}

// planarLengths measures a column of single lines.
func planarLengths(s *step, n int) bool {
	in, out := s.in[0], s.outReals(n)
	if in.Shapes.OnlyPoints() {
		return false
	}
	for i, row := range in.at {
		elements, xy := partsAt(&in.Shapes, row)
		if len(elements) > 1 || len(elements) == 1 && elements[0].Kind != sdo.KindLineString {
			return false
		}
		out[i] = linear.Length(xy)
	}
	return s.allFinite(out)
}
