package crs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// node is a WKT keyword with its values and children. A nil node has none.
type node struct {
	keyword  string
	values   []string
	children []*node
}

const maxDepth = 16

// parseNode reads the bracketed list after a keyword, and returns the text after it.
func parseNode(keyword, text string, depth int) (*node, string, error) {
	if depth > maxDepth {
		return nil, "", errors.New("it is nested too deeply")
	}
	n := &node{keyword: strings.ToUpper(keyword)}
	for {
		text = strings.TrimLeft(text, ", \t\r\n")
		end := strings.IndexAny(text, `,[]()"`)
		if end < 0 {
			if depth == 0 && text == "" {
				return n, "", nil
			}
			return nil, "", fmt.Errorf("%.20s is not closed", keyword)
		}
		word, mark, rest := strings.TrimSpace(text[:end]), text[end], text[end+1:]
		switch mark {
		case '"':
			length := closingQuote(rest)
			if length < 0 {
				return nil, "", errors.New("a quotation mark is not closed")
			}
			n.values, text = append(n.values, strings.ReplaceAll(rest[:length], `""`, `"`)), rest[length+1:]
		case '[', '(':
			child, after, err := parseNode(word, rest, depth+1)
			if err != nil {
				return nil, "", err
			}
			n.children, text = append(n.children, child), after
		default:
			if word != "" {
				n.values = append(n.values, word)
			}
			text = rest
			if mark != ',' {
				return n, text, nil
			}
		}
	}
}

func closingQuote(text string) int {
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			if !strings.HasPrefix(text[i+1:], `"`) {
				return i
			}
			i++
		}
	}
	return -1
}

// all returns the children that have one of the keywords.
func (n *node) all(keywords ...string) (found []*node) {
	if n == nil {
		return nil
	}
	for _, child := range n.children {
		if slices.Contains(keywords, child.keyword) {
			found = append(found, child)
		}
	}
	return found
}

func (n *node) child(keywords ...string) *node {
	if found := n.all(keywords...); found != nil {
		return found[0]
	}
	return nil
}

func (n *node) value(i int) string {
	if n == nil || i >= len(n.values) {
		return ""
	}
	return n.values[i]
}

// number gives NaN for a value that is missing or is no number.
func (n *node) number(i int) float64 {
	x, err := strconv.ParseFloat(n.value(i), 64)
	if err != nil {
		return math.NaN()
	}
	return x
}

func (n *node) label() label {
	l := label{name: n.value(0)}
	for _, id := range n.all("AUTHORITY", "ID") {
		if strings.EqualFold(id.value(0), "EPSG") {
			l.code = max(0, integer(id.value(1)))
		}
	}
	return l
}

// unit returns the node's own unit, in metres or radians, or else the fallback.
func (n *node) unit(fallback unit) unit {
	u := n.child("UNIT", "LENGTHUNIT", "ANGLEUNIT", "SCALEUNIT")
	if u == nil {
		u = n.child("AXIS").child("UNIT", "LENGTHUNIT", "ANGLEUNIT")
	}
	if u == nil {
		return fallback
	}
	return unit{u.value(0), u.number(1)}
}

// inDegrees converts an angular unit, mending the rounding of the usual two.
func (u unit) inDegrees() unit {
	u.size /= degree
	for _, exact := range [...]float64{1, 0.9} {
		if math.Abs(u.size-exact) < 1e-6 {
			u.size = exact
		}
	}
	return u
}

func readWKT(text string) (*CRS, error) {
	top, rest, err := parseNode("the text", text, 0)
	if err != nil {
		return nil, err
	}
	if len(top.children) == 0 || rest != "" {
		return nil, errors.New("its brackets do not match")
	}
	return top.children[0].system() // Esri lists a vertical system second
}

// system reads the horizontal system in a node.
func (n *node) system() (*CRS, error) {
	c := &CRS{label: n.label(), area: world()}
	switch n.keyword {
	case "COMPD_CS", "COMPOUNDCRS", "SOURCECRS":
		if len(n.children) == 0 {
			return nil, fmt.Errorf("%s is empty", n.keyword)
		}
		return n.children[0].system()
	case "BOUNDCRS":
		return n.bound()
	case "GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "GEODETICCRS":
		c.readGeographic(n)
		c.readAxes(n)
		if n.child("DERIVINGCONVERSION") != nil || strings.Contains(n.child("EXTENSION").value(1), "ob_tran") || strings.EqualFold(n.child("CS").value(0), "Cartesian") {
			c.kind = other
		}
	case "PROJCS", "PROJCRS", "PROJECTEDCRS":
		c.readProjected(n)
	case "GEOCCS", "LOCAL_CS", "ENGCRS", "ENGINEERINGCRS", "VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS", "DERIVEDPROJCRS", "FITTED_CS":
		c.kind = other
	default:
		return nil, fmt.Errorf("%.20q does not start a coordinate system in WKT", n.keyword)
	}
	return c, nil
}

// bound reads a system that comes with its shift to WGS 84.
func (n *node) bound() (*CRS, error) {
	source := n.child("SOURCECRS")
	if source == nil {
		return nil, errors.New("BOUNDCRS has no SOURCECRS")
	}
	c, err := source.system()
	shift, target := n.child("ABRIDGEDTRANSFORMATION"), n.child("TARGETCRS")
	if err != nil {
		return nil, err
	}
	method := fold(shift.child("METHOD").value(0))
	unsupported := fmt.Sprintf("comes with the datum shift %.60q in a form that is not supported: give the system alone", shift.value(0))
	if target == nil || len(target.children) == 0 || !slices.Contains([]string{"wgs84", "wgs84crs84"}, fold(target.children[0].value(0))) ||
		strings.Contains(method, "fullmatrix") {
		c.refusal = unsupported
		return c, nil
	}
	if file := cmp.Or(shift.child("PARAMETERFILE"), shift.child("PARAMETER")); method == "ntv2" || method == "horizontalshiftgtiff" {
		c.grids = file.value(1)
		return c, nil
	}
	if shift.child("PARAMETER") == nil {
		c.refusal = unsupported
	}
	var values [7]float64
	for _, p := range shift.all("PARAMETER") {
		i := slices.Index([]string{"xaxistranslation", "yaxistranslation", "zaxistranslation",
			"xaxisrotation", "yaxisrotation", "zaxisrotation", "scaledifference"}, fold(p.value(0)))
		if i < 0 {
			c.toWGS84, c.refusal = nil, unsupported
			return c, nil
		}
		u := p.unit(unit{}).size
		switch values[i] = p.number(1); {
		case i < 3:
			values[i] *= cmp.Or(u, 1)
		case i < 6:
			values[i] *= cmp.Or(u/arcSecond, 1)
			if strings.Contains(method, "coordinateframe") {
				values[i] = -values[i]
			}
		case u == 0: // WKT gives the scale itself
			values[i] = (values[i] - 1) * 1e6
		default:
			values[i] *= u * 1e6
		}
		c.toWGS84 = values[:]
	}
	return c, nil
}

const arcSecond = degree / 3600

func (c *CRS) readGeographic(n *node) {
	d := n.child("DATUM", "GEODETICDATUM", "TRF", "ENSEMBLE")
	ellipsoid, meridian := d.child("SPHEROID", "ELLIPSOID"), n.child("PRIMEM", "PRIMEMERIDIAN")
	angular := n.unit(unit{"degree", degree})
	c.angular = angular.inDegrees()
	c.datum = datum{label: d.label(), ellipsoid: ellipsoid.label(), a: ellipsoid.number(1) * ellipsoid.unit(unit{size: 1}).size,
		inverseFlattening: ellipsoid.number(2), meridianName: "Greenwich"}
	if meridian != nil {
		c.datum.meridianName, c.datum.meridian = meridian.value(0), meridian.number(1)
		const parisInGrads = 2.5969213
		if n.keyword != "GEOGCS" || math.Abs(c.datum.meridian-parisInGrads) < 1e-6 { // most WKT 1 has degrees, whatever its unit
			c.datum.meridian *= meridian.unit(angular).inDegrees().size
		}
	}
	if shift := d.child("TOWGS84"); shift != nil {
		c.toWGS84 = make([]float64, 7)
		for i := range min(7, len(shift.values)) {
			c.toWGS84[i] = shift.number(i)
		}
		if n := len(shift.values); n != 3 && n != 6 && n != 7 {
			c.refusal = fmt.Sprintf("has %d numbers in its TOWGS84, which takes 3 or 7", n)
		}
	}
	if extension := d.child("EXTENSION"); extension.value(0) == "PROJ4_GRIDS" { // it takes the place of TOWGS84
		c.grids, c.toWGS84 = extension.value(1), nil
	}
}

func (c *CRS) readProjected(n *node) {
	base := n.child("GEOGCS", "BASEGEOGCRS", "BASEGEODCRS")
	c.readGeographic(base)
	conversion := cmp.Or(n.child("CONVERSION"), n)
	c.kind, c.base, c.linear = projected, base.label(), n.unit(unit{})
	c.method = conversion.child("PROJECTION", "METHOD").label()
	for _, n := range conversion.all("PARAMETER") {
		p := parameter{n.label(), n.number(1)}
		switch r := p.role(); {
		case r.isAngle():
			p.value *= n.unit(unit{size: c.angular.size * degree}).inDegrees().size
		case r.isLength():
			p.value *= n.unit(c.linear).size
		case r == scale:
			p.value *= n.unit(unit{size: 1}).size
		}
		c.parameters = append(c.parameters, p)
	}
	c.readAxes(n)
	if extension := n.child("EXTENSION"); extension.value(0) == "PROJ4" {
		c.readExtension(extension.value(1))
	}
}

// readExtension takes the PROJ string in which GDAL says what WKT 1 cannot. It
// counts for more than the rest.
func (c *CRS) readExtension(text string) {
	o, err := readPROJ(text)
	switch {
	case strings.Contains(text, "+proj=merc +a=6378137 +b=6378137"): // Web Mercator is written as Mercator
		c.method = term(webMercator)
	case err != nil:
		c.refusal = "has a PROJ string in it, but " + err.Error()
	case o.kind == projected:
		c.method, c.parameters, c.linear = o.method, o.parameters, o.linear
		if o.axes[0].direction != "" {
			c.axes, c.northFirst = o.axes, o.northFirst
		}
		if !c.datum.sameFigure(&o.datum) {
			c.datum, c.base = o.datum, o.base
		}
		if o.hasOwnShift() {
			c.toWGS84, c.grids = o.toWGS84, o.grids
		}
	}
}

func (c *CRS) readAxes(n *node) {
	axes := n.all("AXIS")
	if len(axes) < 2 {
		return
	}
	if sizes := [2]float64{axes[0].unit(unit{}).size, axes[1].unit(unit{}).size}; sizes[0]*sizes[1] != 0 && sizes[0] != sizes[1] {
		c.refusal = "has a different unit on each axis"
	}
	c.axes = [2]axis{{direction: "east"}, {direction: "north"}}
	first, second := strings.ToLower(axes[0].value(1)), strings.ToLower(axes[1].value(1))
	if first == second { // at a pole both run north, or south, and only their names differ
		name := fold(axes[0].value(0))
		c.northFirst = strings.HasPrefix(name, "northing") || name == "n"
		if c.northFirst {
			c.axes[0], c.axes[1] = c.axes[1], c.axes[0]
		}
		return
	}
	if pair := first + second; slices.Contains([]string{"northeast", "westsouth", "southwest", "westnorth", "northwest", "eastsouth", "southeast"}, pair) {
		c.axes, c.northFirst = [2]axis{{direction: first}, {direction: second}}, pair == "northeast" || c.kind == geographic && first == "north"
	}
}
