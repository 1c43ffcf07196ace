package shapefile

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/output"
	"cartouche/internal/option"
	"cartouche/nls"
	"cartouche/sdo"
)

// What a .dbf can hold, in bytes, and how many columns ArcGIS reads.
const (
	maxName    = 10
	maxText    = 254
	maxColumns = 255
)

// tableWriter spools each value after a byte of length, and pads it at the end.
type tableWriter struct {
	columns  []column
	encoder  *encoding.Encoder // nil for UTF-8
	codePage string
	spool    *output.Spool
	rows     int64
	record   []byte
	text     []byte
}

type column struct {
	field
	place   int
	name    []byte // in the file
	blurred bool   // text was empty, or ended in a space or at a NUL
}

func newTableWriter(folder string, schema sdo.Schema, options format.WriteOptions) (_ *tableWriter, err error) {
	t := &tableWriter{codePage: "UTF-8"}
	if options.Encoding != "" {
		charset, err := nls.Charset(options.Encoding)
		if err != nil {
			return nil, err
		}
		if probe, _ := charset.NewEncoder().String("a"); probe != "a" {
			return nil, fmt.Errorf("a shapefile cannot hold %s text: use UTF-8", options.Encoding)
		}
		if charset != unicode.UTF8 {
			t.encoder, t.codePage = charset.NewEncoder(), codePageName(charset, options.Encoding)
		}
	}
	var names, asText []string
	taken := map[string]bool{}
	for _, place := range output.Attributes(schema) {
		c := column{field: field{Field: schema.Fields[place], code: 'C', width: 1}, place: place}
		switch c.Type {
		case sdo.Integer:
			c.code, c.width = 'N', 9
		case sdo.Real:
			c.code, c.width, c.decimals = 'N', 24, 15
		case sdo.Decimal:
			c.code = 'N'
		case sdo.Boolean:
			c.code = 'L'
		case sdo.Date:
			c.code, c.width = 'D', 8
		case sdo.Text:
		default:
			asText = append(asText, c.Name)
		}
		t.columns, names = append(t.columns, c), append(names, "")
	}
	for _, mayChange := range [...]bool{false, true} { // names that fit choose first
		for i := range t.columns {
			for c, n := &t.columns[i], 1; names[i] == ""; n++ {
				name, encoded, err := t.shortName(withoutSide(c.Name), n)
				if err != nil {
					return nil, fmt.Errorf("the column name %w", err)
				}
				if upper := strings.ToUpper(name); !taken[upper] && (mayChange || name == c.Name) {
					taken[upper], names[i], c.name = true, name, encoded
				} else if !mayChange {
					break
				}
			}
		}
	}
	output.Renamed(options.Notices, "a shapefile's column names have at most 10 bytes and ignore letter case",
		schema, names)
	output.Name(options.Notices,
		"a shapefile has no type for times, JSON, bytes or a second geometry, so these are written as text", asText)
	if len(t.columns) > maxColumns {
		options.Notifyf("some programs read only %d of the shapefile's %d columns", maxColumns, len(t.columns))
	}
	if len(t.columns) == 0 { // a .dbf needs a column
		t.columns = []column{{field: field{code: 'N', width: 9}, place: -1, name: []byte("FID")}}
	}
	t.spool, err = output.NewSpool(folder)
	return t, err
}

// codePageName returns the spelling of an encoding that other programs know in a .cpg.
func codePageName(charset encoding.Encoding, given string) string {
	for name := range strings.FieldsSeq("1250 1251 1252 1253 1254 1255 1256 1257 1258 874 932 936 949 950 437 850 852 866 " +
		"ISO-8859-1 ISO-8859-2 ISO-8859-5 ISO-8859-7 ISO-8859-9 ISO-8859-15") {
		if known, _ := nls.Charset(name); known == charset {
			return name
		}
	}
	return given
}

// shortName returns the nth choice of name for a column.
func (t *tableWriter) shortName(name string, n int) (string, []byte, error) {
	suffix := ""
	if n > 1 {
		suffix = "_" + strconv.Itoa(n)
	}
	name = cmp.Or(strings.TrimSpace(strings.ReplaceAll(name, "\x00", "")), "field")
	encoded, used, err := t.encode(nil, []byte(name), maxName-len(suffix))
	return name[:used] + suffix, append(encoded, suffix...), err
}

// encode appends as many whole characters of text as fit in limit bytes, and
// returns how many bytes of the text those are.
func (t *tableWriter) encode(dst, text []byte, limit int) (_ []byte, used int, err error) {
	if t.encoder == nil {
		if len(text) > limit {
			text = wholeCharacters(text[:limit])
		}
		return append(dst, text...), len(text), nil
	}
	start := len(dst)
	dst = append(dst, make([]byte, limit)...)
	t.encoder.Reset()
	written, used, err := t.encoder.Transform(dst[start:], text, true)
	if err != nil && err != transform.ErrShortDst {
		character, _ := utf8.DecodeRune(text[used:])
		return nil, 0, fmt.Errorf("%.40q has %q, which encoding %s lacks: use UTF-8", text, character, t.codePage)
	}
	return dst[:start+written], used, nil
}

func (t *tableWriter) write(rows *sdo.Batch) (err error) {
	for row := range rows.Len() {
		record := append(t.record[:0], 0, 0, 0, 0)
		for i := range t.columns {
			c, start := &t.columns[i], len(record)+1
			record = append(record, 0)
			if c.place < 0 {
				record = strconv.AppendInt(record, t.rows, 10)
			} else if record, err = t.appendValue(record, c, &rows.Columns[c.place], row); err != nil {
				return fmt.Errorf("row %d, column %q: %w", t.rows+1, c.Name, err)
			}
			record[start-1], c.width = byte(len(record)-start), max(c.width, len(record)-start)
		}
		le.PutUint32(record, uint32(len(record)-4))
		if _, err := t.spool.Write(record); err != nil {
			return err
		}
		t.record = record
		t.rows++
	}
	return nil
}

func (t *tableWriter) appendValue(dst []byte, c *column, values *sdo.Column, row int) ([]byte, error) {
	switch {
	case values.IsNull(row):
		return dst, nil
	case c.Type == sdo.Decimal:
		value := values.BytesAt(row)
		if !sdo.IsFiniteDecimal(value) || len(value) >= maxText {
			return nil, option.Errorf("a shapefile cannot hold the number %.40s: make the column text with --fields", value)
		}
		_, _, fraction := sdo.SplitDecimal(value)
		c.decimals = max(c.decimals, len(fraction))
		if c.isFloat() { // it would read back rounded
			c.decimals++
		}
		c.width = max(c.width, c.decimals+2)
		return append(dst, value...), nil
	case c.code == 'N':
		return values.AppendText(dst, row), nil
	case c.code == 'L':
		return append(dst, "FT"[min(uint64(values.Ints[row]), 1)]), nil
	case c.code == 'D':
		if sdo.IsEndless(values.Ints[row]) {
			return nil, option.Errorf("a shapefile cannot hold an infinite date: make the column text with --fields")
		}
		day := sdo.Date.Time(values.Ints[row])
		if day.Year() < 0 || day.Year() > 9999 {
			return nil, fmt.Errorf("a shapefile cannot hold the year %d", day.Year())
		}
		return day.AppendFormat(dst, "20060102"), nil
	}
	t.text = values.AppendText(t.text[:0], row)
	c.blurred = c.blurred || len(t.text) == 0 || len(trimText(t.text)) < len(t.text)
	dst, used, err := t.encode(dst, t.text, maxText)
	if err == nil && used < len(t.text) {
		err = option.Errorf("a shapefile's text has at most %d bytes, and this is longer: write a GeoPackage (.gpkg), or leave the column out "+
			"or shorten it with --fields, as in substr(%s, 1, 60)", maxText, c.Name)
	}
	return dst, err
}

func (t *tableWriter) report(notices format.Notices) {
	var blurred, wide []string
	for _, c := range t.columns {
		if c.blurred {
			blurred = append(blurred, c.Name)
		}
		if c.Type == sdo.Integer && c.width > 18 || c.Type == sdo.Decimal && c.width > 16 {
			wide = append(wide, c.Name)
		}
	}
	output.Name(notices, "a shapefile pads text with spaces, so trailing spaces are lost and empty text becomes null in",
		blurred)
	output.Name(notices, "other programs may round a shapefile's longest numbers, as in", wide)
}

// finish writes the .dbf.
func (t *tableWriter) finish(file io.Writer) error {
	const version, endOfFile = 3, 0x1a
	now := time.Now()
	header := make([]byte, descriptorSize)
	width := 1
	for _, c := range t.columns {
		var descriptor [descriptorSize]byte
		copy(descriptor[:], c.name)
		descriptor[11], descriptor[16], descriptor[17] = c.code, byte(c.width), byte(c.decimals)
		header, width = append(header, descriptor[:]...), width+c.width
	}
	header = append(header, endOfFields)
	if max(width, len(header)) > math.MaxUint16 {
		return fmt.Errorf(
			"a shapefile's record holds at most %d bytes, and these columns need %d: "+
				"write fewer, or a GeoPackage (.gpkg)", math.MaxUint16, width)
	}
	if int64(len(header))+t.rows*int64(width) > maxFileBytes {
		return errTooLarge
	}
	copy(header, []byte{version, byte(now.Year() - 1900), byte(now.Month()), byte(now.Day())})
	le.PutUint32(header[4:], uint32(t.rows))
	le.PutUint16(header[8:], uint16(len(header)))
	le.PutUint16(header[10:], uint16(width))
	in, err := t.spool.Rewind()
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<18)
	out.Write(header) // errors stay in the buffer until Flush
	blank, record := bytes.Repeat([]byte{' '}, width), make([]byte, width)
	for range t.rows {
		if t.record, err = chunks.ReadSized(in, t.record[:0]); err != nil {
			return err
		}
		copy(record, blank)
		values, at := t.record, 1
		for i := range t.columns {
			c, value := &t.columns[i], values[1:1+int(values[0])]
			values = values[1+len(value):]
			if c.code == 'N' {
				copy(record[at+c.width-len(value):], value)
			} else {
				copy(record[at:], value)
				if len(value) == 0 && c.code != 'C' { // the nulls that GDAL knows
					copy(record[at:at+c.width], "?00000000"[min(c.width-1, 1):])
				}
			}
			at += c.width
		}
		out.Write(record)
	}
	out.WriteByte(endOfFile)
	return out.Flush()
}

// withoutSide returns a join's left.name as name, and its right.name as right_name. Other programs take no dot
// in a name, and the prefix would use up most of the ten bytes.
func withoutSide(name string) string {
	if rest, ok := strings.CutPrefix(name, "right."); ok {
		return "right_" + rest
	}
	if name == "left."+sdo.GIDField { // which repeats, and would be read back as the features' ids
		return "left_" + sdo.GIDField
	}
	return strings.TrimPrefix(name, "left.")
}
