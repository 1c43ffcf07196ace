package rules

import (
	"cmp"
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

	// The shape is prepared when a feature first comes near.
	planar   *filter.Shape
	grounded *ground.Shape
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
		dst = append(append(strconv.AppendInt(append(dst, `,"fence_gid":`...), f.gid, 10), `,"fence_properties":`...), f.properties...)
	}
	return append(dst, '}')
}

// test is what it means to be in a fence.
type test struct {
	relation filter.Relation
	// distance, unless negative, takes the place of the relation.
	distance float64
}

// space indexes the fences of one coordinate system. Features are brought into it,
// so that a fence's edges are exactly as they were drawn.
type space struct {
	system, watched *crs.CRS
	transform, back *crs.Transform // or nil
	measurer        *ground.Measurer
	tree            rtree.RTreeG[*fence]

	tester        filter.Tester
	moved, turned sdo.Geometry
	planar        filter.Shape
	grounded      ground.Shape
	boxes         []sdo.Box
	near          []*fence
}

// newSpace takes the definitions of the fences' system, which is the watched
// layer's if it is empty, and of the watched layer's.
func newSpace(system, watched string) (s *space, err error) {
	s = &space{}
	if s.watched, err = systemOf(watched); err != nil {
		return nil, err
	}
	s.system = s.watched
	if system == "" || system == watched {
		return s, nil
	} else if watched == "" {
		return nil, errors.New("the fence has a coordinate system, and the watched layer has none: give it with `cartouche alter --set-crs`")
	}
	if s.system, err = crs.Parse(system); err == nil && !s.system.Equal(s.watched) {
		s.transform, err = crs.NewTransform(s.watched, s.system)
		s.back, _ = crs.NewTransform(s.system, s.watched)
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
		t.distance, err = s.measurer.ParseDistance(f.Within)
		return t, err
	}
	t.distance = -1
	if f.Predicate != "" {
		if t.relation, err = filter.ParsePredicate(f.Predicate); err == nil && t.relation.AllowsDisjoint() {
			err = fmt.Errorf("a feature in a fence must meet it, unlike with %s: watch for leave instead", f.Predicate)
		}
	}
	return t, err
}

// cover calls place with each box that a feature in the fence may meet.
func (s *space) cover(f *fence, place func(low, high [2]float64, f *fence)) {
	box := f.shape.Box()
	s.boxes = append(s.boxes[:0], box)
	if f.rule.test.distance >= 0 {
		s.boxes = s.measurer.Surround(s.boxes[:0], box, f.rule.test.distance)
	}
	for _, b := range s.boxes {
		place([2]float64{b.MinX, b.MinY}, [2]float64{b.MaxX, b.MaxY}, f)
	}
}

// locate notes the fences that the old or the new geometry of a record is in, and
// appends to found those that had no note yet.
func (s *space) locate(found []*fence, g sdo.Geometry, side int) []*fence {
	if g.IsEmpty() {
		return found
	}
	if s.transform != nil {
		if err := s.transform.Densified(&s.moved, &g); err != nil || s.moved.CheckFinite() != nil {
			return s.locateAbroad(found, g, side)
		}
		g = s.moved
	}
	found = s.search(found, g, side)
	if s.system == nil || s.system.LonLat() != s.system {
		return found
	}
	// The same ground has longitudes to 180° and to 360°.
	box, turn := g.Box(), -360.0
	if _, high := s.tree.Bounds(); box.MaxX <= 180 {
		turn = 360
		if high[0] <= 180 || box.MinX > 0 {
			return found
		}
	}
	s.turned.Set(&g)
	for i := range s.turned.XY {
		s.turned.XY[i].X += turn
	}
	return s.search(found, s.turned, side)
}

func (s *space) search(found []*fence, g sdo.Geometry, side int) []*fence {
	box := g.Box()
	s.near = s.near[:0]
	s.tree.Search([2]float64{box.MinX, box.MinY}, [2]float64{box.MaxX, box.MaxY}, func(_, _ [2]float64, f *fence) bool {
		s.near = append(s.near, f)
		return true
	})
	if len(s.near) > 0 {
		s.prepare(g)
	}
	for _, f := range s.near {
		if !f.in[side] && s.holds(f, s.measurer) {
			found = f.note(found, side)
		}
	}
	return found
}

// locateAbroad is for a geometry that the fences' system cannot show, as UTM cannot
// show a line round the world. Each fence is brought to it instead.
func (s *space) locateAbroad(found []*fence, g sdo.Geometry, side int) []*fence {
	under, err := ground.NewSpace(s.watched)
	if len(g.XY) == 1 || s.back == nil || err != nil {
		return found
	}
	s.prepare(g)
	measurer := under.Measurer()
	s.tree.Scan(func(_, _ [2]float64, f *fence) bool {
		if image := (fence{rule: f.rule}); s.back.Densified(&image.shape, &f.shape) == nil && s.holds(&image, measurer) {
			found = f.note(found, side)
		}
		return true
	})
	return found
}

func (s *space) prepare(g sdo.Geometry) {
	s.planar.Reset(g)
	if s.measurer != nil {
		s.grounded.Reset(g)
	}
}

func (s *space) holds(f *fence, measurer *ground.Measurer) bool {
	if f.rule.test.distance >= 0 {
		if f.grounded == nil {
			f.grounded = ground.Prepare(f.shape)
		}
		return measurer.Within(&s.grounded, f.grounded, f.rule.test.distance)
	}
	if f.planar == nil {
		f.planar = filter.Prepare(f.shape)
	}
	return s.tester.Holds(f.rule.test.relation, &s.planar, f.planar)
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
