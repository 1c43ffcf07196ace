package crs

import (
	_ "embed"
	"fmt"
	"iter"
	"sort"
	"strconv"
	"strings"
	"sync"

	"cartouche/sdo"
)

// The tables are searched where they lie; table/README.md lists their columns.
var (
	//go:embed table/systems.tsv
	systemTable table
	//go:embed table/datums.tsv
	datumTable table
	//go:embed table/shifts.tsv
	shiftTable table
	//go:embed table/grids.tsv
	gridTable table
	//go:embed table/esri.tsv
	esriTable table
	//go:embed table/esri_shifts.tsv
	esriShiftTable table
	//go:embed table/terms.tsv
	termTable table
)

// EPSG codes.
const (
	wgs84      = 4326
	wgs84Datum = 6326
)

// table is lines of tab-separated fields, sorted by the number in the first.
type table string

type row [12]string

func split(line string) (r row) {
	line = strings.TrimRight(line, "\r\n")
	for i := 0; line != "" && i < len(r); i++ {
		r[i], line, _ = strings.Cut(line, "\t")
	}
	return r
}

func (t table) lineAt(offset int) string {
	rest := string(t[strings.LastIndexByte(string(t[:offset]), '\n')+1:])
	line, _, _ := strings.Cut(rest, "\n")
	return line
}

// find returns the row with a code, which is empty if there is none.
func (t table) find(code int) row {
	offset, found := sort.Find(len(t), func(i int) int {
		key, _, _ := strings.Cut(t.lineAt(i), "\t")
		return code - integer(key)
	})
	if !found {
		return row{}
	}
	return split(t.lineAt(offset))
}

// containing yields the rows whose line holds some text.
func (t table) containing(text string) iter.Seq[row] {
	return func(yield func(row) bool) {
		for line := range strings.Lines(string(t)) {
			if strings.Contains(line, text) && !yield(split(line)) {
				return
			}
		}
	}
}

// integer and number read the tables' own fields, and give 0 for an empty one.
func integer(field string) int {
	n, _ := strconv.Atoi(field)
	return n
}

func number(field string) float64 {
	x, _ := strconv.ParseFloat(field, 64)
	return x
}

func numbers(into []float64, field string) {
	for i := 0; field != ""; i++ {
		var word string
		word, field, _ = strings.Cut(field, " ")
		into[i] = number(word)
	}
}

func areaOf(field string) sdo.Box {
	var v [4]float64
	numbers(v[:], field)
	if field == "" {
		return world()
	}
	return sdo.Box{MinX: v[0], MinY: v[1], MaxX: v[2], MaxY: v[3]}
}

func world() sdo.Box { return sdo.Box{MinX: -180, MinY: -90, MaxX: 180, MaxY: 90} }

func term(code int) label { return label{code: code, name: termTable.find(code)[2]} }

func unitOf(field string) unit {
	r := termTable.find(integer(field))
	name, _, _ := strings.Cut(r[2], " (supplier")
	return unit{name, number(r[3])}
}

func datumOf(r row) datum {
	return datum{label: label{integer(r[0]), r[2], r[3]}, greenwich: integer(r[1]), ellipsoid: label{name: r[4], esri: r[5]},
		a: number(r[6]), inverseFlattening: number(r[7]), meridianName: r[8], meridian: number(r[9])}
}

// EPSGSystems yields the geographic and projected systems that have an EPSG code, each with that code, in its order.
func EPSGSystems() iter.Seq2[int, *CRS] {
	return func(yield func(int, *CRS) bool) {
		for r := range systemTable.containing("") {
			code := integer(r[0])
			if c := lookup(code); c != nil && c.kind != other && !yield(code, c) {
				return
			}
		}
	}
}

// lookup returns the system with a code, or nil.
func lookup(code int) *CRS {
	r := systemTable.find(code)
	var c *CRS
	switch parent := integer(r[2]); r[1] {
	case "":
		return nil
	case "=":
		return lookup(parent)
	case "P":
		c = lookup(parent)
		c.kind, c.base, c.linear, c.method = projected, c.label, unitOf(r[6]), term(integer(r[10]))
		c.parameters = parametersOf(r[11])
	case "G":
		c = &CRS{kind: geographic, datum: datumOf(datumTable.find(parent)), angular: unitOf(r[6])}
	default:
		c = &CRS{kind: other}
	}
	c.label, c.northFirst, c.area = label{code, r[4], r[5]}, r[8] == "1", areaOf(r[9])
	if first, second, ok := strings.Cut(r[7], " "); ok && c.kind != other {
		c.axes = [2]axis{axisOf(first), axisOf(second)}
	}
	return c
}

func parametersOf(field string) (parameters []parameter) {
	for pair := range strings.FieldsSeq(field) {
		code, value, _ := strings.Cut(pair, "=")
		parameters = append(parameters, parameter{term(integer(code)), number(value)})
	}
	return parameters
}

// esriSystems remembers each by its code, since looking for its twin in EPSG takes a millisecond.
var esriSystems sync.Map

// lookupESRI returns the system that Esri gives a code. Where it lists one of
// EPSG's, it uses EPSG's code.
func lookupESRI(code int) (c *CRS, err error) {
	if known, ok := esriSystems.Load(code); ok {
		return known.(*CRS), nil
	}
	r := esriTable.find(code)
	switch {
	case r[0] == "":
		c = lookup(code)
		if c == nil {
			err = fmt.Errorf("ESRI:%d is not a known horizontal coordinate system: check the code, or give its WKT", code)
		}
		return c, err
	case r[3] != "":
		c, err = readWKT(r[3])
	default:
		var base *CRS
		if base, err = parseCode(r[4]); err == nil {
			c = &CRS{kind: projected, base: base.label, datum: base.datum, angular: base.angular,
				linear: unit{r[5], number(r[6])}, method: term(integer(r[7])), parameters: parametersOf(r[8])}
		}
	}
	if err != nil {
		return nil, err
	}
	c.label, c.area = label{name: r[1], esri: r[1]}, areaOf(r[2])
	c = c.identified("ESRI:" + r[0])
	esriSystems.Store(code, c)
	return c, nil
}

func axisOf(field string) axis {
	return axis{[...]string{"east", "north", "west", "south"}[strings.IndexByte("enws", field[0])], field[1:]}
}
