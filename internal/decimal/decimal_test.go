package decimal

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAgreesWithStrconv(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 300_000 {
		whole := rng.Int64N(int64(math.Pow10(1+rng.IntN(18)))) * int64(1-2*rng.IntN(2))
		if got, want := string(AppendInt(nil, whole)), strconv.FormatInt(whole, 10); got != want {
			t.Fatalf("AppendInt gave %s, want %s", got, want)
		}
		v := float64(whole) / math.Pow10(rng.IntN(14))
		want := strconv.FormatFloat(v, 'f', -1, 64)
		if got := string(Append(nil, v)); got != want && math.Abs(v) >= 1e-6 {
			t.Fatalf("Append gave %s, want %s", got, want)
		}
		for _, text := range [][]byte{[]byte(want), Append(nil, v)} {
			if got, ok := Parse(text); !ok || got != v {
				t.Fatalf("Parse(%s) gave %v", text, got)
			}
		}
	}
}

func TestNegativeZeroSurvives(t *testing.T) {
	text := Append(nil, math.Copysign(0, -1))
	if v, ok := Parse(text); !ok || !math.Signbit(v) {
		t.Errorf("%s read back as %v", text, v)
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{"", "-", ".", "-.", "1.2.3", "0x10", "0x1p2", "1_000", "1e999", " 1"} {
		if v, ok := Parse([]byte(text)); ok {
			t.Errorf("Parse(%q) gave %v", text, v)
		}
	}
}
