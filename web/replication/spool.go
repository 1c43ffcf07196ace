package replication

import (
	"io"
	"math"
	"net/http"
	"os"

	"cartouche/stream"
	"cartouche/web/internal/httpx"
)

// spool keeps frames in order: the first in memory, and the rest in a temporary file.
type spool struct {
	first  []stream.Frame
	size   int
	file   *os.File
	onFile int
	// spilled counts the file's bytes.
	spilled int64
}

const (
	spoolMemory = 8 << 20
	spoolLimit  = 64 << 30
)

func (s *spool) add(f stream.Frame) (err error) {
	if s.size < spoolMemory {
		s.first, s.size = append(s.first, f), s.size+cap(f)
		return nil
	}
	s.spilled += int64(len(f))
	if s.spilled > spoolLimit {
		return httpx.Errorf(http.StatusRequestEntityTooLarge,
			"one transaction or copy through the service may have at most 64 GiB: link to the database itself")
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "cartouche-spool-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // so that a kill leaves nothing, where the system allows it
	}
	s.onFile++
	_, err = s.file.Write(f)
	return err
}

// drain passes on the frames, and leaves the spool empty.
func (s *spool) drain(each func(stream.Frame) error) (err error) {
	defer s.close()
	for _, f := range s.first {
		if err := each(f); err != nil {
			return err
		}
	}
	if s.file != nil {
		_, err = s.file.Seek(0, io.SeekStart)
	}
	for ; s.onFile > 0 && err == nil; s.onFile-- {
		var f stream.Frame
		if f, err = stream.ReadFrame(s.file, math.MaxInt64); err == nil {
			err = each(f)
		}
	}
	return err
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
	*s = spool{}
}
