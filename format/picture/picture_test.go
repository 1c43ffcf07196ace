package picture

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"image"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/index"
	"cartouche/internal/testenv"
	"cartouche/sdo"
)

var fields = []sdo.Field{{Name: "label"}, {Name: "v", Type: sdo.Real}, {Name: sdo.GeometryField, Type: sdo.Shape}}

func batchOf(wkts ...string) *sdo.Batch {
	rows := sdo.NewBatch(fields)
	for i, wkt := range wkts {
		rows.Columns[0].AppendString(fmt.Sprint("row ", i))
		rows.Columns[1].AppendReal(float64(i))
		rows.Columns[2].Shapes.Append(new(testenv.Must(sdo.ParseWKT(wkt))))
	}
	return rows
}

func draw(t testing.TB, f *format.Format, system string, batches ...*sdo.Batch) []byte {
	t.Helper()
	var out bytes.Buffer
	w := testenv.Must(f.NewWriter(&out, sdo.Schema{Fields: fields, CRS: system}, format.WriteOptions{}))
	for _, rows := range batches {
		if err := w.Write(rows); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// texts returns the text of an SVG, which must be well-formed and have only our elements.
func texts(t *testing.T, svg []byte) (all []string) {
	t.Helper()
	for d := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := d.Token()
		if err == io.EOF {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		if e, ok := token.(xml.StartElement); ok && !slices.Contains([]string{"svg", "g", "path", "text"}, e.Name.Local) {
			t.Errorf("it has an element %s", e.Name.Local)
		} else if text, ok := token.(xml.CharData); ok {
			all = append(all, string(text))
		}
	}
}

func TestPixels(t *testing.T) {
	// The point comes first but is drawn last, and the hole winds as its shell does.
	rows := batchOf("POINT (15 53)", "POLYGON ((0 0,100 0,100 100,0 100,0 0),(30 30,70 30,70 70,30 70,30 30))", "LINESTRING (35 35,65 65)")
	o := Options{Width: 800, Height: 600, Color: "label", Window: sdo.Box{MinX: 5, MinY: 5, MaxX: 95, MaxY: 95}.Geometry()}
	pixels := testenv.Must(png.Decode(bytes.NewReader(draw(t, PNG(t.Context(), o), "", rows))))
	if pixels.Bounds() != image.Rect(0, 0, 800, 600) {
		t.Fatal(pixels.Bounds())
	}
	box := sdo.Box{MaxX: 100, MaxY: 100}
	p := layOut(o, extent{box, box}, nil, []entry{{label: "row 0 (1)"}})
	for at, want := range map[sdo.Point]colour{
		{X: 15, Y: 53}: categoryColours[0], {X: 85, Y: 53}: groundColour.towards(categoryColours[1], areaOpacity),
		{X: 36, Y: 63}: groundColour, {X: 53, Y: 53}: categoryColours[2], {X: 5, Y: 53}: windowColour,
	} {
		placed := p.place(at)
		r, g, b, _ := pixels.At(int(placed.X), int(placed.Y)).RGBA()
		if w := want.rgba(); math.Hypot(math.Hypot(float64(r>>8)-float64(w.R), float64(g>>8)-float64(w.G)), float64(b>>8)-float64(w.B)) > 25 {
			t.Errorf("at %v: %02x%02x%02x, want %06x", at, r>>8, g>>8, b>>8, want)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	rows := batchOf("POINT (1 2)")
	rows.Columns[0] = sdo.Column{}
	rows.Columns[0].AppendString("<b>&\"\x01\xff%d")
	all := texts(t, draw(t, SVG(t.Context(), Options{Title: "</text><script>", Color: "label"}), "", rows))
	for _, want := range []string{"</text><script>", "<b>&\" \ufffd%d (1)"} {
		if !slices.Contains(all, want) {
			t.Errorf("%q is not among %q", want, all)
		}
	}
}

func TestOddExtents(t *testing.T) {
	tiling := &index.Tiling{X: index.Unbounded(0), Y: index.Unbounded(0)}
	for _, wkts := range [][]string{{}, {"POINT EMPTY"}, {"POINT (0 0)"}, {"POINT (0 90)"}, {"LINESTRING (0 5,9 5)"}, {"LINESTRING (5 0,5 9)"},
		{"POINT (1 1)", "POINT (1.0000000000000002 1)"}, {"LINESTRING (-1.7e308 -1.7e308,1.7e308 1.7e308)"}, {"LINESTRING (0 0,1e-300 1e-300)"},
		{"GEOMETRYCOLLECTION (POINT (1 1),POLYGON ((0 0,2 2,2 0,0 2,0 0)))"}} {
		for _, system := range []string{"", "EPSG:4326", "EPSG:3857"} {
			o := Options{Color: "v", Tiling: tiling, ChooseLevel: true}
			if svg := string(draw(t, SVG(t.Context(), o), system, batchOf(wkts...))); strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
				t.Errorf("%q in %q:\n%s", wkts, system, svg)
			}
			o.Width, o.Height = MinSize, MinSize
			testenv.Must(png.Decode(bytes.NewReader(draw(t, PNG(t.Context(), o), system, batchOf(wkts...)))))
		}
	}
}

func TestScale(t *testing.T) {
	// A kilometre on the ground at 60° north, in degrees and in Web Mercator.
	for system, b := range map[string]sdo.Box{"EPSG:4326": {MinY: 60, MaxX: 1 / 55.8, MaxY: 60}, "EPSG:3857": {MinY: 8399738, MaxX: 1995, MaxY: 8399738}} {
		p := layOut(Options{}, extent{b, b}, testenv.Must(crs.Parse(system)), nil)
		if label, length := p.scaleBar(); label != "100 m" || math.Abs(length/(b.MaxX*p.scale.X)-0.1) > 0.001 {
			t.Errorf("%s: %s is %v of a kilometre", system, label, length/(b.MaxX*p.scale.X))
		}
		if want := map[bool]float64{true: 0.5, false: 1}[p.degrees]; math.Abs(p.scale.X/p.scale.Y-want) > 1e-6 {
			t.Errorf("%s: the aspect is %v", system, p.scale.X/p.scale.Y)
		}
	}
}

func TestAcross180(t *testing.T) {
	all := texts(t, draw(t, SVG(t.Context(), Options{}), "EPSG:4326", batchOf("POINT (178 -17)", "POINT (-178 -16)")))
	if !slices.Contains(all, "179°") || !slices.Contains(all, "-179°") {
		t.Errorf("the grid is %q", all)
	}
}

func scatter(n int) *sdo.Batch {
	rows, random := sdo.NewBatch(fields), rand.New(rand.NewPCG(1, 2))
	for i := range n {
		rows.Columns[0].AppendString(fmt.Sprint(i))
		rows.Columns[1].AppendReal(float64(i))
		rows.Columns[2].Shapes.AppendPoint(sdo.Point{X: float64(random.IntN(30)), Y: float64(random.IntN(30))})
	}
	return rows
}

func TestCrowdsCostLittle(t *testing.T) {
	rows := scatter(50_000)
	var svg []byte
	allocations := testing.AllocsPerRun(1, func() { svg = draw(t, SVG(t.Context(), Options{Color: "v"}), "", rows) })
	if len(svg) > 200_000 || allocations > 10_000 {
		t.Errorf("%d bytes and %v allocations for points in 900 places", len(svg), allocations)
	}
	if all := texts(t, draw(t, SVG(t.Context(), Options{Color: "label"}), "", rows)); !slices.Contains(all, "other (49990)") {
		t.Errorf("the legend is in %q", all)
	}
}

func BenchmarkPoints(b *testing.B) {
	rows := scatter(4000)
	for b.Loop() {
		draw(b, PNG(b.Context(), Options{Color: "v"}), "", slices.Repeat([]*sdo.Batch{rows}, 500)...)
	}
}

func Example() {
	schema := sdo.Schema{Fields: []sdo.Field{{Name: sdo.GeometryField, Type: sdo.Shape}}, CRS: "EPSG:4326"}
	rows := sdo.NewBatch(schema.Fields)
	rows.Columns[0].Shapes.AppendPoint(sdo.Point{X: 4.9, Y: 52.37})

	var file bytes.Buffer
	w, _ := PNG(context.Background(), Options{Title: "Amsterdam", Width: 640, Height: 480}).NewWriter(&file, schema, format.WriteOptions{})
	fmt.Println(w.Write(rows), w.Close())
	config, _ := png.DecodeConfig(&file)
	fmt.Println(config.Width, config.Height)
	// Output:
	// <nil> <nil>
	// 640 480
}
