package cluster

import (
	"context"
	"errors"
	"math"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/filter/overlay"
	"cartouche/sdo"
)

// KMeans divides geometries, by their centroids, into k clusters about their means (Lloyd's method).
// It starts from centres that are far apart, so its answer is always the same. The M of a point is its weight.
func KMeans(ctx context.Context, all []sdo.Geometry, k int) (clusters []int, err error) {
	defer edges.Catch(&err)
	if k < 1 {
		return nil, errors.New("the number of clusters must be above 0")
	}
	m := means{watch: edges.Watch{Context: ctx}}
	o := overlay.Overlay{Context: ctx}
	var centroid sdo.Geometry
	for i := range all {
		g, weight := &all[i], 1.0
		if g.IsEmpty() {
			continue
		}
		if g.Kind() != sdo.KindPoint {
			edges.Stop(o.Centroid(&centroid, g))
			g = &centroid
		}
		if len(g.M) > 0 {
			weight = g.M[0]
		}
		if !(weight > 0) || len(g.Z) > 0 && g.Z[0] != 0 {
			return nil, errors.New("points are clustered in 2-D, with weights above 0: drop their Z and M with ST_Force2D")
		}
		m.members = append(m.members, member{at: g.XY[0], weight: weight, source: i, cluster: None})
	}
	clusters = slices.Repeat([]int{None}, len(all))
	if len(m.members) == 0 {
		return clusters, nil
	}
	m.seed(min(k, len(m.members)))
	m.moves = make([]float64, len(m.centres))
	const mostRounds = 1000
	for round := 0; round < mostRounds && m.assign(); round++ {
		m.average()
	}
	for _, member := range m.members {
		clusters[member.source] = member.cluster
	}
	return clusters, nil
}

type means struct {
	watch   edges.Watch
	members []member
	centres []sdo.Point
	moves   []float64 // how far each centre went in the last round
	tree    segments.Tree
}

type member struct {
	at              sdo.Point
	weight          float64
	lead            float64 // its centre is nearer than any other by this at least
	source, cluster int
}

// seed takes two members that one pass finds far apart, and then always the one farthest from all so far.
func (m *means) seed(k int) {
	pair, widest := [2]sdo.Point{m.members[0].at, m.members[0].at}, -1.0
	for _, member := range m.members[1:] {
		first, second := edges.Square(member.at, pair[0]), edges.Square(member.at, pair[1])
		if first > widest && first > second {
			pair[1], widest = member.at, first
		} else if second > widest {
			pair[0], widest = member.at, second
		}
	}
	edges.BuildBoxTree(&m.tree, len(m.members), func(i int) sdo.Box { return edges.Around(m.members[i].at, 0) })
	remote := slices.Repeat([]remotest{{square: math.Inf(1)}}, len(m.tree.Nodes))
	for next := pair[0]; len(m.centres) < k; {
		m.centres = append(m.centres, next)
		farthest := m.approach(remote, 0, len(remote), next)
		if farthest.square == 0 { // every member is at a centre
			return
		}
		next = m.members[farthest.member].at
		if len(m.centres) == 1 {
			next = pair[1]
		}
	}
}

// remotest is the first of the members below a node that are farthest from every centre.
type remotest struct {
	square float64
	member int32
}

// approach takes a new centre into account for Nodes[from:to], and returns their remotest member.
func (m *means) approach(remote []remotest, from, to int, centre sdo.Point) remotest {
	most, box := remotest{square: -1}, edges.Around(centre, 0)
	for k := from; k < to; k = int(m.tree.Nodes[k].Next) {
		m.watch.Spend(1)
		node, r := &m.tree.Nodes[k], &remote[k]
		if square := edges.Gap(&node.Box, &box); square < r.square && node.Vertices > 0 {
			*r = remotest{square, node.Owner}
		} else if square < r.square {
			*r = m.approach(remote, k+1, int(node.Next), centre)
		}
		if r.square > most.square || r.square == most.square && r.member < most.member {
			most = *r
		}
	}
	return most
}

// assign gives each member its nearest centre, and reports whether any has another than before.
func (m *means) assign() (changed bool) {
	edges.BuildBoxTree(&m.tree, len(m.centres), func(i int) sdo.Box { return edges.Around(m.centres[i], 0) })
	farthest := slices.Max(m.moves)
	for i := range m.members {
		member := &m.members[i]
		if member.cluster != None { // Hamerly's bound spares most searches
			member.lead -= m.moves[member.cluster] + farthest
			if member.lead > 0 {
				continue
			}
		}
		r := ranking{box: edges.Around(member.at, 0), squares: [2]float64{math.Inf(1), math.Inf(1)}}
		m.rank(&r)
		changed, member.cluster = changed || r.nearest != member.cluster, r.nearest
		member.lead = math.Sqrt(r.squares[1])*(1-1e-9) - math.Sqrt(r.squares[0])
	}
	return changed
}

// ranking is the squares of a point's distances from its two nearest centres, and the first of the nearest.
type ranking struct {
	box     sdo.Box
	squares [2]float64
	nearest int
}

func (r *ranking) offer(centre int, square float64) {
	if square < r.squares[0] || square == r.squares[0] && centre < r.nearest {
		r.squares, r.nearest = [2]float64{square, r.squares[0]}, centre
	} else if square < r.squares[1] {
		r.squares[1] = square
	}
}

func (m *means) rank(r *ranking) {
	const few = 32
	at := sdo.Point{X: r.box.MinX, Y: r.box.MinY}
	m.watch.Spend(1)
	if len(m.centres) <= few {
		for i, centre := range m.centres {
			r.offer(i, edges.Square(at, centre))
		}
		return
	}
	m.search(r, 0, len(m.tree.Nodes))
}

func (m *means) search(r *ranking, from, to int) {
	var room [segments.FanOut]edges.Ranked
	for _, child := range edges.Rank(&m.tree, from, to, &room, func(b *sdo.Box) float64 { return edges.Gap(b, &r.box) }) {
		switch node := &m.tree.Nodes[child.Node]; {
		case child.Key > r.squares[1]:
			return
		case node.Vertices == 0:
			m.search(r, child.Node+1, int(node.Next))
		default:
			r.offer(int(node.Owner), child.Key)
		}
	}
}

// average moves each centre that has members to their mean.
func (m *means) average() {
	sums, weights := make([]sdo.Point, len(m.centres)), make([]float64, len(m.centres))
	for _, member := range m.members {
		sums[member.cluster].X += member.at.X * member.weight
		sums[member.cluster].Y += member.at.Y * member.weight
		weights[member.cluster] += member.weight
	}
	for i, weight := range weights {
		before := m.centres[i]
		if weight > 0 {
			m.centres[i] = sdo.Point{X: sums[i].X / weight, Y: sums[i].Y / weight}
		}
		m.moves[i] = edges.Length(before, m.centres[i])
	}
}
