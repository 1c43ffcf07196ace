package shapefile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"cartouche/format"
	"cartouche/format/internal/cell"
	"cartouche/format/internal/chunks"
	"cartouche/internal/option"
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
	// holds is the type of the values. Type is that too, or else the user asks for text.
	holds sdo.Type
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
	// mayBeZero says that the writer marks a live record with a zero byte, not a space.
	mayBeZero bool
	odd       oddValues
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
	for i := range t.fields {
		f := &t.fields[i]
		f.holds = f.Type
		if f.isSpelled() && chunks.WantsText(options, f.Name) {
			f.Type = sdo.Text
		}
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
	if first, err := t.records(nil, 0, 1); err == nil {
		t.mayBeZero = first[0] == 0 && !isZeros(first)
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
		name = bytes.TrimRight(name, " ")
		if t.encoding != nil && text.IsUTF8() {
			name = wholeCharacters(name)
		}
		if name, err = text.Append(nil, name); err != nil {
			return fmt.Errorf("the column name %w", err)
		}
		f.Name, f.Type = string(name), f.valueType()
		if f.code == 'M' {
			options.Notifyf("column %q is a dBASE memo: it is read as block numbers, without the text in the memo file",
				f.Name)
		}
		offset += f.width
		if offset > t.width {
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

// isSpelled reports whether the values are numbers, dates or truth values in ASCII.
func (f *field) isSpelled() bool { return f.isNumber() || f.code == 'D' || f.code == 'L' }

// isFloat reports whether a numeric field has the layout that GDAL or ArcGIS gives floats.
func (f *field) isFloat() bool { return f.decimals == 15 || f.decimals == 11 }

func isZeros(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }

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
		return nil, option.Errorf("it declares the encoding %.40q, which is not known: name one with --encoding", name)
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

func (t *table) attributes() (fields []sdo.Field) {
	for _, f := range t.fields {
		fields = append(fields, f.Field)
	}
	return fields
}

func (t *table) chunkRows() int { return min(chunks.Rows, chunks.Bytes/t.width) }

func (t *table) records(buffer []byte, first int64, n int) ([]byte, error) {
	return t.file.Bytes(buffer, t.start+first*int64(t.width), int64(n*t.width))
}

// survey reads what the header cannot be trusted on: that text with no declared
// encoding is UTF-8, that numbers declared whole are whole and fit 64 bits, and that
// others fit a float.
func (t *table) survey(ctx context.Context) error {
	var doubtful []int
	for i, f := range t.fields {
		if f.Type == sdo.Text && t.encoding == nil || f.isNumber() && (f.decimals == 0 || f.width > 16 && !f.isFloat()) {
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
					return option.Errorf("record %d has %.40q, which is not UTF-8, and no .cpg names the encoding: "+
						"name it with --encoding (windows-1252 is the commonest)",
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
		if f := &t.fields[found.field]; f.Type != sdo.Decimal {
			f.Type = found.needs
		}
		return nil
	})
}

// widenNumber returns the type that holds a value as well as those before it.
func widenNumber(so sdo.Type, value []byte) sdo.Type {
	if _, whole := wholeNumber(value); whole || len(value) == 0 || so == sdo.Decimal {
		return so
	}
	if _, ok := realNumber(value); !ok {
		return so
	}
	if !bytes.Contains(value, []byte(".")) && !bytes.ContainsAny(value, "eEnN") || (cell.Style{}).Rounds(value) {
		return sdo.Decimal
	}
	return sdo.Real
}
