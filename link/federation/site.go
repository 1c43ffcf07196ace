package federation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/internal/intake"
	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/link"
	"cartouche/link/postgis"
	"cartouche/loader"
	"cartouche/nls"
	"cartouche/sdo"
)

// Site is the other end of a link. It is for one goroutine at a time.
type Site struct {
	link.Link
	// Store is nil for a service.
	Store *layer.Store
	// Writing, unless nil, is the transaction on Store that awaits the result of the layers' query.
	Writing *layer.Tx
	// tables is nil but for PostgreSQL.
	tables *postgis.Database
	notify func(string)
	open   []interface{ Close() }
}

// Open returns a link's site. It connects on first use.
func Open(l link.Link, options layer.Options) (s *Site, err error) {
	s = &Site{Link: l, notify: func(string) {}}
	if notify := options.Notify; notify != nil {
		s.notify = func(message string) { notify(l.String() + ": " + message) }
	}
	options.Notify = s.notify
	if !l.IsService() {
		if s.Store, err = l.Open(options); err != nil {
			return nil, s.Blame(err)
		}
	}
	if l.Kind == link.Postgres {
		s.tables = postgis.New(s.Store.Database(), s.notify)
	}
	return s, nil
}

// Release closes the layers and sources that the site has given.
func (s *Site) Release() {
	for _, each := range s.open {
		each.Close()
	}
	s.open = nil
	if s.tables != nil {
		s.tables.Release()
	}
}

// Close releases the site, and its connections too.
func (s *Site) Close() {
	s.Release()
	if s.Store != nil {
		s.Store.Close()
	}
}

// Blame says which link an error came through.
func (s *Site) Blame(err error) error {
	if _, said := errors.AsType[*link.Problem](err); err == nil || said || s.Kind == "" {
		return err
	}
	return fmt.Errorf("link %s: %w", s, s.Explain(err))
}

// opened is a stored layer, or else one to fetch.
type opened struct {
	stored *layer.Layer
	*distant
}

// find opens layers and tables. A layer comes before a table of the same name.
func (s *Site) find(ctx context.Context, names []string, r loader.Reading) ([]opened, error) {
	if s.Kind != "" && slices.Contains(names, "") {
		return nil, fmt.Errorf("name a layer after %s:, such as one that `cartouche layers %[1]s:` lists", s)
	}
	found := make([]opened, len(names))
	var own, stored []string
	var err error
	if s.tables != nil {
		own, err = s.layerNames(ctx)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		switch name := names[i]; {
		case s.IsService():
			found[i].distant, err = s.served(ctx, name)
		case s.tables != nil && !hasName(own, name):
			found[i].distant, err = s.table(ctx, name, r)
			if _, missing := errors.AsType[*postgis.NotFoundError](err); missing && len(own) > 0 &&
				!strings.Contains(name, ".") {
				err, stored = nil, append(stored, name) // for the store's own complaint
			}
		default:
			stored = append(stored, name)
		}
	}
	if err != nil || len(stored) == 0 {
		return found, s.Blame(err)
	}
	snapshot, err := s.Snapshot(ctx, stored...)
	if err != nil {
		return nil, s.Blame(err)
	}
	s.open = append(s.open, snapshot)
	for i, name := range names {
		if place := slices.Index(stored, name); place >= 0 {
			found[i] = opened{stored: snapshot.Layers[place]}
		}
	}
	return found, nil
}

// Snapshot opens layers of the site's store, beside Writing or within it.
func (s *Site) Snapshot(ctx context.Context, names ...string) (*layer.Snapshot, error) {
	if s.Writing != nil {
		return s.Writing.Snapshot(ctx, names...)
	}
	return s.Store.Snapshot(ctx, names...)
}

func (s *Site) layerNames(ctx context.Context) ([]string, error) {
	if s.Writing != nil {
		return s.Writing.LayerNames(ctx)
	}
	return s.Store.Names(ctx)
}

func hasName(layers []string, name string) bool {
	return slices.ContainsFunc(layers, func(other string) bool { return strings.EqualFold(other, name) })
}

// Layers opens layers for a query, until Release. Those of a store are its own,
// with their packs and at one moment. The others fetch what the query reads.
func (s *Site) Layers(ctx context.Context, names []string, r loader.Reading) ([]sdo.Source, error) {
	distinct := slices.Compact(slices.Sorted(slices.Values(names)))
	found, err := s.find(ctx, distinct, r)
	if err != nil {
		return nil, err
	}
	sources := make([]sdo.Source, len(found))
	for i, one := range found {
		if one.stored != nil {
			sources[i] = one.stored
		} else {
			info := sdo.Info{Name: one.name, Schema: one.schema, Size: one.size}
			sources[i] = intake.Fetched(info, one.summary, one.fetch)
		}
	}
	layers := make([]sdo.Source, len(names))
	for i, name := range names {
		layers[i] = sources[slices.Index(distinct, name)]
	}
	return layers, nil
}

// Sources opens layers for a load, until Release. An empty name stands for all.
func (s *Site) Sources(ctx context.Context, names []string, r loader.Reading) ([]loader.Source, error) {
	if slices.Contains(names, "") {
		contents, err := s.Contents(ctx)
		if err != nil {
			return nil, err
		}
		if names = slices.Concat(contents.Layers, contents.Tables); len(names) == 0 {
			return nil, fmt.Errorf("link %s has no layer", s)
		}
	}
	found, err := s.find(ctx, names, r)
	if err != nil {
		return nil, err
	}
	sources := make([]loader.Source, len(found))
	for i, one := range found {
		if one.stored != nil {
			one.distant = fromStore(one.stored)
		}
		sources[i] = loader.Source{Source: source{one.distant}, Label: s.Name + ":" + names[i], Name: one.name}
	}
	return sources, nil
}

// Contents is what a user can read through a link.
type Contents struct {
	Layers []string `json:"layers"`
	// Tables are the tables and views with a geometry, if PostGIS has a version.
	Tables  []string `json:"tables,omitempty"`
	PostGIS string   `json:"postgis,omitempty"`
}

// Contents lists the site, and so tests the link.
func (s *Site) Contents(ctx context.Context) (c Contents, err error) {
	if s.IsService() {
		all, err := s.askLayers(ctx, "")
		for _, l := range all {
			c.Layers = append(c.Layers, l.Name)
		}
		return c, s.Blame(err)
	}
	if c.Layers, err = s.Store.Names(ctx); err == nil && s.tables != nil {
		c.PostGIS, err = s.tables.Version(ctx)
		if c.PostGIS != "" {
			c.Tables, err = s.tables.Names(ctx)
		}
	}
	return c, s.Blame(err)
}

// Describe tells of every layer, and in outline of every table. One that is broken
// or forbidden is a notice, in the given locale, and does not hide the rest.
func (s *Site) Describe(ctx context.Context, locale *nls.Locale) ([]layer.Description, error) {
	all := []layer.Description{}
	if s.IsService() {
		layers, err := s.askLayers(ctx, "")
		for _, l := range layers {
			all = append(all, l.Description)
		}
		return all, s.Blame(err)
	}
	contents, err := s.Contents(ctx)
	if err != nil {
		return nil, err
	}
	if s.tables != nil {
		s.tables.Release() // a pooler may have only one session
	}
	for i, name := range slices.Concat(contents.Layers, contents.Tables) {
		d, err := s.describe(ctx, name, i >= len(contents.Layers))
		d.Name = name
		if err == nil {
			all = append(all, d)
		} else if ctx.Err() != nil {
			return nil, err
		} else {
			s.notify(name + ": " + locale.ErrorText(err))
		}
	}
	return all, nil
}

func (s *Site) describe(ctx context.Context, name string, isTable bool) (layer.Description, error) {
	if isTable {
		table, err := s.tables.Table(ctx, name, postgis.Options{})
		if err != nil {
			return layer.Description{}, err
		}
		return table.Outline(ctx)
	}
	snapshot, err := s.Store.Snapshot(ctx, name)
	if err != nil {
		return layer.Description{}, err
	}
	defer snapshot.Close()
	return snapshot.Layers[0].Describe(ctx)
}

// PrefersTable reports whether a result of this name is to be a PostGIS table: if
// the database has PostGIS, and either is no store or has such a table and no
// such layer.
func (s *Site) PrefersTable(ctx context.Context, name string) (bool, error) {
	if s.tables == nil {
		return false, nil
	}
	defer s.tables.Release()
	contents, err := s.Contents(ctx)
	if err != nil || contents.PostGIS == "" || hasName(contents.Layers, name) {
		return false, err
	}
	s.tables.Release() // a pooler may have only one session
	isStore := false
	err = s.Store.Read(ctx, func(conn driver.Tx) (err error) {
		isStore, err = conn.Exists(ctx, "cartouche_store")
		return err
	})
	if err != nil || !isStore {
		return err == nil, s.Blame(err)
	}
	exists, err := s.tables.Has(ctx, name)
	return exists, s.Blame(err)
}
