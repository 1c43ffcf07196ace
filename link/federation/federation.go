// Package federation lets queries and loads span links. LINK:LAYER names a layer
// of another store or of a service, or a table of a PostGIS database.
package federation

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cartouche/format/files"
	"cartouche/layer"
	"cartouche/link"
)

// Federation is a store and the links of it that are in use. It is for one
// goroutine at a time.
type Federation struct {
	home    *layer.Store
	options layer.Options
	sites   []*Site
	own     *Site // what Home returns
}

// New returns the federation of a store, whose links are opened with the options.
// It touches nothing until a name has a colon.
func New(home *layer.Store, options layer.Options) *Federation {
	return &Federation{home: home, options: options}
}

// Close closes the sites, and leaves the store open.
func (f *Federation) Close() {
	for _, s := range f.sites {
		s.Close()
	}
	f.sites = nil
}

// Home returns the store itself as a site, which has no link and no tables. Do not close it.
func (f *Federation) Home() *Site {
	if f.own == nil {
		f.own = &Site{Store: f.home, notify: f.home.Notify}
	}
	return f.own
}

// Site returns the other end of a link.
func (f *Federation) Site(ctx context.Context, name string) (*Site, error) {
	if i := slices.IndexFunc(f.sites, func(s *Site) bool { return s.Name == name }); i >= 0 {
		return f.sites[i], nil
	}
	l, err := link.Get(ctx, f.home, name)
	if err != nil {
		return nil, err
	}
	s, err := Open(l, f.options)
	if err == nil {
		f.sites = append(f.sites, s)
	}
	return s, err
}

// InFile returns the site in use whose store is the file at a path, or nil.
func (f *Federation) InFile(path string) *Site {
	for _, s := range f.sites {
		target, errTarget := os.Stat(path)
		if store, err := os.Stat(s.Address); err == nil && errTarget == nil && os.SameFile(target, store) {
			return s
		}
	}
	return nil
}

// Locate splits LINK:LAYER. The site is nil for any other name, for a layer of
// the store itself that has a colon in its name, and for what looks like a file.
// Look for a file that exists first.
func (f *Federation) Locate(ctx context.Context, name string) (site *Site, rest string, err error) {
	prefix, rest, found := strings.Cut(name, ":")
	if !found || !link.IsName(prefix) {
		return nil, name, nil
	}
	own, err := f.home.Names(ctx)
	if err != nil && !layer.IsNoStore(err) {
		return nil, "", err
	}
	switch {
	case slices.ContainsFunc(own, func(other string) bool { return strings.EqualFold(other, name) }):
		return nil, name, nil
	case strings.HasPrefix(rest, "//") || prefix == "PG" && strings.Contains(rest, "="):
		// it may hold a password, so it is not quoted
		return nil, "",
			errors.New("an address is no layer: name it with `cartouche link add NAME URL`, and then write NAME:LAYER")
	case len(prefix) == 1 && strings.IndexAny(rest, `/\`) == 0: // a drive
		return nil, name, nil
	}
	site, err = f.Site(ctx, prefix)
	if _, missing := errors.AsType[*link.NotFoundError](err); missing {
		if files.IsData(name) || filepath.VolumeName(name) != "" {
			return nil, name, nil
		}
		err = fmt.Errorf("%s: %w", name, err)
	}
	return site, rest, err
}
