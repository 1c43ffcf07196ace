package overlay

import (
	"fmt"
	"math"

	"github.com/peterstace/simplefeatures/geom"

	"cartouche/filter/internal/edges"
	"cartouche/filter/valid"
	"cartouche/sdo"
)

// circleSides is GeoPandas's number. Such a polygon has 99.84% of its circle's area.
const circleSides = 64

// Buffer sets dst to the area within a distance of g, in its own units and
// without Z or M. A negative distance shrinks areas, and leaves nothing of lines
// and points. It fails only if the numbers are too large to compute with.
func (o *Overlay) Buffer(dst, g *sdo.Geometry, distance float64) error {
	if dst.Reset(); g.IsNull() {
		return nil
	}
	const limit = 1e100
	if box := g.Box(); !(max(math.Abs(distance), -box.MinX, -box.MinY, box.MaxX, box.MaxY) < limit) {
		return fmt.Errorf("cannot make a buffer with numbers beyond %g", limit)
	}
	if len(g.XY) == 1 && distance > 0 {
		dst.AddPath(sdo.KindPolygon)
		for i := range circleSides + 1 {
			sin, cos := math.Sincos(2 * math.Pi * float64(i%circleSides) / circleSides)
			edges.AddVertex(dst, &sdo.Geometry{}, sdo.Point{X: g.XY[0].X + distance*cos, Y: g.XY[0].Y + distance*sin}, 0, 0)
		}
		return nil
	}
	sound := valid.Repair(g)
	if g.Kind() == sdo.KindCollection && distance < 0 { // members that touch must shrink as one
		sound = sdo.Geometry{}
		o.Union(&sound, []sdo.Geometry{*g})
	}
	theirs, err := geom.UnmarshalWKB(sound.AppendWKB(nil), geom.NoValidate{})
	if err == nil {
		theirs, err = geom.Buffer(theirs.Force2D(), distance, geom.BufferQuadSegments(circleSides/4))
	}
	if err != nil {
		return fmt.Errorf("cannot make the buffer: %w", err)
	}
	return dst.UnmarshalBinary(theirs.AsBinary())
}
