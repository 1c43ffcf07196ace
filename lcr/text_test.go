package lcr_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"cartouche/internal/testenv"
	"cartouche/lcr"
	"cartouche/nls"
	"cartouche/sdo"
)

// awkwardRecords have every type, and what JSON and XML cannot spell plainly.
func awkwardRecords() []lcr.Record {
	schema := &sdo.Schema{Fields: []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}, {Name: "a\x01<\"", Type: sdo.Text}, {Name: "r", Type: sdo.Real},
		{Name: "R", Type: sdo.Boolean}, {Name: "d", Type: sdo.Date}, {Name: "t", Type: sdo.Timestamp}, {Name: "z", Type: sdo.Instant},
		{Name: "j", Type: sdo.JSON}, {Name: "b", Type: sdo.Binary}, {Name: "n", Type: sdo.Decimal}, {Name: "w", Type: sdo.WKB, CRS: "EPSG:27700"},
		{Name: "e", Type: sdo.Date}, {Name: "geometry", Type: sdo.Shape}}}
	rows := sdo.NewBatch(schema.Fields)
	for _, row := range [][]string{
		{"9007199254740991", " a\r\n\t]]>&é ", "-Inf", "true", "1500-03-01", "2024-02-29T23:59:59.000001", "1969-12-31T23:00:00.5Z", `{"a":[1,"<"]}`, `\x00ff`,
			"-12345678901234567890.10", "POINT Z (1 2 3)", "infinity", "LINESTRING M (0 0 1,1 1 2)"},
		{"9007199254740991", "bell\a\x00\uffff", "Inf", "false", "9999-12-31", "0001-01-01T00:00:00", "2024-01-01T00:00:00Z", `"text"`, `\x`,
			"-Infinity", "POLYGON EMPTY", "-0043-03-15", "POINT ZM (1 2 3 4)"},
		{"9007199254740991", ""},
	} {
		for i, text := range row {
			if err := rows.Columns[i].AppendParsed(text); err != nil {
				panic(err)
			}
		}
	}
	rows.Columns[2].AppendReal(math.NaN())
	for i := range rows.Columns {
		rows.Columns[i].PadTo(3)
	}
	var records []lcr.Record
	for i := range 3 {
		records = append(records, lcr.Record{Layer: "odd\x02", Origin: "\x03", Schema: schema, Operation: lcr.Update, GID: 1<<53 - 1,
			Old: lcr.Row{Batch: rows, At: i}, New: lcr.Row{Batch: rows, At: (i + 1) % 3}})
	}
	for o := lcr.Create; o <= lcr.Bulk; o++ {
		records = append(records, lcr.Record{Layer: "odd", Schema: schema, Operation: o, Column: "r", From: "q"})
	}
	return records
}

func TestTextHoldsItsRecords(t *testing.T) {
	var e lcr.Encoder
	for _, want := range slices.Concat(someRecords(), awkwardRecords()) {
		asJSON, asXML := e.AppendJSON(nil, &want), e.AppendXML(nil, &want)
		if !json.Valid(asJSON) || bytes.ContainsAny(slices.Concat(asJSON, asXML), "\r\n") {
			t.Fatalf("not one good line each:\n%s\n%s", asJSON, asXML)
		}
		fromBlock := testenv.Must(lcr.ReadBlock(nil, lcr.AppendBlock(nil, []lcr.Record{want})))[0]
		for i, r := range []lcr.Record{fromBlock, testenv.Must(lcr.ParseJSON(asJSON, want.Schema)), testenv.Must(lcr.ParseXML(asXML, want.Schema, nil)), testenv.Must(lcr.ParseXML(asXML, nil, nil))} {
			if !r.Old.Equal(want.Old) || !r.New.Equal(want.New) || !bytes.Equal(e.AppendJSON(nil, &r), asJSON) {
				t.Errorf("reading %d gave\n%s\nwant\n%s", i, e.AppendJSON(nil, &r), asJSON)
			}
		}
	}
}

func TestWritingJSONAllocatesNothing(t *testing.T) {
	var e lcr.Encoder
	records, line := someRecords(), make([]byte, 0, 1<<16)
	if n := testing.AllocsPerRun(3, func() {
		for i := range records {
			e.AppendJSON(line, &records[i])
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

const foreignRow = `<ROW_LCR xmlns="` + lcr.Namespace + `" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
  <command_type>UPDATE</command_type><object_name>WELLS</object_name><transaction_id>1.2.3</transaction_id><scn>88</scn>
  <old_values>
    <old_value><column_name>SHAPE</column_name><data><varchar2>POINT(4 5)</varchar2></data></old_value>
    <old_value><column_name>SDO_GID</column_name><data><number>7</number></data></old_value>
    <old_value><column_name>DEPTH</column_name><data><number xsi:nil="true"/></data></old_value>
    <old_value><column_name>DUG</column_name><data><date><value>1997/11/21 08:30:00</value><format>SYYYY/MM/DD HH24:MI:SS</format></date></data></old_value>
  </old_values>
  <new_values>
    <new_value><column_name>DEPTH</column_name><data><number>2.5</number></data></new_value>
    <new_value><column_name>DUG</column_name><data><date><value>03.02.2001</value></date></data></new_value>
  </new_values>
</ROW_LCR>`

func TestAnotherProgramsLCRs(t *testing.T) {
	locale := testenv.Must(nls.Default().With(nls.FromFlag, "NLS_DATE_FORMAT=DD.MM.YYYY"))
	r := testenv.Must(lcr.ParseXML([]byte(foreignRow), nil, locale))
	got := string(new(lcr.Encoder).AppendJSON(nil, &r))
	for _, want := range []string{`"gid":7,"changed":["DEPTH","DUG"]`, `"DEPTH":null,"DUG":"1997-11-21T08:30:00"`, `"DEPTH":2.5,"DUG":"2001-02-03T00:00:00"},"geometry":{"type":"Point"`} {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
	for statement, want := range map[string]string{"ADD (flow NUMBER)": "add_column flow ", "DROP COLUMN flow": "drop_column flow ",
		`RENAME COLUMN "a" TO b`: "rename_column b a", "ADD CONSTRAINT k UNIQUE (a)": "bulk  "} {
		r := testenv.Must(lcr.ParseXML([]byte(`<DDL_LCR xmlns="`+lcr.Namespace+`"><command_type>ALTER TABLE</command_type><ddl_text>ALTER TABLE wells `+
			statement+`</ddl_text><object_name>WELLS</object_name></DDL_LCR>`), nil, nil))
		if got := fmt.Sprintf("%s %s %s", r.Operation, r.Column, r.From); got != want {
			t.Errorf("%s is %q, want %q", statement, got, want)
		}
	}
	for _, fault := range [][3]string{{lcr.Namespace, "urn:other", "namespace"}, {"UPDATE", "LOB WRITE", "INSERT, UPDATE or DELETE"}, {"UPDATE", "INSERT", "only new values"},
		{"03.02.2001", "33.02.2001", "column DUG"}, {"POINT(4 5)", "LINESTRING(4 5, NaN 6)", "geometry whose"}, {">88<", ">x<", "scn"}, {"</ROW_LCR>", "", "EOF"}} {
		if _, err := lcr.ParseXML([]byte(strings.Replace(foreignRow, fault[0], fault[1], 1)), nil, locale); err == nil || !strings.Contains(err.Error(), fault[2]) {
			t.Errorf("with %s: %v", fault[1], err)
		}
	}
}

// Whatever can be read can be written as valid JSON.
func FuzzParse(f *testing.F) {
	var e lcr.Encoder
	records := awkwardRecords()
	f.Add([]byte(foreignRow))
	for i := range records[:5] {
		f.Add(e.AppendJSON(nil, &records[i]))
		f.Add(e.AppendXML(nil, &records[i]))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		r, err := lcr.ParseJSON(text, records[0].Schema)
		if err != nil {
			r, err = lcr.ParseXML(text, nil, nil)
		}
		if err == nil && !json.Valid(e.AppendJSON(nil, &r)) {
			t.Errorf("%s", e.AppendJSON(nil, &r))
		}
	})
}

func ExampleEncoder_AppendJSON() {
	schema := &sdo.Schema{CRS: "EPSG:4326", Fields: []sdo.Field{{Name: sdo.GIDField, Type: sdo.Integer}, {Name: sdo.GeometryField, Type: sdo.Shape}}}
	rows := sdo.NewBatch(schema.Fields)
	rows.Columns[0].AppendInt(7)
	rows.Columns[1].Shapes.AppendPoint(sdo.Point{X: 4, Y: 52})
	r := lcr.Record{SCN: 12, Time: time.Unix(0, 0), Layer: "buoys", Operation: lcr.Insert, Schema: schema, GID: 7, New: lcr.Last(rows)}
	fmt.Printf("%s", new(lcr.Encoder).AppendJSON(nil, &r))
	// Output: {"scn":12,"transaction":null,"time":"1970-01-01T00:00:00Z","origin":null,"layer":"buoys","operation":"insert","crs":"EPSG:4326","gid":7,"old":null,"new":{"type":"Feature","id":7,"properties":{"sdo_gid":7},"geometry":{"type":"Point","coordinates":[4,52]}}}
}
