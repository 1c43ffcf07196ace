package index

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"cartouche/internal/extsort"
	"cartouche/internal/flat"
	"cartouche/internal/scratch"
	"cartouche/sdo"
)

// packBudget is the memory that a Builder sorts in before it turns to disk.
const packBudget = 256 << 20

// Builder makes a pack.
type Builder struct {
	footer footer
	sorter extsort.Sorter
	out    *bufio.Writer
	offset uint64
	size   int // of the features added
}

// NewBuilder starts a pack of the given fields, the first of which is the gid.
// Close the builder when done.
func NewBuilder(fields []sdo.Field) *Builder {
	return &Builder{footer: footer{Fields: fields}, sorter: extsort.Sorter{Budget: packBudget}}
}

// Close removes temporary files.
func (b *Builder) Close() { b.sorter.Close() }

// Keyed is a batch of features with their places on the curve.
type Keyed struct {
	rows *sdo.Batch
	keys []int64
}

// Key does the part of adding features that can run on any goroutine.
func (b *Builder) Key(rows *sdo.Batch) Keyed {
	keys := make([]int64, rows.Len())
	if geometry := (sdo.Schema{Fields: b.footer.Fields}).Geometry(); geometry >= 0 {
		shapes := &rows.Columns[geometry].Shapes
		for row := range keys {
			keys[row] = hilbertKey(sdo.BoxOf(shapes.Vertices(row)))
		}
	}
	return Keyed{rows, keys}
}

// Add takes features in gid order. They must not change afterwards.
func (b *Builder) Add(ctx context.Context, k Keyed) error {
	ranks := make([]int64, len(k.keys))
	for row := range ranks {
		ranks[row] = int64(b.footer.Count + row)
	}
	b.footer.Count += len(ranks)
	b.size += k.rows.Size()
	return b.sorter.Add(ctx, &sdo.Batch{Columns: append(slices.Clip(k.rows.Columns),
		sdo.Column{Type: sdo.Integer, Ints: ranks}, sdo.Column{Type: sdo.Integer, Ints: k.keys})})
}

// encodedBlock is a block's columns and then its tree.
type encodedBlock struct {
	data     []byte
	sections []section // with offsets into data
	rect     Rect
	ranks    []int64
}

func (e *encodedBlock) encode(rows *sdo.Batch, fields []sdo.Field) {
	e.data, e.sections = e.data[:0], e.sections[:0]
	for i := range fields {
		from := len(e.data)
		e.data = flat.AppendColumn(e.data, &rows.Columns[i])
		e.sections = append(e.sections, sectionOf(uint64(from), e.data[from:]))
	}
	var tree []byte
	if e.rect = emptyRect(); (sdo.Schema{Fields: fields}).Geometry() >= 0 {
		t := treeOf(&rows.Columns[sdo.Schema{Fields: fields}.Geometry()].Shapes)
		tree, e.rect = flat.Bytes(t.flatten()), t.Root()
	}
	e.sections = append(e.sections, sectionOf(uint64(len(e.data)), tree))
	e.data = append(e.data, tree...)
	e.ranks = append(e.ranks[:0], rows.Columns[len(fields)].Ints...)
}

func sectionOf(offset uint64, data []byte) section {
	return section{Offset: offset, Size: uint64(len(data)), Sum: crc32.ChecksumIEEE(data)}
}

// Write sorts the features and writes all of the pack but its stamp.
func (b *Builder) Write(ctx context.Context, w io.Writer) error {
	fields := b.footer.Fields
	b.out = bufio.NewWriterSize(w, min(2<<20, 4096+64*b.footer.Count))
	tables := make([][]section, len(fields)+1)
	order := make([]uint32, b.footer.Count)
	var rects []Rect
	spares := sync.Pool{New: func() any { return new(encodedBlock) }}
	err := extsort.Drain(ctx, &b.sorter, BlockRows, func(_ int, rows *sdo.Batch, yield func(*encodedBlock) error) error {
		block := spares.Get().(*encodedBlock)
		block.encode(rows, fields)
		return yield(block)
	}, func(block *encodedBlock) error {
		defer spares.Put(block)
		for row, rank := range block.ranks {
			order[rank] = uint32(len(rects)*BlockRows + row)
		}
		rects = append(rects, block.rect)
		for i, s := range block.sections {
			s.Offset += b.offset
			tables[i] = append(tables[i], s)
		}
		b.offset += uint64(len(block.data))
		_, err := b.out.Write(block.data)
		return err
	})
	b.sorter.Close()
	if err != nil {
		return err
	}
	var orderTable []section
	for slots := range slices.Chunk(order, orderRows) {
		orderTable = append(orderTable, b.write(flat.Bytes(slots)))
	}
	b.footer.Order, b.footer.Rects = b.write(flat.Bytes(orderTable)), b.write(flat.Bytes(rects))
	for _, table := range tables[:len(fields)] {
		b.footer.Columns = append(b.footer.Columns, b.write(flat.Bytes(table)))
	}
	b.footer.Trees = b.write(flat.Bytes(tables[len(fields)]))
	return b.out.Flush()
}

// write adds a section. b.out keeps any error for Flush.
func (b *Builder) write(data []byte) section {
	s := sectionOf(b.offset, data)
	padding := make([]byte, -len(data)&7)
	_, _ = b.out.Write(data)
	_, _ = b.out.Write(padding)
	b.offset += uint64(len(data) + len(padding))
	return s
}

// Seal finishes what Write wrote.
func (b *Builder) Seal(stamp Stamp) error {
	b.footer.Stamp = stamp
	text, err := json.Marshal(b.footer)
	if err != nil {
		return err
	}
	tail := binary.NativeEndian.AppendUint32(text, uint32(len(text)))
	tail = binary.NativeEndian.AppendUint32(tail, crc32.ChecksumIEEE(text))
	_, _ = b.out.Write(binary.NativeEndian.AppendUint64(tail, packMagic))
	return b.out.Flush()
}

// Finish returns a pack for one use: in memory if it is small, and else in a
// temporary file. It takes the place of Write and Seal.
func (b *Builder) Finish(ctx context.Context) (*Pack, error) {
	if b.size < 32<<20 {
		data := bytes.NewBuffer(make([]byte, 0, b.size+32*b.footer.Count+4096))
		if err := errors.Join(b.Write(ctx, data), b.Seal(Stamp{})); err != nil {
			return nil, err
		}
		return ReadPack(data.Bytes())
	}
	file, err := scratch.File("")
	if err != nil {
		return nil, err
	}
	defer scratch.Remove(file.Name())
	defer file.Close()
	if err := errors.Join(b.Write(ctx, file), b.Seal(Stamp{})); err != nil {
		return nil, err
	}
	return OpenPack(file)
}
