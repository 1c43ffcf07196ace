package coverage

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"cartouche/crs"
	"cartouche/filter/internal/edges"
	"cartouche/filter/internal/segments"
	"cartouche/sdo"
)

// Repair makes a coverage of geometries, in place, and returns those that it changed. Each
// overlap goes to the one of its features that has the longest border with it. So does each
// gap that no circle wider than widestGap fits into. Ties, and so duplicates, go to the
// earliest feature. A feature that loses everything becomes empty.
func Repair(ctx context.Context, system *crs.CRS, all []sdo.Geometry, widestGap float64) (changed []int, err error) {
	defer edges.Catch(&err)
	p, err := newPartition(ctx, system, all)
	if err != nil {
		return nil, err
	}
	labels := p.assign(widestGap)
	repaired := make([]sdo.Geometry, len(all))
	p.Trace(labels, func(feature int32) *sdo.Geometry { return &repaired[feature] })
	for feature := range all {
		// A neighbour's new corner may lie on a border that is otherwise as it was.
		if p.altered[feature] || len(repaired[feature].XY) != len(p.areas[feature].XY) {
			changed = append(changed, feature)
		}
	}
	p.drape(repaired, changed)
	for _, feature := range changed {
		g, old := &repaired[feature], &all[feature]
		from := 0
		for kind, xy := range old.Paths() {
			if !kind.IsRing() {
				edges.AddRange(g, old, kind, from, from+len(xy))
			}
			from += len(xy)
		}
		edges.Finish(g, sdo.KindPolygon, old.Kind() == sdo.KindMultiPolygon && !g.IsEmpty())
		all[feature] = *g
	}
	return changed, nil
}

// border is some of the edge of a face.
type border struct {
	other  int32 // the face beyond
	length float64
}

// assign returns the feature that each face goes to, or -1.
func (p *partition) assign(widestGap float64) []int32 {
	labels := make([]int32, len(p.Faces))
	var overlaps, gaps []int32
	for face, owners := range p.owners {
		labels[face] = -1
		if len(owners) == 1 {
			labels[face] = owners[0]
		} else if len(owners) > 1 {
			overlaps = append(overlaps, int32(face))
		}
	}
	if widestGap > 0 {
		gaps = slices.Sorted(maps.Keys(p.gaps(widestGap)))
	}
	borders := p.bordersOf(slices.Concat(overlaps, gaps))
	// An overlap among overlaps waits until a neighbour has been given away.
	for wave := overlaps; len(wave) > 0; {
		choices := make([]int32, len(wave))
		for i, face := range wave {
			choices[i] = p.longest(borders[face], labels, p.owners[face])
		}
		var next []int32
		for i, face := range wave {
			if labels[face] >= 0 || choices[i] < 0 {
				continue
			}
			labels[face] = choices[i]
			for _, b := range borders[face] {
				if labels[b.other] < 0 && len(p.owners[b.other]) > 1 {
					next = append(next, b.other)
				}
			}
		}
		slices.Sort(next)
		wave = slices.DeleteFunc(slices.Compact(next), func(face int32) bool { return labels[face] >= 0 })
	}
	for _, face := range overlaps {
		if labels[face] < 0 {
			labels[face] = p.owners[face][0]
		}
		for _, feature := range p.owners[face] {
			p.altered[feature] = p.altered[feature] || feature != labels[face]
		}
	}
	for _, face := range gaps {
		labels[face] = p.longest(borders[face], labels, nil)
		if labels[face] >= 0 {
			p.altered[labels[face]] = true
		}
	}
	return labels
}

func (p *partition) bordersOf(faces []int32) [][]border {
	borders := make([][]border, len(p.Faces))
	for _, face := range faces {
		borders[face] = []border{}
	}
	var line sdo.Geometry
	for e := range p.Edges() {
		for _, sides := range [2][2]int32{{e.Left, e.Right}, {e.Right, e.Left}} {
			if borders[sides[0]] != nil {
				line.Reset()
				line.AddPath(sdo.KindLineString, e.XY...)
				borders[sides[0]] = append(borders[sides[0]], border{sides[1], p.space.Length(&line)})
			}
		}
	}
	return borders
}

// longest returns the feature that has most of some borders, or -1. Unless among is nil,
// it must be one of those.
func (p *partition) longest(borders []border, labels, among []int32) int32 {
	p.watch.Spend(len(borders))
	lengths := map[int32]float64{}
	for _, b := range borders {
		if feature := labels[b.other]; feature >= 0 && (among == nil || slices.Contains(among, feature)) {
			lengths[feature] += b.length
		}
	}
	if len(lengths) == 0 {
		return -1
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(lengths)), func(a, b int32) int { return cmp.Compare(lengths[a], lengths[b]) })
}

// drape gives the changed features their own Z and M, and for what they gained their neighbours'.
func (p *partition) drape(repaired []sdo.Geometry, changed []int) {
	var all sdo.Geometry
	for i := range p.areas {
		if p.areas[i].Dims() != sdo.XY {
			edges.AddAll(&all, &p.areas[i])
		}
	}
	edges.Finish(&all, sdo.KindPolygon, true)
	var everyEdge, own segments.Tree
	edges.BuildTree(&everyEdge, &all)
	drape := edges.Drape{Watch: &p.watch}
	for _, feature := range changed {
		g, area := &repaired[feature], &p.areas[feature]
		if area.Dims() == sdo.XY {
			continue
		}
		edges.BuildTree(&own, area)
		drape.FromEdges(g, 0, area, &own)
		others := sdo.Geometry{XY: all.XY}
		if area.Dims().HasZ() {
			others.Z = all.Z
		}
		if area.Dims().HasM() {
			others.M = all.M
		}
		drape.FromEdges(g, 0, &others, &everyEdge)
	}
}
