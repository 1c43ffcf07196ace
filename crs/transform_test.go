package crs

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"cartouche/sdo"
)

func transformOf(from, to string) *Transform {
	return must(NewTransform(must(Parse(from)), must(Parse(to))))
}

// The values are PROJ 9.8's, without grids.
func TestDatumShiftsAgainstPROJ(t *testing.T) {
	for _, c := range []struct {
		from, to string
		p, want  [2]float64
		note     string
	}{
		{"27700", "4326", [2]float64{530000, 180000}, [2]float64{-0.12835394, 51.503990828}, "OSGB36 to WGS 84 (6) (EPSG:1314), accurate to 2 m"},
		{"4326", "27700", [2]float64{-3, 55}, [2]float64{336128.737, 567727.107}, "EPSG:1314"},
		{"27700", "25831", [2]float64{530000, 180000}, [2]float64{282895.571, 5710513.798}, "; then ETRS89"},
		{"4267", "4326", [2]float64{-79, 35.5}, [2]float64{-78.999750064, 35.500096187}, "NAD27 to WGS 84 (4)"},
		{"4267", "4326", [2]float64{-150, 62}, [2]float64{-150.002278915, 61.999451843}, "NAD27 to WGS 84 (7)"},
		{"31467", "25832", [2]float64{3500000, 5500000}, [2]float64{499924.834, 5498239.501}, "DHDN to ETRS89 (3)"},
		{"27572", "2154", [2]float64{600000, 2400000}, [2]float64{651076.815, 6833368.797}, "NTF to"},
		{"4807", "4326", [2]float64{1, 52}, [2]float64{3.236568736, 46.799954113}, "NTF to"},
		{"28992", "4326", [2]float64{155000, 463000}, [2]float64{5.387203508, 52.155172301}, "Amersfoort to WGS 84 (4)"},
		{"5514", "4326", [2]float64{-740000, -1040000}, [2]float64{14.454431599, 50.117740603}, "S-JTSK"},
		{"2263", "3857", [2]float64{984250, 200000}, [2]float64{-8237642.319, 4970487.28}, "accurate to 4 m"},
		{"28355", "7855", [2]float64{320000, 5810000}, [2]float64{320000.49, 5810001.472}, "GDA2020 (1)"},
		{"7855", "4326", [2]float64{320000, 5810000}, [2]float64{144.954377602, -37.83968824}, "GDA2020 to WGS 84 (2)"},
		{"4283", "4326", [2]float64{145, -37}, [2]float64{145.0, -37.0}, "GDA94 to WGS 84 (1)"},
		{"4248", "4326", [2]float64{-66, 8}, [2]float64{-66.001822402, 7.99682243}, "PSAD56"},
		{"4247", "4189", [2]float64{-66, 8}, [2]float64{-66.001822402, 7.99682243}, "La Canoa to REGVEN"},
		{"9000", "4326", [2]float64{10, 50}, [2]float64{10.0, 50.0}, "a few metres"},
		{"ESRI:104050", "4258", [2]float64{0, 51.5}, [2]float64{0.000352019, 51.499715160}, "Xrail84"},
		{"4258", "ESRI:104050", [2]float64{0.000352019, 51.499715160}, [2]float64{0, 51.5}, "(ESRI:"},
		{"4121", "9000", [2]float64{24, 38}, [2]float64{24.001703505, 38.002594873}, `accurate to 1 m; no datum shift is known from "World Geodetic`},
		{"9000", "+proj=longlat +ellps=GRS80 +towgs84=-199.87,74.79,246.62", [2]float64{24.001703505, 38.002594873}, [2]float64{24, 38}, "TOWGS84"},
		{"3857", "32633", [2]float64{1600000.0, 6000000.0}, [2]float64{452650.897, 5244661.803}, ""},
		{withShift(27700, "375,-111,431"), "27700", [2]float64{530000, 180000}, [2]float64{530000, 180000}, ""},
		{"27700", "+proj=longlat +ellps=GRS80", [2]float64{530000, 180000}, [2]float64{-0.12835394, 51.503990828}, "accurate to 2 m; no datum shift"},
		{"4326", "+proj=longlat +datum=WGS84 +pm=180", [2]float64{-170, 10}, [2]float64{10, 10}, "TOWGS84"},
		{siteGrid, "4326", [2]float64{530000, 180000}, [2]float64{-0.12835394, 51.503990828}, "TOWGS84"},
	} {
		transform := transformOf(c.from, c.to)
		got := transform.Point(sdo.Point{X: c.p[0], Y: c.p[1]})
		if !(math.Hypot(got.X-c.want[0], got.Y-c.want[1])*transform.to.Unit() < 0.01) {
			t.Errorf("%.20s to %s: %v, want %v", c.from, c.to, got, c.want)
		}
		if note := transform.Note(); !strings.Contains(note, c.note) || c.note == "" && note != "" {
			t.Errorf("%.20s to %s: note %q, want %q", c.from, c.to, note, c.note)
		}
	}
}

// The point is the example in EPSG's guidance note 7-2.
func TestBelgianCone(t *testing.T) {
	transform := transformOf("4313", "31300")
	p := transform.Point(sdo.Point{X: 5 + 48.0/60 + 26.533/3600, Y: 50 + 40.0/60 + 46.461/3600})
	if !(math.Hypot(p.X-251763.20, p.Y-153034.13) < 0.03) || !strings.Contains(transform.Note(), "760 m") {
		t.Errorf("%v, with the note %q", p, transform.Note())
	}
}

func TestAccuracyIsClaimedOnlyInTheArea(t *testing.T) {
	transform := transformOf("4326", "27700")
	for _, c := range []struct {
		lon     float64
		outside bool
	}{{-1, false}, {9, true}} {
		transform.Point(sdo.Point{X: c.lon, Y: 52})
		if note := transform.Note(); strings.Contains(note, "outside") != c.outside {
			t.Errorf("after %v°: %q", c.lon, note)
		}
	}
}

func TestMissingGridOnAPartOfTheWay(t *testing.T) {
	_, err := NewTransform(must(Parse("+proj=longlat +ellps=bessel +nadgrids=absent.gsb")), lookup(9000))
	if err == nil || !strings.Contains(err.Error(), "absent.gsb") {
		t.Error(err)
	}
}

func TestTransformRefuses(t *testing.T) {
	for from, want := range map[string]string{vanDerGrinten: "Van_der_Grinten_I", "27200": "New Zealand Map Grid", "4978": "neither", `LOCAL_CS["drawing"]`: "drawing",
		strings.Replace(siteGrid, `UNIT["metre"`, `PARAMETER["tilt",3],UNIT["metre"`, 1):                           "tilt = 3",
		strings.Replace(siteGrid, `UNIT["metre"`, `PARAMETER["longitude_of_center",3],UNIT["metre"`, 1):            "longitude_of_center = 3",
		strings.Replace(siteGrid, `"metre",1]`, `"metre",1],EXTENSION["PROJ4","+proj=igh"]`, 1):                    "igh",
		strings.Replace(siteGrid, ",0.842,-20.489", "", 1):                                                         "5 numbers",
		strings.Replace(must(Parse(siteGrid)).PROJJSON(), "Scale difference", "Ordinate 1 of evaluation point", 1): "datum shift",
		withShift(32633, "1,2,3"): "and yet", "ESRI:54002": "sphere", "ESRI:54001": "+R=6378137", "32662": "+R=6378137",
	} {
		c := must(Parse(from))
		if _, err := NewTransform(c, lookup(wgs84)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", from, err)
		}
		if same, err := NewTransform(c, c); err != nil || !same.Identity() {
			t.Errorf("%s to itself: %v", from, err)
		}
	}
	for _, c := range [][3]string{
		{"3857", "POINT(10 95)", "not a place"},
		{"32633", "LINESTRING(15 0,105 0)", "outside"},
		{"3035", "POLYGON((-180 -90,180 -90,180 90,-180 90,-180 -90))", "more of the Earth"},
	} {
		g := must(sdo.ParseWKT(c[1]))
		if err := transformOf("4326", c[0]).Densified(&g, &g); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s to %s: %v", c[1], c[0], err)
		}
	}
}

// The rim of a world map, with the poles, must lead back to where it came from.
func TestWorldMapsInvertAtTheirRim(t *testing.T) {
	for _, name := range strings.Fields("robin moll wintri mill gall natearth eck1 eck2 eck3 eck4 eck5 eck6 eqearth sinu") {
		forward, inverse := transformOf("4326", "+proj="+name), transformOf("+proj="+name, "4326")
		for lat := -90.0; lat <= 90; lat += 2.5 {
			for _, lon := range []float64{-180, -179.9, 0, 33, 180} {
				p := inverse.Point(forward.Point(sdo.Point{X: lon, Y: lat}))
				if !(math.Hypot((p.X-lon)*math.Cos(lat*degree), (p.Y-lat)*(math.Cos(lat*degree)+0.01)) < 1e-7) {
					t.Errorf("%s: (%v %v) comes back as %v", name, lon, lat, p)
				}
			}
		}
		if p := inverse.Point(sdo.Point{X: 2.1e7, Y: 5e6}); !math.IsNaN(p.X) {
			t.Errorf("%s has %v off the map", name, p)
		}
	}
}

func TestNullShiftChangesNothing(t *testing.T) {
	p := sdo.Point{X: -73.123456789, Y: 40.7}
	if !transformOf("4258", "4326").Identity() || transformOf("4269", "4326").Point(p) != p {
		t.Error("coordinates were rounded")
	}
}

func holds(g *sdo.Geometry, p sdo.Point) (inside bool) {
	for _, path := range g.Paths() {
		inside = inside != surrounds(path, p)
	}
	return inside
}

// A point must be in a polygon's image just when it was in the polygon, and in the image of its box.
func TestImagesKeepTheirInside(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		from, to, wkt string
		polygons      int
	}{
		{"4326", "27700", "POLYGON((-6 50,2 50,2 58,-6 58,-6 50))", 1},
		{"32660", "4326", "POLYGON((6e5 5e6,9e5 5e6,9e5 52e5,6e5 52e5,6e5 5e6),(7e5 505e4,8e5 505e4,8e5 51e5,7e5 505e4),(61e4 501e4,65e4 501e4,65e4 51e5,61e4 501e4))", 2},
		{"32660", "3857", "MULTIPOLYGON(((6e5 5e6,6e5 53e5,9e5 53e5,9e5 52e5,65e4 52e5,65e4 51e5,9e5 51e5,9e5 5e6,6e5 5e6)),((0 0,9 0,9 9,0 0)))", 4},
		{"3031", "4326", "POLYGON((-1e5 -1e5,1e5 -1e5,1e5 1e5,-1e5 1e5,-1e5 -1e5))", 1},
		{"3031", "4326", "POLYGON((0 -1e5,-1e5 0,0 1e5,1e5 0,0 -1e5),(-2e4 -2e4,2e4 -2e4,2e4 2e4,-2e4 2e4,-2e4 -2e4))", 1},
		{"3031", "4326", "POLYGON((0 0,1e5 0,1e5 1e5,0 0))", 1},
		{"3031", "4326", "POLYGON((0 -1e5,1e5 0,0 1e5,0 -1e5))", 1},
		{"3413", "3857", "POLYGON((-1e5 -1e5,-1e5 1e5,1e5 1e5,1e5 -1e5,-1e5 -1e5))", 1},
		{"3413", "8857", "POLYGON((-1e5 -1e5,-1e5 1e5,1e5 1e5,1e5 -1e5,-1e5 -1e5))", 1},
		{"4326", "3857", "POLYGON((-180 -90,180 -90,180 90,-180 90,-180 -90))", 1},
		{"4326", "3857", "POLYGON((170 0,190 0,190 10,170 10,170 0))", 2},
		{"4326", "3857", "POLYGON((180 0,190 0,190 10,180 10,180 0))", 1},
		{"4326", "3832", "POLYGON((-180 -60,180 -60,180 60,-180 60,-180 -60))", 2},
		{"4326", "3857", "POLYGON((170 0,190 0,190 5,180 5,180 10,170 10,170 0),(180 1,181 1,181 2,180 2,180 1))", 2},
		{"4326", "3031", "POLYGON((-180 -90,180 -90,180 -80,-180 -80,-180 -90))", 1},
		{"4326", "5070", "POLYGON((80 40,90 40,90 50,80 50,80 40))", 2},
		{"4267", "4326", "POLYGON((-125 20,-60 20,-60 60,-125 60,-125 20))", 1},
		{"2065", "4326", "POLYGON((1e6 7e5,11e5 7e5,11e5 8e5,1e6 7e5))", 1},
	} {
		transform, g := transformOf(c.from, c.to), must(sdo.ParseWKT(c.wkt))
		var image sdo.Geometry
		if err := cmp.Or(transform.Densified(&image, &g), image.CheckFinite()); err != nil {
			t.Errorf("%s: %v", c.wkt, err)
			continue
		}
		polygons := 0
		for kind := range image.Paths() {
			if kind == sdo.KindPolygon {
				polygons++
			}
		}
		if polygons != c.polygons {
			t.Errorf("%s in %s has %d polygons, want %d", c.wkt, c.to, polygons, c.polygons)
		}
		b := g.Box()
		if c.polygons == 4 {
			b.MinX, b.MinY = 6e5, 5e6
		}
		box := transform.Box(b)
		for range 40 {
			p := sdo.Point{X: b.MinX + r.Float64()*(b.MaxX-b.MinX), Y: b.MinY + r.Float64()*(b.MaxY-b.MinY)}
			if q := transform.Point(p); holds(&image, q) != holds(&g, p) || !box.Holds(q) {
				t.Errorf("%s in %s: %v went to %v; box %v", c.wkt, c.to, p, q, box)
				break
			}
		}
	}
}

func TestDensifiedEdgesStayClose(t *testing.T) {
	for _, c := range [][3]string{
		{"4326", "32633", "LINESTRING ZM(13 -2 0 0,17 2 10 20)"},
		{"3857", "4326", "LINESTRING ZM(0 8e6 0 0,3e5 83e5 10 20)"},
		{"3031", "4326", "LINESTRING ZM(-500 10 0 0,500 10 10 20)"},
		{"27700", "3035", "LINESTRING ZM(1e5 1e5 0 0,5e5 6e5 10 20)"},
	} {
		g, image := must(sdo.ParseWKT(c[2])), sdo.Geometry{}
		if err := transformOf(c[0], c[1]).Densified(&image, &g); err != nil {
			t.Fatal(err)
		}
		back, a, b := transformOf(c[1], c[0]), g.XY[0], g.XY[1]
		for i := 1; i < len(image.XY); i++ {
			p := back.Point(between(image.XY[i-1], image.XY[i], 0.5))
			off := math.Abs((b.X-a.X)*(p.Y-a.Y)-(b.Y-a.Y)*(p.X-a.X)) / math.Hypot(b.X-a.X, b.Y-a.Y) * back.to.Unit()
			if off > 0.025 || image.Z[i] <= image.Z[i-1] || image.M[i] != 2*image.Z[i] {
				t.Fatalf("%s in %s: vertex %d is %g m off, with Z %g and M %g", c[2], c[1], i, off, image.Z[i], image.M[i])
			}
		}
	}
}

func TestDensifiedKeepsTheTree(t *testing.T) {
	g := must(sdo.ParseWKT("GEOMETRYCOLLECTION(POINT(0 0),POLYGON EMPTY,LINESTRING(179 0,181 0),MULTILINESTRING((179 0,181 0),(0 0,0 0)))"))
	if err := transformOf("4326", "3857").Densified(&g, &g); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, e := range g.Elements {
		got = append(got, e.Kind.String()[:5]+string(rune('0'+e.N)))
	}
	if want := "Geome4 Point1 Polyg0 Multi2 LineS2 LineS2 Multi3 LineS2 LineS2 LineS2"; strings.Join(got, " ") != want {
		t.Errorf("%v, want %s", got, want)
	}
}

func BenchmarkPoints(b *testing.B) {
	for _, pair := range [][2]string{{"4326", "3857"}, {"4326", "32630"}, {"32630", "4326"}, {"4326", "27700"}, {"2154", "4326"}} {
		b.Run(pair[0]+" to "+pair[1], func(b *testing.B) {
			transform, p := transformOf(pair[0], pair[1]), transformOf("4326", pair[0]).Point(sdo.Point{X: -1, Y: 51})
			for b.Loop() {
				transform.Point(p)
			}
		})
	}
}
