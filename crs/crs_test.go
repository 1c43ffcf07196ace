package crs

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/sdo"
)

// The grids on the machine must not change the answers.
func TestMain(m *testing.M) {
	os.Unsetenv("PROJ_DATA")
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

const (
	esriWGS84 = `GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137,298.257223563]],PRIMEM["Greenwich",0],UNIT["Degree",0.017453292519943295]]`
	siteGrid  = `PROJCS["Site",GEOGCS["Old",DATUM["Old survey",SPHEROID["Airy",6377563.396,299.3249646],TOWGS84[446.448,-125.157,542.06,0.15,0.247,0.842,-20.489]],` +
		`PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],PARAMETER["latitude_of_origin",49],` +
		`PARAMETER["central_meridian",-2],PARAMETER["scale_factor",0.9996012717],PARAMETER["false_easting",400000],PARAMETER["false_northing",-100000],UNIT["metre",1]]`
	vanDerGrinten = `PROJCS["World_Van_der_Grinten_I",` + esriWGS84 + `,PROJECTION["Van_der_Grinten_I"],PARAMETER["False_Easting",0],PARAMETER["Central_Meridian",0],UNIT["Meter",1]]`
)

// withShift returns the WKT of a system, with a TOWGS84.
func withShift(code int, values string) string {
	datum := fmt.Sprintf(`AUTHORITY["EPSG","%d"]]`, lookup(code).datum.code)
	return strings.Replace(lookup(code).WKT(), datum, "TOWGS84["+values+"],"+datum, 1)
}

func TestParse(t *testing.T) {
	utm := lookup(32633)
	for text, want := range map[string]int{
		"EPSG:4326": 4326, " epsg:27700\n": 27700, "2154": 2154, "CRS84": 4326, "OGC:CRS84": 4326, "urn:ogc:def:crs:OGC:1.3:CRS84": 4326,
		"urn:ogc:def:crs:EPSG::3857": 3857, "urn:x-ogc:def:crs:EPSG:6.6:25832": 25832, "http://www.opengis.net/def/crs/EPSG/0/28992": 28992,
		"http://www.opengis.net/gml/srs/epsg.xml#4258": 4258, "EPSG:900913": 3857, "EPSG:4979": 4326, "EPSG:7415": 28992, "EPSG:27700+5701": 27700,
		"urn:ogc:def:crs,crs:EPSG::27700,crs:EPSG::5701": 27700, `{"id":{"authority":"EPSG","code":2056}}`: 2056,
		"\ufeff" + esriWGS84: 4326, esriWGS84 + `,VERTCS["h",VDATUM["h"],UNIT["Meter",1]]`: 4326,
		`COMPD_CS["both",` + utm.WKT() + `,VERT_CS["h"]]`:                                                                                  32633,
		`{"type":"CompoundCRS","components":[` + utm.PROJJSON() + `]}`:                                                                     32633,
		strings.Replace(utm.ESRI(), "WGS_1984_UTM_Zone_33N", "mine", 1):                                                                    32633,
		strings.Replace(utm.WKT(), `"central_meridian",15`, `"central_meridian",9`, 1):                                                     32632, // edited, with the code left behind
		strings.Replace(utm.WKT(), `"central_meridian",15`, `"central_meridian",14`, 1):                                                    0,
		strings.Replace(utm.ESRI(), `"Meter",1.0`, `"Foot",0.3048`, 1):                                                                     0,
		strings.Replace(utm.ESRI(), "D_WGS_1984", "D_Mine", 1):                                                                             0,
		strings.Replace(lookup(27700).ESRI(), "0.9996012717", "0.999601", 1):                                                               0,
		strings.Replace(lookup(3857).WKT(), `,AUTHORITY["EPSG","3857"]`, "", 1):                                                            3857,
		strings.Replace(lookup(3857).ESRI(), `Type",0.0`, `Type",2.0`, 1):                                                                  0,
		strings.NewReplacer("GCS_ETRS89-NOR_EUREF89", "GCS_ETRS_1989", "D_ETRS89-NOR_EUREF89", "D_ETRS_1989").Replace(lookup(5105).ESRI()): 5105, // its datum has moved
		"ESRI:4326": 4326, "esri:102067": 5514, "ESRI:54030": 0, "urn:ogc:def:crs:ESRI::102003": 0, "102003": 0, "+init=epsg:2154 +no_defs": 2154,
		"+proj=utm +zone=33 +datum=WGS84": 32633, "proj=longlat ellps=WGS84 towgs84=0,0,0": 4326, "+proj=robin +lon_0=150": 0,
		"+proj=merc +a=6378137 +b=6378137 +lat_ts=0.0 +lon_0=0.0 +x_0=0.0 +y_0=0 +k=1.0 +units=m +nadgrids=@null +wktext +no_defs": 3857,
		withShift(27700, "446.448,-125.157,542.06,0.15,0.247,0.842,-20.489"):                                                       27700, // EPSG's own shift
		withShift(27700, "375,-111,431"): 0, withShift(25832, "0,0,0,0,0,0,0"): 25832, withShift(26918, "0,0,0"): 26918,
		siteGrid: 0, vanDerGrinten: 0, `LOCAL_CS["drawing"]`: 0,
	} {
		c, err := Parse(text)
		if err != nil || c.EPSG() != want {
			t.Errorf("%s: %v, %v; want code %d", text, c, err, want)
		} else if again := must(Parse(c.String())); !again.Equal(c) {
			t.Errorf("%s does not read back", c)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"": "not a coordinate system", "IAU:4326": "not a coordinate system", "ESRI:1": "not a known", "EPSG:1": "not a known", "EPSG:-4326": "not a known",
		`GEOGCS["x"]`: "ellipsoid", `GEOGCS["x",DATUM["y"]`: "not closed", `GEOGCS["x]`: "quotation", `POINT(1 2)`: "does not start",
		"+proj=robin +lon0=150": "+lon0 is not", "+proj=robin +lat_0=10": "latitude_of_origin = 10", "+proj=utm": "zone", "+proj=igh": "igh",
		"+proj=moll +lon_0=x": "no number", "+proj=moll +lon_0=1 +lon_0=2": "twice", "+proj=merc +lat_ts=20 +k=2": "not supported",
		"+proj=aea +lat_ts=20": "+lat_ts", "+proj=tmerc +datum=NAD27 +ellps=GRS80": "ellipsoid", "+proj=tmerc +towgs84=1,2": "3 or 7",
		"+init=epsg:2154 +x_0=0": "+x_0", "+proj=longlat +lon_wrap=180": "lon_wrap", "+proj=moll +lon_0=inf": "impossible",
		`{"type":"Feature"}`: "type", strings.Repeat("A[", 99) + "]": "deep", strings.Replace(siteGrid, "400000", "NaN", 1): "false_easting",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: %v, want %q", text, err, want)
		}
	}
}

func TestAxisOrder(t *testing.T) {
	for code, want := range map[int]bool{4326: true, 3857: false, 31467: true, 3035: true, 3031: false, 32661: true, 2065: false} {
		if lookup(code).NorthFirst() != want {
			t.Errorf("EPSG:%d: north first is not %v", code, want)
		}
	}
}

var writers = map[string]func(*CRS) string{"WKT": (*CRS).WKT, "ESRI": (*CRS).ESRI, "PROJJSON": (*CRS).PROJJSON}

// common has every usual method, odd units, prime meridians and axes.
var common = []int{4326, 4258, 4149, 4150, 4747, 4807, 2046, 2056, 2065, 2154, 2263, 3031, 3035, 3078, 3375, 3395, 3413, 3857, 4087,
	5070, 5514, 5880, 6244, 6933, 8857, 21781, 25832, 27572, 27700, 28992, 31467, 32661}

func TestWrittenFormsReadBack(t *testing.T) {
	for form, write := range writers {
		for _, code := range common {
			if c, err := Parse(write(lookup(code))); err != nil || c.code != code {
				t.Errorf("%s of EPSG:%d reads as %v, %v", form, code, c, err)
			}
		}
	}
	for _, text := range []string{siteGrid, vanDerGrinten, "ESRI:54042", "+proj=moll +lon_0=150", "+proj=tmerc +ellps=bessel +nadgrids=a.gsb"} {
		c := must(Parse(text))
		viaJSON := must(Parse(c.PROJJSON()))
		if viaWKT := must(Parse(viaJSON.WKT())); !viaJSON.Equal(c) || !viaWKT.Equal(c) {
			t.Errorf("%s became %s, then %s", c, viaJSON, viaWKT)
		}
	}
}

func TestPROJReadsWhatWeWrite(t *testing.T) {
	cs2cs := testenv.Tool(t, "cs2cs")
	for _, code := range []string{"2056", "2263", "3031", "3078", "3857", "5514", "27572",
		"ESRI:54003", "ESRI:54009", "ESRI:54012", "ESRI:54030", "ESRI:54042", "ESRI:102031"} {
		c := must(Parse(code))
		p := must(NewTransform(lookup(wgs84), c)).Point(between(sdo.Point{X: c.area.MinX, Y: c.area.MinY}, sdo.Point{X: c.area.MaxX, Y: c.area.MaxY}, 0.4))
		input := strconv.FormatFloat(p.X, 'f', 4, 64) + " " + strconv.FormatFloat(p.Y, 'f', 4, 64)
		for form, write := range writers {
			command := exec.Command(cs2cs, "-d", "4", write(c), c.String())
			command.Stdin = strings.NewReader(input + "\n")
			output, err := command.CombinedOutput()
			if got := strings.Fields(string(output)); err != nil || len(got) < 2 || math.Hypot(number(got[0])-p.X, number(got[1])-p.Y) > 0.01 {
				t.Errorf("PROJ takes %s in the %s of %s to %s (%v)", input, form, c, output, err)
			}
		}
	}
}

func TestCorpusProjectionFiles(t *testing.T) {
	files := must(filepath.Glob(testenv.Corpus(t, "formats/*/*.prj")))
	if len(files) == 0 {
		t.Fatal("no .prj files")
	}
	for _, file := range files {
		if c, err := Parse(string(must(os.ReadFile(file)))); err != nil || c.EPSG() == 0 {
			t.Errorf("%s: %v, %v", file, c, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"EPSG:4326", "+proj=lcc +lat_1=9d07'W +lat_2=3 +towgs84=1,2,3 +units=ft", "ESRI:54030", siteGrid, vanDerGrinten, lookup(5514).ESRI(), lookup(3031).PROJJSON(), must(Parse(siteGrid)).PROJJSON()} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse(text)
		if err != nil {
			return
		}
		for form, write := range writers {
			if write(c) == "" {
				t.Errorf("no %s", form)
			}
		}
		if transform, err := NewTransform(c, lookup(wgs84)); err == nil {
			if p := transform.Point(sdo.Point{X: 10, Y: 20}); math.Abs(p.Y) > 90 {
				t.Errorf("latitude %v", p.Y)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for name, text := range map[string]string{"code": "EPSG:27700", "prj": lookup(32633).ESRI()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(Parse(text))
			}
		})
	}
}
