package geoparquet

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math"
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
	groupBytes = 15 << 20
)

// writer makes a page of each column of a batch, and holds one row group.
type writer struct {
	out     io.Writer
	schema  sdo.Schema
	notices format.Notices
	systems []*crs.CRS // for each field
	meta    parquet.FileMetaData
	offset  int64
	columns []pending
	rows    int64 // in the row group
	size    int
	buffer  []byte
	// waiting has the pages of a finished row group. They are written bit by bit as the next
	// one fills, since one long write would hold up the goroutines that encode.
	waiting, written [][]byte
	// spool holds the pages until Close if there are decimals, whose scale all rows decide.
	spool *output.Spool

	pages   sync.Pool
	mu      sync.Mutex
	tallies []output.Tally // for each field
	digits  []digitCount
}

// pending is a column's share of the row group.
type pending struct {
	// pages are kept apart, since one growing buffer would touch twice the memory.
	pages           [][]byte
	packed          int64
	nulls, unpacked int64
}

// keep copies a page to a column, in the memory of an earlier row group if there is any.
func (w *writer) keep(c *pending, page []byte) {
	const piece = 256 << 10 // small pages are written together
	if len(c.pages) == 0 || len(c.pages[len(c.pages)-1]) >= piece {
		var memory []byte
		if last := len(w.written) - 1; last >= 0 {
			memory, w.written = w.written[last], w.written[:last]
		}
		c.pages = append(c.pages, memory)
	}
	last := &c.pages[len(c.pages)-1]
	*last = append(*last, page...)
	c.packed += int64(len(page))
}

// writeWaiting writes at least some bytes of the finished row groups, or all.
func (w *writer) writeWaiting(size int) error {
	for size > 0 && len(w.waiting) > 0 {
		pages := w.waiting[0]
		if _, err := w.out.Write(pages); err != nil {
			return err
		}
		w.waiting, w.written, size = w.waiting[1:], append(w.written, pages[:0]), size-len(pages)
	}
	return nil
}

func newWriter(out io.Writer, schema sdo.Schema, options format.WriteOptions) (_ format.Writer, err error) {
	w := &writer{out: out, schema: schema, notices: options.Notices, columns: make([]pending, len(schema.Fields)),
		tallies: slices.Repeat([]output.Tally{output.NewTally()}, len(schema.Fields))}
	w.digits, w.systems = make([]digitCount, len(schema.Fields)), make([]*crs.CRS, len(schema.Fields))
	for i, f := range schema.Fields {
		if f.Type.IsGeometry() && schema.CRSOf(i) != "" {
			if w.systems[i], err = crs.Parse(schema.CRSOf(i)); err != nil {
				return nil, err
			}
		}
	}
	w.meta = parquet.FileMetaData{Version: 1, CreatedBy: "Cartouche", RowGroups: []parquet.RowGroup{},
		Schema: []parquet.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(schema.Fields)))}}}
	for _, f := range schema.Fields {
		w.meta.Schema = append(w.meta.Schema, element(f))
	}
	if err := w.write([]byte(magic)); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(schema.Fields, func(f sdo.Field) bool { return f.Type == sdo.Decimal }) {
		w.spool, err = output.NewSpool("")
	}
	return w, err
}

func element(f sdo.Field) parquet.SchemaElement {
	e := parquet.SchemaElement{Name: f.Name, RepetitionType: thrift.New(parquet.Optional),
		Type: thrift.New(parquet.ByteArray)}
	microseconds := parquet.TimeUnit{Value: &parquet.MicroSeconds{}}
	switch f.Type {
	case sdo.Text, sdo.Decimal:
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
		e.Type.V, e.LogicalType.Value = parquet.Int64,
			&parquet.TimestampType{IsAdjustedToUTC: f.Type == sdo.Instant, Unit: microseconds}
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
// nulls, its unpacked size, and its page after the page's length. A page of
// decimals is still bare text.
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
		var err error
		if b.plain, err = w.appendValues(b.plain, i, &rows.Columns[i]); err != nil {
			return nil, err
		}
		if rows.Columns[i].Type == sdo.Decimal {
			dst = appendPart(dst, nulls, len(b.plain), nil, b.plain)
		} else if dst, err = b.appendPage(dst, count, nulls); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// appendPage packs b.plain, and appends it as a column's part of what Encode gives.
func (b *pageBuffers) appendPage(dst []byte, count, nulls int) ([]byte, error) {
	b.packed = s2.EncodeSnappy(chunks.Resize(b.packed, s2.MaxEncodedLen(len(b.plain))), b.plain)
	header, err := thrift.Marshal(new(thrift.CompactProtocol), &parquet.PageHeader{
		Type: parquet.DataPage, UncompressedPageSize: int32(len(b.plain)), CompressedPageSize: int32(len(b.packed)),
		CRC: int32(crc32.ChecksumIEEE(b.packed)),
		DataPageHeader: thrift.New(parquet.DataPageHeader{NumValues: int32(count), Encoding: parquet.Plain,
			DefinitionLevelEncoding: parquet.RLE, RepetitionLevelEncoding: parquet.RLE,
			Statistics: parquet.Statistics{NullCount: int64(nulls)}}),
	})
	return appendPart(dst, nulls, len(b.plain), header, b.packed), err
}

func appendPart(dst []byte, nulls, unpacked int, header, body []byte) []byte {
	for _, n := range [...]int{nulls, len(header) + unpacked, len(header) + len(body)} {
		dst = le.AppendUint32(dst, uint32(n))
	}
	return append(append(dst, header...), body...)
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
	first := len(dst)
	for range (count + 7) / 8 {
		dst = append(dst, 0xff)
	}
	mayBeNull := len(values.Nulls)
	if values.Type == sdo.Shape && !values.Shapes.OnlyPoints() {
		mayBeNull = count
	}
	for row := range mayBeNull {
		if values.IsNull(row) {
			dst[first+row/8] &^= 1 << (row % 8)
			nulls++
		}
	}
	le.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst, nulls
}

func (w *writer) appendValues(dst []byte, field int, values *sdo.Column) ([]byte, error) {
	if len(values.Nulls) == 0 && values.Type == sdo.Real {
		return chunks.AppendDouble(dst, values.Reals...), nil
	}
	tally, written := output.NewTally(), 0
	var digits digitCount
	var scratch sdo.Geometry
	for row := range values.Len() {
		if values.IsNull(row) {
			continue
		}
		switch values.Type {
		case sdo.Integer, sdo.Timestamp, sdo.Instant:
			dst = le.AppendUint64(dst, uint64(values.Ints[row]))
		case sdo.Date:
			dst = le.AppendUint32(dst, uint32(max(-endlessDay, min(values.Ints[row], endlessDay))))
		case sdo.Real:
			dst = chunks.AppendDouble(dst, values.Reals[row])
		case sdo.Boolean:
			dst = appendBit(dst, written, values.Ints[row] != 0)
		case sdo.Shape, sdo.WKB:
			g, err := values.GeometryAt(row, &scratch)
			if err != nil {
				return nil, fmt.Errorf("column %q: %w", w.schema.Fields[field].Name, err)
			}
			start := len(dst) + 4
			tally.Add(&g)
			dst = g.AppendWKB(append(dst, 0, 0, 0, 0))
			le.PutUint32(dst[start-4:], uint32(len(dst)-start))
		default:
			value := values.BytesAt(row)
			dst = append(le.AppendUint32(dst, uint32(len(value))), value...)
			if values.Type == sdo.Decimal {
				digits.add(value)
			}
		}
		written++
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tallies[field].Merge(&tally)
	w.digits[field].merge(digits)
	if len(dst) > format.MaxRecordBytes {
		return nil, errTooLong
	}
	return dst, nil
}

func (w *writer) WriteEncoded(encoded []byte) error {
	if w.spool == nil || len(encoded) == 0 {
		return w.add(encoded)
	}
	_, _ = w.spool.Write(le.AppendUint32(nil, uint32(len(encoded)))) // an error comes again
	_, err := w.spool.Write(encoded)
	return err
}

// addSpooled settles the types of decimals, and adds the pages that waited for that.
func (w *writer) addSpooled() error {
	var asText []string
	for i, f := range w.schema.Fields {
		if f.Type == sdo.Decimal && w.digits[i].fits() {
			w.digits[i].declare(&w.meta.Schema[1+i])
		} else if f.Type == sdo.Decimal {
			asText = append(asText, f.Name)
		}
	}
	output.Name(w.notices, "Parquet's decimals are finite and have at most 38 digits, so these are written as text", asText)
	in, err := w.spool.Rewind()
	var b pageBuffers
	var spooled, packed []byte
	for err == nil {
		spooled, err = chunks.ReadSized(in, spooled[:0])
		if err == io.EOF {
			return nil
		} else if err == nil {
			packed, err = w.packDecimals(packed[:0], spooled, &b)
		}
		if err == nil {
			err = w.add(packed)
		}
	}
	return err
}

// packDecimals appends what Encode gave, with its pages of decimals finished.
func (w *writer) packDecimals(dst, encoded []byte, b *pageBuffers) (_ []byte, err error) {
	count := int(le.Uint32(encoded))
	dst, encoded = append(dst, encoded[:4]...), encoded[4:]
	for i, f := range w.schema.Fields {
		page, rest := cutSized(encoded[8:])
		part := encoded[:len(encoded)-len(rest)]
		encoded = rest
		if f.Type != sdo.Decimal {
			dst = append(dst, part...)
			continue
		}
		b.plain = append(b.plain[:0], page...)
		if _, texts := cutSized(page); w.digits[i].fits() {
			b.plain = w.digits[i].appendUnscaled(b.plain[:len(page)-len(texts)], texts)
		}
		if dst, err = b.appendPage(dst, count, int(le.Uint32(part))); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// add takes finished pages into the row group.
func (w *writer) add(encoded []byte) error {
	if err := w.writeWaiting(len(encoded)); err != nil {
		return err
	}
	for len(encoded) > 0 {
		w.rows, encoded = w.rows+int64(le.Uint32(encoded)), encoded[4:]
		for i := range w.columns {
			c := &w.columns[i]
			c.nulls, c.unpacked = c.nulls+int64(le.Uint32(encoded)), c.unpacked+int64(le.Uint32(encoded[4:]))
			var page []byte
			page, encoded = cutSized(encoded[8:])
			w.keep(c, page)
			w.size += len(page)
		}
	}
	if w.rows >= groupRows || w.size >= groupBytes {
		w.endGroup()
	}
	return nil
}

func (w *writer) endGroup() {
	if w.rows == 0 {
		return
	}
	group := parquet.RowGroup{NumRows: w.rows, FileOffset: w.offset, TotalCompressedSize: int64(w.size),
		Ordinal: int16(len(w.meta.RowGroups))}
	for i := range w.columns {
		c, e := &w.columns[i], &w.meta.Schema[1+i]
		group.TotalByteSize += c.unpacked
		group.Columns = append(group.Columns, parquet.ColumnChunk{MetaData: parquet.ColumnMetaData{
			Type: e.Type.V, Encoding: []parquet.Encoding{parquet.Plain, parquet.RLE}, PathInSchema: []string{e.Name},
			Codec:     parquet.Snappy,
			NumValues: w.rows, TotalUncompressedSize: c.unpacked, TotalCompressedSize: c.packed, DataPageOffset: w.offset,
			Statistics: parquet.Statistics{NullCount: c.nulls},
		}})
		w.waiting, w.offset = append(w.waiting, c.pages...), w.offset+c.packed
		*c = pending{pages: c.pages[:0]}
	}
	w.meta.RowGroups, w.meta.NumRows, w.rows, w.size = append(w.meta.RowGroups, group), w.meta.NumRows+w.rows, 0, 0
}

// Abort leaves a file without its footer, which is plainly not whole.
func (w *writer) Abort() {
	if w.spool != nil {
		w.spool.Discard()
	}
}

func (w *writer) Close() error {
	defer w.Abort()
	if w.spool != nil {
		if err := w.addSpooled(); err != nil {
			return err
		}
	}
	w.endGroup()
	if err := w.writeWaiting(math.MaxInt); err != nil {
		return err
	}
	geo := geoMetadata{Version: "1.1.0", Columns: map[string]geoColumn{}}
	for i, f := range w.schema.Fields {
		if f.Type.IsGeometry() {
			geo.Columns[f.Name] = w.describe(&w.tallies[i], w.systems[i])
		}
		if f.Type.IsGeometry() && geo.Primary == "" || i == w.schema.Geometry() {
			geo.Primary = f.Name
		}
	}
	if len(geo.Columns) > 0 {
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

func (w *writer) describe(tally *output.Tally, system *crs.CRS) geoColumn {
	column := geoColumn{Encoding: "WKB", Types: []string{}, CRS: []byte("null")}
	if system != nil {
		column.CRS = []byte(system.PROJJSON())
	}
	if box := tally.Box; !box.IsEmpty() {
		column.Box = []float64{box.MinX, box.MinY, box.MaxX, box.MaxY}
	}
	if some, _ := tally.Ordinates(); some.HasM() {
		w.notices.Notify(
			"GeoParquet 1.1 does not provide for measures: they are in the file, but other programs may drop them")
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
