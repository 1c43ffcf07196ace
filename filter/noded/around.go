package noded

import (
	"cmp"
	"slices"

	"cartouche/filter/internal/edges"
	"cartouche/filter/overlay"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

// Buffer is overlay's, with the arcs of GEOS: by default 8 edges to a quarter circle.
func (o *Overlay) Buffer(dst, g *sdo.Geometry, distance float64, style overlay.Style) error {
	o.begin()
	err := o.plain.Buffer(dst, g, distance, Coarse(style))
	parts.Reverse(dst)
	if distance == 0 { // the rings are those of g
		parts.Wind(dst, true)
	}
	return err
}

// Coarse returns a style with the arcs of GEOS.
func Coarse(style overlay.Style) overlay.Style {
	style.Coarse, style.QuadrantSegments = true, cmp.Or(style.QuadrantSegments, 8)
	return style
}

// ConvexHull is overlay's, but starts at its lowest vertex and keeps Z. Of an empty geometry it is that.
func (o *Overlay) ConvexHull(dst, g *sdo.Geometry) error {
	o.begin()
	if g.IsEmpty() {
		dst.Set(g)
		return nil
	}
	if err := o.plain.ConvexHull(dst, g); err != nil {
		return err
	}
	lowest := slices.MinFunc(dst.XY, func(a, b sdo.Point) int { return cmp.Or(cmp.Compare(a.Y, b.Y), edges.Compare(a, b)) })
	switch dst.Kind() {
	case sdo.KindPolygon:
		parts.Reverse(dst)
		parts.StartAt(dst, 0, len(dst.XY), slices.Index(dst.XY, lowest))
	case sdo.KindLineString:
		if !slices.ContainsFunc(g.XY, func(p sdo.Point) bool { return !slices.Contains(dst.XY, p) }) {
			lowest = g.XY[0]
		}
		if dst.XY[0] != lowest {
			parts.Reverse(dst)
		}
	}
	if len(g.Z) > 0 {
		heights := make(map[sdo.Point]float64, len(g.XY))
		for i, p := range slices.Backward(g.XY) {
			heights[p] = g.Z[i]
		}
		for _, p := range dst.XY {
			dst.Z = append(dst.Z, heights[p])
		}
		dst.SetDims(sdo.XYZ)
	}
	return nil
}
