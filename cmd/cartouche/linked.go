package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cartouche/link/federation"
	"cartouche/loader"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

// linked is the layers that a command names at one site.
type linked struct {
	site  *federation.Site
	names []string
	// places are those of the names among the command's.
	places []int
}

// locate groups the names that are LINK:LAYER. A file that isFile finds is never one.
func (c *console) locate(ctx context.Context, names []string, isFile func(string) bool) (groups []*linked, err error) {
	for i, name := range names {
		if !strings.Contains(name, ":") || isFile(name) {
			continue
		}
		site, rest, err := c.links.Locate(ctx, name)
		if err != nil {
			return nil, err
		} else if site == nil {
			continue
		}
		place := slices.IndexFunc(groups, func(g *linked) bool { return g.site == site })
		if place < 0 {
			place, groups = len(groups), append(groups, &linked{site: site})
		}
		groups[place].names, groups[place].places = append(groups[place].names, rest), append(groups[place].places, i)
	}
	return groups, nil
}

// closer closes by calling itself.
type closer func()

func (c closer) Close() { c() }

// openLinked fills in the layers that are LINK:LAYER, and returns what to close.
func (c *console) openLinked(cx *cli.Context, names []string, layers []sdo.Source) (open []interface{ Close() }, err error) {
	groups, err := c.locate(cx.Context, names, isPath)
	if len(groups) == 0 {
		return nil, err
	}
	reading, err := c.reading(cx, queryNames)
	if err != nil {
		return nil, err
	}
	for _, g := range groups {
		open = append(open, closer(g.site.Release))
		found, err := g.site.Layers(cx.Context, g.names, reading)
		if err != nil {
			return open, err
		}
		for i, place := range g.places {
			if layers[place] = found[i]; place == 0 {
				c.linkedName = found[i].Info().Name
			}
		}
	}
	return open, nil
}

// linkedSources moves the arguments of a load that are LINK:LAYER to its options,
// and returns the rest.
func (c *console) linkedSources(ctx context.Context, paths []string, o *loader.Options) ([]string, error) {
	if site, _, _ := c.links.Locate(ctx, o.Into); site != nil {
		return nil, fmt.Errorf("a load fills this store: to fill %s, use `cartouche export FILE --into %[1]s`", o.Into)
	}
	groups, err := c.locate(ctx, paths, func(path string) bool {
		matches, _ := filepath.Glob(path)
		_, err := os.Stat(path)
		return err == nil || len(matches) > 0
	})
	if err != nil {
		return nil, err
	}
	var places []int
	for _, g := range groups {
		sources, err := g.site.Sources(ctx, g.names, o.Reading)
		if err != nil {
			return nil, err
		}
		if g.site.Store != nil && g.site.Store.Location() == c.store.Location() {
			own, _ := c.store.Names(ctx)
			for _, s := range sources { // the load would wait for its own reading
				if name := cmp.Or(o.Into, s.Name); slices.Contains(own, name) && strings.EqualFold(s.Label, g.site.Name+":"+name) {
					return nil, fmt.Errorf("%s is this store's own layer %s: load it under another name with --layer", s.Label, name)
				}
			}
		}
		o.Sources, places = append(o.Sources, sources...), append(places, g.places...)
	}
	var files []string
	for i, path := range paths {
		if !slices.Contains(places, i) {
			files = append(files, path)
		}
	}
	return files, nil
}
