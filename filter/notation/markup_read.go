package notation

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cartouche/sdo"
)

type element struct {
	XMLName   xml.Name
	System    string    `xml:"srsName,attr"`
	Dimension int       `xml:"srsDimension,attr"`
	Separator string    `xml:"cs,attr"`
	Text      string    `xml:",chardata"`
	Children  []element `xml:",any"`
}

var markupKinds = map[string]sdo.Kind{
	"Point": sdo.KindPoint, "LineString": sdo.KindLineString, "Curve": sdo.KindLineString,
	"Polygon": sdo.KindPolygon, "Surface": sdo.KindPolygon, "LinearRing": sdo.KindPolygon,
	"MultiPoint": sdo.KindMultiPoint, "MultiLineString": sdo.KindMultiLineString, "MultiCurve": sdo.KindMultiLineString,
	"MultiPolygon": sdo.KindMultiPolygon, "MultiSurface": sdo.KindMultiPolygon, "MultiGeometry": sdo.KindCollection,
}

// ReadMarkup sets g, which is null, to the geometry of one element of GML or KML, with its ordinates
// in the order of the text. It returns the srsName. Unless each vertex has a Z, none does.
func ReadMarkup(g *sdo.Geometry, text []byte) (system string, err error) {
	var root element
	if err := xml.Unmarshal(text, &root); err != nil {
		return "", fmt.Errorf("the text is not XML: %w", err)
	}
	r := markupReader{g: g, system: root.System}
	if err := r.geometry(&root, 2, 0); err != nil {
		return "", err
	}
	if len(g.Z) == len(g.XY) && !g.IsEmpty() {
		g.SetDims(sdo.XYZ)
	} else {
		g.SetDims(sdo.XY)
	}
	return root.System, nil
}

type markupReader struct {
	g      *sdo.Geometry
	system string
}

func (r *markupReader) geometry(e *element, dimension, depth int) error {
	kind, dimension := markupKinds[e.XMLName.Local], cmp.Or(e.Dimension, dimension)
	switch {
	case kind == sdo.KindNull:
		return fmt.Errorf("<%.40s> is no geometry that can be read", e.XMLName.Local)
	case depth > sdo.MaxNesting:
		return errors.New("the geometries are nested too deeply")
	case e.System != "" && e.System != r.system:
		return errors.New("a member has a coordinate system of its own")
	case kind.IsGroup():
		return r.group(e, kind, dimension, depth)
	case kind == sdo.KindPolygon:
		return r.polygon(e, dimension)
	}
	return r.path(e, kind, dimension)
}

func (r *markupReader) group(e *element, kind sdo.Kind, dimension, depth int) error {
	head := len(r.g.Elements)
	r.g.AddGroup(kind, 0)
	for i, child := range e.Children {
		members := e.Children[i : i+1] // as in KML
		if strings.Contains(child.XMLName.Local, "Member") {
			members = child.Children
		} else if markupKinds[child.XMLName.Local] == sdo.KindNull {
			continue
		}
		for _, member := range members {
			if kind != sdo.KindCollection && markupKinds[member.XMLName.Local] != kind.Member() {
				return fmt.Errorf("a %s cannot have a <%.40s>", kind, member.XMLName.Local)
			}
			if err := r.geometry(&member, dimension, depth+1); err != nil {
				return err
			}
			r.g.Elements[head].N++
		}
	}
	return nil
}

// find returns the outermost elements that have one of some names.
func (e *element) find(found []*element, names ...string) []*element {
	if slices.Contains(names, e.XMLName.Local) {
		return append(found, e)
	}
	for i := range e.Children {
		found = e.Children[i].find(found, names...)
	}
	return found
}

func (r *markupReader) polygon(e *element, dimension int) error {
	rings := e.find(nil, "exterior", "outerBoundaryIs")
	if len(rings) > 1 {
		return errors.New("a polygon has one outer ring")
	} else if len(rings) == 0 {
		return r.path(e, sdo.KindPolygon, dimension)
	}
	err := r.path(rings[0], sdo.KindPolygon, dimension)
	for _, boundary := range e.find(nil, "interior", "innerBoundaryIs") {
		for _, hole := range boundary.find(nil, "LinearRing", "Ring") {
			err = cmp.Or(err, r.path(hole, sdo.KindHole, dimension))
		}
	}
	return err
}

func (r *markupReader) path(e *element, kind sdo.Kind, dimension int) error {
	if arcs := e.find(nil, "Arc", "ArcString", "Circle", "ArcByCenterPoint", "CircleByCenterPoint"); len(arcs) > 0 {
		return fmt.Errorf("<%s> is a curve, which cannot be read", arcs[0].XMLName.Local)
	}
	first := len(r.g.XY)
	for _, list := range e.find(nil, "coordinates", "coord", "pos", "posList") {
		joint := len(r.g.XY)
		for _, tuple := range list.tuples(cmp.Or(list.Dimension, dimension)) {
			if err := r.vertex(tuple); err != nil {
				return err
			}
		}
		if list.XMLName.Local == "posList" {
			r.g.Splice(first, joint)
		}
	}
	if n := len(r.g.XY) - first; n > 1 && kind == sdo.KindPoint || n == 1 && kind != sdo.KindPoint {
		return fmt.Errorf("a %s cannot have %d vertices", kind, n)
	}
	r.g.EndPath(kind, first)
	return nil
}

// tuples returns the ordinates of each vertex of a list.
func (e *element) tuples(dimension int) (tuples [][]string) {
	switch e.XMLName.Local {
	case "pos":
		return [][]string{strings.Fields(e.Text)}
	case "posList":
		return slices.Collect(slices.Chunk(strings.Fields(e.Text), max(dimension, 1)))
	case "coord":
		var tuple []string
		for _, ordinate := range e.Children {
			tuple = append(tuple, strings.TrimSpace(ordinate.Text))
		}
		return [][]string{tuple}
	}
	separator := cmp.Or(e.Separator, ",")
	tight := strings.NewReplacer(" "+separator, separator, separator+" ", separator).Replace(strings.Join(strings.Fields(e.Text), " "))
	for tuple := range strings.FieldsSeq(tight) {
		tuples = append(tuples, strings.Split(tuple, separator))
	}
	return tuples
}

func (r *markupReader) vertex(tuple []string) (err error) {
	var v [3]float64
	for i, text := range tuple[:min(len(tuple), 3)] {
		if v[i], err = strconv.ParseFloat(text, 64); err != nil {
			break
		}
	}
	if err != nil || len(tuple) < 2 || len(tuple) > 3 {
		return fmt.Errorf("%.40q is no vertex, which has two or three numbers", strings.Join(tuple, " "))
	}
	r.g.XY, r.g.Z = append(r.g.XY, sdo.Point{X: v[0], Y: v[1]}), append(r.g.Z, v[2:len(tuple)]...)
	return nil
}
