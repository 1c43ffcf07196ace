package crs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// object is any part of a PROJJSON document.
type object struct {
	Type         string `json:"type,omitempty"`
	Name         string `json:"name,omitempty"`
	Abbreviation string `json:"abbreviation,omitempty"`
	Direction    string `json:"direction,omitempty"`
	Subtype      string `json:"subtype,omitempty"`

	Base           *object   `json:"base_crs,omitempty"`
	Source         *object   `json:"source_crs,omitempty"`
	Target         *object   `json:"target_crs,omitempty"`
	Components     []*object `json:"components,omitempty"`
	Transformation *object   `json:"transformation,omitempty"`
	Datum          *object   `json:"datum,omitempty"`
	Ensemble       *object   `json:"datum_ensemble,omitempty"`
	Ellipsoid      *object   `json:"ellipsoid,omitempty"`
	PrimeMeridian  *object   `json:"prime_meridian,omitempty"`
	Meridian       *object   `json:"meridian,omitempty"`
	Conversion     *object   `json:"conversion,omitempty"`
	Method         *object   `json:"method,omitempty"`
	Parameters     []*object `json:"parameters,omitempty"`
	System         *object   `json:"coordinate_system,omitempty"`
	Axes           []*object `json:"axis,omitempty"`

	// Each of these is a number, or an object with a value and a unit.
	SemiMajor         any `json:"semi_major_axis,omitempty"`
	SemiMinor         any `json:"semi_minor_axis,omitempty"`
	Radius            any `json:"radius,omitempty"`
	InverseFlattening any `json:"inverse_flattening,omitempty"`
	Longitude         any `json:"longitude,omitempty"`
	Value             any `json:"value,omitempty"`

	Unit any          `json:"unit,omitempty"` // a name, or an object with a conversion factor
	ID   *identifier  `json:"id,omitempty"`
	IDs  []identifier `json:"ids,omitempty"`
}

type identifier struct {
	Authority string `json:"authority"`
	Code      any    `json:"code"`
}

// readJSON reads PROJJSON, which is WKT 2 in other brackets.
func readJSON(text string) (*CRS, error) {
	var o object
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		return nil, err
	}
	if o.Type == "" && o.ID != nil { // some writers give the code alone
		known, err := parseCode(fmt.Sprint(o.ID.Authority, ":", o.ID.Code))
		if err != nil {
			return nil, err
		}
		return new(*known), nil // the caller changes it
	}
	if !strings.HasSuffix(o.Type, "CRS") {
		return nil, fmt.Errorf("its type is %.40q, not one of PROJJSON's systems", o.Type)
	}
	return o.node("").system()
}

// node translates an object. A system's keyword comes from its type.
func (o *object) node(keyword string) *node {
	if o == nil {
		return &node{}
	}
	if keyword == "" {
		keyword = strings.ToUpper(o.Type)
		if strings.HasPrefix(keyword, "DERIVED") {
			keyword = "DERIVEDPROJCRS"
		}
	}
	n := &node{keyword: keyword, values: []string{cmp.Or(o.Name, o.Abbreviation)}}
	add := func(keyword string, objects ...*object) {
		for _, o := range objects {
			n.children = append(n.children, o.node(keyword))
		}
	}
	add("", o.Components...)
	if o.Source != nil {
		n.children = append(n.children, &node{keyword: "SOURCECRS", children: []*node{o.Source.node("")}},
			&node{keyword: "TARGETCRS", children: []*node{o.Target.node("")}})
	}
	if o.System != nil {
		n.children = append(n.children, &node{keyword: "CS", values: []string{o.System.Subtype}})
		add("AXIS", o.System.Axes...)
	}
	add("BASEGEOGCRS", o.Base)
	add("ABRIDGEDTRANSFORMATION", o.Transformation)
	add("DATUM", o.Datum, o.Ensemble)
	add("ELLIPSOID", o.Ellipsoid)
	add("CONVERSION", o.Conversion)
	add("METHOD", o.Method)
	add("PARAMETER", o.Parameters...)
	if o.Datum != nil {
		add("PRIMEM", o.Datum.PrimeMeridian)
	}
	u := o.Unit
	switch keyword {
	case "AXIS":
		n.values = append(n.values, o.Direction)
	case "PARAMETER":
		n.values = append(n.values, fmt.Sprint(o.Value))
	case "PRIMEM":
		n.values, u = append(n.values, fmt.Sprint(quantity(o.Longitude, degree)/degree)), "degree"
	case "ELLIPSOID":
		a, inverse := quantity(o.SemiMajor, 1)+quantity(o.Radius, 1), quantity(o.InverseFlattening, 1)
		if b := quantity(o.SemiMinor, 1); b != 0 && b != a {
			inverse = a / (a - b)
		}
		n.values = append(n.values, fmt.Sprint(a), fmt.Sprint(inverse))
	}
	if u != nil {
		u := jsonUnit(u)
		n.children = append(n.children, &node{keyword: "UNIT", values: []string{u.name, fmt.Sprint(u.size)}})
	}
	if o.ID != nil {
		o.IDs = append(o.IDs, *o.ID)
	}
	for _, id := range o.IDs {
		n.children = append(n.children, &node{keyword: "ID", values: []string{id.Authority, fmt.Sprint(id.Code)}})
	}
	return n
}

// quantity returns a measure in metres or radians; a bare number is in units of the given size.
func quantity(v any, size float64) float64 {
	if measure, ok := v.(map[string]any); ok {
		v, size = measure["value"], jsonUnit(measure["unit"]).size
	}
	x, _ := v.(float64)
	return x * size
}

func jsonUnit(v any) unit {
	switch v := v.(type) {
	case map[string]any:
		return unit{fmt.Sprint(v["name"]), quantity(v["conversion_factor"], 1)}
	case string:
		if v == "degree" {
			return unit{v, degree}
		}
		if v == "metre" || v == "unity" {
			return unit{v, 1}
		}
	}
	return unit{}
}

// PROJJSON returns the definition as GeoParquet wants it.
func (c *CRS) PROJJSON() string {
	if strings.HasPrefix(c.text, "{") {
		return c.text
	}
	o := c.object()
	if c.grids != "" {
		file := label{code: 8656, name: "Latitude and longitude difference file"}.object()
		file.Value = c.grids
		shift := &object{Name: "Transformation to WGS84", Method: label{code: 9615, name: "NTv2"}.object(), Parameters: []*object{file}}
		o = &object{Type: "BoundCRS", Source: o, Target: lookup(wgs84).object(), Transformation: shift}
	} else if c.toWGS84 != nil {
		shift := &object{Name: "Transformation to WGS84", Method: label{code: 9606, name: "Position Vector transformation (geog2D domain)"}.object()}
		for i, value := range c.toWGS84 {
			l, u := label{code: 8605 + i, name: "Scale difference"}, unitObject("ScaleUnit", unit{"parts per million", 1e-6})
			if i < 3 {
				l.name, u = "XYZ"[i:i+1]+"-axis translation", "metre"
			} else if i < 6 {
				l.name, u = "XYZ"[i-3:i-2]+"-axis rotation", unitObject("AngularUnit", unit{"arc-second", arcSecond})
			}
			p := l.object()
			p.Value, p.Unit = value, u
			shift.Parameters = append(shift.Parameters, p)
		}
		o = &object{Type: "BoundCRS", Source: o, Target: lookup(wgs84).object(), Transformation: shift}
	}
	text, _ := json.Marshal(o) // check has refused the numbers that JSON lacks
	return string(text)
}

func (l label) object() *object {
	o := &object{Name: cmp.Or(l.name, "unknown")}
	if l.code > 0 {
		o.ID = &identifier{"EPSG", l.code}
	}
	return o
}

func unitObject(kind string, u unit) any {
	switch {
	case kind == "LinearUnit" && u.size == 1:
		return "metre"
	case u.size == degree:
		return "degree"
	}
	return map[string]any{"type": kind, "name": u.name, "conversion_factor": u.size}
}

func (c *CRS) object() *object {
	o := c.label.object()
	if authority, code := c.Code(); code != 0 {
		o.ID = &identifier{authority, code}
	}
	switch c.kind {
	case other:
		plane := CRS{kind: projected, axes: [2]axis{{direction: "east"}, {direction: "north"}}}
		o.Type, o.Datum, o.System = "EngineeringCRS", &object{Name: "unknown"}, plane.axesObject("metre")
	case geographic:
		d := &c.datum
		o.Type, o.Datum = "GeographicCRS", d.object()
		o.Datum.Type, o.Datum.Name, o.Datum.Ellipsoid = "GeodeticReferenceFrame", d.plainName(), d.ellipsoid.object()
		if d.inverseFlattening == 0 {
			o.Datum.Ellipsoid.Radius = d.a
		} else {
			o.Datum.Ellipsoid.SemiMajor, o.Datum.Ellipsoid.InverseFlattening = d.a, d.inverseFlattening
		}
		if d.meridian != 0 {
			o.Datum.PrimeMeridian = &object{Name: cmp.Or(d.meridianName, "unknown"), Longitude: d.meridian}
		}
		o.System = c.axesObject(unitObject("AngularUnit", unit{c.angular.name, c.angular.size * degree}))
	case projected:
		o.Type, o.Base, o.System = "ProjectedCRS", c.geographicBase().object(), c.axesObject(unitObject("LinearUnit", c.linear))
		o.Conversion = &object{Name: o.Name, Method: c.method.object()}
		for _, p := range c.parameters {
			v := p.object()
			switch v.Value, v.Unit = p.value, "unity"; {
			case p.role().isAngle():
				v.Unit = "degree"
			case p.role().isLength():
				v.Unit = "metre"
			}
			o.Conversion.Parameters = append(o.Conversion.Parameters, v)
		}
	}
	return o
}

func (c *CRS) axesObject(u any) *object {
	o := &object{Subtype: "Cartesian"}
	if c.kind == geographic {
		o.Subtype = "ellipsoidal"
	}
	for i, a := range c.axes {
		name := c.axisName(i)
		v := &object{Name: name, Abbreviation: name[:1], Direction: a.direction, Unit: u}
		if c.kind == geographic {
			v.Abbreviation = name[:3]
		}
		if a.meridian != "" {
			v.Meridian = &object{Longitude: number(a.meridian)}
		}
		o.Axes = append(o.Axes, v)
	}
	return o
}
