package csv_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/csv"
	"cartouche/format/internal/gistest"
	"cartouche/sdo"
)

func TestPackedDegrees(t *testing.T) {
	for position, want := range map[string]string{
		"523112N,0132418E": "POINT (13.405 52.52)", "001800S,0000130W": "POINT (-0.025 -0.3)", "N523000,W783000": "POINT (-78.5 52.5)",
		"5231.2N,01324.3E": "POINT (13.405 52.52)", "523000.9N,1800000W": "POINT (-180 52.50025)", "052.5N,013.25E": "POINT (13.25 52.5)",
		"052.50000,0013.40500": "POINT (13.405 52.5)", "00000,0000000": "POINT (0 0)",
		"523112N,13245E": "do not both", "523112N,130W": "do not both", "0052N,0130W": "not a coordinate",
		"526012N,0132418E": "not a coordinate", "000030,-0000130": "need their hemisphere",
	} {
		l := load(t, "lat,lon\n"+position+"\n", options{})
		gistest.Says(t, append(l.Rows(), l.Rejects...), want)
	}
	const grid = "y,x\n523112N,0432418E\n" // which could be metres
	gistest.Says(t, load(t, grid, options{}).Rejects, "not a coordinate")
	gistest.Equal(t, load(t, grid, options{Degrees: true}).Rows(), "POINT (43.405 52.52)")
}

func TestPositionInOneColumn(t *testing.T) {
	for _, column := range []string{
		"Location|(41.5, -87.25)", "geo_point_2d|41.5,-87.25", "GPS|41.5 -87.25", "Standort|41,5, -87,25", "position|41°30'N 87°15'W",
		"coords|W87 15 N41 30", "LatLng|[41.5, -87.25]", "lon/lat|-87.25/41.5", "coordinates|413000N0871500W",
	} {
		name, value, _ := strings.Cut(column, "|")
		l := load(t, "n\t"+name+"\n1\t"+value+"\n2\t\n", options{})
		gistest.Equal(t, append(append(l.Rows(), l.CRS), l.Rejects...), "1|POINT (-87.25 41.5)", "2|∅", "EPSG:4326")
	}
	l := load(t, "n;Location\n1;1.5, 2.5\n2;3.5, 4.5\n3;by the mill\n", options{})
	gistest.Says(t, l.Notices, "latitude and then longitude", "--lon-lat Location")
	gistest.Says(t, l.Rejects, `4: column "Location": "by the mill" is not a latitude and a longitude`)
	gistest.Equal(t, load(t, "n;coordinates\n1;[-122.5, 37.5]\n", options{}).Rows(), "1|POINT (-122.5 37.5)")
	gistest.Equal(t, load(t, "n;where\n1;[2.5, 37.5]\n", options{LonLat: "where"}).Rows(), "1|POINT (2.5 37.5)")
	for text, want := range map[string]string{"n;coordinates\n1;[2.5, 37.5]\n": "--lat-lon coordinates", "n;position\n1;52,5\n": "--no-geometry"} {
		_, err := gistest.Load(csv.Format, gistest.File(t, "t.csv", text), options{})
		gistest.Says(t, err, want)
	}
}

func TestSkip(t *testing.T) {
	const header, units, data = "name,depth,lon,lat\n", "text,m,deg,deg\n", "a,1.5,1,2\nb,2.5,3,4\n"
	gistest.Says(t, load(t, header+units+data, options{}).Rejects, "2: ", "give --skip 1")
	gistest.Says(t, load(t, header+units+data, plain).Notices, "give --skip 1")
	for text, skip := range map[string]int{header + units + data: 1, "Wells\n" + header + units + data: 2, "Wells\n" + header + data: 1, units + header + data: 1} {
		l := load(t, text, options{Skip: skip})
		gistest.Equal(t, append(l.Rows(), l.Heading()), "a|1.5|POINT (1 2)", "b|2.5|POINT (3 4)", "name text, depth real, geometry geometry")
	}
	l := load(t, "made by,x,on\n"+header+data, options{Skip: 1, NoGeometry: true})
	gistest.Equal(t, l.Rows("name"), "a", "b")
}

func TestAHeaderOfTwoRowsSavedAsCSV(t *testing.T) {
	l := load(t, "name,Position,,Staff,\n,lat,lon,doctors,nurses\nhill,1,2,3,4\n", options{})
	gistest.Equal(t, append(l.Rows(), l.Heading()), "hill|3|4|POINT (2 1)", "name text, doctors integer, nurses integer, geometry geometry")
}

func TestNumbersThatARealWouldRound(t *testing.T) {
	for value, want := range map[string]string{
		"12345678901234567.89": "decimal", "99999999999999.99": "decimal", "0.12345678901234567890123": "decimal",
		"0.30000000000000004": "real", "1234.559999999999945": "real", "1.500000000000000000": "real", "1234567890123.45": "real",
	} {
		l := load(t, "v\n"+value+"\n1.5\n", plain)
		gistest.Equal(t, []string{l.Heading()}, "v "+want)
		if want == "decimal" {
			gistest.Equal(t, l.Rows(), value, "1.5")
		}
	}
	l := load(t, "v;gate\n1.234,50;POINT (1 2)\n", options{NoGeometry: true, Types: map[string]sdo.Type{"v": sdo.Decimal, "gate": sdo.WKB}})
	gistest.Equal(t, append(l.Rows(), l.Heading()), "1234.50|POINT (1 2)", "v decimal, gate wkb")
}

func TestTheGuardIsAnnouncedAndCanBeLeftOut(t *testing.T) {
	schema, path := sdo.Schema{Fields: gistest.Fields(t, "phone text")}, filepath.Join(t.TempDir(), "t.csv")
	for _, c := range []struct {
		value, want          string
		unguarded, isNoticed bool
	}{{"+44 20", `"'+44 20"`, false, true}, {"+44 20", "+44 20", true, false}, {"a+b", "a+b", false, false}} {
		notices, err := gistest.Save(csv.Format, path, schema, format.WriteOptions{Unguarded: c.unguarded}, gistest.Batch(t, schema.Fields, c.value))
		gistest.Must(t, err)
		if text, _ := os.ReadFile(path); string(text) != "phone\n"+c.want+"\n" || strings.Contains(notices, "--no-formula-guard") != c.isNoticed {
			t.Errorf("%+v gives %q and the notice %q", c, text, notices)
		}
	}
}
