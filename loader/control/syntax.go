package control

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"cartouche/nls"
	"cartouche/sdo"
)

// Error is a fault in a control file, or a clause that is not supported.
type Error struct {
	Path string
	// Line and Column count from 1, the latter in characters.
	Line, Column int
	Err          error

	offset int
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s, line %d, column %d: %v", e.Path, e.Line, e.Column, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// fail abandons parsing or planning because of what stands at a byte offset.
func fail(at int, format string, args ...any) { check(at, fmt.Errorf(format, args...)) }

func check(at int, err error) {
	if err != nil {
		panic(&Error{Err: err, offset: at})
	}
}

// attempt runs work, and returns what it failed with.
func (s *script) attempt(work func()) (err error) {
	defer func() {
		switch e := recover().(type) {
		case nil:
		case *Error:
			before := s.source[:e.offset]
			e.Path, e.Line = s.path, strings.Count(before, "\n")+1
			e.Column = utf8.RuneCountInString(strings.TrimPrefix(before[strings.LastIndexByte(before, '\n')+1:],
				byteOrderMark)) + 1
			err = e
		default:
			panic(e)
		}
	}()
	work()
	return nil
}

// script is a parsed control file. Whatever can be refused later keeps its byte
// offset in the source, as at.
type script struct {
	path, source string
	options      Parameters
	charset      string
	lengths      string // what they count, if that is said: "byte" or another word
	bigEndian    bool
	keepMark     bool // a byte-order mark is data
	inputs       []input
	names        fieldNames
	joining      joining
	tables       []*table
	// inline is where the data after BEGINDATA starts, or 0.
	inline int
	// notes tell of clauses that have no effect here.
	notes []string
}

// input is one INFILE clause.
type input struct {
	at           int
	path         string // "*" for the data after BEGINDATA
	framing      framing
	bad, discard string
	discardMax   *int64
}

// framing says where physical records end. The zero value is lines.
type framing struct {
	terminator    literal
	fixed, digits int // "fix n" and "var n"
}

// fieldNames is the FIELD NAMES clause.
type fieldNames struct{ first, all, ignore bool }

// joining says how physical records make logical ones.
type joining struct {
	count    int    // of CONCATENATE
	rule     string // of CONTINUEIF: "this", "next" or "last"
	preserve bool
	test     test
}

// literal is quoted text, or hexadecimal bytes in the data's character set.
type literal struct {
	text  string
	isHex bool
}

type mode uint8

const (
	insertMode mode = iota
	appendMode
	replaceMode
	truncateMode
)

var modeNames = [...]string{"INSERT", "APPEND", "REPLACE", "TRUNCATE"}

func (m mode) replaces() bool { return m >= replaceMode }

// table is one INTO TABLE clause.
type table struct {
	at        int
	name      string
	mode      mode
	partition int // where PARTITION stands, or 0
	when      condition
	delimiters
	embedded                      bool // a quoted field may hold record terminators
	trailingNulls, preserve       bool
	nullIf                        condition // has no subject: each field is its own
	dateMask, timeMask, zonedMask string
	fields                        []*field
}

type delimiters struct {
	terminator, opening, closing literal
	whitespace, optional         bool
}

func (d *delimiters) terminated() bool { return d.whitespace || d.terminator.text != "" }
func (d *delimiters) enclosed() bool   { return d.opening.text != "" }
func (d *delimiters) delimited() bool  { return d.terminated() || d.enclosed() }

// inherit takes from the table's delimiters what a field's leave out.
func (d *delimiters) inherit(from delimiters) {
	if !d.terminated() {
		d.terminator, d.whitespace = from.terminator, from.whitespace
	}
	if !d.enclosed() {
		d.opening, d.closing, d.optional = from.opening, from.closing, from.optional
	}
}

// form is how a field gets its value.
type form uint8

const (
	charForm    form = iota // text, whatever it is converted to
	countedForm             // VARCHARC and VARRAWC: a length in digits, then the bytes
	varyingForm             // VARCHAR and VARRAW: a binary length, then the bytes
	rawForm
	intForm
	floatForm
	packedForm
	zonedForm
	arrayForm
	// The rest take no place of their own in the record.
	objectForm
	fileForm
	constantForm
	recnumForm
	sysdateForm
	sequenceForm
	expressionForm
)

func (f form) reads() bool    { return f < objectForm }
func (f form) isBinary() bool { return f >= varyingForm && f <= zonedForm }

// field is one entry of a field list.
type field struct {
	at            int
	name          string // dotted within an object
	form          form
	typ           sdo.Type // that the control file declares
	filler, bound bool
	position      span
	// length is the size of a fixed field, and the limit on any other.
	length int
	// prefix is the size of a length before the value, and scale the decimals of
	// a packed or zoned number.
	prefix, scale int
	unsigned      bool
	isFloat       bool // declared FLOAT or DOUBLE, so its digits need not be kept
	bigEndian     bool
	mask          string
	isDate        bool // DATE, and not TIMESTAMP
	delimiters
	preserve          bool
	nullIf, defaultIf condition
	noNullIf          bool
	sql               string
	sqlAt             int
	constant          string
	// start is "max", "count" or "" where a sequence starts at first.
	start       string
	first, step int64
	// source names the field that holds an array's count or a file's name.
	source  string
	charset string // of a file
	members []*field
}

// span is a POSITION, counted from 1. What is not given is 0.
type span struct{ start, skip, end int }

// condition holds if all of its tests do.
type condition []test

type test struct {
	at      int
	name    string // of a field, unless there is a span
	span    span
	negated bool
	blanks  bool
	value   literal
	field   int // the place of the named field, once planned
}

const byteOrderMark = "\ufeff"

// parse reads a control file as far as BEGINDATA.
func parse(path, source string, locale *nls.Locale) (*script, error) {
	s := &script{path: path, source: source}
	return s, s.attempt(func() {
		charset, err := newCharset(locale.Get("NLS_CHARACTERSET"), false)
		check(0, err)
		p := &parser{script: s, lexer: lexer{text: source, decoder: charset.decoder(),
			pos: len(source) - len(strings.TrimPrefix(source, byteOrderMark))}}
		p.advance()
		p.load()
	})
}
