package crs

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// WKT returns the definition in OGC's WKT 1, as GDAL writes it and GeoPackage
// wants it. A system without a code that was read from WKT keeps its own text.
func (c *CRS) WKT() string {
	isWKT := c.text != "" && strings.ContainsAny(c.text[len(c.text)-1:], "])")
	if c.isWKT1() || isWKT && (c.kind == other || c.refusal != "") {
		return c.text
	}
	return c.wkt(false)
}

// ESRI returns the definition as a shapefile's .prj has it. That is Esri's WKT,
// unless only OGC's can say all of it.
func (c *CRS) ESRI() string {
	turned := slices.ContainsFunc(c.axes[:], func(a axis) bool {
		return a.meridian == "" && (a.direction == "west" || a.direction == "south")
	})
	turned = turned && methodOf(c.method.code) != nil && c.method.code != krovak && c.method.code != transverseSouth
	if c.isWKT1() || c.hasOwnShift() || c.refusal != "" || turned {
		return c.WKT()
	}
	return c.wkt(true)
}

func (c *CRS) isWKT1() bool {
	return strings.HasPrefix(c.text, "PROJCS") || strings.HasPrefix(c.text, "GEOGCS") || strings.HasPrefix(c.text, "LOCAL_CS")
}

// dialect writes one of the two forms of WKT 1.
type dialect struct{ esri bool }

// element writes a keyword, a name and those of the parts that are not empty.
func element(keyword, name string, parts ...string) string {
	parts = slices.Insert(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), 0, quote(name))
	return keyword + "[" + strings.Join(parts, ",") + "]"
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (d dialect) number(x float64) string {
	text := strconv.FormatFloat(number(strconv.FormatFloat(x, 'g', 15, 64)), 'f', -1, 64)
	if d.esri && !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

func (d dialect) name(l label, esriPrefix string) string {
	if !d.esri {
		return l.name
	}
	return cmp.Or(l.esri, esriPrefix+strings.TrimPrefix(underscored(l.name), esriPrefix))
}

func underscored(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r != '-' && fold(string(r)) == "" }), "_")
}

func (d dialect) authority(l label) string {
	if d.esri || l.code <= 0 {
		return ""
	}
	return element("AUTHORITY", "EPSG", quote(strconv.Itoa(l.code)))
}

// identity is authority for a whole system, whose code may be Esri's.
func (d dialect) identity(c *CRS) string {
	if authority, code := c.Code(); code != 0 && !d.esri {
		return element("AUTHORITY", authority, quote(strconv.Itoa(code)))
	}
	return ""
}

// plainName is the name of a datum ensemble where it is written as one datum.
func (d *datum) plainName() string {
	if d.code == 1421 {
		return "Greenland 1996"
	}
	return strings.TrimSuffix(d.name, " ensemble")
}

// geographicBase returns the system that a projected one projects.
func (c *CRS) geographicBase() *CRS {
	if base := lookup(c.base.code); base != nil && base.kind == geographic && base.datum.code == c.datum.code && !c.hasOwnShift() {
		return base
	}
	return &CRS{label: label{name: c.base.name}, datum: c.datum, angular: c.angular, toWGS84: c.toWGS84, grids: c.grids,
		axes: [2]axis{{direction: "north"}, {direction: "east"}}, northFirst: true}
}

func (c *CRS) axisName(i int) string {
	direction := c.axes[i].direction
	if c.axes[i].meridian != "" {
		direction = "east"
		if c.northFirst == (i == 0) {
			direction = "north"
		}
	}
	switch {
	case c.kind != geographic:
		return strings.ToUpper(direction[:1]) + direction[1:] + "ing"
	case direction == "north" || direction == "south":
		return "Latitude"
	}
	return "Longitude"
}

func (d dialect) axes(c *CRS) string {
	if d.esri {
		return ""
	}
	return element("AXIS", c.axisName(0), strings.ToUpper(c.axes[0].direction)) + "," +
		element("AXIS", c.axisName(1), strings.ToUpper(c.axes[1].direction))
}

func (d dialect) unit(u unit) string {
	for _, names := range [...][2]string{{"metre", "Meter"}, {"degree", "Degree"}, {"grad", "Grad"}, {"foot", "Foot"}, {"US survey foot", "Foot_US"}} {
		if d.esri && u.name == names[0] {
			u.name = names[1]
		}
	}
	return element("UNIT", u.name, d.number(u.size))
}

func (c *CRS) wkt(esri bool) string {
	d := dialect{esri}
	switch c.kind {
	case geographic:
		return d.geographic(c, d.axes(c))
	case projected:
		base := c.geographicBase()
		parts := append([]string{d.geographic(base, "")}, d.projection(c, base.angular.size)...)
		parts = append(parts, d.unit(c.linear), d.axes(c))
		if k := c.constants(); c.method.code == webMercator && !esri {
			parts = append(parts, element("EXTENSION", "PROJ4", quote("+proj=merc +a="+d.number(c.datum.a)+" +b="+d.number(c.datum.a)+
				" +lat_ts=0 +lon_0="+d.number(k[originLon])+" +x_0="+d.number(k[falseEasting])+" +y_0="+d.number(k[falseNorthing])+
				" +k=1 +units=m +nadgrids=@null +wktext +no_defs")))
		}
		return element("PROJCS", d.name(c.label, ""), append(parts, d.identity(c))...)
	}
	return element("LOCAL_CS", c.name, d.unit(unit{"metre", 1}), d.identity(c))
}

func (d dialect) geographic(c *CRS, axes string) string {
	name, shift := d.name(c.datum.label, "D_"), ""
	if !d.esri {
		name = underscored(c.datum.plainName())
		if c.datum.code == wgs84Datum {
			name = "WGS_1984"
		}
	}
	if c.toWGS84 != nil && !d.esri {
		var values []string
		for _, v := range c.toWGS84 {
			values = append(values, d.number(v))
		}
		shift = "TOWGS84[" + strings.Join(values, ",") + "]"
	}
	if c.grids != "" && !d.esri {
		shift = element("EXTENSION", "PROJ4_GRIDS", quote(c.grids))
	}
	return element("GEOGCS", d.name(c.label, "GCS_"),
		element("DATUM", name, element("SPHEROID", d.name(c.datum.ellipsoid, ""), d.number(c.datum.a), d.number(c.datum.inverseFlattening)),
			shift, d.authority(c.datum.label)),
		element("PRIMEM", c.datum.meridianName, d.number(c.datum.meridian)),
		d.unit(unit{c.angular.name, c.angular.size * degree}), axes, d.identity(c))
}

// projection writes the method and its parameters. One that has no name in the
// dialect keeps EPSG's names, which PROJ reads.
func (d dialect) projection(c *CRS, angular float64) []string {
	var parts []string
	add := func(name string, r role, value float64) {
		if r.isAngle() {
			value /= angular
		} else if r.isLength() {
			value /= c.linear.size
		}
		parts = append(parts, element("PARAMETER", name, d.number(value)))
	}
	m := cmp.Or(methodOf(c.method.code), &method{})
	name := m.ogc
	if d.esri {
		name = m.esri
	}
	if name == "" {
		for _, p := range c.parameters {
			add(p.name, p.role(), p.value)
		}
		return slices.Insert(parts, 0, element("PROJECTION", strings.ReplaceAll(c.method.name, " ", "_")))
	}
	k := c.constants()
	var list []role
	for _, code := range m.parameters {
		list = append(list, roleOf(code))
	}
	if d.esri {
		name, list = c.esriForm(name, list, &k)
	} else if m.code == polarB {
		list[0], k[originLat] = originLat, k[parallel1]
	} else if m.code == webMercator {
		list[0] = scale
	}
	for _, r := range list {
		label, _ := r.wkt1Names(m.centred)
		if d.esri {
			_, label = r.wkt1Names(m.centred && (len(m.parameters) == 7 || m.code == 1052))
		}
		if r == parallel1 && m.ogc == "Krovak" {
			label = "Pseudo_Standard_Parallel_1"
			if !d.esri {
				label = strings.ToLower(label)
			}
		}
		add(label, r, k[r])
	}
	if d.esri {
		switch m.code {
		case webMercator:
			add("Auxiliary_Sphere_Type", unknownRole, 0)
		case krovak, krovakEastNorth:
			xScale, turn := 1.0, 0.0
			if m.code == krovakEastNorth {
				xScale, turn = -1, 90
			}
			add("X_Scale", unknownRole, xScale)
			add("Y_Scale", unknownRole, 1)
			add("XY_Plane_Rotation", skew, turn)
		}
	}
	return slices.Insert(parts, 0, element("PROJECTION", name))
}

// esriForm returns Esri's name and parameters for a method, where they depend
// on its constants or differ from EPSG's.
func (c *CRS) esriForm(name string, list []role, k *constants) (string, []role) {
	switch c.method.code {
	case lambert1SP:
		list, k[parallel1] = append(list, parallel1), k[originLat]
	case mercatorA, webMercator: // the parallel that is true to scale, instead of the scale
		f := c.datum.flattening()
		k2 := k[scale] * k[scale]
		if k2 > 1 {
			return "Mercator_1SP", list
		}
		list, k[parallel1] = []role{originLon, parallel1, falseEasting, falseNorthing}, math.Asin(math.Sqrt((1-k2)/(1-k2*f*(2-f))))/degree
	case 1029:
		if k[parallel1] != 0 {
			name = "Equidistant_Cylindrical"
		}
	case 1028:
		if c.code == 0 && c.datum.inverseFlattening != 0 {
			name += "_Ellipsoidal"
		}
	case polarB:
		if k[parallel1] < 0 {
			name = "Stereographic_South_Pole"
		}
	case hotineA, hotineB:
		if k[skew] == k[azimuth] {
			name = strings.Replace(name, "Rectified_Skew_Orthomorphic", "Hotine_Oblique_Mercator_Azimuth", 1)
			list = slices.DeleteFunc(list, func(r role) bool { return r == skew })
		}
	}
	return name, list
}
