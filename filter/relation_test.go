package filter

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"cartouche/sdo"
)

func predicate(t testing.TB, text string) Relation {
	t.Helper()
	r, err := ParsePredicate(text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func mask(t testing.TB, text string) Relation {
	t.Helper()
	r, err := ParseMask(text)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func namedRelations(t testing.TB) []Relation {
	list := []Relation{Intersects(), mask(t, "inside+touch"), mask(t, "equal+anyinteract"), mask(t, "anyinteract+disjoint"), mask(t, "disjoint+on")}
	for _, d := range predicates {
		list = append(list, predicate(t, d.name))
	}
	for _, d := range masks {
		list = append(list, mask(t, d.name))
	}
	return list
}

func matches(matrix string, patterns ...string) bool {
	for _, pattern := range patterns {
		ok := true
		for i, p := range []byte(pattern) {
			ok = ok && (p == '*' || p == matrix[i] || p == 'T' && matrix[i] != 'F')
		}
		if ok {
			return true
		}
	}
	return false
}

// textbookName tries the patterns in turn, as Oracle's definitions read.
func textbookName(m string, a, b int) string {
	if a == 1 && b == 2 && matches(m, "FTFF*F***") {
		return "ON"
	}
	for _, row := range [][2]string{{"DISJOINT", "FF*FF****"}, {"TOUCH", "F********"}, {"EQUAL", "T*F**FFF*"},
		{"INSIDE", "TFF*FF***"}, {"COVEREDBY", "T*F**F***"}, {"CONTAINS", "T**FF*FF*"}, {"COVERS", "T*****FF*"},
		{"OVERLAPBDYDISJOINT", "T***F****"}} {
		if matches(m, row[1]) {
			return row[0]
		}
	}
	return "OVERLAPBDYINTERSECT"
}

func TestNamesFollowTheirDefinitions(t *testing.T) {
	m, seen := newMaker(10), map[string]bool{}
	crosses, overlaps, relations := predicate(t, "Crosses"), predicate(t, "OVERLAPS"), namedRelations(t)
	dimension := func(g *sdo.Geometry) int {
		return strings.IndexByte("F012", Relate(g, &sdo.Geometry{}).String()[2]) - 1
	}
	for range 5000 {
		a, b := m.pair()
		matrix, da, db := Relate(&a, &b), dimension(&a), dimension(&b)
		text, name := matrix.String(), textbookName(matrix.String(), da, db)
		seen[name] = true
		if matrix.Name() != name {
			t.Fatalf("%s is named %s, want %s", text, matrix.Name(), name)
		}
		for _, d := range masks {
			want := d.name == name || d.name == "TOUCH" && name == "ON" || d.name == "ANYINTERACT" && name != "DISJOINT"
			if mask(t, d.name).Holds(matrix) != want {
				t.Fatalf("%s is not %v for %s", d.name, want, text)
			}
		}
		if want := da < db && matches(text, "T*T******") || da > db && matches(text, "T*****T**") ||
			da == 1 && db == 1 && matches(text, "0********"); crosses.Holds(matrix) != want {
			t.Fatalf("crosses is not %v for %s", want, text)
		}
		if want := da == db && matches(text, "T*T***T**") && (da != 1 || text[0] == '1'); overlaps.Holds(matrix) != want {
			t.Fatalf("overlaps is not %v for %s", want, text)
		}
		for _, r := range relations {
			if name == "DISJOINT" && r.Holds(matrix) && !r.AllowsDisjoint() {
				t.Fatalf("%v holds for %s", r, text)
			}
			if holds, known := r.WhenInside(); known && db == 2 && matches(text, "TFF*FF2**") && holds != r.Holds(matrix) {
				t.Fatalf("WhenInside of %v is wrong for %s", r, text)
			}
		}
	}
	if len(seen) != 10 {
		t.Errorf("saw only %v", seen)
	}
}

func TestRelationProperties(t *testing.T) {
	for _, row := range []struct {
		r    Relation
		want string // name, converse, AllowsDisjoint, WhenInside
	}{
		{Relation{}, "intersects intersects false true true"},
		{predicate(t, " Contains "), "contains within false false true"},
		{predicate(t, "covered_by"), "coveredby covers false true true"},
		{predicate(t, "crosses"), "crosses crosses false false true"},
		{predicate(t, "equals"), "equals equals false false true"},
		{predicate(t, "disjoint"), "disjoint disjoint true false true"},
		{predicate(t, "1*f**f***"), "1*F**F*** 1*****FF* false false false"},
		{predicate(t, "F********"), "F******** F******** true false true"},
		{mask(t, "inside + CoveredBy"), "INSIDE+COVEREDBY CONTAINS+COVERS false true true"},
		{mask(t, "touch+disjoint"), "TOUCH+DISJOINT TOUCH+DISJOINT true false true"},
	} {
		holds, known := row.r.WhenInside()
		if got := fmt.Sprint(row.r, row.r.Converse(), row.r.AllowsDisjoint(), holds, known); got != row.want {
			t.Errorf("got %s, want %s", got, row.want)
		}
	}
}

func TestErrorsListTheNames(t *testing.T) {
	for _, text := range []string{"", "inside", "T*F**F**", "T*F**F****", "T*L**F***", "T*F**F*é"} {
		if _, err := ParsePredicate(text); err == nil || !strings.Contains(err.Error(), "coveredby, touches") {
			t.Errorf("predicate %q: %v", text, err)
		}
	}
	for _, text := range []string{"", "within", "INSIDE+", "DETERMINE"} {
		if _, err := ParseMask(text); err == nil || !strings.Contains(err.Error(), "COVEREDBY, CONTAINS") {
			t.Errorf("mask %q: %v", text, err)
		}
	}
}

// The shapes and answers are those of Oracle's manuals.
func TestColaMarkets(t *testing.T) {
	box := func(x0, y0, x1, y1 float64) sdo.Geometry {
		return sdo.Box{MinX: x0, MinY: y0, MaxX: x1, MaxY: y1}.Geometry()
	}
	var circle []sdo.Point
	for i := range 17 {
		sin, cos := math.Sincos(float64(i%16) * math.Pi / 8)
		circle = append(circle, pt(8+2*sin, 9-2*cos))
	}
	markets := []sdo.Geometry{box(1, 1, 5, 7), parse(t, "POLYGON((5 1,8 1,8 6,5 7,5 1))"), parse(t, "POLYGON((3 3,6 3,6 5,4 5,3 3))"), {}}
	markets[3].AddPath(sdo.KindPolygon, circle...)
	for i, want := range []string{"TOUCH", "EQUAL", "OVERLAPBDYINTERSECT", "DISJOINT"} {
		if got := Relate(&markets[i], &markets[1]).Name(); got != want {
			t.Errorf("cola_%c is %s, want %s", 'a'+i, got, want)
		}
	}
	var tester Tester
	for _, row := range []struct {
		mask   string
		window sdo.Geometry
		want   string
	}{
		{"ANYINTERACT", box(4, 6, 8, 8), "abd"},
		{"OVERLAPBDYINTERSECT", box(4, 6, 8, 8), "abd"},
		{"ON", box(4, 6, 8, 8), ""},
		{"CONTAINS", box(2, 2, 4, 6), "a"},
		{"COVERS", box(1, 1, 4, 6), "a"},
		{"COVEREDBY", box(1, 1, 5, 8), "a"},
		{"EQUAL", box(1, 1, 5, 7), "a"},
		{"OVERLAPBDYDISJOINT", box(0, 6, 2, 6), "a"},
		{"TOUCH", box(1, 1, 5, 7), "b"},
		{"INSIDE", box(5, 6, 12, 12), "d"},
	} {
		got := ""
		for i, market := range markets {
			if tester.Holds(mask(t, row.mask), Prepare(market), Prepare(row.window)) {
				got += "abcd"[i : i+1]
			}
		}
		if got != row.want {
			t.Errorf("%s finds %q, want %q", row.mask, got, row.want)
		}
	}
}
