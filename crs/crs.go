// Package crs reads, identifies and writes coordinate reference systems, and
// converts coordinates between them.
//
// X is always the longitude or easting and Y the latitude or northing, whatever
// order the authority gives. The few systems that count south or west keep
// their own order and signs, as files do.
//
// The systems, datums and datum shifts come from the EPSG Geodetic Parameter
// Dataset, which IOGP owns, and from Esri's list of systems.
package crs

//go:generate go run ./internal/generate $PROJ_DATA/proj.db table

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cartouche/crs/geodesic"
	"cartouche/sdo"
)

// CRS is a horizontal coordinate reference system. It never changes.
type CRS struct {
	label
	text string // the definition or "ESRI:n", if there is no EPSG code
	// refusal says what the definition has that no conversion can follow.
	refusal string
	kind    kind

	base       label // the geographic system under a projected one
	datum      datum
	angular    unit // of the geographic system, in degrees
	linear     unit // in metres
	axes       [2]axis
	northFirst bool
	area       sdo.Box // of use, in degrees; MinX > MaxX across 180°

	method     label
	parameters []parameter
	toWGS84    []float64 // from the definition: metres, arc-seconds and parts per million
	grids      string    // from the definition: the files that lead to WGS 84, as in PROJ's +nadgrids
}

// hasOwnShift reports whether the definition says how its datum lies to WGS 84.
func (c *CRS) hasOwnShift() bool { return c.toWGS84 != nil || c.grids != "" }

func (c *CRS) sameOwnShift(o *CRS) bool {
	return slices.Equal(c.toWGS84, o.toWGS84) && c.grids == o.grids
}

type kind uint8

const (
	geographic kind = iota
	projected
	other // geocentric, engineering, vertical or derived
)

// label names something, with its EPSG code if it has one.
type label struct {
	code       int
	name, esri string
}

type datum struct {
	label
	greenwich            int // the code of the same datum on the Greenwich meridian
	ellipsoid            label
	a, inverseFlattening float64
	meridianName         string
	meridian             float64 // degrees east of Greenwich
}

func (d *datum) flattening() float64 {
	if d.inverseFlattening == 0 {
		return 0
	}
	return 1 / d.inverseFlattening
}

type unit struct {
	name string
	size float64
}

// axis is a direction and, for a map of a pole, the meridian that it follows.
type axis struct{ direction, meridian string }

// parameter is a constant of a projection, in degrees, metres or unity.
type parameter struct {
	label
	value float64
}

const maxDefinition = 1 << 20

// Parse reads "EPSG:n", a bare code, "ESRI:n", an OGC URN or URI, "CRS84", WKT 1
// (OGC or Esri), WKT 2, PROJJSON or a PROJ string. A definition gets the EPSG code
// of the system that it describes, if there is one. Of a compound or 3-D system,
// the horizontal part is returned.
func Parse(text string) (*CRS, error) {
	text = strings.Trim(text, " \t\r\n\x00\ufeff")
	var read func(string) (*CRS, error)
	switch {
	case len(text) > maxDefinition:
		return nil, errors.New("the definition of the coordinate system is longer than 1 MiB")
	case strings.HasPrefix(text, "{"):
		read = readJSON
	case strings.HasSuffix(text, "]") || strings.HasSuffix(text, ")"):
		read = readWKT
	case isPROJ(text):
		read = readPROJ
	default:
		return parseCode(text)
	}
	c, err := read(text)
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the coordinate system %.40q: %w", text, err)
	}
	return c.identified(text), nil
}

// disputedCylinder is why a projection is refused that Esri draws on a sphere, and PROJ 9.8 on the ellipsoid.
const disputedCylinder = "is an equidistant cylinder that some programs draw on a sphere and others on the ellipsoid, " +
	"up to 37 km apart: give it as +proj=eqc, with +R=6378137 for the sphere of Esri and of PROJ before 9.8"

// identified returns the EPSG system that a definition describes, or else the definition under this text.
func (c *CRS) identified(text string) *CRS {
	disputed := c.method.name == "Equidistant_Cylindrical"
	switch known := c.identify(); {
	case known != nil && c.shiftsLike(known):
		return known
	case known != nil:
		c.datum, c.area = known.datum, known.area
	case disputed && c.datum.inverseFlattening != 0:
		c.refusal = disputedCylinder
	}
	if c.datum.code == wgs84Datum && c.hasOwnShift() && !c.shiftsLike(lookup(wgs84)) {
		c.refusal = "is on WGS 84 and yet has a shift to WGS 84: remove the shift, or rename the datum"
	}
	c.code, c.text = 0, text
	return c
}

func parseCode(text string) (*CRS, error) {
	lower := strings.ToLower(text)
	if strings.HasPrefix(lower, "urn:ogc:def:crs,") { // compound: the horizontal part is first
		lower = strings.Split(lower, ",")[1]
	}
	lower, _, _ = strings.Cut(lower, "+") // EPSG:27700+5701
	cut := strings.LastIndexAny(lower, ":/#")
	authority, name := lower[:cut+1], strings.TrimSpace(lower[cut+1:])
	code, err := strconv.Atoi(name)
	switch {
	case name == "crs84" || name == "crs84h" || name == "wgs84" || lower == "crs:84":
		code = wgs84
	case name == "crs83":
		code = 4269
	case name == "crs27":
		code = 4267
	case code == 900913 || code == 102100 || code == 102113: // Web Mercator before EPSG listed it
		code = 3857
	case err == nil && strings.Contains(authority, "esri"):
		return lookupESRI(code)
	case err != nil || authority != "" && !strings.Contains(authority, "epsg"):
		return nil, fmt.Errorf("%.60q is not a coordinate system: give an EPSG code such as EPSG:4326, "+
			"an ESRI code, WKT, PROJJSON or a PROJ string", text)
	}
	if c := lookup(code); c != nil {
		return c, nil
	}
	if esriTable.find(code)[0] != "" { // Esri's codes are often passed off as EPSG's, and no number means two things
		return lookupESRI(code)
	}
	return nil, fmt.Errorf("EPSG:%d is not a known horizontal coordinate system: check the code, or give its WKT", code)
}

// check refuses numbers that no system has.
func (c *CRS) check() error {
	const huge = 1e12
	positive := func(x float64) bool { return x > 0 && x < huge }
	switch d := &c.datum; {
	case c.kind == other:
	case !positive(d.a) || d.inverseFlattening != 0 && !positive(d.inverseFlattening-1):
		return errors.New("its ellipsoid is missing or impossible")
	case !positive(c.angular.size) || c.kind == projected && !positive(c.linear.size):
		return errors.New("its unit is missing or impossible")
	case !positive(d.meridian + 360):
		return errors.New("its prime meridian is impossible")
	}
	if slices.ContainsFunc(c.toWGS84, func(x float64) bool { return !positive(x + huge/2) }) {
		return errors.New("its shift to WGS 84 is impossible")
	}
	for _, p := range c.parameters {
		if !positive(p.value + huge/2) {
			return fmt.Errorf("its parameter %.40q is impossible", p.name)
		}
	}
	return nil
}

// String returns "EPSG:n", "ESRI:n" or, without a code, the definition. Parse reads it back.
func (c *CRS) String() string {
	if c.code == 0 {
		return c.text
	}
	return "EPSG:" + strconv.Itoa(c.code)
}

// EPSG returns the system's code, or 0.
func (c *CRS) EPSG() int { return c.code }

// Code returns "EPSG" or "ESRI" and the system's number there, or nothing.
func (c *CRS) Code() (authority string, code int) {
	if c.code != 0 {
		return "EPSG", c.code
	}
	if number, ok := strings.CutPrefix(c.text, "ESRI:"); ok {
		return "ESRI", integer(number)
	}
	return "", 0
}

// Name returns a name for people, such as "WGS 84 / UTM zone 32N".
func (c *CRS) Name() string { return c.name }

// Geographic reports whether coordinates are longitude and latitude.
func (c *CRS) Geographic() bool { return c.kind == geographic }

// NorthFirst reports whether the authority lists latitude or northing first.
func (c *CRS) NorthFirst() bool { return c.northFirst }

// Equal reports whether both are the same system, however they were written.
// A nil CRS equals only nil.
func (c *CRS) Equal(o *CRS) bool {
	switch {
	case c == nil || o == nil:
		return c == o
	case c.code != 0 || o.code != 0:
		return c.code == o.code
	}
	return c.text == o.text || c.refusal == o.refusal && c.datum.same(&o.datum) && c.sameOwnShift(o) && c.sameCoordinates(o)
}

// Ellipsoid returns the figure of the Earth that the system uses, in metres,
// or nil if it has none.
func (c *CRS) Ellipsoid() *geodesic.Ellipsoid {
	if c.kind == other {
		return nil
	}
	return geodesic.New(c.datum.a, c.datum.flattening())
}

// Unit returns the length of the coordinates' unit in metres; for an angle,
// its length on the equator. It is 0 if the system is not on the ellipsoid.
func (c *CRS) Unit() float64 {
	if c.kind == geographic {
		return c.angular.size * degree * c.datum.a
	}
	return c.linear.size
}

// title names the system in a message.
func (c *CRS) title() string {
	if _, code := c.Code(); code == 0 {
		return fmt.Sprintf("%.80q", c.name)
	}
	return fmt.Sprintf("%s (%s)", c, c.name)
}
