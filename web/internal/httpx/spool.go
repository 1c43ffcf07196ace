package httpx

import (
	"os"
	"sync"

	"cartouche/internal/scratch"
)

// A spool's first piece is small if that is enough, and needs no room in Limits. Bytes
// come back from a file in small pieces too, since a stalled client holds one.
const smallPiece, largePiece = 64 << 10, 512 << 10

var (
	smallBuffers = sync.Pool{New: func() any { return new([smallPiece]byte) }}
	largeBuffers = sync.Pool{New: func() any { return new([largePiece]byte) }}
)

// spool is a queue of bytes between a handler and its client. It keeps them in memory
// while the service has room there, and else in a temporary file.
type spool struct {
	client *Client
	pieces []piece
	size   int64
	// The file is made of blocks of largePiece bytes. free has the offsets of those not in use.
	file     *os.File
	fileSize int64
	free     []int64
}

// piece is some bytes in memory, or else a block of the file that is filled from start to end.
type piece struct {
	bytes      []byte
	block      int64
	start, end int
}

// put adds the first bytes of p, and returns how many. It fails only if the file does,
// which an empty spool needs none of.
func (s *spool) put(p []byte) (n int, err error) {
	if len(s.pieces) == 0 || s.pieces[len(s.pieces)-1].isFull() {
		if err := s.grow(len(p)); err != nil {
			return 0, err
		}
	}
	last := &s.pieces[len(s.pieces)-1]
	if last.bytes != nil {
		n = min(len(p), cap(last.bytes)-len(last.bytes))
		last.bytes = append(last.bytes, p[:n]...)
	} else {
		n, err = s.file.WriteAt(p[:min(len(p), largePiece-last.end)], last.block+int64(last.end))
		last.end += n
	}
	s.size += int64(n)
	return n, err
}

func (p *piece) isFull() bool {
	return p.end == largePiece || p.bytes != nil && len(p.bytes) == cap(p.bytes)
}

// grow adds an empty piece, for a write of some size.
func (s *spool) grow(size int) (err error) {
	limits := s.client.limits
	if size > smallPiece || s.size > 0 {
		if limits.inMemory.Add(largePiece) <= spoolMemory {
			s.pieces = append(s.pieces, piece{bytes: largeBuffers.Get().(*[largePiece]byte)[:0]})
			return nil
		}
		limits.inMemory.Add(-largePiece)
	}
	if s.size == 0 {
		s.pieces = append(s.pieces[:0], piece{bytes: smallBuffers.Get().(*[smallPiece]byte)[:0]})
		return nil
	}
	if s.file == nil {
		if s.file, err = scratch.File(""); err != nil {
			return err
		}
	}
	if len(s.free) == 0 {
		s.free = append(s.free, s.fileSize)
		s.fileSize += largePiece
		s.client.chargeDisk(largePiece)
	}
	s.pieces = append(s.pieces, piece{block: s.free[0]})
	s.free = s.free[1:]
	return nil
}

// take removes the first bytes of a spool that has some. Pass them to release when done.
func (s *spool) take() (bytes []byte, err error) {
	first := &s.pieces[0]
	bytes = first.bytes
	if bytes == nil {
		bytes = smallBuffers.Get().(*[smallPiece]byte)[:min(smallPiece, first.end-first.start)]
		_, err = s.file.ReadAt(bytes, first.block+int64(first.start))
		first.start += len(bytes)
		if first.start == first.end {
			s.free = append(s.free, first.block)
		}
	}
	if first.start == first.end {
		*first = piece{}
		s.pieces = s.pieces[1:]
	}
	s.size -= int64(len(bytes))
	return bytes, err
}

// release gives back the memory of bytes that take returned, or of none.
func (s *spool) release(bytes []byte) {
	switch cap(bytes) {
	case smallPiece:
		smallBuffers.Put((*[smallPiece]byte)(bytes[:smallPiece]))
	case largePiece:
		largeBuffers.Put((*[largePiece]byte)(bytes[:largePiece]))
		s.client.limits.inMemory.Add(-largePiece)
	}
}

// reset empties the spool, and removes its file.
func (s *spool) reset() {
	for _, p := range s.pieces {
		s.release(p.bytes)
	}
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
		scratch.Remove(s.file.Name())
		s.client.chargeDisk(-s.fileSize)
	}
	*s = spool{client: s.client}
}
