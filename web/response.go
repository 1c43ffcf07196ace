package web

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"cartouche/internal/parallel"
	"cartouche/stream"
	"cartouche/web/internal/httpx"
)

// response is one request's writer and context, in one allocation.
type response struct {
	httpx.Client
	context.Context
	exchange  httpx.Exchange
	gathering gatheringWriter
	route     *routeMetrics
	written   int64
}

func (v *response) Value(key any) any {
	if key == (httpx.Key{}) {
		return &v.exchange
	}
	return v.Context.Value(key)
}

func (v *response) WriteHeader(status int) {
	if v.exchange.Status != 0 {
		return
	}
	if status >= http.StatusOK {
		v.exchange.Status = status
	}
	v.Client.WriteHeader(status)
}

func (v *response) Write(p []byte) (int, error) {
	v.WriteHeader(http.StatusOK)
	n, err := v.Client.Write(p)
	v.written += int64(n)
	return n, err
}

func (v *response) Spool(p []byte) (int, error) {
	v.WriteHeader(http.StatusOK)
	n, err := v.Client.Spool(p)
	v.written += int64(n)
	return n, err
}

// Headers of every response. Their capacity keeps an Add from changing them.
var (
	noSniff    = []string{"nosniff"}
	revalidate = []string{"private, no-cache"}
	negotiated = []string{"Accept, Accept-Language"}
)

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	ctx, cancel := context.WithDeadline(r.Context(), start.Add(s.options.Timeout))
	defer cancel()
	v := &response{Context: ctx, route: &s.metrics.refused}
	v.exchange = httpx.Exchange{
		Base: s.options.BaseURL, Prefix: prefixOf(r), Locale: s.options.Locale,
		Client: &v.Client, Memory: s.options.QueryMemory, Waits: &s.waits, Connected: r.Context(), Body: r.Body,
	}
	v.Start(ctx, cancel, v.gathering.wrap(ctx, w), s.limits)
	r = r.WithContext(v)
	// A call of replication streams, and limits each of its pieces instead.
	isCall := r.URL.Path == stream.CallPath
	if r.ContentLength != 0 {
		r.Body = http.MaxBytesReader(w, r.Body, s.options.MaxBody)
		if !isCall {
			r.Body = v.SpoolBody(r.Body)
		}
	}
	h := w.Header()
	h["X-Content-Type-Options"], h["Cache-Control"], h["Vary"] = noSniff, revalidate, negotiated
	s.metrics.running.Add(1)
	defer s.finish(v, r, start)
	err := parallel.Protect(func() error {
		if err := s.checkHost(r); err != nil {
			return err
		}
		if answered, err := s.checkOrigin(v, r); answered || err != nil {
			return err
		}
		if r.ContentLength > s.options.MaxBody && !isCall {
			return &http.MaxBytesError{Limit: s.options.MaxBody}
		}
		s.mux.ServeHTTP(v, r)
		return nil
	})
	if errors.Is(err, http.ErrAbortHandler) {
		panic(http.ErrAbortHandler)
	} else if err != nil {
		httpx.Fail(v, r, err)
	}
}

// finish sends what the handler has left in the spool, and records the request.
func (s *Service) finish(v *response, r *http.Request, start time.Time) {
	err := v.Finish()
	if err == httpx.ErrCutOff || v.exchange.Failure == nil {
		v.exchange.Failure = err
	}
	s.record(v, r, start)
	if err != nil {
		panic(http.ErrAbortHandler) // so that it cannot look complete
	}
}

// prefixOf returns the path that http.StripPrefix has taken from a request.
func prefixOf(r *http.Request) string {
	path, _, _ := strings.Cut(r.RequestURI, "?")
	if path == r.URL.Path {
		return ""
	}
	if prefix, found := strings.CutSuffix(path, r.URL.EscapedPath()); found && strings.HasPrefix(prefix, "/") {
		return prefix
	}
	return ""
}

// record counts and logs a request. The log has no query and no header, where secrets may be.
func (s *Service) record(v *response, r *http.Request, start time.Time) {
	x := &v.exchange
	took, status := time.Since(start), max(x.Status, http.StatusOK)
	broken := x.Failure != nil && status < http.StatusBadRequest
	s.metrics.running.Add(-1)
	v.route.observe(status, broken, took, v.written)

	level, message := slog.LevelDebug, "request"
	switch {
	case x.Failure == httpx.ErrCutOff:
		level, message = slog.LevelWarn, "stalled client cut off"
	case errors.Is(x.Connected.Err(), context.Canceled) || x.Failure == httpx.ErrStopping:
		// the client has gone, or will come again
	case broken:
		level, message = slog.LevelError, "response broken off"
	case status >= http.StatusInternalServerError && (x.Failure != nil || !x.Routine):
		// SOAP gives 500 for a client's fault too
		level, message = slog.LevelError, "request failed"
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusMisdirectedRequest:
		level, message = slog.LevelInfo, "request refused"
	case x.Token != "" && !x.Routine && r.Method != http.MethodGet && r.Method != http.MethodHead &&
		r.Method != http.MethodOptions:
		level = slog.LevelInfo
	}
	if !s.options.Log.Enabled(v, level) {
		return
	}
	details := []any{"method", r.Method, "path", r.URL.Path, "status", status, "bytes", v.written,
		"ms", float64(took.Microseconds()) / 1000, "client", r.RemoteAddr}
	if x.Token != "" {
		details = append(details, "token", x.Token)
	}
	if x.Failure != nil {
		details = append(details, "error", x.Failure.Error())
	}
	if crash, ok := errors.AsType[*parallel.Panic](x.Failure); ok {
		details = append(details, "stack", string(crash.Stack))
	}
	s.options.Log.Log(v, level, message, details...)
}
