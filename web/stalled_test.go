package web_test

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"cartouche/layer/auth"
	"cartouche/link/wire"
	"cartouche/sdo"
	"cartouche/web"
)

// stalling is a client that stops in the middle of a request or an answer, until it is let go.
type stalling struct {
	*httptest.ResponseRecorder
	once           sync.Once
	stalled, letGo chan struct{}
	// after is how many bytes of the answer it takes first.
	after int
}

func (s *stalling) stall() {
	s.once.Do(func() { close(s.stalled) })
	<-s.letGo
}

func (s *stalling) Write(p []byte) (int, error) {
	if s.Body.Len()+len(p) > s.after {
		s.stall()
	}
	return s.ResponseRecorder.Write(p)
}

func (s *stalling) Read([]byte) (int, error) {
	s.stall()
	return 0, io.EOF
}

func TestNoEndpointHoldsATurnWhileItWaitsForAClient(t *testing.T) {
	s := embedded(t)
	points := make([]sdo.Geometry, 3000)
	for i := range points {
		points[i] = sdo.NewPoint(float64(i%60), float64(i/60))
	}
	s.Load("points", "EPSG:4326", points...)
	s.SQL("update points set n = n + 1")
	token := s.bearer("all", auth.Rights{Read: []string{"*"}, Write: []string{"*"}})
	service := s.service(web.Options{MaxHeavy: 1, NoBackground: true})
	s.serve(service)
	const feature = `{"action":"insert","collection":"towns","feature":{"type":"Feature","properties":{}}}`
	for _, c := range []struct {
		line, body, header string
		inBody             bool
	}{
		{line: "GET /export/points"},
		{line: "GET /export/points?count"},
		{line: "GET /export/points?format=xlsx"},
		{line: "GET /join/points/points?format=parquet"},
		{line: "GET /collections/points/items?filter=n>0"},
		{line: "GET /changes/points"},
		{line: "GET /changes/points?since=0", header: "Accept: text/event-stream"},
		{line: "POST " + wire.RowsPath + "?layer=points", body: "{}"},
		{line: "POST /export/towns?into=copy"},
		{line: "POST /transactions", body: `{"edits":[` + feature + strings.Repeat(" ", 300_000) + "]}"},
		{line: "POST /window/points", inBody: true},
		{line: "PUT " + wire.RowsPath + "?layer=sent&mode=create", inBody: true},
	} {
		client := &stalling{ResponseRecorder: httptest.NewRecorder()}
		client.stalled, client.letGo = make(chan struct{}), make(chan struct{})
		ctx, leave := context.WithCancel(t.Context())
		r := s.request(c.line, c.body, token, cmp.Or(c.header, "Content-Type: application/json")).WithContext(ctx)
		if c.inBody {
			r.Body, r.ContentLength = io.NopCloser(client), -1
		} else if c.header != "" {
			client.after = 1000 // past the start of the stream
		}
		var served sync.WaitGroup
		served.Go(func() {
			defer func() { _ = recover() }() // of a stream that is broken off
			service.ServeHTTP(client, r)
		})
		<-client.stalled
		s.get("/export/towns?count", token)
		close(client.letGo)
		if c.header != "" {
			leave()
		}
		served.Wait()
		leave()
		if !c.inBody && client.Code != http.StatusOK {
			t.Errorf("%s: %d: %.200s", c.line, client.Code, client.Body)
		}
	}
	s.get("/metrics", token).has("cartouche_heavy_queries_running 0", "cartouche_spooled_bytes 0")
}
