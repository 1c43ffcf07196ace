package crs

import (
	"fmt"
	"slices"
	"strings"
)

// Note names the datum shift and its accuracy, and is mostly empty if none is needed.
// Where the shift depends on the place, it names those used so far, so ask
// after converting. It also names a grid that would do better.
func (t *Transform) Note() string {
	var used []string
	for _, w := range t.gridWays {
		if !slices.ContainsFunc(w, func(s *step) bool { return len(s.used()) == 0 }) {
			used = append(used, w.String())
		}
	}
	if len(t.steps) > 0 && (used == nil || len(t.steps[0].used()) > 0) {
		used = append(used, t.steps.String())
	}
	var notes []string
	if used != nil {
		notes = append(notes, "datum shift "+strings.Join(used, "; elsewhere "))
	}
	if t.gap != nil && !t.onlyGrids {
		notes = append(notes, t.unrelated())
	}
	if better := t.betterGrid(); better != "" {
		notes = append(notes, better)
	}
	if !t.identity && (t.from.method.code == lambertBelgium || t.to.method.code == lambertBelgium) {
		notes = append(notes, "the Belgian cone is turned as EPSG defines it, which PROJ leaves out: "+
			"coordinates that GDAL or PostGIS computed in that system are 760 m off")
	}
	return strings.Join(notes, "; ")
}

// unrelated tells of the part of the way for which no shift is known.
func (t *Transform) unrelated() string {
	from, to := t.gap[0], t.gap[1]
	off, where := "a few metres if both datums are centred on the Earth, and else by up to hundreds", ""
	if t.farOff() {
		off = "hundreds of metres"
	} else if !from.modern() || !to.modern() {
		off = "as much as the sphere's latitudes differ from the other's"
	}
	if t.gridWays != nil {
		where = "off the grids, "
	}
	return fmt.Sprintf("%sno datum shift is known from %.80q to %.80q, so none is applied: positions may be off by %s",
		where, from.plainName(), to.plainName(), off)
}

// betterGrid names the missing grid that is the most accurate at a place that was converted without it.
func (t *Transform) betterGrid() string {
	if len(t.steps) == 0 || len(t.steps[0].used()) == 0 {
		return ""
	}
	at := t.steps[0].used()[0].used.Load()
	var best way
	accuracy := min(t.steps.accuracyAt(at.X, at.Y), unknownAccuracy)
	for _, w := range t.waysByGrid(anyGrid) {
		if metres := w.accuracyAt(at.X, at.Y); metres < accuracy && !gridFolder().hasAll(w) {
			best, accuracy = w, metres
		}
	}
	if best == nil {
		return ""
	}
	return fmt.Sprintf("with the grid %s in the folder that PROJ_DATA names, it would be accurate to %.3g m", best.gridNames(), accuracy)
}

// used returns the shifts that have been applied.
func (s *step) used() (shifts []*shift) {
	for _, by := range s.shifts {
		if by.used.Load() != nil && !slices.Contains(shifts, by) {
			shifts = append(shifts, by)
		}
	}
	return shifts
}

// String names the shifts that have been applied or, before any, the main ones.
func (w way) String() string {
	var steps []string
	for _, s := range w {
		var names []string
		for _, by := range s.used() {
			names = append(names, by.String())
		}
		if names == nil {
			names = []string{s.main().String()}
		}
		steps = append(steps, strings.Join(names, "; elsewhere "))
	}
	return strings.Join(steps, "; then ")
}
