package crs

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"cartouche/crs/internal/grid"
)

// gridFile is a grid of datum shifts, which is read when a point first needs it.
type gridFile struct {
	name   string
	open   func() (*grid.File, error) // nil if the user does not have it
	failed atomic.Bool
}

// folder has the grids that the user has, by their names in lower case.
type folder map[string]*gridFile

var folders sync.Map // by the value of PROJ_DATA

// gridFolder returns the grids in the folders that PROJ_DATA lists.
func gridFolder() folder {
	list := os.Getenv("PROJ_DATA")
	if known, ok := folders.Load(list); ok {
		return known.(folder)
	}
	found := folder{}
	for _, path := range filepath.SplitList(list) {
		entries, _ := os.ReadDir(path) // a folder that is not there has no grids
		for _, entry := range entries {
			key := strings.ToLower(entry.Name())
			if found[key] == nil && slices.Contains([]string{".gsb", ".tif", ".tiff"}, filepath.Ext(key)) {
				open := sync.OnceValues(func() (*grid.File, error) { return grid.Open(filepath.Join(path, entry.Name())) })
				found[key] = &gridFile{name: entry.Name(), open: open}
			}
		}
	}
	known, _ := folders.LoadOrStore(list, found)
	return known.(folder)
}

// find returns the grid that has one of some names, which "|" separates, or nil.
func (f folder) find(names string) *gridFile {
	for name := range strings.SplitSeq(strings.ToLower(names), "|") {
		if file := f[name]; file != nil {
			return file
		}
	}
	return nil
}

// anyGrid is folder.find for a user who has every grid. They cannot be opened.
func anyGrid(names string) *gridFile { return &gridFile{name: names} }

func (f folder) hasAll(w way) bool {
	return !slices.ContainsFunc(w.grids(), func(g *gridFile) bool { return f.find(g.name) == nil })
}

func (w way) grids() (files []*gridFile) {
	for _, s := range w {
		files = append(files, s.main().grids...)
	}
	return files
}

// gridNames lists a way's grids, each by the first of its names.
func (w way) gridNames() string {
	var names []string
	for _, file := range w.grids() {
		name, _, _ := strings.Cut(file.name, "|")
		names = append(names, name)
	}
	return strings.Join(names, " and ")
}

// isNullGrid reports whether a definition's grids are PROJ's word for no shift.
func isNullGrid(grids string) bool { return grids == "@null" || grids == "null" }

// ownGrids returns the shift by the grids that a definition lists. One marked "@"
// may be missing. A definition may come from anyone, so only a file's name counts, and not its path.
func ownGrids(c *CRS, inverse bool) *shift {
	s := &shift{label: label{name: fmt.Sprintf("by the grid %.80s", c.grids)}, accuracy: unknownAccuracy, area: world(), inverse: inverse}
	for listed := range strings.SplitSeq(c.grids, ",") {
		name := strings.TrimPrefix(listed[strings.LastIndexAny(listed, `/\`)+1:], "@")
		switch file := gridFolder().find(name + "|" + otherNames(name)); {
		case name == "null":
			s.grids = append(s.grids, &gridFile{name: name, open: func() (*grid.File, error) { return grid.Null(), nil }})
		case file != nil:
			s.grids = append(s.grids, file)
		case !strings.HasPrefix(listed, "@"):
			s.grids = append(s.grids, anyGrid(name))
		}
	}
	if s.grids == nil {
		s.grids = []*gridFile{anyGrid(c.grids)}
	}
	return s
}

// otherNames returns all the names of a grid that EPSG lists.
func otherNames(name string) string {
	for r := range gridTable.containing(name) {
		if slices.Contains(strings.Split(r[6], "|"), name) {
			return r[6]
		}
	}
	return ""
}

// missingGrid refuses a way that needs a grid which the user does not have.
func (w way) missingGrid() error {
	for _, file := range w.grids() {
		if file.open == nil {
			return fmt.Errorf("the system's definition needs the grid %.80q: put it, as NTv2 or GeoTIFF, in the folder that PROJ_DATA names", file.name)
		}
	}
	return nil
}

// throughGrids applies the first grid that covers a place, or gives NaN.
func (s *shift) throughGrids(lon, lat float64) (float64, float64) {
	for _, file := range s.grids {
		g, err := file.open()
		if err != nil {
			file.failed.Store(true)
			break
		}
		if x, y, ok := g.Shift(lon/degree, lat/degree, s.inverse); ok {
			return x * degree, y * degree
		}
	}
	return math.NaN(), math.NaN()
}

// gridFault returns what is wrong with a grid that was needed.
func (t *Transform) gridFault() error {
	for _, w := range append([]way{t.steps}, t.gridWays...) {
		if err := w.gridFault(); err != nil {
			return err
		}
	}
	return nil
}

func (w way) gridFault() error {
	for _, file := range w.grids() {
		if file.failed.Load() {
			_, err := file.open()
			return fmt.Errorf("%w; fetch the grid again, or remove it", err)
		}
	}
	return nil
}

// shiftedByGrid takes the most accurate way that covers a place.
func (t *Transform) shiftedByGrid(lon, lat float64) (float64, float64) {
	limit := 2.0 * unknownAccuracy
	if len(t.steps) > 0 {
		limit = min(limit, t.steps.accuracyAt(lon, lat))
	}
	for _, w := range t.gridWays {
		if w.accuracyAt(lon, lat) < limit {
			if x, y := w.shifted(lon, lat); finite(x) || w.gridFault() != nil {
				return x, y
			}
		}
	}
	if t.onlyGrids {
		return math.NaN(), math.NaN()
	}
	return t.steps.shifted(lon, lat)
}

// waysByGrid returns the ways that have a grid which find gives, the most accurate
// first. As for Helmert shifts, a third datum is used only for want of a direct shift.
func (t *Transform) waysByGrid(find func(names string) *gridFile) (ways []way) {
	a, b := &t.from.datum, &t.to.datum
	if t.from.hasOwnShift() || t.to.hasOwnShift() {
		return nil
	}
	read := func(r row, inverse bool) *shift {
		if file := find(r[6]); file != nil && overlap(areaOf(r[5]), t.from.area, t.to.area) > 0 {
			return &shift{grids: []*gridFile{file}, inverse: inverse}
		}
		return nil
	}
	out, in := gridTable.shifts(a, false, read), gridTable.shifts(b, true, read)
	for _, s := range out[b.greenwich] {
		ways = append(ways, way{{a, b, []*shift{s}}})
	}
	if ways == nil && len(out)+len(in) > 0 && (len(t.steps) != 1 || t.gap != nil) {
		ways = t.waysByThirdDatum(out, in)
	}
	// Of two that are as good, the more local and then the later one is first.
	measure := func(w way) (accuracy, area float64, code int) {
		for _, s := range w {
			accuracy, area, code = accuracy+s.main().accuracy, area+overlap(s.main().area), code+s.main().code
		}
		return accuracy, area, code
	}
	slices.SortStableFunc(ways, func(v, w way) int {
		accuracyV, areaV, codeV := measure(v)
		accuracyW, areaW, codeW := measure(w)
		return cmp.Or(cmp.Compare(accuracyV, accuracyW), cmp.Compare(areaV, areaW), cmp.Compare(codeW, codeV))
	})
	return ways
}

// waysByThirdDatum joins the grids that lead out of the source's datum, or into the
// target's, with one another and with Helmert shifts.
func (t *Transform) waysByThirdDatum(out, in map[int][]*shift) (ways []way) {
	a, b := &t.from.datum, &t.to.datum
	helmertOut, helmertIn := shiftsFrom(a, false), shiftsFrom(b, true)
	choices := func(from, to *datum, grids, helmerts []*shift) (steps []*step) {
		for _, s := range grids {
			steps = append(steps, &step{from, to, []*shift{s}})
		}
		if s := newStep(from, to, helmerts, t.from.area, t.to.area); s != nil {
			steps = append(steps, s)
		}
		return steps
	}
	codes := slices.AppendSeq(slices.Collect(maps.Keys(out)), maps.Keys(in))
	slices.Sort(codes)
	for _, code := range slices.Compact(codes) {
		pivot := datumOf(datumTable.find(code))
		if isDetour(a, &pivot, b) {
			continue
		}
		seconds := choices(&pivot, b, in[code], helmertIn[code])
		for _, first := range choices(a, &pivot, out[code], helmertOut[code]) {
			for _, second := range seconds {
				if w := (way{first, second}); w.grids() != nil && overlap(first.main().area, second.main().area) > 0 {
					ways = append(ways, w)
				}
			}
		}
	}
	return ways
}
