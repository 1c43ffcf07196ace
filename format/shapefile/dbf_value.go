package shapefile

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/internal/decimal"
	"cartouche/sdo"
)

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

// oddValues counts, for each column, the values that are not of its type.
type oddValues struct {
	sync.Mutex
	byField map[int]*oddValue
	told    bool
}

type oddValue struct {
	count, record int64 // of the first
	text          string
}

func (o *oddValues) add(field int, record int64, text []byte) {
	o.Lock()
	defer o.Unlock()
	if o.byField == nil {
		o.byField = map[int]*oddValue{}
	}
	if o.byField[field] == nil {
		o.byField[field] = &oddValue{record: math.MaxInt64}
	}
	odd := o.byField[field]
	odd.count++
	if record < odd.record {
		odd.record, odd.text = record, string(text)
	}
}

// notify gives the notices that are due after a chunk, or after the last.
func (t *table) notify(notices format.Notices, atEnd bool) {
	t.cut.Give(notices,
		"some text was cut in the middle of a character when the .dbf was written; the part of a character was dropped")
	t.misnamed.Give(notices, "the .dbf declares windows-1252 and is read so, but some text is valid UTF-8: "+
		"if accents look wrong, use --encoding UTF-8")
	if !atEnd || t.odd.told {
		return
	}
	t.odd.told = true
	for i, f := range t.fields {
		if odd := t.odd.byField[i]; odd != nil {
			notices.Notifyf("column %q: values that are not of type %s are read as null (%d in all, first %.40q in record %d); "+
				"--type %[1]s=text keeps them", f.Name, f.Type, odd.count, odd.text, odd.record)
		}
	}
}

// add adds a record's values and its place to the chunk, unless the record is deleted.
func (t *table) add(chunk *format.Chunk, record []byte, place int64, text *chunks.Decoder) (added bool, err error) {
	if record[0] == deleted {
		return false, nil
	} else if record[0] == 0 && !t.mayBeZero && isZeros(record) {
		return false, zeroed(".dbf", place)
	}
	chunk.Places = append(chunk.Places, place)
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
			chunks.AppendReal(column, chunks.Double(value))
		case f.Type != f.holds:
			appendAsText(column, f.holds, trimNumber(value))
		case f.code != 'C':
			if value = trimNumber(value); !appendValue(column, value) {
				column.AppendNull()
				t.odd.add(i, place, value)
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
	return true, nil
}

// appendAsText spells a value of a type as every result does, and keeps any other as it is.
func appendAsText(column *sdo.Column, holds sdo.Type, value []byte) {
	switch parsed := (sdo.Column{Type: holds}); {
	case !appendValue(&parsed, value):
		column.AppendString(strings.ToValidUTF8(string(value), "\ufffd"))
	case parsed.IsNull(0):
		column.AppendNull()
	default:
		column.Bytes = parsed.AppendText(column.Bytes, 0)
		column.EndValue()
	}
}

// appendValue adds a number, truth value or date, and reports whether it is one.
func appendValue(column *sdo.Column, value []byte) bool {
	switch {
	case len(value) == 0, column.Type == sdo.Boolean && value[0] == '?',
		column.Type == sdo.Date && len(bytes.TrimLeft(value, "0")) == 0:
		column.AppendNull()
	case column.Type == sdo.Text:
		if !utf8.Valid(value) {
			return false
		}
		column.AppendBytes(value)
	case column.Type == sdo.Decimal:
		return column.AppendDecimal(bytes.Replace(value, []byte(","), []byte("."), 1))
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
