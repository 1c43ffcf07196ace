package crs

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"cartouche/sdo"
)

// Transform converts coordinates from one system to another. Heights and
// measures pass unchanged. It is safe for concurrent use.
type Transform struct {
	from, to       *CRS
	source, target frame
	steps          []*step
	related        bool // the datums are the same, or a shift is known
	sameFrame      bool // only the datum can make a difference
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
	t := &Transform{from: from, to: to, related: true, identity: from.Equal(to)}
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
	if math.Abs(from.datum.a/to.datum.a-1) > 0.01 {
		return nil, fmt.Errorf("cannot convert coordinates: %s and %s are not on the same planet", from.title(), to.title())
	}
	if t.steps, t.related = route(from, to); !t.related && t.farOff() && os.Getenv(ballpark) != "1" {
		return nil, fmt.Errorf("cannot convert coordinates: no datum shift is known from %.80q to %.80q, so positions would be off by up to hundreds of metres; "+
			"give the system by an EPSG code or with TOWGS84, or set %s=1 to convert with no shift", from.datum.plainName(), to.datum.plainName(), ballpark)
	}
	t.sameFrame = from.kind == geographic && t.source == t.target
	t.identity = t.sameFrame && !slices.ContainsFunc(t.steps, func(s *step) bool {
		return slices.ContainsFunc(s.shifts, func(s *shift) bool { return !s.null })
	})
	t.findTears()
	return t, nil
}

// ballpark names the variable by which a user accepts a conversion that is far off.
const ballpark = "CARTOUCHE_BALLPARK"

// farOff reports whether doing without a datum shift can cost more than a few
// metres. A sphere is no survey's datum: by custom it takes latitudes as they are.
func (t *Transform) farOff() bool {
	return slices.ContainsFunc([]*datum{&t.from.datum, &t.to.datum}, func(d *datum) bool { return !d.modern() && d.flattening() != 0 })
}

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

// Note names the datum shift and its accuracy, or is empty if none is needed.
// Where the shift depends on the place, it names those used so far, so ask
// after converting.
func (t *Transform) Note() string {
	if !t.related {
		off := "a few metres"
		if t.farOff() {
			off = "hundreds of metres"
		} else if !t.from.datum.modern() || !t.to.datum.modern() {
			off = "as much as the sphere's latitudes differ from the other's"
		}
		return fmt.Sprintf("no datum shift is known from %.80q to %.80q, so none is applied: positions may be off by %s",
			t.from.datum.plainName(), t.to.datum.plainName(), off)
	}
	var steps []string
	for _, s := range t.steps {
		var names []string
		for _, shift := range s.shifts {
			if shift.used.Load() && !slices.Contains(names, shift.String()) {
				names = append(names, shift.String())
			}
		}
		if names == nil {
			names = []string{s.main().String()}
		}
		steps = append(steps, strings.Join(names, "; elsewhere "))
	}
	if steps == nil {
		return ""
	}
	return "datum shift " + strings.Join(steps, "; then ")
}

// shifted moves a place from the source's datum to the target's.
func (t *Transform) shifted(lon, lat float64) (float64, float64) {
	for _, s := range t.steps {
		by := s.choose(lon, lat)
		if !by.used.Load() { // a store for every point would make the cores queue
			by.used.Store(true)
		}
		lon, lat = s.apply(by, lon, lat)
	}
	return lon, lat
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
	case code == transverse || code == transverseSouth:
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
