// Package vertices moves, adds and drops the vertices of a geometry, in the plane and by the
// rules of PostGIS. Each path is taken by itself, so a result may not be valid.
//
// A function that has a dst builds its result in that memory, which must be null and none
// of its inputs.
package vertices

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

// Affine has a row for each new ordinate: the factors of X, Y and Z, and what is added.
type Affine [3][4]float64

// Flip returns the map that swaps X and Y.
func Flip() Affine { return Affine{{0, 1}, {1}, {0, 0, 1}} }

// Apply moves the vertices of g, in place.
func (a Affine) Apply(g *sdo.Geometry) {
	for i, p := range g.XY {
		z := 0.0
		if len(g.Z) > 0 && !math.IsNaN(g.Z[i]) {
			z = g.Z[i]
			g.Z[i] = row(&a[2], p, z)
		}
		g.XY[i] = sdo.Point{X: row(&a[0], p, z), Y: row(&a[1], p, z)}
	}
}

// row rounds each product, so that all processors agree.
func row(a *[4]float64, p sdo.Point, z float64) float64 {
	return float64(a[0]*p.X) + float64(a[1]*p.Y) + float64(a[2]*z) + a[3]
}

func lastPath(g *sdo.Geometry) int { return int(g.Elements[len(g.Elements)-1].N) }

func keep(dst, path *sdo.Geometry, i int) { edges.AddVertex(dst, path, path.XY[i], i, 0) }

// repeats reports whether a vertex has all the ordinates of another.
func repeats(g *sdo.Geometry, i, j int) bool { return g.XY[i] == g.XY[j] && sameHeights(g, i, j) }

// sameHeights reports whether two vertices agree in Z and M.
func sameHeights(g *sdo.Geometry, i, j int) bool {
	return (len(g.Z) == 0 || g.Z[i] == g.Z[j]) && (len(g.M) == 0 || g.M[i] == g.M[j])
}

// SnapToGrid sets dst to g with each vertex at the nearest node of a grid, and none twice
// in a row. Paths that collapse are dropped. An axis with a size of 0 is left alone.
func SnapToGrid(dst, g *sdo.Geometry, origin, size sdo.Point) {
	snap := func(v, origin, size float64) float64 {
		if size > 0 {
			return float64(math.RoundToEven((v-origin)/size)*size) + origin
		}
		return v
	}
	parts.Redraw(dst, g, func(kind sdo.Kind, path *sdo.Geometry) bool {
		var last sdo.Point
		for i, p := range path.XY {
			p = sdo.Point{X: snap(p.X, origin.X, size.X), Y: snap(p.Y, origin.Y, size.Y)}
			if i == 0 || p != last || !sameHeights(path, i, i-1) {
				edges.AddVertex(dst, path, p, i, 0)
			}
			last = p
		}
		return lastPath(dst) >= parts.Fewest(kind)
	})
}

// Room fails if there is no memory for so many new vertices.
type Room func(vertices float64) error

// Segmentize sets dst to g with each edge in the fewest equal pieces that are no longer than a length.
func Segmentize(dst, g *sdo.Geometry, longest float64, room Room) error {
	if !(longest > 0) {
		return errors.New("the length of a segment must be above 0")
	}
	pieces := func(a, b sdo.Point) float64 { return math.Ceil(edges.Length(a, b) / longest) }
	return Divide(dst, g, room, pieces, edges.Between)
}

// Divide sets dst to g with each edge in some pieces, whose ends between gives. Repeated
// vertices are dropped.
func Divide(dst, g *sdo.Geometry, room Room, pieces func(a, b sdo.Point) float64,
	between func(a, b sdo.Point, part float64) sdo.Point) error {
	added := 0.0
	for _, xy := range g.Paths() {
		for i, b := range xy[1:] {
			added += max(0, pieces(xy[i], b)-1)
		}
	}
	if err := edges.CheckMade(added); err != nil {
		return err
	}
	if err := room(added); err != nil {
		return err
	}
	parts.Redraw(dst, g, func(_ sdo.Kind, path *sdo.Geometry) bool {
		for i, b := range path.XY {
			if i > 0 {
				a := path.XY[i-1]
				for piece, n := 1.0, pieces(a, b); piece < n; piece++ {
					edges.AddVertex(dst, path, between(a, b, piece/n), i-1, piece/n)
				}
			}
			if i == 0 || len(path.XY) == 2 || !repeats(path, i, i-1) {
				keep(dst, path, i)
			}
		}
		return true
	})
	return nil
}

// RemoveRepeated sets dst to g without each vertex that is within a tolerance of the last one
// kept. A path keeps its ends, and as many vertices as its kind needs. Of a multi-point,
// no two that stay are so near.
func RemoveRepeated(dst, g *sdo.Geometry, tolerance float64) {
	switch g.Kind() {
	case sdo.KindMultiPoint:
		distinctPoints(dst, g, tolerance)
	case sdo.KindCollection:
		parts.Empty(dst, sdo.KindCollection, g.Dims())
		for member := range parts.Members(g) {
			var thinned sdo.Geometry
			RemoveRepeated(&thinned, &member, tolerance)
			parts.Add(dst, &thinned)
		}
	default:
		parts.Redraw(dst, g, func(kind sdo.Kind, path *sdo.Geometry) bool {
			addSpaced(dst, path, parts.Fewest(kind), tolerance)
			return true
		})
	}
}

// addSpaced extends the last path of dst by the vertices of a path that RemoveRepeated keeps.
func addSpaced(dst, path *sdo.Geometry, fewest int, tolerance float64) {
	if path.IsEmpty() {
		return
	}
	last, kept := 0, 1 // the last is not added until it is sure to stay
	for i := 1; i < len(path.XY); i++ {
		if rest := len(path.XY) - i; kept+rest > fewest {
			near := tolerance > 0 && edges.Square(path.XY[i], path.XY[last]) <= tolerance*tolerance
			switch {
			case near && rest > 1, tolerance <= 0 && repeats(path, i, last):
				continue
			case near && kept > 1:
				last = i
				continue
			}
		}
		keep(dst, path, last)
		last, kept = i, kept+1
	}
	keep(dst, path, last)
}

func distinctPoints(dst, g *sdo.Geometry, tolerance float64) {
	flipped := g.Clone() // PostGIS goes through them by Y
	Flip().Apply(&flipped)
	kept := Sparse(flipped.XY, tolerance)
	slices.SortStableFunc(kept, func(i, j int) int { return cmp.Compare(g.XY[i].X, g.XY[j].X) })
	parts.Empty(dst, sdo.KindMultiPoint, g.Dims())
	for _, i := range kept {
		parts.Add(dst, new(parts.Stretch(g, sdo.KindPoint, i, i+1)))
	}
}

// Sparse goes through points by X and then Y, and returns the numbers of those that are
// not within a tolerance of one that it has taken.
func Sparse(xy []sdo.Point, tolerance float64) []int {
	order := make([]int, len(xy))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(edges.Compare(xy[i], xy[j]), i-j) })
	order = slices.CompactFunc(order, func(i, j int) bool { return xy[i] == xy[j] })
	if !(tolerance > 0) {
		return order
	}
	size, cells := max(tolerance, edges.Resolution(sdo.BoxOf(xy))), map[sdo.Point][]sdo.Point{}
	return slices.DeleteFunc(order, func(i int) bool {
		cell := sdo.Point{X: math.Floor(xy[i].X / size), Y: math.Floor(xy[i].Y / size)}
		for k := range 9 {
			for _, other := range cells[sdo.Point{X: cell.X + float64(k%3-1), Y: cell.Y + float64(k/3-1)}] {
				if edges.Square(other, xy[i]) <= tolerance*tolerance {
					return true
				}
			}
		}
		cells[cell] = append(cells[cell], xy[i])
		return false
	})
}

// Splice sets dst to a line with a point, unless that is null, in the place of the vertices from:to.
func Splice(dst, line *sdo.Geometry, from, to int, point *sdo.Geometry) {
	dst.AddPath(sdo.KindLineString)
	for i := range from {
		keep(dst, line, i)
	}
	if !point.IsEmpty() {
		keep(dst, point, 0)
	}
	for i := to; i < len(line.XY); i++ {
		keep(dst, line, i)
	}
	parts.Force(dst, line.Dims(), 0, 0)
}

// Extend sets dst to a line that goes on straight for some way after its end, and before its start.
func Extend(dst, line *sdo.Geometry, after, before float64) error {
	if line.Kind() != sdo.KindLineString || after < 0 || before < 0 {
		return errors.New("a LineString is extended by distances that are not negative")
	}
	extend := func(end, step int, distance float64) {
		inner := end
		for inner+step >= 0 && inner+step < len(line.XY) && line.XY[inner] == line.XY[end] {
			inner += step
		}
		if distance > 0 && line.XY[inner] != line.XY[end] {
			part := -distance / edges.Length(line.XY[end], line.XY[inner])
			edges.AddVertex(dst, line, edges.Between(line.XY[end], line.XY[inner], part), end, 0)
			for _, values := range [2][2][]float64{{dst.Z, line.Z}, {dst.M, line.M}} {
				if made, own := values[0], values[1]; len(own) > 0 {
					made[len(made)-1] += part * (own[inner] - own[end])
				}
			}
		}
	}
	if line.IsEmpty() {
		return nil
	}
	dst.AddPath(sdo.KindLineString)
	extend(0, 1, before)
	for i := range line.XY {
		keep(dst, line, i)
	}
	extend(len(line.XY)-1, -1, after)
	dst.SetDims(line.Dims())
	return nil
}

// Smooth sets dst to g with its corners cut off some times, by Chaikin's method. A line keeps
// its ends, and a ring its first vertex if keepEnds says so.
func Smooth(dst, g *sdo.Geometry, rounds int, keepEnds bool) error {
	if rounds < 1 || rounds > 5 {
		return errors.New("corners are cut from 1 to 5 times")
	}
	if err := edges.CheckMade(float64(len(g.XY) << rounds)); err != nil {
		return err
	}
	for ; rounds > 1; rounds-- {
		next := new(sdo.Geometry)
		cutCorners(next, g, keepEnds)
		g = next
	}
	cutCorners(dst, g, keepEnds)
	return nil
}

func cutCorners(dst, g *sdo.Geometry, keepEnds bool) {
	parts.Redraw(dst, g, func(kind sdo.Kind, path *sdo.Geometry) bool {
		last := len(path.XY) - 1
		add := func(i int, part float64) {
			edges.AddVertex(dst, path, edges.Between(path.XY[i], path.XY[i+1], part), i, part)
		}
		ends := keepEnds || !kind.IsRing() || last < 1
		if ends && last >= 0 {
			keep(dst, path, 0)
		}
		for i := range last {
			if i > 0 || !ends {
				add(i, 0.25)
			}
			if i < last-1 || !ends {
				add(i, 0.75)
			}
		}
		if !ends {
			add(0, 0.25)
		} else if last > 0 {
			keep(dst, path, last)
		}
		return true
	})
}
