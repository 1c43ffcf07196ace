package geography

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"cartouche/crs/geodesic"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

// Along does linear referencing on a line of geodesics. Pick is given the line laid out straight along
// the X axis, in metres, and sets dst to some of that, which is then put back on the Earth.
func Along(e *geodesic.Ellipsoid, dst, line *sdo.Geometry, pick func(straight *sdo.Geometry) error) error {
	if line.Kind() != sdo.KindLineString {
		return errors.New("this needs a LineString")
	}
	straight := *line
	straight.XY = make([]sdo.Point, len(line.XY))
	for i := 1; i < len(line.XY); i++ {
		straight.XY[i].X = straight.XY[i-1].X + Length(e, line.XY[i-1:i+1])
	}
	if err := errors.Join(Check(line), pick(&straight)); err != nil {
		return err
	}
	for k, p := range dst.XY {
		i, isVertex := slices.BinarySearchFunc(straight.XY, p.X, func(v sdo.Point, x float64) int { return cmp.Compare(v.X, x) })
		if isVertex || i == len(line.XY) {
			dst.XY[k] = line.XY[min(i, len(line.XY)-1)]
		} else {
			dst.XY[k] = Towards(e, line.XY[i-1], line.XY[i], p.X-straight.XY[i-1].X)
		}
	}
	return nil
}

// Towards returns the point at a distance from a, on the geodesic that leads through b.
func Towards(e *geodesic.Ellipsoid, a, b sdo.Point, distance float64) sdo.Point {
	_, azimuth, _ := e.Inverse(a.X, latitude(a), b.X, latitude(b))
	x, y, _ := e.Direct(a.X, latitude(a), azimuth, distance)
	return sdo.Point{X: geodesic.Wrap(x), Y: y}
}

// Nearest returns the first of the places on the great circles of some points and lines that are
// nearest to a point, and the vertex that starts its edge. G must not be empty.
func Nearest(g *sdo.Geometry, point sdo.Point) (at sdo.Point, vertex int) {
	target, least, first := vectorOf(point), math.Inf(1), 0
	offer := func(v vector, i int) bool {
		gap := v.plus(target, -1)
		square := gap.dot(gap)
		if square >= least {
			return false
		}
		least, vertex = square, i
		return true
	}
	for _, xy := range g.Paths() {
		var a vector
		for i, p := range xy {
			b := vectorOf(p)
			if foot, within := footOn(a, b, target); within && offer(foot, first+i-1) {
				at = foot.point()
			}
			if offer(b, first+i) {
				at = p
			}
			a = b
		}
		first += len(xy)
	}
	return at, vertex
}

// footOn returns the point of the great circle through a and b that is nearest to another, if it lies between them.
func footOn(a, b, other vector) (foot vector, within bool) {
	normal := a.cross(b.plus(a, -1))
	foot = normal.cross(other).cross(normal).unit()
	return foot, a.cross(foot).dot(normal) > 0 && foot.cross(b).dot(normal) > 0
}

// Locate returns the fraction of a line at which it is nearest to a point.
func Locate(e *geodesic.Ellipsoid, line *sdo.Geometry, point sdo.Point) float64 {
	at, vertex := Nearest(line, point)
	total := Length(e, line.XY)
	if total == 0 {
		return 0
	}
	return min(1, (Length(e, line.XY[:vertex+1])+Length(e, []sdo.Point{line.XY[vertex], at}))/total)
}

// Centroid sets dst, which is null, to the centre of g as PostGIS finds it: the mean direction of its points,
// of the ends of its edges by their lengths, or of the triangles between its edges and its first vertex by their areas.
func Centroid(e *geodesic.Ellipsoid, dst, g *sdo.Geometry) error {
	if g.IsEmpty() {
		parts.Empty(dst, sdo.KindCollection, sdo.XY)
		return nil
	}
	if g.Kind() == sdo.KindCollection {
		return errors.New("the centroid of a geography is that of points, lines or polygons: choose some with ST_CollectionExtract")
	}
	var sum vector
	for kind, xy := range g.Paths() {
		if kind == sdo.KindPoint {
			sum = sum.plus(vectorOf(xy[0]), 1)
		}
		for i, q := range xy[1:] {
			ends := vectorOf(xy[i]).plus(vectorOf(q), 1)
			if kind.IsRing() {
				sum = sum.plus(ends.plus(vectorOf(g.XY[0]), 1).unit(), math.Abs(e.Area([]sdo.Point{xy[i], q, g.XY[0], xy[i]})))
			} else {
				sum = sum.plus(ends, Length(e, xy[i:i+2]))
			}
		}
	}
	if len(g.XY) == 1 || sum == (vector{}) {
		dst.AddPath(sdo.KindPoint, g.XY[0])
	} else {
		dst.AddPath(sdo.KindPoint, sum.point())
	}
	return Check(g)
}
