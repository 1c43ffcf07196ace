// Package notation spells one geometry just as PostGIS does, in WKT, WKB, GeoJSON, GML, KML and SVG,
// and reads GML and KML. Files have writers of their own, below package format.
package notation

import (
	"bytes"
	"math"
	"strconv"

	"cartouche/filter/parts"
	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// Writer appends to Out.
type Writer struct {
	Out []byte
	// Digits is the most that a number has after its point.
	Digits int
}

func (w *Writer) put(texts ...string) {
	for _, text := range texts {
		w.Out = append(w.Out, text...)
	}
}

// Number appends the fewest digits that read back as v, rounded to Digits, with ties to even.
func (w *Writer) Number(v float64) {
	switch size := math.Abs(v); {
	case v == 0:
		w.put("0")
	case !(size <= math.MaxFloat64):
		w.put(strconv.FormatFloat(v, 'g', -1, 64))
	case size <= 1e-8 || size >= 1e15:
		digits, exponent, _ := bytes.Cut(strconv.AppendFloat(nil, v, 'e', -1, 64), []byte("e"))
		first := len(w.Out)
		w.Out = append(w.Out, digits...)
		w.round(first)
		w.put("e", string(exponent[:1]), string(bytes.TrimLeft(exponent[1:], "0")))
	default:
		first := len(w.Out)
		if size < 1e-5 {
			w.Out = strconv.AppendFloat(w.Out, v, 'f', -1, 64)
		} else {
			w.Out = decimal.Append(w.Out, v)
		}
		w.round(first)
	}
}

// round shortens the decimal that Out ends in.
func (w *Writer) round(first int) {
	number, digits := w.Out[first:], max(w.Digits, 0)
	point := bytes.IndexByte(number, '.')
	if point < 0 || len(number)-point-1 <= digits {
		return
	}
	kept, dropped := number[:point+1+digits], number[point+1+digits:]
	last := len(bytes.TrimSuffix(kept, []byte("."))) - 1
	carry := dropped[0] > '5' || dropped[0] == '5' && (len(dropped) > 1 || kept[last]&1 == 1)
	for ; carry && last >= 0 && kept[last] != '-'; last-- {
		if kept[last] == '9' {
			kept[last] = '0'
		} else if kept[last] != '.' {
			kept[last], carry = kept[last]+1, false
		}
	}
	if carry {
		kept = number[:len(kept)+1]
		copy(kept[last+2:], kept[last+1:])
		kept[last+1] = '1'
	}
	kept = bytes.TrimSuffix(bytes.TrimRight(kept, "0"), []byte("."))
	if w.Out = w.Out[:first+len(kept)]; string(kept) == "-0" {
		w.Out = append(w.Out[:first], '0')
	}
}

// layout is how the vertices of a path are listed.
type layout struct {
	within, between string // the separators of ordinates and of vertices
	before, after   string // each vertex
	measures        bool
	latitudeFirst   bool
}

func (w *Writer) vertices(path *sdo.Geometry, l layout) {
	for i, p := range path.XY {
		if i > 0 {
			w.put(l.between)
		}
		if l.latitudeFirst {
			p.X, p.Y = p.Y, p.X
		}
		w.put(l.before)
		w.Number(p.X)
		w.put(l.within)
		w.Number(p.Y)
		if len(path.Z) > 0 {
			w.put(l.within)
			w.Number(path.Z[i])
		}
		if len(path.M) > 0 && l.measures {
			w.put(l.within)
			w.Number(path.M[i])
		}
		w.put(l.after)
	}
}

// each writes the members of a group or the rings of a polygon, with a separator between them.
func (w *Writer) each(g *sdo.Geometry, separator string, write func(part *sdo.Geometry)) {
	between := ""
	visit := func(part *sdo.Geometry) {
		w.put(between)
		write(part)
		between = separator
	}
	if g.Kind().IsGroup() {
		for member := range parts.Members(g) {
			visit(&member)
		}
		return
	}
	for _, ring := range parts.Paths(g) {
		visit(&ring)
	}
}
