package functiontest

import (
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"strconv"

	"cartouche/filter"
	"cartouche/filter/ground"
	"cartouche/filter/parts"
	"cartouche/filter/proximity"
	"cartouche/internal/geomtext"
	"cartouche/internal/testenv"
	"cartouche/sdo"
)

func fromHex(text string) (g sdo.Geometry) {
	if data, err := hex.DecodeString(text); err == nil {
		_ = g.UnmarshalBinary(data) // which leaves null for what is not WKB
	}
	return g
}

func readable(answer string) string {
	if srid := geomtext.AppendSRID(nil, []byte(answer)); len(srid) > 0 && !new(fromHex(answer)).IsNull() {
		return "SRID=" + string(srid) + ";" + fromHex(answer).String()
	}
	return cmp.Or(fromHex(answer).String(), answer)
}

// agrees compares two values that are spelt as PostgreSQL does.
func (c postGISCase) agrees(got, want string) bool {
	if g, w := fromHex(got), fromHex(want); !g.IsNull() && !w.IsNull() && c.settings["text"] == "" {
		return slices.Equal(geomtext.AppendSRID(nil, []byte(got)), geomtext.AppendSRID(nil, []byte(want))) && c.sameShape(g, w)
	}
	a, errGot := strconv.ParseFloat(got, 64)
	b, errWant := strconv.ParseFloat(want, 64)
	return got == want || errGot == nil && errWant == nil && c.near(a, b)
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
