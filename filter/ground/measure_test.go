package ground

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"cartouche/crs"
	"cartouche/sdo"
)

// The same edges, cut into very short geodesics, must measure the same.
func TestLengthAndAreaAgainstGeodesics(t *testing.T) {
	for _, c := range scenes {
		s, r := spaceOf(c.system), rand.New(rand.NewPCG(11, 12))
		for checked := 0; checked < 3**rounds; {
			g := &c.pair(r, s, 3)[0].geometry
			if g.Kind() != sdo.KindPolygon {
				continue
			}
			checked++
			ring, length := []sdo.Point{s.lonLat(g.XY[0])}, 0.0
			for i := range 3 {
				e := edgeOf(g.XY, i)
				for step, steps := 1.0, math.Ceil(1+e.size()/s.radian*4000); step <= steps; step++ {
					p, q := ring[len(ring)-1], s.lonLat(e.at(step/steps))
					ring, length = append(ring, q), length+s.earth.Distance(p.X, p.Y, q.X, q.Y)
				}
			}
			if got := s.Length(g); !(math.Abs(got-length) < 1e-7*length+1e-6) {
				t.Errorf("%s: %v is %f long, want %f", c.name, g, got, length)
			}
			// What the short geodesics miss is a sliver of under 0.1 m along the outline.
			if got, want := s.Area(g), math.Abs(s.earth.Area(ring)); !(math.Abs(got-want) < min(0.1, 1e-4*length)*length+1e-3*float64(len(ring)+100)) {
				t.Errorf("%s: %v has area %f, want %f", c.name, g, got, want)
			}
		}
	}
}

func TestKnownMeasures(t *testing.T) {
	const earth, equator = 510065621724088.4, 2 * math.Pi * 6378137
	for _, c := range []struct {
		system, wkt  string
		length, area float64 // negative if not checked
	}{
		{"", "POLYGON((0 0,3 0,3 4,0 4,0 0),(1 1,2 1,2 2,1 2,1 1))", 18, 11},
		{"", "GEOMETRYCOLLECTION(POINT(1 1),LINESTRING(0 0,3 4),POLYGON EMPTY)", 5, 0},
		{"4326", "LINESTRING(-180 0,180 0)", equator, 0},
		{"4326", "POLYGON((-180 -90,180 -90,180 90,-180 90,-180 -90))", 2 * 20003931.4586, earth},
		{"4326", "POLYGON((0 -90,360 -90,360 0,0 0,0 -90))", -1, earth / 2},
		{"6933", "POLYGON((0 6e6,1e5 6e6,1e5 6.1e6,0 6.1e6,0 6e6))", -1, 1e10}, // equal-area projections
		{"3035", "POLYGON((4e6 3e6,4000010 3e6,4000010 3000010,4e6 3000010,4e6 3e6))", -1, 100},
		{"6932", "POLYGON((-1e6 -1e6,1e6 -1e6,1e6 1e6,-1e6 1e6,-1e6 -1e6))", -1, 4e12},
	} {
		s, g := spaceOf(c.system), must(sdo.ParseWKT(c.wkt))
		for _, pair := range [][2]float64{{s.Length(&g), c.length}, {s.Area(&g), c.area}} {
			if got, want := pair[0], pair[1]; want >= 0 && !(math.Abs(got-want) <= 1e-8*want) {
				t.Errorf("%s in %q: %v, want %v", c.wkt, c.system, got, want)
			}
		}
	}
}

func TestParseDistance(t *testing.T) {
	earth, plane := spaceOf("3857"), spaceOf("")
	for text, want := range map[string]float64{"500m": 500, " 2 KM ": 2000, "3mi": 4828.032, "100ft": 30.48, "1e3m": 1000, "0m": 0} {
		if got, err := earth.ParseDistance(text); err != nil || math.Abs(got-want) > 1e-9 {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{"500": "500m", "-1m": "not a distance", "5 parsecs": "not a distance", "": "not a distance", "inf": "not a distance", "1e308km": "not a distance"} {
		if _, err := earth.ParseDistance(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
	if got, err := plane.ParseDistance("2.5"); got != 2.5 || err != nil {
		t.Errorf("a bare number in the plane: %v, %v", got, err)
	}
	if _, err := plane.ParseDistance("2m"); err == nil {
		t.Error("metres were accepted without a coordinate system")
	}
}

func TestSpaceNeedsAWayToTheGround(t *testing.T) {
	for _, system := range []string{`LOCAL_CS["site",UNIT["metre",1]]`, "EPSG:27200"} {
		if _, err := NewSpace(must(crs.Parse(system))); err == nil {
			t.Errorf("%s was accepted", system)
		}
	}
}
