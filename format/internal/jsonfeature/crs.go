package jsonfeature

import (
	"cmp"
	"encoding/json"
	"strings"
)

// WGS84 is the system of GeoJSON that names no other.
const WGS84 = "EPSG:4326"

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
