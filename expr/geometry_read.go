package expr

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"cartouche/crs"
	"cartouche/filter/grid"
	"cartouche/filter/notation"
	"cartouche/filter/parts"
	"cartouche/filter/reproject"
	"cartouche/filter/vertices"
	"cartouche/format/geojson"
	"cartouche/sdo"
)

// A form is a way to spell a geometry.
type form struct {
	// read sets g, which is null, and returns the system that the text names, if any.
	read func(g *sdo.Geometry, text []byte) (*crs.CRS, error)
	// srid is the system of a text that names none, unless 0.
	srid int64
	// kind, unless null, is the only kind of geometry that it gives.
	kind sdo.Kind
}

var (
	wktForm = form{read: func(g *sdo.Geometry, text []byte) (*crs.CRS, error) {
		own, err := crs.OfEWKT(view(text))
		return own, cmp.Or(err, g.UnmarshalText(text))
	}}
	wkbForm     = form{read: readWKB}
	geoJSONForm = form{read: readGeoJSON, srid: 4326}
	gmlForm     = form{read: readMarkup}
	kmlForm     = form{read: readMarkup, srid: 4326}
)

func geometryReaders() []function {
	fromBytes := func(f form) builder {
		return func(c *compiler, args []*term) *term {
			if isGeometry(args[0]) && f.kind == sdo.KindNull { // what other engines keep as WKB is a geometry here
				return c.labelled(args[0], args[1:])
			}
			args[0] = c.cast(args[0], sdo.Binary)
			return reading(f)(c, args)
		}
	}
	asGeography := func(build builder) builder {
		return func(c *compiler, args []*term) *term { return c.toGeography(build(c, args)) }
	}
	functions := []function{
		{"wkttosql", "t", reading(wktForm)},
		{"polygonfromtext", "t|a", reading(wktForm.only(sdo.KindPolygon))},
		{"geomfromwkb,geomfromewkb,wkbtosql", "a|a", fromBytes(wkbForm)},
		{"geomfromgeojson", "t|a", reading(geoJSONForm)},
		{"geomfromgml,gmltosql", "t|a", reading(gmlForm)},
		{"geomfromkml", "t", reading(kmlForm)},
		{"geogfromtext,geographyfromtext", "t", asGeography(reading(form{read: wktForm.read, srid: 4326}))},
		{"geogfromwkb", "a", asGeography(fromBytes(wkbForm))},
		{"linefromencodedpolyline", "t|i", func(c *compiler, args []*term) *term {
			return c.labelled(makingWith(func(s *step, _ *struct{}, g *sdo.Geometry) error {
				decimals, err := s.polylineDecimals()
				return cmp.Or(err, notation.ReadPolyline(g, s.text(0), decimals))
			})(c, args), []*term{constantInt(sdo.Integer, 4326)})
		}},
		{"geomfromgeohash", "t|i", fromGeohash(parts.Rectangle)},
		{"box2dfromgeohash", "t|i", func(c *compiler, args []*term) *term { return asBox(fromGeohash(parts.Envelope)(c, args)) }},
		{"pointfromgeohash", "t|i", fromGeohash(func(dst *sdo.Geometry, b sdo.Box) {
			dst.AddPath(sdo.KindPoint, sdo.Point{X: (b.MinX + b.MaxX) / 2, Y: (b.MinY + b.MaxY) / 2})
		})},
	}
	for k, name := range []string{"point", "line", "poly", "mpoint", "mline", "mpoly", "geomcoll"} {
		kind := sdo.Kind(k + 1)
		functions = append(functions,
			function{name + "fromtext", "t|a", reading(wktForm.only(kind))},
			function{name + "fromwkb", "a|a", fromBytes(wkbForm.only(kind))})
	}
	return functions
}

// only returns the form that gives null for any other kind of geometry.
func (f form) only(kind sdo.Kind) form {
	return form{func(g *sdo.Geometry, text []byte) (*crs.CRS, error) {
		own, err := f.read(g, text)
		if g.Kind() != kind {
			g.Reset()
		}
		return own, err
	}, f.srid, kind}
}

// reading is a builder for a function that reads a geometry, in the system that a second argument or else
// the text names.
func reading(f form) builder {
	return func(c *compiler, args []*term) *term {
		text, system := args[0], (*crs.CRS)(nil)
		switch {
		case len(args) > 1:
			system = c.systemNamed(args[1])
		case text.known():
			system, _ = f.read(new(sdo.Geometry), text.value.BytesAt(0)) // which fails again below
		case text.sridOf != nil:
			system = text.sridOf.crs
		}
		if system == nil && len(args) == 1 && f.srid != 0 {
			system = c.systemNamed(constantInt(sdo.Integer, f.srid))
		}
		named := system != nil || len(args) > 1
		if text.value == nil && !named {
			return c.readColumn(f, text, c.CRS)
		} else if text.value == nil {
			return c.readColumn(f, text, system)
		}
		t := c.written(args[:1], func(s *step, g *sdo.Geometry) error {
			_, err := f.read(g, s.text(0))
			return err
		})
		if named {
			return t.in(system)
		}
		return t
	}
}

// readColumn converts each row that names a system to the one system of the result.
func (c *compiler) readColumn(f form, text *term, system *crs.CRS) *term {
	return c.shaping([]*term{text}, func() shapeFunc {
		var read sdo.Geometry
		movers := map[int]reproject.Move{}
		return func(s *step, g *sdo.Geometry) error {
			own, err := f.read(g, s.text(0))
			if err != nil || own == nil || own.Equal(system) {
				return err
			}
			srid := sridOf(own)
			if movers[srid] == nil {
				if movers[srid], err = moverFrom(own, system); err != nil {
					return err
				}
			}
			read.Set(g)
			return movers[srid](g, &read)
		}
	}).in(system)
}

func moverFrom(from, to *crs.CRS) (reproject.Move, error) {
	if to == nil {
		return nil, fmt.Errorf("the value has SRID %d, but a column of geometries has one system: name it, as in ST_GeomFromText(text, %[1]d)", sridOf(from))
	}
	transform, err := crs.NewTransform(from, to)
	if err != nil {
		return nil, err
	}
	return reproject.Geometry(transform), nil
}

func readWKB(g *sdo.Geometry, data []byte) (*crs.CRS, error) {
	const hasSRID = 1 << 29
	if err := g.UnmarshalBinary(data); err != nil {
		return nil, err
	}
	var order binary.ByteOrder = binary.LittleEndian
	if data[0] == 0 {
		order = binary.BigEndian
	}
	if order.Uint32(data[1:])&hasSRID == 0 {
		return nil, nil
	}
	return SystemOfSRID(int64(int32(order.Uint32(data[5:]))))
}

func readBox(g *sdo.Geometry, text []byte) (*crs.CRS, error) {
	corners := make([]sdo.Point, 2)
	spaced := strings.NewReplacer("(", " ( ", ",", " , ", ")", " ) ").Replace(strings.TrimSpace(view(text)))
	if _, err := fmt.Sscanf(spaced, "BOX ( %g %g , %g %g )", &corners[0].X, &corners[0].Y, &corners[1].X, &corners[1].Y); err != nil {
		return nil, errors.New("a box is written like BOX(1 2,3 4)")
	}
	parts.Envelope(g, sdo.BoxOf(corners))
	return nil, nil
}

func readGeoJSON(g *sdo.Geometry, text []byte) (_ *crs.CRS, err error) {
	if *g, err = geojson.ParseGeometry(text); err != nil || !bytes.Contains(text, []byte(`"crs"`)) {
		return nil, err
	}
	var object struct {
		CRS struct{ Properties struct{ Name string } }
	}
	if err := json.Unmarshal(text, &object); err != nil || object.CRS.Properties.Name == "" {
		return nil, err
	}
	return crs.Parse(object.CRS.Properties.Name)
}

// readMarkup takes the axes of a system that a URN names in the order of its authority.
func readMarkup(g *sdo.Geometry, text []byte) (*crs.CRS, error) {
	name, err := notation.ReadMarkup(g, text)
	if err != nil || name == "" {
		return nil, err
	}
	system, err := crs.Parse("EPSG:" + name[strings.LastIndexAny(name, ":#/")+1:])
	if err == nil && strings.HasPrefix(name, "urn:") && system.NorthFirst() {
		vertices.Flip().Apply(g)
	}
	return system, err
}

// fromGeohash reads as many characters as a second argument says.
func fromGeohash(draw func(dst *sdo.Geometry, cell sdo.Box)) builder {
	return func(c *compiler, args []*term) *term {
		t := c.shaping(args, func() shapeFunc {
			return func(s *step, g *sdo.Geometry) error {
				hash := s.text(0)
				if digits := s.intOr(1, -1); digits >= 0 {
					hash = hash[:min(digits, int64(len(hash)))]
				}
				cell, err := grid.GeohashBox(string(hash))
				draw(g, cell)
				return err
			}
		})
		if c.postgres() { // where PostGIS gives it no SRID
			return t.in(nil)
		}
		return t.in(c.systemNamed(constantInt(sdo.Integer, 4326)))
	}
}
