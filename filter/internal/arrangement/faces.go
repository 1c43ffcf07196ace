package arrangement

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"cartouche/filter/internal/edges"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// Face is a connected part of the plane that no ring runs through. Face 0 is the
// unbounded one.
type Face struct {
	Winding int64
	// Parent is an earlier face, and Edge one that lies between the two. Face 0 has neither.
	Parent, Edge int32
}

// faces is the faces, and the memory for finding them.
type faces struct {
	Faces      []Face
	leaders    edges.Sets
	components []component
	ofLeader   []int32
	pending    []int32
}

// component is a connected part of the graph.
type component struct {
	greatest sdo.Point // its vertex that is last by X and then Y
	outer    int32     // a half that has the surrounding face on its left
}

const unknown = -1

// findFaces takes the components from east to west. The face around each is then known
// from the first edge to its east.
func (r *Arrangement) findFaces() {
	r.findComponents()
	for i := range r.halves {
		r.halves[i].face = unknown
	}
	if len(r.components) > 1 {
		slices.SortFunc(r.components, func(a, b component) int { return cmp.Compare(b.greatest.X, a.greatest.X) })
		r.buildTree(r.noded)
	}
	r.Faces = append(r.Faces[:0], Face{})
	for i, c := range r.components {
		around := int32(0)
		if i > 0 {
			around = r.faceEastOf(c.greatest)
		}
		r.flood(c.outer, around)
	}
}

func (r *Arrangement) findComponents() {
	r.leaders.Reset(len(r.nodes))
	for h := 0; h < len(r.halves); h += 2 {
		r.watch.Spend(1)
		r.leaders.Join(r.halves[h].node, r.halves[h+1].node)
	}
	r.components, r.ofLeader = r.components[:0], filled(r.ofLeader, len(r.nodes), unknown)
	for i, c := range r.chains {
		h, at := int32(2*i), c.from
		for v := c.from + 1; v <= c.to; v++ {
			if p, most := r.noded[v], r.noded[at]; p.X > most.X || p.X == most.X && p.Y > most.Y {
				at = v
			}
		}
		r.watch.Spend(int(c.to - c.from))
		known := &r.ofLeader[r.leaders.Find(r.halves[h].node)]
		if *known == unknown {
			*known = int32(len(r.components))
			r.components = append(r.components, component{})
		} else if edges.Compare(r.noded[at], r.components[*known].greatest) <= 0 {
			continue
		}
		switch {
		case at == c.from || at == c.to: // every half leaves westwards, so the last one has the east on its left
			h = r.around[r.nodeEnds[r.halves[h+min(at-c.from, 1)].node]-1]
			h = r.chains[h/2].same ^ h&1
		case planar.Orient(r.noded[at-1], r.noded[at], r.noded[at+1]) > 0:
			h++
		}
		r.components[*known] = component{r.noded[at], h}
	}
}

func (r *Arrangement) faceEastOf(p sdo.Point) int32 {
	r.watch.Spend(1)
	s, found := r.tree.East(p)
	if !found {
		return 0
	}
	h := r.chains[sort.Search(len(r.chains), func(i int) bool { return r.chains[i].to > s.At })].same
	if r.noded[s.At].Y > r.noded[s.At+1].Y {
		h ^= 1
	}
	return r.halves[h].face
}

// flood numbers the faces of a component, given the one on the left of a half.
func (r *Arrangement) flood(start, face int32) {
	r.pending = r.pending[:0]
	for {
		for h := start; r.halves[h].face == unknown; h = r.halves[h^1].clockwise {
			r.watch.Spend(1)
			r.halves[h].face = face
			if r.halves[h^1].face == unknown {
				r.pending = append(r.pending, h^1)
			}
		}
		for r.halves[start].face != unknown {
			if len(r.pending) == 0 {
				return
			}
			start, r.pending = r.pending[len(r.pending)-1], r.pending[:len(r.pending)-1]
		}
		parent := r.halves[start^1].face
		winding := r.Faces[parent].Winding + r.chains[start/2].weight*int64(1-2*(start&1))
		face = int32(len(r.Faces))
		r.Faces = append(r.Faces, Face{winding, parent, start / 2})
	}
}

// Edge is a stretch of rings between two nodes.
type Edge struct {
	Number      int32
	XY          []sdo.Point
	Left, Right int32 // faces
}

// Edges yields each edge once. Not every number is that of an edge.
func (r *Arrangement) Edges() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for i, c := range r.chains {
			r.watch.Spend(1)
			if r.stands(int32(2*i)) && !yield(Edge{int32(i), r.noded[c.from : c.to+1], r.halves[2*i].face, r.halves[2*i+1].face}) {
				return
			}
		}
	}
}

// RingsByEdge returns, by the number of each edge, the rings that run along it.
func (r *Arrangement) RingsByEdge() [][]int32 {
	rings := make([][]int32, len(r.chains))
	for _, c := range r.chains {
		r.watch.Spend(1)
		rings[c.same/2] = append(rings[c.same/2], c.ring)
	}
	return rings
}
