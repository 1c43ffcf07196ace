package window

import (
	"context"
	"math"

	"cartouche/crs"
	"cartouche/filter/overlay"
	"cartouche/filter/reproject"
	"cartouche/internal/option"
	"cartouche/sdo"
)

// converted returns shapes in another system, for comparing, and the note on the datum shift.
func converted(shapes *sdo.Shapes, from, to *crs.CRS) (moved sdo.Shapes, note string, err error) {
	transform, err := crs.NewTransform(from, to)
	switch {
	case err != nil:
		return moved, "", err
	case transform.Identity():
		moved = *shapes
	default:
		_, err = reproject.Move(transform.Densified).Append(&moved, shapes)
	}
	return moved, transform.Note(), err
}

// Shape returns the window as one geometry in a system or, for nil, in its own. Of a
// window that the system cannot show, it returns the part around a layer with an Extent.
func (w Window) Shape(ctx context.Context, system *crs.CRS, layer Layer) (sdo.Geometry, error) {
	shapes, err := unite(ctx, &w.Shapes)
	if err == nil && system != nil && !system.Equal(w.CRS) {
		if layer.Extent != nil && !system.Shows(w.CRS, sdo.BoxOf(shapes.XY)) {
			shapes, err = trimmed(ctx, shapes.At(0), w.CRS, layer)
		}
		if err == nil {
			shapes, _, err = converted(&shapes, w.CRS, system)
		}
	}
	if err != nil {
		return sdo.Geometry{}, err
	}
	shape := shapes.At(0)
	return shape.Clone(), nil
}

// trimmed returns the part of a shape that is around a layer.
func trimmed(ctx context.Context, shape sdo.Geometry, system *crs.CRS, layer Layer) (sdo.Shapes, error) {
	extent, err := layer.Extent()
	if err != nil {
		return sdo.Shapes{}, err
	}
	transform, err := crs.NewTransform(layer.CRS, system)
	if err != nil {
		return sdo.Shapes{}, err
	}
	around := transform.Box(withMargin(extent, layer.CRS)).Geometry()
	var part sdo.Geometry
	err = (&overlay.Overlay{Context: ctx}).Intersection(&part, overlay.Prepare(shape), overlay.Prepare(around))
	return Of(part, nil).Shapes, err
}

// degrees holds all longitudes and latitudes, as people write them.
var degrees = sdo.Box{MinX: -360, MinY: -180, MaxX: 360, MaxY: 180}

// FitsDegrees reports whether the numbers of a box could be longitudes and latitudes.
func FitsDegrees(box sdo.Box) bool {
	return max(math.Abs(box.MinX), math.Abs(box.MaxX)) <= degrees.MaxX &&
		max(math.Abs(box.MinY), math.Abs(box.MaxY)) <= degrees.MaxY
}

// RefuseDegrees returns an error if coordinates that were given in a layer's own system are plainly
// longitude and latitude: the system is a projection, and the layer lies over 20 km from those numbers.
// The error speaks of them as what, which is a text or an option's name.
func RefuseDegrees(what any, box sdo.Box, name string, layer Layer) error {
	if !FitsDegrees(box) || layer.CRS == nil || layer.CRS.Geographic() || layer.CRS.Ellipsoid() == nil || layer.Extent == nil {
		return nil
	}
	const far = 20_000 // metres
	extent, err := layer.Extent()
	if err != nil || extent.IsEmpty() || grown(extent, far/layer.CRS.Unit()).Intersects(degrees) {
		return err
	}
	return option.Errorf("%s looks like longitude and latitude, but %s is in %.80q, and lies far from those numbers: "+
		"add --crs EPSG:4326 if it is, or else give the layer's own system there", what, name, layer.CRS.Name())
}
