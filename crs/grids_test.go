package crs

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/sdo"
)

// installedGrid finds one of the grids that come with PROJ on Debian.
func installedGrid(t *testing.T, name string) string {
	command := exec.Command(testenv.Tool(t, "projinfo"), "--searchpaths")
	command.Env = []string{}
	folders := must(command.Output())
	for folder := range strings.Lines(string(folders)) {
		path := filepath.Join(strings.TrimSpace(folder), name)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatal("PROJ has no grid " + name)
	}
	t.Skip("PROJ has no grid " + name)
	return ""
}

// byPROJ shifts points in degrees with a grid file.
func byPROJ(t *testing.T, grid string, points []sdo.Point, inverse bool) (shifted []sdo.Point) {
	command := exec.Command(testenv.Tool(t, "cct"), "-d", "11", "-z", "0", "-t", "0", "+proj=hgridshift", "+grids="+grid)
	if inverse {
		command.Args = append(command.Args, "+inv")
	}
	var input strings.Builder
	for _, p := range points {
		fmt.Fprintln(&input, p.X, p.Y)
	}
	command.Stdin = strings.NewReader(input.String())
	for line := range strings.Lines(string(must(command.Output()))) {
		fields := strings.Fields(line)
		shifted = append(shifted, sdo.Point{X: number(fields[0]), Y: number(fields[1])})
	}
	return shifted
}

func TestGridsAgainstPROJ(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for _, c := range []struct {
		file, from, to string
		area           sdo.Box
		tiff, options  string
	}{
		{"BETA2007.gsb", "4314", "4258", sdo.Box{MinX: 7, MinY: 48, MaxX: 9, MaxY: 50}, "", ""},
		{"ntf_r93.gsb", "4275", "4326", sdo.Box{MinX: -1, MinY: 44, MaxX: 5, MaxY: 49}, "", ""},
		{"nzgd2kgrid0005.gsb", "4272", "4167", sdo.Box{MinX: 168, MinY: -45, MaxX: 176, MaxY: -37}, "", ""},
		{"BETA2007.gsb", "+proj=longlat +ellps=bessel +nadgrids=@none.gsb,BETA2007.gsb", "4326", sdo.Box{MinX: 7, MinY: 48, MaxX: 14, MaxY: 54}, "", ""},
		{"BETA2007.gsb", "4314", "4258", sdo.Box{MinX: 7, MinY: 48, MaxX: 9, MaxY: 50}, "de_adv_BETA2007.tif", "-co COMPRESS=LZW -co ENDIANNESS=BIG"},
		{"ntf_r93.gsb", "4275", "4171", sdo.Box{MinX: -1, MinY: 44, MaxX: 5, MaxY: 49}, "fr_ign_ntf_r93.tif",
			"-co COMPRESS=DEFLATE -co PREDICTOR=3 -co TILED=YES -co BLOCKXSIZE=48 -co BLOCKYSIZE=32 -co INTERLEAVE=BAND -mo AREA_OR_POINT=Point"},
		{"ntf_r93.gsb", "4275", "4171", sdo.Box{MinX: -1, MinY: 44, MaxX: 5, MaxY: 49}, "fr_ign_ntf_r93.tif",
			"-b 1 -b 2 -ot Int16 -scale -8 8 -32000 32000 -a_scale 0.00025 -co COMPRESS=DEFLATE -co PREDICTOR=2"},
	} {
		grid := installedGrid(t, c.file)
		folder := filepath.Dir(grid)
		if c.tiff != "" {
			folder = t.TempDir()
			must(exec.Command(testenv.Tool(t, "gdal_translate"), append(strings.Fields(c.options), grid, filepath.Join(folder, c.tiff))...).Output())
		}
		points := make([]sdo.Point, 50)
		for i := range points {
			points[i] = sdo.Point{X: c.area.MinX + r.Float64()*(c.area.MaxX-c.area.MinX), Y: c.area.MinY + r.Float64()*(c.area.MaxY-c.area.MinY)}
		}
		for _, inverse := range []bool{false, true} {
			t.Setenv("PROJ_DATA", filepath.Dir(grid))
			want := byPROJ(t, grid, points, inverse)
			t.Setenv("PROJ_DATA", "missing"+string(filepath.ListSeparator)+folder)
			transform := transformOf(c.from, c.to)
			if inverse {
				transform = transformOf(c.to, c.from)
			}
			box := transform.Box(c.area)
			for i, p := range points {
				if got := transform.Point(p); !(math.Hypot(got.X-want[i].X, got.Y-want[i].Y) < 6e-8) || !box.Holds(got) {
					t.Fatalf("%s %s: %v went to %v, want %v in %v", c.file, c.options, p, got, want[i], box)
				}
			}
			if note := transform.Note(); !strings.Contains(note, "by the grid") || strings.Contains(note, "PROJ_DATA") {
				t.Errorf("%s: %s", c.file, note)
			}
		}
	}
}

func TestOffAGridTheHelmertShiftServes(t *testing.T) {
	p := sdo.Point{X: 9, Y: 42} // on Corsica
	want := transformOf("4275", "4326").Point(p)
	t.Setenv("PROJ_DATA", filepath.Dir(installedGrid(t, "ntf_r93.gsb")))
	transform := transformOf("4275", "4326")
	transform.Point(sdo.Point{X: 2, Y: 47})
	if got := transform.Point(sdo.Point{X: 20, Y: 42}); !finite(got.X) || !strings.Contains(transform.Note(), "ntf_r93.gsb, accurate to 1 m; elsewhere") {
		t.Errorf("%v: %s", got, transform.Note())
	}
	if got := transform.Point(p); math.Hypot(got.X-want.X, got.Y-want.Y) > 1e-3 {
		t.Errorf("%v, want about %v", got, want)
	}
}

func TestMissingGridsAreNamed(t *testing.T) {
	for _, c := range []struct {
		from, to string
		p        sdo.Point
		want     string
	}{
		{"27700", "25831", sdo.Point{X: 530000, Y: 180000}, "uk_os_OSTN15_NTv2_OSGBtoETRS.tif in the folder that PROJ_DATA names, it would be accurate to 0.03 m"},
		{"4267", "4269", sdo.Point{X: -100, Y: 40}, "conus.tif"},
		{"4267", "4326", sdo.Point{X: -100, Y: 55}, "ca_nrc_"},
	} {
		transform := transformOf(c.from, c.to)
		if transform.Point(c.p); !strings.Contains(transform.Note(), c.want) {
			t.Errorf("%s to %s: %s", c.from, c.to, transform.Note())
		}
	}
	if _, err := NewTransform(must(Parse("+proj=longlat +ellps=bessel +nadgrids=mine.gsb")), lookup(wgs84)); err == nil || !strings.Contains(err.Error(), "mine.gsb") {
		t.Error(err)
	}
}

func TestADamagedGridIsAnError(t *testing.T) {
	whole, folder := must(os.ReadFile(installedGrid(t, "BETA2007.gsb"))), t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "beta2007.GSB"), whole[:len(whole)/2], 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PROJ_DATA", folder)
	g := sdo.NewPoint(8, 49)
	if err := transformOf("4314", "4258").Geometry(&g, &g); err == nil || !strings.Contains(err.Error(), "beta2007.GSB: it is cut short") {
		t.Error(err)
	}
}
