package geodesic

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/sdo"
)

var wgs84 = New(6378137, 1/298.257223563)

// problems mixes points anywhere, close together, nearly antipodal, and on the poles and equator.
func problems() (all [][4]float64) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		p := [4]float64{r.Float64()*360 - 180, r.Float64()*178 - 89, r.Float64()*360 - 180, r.Float64()*178 - 89}
		x, y := math.Pow(10, -8*r.Float64()), -math.Pow(10, -8*r.Float64())
		switch i % 5 {
		case 1:
			p[2], p[3] = p[0]+x, p[1]+y
		case 2:
			p[2], p[3] = p[0]+180-x, y-p[1]
		case 3:
			p[1], p[2], p[3] = 0, p[0]+180-x, 0
		case 4:
			for j := range p {
				p[j] = 30 * math.Round(p[j]/30)
			}
		}
		all = append(all, p)
	}
	return all
}

func TestInverseAgainstPROJ(t *testing.T) {
	var input strings.Builder
	all := problems()
	for _, p := range all {
		fmt.Fprintf(&input, "%.14f %.14f %.14f %.14f\n", p[1], p[0], p[3], p[2])
	}
	command := exec.Command(testenv.Tool(t, "geod"), "+ellps=WGS84", "-I", "-f", "%.9f", "-F", "%.7f")
	command.Stdin = strings.NewReader(input.String())
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	answers := strings.NewReader(string(output))
	for _, p := range all {
		var azimuth, want float64
		if _, err := fmt.Fscan(answers, &azimuth, &azimuth, &want); err != nil {
			t.Fatal(err)
		}
		if got := wgs84.Distance(p[0], p[1], p[2], p[3]); !(math.Abs(got-want) < 1e-6) {
			t.Errorf("%v: %.7f, want %.7f", p, got, want)
		}
	}
}

func TestDirectUndoesInverse(t *testing.T) {
	for _, p := range problems() {
		distance, azimuth, _ := wgs84.Inverse(p[0], p[1], p[2], p[3])
		lon, lat, _ := wgs84.Direct(p[0], p[1], azimuth, distance)
		if miss := wgs84.Distance(lon, lat, p[2], p[3]); !(miss < 1e-6) {
			t.Errorf("%v is missed by %g m", p, miss)
		}
	}
}

// The areas are pyproj's.
func TestArea(t *testing.T) {
	for _, c := range []struct {
		ring string
		want float64
	}{
		{"0 0,90 0,0 90,0 0", 63758202715511.05},
		{"5 52,5 52.001,5.001 52,5 52", -3820.81},
		{"170 -10,-170 -20,-175 30,170 -10", 6008576441664.40},
		{"0 -70,120 -65,-120 -80,0 -70", -5314487292055.62},
		{"0 80,180 80,90 60,0 80", -3835803012235.09},
		{"0 -80,90 -60,180 -70,0 -80", -5779989838634.23},
	} {
		g, err := sdo.ParseWKT("LINESTRING(" + c.ring + ")")
		if got := wgs84.Area(g.XY); err != nil || math.Abs(got-c.want) > 0.5 {
			t.Errorf("%s: %f, want %f (%v)", c.ring, got, c.want, err)
		}
	}
}

func Example() {
	earth := New(6378137, 1/298.257223563)
	distance, azimuth, _ := earth.Inverse(0, 0, 90, 0)
	fmt.Printf("%.3f m at %.0f°\n", distance, azimuth)
	// Output: 10018754.171 m at 90°
}
