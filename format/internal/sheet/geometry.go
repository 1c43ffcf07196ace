package sheet

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"cartouche/format"
	"cartouche/internal/geomtext"
	"cartouche/internal/option"
	"cartouche/nls"
	"cartouche/sdo"
)

// geometryColumns says where a row has its geometry. What it lacks is -1.
type geometryColumns struct {
	x, y, wkt int // x and y may be one column
	lonLat    bool
	guessed   bool // from the values alone
	// In one column, lonFirst is the order, and orderAssumed says that nothing showed it.
	lonFirst, orderAssumed bool
}

func (g geometryColumns) holds(column int) bool {
	return column == g.x || column == g.y || column == g.wkt
}

// findGeometry looks at a header and the rows below it. A column of geometries
// comes before coordinates, since an export has both.
func findGeometry(rows []Row, options format.ReadOptions) (found geometryColumns, err error) {
	names := namesOf(rows[0])
	names = names[:min(len(names), format.MaxFields)]
	found = geometryColumns{x: -1, y: -1, wkt: -1}
	switch {
	case options.NoGeometry:
		return found, nil
	case options.WKT != "":
		found.wkt, err = Find(names, options.WKT, "wkt")
		return found, err
	case options.LatLon != "":
		found.x, err = Find(names, options.LatLon, "lat-lon")
		found.y, found.lonLat = found.x, true
		return found, err
	case options.LonLat != "":
		found.x, err = Find(names, options.LonLat, "lon-lat")
		found.y, found.lonLat, found.lonFirst = found.x, true, true
		return found, err
	case options.X != "":
		if found.x, err = Find(names, options.X, "x"); err != nil {
			return found, err
		}
		found.y, err = Find(names, options.Y, "y")
		_, isLon := longitude.match(options.X)
		_, isLat := latitude.match(options.Y)
		found.lonLat = isLon && isLat || options.Degrees
		if found.x == found.y {
			err = option.Errorf("--x and --y name one column: if it has both coordinates, use --lat-lon or --lon-lat")
		}
		return found, err
	}
	named, unfilled, others := wktColumns(names, rows[1:])
	candidates := named
	if len(named) == 0 {
		for _, axes := range [][2]axis{{longitude, latitude}, {easting, northing}} {
			switch pairs := findPairs(names, axes[0], axes[1]); len(pairs) {
			case 0:
			case 1:
				found.x, found.y, found.lonLat = pairs[0][0], pairs[0][1], axes[0] == longitude || options.Degrees
				return found, nil
			default:
				return found, option.Errorf("the position could be in %s or in %s: choose with --x and --y",
					quoteNames(names, pairs[0][:]), quoteNames(names, pairs[1][:]))
			}
		}
		candidates = unfilled
		if len(unfilled) == 0 {
			candidates, found.guessed = others, true
		}
	}
	switch len(candidates) {
	case 0:
		if position, err := findPosition(names, rows[1:]); position.x >= 0 || err != nil {
			return position, err
		}
		return found, nls.Errorf(nls.NoGeometry, listNames(names))
	case 1:
		found.wkt = candidates[0]
		return found, nil
	}
	return found, option.Errorf("the columns %s all hold geometries: choose one with --wkt", quoteNames(names, candidates))
}

// wktColumns sorts the columns that may hold geometries: those with both the
// name and the values of one, with only the name, and with only the values.
func wktColumns(names []string, rows []Row) (named, unfilled, others []int) {
	for i, name := range names {
		filled := false
		shapes := slices.ContainsFunc(rows, func(row Row) bool {
			filled = filled || i < len(row.Cells) && len(row.Cells[i].Text) > 0
			return i < len(row.Cells) && looksLikeGeometry(row.Cells[i].Text)
		})
		switch name = strings.ToLower(name); {
		case shapes && name == sdo.GeometryField:
			return []int{i}, nil, nil
		case slices.Contains([]string{"wkt", "ewkt", "geometry", "geom", "the_geom", "wkt_geom", "geom_wkt",
			"wkb_geometry"}, name):
			if shapes {
				named = append(named, i)
			} else if !filled || name == "wkt" {
				unfilled = append(unfilled, i)
			}
		case shapes:
			others = append(others, i)
		}
	}
	return named, unfilled, others
}

func looksLikeGeometry(text []byte) bool {
	if len(text) < len("POINT(0 0)") {
		return false
	}
	var reader geomtext.Reader
	return reader.Read(text) == nil
}

// axis lists the words that name a coordinate.
type axis string

const (
	longitude axis = "lon long lng longitude longitud longitudine längengrad laengengrad"
	latitude  axis = "lat latitude latitud latitudine breitengrad"
	easting   axis = "x easting eastings xcoord"
	northing  axis = "y northing northings ycoord"
)

// match reports whether a column's name has a word of the axis, and returns the
// other words: "stop" for stop_lon.
func (a axis) match(name string) (rest string, ok bool) {
	var spaced []rune
	previous := ' '
	for _, r := range name {
		if unicode.IsLower(previous) && unicode.IsUpper(r) {
			spaced = append(spaced, ' ')
		}
		spaced, previous = append(spaced, unicode.ToLower(r)), r
	}
	known := strings.Fields(string(a))
	if slices.Contains(known, strings.ToLower(name)) {
		return "", true
	}
	words := strings.FieldsFunc(string(spaced), func(r rune) bool { return !unicode.IsLetter(r) })
	for i, word := range words {
		for _, k := range known {
			if prefix, found := strings.CutSuffix(word, k); found && (prefix == "" || len(k) > 7) {
				words[i] = prefix
				return strings.Join(words, ""), true
			}
		}
	}
	return "", false
}

// findPairs returns the pairs of columns that are named alike but for their
// axis. Plain names, such as lon and lat, hide all others.
func findPairs(names []string, xAxis, yAxis axis) [][2]int {
	var plain, qualified [][2]int
	for x, xName := range names {
		xRest, ok := xAxis.match(xName)
		for y := 0; ok && y < len(names) && len(plain)+len(qualified) < 100; y++ {
			yRest, ok := yAxis.match(names[y])
			switch {
			case !ok || x == y:
			case isUnit(xRest) && isUnit(yRest):
				plain = append(plain, [2]int{x, y})
			case xRest == yRest && xAxis == longitude:
				qualified = append(qualified, [2]int{x, y})
			}
		}
	}
	if len(plain) > 0 {
		return plain
	}
	return qualified
}

// isUnit reports whether the rest of a coordinate's name says nothing about
// whose coordinate it is.
func isUnit(rest string) bool {
	return slices.Contains([]string{"", "e", "n", "x", "y", "m", "ft", "dd", "deg", "degrees", "decimal", "wgs",
		"point", "coord", "coordinate"}, rest)
}

// Find returns the place of the column that a flag names: exactly or, if that
// leaves no doubt, in another letter case.
func Find(names []string, name string, by option.Name) (int, error) {
	if i := slices.Index(names, name); i >= 0 {
		return i, nil
	}
	alike := func(s string) bool { return strings.EqualFold(s, name) }
	if i := slices.IndexFunc(names, alike); i >= 0 && !slices.ContainsFunc(names[i+1:], alike) {
		return i, nil
	}
	return -1, option.Errorf("%s names %q, which is not among the columns %s", by, name, listNames(names))
}

func quoteNames(names []string, places []int) string {
	picked := make([]string, len(places))
	for i, place := range places {
		picked[i] = names[place]
	}
	return listNames(picked)
}

func listNames(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), 20)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > len(quoted) {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, ", ")
}
