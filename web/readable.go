package web

import (
	"context"
	"net/http"
	"slices"

	"cartouche"
	"cartouche/internal/suggest"
	"cartouche/layer"
	"cartouche/layer/live"
	"cartouche/nls"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
)

// readable is the cartouche.Catalog of the layers that a request may read.
type readable struct {
	service *Service
	r       *http.Request
	// held has the layers that are open, until close.
	held map[string]*live.Layer
	// failure is why a layer could not be opened, which is not the fault of the query.
	failure error
}

func (s *Service) readableBy(r *http.Request) *readable {
	return &readable{service: s, r: r, held: map[string]*live.Layer{}}
}

// store returns the store with nothing else to read: no other layer, no file and no link.
func (c *readable) store(locale *nls.Locale, notify func(error)) *cartouche.Store {
	config := cartouche.Config{NLS: locale, Memory: httpx.From(c.r).Memory, Notify: notify}
	return config.Wrap(c.service.live.Store()).Confine(c)
}

// blame gives the error of a query its status.
func (c *readable) blame(err error) error {
	if c.failure != nil {
		return c.failure
	}
	return httpx.QueryError(err)
}

func (c *readable) Names(context.Context) ([]string, error) {
	names, err := c.service.live.Names()
	c.failure = err
	rights := httpx.From(c.r).Rights
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !rights.MayRead(name) }), err
}

// Open leaves the layers to close, so that they may be opened before a transaction that is to read them.
func (c *readable) Open(ctx context.Context, names []string) (layers []sdo.Source, release func(), _ error) {
	for _, name := range names {
		if c.held[name] == nil {
			if c.failure = c.hold(ctx, name); c.failure != nil {
				return nil, nil, c.failure
			}
		}
		layers = append(layers, c.held[name])
	}
	return layers, func() {}, nil
}

func (c *readable) hold(ctx context.Context, name string) error {
	if err := httpx.MayRead(c.r, name); err != nil {
		return err
	}
	l, err := c.service.live.Acquire(ctx, name)
	if err != nil {
		return c.withSuggestion(ctx, name, err)
	}
	c.held[name] = l
	return nil
}

func (c *readable) close() {
	for _, l := range c.held {
		l.Release()
	}
	clear(c.held)
}

// withSuggestion adds the nearest name that the request may read to the error of a missing layer.
func (c *readable) withSuggestion(ctx context.Context, name string, err error) error {
	if !layer.IsNotFound(err) {
		return err
	}
	names, _ := c.Names(ctx) // without them there is only no suggestion
	if near := suggest.Nearest(name, names); near != "" {
		return &httpx.Problem{Status: http.StatusNotFound, Err: nls.Errorf(nls.DidYouMean, httpx.Told(err), near)}
	}
	return err
}
