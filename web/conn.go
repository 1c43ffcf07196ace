package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
)

// Package http sends a response of over 4 KB in two system calls. A gatheringConn makes
// one of them, which saves a tenth of the CPU time of a small box's request.
type gatheringConn struct {
	*net.TCPConn
	held *[]byte
}

type connKey struct{}

type gatheringListener struct{ net.Listener }

func (l gatheringListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		return &gatheringConn{TCPConn: tcp}, nil
	}
	return conn, err
}

var gathered = sync.Pool{New: func() any { return new([]byte) }}

func worthGathering(size int) bool { return size > 3<<10 && size < 128<<10 }

func (c *gatheringConn) Write(p []byte) (int, error) {
	if c.held == nil {
		return c.TCPConn.Write(p)
	}
	*c.held = append(*c.held, p...)
	return len(p), nil
}

// gather sends a response's head and the start of its body together.
func (c *gatheringConn) gather(w http.ResponseWriter, body []byte) (int, error) {
	held := gathered.Get().(*[]byte)
	defer gathered.Put(held)
	*held, c.held = (*held)[:0], held
	n, err := w.Write(body)
	if flusher, ok := w.(http.Flusher); ok {
		flusher.Flush()
	}
	c.held = nil
	if _, failure := c.TCPConn.Write(*held); failure != nil {
		return 0, errors.Join(failure, c.Close())
	}
	return n, err
}

// gatheringWriter gathers the first write of a response, if that is worth it.
type gatheringWriter struct {
	http.ResponseWriter
	conn *gatheringConn // nil after the first write
}

// wrap returns the writer to use in place of w, for a request with the context.
func (g *gatheringWriter) wrap(ctx context.Context, w http.ResponseWriter) http.ResponseWriter {
	g.ResponseWriter = w
	g.conn, _ = ctx.Value(connKey{}).(*gatheringConn)
	return g
}

func (g *gatheringWriter) Unwrap() http.ResponseWriter { return g.ResponseWriter }

func (g *gatheringWriter) Write(p []byte) (int, error) {
	conn := g.conn
	g.conn = nil
	if conn != nil && worthGathering(len(p)) {
		return conn.gather(g.ResponseWriter, p)
	}
	return g.ResponseWriter.Write(p)
}
