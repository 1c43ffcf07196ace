// Package edges is what validity and overlay share: a tree of a geometry's
// segments, exact tests on them, and the areas that a set of edges encloses.
package edges

import (
	"cmp"
	"math"
	"slices"

	"cartouche/sdo"
)

const (
	runLength = 8 // segments under a leaf
	fanOut    = 4
)

// Path is a line string or ring: the vertices XY[From:To].
type Path struct {
	From, To int32
	// Shell is the path that begins this ring's polygon, or else the path itself.
	Shell int32
}

// Segment runs from vertex At to the next, in one of the paths.
type Segment struct{ At, Path int32 }

type run struct {
	box            sdo.Box
	from, to, path int32
	key            uint32
}

// Tree finds segments by their boxes. It shares its geometry's vertices, and
// many goroutines may search it.
type Tree struct {
	XY    []sdo.Point
	Paths []Path
	runs  []run
	// boxes holds level after level, from the one above the runs to the root.
	boxes  []sdo.Box
	levels []int
}

// Reset makes t the tree of g.
func (t *Tree) Reset(g *sdo.Geometry) {
	t.XY, t.Paths, t.runs = g.XY, t.Paths[:0], t.runs[:0]
	var from, shell int32
	for kind, xy := range g.Paths() {
		path, to := int32(len(t.Paths)), from+int32(len(xy))
		if kind != sdo.KindHole {
			shell = path
		}
		t.Paths = append(t.Paths, Path{from, to, shell})
		for at := from; at < to-1; at += runLength {
			end := min(at+runLength, to-1)
			t.runs = append(t.runs, run{box: sdo.BoxOf(g.XY[at : end+1]), from: at, to: end, path: path})
		}
		from = to
	}
	if len(t.Paths) > 4*fanOut { // along a path, runs are already near their neighbours
		t.sortRuns(g.Box())
	}
	t.boxes, t.levels = t.boxes[:0], append(t.levels[:0], 0)
	for level, n := 0, len(t.runs); n > fanOut; level, n = level+1, (n+fanOut-1)/fanOut {
		for first := 0; first < n; first += fanOut {
			box := *t.box(level, first)
			for i := first + 1; i < min(first+fanOut, n); i++ {
				box = box.Union(*t.box(level, i))
			}
			t.boxes = append(t.boxes, box)
		}
		t.levels = append(t.levels, len(t.boxes))
	}
}

// sortRuns puts the runs in Z-order.
func (t *Tree) sortRuns(extent sdo.Box) {
	cell := func(v, low, high float64) uint32 {
		bits := uint32((v - low) / (high - low + math.SmallestNonzeroFloat64) * math.MaxUint16)
		for i, mask := range [...]uint32{0x00ff00ff, 0x0f0f0f0f, 0x33333333, 0x55555555} {
			bits = (bits | bits<<(8>>i)) & mask
		}
		return bits
	}
	for i := range t.runs {
		r := &t.runs[i]
		r.key = cell(r.box.MinX, extent.MinX, extent.MaxX) | cell(r.box.MinY, extent.MinY, extent.MaxY)<<1
	}
	slices.SortFunc(t.runs, func(a, b run) int { return cmp.Compare(a.key, b.key) })
}

func (t *Tree) box(level, i int) *sdo.Box {
	if level == 0 {
		return &t.runs[i].box
	}
	return &t.boxes[t.levels[level-1]+i]
}

// Search returns, in the memory of found, the segments whose boxes meet box.
func (t *Tree) Search(found []Segment, box sdo.Box) []Segment {
	return t.search(found[:0], &box, len(t.levels)-1, 0)
}

func (t *Tree) search(found []Segment, box *sdo.Box, level, first int) []Segment {
	if level > 0 {
		boxes := t.boxes[t.levels[level-1]:t.levels[level]]
		for i := first; i < min(first+fanOut, len(boxes)); i++ {
			if boxes[i].Intersects(*box) {
				found = t.search(found, box, level-1, i*fanOut)
			}
		}
		return found
	}
	for i := first; i < min(first+fanOut, len(t.runs)); i++ {
		if r := &t.runs[i]; r.box.Intersects(*box) {
			for at := r.from; at < r.to; at++ {
				if Box(t.XY[at], t.XY[at+1]).Intersects(*box) {
					found = append(found, Segment{at, r.path})
				}
			}
		}
	}
	return found
}

// Ends returns the two vertices of a segment.
func (t *Tree) Ends(s Segment) (a, b sdo.Point) { return t.XY[s.At], t.XY[s.At+1] }

// Crossed returns, in the memory of found, the segments that cross the ray from
// a probe towards +X.
func (t *Tree) Crossed(found []Segment, p Probe) []Segment {
	found = t.Search(found, sdo.Box{MinX: p.From.X, MinY: p.From.Y, MaxX: math.Inf(1), MaxY: p.From.Y})
	return slices.DeleteFunc(found, func(s Segment) bool { return !p.crosses(t.Ends(s)) })
}

// Around returns, in the memory of found, one segment of each ring that holds
// the probe by the even-odd rule, in the order of the rings.
func (t *Tree) Around(found []Segment, p Probe) []Segment {
	found = t.Crossed(found, p)
	slices.SortFunc(found, func(a, b Segment) int { return cmp.Compare(a.Path, b.Path) })
	odd := found[:0]
	for _, s := range found {
		if last := len(odd) - 1; last >= 0 && odd[last].Path == s.Path {
			odd = odd[:last]
		} else {
			odd = append(odd, s)
		}
	}
	return odd
}

// Beside returns the probe just left of the start of a path.
func (t *Tree) Beside(path int) Probe {
	from := t.Paths[path].From
	return Probe{From: t.XY[from], Towards: t.XY[from+1]}
}

// Meets reports whether the box of any run of segments meets box.
func (t *Tree) Meets(box sdo.Box) bool { return t.meets(&box, len(t.levels)-1, 0) }

func (t *Tree) meets(box *sdo.Box, level, first int) bool {
	count := len(t.runs)
	if level > 0 {
		count = t.levels[level] - t.levels[level-1]
	}
	for i := first; i < min(first+fanOut, count); i++ {
		if t.box(level, i).Intersects(*box) && (level == 0 || t.meets(box, level-1, i*fanOut)) {
			return true
		}
	}
	return false
}
