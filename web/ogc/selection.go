package ogc

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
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
	// conditions have their geometries in filterIn, with x first.
	conditions           []*expr.Node
	sort                 []expr.Item
	fields               []int // nil for all
	out, boxIn, filterIn *system
}

// parseSelection reads a query string without making a map of it.
func (c *collection) parseSelection(raw string) (s selection, err error) {
	var out, boxIn, filterIn string
	var filters []*expr.Node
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
			if value != "" {
				var filter *expr.Node
				filter, err = expr.Parse(value, expr.CQL2)
				filters = append(filters, filter)
			}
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
	if s.sort != nil && s.after != nil {
		return s, errors.New("after pages in the order of ids: with sortby, use offset")
	}
	for _, filter := range filters {
		s.conditions = append(s.conditions, s.filterIn.inOrderXY(filter))
	}
	return s, nil
}

// reserved lists the parameters that cannot stand for a column.
func reserved() []string {
	return strings.Fields("f limit offset after bbox crs bbox-crs filter-crs filter filter-lang sortby properties datetime " +
		kindParameter + " " + httpx.TokenParameter)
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

func (c *collection) parseSort(list string) (keys []expr.Item, err error) {
	for key := range strings.SplitSeq(list, ",") {
		name, descending := strings.CutPrefix(strings.TrimLeft(key, "+ "), "-")
		i, err := c.column(name)
		if err != nil {
			return nil, err
		}
		keys = append(keys, expr.Item{Node: column(c.Schema.Fields[i].Name), Descending: descending})
	}
	return append(keys, expr.Item{Node: column(sdo.GIDField)}), nil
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
	var condition *expr.Node
	switch i := c.Schema.Index(name); {
	case name == "datetime":
		condition, err = c.during(value)
	case name == kindParameter:
		condition, err = c.ofKind(value)
	case i >= 0 && isSimple(c.Schema.Fields[i].Type):
		err = (&sdo.Column{Type: c.Schema.Fields[i].Type}).AppendParsed(value)
		condition = expr.Call("=", column(name), textLiteral(value))
	case !httpx.IsNLS(name):
		err = fmt.Errorf("it is neither a parameter nor a column of %s that can be compared; see /api", c.Name)
	}
	if condition != nil {
		s.conditions = append(s.conditions, condition)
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

func (c *collection) ofKind(value string) (*expr.Node, error) {
	kind, err := kindOf(value)
	switch {
	case err != nil:
		return nil, err
	case !c.HasGeometry():
		return expr.Value(false)
	}
	own := expr.Call("geometry_type", column(c.Schema.Fields[c.Schema.Geometry()].Name))
	return expr.Call("in", own, textLiteral(kind.String()), textLiteral(kind.Multi().String())), nil
}

// during returns the condition that any date or time of a feature meets an
// instant or an interval. Clients send this for a filter on any one of them.
func (c *collection) during(value string) (*expr.Node, error) {
	from, to, isInterval := strings.Cut(value, "/")
	if !isInterval {
		to = from
	}
	var bounds [2]*time.Time
	for i, word := range [2]string{from, to} {
		if word == "" || word == ".." {
			continue
		}
		word = strings.ToUpper(strings.ReplaceAll(word, " ", "+")) // the sign of a zone, unescaped
		at, err := time.Parse(time.RFC3339, word)
		if err != nil {
			at, err = time.Parse("2006-01-02T15:04:05", word)
		}
		if err != nil {
			if at, err = time.Parse(time.DateOnly, strings.TrimSuffix(word, "T")); err != nil { // GDAL 3.6 adds the T
				return nil, fmt.Errorf("%.40q is not a date or a time like 2024-12-31T23:59:00Z", word)
			}
			at = at.Add(time.Duration(i) * (24*time.Hour - time.Microsecond))
		}
		bounds[i] = new(at.UTC())
	}
	if bounds == [2]*time.Time{} || bounds[0] != nil && bounds[1] != nil && bounds[0].After(*bounds[1]) {
		return nil, errors.New("an interval needs a start or an end, and the start comes first")
	}
	var either *expr.Node
	for _, field := range c.Schema.Fields {
		if !isTemporal(field.Type) {
			continue
		}
		var tests *expr.Node
		for i, bound := range bounds {
			if bound != nil {
				limit := &sdo.Column{Type: field.Type, Ints: []int64{field.Type.FromTime(*bound)}}
				test := expr.Call([2]string{">=", "<="}[i], column(field.Name), expr.Literal(limit, 0, expr.Type{Type: field.Type}))
				tests = expr.And(tests, test)
			}
		}
		if either != nil {
			tests = expr.Call("or", either, tests)
		}
		either = tests
	}
	return either, nil
}

// textLiteral returns a literal that is read as whatever it meets.
func textLiteral(value string) *expr.Node {
	literal, _ := expr.Value(value) // which takes any string
	return literal
}

func column(name string) *expr.Node {
	n := expr.Name(name)
	n.Quoted = true
	return n
}
