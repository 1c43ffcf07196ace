package httpx

import (
	"io"
	"net/http"
)

// largeBody is the size past which a request needs a turn. Parsing takes several times
// a body's size in memory, so only as many as there are turns may be at it.
const largeBody = 256 << 10

// body is a request's body, which goes whole to a spool before any of it is read.
type body struct {
	io.ReadCloser
	spool   spool
	arrived bool
	large   bool
	err     error
	// taken is the bytes in hand from the spool, and unread the end of them.
	taken, unread []byte
}

// SpoolBody returns what a handler is to read in place of a request's body. A client that
// is slow to send then holds no more than a spool.
func (c *Client) SpoolBody(source io.ReadCloser) io.ReadCloser {
	c.body = &body{ReadCloser: source, spool: spool{client: c}}
	return c.body
}

// receive waits for the whole body, once. A large one then waits for a turn, which the
// request keeps until it ends.
func (b *body) receive() error {
	if b.arrived {
		return b.err
	}
	b.arrived = true
	buffer := smallBuffers.Get().(*[smallPiece]byte)
	defer smallBuffers.Put(buffer)
	_, b.err = io.CopyBuffer(spoolWriter{&b.spool}, b.ReadCloser, buffer[:])
	b.large = b.spool.size > largeBody
	if b.err == nil && b.large {
		b.err = b.spool.client.beginHeavy()
	}
	if b.err != nil {
		b.spool.reset()
	}
	return b.err
}

type spoolWriter struct{ *spool }

func (w spoolWriter) Write(p []byte) (n int, err error) {
	w.client.hear()
	for n < len(p) {
		added, err := w.put(p[n:])
		n += added
		if err != nil {
			return n, diskError{err}
		}
	}
	return n, nil
}

// diskError is a failure of a spool's file, which is no fault of the client's.
type diskError struct{ error }

func (b *body) Read(p []byte) (int, error) {
	if err := b.receive(); err != nil {
		return 0, err
	}
	if len(b.unread) == 0 {
		if b.spool.size == 0 {
			b.close()
			return 0, io.EOF
		}
		b.spool.release(b.taken)
		b.taken, b.err = b.spool.take()
		if b.err != nil {
			b.err = diskError{b.err}
			return 0, b.err
		}
		b.unread = b.taken
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

// close lets go of what the body has in memory and on disk.
func (b *body) close() {
	b.spool.release(b.taken)
	b.taken, b.unread = nil, nil
	b.spool.reset()
}

// Body reads all of a request's body.
func Body(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	return body, BadRequest(err)
}
