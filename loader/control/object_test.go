package control

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"cartouche/internal/planar"
	"cartouche/sdo"
)

func numbersOf(text string) (numbers []float64) {
	for word := range strings.FieldsSeq(text) {
		v, _ := strconv.ParseFloat(word, 64)
		numbers = append(numbers, v)
	}
	return numbers
}

func buildObject(gtype float64, info, ordinates string) (*sdo.Geometry, error) {
	return new(builder).build(object{gtype, math.NaN(), math.NaN(), math.NaN(), numbersOf(info), numbersOf(ordinates)})
}

func TestObjects(t *testing.T) {
	for _, c := range []struct {
		gtype                 float64
		info, ordinates, want string
	}{
		{0, "", "", ""},
		{2001, "1 1 1 3 1 0", "1 2 0.3 0.2", "POINT (1 2)"},
		{2005, "1 1 2", "1 2 3 4", "MULTIPOINT ((1 2),(3 4))"},
		{3002, "1 2 1", "1 2 3 4 5 6", "LINESTRING Z (1 2 3,4 5 6)"},
		{3302, "1 2 1", "1 2 3 4 5 6", "LINESTRING M (1 2 3,4 5 6)"},
		{4302, "1 2 1", "1 2 3 4 5 6 7 8", "LINESTRING ZM (1 2 4 3,5 6 8 7)"},
		{2006, "1 2 1", "1 2 3 4", "MULTILINESTRING ((1 2,3 4))"},
		{2002, "1 0 9 4 2 1", "7 7 7 1 2 3 4", "LINESTRING (1 2,3 4)"},
		{2002, "1 4 2 1 2 1 3 2 1", "0 0 1 0 1 1", "LINESTRING (0 0,1 0,1 1)"},
		{2003, "1 1003 3 5 2003 3", "0 0 9 9 1 1 2 2", "POLYGON ((0 0,9 0,9 9,0 9,0 0),(1 1,2 1,2 2,1 2,1 1))"},
		{3, "1 3 3 5 3 3", "1 1 2 2 0 0 9 9", "POLYGON ((0 0,9 0,9 9,0 9,0 0),(1 1,2 1,2 2,1 2,1 1))"},
		{2004, "1 1 1 3 2 1 7 1003 1", "5 5 1 2 3 4 0 0 1 0 0 1", "GEOMETRYCOLLECTION (POINT (5 5),LINESTRING (1 2,3 4),POLYGON ((0 0,1 0,0 1,0 0)))"},
		{2008, "1 1 1", "1 2", "error: SDO_GTYPE"},
		{2002, "1 2", "1 2 3 4", "error: not triples"},
		{2002, "1 2 1", "1 2 3", "error: 3 ordinates"},
		{2006, "1 2 1 4 2 1", "1 2 3 4 5 6", "error: offsets"},
		{2003, "1 2003 1", "0 0 1 0 0 1", "error: no outer ring"},
		{2003, "1 1005 3 1 2 1", "0 0 1 0 0 1", "error: lacks the parts"},
		{2002, "1 4 1 1 0 1", "0 0 1", "error: is not a line"},
		{2003, "1 1003 4", "0 0 1 1 2 2", "error: in a line"},
		{2002, "1 2 3", "0 0 1 1", "error: interpretation 3"},
		{2002, "1 2 2", "0 0 1 1", "error: odd number"},
		{2003, "1 1007 1", "0 0 1 1", "error: 1007"},
	} {
		g, err := buildObject(c.gtype, c.info, c.ordinates)
		if reason, fails := strings.CutPrefix(c.want, "error: "); fails || err != nil {
			contains(t, fmt.Sprint(err), reason)
		} else {
			same(t, g.String(), c.want)
		}
	}
}

func TestArcsKeepTheirArea(t *testing.T) {
	for _, c := range []struct {
		info, ordinates string
		area            float64
	}{
		{"1 1003 4", "8 7 10 9 8 11", 4 * math.Pi},
		{"1 1003 2", "1 0 0 1 -1 0 0 -1 1 0", math.Pi},
		{"1 1005 2 1 2 1 3 2 2", "-1 0 1 0 0 1 -1 0", math.Pi / 2},
	} {
		g, err := buildObject(2003, c.info, c.ordinates)
		if err != nil || math.Abs(math.Abs(planar.RingArea(g.XY))/c.area-1) > 1e-3 {
			t.Errorf("%s: %v, %v", c.info, g, err)
		}
	}
}

const objectFields = `FIELDS TERMINATED BY '|' TRAILING NULLCOLS (g COLUMN OBJECT NULLIF g.sdo_gtype = '*' (sdo_gtype INTEGER EXTERNAL, sdo_srid INTEGER EXTERNAL,
	sdo_elem_info VARRAY TERMINATED BY '|/' (e FLOAT EXTERNAL), sdo_ordinates VARRAY TERMINATED BY '|/' (e FLOAT EXTERNAL)), a)`

func TestSpatialForms(t *testing.T) {
	runExamples(t, []example{
		{"arrays", "", objectFields, "2002||1|2|1|/ 0| 0|3|4|/x\n0||/|/y\n*||1|/2|/z\n2002||1|2|1|/0||3|4|/w\n", "x|LINESTRING (0 0,3 4); y|∅; z|∅ ! NaN"},
		{"plain slash", "", strings.ReplaceAll(objectFields, "'|/'", "'/'"), "2001||1|1|1|/5|6|/x\n", "x|POINT (5 6)"},
		{"SDO_POINT", "", commas + `(g COLUMN OBJECT (sdo_gtype CONSTANT 3001, sdo_point COLUMN OBJECT (x FLOAT EXTERNAL, y FLOAT EXTERNAL ":g.sdo_point.y * 2", z)), a)`,
			"1,2,3,x\n1,2,,y\n,,,z\n1,,,w\n", "x|POINT Z (1 4 3); y|POINT (1 4); z|∅ ! one coordinate is NULL"},
		{"GDAL", `INFILE job "var 8"`, `FIELDS TERMINATED BY '|' (n LONGINTEGER EXTERNAL, ` + strings.SplitN(objectFields, "(", 2)[1],
			"000000227|2001||1|1|1|/5|6|/x|\n", "7|x|POINT (5 6)"},
		{"constructor", "", commas + `(e BOUNDFILLER, n BOUNDFILLER, g EXPRESSION "MDSYS.SDO_GEOMETRY(2001, 8307, SDO_POINT_TYPE(:e, to_number(:n, '99'), NULL), NULL, NULL)")`,
			"1,2\n1,99\n", "POINT (1 2) ! latitude 99"},
		{"constructor of arrays", "", commas + `(w, g EXPRESSION "sdo_geometry(2003, null, null, sdo_elem_info_array(1, 1003, 3), sdo_ordinate_array(0, 0, :w, 1))")`,
			"2\n", "2|POLYGON ((0 0,2 0,2 1,0 1,0 0))"},
		{"WKT in SQL", "", commas + `(a "SDO_UTIL.FROM_WKTGEOMETRY(:a)", b "SDO_GEOMETRY(:b, 27700)")`, "POINT(1 2),POINT(3 4)\n", "POINT (3 4)|POINT (1 2)"},
		{"WKT by name", "", commas + "(geom, x, y)", "POINT(1 2),3,4\n,3,4\nnone,3,4\n", "3|4|POINT (1 2); 3|4|∅ ! column geom"},
		{"WKT by value", "", commas + "(a, place)", "x,POINT(1 2)\n", "x|POINT (1 2)"},
		{"named alike", "", commas + "(stop_lat, stop_lon)", "1,2\n120,2\n", "POINT (2 1) ! swapped"},
		{"two pairs are attributes", "", commas + "(from_lat, from_lon, to_lat, to_lon)", "1,2,3,4\n", "1|2|3|4"},
	})
}

func TestCoordinateSystems(t *testing.T) {
	s := embedded(t)
	const point = "|1|1|1|/1|2|/x\n"
	result := s.load(inline("a "+objectFields, "2001|"+point+"2001|8307"+point+"2001|4326"+point+"2001|27700"+point))
	same(t, counts(result), [3]int64{3, 1, 0})
	same(t, s.layout("a"), "a:text geometry:geometry EPSG:4326")
	same(t, s.load(inline("a APPEND "+objectFields, "2001|81989"+point)).Rejected, 1)
	s.load(inline("a REPLACE "+objectFields, "2001|81989"+point))
	s.load(inline("a REPLACE "+objectFields, "2001|"+point))
	same(t, s.layout("a"), "a:text geometry:geometry EPSG:27700")
	s.fails(inline("a APPEND "+commas+"(lon, lat)", "1,2\n"), "named as longitude and latitude")

	s.load(inline("b "+objectFields, "2003|999999|1|1003|4|/8|7|10|9|8|11|/x\n"))
	s.noticed("SDO_SRID 999999")
	contains(t, s.read("job.log"), "arcs and circles were turned into straight segments")

	for range 2 {
		s.load(inline("v APPEND (place CHAR(99))", "POINT(1 2)\n"))
	}
	s.has("v", "1|POINT (1 2); 2|POINT (1 2)")
	s.load(inline("w "+commas+"(wkt, x, y)", "POINT(1 2),1,2\n"))
	s.load(inline("w REPLACE "+commas+"(x, y)", "3,4\n"))
	s.has("w", "2|3|4|POINT (3 4)")

	s.load(inline("c (wkt CHAR(99))", "SRID=3857;POINT(1 2)\n"))
	same(t, s.layout("c"), "geometry:geometry EPSG:3857")
	_, err := s.try(inline("d "+commas+"(e, n, x, y)", "1,2,3,4\n"), Job{X: "E", Y: "n", CRS: "EPSG:25832"})
	s.Check(err)
	same(t, s.layout("d"), "x:text y:text geometry:geometry EPSG:25832")
	_, err = s.try(inline("e "+commas+"(x, y)", "1,2\n"), Job{NoGeometry: true})
	s.Check(err)
	s.load(inline("e APPEND "+commas+"(x, y)", "3,4\n"))
	s.has("e", "1|1|2; 2|3|4")
}
