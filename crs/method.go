package crs

import (
	"math"
	"slices"

	"cartouche/crs/internal/projection"
)

// role is what a parameter does, whichever of EPSG's many codes it has.
type role uint8

const (
	unknownRole role = iota
	originLat
	originLon
	parallel1
	parallel2
	scale
	falseEasting
	falseNorthing
	azimuth
	skew
	height
	roles
)

func roleOf(code int) role {
	switch code {
	case 8801, 8811, 8821, 8828:
		return originLat
	case 8802, 8812, 8822, 8829, 8833:
		return originLon
	case 8818, 8823, 8832:
		return parallel1
	case 8824:
		return parallel2
	case 1038, 8805, 8815, 8819:
		return scale
	case 8806, 8816, 8826:
		return falseEasting
	case 8807, 8817, 8827:
		return falseNorthing
	case 1036, 8813:
		return azimuth
	case 8814:
		return skew
	case 1039:
		return height
	}
	return unknownRole
}

// constants holds a projection's parameters by role.
type constants [roles]float64

func (c *CRS) constants() (k constants) {
	k[scale] = 1
	for _, p := range c.parameters {
		k[roleOf(p.code)] = p.value
	}
	return k
}

// The EPSG codes of the methods that are treated apart, and our own numbers
// for those that EPSG does not list.
const (
	webMercator     = 1024
	krovakEastNorth = 1041
	lambert1SP      = 9801
	lambert2SP      = 9802
	lambertBelgium  = 9803
	mercatorA       = 9804
	mercatorB       = 9805
	transverse      = 9807
	transverseSouth = 9808
	polarA          = 9810
	hotineA         = 9812
	hotineB         = 9815
	krovak          = 9819
	polarB          = 9829
	stereographic   = -1
	sinusoidal      = -2
)

// method is a projection that we can compute.
type method struct {
	code       int
	ogc, esri  string // its names in WKT 1, if it has any
	parameters []int
	centred    bool // WKT 1 calls its origin the centre
	build      func(projection.Params) projection.Projection
}

var (
	natural       = []int{8801, 8802, 8806, 8807}
	naturalScaled = []int{8801, 8802, 8805, 8806, 8807}
	secant        = []int{8821, 8822, 8823, 8824, 8826, 8827}
	cylinder      = []int{8823, 8802, 8806, 8807}
	obliqueCone   = []int{8811, 8833, 1036, 8818, 8819, 8806, 8807}
)

// methods lists first, among those with one name, the one that the name usually means.
var methods = [...]method{
	{transverse, "Transverse_Mercator", "Transverse_Mercator", naturalScaled, false, projection.TransverseMercator},
	{transverseSouth, "Transverse_Mercator_South_Orientated", "", naturalScaled, false, projection.TransverseMercator},
	{lambert2SP, "Lambert_Conformal_Conic_2SP", "Lambert_Conformal_Conic", secant, false, projection.LambertConformal},
	{lambert1SP, "Lambert_Conformal_Conic_1SP", "Lambert_Conformal_Conic", naturalScaled, false, tangentLambert},
	{lambertBelgium, "Lambert_Conformal_Conic_2SP_Belgium", "", secant, false, projection.LambertConformal},
	{1051, "", "", []int{8821, 8822, 8823, 8824, 8826, 8827, 1038}, false, projection.LambertConformal},
	{9822, "Albers_Conic_Equal_Area", "Albers", secant, true, projection.Albers},
	{9820, "Lambert_Azimuthal_Equal_Area", "Lambert_Azimuthal_Equal_Area", natural, true, projection.LambertAzimuthal},
	{1027, "", "", natural, true, projection.LambertAzimuthal},
	{mercatorB, "Mercator_2SP", "Mercator", cylinder, false, projection.Mercator},
	{mercatorA, "Mercator_1SP", "Mercator", naturalScaled, false, projection.Mercator},
	{webMercator, "Mercator_1SP", "Mercator_Auxiliary_Sphere", natural, false, onSphere(projection.Mercator)},
	{9841, "", "", naturalScaled, false, onSphere(projection.Mercator)},
	{stereographic, "Stereographic", "Stereographic", naturalScaled, false, projection.Stereographic},
	{9809, "Oblique_Stereographic", "Double_Stereographic", naturalScaled, false, projection.ObliqueStereographic},
	{polarA, "Polar_Stereographic", "Stereographic", naturalScaled, false, projection.ObliqueStereographic},
	{polarB, "Polar_Stereographic", "Stereographic_North_Pole", []int{8832, 8833, 8806, 8807}, false, projection.PolarStereographic},
	{hotineA, "Hotine_Oblique_Mercator", "Rectified_Skew_Orthomorphic_Natural_Origin", []int{8811, 8812, 8813, 8814, 8815, 8806, 8807}, true, projection.HotineNatural},
	{hotineB, "Hotine_Oblique_Mercator_Azimuth_Center", "Rectified_Skew_Orthomorphic_Center", []int{8811, 8812, 8813, 8814, 8815, 8816, 8817}, true, projection.HotineCentre},
	{krovakEastNorth, "Krovak", "Krovak", obliqueCone, true, projection.Krovak},
	{krovak, "Krovak", "Krovak", obliqueCone, true, projection.Krovak},
	{9806, "Cassini_Soldner", "Cassini", natural, false, projection.Cassini},
	{9818, "Polyconic", "Polyconic", natural, false, projection.Polyconic},
	{1052, "", "IGAC_Plano_Cartesiano", []int{8801, 8802, 8806, 8807, 1039}, true, projection.ColombiaUrban},
	{1125, "Azimuthal_Equidistant", "Azimuthal_Equidistant", natural, true, projection.AzimuthalEquidistant},
	{9832, "", "", natural, true, projection.AzimuthalEquidistant},
	{1028, "Equirectangular", "Equidistant_Cylindrical", cylinder, false, projection.EquidistantCylindrical},
	{1029, "", "Plate_Carree", cylinder, false, onSphere(projection.EquidistantCylindrical)},
	{9823, "", "", natural, false, onSphere(projection.EquidistantCylindrical)},
	{9835, "Cylindrical_Equal_Area", "Cylindrical_Equal_Area", cylinder, false, projection.CylindricalEqualArea},
	{9834, "", "", cylinder, false, projection.CylindricalEqualArea},
	{1078, "", "Equal_Earth", natural[1:], false, projection.EqualEarth},
	{sinusoidal, "Sinusoidal", "Sinusoidal", natural[1:], true, projection.Sinusoidal},
}

func methodOf(code int) *method {
	if i := slices.IndexFunc(methods[:], func(m method) bool { return m.code == code }); i >= 0 {
		return &methods[i]
	}
	return nil
}

func tangentLambert(p projection.Params) projection.Projection {
	p.Lat1, p.Lat2 = p.Lat0, p.Lat0
	return projection.LambertConformal(p)
}

// onSphere applies a projection's spherical form to the ellipsoid's latitudes.
func onSphere(build func(projection.Params) projection.Projection) func(projection.Params) projection.Projection {
	return func(p projection.Params) projection.Projection {
		p.Flattening = 0
		return build(p)
	}
}

// methodNamed finds a method by its name in EPSG or WKT 1.
func methodNamed(name string) *method {
	key := fold(name)
	for i, m := range methods {
		if key != "" && (key == fold(m.ogc) || key == fold(m.esri) || key == fold(term(m.code).name)) {
			return &methods[i]
		}
	}
	switch key {
	case "gausskruger":
		return methodOf(transverse)
	case "hotineobliquemercatorazimuthnaturalorigin":
		return methodOf(hotineA)
	case "obliquemercator", "swissobliquecylindrical":
		return methodOf(hotineB)
	case "stereographicsouthpole":
		return methodOf(polarB)
	case "behrmann":
		return methodOf(9835)
	}
	return nil
}

// wkt1Names returns a parameter's names in OGC's and Esri's WKT 1, for a
// method with an origin and for one with a centre.
func (r role) wkt1Names(centred bool) (ogc, esri string) {
	ogc = [roles]string{"", "latitude_of_origin", "central_meridian", "standard_parallel_1", "standard_parallel_2", "scale_factor",
		"false_easting", "false_northing", "azimuth", "rectified_grid_angle", "height"}[r]
	esri = [roles]string{"", "Latitude_Of_Origin", "Central_Meridian", "Standard_Parallel_1", "Standard_Parallel_2", "Scale_Factor",
		"False_Easting", "False_Northing", "Azimuth", "XY_Plane_Rotation", "Height"}[r]
	switch {
	case centred && r == originLat:
		return "latitude_of_center", "Latitude_Of_Center"
	case centred && r == originLon:
		return "longitude_of_center", "Longitude_Of_Center"
	}
	return ogc, esri
}

// roleNamed finds a parameter's role by its name in WKT 1 or EPSG.
func roleNamed(name string) role {
	key := fold(name)
	for r := originLat; r < roles; r++ {
		ogc, esri := r.wkt1Names(false)
		if centred, _ := r.wkt1Names(true); key == fold(ogc) || key == fold(esri) || key == fold(centred) {
			return r
		}
	}
	switch key {
	case "pseudostandardparallel1":
		return parallel1
	case "azimuthofinitialline":
		return azimuth
	case "scalefactoroninitialline":
		return scale
	}
	for r := range termTable.containing("") {
		if fold(r[2]) == key {
			return roleOf(integer(r[0]))
		}
	}
	return unknownRole
}

func (r role) isLength() bool { return r == falseEasting || r == falseNorthing || r == height }
func (r role) isAngle() bool  { return r != unknownRole && r != scale && !r.isLength() }

// setMethod settles the method and parameters of a definition, in which
// c.method and c.parameters are as written. WKT 1 gives one name to several
// methods, which the parameters tell apart. Whatever is not understood stays as
// written, without a code, so that it is never converted wrongly.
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
		case r != unknownRole:
			k[r], given[r] = p.value, true
		case key == "xscale":
			xScale = p.value
		case key == "yscale":
			yScale = p.value
		case p.value != 0: // such as an Auxiliary_Sphere_Type that we do not know
			c.method.code = 0
			return
		}
	}
	code := m.code
	switch atPole := math.Abs(math.Abs(k[originLat])-90) < angleTolerance; {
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
	if k != unset || xScale != 1 || yScale != 1 { // a parameter that the method does not have
		c.method.code = 0
		return
	}
	c.method, c.parameters = term(code), parameters
	if code < 0 {
		c.method.name = m.ogc
	}
}

func (p *parameter) role() role {
	if p.code != 0 {
		return roleOf(p.code)
	}
	return roleNamed(p.name)
}
