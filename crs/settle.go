package crs

import (
	"fmt"
	"math"
	"strings"
)

// setMethod settles the method and parameters of a definition, in which
// c.method and c.parameters are as written. WKT 1 gives one name to several
// methods, which the parameters tell apart. Whatever is not understood stays as
// written, and is refused, so that it is never converted wrongly.
func (c *CRS) setMethod() {
	m := methodOf(c.method.code)
	if m == nil {
		m = methodNamed(c.method.name)
	}
	if m == nil {
		return
	}
	var given [roles]bool
	k := constants{scale: 1}
	xScale, yScale := 1.0, 1.0
	for _, p := range c.parameters {
		r, key := p.role(), fold(p.name)
		switch {
		case r != unknownRole && given[r] && k[r] != p.value:
			c.refuse(p.name, p.value)
			return
		case r != unknownRole:
			k[r], given[r] = p.value, true
		case key == "xscale":
			xScale = p.value
		case key == "yscale":
			yScale = p.value
		case p.value != 0: // such as an Auxiliary_Sphere_Type that we do not know
			c.refuse(p.name, p.value)
			return
		}
	}
	code, name := m.code, fold(c.method.name)
	switch atPole := math.Abs(math.Abs(k[originLat])-90) < angleTolerance; {
	case name == "behrmann" && !given[parallel1]:
		k[parallel1] = 30
	case name == "behrmann" && math.Abs(k[parallel1]) != 30,
		name == "stereographicnorthpole" && k[parallel1] <= 0, name == "stereographicsouthpole" && k[parallel1] >= 0:
		c.refuse("standard_parallel_1", k[parallel1])
		return
	case code == lambert2SP && !given[parallel2] && (!given[parallel1] || k[parallel1] == k[originLat]):
		code, k[parallel1] = lambert1SP, 0
	case code == lambert2SP:
		if !given[parallel2] {
			k[parallel2] = k[parallel1]
		}
		if k[scale] != 1 {
			code = 1051
		}
	case code == polarA && !atPole:
		code, k[parallel1], k[originLat] = polarB, k[originLat], 0
	case code == stereographic && atPole:
		code = polarA
	case code == transverse && k[scale] < 0: // Esri's way to count west and south
		code, k[scale] = transverseSouth, -k[scale]
	case code == mercatorB && k[scale] != 1:
		code = mercatorA
	case code == hotineA || code == hotineB:
		if !given[azimuth] {
			k[azimuth] = 90
		}
		if !given[skew] {
			k[skew] = k[azimuth]
		}
	case code == krovakEastNorth && xScale == -1 && k[skew] == 90:
		xScale, k[skew] = 1, 0
	case code == krovakEastNorth && (given[skew] || c.axes[0].direction == "south"):
		code, c.axes = krovak, [2]axis{{direction: "south"}, {direction: "west"}}
	}
	if code == transverseSouth && c.axes[0].direction == "east" {
		c.axes = [2]axis{{direction: "west"}, {direction: "south"}}
	}
	if (code == krovak || code == krovakEastNorth) && !given[parallel1] {
		k[parallel1] = 78.5
	}
	var parameters []parameter
	unset := constants{scale: 1}
	for _, code := range methodOf(code).parameters {
		r := roleOf(code)
		parameters, k[r] = append(parameters, parameter{term(code), k[r]}), unset[r]
	}
	for r := range roles { // what is left over is a parameter that the method does not have
		if name, _ := r.wkt1Names(false); k[r] != unset[r] {
			c.refuse(name, k[r])
			return
		}
	}
	if xScale != 1 || yScale != 1 {
		c.refuse("X_Scale or Y_Scale", xScale*yScale)
		return
	}
	c.method, c.parameters = term(code), parameters
	if code < 0 {
		c.method.name = strings.ReplaceAll(m.ogc, "_", " ")
	}
}

// refuse marks a projection that has a parameter which we cannot apply.
func (c *CRS) refuse(parameter string, value float64) {
	c.method.code = 0
	c.refusal = fmt.Sprintf("gives the projection %.60q the parameter %.60s = %v, which is not supported", c.method.name, parameter, value)
}
