package expr

import (
	"cmp"
	"encoding/hex"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/filter/parts"
	"cartouche/filter/proximity"
	"cartouche/internal/testenv"
	"cartouche/sdo"
)

var (
	shapeSeed = flag.Uint64("shape-seed", 1, "the seed of the shapes that are put to PostGIS")
	shapeRows = flag.Int("shape-rows", 48, "how many rows of shapes are put to PostGIS")
)

// postGISCase is a line of testdata/postgis.txt, which says what its settings mean.
type postGISCase struct {
	call      string
	settings  map[string]string
	tolerance float64
}

func postGISCases(t *testing.T) (cases []postGISCase) {
	for line := range strings.Lines(string(testenv.Must(os.ReadFile("testdata/postgis.txt")))) {
		fields := strings.Split(strings.TrimSpace(line), " # ")
		if fields[0] == "" || fields[0][0] == '#' {
			continue
		}
		c := postGISCase{call: strings.TrimSpace(fields[0]), settings: map[string]string{}}
		for _, setting := range fields[1:] {
			name, value, _ := strings.Cut(setting, " ")
			if !slices.Contains([]string{"unordered", "place", "flat", "within", "where", "refused", "since", "as"}, name) {
				t.Fatalf("%s has the unknown setting %q", c.call, name)
			}
			c.settings[name] = cmp.Or(value, "yes")
		}
		c.tolerance = testenv.Must(strconv.ParseFloat(cmp.Or(c.settings["within"], "1e-9"), 64))
		cases = append(cases, c)
	}
	return cases
}

// stockShapes makes the same rows in PostGIS and in a batch.
func stockShapes(t *testing.T, database string) (sdo.Schema, *sdo.Batch) {
	var schema sdo.Schema
	names := []string{"id"}
	for _, column := range shapeColumns {
		schema.Fields, names = append(schema.Fields, sdo.Field{Name: column.name, Type: sdo.Shape}), append(names, column.name)
	}
	batch, random := sdo.NewBatch(schema.Fields), rand.New(rand.NewPCG(*shapeSeed, 0))
	var rows []string
	for row := range *shapeRows {
		maker := shapeMaker{Rand: random, lattice: row%2 == 0, suffix: []string{"", "", "", "", " Z"}[row%5]}
		values := []string{strconv.Itoa(row)}
		for i, column := range shapeColumns {
			text := column.draw(maker)
			batch.Columns[i].Shapes.Append(new(testenv.Must(sdo.ParseWKT(text))))
			values = append(values, "'"+text+"'::geometry")
		}
		rows = append(rows, "("+strings.Join(values, ",")+")")
	}
	testenv.SQL(t, database, "create table shapes ("+strings.Join(names, ",")+") as values "+strings.Join(rows, ","))
	testenv.SQL(t, database, `create function answer(call text, wanted int) returns text language plpgsql as $$
		declare result text;
		begin
			execute format('select (%s)::text from shapes where id = $1', call) into result using wanted;
			return coalesce(result, 'null');
		exception when data_exception or internal_error or feature_not_supported then
			return 'error';
		end $$`)
	// GEOS may leave out a thin triangle on the hull.
	testenv.SQL(t, database, `create function triangulates(g geometry) returns boolean
		return st_area(st_convexhull(g)) - st_area(st_delaunaytriangles(g)) < 1e-11`)
	return schema, batch
}

func TestFunctionsAgreeWithPostGIS(t *testing.T) {
	database := testenv.PostGIS(t)
	schema, batch := stockShapes(t, database)
	scope := SchemaScope(schema)
	scope.Dialect = PostgreSQL
	version := testenv.SQL(t, database, "select postgis_lib_version()")[0][0]
	for _, c := range postGISCases(t) {
		t.Run(c.call, func(t *testing.T) {
			e, err := scope.Compile(testenv.Must(Parse(c.call, PostgreSQL)))
			if err != nil {
				t.Fatal(err)
			}
			v := e.NewEvaluator()
			got, _ := v.Eval(batch)
			if version < c.settings["since"] {
				t.Skipf("PostGIS is %s", version)
			}
			answers := testenv.SQL(t, database, fmt.Sprintf("select id, answer($$%s$$, id) from shapes where %s order by id",
				cmp.Or(c.settings["as"], c.call), cmp.Or(c.settings["where"], "true")))
			compared := 0
			for _, answer := range answers {
				row, want := testenv.Must(strconv.Atoi(answer[0])), answer[1]
				failed := slices.IndexFunc(v.Failures(), func(e RowError) bool { return e.Row == row })
				switch {
				case want == "error": // where PostGIS stops, we may answer
				case failed >= 0:
					if err := v.Failures()[failed].Err; !strings.Contains(err.Error(), cmp.Or(c.settings["refused"], "\n")) {
						t.Fatalf("%v%s", err, c.inputs(batch, row))
					}
				case !c.agrees(got, row, want):
					t.Fatalf("\n got %s\nwant %s%s", got.AppendText(nil, row), readable(want), c.inputs(batch, row))
				default:
					compared++
				}
			}
			if compared == 0 {
				t.Error("no row was compared")
			}
		})
	}
}

func (c postGISCase) inputs(batch *sdo.Batch, row int) (text string) {
	words := strings.FieldsFunc(c.call, func(r rune) bool { return strings.ContainsRune("(), :[]", r) })
	for i, column := range shapeColumns {
		if slices.Contains(words, column.name) {
			text += fmt.Sprintf("\n%4s %s", column.name, batch.Columns[i].Shapes.At(row))
		}
	}
	return text
}

func fromHex(text string) (g sdo.Geometry) {
	if data, err := hex.DecodeString(text); err == nil {
		_ = g.UnmarshalBinary(data) // which leaves null for what is not WKB
	}
	return g
}

func readable(answer string) string { return cmp.Or(fromHex(answer).String(), answer) }

func (c postGISCase) agrees(got *sdo.Column, row int, want string) bool {
	switch {
	case got.IsNull(row) || want == "null":
		return got.IsNull(row) && want == "null"
	case got.Type == sdo.Shape:
		return c.sameShape(got.Shapes.At(row), fromHex(want))
	case got.Type.IsNumber():
		return c.near(got.Float(row), testenv.Must(strconv.ParseFloat(want, 64)))
	}
	return string(got.AppendText(nil, row)) == want
}

func (c postGISCase) near(a, b float64) bool { return math.Abs(a-b) <= c.tolerance*max(1, math.Abs(b)) }

func (c postGISCase) sameShape(got, want sdo.Geometry) bool {
	loose := c.settings["unordered"] != ""
	if got.IsEmpty() || loose || c.settings["flat"] != "" {
		got, want = flattened(got), flattened(want)
	}
	if c.settings["place"] != "" && !got.IsEmpty() && !want.IsEmpty() {
		plane := new(ground.Space)
		apart := testenv.Must(new(proximity.Finder).Hausdorff(filter.Prepare(got), filter.Prepare(want), 0.5))
		return got.Dimension() == want.Dimension() && c.near(apart, 0) && c.near(plane.Area(&got), plane.Area(&want))
	}
	if loose {
		got, want = normalized(got), normalized(want)
	}
	return slices.Equal(got.Elements, want.Elements) && slices.EqualFunc(got.Z, want.Z, c.near) && slices.EqualFunc(got.M, want.M, c.near) &&
		slices.EqualFunc(got.XY, want.XY, func(p, q sdo.Point) bool { return c.near(p.X, q.X) && c.near(p.Y, q.Y) })
}

func flattened(g sdo.Geometry) sdo.Geometry {
	g = g.Clone()
	g.SetDims(sdo.XY)
	return g
}

// normalized first rounds, so that the last bit of a crossing does not decide an order.
func normalized(g sdo.Geometry) (normal sdo.Geometry) {
	for i, p := range g.XY {
		g.XY[i] = sdo.Point{X: math.Round(p.X*0x1p30+0.1) / 0x1p30, Y: math.Round(p.Y*0x1p30+0.1) / 0x1p30}
	}
	var distinct sdo.Geometry
	parts.Redraw(&distinct, &g, func(_ sdo.Kind, path *sdo.Geometry) bool {
		xy := slices.Compact(path.XY)
		distinct.XY, distinct.Elements[len(distinct.Elements)-1].N = append(distinct.XY, xy...), uint32(len(xy))
		return true
	})
	parts.Normalize(&normal, &distinct)
	return normal
}
