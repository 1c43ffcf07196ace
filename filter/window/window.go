// Package window decides which features a place selects. Every search by place
// uses it, so that queries, conditions, tiles, links, checkouts and fences agree.
//
// A [Window] is prepared for a layer. The result gives the boxes to look up in an
// index, and a [Tester] for the features found. Longitudes wrap by the rule of
// package crs. The window is converted to the layer's system or, if that cannot show
// it, as a national grid cannot show the world, each feature is converted to
// longitude and latitude.
package window

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tidwall/rtree"

	"cartouche/crs"
	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/filter/overlay"
	"cartouche/sdo"
)

// Window is a place, and what a feature must have to do with it.
type Window struct {
	// Shapes has the parts, whose union is the window. They are never changed.
	Shapes sdo.Shapes
	// CRS is the system of the shapes. If it or the layer's is nil, nothing is converted.
	CRS *crs.CRS
	// Relation reads "feature Relation window".
	Relation filter.Relation
	// Within, unless nil, is a distance that takes the place of Relation. It is in
	// metres, or in the layer's units if that has no system or Planar is set.
	Within *float64
	// Planar takes the layer for a plain plane, as PostGIS does: longitudes do not wrap.
	Planar bool
	// GreatCircles says that the features' edges are great circles, as those of a PostGIS geography
	// are. The window's own edges are straight.
	GreatCircles bool
}

// Of returns the window of the features that meet one shape.
func Of(shape sdo.Geometry, system *crs.CRS) Window {
	w := Window{CRS: system}
	w.Shapes.Append(&shape)
	return w
}

// Layer is what a window needs to know of the features that it will be compared with.
type Layer struct {
	CRS *crs.CRS
	// Extent, unless nil, returns a box around all features. It only saves work, and
	// is called only if the layer's system cannot show the window.
	Extent func() (sdo.Box, error)
}

// Prepared is a window made ready for a layer. It is safe for concurrent use.
type Prepared struct {
	relation filter.Relation
	// anyPart says that a feature matches if it matches any one part.
	anyPart bool
	// shapes and parts are the window in the system in which it is compared.
	shapes       sdo.Shapes
	parts        []part
	extent       sdo.Box
	system       *crs.CRS
	wraps        bool
	greatCircles bool
	// space is nil unless the window has a distance. It is the ground under spaceCRS, or the plane if that is nil.
	space    *ground.Space
	spaceCRS *crs.CRS
	distance float64

	// toSystem is nil unless features are converted, and lookup is nil unless they
	// are and their extent is known.
	toSystem *crs.Transform
	lookup   *Lookup
	layer    *crs.CRS
	note     string

	treeOnce sync.Once
	tree     *rtree.RTreeG[int]
}

// part is one of a window's shapes, which is prepared when a feature first comes near.
type part struct {
	box      sdo.Box
	shape    atomic.Pointer[Shape]
	grounded atomic.Pointer[ground.Shape]
}

// Prepare makes the window ready for a layer.
func (w Window) Prepare(ctx context.Context, layer Layer) (_ *Prepared, err error) {
	p := &Prepared{relation: w.Relation, shapes: w.Shapes, system: layer.CRS, layer: layer.CRS, greatCircles: w.GreatCircles}
	if w.Within != nil {
		p.relation, p.distance = filter.Intersects(), *w.Within
	}
	p.anyPart = p.relation.IsIntersects()
	// A feature meets the union, or is near it, just when it is so with a part.
	if !p.anyPart {
		if p.shapes, err = unite(ctx, &p.shapes); err != nil {
			return nil, err
		}
	}
	if w.CRS != nil && layer.CRS != nil && !w.CRS.Equal(layer.CRS) {
		if err := p.convert(&w, layer); err != nil {
			return nil, err
		}
	}
	p.wraps = !w.Planar && p.system.InDegrees()
	if w.Within != nil {
		if !w.Planar {
			p.spaceCRS = p.system
		}
		if p.space, err = ground.NewSpace(p.spaceCRS); err != nil {
			return nil, err
		}
	}
	p.parts, p.extent = make([]part, p.shapes.Len()), sdo.EmptyBox()
	for i := range p.parts {
		p.parts[i].box = sdo.BoxOf(p.shapes.Vertices(i))
		p.extent = p.extent.Union(p.parts[i].box)
	}
	return p, nil
}

// convert brings the shapes into the system in which they are compared.
func (p *Prepared) convert(w *Window, layer Layer) error {
	// A planar distance is in the layer's units, so it is measured nowhere else.
	if w.Planar && w.Within != nil || layer.CRS.Shows(w.CRS, sdo.BoxOf(p.shapes.XY)) {
		return p.convertShapes(w.CRS, layer.CRS)
	}
	lonLat := w.CRS.LonLat()
	toLonLat, err := crs.NewTransform(layer.CRS, lonLat)
	if err != nil {
		return err
	}
	if err := p.convertShapes(w.CRS, lonLat); err != nil {
		return err
	}
	if layer.Extent != nil {
		extent, err := layer.Extent()
		if err != nil {
			return err
		}
		extent = withMargin(extent, layer.CRS)
		if p.lookup, err = NewLookup(lonLat, layer.CRS, extent); err != nil {
			return err
		}
		image := p.lookup.Extent()
		if lonLat.Shows(layer.CRS, extent) && p.surrounds(image) {
			// A plain shape around the layer gives the same answers, and no feature is converted.
			p.shapes, p.system, p.lookup = Of(extent.Geometry(), nil).Shapes, layer.CRS, nil
			return nil
		}
		if !layer.CRS.Shows(lonLat, image) {
			p.lookup = nil
		}
	}
	p.toSystem = toLonLat
	return nil
}

func (p *Prepared) convertShapes(from, to *crs.CRS) (err error) {
	p.system = to
	p.shapes, p.note, err = converted(&p.shapes, from, to)
	return err
}

// surrounds reports whether a box lies in the interior of one part.
func (p *Prepared) surrounds(box sdo.Box) bool {
	var tester filter.Tester
	inner := filter.Prepare(box.Geometry())
	for i := range p.shapes.Len() {
		g := p.shapes.At(i)
		if g.Dimension() == 2 && g.Box().Covers(box) && tester.Relate(inner, filter.Prepare(g)).Name() == "INSIDE" {
			return true
		}
	}
	return false
}

// withMargin returns a box with an extent well inside it.
func withMargin(extent sdo.Box, system *crs.CRS) sdo.Box {
	if extent.IsEmpty() {
		return extent
	}
	return grown(extent, (extent.MaxX-extent.MinX+extent.MaxY-extent.MinY)/256+1/system.Unit())
}

func grown(b sdo.Box, margin float64) sdo.Box {
	return sdo.Box{MinX: b.MinX - margin, MinY: b.MinY - margin, MaxX: b.MaxX + margin, MaxY: b.MaxY + margin}
}

// Note names the datum shift between the window and the layer, or is empty.
func (p *Prepared) Note() string {
	if p.toSystem != nil {
		return p.toSystem.Note() // which learns from the points that it converts
	}
	return p.note
}

// Parts returns the number of the window's parts.
func (p *Prepared) Parts() int { return len(p.parts) }

// Relation returns what a feature must have with the window. For a distance it is Intersects.
func (p *Prepared) Relation() filter.Relation { return p.relation }

// Within returns the window's distance and the space in which it is measured, or nil if it has none.
func (p *Prepared) Within() (*ground.Space, float64) { return p.space, p.distance }

// Plain returns the window's parts if the features within an extent can be compared
// with them as they are, and else nil. A feature then matches if it has the Relation
// to any part, or lies Within the distance of one.
func (p *Prepared) Plain(extent sdo.Box) *sdo.Shapes {
	if p.toSystem != nil || p.greatCircles {
		return nil
	}
	for i := 0; i < len(p.parts) && p.wraps && p.space == nil; i++ { // a distance wraps by itself
		if crs.MayTurn(extent, p.parts[i].box) {
			return nil
		}
	}
	return &p.shapes
}

// Covers reports whether every feature within a box of the layer's coordinates
// matches, unless it is empty. It is quick, and may say false when they do.
func (p *Prepared) Covers(box sdo.Box) bool {
	if len(p.parts) != 1 || p.toSystem != nil || p.greatCircles || !p.anyPart {
		return false
	}
	return p.shape(0).Classify(box) == filter.Inside
}

func (p *Prepared) shape(i int) *Shape {
	return prepareOnce(&p.parts[i].shape, &p.shapes, i)
}

func (p *Prepared) grounded(i int) *ground.Shape {
	return prepareOnce(&p.parts[i].grounded, &p.shapes, i)
}

// prepareOnce fills a cell. Goroutines that race each prepare the shape, and one copy stays.
func prepareOnce[S any, P interface {
	*S
	Reset(sdo.Geometry)
}](cell *atomic.Pointer[S], shapes *sdo.Shapes, i int) *S {
	if cell.Load() == nil {
		shape := new(S)
		P(shape).Reset(shapes.At(i))
		cell.CompareAndSwap(nil, shape)
	}
	return cell.Load()
}

// fewParts is the most parts that are searched without a tree.
const fewParts = 16

// appendNear appends the parts whose boxes meet a box.
func (p *Prepared) appendNear(near []int, box sdo.Box) []int {
	if len(p.parts) <= fewParts {
		for i := range p.parts {
			if p.parts[i].box.Intersects(box) {
				near = append(near, i)
			}
		}
		return near
	}
	p.partTree().Search([2]float64{box.MinX, box.MinY}, [2]float64{box.MaxX, box.MaxY}, func(_, _ [2]float64, i int) bool {
		near = append(near, i)
		return true
	})
	return near
}

func (p *Prepared) partTree() *rtree.RTreeG[int] {
	p.treeOnce.Do(func() {
		p.tree = new(rtree.RTreeG[int])
		for i := range p.parts {
			if b := p.parts[i].box; !b.IsEmpty() {
				p.tree.Insert([2]float64{b.MinX, b.MinY}, [2]float64{b.MaxX, b.MaxY}, i)
			}
		}
	})
	return p.tree
}

// unite returns the union of some shapes, as one. That of none is empty.
func unite(ctx context.Context, shapes *sdo.Shapes) (sdo.Shapes, error) {
	if shapes.Len() == 1 {
		return *shapes, nil
	}
	all := make([]sdo.Geometry, shapes.Len())
	for i := range all {
		all[i] = shapes.At(i)
	}
	var union sdo.Geometry
	var err error
	if len(all) == 0 {
		union.AddGroup(sdo.KindCollection, 0)
	} else {
		err = (&overlay.Overlay{Context: ctx}).Union(&union, all)
	}
	return Of(union, nil).Shapes, err
}
