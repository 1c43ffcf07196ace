package crs

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// projDatums has the EPSG code of each datum's geographic system.
const projDatums = `
	WGS84 4326  NAD83 4269  NAD27 4267  GGRS87 4121  potsdam 4314  carthage 4223  hermannskogel 4312  ire65 4299
	nzgd49 4272  OSGB36 4277`

// projEllipsoids has the semi-major axis, and the inverse flattening or the semi-minor axis.
const projEllipsoids = `
	WGS84 6378137,298.257223563  GRS80 6378137,298.257222101  WGS72 6378135,298.26  WGS66 6378145,298.25
	WGS60 6378165,298.3  airy 6377563.396,299.3249646  mod_airy 6377340.189,6356034.446
	bessel 6377397.155,299.1528128  bess_nam 6377483.865,299.1528128  clrk66 6378206.4,6356583.8
	clrk80 6378249.145,293.4663  clrk80ign 6378249.2,293.4660212936269  intl 6378388,297  krass 6378245,298.3
	evrst30 6377276.345,300.8017  evrst48 6377304.063,300.8017  evrst56 6377301.243,300.8017
	evrst69 6377295.664,300.8017  evrstSS 6377298.556,300.8017  aust_SA 6378160,298.25
	GRS67 6378160,298.247167427  GSK2011 6378136.5,298.2564151  PZ90 6378136,298.25784  helmert 6378200,298.3
	hough 6378270,297  fschr60 6378166,298.3  fschr60m 6378155,298.3  fschr68 6378150,298.3  NWL9D 6378145,298.25
	IAU76 6378140,298.257  MERIT 6378137,298.257  SGS85 6378136,298.257  andrae 6377104.43,300
	danish 6377019.2563,300  plessis 6376523,6355863  new_intl 6378157.5,6356772.2  SEasia 6378155,6356773.3205
	walbeck 6376896,6355834.8467  sphere 6370997,0`

// readDatum takes the figure of the Earth, the prime meridian and any shift.
func (p *projString) readDatum(c *CRS, usual string) {
	_, base := p.named("datum", projDatums)
	name, figure := p.named("ellps", projEllipsoids)
	if base == "" && name == "" && !p.has("a") && !p.has("R") {
		p.terms["ellps"] = usual
		name, figure = p.named("ellps", projEllipsoids)
		if usual == "WGS84" {
			base = "4326"
		}
	}
	var known datum
	var v [2]float64
	numbers(v[:], strings.Replace(figure, ",", " ", 1))
	if base != "" {
		known = lookup(integer(base)).datum
		if name == "" {
			name, v = known.ellipsoid.name, [2]float64{known.a, known.inverseFlattening}
		}
	}
	d := datum{meridianName: "Greenwich"}
	if p.has("R") { // it takes the place of any ellipsoid
		name, base, d.a = "", "", p.number("R", 0)
	} else {
		d.a = p.number("a", v[0])
		d.inverseFlattening = p.readFlattening(d.a, v[1])
	}
	d.ellipsoid.name, d.name = cmp.Or(name, "unknown"), "Unknown based on "+cmp.Or(name, "unknown")+" ellipsoid"
	if base != "" && !d.sameFigure(&known) {
		p.fail("its ellipsoid is not that of its +datum")
	}
	c.datum, c.base.name = d, "unknown"
	p.readMeridian(&c.datum)
	if base != "" && c.datum.meridian == 0 {
		c.datum, c.base = known, lookup(integer(base)).label
	} else if known.code == wgs84Datum { // only its meridian differs
		c.toWGS84 = make([]float64, 7)
	}
	c.grids, _ = p.take("nadgrids")
	if list, ok := p.take("towgs84"); ok && c.grids == "" { // as in PROJ, grids take its place
		words := strings.Split(list, ",")
		c.toWGS84 = make([]float64, 7)
		if len(words) != 3 && len(words) != 7 {
			p.fail("+towgs84 takes 3 or 7 numbers")
		}
		for i, word := range words[:min(7, len(words))] {
			p.terms["towgs84"] = word
			c.toWGS84[i] = p.number("towgs84", 0)
		}
	}
	if null := slices.Equal(c.toWGS84, make([]float64, 7)) || isNullGrid(c.grids); null && name == "WGS84" && c.datum.meridian == 0 {
		c.datum, c.base = lookup(wgs84).datum, lookup(wgs84).label
	}
}

// readFlattening returns the inverse flattening. The usual one may be given as a semi-minor axis.
func (p *projString) readFlattening(a, usual float64) float64 {
	inverse := func(flattening float64) float64 {
		if flattening == 0 {
			return 0
		}
		return 1 / flattening
	}
	switch {
	case p.has("rf"):
		return p.number("rf", 0)
	case p.has("f"):
		return inverse(p.number("f", 0))
	case p.has("es"):
		return inverse(1 - math.Sqrt(1-p.number("es", 0)))
	case p.has("b") || usual > 1e6:
		return inverse((a - p.number("b", usual)) / a)
	}
	return usual
}

func (p *projString) readMeridian(d *datum) {
	name := p.terms["pm"]
	if name == "" {
		return
	}
	if name == "madrid" { // PROJ's is 2″ from EPSG's
		name, p.terms["pm"] = "", `3d41'16.58"W`
	}
	for r := range datumTable.containing("") {
		if strings.ToLower(r[8]) == name {
			delete(p.terms, "pm")
			d.meridianName, d.meridian = r[8], number(r[9])
			return
		}
	}
	d.meridianName, d.meridian = "unknown", p.number("pm", 0)
}
