package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"

	"cartouche/filter/ground"
	"cartouche/sdo"
)

// gridSystem is an equal-area map of the homeland, whose scale is true to about 1%.
const gridSystem = "EPSG:5070"

// onGrid stretches a drawing of the homeland over the grid.
func onGrid(draw drawing) drawing {
	return func(g *sdo.Geometry, r *rand.Rand, i int) {
		draw(g, r, i)
		for j, p := range g.XY {
			g.XY[j] = at((p.X+96)*86_000, (p.Y-23)*111_000)
		}
	}
}

// ringAround draws rings whose corners lie at some offsets from a point.
func ringAround(centre drawing, corners int, offset func(r *rand.Rand, angle float64) (x, y float64)) drawing {
	return func(g *sdo.Geometry, r *rand.Rand, i int) {
		centre(g, r, i)
		c := g.XY[0]
		g.Reset()
		for k := range corners {
			x, y := offset(r, 2*math.Pi*float64(k)/float64(corners))
			g.XY = append(g.XY, at(c.X+x, c.Y+y))
		}
		g.EndPath(sdo.KindPolygon, 0)
	}
}

// addGridLayers adds the layers of the shapes suite.
func (w *world) addGridLayers() {
	towns := onGrid(w.scatter(1))
	middle := func(g *sdo.Geometry, _ *rand.Rand, _ int) { g.AddPath(sdo.KindPoint, at(0, 1.7e6)) }
	coast := func(vertices int) layer {
		return layer{count: 1, draw: ringAround(middle, max(3, w.scaled(vertices)), func(r *rand.Rand, angle float64) (x, y float64) {
			radius := 1e6 + 1e5*math.Sin(23*angle) + 1e4*math.Sin(911*angle) + 25*r.NormFloat64()
			return radius * math.Cos(angle), radius * math.Sin(angle)
		})}
	}
	for name, l := range map[string]layer{
		"points":    {count: w.scaled(200_000), draw: towns},
		"roads":     {count: w.scaled(30_000), draw: onGrid(w.wander(24, 0.003))},
		"buildings": {count: w.scaled(100_000), draw: onGrid(w.footprint(8e-4))},
		"counties":  {count: 84 * 36, draw: onGrid(w.mosaic("counties", homeland, 84, 36, 6))},
		"coast":     coast(150_000),
		"discs": {count: w.scaled(30_000), draw: ringAround(towns, 32, func(_ *rand.Rand, angle float64) (x, y float64) {
			return 2500 * math.Cos(angle), 2500 * math.Sin(angle)
		})},
		"scribbles": {count: w.scaled(20_000), invalid: true, draw: ringAround(towns, 12, func(r *rand.Rand, _ float64) (x, y float64) {
			return 500 * r.Float64(), 500 * r.Float64()
		})},
	} {
		l.stream, l.crs = name, gridSystem
		w.layers["grid_"+name] = l
	}
}

// A making is one way to make shapes, as each program is asked for it.
type making struct {
	name        string
	left, right string
	// ours follows the command and its layers. Python and SQL call those a and b.
	ours, python, sql string
	// onGround says that Cartouche measures on the ground, and the peers on the map.
	onGround bool
}

var makings = []making{
	{"buffer 200k points", "points", "", "--fields=buffer(geometry,200)", "a.buffer(200)",
		"select st_buffer(geom, 200, 16) g from a", true},
	{"buffer 30k roads", "roads", "", "--fields=buffer(geometry,30)", "a.buffer(30)",
		"select st_buffer(geom, 30, 16) g from a", true},
	{"buffer 100k buildings", "buildings", "", "--fields=buffer(geometry,5)", "a.buffer(5)",
		"select st_buffer(geom, 5, 16) g from a", true},
	{"buffer a coast of 150k vertices", "coast", "", "--fields=buffer(geometry,2000)", "a.buffer(2000)",
		"select st_buffer(geom, 2000, 16) g from a", true},
	{"dissolve counties", "counties", "", "--dissolve", "a.dissolve()", "select st_union(geom) g from a", false},
	{"dissolve 30k discs", "discs", "", "--dissolve", "a.dissolve()", "select st_union(geom) g from a", false},
	{"intersect counties with discs", "counties", "discs", "--intersection --fields=geometry", "a.overlay(b, make_valid=False)",
		"select st_intersection(a.geom, b.geom) g from a join b on st_intersects(a.geom, b.geom)", false},
	{"erase discs from counties", "counties", "discs", "--erase --fields=geometry", "a.overlay(b, how='difference', make_valid=False)",
		"select coalesce(st_difference(geom, (select st_union(b.geom) from b where st_intersects(a.geom, b.geom))), geom) g from a", false},
	{"erase discs from the coast", "coast", "discs", "--erase --fields=geometry", "a.difference(b.union_all())",
		"select st_difference(geom, (select st_union(geom) from b)) g from a", false},
	{"simplify roads", "roads", "", "--fields=simplify(geometry,40)", "a.simplify(40)",
		"select st_simplifypreservetopology(geom, 40) g from a", true},
	{"hulls of roads", "roads", "", "--fields=convex_hull(geometry)", "a.convex_hull",
		"select st_convexhull(geom) g from a", false},
	{"repair 20k scribbles", "scribbles", "", "--fields=make_valid(geometry)", "a.make_valid()",
		"select st_makevalid(geom) g from a", false},
}

func shapesSuite(b *bench) error {
	var rows []row
	for _, m := range makings {
		rows = append(rows, b.makingRow(m))
	}
	return b.race("Making shapes, warm", rows)
}

// makingRow has each program store its shapes, and compares their whole area and length.
func (b *bench) makingRow(m making) row {
	layers, command := []string{"grid_" + m.left}, "export"
	if m.right != "" {
		layers, command = append(layers, "grid_"+m.right), "join"
	}
	measure := "distance"
	if m.onGround {
		measure = roughly
	}
	file := b.scratch("shapes.parquet")
	args := append(append([]string{command}, layers...), strings.Fields(m.ours+" -o")...)
	ours := b.ours(b.embedded(), append(args, file)...)
	ours.stock, ours.warm = b.stocked(b.embedded(), layers...), b.untimed(b.embedded(), append(args, file)...)

	python := b.pandasJob(pythonJob{Task: "shapes", Expression: m.python, Out: file}, layers[0], layers[len(layers)-1])
	ours.after, python.after = b.totals(file, measure), b.totals(file, measure)

	named := fmt.Sprintf("with a as not materialized (table %s), b as not materialized (table %s) ", layers[0], layers[len(layers)-1])
	create := "create unlogged table result as " + named + m.sql
	tables := b.psql(create, layers...)
	sql := peer(postGIS, create, b.cluster.psql(b.peerDatabase(), create)...)
	sql.stock, sql.warm, sql.before = tables.stock, tables.warm, b.sql(b.peerDatabase(), "drop table if exists result")
	sql.after = func() error {
		_, err := output(b.ctx, b.copyOut(b.peerDatabase(), "select 1 as total, sum(st_area(g)) as "+measure+
			" from result union all select 2, sum(st_length(g) + st_perimeter(g)) from result")...)
		return err
	}
	return row{name: m.name, ours: ours, rivals: []entry{sql, python}}
}

// totals writes the area and the length of a file's shapes, on the map, as the answer.
func (b *bench) totals(file, measure string) step {
	return func() error {
		var area, length float64
		plane, _ := ground.NewSpace(nil)
		err := b.world.shapes(b.ctx, layer{path: file}, func(g *sdo.Geometry) error {
			area, length = area+plane.Area(g), length+plane.Length(g)
			return nil
		})
		return cmp.Or(err, os.WriteFile(b.answerFile(), fmt.Appendf(nil, "total,%s\n1,%v\n2,%v\n", measure, area, length), 0o644))
	}
}
