package web

import (
	"context"
	"net/http"
	"slices"

	"cartouche"
	"cartouche/nls"
	"cartouche/sdo"
	"cartouche/web/internal/httpx"
)

// readable is the cartouche.Catalog of the layers that a request may read.
type readable struct {
	service *Service
	r       *http.Request
	// failure is why a layer could not be opened, which is not the fault of the query.
	failure error
}

// store returns the store with nothing else to read: no other layer, no file and no link.
func (c *readable) store(locale *nls.Locale, notify func(error)) *cartouche.Store {
	config := cartouche.Config{NLS: locale, Notify: notify}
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

func (c *readable) Open(ctx context.Context, names []string) (layers []sdo.Source, release func(), _ error) {
	var releases []func()
	release = func() {
		for _, release := range releases {
			release()
		}
	}
	for _, name := range names {
		if c.failure = httpx.MayRead(c.r, name); c.failure != nil {
			release()
			return nil, nil, c.failure
		}
		l, err := c.service.live.Acquire(ctx, name)
		if err != nil {
			c.failure = err
			release()
			return nil, nil, err
		}
		layers, releases = append(layers, l), append(releases, l.Release)
	}
	return layers, release, nil
}
