package sdo

import (
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestValuesComeBackFromTheirText(t *testing.T) {
	for kind, cases := range map[Type]map[string]string{
		Decimal: {"1.50": "1.50", "+007": "7", "-0.00": "0.00", ".5": "0.5", "5.": "5", "-1.25e1": "-12.5", "12E3": "12000",
			"1.0e-3": "0.0010", "9007199254740993": "9007199254740993", "nan": "NaN", "-inf": "-Infinity", "0e5": "0",
			"": "", "-": "", ".": "", "1e": "", "1.2.3": "", "1,5": "", "--1": "", "1e999999": "", "1e-16384": "", "0x10": ""},
		Date: {"infinity": "infinity", "-infinity": "-infinity", "0044-03-15 BC": "-0043-03-15", "-0043-03-15": "-0043-03-15",
			"5874897-12-31": "5874897-12-31", "10000-02-29": "10000-02-29", "10100-02-29": "", "-123-01-01": "", "": ""},
		Instant: {"12000-01-01T01:00:00+01:00": "12000-01-01T00:00:00Z", "0001-12-31T23:00:00+00:00 BC": "0000-12-31T23:00:00Z",
			"999999-01-01T00:00:00Z": ""},
		WKB: {"point z (1 2 3)": "POINT Z (1 2 3)", "POINT EMPTY": "POINT EMPTY", "POINT (1": ""},
	} {
		for text, want := range cases {
			c := Column{Type: kind}
			err := c.AppendParsed(text)
			switch {
			case want == "" && (err == nil || c.Len()+len(c.Bytes) > 0):
				t.Errorf("%s %q was taken", kind, text)
			case want != "" && err != nil:
				t.Errorf("%s %q: %v", kind, text, err)
			case want != "" && string(c.AppendText(nil, 0)) != want:
				t.Errorf("%s %q gave %s, want %s", kind, text, c.AppendText(nil, 0), want)
			}
		}
	}
}

func TestDecimalsAreOrderedByValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() ([]byte, *big.Rat) {
		text := fmt.Sprintf("%de%d", random.IntN(241)-120, random.IntN(5)-3)
		d, _ := AppendDecimal(nil, []byte(text))
		exact, _ := new(big.Rat).SetString(text)
		return d, exact
	}
	for range 20000 {
		a, x := draw()
		b, y := draw()
		if got := CompareDecimals(a, b); got != x.Cmp(y) || (got == 0) != (string(TrimDecimal(a)) == string(TrimDecimal(b))) {
			t.Fatalf("%s against %s gave %d", a, b, got)
		}
	}
	ordered := []string{"-Infinity", "-1", "0", "1", "Infinity", "NaN"}
	for i, a := range ordered {
		for j, b := range ordered {
			if got := CompareDecimals([]byte(a), []byte(b)); got != cmp.Compare(i, j) {
				t.Errorf("%s against %s gave %d", a, b, got)
			}
		}
	}
}
