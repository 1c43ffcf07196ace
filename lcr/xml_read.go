package lcr

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"cartouche/internal/numeric"
	"cartouche/nls"
	"cartouche/sdo"
)

// xmlRecord is a ROW_LCR or a DDL_LCR.
type xmlRecord struct {
	XMLName     xml.Name
	Command     string      `xml:"command_type"`
	Statement   string      `xml:"ddl_text"`
	Object      string      `xml:"object_name"`
	Tag         string      `xml:"tag"`
	Transaction string      `xml:"transaction_id"`
	SCN         string      `xml:"scn"`
	Old         []xmlColumn `xml:"old_values>old_value"`
	New         []xmlColumn `xml:"new_values>new_value"`
	Extras      []struct {
		Name  string  `xml:"attribute_name"`
		Value xmlData `xml:"attribute_value"`
	} `xml:"extra_attribute_values>extra_attribute_value"`

	locale *nls.Locale
}

type xmlColumn struct {
	Name string  `xml:"column_name"`
	Data xmlData `xml:"data"`
}

type xmlData struct {
	Typed struct {
		XMLName xml.Name
		Nil     bool   `xml:"nil,attr"`
		Text    string `xml:",chardata"`
		Value   string `xml:"value"`
		Format  string `xml:"format"`
	} `xml:",any"`
}

// maxColumns is above what either database allows in a table.
const maxColumns = 4096

// ParseXML reads a ROW_LCR or a DDL_LCR, ours or Oracle's. Dates with no format
// model are read by the locale, which may be nil.
//
// Columns match the schema's in any letter case. With a nil schema the record gets
// the one that it names or else the one that its values suggest, where a column
// such as SHAPE or GEOMETRY is the geometry. A column that an update's new values
// leave out keeps its old one, and any other that is left out is null.
func ParseXML(text []byte, schema *sdo.Schema, locale *nls.Locale) (Record, error) {
	in := xmlRecord{locale: cmp.Or(locale, nls.Default())}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&in)
	if err == nil {
		err = expectEnd(decoder)
	}
	var r Record
	if err == nil {
		r, err = in.record(schema)
	}
	if err != nil {
		return Record{}, fmt.Errorf("reading an LCR: %w", err)
	}
	return r, nil
}

// expectEnd refuses an element after the first, which would otherwise be lost.
func expectEnd(decoder *xml.Decoder) error {
	for {
		token, err := decoder.Token()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		} else if next, ok := token.(xml.StartElement); ok {
			return fmt.Errorf("<%.40s> follows it, and a payload is one LCR", next.Name.Local)
		}
	}
}

func (in *xmlRecord) record(schema *sdo.Schema) (r Record, err error) {
	isRow := in.XMLName.Local == "ROW_LCR"
	if in.XMLName.Space != Namespace || !isRow && in.XMLName.Local != "DDL_LCR" {
		return r, fmt.Errorf("expected ROW_LCR or DDL_LCR in the namespace %s", Namespace)
	}
	if len(in.Old) > maxColumns || len(in.New) > maxColumns {
		return r, fmt.Errorf("it has more than %d columns", maxColumns)
	}
	r.Layer = in.Object
	r.Transaction, _ = strconv.ParseInt(strings.TrimSpace(in.Transaction), 10, 64) // Oracle's own are like 3.14.159
	if r.SCN, err = strconv.ParseInt(cmp.Or(strings.TrimSpace(in.SCN), "0"), 10, 64); err != nil {
		return r, fmt.Errorf("the scn %.40q is not a whole number", in.SCN)
	}
	if r.Tag, err = hex.DecodeString(strings.TrimSpace(in.Tag)); err != nil {
		return r, errors.New("the tag is not hexadecimal")
	}
	var system, fields, operation string
	for _, extra := range in.Extras {
		if extra.Name == "commit_time" {
			r.Time, err = in.time(&extra.Value)
			r.Time = r.Time.UTC()
		} else if target := map[string]*string{"origin": &r.Origin, "crs": &system, "fields": &fields,
			"operation": &operation,
			"column":    &r.Column, "from": &r.From, "layer": &r.Layer}[extra.Name]; target != nil {
			*target, err = extra.Value.text()
		}
		if err != nil {
			return r, fmt.Errorf("attribute %s: %w", extra.Name, err)
		}
	}
	if r.Layer == "" {
		return r, errors.New("it has no object_name")
	}
	r.Schema = schema
	if fields != "" && (schema == nil || !isRow) {
		r.Schema = &sdo.Schema{CRS: system}
		if err := json.Unmarshal([]byte(fields), &r.Schema.Fields); err != nil {
			return r, fmt.Errorf("attribute fields: %w", err)
		}
	} else if schema == nil {
		r.Schema = &sdo.Schema{CRS: system, Fields: in.suggestFields()}
	}
	if err := checkSchema(r.Schema); err != nil {
		return r, err
	}
	switch {
	case isRow:
		err = in.readRows(&r)
	case operation == "":
		r.Operation, r.Column, r.From = in.nearestOperation()
	case r.Operation.UnmarshalText([]byte(operation)) != nil || r.Operation.OnFeature():
		err = fmt.Errorf("%.40q is not an operation on a layer", operation)
	}
	return r, err
}

// nearestOperation reads another program's DDL. What it does not know is Bulk:
// the layer has changed in some way.
func (in *xmlRecord) nearestOperation() (o Operation, column, from string) {
	words := strings.FieldsFunc(in.Statement, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"();`, r) })
	if len(words) > 4 && strings.EqualFold(words[4], "COLUMN") {
		words = slices.Delete(words, 4, 5)
	}
	words = append(words, make([]string, 7)...)
	command, verb := strings.ToUpper(strings.TrimSpace(in.Command)), strings.ToUpper(words[3])
	switch altering := command == "ALTER TABLE" && !strings.EqualFold(words[4], "CONSTRAINT"); {
	case command == "CREATE TABLE":
		return Create, "", ""
	case command == "TRUNCATE TABLE":
		return Replace, "", ""
	case command == "DROP TABLE":
		return Drop, "", ""
	case command == "RENAME":
		return Rename, "", words[1]
	case altering && verb == "ADD":
		return AddColumn, words[4], ""
	case altering && verb == "DROP":
		return DropColumn, words[4], ""
	case altering && verb == "RENAME" && strings.EqualFold(words[5], "TO"):
		return RenameColumn, words[6], words[4]
	}
	return Bulk, "", ""
}

func place(fields []sdo.Field, name string) int {
	return sdo.Schema{Fields: fields}.IndexFold(name)
}

func (in *xmlRecord) suggestFields() []sdo.Field {
	fields := []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}}
	for _, c := range slices.Concat(in.Old, in.New) {
		if at, t := place(fields, c.Name), c.Data.suggestType(); at < 0 {
			fields = append(fields, sdo.Field{Name: c.Name, Type: t})
		} else if at > 0 && fields[at].Type.IsNumber() && t.IsNumber() {
			fields[at].Type = max(fields[at].Type, t)
		}
	}
	for _, name := range [...]string{sdo.GeometryField, "shape", "geom", "the_geom", "sdo_geometry"} {
		if at := place(fields, name); at >= 0 && (fields[at].Type == sdo.Text || fields[at].Type == sdo.Binary) {
			shape := sdo.Field{Name: fields[at].Name, Type: sdo.Shape}
			if !slices.ContainsFunc(slices.Concat(in.Old, in.New), func(c xmlColumn) bool {
				return strings.EqualFold(c.Name, name) && in.add(&sdo.Column{Type: sdo.Shape}, &c.Data) != nil
			}) {
				return append(slices.Delete(fields, at, at+1), shape)
			}
		}
	}
	return fields
}

func (d *xmlData) suggestType() sdo.Type {
	switch d.Typed.XMLName.Local {
	case "number":
		if d.Typed.Nil {
			return sdo.Integer
		}
		return numeric.TypeOf([]byte(strings.TrimSpace(d.Typed.Text)))
	case "raw":
		return sdo.Binary
	case "date", "timestamp": // Oracle's DATE has a time of day
		return sdo.Timestamp
	case "timestamp_tz", "timestamp_ltz":
		return sdo.Instant
	}
	return sdo.Text
}

func (in *xmlRecord) readRows(r *Record) error {
	if r.Operation.UnmarshalText([]byte(strings.ToLower(strings.TrimSpace(in.Command)))) != nil ||
		!r.Operation.OnFeature() {
		return fmt.Errorf("the command of a ROW_LCR is INSERT, UPDATE or DELETE, not %.40q", in.Command)
	}
	fields := r.Schema.Fields
	rows, values := sdo.NewBatch(fields), make([]*xmlData, len(fields))
	for side, columns := range [...][]xmlColumn{in.Old, in.New} {
		if len(columns) == 0 {
			continue
		}
		for i, c := range columns {
			at := i // a name that XML cannot hold is known by its place
			if i >= len(fields) || fitsXML([]byte(fields[i].Name)) {
				at = place(fields, c.Name)
			}
			if at < 0 {
				return fmt.Errorf("layer %s has no column %.80q", r.Layer, c.Name)
			}
			values[at] = &columns[i].Data
		}
		for i, value := range values {
			if err := in.add(&rows.Columns[i], value); err != nil {
				return fmt.Errorf("column %s: %w", fields[i].Name, err)
			}
		}
		*[...]*Row{&r.Old, &r.New}[side], r.GID = Last(rows), rows.Columns[0].Ints[0]
	}
	return r.checkRows()
}

func (in *xmlRecord) add(c *sdo.Column, d *xmlData) error {
	if d == nil || d.Typed.Nil {
		c.AppendNull()
		return nil
	}
	element := d.Typed.XMLName.Local
	if element == "" {
		return errors.New("its data has no element, such as varchar2")
	}
	if element == "date" || strings.HasPrefix(element, "timestamp") {
		if spellings[c.Type].model == "" {
			return fmt.Errorf("a %s is not of type %s", element, c.Type)
		}
		at, err := in.time(d)
		c.AppendInt(c.Type.FromTime(at))
		return err
	}
	text, err := d.text()
	switch {
	case err != nil:
	case c.Type == sdo.Text || c.Type == sdo.JSON || c.Type == sdo.Binary:
		c.AppendString(text)
	case c.Type.IsGeometry() && element == "raw":
		var g sdo.Geometry
		_, err = g.ReadWKB([]byte(text))
		c.AppendGeometry(&g)
	case c.Type == sdo.Real && text == "NaN":
		c.AppendReal(math.NaN())
	default:
		err = c.AppendParsed(strings.TrimSpace(text))
	}
	return err
}

func (d *xmlData) text() (string, error) {
	if d.Typed.XMLName.Local != "raw" {
		return d.Typed.Text, nil
	}
	data, err := hex.DecodeString(strings.TrimSpace(d.Typed.Text))
	if err != nil {
		return "", errors.New("raw is not hexadecimal")
	}
	return string(data), nil
}

func (in *xmlRecord) time(d *xmlData) (time.Time, error) {
	text, model := strings.TrimSpace(d.Typed.Value), strings.TrimSpace(d.Typed.Format)
	switch element := d.Typed.XMLName.Local; {
	case model == "" && element == "timestamp_tz":
		model = in.locale.Get("NLS_TIMESTAMP_TZ_FORMAT")
	case model == "" && element != "date":
		model = in.locale.Get("NLS_TIMESTAMP_FORMAT")
	}
	for _, own := range spellings { // which are Gregorian whatever the locale's calendar
		if at, err := time.Parse(own.layout, text); err == nil && model != "" && model == own.model {
			return at, nil
		}
	}
	return in.locale.ToDate(text, model)
}
