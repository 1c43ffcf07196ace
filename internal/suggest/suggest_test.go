package suggest

import "testing"

func TestNearest(t *testing.T) {
	names := []string{"id", "name", "names", "population", "Straße", "geometry"}
	for misspelt, want := range map[string]string{
		"nmae": "name", "NAME": "name", "popluation": "population", "pop": "population", "strase": "Straße",
		"geom": "geometry", "x": "", "height": "", "": "", "xy": "",
	} {
		if got := Nearest(misspelt, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", misspelt, got, want)
		}
	}
}
