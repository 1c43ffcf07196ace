package nls

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// refused stands in a table for an error.
const refused = "<refused>"

func orRefused(text string, err error) string {
	if err != nil {
		return refused
	}
	return text
}

func TestNumberToChar(t *testing.T) {
	for _, c := range [][3]string{
		{"0", "9999", "    0"}, {"0", "", "0"}, {"-0.2", "99.99", "  -.20"}, {"-0.001", "9.99", " -.00"}, {"-0", "S9", "+0"},
		{"0", "FM9.99", "0."}, {"0.5", "9", " 1"}, {"0.04", ".9", " .0"}, {"9.995", "9.99", "#####"}, {"0.2", "B90.99", "   .20"},
		{"999.5", "9G999", " 1,000"}, {"12", "9G999", "    12"}, {"12", "9G099", "   012"}, {"-5", "FM$9PR", "<$5>"}, {"5", "FM9PR", "5"},
		{"1.5", "9D9L", "          1.5$"}, {"1.5", "FM9L9", "1$5"}, {"1.5", "FMU9.9", "$1.5"}, {"5", "9$", " $5"}, {"5", "SFM99", "+5"},
		{"9.96", "9.9EEEE", "  1.0E+01"}, {"1e123", "9.9EEEE", " 1.0E+123"}, {"-0.00123", "999EEEE", " -1E-03"}, {"100", "FM9.9EEEE", "1.E+02"},
		{"3888", "RN", "MMMDCCCLXXXVIII"}, {"1994.4", "FMrn", "mcmxciv"}, {"4000", "RN", "###############"}, {"0", "RN", "###############"},
		{"255", "fmxxxx", "ff"}, {"0", "XX", "  0"}, {"18446744073709551616", "FMXXXXXXXXXXXXXXXXX", "10000000000000000"},
		{"1e63", "TM9", "1" + strings.Repeat("0", 63)}, {"1.5e64", "TM", "1.5E+64"}, {"-0.05", "TME", "-5E-02"}, {"1.235", "9V99", " 124"},
		{"12345678901234567890123456789012345678.5", "FM" + strings.Repeat("9", 38), "12345678901234567890123456789012345679"},
		{"1", "9G9.9", refused}, {"1", "9.9.9", refused}, {"1", "9S9", refused}, {"1", "S9MI", refused}, {"1", "$9L", refused}, {"1", "9X", refused},
		{"1", "9,9EEEE", refused}, {"1", "9EEEE9", refused}, {"1", "9FM", refused}, {"1", "L", refused}, {"1", "9.9V9", refused}, {"1e9999", "", refused},
	} {
		if got := orRefused(Default().ToChar(c[0], c[1])); got != c[2] {
			t.Errorf("TO_CHAR(%s, %q) = %q, want %q", c[0], c[1], got, c[2])
		}
	}
	f, _ := Default().NumberFormat("9.99")
	for v, want := range map[float64]string{2.675: " 2.68", math.Inf(1): "#####", 5e-324: "  .00"} {
		if got, _ := f.AppendFloat(nil, v); string(got) != want {
			t.Errorf("%v gives %q", v, got)
		}
	}
}

func TestToNumber(t *testing.T) {
	for _, c := range [][3]string{
		{" .450 ", "", "0.45"}, {"-1e3", "", "-1000"}, {"12", "9G999D99", "12"}, {"1234", "9G999", "1234"}, {"<5>", "9PR", "-5"}, {"5-", "9MI", "-5"},
		{"7b", "XXX", "123"}, {"mcmxciv", "RN", "1994"}, {"1.2E-03", "9.9EEEE", "0.0012"}, {"0.5", ".9", "0.5"}, {"USD5", "C9", "5"},
		{"1,000", "", refused}, {"12,34", "9G999", refused}, {",123", "9G999", refused}, {"1234", "999", refused}, {"1.23", "9.9", refused},
		{"1.5", "99", refused}, {"5", "S9", refused}, {"5", "$9", refused}, {"5x", "99", refused}, {"IIII", "RN", refused}, {"", "", refused},
		{"-", "9", refused}, {"--5", "9", refused}, {"NaN", "", refused}, {"", "X", refused},
	} {
		if got := orRefused(Default().ToNumber(c[0], c[1])); got != c[2] {
			t.Errorf("TO_NUMBER(%q, %q) = %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestToNumberInvertsToChar(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, territory := range Territories() {
		l := under(t, "TERRITORY="+territory)
		for _, model := range []string{"", "TME", "999G999G999D99", "FML999G999G990D00", "000G000G000D99UMI", "C999G999G999D99PR",
			"S999999999D99L", "FM999,999,999.99S", "9D9999999999EEEE", "999999999V99", "B999G999G999D99"} {
			f, err := l.NumberFormat(model)
			if err != nil {
				t.Fatal(err)
			}
			for range 40 {
				limit := int64(math.Pow10(random.IntN(12)))
				v := float64(random.Int64N(2*limit-1)-limit+1) / 100
				text, _ := f.AppendFloat(nil, v)
				if got, err := f.ParseFloat(string(text)); got != v || err != nil {
					t.Fatalf("%s, %q: %v is %q, which reads as %v, %v", territory, model, v, text, got, err)
				}
			}
		}
	}
}

func FuzzNumberFormat(f *testing.F) {
	for _, model := range []string{"FML9G990D09MI", "S9.9EEEE", "0XX", "rn", "TME", "B9V99PR", "9C9"} {
		f.Add(model, "1,234.5", 12.5)
	}
	f.Fuzz(func(t *testing.T, model, text string, v float64) {
		format, err := Default().NumberFormat(model)
		if err != nil {
			return
		}
		if exact, err := format.Parse(text); err == nil && strings.Trim(exact, "-.0123456789") != "" {
			t.Errorf("%q reads as %q", text, exact)
		}
		written, err := format.AppendFloat(nil, v)
		if err != nil || strings.ContainsAny(string(written), "#nN") {
			return
		}
		if format.fill && format.style < shortest && len(written) != format.width {
			t.Errorf("%q is not %d wide", written, format.width)
		}
		if _, err := format.Parse(string(written)); err != nil {
			t.Error(err)
		}
	})
}

func BenchmarkNumberFormat(b *testing.B) {
	f, _ := under(b, "TERRITORY=DE").NumberFormat("999G999G999D99")
	var dst []byte
	for b.Loop() {
		dst, _ = f.AppendFloat(dst[:0], 1234567.891)
	}
}

func TestRoundingAgreesWithIntegers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	f, _ := Default().NumberFormat("FM9999990.00")
	for range 5000 {
		thousandths := random.IntN(powersOfTen[1+random.IntN(9)])
		cents := (thousandths + 5) / 10
		got, _ := f.AppendDecimal(nil, strconv.Itoa(thousandths)+"e-3")
		if want := fmt.Sprintf("%d.%02d", cents/100, cents%100); string(got) != want {
			t.Fatalf("%de-3 gives %s, want %s", thousandths, got, want)
		}
	}
}
