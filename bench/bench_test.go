package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"cartouche/filter/valid"
	"cartouche/internal/testenv"
	"cartouche/sdo"
)

func TestCompare(t *testing.T) {
	const square = "k,geometry\n1,\"POLYGON ((0 0,1 0,1 1,0 1,0 0))\"\n"
	const line = "k,geometry\n1,\"LINESTRING (0 0,2 0)\"\n"
	for _, c := range []struct {
		name, ours, theirs string
		check              check
		slack              float64
		agree              bool
	}{
		{name: "another order and header", ours: "a,b\n1,2\n3,4\n", theirs: "x,y\n3,4\n1,2\n", agree: true},
		{name: "another spelling", ours: "a;b\n1;2,5\n", theirs: "a,b\n1.0,\"2.50\"\n", agree: true},
		{name: "a row missing", ours: "a,b\n1,2\n", theirs: "a,b\n1,2\n3,4\n"},
		{name: "a row twice", ours: "a,b\n1,2\n1,2\n", theirs: "a,b\n1,2\n"},
		{name: "no rows", ours: "a,b\n", theirs: "a,b\n1,2\n"},
		{name: "sides swapped", ours: "a,b\n1,2\n", theirs: "a,b\n2,1\n"},
		{name: "partners swapped", ours: "a,b\n1,2\n3,4\n", theirs: "a,b\n1,4\n3,2\n"},
		{name: "other text", ours: "a\ndépôt\n", theirs: "a\ndepot\n"},
		{name: "a ring turned and reversed", ours: square, theirs: "k,geometry\n1,\"MULTIPOLYGON(((1 1,1 0,0 0,0 1,1 1)))\"\n", agree: true},
		{name: "a ring twisted", ours: square, theirs: "k,geometry\n1,\"POLYGON((0 0,1 1,1 0,0 1,0 0))\"\n"},
		{name: "a ring as a line", ours: square, theirs: "k,geometry\n1,\"LINESTRING(0 0,1 0,1 1,0 1,0 0)\"\n"},
		{name: "a vertex moved", ours: line, theirs: "k,geometry\n1,\"LINESTRING(0 0,2 0.00000001)\"\n"},
		{name: "x for y", ours: "geometry\nPOINT (1 2)\n", theirs: "geometry\nPOINT (2 1)\n"},
		{name: "a cut as long", check: check{cut: true}, ours: line, theirs: "k,geometry\n1,\"LINESTRING(0 0,1 0,2 0)\"\n", agree: true},
		{name: "a shorter cut", check: check{cut: true}, ours: line, theirs: "k,geometry\n1,\"LINESTRING(0 0,1.99 0)\"\n"},
		{name: "a close distance", ours: "k,distance\n1,1000\n", theirs: "k,distance\n1,1000.01\n", agree: true},
		{name: "a far distance", ours: "k,distance\n1,1000\n", theirs: "k,distance\n1,1001\n"},
		{name: "columns by name", check: check{columns: []string{"a", "b"}}, ours: "a,b\n1,2\n", theirs: "id,B,a\n9,2,1\n", agree: true},
		{name: "within the slack", slack: 0.25, ours: "a\n1\n2\n3\n5\n", theirs: "a\n1\n2\n3\n4\n", agree: true},
		{name: "past the slack", slack: 0.25, ours: "a\n1\n2\n6\n5\n", theirs: "a\n1\n2\n3\n4\n"},
	} {
		ours, theirs := testenv.Must(c.check.read(strings.NewReader(c.ours))), testenv.Must(c.check.read(strings.NewReader(c.theirs)))
		if _, err := compare(ours, theirs, c.slack); (err == nil) != c.agree {
			t.Errorf("%s: got %v, want agreement to be %v", c.name, err, c.agree)
		}
	}
	if _, err := (check{columns: []string{"b"}}).read(strings.NewReader("a\n1\n")); err == nil {
		t.Error("a missing column was not noticed")
	}
}

func TestDataFollowsTheSeed(t *testing.T) {
	made := func(seed uint64, file string) []byte {
		w := newWorld(t.TempDir(), 0.001, seed)
		if err := w.made(t.Context(), file)(); err != nil {
			t.Fatal(err)
		}
		return testenv.Must(os.ReadFile(w.path(file)))
	}
	roads := made(1, "roads.csv")
	if lines := bytes.Count(roads, []byte("\n")); lines != 301 {
		t.Errorf("got %d lines, want a header and 300 roads", lines)
	}
	if !bytes.Equal(roads, made(1, "roads.csv")) || bytes.Equal(roads, made(2, "roads.csv")) {
		t.Error("the seed alone does not decide the data")
	}
	if !bytes.HasPrefix(roads, made(1, "roads_100k.csv")) {
		t.Error("the smaller layer is not the start of the larger")
	}
}

func TestShapesAreValid(t *testing.T) {
	w := newWorld(t.TempDir(), 0.05, 1)
	for name, l := range w.layers {
		l.count = min(l.count, 3000)
		err := w.shapes(t.Context(), l, func(g *sdo.Geometry) error {
			if box := g.Box(); l.crs == "" && (math.Max(-box.MinX, box.MaxX) > 180 || math.Max(-box.MinY, box.MaxY) > 85) {
				t.Errorf("%s leaves the map at %v", name, box)
			}
			if problem, ok := valid.Check(g); !ok && !l.invalid {
				return fmt.Errorf("invalid: %v", problem)
			}
			return nil
		})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// In a mosaic with no gaps, the edges that have no twin are one ring around it.
func TestMosaicSharesItsBorders(t *testing.T) {
	const columns, rows = 5, 4
	w := newWorld(t.TempDir(), 0.001, 1)
	draw := w.mosaic("test", homeland, columns, rows, 30)
	alone := map[[2]sdo.Point]bool{}
	for i := range columns * rows {
		var g sdo.Geometry
		draw(&g, nil, i)
		for j, p := range g.XY[1:] {
			if twin := [2]sdo.Point{p, g.XY[j]}; alone[twin] {
				delete(alone, twin)
			} else {
				alone[[2]sdo.Point{g.XY[j], p}] = true
			}
		}
	}
	next, start := map[sdo.Point]sdo.Point{}, sdo.Point{}
	for edge := range alone {
		next[edge[0]], start = edge[1], edge[0]
	}
	steps := 1
	for p := next[start]; p != start && steps <= len(alone); p = next[p] {
		steps++
	}
	if steps != len(alone) {
		t.Errorf("%d edges have no twin, but a ring of them has %d", len(alone), steps)
	}
}
