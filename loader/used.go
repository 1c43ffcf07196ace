package loader

import (
	"maps"
	"slices"

	"golang.org/x/text/encoding/unicode"

	"cartouche/format"
	"cartouche/internal/option"
	"cartouche/nls"
	"cartouche/sdo"
)

// Used has the options of a Reading that have had an effect on some input, by their
// names as flags of load. A nil one keeps no record.
type Used map[string]bool

// Add records options.
func (u Used) Add(options ...string) {
	for _, name := range options {
		if u != nil {
			u[name] = true
		}
	}
}

// addFormat records the options that act on any file of a format.
func (u Used) addFormat(f *format.Format, o format.ReadOptions) {
	u.Add("source-layer", "format", "type", "no-geometry")
	if charset, _ := nls.Charset(o.Encoding); !f.Unicode || charset == unicode.UTF8 {
		u.Add("encoding")
	}
	if f.Delimited {
		u.Add("separator")
	}
	types := slices.Collect(maps.Values(o.Types))
	if f.Sheet || slices.ContainsFunc(types, sdo.Type.IsNumber) {
		u.Add("decimal")
	}
	if f.Sheet || slices.ContainsFunc(types, sdo.Type.IsTime) {
		u.Add("date-order")
	}
	if f.Sheet {
		u.Add("skip", "x", "y", "wkt", "lat-lon", "lon-lat")
	}
}

// Unused returns an error for an option that is given, and is not in r.Used.
func (r Reading) Unused() error {
	const (
		table    = "a file that has the column and, among several files, no geometry of its own"
		anyFile  = "files"
		anySheet = "CSV and xlsx, and for text that is given a type"
	)
	if r.KeepOwnCRS && r.CRS != "" && !r.Used["crs"] {
		return option.Errorf("--crs is for a file that has no coordinate system, and each of these has one: " +
			"to correct one of them, first load it with `cartouche load --crs`")
	}
	for _, o := range []struct {
		isGiven bool
		name    option.Name
		isFor   string
	}{
		{r.Layer != "", "source-layer", anyFile},
		{r.Format != "", "format", anyFile},
		{r.NoGeometry, "no-geometry", anyFile},
		{len(r.Types) > 0, "type", "files and PostGIS tables"},
		{r.CRS != "", "crs", "a file or PostGIS table with a geometry; a stored layer takes `cartouche alter --set-crs`"},
		{r.Encoding != "", "encoding", "files whose format does not fix the encoding"},
		{r.X != "", "x", table},
		{r.Y != "", "y", table},
		{r.WKT != "", "wkt", table},
		{r.LatLon != "", "lat-lon", table},
		{r.LonLat != "", "lon-lat", table},
		{r.Separator != "", "separator", "CSV"},
		{r.Skip != 0, "skip", "CSV and xlsx"},
		{r.Decimal != "", "decimal", anySheet},
		{r.DateOrder != "", "date-order", anySheet},
	} {
		if o.isGiven && !r.Used[string(o.name)] {
			return option.Errorf("%s would have no effect: it is for %s", o.name, o.isFor)
		}
	}
	return nil
}
