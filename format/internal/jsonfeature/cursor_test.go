package jsonfeature

import (
	"encoding/json"
	"testing"
)

// FuzzValueEnd checks that a value ends where encoding/json says.
func FuzzValueEnd(f *testing.F) {
	f.Add([]byte(`{"geometry":{"coordinates":[[[0,0,1],[1,1]],[]]},"properties":{"a\n":[{"b":"}"}],"c":1e3}}`))
	f.Add([]byte(`[{"coordinates":[[1,"2]"],[]]}]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if json.Valid(text) {
			padded := append(text[:len(text):len(text)], ' ')
			if end := valueEnd(padded, skipBetween(padded, 0)); end < 0 || !json.Valid(padded[:end]) {
				t.Errorf("the value ends at %d", end)
			}
		}
	})
}
