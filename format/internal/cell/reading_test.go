package cell

import (
	"testing"

	"cartouche/sdo"
)

// FuzzClassify checks that a text can be read in every way that Classify gives.
func FuzzClassify(f *testing.F) {
	for _, seed := range []string{"-1,234.5e3", "1\u00a0234,5", "9223372036854775807", "True", `{"a":[1]}`, "−inf",
		"2024-01-31T01:02:03.25+05:30", "1/2/2024 1:02 PM", "March 3, 2024", "31-JAN-2024"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		r := Classify(text, false)
		for reading, fieldType := range map[Readings]sdo.Type{IntegerPoint: sdo.Integer, RealPoint: sdo.Real, IntegerComma: sdo.Integer,
			RealComma: sdo.Real, Boolean: sdo.Boolean, DayFirst: r.TimeType(), MonthFirst: r.TimeType(), Nested: sdo.JSON} {
			style := Style{DecimalComma: reading.Has(Comma), MonthFirst: reading == MonthFirst}
			if err := style.Append(&sdo.Column{Type: fieldType}, text); r.Has(reading) && err != nil {
				t.Errorf("reading %b: %v", reading, err)
			}
		}
	})
}
