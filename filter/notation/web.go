package notation

import (
	"math"
	"slices"
	"strconv"

	"cartouche/sdo"
)

// GeoJSON appends a geometry object. It names a coordinate system unless that is empty, and
// has a box if asked.
func (w *Writer) GeoJSON(g *sdo.Geometry, system string, boxed bool) {
	w.put(`{"type":"`, g.Kind().String(), `",`)
	if system != "" {
		w.put(`"crs":{"type":"name","properties":{"name":"`, system, `"}},`)
	}
	if boxed && !g.IsEmpty() {
		b := g.Box()
		low, high := []float64{b.MinX, b.MinY}, []float64{b.MaxX, b.MaxY}
		if len(g.Z) > 0 {
			low, high = append(low, slices.Min(g.Z)), append(high, slices.Max(g.Z))
		}
		w.put(`"bbox":[`)
		for _, v := range append(low, high...) {
			w.Out = append(strconv.AppendFloat(w.Out, v, 'f', min(max(w.Digits, 0), 20), 64), ',')
		}
		w.Out = append(w.Out[:len(w.Out)-1], "],"...)
	}
	if g.Kind() == sdo.KindCollection {
		w.put(`"geometries":[`)
		w.each(g, ",", func(member *sdo.Geometry) { w.GeoJSON(member, "", false) })
		w.put("]")
	} else {
		w.put(`"coordinates":`)
		w.positions(g)
	}
	w.put("}")
}

func (w *Writer) positions(g *sdo.Geometry) {
	w.put("[")
	switch {
	case g.IsEmpty():
	case g.Kind() == sdo.KindPoint:
		w.vertices(g, layout{within: ","})
	case g.Kind() == sdo.KindLineString:
		w.vertices(g, layout{within: ",", between: ",", before: "[", after: "]"})
	default:
		w.each(g, ",", w.positions)
	}
	w.put("]")
}

// SVG appends the data of a path or, for a point, its attributes. Y runs downwards.
func (w *Writer) SVG(g *sdo.Geometry, relative bool) {
	kind := g.Kind()
	switch {
	case g.IsEmpty():
	case kind.IsGroup():
		separator := map[sdo.Kind]string{sdo.KindMultiPoint: ",", sdo.KindCollection: ";"}[kind]
		if separator == "" {
			separator = " "
		}
		w.each(g, separator, func(member *sdo.Geometry) { w.SVG(member, relative) })
	case kind == sdo.KindPoint:
		prefix := "c"
		if relative {
			prefix = ""
		}
		w.put(prefix, `x="`)
		w.Number(g.XY[0].X)
		w.put(`" `, prefix, `y="`)
		w.Number(-g.XY[0].Y)
		w.put(`"`)
	default:
		w.each(g, " ", func(path *sdo.Geometry) { w.svgPath(path.XY, kind == sdo.KindPolygon, relative) })
	}
}

func (w *Writer) svgPath(xy []sdo.Point, ring, relative bool) {
	line, end := " L ", " Z"
	if relative {
		line, end = " l ", " z"
	}
	if ring && len(xy) > 0 {
		xy = xy[:len(xy)-1]
	}
	scale := math.Pow10(min(max(w.Digits, 0), 15))
	var last sdo.Point // rounded, so that the errors of the steps do not add up
	for i, p := range xy {
		w.put([...]string{"M ", line, " "}[min(i, 2)])
		if relative {
			rounded := sdo.Point{X: math.Round(p.X*scale) / scale, Y: math.Round(p.Y*scale) / scale}
			p, last = sdo.Point{X: rounded.X - last.X, Y: rounded.Y - last.Y}, rounded
		}
		w.Number(p.X)
		w.put(" ")
		w.Number(-p.Y)
	}
	if ring {
		w.put(end)
	}
}
