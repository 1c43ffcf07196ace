package control

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"cartouche/sdo"
)

// object is the value of one SDO_GEOMETRY. NaN is null.
type object struct {
	gtype, x, y, z  float64
	info, ordinates []float64
}

// builder turns objects into geometries, in memory that it uses again.
type builder struct {
	object
	// rings holds those whose element type does not say if they are holes.
	whole, rings sdo.Geometry
	stride, z, m int // ordinates per vertex, and the places of two of them or 0
	dims         sdo.Dims
	// curved says that an arc was once turned into segments.
	curved bool
}

var (
	errHalfPoint = errors.New("one coordinate is NULL and the other is not")
	errVertices  = errors.New("the geometry has more than " + strconv.Itoa(sdo.MaxVertices) + " vertices")
)

// build returns the geometry, which lasts until the next call.
func (b *builder) build(o object) (*sdo.Geometry, error) {
	b.object = o
	g := &b.whole
	g.Reset()
	if len(o.info)+len(o.ordinates) == 0 {
		return g, b.point()
	}
	kind, err := b.readType()
	if err != nil {
		return nil, err
	}
	if len(o.info) == 0 || len(o.info)%3 != 0 {
		return nil, fmt.Errorf("SDO_ELEM_INFO has %d values, which are not triples", len(o.info))
	}
	if len(o.ordinates)/b.stride > sdo.MaxVertices {
		return nil, errVertices
	}
	b.rings.Reset()
	g.AddGroup(sdo.KindCollection, 0)
	for i := 0; i < len(o.info)/3; {
		if i, err = b.element(i); err != nil {
			return nil, err
		}
		if len(g.XY)+len(b.rings.XY) > sdo.MaxVertices {
			return nil, errVertices
		}
	}
	b.finish(kind)
	return g, nil
}

func (b *builder) point() error {
	g, o := &b.whole, &b.object
	if math.IsNaN(o.x) != math.IsNaN(o.y) {
		return errHalfPoint
	}
	if math.IsNaN(o.x) {
		return nil
	}
	g.AddPath(sdo.KindPoint, sdo.Point{X: o.x, Y: o.y})
	if math.IsNaN(o.z) {
		return nil
	}
	if o.gtype == 3301 {
		g.M = append(g.M, o.z)
		g.SetDims(sdo.XYM)
	} else {
		g.Z = append(g.Z, o.z)
		g.SetDims(sdo.XYZ)
	}
	return nil
}

// readType reads SDO_GTYPE, and returns the kind of group that it asks for.
func (b *builder) readType() (sdo.Kind, error) {
	gtype := whole(b.gtype)
	measure := gtype / 100 % 10
	b.stride, b.z, b.m, b.dims = gtype/1000, 0, 0, sdo.XY
	if b.stride == 0 {
		b.stride = 2
	}
	if gtype < 0 || gtype%100 > 7 || b.stride < 2 || b.stride > 4 || measure > b.stride || measure == 1 || measure == 2 {
		return 0, fmt.Errorf("SDO_GTYPE %v is not a point, line, polygon or group of 2 to 4 dimensions, such as 2003",
			b.gtype)
	}
	for i := 2; i < b.stride; i++ {
		if i == measure-1 || b.z > 0 {
			b.m, b.dims = i, b.dims|sdo.XYM
		} else {
			b.z, b.dims = i, b.dims|sdo.XYZ
		}
	}
	return [...]sdo.Kind{4: sdo.KindCollection, sdo.KindMultiPoint, sdo.KindMultiLineString,
		sdo.KindMultiPolygon}[gtype%100], nil
}

// whole returns a number that must be whole and not negative, or -1.
func whole(v float64) int {
	if v >= 0 && v <= math.MaxInt32 && v == math.Floor(v) {
		return int(v)
	}
	return -1
}

// triple returns an entry of SDO_ELEM_INFO, with the ordinates that run from
// its offset to the next entry's, and a vertex further if they share one.
func (b *builder) triple(i int, shared bool) (etype, interpretation int, ordinates []float64, err error) {
	from, to := whole(b.info[3*i])-1, len(b.ordinates)
	etype = whole(b.info[3*i+1])
	if 3*i+3 < len(b.info) {
		to = whole(b.info[3*i+3]) - 1
		if shared {
			to += b.stride
		}
	}
	if from < 0 || from > to || to > len(b.ordinates) || etype != 0 && (to-from)%b.stride != 0 || i == 0 && from > 0 {
		return 0, 0, nil,
			fmt.Errorf("the offsets in SDO_ELEM_INFO do not fit %d ordinates in vertices of %d, at element %d",
				len(b.ordinates), b.stride, i+1)
	}
	return etype, whole(b.info[3*i+2]), b.ordinates[from:to], nil
}

// element adds the element whose entry is i, and returns the next one's.
func (b *builder) element(i int) (next int, err error) {
	etype, interpretation, ordinates, err := b.triple(i, false)
	if err != nil {
		return 0, err
	}
	g, kind := &b.whole, sdo.KindLineString
	switch etype {
	case 0:
		return i + 1, nil
	case 1:
		// Interpretation 0 is the direction of the point before.
		for ; interpretation != 0 && len(ordinates) > 0; ordinates = ordinates[b.stride:] {
			b.append(g, ordinates[:b.stride])
			g.EndPath(sdo.KindPoint, len(g.XY)-1)
		}
		return i + 1, nil
	case 2, 4:
	case 3, 5:
		g, kind = &b.rings, sdo.KindPolygon
	case 1003, 1005:
		kind = sdo.KindPolygon
	case 2003, 2005:
		kind = sdo.KindHole
		if !g.Elements[len(g.Elements)-1].Kind.IsRing() {
			return 0, errors.New("an inner ring has no outer ring before it")
		}
	default:
		return 0, fmt.Errorf("the element type %v in SDO_ELEM_INFO is not supported", b.info[3*i+1])
	}
	start, next := len(g.XY), i+1
	if etype%1000 < 4 {
		err = b.path(g, kind.IsRing(), interpretation, ordinates)
	} else {
		next += interpretation
		if interpretation < 1 || next > len(b.info)/3 {
			return 0, fmt.Errorf("compound element %d lacks the parts that it declares", i+1)
		}
	}
	for part := i + 1; part < next && err == nil; part++ {
		if etype, interpretation, ordinates, err = b.triple(part, part+1 < next); err == nil && etype != 2 {
			err = fmt.Errorf("a part of compound element %d is not a line", i+1)
		} else if err == nil {
			joint := len(g.XY)
			err = b.path(g, false, interpretation, ordinates)
			g.Splice(start, joint)
		}
	}
	if err == nil && len(g.XY) == start {
		err = fmt.Errorf("element %d has no ordinates", i+1)
	}
	g.EndPath(kind, start)
	return next, err
}

func (b *builder) append(g *sdo.Geometry, ordinates []float64) {
	for v := range slices.Chunk(ordinates, b.stride) {
		b.vertex(g, sdo.Point{X: v[0], Y: v[1]}, v)
	}
}

// vertex adds a point with the height and the measure of another vertex.
func (b *builder) vertex(g *sdo.Geometry, p sdo.Point, like []float64) {
	g.XY = append(g.XY, p)
	if b.z > 0 {
		g.Z = append(g.Z, like[b.z])
	}
	if b.m > 0 {
		g.M = append(g.M, like[b.m])
	}
}

// path adds the vertices of a line or a ring.
func (b *builder) path(g *sdo.Geometry, isRing bool, interpretation int, ordinates []float64) error {
	at := func(i int) sdo.Point { return sdo.Point{X: ordinates[i*b.stride], Y: ordinates[i*b.stride+1]} }
	switch start, n := len(g.XY), len(ordinates)/b.stride; {
	case interpretation == 1:
		b.append(g, ordinates)
	case interpretation == 2:
		b.append(g, ordinates)
		b.curved = true
		return g.Stroke(start)
	case interpretation == 3 && isRing && n == 2:
		low, high := at(0), at(1)
		for i, corner := range [...]sdo.Point{low, {X: high.X, Y: low.Y}, high, {X: low.X, Y: high.Y}} {
			b.vertex(g, corner, ordinates[i/2*b.stride:])
		}
	case interpretation == 4 && isRing && n == 3:
		circle := sdo.AppendCircle(g.XY[start:start], at(0), at(1), at(2))
		if len(circle) <= 4 {
			return errors.New("the three points of a circle are in a line")
		}
		for _, p := range circle {
			b.vertex(g, p, ordinates)
		}
		b.curved = true
	default:
		return fmt.Errorf("interpretation %d in SDO_ELEM_INFO does not fit an element of %d vertices", interpretation, n)
	}
	return nil
}

// finish nests the rings of unstated role, and makes the group at the head what
// SDO_GTYPE asks for, as far as the members allow.
func (b *builder) finish(group sdo.Kind) {
	g, rings := &b.whole, &b.rings
	if !rings.IsNull() {
		rings.SetDims(b.dims)
		rings.NestRings()
		for _, e := range rings.Elements {
			if !e.Kind.IsGroup() {
				g.Elements = append(g.Elements, sdo.Element{Kind: e.Kind, N: e.N})
			}
		}
		g.XY, g.Z, g.M = append(g.XY, rings.XY...), append(g.Z, rings.Z...), append(g.M, rings.M...)
	}
	if len(g.Elements) == 1 {
		g.Reset()
		return
	}
	head, first := &g.Elements[0], g.Elements[1].Kind
	if group != sdo.KindCollection {
		head.Kind = first.Multi()
	}
	for _, e := range g.Elements[1:] {
		if e.Kind == sdo.KindHole {
			continue
		}
		head.N++
		if e.Kind != first {
			head.Kind = sdo.KindCollection
		}
	}
	if group == sdo.KindNull && head.N == 1 {
		g.Elements = slices.Delete(g.Elements, 0, 1)
	}
	g.SetDims(b.dims)
}
