package grid

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/zlib"
	"golang.org/x/image/tiff/lzw"
)

// This file reads as much of TIFF as grids need. Package x/image/tiff reads only
// pictures: neither floats, nor bands that lie apart, nor a file's later images.

const (
	tagSubfileType     = 254
	tagWidth           = 256
	tagLength          = 257
	tagBitsPerSample   = 258
	tagCompression     = 259
	tagStripOffsets    = 273
	tagSamplesPerPixel = 277
	tagRowsPerStrip    = 278
	tagStripByteCounts = 279
	tagPlanar          = 284
	tagPredictor       = 317
	tagTileWidth       = 322
	tagTileLength      = 323
	tagTileOffsets     = 324
	tagTileByteCounts  = 325
	tagSampleFormat    = 339
)

const maxImages = 10_000

// image is one directory of a TIFF file.
type image struct {
	file   []byte
	order  binary.ByteOrder
	fields map[uint16]field
}

// field is the values of a tag, each of a size in bytes.
type field struct {
	size int
	data []byte
}

// span returns a part of a file, or nil if that passes its end.
func span(file []byte, offset, size int64) []byte {
	if offset < 0 || size < 0 || size > int64(len(file))-offset {
		return nil
	}
	return file[offset : offset+size]
}

func readImages(file []byte) (images []*image, err error) {
	var order binary.ByteOrder = binary.LittleEndian
	if file[0] == 'M' {
		order = binary.BigEndian
	}
	if len(file) < 8 || order.Uint16(file[2:]) != 42 {
		return nil, errors.New("it is not a plain TIFF file, and BigTIFF is not read")
	}
	room := len(file) // directories that overlap or loop soon exceed it
	for next := int64(order.Uint32(file[4:])); next != 0; {
		count := span(file, next, 2)
		if count == nil {
			return nil, errCutShort
		}
		entries := span(file, next+2, 12*int64(order.Uint16(count))+4)
		room -= len(entries)
		if entries == nil || room < 0 || len(images) == maxImages {
			return nil, errCutShort
		}
		m := &image{file, order, map[uint16]field{}}
		for ; len(entries) > 4; entries = entries[12:] {
			size := map[uint16]int64{2: 1, 3: 2, 4: 4, 12: 8}[order.Uint16(entries[2:])] // ASCII, SHORT, LONG, DOUBLE
			length := size * int64(order.Uint32(entries[4:]))
			data := span(entries[8:12], 0, length)
			if length > 4 {
				data = span(file, int64(order.Uint32(entries[8:])), length)
				if data == nil {
					return nil, errCutShort
				}
			}
			m.fields[order.Uint16(entries)] = field{int(size), data}
		}
		images, next = append(images, m), int64(order.Uint32(entries))
	}
	return images, nil
}

func (m *image) text(tag uint16) string { return strings.TrimRight(string(m.fields[tag].data), "\x00") }

func (m *image) numbers(tag uint16) (values []float64) {
	f := m.fields[tag]
	for data := f.data; len(data) > 0 && f.size > 1; data = data[f.size:] {
		if f.size == 8 {
			values = append(values, math.Float64frombits(m.order.Uint64(data)))
		} else {
			values = append(values, float64(unsigned(m.order, data, f.size)))
		}
	}
	return values
}

func (m *image) integer(tag uint16, fallback int) int {
	if values := m.numbers(tag); len(values) > 0 && values[0] >= 0 {
		return int(min(values[0], math.MaxInt32))
	}
	return fallback
}

func unsigned(order binary.ByteOrder, data []byte, size int) uint32 {
	if size == 2 {
		return uint32(order.Uint16(data))
	}
	return order.Uint32(data)
}

// layout says how the samples of a band lie in a row of a tile or strip.
type layout struct {
	order         binary.ByteOrder
	size, format  int // of a sample: its bytes, and 1 for unsigned, 2 for signed or 3 for a float
	predictor     int
	width         int // in pixels
	stride, inner int // the samples in a pixel, and which of them is the band's
}

// eachRun passes all of a band to visit, a part of a row at a time.
func (m *image) eachRun(band int, visit func(x, y int, values []float64)) error {
	width, length := m.integer(tagWidth, 0), m.integer(tagLength, 0)
	l := layout{order: m.order, size: m.integer(tagBitsPerSample, 1) / 8, format: m.integer(tagSampleFormat, 1),
		predictor: m.integer(tagPredictor, 1), width: m.integer(tagTileWidth, width), stride: m.integer(tagSamplesPerPixel, 1), inner: band}
	rows := m.integer(tagTileLength, min(length, m.integer(tagRowsPerStrip, length)))
	offsets := append(m.numbers(tagTileOffsets), m.numbers(tagStripOffsets)...)
	counts := append(m.numbers(tagTileByteCounts), m.numbers(tagStripByteCounts)...)
	if l.size != 4 && (l.size != 2 || l.format == 3) || l.format < 1 || l.format > 3 || l.predictor < 1 || l.predictor > 3 {
		return errors.New("its samples are not 32-bit floats, nor integers of 16 or 32 bits")
	}
	if l.width < 1 || l.width > max(width, 1<<14) || rows < 1 || l.stride > 16 {
		return errors.New("its tiles are of an impossible size")
	}
	across, down, block := (width+l.width-1)/l.width, (length+rows-1)/rows, 0
	if m.integer(tagPlanar, 1) == 2 {
		l.stride, l.inner, block = 1, 0, band*across*down
	}
	if block+across*down > min(len(offsets), len(counts)) {
		return errCutShort
	}
	row, values := make([]byte, l.width*l.stride*l.size), make([]float64, l.width)
	for i := range across * down {
		x, top := i%across*l.width, i/across*rows
		r, err := m.unpack(span(m.file, int64(offsets[block+i]), int64(counts[block+i])))
		for y := top; y < min(top+rows, length) && err == nil; y++ {
			if _, err = io.ReadFull(r, row); err == nil {
				l.decode(values, row)
				visit(x, y, values[:min(l.width, width-x)])
			}
		}
		if err == nil { // the checksum is at the end
			_, err = io.CopyN(io.Discard, r, int64(min(rows, 1<<14)*len(row))+1)
			if err == io.EOF {
				continue
			}
		}
		if err != nil {
			return fmt.Errorf("its block %d is damaged: %w", block+i+1, err)
		}
	}
	return nil
}

func (m *image) unpack(block []byte) (io.Reader, error) {
	r := bytes.NewReader(block)
	switch method := m.integer(tagCompression, 1); method {
	case 1:
		return r, nil
	case 5:
		return lzw.NewReader(r, lzw.MSB, 8), nil
	case 8, 32946:
		return zlib.NewReader(r)
	default:
		return nil, fmt.Errorf("compression %d is not read, but only Deflate and LZW", method)
	}
}

// decode undoes the predictor of a row, and takes the band's values out of it.
func (l *layout) decode(values []float64, row []byte) {
	if l.predictor == 3 { // bytes are differences, and the highest of all samples come first
		for i := l.stride; i < len(row); i++ {
			row[i] += row[i-l.stride]
		}
	}
	var bits uint32
	for i := range values {
		sample := i*l.stride + l.inner
		switch l.predictor {
		case 1:
			bits = unsigned(l.order, row[sample*l.size:], l.size)
		case 2:
			bits += unsigned(l.order, row[sample*l.size:], l.size)
		default:
			for at := sample; at < len(row); at += l.width * l.stride {
				bits = bits<<8 | uint32(row[at])
			}
		}
		spare := 32 - 8*l.size
		switch l.format {
		case 1:
			values[i] = float64(bits << spare >> spare)
		case 2:
			values[i] = float64(int32(bits<<spare) >> spare)
		default:
			values[i] = float64(math.Float32frombits(bits))
		}
	}
}
