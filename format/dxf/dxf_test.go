package dxf

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/format"
	"cartouche/format/geopackage"
	"cartouche/format/internal/gistest"
	"cartouche/internal/planar"
	"cartouche/sdo"
)

// drawingOf writes a file from codes and values with spaces between them. A tilde is a space.
func drawingOf(t testing.TB, header, blocks, entities string) string {
	text := "0 SECTION 2 HEADER " + header + " 0 ENDSEC 0 SECTION 2 BLOCKS " + blocks + " 0 ENDSEC 0 SECTION 2 ENTITIES " + entities + " 0 ENDSEC 0 EOF"
	return gistest.File(t, "a.dxf", strings.ReplaceAll(strings.Join(strings.Fields(text), "\r\n"), "~", " ")+"\r\n")
}

const square = "92 2 72 0 73 1 93 4 10 0 20 0 10 10 20 0 10 10 20 10 10 0 20 10 97 0"

var curves = []struct {
	entity       string
	length, area float64
}{
	{"0 CIRCLE 10 5 20 5 40 2", 4 * math.Pi, 4 * math.Pi},
	{"0 ARC 10 1 20 0 40 1 50 270 51 90 210 0 220 0 230 -1", math.Pi, -math.Pi / 2},
	{"0 LWPOLYLINE 90 2 70 1 10 0 20 0 42 1 10 2 20 0", math.Pi + 2, math.Pi / 2},
	{"0 POLYLINE 66 1 70 0 0 VERTEX 10 0 20 0 42 -0.41421356237 0 VERTEX 10 1 20 1 0 SEQEND", math.Pi / 2, 0.5 - math.Pi/4},
	{"0 ELLIPSE 10 0 20 0 11 0 21 2 40 0.5 41 0 42 6.283185307179586", 9.68845, 2 * math.Pi},
	{"0 SPLINE 70 4 71 2 72 6 73 3 40 0 40 0 40 0 40 1 40 1 40 1 41 1 41 0.70710678118 41 1 10 1 20 0 10 1 20 1 10 0 20 1", math.Pi / 2, math.Pi/4 - 0.5},
	{"0 HATCH 10 0 20 0 2 SOLID 70 1 71 0 91 2 " + square + " 92 0 93 2 72 1 10 6 20 5 11 4 21 5 72 2 10 5 20 5 40 1 50 180 51 360 73 0 97 0 75 0 76 1 98 1 10 3 20 3",
		42 + math.Pi, 100 - math.Pi/2},
}

func TestCurves(t *testing.T) {
	for _, c := range curves {
		l := gistest.Read(t, Format, drawingOf(t, "", "", c.entity), "")
		g, length, area := l.Columns[l.Geometry()].Shapes.At(0), 0.0, 0.0
		for _, path := range g.Paths() {
			area += planar.RingArea(path)
			for i, p := range path[1:] {
				length += math.Hypot(p.X-path[i].X, p.Y-path[i].Y)
			}
		}
		if math.Abs(length/c.length-1) > 1e-3 || math.Abs(area/c.area-1) > 5e-3 {
			t.Errorf("%s: length %v and area %v, want %v and %v", c.entity, length, area, c.length, c.area)
		}
		gistest.Says(t, l.Notices, "curves")
	}
	fit := gistest.Read(t, Format, drawingOf(t, "", "", "0 SPLINE 71 3 11 0 21 0 11 3 21 4 11 6 21 0"), "")
	gistest.Says(t, fit.Rows("geometry"), "(0 0, ", ", 1.5 2.75, ", ", 3 4, ", ", 6 0)")
}

const (
	blocks = `0 BLOCK 2 Tick 10 1 20 0 0 LINE 8 0 10 1 20 0 11 2 21 0 0 ENDBLK
		0 BLOCK 2 Valve 10 0 20 0 0 INSERT 8 0 2 TICK 10 1 20 1 0 POINT 8 Marks 10 0 20 1 0 TEXT 8 0 10 0 20 0 40 1 1 45%%d 0 ATTDEF 2 SIZE 0 ENDBLK`
	inserts = `0 INSERT 5 A1 8 Pipes 66 1 2 Valve 10 100 20 200 41 2 42 2 50 90 0 ATTRIB 8 Pipes 2 SIZE 1 007 0 SEQEND
		0 INSERT 8 Grid 2 Tick 10 0 20 0 70 2 71 1 44 5`
)

func TestBlocksAndLayers(t *testing.T) {
	path := drawingOf(t, "9 $ACADVER 1 AC1015 9 $DWGCODEPAGE 3 ANSI_1251", blocks, inserts+
		" 0 MTEXT 8 \xc4\xee\xec 10 1 20 2 30 3 3 {\\fArial|b0;A}\\P 1 \\U+00E9~\\S1^2; 0 3DSOLID 8 Pipes 0 LINE 67 1 8 Sheet 0 SOLID 8 PIPES 10 0 20 0 11 1 21 0 12 0 22 1 13 1 23 1")
	names, err := layers(path)
	gistest.Must(t, err)
	gistest.Equal(t, names, "Pipes", "Marks", "Grid", "Дом")
	l := gistest.Read(t, Format, path, "pipes")
	gistest.Equal(t, l.Rows("entity", "handle", "block", "SIZE", "text", "geometry"),
		"INSERT|A1|Valve|007|∅|LINESTRING (98 202, 98 204)", "TEXT|A1|Valve|∅|45°|POINT (100 200)", "SOLID|∅|∅|∅|∅|POLYGON ((0 0, 1 0, 1 1, 0 1, 0 0))")
	gistest.Says(t, l.Notices, `1 entities of the type "3DSOLID"`, "paper space")
	gistest.Equal(t, gistest.Read(t, Format, path, "Marks").Rows("SIZE", "geometry"), "007|POINT (98 200)")
	gistest.Equal(t, gistest.Read(t, Format, path, "Grid").Rows("geometry"), "MULTILINESTRING ((0 0, 1 0), (5 0, 6 0))")
	gistest.Equal(t, gistest.Read(t, Format, path, "Дом").Rows("text", "geometry"), "A\né 1/2|POINT Z (1 2 3)")
}

func TestLayersAreReadFromTheirOwnParts(t *testing.T) {
	var entities string
	for n := range 3000 {
		entities += fmt.Sprintf(" 999 note 0 POINT 8 L%d 10 %d 20 0", n/2%3, n)
	}
	long := strings.Repeat("x", 200_000)
	path := drawingOf(t, "", "", entities+" 0 POINT 8 l1 62 1 0 POINT 8 L1 62 1.5 0 MTEXT 8 L1 0 MTEXT 8 L1 3 "+long+" 0 POINT 8 L2 10 bad")
	names, open, err := Format.Index(path)
	gistest.Must(t, err)
	gistest.Equal(t, names, "L0", "L1", "L2")
	indexed := format.Format{Open: open}
	rows := gistest.Read(t, indexed, path, "L1").Rows("color", "text", "geometry")
	gistest.Equal(t, append(rows[:3:3], rows[999:]...), "∅|∅|POINT (2 0)", "∅|∅|POINT (3 0)", "∅|∅|POINT (8 0)", "∅|∅|POINT (2997 0)",
		"1|∅|POINT (0 0)", "1.5|∅|POINT (0 0)", "∅|∅|POINT (0 0)", "∅|"+long+"|POINT (0 0)")
	content, _ := os.ReadFile(path)
	before, _, _ := strings.Cut(string(content), "bad")
	_, err = gistest.Load(indexed, path, format.ReadOptions{Layer: "L2"})
	gistest.Says(t, err, fmt.Sprintf("line %d: ", strings.Count(before, "\n")+1))
	gistest.Must(t, os.WriteFile(path, content[100:], 0o666))
	_, err = gistest.Load(indexed, path, format.ReadOptions{Layer: "L0"})
	gistest.Says(t, err, "changed")
}

func TestBlocksMayFollowTheirInserts(t *testing.T) {
	path := drawingOf(t, "", "", inserts+" 0 ENDSEC 0 SECTION 2 BLOCKS "+blocks)
	gistest.Equal(t, gistest.Read(t, Format, path, "Marks").Rows("SIZE", "geometry"), "007|POINT (98 200)")
}

const multileaders = `0 MULTILEADER 8 Notes 300 CONTEXT_DATA{ 40 1 10 48 20 20 290 1 304 Oak\P{\C1;tree} 12 50 22 22 302 LEADER{ 291 1 10 40 20 20
	11 1 21 0 40 8 304 LEADER_LINE{ 10 30 20 35 10 25 20 5 305 } 304 LEADER_LINE{ 10 0 20 0 305 } 303 } 301 } 170 1 291 1 10 1 20 1
	0 MULTILEADER 8 Notes 300 CONTEXT_DATA{ 296 1 341 2A 15 7 25 8 302 LEADER{ 10 5 20 5 11 1 21 0 40 8 304 LEADER_LINE{ 10 1 20 2 305 } 303 } 301 }
	291 0 330 2B 302 A7 330 2C 302 B8`

func TestMultileaders(t *testing.T) {
	l := gistest.Read(t, Format, drawingOf(t, "", "", multileaders), "")
	gistest.Equal(t, append(l.Rows("text", "geometry"), l.Notices),
		"Oak\ntree|MULTILINESTRING ((30 35, 25 5, 40 20, 48 20), (0 0, 40 20, 48 20))", "Oak\ntree|POINT (50 22)",
		"A7\nB8|LINESTRING (1 2, 13 5)", "A7\nB8|POINT (7 8)", "")
}

func TestNothingIsDroppedInSilence(t *testing.T) {
	l := gistest.Read(t, Format, drawingOf(t, "", "0 BLOCK 2 B 0 ATTDEF 2 MAKER 70 2 1 Acme 10 1 20 1 0 ENDBLK", `0 POINT 8 A 0 3DSOLID 8 Solids
		0 POINT 8 A 420 65280 1001 ACAD 1000 x 1001 SURVEY 1000 007 1002 { 1040 1.5 1002 } 0 ATTDEF 8 A 2 LOOSE
		0 INSERT 8 A 2 B 0 ATTRIB 2 NOTE 1 one 101 Embedded 3 one\P 1 two 0 SEQEND`), "")
	gistest.Equal(t, l.Rows("true_color", "xdata", "NOTE", "text", "geometry"), "∅|∅|∅|∅|POINT (0 0)",
		`#00FF00|{"SURVEY":["007",1.5]}|∅|∅|POINT (0 0)`, "∅|∅|one\ntwo|∅|POINT (0 0)", "∅|∅|∅|Acme|POINT (1 1)")
	gistest.Says(t, l.Notices, `1 entities of the type "3DSOLID", on the layer "Solids"`, `1 entities of the type "ATTDEF"`)
}

// The rows must not depend on how the numbers are spaced, nor on where cores divide the file.
func TestLongDrawing(t *testing.T) {
	text, r := bytes.NewBufferString("0\nSECTION\n2\nENTITIES\n"), rand.New(rand.NewPCG(1, 2))
	var want []string
	for text.Len() < 2*groupBytes+100 {
		text.WriteString("0\nLWPOLYLINE\n")
		var g sdo.Geometry
		for range 20 {
			p := sdo.Point{X: r.NormFloat64(), Y: float64(r.IntN(1000))}
			layout := []string{"10\n%v\n20\n%v\n", " 10\r\n%v\r\n 20\r\n%v\r\n", "  10\n %v \n20 \n%.40f\n", "10\n%.17e\n20\n%.28f\n"}[r.IntN(4)]
			fmt.Fprintf(text, layout, p.X, p.Y)
			g.XY = append(g.XY, p)
		}
		g.EndPath(sdo.KindLineString, 0)
		want = append(want, gistest.WKT(g))
	}
	gistest.Equal(t, gistest.Read(t, Format, gistest.File(t, "a.dxf", text.String()+"0\nENDSEC\n0\nEOF\n"), "").Rows("geometry"), want...)
}

func TestRefusals(t *testing.T) {
	for want, path := range map[string]string{
		"nest more than":  drawingOf(t, "", "0 BLOCK 2 A 0 INSERT 2 A 0 ENDBLK", "0 INSERT 2 A"),
		"repeat beyond":   drawingOf(t, "", blocks, "0 INSERT 2 Tick 70 30000 71 30000"),
		"is not a number": drawingOf(t, "", "", "0 POINT 10 1,5"),
		"--encoding":      drawingOf(t, "", "", "0 TEXT 1 \xe9"),
		"cut short":       gistest.File(t, "a.dxf", "0\nSECTION\n2\nENTITIES\n0\nPOINT\n"),
		"binary DXF":      gistest.File(t, "a.dxf", "AutoCAD Binary DXF\r\n\x1a\x00"),
	} {
		_, err := gistest.Load(Format, path, format.ReadOptions{})
		gistest.Says(t, err, want)
	}
}

func TestExtentsAgreeWithGDAL(t *testing.T) {
	entities := []string{"0 INSERT 2 Tick 10 3 20 4 41 2 42 3 50 30 210 0.6 220 0 230 -0.8"}
	for _, c := range curves {
		entities = append(entities, c.entity)
	}
	path, converted := drawingOf(t, "", blocks, strings.Join(entities, " ")), filepath.Join(t.TempDir(), "a.gpkg")
	gistest.Run(t, "ogr2ogr", converted, path)
	ours, theirs := gistest.Read(t, Format, path, ""), gistest.Read(t, geopackage.Format, converted, "")
	for row, entity := range entities {
		a, b := sdo.BoxOf(ours.Columns[ours.Geometry()].Shapes.Vertices(row)), sdo.BoxOf(theirs.Columns[theirs.Geometry()].Shapes.Vertices(row))
		if math.Abs(a.MinX-b.MinX)+math.Abs(a.MinY-b.MinY)+math.Abs(a.MaxX-b.MaxX)+math.Abs(a.MaxY-b.MaxY) > 0.01 {
			t.Errorf("%s: our extent is %v and GDAL's %v", entity, a, b)
		}
	}
}

func FuzzRead(f *testing.F) {
	entities := "0 INSERT 2 Valve 50 5 0 ATTRIB 2 A 1 b 0 MTEXT 1 {\\fA;b}\\U+0041%%c 0 SPLINE 11 0 21 0 11 3 21 4 1001 A 1040 1 " + multileaders
	for _, c := range curves {
		entities += " " + c.entity
	}
	gistest.Fuzz(f, Format, drawingOf(f, "", blocks, entities), "0")
}
