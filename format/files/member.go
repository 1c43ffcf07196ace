package files

import (
	"archive/zip"
	"compress/bzip2"
	"encoding/binary"
	"hash/crc32"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/charmap"

	"cartouche/format/internal/deflate64"
)

// addMethods teaches an archive the ways of packing that common programs choose.
func addMethods(archive *zip.Reader) {
	const methodDeflate64, methodBzip2 = 9, 12
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	archive.RegisterDecompressor(methodDeflate64, deflate64.NewReader)
	archive.RegisterDecompressor(methodBzip2, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
}

// nameOf returns a member's path in UTF-8, with forward slashes. The format's own
// encoding is code page 437, but many programs write UTF-8 and do not say so.
func nameOf(member *zip.File) string {
	name := member.Name
	if spelled := unicodePath(member); spelled != "" {
		name = spelled
	} else if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // every byte is a character
	}
	return strings.ReplaceAll(name, `\`, "/")
}

// unicodePath returns the name in Info-ZIP's extra field, if that is for the present name.
func unicodePath(member *zip.File) string {
	const tag, version = 0x7075, 1
	le := binary.LittleEndian
	for extra := member.Extra; len(extra) >= 4; {
		end := min(4+int(le.Uint16(extra[2:])), len(extra))
		field := extra[4:end]
		if le.Uint16(extra) == tag && len(field) > 5 && field[0] == version &&
			le.Uint32(field[1:]) == crc32.ChecksumIEEE([]byte(member.Name)) && utf8.Valid(field[5:]) {
			return string(field[5:])
		}
		extra = extra[end:]
	}
	return ""
}
