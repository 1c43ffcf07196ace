package expr

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/filter/grid"
	"cartouche/filter/notation"
	"cartouche/filter/reproject"
	"cartouche/sdo"
)

// spellings are the forms in which a geometry or a geography can be written.
func spellings() []function {
	return []function{
		{"geohash", "g|i", plain(sdo.Text, func(s *step) error {
			if g := s.geometry(0); !g.IsEmpty() {
				return s.giveAppended(grid.AppendGeohash(s.out.Bytes, g.Box(), int(s.intOr(1, 0))))
			}
			return s.giveNull()
		})},
		{"asencodedpolyline", "g|i", plain(sdo.Text, func(s *step) error {
			g := s.geometry(0)
			if g.Kind() != sdo.KindLineString && g.Kind() != sdo.KindMultiPoint || sridOf(s.args[0].crs) != 4326 {
				return errors.New("a polyline is made of a LineString or a MultiPoint, with the SRID 4326")
			}
			decimals, err := s.polylineDecimals()
			return s.giveAppended(notation.AppendPolyline(s.out.Bytes, g.XY, decimals), err)
		})},
		{"geometrytype", "g", plain(sdo.Text, func(s *step) error {
			return s.giveAppended(append(append(s.out.Bytes, "ST_"...), s.geometry(0).Kind().String()...), nil)
		})},
		{"astext", "g|i", func(c *compiler, args []*term) *term {
			return c.spelling(args, 1, 15, func(_ *step, w *notation.Writer, g *sdo.Geometry) { w.WKT(g) })
		}},
		{"asewkt", "g|i", func(c *compiler, args []*term) *term {
			srid := sridOf(args[0].crs)
			return c.spelling(args, 1, 15, func(_ *step, w *notation.Writer, g *sdo.Geometry) { w.EWKT(g, srid) }).naming(args[0])
		}},
		{"assvg", "g|ii", func(c *compiler, args []*term) *term {
			return c.spelling(args, 2, 15, func(s *step, w *notation.Writer, g *sdo.Geometry) { w.SVG(g, s.flag(1)) })
		}},
		{"asgeojson", "a|aaaa", func(c *compiler, args []*term) *term {
			if args[0].class == ClassRecord {
				return c.apply(function{params: "a|tibt", build: asFeature}, c.callee, args)
			}
			return c.apply(function{params: "g|ii", build: asGeoJSON}, c.callee, args)
		}},
		{"asgml", "a|aaaa", asGML},
		{"askml", "g|it", asKML},
		{"asbinary", "g|t", asWKB(sdo.Binary, false)},
		{"asewkb", "g|t", asWKB(sdo.Binary, true)},
		{"ashexewkb", "g|t", asWKB(sdo.Text, true)},
	}
}

// spelling compiles a function that writes its first argument, with as many digits as argument k says.
func (c *compiler) spelling(args []*term, k int, digits int64, write func(*step, *notation.Writer, *sdo.Geometry)) *term {
	return c.stateful(sdo.Text, func() rowFunc {
		var w notation.Writer
		return func(s *step) error {
			w.Out, w.Digits = s.out.Bytes, int(s.intOr(k, digits))
			write(s, &w, s.geometry(0))
			return s.giveAppended(w.Out, nil)
		}
	}, args...)
}

// naming marks a text as one that names the system of a geometry.
func (t *term) naming(geometry *term) *term {
	t.sridOf = geometry
	return t
}

// systemName returns EPSG:n or its URN, and nothing for a system with no code.
func systemName(system *crs.CRS, long bool) string {
	if sridOf(system) == 0 {
		return ""
	}
	authority, code := system.Code()
	if long {
		return fmt.Sprintf("urn:ogc:def:crs:%s::%d", authority, code)
	}
	return fmt.Sprint(authority, ":", code)
}

// optionBits returns a constant argument whose bits are options, of which only some are known.
func optionBits(args []*term, k int, absent, known int64) int64 {
	if k >= len(args) {
		return absent
	}
	if !args[k].known() || args[k].value.Ints[0]&^known != 0 {
		fail(args[k].at, "the options are written out, and may have only the bits of %d", known)
	}
	return args[k].value.Ints[0]
}

func asGeoJSON(c *compiler, args []*term) *term {
	const boxed, short, long, unlessWGS84 = 1, 2, 4, 8
	options, name := optionBits(args, 2, unlessWGS84*truth(!isGeography(args[0])), 15), ""
	if options&(short|long) != 0 || options&unlessWGS84 != 0 && sridOf(args[0].crs) != 4326 {
		name = systemName(args[0].crs, options&long != 0)
	}
	t := c.spelling(args, 1, 9, func(_ *step, w *notation.Writer, g *sdo.Geometry) { w.GeoJSON(g, name, options&boxed != 0) })
	if name == "" {
		return t
	}
	return t.naming(args[0])
}

// geometryAsJSON is the cast, which names every system.
func (c *compiler) geometryAsJSON(t *term) *term {
	return c.postGIS("asgeojson", t, constantInt(sdo.Integer, 15), constantInt(sdo.Integer, 2)).as(Type{Type: sdo.JSON})
}

func appendBox(dst []byte, c *sdo.Column, row int) []byte {
	w, box := notation.Writer{Out: dst, Digits: 15}, sdo.BoxOf(c.Shapes.Vertices(row))
	for i, v := range [...]float64{box.MinX, box.MinY, box.MaxX, box.MaxY} {
		w.Out = append(w.Out, [...]string{"BOX(", " ", ",", " "}[i]...)
		w.Number(v)
	}
	return append(w.Out, ')')
}

// asFeature writes a record. Then come the name of its geometry, the digits, whether to indent, and the name of its id.
func asFeature(c *compiler, args []*term) *term {
	nameAt := func(k int) string {
		if k >= len(args) {
			return ""
		}
		return c.literal(args[k], "the name of a column")
	}
	if len(args) > 3 && (!args[3].known() || args[3].value.Ints[0] != 0) {
		fail(args[3].at, "a feature is written on one line: pretty_bool must be false")
	}
	var geometry, id, properties []*term
	for k, value := range c.members(args[0]) {
		switch name := args[0].fullType().Members()[k].Name; {
		case geometry == nil && isGeometry(value) && (nameAt(1) == "" || nameAt(1) == name):
			text := c.postGIS("asgeojson", append([]*term{value}, args[min(2, len(args)):min(3, len(args))]...)...)
			geometry = []*term{constantText("geometry"), text.as(Type{Type: sdo.JSON})}
		case name == nameAt(4):
			id = []*term{constantText("id"), value}
		default:
			properties = append(properties, constantText(name), value)
		}
	}
	if geometry == nil || id == nil && nameAt(4) != "" {
		fail(c.at, "the record lacks the column for the feature's geometry, or for its id")
	}
	object := func(pairs ...[]*term) *term { return c.bracketedJSON("{}", ", ", ": ", slices.Concat(pairs...)) }
	feature := object([]*term{constantText("type"), constantText("Feature")}, geometry, id, []*term{constantText("properties"), object(properties)})
	return c.unlessNull(args[0], feature.as(Type{Type: sdo.Text}))
}

func (s *step) polylineDecimals() (int, error) {
	decimals := s.intOr(1, 5)
	if decimals < 0 || decimals > 15 {
		return 0, errors.New("a polyline has from 0 to 15 decimals")
	}
	return int(decimals), nil
}

// asGML may have a version before its geometry. Then come the digits, the options and a prefix.
func asGML(c *compiler, args []*term) *term {
	const long, noDimension, lineStrings, latitudeFirst = 1, 2, 4, 16
	m := notation.Markup{Version: 2, Prefix: "gml:"}
	if args[0].typ == sdo.Integer {
		if !args[0].known() || args[0].value.Ints[0]|1 != 3 {
			fail(args[0].at, "the version of GML is written out: 2 or 3")
		}
		m.Version, args = int(args[0].value.Ints[0]), args[1:]
	}
	return c.apply(function{params: "g|iit", build: func(c *compiler, args []*term) *term {
		options := optionBits(args, 2, 0, long|noDimension|lineStrings|latitudeFirst)
		m.System = systemName(args[0].crs, options&long != 0)
		m.NoDimension, m.LineStrings, m.LatitudeFirst = options&noDimension != 0, options&lineStrings != 0, options&latitudeFirst != 0
		if len(args) > 3 {
			m.Prefix = c.prefixOf(args[3])
		}
		return c.markup(args, m).naming(args[0])
	}}, c.callee, args)
}

func asKML(c *compiler, args []*term) *term {
	var m notation.Markup
	if len(args) > 2 {
		m.Prefix = c.prefixOf(args[2])
	}
	if args[0].crs == nil && !args[0].untyped {
		fail(c.at, "KML has longitudes and latitudes, and %s has no coordinate system: name it with ST_SetSRID", args[0].describe())
	}
	args[0] = c.converted(args[0], c.systemNamed(constantInt(sdo.Integer, 4326)), reproject.Geometry)
	return c.markup(args, m)
}

// markup gives null for an empty geometry.
func (c *compiler) markup(args []*term, m notation.Markup) *term {
	args = args[:min(len(args), 2)]
	args[0] = rearranging(func(dst, g *sdo.Geometry) {
		if !g.IsEmpty() {
			dst.Set(g)
		}
	})(c, []*term{args[0]})
	return c.spelling(args, 1, 15, func(_ *step, w *notation.Writer, g *sdo.Geometry) { w.Markup(g, m) })
}

// prefixOf returns the prefix of a namespace with its colon, or nothing.
func (c *compiler) prefixOf(t *term) string {
	prefix := c.literal(t, "the prefix")
	if prefix == "" {
		return ""
	}
	if !regexp.MustCompile(`^[\pL_][\pL\d_.-]*$`).MatchString(prefix) {
		fail(t.at, "%.40q is no prefix of a namespace", prefix)
	}
	return prefix + ":"
}

func asWKB(result sdo.Type, extended bool) builder {
	return func(c *compiler, args []*term) *term {
		srid := sridOf(args[0].crs)
		t := c.rowwise(result, func(s *step) error {
			order := strings.ToUpper(s.textOr(1, "NDR"))
			if order != "NDR" && order != "XDR" {
				return errors.New("the byte order is NDR or XDR")
			}
			form := notation.Binary{BigEndian: order == "XDR", Extended: extended, SRID: srid}
			if result == sdo.Text {
				return s.giveText([]byte(strings.ToUpper(hex.EncodeToString(form.Append(nil, s.geometry(0))))))
			}
			return s.giveAppended(form.Append(s.out.Bytes, s.geometry(0)), nil)
		}, args...)
		if extended {
			return t.naming(args[0])
		}
		return t
	}
}
