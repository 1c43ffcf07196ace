package linework

import (
	"cmp"
	"errors"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// CrossingDirection says how a line crosses another: 1 if once, to its right, 2 if more often and ending on the
// right, and 3 if it comes back after first crossing to the right. The left is negative, and 0 is no crossing.
// As in PostGIS, a segment that starts on another crosses it, and one that ends there does not.
func (w *Graph) CrossingDirection(crossed, line *sdo.Geometry) (direction int, err error) {
	defer edges.Catch(&err)
	if crossed.Kind() != sdo.KindLineString || line.Kind() != sdo.KindLineString {
		return 0, errors.New("this needs two LineStrings")
	}
	w.begin()
	var tree segments.Tree
	var found []segments.Segment
	edges.BuildTree(&tree, crossed)
	first, sum, count := 0, 0, 0
	for i := 1; i < len(line.XY); i++ {
		p, q := line.XY[i-1], line.XY[i]
		found = tree.Search(found, segments.Box(p, q))
		w.watch.Spend(1 + len(found))
		slices.SortFunc(found, func(s, t segments.Segment) int { return cmp.Compare(s.At, t.At) })
		for _, s := range found {
			a, b := tree.Ends(s)
			right, end := -planar.Orient(a, b, q), planar.Orient(p, q, b)
			if right != 0 && end != 0 && planar.Orient(a, b, p) != -right && planar.Orient(p, q, a) != end {
				first, sum, count = cmp.Or(first, right), sum+right, count+1
			}
		}
	}
	switch {
	case sum == 0:
		return 3 * first, nil
	case sum*sum > 1:
		return 0, nil
	}
	return sum * min(count, 2), nil
}
