package geojson

import (
	"testing"
)

// FuzzPasses checks that the first pass sees every property that the second does.
func FuzzPasses(f *testing.F) {
	f.Add([]byte(`{"geometry":{"coordinates":[[[0,0,1],[1,1],[0,1,2,3]],[]],"type":"Polygon"},"id":1,"properties":{"a\n":[{"b":"}"}],"c":1e3}}`))
	f.Add([]byte(`{"type":"GeometryCollection","geometries":[{"type":"MultiPoint","coordinates":[[1,"2"],[]]}]}`))
	f.Fuzz(func(t *testing.T, record []byte) {
		var first, second parser
		first.Surveying = true
		if err := first.Parse(record); second.Parse(record) == nil && (err != nil || len(first.Properties) != len(second.Properties)) {
			t.Errorf("the first pass found %d properties (%v), and the second %d", len(first.Properties), err, len(second.Properties))
		}
	})
}
