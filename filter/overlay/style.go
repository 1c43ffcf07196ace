package overlay

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// End is the shape of a buffer at the end of a line, and around a point.
type End uint8

// The ends. A point has no buffer with flat ones.
const (
	RoundEnd End = iota
	FlatEnd
	SquareEnd
)

// Join is the shape of a buffer outside a corner.
type Join uint8

// The joins.
const (
	RoundJoin Join = iota
	MitredJoin
	BevelledJoin
)

// Side says on which side of a line a buffer lies, looking along the line.
type Side uint8

// The sides. A buffer on one has flat ends, and a negative distance puts it on the other.
// Areas and points are buffered all round.
const (
	BothSides Side = iota
	LeftSide
	RightSide
)

// Style is the form of a buffer. The zero value is round.
type Style struct {
	End  End
	Join Join
	Side Side
	// MitreLimit is how many distances from its corner a mitre is cut off. 0 means 5.
	MitreLimit float64
	// QuadrantSegments is how many edges make a quarter circle. 0 means 16, as in
	// GeoPandas: such a polygon has 99.84% of its circle's area.
	QuadrantSegments int
	// Coarse gives an arc the nearest whole number of such edges, as GEOS does, and not the next above.
	Coarse bool
}

// The greatest values of a style, far above any use.
const (
	maxMitreLimit       = 1000
	maxQuadrantSegments = 1000
)

// ParseStyle reads a style as PostGIS's ST_Buffer has it, such as "endcap=flat join=mitre".
func ParseStyle(text string) (s Style, err error) {
	for _, setting := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ' ' || r == ',' }) {
		name, value, _ := strings.Cut(setting, "=")
		choose := func(choices ...string) int {
			i := slices.Index(choices, strings.NewReplacer("butt", "flat", "miter", "mitre").Replace(value))
			if i < 0 {
				err = fmt.Errorf("%s is one of %s, not %.40q", name, strings.Join(choices, ", "), value)
			}
			return i
		}
		switch name {
		case "endcap":
			s.End = End(choose("round", "flat", "square"))
		case "join":
			s.Join = Join(choose("round", "mitre", "bevel"))
		case "side":
			s.Side = Side(choose("both", "left", "right"))
		case "mitre_limit", "miter_limit":
			s.MitreLimit, _ = strconv.ParseFloat(value, 64)
			if !(s.MitreLimit > 0 && s.MitreLimit <= maxMitreLimit) {
				err = fmt.Errorf("%s is a number above 0 and up to %d, not %.40q", name, maxMitreLimit, value)
			}
		case "quad_segs":
			s.QuadrantSegments, _ = strconv.Atoi(value)
			if s.QuadrantSegments < 1 || s.QuadrantSegments > maxQuadrantSegments {
				err = fmt.Errorf("%s is a whole number from 1 to %d, not %.40q", name, maxQuadrantSegments, value)
			}
		default:
			err = fmt.Errorf("%.40q is no setting of a buffer: use endcap=, join=, mitre_limit=, side= or quad_segs=", setting)
		}
		if err != nil {
			return Style{}, err
		}
	}
	return s, nil
}

// complete fills in the defaults.
func (s Style) complete() Style {
	if !(s.MitreLimit > 0) {
		s.MitreLimit = 5
	}
	if s.QuadrantSegments <= 0 {
		s.QuadrantSegments = 16
	}
	s.MitreLimit, s.QuadrantSegments = min(s.MitreLimit, maxMitreLimit), min(s.QuadrantSegments, maxQuadrantSegments)
	return s
}

// reach returns how many distances from its geometry a buffer can go.
func (s Style) reach() float64 {
	switch {
	case s.Join == MitredJoin:
		return s.MitreLimit + 1
	case s.End == SquareEnd:
		return 1.5
	}
	return 1
}
