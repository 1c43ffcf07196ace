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
	tree    segments.Tree
}

type member struct {
	at              sdo.Point
	weight          float64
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
		next = m.members[m.approach(remote, 0, len(remote), next).member].at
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
	// What is nearer to its centre than half way to any other needs no search.
	safe := make([]float64, len(m.centres))
	for i, centre := range m.centres {
		safe[i] = m.nearestOther(i, centre) / 4 * (1 - 1e-9)
	}
	for i := range m.members {
		m.watch.Spend(1)
		member := &m.members[i]
		if member.cluster != None && edges.Square(member.at, m.centres[member.cluster]) < safe[member.cluster] {
			continue
		}
		nearest := edges.FootOf(&m.tree, member.at, 0).Vertex / 2
		changed, member.cluster = changed || nearest != member.cluster, nearest
	}
	return changed
}

// nearestOther returns the square of the distance from a centre to the next.
func (m *means) nearestOther(own int, centre sdo.Point) float64 {
	least, box := math.Inf(1), edges.Around(centre, 0)
	for k := 0; k < len(m.tree.Nodes); k++ {
		m.watch.Spend(1)
		node := &m.tree.Nodes[k]
		if square := edges.Gap(&node.Box, &box); square >= least {
			k = int(node.Next) - 1
		} else if node.Vertices > 0 && int(node.Owner) != own {
			least = square
		}
	}
	return least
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
		if weight > 0 {
			m.centres[i] = sdo.Point{X: sums[i].X / weight, Y: sums[i].Y / weight}
		}
	}
}
