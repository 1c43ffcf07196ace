package chunks

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cartouche/internal/option"
)

// Decoder turns a file's text into UTF-8. The zero value checks that it is so already.
type Decoder struct{ from *encoding.Decoder }

// NewDecoder returns a decoder for one goroutine. A nil encoding is UTF-8.
func NewDecoder(from encoding.Encoding) Decoder {
	if from == nil || from == unicode.UTF8 {
		return Decoder{}
	}
	return Decoder{from.NewDecoder()}
}

// IsUTF8 reports whether text needs no decoding.
func (d Decoder) IsUTF8() bool { return d.from == nil }

// Append appends text as UTF-8. It adds nothing if the text is not in the encoding.
func (d Decoder) Append(dst, text []byte) ([]byte, error) {
	if d.from == nil {
		if utf8.Valid(text) {
			return append(dst, text...), nil
		}
	} else if decoded, _, err := transform.Append(d.from, dst, text); err == nil &&
		!bytes.Contains(decoded[len(dst):], []byte("\ufffd")) {
		return decoded, nil
	}
	return dst, option.Errorf("%.40q is not in the encoding that was expected: name the right one with --encoding", text)
}
