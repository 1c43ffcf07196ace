// Package coverage works on areas that are meant to fit together, such as parcels or
// districts: it finds and repairs their gaps and overlaps, and simplifies their borders.
//
// Two borders count as one where they differ only by rounding, even if they are drawn
// with different vertices.
package coverage

import (
	"context"
	"errors"
	"slices"

	"cartouche/crs"
	"cartouche/filter/ground"
	"cartouche/filter/internal/arrangement"
	"cartouche/filter/internal/edges"
	"cartouche/filter/overlay"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

// Simplify simplifies geometries in place, to a tolerance in metres or, with no system, in
// their own units. Shared borders stay shared, and no others come to cross.
func Simplify(ctx context.Context, system *crs.CRS, all []sdo.Geometry, tolerance float64) (err error) {
	defer edges.Catch(&err)
	on, err := overlay.NewGround(system)
	if err != nil {
		return err
	}
	on.Context = ctx
	snap(&edges.Watch{Context: ctx}, all)
	return on.SimplifyShared(all, tolerance)
}

// partition is the faces into which some features' polygons divide the plane.
type partition struct {
	arrangement.Arrangement
	watch edges.Watch
	space *ground.Space
	on    *overlay.Ground
	// areas are the features' polygons, valid and snapped, and altered says for which
	// that took a change.
	areas   []sdo.Geometry
	altered []bool
	// owners has, for each face, the features that cover it, in order.
	owners [][]int32
}

var (
	errNoAreas = errors.New("a coverage is made of polygons, and there are none")
	errHeap    = errors.New("the polygons lie in heaps, and are too far from a coverage to be checked as one")
)

func newPartition(ctx context.Context, system *crs.CRS, all []sdo.Geometry) (p *partition, err error) {
	p = &partition{watch: edges.Watch{Context: ctx}, areas: make([]sdo.Geometry, len(all))}
	if p.space, err = ground.NewSpace(system); err != nil {
		return nil, err
	}
	if p.on, err = overlay.NewGround(system); err != nil {
		return nil, err
	}
	p.on.Context = ctx
	invalid := p.takeAreas(all)
	p.altered = snap(&p.watch, p.areas)
	for _, feature := range invalid {
		p.altered[feature] = true
	}
	p.Reset(&p.watch)
	var features []int32 // of each ring
	for feature := range p.areas {
		for _, ring := range p.areas[feature].Paths() {
			if p.AddRing(ring, 0) >= 0 {
				features = append(features, int32(feature))
			}
		}
	}
	if len(features) == 0 && len(all) > 0 {
		return nil, errNoAreas
	}
	if !p.Build(1<<20 + 4*p.Vertices()) {
		return nil, errHeap
	}
	p.findOwners(features)
	return p, nil
}

// takeAreas returns the features whose polygons had to be repaired.
func (p *partition) takeAreas(all []sdo.Geometry) (invalid []int) {
	checker := valid.Checker{Context: p.watch.Context}
	var repaired sdo.Geometry
	for feature := range all {
		p.watch.Spend(len(all[feature].XY))
		g := &all[feature]
		if g.Dimension() < 2 {
			continue
		}
		if g.Kind() == sdo.KindCollection { // whose members may overlap
			g = new(edges.Areas(g, true))
		}
		sound, err := checker.Repair(&repaired, g)
		edges.Stop(err)
		if sound.Dimension() < 2 { // it has no area, and is passed over as a line is
			continue
		}
		if sound != g {
			invalid, sound = append(invalid, feature), new(edges.Areas(sound, false))
		}
		p.areas[feature] = *sound
	}
	return invalid
}

// findOwners goes from face to face: crossing a ring enters or leaves its feature.
func (p *partition) findOwners(features []int32) {
	rings := p.RingsByEdge()
	p.owners = make([][]int32, len(p.Faces))
	for face := 1; face < len(p.Faces); face++ {
		owners := slices.Clone(p.owners[p.Faces[face].Parent])
		for _, ring := range rings[p.Faces[face].Edge] {
			if at, found := slices.BinarySearch(owners, features[ring]); found {
				owners = slices.Delete(owners, at, at+1)
			} else {
				owners = slices.Insert(owners, at, features[ring])
			}
		}
		p.watch.Spend(1 + len(owners))
		p.owners[face] = owners
	}
}

// gaps returns, by face, the polygon of each place that the features surround and do not
// cover. If widest is not negative, it leaves out those that a wider circle fits into.
func (p *partition) gaps(widest float64) map[int32]*sdo.Geometry {
	labels, gaps := make([]int32, len(p.Faces)), map[int32]*sdo.Geometry{}
	for face := range labels {
		labels[face] = -1
		if face > 0 && len(p.owners[face]) == 0 {
			labels[face], gaps[int32(face)] = int32(face), new(sdo.Geometry)
		}
	}
	p.Trace(labels, func(face int32) *sdo.Geometry { return gaps[face] })
	var rest sdo.Geometry
	for face, gap := range gaps {
		p.watch.Spend(len(gap.XY))
		edges.Finish(gap, sdo.KindPolygon, false)
		if widest < 0 {
			continue
		}
		edges.Stop(p.on.Buffer(&rest, gap, -widest/2, overlay.Style{}))
		if !rest.IsEmpty() {
			delete(gaps, face)
		}
	}
	return gaps
}
