package control

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/format"
	"cartouche/nls"
	"cartouche/sdo"
)

// clause is an INTO TABLE clause made ready to run.
type clause struct {
	*table
	plan   *plan
	target *target
	// slots are the fields, each object followed by its members.
	slots []*slot
	// order has the places of the slots that take room in a record.
	order []int
	// unlisted cuts a field that a record of names has, and the clause lacks.
	unlisted *field
	// conditional says that some slot has NULLIF or DEFAULTIF.
	conditional bool
	// values are what the clause stores, and columns has the one for each field
	// of the target's schema, or nil.
	values, columns []*value
	// geometry is not among the values.
	geometry *value
}

// slot is a field with everything that it inherits filled in.
type slot struct {
	field
	// end is the place after the slot's last member.
	end int
	// from is the place of the slot that source names, or -1.
	from int
	// used says that a value needs the slot's column.
	used bool
	// namesFile says that a LOBFILE reads the file that the slot names.
	namesFile     bool
	constantBytes []byte
	// sequence names the database sequence that a slot stands for: its CURRVAL
	// if current is set, and else its NEXTVAL.
	sequence string
	current  bool
}

// inputType is the type of the slot's column before any conversion.
func (s *slot) inputType() sdo.Type {
	if s.form >= recnumForm || s.typ == sdo.Binary {
		return s.typ
	}
	return sdo.Text
}

// value is how one column comes about: from a slot, a SQL string or a geometry's parts.
type value struct {
	name string
	at   int
	// typ is what a new column is given.
	typ   sdo.Type
	slot  *slot
	place int // of the slot
	expr  *expr.Expr
	// exact, unless nil, takes the place of expr for a column of decimals.
	exact *expr.Expr
	shape *shapeParts
	// dates reads the text of a field that is declared as a date.
	dates *nls.DateFormat
}

func (v *value) isArray() bool { return v.slot != nil && v.slot.form == arrayForm }

func (p *plan) newClause(t *table) *clause {
	c := &clause{table: t, plan: p}
	c.addSlots(t.fields)
	c.unlisted = new(c.complete(field{length: format.MaxRecordBytes}))
	own := *t
	c.table, own.when = &own, c.resolve(t.when, "")
	for i, s := range c.slots {
		s.nullIf, s.defaultIf, s.from = c.resolve(s.nullIf, s.name), c.resolve(s.defaultIf, s.name), -1
		if t.nullIf != nil && s.nullIf == nil && !s.noNullIf && s.form == charForm {
			s.nullIf = condition{t.nullIf[0]}
			s.nullIf[0].field, s.nullIf[0].value = i, p.charset.decoded(t.nullIf[0].value)
		}
		if s.source != "" {
			if s.from = c.find(s.at, s.source, s.name); s.from >= i && s.form == arrayForm {
				fail(s.at, "the count of %s must come before it", s.name)
			}
			c.slots[s.from].namesFile = s.form == fileForm
		}
		c.conditional = c.conditional || len(s.nullIf)+len(s.defaultIf) > 0
		if s.form.reads() {
			c.order = append(c.order, i)
		}
	}
	if names := p.names; names.first && !names.ignore && !t.terminated() {
		fail(t.at, "FIELD NAMES needs FIELDS TERMINATED BY, to tell the names apart")
	}
	c.addValues(0, len(c.slots))
	return c
}

func (c *clause) addSlots(fields []*field) {
	for _, f := range fields {
		s := &slot{field: c.complete(*f), constantBytes: []byte(f.constant)}
		c.slots = append(c.slots, s)
		if f.form == objectForm {
			c.addSlots(f.members)
		} else if f.form == arrayForm {
			s.members = []*field{new(c.complete(*f.members[0]))}
		}
		s.end = len(c.slots)
	}
}

// complete gives a field its table's settings and its length.
func (c *clause) complete(f field) field {
	f.preserve = f.preserve || c.preserve
	if isTime(f.typ) && f.form == charForm && f.mask == "" {
		switch {
		case f.isDate:
			f.mask = c.dateMask
		case f.typ == sdo.Instant:
			f.mask = c.zonedMask
		default:
			f.mask = c.timeMask
		}
	}
	if f.form.isBinary() && f.position.start == 0 && c.delimited() {
		fail(f.at, "field %s is binary, but the fields are delimited: "+
			"write INTEGER EXTERNAL or DECIMAL EXTERNAL for a number in text, and CHAR(n) for text", f.name)
	}
	if (f.form.isBinary() || f.typ == sdo.Binary) && c.plan.charset.encoding != nil {
		fail(f.at, "binary field %s is not supported in the character set %s", f.name, c.plan.charset.name)
	}
	switch at := f.position; {
	case f.form == charForm && at.end > 0:
		f.delimiters = delimiters{}
	case f.form == charForm:
		f.inherit(c.delimiters)
		if f.delimited() {
			f.length = cmp.Or(f.length, maxFieldBytes)
		}
		f.length = cmp.Or(f.length, len(f.mask), 1)
	case f.form == rawForm && at.start > 0 && at.end > 0:
		f.length = cmp.Or(f.length, at.end-at.start+1)
	case f.form == rawForm:
		f.length = cmp.Or(f.length, 1)
	case f.form == countedForm || f.form == varyingForm:
		f.length = cmp.Or(f.length, format.MaxRecordBytes)
	case f.form == arrayForm && (f.whitespace || f.enclosed()):
		fail(f.at, "array %s must have a COUNT, or be TERMINATED BY text", f.name)
	}
	for _, l := range []*literal{&f.terminator, &f.opening, &f.closing} {
		*l = c.plan.charset.decoded(*l)
	}
	return f
}

// resolve finds the fields of a condition that stands in the named field.
func (c *clause) resolve(tests condition, within string) condition {
	tests = slices.Clone(tests)
	for i := range tests {
		t := &tests[i]
		t.value, t.field = c.plan.charset.decoded(t.value), -1
		if t.name == "" {
			if t.span.start == 0 {
				fail(t.at, "a condition needs a fixed position")
			}
			continue
		}
		if t.field = c.find(t.at, t.name, within); c.slots[t.field].form >= arrayForm &&
			c.slots[t.field].form != constantForm {
			fail(t.at, "a condition can test only a field of the record, and %s is not one", t.name)
		}
	}
	return tests
}

func (c *clause) find(at int, name, within string) int {
	place, err := c.lookup(name, within)
	check(at, err)
	return place
}

// lookup returns the place of a slot, by its full name or as a neighbour of another.
func (c *clause) lookup(name, within string) (int, error) {
	names := make([]string, len(c.slots))
	for i, s := range c.slots {
		names[i] = s.name
	}
	place, err := expr.Lookup(name, names)
	if dot := strings.LastIndexByte(within, '.'); err != nil && dot >= 0 {
		if place, err := c.lookup(within[:dot+1]+name, ""); err == nil {
			return place, nil
		}
	}
	return place, err
}

// addValues makes a value of each slot that is stored. The members of an object
// that is no geometry become columns of their own.
func (c *clause) addValues(from, to int) {
	for i := from; i < to; i = c.slots[i].end {
		switch s := c.slots[i]; {
		case s.filler:
		case s.form != objectForm:
			c.values = append(c.values, c.valueOf(i))
		case slices.ContainsFunc(s.members, func(m *field) bool {
			return strings.HasPrefix(strings.ToLower(m.name[len(s.name):]), ".sdo_")
		}):
			c.values = append(c.values, &value{name: s.name, at: s.at, typ: sdo.Shape, shape: c.objectParts(i)})
		default:
			c.addValues(i+1, s.end)
		}
	}
}

func (c *clause) valueOf(place int) *value {
	s := c.slots[place]
	v := &value{name: strings.ReplaceAll(s.name, ".", "_"), at: s.at, typ: s.typ, slot: s, place: place}
	if s.form == arrayForm {
		v.typ = sdo.JSON
	}
	if isTime(s.typ) && s.form == charForm {
		parameter := "NLS_TIMESTAMP_FORMAT"
		if s.isDate {
			parameter = "NLS_DATE_FORMAT"
		} else if s.typ == sdo.Instant {
			parameter = "NLS_TIMESTAMP_TZ_FORMAT"
		}
		dates, err := c.plan.locale.DateFormat(cmp.Or(s.mask, c.plan.locale.Get(parameter)))
		if err != nil {
			fail(s.at, "the date mask of %s: %w (the first string after DATE is always its mask)", s.name, err)
		}
		v.dates = dates
		if dates.HasZone() {
			v.typ = sdo.Instant
		}
	}
	if s.sql == "" {
		s.used = true
		return v
	}
	if v.shape = c.constructorParts(s); v.shape != nil {
		v.typ = sdo.Shape
		return v
	}
	// A number or a date that the field declares stays one.
	v.expr, v.exact = c.compileBoth(s.sql, s)
	if t := v.expr.Type().Type; v.typ == sdo.Text || t != sdo.Text && t != sdo.Integer && t != sdo.Real {
		v.typ = v.expr.Type().Type
	}
	if v.typ == sdo.Date && s.typ != sdo.Date {
		v.typ = sdo.Timestamp
	}
	return v
}

// compile reads a SQL string of a slot.
func (c *clause) compile(sql string, in *slot) *expr.Expr {
	e, _ := c.compileBoth(sql, in)
	return e
}

// compileBoth is compile, and also gives a string that computes reals as one that computes decimals.
func (c *clause) compileBoth(sql string, in *slot) (e, exact *expr.Expr) {
	scope := expr.Scope{Dialect: expr.Oracle, NLS: c.plan.locale, Now: c.plan.now}
	scope.Resolve = func(name string) (int, expr.Type, error) {
		for _, suffix := range []string{".nextval", ".currval"} {
			if sequence, found := strings.CutSuffix(strings.ToLower(name), suffix); found {
				return c.sequenceSlot(sequence, suffix == ".currval", in), expr.Type{Type: sdo.Integer}, nil
			}
		}
		place, err := c.lookup(name, in.name)
		if err != nil {
			return 0, expr.Type{}, err
		}
		s := c.slots[place]
		switch {
		case s.filler && !s.bound:
			return 0, expr.Type{},
				fmt.Errorf("SQL*Loader-291: %s is a FILLER, which a SQL string cannot use: make it a BOUNDFILLER", s.name)
		case s.form == arrayForm || s.form == objectForm || s.form == expressionForm:
			return 0, expr.Type{}, fmt.Errorf("%s has no input value that a SQL string could use", s.name)
		}
		s.used = true
		return place, expr.Type{Type: s.inputType()}, nil
	}
	e, err := expr.Compile(sql, scope)
	if fault, ok := errors.AsType[*expr.Error](err); ok {
		at := in.sqlAt
		// no escapes are in the way
		if start := strings.Index(c.plan.source[at:], sql); start >= 0 && start <= len(in.sql) {
			size, _ := characterSpan([]byte(sql), fault.Position-1)
			at += start + size
		}
		fail(at, "in the SQL string of %s: %w", in.name, fault.Err)
	}
	check(in.sqlAt, err)
	scope.Exact = true
	if e.Type().Type == sdo.Real {
		exact, _ = expr.Compile(sql, scope) // or else the reals serve
	}
	return e, exact
}

// sequenceSlot returns the slot that stands for a database sequence, which
// counts on from the highest value of the column that draws from it.
func (c *clause) sequenceSlot(sequence string, current bool, in *slot) int {
	place := slices.IndexFunc(c.slots, func(s *slot) bool { return s.sequence == sequence })
	if place < 0 {
		place = len(c.slots)
		c.slots = append(c.slots, &slot{used: true, sequence: sequence, current: true, from: -1, end: place + 1,
			field: field{at: in.at, form: sequenceForm, typ: sdo.Integer, start: "max", step: 1}})
	}
	if s := c.slots[place]; s.current && !current {
		s.current, s.source = false, in.name
		c.plan.note(fmt.Sprintf("the sequence %s is not kept here, so NEXTVAL counts on from the highest %s",
			sequence, in.name))
	}
	return place
}

// value returns the value that fills a column, or nil.
func (c *clause) value(column string) *value {
	if i := slices.IndexFunc(c.values, func(v *value) bool { return strings.EqualFold(v.name, column) }); i >= 0 {
		return c.values[i]
	}
	return nil
}

// arrange returns the order of fields that a record of names gives. A name that
// the clause lacks is -1.
func (c *clause) arrange(header []byte, r *byteCounter) (order []int, err error) {
	cut := cutter{record: header, byteCounter: r}
	for cut.pos < len(header) && len(order) < format.MaxFields {
		name, err := cut.value(c.unlisted)
		if err != nil {
			return nil, fmt.Errorf("the record of field names: %w", err)
		}
		place, err := c.lookup(string(trimSpace(name)), "")
		if err != nil || !c.slots[place].form.reads() {
			c.plan.note(fmt.Sprintf("table %s lists no field %.80q, so that column of the file is left out", c.name, name))
			place = -1
		}
		order = append(order, place)
	}
	if !slices.ContainsFunc(order, func(place int) bool { return place >= 0 }) {
		return nil, fmt.Errorf("FIELD NAMES: the first record names no field of table %s", c.name)
	}
	return order, nil
}
