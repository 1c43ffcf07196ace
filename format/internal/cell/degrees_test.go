package cell

import (
	"math"
	"testing"
)

func TestDegrees(t *testing.T) {
	for text, want := range map[string]float64{
		`52°30'36"N`: 52.51, "52° 30′ 36,0″ s": -52.51, "S52 30.6": -52.51, "52.51 N": 52.51, "52d30m36s": 52.51, "52d30m36sS": -52.51,
		"−52º30’36’’": -52.51, "-0°30'": -0.5, "52 30 36 s": -52.51, "52°": 52,
	} {
		if got, ok := Degrees([]byte(text), "NS", false); !ok || math.Abs(got-want) > 1e-13 {
			t.Errorf("%s is %v, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "N", "52E", "-52S", "N52S", "S-52", "52°60'", "52.5°30'", "1°2'3\"4", "52:30", "500000N", "°"} {
		if got, ok := Degrees([]byte(text), "NS", false); ok {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}

func FuzzDegrees(f *testing.F) {
	f.Add(`13°24'34.2"E`)
	f.Fuzz(func(t *testing.T, text string) {
		if v, ok := Degrees([]byte(text), "EW", true); ok && !(math.Abs(v) <= 360) {
			t.Errorf("%q is %v", text, v)
		}
	})
}
