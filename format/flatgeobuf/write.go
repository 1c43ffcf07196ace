package flatgeobuf

import (
	"bufio"
	"io"

	flatbuffers "github.com/google/flatbuffers/go"

	"cartouche/crs"
	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/format/internal/output"
	"cartouche/sdo"
)

// writer spools the features, since the header and the index come before them.
type writer struct {
	out        io.Writer
	schema     sdo.Schema
	options    format.WriteOptions
	attributes []int
	long       []bool // for each attribute: see noteLong
	system     *crs.CRS
	features   *output.Spool
	leaves     *output.Spool // the lowest level of the index
	above      []sdo.Box     // the level above it
	count      int64
	size       int64
	tally      output.Tally
	builder    featureBuilder
	buffer     []byte
}

func newWriter(out io.Writer, schema sdo.Schema, options format.WriteOptions) (_ format.Writer, err error) {
	w := &writer{out: out, schema: schema, options: options, attributes: output.Attributes(schema),
		tally: output.NewTally()}
	w.long = make([]bool, len(w.attributes))
	w.builder.Builder = flatbuffers.NewBuilder(1024)
	if w.system, err = output.CRS(schema); err != nil {
		return nil, err
	}
	if err := w.begin(); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *writer) begin() error {
	features, err := output.NewSpool("")
	if err != nil {
		return err
	}
	leaves, err := output.NewSpool("")
	if err != nil {
		features.Discard()
		return err
	}
	w.features, w.leaves, w.above, w.count, w.size = features, leaves, nil, 0, 0
	return nil
}

func (w *writer) Abort() {
	w.features.Discard()
	w.leaves.Discard()
}

func (w *writer) Write(rows *sdo.Batch) error {
	shapes := w.schema.Geometry()
	w.noteLong(rows)
	for row := range rows.Len() {
		properties := w.buffer[:0]
		for i, place := range w.attributes {
			if values := &rows.Columns[place]; !values.IsNull(row) {
				properties = appendProperty(le.AppendUint16(properties, uint16(i)), values, row)
			}
		}
		var g sdo.Geometry
		w.buffer = properties
		if shapes >= 0 {
			g = rows.Columns[shapes].Shapes.At(row)
		}
		if err := w.add(&g, properties); err != nil {
			return err
		}
	}
	return nil
}

func appendProperty(dst []byte, values *sdo.Column, row int) []byte {
	switch values.Type {
	case sdo.Integer:
		return le.AppendUint64(dst, uint64(values.Ints[row]))
	case sdo.Real:
		return chunks.AppendDouble(dst, values.Reals[row])
	case sdo.Boolean:
		return append(dst, byte(values.Ints[row]))
	}
	start := len(dst) + 4
	dst = append(dst, 0, 0, 0, 0)
	if values.Type == sdo.Binary {
		dst = append(dst, values.BytesAt(row)...)
	} else {
		dst = values.AppendText(dst, row)
	}
	le.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func (w *writer) add(g *sdo.Geometry, properties []byte) error {
	box := w.tally.Add(g)
	if _, err := w.leaves.Write(appendNode(w.leaves.AvailableBuffer(), box, w.size)); err != nil {
		return err
	}
	w.above = gather(w.above, w.count, box)
	n, err := w.features.Write(w.builder.feature(g, properties))
	w.count, w.size = w.count+1, w.size+int64(n)
	return err
}

// gather adds the box of a level's ith entry to the level above.
func gather(above []sdo.Box, i int64, box sdo.Box) []sdo.Box {
	if i%defaultNode == 0 {
		return append(above, box)
	}
	above[len(above)-1] = above[len(above)-1].Union(box)
	return above
}

func appendNode(dst []byte, box sdo.Box, offset int64) []byte {
	return le.AppendUint64(chunks.AppendDouble(dst, box.MinX, box.MinY, box.MaxX, box.MaxY), uint64(offset))
}

func (w *writer) Close() error {
	defer func() { w.Abort() }()
	some, all := w.tally.Ordinates()
	if some != all {
		w.options.Notify(
			"in FlatGeobuf all geometries have the same ordinates: a height or measure that one lacks is written as NaN")
	}
	if w.settleDecimals() || some != all {
		if err := w.level(some); err != nil {
			return err
		}
	}
	out := bufio.NewWriterSize(w.out, 1<<16)
	out.WriteString(magic) // errors stay in the buffer until Flush
	out.Write(w.header(some))
	if w.isIndexed() {
		w.writeBranches(out)
		if err := w.leaves.CopyTo(out); err != nil {
			return err
		}
	}
	if err := w.features.CopyTo(out); err != nil {
		return err
	}
	return out.Flush()
}

func (w *writer) isIndexed() bool { return !w.tally.Box.IsEmpty() }

// level encodes the features again, each with these ordinates, and with its decimals settled.
func (w *writer) level(dims sdo.Dims) error {
	old := *w
	defer old.Abort()
	in, err := old.features.Rewind()
	if err != nil {
		return err
	}
	if err := w.begin(); err != nil {
		return err
	}
	var g geometryReader
	var properties []byte
	for range old.count {
		if w.buffer, err = chunks.ReadSized(in, w.buffer[:0]); err != nil {
			return err
		}
		if err := g.read(w.buffer, 0); err != nil {
			return err
		}
		g.SetDims(dims)
		feature := rootTable(w.buffer)
		properties = w.appendSettled(properties[:0], feature.vector(featureProperties, 1))
		if err := w.add(&g.Geometry, properties); err != nil {
			return err
		}
	}
	return nil
}

// writeBranches writes the index from its root down to the level above the
// leaves. Each entry holds the place of its first child.
func (w *writer) writeBranches(out *bufio.Writer) {
	tree := [][]sdo.Box{w.above}
	for len(tree[0]) > 1 {
		var above []sdo.Box
		for i, box := range tree[0] {
			above = gather(above, int64(i), box)
		}
		tree = append([][]sdo.Box{above}, tree...)
	}
	below := 0
	for _, level := range tree {
		below += len(level)
		for i, box := range level {
			out.Write(appendNode(out.AvailableBuffer(), box, int64(below+i*defaultNode)))
		}
	}
}

func (w *writer) header(dims sdo.Dims) []byte {
	b := &w.builder
	b.Reset()
	types := [...]byte{sdo.Text: typeString, sdo.Integer: typeLong, sdo.Real: typeDouble, sdo.Boolean: typeBool,
		sdo.Date:      typeDateTime,
		sdo.Timestamp: typeDateTime, sdo.Instant: typeDateTime, sdo.JSON: typeJSON, sdo.Binary: typeBinary,
		sdo.Shape:   typeString,
		sdo.Decimal: typeString, sdo.WKB: typeString}
	var columns []flatbuffers.UOffsetT
	for i, place := range w.attributes {
		f := w.schema.Fields[place]
		if w.becomesReal(i) {
			f.Type = sdo.Real
		}
		name := b.CreateString(f.Name)
		b.StartObject(columnType + 1)
		b.PrependUOffsetTSlot(columnName, name, 0)
		b.PrependByteSlot(columnType, types[f.Type], 0)
		columns = append(columns, b.EndObject())
	}
	var slots [headerCRS + 1]flatbuffers.UOffsetT
	slots[headerColumns] = b.tables(columns)
	if w.options.Layer != "" {
		slots[headerName] = b.CreateString(w.options.Layer)
	}
	nodeSize := uint16(0)
	if box := w.tally.Box; w.isIndexed() {
		slots[headerEnvelope], nodeSize = b.doubles(box.MinX, box.MinY, box.MaxX, box.MaxY), defaultNode
	}
	if w.system != nil {
		var organization flatbuffers.UOffsetT
		authority, code := w.system.Code()
		if code != 0 {
			organization = b.CreateString(authority)
		}
		wkt := b.CreateString(w.system.WKT())
		b.StartObject(crsWKT + 1)
		b.PrependUOffsetTSlot(crsOrganization, organization, 0)
		b.PrependInt32Slot(crsCode, int32(code), 0)
		b.PrependUOffsetTSlot(crsWKT, wkt, 0)
		slots[headerCRS] = b.EndObject()
	}
	b.StartObject(len(slots))
	b.PrependInt64Slot(headerCount, w.count, 0)
	for n, offset := range slots {
		b.PrependUOffsetTSlot(n, offset, 0)
	}
	b.PrependUint16Slot(headerNodeSize, nodeSize, defaultNode)
	b.PrependByteSlot(headerType, byte(w.tally.Kind()), 0)
	b.PrependBoolSlot(headerHasZ, dims.HasZ(), false)
	b.PrependBoolSlot(headerHasM, dims.HasM(), false)
	b.FinishSizePrefixed(b.EndObject())
	return b.FinishedBytes()
}
