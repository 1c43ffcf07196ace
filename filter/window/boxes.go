package window

import (
	"cartouche/crs"
	"cartouche/filter/ground"
	"cartouche/sdo"
)

// Boxes returns boxes in the layer's coordinates, one of which every matching
// feature meets. It returns nil if a feature may match wherever it lies.
func (p *Prepared) Boxes() []sdo.Box {
	if p.relation.AllowsDisjoint() || p.greatCircles || p.toSystem != nil && p.lookup == nil {
		return nil
	}
	var room [4]sdo.Box
	paths := room[:0]
	for i := range p.parts {
		g := p.shapes.At(i)
		for kind, path := range g.Paths() {
			if box := sdo.BoxOf(path); kind != sdo.KindHole || len(paths) == 0 || !paths[len(paths)-1].Covers(box) {
				paths = append(paths, box)
			}
		}
	}
	if p.toSystem == nil {
		return Around(paths, p.wraps, p.space, p.distance)
	}
	boxes := []sdo.Box{}
	for _, box := range Around(paths, false, p.space, p.distance) {
		boxes = p.lookup.AppendBoxes(boxes, box)
	}
	return boxes
}

// Around returns boxes that hold all that can match something in the given ones:
// what lies within a distance if there is a space, and the same ground in other
// turns if longitudes wrap. The result is never nil.
func Around(boxes []sdo.Box, wraps bool, space *ground.Space, distance float64) []sdo.Box {
	around := make([]sdo.Box, 0, 2*len(boxes)+2)
	switch {
	case space != nil:
		measurer := space.Measurer()
		for _, box := range boxes {
			around = measurer.Surround(around, box, distance)
		}
		return around
	case wraps:
		return crs.AppendCopies(around, boxes)
	}
	return append(around, boxes...)
}

// Lookup turns boxes of longitude and latitude into the boxes to look up in one
// layer. It is safe for concurrent use.
type Lookup struct {
	toLayer *crs.Transform
	// extent is around the layer's features, and image around those in longitude and latitude.
	extent, image sdo.Box
	wraps         bool
}

// NewLookup takes a system in degrees, and a layer's system and extent.
func NewLookup(lonLat, layer *crs.CRS, extent sdo.Box) (*Lookup, error) {
	toLonLat, err := crs.NewTransform(layer, lonLat)
	if err != nil {
		return nil, err
	}
	l := &Lookup{extent: extent, image: toLonLat.Box(extent), wraps: layer.InDegrees()}
	l.toLayer, err = crs.NewTransform(lonLat, layer)
	return l, err
}

// Extent returns a box of longitude and latitude around the layer's features.
func (l *Lookup) Extent() sdo.Box { return l.image }

// AppendBoxes appends boxes in the layer's coordinates, one of which each feature
// meets that meets a box in any turn of the Earth.
func (l *Lookup) AppendBoxes(boxes []sdo.Box, lonLat sdo.Box) []sdo.Box {
	for _, b := range crs.Copies(lonLat, l.image) {
		// Only the part with features is converted, since far from them a projection may be meaningless.
		own := l.toLayer.Box(sdo.Box{MinX: max(b.MinX, l.image.MinX), MinY: max(b.MinY, l.image.MinY),
			MaxX: min(b.MaxX, l.image.MaxX), MaxY: min(b.MaxY, l.image.MaxY)})
		if !l.wraps || l.toLayer.Identity() {
			boxes = append(boxes, own)
			continue
		}
		for _, turned := range crs.Copies(own, l.extent) { // a change of datum wraps longitudes
			boxes = append(boxes, turned)
		}
	}
	return boxes
}
