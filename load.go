package cartouche

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cartouche/internal/option"
	"cartouche/link/federation"
	"cartouche/loader"
)

type (
	// Reading says how to read files.
	Reading = loader.Reading
	// LoadOptions say how files are read, and where their records go.
	LoadOptions = loader.Options
	// Loaded accounts for every record of a load.
	Loaded = loader.Result
)

// Load loads files, folders, patterns and LINK:LAYER, each into a new layer of its name, in one transaction.
// A few bad records are no error: they are counted in the result, and written to a bad file in the working folder.
func (s *Store) Load(ctx context.Context, paths ...string) (Loaded, error) {
	return s.LoadWith(ctx, LoadOptions{}, paths...)
}

// LoadWith is Load with options. If it fails the store is as it was, and the result tells of any rejections so far.
func (s *Store) LoadWith(ctx context.Context, o LoadOptions, paths ...string) (result Loaded, err error) {
	err = s.call(ctx, func(c *session) error {
		if c.catalog != nil {
			return errConfined
		} else if c.tx != nil {
			return errors.New("a load is a transaction of its own: within another, export the file with Into")
		}
		o.NLS = cmp.Or(o.NLS, c.config.NLS)
		if o.Notices == nil {
			o.Notices = c.Notices
		}
		paths, err := c.takeLinked(ctx, paths, &o)
		if err == nil {
			result, err = loader.Load(ctx, c.stored, paths, o)
		}
		return err
	})
	return result, err
}

// takeLinked moves the arguments of a load that are LINK:LAYER to its options, and returns the rest.
func (c *session) takeLinked(ctx context.Context, arguments []string, o *LoadOptions) (paths []string, _ error) {
	if site, _, _ := c.links.Locate(ctx, o.Into); site != nil {
		return nil, fmt.Errorf("a load fills this store: to fill %s, use `cartouche export FILE --into %[1]s`", o.Into)
	}
	var sites []*federation.Site
	names := map[*federation.Site][]string{}
	for _, argument := range arguments {
		site, name := c.links.Home(), argument
		if strings.Contains(argument, ":") && !matchesFile(argument) {
			var err error
			if site, name, err = c.locate(ctx, argument); err != nil {
				return nil, err
			}
		}
		if site == c.links.Home() {
			paths = append(paths, argument)
			continue
		}
		if names[site] == nil {
			sites = append(sites, site)
		}
		names[site] = append(names[site], name)
	}
	for _, site := range sites {
		sources, err := site.Sources(ctx, names[site], o.Reading)
		if err != nil {
			return nil, err
		}
		if err := c.refuseOwnLayers(ctx, site, sources, o.Into); err != nil {
			return nil, err
		}
		o.Sources = slices.Concat(o.Sources, sources)
	}
	return paths, nil
}

func matchesFile(pattern string) bool {
	matches, _ := filepath.Glob(pattern)
	_, err := os.Stat(pattern)
	return err == nil || len(matches) > 0
}

// refuseOwnLayers refuses to load a layer into itself through a link, which would wait for its own reading.
func (c *session) refuseOwnLayers(ctx context.Context, site *federation.Site, sources []loader.Source, into string) error {
	if site.Store == nil || site.Store.Location() != c.stored.Location() {
		return nil
	}
	own, _ := c.stored.Names(ctx)
	for _, source := range sources {
		name := cmp.Or(into, source.Name)
		if slices.Contains(own, name) && strings.EqualFold(source.Label, site.Name+":"+name) {
			return option.Errorf("%s is this store's own layer %s: load it under another name with --layer", source.Label, name)
		}
	}
	return nil
}
