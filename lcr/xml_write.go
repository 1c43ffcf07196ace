package lcr

import (
	"bytes"
	"encoding/hex"
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"cartouche/sdo"
)

// Namespace is that of Oracle's ROW_LCR and DDL_LCR.
const Namespace = "http://xmlns.oracle.com/streams/schemas/lcr"

// owner stands for the database and the schema, which an LCR must name.
const owner = "CARTOUCHE"

// AppendXML appends a record as a ROW_LCR or a DDL_LCR on one line, with no line end.
//
// A geometry is WKT in varchar2, and a boolean the number 0 or 1. Text that XML
// cannot hold is its bytes in raw, and a time that Oracle cannot hold is in varchar2.
// What Oracle has no element for is in extra
// attributes, from which ParseXML restores the record: commit_time, origin, crs,
// fields, and for a DDL_LCR operation, column and from.
func (e *Encoder) AppendXML(dst []byte, r *Record) []byte {
	e.use(r.Schema)
	w, root := xmlWriter{bytes.NewBuffer(dst)}, "DDL_LCR"
	if r.Operation.OnFeature() {
		root = "ROW_LCR"
	}
	w.strings("<", root, ` xmlns="`, Namespace, `">`)
	w.leaf("source_database_name", owner)
	if r.Operation.OnFeature() {
		w.leaf("command_type", [...]string{"INSERT", "UPDATE", "DELETE"}[r.Operation])
	} else {
		command, text := r.ddl()
		w.leaf("command_type", command)
		w.leaf("current_schema", owner)
		w.leaf("ddl_text", text)
		w.leaf("object_type", "TABLE")
	}
	w.leaf("object_owner", owner)
	w.leaf("object_name", r.Layer)
	if len(r.Tag) > 0 {
		w.leaf("tag", hex.EncodeToString(r.Tag))
	}
	if r.Transaction != 0 {
		w.leaf("transaction_id", strconv.FormatInt(r.Transaction, 10))
	}
	w.leaf("scn", strconv.FormatInt(r.SCN, 10))
	w.row("old_value", r.Old, r.Schema)
	w.row("new_value", r.New, r.Schema)

	w.strings("<extra_attribute_values>")
	if !r.Time.IsZero() {
		w.attribute("commit_time", func() { w.time(sdo.Instant, r.Time.UTC()) })
	}
	extras := [...][2]string{{"origin", r.Origin}, {"crs", r.Schema.CRS}, {"fields", string(e.fields)},
		{"column", r.Column}, {"from", r.From}, {"operation"}, {"layer"}}
	if !r.Operation.OnFeature() {
		extras[5][1] = r.Operation.String()
	}
	if !fitsXML([]byte(r.Layer)) {
		extras[6][1] = r.Layer
	}
	for _, extra := range extras {
		if extra[1] != "" {
			w.attribute(extra[0], func() { w.text([]byte(extra[1])) })
		}
	}
	w.strings("</extra_attribute_values></", root, ">")
	return w.Bytes()
}

type xmlWriter struct{ *bytes.Buffer }

func (w xmlWriter) strings(texts ...string) {
	for _, text := range texts {
		w.WriteString(text)
	}
}

func (w xmlWriter) leaf(name, text string) {
	w.strings("<", name, ">")
	_ = xml.EscapeText(w, []byte(text)) // a buffer never fails
	w.strings("</", name, ">")
}

func (w xmlWriter) attribute(name string, value func()) {
	w.strings("<extra_attribute_value><attribute_name>", name, "</attribute_name><attribute_value>")
	value()
	w.strings("</attribute_value></extra_attribute_value>")
}

func (w xmlWriter) row(element string, row Row, schema *sdo.Schema) {
	if !row.Exists() {
		return
	}
	w.strings("<", element, "s>")
	for i, field := range schema.Fields {
		w.strings("<", element, ">")
		w.leaf("column_name", field.Name)
		w.strings("<data>")
		w.value(&row.Batch.Columns[i], row.At)
		w.strings("</data></", element, ">")
	}
	w.strings("</", element, "s>")
}

// spellings has, for each type, its element, its type in DDL, and for a time
// Oracle's format model and Go's.
var spellings = [...]struct{ element, sql, model, layout string }{
	sdo.Text:      {element: "varchar2", sql: "VARCHAR2(4000)"},
	sdo.Integer:   {element: "number", sql: "NUMBER(19)"},
	sdo.Real:      {element: "number", sql: "BINARY_DOUBLE"},
	sdo.Boolean:   {element: "number", sql: "NUMBER(1)"},
	sdo.Date:      {"date", "DATE", "YYYY-MM-DD", time.DateOnly},
	sdo.Timestamp: {"timestamp", "TIMESTAMP", "YYYY-MM-DD HH24:MI:SS.FF", "2006-01-02 15:04:05.000000"},
	sdo.Instant: {"timestamp_tz", "TIMESTAMP WITH TIME ZONE", "YYYY-MM-DD HH24:MI:SS.FF TZH:TZM",
		"2006-01-02 15:04:05.000000 -07:00"},
	sdo.JSON:    {element: "varchar2", sql: "CLOB"},
	sdo.Binary:  {element: "raw", sql: "BLOB"},
	sdo.Shape:   {element: "varchar2", sql: "SDO_GEOMETRY"},
	sdo.Decimal: {element: "number", sql: "NUMBER"},
	sdo.WKB:     {element: "varchar2", sql: "SDO_GEOMETRY"},
}

func (w xmlWriter) value(c *sdo.Column, row int) {
	switch spelling := spellings[c.Type]; {
	case c.IsNull(row):
		w.strings("<", spelling.element, ` xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"/>`)
	case spelling.model != "" && !fitsOracle(c.Type, c.Ints[row]):
		w.leaf("varchar2", string(c.AppendText(nil, row)))
	case spelling.model != "":
		w.time(c.Type, c.Type.Time(c.Ints[row]))
	case c.Type == sdo.Binary:
		w.raw(c.BytesAt(row))
	case c.Type == sdo.Text || c.Type == sdo.JSON:
		w.text(c.BytesAt(row))
	case c.Type == sdo.Boolean:
		w.leaf("number", strconv.FormatInt(c.Ints[row], 10))
	case c.Type == sdo.Real && !(math.Abs(c.Reals[row]) <= math.MaxFloat64),
		c.Type == sdo.Decimal && !sdo.IsFiniteDecimal(c.BytesAt(row)):
		// as xs:double has them
		w.leaf("number", strings.NewReplacer("+", "", "Inf", "INF").Replace(fmt.Sprint(c.Float(row))))
	default:
		w.strings("<", spelling.element, ">")
		w.Write(c.AppendText(w.AvailableBuffer(), row))
		w.strings("</", spelling.element, ">")
	}
}

// fitsOracle reports whether a time has a year of four digits, as the models need.
func fitsOracle(t sdo.Type, v int64) bool {
	return !sdo.IsEndless(v) && t.Time(v).Year() >= 0 && t.Time(v).Year() <= 9999
}

func (w xmlWriter) time(t sdo.Type, at time.Time) {
	spelling := spellings[t]
	w.strings("<", spelling.element, "><value>")
	w.Write(at.AppendFormat(w.AvailableBuffer(), spelling.layout))
	w.strings("</value><format>", spelling.model, "</format></", spelling.element, ">")
}

func (w xmlWriter) text(text []byte) {
	if fitsXML(text) {
		w.leaf("varchar2", string(text))
	} else {
		w.raw(text)
	}
}

func (w xmlWriter) raw(data []byte) {
	w.strings("<raw>")
	w.Write(hex.AppendEncode(w.AvailableBuffer(), data))
	w.strings("</raw>")
}

func fitsXML(text []byte) bool {
	return utf8.Valid(text) && !bytes.ContainsFunc(text, func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
	})
}

// ddl returns the command and the statement that are nearest to an operation on a layer.
func (r *Record) ddl() (command, text string) {
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	table, column := quote(r.Layer), quote(r.Column)
	var definitions []string
	for _, field := range r.Schema.Fields {
		if r.Operation != AddColumn || field.Name == r.Column {
			definitions = append(definitions, quote(field.Name)+" "+spellings[field.Type].sql)
		}
	}
	columns := " (" + strings.Join(definitions, ", ") + ")"
	switch r.Operation {
	case Create:
		return "CREATE TABLE", "CREATE TABLE " + table + columns
	case Replace:
		return "TRUNCATE TABLE", "TRUNCATE TABLE " + table
	case Drop:
		return "DROP TABLE", "DROP TABLE " + table
	case Rename:
		return "RENAME", "RENAME " + quote(r.From) + " TO " + table
	case AddColumn:
		text = " ADD" + columns
	case DropColumn:
		text = " DROP COLUMN " + column
	case RenameColumn:
		text = " RENAME COLUMN " + quote(r.From) + " TO " + column
	case SetCRS:
		return "COMMENT", "COMMENT ON TABLE " + table + " IS 'the coordinate system has changed'"
	default:
		return "COMMENT", "COMMENT ON TABLE " + table + " IS 'features have changed in bulk'"
	}
	return "ALTER TABLE", "ALTER TABLE " + table + text
}
