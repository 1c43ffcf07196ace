// Package cluster groups geometries by their distances in the plane. Each function returns the
// number of a cluster for each geometry, from 0, or None.
package cluster

import (
	"context"
	"errors"
	"slices"

	"cartouche/filter/ground"
	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// None is the cluster of a geometry that is in none, as a null or an empty one is.
const None = -1

// DBSCAN links the cores that are within a distance of one another. A core has that near it so
// many geometries at least, itself included. Any other joins the cluster of the first core that
// is so near. Clusters are numbered in the order of their first cores.
func DBSCAN(ctx context.Context, all []sdo.Geometry, distance float64, fewest int) (clusters []int, err error) {
	defer edges.Catch(&err)
	if !(distance >= 0) || fewest < 0 {
		return nil, errors.New("the distance and the number of neighbours must not be negative")
	}
	n := newNeighbours(ctx, all, distance)
	core := make([]bool, len(all))
	for k := range n.tree.Nodes {
		if leaf := &n.tree.Nodes[k]; leaf.Vertices > 0 {
			core[leaf.Owner] = fewest <= 1 || n.hasNear(k, fewest)
		}
	}
	clusters = slices.Repeat([]int{None}, len(all))
	n.admit(func(i int) bool { return core[i] })
	var pending []int
	next := 0
	for seed := range all {
		if !core[seed] || clusters[seed] != None {
			continue
		}
		clusters[seed], pending = next, append(pending, seed)
		for len(pending) > 0 {
			i := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			n.take(i, 0, len(n.tree.Nodes), func(j int) { clusters[j], pending = next, append(pending, j) })
		}
		next++
	}
	n.admit(func(i int) bool { return !core[i] })
	for i := range all {
		if core[i] {
			n.take(i, 0, len(n.tree.Nodes), func(j int) { clusters[j] = clusters[i] })
		}
	}
	return clusters, nil
}

// neighbours finds the geometries near one. What it has found once it can take out, so a dense
// cluster costs no more than a sparse one.
type neighbours struct {
	watch    edges.Watch
	all      []sdo.Geometry
	boxes    []sdo.Box
	shapes   []*ground.Shape
	measurer *ground.Measurer
	distance float64
	tree     segments.Tree
	spent    []bool  // for each node: all below it have been taken
	sizes    []int32 // for each node: how many geometries are below it
}

func newNeighbours(ctx context.Context, all []sdo.Geometry, distance float64) *neighbours {
	n := &neighbours{watch: edges.Watch{Context: ctx}, all: all, distance: distance, measurer: new(ground.Space).Measurer()}
	n.measurer.Context = ctx
	n.boxes, n.shapes = make([]sdo.Box, len(all)), make([]*ground.Shape, len(all))
	for i := range all {
		n.boxes[i] = all[i].Box()
	}
	edges.BuildBoxTree(&n.tree, len(all), func(i int) sdo.Box { return n.boxes[i] })
	n.spent, n.sizes = make([]bool, len(n.tree.Nodes)), make([]int32, len(n.tree.Nodes))
	n.admit(func(int) bool { return true })
	return n
}

// admit starts anew with some of the geometries.
func (n *neighbours) admit(wanted func(i int) bool) {
	for k := len(n.tree.Nodes) - 1; k >= 0; k-- {
		node, size := &n.tree.Nodes[k], int32(0)
		if node.Vertices > 0 && wanted(int(node.Owner)) {
			size = 1
		}
		for child := k + 1; child < int(node.Next); child = int(n.tree.Nodes[child].Next) {
			size += n.sizes[child]
		}
		n.spent[k], n.sizes[k] = size == 0, size
	}
}

func (n *neighbours) reaches(i int, node *segments.Node) bool {
	n.watch.Spend(1)
	return edges.Gap(&n.boxes[i], &node.Box) <= n.distance*n.distance*(1+1e-15)
}

func (n *neighbours) near(i, j int) bool {
	if len(n.all[i].XY) == 1 && len(n.all[j].XY) == 1 {
		return edges.Length(n.all[i].XY[0], n.all[j].XY[0]) <= n.distance
	}
	within := i == j || n.measurer.Within(n.shape(i), n.shape(j), n.distance)
	n.watch.Look()
	return within
}

func (n *neighbours) shape(i int) *ground.Shape {
	if n.shapes[i] == nil {
		n.shapes[i] = ground.Prepare(n.all[i])
	}
	return n.shapes[i]
}

// surrounds reports whether all of a node is near every point of a geometry.
func (n *neighbours) surrounds(i int, node *segments.Node) bool {
	return edges.Span(&n.boxes[i], &node.Box) <= n.distance*n.distance*(1-1e-15)
}

// hasNear reports whether the geometry of a leaf has enough neighbours. It looks first beside the leaf.
func (n *neighbours) hasNear(leaf, enough int) bool {
	i := int(n.tree.Nodes[leaf].Owner)
	const glance = 16
	end := min(leaf+glance+2*enough, len(n.tree.Nodes))
	return enough < glance && n.count(i, max(leaf-glance, 0), end, enough) >= enough || n.count(i, 0, len(n.tree.Nodes), enough) >= enough
}

// count counts the neighbours of a geometry in the trees that start in Nodes[from:to], up to enough.
func (n *neighbours) count(i, from, to, enough int) (found int) {
	for k := from; k < to && found < enough; k++ {
		switch node := &n.tree.Nodes[k]; {
		case !n.reaches(i, node):
			k = int(node.Next) - 1
		case n.surrounds(i, node):
			found, k = found+int(n.sizes[k]), int(node.Next)-1
		case node.Vertices > 0 && n.near(i, int(node.Owner)):
			found++
		}
	}
	return found
}

// take visits the neighbours of a geometry in Nodes[from:to], and takes them out. It reports
// whether nothing is left there.
func (n *neighbours) take(i, from, to int, visit func(j int)) (spent bool) {
	spent = true
	for k := from; k < to; k = int(n.tree.Nodes[k].Next) {
		switch node := &n.tree.Nodes[k]; {
		case n.spent[k] || !n.reaches(i, node):
		case node.Vertices == 0:
			n.spent[k] = n.take(i, k+1, int(node.Next), visit)
		case n.near(i, int(node.Owner)):
			n.spent[k] = true
			visit(int(node.Owner))
		}
		spent = spent && n.spent[k]
	}
	return spent
}
