package web

import (
	"io"
	"net/http"
	"os"
	"strconv"
	"sync"

	"cartouche/internal/option"
	"cartouche/internal/scratch"
	"cartouche/web/internal/httpx"
)

// noticeHeader carries what the command would say on standard error.
const noticeHeader = "Cartouche-Notice"

// heldBytes is how much of a result is held back, so that an early failure
// still gets its status, and a small result its length.
const heldBytes = 64 << 10

// resultBody is the body of a result.
type resultBody struct {
	w         http.ResponseWriter
	r         *http.Request
	mediaType string
	held      []byte
	// rest is where the bytes go once there are too many to hold. HTTP/1.0 has no
	// chunks and so no way to break off, and its results go to a spool first.
	rest  io.Writer
	spool *os.File

	mu      sync.Mutex
	notices []string
}

func (s *resultBody) notify(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	quoted := strconv.QuoteToASCII(message)
	s.notices = append(s.notices, quoted)
}

func (s *resultBody) notice(notice error) {
	s.notify(option.Printer{Spelling: option.Parameter}.Text(notice))
}

func (s *resultBody) setHeaders() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w.Header().Set("Content-Type", s.mediaType)
	s.w.Header()[noticeHeader] = s.notices[:min(len(s.notices), 10):min(len(s.notices), 10)]
}

func (s *resultBody) Write(p []byte) (_ int, err error) {
	if s.rest == nil {
		if len(s.held)+len(p) <= heldBytes {
			s.held = append(s.held, p...)
			return len(p), nil
		}
		if s.r.ProtoAtLeast(1, 1) {
			s.setHeaders()
			s.rest = s.w
		} else if s.spool, err = scratch.File(""); err != nil {
			return 0, err
		} else {
			s.rest = s.spool
		}
		if _, err := s.rest.Write(s.held); err != nil {
			return 0, err
		}
	}
	return s.rest.Write(p)
}

// finish sends what has not been sent of a whole result.
func (s *resultBody) finish() error {
	if s.rest == nil {
		s.setHeaders()
		httpx.Send(s.w, s.mediaType, s.held)
	}
	if s.spool == nil {
		return nil
	}
	size, err := s.spool.Seek(0, io.SeekCurrent)
	if err == nil {
		s.setHeaders()
		s.w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		_, err = io.Copy(s.w, io.NewSectionReader(s.spool, 0, size))
	}
	return err
}

func (s *resultBody) close() {
	if s.spool != nil {
		_ = s.spool.Close()
		scratch.Remove(s.spool.Name())
	}
}
