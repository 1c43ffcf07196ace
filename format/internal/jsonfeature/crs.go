package jsonfeature

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"cartouche/sdo"
)

// WGS84 is the system of GeoJSON that names no other.
const WGS84 = "EPSG:4326"

// HasCode reports whether a system is named by an authority and a number.
func HasCode(system string) bool {
	_, code, _ := strings.Cut(system, ":")
	_, err := strconv.Atoi(code)
	return err == nil
}

// CRSMember names the schema's system as GeoJSON did before RFC 7946, with a comma
// after it. It is empty for WGS 84. GDAL takes a whole definition for a name.
func CRSMember(schema sdo.Schema) string {
	name := schema.CRS
	switch {
	case name == WGS84 || !HasCode(name) && schema.Geometry() < 0:
		return ""
	case name == "":
		return `"crs":null,`
	case HasCode(name):
		name = "urn:ogc:def:crs:" + strings.Replace(name, ":", "::", 1)
	}
	return `"crs":{"type":"name","properties":{"name":` + string(AppendString(nil, []byte(name))) + "}},"
}

// LegacyCRS reads the crs member of the GeoJSON of 2008, where null means none.
func LegacyCRS(member []byte) string {
	if member == nil {
		return WGS84
	}
	var crs struct {
		Properties struct {
			Name, Href string
			Code       json.Number
		}
	}
	var name string
	if json.Unmarshal(member, &crs) != nil {
		name = strings.Trim(string(member), `"`)
	} else if p := crs.Properties; p.Code != "" {
		return "EPSG:" + string(p.Code)
	} else if name = cmp.Or(p.Name, p.Href); name == "" && string(member) != "null" {
		name = string(member)
	}
	upper := strings.ToUpper(name)
	code := name[len(strings.TrimRight(name, "0123456789")):]
	switch {
	case strings.HasSuffix(upper, "CRS84") || strings.HasSuffix(upper, "CRS84H"):
		return WGS84
	case code != "" && strings.Count(upper, "EPSG") == 1 && !strings.Contains(name, "+"):
		return "EPSG:" + code
	}
	return name
}
