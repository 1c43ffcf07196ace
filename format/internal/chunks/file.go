package chunks

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"cartouche/format"
)

// File is a file that many goroutines read parts of.
type File struct {
	*os.File
	Size int64
}

// Open opens a file for reading.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, err
	}
	return &File{file, info.Size()}, nil
}

// Close closes the file, which may be nil.
func (f *File) Close() error {
	if f == nil {
		return nil
	}
	return f.File.Close()
}

// Bytes reads a part of the file into buffer's memory. It takes no memory for a
// part that the file does not have.
func (f *File) Bytes(buffer []byte, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > f.Size-offset {
		return nil, fmt.Errorf("%s is cut short or damaged: it has %d bytes, and claims %d at byte %d",
			filepath.Base(f.Name()), f.Size, size, offset)
	}
	if size > format.MaxRecordBytes+2*Bytes {
		return nil, fmt.Errorf("%s has a record of %d bytes; the limit is %d",
			filepath.Base(f.Name()), size, format.MaxRecordBytes)
	}
	buffer = Resize(buffer, int(size))
	_, err := f.ReadAt(buffer, offset)
	return buffer, err
}

// Double returns the little-endian double that data begins with.
func Double(data []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(data)) }

// AppendDoubles appends all the little-endian doubles in data.
func AppendDoubles(dst []float64, data []byte) []float64 {
	for ; len(data) >= 8; data = data[8:] {
		dst = append(dst, Double(data))
	}
	return dst
}

// AppendDouble appends little-endian doubles.
func AppendDouble(dst []byte, values ...float64) []byte {
	for _, v := range values {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v))
	}
	return dst
}

// ReadSized appends a record that follows its little-endian 32-bit length. It is
// for our own spools, so it trusts the length.
func ReadSized(in *bufio.Reader, dst []byte) ([]byte, error) {
	length, err := in.Peek(4)
	if err != nil {
		return dst, err
	}
	start, size := len(dst), int(binary.LittleEndian.Uint32(length))
	in.Discard(4)
	dst = slices.Grow(dst, size)[:start+size]
	_, err = io.ReadFull(in, dst[start:])
	return dst, err
}
