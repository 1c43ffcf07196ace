package filter

import (
	"cmp"
	"math"
	"slices"

	"cartouche/sdo"
)

// Shape is a geometry made ready for testing. It shares the geometry's
// vertices, which must not change while it is in use.
//
// Any number of goroutines may use a Shape at once, except that Reset needs it
// alone. Make one with Prepare, or Reset a zero Shape before its first use. Do
// not copy it.
type Shape struct {
	box       sdo.Box
	xy        []sdo.Point
	nodes     []node
	dimension int
	rectangle bool // the shape is its box, and has area
	hasPoints bool
	hasEnds   bool // a line is not closed
	tiling    tiling
	paths     []path
	closed    []sdo.Point // backs xy if a ring had to be closed
}

// An owner is the number of the polygon to which a ring belongs, or one of these.
const (
	ownerLine  = -1
	ownerPoint = -2
)

// path is a point, a line or a closed ring: the vertices xy[from:to].
type path struct {
	from, to, owner int32
	order           uint64 // see sortPaths
}

// node is a box around a run of up to runLength consecutive segments of one
// path, or around other nodes. Neighbours along a path are near each other, so
// the tree is built in one pass, without sorting. It is stored parents first:
// a search goes on to the following node, or skips the subtree by going to next.
type node struct {
	box         sdo.Box
	next        int32
	from, owner int32
	vertices    uint8 // 0 for a parent, 1 for a point
	first, last bool  // the run begins or ends its path
	ends        bool  // that is so for the node or one below it
}

const (
	runLength = 8
	fanOut    = 4
)

// Prepare returns the shape of g, in one pass over its vertices. The shape
// builds further indexes by itself, when its use comes to justify them.
func Prepare(g sdo.Geometry) *Shape {
	s := new(Shape)
	s.Reset(g)
	return s
}

// Reset makes s the shape of g, in the memory that s already has.
func (s *Shape) Reset(g sdo.Geometry) {
	s.tiling.reset()
	s.xy, s.nodes = g.XY, s.nodes[:0]
	s.findPaths(g.Elements)
	if len(s.paths) > 64 {
		s.sortPaths()
	}
	runs := 0
	for _, p := range s.paths {
		runs += max(1, int(p.to-p.from+runLength-2)/runLength)
	}
	s.box = sdo.EmptyBox()
	if runs > 0 {
		s.nodes = slices.Grow(s.nodes, runs+runs/2) // with the parents, so that no node moves
		s.box, _ = s.addNodes(runs, &cursor{vertex: s.paths[0].from})
	}
	s.rectangle = s.dimension == 2 && len(s.paths) == 1 && isRectangle(s.xy)
}

// Box returns the smallest box around the shape.
func (s *Shape) Box() sdo.Box { return s.box }

// Dimension is 2 if the shape has a polygon, or else 1 for lines, 0 for points
// and -1 for nothing. A line or ring of no length counts as a point.
func (s *Shape) Dimension() int { return s.dimension }

func (s *Shape) isPoint() bool { return s.box.MinX == s.box.MaxX && s.box.MinY == s.box.MaxY }

// run returns the vertices of a node that is not a parent.
func (s *Shape) run(n *node) []sdo.Point { return s.xy[n.from : n.from+int32(n.vertices)] }

// boundaryDimension is an upper limit: lines may cancel each other's ends.
func (s *Shape) boundaryDimension() int {
	if s.dimension == 1 && !s.hasEnds {
		return -1
	}
	return max(s.dimension-1, -1)
}

// outside returns all that s, as the first of a pair, can have in the exterior
// of the second.
func (s *Shape) outside() facts {
	return fact(Interior, Exterior, s.dimension) | fact(Boundary, Exterior, s.boundaryDimension())
}

func (s *Shape) findPaths(elements []sdo.Element) {
	s.paths, s.dimension, s.hasPoints, s.hasEnds = s.paths[:0], -1, false, false
	var from, polygon int32
	unclosed := false
	for _, e := range elements {
		if e.Kind == sdo.KindPolygon {
			polygon++
		}
		if e.Kind.IsGroup() || e.N == 0 {
			continue
		}
		p := path{from: from, to: from + int32(e.N)}
		vertices := s.xy[p.from:p.to]
		from = p.to
		open := vertices[0] != vertices[e.N-1]
		switch {
		case !open && !slices.ContainsFunc(vertices[1:], func(v sdo.Point) bool { return v != vertices[0] }):
			p.owner, p.to = ownerPoint, p.from+1
			s.dimension, s.hasPoints = max(s.dimension, 0), true
		case e.Kind.IsRing():
			p.owner = polygon
			s.dimension, unclosed = 2, unclosed || open
		default:
			p.owner = ownerLine
			s.dimension, s.hasEnds = max(s.dimension, 1), s.hasEnds || open
		}
		s.paths = append(s.paths, p)
	}
	if unclosed {
		s.closeRings()
	}
}

func (s *Shape) closeRings() {
	s.closed = s.closed[:0]
	for i := range s.paths {
		p := &s.paths[i]
		vertices := s.xy[p.from:p.to]
		p.from = int32(len(s.closed))
		s.closed = append(s.closed, vertices...)
		if p.owner >= 0 && vertices[0] != vertices[len(vertices)-1] {
			s.closed = append(s.closed, vertices[0])
		}
		p.to = int32(len(s.closed))
	}
	s.xy = s.closed
}

// sortPaths puts the paths in Z-order, so that a scatter of islands or points
// makes a tight tree. The rings of a polygon stay together, as a ray needs.
func (s *Shape) sortPaths() {
	box := sdo.EmptyBox()
	for _, p := range s.paths {
		extend(&box, sdo.BoxOf(s.xy[p.from:p.from+1]))
	}
	scale := math.MaxUint16 / max(box.MaxX-box.MinX, box.MaxY-box.MinY)
	polygon, shell := int32(-1), uint64(0)
	for i := range s.paths {
		p := &s.paths[i]
		v := s.xy[p.from]
		code := spread(uint16((v.X-box.MinX)*scale)) | spread(uint16((v.Y-box.MinY)*scale))<<1
		p.order = code<<32 | code
		if p.owner >= 0 {
			if p.owner != polygon {
				polygon, shell = p.owner, code
			}
			p.order = shell<<32 | code
		}
	}
	slices.SortFunc(s.paths, func(a, b path) int {
		if a.order>>32 == b.order>>32 && a.owner != b.owner {
			return cmp.Compare(a.owner, b.owner)
		}
		return cmp.Compare(a.order, b.order)
	})
}

// spread moves each bit to twice its place.
func spread(v uint16) uint64 {
	x := (uint64(v) | uint64(v)<<8) & 0x00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f
	x = (x | x<<2) & 0x33333333
	return (x | x<<1) & 0x55555555
}

// cursor is the start of the next run.
type cursor struct{ path, vertex int32 }

// addNodes appends up to fanOut trees that hold the next runs. It returns their
// box, and whether a path begins or ends in them.
func (s *Shape) addNodes(runs int, c *cursor) (box sdo.Box, ends bool) {
	box, each := sdo.EmptyBox(), 1
	for each*fanOut < runs {
		each *= fanOut
	}
	for ; runs > 0; runs -= each {
		i := len(s.nodes)
		s.nodes = s.nodes[:i+1]
		n := &s.nodes[i]
		if count := min(each, runs); count > 1 {
			n.from, n.vertices, n.first, n.last = 0, 0, false, false
			n.box, n.ends = s.addNodes(count, c)
		} else {
			s.takeRun(n, c)
		}
		n.next = int32(len(s.nodes))
		extend(&box, n.box)
		ends = ends || n.ends
	}
	return box, ends
}

func (s *Shape) takeRun(n *node, c *cursor) {
	p := &s.paths[c.path]
	to := min(c.vertex+runLength+1, p.to)
	n.box = sdo.BoxOf(s.xy[c.vertex:to])
	n.from, n.owner, n.vertices = c.vertex, p.owner, uint8(to-c.vertex)
	n.first, n.last = c.vertex == p.from, to == p.to
	n.ends, c.vertex = n.first || n.last, to-1
	if n.last && int(c.path)+1 < len(s.paths) {
		c.path++
		c.vertex = s.paths[c.path].from
	}
}

// extend is Box.Union without the cost of ordering NaN and -0.
func extend(b *sdo.Box, o sdo.Box) {
	if o.MinX < b.MinX {
		b.MinX = o.MinX
	}
	if o.MinY < b.MinY {
		b.MinY = o.MinY
	}
	if o.MaxX > b.MaxX {
		b.MaxX = o.MaxX
	}
	if o.MaxY > b.MaxY {
		b.MaxY = o.MaxY
	}
}

// isRectangle reports whether a closed ring has four sides, along the axes, and area.
func isRectangle(v []sdo.Point) bool {
	if len(v) != 5 || v[0].X == v[2].X || v[0].Y == v[2].Y {
		return false
	}
	p, q := sdo.Point{X: v[0].X, Y: v[2].Y}, sdo.Point{X: v[2].X, Y: v[0].Y}
	return v[1] == p && v[3] == q || v[1] == q && v[3] == p
}
