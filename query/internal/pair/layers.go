// Package pair computes with pairs of features of two layers: their distance, what they
// share, and what is left of one without others. A large geometry is prepared only once.
package pair

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"

	"cartouche/crs"
	"cartouche/filter/ground"
	"cartouche/filter/overlay"
	"cartouche/filter/reproject"
	"cartouche/index"
	"cartouche/sdo"
)

// Layer is one side of the pairs.
type Layer struct {
	Name string
	View *index.View
	CRS  *crs.CRS
}

// Layers is what the Measurers of a query share. Sides 0 and 1 are the left and the right.
type Layers struct {
	sides      [2]Layer
	byDistance bool
	space      *ground.Space
	// moves, unless nil, bring each side into the shared system, and back goes from that to the left's.
	moves [2]reproject.Move
	back  reproject.Move
	// cache has, by side and slot, the shapes that are likely to be wanted again. It is emptied
	// when they have too many vertices.
	cache    [2]sync.Map
	vertices atomic.Int64
	// cacheFrom is how many vertices make a shape of each side worth keeping.
	cacheFrom [2]int
}

const cachedVertices = 8_000_000

// shape is a feature's geometry in the shared system, made ready for overlay or for distances.
type shape struct {
	sdo.Geometry
	overlay overlay.Shape
	ground  ground.Shape

	sizeOnce sync.Once
	size     float64
}

// New prepares for distances, or else for overlay. The work is done in the left layer's own
// system if that can show the right layer, so that the left's vertices stay as they are.
// Unless measures is set, a system that is not on the Earth serves as a plain plane.
func New(left, right Layer, byDistance, measures bool) (_ *Layers, err error) {
	l := &Layers{sides: [2]Layer{left, right}, byDistance: byDistance, cacheFrom: [2]int{32, 32}}
	for side, layer := range l.sides {
		if layer.View.Len() > l.sides[1-side].View.Len() {
			l.cacheFrom[side] = 1024 // the pairs of the larger side's features come together
		}
	}
	extents := [2]sdo.Box{left.View.Extent().Box(), right.View.Extent().Box()}
	system := crs.Common(crs.Side{CRS: left.CRS, Extent: extents[0], Cost: math.MaxInt64}, crs.Side{CRS: right.CRS, Extent: extents[1]})
	var errs [3]error
	l.moves[0], errs[0] = moveBetween(left.CRS, system, forComparing)
	l.moves[1], errs[1] = moveBetween(right.CRS, system, forComparing)
	l.back, errs[2] = moveBetween(system, left.CRS, reproject.Densified)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	if system.InDegrees() && !byDistance {
		l.shareTurn(extents)
	}
	if l.space, err = ground.NewSpace(system); err != nil && !measures {
		l.space, err = ground.NewSpace(nil)
	}
	return l, err
}

// forComparing is the move of shapes that are not written, and so need not stay valid.
func forComparing(transform *crs.Transform) reproject.Move { return transform.Densified }

func moveBetween(from, to *crs.CRS, how func(*crs.Transform) reproject.Move) (reproject.Move, error) {
	if from.Equal(to) {
		return nil, nil
	}
	transform, err := crs.NewTransform(from, to)
	if err != nil || transform.Identity() {
		return nil, err
	}
	return how(transform), nil
}

// shareTurn brings both sides into one turn of the Earth, which is the left's if it has one.
func (l *Layers) shareTurn(extents [2]sdo.Box) {
	for side, move := range l.moves {
		if move != nil {
			extents[side] = sdo.Box{MinX: -180, MaxX: 180}
		}
	}
	west, folds := crs.CommonTurn(crs.Side{Extent: extents[0], Cost: 2}, crs.Side{Extent: extents[1], Cost: 1})
	fold := reproject.Fold(west)
	for side, convert := range l.moves {
		switch {
		case !folds[side]:
		case convert == nil:
			l.moves[side] = fold
		default:
			l.moves[side] = func(dst, src *sdo.Geometry) error {
				var converted sdo.Geometry
				return cmp.Or(convert(&converted, src), fold(dst, &converted))
			}
		}
	}
}

func (l *Layers) remember(side int, slot uint32, s *shape) {
	const overhead = 200 // what any shape costs, as vertices
	if l.vertices.Add(int64(len(s.XY)+overhead)) > cachedVertices {
		l.vertices.Store(0)
		l.cache[0].Clear()
		l.cache[1].Clear()
	}
	l.cache[side].Store(slot, s)
}
