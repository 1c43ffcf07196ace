package crs

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"cartouche/sdo"
)

// Transform converts coordinates from one system to another. Heights and
// measures pass unchanged. It is safe for concurrent use.
type Transform struct {
	from, to       *CRS
	source, target frame
	steps          way
	gridWays       []way    // each has a grid, and serves where it is more accurate than steps
	onlyGrids      bool     // there is no other way
	gap            []*datum // two on the way between which no shift is known, or nil
	sameFrame      bool     // only the datum can make a difference
	identity       bool
	// seamed says that the target is cut open along the meridian opposite its
	// own. Otherwise it is torn at the points in torn, in source coordinates.
	seamed bool
	torn   []sdo.Point
	// poles has both, in source coordinates, if a ring there can hold the whole seam.
	poles []sdo.Point
}

// NewTransform returns the conversion between two systems, or says why there is none.
func NewTransform(from, to *CRS) (*Transform, error) {
	if from == nil || to == nil {
		return nil, errors.New("cannot convert coordinates that have no coordinate system")
	}
	t := &Transform{from: from, to: to, identity: from.Equal(to)}
	if t.identity {
		return t, nil
	}
	var errFrom, errTo error
	t.source, errFrom = from.frame()
	t.target, errTo = to.frame()
	for _, err := range [...]error{errFrom, errTo} {
		if err != nil {
			return nil, fmt.Errorf("cannot convert coordinates: %w", err)
		}
	}
	for _, c := range [...]*CRS{from, to} {
		if (c.method.code == 1029 || c.method.code == 9823) && c.datum.inverseFlattening != 0 {
			return nil, fmt.Errorf("cannot convert coordinates: %s %s", c.title(), disputedCylinder)
		}
	}
	if math.Abs(from.datum.a/to.datum.a-1) > 0.01 {
		return nil, fmt.Errorf("cannot convert coordinates: %s and %s are not on the same planet", from.title(), to.title())
	}
	if err := t.findWays(); err != nil {
		return nil, fmt.Errorf("cannot convert coordinates: %w", err)
	}
	t.sameFrame = from.kind == geographic && t.source == t.target
	moves := len(t.gridWays) > 0 || slices.ContainsFunc(t.steps, func(s *step) bool {
		return slices.ContainsFunc(s.shifts, func(s *shift) bool { return !s.null })
	})
	onlyStatesShift := from.hasOwnShift() != to.hasOwnShift() && from.datum.same(&to.datum) && from.sameCoordinates(to)
	t.identity = !moves && (t.sameFrame || onlyStatesShift)
	t.findTears()
	return t, nil
}

// findWays settles the datum shifts.
func (t *Transform) findWays() error {
	var related bool
	if t.steps, related = route(t.from, t.to); !related {
		t.steps, t.gap = nearly(t.from, t.to)
	}
	if err := t.steps.missingGrid(); err != nil {
		return err
	}
	if len(t.steps) > 0 || t.gap != nil {
		if folder := gridFolder(); len(folder) > 0 {
			t.gridWays = t.waysByGrid(folder.find)
		}
	}
	if !t.farOff() || os.Getenv(ballpark) == "1" {
		return nil
	}
	t.onlyGrids = len(t.gridWays) > 0
	if t.onlyGrids {
		return nil
	}
	remedy := "give the system by an EPSG code or with TOWGS84"
	if ways := t.waysByGrid(anyGrid); len(ways) > 0 {
		remedy = "put the grid " + ways[0].gridNames() + " in the folder that PROJ_DATA names"
	}
	return fmt.Errorf("no datum shift is known from %.80q to %.80q, so positions would be off by up to hundreds of metres; "+
		"%s, or set %s=1 to convert with no shift", t.from.datum.plainName(), t.to.datum.plainName(), remedy, ballpark)
}

// ballpark names the variable by which a user accepts a conversion that is far off.
const ballpark = "CARTOUCHE_BALLPARK"

// farOff reports whether the lack of a datum shift is likely to cost more than a few metres.
func (t *Transform) farOff() bool { return slices.ContainsFunc(t.gap, (*datum).old) }

// LonLat returns longitude and latitude in degrees on the system's own datum.
// Converting to it involves no datum shift.
func (c *CRS) LonLat() *CRS {
	if c.kind == other || c.kind == geographic && c.angular.size == 1 {
		return c
	}
	base := *c.geographicBase()
	if base.code == 0 || base.angular.size != 1 {
		base.code, base.angular = 0, unit{"degree", 1}
		base.text = base.wkt(false)
	}
	return &base
}

// Identity reports whether every coordinate stays as it is.
func (t *Transform) Identity() bool { return t.identity }

// shifted moves a place from the source's datum to the target's.
func (t *Transform) shifted(lon, lat float64) (float64, float64) {
	if t.gridWays != nil {
		return t.shiftedByGrid(lon, lat)
	}
	return t.steps.shifted(lon, lat)
}

// Point converts one point. It gives NaN for a point that is not on the Earth
// or that the target cannot show.
func (t *Transform) Point(p sdo.Point) sdo.Point {
	if t.identity {
		return p
	}
	lon0, lat0 := t.source.toGlobe(p)
	lon, lat := t.shifted(lon0, lat0)
	if t.sameFrame && lon == lon0 && lat == lat0 {
		return p
	}
	return t.target.fromGlobe(lon, lat)
}

// Points converts points in place, as Point does.
func (t *Transform) Points(xy []sdo.Point) {
	if t.identity {
		return
	}
	for i, p := range xy {
		xy[i] = t.Point(p)
	}
}

func (t *Transform) outside(p sdo.Point) error {
	if lon, lat := t.source.toGlobe(p); !finite(lon + lat) {
		return fmt.Errorf("(%.12g %.12g) is not a place in %s: check the coordinate system and the order of the axes", p.X, p.Y, t.from.title())
	}
	if err := t.gridFault(); err != nil {
		return err
	}
	if lon, _ := t.shifted(t.source.toGlobe(p)); !finite(lon) {
		return fmt.Errorf("(%.12g %.12g) in %s lies outside the grid that shifts its datum", p.X, p.Y, t.from.title())
	}
	return fmt.Errorf("(%.12g %.12g) in %s lies outside what %s can show", p.X, p.Y, t.from.title(), t.to.title())
}

// findTears locates where the target's map is not continuous.
func (t *Transform) findTears() {
	k := t.to.constants()
	tear := func(lon, lat float64) {
		if p := t.source.fromGlobe(t.target.meridian+lon, lat); finite(p.X) {
			t.torn = append(t.torn, p)
		}
	}
	switch code := t.to.method.code; {
	case code == transverse || code == transverseSouth || code == 9806:
		tear(math.Pi, 0)
		tear(math.Pi/2, 0)
		tear(-math.Pi/2, 0)
	case t.target.hasSeam():
		t.seamed = true
		south, north := t.source.draw(0, -math.Pi/2), t.source.draw(0, math.Pi/2)
		if !t.source.hasSeam() && finite(south.X+north.X) {
			t.poles = []sdo.Point{south, north}
		}
	case code != polarB:
		tear(math.Pi, -k[originLat]*degree)
	}
}
