package control

import (
	"math"
	"slices"
	"strings"

	"cartouche/format"
	"cartouche/sdo"
)

// fields reads a list in brackets. Their names start with prefix.
func (p *parser) fields(prefix string, depth int) (fields []*field) {
	if depth > maxNesting {
		fail(p.token.at, "objects are nested more than %d deep", maxNesting)
	}
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		p.listed++
		if p.listed > format.MaxFields {
			fail(p.token.at, "more than %d fields", format.MaxFields)
		}
		f := p.field(prefix, depth)
		if !f.filler &&
			slices.ContainsFunc(fields, func(other *field) bool { return other.name == f.name && !other.filler }) {
			fail(f.at, "column %s is listed twice", f.name)
		}
		fields = append(fields, f)
	}
	if !p.accept(")") {
		p.unexpected("a comma, a closing bracket or a clause of field " + fields[len(fields)-1].name)
	}
	return fields
}

func (p *parser) field(prefix string, depth int) *field {
	f := &field{at: p.here(), name: prefix + p.name("the name of a field"), bigEndian: p.bigEndian}
	if kind := p.acceptOne("filler", "boundfiller"); kind != "" {
		f.filler, f.bound = true, kind == "boundfiller"
	}
	if p.acceptGenerated(f) {
		if p.token.kind == doubleToken {
			fail(p.token.at, "field %s is generated, so it takes no SQL string: use EXPRESSION", f.name)
		}
		return f
	}
	typed := false
	for {
		p.refuse("a layer has no such column; use VARRAY, or load it as CHAR",
			"nested", "ref", "sid", "sdf", "bfile", "lls", "xmltype", "treat")
		p.refuse("use CHAR, with CHARACTERSET", "graphic", "vargraphic")
		at := p.token.at
		switch {
		case p.accept("position"):
			p.expect("(")
			f.position = p.span()
			p.expect(")")
		case !typed && p.acceptType(f):
			typed = true
		case p.acceptDelimiters(&f.delimiters):
			if f.form != charForm && f.form != arrayForm {
				fail(at, "field %s takes no delimiters: only CHAR, date and EXTERNAL fields do", f.name)
			}
		case p.accept("nullif"):
			f.nullIf = append(f.nullIf, p.condition(0)...)
		case p.accept("no"):
			p.expect("nullif")
			f.noNullIf = true
		case p.accept("defaultif"):
			f.defaultIf = append(f.defaultIf, p.condition(0)...)
		case p.accept("preserve"):
			p.expect("blanks")
			f.preserve = true
		case f.form == arrayForm && p.accept("count"):
			p.source(f)
			p.expect(")")
		case (f.form == objectForm || f.form == arrayForm) && f.members == nil:
			f.members = p.fields(f.name+".", depth+1)
			if m := f.members[0]; f.form == arrayForm &&
				(len(f.members) > 1 || m.form != charForm || m.sql != "" || m.filler ||
					m.nullIf != nil || m.defaultIf != nil || m.position != span{} || isTime(m.typ)) {
				fail(m.at, "the element of a VARRAY must be one plain CHAR or EXTERNAL field")
			}
		case p.token.kind == doubleToken && f.sql == "":
			if f.filler || f.members != nil {
				fail(at, "field %s takes no SQL string: a filler, an object and an array cannot", f.name)
			}
			p.sql(f)
		default:
			return f
		}
	}
}

func (p *parser) sql(f *field) {
	if p.token.kind != doubleToken || strings.TrimSpace(p.token.text) == "" {
		p.unexpected("a SQL string in double quotes")
	}
	f.sql, f.sqlAt = p.token.unescaped(false), p.token.at
	p.advance()
}

// source reads the start of (field) or (CONSTANT value).
func (p *parser) source(f *field) {
	p.expect("(")
	if p.accept("constant") {
		f.constant = p.word("a value", ",)")
	} else {
		f.source = p.dottedName("the name of a field")
	}
}

func (p *parser) acceptGenerated(f *field) bool {
	switch p.acceptOne("constant", "recnum", "sysdate", "sequence", "expression") {
	case "":
		return false
	case "constant":
		f.form = constantForm
		if p.token.kind == hexToken {
			f.constant = p.literal().text
		} else {
			f.constant = p.word("a value", ",)")
		}
	case "recnum":
		f.form, f.typ = recnumForm, sdo.Integer
	case "sysdate":
		f.form, f.typ = sysdateForm, sdo.Timestamp
	case "expression":
		f.form = expressionForm
		p.sql(f)
	case "sequence":
		f.form, f.typ, f.first, f.step = sequenceForm, sdo.Integer, 1, 1
		if p.accept("(") {
			if f.start = p.acceptOne("max", "count"); f.start == "" {
				f.first = p.number(-1<<62, 1<<62)
			}
			if p.accept(",") {
				f.step = p.number(math.MinInt32, math.MaxInt32)
			}
			p.expect(")")
		}
	}
	return true
}

// sizes reads an optional (n) or (n, m). What is not given is 0.
func (p *parser) sizes() (n, m int) {
	if p.accept("(") {
		n = int(p.number(1, math.MaxInt32))
		if p.accept(",") {
			m = int(p.number(0, math.MaxInt32))
		}
		p.expect(")")
	}
	return n, m
}

func (p *parser) acceptType(f *field) bool {
	at := p.token.at
	p.refuse("a layer has no such type; load it as CHAR", "interval", "time")
	if p.is("varchar2", "number", "numeric", "int", "string", "nvarchar2", "clob") {
		fail(at, "%s is a type of column, not of field: write CHAR(n) for text and DECIMAL EXTERNAL for a number",
			strings.ToUpper(p.token.text))
	}
	word := p.acceptOne("char", "integer", "longinteger", "float", "decimal", "zoned", "double", "smallint", "byteint",
		"date", "timestamp", "varcharc", "varrawc", "varchar", "varraw", "long", "raw", "column", "varray", "lobfile")
	switch word {
	case "":
		return false
	case "char":
		f.length, _ = p.sizes()
	case "date", "timestamp":
		f.typ, f.isDate = sdo.Timestamp, word == "date"
		p.accept("external")
		f.length, _ = p.sizes()
		if !f.isDate {
			f.length = 0 // it was the digits of a second
			if p.acceptZone() {
				f.typ = sdo.Instant
			}
		}
		if p.isQuoted() {
			f.mask = p.word("a date mask", "")
		}
	case "varcharc", "varrawc":
		f.form = countedForm
		f.prefix, f.length = p.sizes()
		if f.prefix == 0 || f.prefix > 40 {
			fail(at, "%s needs the number of digits in its length, as in %[1]s(4)", strings.ToUpper(word))
		}
	case "varchar", "varraw", "long":
		f.form, f.prefix = varyingForm, 2
		if word == "long" {
			word, f.prefix = p.expect("varraw"), 4
		}
		f.length, _ = p.sizes()
	case "raw":
		f.form = rawForm
		f.length, _ = p.sizes()
	case "column":
		p.expect("object")
		f.form = objectForm
	case "varray":
		f.form = arrayForm
	case "lobfile":
		f.form = fileForm
		p.source(f)
		if p.accept("characterset") {
			f.charset = p.charsetName()
		}
		p.expect(")")
		if p.accept("char", "raw") {
			p.sizes()
		}
		if !p.accept("terminated") || !(p.accept("by") && p.accept("eof") || p.accept("eof")) {
			fail(at, "a LOBFILE must be TERMINATED BY EOF: one file for each value")
		}
	default:
		p.numberType(f, word, at)
	}
	if strings.Contains(word, "raw") {
		f.typ = sdo.Binary
	}
	return true
}

func (p *parser) numberType(f *field, word string, at int) {
	f.typ = sdo.Real
	if strings.Contains(word, "int") {
		f.typ = sdo.Integer
	}
	f.isFloat = word == "float" || word == "double"
	external := p.accept("external")
	f.length, f.scale = p.sizes()
	if external {
		f.scale = 0
		return
	}
	size, valid := 0, true
	switch word {
	case "decimal", "zoned":
		f.form, valid = zonedForm, f.length > 0 && f.length <= 38 && f.scale <= 38
		if word == "decimal" {
			f.form, f.length = packedForm, f.length/2+1
		}
		if f.scale == 0 {
			f.typ = sdo.Integer
		}
	case "float", "double":
		f.form, size = floatForm, 4
		if word == "double" {
			size = 8
		}
		valid = f.length == 0
	default:
		f.form, size = intForm, 4
		if word != "integer" {
			size = []int{1, 2, 8}[slices.Index([]string{"byteint", "smallint", "longinteger"}, word)]
		}
		valid = slices.Contains([]int{0, 1, 2, 4, 8}, f.length)
		f.unsigned = p.acceptOne("signed", "unsigned") == "unsigned"
	}
	if !valid {
		fail(at, "%s without EXTERNAL is binary, and needs a size that suits it: write %[1]s EXTERNAL for a number in text",
			strings.ToUpper(word))
	}
	if f.length == 0 {
		f.length = size
	}
}

func isTime(t sdo.Type) bool { return t >= sdo.Date && t <= sdo.Instant }
