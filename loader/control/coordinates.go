package control

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"cartouche/sdo"
)

// shapeParts are the values that a geometry is built of, as SDO_GEOMETRY names
// them. What is not given is nil.
type shapeParts struct {
	gtype, srid, x, y, z, wkt *value
	// Each of these is one array, or else a value for each element.
	info, ordinates []*value
}

// objectParts reads a COLUMN OBJECT as an SDO_GEOMETRY.
func (c *clause) objectParts(place int) *shapeParts {
	object, parts := c.slots[place], &shapeParts{}
	for i := place + 1; i < object.end; i++ {
		s := c.slots[i]
		name := strings.ToLower(s.name[len(object.name)+1:])
		if s.filler || name == "sdo_point" && s.form == objectForm {
			continue
		}
		scalar := slices.Index([]string{"sdo_gtype", "sdo_srid", "sdo_point.x", "sdo_point.y", "sdo_point.z"}, name)
		switch isArray := s.form == arrayForm; {
		case scalar >= 0 && s.members == nil:
			*[]**value{&parts.gtype, &parts.srid, &parts.x, &parts.y, &parts.z}[scalar] = c.valueOf(i)
		case name == "sdo_elem_info" && isArray:
			parts.info = []*value{c.valueOf(i)}
		case name == "sdo_ordinates" && isArray:
			parts.ordinates = []*value{c.valueOf(i)}
		default:
			fail(s.at, "%s is not in an SDO_GEOMETRY, which has SDO_GTYPE, SDO_SRID, the object SDO_POINT of X, Y and Z, "+
				"and the arrays SDO_ELEM_INFO and SDO_ORDINATES", s.name)
		}
	}
	return parts
}

var callPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)^\s*(?:mdsys\.)?(sdo_[a-z_.]+)\s*\((.*)\)\s*$`)
})

// spatialCall splits SQL that is one call of an SDO_ function.
func spatialCall(sql string) (name string, args []string) {
	match := callPattern().FindStringSubmatch(sql)
	if match == nil {
		return "", nil
	}
	list, start, depth, quoted := match[2], 0, 0, false
	for i, c := range list {
		switch {
		case c == '\'':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
			if depth < 0 {
				return "", nil
			}
		case c == ',' && depth == 0:
			args, start = append(args, list[start:i]), i+1
		}
	}
	return strings.ToLower(match[1]), append(args, list[start:])
}

// constructorParts reads a SQL string that builds an SDO_GEOMETRY, or returns nil.
func (c *clause) constructorParts(s *slot) *shapeParts {
	values := func(args ...string) (values []*value) {
		for _, sql := range args {
			values = append(values, &value{name: s.name, at: s.at, expr: c.compile(sql, s)})
		}
		return values
	}
	members := func(sql, typeName string) []*value {
		name, args := spatialCall(sql)
		if name != typeName && !strings.EqualFold(strings.TrimSpace(sql), "null") {
			fail(s.sqlAt, "in the SQL string of %s: expected %s(...) or NULL, not %.40q",
				s.name, strings.ToUpper(typeName), sql)
		}
		return values(args...)
	}
	switch name, args := spatialCall(s.sql); {
	case name == "":
		return nil
	case len(args) <= 2 && (name == "sdo_geometry" || name == "sdo_util.from_wktgeometry"):
		given := append(values(args...), nil)
		return &shapeParts{wkt: given[0], srid: given[1]}
	case len(args) == 5 && name == "sdo_geometry":
		given := append(append(values(args[:2]...), members(args[2], "sdo_point_type")...), nil, nil, nil)
		return &shapeParts{gtype: given[0], srid: given[1], x: given[2], y: given[3], z: given[4],
			info: members(args[3], "sdo_elem_info_array"), ordinates: members(args[4], "sdo_ordinate_array")}
	default:
		fail(s.sqlAt, "%s with %d argument(s) is not supported: "+
			"a SQL string can build a geometry with SDO_GEOMETRY or SDO_UTIL.FROM_WKTGEOMETRY",
			strings.ToUpper(name), len(args))
		return nil
	}
}

// Names of coordinates, in the order that they are looked for.
var (
	xNames = [...]string{"longitude lon long lng", "x easting xcoord"}
	yNames = [...]string{"latitude lat", "y northing ycoord"}
)

// chooseGeometry settles which values make the geometry, and removes them. It
// reports whether the names say longitude and latitude.
func (c *clause) chooseGeometry() (lonLat bool) {
	job, t := c.plan.job, c.target
	named := func(name string) int { return slices.Index(c.values, c.value(name)) }
	x, y, wkt := named(job.X), named(job.Y), named(job.WKT)
	built := slices.IndexFunc(c.values, func(v *value) bool { return v.typ == sdo.Shape })
	switch {
	case job.NoGeometry:
		return false
	case wkt >= 0:
	case x >= 0 && y >= 0:
		_, _, lonLat = findCoordinates([]*value{c.values[x], c.values[y]})
	case built >= 0:
		wkt = built
	case t.attributesOnly:
		return false
	default:
		// A plain table's columns are attributes, whatever their names, and so are
		// those of a table that is joined to its geometry.
		settled := t.existing == nil || !t.existing.HasGeometry() || c.value(sdo.GIDField) != nil
		free := slices.Clone(c.values)
		for i, v := range free {
			if settled && t.has(v.name) || v.isArray() || isTime(v.typ) {
				free[i] = &value{}
			}
		}
		wkt = slices.IndexFunc(free, func(v *value) bool {
			return v.typ == sdo.Text && (isWKTName(v.name) || c.plan.lessons.types[columnKey{t.table, v.name}] == sdo.Shape)
		})
		x, y, lonLat = findCoordinates(free)
		if wkt < 0 && x < 0 {
			return false
		}
	}
	shape := &value{typ: sdo.Shape}
	if wkt >= 0 {
		v := c.values[wkt]
		shape.name, shape.at, shape.shape, lonLat = v.name, v.at, v.shape, false
		if v.shape == nil {
			shape.shape = &shapeParts{wkt: v}
		}
		x, y = wkt, wkt
	} else {
		shape.name, shape.at = c.values[x].name+", "+c.values[y].name, c.values[x].at
		shape.shape = &shapeParts{x: c.values[x], y: c.values[y]}
	}
	sources := []*value{c.values[x], c.values[y]}
	c.values = slices.DeleteFunc(c.values, func(v *value) bool { return !t.has(v.name) && slices.Contains(sources, v) })
	c.geometry = shape
	return lonLat
}

func isWKTName(name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(strings.Split(name, "_"), "wkt") ||
		slices.Contains([]string{"ewkt", "geom", "geometry", "the_geom"}, name)
}

// findCoordinates returns the one pair of values that are named alike but for
// their axis, such as stop_lon and stop_lat. Bare names hide all others.
func findCoordinates(values []*value) (x, y int, lonLat bool) {
	stem := func(v *value, words string) (string, bool) {
		parts := strings.Split(strings.ToLower(v.name), "_")
		i := slices.IndexFunc(parts, func(part string) bool { return slices.Contains(strings.Fields(words), part) })
		if i < 0 {
			return "", false
		}
		return strings.Join(slices.Delete(parts, i, i+1), "_"), true
	}
	for kind := range xNames {
		var pairs [][2]int
		for x := range values {
			xStem, isX := stem(values[x], xNames[kind])
			for y := 0; isX && y < len(values); y++ {
				switch yStem, isY := stem(values[y], yNames[kind]); {
				case !isY || xStem != yStem || x == y:
				case slices.Contains([]string{"", "coord", "point"}, xStem):
					return x, y, kind == 0
				case kind == 0:
					pairs = append(pairs, [2]int{x, y})
				}
			}
		}
		if len(pairs) == 1 {
			return pairs[0][0], pairs[0][1], true
		}
	}
	return -1, -1, false
}

// epsgOf returns the EPSG code of an SDO_SRID. Oracle numbers a few common
// systems in its own way.
func epsgOf(srid int64) int64 {
	switch srid {
	case 8307, 8192:
		return 4326
	case 8265:
		return 4269
	case 8260:
		return 4267
	case 8311:
		return 4283
	case 81989:
		return 27700
	}
	return srid
}
