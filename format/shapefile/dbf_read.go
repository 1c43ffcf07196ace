package shapefile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/internal/decimal"
	"cartouche/internal/parallel"
	"cartouche/nls"
	"cartouche/sdo"
)

const (
	descriptorSize = 32 // of the .dbf's header, and of each field's
	endOfFields    = '\r'
	deleted        = '*'
)

// field is a column of a .dbf.
type field struct {
	sdo.Field
	code          byte // dBASE's letter for the type
	offset, width int
	decimals      int
}

// table is an open .dbf.
type table struct {
	file      *chunks.File
	fields    []field
	start     int64 // of the records
	count     int64
	width     int
	encoding  encoding.Encoding // nil if the file declares none
	cut       chunks.Once       // text ends in part of a character
	isAssumed bool              // the encoding is only the "ANSI" that many programs put in every file
	misnamed  chunks.Once       // and yet text is UTF-8
}

func openTable(ctx context.Context, path string, options format.ReadOptions) (*table, error) {
	file, err := chunks.Open(path)
	if err != nil {
		return nil, err
	}
	t := &table{file: file}
	if err = t.readHeader(options); err == nil {
		err = t.survey(ctx)
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	return t, nil
}

func (t *table) readHeader(options format.ReadOptions) error {
	header, err := t.file.Bytes(nil, 0, descriptorSize)
	if err != nil {
		return err
	}
	t.count, t.start, t.width = int64(le.Uint32(header[4:])), int64(le.Uint16(header[8:])), int(le.Uint16(header[10:]))
	if t.width == 0 || t.start < descriptorSize {
		return fmt.Errorf("it does not begin with a dBASE header")
	}
	if t.start+t.count*int64(t.width) > t.file.Size {
		return fmt.Errorf("it is cut short: %d records of %d bytes do not fit in %d", t.count, t.width, t.file.Size)
	}
	if t.encoding, err = declaredEncoding(t.file.Name(), options, header[29]); err != nil {
		return err
	}
	t.isAssumed = header[29] == 0x57 && options.Encoding == "" && sideFile(t.file.Name(), ".cpg") == ""
	if header, err = t.file.Bytes(nil, descriptorSize, t.start-descriptorSize); err != nil {
		return err
	}
	text, offset := chunks.NewDecoder(t.encoding), 1
	for ; len(header) >= descriptorSize && header[0] != endOfFields; header = header[descriptorSize:] {
		f := field{code: header[11], offset: offset, width: int(header[16]), decimals: int(header[17])}
		if f.code == 'C' && offset+f.width+256*f.decimals <= t.width && t.width > 1+sumOfWidths(header, offset-1) {
			f.width += 256 * f.decimals // Clipper's long text
		}
		name, _, _ := bytes.Cut(header[:11], []byte{0})
		if name = bytes.TrimRight(name, " "); t.encoding != nil && text.IsUTF8() {
			name = wholeCharacters(name)
		}
		if name, err = text.Append(nil, name); err != nil {
			return fmt.Errorf("the column name %w", err)
		}
		if f.Name, f.Type = string(name), f.valueType(); f.code == 'M' {
			options.Notify(fmt.Sprintf("column %q is a dBASE memo: it is read as block numbers, without the text in the memo file", f.Name))
		}
		if offset += f.width; offset > t.width {
			return fmt.Errorf("column %q ends beyond the record's %d bytes", f.Name, t.width)
		}
		t.fields = append(t.fields, f)
	}
	return nil
}

// sumOfWidths adds the one-byte widths of the descriptors to sum.
func sumOfWidths(descriptors []byte, sum int) int {
	for ; len(descriptors) >= descriptorSize && descriptors[0] != endOfFields; descriptors = descriptors[descriptorSize:] {
		sum += int(descriptors[16])
	}
	return sum
}

func (f *field) valueType() sdo.Type {
	switch {
	case f.code == 'C', f.code == 'M' && f.width == 10:
		return sdo.Text
	case f.isNumber() && f.decimals == 0, f.code == 'I' && f.width == 4:
		return sdo.Integer
	case f.isNumber(), f.code == 'B' && f.width == 8:
		return sdo.Real
	case f.code == 'L':
		return sdo.Boolean
	case f.code == 'D':
		return sdo.Date
	}
	return sdo.Binary
}

func (f *field) isNumber() bool { return f.code == 'N' || f.code == 'F' }

// declaredEncoding returns the encoding that the user, the .cpg, the language
// byte or the NLS settings name, in that order, or nil.
func declaredEncoding(dbf string, options format.ReadOptions, language byte) (encoding.Encoding, error) {
	if options.Encoding != "" {
		return nls.Charset(options.Encoding)
	}
	name, err := sideText(dbf, ".cpg")
	if name = cmp.Or(name, codePage(language), options.NLS.Conventions().Charset); name == "" || err != nil {
		return nil, err
	}
	charset, err := nls.Charset(name)
	if err != nil {
		return nil, fmt.Errorf("it declares the encoding %.40q, which is not known: name one with --encoding", name)
	}
	return charset, nil
}

// codePage returns the code page of a dBASE language driver, or "".
func codePage(language byte) string {
	for _, page := range [...]struct{ name, languages string }{
		{"1252", "\x03\x57\x58\x59"}, {"1250", "\xc8"}, {"1251", "\xc9"}, {"1253", "\xcb"}, {"1254", "\xca"},
		{"1255", "\x7d"}, {"1256", "\x7e"}, {"1257", "\xcc"}, {"874", "\x50\x7c"},
		{"932", "\x13\x7b"}, {"936", "\x4d\x7a"}, {"949", "\x4e\x79"}, {"950", "\x4f\x78"},
		{"437", "\x01\x09\x0b\x0d\x0f\x11\x15\x18\x19\x1b"}, {"850", "\x02\x0a\x0e\x10\x12\x14\x16\x1a\x1d\x25\x37"},
		{"852", "\x1f\x22\x23\x40\x64\x87"}, {"860", "\x24"}, {"863", "\x1c\x6c"}, {"865", "\x08\x17\x66"},
		{"866", "\x26\x65"}, {"737", "\x6a\x86"}, {"857", "\x6b\x88"}, {"861", "\x67"},
		{"macintosh", "\x04"}, {"x-mac-cyrillic", "\x96"},
	} {
		if bytes.IndexByte([]byte(page.languages), language) >= 0 {
			return page.name
		}
	}
	return ""
}

func (t *table) chunkRows() int { return min(chunks.Rows, chunks.Bytes/t.width) }

func (t *table) records(buffer []byte, first int64, n int) ([]byte, error) {
	return t.file.Bytes(buffer, t.start+first*int64(t.width), int64(n*t.width))
}

// survey reads what the header cannot be trusted on: that text with no declared
// encoding is UTF-8, and that numbers declared whole are whole and fit 64 bits.
func (t *table) survey(ctx context.Context) error {
	var doubtful []int
	for i, f := range t.fields {
		if f.Type == sdo.Text && t.encoding == nil || f.Type == sdo.Integer && f.isNumber() {
			doubtful = append(doubtful, i)
		}
	}
	if doubtful == nil {
		return nil
	}
	type finding struct {
		field int
		needs sdo.Type
	}
	rows, buffers := int64(t.chunkRows()), make([][]byte, parallel.Workers())
	return parallel.Ordered(ctx, parallel.Count(int((t.count+rows-1)/rows)), func(worker, task int, yield func(finding) error) (err error) {
		first := int64(task) * rows
		if buffers[worker], err = t.records(buffers[worker], first, int(min(rows, t.count-first))); err != nil {
			return err
		}
		for _, i := range doubtful {
			f, needs := &t.fields[i], sdo.Integer
			for at, records := 0, buffers[worker]; at < len(records); at += t.width {
				switch value := records[at+f.offset:][:f.width]; {
				case records[at] == deleted:
				case f.isNumber():
					needs = widenNumber(needs, trimNumber(value))
				case !utf8.Valid(value):
					return fmt.Errorf("record %d has %.40q, which is not UTF-8, and no .cpg names the encoding: name it with --encoding (windows-1252 is the commonest)",
						first+int64(at/t.width)+1, trimText(value))
				}
			}
			if needs != sdo.Integer {
				if err := yield(finding{i, needs}); err != nil {
					return err
				}
			}
		}
		return nil
	}, func(found finding) error {
		if f := &t.fields[found.field]; f.Type != sdo.Text {
			f.Type = found.needs
		}
		return nil
	})
}

// widenNumber returns the type that holds a value as well as those before it.
// Only text holds a whole number beyond 64 bits.
func widenNumber(so sdo.Type, value []byte) sdo.Type {
	if _, whole := wholeNumber(value); whole || len(value) == 0 || so == sdo.Text {
		return so
	}
	if len(value) > 18 && len(bytes.Trim(value, "-0123456789")) == 0 {
		return sdo.Text
	}
	if _, ok := realNumber(value); ok {
		return sdo.Real
	}
	return so
}

func wholeNumber(text []byte) (int64, bool) {
	var v int64
	for _, c := range text {
		if c-'0' > 9 || len(text) > 18 {
			v, err := strconv.ParseInt(string(text), 10, 64)
			return v, err == nil
		}
		v = 10*v + int64(c-'0')
	}
	return v, true
}

// realNumber reads a number, with the decimal comma that some writers use too.
func realNumber(text []byte) (float64, bool) {
	if point := bytes.IndexByte(text, '.'); point >= 0 && !bytes.ContainsAny(text[point:], "eE") {
		for len(text) > point+2 && text[len(text)-1] == '0' { // padding would force the slow parse
			text = text[:len(text)-1]
		}
	} else if comma := bytes.IndexByte(text, ','); comma >= 0 && point < 0 {
		text[comma] = '.'
	}
	return decimal.Parse(text)
}

func trimText(value []byte) []byte {
	if end := bytes.IndexByte(value, 0); end >= 0 {
		value = value[:end]
	}
	const spaces = 0x2020202020202020
	for len(value) >= 8 && le.Uint64(value[len(value)-8:]) == spaces {
		value = value[:len(value)-8]
	}
	for len(value) > 0 && value[len(value)-1] == ' ' {
		value = value[:len(value)-1]
	}
	return value
}

// trimNumber returns a value without padding. Asterisks are a null.
func trimNumber(value []byte) []byte {
	for len(value) > 0 && (value[0] == ' ' || value[0] == '*' || value[0] == 0) {
		value = value[1:]
	}
	return trimText(value)
}

// wholeCharacters drops the part of a UTF-8 character that text may end with.
func wholeCharacters(text []byte) []byte {
	for back := 1; back <= min(3, len(text)); back++ {
		if tail := text[len(text)-back:]; utf8.RuneStart(tail[0]) {
			if !utf8.FullRune(tail) {
				return text[:len(text)-back]
			}
			break
		}
	}
	return text
}

// append adds a record's values to the chunk.
func (t *table) append(chunk *format.Chunk, record []byte, text *chunks.Decoder) {
	for i := range t.fields {
		f, column := &t.fields[i], &chunk.Columns[i]
		value := record[f.offset:][:f.width]
		var err error
		switch {
		case f.Type == sdo.Binary:
			column.AppendBytes(value)
		case f.code == 'I':
			column.AppendInt(int64(int32(le.Uint32(value))))
		case f.code == 'B':
			column.AppendReal(chunks.Double(value))
		case f.code != 'C':
			if value = trimNumber(value); !appendValue(column, value) {
				err = fmt.Errorf("%q is not of type %s", value, f.Type)
			}
		default:
			if value = trimText(value); len(value) == 0 {
				column.AppendNull()
				continue
			}
			if text.IsUTF8() && len(value) >= f.width-1 {
				whole := wholeCharacters(value)
				t.cut.Raise(len(whole) < len(value))
				value = whole
			}
			start := len(column.Bytes)
			if column.Bytes, err = text.Append(column.Bytes, value); err == nil {
				column.EndValue()
				t.misnamed.Raise(t.isAssumed && len(column.Bytes)-start > len(value) && utf8.Valid(value))
			}
		}
		if err != nil {
			chunks.Fail(chunk, i, fmt.Errorf("column %q: %w", f.Name, err))
		}
	}
}

// appendValue adds a number, truth value or date, and reports whether it is one.
func appendValue(column *sdo.Column, value []byte) bool {
	switch {
	case len(value) == 0, column.Type == sdo.Boolean && value[0] == '?', column.Type == sdo.Date && len(bytes.TrimLeft(value, "0")) == 0:
		column.AppendNull()
	case column.Type == sdo.Text:
		if !utf8.Valid(value) {
			return false
		}
		column.AppendBytes(value)
	case column.Type == sdo.Real:
		v, ok := realNumber(value)
		if !ok {
			return false
		} else if math.IsNaN(v) {
			column.AppendNull()
		} else {
			column.AppendReal(v)
		}
	case column.Type == sdo.Boolean:
		truth := bytes.IndexByte([]byte("FTftNYny01"), value[0])
		if truth < 0 {
			return false
		}
		column.AppendInt(int64(truth % 2))
	default:
		v, ok := wholeNumber(value)
		if ok && column.Type == sdo.Date {
			day := time.Date(int(v/10000), time.Month(v/100%100), int(v%100), 0, 0, 0, 0, time.UTC)
			v, ok = sdo.Date.FromTime(day), len(value) == 8 && int64(day.Month()) == v/100%100
		}
		if !ok {
			return false
		}
		column.AppendInt(v)
	}
	return true
}
