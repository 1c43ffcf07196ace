// Package arcs cuts paths into the stretches that they share, vertex for vertex.
package arcs

import "cartouche/sdo"

// Range is the vertices xy[From:To].
type Range struct{ From, To int }

// Use is a stretch of a path, which has the vertices of an arc.
type Use struct {
	Range
	Path, Arc int
	Reversed  bool
}

// Cut divides paths of two vertices or more at their ends, and wherever two of them meet
// or part. It returns each arc as the place where it first occurs, and the stretches of
// all paths, in order. Consecutive stretches of a path share a vertex. It tells progress,
// unless that is nil, of each step.
func Cut(xy []sdo.Point, paths []Range, progress func(steps int)) (arcs []Range, uses []Use) {
	if progress == nil {
		progress = func(int) {}
	}
	numbers, junction := junctions(xy, paths, progress)
	known := map[[2]int32]Use{} // by the first two points, which settle the rest
	for path, p := range paths {
		for from, to := p.From, p.From+1; to < p.To; to++ {
			progress(1)
			if !junction[numbers[to]] {
				continue
			}
			use, found := known[[2]int32{numbers[from], numbers[from+1]}]
			if !found {
				use = Use{Arc: len(arcs)}
				known[[2]int32{numbers[to], numbers[to-1]}] = Use{Arc: use.Arc, Reversed: true}
				known[[2]int32{numbers[from], numbers[from+1]}] = use
				arcs = append(arcs, Range{from, to + 1})
			}
			use.Range, use.Path = Range{from, to + 1}, path
			uses, from = append(uses, use), to
		}
	}
	return arcs, uses
}

// junctions numbers the distinct points, and marks those that do not have the same two
// neighbours wherever they occur.
func junctions(xy []sdo.Point, paths []Range, progress func(int)) (numbers []int32, junction []bool) {
	numbers = make([]int32, len(xy))
	seen := make(map[sdo.Point]int32, len(xy)/2)
	var first []int // where each point first occurs
	for _, p := range paths {
		for i := p.From; i < p.To; i++ {
			progress(1)
			n, found := seen[xy[i]]
			if !found {
				n = int32(len(first))
				seen[xy[i]], first, junction = n, append(first, i), append(junction, false)
			}
			numbers[i] = n
			if junction[n] || i == p.From || i == p.To-1 || xy[i-1] == xy[i+1] || xy[i-1] == xy[i] {
				junction[n] = true
				continue
			}
			before, after := xy[first[n]-1], xy[first[n]+1]
			junction[n] = !(xy[i-1] == before && xy[i+1] == after || xy[i-1] == after && xy[i+1] == before)
		}
	}
	return numbers, junction
}
