package loader

import (
	"fmt"
	"maps"
	"slices"

	"golang.org/x/text/encoding/unicode"

	"cartouche/format"
	"cartouche/nls"
	"cartouche/sdo"
)

// Used has the options of a Reading that have had an effect on some input, by their
// names as flags of load. A nil one keeps no record.
type Used map[string]bool

// Add records options.
func (u Used) Add(options ...string) {
	for _, option := range options {
		if u != nil {
			u[option] = true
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

// UnusedError is an option that no input has any use for.
type UnusedError struct{ Option, IsFor string }

func (e *UnusedError) Error() string {
	return fmt.Sprintf("--%s would have no effect: it is for %s", e.Option, e.IsFor)
}

// Unused returns an *UnusedError for an option that is given, and is not in r.Used.
func (r Reading) Unused() error {
	const (
		table    = "a file that has the column and, among several files, no geometry of its own"
		anyFile  = "files"
		anySheet = "CSV and xlsx, and for text that --type converts"
	)
	for _, o := range []struct {
		isGiven bool
		UnusedError
	}{
		{r.Layer != "", UnusedError{"source-layer", anyFile}},
		{r.Format != "", UnusedError{"format", anyFile}},
		{r.NoGeometry, UnusedError{"no-geometry", anyFile}},
		{len(r.Types) > 0, UnusedError{"type", "files and PostGIS tables"}},
		{r.CRS != "", UnusedError{"crs", "a file or PostGIS table with a geometry; a stored layer takes `cartouche alter --set-crs`"}},
		{r.Encoding != "", UnusedError{"encoding", "files whose format does not fix the encoding"}},
		{r.X != "", UnusedError{"x", table}},
		{r.Y != "", UnusedError{"y", table}},
		{r.WKT != "", UnusedError{"wkt", table}},
		{r.LatLon != "", UnusedError{"lat-lon", table}},
		{r.LonLat != "", UnusedError{"lon-lat", table}},
		{r.Separator != "", UnusedError{"separator", "CSV"}},
		{r.Skip != 0, UnusedError{"skip", "CSV and xlsx"}},
		{r.Decimal != "", UnusedError{"decimal", anySheet}},
		{r.DateOrder != "", UnusedError{"date-order", anySheet}},
	} {
		if o.isGiven && !r.Used[o.Option] {
			return &o.UnusedError
		}
	}
	return nil
}
