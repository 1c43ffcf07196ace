package sdo

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"cartouche/internal/decimal"
)

// ClassicReader turns _sdogeom rows back into geometries. Rows may have been
// written by hand, so it makes the best geometry it can of any rows: it skips
// unknown element types and pairs that are null or not finite.
type ClassicReader struct {
	Classic
	// Rows are in order of sdo_gid, sdo_eseq and sdo_seq. A column with no rows
	// at all counts as null throughout.
	Rows *Batch

	flat, tree Geometry
}

// Decode appends to dst the geometry whose first row is from, and returns the
// row after its last.
func (r *ClassicReader) Decode(dst *Shapes, from int) int {
	col := r.Rows.Columns
	gids, eseqs := col[ClassicGID].Ints, col[ClassicESeq].Ints
	end := from + 1
	for end < len(gids) && gids[end] == gids[from] {
		end++
	}
	if end == from+1 && col[ClassicEType].Ints[from] == int64(KindPoint) && !r.has(r.gtype(), from) && r.onlyFirstPair(from) {
		if p, ok := r.vertex(from, 0); ok {
			dst.AppendPoint(p)
			return end
		}
	}
	r.flat.Reset()
	kind, dims, typed := KindNull, XY, true
	for row := from; row < end; {
		next := row + 1
		for next < end && eseqs[next] == eseqs[row] {
			next++
		}
		rowKind, rowDims := r.declared(row)
		known := r.element(row, next, rowKind != KindNull)
		if rowKind != KindNull {
			kind, dims = rowKind, dims|rowDims
		} else if known {
			typed = false
		}
		row = next
	}
	if len(r.flat.Z) > 0 {
		dims |= XYZ
	}
	if len(r.flat.M) > 0 {
		dims |= XYM
	}
	r.flat.SetDims(dims)
	if !typed && len(r.flat.Elements) > 1 {
		r.nestRings()
	}
	dst.Append(r.assemble(kind, dims))
	return end
}

func (r *ClassicReader) has(column, row int) bool {
	c := &r.Rows.Columns[column]
	return row < len(c.Ints)+len(c.Reals)+len(c.Ends) && (row >= len(c.Nulls) || !c.Nulls[row])
}

func (r *ClassicReader) onlyFirstPair(row int) bool {
	for column := ClassicX1 + 2; column < r.gtype(); column += 2 {
		if r.has(column, row) {
			return false
		}
	}
	return !r.has(r.z(), row) && !r.has(r.m(), row)
}

func (r *ClassicReader) vertex(row, pair int) (Point, bool) {
	x, y := &r.Rows.Columns[ClassicX1+2*pair], &r.Rows.Columns[ClassicX1+2*pair+1]
	if row >= len(x.Reals) || row >= len(y.Reals) || row < len(x.Nulls) && x.Nulls[row] || row < len(y.Nulls) && y.Nulls[row] {
		return Point{}, false
	}
	p := Point{x.Reals[row], y.Reals[row]}
	return p, p.isFinite()
}

func (r *ClassicReader) text(column, row int) []byte {
	if !r.has(column, row) {
		return nil
	}
	return r.Rows.Columns[column].BytesAt(row)
}

// declared reads sdo_gtype.
func (r *ClassicReader) declared(row int) (Kind, Dims) {
	if !r.has(r.gtype(), row) {
		return KindNull, XY
	}
	gtype := r.Rows.Columns[r.gtype()].Ints[row]
	kind, dims := slices.Index(oracleTypes[:], gtype%100), slices.Index(oracleDims[:], gtype-gtype%100)
	return Kind(max(kind, 0)), Dims(max(dims, 0))
}

// element adds the rows of one element to r.flat, if its type is known.
func (r *ClassicReader) element(from, to int, typed bool) bool {
	g, etype, part := &r.flat, r.Rows.Columns[ClassicEType].Ints[from], r.text(r.part(), from)
	if etype < int64(KindPoint) || etype > int64(KindPolygon) {
		name, count, _ := bytes.Cut(part, []byte(" "))
		n, err := strconv.ParseUint(string(count), 10, 32)
		if kind := Kind(max(0, slices.Index(kindNames[:], string(name)))); kind.IsGroup() && err == nil {
			g.AddGroup(kind, int(n))
		}
		return false
	}
	kind, start := Kind(etype), len(g.XY)
	for row := from; row < to; row++ {
		r.vertices(row, len(g.XY) > start)
	}
	n := len(g.XY) - start
	if kind == KindPolygon && string(part) == holePart {
		kind = KindHole
	}
	switch {
	case n == 0 && !typed:
		return false
	case kind == KindPoint && n > 1: // a cluster
		for range n {
			g.Elements = append(g.Elements, pointElements[0])
		}
	default:
		g.Elements = append(g.Elements, Element{Kind: kind, N: uint32(n)})
	}
	return true
}

func (r *ClassicReader) vertices(row int, continued bool) {
	g, heights, measures := &r.flat, r.text(r.z(), row), r.text(r.m(), row)
	for pair := range int(r.Classic) / 2 {
		p, ok := r.vertex(row, pair)
		ok = ok && !(pair == 0 && continued && p == g.XY[len(g.XY)-1])
		if len(heights) > 0 {
			heights = takeOrdinate(&g.Z, len(g.XY), heights, ok)
		}
		if len(measures) > 0 {
			measures = takeOrdinate(&g.M, len(g.XY), measures, ok)
		}
		if ok {
			g.XY = append(g.XY, p)
		}
	}
}

// takeOrdinate moves the first number of a list to a vertex, if that is kept.
func takeOrdinate(values *[]float64, vertex int, list []byte, keep bool) (rest []byte) {
	word, rest, _ := bytes.Cut(list, []byte(" "))
	if keep {
		v, ok := decimal.Parse(word)
		if !ok {
			v = math.NaN()
		}
		*values = append(fitOrdinates(*values, vertex, true), v)
	}
	return rest
}

// nestRings puts the points and lines first, and then the rings as polygons.
func (r *ClassicReader) nestRings() {
	var rings, others Geometry
	from := 0
	for kind, xy := range r.flat.Paths() {
		if kind.IsRing() {
			rings.copyPath(KindPolygon, &r.flat, from, len(xy))
		} else {
			others.copyPath(kind, &r.flat, from, len(xy))
		}
		from += len(xy)
	}
	if !rings.IsNull() {
		rings.SetDims(r.flat.Dims())
		rings.NestRings()
	}
	from = 0
	for kind, xy := range rings.Paths() {
		others.copyPath(kind, &rings, from, len(xy))
		from += len(xy)
	}
	r.flat.Set(&others)
}

// assemble makes a well-formed tree of r.flat's elements, of the declared kind
// if they fit it.
func (r *ClassicReader) assemble(declared Kind, dims Dims) *Geometry {
	g := &r.tree
	g.Elements, g.XY, g.Z, g.M = g.Elements[:0], r.flat.XY, r.flat.Z, r.flat.M
	if len(r.flat.Elements) == 0 && !declared.IsGroup() {
		return g
	}
	kind := declared
	if !kind.IsGroup() {
		kind = min(r.flat.Kind(), KindPolygon).Multi()
	}
	r.group(kind, r.flat.Elements, math.MaxUint32, 0)
	if !declared.IsGroup() && g.Elements[0].N == 1 {
		g.Elements = slices.Delete(g.Elements, 0, 1)
	}
	g.SetDims(dims)
	return g
}

// group takes up to n members from the elements, and returns the rest.
func (r *ClassicReader) group(kind Kind, elements []Element, n uint32, depth int) []Element {
	g := &r.tree
	head := len(g.Elements)
	g.AddGroup(kind, 0)
	for ; n > 0 && len(elements) > 0; n-- {
		e := Element{Kind: elements[0].Kind, N: elements[0].N}
		elements = elements[1:]
		if e.Kind == KindHole {
			e.Kind = KindPolygon // its shell is gone
		}
		g.Elements[head].N++
		if e.Kind != kind.Member() {
			g.Elements[head].Kind = KindCollection
		}
		if e.Kind.IsGroup() {
			if depth >= MaxNesting {
				e.N = 0
			}
			elements = r.group(e.Kind, elements, e.N, depth+1)
			continue
		}
		g.Elements = append(g.Elements, e)
		for e.Kind == KindPolygon && len(elements) > 0 && elements[0].Kind == KindHole {
			g.Elements, elements = append(g.Elements, elements[0]), elements[1:]
		}
	}
	return elements
}

// Vertices returns a bound on the number of vertices in the rows.
func (r *ClassicReader) Vertices() (n int) {
	for column := ClassicX1; column < r.gtype(); column += 2 {
		c := &r.Rows.Columns[column]
		n += len(c.Reals)
		for _, null := range c.Nulls {
			if null {
				n--
			}
		}
	}
	return n
}
