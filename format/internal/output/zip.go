package output

import (
	"archive/zip"
	"io"
	"time"

	"github.com/klauspost/compress/flate"
)

// Zip is an archive that is compressed for speed.
type Zip struct{ *zip.Writer }

// NewZip starts an archive.
func NewZip(w io.Writer) Zip {
	archive := zip.NewWriter(w)
	packer, err := flate.NewWriter(nil, 3) // one for all members, since it takes a millisecond to make
	archive.RegisterCompressor(zip.Deflate, func(to io.Writer) (io.WriteCloser, error) {
		packer.Reset(to)
		return packer, err
	})
	return Zip{archive}
}

// Add starts a member, and ends the one before.
func (z Zip) Add(name string) (io.Writer, error) {
	return z.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
}
