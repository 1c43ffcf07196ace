package crs

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"flag"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"cartouche/sdo"
)

var recorded = flag.String("recorded", "", "a file from testdata/record.py, to use instead of the sample")

// record is a line of testdata/record.py.
type record struct {
	code, form, text, shift string
	points                  [][2]sdo.Point // longitude and latitude, and the system's own coordinates
}

func records(t *testing.T) (all []record) {
	file := must(os.Open(cmp.Or(*recorded, "testdata/definitions.tsv.gz")))
	defer file.Close()
	for lines := bufio.NewScanner(must(gzip.NewReader(file))); lines.Scan(); {
		f := strings.Split(lines.Text(), "\t")
		r := record{code: f[0], form: f[1], text: f[2], shift: f[3]}
		for v := range slices.Chunk(f[4:], 4) {
			if p := (sdo.Point{X: number(v[2]), Y: number(v[3])}); finite(p.X + number(v[0])) {
				r.points = append(r.points, [2]sdo.Point{{X: number(v[0]), Y: number(v[1])}, p})
			}
		}
		all = append(all, r)
	}
	if len(all) == 0 {
		t.Fatal("nothing is recorded")
	}
	return all
}

// offBy returns how far a conversion, either way, is from the record in metres.
func (r *record) offBy(forward, inverse *Transform) (worst float64) {
	c := forward.to
	meridian := sdo.Point{X: forward.from.datum.meridian}
	for _, pair := range r.points {
		lonLat := sdo.Point{X: pair[0].X - meridian.X, Y: pair[0].Y}
		q := inverse.Point(pair[1])
		worst = max(worst, c.Ellipsoid().Distance(q.X, q.Y, lonLat.X, lonLat.Y))
		if p := forward.Point(lonLat); c.kind == projected {
			worst = max(worst, math.Hypot(p.X-pair[1].X, p.Y-pair[1].Y)*c.Unit())
		}
	}
	return worst
}

// outcome says how we fare with a record. It is empty if we are wrong, by so many metres.
func (r *record) outcome() (outcome string, metres float64) {
	c, err := Parse(r.text)
	if err != nil {
		return "refused", 0
	}
	base := c.LonLat()
	if c.kind == geographic {
		base = lookup(wgs84)
	}
	forward, err := NewTransform(base, c)
	if err != nil {
		return "refused", 0
	}
	inverse := must(NewTransform(c, base))
	metres = r.offBy(forward, inverse)
	switch note := inverse.Note(); {
	case r.points == nil:
		return "PROJ has no answer", 0
	case c.method.code == 9806 && math.IsNaN(forward.Point(r.points[0][0]).X): // Cassini's series are not used far out
		return "refused", 0
	case metres < 0.01:
		return "within 1 cm", metres
	case c.kind == geographic && r.form != "TOWGS84" && note != "" && !namesAll(note, r.shift):
		return "another datum shift, which the note names", metres
	}
	return "", metres
}

func first(outcome string, _ float64) string { return outcome }

// namesAll reports whether a note names all the datum shifts in PROJ's description of what it did.
func namesAll(note, description string) bool {
	for step := range strings.SplitSeq(description, " + ") {
		if !strings.HasPrefix(step, "axis order") && !strings.Contains(note, strings.TrimPrefix(step, "Inverse of ")) {
			return false
		}
	}
	return true
}

// Every system, in every form, is converted as PROJ converts it, or refused.
func TestDefinitionsAgainstPROJ(t *testing.T) {
	counts := map[string]int{}
	all := records(t)
	var byCode record
	for _, r := range all {
		outcome, metres := r.outcome()
		if r.form == "code" {
			byCode = r
		} else if r.points = byCode.points; outcome == "" && strings.HasPrefix(first(r.outcome()), "within") {
			outcome = "within 1 cm of PROJ for the code, where PROJ misreads its own text"
		}
		if outcome == "" && r.code == "EPSG:31300" { // see TestBelgianCone
			outcome = "differs, since PROJ leaves out the turn of the Belgian cone"
		}
		if outcome == "" {
			t.Errorf("%s as %s is %.3f m from PROJ: %s", r.code, r.form, metres, r.text)
		}
		counts[r.form+": "+outcome]++
		counts["all: "+outcome]++
	}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		t.Log(key, counts[key])
	}
	if counts["all: within 1 cm"] < len(all)/2 {
		t.Error("too many are refused")
	}
}
