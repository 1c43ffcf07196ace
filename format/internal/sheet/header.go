// Package sheet makes a layer of rows of cells, for CSV files and workbooks
// alike. It finds the header and the geometry columns, settles each column's
// type from all its cells, and converts the rows.
package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/format"
	"cartouche/format/internal/cell"
	"cartouche/internal/option"
	"cartouche/nls"
	"cartouche/sdo"
)

// Mark is what a file says about a cell, beside its text.
type Mark uint8

// The marks.
const (
	Bare     Mark = iota
	Number        // stored as a number, and spelled with a decimal point
	Enclosed      // in quotes that it needs
	Quoted        // in quotes that it does not need, or stored as text
)

// Cell is one field of a row. An empty Bare cell has no value.
type Cell struct {
	Text []byte
	Mark Mark
}

// Row is a row that is not blank, and its line or row number.
type Row struct {
	Cells []Cell
	Place int64
}

// Clone returns a row that shares no memory with r.
func (r Row) Clone() Row {
	r.Cells = slices.Clone(r.Cells)
	for i := range r.Cells {
		r.Cells[i].Text = bytes.Clone(r.Cells[i].Text)
	}
	return r
}

// filled counts the cells that have text.
func (r Row) filled() (n int) {
	for _, c := range r.Cells {
		if len(c.Text) > 0 {
			n++
		}
	}
	return n
}

// under gives a header, where it has no name, the label in the row just above it. A
// header of two rows is like that once it has lost its merged cells, as in CSV.
func (r Row) under(above Row, isWorkbook bool) Row {
	if above.Place != r.Place-1 || above.filled() < 2 || bytes.HasPrefix(above.Cells[0].Text, []byte("#")) {
		return r
	}
	r.Cells = slices.Clone(r.Cells)
	for i, label := range above.Cells {
		if len(label.Text) > 0 && len(at(r.Cells, i).Text) == 0 && (i < len(r.Cells) || isWorkbook) {
			r.Cells = append(r.Cells, make([]Cell, max(0, i+1-len(r.Cells)))...)
			r.Cells[i] = label
		}
	}
	return r
}

// isTyped reports whether some cell reads as a number, a date or the like.
func (r Row) isTyped() bool {
	return slices.ContainsFunc(r.Cells, func(c Cell) bool { return cell.Classify(c.Text, true) != 0 })
}

// SampleRows is how many of a file's first rows New should get.
const SampleRows = 100

// Dialect is what the kind of file implies.
type Dialect struct {
	Workbook  bool    // cells have types, and rows leave out their empty ends
	Separator byte    // of a text file
	Merges    []Merge // of a workbook
}

// Table is the layout of one table.
type Table struct {
	// HeaderPlace is the last place of the header and the skipped rows. Only later
	// rows are records.
	HeaderPlace int64
	wordsPlace  int64 // of the first record, if it could be a second header
	skipHere    int   // the --skip that would leave that out
	// QuotedHeader says that even the column names are in needless quotes.
	QuotedHeader bool

	Dialect
	options     format.ReadOptions
	conventions nls.Conventions
	columns     []column
	named       int // how many columns there are up to the last that has a name
	geometryColumns

	// Settle sets the rest.
	schema      sdo.Schema
	srid        string
	keepEmpty   bool // a quoted empty cell is empty text
	shortIsFine bool
}

type column struct {
	name    string
	unnamed bool
	field   int // in the schema, or -1
	cell.Style
}

// New finds the header and the geometry columns in the first rows of a table.
func New(sample []Row, dialect Dialect, options format.ReadOptions) (*Table, error) {
	if err := checkOptions(options); err != nil {
		return nil, err
	}
	if len(sample) == 0 {
		return nil, errors.New("the table is empty: it has not even a header")
	}
	t := &Table{Dialect: dialect, options: options, conventions: options.NLS.Conventions()}
	rows := len(sample)
	sample, short := stackHeader(sample, dialect.Merges)
	at, err := t.pickHeader(sample)
	if err != nil && short != nil {
		at, err = t.pickHeader(short)
	}
	if err != nil {
		return nil, err
	}
	header := sample[at]
	if at > 0 {
		header = header.under(sample[at-1], t.Workbook)
	}
	for _, m := range dialect.Merges {
		if m.Top == header.Place { // a name may span columns
			header.Cells = append(header.Cells, make([]Cell, max(0, m.Right+1-len(header.Cells)))...)
		}
	}
	if short != nil {
		t.notify("the header has %d rows, down to row %d; each column's labels are joined with _",
			1+rows-len(sample), header.Place)
	}
	width := min(len(header.Cells), format.MaxFields) // a spreadsheet may save thousands of empty columns
	if (Row{Cells: header.Cells[width:]}).filled() > 0 {
		return nil, fmt.Errorf("the header has %d columns, and the limit is %d", len(header.Cells), format.MaxFields)
	}
	header.Cells = header.Cells[:width]
	if at > 0 {
		t.notify("the header is on %s %d; what stands above it is not a record", t.unit(), header.Place)
	}
	if !slices.ContainsFunc(header.Cells, func(c Cell) bool { return !cell.Classify(c.Text, true).Has(cell.Numbers) }) {
		t.notify("%s %d is taken as the header, though it holds only numbers", t.unit(), header.Place)
	}
	t.skip(sample, at)
	t.QuotedHeader = slices.ContainsFunc(header.Cells, func(c Cell) bool { return c.Mark == Quoted }) &&
		!slices.ContainsFunc(header.Cells, func(c Cell) bool { return c.Mark == Bare && len(c.Text) > 0 })
	t.nameColumns(namesOf(header))
	if t.orderAssumed {
		t.notify("column %q is read as latitude and then longitude; --lon-lat %[1]s takes the other order",
			t.columns[t.x].name)
	}
	return t, nil
}

// pickHeader is findHeader, but the row after those that --skip counts is the
// header if it makes a better one.
func (t *Table) pickHeader(sample []Row) (int, error) {
	at, err := t.findHeader(sample)
	skip := t.options.Skip
	if skip <= at || skip >= len(sample) || sample[skip].isTyped() ||
		err == nil && sample[skip].filled() <= sample[at].filled() {
		return at, err
	}
	if found, err := findGeometry(sample[skip:], t.options); err == nil && !found.guessed {
		t.geometryColumns = found
		return skip, nil
	}
	return at, err
}

// skip leaves out, below the header, the rows of --skip that are not above it.
func (t *Table) skip(sample []Row, header int) {
	last := min(max(header, t.options.Skip), len(sample)-1)
	t.HeaderPlace = sample[last].Place
	if last > header {
		t.notify("the header is on %s %d, and the records start after %[1]s %[3]d",
			t.unit(), sample[header].Place, t.HeaderPlace)
	}
	if last+1 < len(sample) && !sample[last+1].isTyped() {
		t.wordsPlace, t.skipHere = sample[last+1].Place, last+1
	}
}

// skipHint ends a message about a row that does not suit its columns.
func (t *Table) skipHint(place int64) error {
	if place != t.wordsPlace {
		return errors.New("")
	}
	return option.Errorf("; if the %s is a second header, give --skip %d", t.unit(), t.skipHere)
}

// HasGeometry reports whether the first rows of a workbook's sheet show a geometry,
// or several to choose from.
func HasGeometry(sample []Row) bool {
	if len(sample) == 0 {
		return false
	}
	_, err := new(Table).findHeader(sample)
	return !nls.HasMessage(err, nls.NoGeometry)
}

// IsTable tells rows that make a table from lines of prose.
func IsTable(sample []Row) bool { return len(sample) > 1 && usualWidth(sample) > 1 }

// usualWidth is the median number of cells with text.
func usualWidth(sample []Row) int {
	widths := make([]int, len(sample))
	for i, row := range sample {
		widths[i] = row.filled()
	}
	slices.Sort(widths)
	return widths[len(widths)/2]
}

func checkOptions(o format.ReadOptions) error {
	switch {
	case o.DateOrder != "" && o.DateOrder != "dmy" && o.DateOrder != "mdy":
		return option.Errorf("--date-order is dmy or mdy, not %q", o.DateOrder)
	case o.Decimal != "" && o.Decimal != "." && o.Decimal != ",":
		return fmt.Errorf(`--decimal is "." or ",", not %q`, o.Decimal)
	case (o.X == "") != (o.Y == ""):
		return option.Errorf("--x and --y go together")
	case o.Skip < 0 || o.Skip >= SampleRows/2:
		return option.Errorf("--skip is for the rows around a header, and takes 0 to %d", SampleRows/2-1)
	case len(slices.DeleteFunc([]string{o.X, o.WKT, o.LatLon, o.LonLat}, func(s string) bool { return s == "" })) > 1,
		o.NoGeometry && o.NamesGeometry():
		return option.Errorf("give only one of --x with --y, --wkt, --lat-lon, --lon-lat and --no-geometry")
	}
	return nil
}

// findHeader takes the first row that is not a title or a comment, unless only
// a later row of words names the geometry.
func (t *Table) findHeader(sample []Row) (int, error) {
	usual := usualWidth(sample)
	first := max(0, slices.IndexFunc(sample, func(row Row) bool { return !isTitle(row, usual) }))
	var err error
	if t.geometryColumns, err = findGeometry(sample[first:], t.options); err == nil && !t.guessed {
		return first, nil
	}
	for at, row := range sample {
		if at == first || row.isTyped() || err == nil && at != first+1 || 2*row.filled() <= usual {
			continue
		}
		if found, err := findGeometry(sample[at:], t.options); err == nil && !found.guessed {
			t.geometryColumns = found
			return at, nil
		}
	}
	return first, err
}

func isTitle(row Row, usualWidth int) bool {
	first, filled := row.Cells[0].Text, row.filled()
	if bytes.HasPrefix(first, []byte("#")) {
		return filled < usualWidth || usualWidth == 1 && len(first) > 1
	}
	// A column of row numbers often has no name.
	return 2*filled <= usualWidth && (len(first) > 0 || usualWidth > 2)
}

func namesOf(header Row) []string {
	names := make([]string, len(header.Cells))
	for i, c := range header.Cells {
		names[i] = string(c.Text)
		if c.Mark == Quoted {
			names[i] = strings.TrimSpace(names[i])
		}
	}
	return names
}

func (t *Table) nameColumns(names []string) {
	taken := map[string]bool{}
	for _, name := range names {
		taken[name] = true
	}
	for i, name := range names {
		c := column{name: name, unnamed: name == ""}
		if c.unnamed {
			c.name = sdo.UniqueName(fmt.Sprintf("field_%d", i+1), func(s string) bool { return taken[s] })
		} else {
			t.named = i + 1
			if slices.Contains(names[:i], name) {
				c.name = sdo.UniqueName(name, func(s string) bool { return taken[s] })
				t.notify("column %d repeats the name %q, and is read as %q", i+1, name, c.name)
			}
		}
		taken[c.name] = true
		t.columns = append(t.columns, c)
	}
}

func (t *Table) unit() string {
	if t.Workbook {
		return "row"
	}
	return "line"
}

func (t *Table) notify(message string, args ...any) { t.options.Notifyf(message, args...) }

// Schema holds once Settle has run.
func (t *Table) Schema() sdo.Schema { return t.schema }
