package geoparquet

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go/deprecated"
	parquet "github.com/parquet-go/parquet-go/format"

	"cartouche/format"
	"cartouche/sdo"
)

// cursor walks the levels and values of one column through its pages.
type cursor struct {
	decoder
	pages            []page
	at, count, value int
}

// assembler rebuilds the nested values of one field from its columns. It keeps
// its first error, and then sees only nulls.
type assembler struct {
	first   int // the field's first column
	cursors []cursor
	text    []byte
	err     error
}

// peek returns the levels of the next value in a node's first column. Beyond
// the last they are those of a new row that is null.
func (a *assembler) peek(column int) (repeat, definition uint8) {
	c := &a.cursors[column-a.first]
	if c.at == c.count && len(c.pages) > 0 && a.err == nil {
		a.err = c.decode(&c.pages[0])
		c.at, c.value, c.count, c.pages = 0, 0, c.pages[0].count, c.pages[1:]
	}
	if c.at == c.count || a.err != nil {
		return 0, 0
	}
	if len(c.repeats) > 0 {
		repeat = c.repeats[c.at]
	}
	if len(c.definitions) > 0 {
		definition = c.definitions[c.at]
	}
	return repeat, definition
}

// next passes one entry of a column, and returns its value's place or -1.
func (a *assembler) next(leaf int, defined uint8) (*sdo.Column, int) {
	_, definition := a.peek(leaf)
	c := &a.cursors[leaf-a.first]
	if c.at == c.count && a.err == nil {
		a.err = errors.New("the column has fewer values than its rows need")
	}
	if a.err != nil {
		return nil, -1
	}
	c.at++
	if definition != defined {
		return nil, -1
	}
	c.value++
	return c.values, c.value - 1
}

// absent reports whether a node is null or an empty list here, and if so passes it.
func (a *assembler) absent(n *node) bool {
	if _, definition := a.peek(n.first); definition >= n.defined && a.err == nil {
		return false
	}
	for leaf := range n.leaves {
		a.next(n.first+leaf, math.MaxUint8)
	}
	return true
}

// each calls do for every repetition of a node, and returns how many there were.
func (a *assembler) each(n *node, do func()) (count int) {
	for more := !a.absent(n); more; count++ {
		do()
		repeat, _ := a.peek(n.first)
		more = repeat == n.repeats
	}
	return count
}

// element returns, for a list or map, the node that repeats and the node of an item.
func (n *node) element() (repeated, item *node) {
	_, isList := n.LogicalType.Value.(*parquet.ListType)
	isList = isList || n.ConvertedType.Valid && n.ConvertedType.V == deprecated.List
	if len(n.children) != 1 || !n.children[0].isRepeated() || !isList && !n.isMap() {
		return nil, nil
	}
	repeated = n.children[0]
	// those are the older two-level lists
	if len(repeated.children) == 1 && repeated.Name != "array" && repeated.Name != n.Name+"_tuple" {
		return repeated, repeated.children[0]
	}
	return repeated, repeated
}

func (n *node) isMap() bool {
	_, isMap := n.LogicalType.Value.(*parquet.MapType)
	return isMap || n.ConvertedType.Valid &&
		(n.ConvertedType.V == deprecated.Map || n.ConvertedType.V == deprecated.MapKeyValue)
}

// closeWith ends a JSON array or object whose members each end with a comma.
func closeWith(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

func (a *assembler) appendJSON(dst []byte, n *node) []byte {
	if len(dst) > 2*format.MaxRecordBytes {
		a.err = errTooLong
	}
	if n.isRepeated() {
		dst = append(dst, '[')
		a.each(n, func() { dst = append(a.appendPresent(dst, n), ',') })
		return closeWith(dst, ']')
	}
	if a.absent(n) {
		return append(dst, "null"...)
	}
	return a.appendPresent(dst, n)
}

func (a *assembler) appendPresent(dst []byte, n *node) []byte {
	switch repeated, item := n.element(); {
	case n.children == nil:
		return a.appendLeaf(dst, n)
	case repeated == nil:
		dst = append(dst, '{')
		for _, child := range n.children {
			dst, _ = jsontext.AppendQuote(dst, child.Name) // bytes that are not UTF-8 are replaced
			dst = append(a.appendJSON(append(dst, ':'), child), ',')
		}
		return closeWith(dst, '}')
	case n.isMap() && len(repeated.children) == 2 && repeated.children[0].isKey():
		dst = append(dst, '{')
		a.each(repeated, func() {
			start := len(dst)
			if dst = a.appendLeaf(dst, repeated.children[0]); dst[start] != '"' {
				dst = append(slices.Insert(dst, start, '"'), '"')
			}
			dst = append(a.appendJSON(append(dst, ':'), repeated.children[1]), ',')
		})
		return closeWith(dst, '}')
	case item == repeated:
		return a.appendJSON(dst, repeated)
	default:
		dst = append(dst, '[')
		a.each(repeated, func() { dst = append(a.appendJSON(dst, item), ',') })
		return closeWith(dst, ']')
	}
}

// isKey reports whether a node's values can be the keys of a JSON object.
func (n *node) isKey() bool { return n.children == nil && !n.isRepeated() && n.value != sdo.JSON }

func (a *assembler) appendLeaf(dst []byte, n *node) []byte {
	values, i := a.next(n.first, n.defined)
	switch {
	case i < 0, n.value == sdo.Real && math.IsNaN(values.Reals[i]):
		return append(dst, "null"...)
	case n.value == sdo.Decimal, n.value == sdo.Integer, n.value == sdo.Boolean, n.value == sdo.JSON,
		n.value == sdo.Real && !math.IsInf(values.Reals[i], 0):
		return values.AppendText(dst, i)
	}
	a.text = values.AppendText(a.text[:0], i)
	dst, _ = jsontext.AppendQuote(dst, a.text) // the text has been checked
	return dst
}

// arrowKind returns the geometry of a GeoArrow encoding, and how many lists lie around its points.
func arrowKind(encoding string) (kind sdo.Kind, depth int) {
	i := slices.Index([]string{"point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon"}, encoding)
	return sdo.Kind(i + 1), [...]int{0, 0, 1, 2, 1, 2, 3}[i+1]
}

// checkGeometry checks that a field has the shape that its encoding needs.
func (f *field) checkGeometry() error {
	if f.encoding == "wkb" && f.isFlat() && f.value == sdo.Binary {
		return nil
	}
	kind, depth := arrowKind(f.encoding)
	n := f.node
	for ; depth > 0 && n != nil && !n.isRepeated(); depth-- {
		_, n = n.element()
	}
	if kind == sdo.KindNull || n == nil || n.isRepeated() || len(n.children) < 2 || n.children[0].Name != "x" ||
		n.children[1].Name != "y" ||
		slices.ContainsFunc(n.children, func(c *node) bool { return !c.isKey() || c.value != sdo.Real }) {
		return fmt.Errorf(
			"column %q does not hold geometries in the encoding %q that the file declares, or that is not supported",
			f.Name, f.encoding)
	}
	return nil
}

// geometry reads a GeoArrow geometry that is known to be there.
func (a *assembler) geometry(g *sdo.Geometry, n *node, kind sdo.Kind) {
	repeated, item := n.element()
	switch head := len(g.Elements); {
	case kind == sdo.KindPoint:
		start := len(g.XY)
		a.vertex(g, n, true)
		g.EndPath(kind, start)
	case kind == sdo.KindLineString:
		a.path(g, n, kind)
	case kind == sdo.KindPolygon:
		if a.each(repeated, func() { a.path(g, item, kind); kind = sdo.KindHole }) == 0 {
			g.AddPath(kind)
		}
	default:
		g.AddGroup(kind, 0)
		members := a.each(repeated, func() { a.geometry(g, item, kind.Member()) })
		g.Elements[head].N = uint32(members)
	}
}

func (a *assembler) path(g *sdo.Geometry, n *node, kind sdo.Kind) {
	start := len(g.XY)
	repeated, item := n.element()
	a.each(repeated, func() { a.vertex(g, item, false) })
	g.EndPath(kind, start)
}

func (a *assembler) vertex(g *sdo.Geometry, n *node, mayBeEmpty bool) {
	ordinate := func(leaf *node) float64 {
		if values, i := a.next(leaf.first, leaf.defined); i >= 0 {
			return values.Reals[i]
		}
		return math.NaN()
	}
	p := sdo.Point{X: ordinate(n.children[0]), Y: ordinate(n.children[1])}
	empty := mayBeEmpty && math.IsNaN(p.X) && math.IsNaN(p.Y)
	for _, leaf := range n.children[2:] {
		if v := ordinate(leaf); !empty && leaf.Name == "z" && len(g.Z) == len(g.XY) {
			g.Z = append(g.Z, v)
		} else if !empty && leaf.Name == "m" && len(g.M) == len(g.XY) {
			g.M = append(g.M, v)
		}
	}
	if len(g.XY) >= sdo.MaxVertices {
		a.err = fmt.Errorf("a geometry has more than %d vertices", sdo.MaxVertices)
	} else if !empty {
		g.XY = append(g.XY, p)
	}
}
