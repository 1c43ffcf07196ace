package feed

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"slices"

	"cartouche/internal/decimal"
	"cartouche/lcr"
	"cartouche/sdo"

	"github.com/go-json-experiment/json/jsontext"
)

// rowStore holds features as the rows of their two tables, so that the row images of
// log entries can be undone on them.
type rowStore struct {
	entry    EntrySchema
	schema   *sdo.Schema
	features map[int64]*featureRows
	// tables has the fields of each part, and places finds them by their SQL names.
	tables [2][]sdo.Field
	places [2]map[string]int
	// quotedJSON says that an image has a JSON value as a string, as SQLite's do.
	quotedJSON bool

	// parsed takes the rows that images give, and composed the whole features.
	parsed   [2]*sdo.Batch
	composed *sdo.Batch

	decoder       jsontext.Decoder
	source        bytes.Buffer
	before, after [][]byte
	text          []byte
	reader        sdo.ClassicReader
}

// featureRows is one feature. With no row in either table, it does not exist.
type featureRows struct {
	gid        int64
	attributes lcr.Row
	geometry   []lcr.Row // in key order
	// whole is the feature as last composed, and shaped says that its geometry still holds.
	whole          lcr.Row
	shaped, intact bool
}

func newRowStore(o EntrySchema, quotedJSON bool) *rowStore {
	r := &rowStore{entry: o, schema: o.Features(), features: map[int64]*featureRows{}, quotedJSON: quotedJSON}
	r.tables[attributeRows] = []sdo.Field{r.schema.Fields[0]}
	for _, c := range o.Columns {
		r.tables[attributeRows] = append(r.tables[attributeRows], sdo.Field{Name: c.Column, Type: c.Type})
	}
	r.tables[geometryRows] = max(o.Ordinates, 4).Fields()
	for table, fields := range r.tables {
		r.places[table] = map[string]int{}
		for i, field := range fields {
			r.places[table][field.Name] = i
		}
	}
	for _, name := range o.Unread {
		delete(r.places[attributeRows], name)
	}
	r.reader = sdo.ClassicReader{Classic: max(o.Ordinates, 4), Rows: sdo.NewBatch(r.tables[geometryRows])}
	r.startChunk()
	return r
}

// startChunk starts new batches, so that the old ones go with their last feature.
func (r *rowStore) startChunk() {
	r.parsed = [2]*sdo.Batch{sdo.NewBatch(r.tables[attributeRows]), sdo.NewBatch(r.tables[geometryRows])}
	r.composed = sdo.NewBatch(r.schema.Fields)
}

func (r *rowStore) feature(gid int64) *featureRows {
	f := r.features[gid]
	if f == nil {
		f = &featureRows{gid: gid}
		r.features[gid] = f
	}
	return f
}

// absorb takes in features from the tables.
func (r *rowStore) absorb(all []Rows) {
	for _, found := range all {
		for row, gid := range found.Attributes.Columns[0].Ints {
			r.feature(gid).attributes = lcr.Row{Batch: found.Attributes, At: row}
		}
		if found.Geometry == nil {
			continue
		}
		for row, gid := range found.Geometry.Columns[0].Ints {
			f := r.feature(gid)
			f.geometry = append(f.geometry, lcr.Row{Batch: found.Geometry, At: row})
		}
	}
}

// compose returns a feature as one row of the schema.
func (r *rowStore) compose(f *featureRows) lcr.Row {
	if !f.attributes.Exists() && len(f.geometry) == 0 {
		return lcr.Row{}
	} else if f.intact {
		return f.whole
	}
	columns := r.composed.Columns
	columns[0].AppendInt(f.gid)
	for i := 1; i < len(r.tables[attributeRows]); i++ {
		f.attributes.AppendTo(&columns[i], i)
	}
	if last := len(columns) - 1; r.entry.Ordinates > 0 && f.shaped {
		f.whole.AppendTo(&columns[last], last)
	} else if r.entry.Ordinates > 0 {
		r.decode(&columns[last], f.geometry)
	}
	f.whole, f.shaped, f.intact = lcr.Last(r.composed), true, true
	return f.whole
}

func (r *rowStore) decode(dst *sdo.Column, geometry []lcr.Row) {
	if len(geometry) == 0 {
		dst.AppendNull()
		return
	}
	r.reader.Rows.Reset()
	for _, row := range geometry {
		for i := range r.reader.Rows.Columns {
			row.AppendTo(&r.reader.Rows.Columns[i], i)
		}
	}
	r.reader.Decode(&dst.Shapes, 0)
}

// undo takes away the row that an entry wrote, and puts back the one that it
// found. Either image may be empty.
func (r *rowStore) undo(f *featureRows, table part, before, after []byte) {
	r.before, r.after = r.split(r.before, table, before), r.split(r.after, table, after)
	var written lcr.Row
	f.intact = false
	if table == attributeRows {
		written, f.attributes = f.attributes, (lcr.Row{})
		if len(before) > 0 {
			f.attributes = r.parse(table, written)
		}
		return
	}
	f.shaped = false
	if at, found := find(f.geometry, r.after); len(after) > 0 && found {
		written = f.geometry[at]
		f.geometry = slices.Delete(f.geometry, at, at+1)
	}
	if len(before) > 0 {
		at, found := find(f.geometry, r.before)
		if !found {
			f.geometry = slices.Insert(f.geometry, at, lcr.Row{})
		}
		f.geometry[at] = r.parse(table, written)
	}
}

// find looks among geometry rows for the key of an image.
func find(geometry []lcr.Row, image [][]byte) (int, bool) {
	eseq, _ := decimal.Parse(image[sdo.ClassicESeq])
	seq, _ := decimal.Parse(image[sdo.ClassicSeq])
	return slices.BinarySearchFunc(geometry, 0, func(row lcr.Row, _ int) int {
		c := row.Batch.Columns
		return cmp.Or(cmp.Compare(c[sdo.ClassicESeq].Ints[row.At], int64(eseq)),
			cmp.Compare(c[sdo.ClassicSeq].Ints[row.At], int64(seq)))
	})
}

// split finds the JSON of each of a table's columns in an image. What the image
// lacks, or has past a fault, is nil.
func (r *rowStore) split(values [][]byte, table part, image []byte) [][]byte {
	values = append(values[:0], make([][]byte, len(r.tables[table]))...)
	if len(image) == 0 {
		return values
	}
	r.source = *bytes.NewBuffer(image) // which the decoder reads in place
	r.decoder.Reset(&r.source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := r.decoder.ReadToken()
	for member := 0; err == nil && r.decoder.PeekKind() == '"'; member++ {
		var value jsontext.Value
		if value, err = r.decoder.ReadValue(); err != nil {
			break
		}
		// SQL names have nothing to escape, unless plain SQL chose them
		place, known := r.places[table][string(value[1:len(value)-1])]
		if order := r.entry.Order; table == attributeRows && order != nil {
			known = member < len(order)
			if known {
				place, known = r.places[table][order[member]]
			}
		} else if !known {
			r.text, _ = jsontext.AppendUnquote(r.text[:0], value)
			place, known = r.places[table][string(r.text)]
		}
		if value, err = r.decoder.ReadValue(); known && err == nil {
			end := int(r.decoder.InputOffset())
			start := end - len(value)
			// JSON's own null, and not SQL's
			if value[0] == 'n' && image[start-1] <= ' ' && r.tables[table][place].Type == sdo.JSON {
				start--
			}
			values[place] = image[start:end]
		}
	}
	return values
}

// parse makes a row of the old image. What the entry did not change is taken
// from the row that it wrote, which may be from the table itself.
func (r *rowStore) parse(table part, written lcr.Row) lcr.Row {
	batch := r.parsed[table]
	for i, value := range r.before {
		switch c := &batch.Columns[i]; {
		case written.Exists() && r.after[0] != nil && bytes.Equal(value, r.after[i]):
			written.AppendTo(c, i)
		case len(value) == 0 || value[0] == 'n':
			c.AppendNull()
		default:
			r.parseValue(c, value)
		}
	}
	return lcr.Last(batch)
}

// parseValue adds null for what the model lacks, as reading the table does.
func (r *rowStore) parseValue(c *sdo.Column, value []byte) {
	if c.Type == sdo.Decimal && r.quotedJSON && value[0] != '"' { // a float in a numeric column of SQLite
		v, _ := decimal.Parse(value)
		r.text = decimal.Append(r.text[:0], v)
		value = r.text
	} else if value[0] == '"' && (c.Type != sdo.JSON || r.quotedJSON) {
		r.text, _ = jsontext.AppendUnquote(r.text[:0], value)
		value = r.text
	}
	if c.Type == sdo.Text {
		c.AppendBytes(value)
	} else if c.Type == sdo.WKB && bytes.HasPrefix(value, []byte(`\x`)) {
		c.Bytes, _ = hex.AppendDecode(c.Bytes, value[2:])
		c.EndValue()
	} else if v, ok := decimal.Parse(value); ok && c.Type == sdo.Real {
		c.AppendReal(v)
	} else if c.AppendParsed(string(value)) != nil {
		c.AppendNull()
	}
}
