package control

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"
	"unsafe"

	"cartouche/format/recast"
	"cartouche/internal/decimal"
	"cartouche/internal/numeric"
	"cartouche/loader"
	"cartouche/sdo"
)

// makeRows computes the target's columns from the inputs.
func (s *stage) makeRows() {
	t, n := s.target, len(s.origins)
	s.rows = sdo.NewBatch(t.schema.Fields)
	for i, v := range s.columns {
		c, name := &s.rows.Columns[i], t.schema.Fields[i].Name
		if v == nil {
			for range n {
				if t.role == classicRole && i < sdo.ClassicX1 { // one element, in one row
					c.AppendInt(0)
				} else {
					c.AppendNull()
				}
			}
			continue
		}
		*c = s.column(v, c.Type, t.open[i])
		if c.Type == sdo.Shape {
			name = v.name
		}
		if c.Type == sdo.WKB && v.shape != nil {
			s.projectFurther(c, t.schema.Fields[i])
		}
		loader.Vet(t.schema.Fields[i:i+1], t.system, &sdo.Batch{Columns: s.rows.Columns[i : i+1]}, s.rejecter(name))
		if t.open[i] && c.Type == sdo.Text {
			s.seekWKT(v, c)
		}
	}
	s.vetClassic()
}

// projectFurther takes geometries that were built in the table's system to their column's.
func (s *stage) projectFurther(c *sdo.Column, field sdo.Field) {
	built, reject := *c, s.rejecter(field.Name)
	transform, err := recast.Transform(s.target.schema.CRS, field.CRS)
	for row := 0; err != nil && row < built.Len(); row++ {
		reject(row, err)
	}
	*c = sdo.Column{Type: sdo.WKB}
	recast.Column(c, &built, transform, reject)
}

// rejecter returns a function that rejects the record of a row.
func (s *stage) rejecter(column string) func(row int, err error) {
	return func(row int, err error) { s.refuse(int(s.origins[row]), column, err) }
}

// seekWKT takes a text column for the geometry of a table that has no other,
// if its first value is one.
func (s *stage) seekWKT(v *value, c *sdo.Column) {
	t, key := s.target, columnKey{s.target.table, v.name}
	if _, tried := s.plan.lessons.types[key]; tried || !s.worker.leads || t.role != featureRole || t.attributesOnly ||
		t.schema.Geometry() >= 0 {
		return
	}
	for row := range c.Len() {
		if text := c.BytesAt(row); len(text) > 0 {
			if new(sdo.Geometry).UnmarshalText(text) == nil {
				s.worker.lessons.types[key] = sdo.Shape
			}
			return
		}
	}
}

// evaluate returns a value in its own type. The column is not the caller's.
func (s *stage) evaluate(v *value) *sdo.Column {
	switch {
	case v.shape != nil:
		return s.shapes(v)
	case v.isArray():
		return s.lists(v)
	case v.expr == nil:
		return &s.inputs.Columns[v.place]
	}
	e := s.evaluators[v.expr]
	if e == nil {
		e = v.expr.NewEvaluator()
		s.evaluators[v.expr] = e
	}
	c, _ := e.EvalRows(s.inputs, len(s.origins))
	for _, failure := range e.Failures() {
		s.rejecter(v.name)(failure.Row, failure.Err)
	}
	return c
}

// column returns a value in a column of its own, of the given type. If that is
// open and a value does not fit, a wider one is learned.
func (s *stage) column(v *value, to sdo.Type, open bool) sdo.Column {
	src := s.evaluate(v)
	isFile := v.expr == nil && v.slot != nil && v.slot.form == fileForm
	switch {
	case src.Type == sdo.Shape && to == sdo.Shape && v.shape != nil:
		return *src
	case src.Type == to && (to != sdo.Text || v.typ == sdo.Text && !isFile), isFile && to == sdo.Binary:
		c := (&sdo.Batch{Columns: []sdo.Column{*src}}).Clone().Columns[0]
		c.Type = to
		return c
	}
	n := src.Len()
	dst := sdo.Column{Type: to}
	if to == sdo.Real {
		dst.Reals = make([]float64, 0, n)
	} else if to.InInts() {
		dst.Ints = make([]int64, 0, n)
	}
	for row := range n {
		var err error
		switch {
		case src.IsNull(row):
		case isTime(src.Type) && isTime(to) && !sdo.IsEndless(src.Ints[row]):
			err = appendTime(&dst, src.Type.Time(src.Ints[row]), src.Type)
		case src.Type != sdo.Text:
			s.spelled = src.AppendText(s.spelled[:0], row)
			err = s.appendText(&dst, v, s.spelled, true, open)
		case isFile && !utf8.Valid(src.BytesAt(row)):
			err = &misfit{sdo.Binary, errEncoding}
		default:
			err = s.appendText(&dst, v, src.BytesAt(row), false, open)
		}
		if err != nil {
			if m, ok := errors.AsType[*misfit](err); ok && open && s.worker.rejections[s.origins[row]] == nil {
				s.worker.lessons.types[columnKey{s.target.table, v.name}] = m.wider
			} else {
				s.rejecter(v.name)(row, err)
			}
		}
		if dst.Len() == row {
			dst.AppendNull()
		}
	}
	return dst
}

// misfit is a value that a wider type would hold.
type misfit struct {
	wider sdo.Type
	error
}

// view returns bytes as a string that must not outlive them.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// appendText adds the value of text, which is in no locale's spelling if plain
// is set. It adds nothing for a null or on an error.
func (s *stage) appendText(dst *sdo.Column, v *value, text []byte, plain, open bool) error {
	trimmed := trimSpace(text)
	switch {
	case dst.Type == sdo.Text && v.dates == nil && !v.typ.IsNumber():
		dst.AppendBytes(text)
		return nil
	case len(trimmed) == 0:
		return nil
	case v.dates != nil:
		at, err := v.dates.Parse(view(trimmed))
		if err != nil {
			return errors.New(err.Error()) // the error may share the text's memory
		}
		return appendTime(dst, at, v.typ)
	case dst.Type.IsNumber():
		return s.appendNumber(dst, v, trimmed, plain, open)
	case dst.Type == sdo.Text:
		if _, err := s.number(trimmed, plain); open && err != nil {
			return err
		}
		dst.AppendBytes(trimmed)
		return nil
	case isTime(dst.Type):
		if at, err := s.plan.dates.Parse(view(trimmed)); err == nil {
			return appendTime(dst, at, sdo.Timestamp)
		}
		exact := sdo.Column{Type: max(dst.Type, sdo.Timestamp)}
		if exact.AppendParsed(view(trimmed)) != nil {
			return fmt.Errorf(
				`%.40q is not a date in ISO 8601 or NLS_DATE_FORMAT: give the field a mask, as in DATE "DD.MM.YYYY"`,
				trimmed)
		}
		if sdo.IsEndless(exact.Ints[0]) {
			return dst.AppendParsed(view(trimmed))
		}
		return appendTime(dst, exact.Type.Time(exact.Ints[0]), exact.Type)
	}
	return dst.AppendParsed(view(trimmed))
}

// appendTime adds a time whose own type is given.
func appendTime(dst *sdo.Column, at time.Time, own sdo.Type) error {
	switch {
	case dst.Type == sdo.Date && sdo.Timestamp.FromTime(at)%(24*time.Hour).Microseconds() != 0:
		return fmt.Errorf("the column holds dates, and would lose the time of %s", at.Format(time.DateTime))
	case isTime(dst.Type):
		dst.AppendInt(dst.Type.FromTime(at))
	case dst.Type == sdo.Text:
		dst.Bytes = (&sdo.Column{Type: own, Ints: []int64{own.FromTime(at)}}).AppendText(dst.Bytes, 0)
		dst.EndValue()
	default:
		return fmt.Errorf("a date cannot go into a column of type %s", dst.Type)
	}
	return nil
}

func (s *stage) number(text []byte, plain bool) (v float64, err error) {
	ok := false
	if s.numbers != nil && !plain {
		v, err = s.numbers.ParseFloat(view(text))
		ok = err == nil
	} else {
		v, ok = decimal.Parse(text)
		ok = ok && (len(text) < 4 || text[1]|0x20 != 'x' && text[2]|0x20 != 'x') // Go reads hexadecimal too
	}
	if !ok || !(math.Abs(v) <= math.MaxFloat64) {
		return 0, fmt.Errorf("ORA-01722: invalid number: %.40q", text)
	}
	return v, nil
}

// exactLimit is where floats start to skip whole numbers.
const exactLimit = 1 << 53

// floatDigits is how many digits a float always keeps.
const floatDigits = 15

// exactNumber is number, as a decimal. The result lasts until the next call.
func (s *stage) exactNumber(text []byte, plain bool) ([]byte, error) {
	var err error
	ok := false
	if s.numbers != nil && !plain {
		s.digits, err = s.numbers.AppendParsed(s.digits[:0], view(text))
		ok = err == nil
	} else {
		s.digits, ok = sdo.AppendDecimal(s.digits[:0], text)
	}
	if !ok || !sdo.IsFiniteDecimal(s.digits) {
		return nil, fmt.Errorf("ORA-01722: invalid number: %.40q", text)
	}
	return s.digits, nil
}

// wouldRound reports whether text has other digits than the float v that it reads as.
func (s *stage) wouldRound(text []byte, plain bool, v float64) bool {
	if len(text) <= floatDigits {
		return false
	}
	exact, err := s.exactNumber(text, plain)
	return err == nil && !numeric.IsFloat(exact, v)
}

func (s *stage) appendNumber(dst *sdo.Column, from *value, text []byte, plain, open bool) error {
	if dst.Type == sdo.Integer {
		if n, ok := parseInt(text); ok {
			dst.AppendInt(n)
			return nil
		}
	}
	if dst.Type == sdo.Decimal {
		exact, err := s.exactNumber(text, plain)
		if err == nil {
			dst.AppendBytes(exact)
		}
		return err
	}
	v, err := s.number(text, plain)
	isFloat := from.slot != nil && from.slot.isFloat
	switch small := math.Abs(v) < exactLimit; {
	case err != nil:
		return err
	case !small && (open || dst.Type == sdo.Integer) && len(bytes.TrimLeft(text, "+-0123456789")) == 0,
		(open || dst.Type == sdo.Integer) && !isFloat && s.wouldRound(text, plain, v):
		return &misfit{sdo.Decimal, fmt.Errorf("%.40q has more digits than the column holds", text)}
	case dst.Type == sdo.Real:
		dst.AppendReal(v)
	case small && v == math.Trunc(v):
		dst.AppendInt(int64(v))
	default:
		return &misfit{sdo.Real, fmt.Errorf("%.40q is not a whole number, and the column holds only those", text)}
	}
	return nil
}

// elements returns the bounds of a row's elements in an array's column.
func (s *stage) elements(array *value, row int) (from, to int) {
	if row > 0 {
		from = s.ends[array.place][row-1]
	}
	return from, s.ends[array.place][row]
}

// appendElements appends the numbers of one row of an array, with NaN for null.
func (s *stage) appendElements(numbers []float64, array *value, row int) []float64 {
	from, to := s.elements(array, row)
	numbers = slices.Grow(numbers, to-from)
	for i := from; i < to; i++ {
		v, text := math.NaN(), trimSpace(s.inputs.Columns[array.place].BytesAt(i))
		if len(text) > 0 {
			var err error
			if v, err = s.number(text, false); err != nil {
				s.rejecter(array.slot.name)(row, err)
			}
		}
		numbers = append(numbers, v)
	}
	return numbers
}

// lists returns an array that is no part of a geometry, as JSON.
func (s *stage) lists(array *value) *sdo.Column {
	c := &sdo.Column{Type: sdo.JSON}
	var numbers []float64
	for row := range s.origins {
		from, to := s.elements(array, row)
		if from == to {
			c.AppendNull()
			continue
		}
		numeric := array.slot.members[0].typ.IsNumber()
		if numeric {
			numbers = s.appendElements(numbers[:0], array, row)
		}
		for i := from; i < to; i++ {
			c.Bytes = append(c.Bytes, "[,"[min(i-from, 1)])
			text := s.inputs.Columns[array.place].BytesAt(i)
			if n, isInt := parseInt(trimSpace(text)); numeric && isInt {
				c.Bytes = decimal.AppendInt(c.Bytes, n)
			} else if numeric && !math.IsNaN(numbers[i-from]) {
				c.Bytes = decimal.Append(c.Bytes, numbers[i-from])
			} else if numeric || len(text) == 0 {
				c.Bytes = append(c.Bytes, "null"...)
			} else {
				quoted, _ := json.Marshal(view(text)) // a string cannot fail
				c.Bytes = append(c.Bytes, quoted...)
			}
		}
		c.AppendString("]")
	}
	return c
}
