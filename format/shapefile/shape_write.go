package shapefile

import (
	"errors"
	"math"
	"slices"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/output"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// shapeWriter sees every geometry through admit, and then again through append.
type shapeWriter struct {
	tally   output.Tally
	member  sdo.Kind // what every geometry is made of
	empties int
	code    uint32
	dims    sdo.Dims
	z, m    interval
}

type interval struct{ low, high float64 }

func intervalOf(values ...float64) interval {
	all := interval{math.Inf(1), math.Inf(-1)}
	for _, v := range values {
		all.add(v)
	}
	return all
}

func (i *interval) add(v float64) {
	if v >= noMeasure {
		i.low, i.high = min(i.low, v), max(i.high, v)
	}
}

func (i interval) append(dst []byte) []byte {
	if i.low > i.high {
		i = interval{}
	}
	return chunks.AppendDouble(dst, i.low, i.high)
}

func (w *shapeWriter) admit(g *sdo.Geometry) error {
	if g.IsEmpty() {
		if !g.IsNull() {
			w.empties++
		}
		return nil
	}
	for kind := range g.Paths() {
		if kind == sdo.KindHole {
			continue
		}
		if w.member != sdo.KindNull && kind != w.member {
			return errors.New("a shapefile holds only points, only lines or only polygons, and here a " +
				kind.String() + " follows a " + w.member.String() +
				": write a GeoPackage (.gpkg), or one shapefile for each kind of geometry")
		}
		w.member = kind
	}
	w.tally.Add(g)
	return nil
}

func (w *shapeWriter) report(notices format.Notices) {
	if w.empties > 0 {
		notices.Notifyf("a shapefile has no empty geometry: %d are written as null", w.empties)
	}
	if w.tally.Dims[sdo.KindCollection] != 0 {
		notices.Notify("a shapefile has no collections: their members are written as the parts of one shape")
	}
	if w.tally.Dims[sdo.KindPoint] != 0 && w.tally.Kind() != sdo.KindPoint {
		notices.Notify("a shapefile cannot mix points and multi-points: all are written as multi-points")
	}
	if some, all := w.tally.Ordinates(); some.HasZ() && !all.HasZ() {
		notices.Notify("in a shapefile all shapes have heights or none has: those without get a height of 0")
	}
}

// begin settles the shape type.
func (w *shapeWriter) begin() {
	w.code = [...]uint32{shapeNull, shapeMultiPoint, shapeLine, shapePolygon}[w.member]
	if w.tally.Kind() == sdo.KindPoint {
		w.code = shapePoint
	}
	w.dims, _ = w.tally.Ordinates()
	if w.dims.HasZ() {
		w.code += withZ
	} else if w.dims.HasM() {
		w.code += withM
	}
	w.z, w.m = intervalOf(), intervalOf()
}

// append appends a record's content. It may change g.
func (w *shapeWriter) append(dst []byte, g *sdo.Geometry) []byte {
	if g.IsEmpty() {
		return le.AppendUint32(dst, shapeNull)
	}
	g.SetDims(w.dims)
	dst = le.AppendUint32(dst, w.code)
	base := w.code % 10
	if base != shapePoint {
		box := g.Box()
		dst = chunks.AppendDouble(dst, box.MinX, box.MinY, box.MaxX, box.MaxY)
	}
	if base == shapeMultiPoint {
		dst = le.AppendUint32(dst, uint32(len(g.XY)))
	} else if base != shapePoint {
		dst = appendParts(dst, g)
	}
	dst = sdo.AppendPairs(dst, g.XY)
	ordinates := func(values []float64, missing float64, all *interval) {
		for i, v := range values {
			if math.IsNaN(v) {
				values[i] = missing
			}
			all.add(values[i])
		}
		if base != shapePoint && len(values) > 0 {
			dst = intervalOf(values...).append(dst)
		}
		dst = chunks.AppendDouble(dst, values...)
	}
	ordinates(g.Z, 0, &w.z)
	ordinates(g.M, -math.MaxFloat64, &w.m)
	return dst
}

// appendParts appends the counts and the parts' starts, and turns g's shells
// clockwise and its holes the other way.
func appendParts(dst []byte, g *sdo.Geometry) []byte {
	counts := len(dst)
	dst = le.AppendUint32(le.AppendUint32(dst, 0), uint32(len(g.XY)))
	from := 0
	for kind, path := range g.Paths() {
		to := from + len(path)
		dst = le.AppendUint32(dst, uint32(from))
		if kind == sdo.KindPolygon && planar.RingArea(path) > 0 || kind == sdo.KindHole && planar.RingArea(path) < 0 {
			slices.Reverse(path)
			for _, values := range [...][]float64{g.Z, g.M} {
				if len(values) > 0 {
					slices.Reverse(values[from:to])
				}
			}
		}
		from = to
	}
	le.PutUint32(dst[counts:], uint32(len(dst)-counts-8)/4)
	return dst
}

// header returns the header of a .shp or .shx of this size.
func (w *shapeWriter) header(size int64) []byte {
	const version = 1000
	box := w.tally.Box
	if box.IsEmpty() {
		box = sdo.Box{}
	}
	header := append(be.AppendUint32(nil, fileCode), make([]byte, 20)...)
	header = le.AppendUint32(le.AppendUint32(be.AppendUint32(header, uint32(size/2)), version), w.code)
	return w.m.append(w.z.append(chunks.AppendDouble(header, box.MinX, box.MinY, box.MaxX, box.MaxY)))
}
