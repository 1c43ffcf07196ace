package ogc

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"cartouche/expr"
	"cartouche/query"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
)

// Features in a page. GDAL and QGIS page by the default if it is above 1,000.
const (
	defaultLimit = 10_000
	pageLimit    = 100 // the default in HTML
	maxLimit     = 100_000
)

// kindParameter splits a layer of mixed geometry types, for QGIS.
const kindParameter = "geometry-type"

// selection is the parameters of a request for items.
type selection struct {
	format        string
	limit, offset int64
	after         *int64
	box           *sdo.Box // x first
	conditions    []string
	// shapes says that the conditions have a geometry literal, in filterIn.
	shapes               bool
	sort                 string
	fields               []int // nil for all
	out, boxIn, filterIn *system
}

// parseSelection reads a query string without making a map of it.
func (c *collection) parseSelection(raw string) (s selection, err error) {
	var filter, out, boxIn, filterIn string
	for pair := range strings.SplitSeq(raw, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if name, err = url.QueryUnescape(name); err == nil {
			value, err = url.QueryUnescape(value)
		}
		if err != nil {
			return s, err
		}
		switch name {
		case "", httpx.TokenParameter:
		case "f":
			s.format = value
		case "limit":
			s.limit, err = wholeNumber(value, 1)
			s.limit = min(s.limit, maxLimit)
		case "offset":
			s.offset, err = wholeNumber(value, 0)
			s.offset = min(s.offset, 1<<40)
		case "after":
			s.after = new(int64)
			*s.after, err = wholeNumber(value, -1<<63)
		case "bbox":
			s.box, err = parseBox(value)
		case "crs":
			out = value
		case "bbox-crs":
			boxIn = value
		case "filter-crs":
			filterIn = value
		case "filter":
			if filter != "" {
				value = "(" + filter + ") AND (" + value + ")"
			}
			filter = value
		case "filter-lang":
			if value != "cql2-text" && value != "cql-text" {
				err = errors.New("the one language is cql2-text")
			}
		case "sortby":
			s.sort, err = c.parseSort(value)
		case "properties":
			s.fields, err = c.parseProperties(value)
		default:
			err = s.addCondition(c, name, value)
		}
		if err != nil {
			return s, fmt.Errorf("%.80s: %w", name, err)
		}
	}
	var errs [3]error
	s.out, errs[0] = c.system("crs", out)
	s.boxIn, errs[1] = c.system("bbox-crs", boxIn)
	s.filterIn, errs[2] = c.system("filter-crs", filterIn)
	if err := cmp.Or(errs[:]...); err != nil {
		return s, err
	}
	if b := s.box; b != nil && s.boxIn != nil && s.boxIn.northFirst {
		*b = sdo.Box{MinX: b.MinY, MinY: b.MinX, MaxX: b.MaxY, MaxY: b.MaxX}
	}
	if s.sort != "" && s.after != nil {
		return s, errors.New("after pages in the order of ids: with sortby, use offset")
	}
	if filter != "" {
		err = s.addFilter(c, filter)
	}
	return s, err
}

// reserved lists the parameters that cannot stand for a column.
func reserved() []string {
	return strings.Fields("f limit offset after bbox crs bbox-crs filter-crs filter filter-lang sortby properties datetime " + kindParameter + " " + httpx.TokenParameter)
}

func wholeNumber(text string, least int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%.40q is not a whole number", text)
	}
	if n < least {
		return 0, fmt.Errorf("it must be at least %d", least)
	}
	return n, nil
}

// parseBox reads four numbers, or six of which it passes over the heights.
func parseBox(text string) (*sdo.Box, error) {
	if strings.Count(text, ",") == 5 {
		v := strings.Split(text, ",")
		text = strings.Join([]string{v[0], v[1], v[3], v[4]}, ",")
	}
	return query.ParseBox(text)
}

func (c *collection) column(name string) (int, error) {
	names := make([]string, len(c.Schema.Fields))
	for i, field := range c.Schema.Fields {
		names[i] = field.Name
	}
	return expr.Lookup(name, names)
}

func (c *collection) parseSort(list string) (string, error) {
	var keys []string
	for key := range strings.SplitSeq(list, ",") {
		name, descending := strings.CutPrefix(strings.TrimLeft(key, "+ "), "-")
		i, err := c.column(name)
		if err != nil {
			return "", err
		}
		if key = quote(c.Schema.Fields[i].Name); descending {
			key += " desc"
		}
		keys = append(keys, key)
	}
	return strings.Join(append(keys, sdo.GIDField), ","), nil
}

// parseProperties returns the places of the id, the named columns and the geometry.
func (c *collection) parseProperties(list string) ([]int, error) {
	places := []int{0}
	if c.HasGeometry() {
		places = append(places, c.Schema.Geometry())
	}
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		i, err := c.column(name)
		if err != nil {
			return nil, err
		}
		places = append(places, i)
	}
	slices.Sort(places)
	return slices.Compact(places), nil
}

func (s *selection) addCondition(c *collection, name, value string) (err error) {
	var condition string
	switch i := c.Schema.Index(name); {
	case name == "datetime":
		condition, err = c.during(value)
	case name == kindParameter:
		condition, err = c.ofKind(value)
	case i >= 0 && isSimple(c.Schema.Fields[i].Type):
		if err = (&sdo.Column{Type: c.Schema.Fields[i].Type}).AppendParsed(value); err == nil {
			condition = quote(name) + " = '" + strings.ReplaceAll(value, "'", "''") + "'"
		}
	case !httpx.IsNLS(name):
		err = fmt.Errorf("it is neither a parameter nor a column of %s that can be compared; see /api", c.Name)
	}
	if condition != "" {
		s.conditions = append(s.conditions, "("+condition+")")
	}
	return err
}

func isSimple(t sdo.Type) bool { return !t.IsGeometry() && t != sdo.JSON && t != sdo.Binary }

func isTemporal(t sdo.Type) bool { return t == sdo.Date || t == sdo.Timestamp || t == sdo.Instant }

// kindOf returns the geometry type that a value of kindParameter stands for.
func kindOf(value string) (sdo.Kind, error) {
	i := slices.Index([]string{"point", "line", "polygon"}, value)
	if i < 0 {
		return 0, errors.New("it is point, line or polygon")
	}
	return sdo.KindPoint + sdo.Kind(i), nil
}

func (c *collection) ofKind(value string) (string, error) {
	kind, err := kindOf(value)
	if err != nil || !c.HasGeometry() {
		return "FALSE", err
	}
	return fmt.Sprintf("geometry_type(%s) IN ('%s', '%s')", quote(c.Schema.Fields[c.Schema.Geometry()].Name), kind, kind.Multi()), nil
}

// during returns the condition that any date or time of a feature meets an
// instant or an interval. Clients send this for a filter on any one of them.
func (c *collection) during(value string) (string, error) {
	from, to, isInterval := strings.Cut(value, "/")
	if !isInterval {
		to = from
	}
	var bounds [2]*time.Time
	for i, text := range [2]string{from, to} {
		if text == "" || text == ".." {
			continue
		}
		text = strings.ToUpper(strings.ReplaceAll(text, " ", "+")) // the sign of a zone, unescaped
		at, err := time.Parse(time.RFC3339, text)
		if err != nil {
			at, err = time.Parse("2006-01-02T15:04:05", text)
		}
		if err != nil {
			if at, err = time.Parse(time.DateOnly, strings.TrimSuffix(text, "T")); err != nil { // GDAL 3.6 adds the T
				return "", fmt.Errorf("%.40q is not a date or a time like 2024-12-31T23:59:00Z", text)
			}
			at = at.Add(time.Duration(i) * (24*time.Hour - time.Microsecond))
		}
		bounds[i] = new(at.UTC())
	}
	if bounds == [2]*time.Time{} || bounds[0] != nil && bounds[1] != nil && bounds[0].After(*bounds[1]) {
		return "", errors.New("an interval needs a start or an end, and the start comes first")
	}
	var choices []string
	for _, field := range c.Schema.Fields {
		var tests []string
		for i, bound := range bounds {
			if bound != nil && isTemporal(field.Type) {
				limit := sdo.Column{Type: field.Type, Ints: []int64{field.Type.FromTime(*bound)}}
				tests = append(tests, fmt.Sprintf("%s %s '%s'", quote(field.Name), [2]string{">=", "<="}[i], limit.AppendText(nil, 0)))
			}
		}
		if tests != nil {
			choices = append(choices, strings.Join(tests, " AND "))
		}
	}
	return strings.Join(choices, " OR "), nil
}

// literals finds the geometry literals of a filter, and its quoted pieces so as to pass over them.
var literals = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)'[^']*'|"[^"]*"|\b(?:BBOX|(?:MULTI)?(?:POINT|LINESTRING|POLYGON))\s*Z?M?\s*\([-+0-9.e\s,()]*`)
})

var positions = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([(,]\s*)([^\s,()]+)\s+([^\s,()]+)`) })

// addFilter checks a filter by itself, so that an error's position is the client's,
// and adds it with its literals in the order x, y.
func (s *selection) addFilter(c *collection, filter string) error {
	scope := expr.SchemaScope(c.Schema)
	scope.CRS = c.own
	if _, err := expr.CompileCondition(filter, scope); err != nil {
		return fmt.Errorf("filter: %w", err)
	}
	filter = literals().ReplaceAllStringFunc(filter, func(literal string) string {
		if literal[0] == '\'' || literal[0] == '"' {
			s.shapes = s.shapes || literal[0] == '\'' && literals().MatchString(literal[1:len(literal)-1])
			return literal
		}
		if s.shapes = true; s.filterIn == nil || !s.filterIn.northFirst {
			return literal
		}
		if !strings.EqualFold(literal[:4], "bbox") {
			return positions().ReplaceAllString(literal, "$1$3 $2")
		}
		numbers, rest, closed := strings.Cut(literal[strings.IndexByte(literal, '(')+1:], ")")
		v := strings.Split(numbers, ",")
		if half := len(v) / 2; closed && half >= 2 {
			v[0], v[1], v[half], v[half+1] = v[1], v[0], v[half+1], v[half]
			return "BBOX(" + strings.Join(v, ",") + ")" + rest
		}
		return literal
	})
	s.conditions = append(s.conditions, "("+filter+"\n)")
	return nil
}
