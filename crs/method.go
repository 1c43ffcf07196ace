package crs

import (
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
	robinson        = -3
	mollweide       = -4
	winkelTripel    = -5
	miller          = -6
	gall            = -7
	naturalEarth    = -8
	equidistantCone = -9
	eckert          = -10 // less its number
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
	cone          = []int{8801, 8802, 8823, 8824, 8806, 8807}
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
	{equidistantCone, "Equidistant_Conic", "Equidistant_Conic", cone, true, projection.EquidistantConic},
	{robinson, "Robinson", "Robinson", natural[1:], true, projection.Robinson},
	{mollweide, "Mollweide", "Mollweide", natural[1:], false, projection.Mollweide},
	{winkelTripel, "Winkel_Tripel", "Winkel_Tripel", cylinder, false, projection.WinkelTripel},
	{miller, "Miller_Cylindrical", "Miller_Cylindrical", natural[1:], true, projection.Miller},
	{gall, "Gall_Stereographic", "Gall_Stereographic", natural[1:], false, projection.Gall},
	{naturalEarth, "Natural_Earth", "Natural_Earth", natural[1:], false, projection.NaturalEarth},
	{eckert - 1, "Eckert_I", "Eckert_I", natural[1:], false, projection.EckertI},
	{eckert - 2, "Eckert_II", "Eckert_II", natural[1:], false, projection.EckertII},
	{eckert - 3, "Eckert_III", "Eckert_III", natural[1:], false, projection.EckertIII},
	{eckert - 4, "Eckert_IV", "Eckert_IV", natural[1:], false, projection.EckertIV},
	{eckert - 5, "Eckert_V", "Eckert_V", natural[1:], false, projection.EckertV},
	{eckert - 6, "Eckert_VI", "Eckert_VI", natural[1:], false, projection.EckertVI},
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
	case "gausskruger", "transversemercatorcomplex":
		return methodOf(transverse)
	case "hotineobliquemercatorazimuthnaturalorigin":
		return methodOf(hotineA)
	case "obliquemercator", "swissobliquecylindrical":
		return methodOf(hotineB)
	case "stereographicsouthpole":
		return methodOf(polarB)
	case "equidistantcylindricalellipsoidal":
		return methodOf(1028)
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

func (p *parameter) role() role {
	if p.code != 0 {
		return roleOf(p.code)
	}
	return roleNamed(p.name)
}
