// Package httpx is what the service's handlers share: errors as problem+json,
// a request's rights, locale and public address, and the limits that keep slow
// clients and heavy queries from holding up the rest.
package httpx

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/layer/live"
	"cartouche/nls"
)

// TokenParameter carries a token for clients that cannot set a header.
const TokenParameter = "access_token"

// Exchange is what the service knows of a request.
type Exchange struct {
	// Rights are what the request may do. Token names its token, if it has one.
	Rights auth.Rights
	Token  string
	// Base is the configured public URL, and Prefix is the path that the service
	// is mounted at. Neither ends in a slash, and both may be empty.
	Base, Prefix string
	// Locale is the service's own.
	Locale *nls.Locale
	// Client is the response's writer, and Memory the budget of the request's query, in bytes.
	Client *Client
	Memory int64
	// Waits and Connected, the request's context before its time limit, are for StartWait.
	Waits     *Waits
	Connected context.Context
	// Body is the request's, free of the limit on its size, for a handler that limits each piece.
	Body io.Reader
	// Routine, set by a handler, keeps a POST that succeeds out of the ordinary log.
	Routine bool

	// Status is set once the response has begun, and Failure by Fail.
	Status  int
	Failure error
}

// Key is the context key of a request's *Exchange.
type Key struct{}

// From returns a request's exchange. A request that did not come through the
// service, as in a handler's own test, may read every layer and write none.
func From(r *http.Request) *Exchange {
	if x, ok := r.Context().Value(Key{}).(*Exchange); ok {
		return x
	}
	return &Exchange{Rights: auth.Rights{Read: []string{layer.EveryLayer}}, Locale: nls.Default()}
}

// With returns the request with an exchange.
func With(r *http.Request, x *Exchange) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), Key{}, x))
}

// BaseURL returns the service's address as the client knows it, with no final slash.
func BaseURL(r *http.Request) string {
	x := From(r)
	switch {
	case x.Base != "":
		return x.Base
	case r.TLS != nil:
		return "https://" + r.Host + x.Prefix
	}
	return "http://" + r.Host + x.Prefix
}

// URL returns the public address of an escaped path, which may have a query. If
// the request had its token in the URL, so has the result.
func URL(r *http.Request, path string) string {
	if strings.Contains(r.URL.RawQuery, TokenParameter) {
		if token := r.URL.Query().Get(TokenParameter); token != "" {
			separator := "?"
			if strings.Contains(path, "?") {
				separator = "&"
			}
			path += separator + TokenParameter + "=" + url.QueryEscape(token)
		}
	}
	return BaseURL(r) + path
}

// IsNLS reports whether a parameter is an NLS setting: nls=NAME=VALUE, or NLS_NAME=VALUE.
func IsNLS(parameter string) bool {
	return parameter == "nls" || len(parameter) > 4 && strings.EqualFold(parameter[:4], "nls_")
}

// Locale returns the service's locale with the request's Accept-Language and
// the NLS parameters of its URL, or of its form if that has been parsed.
func Locale(r *http.Request) (*nls.Locale, error) {
	locale := From(r).Locale
	if languages := r.Header.Get("Accept-Language"); languages != "" {
		locale = locale.WithAcceptLanguage(languages)
	}
	parameters := r.Form
	if parameters == nil {
		parameters = r.URL.Query()
	}
	settings := parameters["nls"]
	for name, values := range parameters {
		if name != "nls" && IsNLS(name) {
			settings = append(settings[:len(settings):len(settings)], name+"="+values[0])
		}
	}
	if len(settings) == 0 {
		return locale, nil
	}
	locale, err := locale.With(nls.FromRequest, settings...)
	return locale, BadRequest(err)
}

// MayRead returns the error to answer with unless the request may read the
// layer. It is the same whether or not the layer exists.
func MayRead(r *http.Request, name string) error {
	if x := From(r); !x.Rights.MayRead(name) {
		return x.refuse("read", name)
	}
	return nil
}

// MayWrite is MayRead for changing a layer.
func MayWrite(r *http.Request, name string) error {
	if x := From(r); !x.Rights.MayWrite(name) {
		return x.refuse("write", name)
	}
	return nil
}

// MayAlter is MayRead for changing a layer's columns or coordinate system.
func MayAlter(r *http.Request, name string) error {
	if x := From(r); !x.Rights.MayAlter(name) {
		return x.refuse("alter", name)
	}
	return nil
}

func (x *Exchange) refuse(verb, name string) error {
	if x.Token == "" {
		return Errorf(http.StatusUnauthorized, "to %s layer %s, send a token with that right (see cartouche token --help)",
			verb, name)
	}
	return Errorf(http.StatusForbidden, "token %s may not %s layer %s", x.Token, verb, name)
}

// Acquire returns a layer that the request may read. Release it when done.
func Acquire(r *http.Request, live *live.Store, name string) (*live.Layer, error) {
	if err := MayRead(r, name); err != nil {
		return nil, err
	}
	return live.Acquire(r.Context(), name)
}

// IsGeneral reports whether a parameter is one that every path takes.
func IsGeneral(parameter string) bool { return parameter == TokenParameter || IsNLS(parameter) }

// Send answers with a whole body. Behind the service it does not wait for the client.
func Send(w http.ResponseWriter, mediaType string, body []byte) {
	values := []string{mediaType, strconv.Itoa(len(body))}
	h := w.Header()
	h["Content-Type"], h["Content-Length"] = values[:1:1], values[1:]
	_, _ = writeSpooled(w, body) // the client has gone
}

func writeSpooled(w http.ResponseWriter, p []byte) (int, error) {
	if spooler, ok := w.(interface{ Spool([]byte) (int, error) }); ok {
		return spooler.Spool(p)
	}
	return w.Write(p)
}

// SendJSON answers with a value as JSON.
func SendJSON(w http.ResponseWriter, mediaType string, value any) error {
	body, err := json.Marshal(value)
	if err == nil {
		Send(w, mediaType, append(body, '\n'))
	}
	return err
}
