package sheet

import (
	"bytes"
	"cmp"

	"cartouche/format/internal/cell"
	"cartouche/internal/geomtext"
	"cartouche/nls"
)

// Survey is what some rows say about the types of their columns.
type Survey struct {
	table *Table
	// Rows with too few fields are kept apart until it is known if they count.
	full, short tally
	srid        string
	total       int64 // the place of the last row, if it starts with "Total"
}

type tally struct {
	rows    int64
	columns []evidence
}

type evidence struct {
	readings cell.Readings // that all values share
	marks    uint8         // a bit for each Mark of a value
	anyText  bool          // some cell is not empty
	long     bool          // some number has more digits than a real holds
	missing  example       // the first word for a missing value
	doubt    example       // the first value that can be read in two ways
	// While there are few odd values, that are not numbers or dates, it counts those that are.
	typed, odd int64
	firstOdd   example
}

// fewOdd is how many odd values look like slips, and not like a column of text.
const fewOdd = 3

type example struct {
	text  string
	place int64
}

func (e *evidence) has(m Mark) bool { return e.marks&(1<<m) != 0 }

// NewSurvey starts a survey. Each goroutine needs its own.
func (t *Table) NewSurvey() *Survey {
	s := &Survey{table: t}
	for _, tally := range []*tally{&s.full, &s.short} {
		tally.columns = make([]evidence, len(t.columns))
		for i := range tally.columns {
			tally.columns[i].readings = cell.Any
		}
	}
	return s
}

// Add takes in a row. One that is sure to be rejected has no say.
func (s *Survey) Add(row Row) {
	t, cells := s.table, row.Cells
	if t.tooLong(cells) {
		return
	}
	var x, y cell.Readings
	if t.x >= 0 {
		xCell, yCell := t.position(cells)
		x, y = t.classifyOrdinate(nls.Longitude, &xCell), t.classifyOrdinate(nls.Latitude, &yCell)
		if x == 0 || y == 0 {
			return
		}
	} else if t.wkt >= 0 && s.srid == "" {
		s.srid = string(geomtext.AppendSRID(nil, at(cells, t.wkt).Text))
	}
	s.total = 0
	if first := cells[0].Text; len(first) == 5 && first[0]|0x20 == 't' && bytes.EqualFold(first, []byte("total")) {
		s.total = row.Place
	}
	tally := &s.full
	if t.tooShort(cells) {
		tally = &s.short
	}
	tally.rows++
	for i := range min(len(cells), len(tally.columns)) {
		c, e := &cells[i], &tally.columns[i]
		if len(c.Text) == 0 {
			continue
		}
		e.anyText = true
		var r cell.Readings
		switch {
		case i == t.x:
			r = x
		case i == t.y:
			r = y
		case i != t.wkt && (e.readings.Has(cell.Typed) || e.odd <= fewOdd):
			r = t.classify(c, false)
			if r == 0 && cell.IsNoValue(c.Text) {
				if e.missing.place == 0 {
					e.missing = example{string(c.Text), row.Place}
				}
				continue
			}
			if r != 0 {
				e.typed++
				e.long = e.long || r.Has(cell.Numbers) && c.Mark != Number &&
					cell.Style{DecimalComma: !r.Has(cell.Point)}.Rounds(c.Text)
			} else {
				e.odd++
				if e.odd == 1 {
					e.firstOdd = example{string(c.Text[:min(len(c.Text), 64)]), row.Place}
				}
			}
		}
		e.marks |= 1 << c.Mark
		if narrowed := e.readings & r; narrowed != e.readings {
			e.readings = narrowed
			if e.doubt.place == 0 && (twoNumbers(r) || twoDates(r)) {
				e.doubt = example{string(c.Text), row.Place}
			}
		}
	}
}

func twoNumbers(r cell.Readings) bool {
	return r.Has(cell.Point) && r.Has(cell.Comma) && !(r.Has(cell.NoPoint) && r.Has(cell.NoComma))
}

func twoDates(r cell.Readings) bool {
	return r.Has(cell.DayFirst) && r.Has(cell.MonthFirst) && !r.Has(cell.SameDay)
}

func (t *Table) classify(c *Cell, loose bool) cell.Readings {
	r := cell.Classify(c.Text, loose || c.Mark == Number)
	if c.Mark == Number { // it suits a column with either mark
		r &= cell.Point
		return r | r<<2 | cell.NoPoint | cell.NoComma
	}
	if t.options.DateOrder != "" && !r.Has(cell.Typed&^cell.Dates) {
		return cell.ClassifyDate(c.Text, true)
	}
	return r
}

// classifyOrdinate returns 0 for what is not a number, an angle or left out.
func (t *Table) classifyOrdinate(axis nls.Axis, c *Cell) cell.Readings {
	r := t.classify(&Cell{bytes.TrimSpace(c.Text), c.Mark}, true)
	switch {
	case !r.Has(cell.Numbers) && isAbsent(c.Text):
		return cell.Any
	case !r.Has(cell.Numbers):
		if _, ok := t.angle(axis, c.Text); ok {
			return cell.Any
		}
		return 0
	case t.lonLat && !r.Has(cell.NoPoint): // degrees have no thousands
		return r &^ cell.Comma
	case t.lonLat && !r.Has(cell.NoComma):
		return r &^ cell.Point
	}
	return r
}

func isAbsent(text []byte) bool { return len(text) == 0 || cell.IsMissing(text) }

var noCell Cell

func at(cells []Cell, i int) *Cell {
	if i < len(cells) {
		return &cells[i]
	}
	return &noCell
}

func (t *Table) tooLong(cells []Cell) bool {
	return len(cells) > len(t.columns) && Row{Cells: cells[len(t.columns):]}.filled() > 0
}

func (t *Table) tooShort(cells []Cell) bool { return len(cells) < t.named && !t.Workbook }

// Merge takes in the survey of later rows.
func (s *Survey) Merge(later *Survey) error {
	s.full.merge(&later.full)
	s.short.merge(&later.short)
	s.srid = cmp.Or(s.srid, later.srid)
	if later.full.rows+later.short.rows > 0 {
		s.total = later.total
	}
	return nil
}

func (t *tally) merge(later *tally) {
	t.rows += later.rows
	for i, l := range later.columns {
		e := &t.columns[i]
		*e = evidence{e.readings & l.readings, e.marks | l.marks, e.anyText || l.anyText, e.long || l.long,
			cmp.Or(e.missing, l.missing), cmp.Or(e.doubt, l.doubt), e.typed + l.typed, e.odd + l.odd,
			cmp.Or(e.firstOdd, l.firstOdd)}
	}
}
