package lcr

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"cartouche/format/geojson"
	"cartouche/sdo"
)

// Encoder writes records as JSON or XML. The zero value is ready. It remembers
// the last schema, so give each goroutine its own.
type Encoder struct {
	schema   *sdo.Schema
	features *geojson.Codec
	fields   []byte // as JSON
}

func (e *Encoder) use(schema *sdo.Schema) {
	if schema != e.schema && (e.schema == nil || !slices.Equal(schema.Fields, e.schema.Fields)) {
		e.features = geojson.NewCodec(*schema)
		e.fields, _ = json.Marshal(schema.Fields) // names and types always marshal
	}
	e.schema = schema
}

// AppendJSON appends a record as one JSON object on one line, with no line end.
//
// All have "scn", "transaction", "time", "origin", "layer", "operation" and "crs".
// One on a feature has "gid", and "old" and "new", which are GeoJSON Features in
// the layer's own coordinates; an update lists its "changed" columns. One on a
// layer has "column", "from" and the layer's "fields". What is lacking is null.
// A "tag" is in hexadecimal, if there is one.
func (e *Encoder) AppendJSON(dst []byte, r *Record) []byte {
	e.use(r.Schema)
	dst = strconv.AppendInt(append(dst, `{"scn":`...), r.SCN, 10)
	dst = append(dst, `,"transaction":`...)
	if r.Transaction == 0 {
		dst = append(dst, "null"...)
	} else {
		dst = strconv.AppendInt(dst, r.Transaction, 10)
	}
	dst = append(dst, `,"time":`...)
	if r.Time.IsZero() {
		dst = append(dst, "null"...)
	} else {
		dst = append(r.Time.UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
	}
	dst = appendMember(dst, `,"origin":`, r.Origin)
	if len(r.Tag) > 0 {
		dst = append(hex.AppendEncode(append(dst, `,"tag":"`...), r.Tag), '"')
	}
	dst = appendMember(dst, `,"layer":`, r.Layer)
	dst = appendMember(dst, `,"operation":`, r.Operation.String())
	dst = appendMember(dst, `,"crs":`, r.Schema.CRS)
	if !r.Operation.OnFeature() {
		dst = appendMember(appendMember(dst, `,"column":`, r.Column), `,"from":`, r.From)
		return append(append(append(dst, `,"fields":`...), e.fields...), '}')
	}
	dst = strconv.AppendInt(append(dst, `,"gid":`...), r.GID, 10)
	if r.Old.Exists() && r.New.Exists() {
		dst = append(dst, `,"changed":[`...)
		comma := ""
		for i, field := range r.Schema.Fields {
			if !r.Old.Same(r.New, i) {
				dst, _ = jsontext.AppendQuote(append(dst, comma...), field.Name)
				comma = ","
			}
		}
		dst = append(dst, ']')
	}
	return append(e.appendFeature(append(e.appendFeature(append(dst, `,"old":`...), r.Old), `,"new":`...), r.New), '}')
}

func appendMember(dst []byte, key, text string) []byte {
	dst = append(dst, key...)
	if text == "" {
		return append(dst, "null"...)
	}
	dst, _ = jsontext.AppendQuote(dst, text) // bytes that are not UTF-8 become U+FFFD
	return dst
}

func (e *Encoder) appendFeature(dst []byte, row Row) []byte {
	if !row.Exists() {
		return append(dst, "null"...)
	}
	return e.features.Append(dst, row.Batch, row.At)
}

// ParseJSON reads what AppendJSON wrote, and passes over other members. JSON does
// not tell a date from text, so a record on a feature needs its layer's schema.
// One on a layer carries its own.
func ParseJSON(text []byte, schema *sdo.Schema) (Record, error) {
	var in struct {
		SCN, Transaction, GID                 int64
		Time                                  time.Time
		Origin, Tag, Layer, CRS, Column, From string
		Operation                             *Operation
		Fields                                []sdo.Field
		Old, New                              *json.RawMessage
	}
	if err := json.Unmarshal(text, &in); err != nil {
		return Record{}, fmt.Errorf("not a change record: %w", err)
	}
	tag, err := hex.DecodeString(in.Tag)
	if err != nil || in.Operation == nil || in.Layer == "" {
		return Record{}, errors.New(`a change record has a "layer" and an "operation", and any "tag" is hexadecimal`)
	}
	r := Record{SCN: in.SCN, Transaction: in.Transaction, Time: in.Time.UTC(), Origin: in.Origin, Tag: tag, Layer: in.Layer,
		Operation: *in.Operation, Schema: schema, GID: in.GID, Column: in.Column, From: in.From}
	if !r.Operation.OnFeature() {
		r.Schema = &sdo.Schema{CRS: in.CRS, Fields: in.Fields}
	}
	if err := checkSchema(r.Schema); err != nil || !r.Operation.OnFeature() {
		return r, err
	}
	codec, rows := geojson.NewCodec(*schema), sdo.NewBatch(schema.Fields)
	for _, side := range []struct {
		name    string
		feature *json.RawMessage
		row     *Row
	}{{"old", in.Old, &r.Old}, {"new", in.New, &r.New}} {
		if side.feature != nil {
			if err := codec.Read(rows, *side.feature); err != nil {
				return Record{}, fmt.Errorf("the %s feature of a change record: %w", side.name, err)
			}
			*side.row = Last(rows)
		}
	}
	return r, r.checkRows()
}

func checkSchema(schema *sdo.Schema) error {
	if schema == nil || len(schema.Fields) == 0 || schema.Fields[0] != (sdo.Field{Name: sdo.GIDField, Type: sdo.Integer}) {
		return fmt.Errorf("a change record needs its layer's fields, with %s first", sdo.GIDField)
	}
	if at := schema.Geometry(); at >= 0 && at < len(schema.Fields)-1 {
		return errors.New("the geometry is the last of a change record's fields")
	}
	return nil
}

// checkRows holds a record that has been read to its operation and its gid.
func (r *Record) checkRows() error {
	if !r.Old.Exists() && !r.New.Exists() || Between(r.Old, r.New) != r.Operation {
		return fmt.Errorf("an insert has only new values, a delete only old ones, and an update both, unlike this %s",
			r.Operation)
	}
	for _, row := range [...]Row{r.Old, r.New} {
		if row.Exists() && !row.Batch.Columns[0].IsNull(row.At) && row.Batch.Columns[0].Ints[row.At] != r.GID {
			return fmt.Errorf("a change record of gid %d has a feature with another", r.GID)
		}
		if g := row.Geometry(); g.CheckFinite() != nil {
			return fmt.Errorf("a change record has a geometry whose %w", g.CheckFinite())
		}
	}
	return nil
}
