//go:build linux

package faults

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cartouche/filter"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/sdo"
)

// pairs lists the pairs that pass a test, as a join sorted by n does.
func (b bed) pairs(test func(i, j int) bool) (pairs []string) {
	for i := range b.shapes {
		for j := range b.shapes {
			if !b.shapes[i].IsNull() && !b.shapes[j].IsNull() && test(i, j) {
				pairs = append(pairs, fmt.Sprint(i, ",", j))
			}
		}
	}
	return pairs
}

func (b bed) joins(want []string, flags ...string) {
	b.Helper()
	got := strings.Fields(b.ok(append([]string{"join", "g", "g", "--fields", "left.n,right.n", "--sort", "left.n,right.n"}, flags...)...))[1:]
	for _, pair := range slices.Concat(got, want) {
		if slices.Contains(got, pair) != slices.Contains(want, pair) {
			i, j, _ := strings.Cut(pair, ",")
			b.Errorf("%v gives %d pairs, not %d, as for %v and %v", flags, len(got), len(want), b.shape(i), b.shape(j))
			return
		}
	}
}

func (b bed) shape(n string) *sdo.Geometry { return &b.shapes[testenv.Must(strconv.Atoi(n))] }

func TestRelationsEqualBruteForce(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(s *site) {
		b, matrices := plant(s, "", testgeom.Extreme), map[[2]int]filter.Matrix{}
		b.pairs(func(i, j int) bool { matrices[[2]int{i, j}] = filter.Relate(&b.shapes[i], &b.shapes[j]); return false })
		for i, name := range strings.Fields(`intersects disjoint equals covers coveredby contains within touches crosses overlaps
			ANYINTERACT DISJOINT ON TOUCH EQUAL INSIDE COVEREDBY CONTAINS COVERS OVERLAPBDYDISJOINT OVERLAPBDYINTERSECT`) {
			if !isLong() && i%2 == 0 == testenv.IsPostgres(s.db) {
				continue
			}
			flag, parse := "--predicate", filter.ParsePredicate
			if name == strings.ToUpper(name) {
				flag, parse = "--mask", filter.ParseMask
			}
			relation := testenv.Must(parse(name))
			b.joins(b.pairs(func(i, j int) bool { return relation.Holds(matrices[[2]int{i, j}]) }), flag, name)
		}
	})
}

// reach returns the largest coordinate of some shapes.
func reach(shapes ...*sdo.Geometry) (largest float64) {
	for _, g := range shapes {
		for _, p := range g.XY {
			largest = max(largest, math.Abs(p.X), math.Abs(p.Y))
		}
	}
	return largest
}

// gap returns the distance between two shapes, or +Inf if one is empty. It works at a
// scale where nothing overflows or vanishes.
func gap(a, b *sdo.Geometry) float64 {
	if filter.Intersects().Holds(filter.Relate(a, b)) {
		return 0
	}
	_, exponent := math.Frexp(reach(a, b))
	scaled := func(p sdo.Point) complex128 { return complex(math.Ldexp(p.X, -exponent), math.Ldexp(p.Y, -exponent)) }
	least := math.Inf(1)
	for _, sides := range [][2]*sdo.Geometry{{a, b}, {b, a}} {
		first := 0
		for _, e := range sides[1].Elements {
			if e.Kind.IsGroup() {
				continue
			}
			path := sides[1].XY[first:][:e.N]
			first += len(path)
			for i, from := range path {
				to := path[(i+1)%len(path)]
				if i == len(path)-1 && e.Kind == sdo.KindLineString {
					to = from
				}
				for _, vertex := range sides[0].XY {
					p, along := scaled(vertex)-scaled(from), scaled(to)-scaled(from)
					if share := real(p / along); share > 0 {
						p -= along * complex(min(share, 1), 0)
					}
					least = min(least, math.Hypot(real(p), imag(p)))
				}
			}
		}
	}
	return math.Ldexp(least, exponent)
}

func number(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

func TestDistancesEqualBruteForce(t *testing.T) {
	t.Parallel()
	b := plant(embedded(t), "", testgeom.Extreme)
	others := b.pairs(func(i, j int) bool { return i != j && gap(&b.shapes[i], &b.shapes[j]) <= math.MaxFloat64 })
	rows := b.rows("nearest", "g", "--from", "g", "-k", "99", "--fields", "left.n,right.n,distance")
	if len(rows) != len(others) {
		t.Errorf("nearest gives %d pairs, not %d", len(rows), len(others))
	}
	found := map[string]float64{}
	for i, row := range rows {
		left, right, got := b.shape(row[0]), b.shape(row[1]), number(row[2])
		if want := gap(left, right); got != want && !(math.Abs(got-want) <= 1e-12*reach(left, right)+1e-100) {
			t.Errorf("from %v to %v is %v, not %v", left, right, want, row[2])
		}
		found[row[0]+","+row[1]] = got
		if i > 0 && rows[i-1][0] == row[0] && number(rows[i-1][2]) > got*(1+1e-9)+1e-6 {
			t.Errorf("nearest gives %v before %v", rows[i-1], row)
		}
	}
	for _, limit := range []string{"0.77", "1.1e200"} {
		b.joins(b.pairs(func(i, j int) bool {
			distance, ok := found[fmt.Sprint(i, ",", j)]
			return ok && distance <= number(limit) || i == j && !b.shapes[i].IsEmpty()
		}), "--within", limit)
	}
}

func TestOverlaysAddUp(t *testing.T) {
	t.Parallel()
	b := plant(embedded(t), "", testgeom.Extreme)
	fields := strings.ReplaceAll(`left.n, right.n, area(union(left.geometry, left.geometry)), area(union(right.geometry, right.geometry)),
		area(intersection(@)), area(difference(@)), area(union(@)), is_empty(intersection(@)), s_disjoint(@)`, "@", "left.geometry, right.geometry")
	// Rounding a vertex moves an area by a share of the largest coordinate's square.
	for _, row := range b.rows("join", "g", "g", "--predicate", "*********", "--fields", fields,
		"--where", "abs(coalesce(xmax(left.geometry), 0)) < 1e150 and abs(coalesce(xmax(right.geometry), 0)) < 1e150") { // or no float holds the area
		left, right := b.shape(row[0]), b.shape(row[1])
		a, c, shared, rest, both := number(row[2]), number(row[3]), number(row[4]), number(row[5]), number(row[6])
		if slack := 1e-12 * math.Pow(reach(left, right), 2); math.Abs(shared+rest-a) > slack || math.Abs(a+c-shared-both) > slack || row[7] != row[8] {
			t.Errorf("%v and %v give %v", left, right, row[2:])
		}
	}
}
