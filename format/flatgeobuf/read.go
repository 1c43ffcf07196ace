package flatgeobuf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/internal/parallel"
	"cartouche/sdo"
)

type source struct {
	file    *chunks.File
	schema  sdo.Schema
	types   []byte // of the columns, in the file
	kind    byte   // of every geometry, or 0
	count   int64  // 0 if not known
	start   int64  // of the features
	notices format.Notices
	curves  chunks.Once
	buffers sync.Pool
}

func open(ctx context.Context, path string, options format.ReadOptions) (format.Source, error) {
	file, err := chunks.Open(path)
	if err != nil {
		return nil, err
	}
	s := &source{file: file, notices: options.Notices}
	if err = s.readHeader(); err == nil {
		err = s.survey(ctx)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return s, nil
}

func (s *source) Schema() sdo.Schema { return s.schema }
func (s *source) Close() error       { return s.file.Close() }

func (s *source) readHeader() (err error) {
	data, err := s.file.Bytes(nil, 0, 12)
	if err != nil || string(data[:7]) != magic[:7] {
		return errors.New("the file does not begin with the header of FlatGeobuf version 3")
	}
	if data, err = s.file.Bytes(nil, 12, int64(le.Uint32(data[8:]))); err != nil {
		return err
	}
	defer guard(&err)
	header := rootTable(data)
	s.kind, s.count, s.start = header.GetByteSlot(slot(headerType), 0), header.GetInt64Slot(slot(headerCount), 0),
		int64(12+len(data))
	if s.count < 0 || s.count > s.file.Size {
		return fmt.Errorf("the file is cut short: it claims %d features", uint64(s.count))
	}
	if nodeSize := header.GetUint16Slot(slot(headerNodeSize), defaultNode); nodeSize > 0 && s.count > 0 {
		_, nodes := levels(s.count, int64(max(nodeSize, 2)))
		s.start += nodes * nodeBytes
	}
	if header.GetBoolSlot(slot(headerHasT), false) || header.GetBoolSlot(slot(headerHasTM), false) {
		s.notices.Notify("the vertices have times, which are not read")
	}
	if header.count(headerColumns) > format.MaxFields {
		return chunks.TooManyFields()
	}
	var fields []sdo.Field
	for i := range header.count(headerColumns) {
		column := header.member(headerColumns, i)
		name, code := strings.ToValidUTF8(string(column.vector(columnName, 1)), "\ufffd"),
			column.GetByteSlot(slot(columnType), 0)
		if code > typeBinary {
			return fmt.Errorf("column %q has the unknown type %d", name, code)
		}
		fields, s.types = append(fields, sdo.Field{Name: name, Type: fieldType(code)}), append(s.types, code)
	}
	crs := ""
	if system, ok := header.child(headerCRS); ok {
		organization, code := strings.ToUpper(string(system.vector(crsOrganization, 1))),
			system.GetInt32Slot(slot(crsCode), 0)
		crs = string(system.vector(crsWKT, 1))
		switch name := string(system.vector(crsCodeText, 1)); {
		case code != 0 && cmp.Or(organization, "EPSG") == "EPSG":
			crs = chunks.CRS(strconv.Itoa(int(code)), crs)
		case name == "CRS84":
			crs = "EPSG:4326"
		case crs == "" && (code != 0 || name != ""):
			crs = organization + ":" + cmp.Or(name, strconv.Itoa(int(code)))
		}
	}
	s.schema, err = chunks.Schema(fields, true, crs, s.notices)
	return err
}

func fieldType(code byte) sdo.Type {
	switch code {
	case typeBool:
		return sdo.Boolean
	case typeFloat, typeDouble:
		return sdo.Real
	case typeString:
		return sdo.Text
	case typeJSON:
		return sdo.JSON
	case typeDateTime:
		return sdo.Instant
	case typeBinary:
		return sdo.Binary
	}
	return sdo.Integer
}

// block is whole features, each after its length.
type block struct {
	data         []byte
	buffer       *[]byte
	first, count int64
	end          int64
}

// blocks yields the file's features. A block's receiver puts its buffer back.
func (s *source) blocks(yield func(block, error) bool) {
	b := block{end: s.start}
	for b.end < s.file.Size {
		b.first, b.count = b.first+b.count, 0
		b.buffer, _ = s.buffers.Get().(*[]byte)
		if b.buffer == nil {
			b.buffer = new([]byte)
		}
		data, err := s.file.Bytes(*b.buffer, b.end, min(chunks.Bytes/4, s.file.Size-b.end))
		if len(data) >= 4 && int(le.Uint32(data)) > len(data)-4 {
			data, err = s.file.Bytes(data, b.end, 4+int64(le.Uint32(data)))
		}
		at := 0
		for ; len(data)-at >= 4 && int(le.Uint32(data[at:])) <= len(data)-at-4 && b.count < 2*chunks.Rows; b.count++ {
			at += 4 + int(le.Uint32(data[at:]))
		}
		if err == nil && at == 0 {
			err = errors.New("the file is cut short in the length of a feature")
		}
		*b.buffer, b.data, b.end = data, data[:at], b.end+int64(at)
		if !yield(b, err) || err != nil {
			return
		}
	}
	if found := b.first + b.count; found < s.count {
		yield(b, fmt.Errorf("the file is cut short: it has %d of its %d features", found, s.count))
	}
}

func (b block) features(yield func([]byte) bool) {
	for data := b.data; len(data) > 0; {
		end := 4 + le.Uint32(data)
		if !yield(data[4:end]) {
			return
		}
		data = data[end:]
	}
}

// properties sets values, a slice for each column, to the feature's. A null is nil.
func (s *source) properties(values [][]byte, data []byte) (err error) {
	defer guard(&err)
	clear(values)
	feature := rootTable(data)
	if len(s.types) == 0 && feature.count(featureColumns) > 0 {
		return errors.New("the feature has columns of its own, which is not supported")
	}
	data = slices.Clip(feature.vector(featureProperties, 1))
	for len(data) > 1 { // some writers leave a byte of padding
		column := le.Uint16(data)
		size := [...]uint32{1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, typeBinary: 0}[s.types[column]]
		data = data[2:]
		if size == 0 {
			size, data = le.Uint32(data), data[4:]
		}
		values[column], data = data[:size], data[size:]
	}
	return nil
}

// survey finds the types of the columns whose values decide: one type stands for
// dates and all times, and only text holds an unsigned integer beyond 63 bits.
func (s *source) survey(ctx context.Context) error {
	if !slices.Contains(s.types, typeDateTime) && !slices.Contains(s.types, typeULong) {
		return nil
	}
	all := slices.Repeat([]sdo.Type{chunks.Unknown}, len(s.types))
	err := parallel.Ordered(ctx, s.blocks, func(_ int, b block, yield func([]sdo.Type) error) error {
		types, values := slices.Repeat([]sdo.Type{chunks.Unknown}, len(s.types)), make([][]byte, len(s.types))
		for feature := range b.features {
			_ = s.properties(values, feature) // Read rejects the feature
			for i, value := range values {
				if len(value) > 0 && s.types[i] == typeDateTime {
					_, kind := chunks.ParseTime(value)
					types[i] = chunks.Widen(types[i], kind)
				} else if value != nil && s.types[i] == typeULong && le.Uint64(value) > math.MaxInt64 {
					types[i] = sdo.Text
				}
			}
		}
		s.buffers.Put(b.buffer)
		return yield(types)
	}, chunks.WidenInto(all))
	for i, found := range all {
		if found != chunks.Unknown {
			s.schema.Fields[i].Type = found
		}
	}
	return err
}

func (s *source) Read(ctx context.Context, emit func(*format.Chunk) error) error {
	readers := make([]geometryReader, parallel.Workers())
	return parallel.Ordered(ctx, s.blocks, func(worker int, b block, yield func(*format.Chunk) error) error {
		chunk := chunks.New(s.schema.Fields, "record", int(b.count))
		chunks.Reserve(chunk, len(b.data)/24)
		chunk.Done = float64(b.end) / float64(s.file.Size)
		values, g := make([][]byte, len(s.types)), &readers[worker]
		for feature := range b.features {
			row := len(chunk.Places)
			chunk.Places = append(chunk.Places, b.first+int64(row)+1)
			if err := s.properties(values, feature); err != nil {
				chunks.Reject(chunk, row, err)
			}
			for i, value := range values {
				if err := appendValue(&chunk.Columns[i], s.types[i], value); err != nil {
					chunks.Fail(chunk, i, fmt.Errorf("column %q: %w", s.schema.Fields[i].Name, err))
				}
			}
			if err := g.read(feature, s.kind); err != nil {
				chunks.Fail(chunk, len(values), err)
			} else {
				chunk.Columns[len(values)].Shapes.Append(&g.Geometry)
			}
		}
		s.buffers.Put(b.buffer)
		s.curves.Raise(g.curved)
		return yield(chunk)
	}, func(chunk *format.Chunk) error {
		s.curves.Give(s.notices, chunks.Curves)
		return emit(chunk)
	})
}

func appendValue(column *sdo.Column, code byte, value []byte) error {
	switch {
	case value == nil, code == typeDateTime && len(value) == 0:
		column.AppendNull()
	case code == typeFloat:
		chunks.AppendReal(column, chunks.Single(math.Float32frombits(le.Uint32(value))))
	case code == typeDouble:
		chunks.AppendReal(column, chunks.Double(value))
	case code == typeBool:
		column.AppendInt(int64(min(value[0], 1)))
	case code == typeULong && column.Type == sdo.Text:
		column.Bytes = strconv.AppendUint(column.Bytes, le.Uint64(value), 10)
		column.EndValue()
	case column.Type == sdo.Integer:
		var wide [8]byte
		copy(wide[8-len(value):], value)
		if v, shift := le.Uint64(wide[:]), 64-8*len(value); code == typeUByte || code == typeUShort || code == typeUInt {
			column.AppendInt(int64(v >> shift))
		} else {
			column.AppendInt(int64(v) >> shift)
		}
	case code != typeBinary && !utf8.Valid(value):
		return fmt.Errorf("%.40q is not UTF-8, as FlatGeobuf's text must be", value)
	case code == typeJSON:
		chunks.AppendJSON(column, value)
	case column.Type.InBytes():
		column.AppendBytes(value)
	case !chunks.AppendTime(column, value):
		return fmt.Errorf("%.40q is not of type %s", value, column.Type)
	}
	return nil
}
