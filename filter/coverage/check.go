package coverage

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"

	"cartouche/crs"
	"cartouche/filter/internal/edges"
	"cartouche/filter/overlay"
	"cartouche/sdo"
)

// Kind names a fault of a coverage.
type Kind string

// The faults.
const (
	Gap       Kind = "gap"       // a place that features surround, and none covers
	Overlap   Kind = "overlap"   // a place that several cover
	Duplicate Kind = "duplicate" // features that cover just the same places
)

// Fault is one place at which areas do not fit together.
type Fault struct {
	Kind Kind
	// Features are those that cover the place, or border on a gap, in order.
	Features []int
	Place    sdo.Geometry
	// At is a point of the place, and Area its size on the ground.
	At   sdo.Point
	Area float64
}

// Check returns the faults among geometries, in the order of their features. It takes an
// invalid polygon as valid.Repair does, and passes over lines and points. If widestGap is
// not negative, a gap that a wider circle fits into is taken to be meant, as a lake is.
func Check(ctx context.Context, system *crs.CRS, all []sdo.Geometry, widestGap float64) (faults []Fault, err error) {
	defer edges.Catch(&err)
	p, err := newPartition(ctx, system, all)
	if err != nil {
		return nil, err
	}
	faults = p.takeDuplicates()
	faults = append(append(faults, p.overlaps()...), p.gapFaults(widestGap)...)
	o := overlay.Overlay{Context: ctx}
	var point sdo.Geometry
	for i := range faults {
		f := &faults[i]
		p.watch.Spend(len(f.Place.XY))
		edges.Stop(o.PointOnSurface(&point, &f.Place))
		f.At, f.Area = point.XY[0], p.space.Area(&f.Place)
	}
	slices.SortFunc(faults, func(a, b Fault) int {
		return cmp.Or(slices.Compare(a.Features, b.Features), cmp.Compare(a.Kind, b.Kind), edges.Compare(a.At, b.At))
	})
	return faults, nil
}

// takeDuplicates finds the features that own the same faces, and leaves those to the first.
func (p *partition) takeDuplicates() (faults []Fault) {
	sums := make([][2]uint64, len(p.areas)) // of two hashes of the faces
	for face, owners := range p.owners {
		p.watch.Spend(len(owners))
		high, low := bits.Mul64(uint64(face)*0x9e3779b97f4a7c15, uint64(face)*0xbf58476d1ce4e5b9+1)
		for _, feature := range owners {
			sums[feature][0] += high
			sums[feature][1] += low ^ high
		}
	}
	first, faultOf := map[[2]uint64]int{}, map[int]int{}
	copied := make([]bool, len(p.areas))
	for feature, sum := range sums {
		p.watch.Spend(1)
		original, found := first[sum]
		if !found || sum == [2]uint64{} {
			first[sum] = feature
			continue
		}
		if _, listed := faultOf[original]; !listed {
			faultOf[original] = len(faults)
			place := sdo.Geometry{Elements: slices.Clone(p.areas[original].Elements), XY: p.areas[original].XY}
			place.SetDims(sdo.XY)
			faults = append(faults, Fault{Kind: Duplicate, Features: []int{original}, Place: place})
		}
		fault := &faults[faultOf[original]]
		fault.Features, copied[feature] = append(fault.Features, feature), true
	}
	for face, owners := range p.owners {
		p.owners[face] = slices.DeleteFunc(owners, func(feature int32) bool { return copied[feature] })
	}
	return faults
}

func (p *partition) overlaps() (faults []Fault) {
	labels, byOwners := make([]int32, len(p.Faces)), map[string]int32{}
	for face, owners := range p.owners {
		p.watch.Spend(len(owners))
		labels[face] = -1
		if len(owners) > 1 {
			key := fmt.Sprint(owners)
			byOwners[key] = cmp.Or(byOwners[key], int32(face))
			labels[face] = byOwners[key]
		}
	}
	p.Trace(labels, func(face int32) *sdo.Geometry {
		faults = append(faults, Fault{Kind: Overlap, Features: appendFeatures(nil, p.owners[face])})
		return &faults[len(faults)-1].Place
	})
	for i := range faults {
		edges.Finish(&faults[i].Place, sdo.KindPolygon, false)
	}
	return faults
}

func (p *partition) gapFaults(widest float64) (faults []Fault) {
	gaps, around := p.gaps(widest), map[int32][]int{}
	for e := range p.Edges() {
		for _, sides := range [2][2]int32{{e.Left, e.Right}, {e.Right, e.Left}} {
			if len(p.owners[sides[0]]) == 0 && gaps[sides[0]] != nil {
				around[sides[0]] = appendFeatures(around[sides[0]], p.owners[sides[1]])
			}
		}
	}
	for face, gap := range gaps {
		slices.Sort(around[face])
		faults = append(faults, Fault{Kind: Gap, Features: slices.Compact(around[face]), Place: *gap})
	}
	return faults
}

func appendFeatures(features []int, owners []int32) []int {
	for _, feature := range owners {
		features = append(features, int(feature))
	}
	return features
}
