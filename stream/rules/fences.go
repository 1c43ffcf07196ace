package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/rtree"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/filter/window"
	"cartouche/lcr"
	"cartouche/sdo"
)

// fence is one shape of a rule.
type fence struct {
	rule  *rule
	shape sdo.Geometry
	// A fence from a layer has a gid, and its properties as JSON.
	gid        int64
	properties []byte
	// box is set for storing it.
	box sdo.Box

	// prepared is made when a feature first comes near, and lasts as long as the space that it is for.
	prepared    *window.Prepared
	preparedFor *space
	// in says whether the old and the new geometry of the record in hand are in the fence.
	in [2]bool
}

func shapeOf(f *Fence) (sdo.Geometry, error) {
	g, err := sdo.ParseWKT(f.WKT)
	if err == nil && g.IsEmpty() {
		err = errors.New("a fence's shape cannot be empty")
	}
	return g, cmp.Or(err, g.CheckFinite())
}

func (f *fence) event() Event {
	switch {
	case !f.in[0]:
		return Enter
	case !f.in[1]:
		return Leave
	}
	return Inside
}

// appendEvent appends a record's JSON with the members "event" and "fence", and for
// a fence from a layer "fence_gid" and "fence_properties".
func (f *fence) appendEvent(dst, record []byte) []byte {
	dst = append(append(append(dst, record[:len(record)-1]...), `,"event":"`...), f.event()...)
	dst, _ = jsontext.AppendQuote(append(dst, `","fence":`...), f.rule.Name)
	if f.properties != nil {
		dst = append(append(strconv.AppendInt(append(dst, `,"fence_gid":`...), f.gid, 10), `,"fence_properties":`...),
			f.properties...)
	}
	return append(dst, '}')
}

// test is what it means to be in a fence.
type test struct {
	relation filter.Relation
	// within, unless nil, is a distance that takes the place of the relation.
	within *float64
}

// space indexes the fences of one coordinate system, by boxes in that of the watched layer.
type space struct {
	system, watched *crs.CRS
	toWatched       *crs.Transform   // or nil
	measurer        *ground.Measurer // nil until a fence has a distance
	tree            rtree.RTreeG[*fence]
	tester          window.Tester
}

// newSpace takes the definitions of the fences' system, which is the watched
// layer's if it is empty, and of the watched layer's.
func newSpace(system, watched string) (s *space, err error) {
	s = &space{}
	if s.watched, err = systemOf(watched); err != nil {
		return nil, err
	}
	s.system = s.watched
	switch {
	case system == "" || system == watched:
		return s, nil
	case watched == "":
		return nil, errors.New("the fence has a coordinate system, and the watched layer has none: " +
			"give it with `cartouche alter --set-crs`")
	}
	if s.system, err = crs.Parse(system); err == nil && !s.system.Equal(s.watched) {
		s.toWatched, err = crs.NewTransform(s.system, s.watched)
	}
	return s, err
}

func (s *space) testOf(f *Fence) (t test, err error) {
	if f.Within != "" {
		if s.measurer == nil {
			under, err := ground.NewSpace(s.system)
			if err != nil {
				return t, err
			}
			s.measurer = under.Measurer()
		}
		distance, err := s.measurer.ParseDistance(f.Within)
		return test{within: &distance}, err
	}
	if f.Predicate == "" {
		return t, nil
	}
	if t.relation, err = filter.ParsePredicate(f.Predicate); err == nil && t.relation.AllowsDisjoint() {
		err = fmt.Errorf("a feature in a fence must meet it, unlike with %s: watch for leave instead", f.Predicate)
	}
	return t, err
}

// cover calls place with boxes in the watched layer's system. A feature in the
// fence meets one of them, though perhaps in another turn.
func (s *space) cover(f *fence, place func(low, high [2]float64, f *fence)) {
	boxes := []sdo.Box{f.shape.Box()}
	if within := f.rule.test.within; within != nil {
		boxes = s.measurer.Surround(nil, boxes[0], *within)
	}
	for _, b := range boxes {
		if s.toWatched != nil {
			b = s.converted(b)
		}
		place([2]float64{b.MinX, b.MinY}, [2]float64{b.MaxX, b.MaxY}, f)
	}
}

// converted returns a box of the watched layer's around one of the fences'. Its margin
// allows for a fence so large that features are converted to it, perhaps by another datum shift.
func (s *space) converted(b sdo.Box) sdo.Box {
	b = s.toWatched.Box(b)
	margin := (b.MaxX-b.MinX+b.MaxY-b.MinY)/64 + 1/s.watched.Unit()
	b = sdo.Box{MinX: b.MinX - margin, MinY: b.MinY - margin, MaxX: b.MaxX + margin, MaxY: b.MaxY + margin}
	if b.IsEmpty() || !everywhere().Covers(b) {
		return everywhere()
	}
	return b
}

// locate notes the fences that the old or the new geometry of a record is in, and
// appends to found those that had no note yet.
func (s *space) locate(found []*fence, g sdo.Geometry, side int) []*fence {
	search := func(box sdo.Box) {
		s.tree.Search([2]float64{box.MinX, box.MinY}, [2]float64{box.MaxX, box.MaxY}, func(_, _ [2]float64, f *fence) bool {
			if !f.in[side] && s.holds(f, g) {
				found = f.note(found, side)
			}
			return true
		})
	}
	switch low, high := s.tree.Bounds(); {
	case g.IsEmpty():
	case s.watched.InDegrees():
		for _, box := range crs.Copies(g.Box(), sdo.Box{MinX: low[0], MinY: low[1], MaxX: high[0], MaxY: high[1]}) {
			search(box)
		}
	default:
		search(g.Box())
	}
	return found
}

// holds reports whether a geometry is in a fence. It is not if either is not on the Earth.
func (s *space) holds(f *fence, g sdo.Geometry) bool {
	if f.preparedFor != s {
		w := window.Of(f.shape, s.system)
		w.Relation, w.Within = f.rule.test.relation, f.rule.test.within
		f.prepared, _ = w.Prepare(context.Background(), window.Layer{CRS: s.watched})
		f.preparedFor = s
	}
	if f.prepared == nil {
		return false
	}
	holds, _ := s.tester.Holds(f.prepared, g)
	return holds
}

func (f *fence) note(found []*fence, side int) []*fence {
	if f.in == [2]bool{} {
		found = append(found, f)
	}
	f.in[side] = true
	return found
}

// crossed appends the fences that a record has an event for, with leaving before
// entering. The caller clears their notes.
func crossed(found []*fence, spaces []*space, r *lcr.Record) []*fence {
	for _, s := range spaces {
		found = s.locate(s.locate(found, r.Old.Geometry(), 0), r.New.Geometry(), 1)
	}
	rank := func(f *fence) int { return slices.Index([]Event{Leave, Enter, Inside}, f.event()) }
	slices.SortFunc(found, func(a, b *fence) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.rule.Name, b.rule.Name), cmp.Compare(a.gid, b.gid))
	})
	return found
}
