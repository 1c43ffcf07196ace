package crs

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"cartouche/crs/geodesic"
)

// Definitions round their numbers. Two agree if they put the same place within
// about half a centimetre.
const (
	metreTolerance = 0.005
	angleTolerance = 5e-8
)

// fold reduces a name to its letters and digits, in lower case.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case 'A' <= r && r <= 'Z':
			return r + 'a' - 'A'
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9', r == '+': // CH1903+ is not CH1903
			return r
		}
		return -1
	}, name)
}

func datumKey(name string) string {
	return strings.TrimSuffix(fold(strings.TrimPrefix(name, "D_")), "ensemble")
}

// sameFigure reports whether the ellipsoids and prime meridians agree, as far
// as definitions give them. It does not tell WGS 84's ellipsoid from GRS 1980.
func (d *datum) sameFigure(o *datum) bool {
	return math.Abs(d.a-o.a) < 0.01 && math.Abs(d.flattening()-o.flattening())*d.a < 0.01 && math.Abs(d.meridian-o.meridian) < 1e-6
}

func (d *datum) same(o *datum) bool {
	return d.code == o.code && (d.code != 0 || datumKey(d.name) == datumKey(o.name)) && d.sameFigure(o)
}

// identifyDatum replaces the datum of a definition by EPSG's, if its code or
// name is known and the figure agrees.
func (c *CRS) identifyDatum() {
	adopt := func(r row) bool {
		known := datumOf(r)
		if known.code == 0 || !known.sameFigure(&c.datum) {
			return false
		}
		c.datum = known
		return true
	}
	if adopt(datumTable.find(c.datum.code)) {
		return
	}
	if base := lookup(c.base.code); base != nil && adopt(datumTable.find(base.datum.code)) {
		return
	}
	c.datum.code = 0
	key := datumKey(c.datum.name)
	// Esri gives a datum one name on any prime meridian, and EPSG adds the meridian's.
	keys := []string{key, key + fold(c.datum.meridianName)}
	var rows []row
	for r := range datumTable.containing("") {
		if math.Abs(number(r[6])-c.datum.a) < 1 {
			rows = append(rows, r)
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a[11], b[11]) }) // the deprecated last
	// EPSG's own name counts before Esri's, and that before other aliases, which datums may share.
	for _, column := range [...]int{2, 3, 10} {
		for _, r := range rows {
			names := r[column]
			if r[1] != r[0] {
				names += "|" + datumTable.find(integer(r[1]))[column]
			}
			for name := range strings.SplitSeq(names, "|") {
				if name != "" && slices.Contains(keys, datumKey(name)) && adopt(r) {
					return
				}
			}
		}
	}
}

// identify returns the EPSG system that a definition describes, or nil. The
// code that it claims is not taken on trust, since people edit definitions.
func (c *CRS) identify() *CRS {
	claimed := lookup(c.code)
	if c.kind == other {
		if claimed != nil && claimed.kind == other {
			return claimed
		}
		return nil
	}
	if c.kind == geographic {
		c.base = c.label
	}
	if c.axes[0].direction == "" {
		c.axes = [2]axis{{direction: "east"}, {direction: "north"}}
		if claimed != nil && claimed.kind == c.kind { // WKT 1 often leaves them to the code
			c.axes, c.northFirst = claimed.axes, claimed.northFirst
		}
	}
	if c.refusal != "" {
		return nil
	}
	if c.kind == projected {
		c.setMethod()
	}
	if claimed != nil && c.isLike(claimed) {
		return claimed
	}
	if name := fold(c.name); strings.Contains(name, "mercator") && c.datum.a == 6378137 && c.datum.inverseFlattening == 0 &&
		(strings.Contains(name, "web") || strings.Contains(name, "pseudo") || strings.Contains(name, "google") || strings.Contains(name, "popular")) {
		if web := lookup(3857); c.sameCoordinates(web) { // its early definitions gave the sphere as the datum
			c.toWGS84, c.grids = nil, ""
			return web
		}
	}
	c.identifyDatum()
	if c.datum.code == 0 {
		return nil
	}
	for _, r := range c.candidates() {
		if known := lookup(integer(r[0])); c.sameCoordinates(known) {
			return known
		}
	}
	return c.namesake()
}

// shiftsLike reports whether a definition's own shift, if it has one, takes the area
// of a known system to within metreTolerance of where EPSG's shifts do.
func (c *CRS) shiftsLike(known *CRS) bool {
	if !c.hasOwnShift() {
		return true
	}
	usual, related := route(known, lookup(wgs84))
	own, _ := throughWGS84(c, lookup(wgs84))
	if !related && !known.datum.modern() || c.grids != "" && !isNullGrid(c.grids) {
		return false
	}
	const steps = 6
	area := known.area
	for i := range steps * steps {
		across, up := (float64(i%steps)+0.5)/steps, (float64(i/steps)+0.5)/steps
		lon := (area.MinX + math.Mod(area.MaxX-area.MinX+359.999, 360)*across) * degree
		lat := (area.MinY + (area.MaxY-area.MinY)*up) * degree
		lon1, lat1 := usual.shifted(lon, lat)
		lon2, lat2 := own.shifted(lon, lat)
		if !(math.Hypot((lon1-lon2)*math.Cos(lat), lat1-lat2) < metreTolerance*metre) {
			return false
		}
	}
	return true
}

// namesake finds a system by its name, for when EPSG has since moved it to a renamed datum.
func (c *CRS) namesake() *CRS {
	for r := range systemTable.containing("\t" + c.name + "\t") {
		known := lookup(integer(r[0]))
		if c.name == "" || r[4] != c.name && r[5] != c.name || !c.isLike(known) {
			continue
		}
		base, aliases := known.geographicBase(), strings.Split(datumTable.find(known.datum.code)[10], "|")
		if c.kind == geographic || base.name == c.base.name || base.esri == c.base.name || slices.Contains(aliases, c.datum.plainName()) {
			return known
		}
	}
	return nil
}

// isLike reports whether nothing in a definition speaks against the code that it claims.
func (c *CRS) isLike(claimed *CRS) bool {
	if c.kind == projected && claimed.kind == projected && methodOf(claimed.method.code) == nil {
		return c.datum.sameFigure(&claimed.datum)
	}
	if c.datum.meridian == claimed.datum.meridian && claimed.method.code == webMercator && c.method.code == mercatorA {
		sphere := *c // WKT 1 has no name for Web Mercator
		sphere.datum.inverseFlattening = 0
		return sphere.sameCoordinates(claimed)
	}
	return c.datum.sameFigure(&claimed.datum) && c.sameCoordinates(claimed)
}

// candidates lists the systems on c's datum that may be c, likeliest first.
func (c *CRS) candidates() []row {
	var found []row
	for r := range systemTable.containing("\tG\t" + strconv.Itoa(c.datum.code) + "\t") {
		if c.kind == geographic {
			found = append(found, r)
			continue
		}
		lon := c.constants()[originLon]
		for r := range systemTable.containing("\tP\t" + r[0] + "\t") {
			if hasMeridian(r[11], lon) || c.method.code == 0 && r[5] == c.name {
				found = append(found, r)
			}
		}
	}
	name := fold(c.name)
	demerit := func(r row) (points int) {
		for _, fault := range []bool{fold(r[4]) != name && fold(r[5]) != name, r[3] == "1", (r[8] == "1") != (c.northFirst || c.kind == geographic)} {
			points *= 2
			if fault {
				points++
			}
		}
		return points
	}
	slices.SortStableFunc(found, func(a, b row) int { return cmp.Compare(demerit(a), demerit(b)) })
	return found
}

// hasMeridian reports whether a row's parameters have this longitude of origin.
func hasMeridian(parameters string, lon float64) bool {
	for pair := range strings.FieldsSeq(parameters) {
		if code, value, _ := strings.Cut(pair, "="); roleOf(integer(code)) == originLon {
			return math.Abs(geodesic.Wrap(number(value)-lon)) < angleTolerance
		}
	}
	return false
}

// sameCoordinates reports whether two systems on one datum give every place
// the same numbers. It tries places, since one projection can be written with
// different methods and parameters.
func (c *CRS) sameCoordinates(o *CRS) bool {
	if c.kind != o.kind || c.kind == other {
		return false
	}
	f, errC := c.frame()
	g, errO := o.frame()
	switch {
	case errC != nil && errO != nil:
		return c.sameParameters(o)
	case errC != nil || errO != nil:
		return false
	case c.kind == geographic:
		return math.Abs(c.angular.size/o.angular.size-1) < 1e-6 && f.east == g.east && f.north == g.north
	}
	k := o.constants()
	lat := max(-80, min(cmp.Or(k[parallel1], k[originLat]), 80))
	if o.code != 0 {
		lat = max(-80, min((o.area.MinY+o.area.MaxY)/2, 80))
	}
	for _, offset := range [...][2]float64{{0, 0}, {2, 2}, {-1, -2}} {
		lon, lat := g.meridian+offset[0]*degree, (lat+offset[1])*degree
		p, q := f.fromGlobe(lon, lat), g.fromGlobe(lon, lat)
		if !(math.Hypot(p.X-q.X, p.Y-q.Y)*o.linear.size < metreTolerance) {
			return false
		}
	}
	return true
}

// sameParameters compares projections that we cannot compute.
func (c *CRS) sameParameters(o *CRS) bool {
	if math.Abs(c.linear.size/o.linear.size-1) > 1e-9 {
		return false
	}
	if fold(c.method.name) != fold(o.method.name) && c.name != o.esri {
		return false
	}
	for _, p := range o.parameters {
		if !slices.ContainsFunc(c.parameters, func(q parameter) bool {
			return q.role() == p.role() && math.Abs(q.value-p.value) <= 1e-9*math.Abs(p.value)
		}) {
			return false
		}
	}
	return o.code != 0 || len(c.parameters) == len(o.parameters)
}
