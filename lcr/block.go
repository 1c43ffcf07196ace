package lcr

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"cartouche/sdo"
)

// A block is records in the form that stores keep and send each other. It is a
// version byte and then the records. Numbers are signed varints, and text has
// its length before it. A record is:
//
//	operation, flags
//	SCN, transaction and time in microseconds, each less the last record's
//	origin, and tag, if flagged
//	layer, and the number of its schema, if flagged; a schema's first use spells it out,
//	with a coordinate system after the type of each further geometry
//	for a feature: gid, then each other value of the old row and of the new one,
//	unless it is flagged as a trace
//	for a layer: column, from
//
// A value is one of the marks below, and after hasValue a varint, the 8 bytes of
// a real in little-endian order, or text; a geometry is WKB.

const blockVersion = 1

// Flags for what differs from the last record.
const (
	newOrigin = 1 << iota
	newLayer
	hasTag
	isTrace
)

const (
	isNull = iota
	hasValue
	asBefore // in the new row of an update
)

// AppendBlock appends records as one block.
func AppendBlock(dst []byte, records []Record) []byte {
	dst = append(dst, blockVersion)
	schemas, last := map[*sdo.Schema]int{}, &Record{}
	var wkb []byte
	for i := range records {
		r := &records[i]
		var flags byte
		if r.Origin != last.Origin {
			flags |= newOrigin
		}
		if r.Layer != last.Layer || r.Schema != last.Schema {
			flags |= newLayer
		}
		if len(r.Tag) > 0 {
			flags |= hasTag
		}
		if r.IsTrace() {
			flags |= isTrace
		}
		dst = append(dst, byte(r.Operation), flags)
		for _, step := range [...]int64{r.SCN - last.SCN, r.Transaction - last.Transaction,
			micros(r.Time) - micros(last.Time)} {
			dst = binary.AppendVarint(dst, step)
		}
		if flags&newOrigin != 0 {
			dst = appendText(dst, r.Origin)
		}
		if flags&hasTag != 0 {
			dst = appendText(dst, r.Tag)
		}
		if flags&newLayer != 0 {
			dst = appendSchema(appendText(dst, r.Layer), r.Schema, schemas)
		}
		last = r
		if !r.Operation.OnFeature() {
			dst = appendText(appendText(dst, r.Column), r.From)
			continue
		}
		dst = binary.AppendVarint(dst, r.GID)
		if flags&isTrace != 0 {
			continue
		}
		if r.Operation != Insert {
			dst, wkb = appendRow(dst, wkb, r.Old, Row{})
		}
		if r.Operation != Delete {
			dst, wkb = appendRow(dst, wkb, r.New, r.Old)
		}
	}
	return dst
}

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

func appendSchema(dst []byte, schema *sdo.Schema, known map[*sdo.Schema]int) []byte {
	if number, ok := known[schema]; ok {
		return binary.AppendVarint(dst, int64(number))
	}
	dst = binary.AppendVarint(dst, int64(len(known)))
	known[schema] = len(known)
	dst = binary.AppendVarint(appendText(dst, schema.CRS), int64(len(schema.Fields)))
	for _, field := range schema.Fields {
		dst = appendText(appendText(dst, field.Name), field.Type.String())
		if field.Type == sdo.WKB {
			dst = appendText(dst, field.CRS)
		}
	}
	return dst
}

func appendRow(dst, wkb []byte, row, old Row) (_, _ []byte) {
	for i := 1; i < len(row.Batch.Columns); i++ {
		switch c := &row.Batch.Columns[i]; {
		case c.IsNull(row.At):
			dst = append(dst, isNull)
		case old.Exists() && row.Same(old, i):
			dst = append(dst, asBefore)
		case c.Type == sdo.Shape:
			g := c.Shapes.At(row.At)
			wkb = g.AppendWKB(wkb[:0])
			dst = appendText(append(dst, hasValue), wkb)
		case c.Type == sdo.Real:
			dst = binary.LittleEndian.AppendUint64(append(dst, hasValue), math.Float64bits(c.Reals[row.At]))
		case c.Type.InInts():
			dst = binary.AppendVarint(append(dst, hasValue), c.Ints[row.At])
		default:
			dst = appendText(append(dst, hasValue), c.BytesAt(row.At))
		}
	}
	return dst, wkb
}

// ErrDamaged means that bytes are not a block that this program can read.
var ErrDamaged = errors.New("a block of change records is damaged, or from a newer Cartouche")

// ReadBlock appends the records of a block to dst. Their tags share its memory.
func ReadBlock(dst []Record, block []byte) ([]Record, error) {
	in := blockReader{rest: block}
	if in.byte() != blockVersion {
		return dst, ErrDamaged
	}
	var last Record
	var rows *sdo.Batch
	for at := int64(0); len(in.rest) > 0 && !in.damaged; dst = append(dst, last) {
		r := Record{Operation: Operation(in.byte()), Origin: last.Origin, Layer: last.Layer, Schema: last.Schema}
		flags := in.byte()
		r.SCN, r.Transaction = last.SCN+in.number(), last.Transaction+in.number()
		at += in.number()
		if at != 0 {
			r.Time = time.UnixMicro(at).UTC()
		}
		if flags&newOrigin != 0 {
			r.Origin = string(in.text())
		}
		if flags&hasTag != 0 {
			r.Tag = in.text()
		}
		if flags&newLayer != 0 {
			r.Layer = string(in.text())
			r.Schema, rows = in.schema()
		}
		switch {
		case r.Schema == nil || r.Operation > Bulk:
			in.damaged = true
		case flags&isTrace != 0:
			r.GID, in.damaged = in.number(), in.damaged || r.Operation != Delete
		case r.Operation.OnFeature():
			r.GID = in.number()
			if r.Operation != Insert {
				r.Old = in.row(rows, r.GID, Row{})
			}
			if r.Operation != Delete {
				r.New = in.row(rows, r.GID, r.Old)
			}
		default:
			r.Column, r.From = string(in.text()), string(in.text())
		}
		last = r
	}
	if in.damaged {
		return nil, ErrDamaged
	}
	return dst, nil
}

// blockReader gives zero values once it has found damage.
type blockReader struct {
	rest    []byte
	damaged bool
	schemas []*sdo.Schema
	rows    []*sdo.Batch // of each schema
	shape   sdo.Geometry
}

func (in *blockReader) take(n int64) []byte {
	if n < 0 || n > int64(len(in.rest)) {
		in.damaged, in.rest = true, nil
		return make([]byte, 8)
	}
	taken := in.rest[:n:n]
	in.rest = in.rest[n:]
	return taken
}

func (in *blockReader) byte() byte   { return in.take(1)[0] }
func (in *blockReader) text() []byte { return in.take(in.number()) }

func (in *blockReader) number() int64 {
	v, n := binary.Varint(in.rest)
	if n <= 0 {
		n = -1
	}
	in.take(int64(n))
	return v
}

func (in *blockReader) schema() (*sdo.Schema, *sdo.Batch) {
	number := in.number()
	if number == int64(len(in.schemas)) {
		schema := &sdo.Schema{CRS: string(in.text())}
		for n := in.number(); n > 0 && !in.damaged; n-- {
			field := sdo.Field{Name: string(in.text())}
			in.damaged = field.Type.UnmarshalText(in.text()) != nil || in.damaged || field.Type == sdo.Shape && n > 1
			if field.Type == sdo.WKB {
				field.CRS = string(in.text())
			}
			schema.Fields = append(schema.Fields, field)
		}
		if len(schema.Fields) > 0 && schema.Fields[0] == (sdo.Field{Name: sdo.GIDField, Type: sdo.Integer}) {
			in.schemas, in.rows = append(in.schemas, schema), append(in.rows, sdo.NewBatch(schema.Fields))
		}
	}
	if number < 0 || number >= int64(len(in.schemas)) {
		return nil, nil
	}
	return in.schemas[number], in.rows[number]
}

func (in *blockReader) row(rows *sdo.Batch, gid int64, old Row) Row {
	rows.Columns[0].AppendInt(gid)
	for i := 1; i < len(rows.Columns); i++ {
		switch c, mark := &rows.Columns[i], in.byte(); {
		case mark == asBefore && old.Exists():
			c.AppendFrom(c, old.At)
		case mark != hasValue:
			in.damaged = in.damaged || mark != isNull
			c.AppendNull()
		case c.Type == sdo.Shape:
			in.damaged = in.shape.RestoreWKB(in.text()) != nil || in.damaged
			c.Shapes.Append(&in.shape)
		case c.Type == sdo.Real:
			c.AppendReal(math.Float64frombits(binary.LittleEndian.Uint64(in.take(8))))
		case c.Type == sdo.Decimal:
			if !c.AppendDecimal(in.text()) {
				in.damaged = true
				c.AppendNull()
			}
		case c.Type.InInts():
			c.AppendInt(in.number())
		default:
			c.AppendBytes(in.text())
		}
	}
	return Last(rows)
}
