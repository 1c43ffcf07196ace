package sdo

import (
	"fmt"
	"strconv"

	"cartouche/internal/decimal"
)

// Classic is the row format of a layer's _sdogeom table. Its value is
// sdo_ordcnt: the number of ordinate columns, even and at least 4.
//
// An element is one or more rows, and each row after its first starts with the
// last vertex of the row before. Four nullable columns follow the ordinates
// and say what Oracle's cannot:
//
//   - sdo_gtype is the geometry's type and dimensions, numbered as Oracle's
//     SDO_GTYPE. It is null for one 2-D point, line or ring, and where it is
//     null nesting decides which rings are holes.
//   - sdo_part is "hole" on an inner ring. On a row of sdo_etype 0 it opens a
//     group within a collection, as in "MultiPoint 3".
//   - sdo_z and sdo_m list the row's heights and measures.
type Classic int

// The places of the leading columns.
const (
	ClassicGID = iota
	ClassicESeq
	ClassicEType
	ClassicSeq
	ClassicX1
)

func (c Classic) gtype() int { return ClassicX1 + int(c) }
func (c Classic) part() int  { return c.gtype() + 1 }
func (c Classic) z() int     { return c.gtype() + 2 }
func (c Classic) m() int     { return c.gtype() + 3 }

const holePart = "hole"

var (
	// Oracle numbers a collection 4, before the multi types.
	oracleTypes = [...]int64{KindPoint: 1, KindLineString: 2, KindPolygon: 3, KindCollection: 4,
		KindMultiPoint: 5, KindMultiLineString: 6, KindMultiPolygon: 7}
	oracleDims = [...]int64{XY: 2000, XYZ: 3000, XYM: 3300, XYZM: 4400}
)

// Fields returns the columns of the table.
func (c Classic) Fields() []Field {
	fields := []Field{{Name: GIDField, Type: Integer}, {Name: "sdo_eseq", Type: Integer},
		{Name: "sdo_etype", Type: Integer}, {Name: "sdo_seq", Type: Integer}}
	for i := 1; i <= int(c)/2; i++ {
		n := strconv.Itoa(i)
		fields = append(fields, Field{Name: "sdo_x" + n, Type: Real}, Field{Name: "sdo_y" + n, Type: Real})
	}
	return append(fields, Field{Name: "sdo_gtype", Type: Integer}, Field{Name: "sdo_part", Type: Text},
		Field{Name: "sdo_z", Type: Text}, Field{Name: "sdo_m", Type: Text})
}

// Encode returns the rows of the geometries. A null geometry has none. A
// column that would be null throughout is left with no rows at all.
func (c Classic) Encode(gids []int64, shapes *Shapes) *Batch {
	rows := NewBatch(c.Fields())
	col := rows.Columns
	if shapes.OnlyPoints() {
		zeros, ones := make([]int64, len(gids)), make([]int64, len(gids))
		x, y := make([]float64, len(gids)), make([]float64, len(gids))
		for i, p := range shapes.XY {
			ones[i], x[i], y[i] = 1, p.X, p.Y
		}
		col[ClassicGID].Ints, col[ClassicESeq].Ints, col[ClassicEType].Ints, col[ClassicSeq].Ints = gids, zeros, ones, zeros
		col[ClassicX1].Reals, col[ClassicX1+1].Reals = x, y
		return rows
	}
	w := classicWriter{Classic: c, columns: col}
	w.reserve(len(shapes.Elements) + len(shapes.XY)/int(c/2-1)/2)
	for i, gid := range gids {
		g := shapes.At(i)
		w.geometry(gid, &g)
	}
	for i := range col {
		if col[i].Len() > 0 {
			w.padded(i)
		}
	}
	return rows
}

// classicWriter writes only the values that are present, and fills in the
// nulls before each.
type classicWriter struct {
	Classic
	columns []Column
	rows    int // finished so far
}

func (w *classicWriter) reserve(rows int) {
	for i := range w.gtype() {
		w.columns[i].Grow(rows)
	}
}

func (w *classicWriter) padded(column int) *Column {
	c := &w.columns[column]
	c.PadTo(w.rows)
	return c
}

func (w *classicWriter) geometry(gid int64, g *Geometry) {
	if g.IsNull() {
		return
	}
	var gtype int64
	if len(g.Elements) > 1 || g.Dims() != XY || g.IsEmpty() {
		gtype = oracleDims[g.Dims()] + oracleTypes[g.Kind()]
	}
	elements := g.Elements
	if g.Kind().IsGroup() && len(elements) > 1 {
		elements = elements[1:] // sdo_gtype stands for it
	}
	from := 0
	for eseq, e := range elements {
		etype, part, end := int64(e.Kind), "", from+int(e.N)
		switch {
		case e.Kind == KindHole:
			etype, part = int64(KindPolygon), holePart
		case e.Kind.IsGroup():
			etype, end = 0, from
			if len(g.Elements) > 1 {
				part = fmt.Sprint(e.Kind, " ", e.N)
			}
		}
		for seq := int64(0); ; seq++ {
			to := min(from+int(w.Classic)/2, end)
			w.row([ClassicX1]int64{gid, int64(eseq), etype, seq}, gtype, part, g, from, to)
			from = to - 1
			if to == end {
				break
			}
		}
		from = end
	}
}

func (w *classicWriter) row(key [ClassicX1]int64, gtype int64, part string, g *Geometry, from, to int) {
	for i, v := range key {
		w.columns[i].AppendInt(v)
	}
	for i, p := range g.XY[from:to] {
		x, y := &w.columns[ClassicX1+2*i], &w.columns[ClassicX1+2*i+1]
		if len(x.Reals) < w.rows {
			w.padded(ClassicX1 + 2*i)
			w.padded(ClassicX1 + 2*i + 1)
		}
		x.AppendReal(p.X)
		y.AppendReal(p.Y)
	}
	if gtype != 0 {
		w.padded(w.gtype()).AppendInt(gtype)
	}
	if part != "" {
		w.padded(w.part()).AppendString(part)
	}
	if len(g.Z) > 0 {
		appendList(w.padded(w.z()), g.Z[from:to])
	}
	if len(g.M) > 0 {
		appendList(w.padded(w.m()), g.M[from:to])
	}
	w.rows++
}

func appendList(c *Column, values []float64) {
	for i, v := range values {
		if i > 0 {
			c.Bytes = append(c.Bytes, ' ')
		}
		c.Bytes = decimal.Append(c.Bytes, v)
	}
	c.EndValue()
}
