package sdo

import (
	"bytes"
	"fmt"

	"cartouche/internal/decimal"
)

// ParseWKT reads well-known text: ISO's or PostGIS's, in any letter case. An
// SRID= prefix is skipped.
func ParseWKT(text string) (Geometry, error) {
	var g Geometry
	err := g.UnmarshalText([]byte(text))
	return g, err
}

// MarshalText returns the geometry as WKT.
func (g Geometry) MarshalText() ([]byte, error) { return g.AppendWKT(nil), nil }

// UnmarshalText is ParseWKT into g's own memory. After an error g is null.
func (g *Geometry) UnmarshalText(text []byte) error {
	g.Reset()
	r := wktReader{g: g, text: text}
	if r.keyword("SRID") {
		r.at += bytes.IndexByte(text[r.at:], ';') + 1
	}
	r.tagged(0)
	r.space()
	if r.at < len(text) {
		r.fail("the end")
	}
	if r.err != nil {
		g.Reset()
		return r.err
	}
	g.SetDims(r.all)
	return nil
}

// wktReader keeps its first error and then reads nothing more.
type wktReader struct {
	g    *Geometry
	text []byte
	at   int
	dims Dims // of the member being read
	all  Dims
	err  error
}

func (r *wktReader) fail(want string) {
	if r.err == nil {
		found := "the end"
		if r.at < len(r.text) {
			found = fmt.Sprintf("%.16q", r.text[r.at:])
		}
		r.err = fmt.Errorf("WKT at character %d: expected %s, found %s", r.at+1, want, found)
	}
	r.at = len(r.text)
}

func (r *wktReader) space() {
	for r.at < len(r.text) && r.text[r.at] <= ' ' {
		r.at++
	}
}

func (r *wktReader) keyword(word string) bool {
	r.space()
	end := r.at + len(word)
	if end > len(r.text) || r.text[r.at]&^0x20 != word[0] || !bytes.EqualFold(r.text[r.at:end], []byte(word)) {
		return false
	}
	r.at = end
	return true
}

func (r *wktReader) accept(c byte) bool {
	r.space()
	if r.at < len(r.text) && r.text[r.at] == c {
		r.at++
		return true
	}
	return false
}

func (r *wktReader) expect(c byte) {
	if !r.accept(c) {
		r.fail(`"` + string(c) + `"`)
	}
}

// list reads EMPTY or items in brackets, and returns how many there were.
func (r *wktReader) list(item func(i int)) uint32 {
	if r.keyword("EMPTY") {
		return 0
	}
	r.expect('(')
	n := 0
	for more := r.err == nil; more; more = r.accept(',') {
		item(n)
		n++
	}
	r.expect(')')
	return uint32(n)
}

func (r *wktReader) tagged(depth int) {
	if depth > MaxNesting {
		r.fail(fmt.Sprintf("at most %d nested collections", MaxNesting))
		return
	}
	kind := KindPoint
	for ; !r.keyword(wktNames[kind]); kind++ {
		if kind == KindCollection {
			r.fail("POINT, LINESTRING, POLYGON, their MULTI forms or GEOMETRYCOLLECTION")
			return
		}
	}
	r.dims = XY
	if r.keyword("Z") {
		r.dims |= XYZ
	}
	if r.keyword("M") {
		r.dims |= XYM
	}
	r.all |= r.dims
	r.body(kind, depth)
}

func (r *wktReader) body(kind Kind, depth int) {
	switch kind {
	case KindPoint, KindLineString:
		r.path(kind)
	case KindPolygon:
		if r.list(func(int) { r.path(kind); kind = KindHole }) == 0 {
			r.g.AddPath(KindPolygon)
		}
	default:
		head := len(r.g.Elements)
		r.g.AddGroup(kind, 0)
		n := r.list(func(int) { r.member(kind, depth) })
		r.g.Elements[head].N = n
	}
}

func (r *wktReader) member(group Kind, depth int) {
	r.space()
	switch {
	case group == KindCollection:
		r.tagged(depth + 1)
	case group == KindMultiPoint && r.at < len(r.text) && r.text[r.at] != '(' && r.text[r.at]&^0x20 != 'E':
		r.vertex() // MULTIPOINT (1 2, 3 4)
		r.g.Elements = append(r.g.Elements, pointElements[0])
	default:
		r.body(group.Member(), depth)
	}
}

func (r *wktReader) path(kind Kind) {
	n := r.list(func(i int) {
		if i > 0 && kind == KindPoint {
			r.fail("one position in a point")
		}
		r.vertex()
	})
	r.g.Elements = append(r.g.Elements, Element{Kind: kind, N: n})
}

func (r *wktReader) vertex() {
	var v [4]float64
	n := 0
	for ; n < len(v); n++ {
		r.space()
		end := r.at
		for end < len(r.text) && r.text[end] > ' ' && r.text[end] != ',' && r.text[end] != ')' {
			end++
		}
		if end == r.at && n >= 2 {
			break
		}
		var ok bool
		if v[n], ok = decimal.Parse(r.text[r.at:end]); !ok {
			r.fail("a number")
			return
		}
		r.at = end
	}
	g := r.g
	if len(g.XY) == MaxVertices {
		r.fail(fmt.Sprintf("at most %d vertices", MaxVertices))
		return
	}
	if n == 4 || n == 3 && r.dims != XYM {
		g.Z, r.all = append(fitOrdinates(g.Z, len(g.XY), true), v[2]), r.all|XYZ
	}
	if n == 4 || n == 3 && r.dims == XYM {
		g.M, r.all = append(fitOrdinates(g.M, len(g.XY), true), v[n-1]), r.all|XYM
	}
	g.XY = append(g.XY, Point{v[0], v[1]})
}
