// Package linear is linear referencing in the plane: places on a line by the fraction of its
// length, or by the measures of its vertices.
//
// A function that has a dst builds its result in that memory, which must be null and none
// of its inputs. Z and M are interpolated.
package linear

import (
	"errors"
	"fmt"
	"math"

	"cartouche/filter/internal/edges"
	"cartouche/sdo"
)

// Length returns the length of a path.
func Length(xy []sdo.Point) (total float64) {
	for i := 1; i < len(xy); i++ {
		total += edges.Length(xy[i-1], xy[i])
	}
	return total
}

func lengthOfAll(g *sdo.Geometry) (total float64) {
	for _, xy := range g.Paths() {
		total += Length(xy)
	}
	return total
}

func needLine(g *sdo.Geometry, orMulti bool) error {
	switch {
	case g.Kind() == sdo.KindLineString, g.Kind() == sdo.KindMultiLineString && orMulti:
		return nil
	case g.Kind() == sdo.KindMultiLineString:
		return errors.New("this needs a LineString, not a MultiLineString: join its parts with ST_LineMerge, or take them one by one with ST_Dump")
	}
	return fmt.Errorf("this needs a LineString, not a %s", g.Kind())
}

func needFractions(fractions ...float64) error {
	for _, f := range fractions {
		if !(f >= 0 && f <= 1) {
			return fmt.Errorf("a fraction of a line is from 0 to 1, not %g", f)
		}
	}
	return nil
}

// walker goes forwards along a line.
type walker struct {
	line   *sdo.Geometry
	vertex int
	passed float64 // the length up to that vertex
}

// advance goes to the edge in which a length ends, and returns the fraction of that edge. At
// the end of the line it returns 0.
func (w *walker) advance(to float64) float64 {
	for xy := w.line.XY; w.vertex < len(xy)-1; w.vertex++ {
		step := edges.Length(xy[w.vertex], xy[w.vertex+1])
		if to < w.passed+step {
			return max(0, (to-w.passed)/step)
		}
		w.passed += step
	}
	return 0
}

// addAt extends the last path of dst by the point a fraction of the way from a vertex to the next.
func addAt(dst, line *sdo.Geometry, vertex int, along float64) {
	p := line.XY[vertex]
	if along == 1 {
		p = line.XY[vertex+1]
	} else if along > 0 {
		p = edges.Between(p, line.XY[vertex+1], along)
	}
	edges.AddVertex(dst, line, p, vertex, along)
}

// Interpolate sets dst to the point at a fraction of a line or, with repeat, to one at each
// multiple of that.
func Interpolate(dst, line *sdo.Geometry, fraction float64, repeat bool) error {
	count := 1.0
	if repeat && fraction > 0 {
		count = math.Floor(1 / fraction)
	}
	if err := errors.Join(needLine(line, false), needFractions(fraction), edges.CheckMade(count)); err != nil {
		return err
	}
	w, total := walker{line: line}, Length(line.XY)
	for k := 1.0; k <= count && !line.IsEmpty(); k++ {
		along := w.advance(k * fraction * total)
		dst.AddPath(sdo.KindPoint)
		addAt(dst, line, w.vertex, along)
	}
	edges.Finish(dst, sdo.KindPoint, false)
	dst.SetDims(line.Dims())
	return nil
}

// Substring sets dst to the stretch of some lines between two fractions of their length,
// which is a point if those are equal. For empty lines dst stays null.
func Substring(dst, lines *sdo.Geometry, from, to float64) error {
	if err := errors.Join(needLine(lines, true), needFractions(from, to)); err != nil || lines.IsEmpty() {
		return err
	}
	if from > to {
		return errors.New("the first fraction must not be above the second")
	}
	total, passed := lengthOfAll(lines), 0.0
	for line := range lines.Parts() {
		own := Length(line.XY)
		if start, end := from*total, to*total; start <= passed+own && end >= passed {
			if end >= passed+own {
				end = math.Inf(1)
			}
			addStretch(dst, &line, start-passed, end-passed)
		}
		passed += own
	}
	edges.Finish(dst, sdo.KindLineString, lines.Kind().IsGroup())
	return nil
}

func addStretch(dst, line *sdo.Geometry, from, to float64) {
	w, first := walker{line: line}, len(dst.XY)
	along := w.advance(from)
	dst.AddPath(sdo.KindLineString)
	addAt(dst, line, w.vertex, along)
	start := w.vertex
	along = w.advance(to)
	for i := start + 1; i <= w.vertex; i++ {
		if line.XY[i] != dst.XY[len(dst.XY)-1] {
			addAt(dst, line, i, 0)
		}
	}
	if along > 0 && to > from {
		addAt(dst, line, w.vertex, along)
	}
	endPath(dst, first)
}

// endPath makes a point of a last path that has one vertex.
func endPath(dst *sdo.Geometry, first int) {
	if len(dst.XY) == first+1 {
		dst.Elements[len(dst.Elements)-1].Kind = sdo.KindPoint
	}
}

// foot returns the first of the places on a line that are nearest to a point.
func foot(line, point *sdo.Geometry) (best edges.Foot, err error) {
	if err := needLine(line, false); err != nil {
		return best, err
	}
	if point.Kind() != sdo.KindPoint || point.IsEmpty() || line.IsEmpty() {
		return best, errors.New("this needs a line and a point, and neither may be empty")
	}
	p := point.XY[0]
	best.Square = math.Inf(1)
	for i, b := range line.XY[1:] {
		at, along := edges.Nearest(line.XY[i], b, p)
		if square := edges.Square(at, p); square < best.Square {
			best = edges.Foot{At: at, Vertex: i, Along: along, Square: square}
		}
	}
	return best, nil
}

// Locate returns the fraction of a line at which it is nearest to a point.
func Locate(line, point *sdo.Geometry) (float64, error) {
	f, err := foot(line, point)
	total := Length(line.XY)
	if err != nil || total == 0 {
		return 0, err
	}
	return min(1, (Length(line.XY[:f.Vertex+1])+edges.Length(line.XY[f.Vertex], f.At))/total), nil
}

var errNoMeasures = errors.New("the geometry has no measures: give it some with ST_AddMeasure")

// MeasureAt returns the measure of a line where it is nearest to a point.
func MeasureAt(line, point *sdo.Geometry) (float64, error) {
	if !line.Dims().HasM() {
		return 0, errNoMeasures
	}
	f, err := foot(line, point)
	if err != nil {
		return 0, err
	}
	var at sdo.Geometry
	at.AddPath(sdo.KindPoint)
	addAt(&at, line, f.Vertex, f.Along)
	return at.M[0], nil
}

// AddMeasure sets dst to some lines with measures that change evenly along them.
func AddMeasure(dst, lines *sdo.Geometry, start, end float64) error {
	if err := needLine(lines, true); err != nil {
		return err
	}
	dst.Set(lines)
	dst.M = dst.M[:0]
	total, passed := lengthOfAll(lines), 0.0
	for _, xy := range lines.Paths() {
		for i, p := range xy {
			passed += edges.Length(xy[max(i-1, 0)], p)
			rise := (end - start) * passed / total
			if total == 0 {
				rise = (end - start) * float64(i) / float64(max(1, len(xy)-1))
			}
			dst.M = append(dst.M, start+rise)
		}
	}
	dst.SetDims(lines.Dims() | sdo.XYM)
	return nil
}

func needMeasures(g *sdo.Geometry) error {
	switch {
	case !g.Dims().HasM():
		return errNoMeasures
	case g.Dimension() == 2:
		return errors.New("measures are looked for on points and lines, not on polygons")
	}
	return nil
}

// LocateAlong sets dst to the multi-point of the places that have a measure. Those on a line
// are moved some way to its left.
func LocateAlong(dst, g *sdo.Geometry, measure, offset float64) error {
	if err := needMeasures(g); err != nil {
		return err
	}
	for part := range g.Parts() {
		first, last := len(dst.XY), len(part.XY)-1
		for i := range max(1, last) {
			j := min(i+1, last)
			m, next := part.M[i], part.M[j]
			if !(measure >= min(m, next) && measure <= max(m, next)) {
				continue
			}
			a, b, along := part.XY[i], part.XY[j], (measure-m)/(next-m)
			if m == next {
				along = 0.5 * float64(j-i)
			}
			p := edges.Between(a, b, along)
			if size := edges.Length(a, b); size > 0 {
				p = sdo.Point{X: p.X - (b.Y-a.Y)/size*offset, Y: p.Y + (b.X-a.X)/size*offset}
			}
			if len(dst.XY) == first || dst.XY[len(dst.XY)-1] != p {
				dst.AddPath(sdo.KindPoint)
				edges.AddVertex(dst, &part, p, i, along)
				dst.M[len(dst.M)-1] = measure
			}
		}
	}
	edges.Finish(dst, sdo.KindMultiPoint, true)
	dst.SetDims(g.Dims())
	return nil
}

// LocateBetween sets dst to the points and the stretches of lines whose measures are in a range.
func LocateBetween(dst, g *sdo.Geometry, from, to float64) error {
	if err := needMeasures(g); err != nil {
		return err
	}
	for part := range g.Parts() {
		addBetween(dst, &part, min(from, to), max(from, to))
	}
	kind := g.Kind()
	if !kind.IsGroup() {
		kind = kind.Multi()
	}
	edges.Finish(dst, kind, true)
	if dst.Kind() != kind {
		dst.Elements[0].Kind = sdo.KindCollection
	}
	dst.SetDims(g.Dims())
	return nil
}

func addBetween(dst, path *sdo.Geometry, low, high float64) {
	first := -1 // the vertex of dst at which the stretch in hand began
	add := func(vertex int, along, measure float64) {
		if first < 0 {
			first = len(dst.XY)
			dst.AddPath(sdo.KindLineString)
		} else if dst.M[len(dst.M)-1] == measure && (along > 0 || dst.XY[len(dst.XY)-1] == path.XY[vertex]) {
			return
		}
		addAt(dst, path, vertex, along)
		dst.M[len(dst.M)-1] = measure
	}
	for i, m := range path.M {
		if i > 0 {
			before, limits := path.M[i-1], [2]float64{low, high}
			if before > m {
				limits = [2]float64{high, low}
			}
			for _, limit := range limits {
				if limit > min(before, m) && limit < max(before, m) {
					add(i-1, (limit-before)/(m-before), limit)
				}
			}
		}
		inside := m >= low && m <= high
		if inside {
			add(i, 0, m)
		}
		if first >= 0 && (!inside || i == len(path.M)-1) {
			endPath(dst, first)
			first = -1
		}
	}
}
