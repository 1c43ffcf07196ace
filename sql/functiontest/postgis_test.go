// Package functiontest puts the same calls of spatial functions to PostGIS and to package sql.
package functiontest

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cartouche/index"
	"cartouche/internal/testenv"
	"cartouche/sdo"
	"cartouche/sql"
	"cartouche/sql/syntax"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	shapeSeed = flag.Uint64("shape-seed", 1, "the seed of the shapes that are put to PostGIS")
	shapeRows = flag.Int("shape-rows", 48, "how many rows of shapes are put to PostGIS")
)

// groupSize is how many rows of shapes have one value of grp.
const groupSize = 6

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
			if !slices.Contains([]string{"unordered", "place", "flat", "within", "where", "refused", "since", "as", "grouped", "text"}, name) {
				t.Fatalf("%s has the unknown setting %q", c.call, name)
			}
			c.settings[name] = cmp.Or(value, "yes")
		}
		c.tolerance = testenv.Must(strconv.ParseFloat(cmp.Or(c.settings["within"], "1e-9"), 64))
		cases = append(cases, c)
	}
	return cases
}

// shapes is the one table. Its geometries have the SRID 4326.
type shapes struct {
	sdo.Source
	texts [][]string // by row and column
}

func (s *shapes) Table(syntax.TableName) (sdo.Source, error) { return s.Source, nil }
func (s *shapes) Layers() ([]sdo.Source, error)              { return nil, nil }

func newShapes(t *testing.T) *shapes {
	fields := []sdo.Field{{Name: "id", Type: sdo.Integer}, {Name: "grp", Type: sdo.Integer}}
	for _, column := range shapeColumns {
		fields = append(fields, sdo.Field{Name: column.name, Type: sdo.WKB, CRS: "EPSG:4326"})
	}
	s, batch, random := new(shapes), sdo.NewBatch(fields), rand.New(rand.NewPCG(*shapeSeed, 0))
	for row := range *shapeRows {
		maker := shapeMaker{Rand: random, lattice: row%2 == 0, suffix: []string{"", "", "", " Z"}[row/groupSize%4]}
		batch.Columns[0].AppendInt(int64(row))
		batch.Columns[1].AppendInt(int64(row / groupSize))
		var texts []string
		for i, column := range shapeColumns {
			texts = append(texts, column.draw(maker))
			batch.Columns[2+i].AppendGeometry(new(testenv.Must(sdo.ParseWKT(texts[i]))))
		}
		s.texts = append(s.texts, texts)
	}
	packed := testenv.Must(index.NewPacked(t.Context(), "shapes", sdo.Schema{Fields: fields}, func(add func(*sdo.Batch) error) error {
		return add(batch)
	}))
	t.Cleanup(packed.Close)
	s.Source = packed
	return s
}

// stock makes the same table in PostGIS.
func (s *shapes) stock(t *testing.T, database string) {
	names, rows := "id, grp", []string{}
	for _, column := range shapeColumns {
		names += ", " + column.name
	}
	for row, texts := range s.texts {
		rows = append(rows, fmt.Sprintf("(%d, %d, 'SRID=4326;%s'::geometry)", row, row/groupSize, strings.Join(texts, "'::geometry, 'SRID=4326;")))
	}
	testenv.SQL(t, database, "create table shapes ("+names+") as values "+strings.Join(rows, ",")+`;
		create function answers(query text, wanted int) returns text[] language plpgsql as $$
		declare result text[];
		begin
			execute format('select array(select coalesce(v::text, ''null'') from (%s) t (k, v))', query) into result using wanted;
			return result;
		exception when data_exception or internal_error or feature_not_supported then
			return '{error}';
		end $$;
		-- GEOS may leave out a thin triangle on the hull.
		create function triangulates(g geometry) returns boolean
			return st_area(st_convexhull(g)) - st_area(st_delaunaytriangles(g)) < 1e-11`)
}

// run gives each row of a query to visit.
func (s *shapes) run(q sql.Query, text string, visit func(b *sdo.Batch, row int)) error {
	statements, err := syntax.Parse(text)
	if err != nil {
		return err
	}
	q.Tree, q.Catalog = statements[0].(*syntax.Query), s
	plan, err := q.Plan()
	if err != nil {
		return err
	}
	return plan.Each(q.Context, func(b *sdo.Batch) error {
		for row := range b.Len() {
			visit(b, row)
		}
		return nil
	})
}

// answers returns the values of a query's second column as text, by the key in its first.
func (s *shapes) answers(t *testing.T, text string) (map[int][]string, error) {
	var q sql.Query
	q.Context = t.Context()
	all := map[int][]string{}
	return all, s.run(q, "select k, coalesce(v::text, 'null') from ("+text+") t (k, v)", func(b *sdo.Batch, row int) {
		key := int(b.Columns[0].Ints[row])
		all[key] = append(all[key], string(b.Columns[1].BytesAt(row)))
	})
}

// key is the column that tells the inputs of one answer: a row, or a group for an aggregate or a window.
func (c postGISCase) key() string {
	if c.settings["grouped"] != "" || strings.Contains(c.call, " over w") {
		return "grp"
	}
	return "id"
}

func (c postGISCase) query(call, condition string) string {
	text := fmt.Sprintf("select %s, %s from shapes where %s", c.key(), call, condition)
	switch {
	case c.settings["grouped"] != "":
		return text + " group by grp"
	case c.key() == "grp":
		return text + " window w as (partition by grp order by id rows between unbounded preceding and unbounded following) order by id"
	}
	return text
}

// askPostGIS returns the answers to each case by their key, each followed by "end".
func askPostGIS(t *testing.T, database, version string, cases []postGISCase) (answers []map[int][]string) {
	var script strings.Builder
	for i, c := range cases {
		answers = append(answers, map[int][]string{})
		if version >= c.settings["since"] {
			fmt.Fprintf(&script, "select %d, k, unnest(answers($$%s$$, k) || '{end}') from (select distinct %s from shapes where %s) t (k);\n",
				i, c.query(cmp.Or(c.settings["as"], c.call), c.key()+" = $1"), c.key(), cmp.Or(c.settings["where"], "true"))
		}
	}
	for _, row := range testenv.SQL(t, database, script.String()) {
		byKey, key := answers[testenv.Must(strconv.Atoi(row[0]))], testenv.Must(strconv.Atoi(row[1]))
		byKey[key] = append(byKey[key], row[2])
	}
	return answers
}

func TestFunctionsAgreeWithPostGIS(t *testing.T) {
	database, table := testenv.PostGIS(t), newShapes(t)
	table.stock(t, database)
	version := testenv.SQL(t, database, "select postgis_lib_version()")[0][0]
	cases := postGISCases(t)
	answers := askPostGIS(t, database, version, cases)
	for i, c := range cases {
		t.Run(c.call, func(t *testing.T) {
			theirs := answers[i]
			all, errAll := table.answers(t, c.query(c.call, "true"))
			if version < c.settings["since"] {
				t.Skipf("PostGIS is %s", version)
			}
			compared := 0
			for key := range *shapeRows {
				if theirs[key] == nil || theirs[key][0] == "error" { // where PostGIS stops, we may answer
					continue
				}
				want, ours, err := theirs[key][:len(theirs[key])-1], all, errAll
				if err != nil {
					ours, err = table.answers(t, c.query(c.call, fmt.Sprint(c.key(), " = ", key)))
				}
				switch {
				case err != nil && !strings.Contains(err.Error(), cmp.Or(c.settings["refused"], "\n")):
					t.Fatalf("%v%s", err, c.inputs(table, key))
				case err != nil:
				case !slices.EqualFunc(ours[key], want, c.agrees):
					t.Fatalf("\n got %s\nwant %s%s", listed(ours[key]), listed(want), c.inputs(table, key))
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

func listed(values []string) (text string) {
	for _, value := range values {
		text += readable(value) + "; "
	}
	return text
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune("(), :[]|`\n", r) })
}

func (c postGISCase) inputs(table *shapes, key int) (text string) {
	rows := table.texts[key:][:1]
	if c.key() == "grp" {
		rows = table.texts[key*groupSize : min((key+1)*groupSize, len(table.texts))]
	}
	for _, row := range rows {
		for i, column := range shapeColumns {
			if slices.Contains(words(c.call), column.name) {
				text += fmt.Sprintf("\n%4s %s", column.name, row[i])
			}
		}
	}
	return text
}
