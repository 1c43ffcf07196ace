// Package sdo is Cartouche's model: elements, geometries, schemas and batches
// of features, with their text, binary and classic row encodings.
//
// Everything is held in flat slices without pointers, so that the same types
// describe memory we built and a file we mapped.
package sdo

import (
	"iter"
	"math"
)

// Point is a position in the plane. X is the longitude or easting.
type Point struct{ X, Y float64 }

// Kind says what an Element is. The first seven values are the OGC type codes.
type Kind uint8

// The kinds of element.
const (
	KindNull Kind = iota // no geometry at all; never the kind of an element
	KindPoint
	KindLineString
	KindPolygon // a polygon's outer ring; its holes follow it
	KindMultiPoint
	KindMultiLineString
	KindMultiPolygon
	KindCollection
	KindHole // an inner ring of the nearest polygon before it
)

var kindNames = [...]string{"Null", "Point", "LineString", "Polygon", "MultiPoint", "MultiLineString",
	"MultiPolygon", "GeometryCollection", "Hole"}

// String returns the name that GeoJSON uses.
func (k Kind) String() string { return kindNames[k] }

// IsGroup reports whether an element of this kind has members instead of vertices.
func (k Kind) IsGroup() bool { return k >= KindMultiPoint && k <= KindCollection }

// IsRing reports whether the kind is an outer or inner ring.
func (k Kind) IsRing() bool { return k == KindPolygon || k == KindHole }

// Multi returns the kind that groups points, line strings or polygons.
func (k Kind) Multi() Kind { return k + 3 }

// Member returns the kind of the members of a multi-point, -line or -polygon.
func (k Kind) Member() Kind { return k - 3 }

// Dims says which ordinates a geometry has beside X and Y.
type Dims uint8

// The sets of ordinates. XYZ and XYM are bits of XYZM.
const (
	XY Dims = iota
	XYZ
	XYM
	XYZM
)

// HasZ reports whether vertices have a height.
func (d Dims) HasZ() bool { return d&XYZ != 0 }

// HasM reports whether vertices have a measure.
func (d Dims) HasM() bool { return d&XYM != 0 }

// Limits on one geometry, far above real data. Readers refuse what passes them.
const (
	MaxVertices = 50_000_000
	MaxNesting  = 32
)

// Element is one node of a geometry: a point, a line string, a ring, or the
// head of a group.
type Element struct {
	Kind Kind
	// Dims is set on a geometry's first element only.
	Dims Dims
	_    uint16
	// N counts the vertices or, for a group, the members. A polygon with its
	// holes is one member. An empty point, line or polygon has no vertices.
	N uint32
}

// Geometry is a tree of elements, listed parents first, and their vertices in
// the same order. A ring lists its first vertex again at its end. The zero
// value is the null geometry.
//
// A multi-polygon of a square with a hole, and a triangle, has the elements
//
//	{MultiPolygon 2} {Polygon 5} {Hole 5} {Polygon 4}
//
// A Geometry that came from a Column shares its memory: do not change it.
type Geometry struct {
	Elements []Element
	XY       []Point
	// Z and M are as long as XY if Dims says that they exist, and else empty.
	// NaN stands for a vertex that has none.
	Z, M []float64
}

var pointElements = []Element{{Kind: KindPoint, N: 1}}

// NewPoint returns a 2-D point.
func NewPoint(x, y float64) Geometry {
	return Geometry{Elements: []Element{pointElements[0]}, XY: []Point{{x, y}}}
}

// Kind returns the geometry's type.
func (g *Geometry) Kind() Kind {
	if len(g.Elements) == 0 {
		return KindNull
	}
	return g.Elements[0].Kind
}

// Dims returns the ordinates that the geometry has.
func (g *Geometry) Dims() Dims {
	if len(g.Elements) == 0 {
		return XY
	}
	return g.Elements[0].Dims
}

// IsNull reports whether there is no geometry, not even an empty one.
func (g *Geometry) IsNull() bool { return len(g.Elements) == 0 }

// IsEmpty reports whether the geometry is null or has no vertex.
func (g *Geometry) IsEmpty() bool { return len(g.XY) == 0 }

// Dimension is 0 for points, 1 for lines, 2 for areas and -1 for an empty
// geometry. A collection has the highest of its members'.
func (g *Geometry) Dimension() int {
	dimension := -1
	for _, e := range g.Elements {
		if e.N > 0 && e.Kind <= KindPolygon {
			dimension = max(dimension, int(e.Kind)-1)
		}
	}
	return dimension
}

// Box returns the smallest box around the vertices.
func (g *Geometry) Box() Box { return BoxOf(g.XY) }

// Paths yields every point, line string and ring that has vertices.
func (g *Geometry) Paths() iter.Seq2[Kind, []Point] {
	return func(yield func(Kind, []Point) bool) {
		rest := g.XY
		for _, e := range g.Elements {
			if e.Kind.IsGroup() || e.N == 0 {
				continue
			}
			if !yield(e.Kind, rest[:e.N:e.N]) {
				return
			}
			rest = rest[e.N:]
		}
	}
}

// Reset makes g null and keeps its memory for the next geometry built in it.
func (g *Geometry) Reset() {
	g.Elements, g.XY, g.Z, g.M = g.Elements[:0], g.XY[:0], g.Z[:0], g.M[:0]
}

// AddGroup starts a multi-geometry or collection of n members.
func (g *Geometry) AddGroup(kind Kind, n int) {
	g.Elements = append(g.Elements, Element{Kind: kind, N: uint32(n)})
}

// AddPath appends a point, line string or ring.
func (g *Geometry) AddPath(kind Kind, vertices ...Point) {
	g.Elements = append(g.Elements, Element{Kind: kind, N: uint32(len(vertices))})
	g.XY = append(g.XY, vertices...)
}

// SetDims records the ordinates of a finished geometry. It fills Z and M with
// NaN where they are short, and empties the ones that dims leaves out.
func (g *Geometry) SetDims(dims Dims) {
	if g.IsNull() {
		return
	}
	g.Elements[0].Dims = dims
	g.Z, g.M = fitOrdinates(g.Z, len(g.XY), dims.HasZ()), fitOrdinates(g.M, len(g.XY), dims.HasM())
}

func fitOrdinates(values []float64, n int, present bool) []float64 {
	if !present {
		return values[:0]
	}
	for len(values) < n {
		values = append(values, math.NaN())
	}
	return values
}

// Clone returns a copy that shares no memory with g.
func (g *Geometry) Clone() Geometry {
	var c Geometry
	c.Set(g)
	return c
}

// Set makes g a copy of src, in g's own memory.
func (g *Geometry) Set(src *Geometry) {
	g.Elements, g.XY = append(g.Elements[:0], src.Elements...), append(g.XY[:0], src.XY...)
	g.Z, g.M = append(g.Z[:0], src.Z...), append(g.M[:0], src.M...)
}
