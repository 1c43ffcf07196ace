package jsonfeature

import (
	"bytes"
	"math"

	"cartouche/format"
	"cartouche/sdo"
)

// Property is a name and a value. The Text of a string is without its quotes.
type Property struct {
	Name, Text, Raw []byte
}

// IsNull takes Python's NaN for null too.
func (p *Property) IsNull() bool {
	return len(p.Raw) == 0 || string(p.Raw) == "null" || string(p.Raw) == "NaN"
}

// Record is one feature, taken apart. What it holds is valid until the next.
type Record struct {
	Cursor
	// Surveying says that this is the first pass, which needs no coordinates.
	Surveying bool

	Properties []Property
	ID         Property
	CRS        []byte // a member that names one, as JSON
	Foreign    []byte // the name of a member that is not read
	Geometry   sdo.Geometry
	Curved     bool // the geometry had curves
}

// Parser reads the records of one format, for one goroutine. It embeds a Record.
type Parser interface {
	Parse(text []byte) error
	Parsed() *Record
}

// Parsed returns what Parse found.
func (r *Record) Parsed() *Record { return r }

// Start begins a record.
func (r *Record) Start(text []byte) {
	r.Reset(text)
	r.Properties, r.ID, r.CRS, r.Foreign, r.Curved = r.Properties[:0], Property{}, nil, nil, false
	r.Geometry.Reset()
}

// Finish gives the geometry the ordinates that it was found to have, or makes it null after an error.
func (r *Record) Finish() error {
	g, dims := &r.Geometry, sdo.XY
	if len(g.Z) > 0 {
		dims |= sdo.XYZ
	}
	if len(g.M) > 0 {
		dims |= sdo.XYM
	}
	if r.Err != nil {
		g.Reset()
	} else if dims != sdo.XY {
		g.SetDims(dims)
	}
	return r.Err
}

// ReadProperties reads an object of them.
func (r *Record) ReadProperties() {
	if r.Null() {
		return
	}
	if r.Peek() == '[' { // PHP writes [] for an empty object
		if r.Enter('[') {
			r.Fail("the properties are an array, not an object")
		}
		return
	}
	for more := r.Enter('{'); more; more = r.More('}') {
		r.Properties = append(r.Properties, r.Value(r.Key()))
		if len(r.Properties) > format.MaxFields {
			r.Fail("it has more than the limit of %d properties", format.MaxFields)
		}
	}
}

// Value reads a value of any kind, and gives it a name.
func (r *Record) Value(name []byte) Property {
	if r.Peek() == '"' {
		start := r.At
		text := r.Text()
		return Property{name, text, r.Data[start:r.At]}
	}
	raw := r.Raw()
	return Property{name, raw, raw}
}

// KindOf returns the kind that has this name in GeoJSON, or KindNull.
func KindOf(name []byte) sdo.Kind {
	for kind := sdo.KindPoint; kind <= sdo.KindCollection; kind++ {
		if len(name) == len(kind.String()) && bytes.EqualFold(name, []byte(kind.String())) {
			return kind
		}
	}
	return sdo.KindNull
}

// ReadPosition reads a position, and adds it to g. A third number is Z, and a fourth M.
func (c *Cursor) ReadPosition(g *sdo.Geometry) {
	if !c.Accept('[') {
		c.Want("a position")
	}
	c.ReadOrdinates(g)
}

// ReadOrdinates is ReadPosition after the opening bracket.
func (c *Cursor) ReadOrdinates(g *sdo.Geometry) {
	x := c.Number()
	if !c.Accept(',') {
		c.Want("a second coordinate")
	}
	vertex := len(g.XY)
	g.XY = append(g.XY, sdo.Point{X: x, Y: c.Number()})
	if vertex >= sdo.MaxVertices {
		c.Fail("its geometry has more than the limit of %d vertices", sdo.MaxVertices)
	}
	for extra := 0; c.More(']'); extra++ {
		switch {
		case extra > 1:
			c.Fail("a position has more than four numbers")
		case c.Null():
		case extra == 0:
			g.Z = AppendAt(g.Z, vertex, c.Number())
		default:
			g.M = AppendAt(g.M, vertex, c.Number())
		}
	}
}

// AppendAt sets the ordinate of a vertex; those before it that had none get NaN.
func AppendAt(values []float64, vertex int, v float64) []float64 {
	for len(values) < vertex {
		values = append(values, math.NaN())
	}
	return append(values, v)
}

// ReadBody reads the nested arrays of a geometry, as GeoJSON nests them. point reads
// a position after its opening bracket, path the vertices of a line string or ring,
// and member one of a collection, unless it reports that there was none.
func (r *Record) ReadBody(kind sdo.Kind, point, path func(), member func() bool) {
	g := &r.Geometry
	head := len(g.Elements)
	if r.Null() {
		g.AddGroup(kind, 0)
		return
	}
	switch kind {
	case sdo.KindPoint:
		g.AddPath(kind)
		if r.Enter('[') {
			point()
			g.Elements[head].N = 1
		}
	case sdo.KindLineString:
		r.readPath(kind, path)
	case sdo.KindPolygon:
		for more := r.Enter('['); more; more, kind = r.More(']'), sdo.KindHole {
			r.readPath(kind, path)
		}
		if len(g.Elements) == head {
			g.AddPath(kind)
		}
	default:
		g.AddGroup(kind, 0)
		for more := r.Enter('['); more; more = r.More(']') {
			if kind != sdo.KindCollection {
				r.ReadBody(kind.Member(), point, path, member)
			} else if !member() {
				continue
			}
			g.Elements[head].N++
		}
	}
	if len(g.Elements) > sdo.MaxVertices {
		r.Fail("its geometry has more than the limit of %d parts", sdo.MaxVertices)
	}
}

// readPath reads a line string or a ring, and closes a ring that is open.
func (r *Record) readPath(kind sdo.Kind, path func()) {
	g := &r.Geometry
	from := len(g.XY)
	path()
	if last := len(g.XY) - 1; kind.IsRing() && last > from && g.XY[last] != g.XY[from] {
		if from < len(g.Z) {
			g.Z = AppendAt(g.Z, last+1, g.Z[from])
		}
		if from < len(g.M) {
			g.M = AppendAt(g.M, last+1, g.M[from])
		}
		g.XY = append(g.XY, g.XY[from])
	}
	g.Elements = append(g.Elements, sdo.Element{Kind: kind, N: uint32(len(g.XY) - from)})
}
