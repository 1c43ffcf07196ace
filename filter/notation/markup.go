package notation

import (
	"strconv"

	"cartouche/filter/parts"
	"cartouche/sdo"
)

// Markup is a form of GML, or KML, which took its geometries from GML 2.
type Markup struct {
	// Version is 2 or 3 for GML, and 0 for KML.
	Version int
	// Prefix, with its colon, stands before the name of each element, as it is.
	Prefix string
	// System is the srsName, unless empty.
	System string
	// These are for GML 3: no srsDimension, a LineString in place of a Curve, and Y before X.
	NoDimension, LineStrings, LatitudeFirst bool
}

// Markup appends the element of a geometry.
func (w *Writer) Markup(g *sdo.Geometry, m Markup) {
	name, member := m.names(g.Kind())
	w.put("<", m.Prefix, name)
	if m.System != "" {
		w.put(` srsName="`, m.System, `"`)
		m.System = ""
	}
	if g.Elements[0].N == 0 {
		w.put("/>")
		return
	}
	w.put(">")
	switch {
	case g.Kind().IsGroup():
		for part := range parts.Members(g) {
			w.nest(m, func() { w.Markup(&part, m) }, member)
		}
	case g.Kind() == sdo.KindPolygon:
		boundaries := [2]string{"outerBoundaryIs", "innerBoundaryIs"}
		if m.Version == 3 {
			boundaries = [2]string{"exterior", "interior"}
		}
		for _, ring := range parts.Paths(g) {
			w.nest(m, func() { w.coordinates(&ring, m) }, boundaries[0], "LinearRing")
			boundaries[0] = boundaries[1]
		}
	case name == "Curve":
		w.nest(m, func() { w.coordinates(g, m) }, "segments", "LineStringSegment")
	default:
		w.coordinates(g, m)
	}
	w.put("</", m.Prefix, name, ">")
}

// names returns the element of a kind, and the one around each of its members.
func (m Markup) names(kind sdo.Kind) (name, member string) {
	switch {
	case kind.IsGroup() && m.Version == 0:
		return "MultiGeometry", ""
	case kind == sdo.KindCollection:
		return "MultiGeometry", "geometryMember"
	case m.Version == 3 && kind == sdo.KindLineString && !m.LineStrings:
		return "Curve", ""
	case m.Version == 3 && kind == sdo.KindMultiLineString:
		return "MultiCurve", "curveMember"
	case m.Version == 3 && kind == sdo.KindMultiPolygon:
		return "MultiSurface", "surfaceMember"
	}
	members := [...]string{sdo.KindMultiPoint: "pointMember", sdo.KindMultiLineString: "lineStringMember", sdo.KindMultiPolygon: "polygonMember"}
	return kind.String(), members[kind]
}

// nest writes something inside elements, the outermost first. An empty name is none.
func (w *Writer) nest(m Markup, write func(), names ...string) {
	if len(names) == 0 || names[0] == "" {
		write()
		return
	}
	w.put("<", m.Prefix, names[0], ">")
	w.nest(m, write, names[1:]...)
	w.put("</", m.Prefix, names[0], ">")
}

func (w *Writer) coordinates(path *sdo.Geometry, m Markup) {
	if m.Version != 3 {
		w.nest(m, func() { w.vertices(path, layout{within: ",", between: " "}) }, "coordinates")
		return
	}
	name := "posList"
	if path.Kind() == sdo.KindPoint {
		name = "pos"
	}
	w.put("<", m.Prefix, name)
	if !m.NoDimension {
		w.put(` srsDimension="`, strconv.Itoa(2+min(len(path.Z), 1)), `"`)
	}
	w.put(">")
	w.vertices(path, layout{within: " ", between: " ", latitudeFirst: m.LatitudeFirst})
	w.put("</", m.Prefix, name, ">")
}
