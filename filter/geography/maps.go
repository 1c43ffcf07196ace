package geography

import (
	"context"
	"errors"
	"fmt"
	"math"

	"cartouche/crs"
	"cartouche/filter/noded"
	"cartouche/filter/overlay"
	"cartouche/filter/parts"
	"cartouche/sdo"
)

// Maps draws what needs a plane, for one goroutine. As PostGIS does, it draws a small shape on the map of
// its UTM zone. Any other is true on the ground, where PostGIS's is not. Shells run clockwise.
type Maps struct {
	// Context, unless nil, makes a method fail soon after it ends.
	Context context.Context
	// Ground is that of the geographies' system.
	Ground *overlay.Ground

	plane  noded.Overlay
	zones  map[int]*zone // by EPSG code
	local  [2]sdo.Geometry
	shapes [2]overlay.Shape
}

type zone struct{ there, back *crs.Transform }

// Buffer sets dst to the area within a distance of g.
func (m *Maps) Buffer(dst, g *sdo.Geometry, distance float64, style overlay.Style) error {
	const farthest = 100_000
	z, err := m.draw(math.Abs(distance) <= farthest, g)
	if err != nil {
		return err
	}
	if z == nil {
		defer parts.Wind(dst, true)
		m.Ground.Context = m.Context
		return m.Ground.Buffer(dst, &m.local[0], distance, style)
	}
	err = m.plane.Buffer(dst, &m.local[0], distance, style)
	z.back.Points(dst.XY)
	return err
}

// Intersection sets dst to all that a and b share.
func (m *Maps) Intersection(dst, a, b *sdo.Geometry) error {
	z, err := m.draw(true, a, b)
	if err != nil {
		return err
	}
	m.shapes[0].Reset(m.local[0])
	m.shapes[1].Reset(m.local[1])
	err = m.plane.Intersection(dst, &m.shapes[0], &m.shapes[1])
	if z != nil {
		z.back.Points(dst.XY)
	}
	return err
}

// draw sets local to some geographies: in the zone that it returns or, if that is nil, in degrees with straight edges.
func (m *Maps) draw(mayProject bool, all ...*sdo.Geometry) (z *zone, err error) {
	const widest, highest = 6, 70
	m.plane.Context = m.Context
	box := sdo.EmptyBox()
	for _, g := range all {
		box, err = box.Union(g.Box()), errors.Join(err, Check(g))
	}
	middle := sdo.Point{X: (box.MinX + box.MaxX) / 2, Y: (box.MinY + box.MaxY) / 2}
	small := max(box.MaxX-box.MinX, box.MaxY-box.MinY) < widest && math.Abs(middle.Y) <= highest && math.Abs(middle.X) < 180-widest
	if err == nil && small && mayProject {
		z, err = m.zoneAt(middle)
	}
	for i, g := range all {
		if z == nil {
			err = errors.Join(err, new(crs.GreatCircles).Straighten(&m.local[i], g))
		} else {
			m.local[i].Set(g)
			z.there.Points(m.local[i].XY)
		}
	}
	return z, err
}

func (m *Maps) zoneAt(p sdo.Point) (*zone, error) {
	code := 32601 + int((p.X+180)/6)
	if p.Y < 0 {
		code += 100
	}
	if z := m.zones[code]; z != nil {
		return z, nil
	}
	utm, err := crs.Parse(fmt.Sprint("EPSG:", code))
	if err != nil {
		return nil, err
	}
	there, errThere := crs.NewTransform(utm.LonLat(), utm)
	back, errBack := crs.NewTransform(utm, utm.LonLat())
	if err := errors.Join(errThere, errBack); err != nil {
		return nil, err
	}
	if m.zones == nil {
		m.zones = map[int]*zone{}
	}
	m.zones[code] = &zone{there, back}
	return m.zones[code], nil
}
