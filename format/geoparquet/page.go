package geoparquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"sync"

	parquet "github.com/parquet-go/parquet-go/format"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/sdo"
)

var le = binary.LittleEndian

var errDamaged = errors.New("a page is damaged")

// maxPageValues bounds the memory of one page, whose runs could claim any length.
const maxPageValues = 1 << 26

// firstDictionary is what the first version of Parquet calls RLEDictionary.
const firstDictionary parquet.Encoding = 2

// page is where a page lies, and what its header says.
type page struct {
	leaf         *node
	codec        parquet.CompressionCodec
	offset       int64
	stored, size int
	count        int // of values, nulls included
	encoding     parquet.Encoding
	v2           *parquet.DataPageHeaderV2
	dictionary   func() (*sdo.Column, error)
}

// pages lists the data pages of one column in one row group.
func (s *source) pages(group *parquet.RowGroup, leaf *node) (pages []page, err error) {
	meta := &group.Columns[leaf.first].MetaData
	at := meta.DataPageOffset
	if first := meta.DictionaryPageOffset; first > 0 && (first < at || at == 0) {
		at = first
	}
	dictionary := func() (*sdo.Column, error) { return nil, errors.New("a page needs a dictionary that is not there") }
	var buffer []byte
	for left := meta.NumValues; left > 0; {
		var header parquet.PageHeader
		length := 0
		for size := int64(512); ; size *= 16 { // the statistics in a header can be long
			if buffer, err = s.file.Bytes(buffer, at, min(size, s.file.Size-at)); err != nil {
				return nil, err
			}
			if length, err = unmarshal(buffer, &header); err == nil {
				break
			} else if size > 1<<24 || size >= s.file.Size-at {
				return nil, fmt.Errorf("the header of the page at byte %d is damaged: %w", at, err)
			}
		}
		p := page{leaf: leaf, codec: meta.Codec, offset: at + int64(length), dictionary: dictionary,
			stored: int(header.CompressedPageSize), size: int(header.UncompressedPageSize)}
		switch at = p.offset + int64(p.stored); header.Type {
		case parquet.DictionaryPage:
			p.count = int(header.DictionaryPageHeader.V.NumValues)
		case parquet.DataPage:
			p.count, p.encoding = int(header.DataPageHeader.V.NumValues), header.DataPageHeader.V.Encoding
			if leaf.defined > 0 && header.DataPageHeader.V.DefinitionLevelEncoding == parquet.BitPacked {
				return nil, errors.New("the long obsolete BIT_PACKED levels are not supported")
			}
		case parquet.DataPageV2:
			p.v2 = &header.DataPageHeaderV2.V
			p.count, p.encoding = int(p.v2.NumValues), p.v2.Encoding
		}
		switch {
		case p.stored < 0 || p.size < 0 || p.count < 0 || p.count > maxPageValues:
			return nil, fmt.Errorf("the page at byte %d is damaged, or has more than %d values", p.offset, maxPageValues)
		case header.Type == parquet.DictionaryPage:
			dictionary = sync.OnceValues(func() (*sdo.Column, error) {
				d := decoder{source: s}
				data, err := d.load(&p)
				if err == nil {
					err = d.decodeValues(&p, data, p.count)
				}
				return d.values, err
			})
		case p.count > 0:
			pages, left = append(pages, p), left-int64(p.count)
		}
	}
	return pages, nil
}

// decoder decodes pages, into memory that the next page takes over.
type decoder struct {
	source               *source
	repeats, definitions []uint8     // empty where the column has none
	values               *sdo.Column // those that are not null
	plain, converted     sdo.Column
	stored, unpacked     []byte
	unsplit              []byte
	indexes              []uint32
}

// load returns a page's bytes. From the second version it takes the levels off.
func (d *decoder) load(p *page) (data []byte, err error) {
	if d.stored, err = d.source.file.Bytes(d.stored, p.offset, int64(p.stored)); err != nil {
		return nil, err
	}
	if p.v2 == nil {
		return decompress(p.codec, &d.unpacked, d.stored, p.size)
	}
	repeats, definitions := int(p.v2.RepetitionLevelsByteLength), int(p.v2.DefinitionLevelsByteLength)
	if repeats < 0 || definitions < 0 || repeats+definitions > min(p.stored, p.size) {
		return nil, errDamaged
	}
	if d.repeats, err = levels(d.repeats, d.stored[:repeats], p.leaf.repeats, p.count); err != nil {
		return nil, err
	}
	if d.definitions, err = levels(d.definitions, d.stored[repeats:][:definitions], p.leaf.defined, p.count); err != nil {
		return nil, err
	}
	if data = d.stored[repeats+definitions:]; p.v2.IsCompressed.Valid && !p.v2.IsCompressed.V {
		return data, nil
	}
	return decompress(p.codec, &d.unpacked, data, p.size-repeats-definitions)
}

func (d *decoder) decode(p *page) error {
	data, err := d.load(p)
	take := func(dst []uint8, most uint8) []uint8 {
		if most == 0 || err != nil {
			return dst[:0]
		}
		var runs []byte
		runs, data = cutSized(data)
		dst, err = levels(dst, runs, most, p.count)
		return dst
	}
	if p.v2 == nil {
		d.repeats = take(d.repeats, p.leaf.repeats)
		d.definitions = take(d.definitions, p.leaf.defined)
	}
	if err != nil {
		return err
	}
	present := p.count
	for _, level := range d.definitions {
		if level != p.leaf.defined {
			present--
		}
	}
	return d.decodeValues(p, data, present)
}

// cutSized splits off bytes that follow their length. Both are nil if they are not all there.
func cutSized(data []byte) (value, rest []byte) {
	if len(data) < 4 || int(le.Uint32(data)) > len(data)-4 {
		return nil, nil
	}
	end := 4 + int(le.Uint32(data))
	return data[4:end], data[end:]
}

func levels(dst []uint8, data []byte, most uint8, count int) ([]uint8, error) {
	if most == 0 {
		return dst[:0], nil
	}
	return unpack(dst, data, bits.Len8(most), count)
}

// unpack decodes Parquet's mix of runs and packed bits. Unlike the library's
// decoder it stops at count, whatever length a run claims.
func unpack[T uint8 | uint32](dst []T, data []byte, width, count int) ([]T, error) {
	for dst = dst[:0]; len(dst) < count; {
		header, n := binary.Uvarint(data)
		if n <= 0 || width > 32 || header > math.MaxUint32 {
			return nil, errDamaged
		}
		run, size := int(header>>1), (width+7)/8
		if header&1 == 1 {
			run *= 8
		}
		if run = min(run, count-len(dst)); header&1 == 1 {
			size = (run*width + 7) / 8
		}
		if data = data[n:]; size > len(data) {
			return nil, errDamaged
		}
		var window uint64
		for held, at := 0, 0; run > 0; run-- {
			for ; held < width; held, at = held+8, at+1 {
				window |= uint64(data[at]) << held
			}
			if dst = append(dst, T(window&(1<<width-1))); header&1 == 1 {
				window, held = window>>width, held-width
			}
		}
		data = data[size:]
	}
	return dst, nil
}

func (d *decoder) decodeValues(p *page, data []byte, count int) (err error) {
	physical, size := p.leaf.Type.V, [...]int{0, 4, 8, 12, 4, 8, 0, int(p.leaf.TypeLength.V)}[p.leaf.Type.V]
	out := &d.plain
	out.Reset()
	d.values = out
	switch encoding := p.encoding; {
	case count == 0:
	case encoding == parquet.RLEDictionary || encoding == firstDictionary:
		return d.lookUp(p, data, count)
	case encoding == parquet.Plain:
		err = decodePlain(out, physical, data, size, count)
	case encoding == parquet.ByteStreamSplit && size > 0 && len(data) == size*count:
		d.unsplit = chunks.Resize(d.unsplit, len(data))
		for i := range size {
			for j, b := range data[i*count:][:count] {
				d.unsplit[j*size+i] = b
			}
		}
		err = decodePlain(out, physical, d.unsplit, size, count)
	case encoding == parquet.RLE && physical == parquet.Boolean:
		runs, _ := cutSized(data)
		d.indexes, err = unpack(d.indexes, runs, 1, count)
		for _, v := range d.indexes {
			out.AppendInt(int64(v))
		}
	case encoding == parquet.DeltaBinaryPacked && (physical == parquet.Int32 || physical == parquet.Int64):
		if out.Ints, _, err = deltas(out.Ints, data, count); physical == parquet.Int32 {
			for i, v := range out.Ints {
				out.Ints[i] = int64(int32(v))
			}
		}
	case (encoding == parquet.DeltaLengthByteArray || encoding == parquet.DeltaByteArray) && physical >= parquet.ByteArray:
		err = decodeDeltaBytes(out, data, size, count, encoding == parquet.DeltaByteArray)
	default:
		err = fmt.Errorf("the encoding %s is not supported for the type %s", encoding, physical)
	}
	if err != nil {
		return err
	}
	return d.convert(p.leaf)
}

func (d *decoder) lookUp(p *page, data []byte, count int) error {
	dictionary, err := p.dictionary()
	if err != nil {
		return err
	} else if len(data) == 0 {
		return io.ErrUnexpectedEOF
	}
	if d.indexes, err = unpack(d.indexes, data[1:], int(data[0]), count); err != nil {
		return err
	}
	d.values.Type = dictionary.Type
	entries := uint32(dictionary.Len())
	for _, i := range d.indexes {
		if i >= entries {
			return errDamaged
		}
		if d.values.AppendFrom(dictionary, int(i)); len(d.values.Bytes) > format.MaxRecordBytes {
			return errTooLong
		}
	}
	return nil
}

var errTooLong = errors.New("a page unpacks to more than 1 GiB, which is the limit")

func decodePlain(out *sdo.Column, physical parquet.Type, data []byte, size, count int) error {
	if len(data) < max(size*count, (count+7)/8) {
		return errDamaged
	}
	for i := range count {
		switch value := data[i*size:]; physical {
		case parquet.Boolean:
			out.AppendInt(int64(data[i/8] >> (i % 8) & 1))
		case parquet.Int32:
			out.AppendInt(int64(int32(le.Uint32(value))))
		case parquet.Int64:
			out.AppendInt(int64(le.Uint64(value)))
		case parquet.Int96: // nanoseconds, then the Julian day
			const unixEpoch, microsecondsPerDay = 2440588, 24 * 60 * 60 * 1e6
			out.AppendInt((int64(le.Uint32(value[8:]))-unixEpoch)*microsecondsPerDay + int64(le.Uint64(value))/1000)
		case parquet.Float:
			out.AppendReal(float64(math.Float32frombits(le.Uint32(value))))
		case parquet.Double:
			out.AppendReal(chunks.Double(value))
		case parquet.FixedLenByteArray:
			out.AppendBytes(value[:size])
		default:
			if value, data = cutSized(data); value == nil {
				return errDamaged
			}
			out.AppendBytes(value)
		}
	}
	return nil
}

// deltas decodes count integers of DELTA_BINARY_PACKED, and returns what follows them.
func deltas(dst []int64, data []byte, count int) (_ []int64, rest []byte, err error) {
	varint := func() uint64 {
		v, n := binary.Uvarint(data)
		if data = data[max(n, 0):]; n <= 0 {
			err = errDamaged
		}
		return v
	}
	zigzag := func() int64 { v := varint(); return int64(v>>1) ^ -int64(v&1) }
	block, parts, total, value := varint(), varint(), varint(), zigzag()
	if err != nil || total != uint64(count) || parts == 0 || block > maxPageValues || parts > block || block%(8*parts) != 0 {
		return nil, nil, errDamaged
	}
	perPart := int(block / parts)
	for dst = append(dst[:0], value); len(dst) < count; {
		least := zigzag()
		if err != nil || int(parts) > len(data) {
			return nil, nil, errDamaged
		}
		widths := data[:parts]
		data = data[parts:]
		for _, w := range widths {
			width, n := int(w), min(perPart, count-len(dst))
			if n == 0 {
				break
			} else if width > 64 || n*width > 8*len(data) {
				return nil, nil, errDamaged
			}
			for i := range n {
				var step uint64
				for got, bit := 0, i*width; got < width; got += 8 - (bit+got)%8 {
					step |= uint64(data[(bit+got)/8]>>((bit+got)%8)) << got
				}
				value += least + int64(step&(1<<width-1))
				dst = append(dst, value)
			}
			data = data[min(perPart*width/8, len(data)):]
		}
	}
	return dst, data, nil
}

// decodeDeltaBytes decodes values that follow their lengths and, if shared, the
// lengths of what each shares with the one before. size is 0 unless it is fixed.
func decodeDeltaBytes(out *sdo.Column, data []byte, size, count int, shared bool) (err error) {
	var prefixes, lengths []int64
	if shared {
		if prefixes, data, err = deltas(nil, data, count); err != nil {
			return err
		}
	}
	if lengths, data, err = deltas(nil, data, count); err != nil {
		return err
	}
	var last []byte
	for i, length := range lengths {
		prefix := 0
		if shared {
			prefix = int(uint32(prefixes[i]))
		}
		own := int(uint32(length))
		if prefix > len(last) || own > len(data) || size > 0 && prefix+own != size {
			return errDamaged
		} else if len(out.Bytes) > format.MaxRecordBytes {
			return errTooLong
		}
		out.Bytes = append(out.Bytes, last[:prefix]...)
		out.AppendBytes(data[:own])
		last, data = out.BytesAt(i), data[own:]
	}
	return nil
}
