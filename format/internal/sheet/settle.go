package sheet

import (
	"fmt"
	"slices"

	"cartouche/format/internal/cell"
	"cartouche/internal/option"
	"cartouche/nls"
	"cartouche/sdo"
)

// Settle fixes the schema from a survey of all rows. It fails where a column
// can be read in two ways that differ, and nothing else in the file decides.
func (t *Table) Settle(s *Survey) error {
	// A few short rows are damaged. Many are how the file was written.
	t.shortIsFine = s.short.rows > 2 && s.short.rows*10 > s.full.rows
	if t.shortIsFine {
		t.notify("%d lines have fewer fields than the header; their last columns are left null", s.short.rows)
		s.full.merge(&s.short)
	}
	if s.total != 0 {
		t.notify("%s %d looks like a row of totals, and is read as a record like the others", t.unit(), s.total)
	}
	given, err := t.GivenTypes()
	if err != nil {
		return err
	}
	columns := s.full.columns
	t.keepQuotedText(columns, given)
	habits := habitsOf(columns)
	for i := range t.columns {
		c, e := &t.columns[i], &columns[i]
		c.field = -1
		if i == t.wkt || c.unnamed && !e.anyText {
			continue
		}
		fieldType, isGiven := given[i]
		if t.holds(i) {
			fieldType, isGiven = sdo.Real, true
		}
		if !isGiven || fieldType != sdo.Text {
			if err := t.settleStyle(c, e, habits, isGiven); err != nil {
				return err
			}
		}
		if t.holds(i) {
			continue
		}
		if !isGiven {
			fieldType = e.fieldType()
		}
		if fieldType != sdo.Text && e.missing.place != 0 {
			t.notify("column %q: %q (%s %d) and its like are read as null; --type %s=text keeps them",
				c.name, e.missing.text, t.unit(), e.missing.place, c.name)
		}
		if !isGiven && e.isSpoiled() {
			t.notify("column %q is text because of %.40q (%s %d), though most of its values are not%w",
				c.name, e.firstOdd.text, t.unit(), e.firstOdd.place, t.skipHint(e.firstOdd.place))
		}
		c.field = len(t.schema.Fields)
		t.schema.Fields = append(t.schema.Fields, sdo.Field{Name: c.name, Type: fieldType})
	}
	if t.x >= 0 || t.wkt >= 0 {
		t.schema.Fields = WithGeometry(t.schema.Fields)
	}
	t.srid = s.srid
	t.settleCRS()
	return nil
}

func (t *Table) settleCRS() {
	switch {
	case t.lonLat:
		t.schema.CRS = "EPSG:4326"
	case t.srid != "":
		t.schema.CRS = "EPSG:" + t.srid
	default:
		t.schema.CRS = ""
	}
}

// isSpoiled reports whether a slip or two made text of a column. A code with a
// leading zero is no slip, and nor is text among numbers that are marked as text.
func (e *evidence) isSpoiled() bool {
	return e.odd > 0 && e.odd <= fewOdd && e.typed >= 2*e.odd && (e.has(Number) || e.has(Bare) && !e.has(Quoted)) &&
		cell.Classify([]byte(e.firstOdd.text), true) == 0
}

// GivenTypes returns the types of --type by the places of their columns.
func GivenTypes(names []string, types map[string]sdo.Type) (map[int]sdo.Type, error) {
	given := map[int]sdo.Type{}
	for name, fieldType := range types {
		i, err := Find(names, name, "type")
		if err != nil {
			return nil, err
		}
		if fieldType == sdo.Shape {
			return nil, option.Errorf("--type cannot make %q a geometry: use --wkt", name)
		}
		given[i] = fieldType
	}
	return given, nil
}

// WithGeometry adds the geometry field, under a name that no attribute has.
func WithGeometry(fields []sdo.Field) []sdo.Field {
	name := sdo.UniqueName(sdo.GeometryField, func(s string) bool { return sdo.Schema{Fields: fields}.Index(s) >= 0 })
	return append(fields, sdo.Field{Name: name, Type: sdo.Shape})
}

// keepQuotedText takes the typed readings from each column whose values are all
// marked as text, unless the file puts quotes around everything.
func (t *Table) keepQuotedText(columns []evidence, given map[int]sdo.Type) {
	someBare := slices.ContainsFunc(columns, func(e evidence) bool { return e.has(Bare) })
	quotesAll := !someBare && (t.QuotedHeader || t.x >= 0 && columns[t.x].has(Quoted)) && !t.Workbook
	t.keepEmpty = !quotesAll
	isExport := !quotesAll && slices.ContainsFunc(t.columns, func(c column) bool { return c.name == sdo.GIDField })
	for i := range columns {
		e := &columns[i]
		_, isGiven := given[i]
		switch {
		case e.marks == 0:
			e.readings = 0
		case quotesAll || isGiven || t.holds(i) || e.has(Bare) || e.has(Number):
		case isExport && !(t.Workbook && e.readings.Has(cell.ISO)): // a workbook has no type for some times
			e.readings &= cell.Nested
		case !e.has(Quoted):
		case t.QuotedHeader: // such files quote all but their numbers
			if e.readings.Has(cell.Numbers) && t.Workbook {
				t.notify("column %q holds numbers stored as text, and stays text; --type %[1]s=real converts it",
					t.columns[i].name)
			}
			e.readings &^= cell.Numbers
		default:
			e.readings &= cell.Nested
		}
	}
}

// habitsOf returns the decimal marks and date orders that some column is sure of.
func habitsOf(columns []evidence) (habits cell.Readings) {
	for _, e := range columns {
		for _, pair := range [][2]cell.Readings{{cell.Point, cell.Comma}, {cell.DayFirst, cell.MonthFirst}} {
			if e.readings.Has(pair[0]) != e.readings.Has(pair[1]) {
				habits |= e.readings & (pair[0] | pair[1])
			}
		}
	}
	return habits
}

// settleStyle leaves a column one decimal mark and one order of day and month.
func (t *Table) settleStyle(c *column, e *evidence, habits cell.Readings, typeIsGiven bool) error {
	r := e.readings
	onlyPoints, onlyCommas := habits.Has(cell.Point) && !habits.Has(cell.Comma), habits.Has(cell.Comma) &&
		!habits.Has(cell.Point)
	switch {
	case t.options.Decimal != "":
		c.DecimalComma = t.options.Decimal == ","
	case !r.Has(cell.Numbers):
		c.DecimalComma = onlyCommas
	case !twoNumbers(r):
		// Between commas, and beside decimal points, "1,2" is a list.
		c.DecimalComma = !r.Has(cell.Point) && (typeIsGiven || t.Separator != ',' || !habits.Has(cell.Point))
	case onlyPoints || onlyCommas:
		c.DecimalComma = onlyCommas
	case r.Has(cell.NoComma) && (t.Separator == ',' || t.Separator != ';' && t.conventions.Decimal != ','):
	case t.conventions.Decimal == '.' || t.conventions.Decimal == ',':
		c.DecimalComma = t.conventions.Decimal == ','
		t.notify("column %q: in numbers such as %s the decimal mark is taken to be %q, as the NLS settings say",
			c.name, e.doubt.text, string(t.conventions.Decimal))
	default:
		return fmt.Errorf("column %q, %s %d: %w",
			c.name, t.unit(), e.doubt.place, nls.Errorf(nls.WhichDecimalMark, e.doubt.text))
	}
	switch order := habits & cell.Dates; {
	case t.options.DateOrder != "":
		c.MonthFirst = t.options.DateOrder == "mdy"
	case !twoDates(r):
		c.MonthFirst = r&cell.Dates == cell.MonthFirst
	case order == cell.DayFirst || order == cell.MonthFirst:
		c.MonthFirst = order == cell.MonthFirst
	case t.conventions.DateOrder != "":
		c.MonthFirst = t.conventions.DateOrder == "mdy"
		t.notify("column %q: dates such as %s are read in the order %s, as the NLS settings say",
			c.name, e.doubt.text, t.conventions.DateOrder)
	default:
		return fmt.Errorf("column %q, %s %d: %w",
			c.name, t.unit(), e.doubt.place, nls.Errorf(nls.WhichDateOrder, e.doubt.text))
	}
	otherMark, otherOrder := cell.Comma, cell.MonthFirst
	if c.DecimalComma {
		otherMark = cell.Point
	}
	if c.MonthFirst {
		otherOrder = cell.DayFirst
	}
	e.readings &^= otherMark | otherOrder
	return nil
}

func (e *evidence) fieldType() sdo.Type {
	switch r := e.readings; {
	case r.Has(cell.IntegerPoint | cell.IntegerComma):
		return sdo.Integer
	case r.Has(cell.Numbers) && e.long:
		return sdo.Decimal
	case r.Has(cell.Numbers):
		return sdo.Real
	case r.Has(cell.Boolean):
		return sdo.Boolean
	case r.Has(cell.Dates):
		return r.TimeType()
	case r.Has(cell.Nested):
		return sdo.JSON
	}
	return sdo.Text
}

// GivenTypes returns the types that the user chose, by the places of their columns.
func (t *Table) GivenTypes() (map[int]sdo.Type, error) {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return GivenTypes(names, t.options.Types)
}
