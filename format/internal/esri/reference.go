package esri

import (
	"cmp"
	"strconv"

	"cartouche/crs"
)

// Reference is a coordinate system, as Esri's JSON and XML give it.
type Reference struct {
	WKID, LatestWKID int
	WKT, WKT2        string
}

// CRS returns the system as sdo.Schema names one: by a number that is known,
// else by its definition, else by a number that is not.
func (r Reference) CRS() string {
	unknown := ""
	for _, id := range [...]int{r.LatestWKID, r.WKID} {
		if id <= 0 {
			continue
		}
		name := nameOf(id)
		if known, err := crs.Parse(name); err == nil {
			return known.String()
		}
		unknown = cmp.Or(unknown, name)
	}
	return cmp.Or(r.WKT, r.WKT2, unknown)
}

// nameOf knows that Esri takes over EPSG's numbers, and keeps its own above them.
func nameOf(id int) string {
	if id <= 32767 {
		return "EPSG:" + strconv.Itoa(id)
	}
	return "ESRI:" + strconv.Itoa(id)
}
