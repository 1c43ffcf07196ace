package nls

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"cartouche/sdo"
)

func columnOf(t testing.TB, kind sdo.Type, texts ...string) *sdo.Column {
	t.Helper()
	c := &sdo.Column{Type: kind}
	for _, text := range texts {
		if err := c.AppendParsed(text); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

func TestFormatters(t *testing.T) {
	for _, c := range []struct {
		settings, name      string
		kind                sdo.Type
		value, display, csv string
	}{
		{"", "area", sdo.Real, "-1234567.25", "-1234567.25", "-1234567.25"},
		{"LANG=en-US", "area", sdo.Real, "-1234567.25", "-1,234,567.25", "-1234567.25"},
		{"LANG=de", "area", sdo.Real, "-123456.25", "-123.456,25", "-123456,25"},
		{"LANG=de", "area", sdo.Real, "1.5e-9", "1,5e-09", "1,5e-09"},
		{"LANG=hi", "people", sdo.Integer, "123456789", "12,34,56,789", "123456789"},
		{"LANG=de", "built", sdo.Integer, "1987", "1987", "1987"},
		{"LANG=de", "name", sdo.Text, "St. 1234.5", "St. 1234.5", "St. 1234.5"},
		{"LANG=de", "geometry", sdo.Shape, "POINT (1.5 2)", "POINT (1.5 2)", "POINT (1.5 2)"},
		{"", "day", sdo.Date, "1925-03-04", "1925-03-04", "1925-03-04"},
		{"LANG=en-US", "day", sdo.Date, "1925-03-04", "03/04/1925", "1925-03-04"},
		{"LANG=en-US", "at", sdo.Timestamp, "1925-03-04T05:06:07", "03/04/1925 05:06:07", "1925-03-04 05:06:07"},
		{"LANG=de", "at", sdo.Timestamp, "1925-03-04T05:06:07.5", "04.03.1925 05:06:07,5", "1925-03-04 05:06:07.5"},
		{"LANG=de", "at", sdo.Instant, "2025-03-04T05:06:07Z", "04.03.2025 05:06:07 UTC", "2025-03-04T05:06:07Z"},
		{"DATE_FORMAT=DD Mon YYYY", "day", sdo.Date, "1925-03-04", "04 Mar 1925", "04 Mar 1925"},
		{"DATE_FORMAT=DD Mon YYYY", "at", sdo.Timestamp, "1925-03-04T05:06:07", "04 Mar 1925 05:06:07", "1925-03-04T05:06:07"},
		{"CALENDAR=ROC Official", "day", sdo.Date, "1900-03-04", "1900-03-04", "1900-03-04"},
	} {
		l, field, column := under(t, c.settings), sdo.Field{Name: c.name, Type: c.kind}, columnOf(t, c.kind, c.value)
		column.AppendNull()
		for want, f := range map[string]*Formatter{"a." + c.display: l.DisplayFormatter(field, column), "b." + c.csv: l.CSVFormatter(field)} {
			if got := f.Append(f.Append([]byte(want[:2]), column, 0), column, 1); string(got) != want {
				t.Errorf("%s: %s gives %q, want %q", c.settings, c.value, got, want)
			}
		}
	}
}

func TestLabelsAreNotGrouped(t *testing.T) {
	column := columnOf(t, sdo.Integer, "12345")
	for want, names := range map[string]string{
		"12345":  "id sdo_gid left.osm_id OBJECTID GEOID10 parcelId parcelid zip5 ZIPCode postcode PLZ year_built Baujahr house_number",
		"12,345": "population count num_people paid valid width visits_per_year sum_area",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := under(t, "LANG=en-US").DisplayFormatter(sdo.Field{Name: name, Type: sdo.Integer}, nil).Append(nil, column, 0); string(got) != want {
				t.Errorf("%s gives %s", name, got)
			}
		}
	}
}

func TestCSVLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, territory := range Territories() {
		l, column := under(t, "TERRITORY="+territory), &sdo.Column{Type: sdo.Real}
		f := l.CSVFormatter(sdo.Field{Type: sdo.Real})
		plain, _ := l.NumberFormat("")
		for row := range 50 {
			column.AppendReal(random.NormFloat64() * 1e6)
			text := string(f.Append(nil, column, row))
			if got, err := plain.ParseFloat(text); got != column.Reals[row] || strings.IndexByte(text, l.ListSeparator()) >= 0 {
				t.Fatalf("%s: %v is %q, which reads as %v, %v", territory, column.Reals[row], text, got, err)
			}
		}
	}
}

func TestMeasures(t *testing.T) {
	de, us, gb := under(t, "LANG=de"), under(t, "TERRITORY=US"), under(t, "TERRITORY=GB")
	for want, got := range map[string][]byte{
		"1.234,50 km":   de.AppendMeasure(nil, 1234500, de.DistanceUnit(1234500), 2),
		"2,5 ha":        de.AppendMeasure(nil, 25000, de.AreaUnit(25000), 1),
		"1,000 ft":      us.AppendMeasure(nil, 304.8, us.DistanceUnit(304.8), 0),
		"2.471 ac":      us.AppendMeasure(nil, 1e4, us.AreaUnit(1e4), 3),
		"6.2 mi":        gb.AppendMeasure(nil, 1e4, gb.DistanceUnit(1e4), 1),
		"13°24′34,2″E":  de.AppendDMS(nil, 13.4095, Longitude, 1),
		"34°00′00″S":    us.AppendDMS(nil, -33.99999, Latitude, 0),
		"0°00′00.00″N":  us.AppendDMS(nil, -1e-9, Latitude, 2),
		"500000":        us.AppendDMS(nil, 500000, Longitude, 2),
		"-1.234.567,50": de.DisplayFormatter(sdo.Field{Type: sdo.Real}, nil).AppendDecimal(nil, []byte("-1234567.50")),
	} {
		if string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWritingAllocatesNothing(t *testing.T) {
	l, dst, text := under(t, "LANG=de"), make([]byte, 0, 512), []byte("Groß-Gerau")
	numbers, _ := l.NumberFormat("L999G999D99")
	dates, _ := l.DateFormat("DL TS Ddspth FF")
	reals, times := columnOf(t, sdo.Real, "12345.678"), columnOf(t, sdo.Timestamp, "2020-01-02T03:04:05")
	display, csv := l.DisplayFormatter(sdo.Field{Type: sdo.Timestamp}, nil), l.CSVFormatter(sdo.Field{Type: sdo.Real})
	for name, write := range map[string]func(){
		"float":   func() { numbers.AppendFloat(dst, 1.2345678901234e-9) },
		"int":     func() { numbers.AppendInt(dst, -12345) },
		"decimal": func() { numbers.AppendDecimal(dst, "1.5e3") },
		"date":    func() { dates.Append(dst, time.Unix(1e9, 0).UTC()) },
		"upper":   func() { l.AppendUpper(dst, text) },
		"display": func() { display.Append(dst, times, 0) },
		"csv":     func() { csv.Append(dst, reals, 0) },
	} {
		if n := testing.AllocsPerRun(20, write); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

// BenchmarkColumn compares a locale's formatters with the plain text of a column.
func BenchmarkColumn(b *testing.B) {
	random, column := rand.New(rand.NewPCG(9, 10)), &sdo.Column{Type: sdo.Real}
	for range 1024 {
		column.AppendReal(float64(random.IntN(1e9)) / 1e4)
	}
	l, field := under(b, "LANG=de"), sdo.Field{Type: sdo.Real}
	var dst []byte
	b.Run("plain", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			dst = column.AppendText(dst[:0], i%1024)
		}
	})
	for name, f := range map[string]*Formatter{"csv": l.CSVFormatter(field), "display": l.DisplayFormatter(field, nil)} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				dst = f.Append(dst[:0], column, i%1024)
			}
		})
	}
}
