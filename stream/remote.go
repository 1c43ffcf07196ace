package stream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"

	"cartouche/internal/parallel"
	"cartouche/link"
)

// remote is a site behind a Cartouche service.
type remote struct {
	link link.Link
	// limit is the size of a frame that the service last said it takes. A call that
	// sends packets always follows one that does not.
	limit atomic.Int64
}

// Remote returns the site of the service that a link leads to.
func Remote(l link.Link) Site { return &remote{link: l} }

func (s *remote) Close() {}

func (s *remote) Call(ctx context.Context, r Request, in Stream, out func(Packet) error) (Reply, error) {
	if in == nil {
		return s.post(ctx, bytes.NewReader(append(jsonFrame(requestFrame, r), Ending{}.Frame()...)), out, func() bool {
			return true
		})
	}
	body, pipe := io.Pipe()
	var failure error // of in itself
	var sent atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer pipe.Close()
		write := func(f Frame) error {
			if _, err := pipe.Write(f); err != nil {
				return errEnough // the answer, or the lack of one, will say why
			}
			return nil
		}
		err := write(jsonFrame(requestFrame, r))
		if err == nil {
			err = parallel.Protect(func() error {
				return in(func(p Packet) error { return p.Frames(s.limit.Load(), write) })
			})
		}
		var ending Ending
		if err != nil && !errors.Is(err, errEnough) {
			failure, ending.Error = err, "the sender gave up"
		}
		sent.Store(true)
		_ = write(ending.Frame()) // likewise
	}()
	reply, err := s.post(ctx, body, out, sent.Load)
	body.Close()
	<-done
	if failure != nil && err != nil {
		err = failure
	}
	return reply, err
}

// post reads the answer to a body. The service may answer before all is sent.
func (s *remote) post(ctx context.Context, body io.Reader, out func(Packet) error, sent func() bool) (Reply, error) {
	response, err := s.link.Do(ctx, http.MethodPost, CallPath, body, "Content-Type", MediaType)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	limit, err := strconv.ParseInt(response.Header.Get(LimitHeader), 10, 64)
	if err != nil {
		return Reply{}, fmt.Errorf("the answer of %s is not that of a Cartouche service", s.link)
	}
	s.limit.Store(limit)
	for {
		f, err := ReadFrame(response.Body, maxFrame)
		if err != nil {
			return Reply{}, fmt.Errorf("%s: %w", s.link, err)
		}
		if !f.IsPacket() || out == nil {
			if sent() { // so that the connection can be used again
				defer io.CopyN(io.Discard, response.Body, 1)
			}
			return s.end(f)
		}
		p, err := f.Packet()
		if err == nil {
			err = out(p)
		}
		if err != nil {
			return Reply{}, err
		}
	}
}

func (s *remote) end(f Frame) (Reply, error) {
	e, err := f.Ending()
	if e.Reply.Profile != nil {
		e.Reply.Profile.Address = s.link.Address
	}
	if err == nil && e.Error != "" {
		err = errors.New(e.Error)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", s.link, err)
	}
	return e.Reply, err
}
