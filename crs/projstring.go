package crs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

func isPROJ(text string) bool {
	return strings.Contains(text, "proj=") || strings.Contains(text, "init=")
}

// projString holds the terms of a PROJ string that have not been used yet.
type projString struct {
	terms map[string]string
	err   error
}

// readPROJ reads a string such as "+proj=robin +lon_0=150". It refuses any term that it does not apply.
func readPROJ(text string) (*CRS, error) {
	p := &projString{terms: map[string]string{}}
	for _, word := range strings.Fields(strings.NewReplacer(" = ", "=", ", ", ",").Replace(text)) {
		key, value, _ := strings.Cut(strings.TrimPrefix(word, "+"), "=")
		if before, twice := p.terms[key]; twice && before != value {
			return nil, fmt.Errorf("it has +%.20s twice", key)
		}
		p.terms[key] = value
	}
	// These say nothing of horizontal positions.
	for _, key := range [...]string{"no_defs", "wktext", "type", "title", "vunits", "vto_meter", "geoidgrids", "geoid_crs"} {
		delete(p.terms, key)
	}
	c := &CRS{label: label{name: strings.Join(strings.Fields(text), " ")}, area: world(), angular: unit{"degree", 1}}
	if code, ok := p.take("init"); ok {
		known, err := parseCode(code)
		if err != nil {
			return nil, err
		}
		*c = *known
	} else {
		p.readSystem(c)
	}
	if p.err == nil && len(p.terms) > 0 {
		p.fail("+%.20s is not supported there", slices.Min(slices.Collect(maps.Keys(p.terms))))
	}
	return c, p.err
}

func (p *projString) fail(format string, args ...any) {
	p.err = cmp.Or(p.err, fmt.Errorf(format, args...))
}

func (p *projString) take(key string) (value string, ok bool) {
	value, ok = p.terms[key]
	delete(p.terms, key)
	return value, ok
}

func (p *projString) has(key string) bool {
	_, ok := p.terms[key]
	return ok
}

// flag takes a term that has no value.
func (p *projString) flag(key string) bool {
	value, ok := p.take(key)
	if value != "" {
		p.fail("+%s takes no value", key)
	}
	return ok
}

// number takes a term as a number or an angle, or else returns the fallback.
func (p *projString) number(key string, fallback float64) float64 {
	text, ok := p.take(key)
	if !ok {
		return fallback
	}
	x, err := parseDegrees(text)
	if err != nil {
		p.fail("+%s=%.20s is no number", key, text)
	}
	return x
}

// parseDegrees reads a number, or an angle such as 9d07'54.862"W.
func parseDegrees(text string) (degrees float64, err error) {
	rest, sign := strings.TrimRight(text, "NESWnesw"), 1.0
	if strings.ContainsAny(text[len(rest):], "SWsw") {
		sign = -sign
	}
	if unsigned, negative := strings.CutPrefix(rest, "-"); negative {
		rest, sign = unsigned, -sign
	}
	if rest == "" {
		return 0, errors.New("no digits")
	}
	for i, mark := range [...]string{"d", "'", `"`} {
		var digits string
		digits, rest, _ = strings.Cut(rest, mark)
		if digits != "" {
			x, err := strconv.ParseFloat(digits, 64)
			if err != nil {
				return 0, err
			}
			degrees += x / math.Pow(60, float64(i))
		}
	}
	return sign * degrees, nil
}

// projMethods has the method that each of PROJ's names means, unless a term says otherwise.
var projMethods = [...]struct {
	name string
	code int
}{
	{"tmerc", transverse}, {"etmerc", transverse}, {"utm", transverse}, {"lcc", lambert2SP}, {"aea", 9822}, {"laea", 9820},
	{"merc", mercatorB}, {"webmerc", webMercator}, {"stere", stereographic}, {"ups", polarA}, {"sterea", 9809},
	{"omerc", hotineB}, {"somerc", hotineB}, {"krovak", krovakEastNorth}, {"cass", 9806}, {"poly", 9818}, {"col_urban", 1052},
	{"aeqd", 1125}, {"eqc", 1028}, {"cea", 9835}, {"eqearth", 1078}, {"sinu", sinusoidal}, {"eqdc", equidistantCone},
	{"robin", robinson}, {"moll", mollweide}, {"wintri", winkelTripel}, {"mill", miller}, {"gall", gall}, {"natearth", naturalEarth},
	{"eck1", eckert - 1}, {"eck2", eckert - 2}, {"eck3", eckert - 3},
	{"eck4", eckert - 4}, {"eck5", eckert - 5}, {"eck6", eckert - 6},
}

// projUnits has the metres in each unit.
const projUnits = `
	m 1  km 1000  dm 0.1  cm 0.01  mm 0.001  kmi 1852  in 0.0254  ft 0.3048  yd 0.9144  mi 1609.344  fath 1.8288
	ch 20.1168  link 0.201168  us-in 0.025400050800101  us-ft 0.304800609601219  us-yd 0.914401828803658
	us-ch 20.1168402336805  us-mi 1609.34721869444  ind-ft 0.30479841  ind-yd 0.91439523  ind-ch 20.11669506`

// named takes a term whose value is in a list of names and what they stand for.
func (p *projString) named(key, list string) (name, meaning string) {
	name, ok := p.take(key)
	for pair := range slices.Chunk(strings.Fields(list), 2) {
		if ok && pair[0] == name {
			return name, pair[1]
		}
	}
	if ok {
		p.fail("+%s=%.20s is not supported", key, name)
	}
	return "", ""
}

func (p *projString) readSystem(c *CRS) {
	if slices.Contains([]string{"longlat", "latlong", "lonlat", "latlon"}, p.terms["proj"]) {
		delete(p.terms, "proj")
		p.take("units") // it is that of heights
		p.readDatum(c, "WGS84")
		p.readAxes(c)
		return
	}
	name, _ := p.take("proj")
	for _, m := range projMethods {
		if m.name == name {
			c.kind, c.method = projected, label{code: m.code, name: name}
		}
	}
	if c.kind != projected {
		p.fail("+proj=%.20s is not supported", name)
	}
	if name == "krovak" {
		p.readDatum(c, "bessel")
	} else {
		p.readDatum(c, "WGS84")
	}
	p.readAxes(c)
	p.readProjection(c)
	unitName, size := p.named("units", projUnits)
	c.linear.size = p.number("to_meter", cmp.Or(number(size), 1))
	if size != "" && math.Abs(c.linear.size/number(size)-1) > 1e-9 {
		p.fail("+units and +to_meter disagree")
	}
	c.linear.name = cmp.Or(unitName, "unknown")
	for r := range termTable.containing("\tunit\t") {
		if u := unitOf(r[0]); math.Abs(u.size/c.linear.size-1) < 1e-12 && integer(r[0]) < 9100 {
			c.linear = u
		}
	}
	settled := *c
	settled.setMethod()
	if settled.refusal != "" {
		p.fail("it %s", settled.refusal)
	}
}

func (p *projString) readAxes(c *CRS) {
	letters, _ := p.named("axis", "enu . neu . wsu . swu . wnu . esu .")
	if letters != "" && letters != "enu" {
		c.axes, c.northFirst = [2]axis{axisOf(letters[:1]), axisOf(letters[1:2])}, letters == "neu"
	}
}

// readProjection takes the parameters, and chooses among the methods that PROJ gives one name.
func (p *projString) readProjection(c *CRS) {
	set := func(code int, value float64) { c.parameters = append(c.parameters, parameter{term(code), value}) }
	m := &c.method
	switch m.name {
	case "utm":
		zone := p.number("zone", 0)
		if zone < 1 || zone > 60 || zone != math.Floor(zone) {
			p.fail("+proj=utm needs a +zone from 1 to 60")
		}
		set(8802, 6*zone-183)
		set(8805, 0.9996)
		set(8806, 500_000)
		if p.flag("south") {
			set(8807, 10_000_000)
		}
		return
	case "ups":
		if p.flag("south") {
			set(8801, -90)
		} else {
			set(8801, 90)
		}
		set(8805, 0.994)
		set(8806, 2_000_000)
		set(8807, 2_000_000)
		return
	case "lcc":
		if !p.has("lat_1") || !p.has("lat_2") && p.terms["lat_0"] != p.terms["lat_1"] { // versions of PROJ fill them in differently
			p.fail("+proj=lcc needs +lat_1, with +lat_2 or an equal +lat_0")
		}
	case "stere":
		if pole := number(p.terms["lat_0"]); math.Abs(pole) == 90 && p.has("lat_ts") {
			if parallel := p.number("lat_ts", 0); parallel*pole <= 0 {
				p.fail("+lat_ts is not on the side of the pole in +lat_0")
			} else if parallel != pole {
				delete(p.terms, "lat_0")
				m.code = polarB
				set(8832, parallel)
			}
		}
	case "omerc":
		if natural, older := p.flag("no_uoff"), p.flag("no_off"); natural || older {
			m.code = hotineA
		}
		if !p.has("alpha") {
			p.fail("+proj=omerc needs +alpha")
		}
		set(8812, p.number("lonc", 0))
		set(8813, p.number("alpha", 0))
		if p.has("gamma") {
			set(8814, p.number("gamma", 0))
		}
	case "krovak":
		set(8811, p.number("lat_0", 49.5))
		set(8833, p.number("lon_0", 24+50.0/60-c.datum.meridian))
		set(1036, p.number("alpha", 30.2881397527778))
		set(8819, p.number("k_0", p.number("k", 0.9999)))
		if p.number("x_0", 0) != 0 || p.number("y_0", 0) != 0 {
			p.fail("versions of PROJ disagree on the sign of +x_0 and +y_0 in +proj=krovak: give its WKT")
		}
	case "merc":
		if isNullGrid(c.grids) && c.datum.a == 6378137 && c.datum.inverseFlattening == 0 && number(p.terms["lat_ts"]) == 0 {
			m.code, c.datum, c.base, c.grids = webMercator, lookup(wgs84).datum, lookup(wgs84).label, ""
		}
	}
	p.chooseSphere(c, p.flag("R_A"))
	for _, t := range [...]struct {
		key  string
		code int
	}{
		{"lat_0", 8801}, {"lon_0", 8802}, {"lat_1", 8823}, {"lat_ts", 8823}, {"lat_2", 8824},
		{"k", 8805}, {"k_0", 8805}, {"x_0", 8806}, {"y_0", 8807}, {"h_0", 1039},
	} {
		// A cone has +lat_1 and a cylinder +lat_ts, and PROJ passes over the other.
		conic := slices.Contains([]string{"lcc", "aea", "eqdc", "wintri"}, m.name)
		if p.has(t.key) && (t.code != 8823 || conic == (t.key == "lat_1")) {
			set(t.code, p.number(t.key, 0))
		}
	}
	k, southward := c.constants(), c.axes == [2]axis{{direction: "west"}, {direction: "south"}}
	if m.code == transverse && southward && k[falseEasting] == 0 && k[falseNorthing] == 0 {
		m.code = transverseSouth
	}
}

// chooseSphere applies +R_A, which asks for the sphere of the ellipsoid's area.
func (p *projString) chooseSphere(c *CRS, authalic bool) {
	d, m := &c.datum, &c.method
	switch {
	case d.inverseFlattening == 0 || !authalic || m.code == miller: // Miller's is always on that sphere
	case m.code == 9820:
		m.code = 1027
	case m.code == 9835:
		m.code = 9834
	case !d.modern() || c.hasOwnShift():
		p.fail("its sphere would lose the shift of its datum: give its WKT")
	default: // no method has this sphere, so the datum does
		radius := c.Ellipsoid().AuthalicRadius()
		*d = datum{a: radius, meridianName: "Greenwich"}
		d.name, d.ellipsoid.name = "Unknown based on a sphere", "unknown"
		c.base = label{name: "unknown"}
	}
}
