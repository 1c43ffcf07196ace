package cartouche

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"cartouche/format/files"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/link"
	"cartouche/link/federation"
	"cartouche/loader"
	"cartouche/nls"
	"cartouche/sdo"
)

// input is what a name in a query stands for. Two that are equal are opened once.
type input struct {
	// site has the layer. It is nil for a file.
	site *federation.Site
	path string
	// layer is empty for a file that is named whole.
	layer string
	// source, unless nil, stands in place of all else: it is a temporary table, which is open already.
	source sdo.Source
}

// IsFile tells a file, or one layer of a file, from the name of a stored or linked layer: it exists,
// and has a format's extension or a folder before it.
func IsFile(name string) bool {
	path, _ := files.SplitLayer(name)
	if !files.IsData(path) && !strings.ContainsAny(path, `/\`) {
		return path == files.Stdin
	}
	_, err := os.Stat(path)
	return err == nil
}

// resolve finds what names stand for, and opens nothing.
func (c *session) resolve(ctx context.Context, names []string) ([]input, error) {
	inputs := make([]input, len(names))
	for i, name := range names {
		if c.catalog == nil && IsFile(name) {
			inputs[i].path, inputs[i].layer = files.SplitLayer(name)
			continue
		}
		site, rest, err := c.locate(ctx, name)
		if err != nil {
			return nil, err
		}
		inputs[i] = input{site: site, layer: rest}
	}
	return inputs, nil
}

// locate splits LINK:LAYER. Any other name is of the store itself.
func (c *session) locate(ctx context.Context, name string) (*federation.Site, string, error) {
	if c.catalog != nil {
		return c.links.Home(), name, nil
	}
	site, rest, err := c.links.Locate(ctx, name)
	if site == nil {
		return c.links.Home(), name, err
	}
	return site, rest, err
}

// Sources opens layers, files and links as a query does, for the packages query and edit. They are good until release.
func (s *Store) Sources(ctx context.Context, r Reading, names ...string) (_ []sdo.Source, release func(), _ error) {
	c := s.newSession()
	inputs, err := c.resolve(ctx, names)
	var sources []sdo.Source
	if err == nil {
		r = c.reading(r, inputs)
		sources, err = c.open(ctx, inputs, r, false)
	}
	if err == nil {
		err = asInQuery(r.Unused())
	}
	if err != nil {
		c.close()
		return nil, nil, inGo(err)
	}
	return sources, c.close, nil
}

// asInQuery renames the options of a Reading that a query has others of.
func asInQuery(err error) error {
	return option.Rename(err, map[option.Name]option.Name{"crs": "source-crs", "format": "source-format", "wkt": "wkt-column"})
}

// reading completes the options for reading all the inputs of a call.
func (c *session) reading(r Reading, inputs []input) Reading {
	r.NLS, r.Used = cmp.Or(r.NLS, c.config.NLS), loader.Used{}
	if notices := c.Notices; r.Notices == nil && notices != nil {
		var given sync.Map // a file may be opened twice, to learn which options are for it
		r.Notices = func(notice error) {
			if _, repeated := given.LoadOrStore(notice.Error(), true); !repeated {
				notices(asInQuery(notice))
			}
		}
	}
	var paths, tables int
	for i, in := range inputs {
		switch {
		case slices.Index(inputs, in) < i:
		case in.site == nil:
			paths++
		case in.site.Kind == link.Postgres:
			tables++
		}
	}
	r.Several = paths > 1
	r.KeepOwnCRS = paths+tables > 1 && !strings.EqualFold(r.CRS, "none")
	return r
}

// open returns a source for each input, until release. The layers of each store are at one moment.
// With stream, a file is read only as the query runs.
func (c *session) open(ctx context.Context, inputs []input, r Reading, stream bool) ([]sdo.Source, error) {
	opened := map[input]sdo.Source{}
	var sites []*federation.Site
	for _, in := range inputs {
		if in.site != nil && !slices.Contains(sites, in.site) {
			sites = append(sites, in.site)
		}
		if in.source != nil {
			opened[in] = in.source
		}
		if in.site == nil && opened[in] == nil {
			source, err := c.openFile(ctx, in, r, stream)
			if err != nil {
				return nil, asInQuery(err)
			}
			opened[in] = source
		}
	}
	for _, site := range sites {
		if err := c.openSite(ctx, site, inputs, r, opened); err != nil {
			return nil, err
		}
	}
	sources := make([]sdo.Source, len(inputs))
	for i, in := range inputs {
		sources[i] = opened[in]
	}
	return sources, nil
}

func (c *session) openFile(ctx context.Context, in input, r Reading, stream bool) (sdo.Source, error) {
	if in.layer != "" {
		r.Layer = in.layer
		if !r.Used["source-layer"] { // the option is not what names this layer
			defer delete(r.Used, "source-layer")
		}
	}
	if stream {
		source, done, err := loader.Stream(ctx, in.path, r)
		if err == nil {
			c.releases = append(c.releases, done)
		}
		return source, err
	}
	source, err := loader.Open(ctx, in.path, r)
	if err != nil {
		return nil, err
	}
	c.releases = append(c.releases, source.Close)
	return source, nil
}

// openSite adds the inputs of one site to opened.
func (c *session) openSite(ctx context.Context, site *federation.Site, inputs []input, r Reading, opened map[input]sdo.Source) error {
	var names []string
	for _, in := range inputs {
		switch {
		case in.site != site || opened[in] != nil || slices.Contains(names, in.layer):
		case site == c.links.Home() && c.tx.hasChanged(in.layer):
			l, err := c.findLayer(ctx, in.layer)
			if err != nil {
				return err
			}
			opened[in] = l
		default:
			names = append(names, in.layer)
		}
	}
	if len(names) == 0 {
		return nil
	}
	sources, err := c.openLayers(ctx, site, names, r)
	for i, source := range sources {
		opened[input{site: site, layer: names[i]}] = source
	}
	return err
}

func (c *session) openLayers(ctx context.Context, site *federation.Site, names []string, r Reading) ([]sdo.Source, error) {
	if c.catalog != nil {
		sources, release, err := c.catalog.Open(ctx, names)
		if err == nil {
			c.releases = append(c.releases, release)
		}
		return sources, err
	}
	c.releases = append(c.releases, site.Release)
	sources, err := site.Layers(ctx, names, r)
	if site == c.links.Home() && (layer.IsNoStore(err) || layer.IsNotFound(err)) {
		for _, name := range names {
			switch path, _, _ := strings.Cut(name, ":"); {
			case IsFile(name): // which only SQL can take for a layer's name
				return nil, fmt.Errorf("no layer named %q: in SQL, a file's name goes in single quotes", name)
			case files.IsData(name):
				return nil, nls.Errorf(nls.FileNotFound, name)
			case files.IsData(path):
				return nil, nls.Errorf(nls.FileNotFound, path)
			}
		}
	}
	return sources, err
}

// findLayer returns a layer as the transaction has it, by its name in any letter case.
func (c *session) findLayer(ctx context.Context, name string) (*layer.Layer, error) {
	l, err := c.tx.Find(ctx, name)
	if l == nil && err == nil {
		return c.tx.Layer(ctx, name) // for its error
	}
	return l, err
}
