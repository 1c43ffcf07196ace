package crs

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync/atomic"

	"cartouche/sdo"
)

// shift is a Helmert transformation or a grid, turned the way that it is needed.
type shift struct {
	label
	accuracy float64 // in metres
	area     sdo.Box
	offshore bool
	null     bool          // it changes no longitude or latitude
	matrix   [3][4]float64 // rotation and scale, then translation
	grids    []*gridFile   // instead of the matrix: the first that covers a point
	inverse  bool          // of the grids
	// used is a place where the shift was applied, in radians, or nil.
	used atomic.Pointer[sdo.Point]
	// strayed says that it was applied outside its area, where its accuracy does not hold.
	strayed atomic.Bool
}

const (
	unknownAccuracy = 999
	firstESRIShift  = 100_000
)

// newShift takes translations, rotations (in radians, as position vectors),
// the scale difference and the pivot.
func newShift(v [10]float64, fullMatrix, inverse bool) *shift {
	r := [3][3]float64{{1, -v[5], v[4]}, {v[5], 1, -v[3]}, {-v[4], v[3], 1}}
	if fullMatrix {
		sx, cx := math.Sincos(v[3])
		sy, cy := math.Sincos(v[4])
		sz, cz := math.Sincos(v[5])
		r = [3][3]float64{{cy * cz, sx*sy*cz - cx*sz, cx*sy*cz + sx*sz}, {cy * sz, sx*sy*sz + cx*cz, cx*sy*sz - sx*cz}, {-sy, sx * cy, cx * cy}}
	}
	s := &shift{null: v == [10]float64{}, accuracy: unknownAccuracy, area: world()}
	from, to := [3]float64(v[7:]), [3]float64{v[7] + v[0], v[8] + v[1], v[9] + v[2]}
	if inverse {
		from, to = to, from
	}
	for i := range 3 {
		s.matrix[i][3] = to[i]
		for j := range 3 {
			s.matrix[i][j] = r[i][j] * (1 + v[6])
			if inverse {
				s.matrix[i][j] = r[j][i] / (1 + v[6])
			}
			s.matrix[i][3] -= s.matrix[i][j] * from[j]
		}
	}
	return s
}

func (s *shift) String() string {
	name := s.name
	if s.code >= firstESRIShift {
		name += fmt.Sprintf(" (ESRI:%d)", s.code)
	} else if s.code != 0 {
		name += fmt.Sprintf(" (EPSG:%d)", s.code)
	}
	if len(s.grids) == 1 && s.code != 0 {
		name += " by the grid " + s.grids[0].name
	}
	if s.accuracy == unknownAccuracy {
		return name + ", of unknown accuracy"
	}
	name += fmt.Sprintf(", accurate to %g m", s.accuracy)
	if s.strayed.Load() {
		name += " in its area, and of unknown accuracy for the points outside it"
	}
	return name
}

// step leads from one datum to another by the first shift whose area holds the
// point. The last is the main shift, which also serves everywhere else.
type step struct {
	from, to *datum
	shifts   []*shift
}

func (s *step) choose(lon, lat float64) *shift {
	last := len(s.shifts) - 1
	for _, candidate := range s.shifts[:last] {
		if candidate.holds(lon, lat) {
			return candidate
		}
	}
	return s.shifts[last]
}

// holds reports whether a place, in radians, is in the shift's area.
func (s *shift) holds(lon, lat float64) bool {
	a := &s.area
	lat *= 1 / degree
	if lat < a.MinY || lat > a.MaxY {
		return false
	}
	lon = wrap(lon) * (1 / degree)
	return a.MinX <= lon && lon <= a.MaxX || a.MinX > a.MaxX && (a.MinX <= lon || lon <= a.MaxX)
}

// way is the steps from one datum to another.
type way []*step

// shifted moves a place along the way. It gives NaN off the edge of a grid.
func (w way) shifted(lon, lat float64) (float64, float64) {
	for _, s := range w {
		by := s.choose(lon, lat)
		before := sdo.Point{X: lon, Y: lat}
		lon, lat = s.apply(by, lon, lat)
		if by.used.Load() == nil && finite(lon) { // a store for every point would make the cores queue
			by.used.Store(new(before))
		}
		if !by.holds(before.X, before.Y) && !by.strayed.Load() && finite(lon) {
			by.strayed.Store(true)
		}
	}
	return lon, lat
}

// accuracyAt returns the metres by which the way may be off at a place. That is
// unknownAccuracy or more outside the areas of its shifts.
func (w way) accuracyAt(lon, lat float64) (metres float64) {
	for _, s := range w {
		by := s.choose(lon, lat)
		metres += by.accuracy
		if !by.holds(lon, lat) {
			metres += 2 * unknownAccuracy
		}
	}
	return metres
}

// apply shifts a point on the ellipsoid's surface. The longitude is not wrapped.
func (s *step) apply(by *shift, lon, lat float64) (float64, float64) {
	if by.null {
		return lon, lat
	}
	if by.grids != nil {
		return by.throughGrids(lon, lat)
	}
	sinLon, cosLon := math.Sincos(lon)
	sin, cos := math.Sincos(lat)
	polar := 1 - s.from.flattening()
	normal := s.from.a / math.Sqrt(cos*cos+polar*polar*sin*sin)
	x, y, z := normal*cos*cosLon, normal*cos*sinLon, normal*polar*polar*sin
	m := &by.matrix
	x, y, z = m[0][0]*x+m[0][1]*y+m[0][2]*z+m[0][3], m[1][0]*x+m[1][1]*y+m[1][2]*z+m[1][3], m[2][0]*x+m[2][1]*y+m[2][2]*z+m[2][3]

	// Bowring's formula, which is exact to a micrometre so near the surface.
	polar = 1 - s.to.flattening()
	p := math.Sqrt(x*x + y*y)
	d := 1 / math.Sqrt(z*z+p*p*polar*polar)
	sin, cos = z*d, p*polar*d
	bulge := s.to.a * (1 - polar*polar)
	return lon + math.Atan2(y*cosLon-x*sinLon, x*cosLon+y*sinLon), math.Atan2(z+bulge/polar*sin*sin*sin, p-bulge*cos*cos*cos)
}

// overlap returns a measure of the surface that areas of use share.
func overlap(areas ...sdo.Box) float64 {
	shared := areas[0]
	for _, a := range areas {
		shared.MinY, shared.MaxY = max(shared.MinY, a.MinY), min(shared.MaxY, a.MaxY)
	}
	return sharedLongitudes(-180, 180, areas) * max(0, math.Sin(shared.MaxY*degree)-math.Sin(shared.MinY*degree))
}

func sharedLongitudes(west, east float64, areas []sdo.Box) float64 {
	if len(areas) == 0 || west >= east {
		return max(0, east-west)
	}
	a, rest := areas[0], areas[1:]
	if a.MinX > a.MaxX {
		return sharedLongitudes(max(west, a.MinX), east, rest) + sharedLongitudes(west, min(east, a.MaxX), rest)
	}
	return sharedLongitudes(max(west, a.MinX), min(east, a.MaxX), rest)
}

// shiftsFrom returns the Helmert shifts from a datum, or else to it, by the datum at their other end.
// They are EPSG's, or Esri's for a datum that only Esri lists.
func shiftsFrom(d *datum, towards bool) map[int][]*shift {
	if d.code != 0 {
		return shiftTable.shifts(d, towards, helmertOf)
	}
	found, key := map[int][]*shift{}, datumKey(d.name)
	for r := range esriShiftTable.containing("") {
		end := slices.IndexFunc(r[:2], func(name string) bool { return integer(name) == 0 })
		if math.Abs(number(r[9])-d.a) < 1 && datumKey(r[end]) == key {
			addShift(found, r, end, helmertOf(r, (end == 1) != towards))
		}
	}
	return found
}

func helmertOf(r row, inverse bool) *shift {
	var v [10]float64
	numbers(v[:], r[7])
	v[3], v[4], v[5] = v[3]*degree, v[4]*degree, v[5]*degree
	s := newShift(v, r[8] == "1", inverse)
	s.offshore = r[6] == "1"
	return s
}

// shifts is shiftsFrom for either of EPSG's tables. Read may pass over a row by returning nil.
func (t table) shifts(d *datum, towards bool, read func(r row, inverse bool) *shift) map[int][]*shift {
	found := map[int][]*shift{}
	for _, code := range slices.Compact([]int{d.code, d.greenwich}) {
		key := strconv.Itoa(code)
		for r := range t.containing(key + "\t") {
			if end := slices.Index(r[:2], key); end >= 0 {
				addShift(found, r, end, read(r, (end == 1) != towards))
			}
		}
	}
	return found
}

// addShift lists a row's shift, if there is one, under the datum that is not at this end.
func addShift(found map[int][]*shift, r row, end int, s *shift) {
	if s != nil {
		s.label, s.accuracy, s.area = label{code: integer(r[2]), name: r[3]}, number(r[4]), areaOf(r[5])
		found[integer(r[1-end])] = append(found[integer(r[1-end])], s)
	}
}

// newStep keeps the shifts that apply in the areas and orders them as PROJ
// does: by accuracy, then the most local, the simplest and the latest. Its main
// shift is the one that covers most. It returns nil if none applies.
func newStep(from, to *datum, shifts []*shift, areas ...sdo.Box) *step {
	cover := func(s *shift) float64 { return overlap(append(areas[:len(areas):len(areas)], s.area)...) }
	shifts = slices.DeleteFunc(slices.Clone(shifts), func(s *shift) bool { return cover(s) == 0 })
	if len(shifts) == 0 {
		return nil
	}
	slices.SortFunc(shifts, func(a, b *shift) int {
		return cmp.Or(cmp.Compare(a.accuracy, b.accuracy), cmp.Compare(overlap(a.area), overlap(b.area)), cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.name, a.name))
	})
	main := slices.MaxFunc(shifts, func(a, b *shift) int { return cmp.Compare(cover(a), cover(b)) })
	// The box of an offshore area takes in land, where its shift is not meant to be used.
	shifts = slices.DeleteFunc(shifts, func(s *shift) bool { return s.offshore && s != main })
	for _, s := range shifts {
		s.null = s.null && math.Abs(from.a-to.a) < 1e-3 && math.Abs(from.flattening()-to.flattening()) < 1e-10
	}
	if shifts[len(shifts)-1] != main {
		shifts = append(shifts, main)
	}
	return &step{from, to, shifts}
}

func (s *shift) rank() int {
	if s.null {
		return 0
	}
	return 1
}

func (s *step) main() *shift { return s.shifts[len(s.shifts)-1] }
