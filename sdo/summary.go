package sdo

import "slices"

// Summary is what a source holds.
type Summary struct {
	Features int64 `json:"features"`
	Vertices int64 `json:"vertices"`
	// Extent is xmin, ymin, xmax and ymax, or nil if there is no vertex.
	Extent *[4]float64 `json:"extent"`
	// Types lists the geometry types found, such as "Polygon" and "Point Z".
	Types []string `json:"geometry_types"`
}

var dimsSuffixes = [...]string{XYZ: " Z", XYM: " M", XYZM: " ZM"}

// Summarize describes some geometries.
func Summarize(shapes *Shapes) Summary {
	s := Summary{Features: int64(shapes.Len()), Vertices: int64(len(shapes.XY))}
	if box := BoxOf(shapes.XY); !box.IsEmpty() {
		s.Extent = &[4]float64{box.MinX, box.MinY, box.MaxX, box.MaxY}
	}
	var seen [KindHole][XYZM + 1]bool
	for row := range shapes.Len() {
		if g := shapes.At(row); !g.IsNull() && !seen[g.Kind()][g.Dims()] {
			seen[g.Kind()][g.Dims()] = true
			s.Types = append(s.Types, g.Kind().String()+dimsSuffixes[g.Dims()])
		}
		if shapes.OnlyPoints() {
			break
		}
	}
	return s
}

// Summary describes a batch of features, whose last column is their geometry if they have one.
func (b *Batch) Summary() Summary {
	last := &b.Columns[len(b.Columns)-1]
	if last.Type != Shape {
		return Summary{Features: int64(b.Len())}
	}
	return Summarize(&last.Shapes)
}

// Box returns the extent, which may be empty.
func (s Summary) Box() Box {
	if s.Extent == nil {
		return EmptyBox()
	}
	return Box{MinX: s.Extent[0], MinY: s.Extent[1], MaxX: s.Extent[2], MaxY: s.Extent[3]}
}

// Add makes s describe the features of o too.
func (s *Summary) Add(o Summary) {
	s.Features, s.Vertices = s.Features+o.Features, s.Vertices+o.Vertices
	if a, b := s.Extent, o.Extent; a == nil {
		s.Extent = b
	} else if b != nil {
		s.Extent = &[4]float64{min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])}
	}
	s.Types = slices.Concat(s.Types, o.Types)
	slices.Sort(s.Types)
	s.Types = slices.Compact(s.Types)
}
