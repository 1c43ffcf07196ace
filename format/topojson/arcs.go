package topojson

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"cartouche/format/internal/jsonfeature"
	"cartouche/sdo"
)

// transform turns quantized positions into coordinates.
type transform struct{ Scale, Translate []float64 }

func (t *transform) isWhole() bool {
	return len(t.Scale) == 2 && len(t.Translate) == 2
}

func (t *transform) apply(p sdo.Point) sdo.Point {
	return sdo.Point{X: scaled(p.X, t.Scale[0]) + t.Translate[0], Y: scaled(p.Y, t.Scale[1]) + t.Translate[1]}
}

// scaled divides where it can, so that 123 steps of 0.01 are 1.23 and not 1.2300000000000002.
func scaled(steps, scale float64) float64 {
	if inverse := math.Round(1 / scale); inverse > 1 && 1/inverse == scale {
		return steps / inverse
	}
	return float64(steps * scale) // the conversion forbids a fused addition
}

// arcs holds the vertices of all arcs, as coordinates.
type arcs struct {
	sdo.Geometry
	ends      []int
	beyond    bool       // some vertex is not a longitude and latitude
	transform *transform // nil if the topology is not quantized
}

func (t *topology) readArcs(ctx context.Context) (*arcs, error) {
	a := new(arcs)
	if t.transformRaw != nil {
		err := json.Unmarshal(t.transformRaw, &a.transform)
		hasGap := a.transform != nil && bytes.Contains(t.transformRaw, []byte("null"))
		if err != nil || hasGap || a.transform != nil && !a.transform.isWhole() {
			return nil, fmt.Errorf("the transform needs a scale and a translate of two numbers each, and is %.100q",
				t.transformRaw)
		}
	}
	if t.arcsAt == (span{}) { // as some programs write points
		return a, nil
	}
	c := &jsonfeature.Cursor{Data: t.data[:t.arcsAt.to], At: t.arcsAt.from}
	a.XY = make([]sdo.Point, 0, min(bytes.Count(c.Data[c.At:], []byte("[")), sdo.MaxVertices))
	for more := c.Enter('['); more; more = c.More(']') {
		from := c.At
		a.read(c)
		if c.Err != nil {
			return nil, fmt.Errorf("arc %d, on line %d: %w", len(a.ends)-1, t.line(from), c.Err)
		}
		if len(a.ends)%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if c.Err != nil {
		return nil, fmt.Errorf("after arc %d: %w", len(a.ends)-1, c.Err)
	}
	a.beyond = slices.ContainsFunc(a.XY, isNoLonLat)
	return a, nil
}

// read adds one arc. If it is quantized, each position is a step from the last.
func (a *arcs) read(c *jsonfeature.Cursor) {
	start := len(a.XY)
	for more := c.Enter('['); more; more = c.More(']') {
		c.ReadPosition(&a.Geometry)
	}
	a.ends = append(a.ends, len(a.XY))
	var at sdo.Point
	for i := start; i < len(a.XY) && a.transform != nil; i++ {
		at.X, at.Y = at.X+a.XY[i].X, at.Y+a.XY[i].Y
		a.XY[i] = a.transform.apply(at)
	}
}

// appendTo continues the path that begins at a vertex of g. The index -1 is arc 0 backwards, and so on.
func (a *arcs) appendTo(g *sdo.Geometry, start, index int) {
	arc, from := max(index, ^index), 0
	if arc > 0 {
		from = a.ends[arc-1]
	}
	count, step := a.ends[arc]-from, 1
	if index < 0 {
		from, step = a.ends[arc]-1, -1
	}
	if count > 0 && len(g.XY) > start && g.XY[len(g.XY)-1] == a.XY[from] {
		from, count = from+step, count-1
	}
	for i := from; count > 0; i, count = i+step, count-1 {
		if i < len(a.Z) && !math.IsNaN(a.Z[i]) {
			g.Z = jsonfeature.AppendAt(g.Z, len(g.XY), a.Z[i])
		}
		if i < len(a.M) && !math.IsNaN(a.M[i]) {
			g.M = jsonfeature.AppendAt(g.M, len(g.XY), a.M[i])
		}
		g.XY = append(g.XY, a.XY[i])
	}
}
