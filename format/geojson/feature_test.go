package geojson

import (
	"encoding/json"
	"testing"
)

// FuzzPasses checks that the first pass sees every property that the second
// does, and that a value ends where encoding/json says.
func FuzzPasses(f *testing.F) {
	f.Add([]byte(`{"geometry":{"coordinates":[[[0,0,1],[1,1],[0,1,2,3]],[]],"type":"Polygon"},"id":1,"properties":{"a\n":[{"b":"}"}],"c":1e3}}`))
	f.Add([]byte(`{"type":"GeometryCollection","geometries":[{"type":"MultiPoint","coordinates":[[1,"2"],[]]}]}`))
	f.Fuzz(func(t *testing.T, record []byte) {
		first, second := parser{skipCoordinates: true}, parser{}
		if err := first.parse(record); second.parse(record) == nil && (err != nil || len(first.properties) != len(second.properties)) {
			t.Errorf("the first pass found %d properties (%v), and the second %d", len(first.properties), err, len(second.properties))
		}
		if json.Valid(record) {
			padded := append(record[:len(record):len(record)], ' ')
			if end := valueEnd(padded, skipBetween(padded, 0)); end < 0 || !json.Valid(padded[:end]) {
				t.Errorf("the value ends at %d", end)
			}
		}
	})
}
