package httpx

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"

	"cartouche/expr"
	"cartouche/index"
	"cartouche/internal/option"
	"cartouche/internal/parallel"
	"cartouche/layer"
	"cartouche/layer/live"
	"cartouche/nls"
)

// Problem is an error whose text is meant for the client.
type Problem struct {
	Status int
	Err    error
}

func (p *Problem) Error() string { return p.Err.Error() }

func (p *Problem) Unwrap() error { return p.Err }

// Errorf returns a *Problem. It wraps as fmt.Errorf does.
func Errorf(status int, format string, args ...any) error {
	return &Problem{status, fmt.Errorf(format, args...)}
}

// BadRequest blames err, unless it is nil or has a status already, on the client.
func BadRequest(err error) error {
	if status, _ := explain(err); err == nil || status != http.StatusInternalServerError {
		return err
	}
	return &Problem{http.StatusBadRequest, err}
}

// QueryError is BadRequest for what stops a running query, which may also be
// the service's own fault: a panic, a damaged pack or a full disk.
func QueryError(err error) error {
	_, crashed := errors.AsType[*parallel.Panic](err)
	if _, onDisk := errors.AsType[*os.PathError](err); crashed || onDisk || errors.Is(err, index.ErrDamaged) {
		return err
	}
	return BadRequest(err)
}

// Status returns the status that Fail gives an error.
func Status(err error) int {
	status, _ := explain(err)
	return status
}

// Told returns what the client may know of an error.
func Told(err error) error {
	_, told := explain(err)
	return told
}

// explain returns an error's status, and what the client may be told of it.
func explain(err error) (int, error) {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p.Status, err
	}
	if missing, ok := errors.AsType[*layer.NotFoundError](err); ok {
		return http.StatusNotFound, missing
	}
	if misfit, ok := errors.AsType[layer.ValueError](err); ok {
		return http.StatusConflict, misfit
	}
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the body is over the limit of %d bytes", large.Limit)
	}
	if _, ok := errors.AsType[diskError](err); ok {
		return http.StatusInsufficientStorage, errors.New("the service has no room for the body; its log has the reason")
	}
	switch {
	case layer.IsNoStore(err) || errors.Is(err, live.ErrUnavailable):
		return http.StatusServiceUnavailable, live.ErrUnavailable
	case errors.Is(err, layer.ErrStandby):
		return http.StatusForbidden, errors.New("this service runs on a standby database: send edits to one on the primary")
	case errors.Is(err, expr.ErrTooLarge):
		return http.StatusUnprocessableEntity, err
	case errors.Is(err, layer.ErrNoFeed):
		return http.StatusNotImplemented, err
	case errors.Is(err, layer.ErrDenied):
		return http.StatusForbidden, errors.New("the database does not allow the service to do this")
	case errors.Is(err, os.ErrDeadlineExceeded):
		return http.StatusRequestTimeout, errors.New("the request came too slowly")
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusGatewayTimeout, errors.New("the request took longer than the service's time limit: ask for less")
	case errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable, errors.New("the request was cancelled")
	}
	return http.StatusInternalServerError, errors.New("the service failed; its log has the reason")
}

// Fail answers with application/problem+json (RFC 9457). Only a Problem's text,
// or that of a missing layer or a misfit value, reaches the client; the rest goes to the log. If
// the response has begun, Fail breaks the connection by panicking with
// http.ErrAbortHandler, so that it cannot look complete.
func Fail(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, context.Canceled) && r.Context().Err() == context.DeadlineExceeded {
		err = context.DeadlineExceeded // an interrupted database does not know why
	}
	x := From(r)
	x.Failure = err
	if x.Status != 0 {
		panic(http.ErrAbortHandler)
	}
	locale, wrong := Locale(r)
	if wrong != nil {
		locale = x.Locale
	}
	status, body := problemOf(err, locale)
	h := w.Header()
	for _, name := range [...]string{"Content-Length", "Content-Disposition", "Content-Encoding", "Content-Crs", "Etag"} {
		delete(h, name)
	}
	h.Set("Content-Type", "application/problem+json")
	h.Set("Cache-Control", "no-store")
	switch status {
	case http.StatusUnauthorized:
		h["Www-Authenticate"] = []string{`Bearer realm="Cartouche"`, `Basic realm="Cartouche", charset="UTF-8"`}
	case http.StatusServiceUnavailable:
		h.Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // the client has gone
}

func problemOf(err error, locale *nls.Locale) (status int, body []byte) {
	status, told := explain(err)
	body, _ = json.Marshal(struct {
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
	}{http.StatusText(status), status, locale.SpeltText(told, option.Parameter)})
	return status, append(body, '\n')
}

// Handler is a handler that leaves its error to Fail.
type Handler func(http.ResponseWriter, *http.Request) error

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		Fail(w, r, err)
	}
}
