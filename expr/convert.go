package expr

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"cartouche/crs"
	"cartouche/filter/parts"
	"cartouche/filter/reproject"
	"cartouche/sdo"
)

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// view returns the bytes as a string that must not outlive the row in hand.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// argument converts a term to what a letter of function.params asks for.
func (c *compiler) argument(t *term, param byte) *term {
	if t.form != "" && param != 'f' {
		fail(t.at, "an interval is not a value: add INTERVAL '3' DAY to a date, or give INTERVAL(start, end) to a T_ function")
	}
	switch param {
	case 't':
		if t.parts != nil || t.typ == sdo.Binary && c.postgres() {
			fail(t.at, "expected text, not %s: convert it with CAST", t.describe())
		}
		if t.typ.IsGeometry() {
			fail(t.at, "expected text, not %s: ST_AsText gives its WKT", t.describe())
		}
		return c.cast(t, sdo.Text)
	case 'i':
		if c.postgres() && c.adapts(t) {
			return c.convert(t, int4Type)
		}
		if t = c.argument(t, 'n'); t.typ != sdo.Integer {
			return c.cast(c.call("trunc", t), sdo.Integer)
		}
	case 'r':
		return c.cast(c.argument(t, 'n'), sdo.Real)
	case 'n':
		if !t.typ.IsNumber() || t.class == ClassTime {
			return c.implicit(t, sdo.Real)
		}
	case 'd':
		if !t.typ.IsTime() && c.postgres() {
			return c.implicit(t, sdo.Instant)
		}
		if !t.typ.IsTime() {
			return c.implicit(t, sdo.Timestamp)
		}
	case 'b':
		return c.condition(t)
	case 'g':
		if !t.typ.IsGeometry() && !(c.postgres() && t.typ.InBytes() && t.class == ClassPlain) {
			return c.implicit(t, sdo.Shape)
		}
		return c.cast(t, sdo.Shape)
	}
	return t
}

func (c *compiler) condition(t *term) *term {
	if t.typ != sdo.Boolean && !t.untyped && !t.isMember && t.class != ClassUnknown {
		fail(t.at, "expected a condition, not %s: compare it with something", t.describe())
	}
	return c.cast(t, sdo.Boolean)
}

// adapts reports whether a term takes its type from its surroundings.
func (c *compiler) adapts(t *term) bool {
	if c.postgres() {
		return t.untyped || t.class == ClassUnknown
	}
	return t.typ == sdo.Text && (t.value != nil || t.isMember || c.oracle())
}

// implicit reads text as a value that goes with another type, where that may
// happen unasked. A literal keeps its own precision: '1.5' stays real beside an
// integer, and a time of day stays beside a date.
func (c *compiler) implicit(t *term, like sdo.Type) *term {
	switch {
	case !c.adapts(t):
		wanted, advice := like.String(), ""
		if like.IsNumber() {
			wanted = "a number"
		} else if like.IsTime() {
			wanted = "a date or time"
		}
		if t.typ == sdo.Text {
			advice = ": convert it with TO_NUMBER, TO_DATE or CAST"
		}
		fail(t.at, "expected %s, not %s%s", wanted, t.describe(), advice)
	case c.postgres():
	case t.known() && like.IsNumber():
		if v, err := strconv.ParseInt(t.text(), 10, 64); err == nil {
			return constantInt(sdo.Integer, v)
		}
		if v, err := strconv.ParseFloat(t.text(), 64); err == nil && finite(v) && like != sdo.Decimal && !c.oracle() {
			return writtenReal(v, t.text())
		}
		like = c.fractional(like)
	case t.known() && like.IsTime():
		if len(t.text()) == len(time.DateOnly) {
			like = sdo.Date
		} else if like == sdo.Date {
			like = sdo.Timestamp
		}
	case t.isMember && like == sdo.Integer: // a real would round a long id
		like = sdo.Decimal
	case t.value == nil && like.IsNumber():
		like = c.fractional(like)
	}
	at := c.at
	c.at = t.at
	t = c.cast(t, like)
	c.at = at
	return t
}

// fractional returns the type of text that is read as a number, beside one of some type.
func (c *compiler) fractional(like sdo.Type) sdo.Type {
	if c.Exact || like == sdo.Decimal {
		return sdo.Decimal
	}
	return sdo.Real
}

// reconcile converts the terms to one type, but leaves integers beside reals,
// so that they can be compared exactly. It returns the type that holds them all.
func (c *compiler) reconcile(terms ...*term) sdo.Type {
	if slices.ContainsFunc(terms, isGeometry) {
		return c.reconcileGeometries(terms)
	}
	var lead *term
	for _, t := range terms {
		if lead == nil || c.adapts(lead) && !c.adapts(t) {
			lead = t
		}
	}
	common := lead.typ
	for k, t := range terms {
		if t.typ != common && c.adapts(t) {
			t = c.implicit(t, common)
			terms[k] = t
		}
		switch {
		case t.typ == common:
		case t.typ.IsNumber() && common.IsNumber(), t.typ.IsTime() && common.IsTime():
			common = max(common, t.typ)
		case lead.typ == sdo.Text && t.value != nil:
			fail(t.at, "%s does not go with %s: put the value in single quotes, or convert with TO_NUMBER, TO_DATE or CAST", t.describe(), lead.describe())
		default:
			fail(t.at, "%s does not go with %s: convert one with CAST", t.describe(), lead.describe())
		}
	}
	if common == sdo.Decimal {
		return c.meetDecimals(terms)
	}
	for k, t := range terms {
		if !common.IsNumber() {
			terms[k] = c.cast(t, common)
		}
	}
	return common
}

// reconcileGeometries converts terms to one system. They stay WKB if all are.
func (c *compiler) reconcileGeometries(terms []*term) sdo.Type {
	first := terms[slices.IndexFunc(terms, isGeometry)]
	if !slices.ContainsFunc(terms, func(t *term) bool { return !t.untyped && !t.fullType().Equal(first.fullType()) }) {
		for k, t := range terms {
			terms[k] = c.cast(t, first.typ).as(first.fullType())
			terms[k].systemless = first.systemless
		}
		return first.typ
	}
	places := make([]**term, len(terms))
	for k, t := range terms {
		if !isGeometry(t) && !c.adapts(t) {
			fail(t.at, "%s does not go with %s: convert one with CAST", t.describe(), first.describe())
		}
		terms[k], places[k] = c.argument(t, 'g'), &terms[k]
	}
	c.inOneSystem(places)
	return sdo.Shape
}

// convert is cast, to a type that may have a class.
func (c *compiler) convert(t *term, to Type) *term { return c.convertBy(t, to, reproject.Geometry) }

func (c *compiler) convertBy(t *term, to Type, mover func(*crs.Transform) reproject.Move) *term {
	if !to.IsGeometry() {
		if c.postgres() {
			return c.castInSQL(t, to)
		}
		return c.cast(t, to.Type).as(to)
	}
	if !isGeometry(t) {
		t = c.cast(t, sdo.Shape)
	}
	if t.crs != nil && to.CRS != nil && !t.crs.Equal(to.CRS) {
		t = c.converted(c.cast(t, sdo.Shape), to.CRS, mover)
	}
	if t.crs == nil && to.CRS != nil {
		t = t.in(to.CRS)
	}
	switch {
	case to.Class == ClassGeography:
		t = c.toGeography(t)
	case to.Class == ClassBox && t.class != ClassBox:
		t = c.shaping([]*term{c.cast(t, sdo.Shape)}, func() shapeFunc { return boxOf })
	}
	to.CRS = t.crs
	return c.cast(t, to.Type).as(to)
}

// boxOf leaves null for an empty geometry.
func boxOf(s *step, box *sdo.Geometry) error {
	if g := s.geometry(0); !g.IsEmpty() {
		parts.Envelope(box, g.Box())
	}
	return nil
}

// unify converts the terms to one type, which it returns. Text literals among
// numbers make them all text, as in NVL(population, 'unknown').
func (c *compiler) unify(terms []*term) Type {
	if c.postgres() {
		return c.unifyInSQL(terms)
	}
	common, text := sdo.Text, false
	for _, t := range terms {
		if t.isText() {
			_, err := strconv.ParseFloat(t.text(), 64)
			text = text || err != nil
		}
	}
	numbers, firstIsText := true, false
	for k := len(terms) - 1; k >= 0; k-- {
		if t := terms[k]; !t.untyped {
			numbers, firstIsText = numbers && (t.typ.IsNumber() || t.typ == sdo.Text), t.typ == sdo.Text
		}
	}
	// In Oracle, the first result sets the type.
	if !(text && numbers) && !(c.oracle() && firstIsText) {
		common = c.reconcile(terms...)
	}
	for k, t := range terms {
		terms[k] = c.cast(t, common)
	}
	return Type{Type: common, CRS: terms[0].crs}
}

// micros returns a date or time as microseconds since 1970.
func micros(t sdo.Type, v int64) int64 {
	if t == sdo.Date && !sdo.IsEndless(v) {
		return v * microsPerDay
	}
	return v
}

// cast converts a term on request. One that is held as that type already keeps its class.
func (c *compiler) cast(t *term, to sdo.Type) *term {
	switch {
	case !c.postgres() || t.typ == to || t.untyped || to == sdo.WKB || to == sdo.Shape && t.typ == sdo.WKB:
		return c.plainCast(t, to)
	case to == sdo.Shape:
		return c.geometryInSQL(t)
	}
	return c.castInSQL(t, Type{Type: to})
}

// plainCast is cast by the rules of CQL2 and Oracle.
func (c *compiler) plainCast(t *term, to sdo.Type) *term {
	from := t.typ
	var convert rowFunc
	var columns columnsFunc
	switch {
	case t.untyped:
		typed := null(to)
		typed.systemless = to.IsGeometry()
		return typed
	case from == to:
		return t
	case to == sdo.Text && c.oracle() && (from.IsNumber() || from.IsTime()):
		return c.call("to_char", t)
	case to == sdo.Text:
		convert = func(s *step) error { return s.giveAppended(s.in[0].AppendText(s.out.Bytes, s.row(0)), nil) }
	case from == sdo.Text && to == sdo.Shape:
		return c.call("geomfromtext", t)
	case from == sdo.WKB && to == sdo.Shape:
		return c.decoded(t)
	case to == sdo.WKB:
		return c.encoded(c.cast(t, sdo.Shape))
	case from == sdo.Text:
		return c.fromText(t, to)
	case from.InInts() && !from.IsTime() && to == sdo.Real:
		convert = func(s *step) error { return s.giveReal(float64(s.int(0))) }
		columns = integersToReals
	case from.IsNumber() && to == sdo.Decimal:
		return c.toDecimal(t)
	case from == sdo.Decimal && to == sdo.Integer:
		return c.decimalToInteger(t)
	case from == sdo.Decimal && to == sdo.Real:
		convert = func(s *step) error {
			s.out.AppendReal(s.in[0].Float(s.row(0)))
			return nil
		}
	case from == sdo.Real && to == sdo.Integer:
		convert = func(s *step) error { return s.giveRounded(s.real(0)) }
		columns = realsToIntegers(false)
	case from == sdo.Boolean && to == sdo.Integer:
		convert = func(s *step) error { return s.giveInt(s.int(0)) }
	case from == sdo.Integer && to == sdo.Boolean:
		convert = func(s *step) error { return s.giveBool(s.int(0) != 0) }
	case from.IsTime() && to.IsTime():
		convert = func(s *step) error { return s.giveInt(convertTime(from, to, s.int(0))) }
		columns = func(s *step, n int) bool {
			out := s.outInts(n)
			for i, v := range s.ints(0) {
				out[i] = convertTime(from, to, v)
			}
			return true
		}
	default:
		fail(c.at, "cannot convert %s to %s", t.describe(), to)
	}
	return c.rowwise(to, convert, t).withColumns(columns)
}

func convertTime(from, to sdo.Type, v int64) int64 {
	if to == sdo.Date && !sdo.IsEndless(v) {
		v, _ = splitTime(from, v)
		return v
	}
	return micros(from, v)
}

func (s *step) giveRounded(v float64) error {
	if v = math.Round(v); !(v >= -(1<<63) && v < 1<<63) {
		return errOverflow
	}
	return s.giveInt(int64(v))
}

// fromText reads the spelling that no locale changes. Failing that, it reads a
// date in the locale's format, and under Oracle's rules a number too.
func (c *compiler) fromText(t *term, to sdo.Type) *term {
	if c.oracle() && (to == sdo.Real || to == sdo.Decimal) {
		return c.readNumber([]*term{t}, to)
	}
	var local func(text []byte) (time.Time, error)
	if to.IsTime() {
		local = c.localDateReader()
	}
	return c.rowwise(to, func(s *step) error {
		text := bytes.TrimSpace(s.text(0))
		err := s.out.AppendParsed(view(text))
		if err == nil || local == nil {
			return err
		}
		at, err := local(text)
		if err != nil {
			return fmt.Errorf("%.40q is not a date: write it as 2024-12-31 or 2024-12-31T23:59:00, or use TO_DATE with a format", text)
		}
		return s.giveInt(to.FromTime(at))
	}, t)
}

// castNamed is CAST, which takes SQL's names for types beside ours.
func castNamed(c *compiler, args []*term) *term {
	if args[1].value != nil && !args[1].known() { // as Cast makes it
		return c.convert(args[0], args[1].fullType())
	}
	var to sdo.Type
	switch name := c.literal(args[1], "the type"); strings.ToLower(name) {
	case "varchar", "varchar2", "char", "character", "string":
		to = sdo.Text
	case "int", "bigint", "smallint", "int4", "int8":
		to = sdo.Integer
	case "numeric":
		to = sdo.Decimal
	case "number":
		to = c.fractional(args[0].typ)
	case "float", "float8", "double":
		to = sdo.Real
	case "bool":
		to = sdo.Boolean
	case "geography":
		to = sdo.Shape
	default:
		check(args[1].at, to.UnmarshalText([]byte(name)))
	}
	t := *c.cast(args[0], to)
	t.isMember, t.json = false, nil // it now has a type
	return &t
}

// literal returns the text of an argument that must be the same for every row.
func (c *compiler) literal(t *term, what string) string {
	if !t.isText() {
		fail(t.at, "%s must be text in single quotes", what)
	}
	return t.text()
}
