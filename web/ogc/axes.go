package ogc

import (
	"slices"
	"strings"

	"cartouche/crs"
	"cartouche/expr"
	"cartouche/sdo"
)

// inOrderXY returns a filter whose geometries, which are written in a system's own order of axes, have
// x first. A geometry that names its SRID, or is made from columns, is in that order already.
func (s *system) inOrderXY(filter *expr.Node) *expr.Node {
	if s == nil || !s.northFirst {
		return filter
	}
	return filter.Rewrite(func(n *expr.Node) *expr.Node {
		if value := n.Literal(); value != nil && value.Type == sdo.Shape && !value.IsNull(0) {
			return s.swappedLiteral(value.Shapes.At(0))
		}
		if n.Kind != expr.KindCall {
			return nil
		}
		call := *n
		call.Args = slices.Clone(n.Args)
		switch name := strings.TrimPrefix(n.Name, "st_"); {
		case slices.Contains([]string{"bbox", "makeenvelope"}, name) && (len(n.Args) == 4 || len(n.Args) == 6) && !readsColumns(n):
			half := len(n.Args) / 2
			call.Args[0], call.Args[1], call.Args[half], call.Args[half+1] = n.Args[1], n.Args[0], n.Args[half+1], n.Args[half]
		case slices.Contains([]string{"point", "makepoint", "make_point"}, name) && len(n.Args) == 2 && !readsColumns(n):
			slices.Reverse(call.Args)
		case n.ComparesPlaces() || name == "distance" || strings.HasSuffix(name, "text") && len(n.Args) == 1:
			for i, arg := range n.Args {
				call.Args[i] = s.swappedText(s.inOrderXY(arg))
			}
		default:
			return nil
		}
		return &call
	})
}

func (s *system) swappedLiteral(g sdo.Geometry) *expr.Node {
	g = g.Clone()
	s.swap(g.XY)
	literal, _ := expr.Value(g) // its coordinates were finite before
	return literal
}

// swappedText returns a node as it is, unless it is WKT in quotes.
func (s *system) swappedText(n *expr.Node) *expr.Node {
	value := n.Literal()
	if value == nil || value.Type != sdo.Text || value.IsNull(0) {
		return n
	}
	g, named, err := crs.ParseEWKT(string(value.BytesAt(0)))
	if err != nil || named != nil {
		return n
	}
	s.swap(g.XY)
	return textLiteral(g.String())
}

func readsColumns(n *expr.Node) (reads bool) {
	n.Walk(func(n *expr.Node) bool {
		reads = reads || n.Kind == expr.KindName
		return !reads
	})
	return reads
}
