package geoparquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	parquet "github.com/parquet-go/parquet-go/format"

	"cartouche/sdo"
)

var le = binary.LittleEndian

var errDamaged = errors.New("a page is damaged")

// maxPageValues bounds the memory of one page, whose runs could claim any length.
const maxPageValues = 1 << 26

// page is where a page lies, and what its header says.
type page struct {
	leaf         *node
	codec        parquet.CompressionCodec
	offset       int64
	stored, size int
	count        int    // of values, nulls included
	checksum     uint32 // of the stored bytes, or 0 for none
	encoding     parquet.Encoding
	v2           *parquet.DataPageHeaderV2
	dictionary   func() (*sdo.Column, error)
}

// pages lists the data pages of one column in one row group.
func (s *source) pages(group *parquet.RowGroup, leaf *node) (pages []page, err error) {
	meta := &group.Columns[leaf.first].MetaData
	if other := group.Columns[leaf.first].FilePath; other != "" {
		return nil, fmt.Errorf("its values are in another file, %.80q: read that one", other)
	}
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
			stored: int(header.CompressedPageSize), size: int(header.UncompressedPageSize), checksum: uint32(header.CRC)}
		at = p.offset + int64(p.stored)
		switch header.Type {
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
	joined               []byte
	indexes              []int32
}

// load returns a page's bytes. From the second version it takes the levels off.
func (d *decoder) load(p *page) (data []byte, err error) {
	if d.stored, err = d.source.file.Bytes(d.stored, p.offset, int64(p.stored)); err != nil {
		return nil, err
	}
	if p.checksum != 0 && crc32.ChecksumIEEE(d.stored) != p.checksum {
		return nil, fmt.Errorf("the page at byte %d fails its checksum, so the file is damaged: get it again", p.offset)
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
	data = d.stored[repeats+definitions:]
	if p.v2.IsCompressed.Valid && !p.v2.IsCompressed.V {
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
