package web

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"cartouche/internal/parallel"
	replication "cartouche/stream"
	"cartouche/web/internal/httpx"
)

// visit is one request's response writer and context, in one allocation.
type visit struct {
	http.ResponseWriter
	context.Context
	httpx.Exchange
	route *routeMetrics
	conn  *gatheringConn // or nil
	sent  int64
}

func (v *visit) Value(key any) any {
	if key == (httpx.Key{}) {
		return &v.Exchange
	}
	return v.Context.Value(key)
}

func (v *visit) Unwrap() http.ResponseWriter { return v.ResponseWriter }

func (v *visit) WriteHeader(status int) {
	if v.Status == 0 && status >= http.StatusOK {
		v.Status = status
	}
	v.ResponseWriter.WriteHeader(status)
}

func (v *visit) Write(p []byte) (n int, err error) {
	if v.Status == 0 {
		v.Status = http.StatusOK
	}
	if v.sent == 0 && v.conn != nil && worthGathering(len(p)) {
		n, err = v.conn.gather(v.ResponseWriter, p)
	} else {
		n, err = v.ResponseWriter.Write(p)
	}
	v.sent += int64(n)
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
	v := &visit{ResponseWriter: w, Context: ctx, route: &s.metrics.refused,
		Exchange: httpx.Exchange{Base: s.options.BaseURL, Prefix: prefixOf(r), Locale: s.options.Locale, Heavy: s.heavy, Waits: &s.waits, Connected: r.Context(), Body: r.Body}}
	v.conn, _ = ctx.Value(connKey{}).(*gatheringConn)
	if r = r.WithContext(v); r.ContentLength != 0 {
		r.Body = http.MaxBytesReader(w, r.Body, s.options.MaxBody)
	}
	h := w.Header()
	h["X-Content-Type-Options"], h["Cache-Control"], h["Vary"] = noSniff, revalidate, negotiated

	s.metrics.running.Add(1)
	defer s.record(v, r, start)
	err := parallel.Protect(func() error {
		if err := s.checkHost(r); err != nil {
			return err
		}
		if answered, err := s.checkOrigin(v, r); answered || err != nil {
			return err
		}
		if r.ContentLength > s.options.MaxBody && r.URL.Path != replication.CallPath { // which limits each piece, and a proxy may give a length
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
func (s *Service) record(v *visit, r *http.Request, start time.Time) {
	took, status := time.Since(start), max(v.Status, http.StatusOK)
	broken := v.Failure != nil && status < http.StatusBadRequest
	s.metrics.running.Add(-1)
	v.route.observe(status, broken, took, v.sent)

	level, message := slog.LevelDebug, "request"
	switch {
	case errors.Is(v.Connected.Err(), context.Canceled) || v.Failure == httpx.ErrStopping: // the client has gone, or will come again
	case broken:
		level, message = slog.LevelError, "response broken off"
	case status >= http.StatusInternalServerError && (v.Failure != nil || !v.Routine): // SOAP gives 500 for a client's fault too
		level, message = slog.LevelError, "request failed"
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusMisdirectedRequest:
		level, message = slog.LevelInfo, "request refused"
	case v.Token != "" && !v.Routine && r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodOptions:
		level = slog.LevelInfo
	}
	if !s.options.Log.Enabled(v, level) {
		return
	}
	details := []any{"method", r.Method, "path", r.URL.Path, "status", status, "bytes", v.sent, "ms", float64(took.Microseconds()) / 1000, "client", r.RemoteAddr}
	if v.Token != "" {
		details = append(details, "token", v.Token)
	}
	if v.Failure != nil {
		details = append(details, "error", v.Failure.Error())
	}
	if crash, ok := errors.AsType[*parallel.Panic](v.Failure); ok {
		details = append(details, "stack", string(crash.Stack))
	}
	s.options.Log.Log(v, level, message, details...)
}
