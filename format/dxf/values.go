package dxf

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"cartouche/format/internal/tagged"
	"cartouche/internal/decimal"
	"cartouche/sdo"
)

// record writes what the pen holds, with the values of e and of the entity of
// model space that it is, or is within. columnsOf must know of every value.
func (d *drawing) record(e, top entity) {
	d.set(tagged.Standard, "entity", e[0].text, false)
	d.set(tagged.Standard, "handle", bytes.TrimSpace(top.text(5)), false)
	d.set(tagged.Standard, "linetype", bytes.TrimSpace(e.text(6)), false)
	d.setNumber("color", e, 62, sdo.Integer)
	if rgb, ok := trueColor(e); ok {
		d.set(tagged.Standard, "true_color", fmt.Appendf(nil, "#%06X", rgb), false)
	}
	if top.is("INSERT") {
		d.set(tagged.Standard, "block", bytes.TrimSpace(top.text(codeName)), false)
	}
	if isText(e) {
		text, formatted := textOf(e)
		d.set(tagged.Standard, "text", text, formatted)
		d.setNumber("height", e, 40, sdo.Real)
	}
	if isMultileader(e) {
		d.set(tagged.Standard, "text", leaderText(e), true)
	}
	if isText(e) || e.is("INSERT") {
		d.setNumber("rotation", e, 50, sdo.Real)
	}
	for _, attribute := range e.children("ATTRIB") {
		text, formatted := textOf(attribute)
		d.set(tagged.User, string(d.decode(bytes.TrimSpace(attribute.text(codeName)), false)), text, formatted)
	}
	if data := d.extendedData(top); data != nil {
		d.table.Set(tagged.Standard, append(d.key[:0], "xdata"...), data, sdo.JSON)
	}
	if !d.skimming {
		d.pen.end()
	}
	if d.err == nil {
		d.err = d.table.End(&d.pen.Geometry, d.pen.problem, top[0].line, float64(d.aheadAt)/float64(d.file.Size))
	}
}

// columnsOf says which values record finds in an entity of model space. Plain
// entities with the same answer give the same columns and types, and no notice.
func columnsOf(e entity) (columns uint16, plain bool) {
	for i, code := range [...]int{1, 5, 6} {
		if len(e.text(code)) > 0 {
			columns |= 1 << i
		}
	}
	for i, code := range [...]int{40, 50, 62} {
		if t := e.find(code); t != nil {
			columns |= 8 << i
			if !(math.Abs(t.number) < 1e9) || code == 62 && t.number != math.Trunc(t.number) {
				return 0, false
			}
		}
	}
	if isText(e) {
		columns |= 64
	}
	if _, ok := trueColor(e); ok {
		columns |= 128
	}
	return columns, isDrawn(e) && !isMultileader(e) && !slices.ContainsFunc(e, func(t tag) bool {
		return t.code == 3 || t.code == codeApplication || t.code == 0 && string(t.text) == "ATTRIB"
	})
}

// textOf returns the text of a TEXT, an MTEXT or an attribute, and whether it has formatting codes.
func textOf(e entity) (text []byte, formatted bool) {
	const codeEmbedded = 101 // an MTEXT follows, within an attribute of several lines
	e = e[:1+len(upTo(e[1:], 0))]
	if own := upTo(e, codeEmbedded); e.is("MTEXT") {
		e = own
	} else if len(own) < len(e) {
		e = e[len(own):]
	} else {
		return e.text(1), false
	}
	for _, t := range e {
		if t.code == 3 { // a long text's first parts
			text = append(text, t.text...)
		}
	}
	return append(text, e.text(1)...), true
}

func trueColor(e entity) (rgb int64, ok bool) {
	text := e.text(420)
	if text == nil {
		return 0, false
	}
	rgb, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64)
	return rgb & 0xffffff, err == nil
}

// extendedData returns as JSON the values that applications have attached to an entity,
// in a list for each, or nil. AutoCAD's own are only settings.
func (d *drawing) extendedData(e entity) []byte {
	const codeBrace, firstNumber = 1002, 1010
	var all map[string][]any
	for _, tags := range split(upTo(e[1:], 0), codeApplication) {
		name := string(d.decode(bytes.TrimSpace(tags[0].text), false))
		if strings.HasPrefix(name, "ACAD") || strings.HasPrefix(name, "AcCm") || strings.HasPrefix(name, "AcDb") {
			continue
		}
		if all == nil {
			all = map[string][]any{}
		}
		for _, t := range tags[1:] {
			v, ok := decimal.Parse(bytes.TrimSpace(t.text))
			if t.code >= firstNumber && ok && v-v == 0 {
				all[name] = append(all[name], v)
			} else if t.code >= 1000 && t.code != codeBrace {
				all[name] = append(all[name], string(d.decode(t.text, false)))
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	text, _ := json.Marshal(all) // strings and finite numbers always marshal
	return text
}

func (d *drawing) decode(raw []byte, formatted bool) []byte {
	var err error
	if d.value, err = d.text.Append(d.value[:0], raw); err != nil {
		d.fail("%v", err)
	}
	return plainText(d.value, formatted)
}

func (d *drawing) set(origin tagged.Origin, name string, raw []byte, formatted bool) {
	d.key = append(d.key[:0], name...)
	if len(raw) > 0 {
		d.table.Set(origin, d.key, d.decode(raw, formatted), sdo.Text)
	}
}

func (d *drawing) setNumber(name string, e entity, code int, kind sdo.Type) {
	if t := e.find(code); t != nil {
		d.key, d.value = append(d.key[:0], name...), decimal.Append(d.value[:0], t.number)
		d.table.Set(tagged.Standard, d.key, d.value, kind)
	}
}

// upper changes ASCII letters in place. The names of blocks ignore their case.
func upper(name []byte) []byte {
	for i, c := range name {
		if c >= 'a' && c <= 'z' {
			name[i] -= 'a' - 'A'
		}
	}
	return name
}

// plainText resolves the escapes in a text and, if it is formatted, drops the codes.
func plainText(text []byte, formatted bool) []byte {
	if !bytes.ContainsAny(text, `\%{}`) {
		return text
	}
	var plain []byte
	for len(text) > 0 {
		used, head := 1, string(text[:min(3, len(text))])
		switch code, err := strconv.ParseUint(string(text[min(3, len(text)):min(7, len(text))]), 16, 16); {
		case head == `\U+` && err == nil && len(text) >= 7:
			plain, used = append(plain, string(rune(code))...), 7
		case len(head) == 3 && head[:2] == "%%" && strings.IndexByte("dDcCpP%%uUoO", head[2]) >= 0:
			plain, used = append(plain,
				[...]string{"°", "⌀", "±", "%", "", ""}[strings.IndexByte("dDcCpP%%uUoO", head[2])/2]...), 3
		case !formatted || head[0] != '\\' && head[0] != '{' && head[0] != '}':
			plain = append(plain, head[0])
		case head[0] != '\\' || len(head) == 1:
		case strings.IndexByte("ACcFfHpQSTW", head[1]) >= 0: // a setting, or stacked text, up to a semicolon
			setting, rest, _ := bytes.Cut(text[2:], []byte{';'})
			used = len(text) - len(rest)
			if head[1] == 'S' {
				plain = append(plain, strings.NewReplacer("^", "/", "#", "/").Replace(string(setting))...)
			}
		case head[1] == 'P':
			plain, used = append(plain, '\n'), 2
		case head[1] == '~':
			plain, used = append(plain, ' '), 2
		case strings.IndexByte("LlOoKk", head[1]) >= 0:
			used = 2
		default:
			plain, used = append(plain, head[1]), 2
		}
		text = text[used:]
	}
	return plain
}
