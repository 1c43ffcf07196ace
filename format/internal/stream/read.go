// Package stream holds what the text formats share: cutting a file into blocks
// of whole records for many cores, and writing encoded rows in order.
package stream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cartouche/format"
	"cartouche/nls"
)

// BlockSize is about how much text one task gets. Tests make it small.
var BlockSize = 512 << 10

// BOM is the byte-order mark of UTF-8.
const BOM = "\xef\xbb\xbf"

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Span is where a block lies in the decoded text.
type Span struct {
	Offset int64
	Size   int
	Line   int64 // of its first byte, from 1
}

// Block is a run of whole records.
type Block struct {
	Span
	Data   []byte
	buffer *[]byte
}

// Release gives the block's memory to a later block.
func (b Block) Release() { buffers.Put(b.buffer) }

// CheckUTF8 returns an error that names the first line that is not UTF-8.
func CheckUTF8(data []byte, line int64) error {
	if utf8.Valid(data) {
		return nil
	}
	at := 0
	for {
		r, n := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && n <= 1 {
			break
		}
		at += n
	}
	return nls.Errorf(nls.NotUTF8, fmt.Sprint(line+CountLines(data[:at])), fmt.Sprintf("0x%02X", data[at]))
}

// CountLines counts the line ends: LF, CRLF and a lone CR.
func CountLines(data []byte) int64 {
	n := bytes.Count(data, []byte("\n"))
	if returns := bytes.Count(data, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(data, []byte("\r\n"))
	}
	return int64(n)
}

// Reader is a window that moves along a text.
type Reader struct {
	Data   []byte // read, and not yet taken or skipped
	Offset int64  // of Data
	Line   int64  // of Data, from 1
	AtEnd  bool   // nothing follows Data
	// Recoded says that the file has a byte-order mark or a named encoding.
	Recoded bool

	src    io.Reader
	closer io.Closer
	buffer *[]byte
}

// NewReader reads UTF-8 from src.
func NewReader(src io.ReadCloser) *Reader {
	return &Reader{Line: 1, src: src, closer: src, buffer: buffers.Get().(*[]byte)}
}

// Open reads a file as its byte-order mark says, else in the named encoding,
// else as UTF-8.
func Open(path, charset string) (*Reader, error) {
	declared := encoding.Nop
	if charset != "" {
		var err error
		if declared, err = nls.Charset(charset); err != nil {
			return nil, err
		} else if declared == unicode.UTF8 {
			declared = encoding.Nop // its decoder would hide bad bytes from CheckUTF8
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := NewReader(file)
	var first [1]byte
	_, _ = file.ReadAt(first[:], 0) // More meets the same error
	// Text that needs no decoder is spared its copying.
	r.Recoded = charset != "" || first[0] >= BOM[0]
	if r.Recoded {
		r.src = transform.NewReader(file, unicode.BOMOverride(declared.NewDecoder()))
	}
	return r, nil
}

// Close closes the file.
func (r *Reader) Close() error { return r.closer.Close() }

// More lengthens Data to a block's size or, if it is near that, to a multiple.
func (r *Reader) More() error {
	if len(r.Data) >= format.MaxRecordBytes {
		return fmt.Errorf("the record on line %d passes the limit of %d MiB: look there for an unclosed quote or bracket",
			r.Line, format.MaxRecordBytes>>20)
	}
	return r.fill(max(BlockSize, Longer(len(r.Data))))
}

// Longer returns the next size for the buffer of a record that has not ended. The
// last steps are large, so that all the buffers up to format.MaxRecordBytes take
// less than one and a half times that.
func Longer(size int) int {
	switch {
	case size >= format.MaxRecordBytes/4:
		return format.MaxRecordBytes
	case size >= format.MaxRecordBytes/16:
		return format.MaxRecordBytes / 4
	}
	return min(2*size, format.MaxRecordBytes/16)
}

func (r *Reader) fill(size int) error {
	if r.AtEnd || len(r.Data) >= size {
		return nil
	}
	*r.buffer = (*r.buffer)[:0]
	if cap(*r.buffer) < size {
		*r.buffer = make([]byte, 0, size)
	}
	r.Data = append(*r.buffer, r.Data...)
	for len(r.Data) < size {
		n, err := r.src.Read(r.Data[len(r.Data):size])
		r.Data = r.Data[:len(r.Data)+n]
		if r.AtEnd = errors.Is(err, io.EOF); r.AtEnd {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Skip drops the first n bytes of Data.
func (r *Reader) Skip(n int) {
	r.Line += CountLines(r.Data[:n])
	r.Offset += int64(n)
	r.Data = r.Data[n:]
}

// Take hands over the first n bytes of Data.
func (r *Reader) Take(n int) Block {
	b := Block{Span{r.Offset, n, r.Line}, r.Data[:n:n], r.buffer}
	r.Skip(n)
	r.buffer = buffers.Get().(*[]byte)
	*r.buffer = append(slices.Grow((*r.buffer)[:0], BlockSize), r.Data...)
	r.Data = *r.buffer
	return b
}

// Blocks cuts the rest of the text. whole returns how many leading bytes of its
// argument are whole records; the last block is whatever remains.
func (r *Reader) Blocks(whole func([]byte) int) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		for {
			if err := r.More(); err != nil {
				yield(Block{}, err)
				return
			}
			if r.AtEnd {
				yield(r.Take(len(r.Data)), nil)
				return
			}
			if n := whole(r.Data); n > 0 && !yield(r.Take(n), nil) {
				return
			}
		}
	}
}

// ErrChanged says that a second pass did not find what the first did.
var ErrChanged = errors.New("the file changed while it was being read")

// Replay yields again the blocks that an earlier pass cut.
func (r *Reader) Replay(spans []Span) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		for _, span := range spans {
			if b, err := r.seek(span); !yield(b, err) || err != nil {
				return
			}
		}
	}
}

func (r *Reader) seek(span Span) (Block, error) {
	gap := int(span.Offset - r.Offset)
	if err := r.fill(gap + span.Size); err != nil {
		return Block{}, err
	}
	if len(r.Data) < gap+span.Size {
		return Block{}, ErrChanged
	}
	r.Skip(gap)
	return r.Take(span.Size), nil
}

// WholeLines is the argument of Blocks for records that no line end is inside.
func WholeLines(data []byte) int {
	if i := bytes.LastIndexByte(data, '\n'); i >= 0 || len(data) == 0 {
		return i + 1
	}
	return bytes.LastIndexByte(data[:len(data)-1], '\r') + 1 // an LF may follow the last byte
}
