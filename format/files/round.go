package files

import (
	"math"
	"sync/atomic"

	"cartouche/format"
	"cartouche/sdo"
)

const maxPrecision = 15

// rounder rounds coordinates on their way to a writer.
type rounder struct {
	format.Writer
	scale   float64
	notices format.Notices
	merged  atomic.Bool
}

// rounding has w write X, Y and Z with so many decimal places. It is a format.Encoder if w is.
func rounding(w format.Writer, places int, notices format.Notices) format.Writer {
	r := &rounder{Writer: w, scale: math.Pow10(places), notices: notices}
	if encoder, ok := w.(format.Encoder); ok {
		return encodingRounder{r, encoder}
	}
	return r
}

func (r *rounder) Write(rows *sdo.Batch) error {
	rows, err := r.rounded(rows)
	if err != nil {
		return err
	}
	return r.Writer.Write(rows)
}

func (r *rounder) Close() error {
	if r.merged.Swap(false) {
		r.notices.Notifyf("--precision made some neighbouring vertices the same, which can make a shape invalid: " +
			"more digits keep them apart")
	}
	return r.Writer.Close()
}

// rounded returns rows that share all but their coordinates with the given ones.
func (r *rounder) rounded(rows *sdo.Batch) (*sdo.Batch, error) {
	out := &sdo.Batch{Columns: make([]sdo.Column, len(rows.Columns))}
	var given, g sdo.Geometry
	for i := range rows.Columns {
		from, to := &rows.Columns[i], &out.Columns[i]
		if !from.Type.IsGeometry() {
			*to = *from
			continue
		}
		to.Type = from.Type
		to.Shapes.XY = make([]sdo.Point, 0, len(from.Shapes.XY))
		for row := range from.Len() {
			source, err := from.GeometryAt(row, &given)
			if err != nil {
				return nil, err
			}
			g.Set(&source)
			r.round(&g)
			to.AppendGeometry(&g)
		}
	}
	return out, nil
}

func (r *rounder) round(g *sdo.Geometry) {
	for _, path := range g.Paths() {
		var before sdo.Point
		for i, p := range path {
			path[i] = sdo.Point{X: roundTo(p.X, r.scale), Y: roundTo(p.Y, r.scale)}
			if i > 0 && path[i] == path[i-1] && p != before {
				r.merged.Store(true)
			}
			before = p
		}
	}
	for i, z := range g.Z {
		g.Z[i] = roundTo(z, r.scale)
	}
}

// roundTo returns the nearest multiple of 1/scale, as printf chooses it.
func roundTo(v, scale float64) float64 {
	scaled := float64(v * scale)
	if !(math.Abs(scaled) < 1<<53) { // it has no such digits
		return v
	}
	whole := math.RoundToEven(scaled)
	if lost := math.FMA(v, scale, -scaled); math.Abs(scaled-whole) == 0.5 && lost != 0 { // only the product is a tie
		whole = scaled + math.Copysign(0.5, lost)
	}
	if whole == 0 {
		return 0 // never -0
	}
	return whole / scale
}

type encodingRounder struct {
	*rounder
	encoder format.Encoder
}

func (r encodingRounder) Encode(dst []byte, rows *sdo.Batch) ([]byte, error) {
	rows, err := r.rounded(rows)
	if err != nil {
		return dst, err
	}
	return r.encoder.Encode(dst, rows)
}

func (r encodingRounder) WriteEncoded(encoded []byte) error { return r.encoder.WriteEncoded(encoded) }
