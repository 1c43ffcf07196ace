//go:build linux

package faults

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"sync/atomic"

	"cartouche/internal/testenv"
)

// proxy stands between commands and PostgreSQL.
type proxy struct {
	// site reaches the store through the proxy.
	*site
	listener net.Listener
	// cut, if set, sees each piece before it is passed on, and says whether to
	// drop every connection instead.
	cut atomic.Pointer[func(piece) bool]
	// silent keeps the server from learning of a drop.
	silent atomic.Bool

	mu    sync.Mutex
	pairs [][2]net.Conn
}

// piece is what one read gave.
type piece struct {
	// commit says that it is a COMMIT, and committed that it is the answer to one.
	commit, committed bool
}

func newProxy(s *site) *proxy {
	location := testenv.Must(url.Parse(s.db))
	server, query := location.Host, location.Query()
	p := &proxy{listener: testenv.Must(net.Listen("tcp", "127.0.0.1:0"))}
	query.Set("sslmode", "disable")
	location.Host, location.RawQuery = p.listener.Addr().String(), query.Encode()
	p.site = s.at(location.String())
	s.Cleanup(func() { p.listener.Close(); p.silent.Store(false); p.drop() })
	go func() {
		for {
			client, err := p.listener.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				client.Close()
				continue
			}
			p.mu.Lock()
			p.pairs = append(p.pairs, [2]net.Conn{client, upstream})
			p.mu.Unlock()
			go p.pass(client, upstream, true)
			go p.pass(upstream, client, false)
		}
	}()
	return p
}

func (p *proxy) pass(from, to net.Conn, toServer bool) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			if !toServer || !p.silent.Load() {
				to.Close()
			}
			return
		}
		read := piece{bytes.HasSuffix(buffer[:n], []byte("\x0bcommit\x00")), bytes.Contains(buffer[:n], []byte("\x0bCOMMIT\x00"))}
		if cut := p.cut.Load(); cut != nil && (*cut)(read) {
			p.drop()
			return
		}
		_, _ = to.Write(buffer[:n]) // the other direction sees to a failure
	}
}

func (p *proxy) drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pair := range p.pairs {
		pair[0].Close()
		if !p.silent.Load() {
			pair[1].Close()
		}
	}
}

// once drops the connections at the first piece that passes a test.
func (p *proxy) once(test func(piece) bool) {
	var done atomic.Bool
	p.cut.Store(new(func(read piece) bool { return !done.Load() && test(read) && !done.Swap(true) }))
}
