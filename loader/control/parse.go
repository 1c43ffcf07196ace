package control

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"cartouche/format"
)

// Limits on a control file, far above real use.
const (
	maxScriptBytes = 4 << 20 // before BEGINDATA
	maxTables      = 500
	maxNesting     = 8
)

type parser struct {
	*script
	lexer
	mode     mode
	preserve bool
	// listed counts the fields of the table in hand.
	listed int
}

func (p *parser) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.notes, note) {
		p.notes = append(p.notes, note)
	}
}

func (p *parser) load() {
	for p.accept("options") {
		p.parameters(&p.options)
	}
	if p.accept("unrecoverable", "recoverable") {
		p.note("RECOVERABLE and UNRECOVERABLE change nothing: every load is one transaction")
	}
	p.refuse("use LOAD DATA, and the SKIP that the log gives", "continue_load")
	p.expect("load")
	p.accept("data")
	for !p.is("into") {
		p.setting()
	}
	for p.is("into") {
		if len(p.tables) == maxTables {
			fail(p.token.at, "more than %d INTO TABLE clauses", maxTables)
		}
		p.tables = append(p.tables, p.table())
		p.accept(";")
	}
	if p.is("begindata") {
		line, _, _ := strings.Cut(p.text[p.pos:], "\n")
		if rest := strings.Trim(line, whitespace); rest != "" && !strings.HasPrefix(rest, "--") {
			fail(p.pos, "the data must start on the line after BEGINDATA")
		}
		p.inline = min(p.pos+len(line)+1, len(p.text))
	} else if p.token.kind != endToken {
		p.unexpected("INTO TABLE, BEGINDATA or the end of the file")
	}
}

// parameters reads the list after OPTIONS.
func (p *parser) parameters(into *Parameters) {
	for p.expect("("); !p.accept(")"); p.accept(",") {
		at, name := p.here(), p.name("an option, such as SKIP=1")
		p.expect("=")
		var values []string
		if p.accept("(") {
			for ; !p.accept(")"); p.accept(",") {
				values = append(values, p.word("a value", ",)"))
			}
		} else {
			values = append(values, p.word("a value", ",)"))
		}
		if name == "control" || name == "parfile" {
			fail(at, "%s belongs on the command line", strings.ToUpper(name))
		}
		for _, value := range values {
			check(at, into.Set(name, value))
		}
	}
}

// setting reads one of the clauses between LOAD DATA and INTO TABLE.
func (p *parser) setting() {
	at := p.token.at
	switch {
	case p.acceptMode(&p.mode):
	case p.accept("characterset"):
		p.charset = p.charsetName()
	case p.accept("length"):
		p.accept("semantics")
		p.lengths = p.expect("byte", "char", "character")
	case p.accept("byteorder"):
		p.bigEndian = p.byteOrder()
	case p.accept("byteordermark"):
		p.keepMark = p.expect("check", "nocheck") == "nocheck"
	case p.accept("infile", "inddn"):
		in := input{at: at, path: p.word("a file's name", `"`)}
		if in.path == "*" && len(p.inputs) > 0 && p.inputs[0].path != "" {
			fail(at, "INFILE * must be the first INFILE")
		}
		if p.isQuoted() {
			in.framing = p.framing()
		}
		if len(p.inputs) == 1 && p.inputs[0].path == "" { // BADFILE or the like came first
			p.inputs[0].at, p.inputs[0].path, p.inputs[0].framing = at, in.path, in.framing
		} else {
			p.inputs = append(p.inputs, in)
		}
	case p.accept("badfile", "baddn"):
		p.input().bad = p.word("a file's name", "")
	case p.accept("discardfile", "discarddn"):
		p.input().discard = p.word("a file's name", "")
	case p.accept("discardmax", "discards"):
		p.input().discardMax = new(p.number(0, math.MaxInt64))
	case p.accept("field"):
		p.expect("names")
		if which := p.expect("first", "all", "none"); which != "none" {
			p.accept("file", "files")
			p.names = fieldNames{first: true, all: which == "all", ignore: p.accept("ignore")}
		}
	case p.is("concatenate", "continueif"):
		p.continuation()
	case p.accept("preserve"):
		p.expect("blanks")
		p.preserve = true
	case p.accept("readsize", "readbuffers", "maxrecordsize"):
		p.number(0, math.MaxInt64)
		p.note("READSIZE, READBUFFERS and MAXRECORDSIZE change nothing: buffers grow as needed")
	default:
		p.refuse("load the column with LOBFILE", "xmltype")
		p.unexpected("INFILE, a mode such as APPEND, or INTO TABLE")
	}
}

// input returns the INFILE that a clause such as BADFILE belongs to.
func (p *parser) input() *input {
	if len(p.inputs) == 0 {
		p.inputs = []input{{}}
	}
	return &p.inputs[len(p.inputs)-1]
}

func (p *parser) acceptMode(into *mode) bool {
	word := p.acceptOne(modeNames[:]...)
	if word != "" {
		*into = mode(slices.Index(modeNames[:], word))
	}
	return word != ""
}

func (p *parser) charsetName() string {
	at, name := p.here(), p.word("the name of a character set", ",)")
	_, err := newCharset(name, false)
	check(at, err)
	return name
}

func (p *parser) byteOrder() (bigEndian bool) {
	bigEndian = p.expect("big", "little") == "big"
	p.accept("endian")
	return bigEndian
}

// framing reads a record format, such as "str '|\n'".
func (p *parser) framing() (f framing) {
	start := p.token.at + 1
	inner := lexer{text: p.text[:p.pos-1], decoder: p.decoder, pos: start}
	inner.advance()
	switch inner.expect("str", "fix", "var") {
	case "str":
		if inner.token.kind != endToken {
			f.terminator = inner.delimiter()
		}
	case "fix":
		f.fixed = int(inner.number(1, format.MaxRecordBytes))
	case "var":
		f.digits = 5
		if inner.token.kind != endToken {
			f.digits = int(inner.number(1, 40))
		}
	}
	if inner.token.kind != endToken {
		inner.unexpected("the end of the record format")
	}
	p.advance()
	return f
}

func (p *parser) continuation() {
	j := &p.joining
	if j.count > 0 || j.rule != "" {
		fail(p.token.at, "only one CONCATENATE or CONTINUEIF is allowed")
	}
	if p.expect("concatenate", "continueif") == "concatenate" {
		bracketed := p.accept("(")
		j.count = int(p.number(1, math.MaxInt32))
		if bracketed {
			p.expect(")")
		}
		return
	}
	if j.rule = p.acceptOne("this", "next", "last"); j.rule == "" {
		j.rule = "this"
	}
	j.preserve = p.accept("preserve")
	var tests condition
	if j.rule == "last" {
		bracketed := p.accept("(")
		tests = append(tests, p.comparison(test{at: p.token.at}))
		if bracketed {
			p.expect(")")
		}
	} else {
		tests = p.condition(0)
	}
	j.test = tests[0]
	if len(tests) > 1 || j.test.name != "" || j.test.value.text == "" && j.test.span.end == 0 {
		fail(j.test.at, "CONTINUEIF takes one test of a position, such as (1:1) = '#'")
	}
}

func (p *parser) table() *table {
	p.expect("into")
	p.expect("table")
	t := &table{at: p.here(), name: p.name("the name of a table"), mode: p.mode, preserve: p.preserve}
	if p.accept(".") {
		p.note("the schema %s is left out of the layer's name", t.name)
		t.name = p.name("the name of a table")
	}
	for !p.is("(") {
		p.tableSetting(t)
	}
	p.listed = 0
	t.fields = p.fields("", 0)
	return t
}

// tableSetting reads one of the clauses between a table's name and its fields.
func (p *parser) tableSetting(t *table) {
	at := p.token.at
	switch {
	case p.acceptMode(&t.mode):
	case p.accept("partition", "subpartition"):
		t.partition = at
		p.skipNames()
		p.note("a layer has no partitions, so rows go to the layer as a whole")
	case p.accept("when"):
		t.when = append(t.when, p.condition(0)...)
	case p.accept("fields", "columns"):
		csv := p.accept("csv")
		t.embedded = csv
		if csv && p.is("with", "without") {
			t.embedded = p.expect("with", "without") == "with"
			p.expect("embedded")
		}
		for p.acceptDelimiters(&t.delimiters) {
		}
		if quote := (literal{text: `"`}); csv {
			t.inherit(delimiters{terminator: literal{text: ","}, opening: quote, closing: quote, optional: true})
		}
	case p.acceptDelimiters(&t.delimiters):
	case p.accept("trailing"):
		p.accept("nullcols")
		t.trailingNulls = true
	case p.accept("nullif"):
		t.nullIf = condition{p.comparison(test{at: at})}
	case p.accept("date"):
		p.expect("format")
		t.dateMask = p.word("a date mask", "")
	case p.accept("timestamp"):
		mask := &t.timeMask
		if p.acceptZone() {
			mask = &t.zonedMask
		}
		p.expect("format")
		*mask = p.word("a date mask", "")
	case p.accept("preserve"):
		p.expect("blanks")
		t.preserve = true
	case p.accept("options"):
		var options Parameters
		p.parameters(&options)
		if options.decides() {
			fail(at, "only options that tune Oracle can follow a table's name: move these before LOAD DATA")
		}
		p.options.tuning = append(p.options.tuning, options.tuning...)
	case p.is("sorted", "singlerow", "reenable", "evaluate", "evaluate_check_constraints"):
		p.note("%s changes nothing: it concerns Oracle's indexes and constraints", strings.ToUpper(p.token.text))
		p.advance()
		if p.accept("indexes") {
			p.skipNames()
		}
		p.accept("disabled_constraints", "check_constraints")
	default:
		p.refuse("give SKIP once, in OPTIONS", "skip")
		p.refuse("a layer has no constraints that a load could disable", "exceptions")
		p.refuse("a layer is not an object table", "oid", "sid", "xmltype", "treat")
		p.unexpected("a mode, WHEN, FIELDS, TRAILING NULLCOLS or the list of fields")
	}
}

func (p *parser) skipNames() {
	for p.expect("("); !p.accept(")"); p.accept(",") {
		p.dottedName("a name")
	}
}

// acceptZone reads WITH TIME ZONE.
func (p *parser) acceptZone() bool {
	if !p.accept("with") {
		return false
	}
	p.accept("local")
	p.expect("time")
	p.expect("zone")
	return true
}

func (p *parser) acceptDelimiters(d *delimiters) bool {
	switch word := p.acceptOne("terminated", "optionally", "enclosed"); word {
	case "":
		return false
	case "terminated":
		p.accept("by")
		p.refuse("it ends only a LOBFILE", "eof")
		if d.whitespace = p.accept("whitespace"); !d.whitespace {
			d.terminator = p.delimiter()
		}
	default:
		d.optional = word == "optionally"
		if d.optional {
			p.expect("enclosed")
		}
		p.accept("by")
		d.opening = p.delimiter()
		d.closing = d.opening
		if p.accept("and") {
			d.closing = p.delimiter()
		}
	}
	return true
}

// condition reads tests joined by AND, in any brackets.
func (p *parser) condition(depth int) (tests condition) {
	if depth > maxNesting {
		fail(p.token.at, "brackets are nested more than %d deep", maxNesting)
	}
	for more := true; more; more = p.accept("and") {
		t := test{at: p.token.at}
		switch {
		case !p.accept("("):
			t.name = p.dottedName("a field's name, or a position such as (1:3)")
		case p.token.kind == wordToken && p.token.text[0] >= '0' && p.token.text[0] <= '9':
			t.span = p.span()
			if p.is("=", "!=", "<>", "^=") { // as in (1:3 = 'abc')
				tests = append(tests, p.comparison(t))
				p.expect(")")
				continue
			}
			p.expect(")")
		default:
			tests = append(tests, p.condition(depth+1)...)
			p.expect(")")
			continue
		}
		tests = append(tests, p.comparison(t))
	}
	p.refuse("write an INTO TABLE clause for each case", "or")
	return tests
}

func (p *parser) comparison(t test) test {
	t.negated = p.expect("=", "!=", "<>", "^=") != "="
	if t.blanks = p.accept("blanks"); !t.blanks {
		t.value = p.literal()
	}
	return t
}

// span reads what stands in the brackets of a position.
func (p *parser) span() (s span) {
	if !p.accept("*") {
		s.start = int(p.number(1, format.MaxRecordBytes))
	} else if p.accept("+") {
		s.skip = int(p.number(0, format.MaxRecordBytes))
	}
	if p.accept(":", "-") {
		s.end = int(p.number(int64(max(s.start, 1)), format.MaxRecordBytes))
	}
	return s
}
