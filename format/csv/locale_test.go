package csv_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/csv"
	"cartouche/format/internal/gistest"
	"cartouche/nls"
	"cartouche/sdo"
)

func under(t *testing.T, settings ...string) *nls.Locale {
	t.Helper()
	l, err := nls.Default().With(nls.FromFlag, settings...)
	gistest.Must(t, err)
	return l
}

func TestLoadsBackInEveryTerritory(t *testing.T) {
	settings := [][]string{{"LIST_SEPARATOR=|", "LANG=de"}, {"DATE_FORMAT=DD/MM/YYYY"}, {"LIST_SEPARATOR=\t", "LANG=fr"}, {"LANG=_GERMANY.WE8MSWIN1252"}, {"SORT=GERMAN"}}
	for _, territory := range nls.Territories() {
		settings = append(settings, []string{"TERRITORY=" + territory})
	}
	random, path := rand.New(rand.NewPCG(5, 6)), filepath.Join(t.TempDir(), "t.csv")
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	all := gistest.Fields(t, "sdo_gid integer, whole real, thousandths real, any real, note text, day date, at timestamp, zoned timestamptz, geometry geometry")
	for _, setting := range settings {
		rows := make([]string, 6)
		for i := range rows {
			rows[i] = fmt.Sprintf("%d|%d|%d.%d|%v|%s|2024-0%d-02|1999-12-31T23:59:0%[7]d.5|2024-01-02T03:04:05Z|%s", i+1, random.IntN(5000), 1+random.IntN(999), 101+2*random.IntN(400),
				random.NormFloat64()*1e4, pick("1,5", "1.234", "a;b", "é, ü", "=1", "01/02/2024", "-"), i+1, pick("POINT (1.5 2)", "LINESTRING (0 0, 1.25 1)"))
		}
		whole := gistest.Batch(t, all, rows...)
		for _, span := range [][2]int{{0, len(all)}, {2, 3}, {1, 3}, {2, 4}} {
			for _, kind := range []format.Format{csv.Format, csv.TSV} {
				l, fields, batch := under(t, setting...), all[span[0]:span[1]], &sdo.Batch{Columns: whole.Columns[span[0]:span[1]]}
				_, err := gistest.Save(kind, path, sdo.Schema{Fields: fields}, format.WriteOptions{NLS: l}, batch)
				gistest.Must(t, err)
				got, err := gistest.Load(kind, path, options{NLS: l, NoGeometry: len(fields) < len(all)})
				gistest.Must(t, err)
				want := gistest.Layer{Schema: sdo.Schema{Fields: fields}, Batch: batch}
				if gistest.Equal(t, append(got.Rows(), got.Heading()), append(want.Rows(), want.Heading())...); t.Failed() {
					text, _ := os.ReadFile(path)
					t.Fatalf("under %q:\n%s", setting, text)
				}
			}
		}
	}
}

func TestSettingsSettleOnlyDoubts(t *testing.T) {
	for _, c := range []struct{ setting, text, want string }{
		{"LANG=de", "a;b\n1.234;01/02/2024\n", "1234|2024-02-01"},
		{"LANG=en-US", "a;b\n1.234;01/02/2024\n", "1.234|2024-01-02"},
		{"LANG=de", "a,b\n1.234,12/31/2024\n", "1.234|2024-12-31"},
		{"DATE_FORMAT=DD.MM.YYYY", "a,b\n1,01/02/2024\n", "1|2024-02-01"},
		{"LANG=_FRANCE.WE8MSWIN1252", "a;b\ncaf\xe9;1,5\n", "café|1.5"},
		{"LANG=_FRANCE.WE8MSWIN1252", "\ufeffa;b\ncafé;1,5\n", "café|1.5"},
	} {
		gistest.Equal(t, load(t, c.text, options{NLS: under(t, c.setting), NoGeometry: true}).Rows(), c.want)
	}
	for _, setting := range []string{"SORT=GERMAN", "LANG=ja"} {
		_, err := gistest.Load(csv.Format, gistest.File(t, "t.csv", "a\n01/02/2024\n"), options{NLS: under(t, setting), NoGeometry: true})
		gistest.Says(t, err, "--date-order")
	}
}

func TestTypedDegrees(t *testing.T) {
	l := load(t, "lon;lat\n13°30'E;52°15′00″ N\nW 1 45;33.5S\n-0:30:00;+10,25°\n52N;13E\n", options{})
	gistest.Equal(t, l.Rows()[:3], "POINT (13.5 52.25)", "POINT (-1.75 -33.5)", "POINT (-0.5 10.25)")
	gistest.Says(t, l.Rejects, `"52N" is not a coordinate`)
}

func TestSlipsAreNamed(t *testing.T) {
	l := load(t, "a,b,c,d\nabout 3,-,007,x\n1,2,100,y\n2,3,200,1\n", plain)
	gistest.Equal(t, []string{l.Heading()}, "a text, b integer, c text, d text")
	if gistest.Says(t, l.Notices, `column "a" is text because of "about 3" (line 2)`, `column "b": "-"`); strings.Count(fmt.Sprint(l.Notices), "column") != 2 {
		t.Errorf("needless notices: %v", l.Notices)
	}
}

func TestHeaderBelowGroupNames(t *testing.T) {
	l := load(t, "Site,Site,\nname,size,wkt\na,1,POINT (1 2)\n", options{})
	gistest.Equal(t, append(l.Rows(), l.Heading()), "a|1|POINT (1 2)", "name text, size integer, geometry geometry")
}
