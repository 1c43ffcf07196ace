package geoparquet

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	parquet "github.com/parquet-go/parquet-go/format"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/output"
	"cartouche/sdo"
)

// A row group ends at this many rows, or this many compressed bytes.
const (
	groupRows  = 1 << 17
	groupBytes = 32 << 20
)

// writer makes a page of each column of a batch, and holds one row group.
type writer struct {
	out     io.Writer
	schema  sdo.Schema
	notices format.Notices
	system  *crs.CRS
	meta    parquet.FileMetaData
	offset  int64
	columns []pending
	rows    int64 // in the row group
	size    int
	buffer  []byte

	pages   sync.Pool
	mu      sync.Mutex
	tallies []output.Tally // for each field
}

// pending is a column's share of the row group.
type pending struct {
	pages           []byte
	nulls, unpacked int64
}

func newWriter(out io.Writer, schema sdo.Schema, options format.WriteOptions) (_ format.Writer, err error) {
	w := &writer{out: out, schema: schema, notices: options.Notices, columns: make([]pending, len(schema.Fields)),
		tallies: slices.Repeat([]output.Tally{output.NewTally()}, len(schema.Fields))}
	if w.system, err = output.CRS(schema); err != nil {
		return nil, err
	}
	w.meta = parquet.FileMetaData{Version: 1, CreatedBy: "Cartouche", RowGroups: []parquet.RowGroup{},
		Schema: []parquet.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(schema.Fields)))}}}
	for _, f := range schema.Fields {
		w.meta.Schema = append(w.meta.Schema, element(f))
	}
	return w, w.write([]byte(magic))
}

func element(f sdo.Field) parquet.SchemaElement {
	e := parquet.SchemaElement{Name: f.Name, RepetitionType: thrift.New(parquet.Optional), Type: thrift.New(parquet.ByteArray)}
	microseconds := parquet.TimeUnit{Value: &parquet.MicroSeconds{}}
	switch f.Type {
	case sdo.Text:
		e.LogicalType.Value, e.ConvertedType = &parquet.StringType{}, thrift.New(deprecated.UTF8)
	case sdo.JSON:
		e.LogicalType.Value, e.ConvertedType = &parquet.JsonType{}, thrift.New(deprecated.Json)
	case sdo.Integer:
		e.Type.V = parquet.Int64
	case sdo.Real:
		e.Type.V = parquet.Double
	case sdo.Boolean:
		e.Type.V = parquet.Boolean
	case sdo.Date:
		e.Type.V, e.LogicalType.Value, e.ConvertedType = parquet.Int32, &parquet.DateType{}, thrift.New(deprecated.Date)
	case sdo.Timestamp, sdo.Instant:
		e.Type.V, e.LogicalType.Value = parquet.Int64, &parquet.TimestampType{IsAdjustedToUTC: f.Type == sdo.Instant, Unit: microseconds}
	}
	return e
}

func (w *writer) write(data []byte) error {
	n, err := w.out.Write(data)
	w.offset += int64(n)
	return err
}

func (w *writer) Write(rows *sdo.Batch) (err error) {
	if w.buffer, err = w.Encode(w.buffer[:0], rows); err != nil {
		return err
	}
	return w.WriteEncoded(w.buffer)
}

// pageBuffers is the memory in which one goroutine makes pages.
type pageBuffers struct{ plain, packed []byte }

// Encode gives the number of rows and then, for each column, its number of
// nulls, its unpacked size, and its page after the page's length.
func (w *writer) Encode(dst []byte, rows *sdo.Batch) ([]byte, error) {
	count := rows.Len()
	if count == 0 {
		return dst, nil
	}
	b, _ := w.pages.Get().(*pageBuffers)
	if b == nil {
		b = new(pageBuffers)
	}
	defer w.pages.Put(b)
	dst = le.AppendUint32(dst, uint32(count))
	for i := range rows.Columns {
		var nulls int
		b.plain, nulls = appendDefinitions(b.plain[:0], &rows.Columns[i])
		if b.plain = w.appendValues(b.plain, i, &rows.Columns[i]); len(b.plain) > format.MaxRecordBytes {
			return nil, errTooLong
		}
		b.packed = s2.EncodeSnappy(chunks.Resize(b.packed, s2.MaxEncodedLen(len(b.plain))), b.plain)
		header, err := thrift.Marshal(new(thrift.CompactProtocol), &parquet.PageHeader{
			Type: parquet.DataPage, UncompressedPageSize: int32(len(b.plain)), CompressedPageSize: int32(len(b.packed)),
			DataPageHeader: thrift.New(parquet.DataPageHeader{NumValues: int32(count), Encoding: parquet.Plain,
				DefinitionLevelEncoding: parquet.RLE, RepetitionLevelEncoding: parquet.RLE, Statistics: parquet.Statistics{NullCount: int64(nulls)}}),
		})
		if err != nil {
			return nil, err
		}
		for _, n := range [...]int{nulls, len(header) + len(b.plain), len(header) + len(b.packed)} {
			dst = le.AppendUint32(dst, uint32(n))
		}
		dst = append(append(dst, header...), b.packed...)
	}
	return dst, nil
}

// appendBit appends the ith of a run of packed bits.
func appendBit(dst []byte, i int, set bool) []byte {
	if i%8 == 0 {
		dst = append(dst, 0)
	}
	if set {
		dst[len(dst)-1] |= 1 << (i % 8)
	}
	return dst
}

// appendDefinitions appends a bit for each row, as one packed run after its length.
func appendDefinitions(dst []byte, values *sdo.Column) (_ []byte, nulls int) {
	start, count := len(dst)+4, values.Len()
	dst = binary.AppendUvarint(append(dst, 0, 0, 0, 0), uint64(count+7)/8<<1|1)
	for row := range count {
		null := values.IsNull(row)
		if dst = appendBit(dst, row, !null); null {
			nulls++
		}
	}
	le.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst, nulls
}

func (w *writer) appendValues(dst []byte, field int, values *sdo.Column) []byte {
	tally, written := output.NewTally(), 0
	for row := range values.Len() {
		if values.IsNull(row) {
			continue
		}
		switch values.Type {
		case sdo.Integer, sdo.Timestamp, sdo.Instant:
			dst = le.AppendUint64(dst, uint64(values.Ints[row]))
		case sdo.Date:
			dst = le.AppendUint32(dst, uint32(values.Ints[row]))
		case sdo.Real:
			dst = chunks.AppendDouble(dst, values.Reals[row])
		case sdo.Boolean:
			dst = appendBit(dst, written, values.Ints[row] != 0)
		case sdo.Shape:
			g, start := values.Shapes.At(row), len(dst)+4
			tally.Add(&g)
			dst = g.AppendWKB(append(dst, 0, 0, 0, 0))
			le.PutUint32(dst[start-4:], uint32(len(dst)-start))
		default:
			value := values.BytesAt(row)
			dst = append(le.AppendUint32(dst, uint32(len(value))), value...)
		}
		written++
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tallies[field].Merge(&tally)
	return dst
}

func (w *writer) WriteEncoded(encoded []byte) error {
	for len(encoded) > 0 {
		w.rows, encoded = w.rows+int64(le.Uint32(encoded)), encoded[4:]
		for i := range w.columns {
			c := &w.columns[i]
			c.nulls, c.unpacked = c.nulls+int64(le.Uint32(encoded)), c.unpacked+int64(le.Uint32(encoded[4:]))
			var page []byte
			page, encoded = cutSized(encoded[8:])
			c.pages, w.size = append(c.pages, page...), w.size+len(page)
		}
	}
	if w.rows < groupRows && w.size < groupBytes {
		return nil
	}
	return w.endGroup()
}

func (w *writer) endGroup() error {
	if w.rows == 0 {
		return nil
	}
	group := parquet.RowGroup{NumRows: w.rows, FileOffset: w.offset, TotalCompressedSize: int64(w.size), Ordinal: int16(len(w.meta.RowGroups))}
	for i, c := range w.columns {
		e := &w.meta.Schema[1+i]
		group.TotalByteSize += c.unpacked
		group.Columns = append(group.Columns, parquet.ColumnChunk{MetaData: parquet.ColumnMetaData{
			Type: e.Type.V, Encoding: []parquet.Encoding{parquet.Plain, parquet.RLE}, PathInSchema: []string{e.Name}, Codec: parquet.Snappy,
			NumValues: w.rows, TotalUncompressedSize: c.unpacked, TotalCompressedSize: int64(len(c.pages)), DataPageOffset: w.offset,
			Statistics: parquet.Statistics{NullCount: c.nulls},
		}})
		if err := w.write(c.pages); err != nil {
			return err
		}
		w.columns[i] = pending{pages: c.pages[:0]}
	}
	w.meta.RowGroups, w.meta.NumRows, w.rows, w.size = append(w.meta.RowGroups, group), w.meta.NumRows+w.rows, 0, 0
	return nil
}

func (w *writer) Abort() {} // a file without its footer is plainly not whole

func (w *writer) Close() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	if primary := w.schema.Geometry(); primary >= 0 {
		geo := geoMetadata{Version: "1.1.0", Primary: w.schema.Fields[primary].Name, Columns: map[string]geoColumn{}}
		for i, f := range w.schema.Fields {
			if f.Type == sdo.Shape {
				geo.Columns[f.Name] = w.describe(&w.tallies[i])
			}
		}
		text, err := json.Marshal(geo)
		if err != nil {
			return err
		}
		w.meta.KeyValueMetadata = []parquet.KeyValue{{Key: "geo", Value: string(text)}}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.meta)
	if err != nil {
		return err
	}
	return w.write(append(le.AppendUint32(footer, uint32(len(footer))), magic...))
}

func (w *writer) describe(tally *output.Tally) geoColumn {
	column := geoColumn{Encoding: "WKB", Types: []string{}, CRS: []byte("null")}
	if w.system != nil {
		column.CRS = []byte(w.system.PROJJSON())
	}
	if box := tally.Box; !box.IsEmpty() {
		column.Box = []float64{box.MinX, box.MinY, box.MaxX, box.MaxY}
	}
	if some, _ := tally.Ordinates(); some.HasM() {
		w.notices.Notify("GeoParquet 1.1 does not provide for measures: they are in the file, but other programs may drop them")
		return column
	}
	for kind, dims := range tally.Dims {
		for bit, suffix := range [...]string{sdo.XY: "", sdo.XYZ: " Z"} {
			if dims&(1<<bit) != 0 {
				column.Types = append(column.Types, sdo.Kind(kind).String()+suffix)
			}
		}
	}
	return column
}
