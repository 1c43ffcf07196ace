package sql_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cartouche/index"
	"cartouche/internal/testenv"
	"cartouche/query"
	"cartouche/sdo"
	"cartouche/sql"
	"cartouche/sql/syntax"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// catalog is tables in memory, and the SQL that makes the same in PostGIS.
type catalog struct {
	sources map[string]sdo.Source
	script  strings.Builder
}

func (c *catalog) Table(name syntax.TableName) (sdo.Source, error) {
	if source := c.sources[name.Name]; source != nil {
		return source, nil
	}
	return nil, fmt.Errorf("no table named %s", name)
}

func (c *catalog) Layers() (all []sdo.Source, _ error) {
	for _, name := range slices.Sorted(maps.Keys(c.sources)) {
		all = append(all, c.sources[name])
	}
	return all, nil
}

// add makes a table with the columns id, k, v, t and geom, in each of which but id some rows are null.
func (c *catalog) add(t testing.TB, random *rand.Rand, name, system string, rows int, shape func() string) {
	fields := []sdo.Field{
		{Name: "id", Type: sdo.Integer}, {Name: "k", Type: sdo.Integer}, {Name: "v", Type: sdo.Integer}, {Name: "t"},
		{Name: sdo.GeometryField, Type: sdo.Shape},
	}
	srid := "0"
	if system != "" {
		srid = strings.TrimPrefix(system, "EPSG:")
	}
	fmt.Fprintf(&c.script, "create table %s (id bigint primary key, k bigint, v bigint, t text collate \"C\", geom geometry(Geometry, %s));\n", name, srid)
	batch := sdo.NewBatch(fields)
	for id := range rows {
		values := []string{fmt.Sprint(id + 1), fmt.Sprint(random.IntN(6)), fmt.Sprint(random.IntN(40)), "abcdef"[random.IntN(5):][:2], shape()}
		for i, value := range values {
			if i > 0 && random.IntN(10) == 0 {
				batch.Columns[i].AppendNull()
				values[i] = "null"
			} else if values[i] = "'" + value + "'"; batch.Columns[i].AppendParsed(value) != nil {
				t.Fatalf("%s is no value", value)
			}
		}
		fmt.Fprintf(&c.script, "insert into %s values (%s);\n", name, strings.Join(values, ", "))
	}
	packed := testenv.Must(index.NewPacked(context.Background(), name, sdo.Schema{Fields: fields, CRS: system},
		func(add func(*sdo.Batch) error) error { return add(batch) }))
	t.Cleanup(packed.Close)
	c.sources[name] = packed
}

// newCatalog returns tables on a coarse grid, so that shapes often touch and distances often tie.
func newCatalog(t testing.TB, seed uint64) *catalog {
	random, c := rand.New(rand.NewPCG(seed, 0)), &catalog{sources: map[string]sdo.Source{}}
	at := func() int { return random.IntN(30) }
	point := func() string { return fmt.Sprintf("POINT(%d %d)", at(), at()) }
	c.add(t, random, "points", "", 220, point)
	c.add(t, random, "sites", "", 12, point)
	c.add(t, random, "lines", "", 25, func() string {
		x, y, across, up := at(), at(), 1+random.IntN(9), 1+random.IntN(9)
		return fmt.Sprintf("LINESTRING(%d %d,%d %[2]d,%[3]d %[4]d)", x, y, x+across, y+up)
	})
	c.add(t, random, "areas", "", 20, func() string {
		x, y, across, up := at(), at(), 1+random.IntN(9), 1+random.IntN(9)
		return fmt.Sprintf("POLYGON((%d %d,%d %[2]d,%[3]d %[4]d,%[1]d %[4]d,%[1]d %[2]d))", x, y, x+across, y+up)
	})
	c.add(t, random, "towns", "EPSG:4326", 60, func() string {
		return fmt.Sprintf("POINT(%.3f %.3f)", []float64{-180, 170}[random.IntN(2)]+10*random.Float64(), 60+10*random.Float64())
	})
	return c
}

// plan returns that of a query or an EXPLAIN.
func (c *catalog) plan(text string, o query.Options) (*query.Plan, error) {
	statements, err := syntax.Parse(text)
	if err != nil || len(statements) != 1 {
		return nil, fmt.Errorf("not one statement: %w", err)
	}
	switch s := statements[0].(type) {
	case *syntax.Explain:
		return sql.Explain{Query: sql.Query{Tree: s.Query, Catalog: c, Options: o}, Analyze: s.Analyze}.Plan()
	case *syntax.Query:
		return sql.Query{Tree: s, Catalog: c, Options: o}.Plan()
	}
	return nil, fmt.Errorf("%T is not a query", statements[0])
}

// rows returns the result of a query as text, with nothing for null.
func (c *catalog) rows(text string, o query.Options) (rows [][]string, err error) {
	p, err := c.plan(text, o)
	if err != nil {
		return nil, err
	}
	ctx := o.Context
	if ctx == nil {
		ctx = context.Background()
	}
	err = p.Each(ctx, func(batch *sdo.Batch) error {
		for row := range batch.Len() {
			var cells []string
			for i := range batch.Columns {
				cells = append(cells, string(batch.Columns[i].AppendText(nil, row)))
			}
			rows = append(rows, cells)
		}
		return nil
	})
	return rows, err
}
