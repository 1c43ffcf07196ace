package loader

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"cartouche/crs"
	"cartouche/format/recast"
	"cartouche/internal/option"
	"cartouche/sdo"
)

// Vet calls reject for each value that no layer may hold, or that cannot be in
// the given coordinate system, which may be nil. A row may come more than once.
func Vet(fields []sdo.Field, system *crs.CRS, rows *sdo.Batch, reject func(row int, err error)) {
	for i, field := range fields {
		switch c := &rows.Columns[i]; field.Type {
		case sdo.Shape:
			vetShapes(&c.Shapes, system, option.Errorf("give the file's CRS with --crs EPSG:n, or --crs none"), reject)
		case sdo.WKB:
			vetFurther(c, field.CRS, func(row int, err error) { reject(row, fmt.Errorf("column %s: %w", field.Name, err)) })
		case sdo.Text, sdo.JSON:
			if bytes.IndexByte(c.Bytes, 0) < 0 && utf8.Valid(c.Bytes) {
				continue
			}
			for row := range c.Len() {
				if text := c.BytesAt(row); bytes.IndexByte(text, 0) >= 0 {
					reject(row,
						fmt.Errorf("column %s holds a NUL character, which a database cannot store as text", field.Name))
				} else if !utf8.Valid(text) {
					reject(row, option.Errorf("column %s is not UTF-8: name the encoding with --encoding", field.Name))
				}
			}
		case sdo.Date, sdo.Timestamp, sdo.Instant:
			for row, v := range c.Ints {
				if year := field.Type.Time(v).Year(); (year < 0 || year > 9999) && !sdo.IsEndless(v) {
					reject(row, fmt.Errorf("column %s has the year %d, which is not from 0 to 9999", field.Name, year))
				}
			}
		}
	}
}

func vetFurther(c *sdo.Column, definition string, reject func(int, error)) {
	var system *crs.CRS
	if definition != "" {
		system, _ = crs.Parse(definition) // one that is not known sets no bounds
	}
	shapes := sdo.Column{Type: sdo.Shape}
	recast.Column(&shapes, c, nil, reject)
	vetShapes(&shapes.Shapes, system, option.Errorf("give its CRS with --type COLUMN=geometry:EPSG:n"), reject)
}

// slack lets through the 90.00000000000001 that conversions leave in real data.
const slack = 1 + 1e-6

func vetShapes(shapes *sdo.Shapes, system *crs.CRS, advice error, reject func(int, error)) {
	maxX, maxY := math.MaxFloat64, math.MaxFloat64
	if system != nil && system.Geographic() {
		maxY = 90 * slack
		if math.Abs(system.Unit()-100_000) < 1000 { // grads
			maxY = 100 * slack
		}
		maxX = 4 * maxY
	}
	outside := func(p sdo.Point) bool { return !(math.Abs(p.X) <= maxX && math.Abs(p.Y) <= maxY) }
	if !slices.ContainsFunc(shapes.XY, outside) {
		return
	}
	for row := range shapes.Len() {
		g := shapes.At(row)
		i := slices.IndexFunc(g.XY, outside)
		if i < 0 {
			continue
		}
		switch p, err := g.XY[i], g.CheckFinite(); {
		case err != nil:
			reject(row, err)
		case !outside(sdo.Point{X: p.Y, Y: p.X}):
			reject(row, fmt.Errorf("latitude %v is beyond the pole: longitude and latitude may be swapped", p.Y))
		default:
			reject(row, &NotDegreesError{p, advice})
		}
	}
}

// NotDegreesError is a position that is far beyond any longitude and latitude.
type NotDegreesError struct {
	sdo.Point
	// Advice says how to give the right coordinate system, which depends on where the position came from.
	Advice error
}

func (e *NotDegreesError) Error() string {
	return fmt.Sprintf("(%.12g %.12g) is no longitude and latitude, and may be in metres or feet: %v", e.X, e.Y, e.Advice)
}

func (e *NotDegreesError) Unwrap() error { return e.Advice }
