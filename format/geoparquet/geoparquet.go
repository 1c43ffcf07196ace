// Package geoparquet reads and writes GeoParquet, and plain Parquet as a table.
//
// parquet-go gives the metadata's types, their Thrift codec and the decoders of
// values. Pages are found, unpacked and written here: its own file reader takes
// memory without bound on a damaged page, and here each page is a task for a core.
// Its reader and writer also take 1.2 to 1.9 times the CPU time: bench/libraries measures that.
package geoparquet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	parquet "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"cartouche/format"
	"cartouche/format/internal/chunks"
	"cartouche/internal/parallel"
)

// Format is GeoParquet.
var Format = format.Format{Name: "parquet", Extensions: []string{".parquet", ".geoparquet"}, Unicode: true,
	Open: open, NewWriter: newWriter}

const magic = "PAR1"

// geoMetadata is the value of the file's "geo" key.
type geoMetadata struct {
	Version string               `json:"version"`
	Primary string               `json:"primary_column"`
	Columns map[string]geoColumn `json:"columns"`
}

type geoColumn struct {
	Encoding string   `json:"encoding"`
	Types    []string `json:"geometry_types"`
	// CRS is absent for longitude and latitude on WGS 84, and null if there is none.
	CRS         json.RawMessage                `json:"crs,omitempty"`
	Box         []float64                      `json:"bbox,omitempty"`
	Edges       string                         `json:"edges,omitempty"`
	Orientation string                         `json:"orientation,omitempty"`
	Covering    map[string]map[string][]string `json:"covering,omitempty"`
}

// unmarshal reads the Thrift structure that data begins with, and returns its
// size. Strings in v share data's memory.
func unmarshal(data []byte, v any) (size int, err error) {
	in := &boundedReader{thriftReader: new(thrift.CompactProtocol).NewReaderFromBytes(data), size: len(data)}
	err = parallel.Protect(func() error { return thrift.NewDecoder(in).Decode(v) })
	return in.BytesRead(), err
}

const maxOpen = 1 << 18

type thriftReader = thrift.Reader // which has a method named Reader

// boundedReader refuses lists that the data cannot hold, and endless nesting,
// before the decoder takes memory for them.
type boundedReader struct {
	thriftReader
	size, open int // bytes of data; structures begun or promised, and not ended
}

func (r *boundedReader) ReadList() (thrift.List, error) {
	list, err := r.thriftReader.ReadList()
	if err == nil && (list.Size < 0 || int(list.Size) > r.size-r.BytesRead() || list.Type > thrift.BINARY &&
		list.Type != thrift.STRUCT) {
		err = io.ErrUnexpectedEOF
	}
	if list.Type == thrift.STRUCT {
		r.open += int(list.Size)
		if r.open > maxOpen {
			err = io.ErrUnexpectedEOF
		}
	}
	return list, err
}

func (r *boundedReader) ReadField() (thrift.Field, error) {
	field, err := r.thriftReader.ReadField()
	switch field.Type {
	case thrift.STOP:
		r.open--
	case thrift.STRUCT:
		r.open++
	}
	if r.open > maxOpen || field.Type == thrift.MAP || field.Type == thrift.SET { // Parquet has neither
		err = io.ErrUnexpectedEOF
	}
	return field, err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// decompress returns a page of the given size, in buffer's memory or in src's.
func decompress(codec parquet.CompressionCodec, buffer *[]byte, src []byte, size int) (page []byte, err error) {
	if codec == parquet.Uncompressed || size == 0 {
		return src[:min(size, len(src))], nil
	}
	if size < 0 || size > format.MaxRecordBytes || size > 1<<24+len(src)<<15 {
		return nil, fmt.Errorf("a page of %d bytes claims to unpack to %d; the limit is %d",
			len(src), size, format.MaxRecordBytes)
	}
	*buffer = chunks.Resize(*buffer, size)
	page = (*buffer)[:size:size]
	n := 0
	switch codec {
	case parquet.Snappy:
		n, err = s2.DecodedLen(src)
		if n == size {
			_, err = s2.Decode(page, src)
		}
	case parquet.Zstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			page, err = decoder.DecodeAll(src, page[:0])
			n = len(page)
		}
	case parquet.Gzip:
		var in *gzip.Reader
		if in, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			n, err = io.ReadFull(in, page)
		}
	case parquet.Brotli:
		n, err = io.ReadFull(brotli.NewReader(bytes.NewReader(src)), page)
	case parquet.Lz4Raw:
		n, err = lz4.UncompressBlock(src, page)
	default:
		return nil, fmt.Errorf("%s compression is not supported: write the file with Snappy or Zstandard", codec)
	}
	if err == nil && n != size {
		err = errDamaged
	}
	return page, err
}
