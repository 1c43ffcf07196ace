package files

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"testing"

	"cartouche/format"
	"cartouche/format/internal/gistest"
	"cartouche/sdo"
)

func TestRoundingAgreesWithStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		places := r.IntN(9)
		v := float64(r.IntN(2e7)-1e7) * 5 / math.Pow10(places+1+r.IntN(2)) // often a tie, in decimal
		want, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'f', places, 64), 64)
		if got := roundTo(v, math.Pow10(places)); got != want || math.Signbit(got) && got == 0 {
			t.Fatalf("%v to %d places is %v, want %v", v, places, got, want)
		}
	}
}

func TestPrecision(t *testing.T) {
	const given = "0.123456|LINESTRING Z (1.23456 -0.0004 9.9999, 2.5 3.14159 0, 2.5001 3.1416 1)"
	schema := sdo.Schema{Fields: gistest.Fields(t, "amount real, geometry geometry"), CRS: "EPSG:4326"}
	places := 3
	for _, name := range []string{"a.csv", "a.geojson", "a.geojsonl", "a.kml", "a.topojson", "a.gpkg"} {
		path, notices := filepath.Join(t.TempDir(), name), ""
		f, rows := byExtension(name), gistest.Batch(t, schema.Fields, given)
		w, err := Create(f, path, nil, schema, format.WriteOptions{Precision: &places, Notices: func(notice error) { notices += notice.Error() }})
		gistest.Must(t, err)
		gistest.Must(t, w.Write(rows))
		gistest.Must(t, w.Close())
		gistest.Equal(t, gistest.Read(t, *f, path, "").Rows("amount", "geometry"), "0.123456|LINESTRING Z (1.235 0 10, 2.5 3.142 0, 2.5 3.142 1)")
		gistest.Says(t, notices, "neighbouring vertices")
		gistest.Equal(t, (&gistest.Layer{Schema: schema, Batch: rows}).Rows(), given)
	}
	places = 16
	_, err := Create(byExtension("a.csv"), "", nil, schema, format.WriteOptions{Precision: &places})
	gistest.Says(t, err, "0 to 15")
}
