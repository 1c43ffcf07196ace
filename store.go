// Package cartouche is Cartouche for Go programs: open a store, load files, ask, edit, and range over
// features with orb geometries.
//
// Wherever a query takes a layer's name it also takes a file, one layer of a file (city.gpkg:roads) or
// LINK:LAYER. The command line and the service go through this package too, so all three give the same answers.
package cartouche

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"cartouche/format"
	"cartouche/format/files"
	"cartouche/internal/option"
	"cartouche/layer"
	"cartouche/nls"
	"cartouche/sdo"
)

// Store is an SQLite file or a PostgreSQL database. Any number of goroutines may use it at once.
type Store struct {
	stored *layer.Store
	config Config
	// catalog, unless nil, has all that a query may read.
	catalog Catalog
	// tx, unless nil, is the caller's transaction, which no call commits.
	tx *transaction
}

// Config is how a store is used.
type Config struct {
	// Cache is the folder for packs. The default is $CARTOUCHE_CACHE, or else the user's cache folder.
	Cache string
	// NLS rules formatting and sorting. The default is nls.Default, whatever the environment and the store say.
	NLS *nls.Locale
	// Memory is each query's budget in bytes, past which it spills or is refused. With 0 none is refused.
	Memory int64
	// Notify hears what a user should know but that stops nothing. It may be called from any goroutine.
	Notify func(notice error)
}

// Open returns the store at a file's path or a postgres:// URL. It connects on first use, and only
// a call that writes creates the store. Close it when done.
func Open(location string) (*Store, error) { return Config{}.Open(location) }

// Open is the function Open with these settings.
func (c Config) Open(location string) (*Store, error) {
	if err := CheckLocation(location); err != nil {
		return nil, err
	}
	stored, err := layer.Open(location, c.layerOptions())
	if err != nil {
		return nil, err
	}
	return c.Wrap(stored), nil
}

// CheckLocation refuses a GIS file's name for a store. A GeoPackage would open as one, and take tables
// that no other program shows.
func CheckLocation(location string) error {
	if strings.Contains(location, "://") || !files.IsData(location) {
		return nil
	}
	return fmt.Errorf("a store is not a %s file: name it like town.db. "+
		"To read such a file give it in place of a layer, and to write one use -o", filepath.Ext(location))
}

// Wrap returns a store that package layer has opened.
func (c Config) Wrap(stored *layer.Store) *Store {
	if c.NLS == nil {
		c.NLS = nls.Default()
	}
	return &Store{stored: stored, config: c}
}

func (c Config) layerOptions() layer.Options {
	if c.Notify == nil {
		return layer.Options{Cache: c.Cache}
	}
	return layer.Options{Cache: c.Cache, Notify: c.notices().Notify}
}

func (c Config) notices() format.Notices {
	if c.Notify == nil {
		return nil
	}
	return func(notice error) { c.Notify(inGo(notice)) }
}

// Close releases the store's connections.
func (s *Store) Close() { s.stored.Close() }

// Unwrap returns the store as the packages layer, queue and web take it.
func (s *Store) Unwrap() *layer.Store { return s.stored }

// Catalog is a chosen set of layers, such as those that a request may read.
type Catalog interface {
	// Names lists them.
	Names(ctx context.Context) ([]string, error)
	// Open returns a layer for each name, of which none comes twice. They are good until release.
	Open(ctx context.Context, names []string) (layers []sdo.Source, release func(), err error)
}

// Confine returns the store with nothing to read but the catalog's layers, for queries that others write.
// No name is ever taken for a file or a link, and SQL may only ask.
func (s *Store) Confine(catalog Catalog) *Store {
	confined := *s
	confined.catalog = catalog
	return &confined
}

// Transact runs change in one transaction, and commits it unless change fails. The calls of tx see one
// another's changes. It is for one goroutine, and once one of its changes has failed nothing is committed.
func (s *Store) Transact(ctx context.Context, change func(tx *Store) error) error {
	return s.call(ctx, func(c *session) error {
		if err := c.begin(ctx); err != nil {
			return err
		}
		inner := *s
		inner.tx = c.tx
		return change(&inner)
	})
}

// In returns the store as a transaction of package layer has it, which is the caller's to commit.
// That must not have changed a layer yet.
func (s *Store) In(tx *layer.Tx) *Store {
	inner := *s
	inner.tx = &transaction{Tx: tx}
	return &inner
}

// Layers lists the names of the layers.
func (s *Store) Layers(ctx context.Context) ([]string, error) {
	return s.newSession().layerNames(ctx)
}

// Must returns the value, and panics if there is an error. It is for short programs.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var errConfined = errors.New("only the store's own layers can be read here, and no file or link")

// goNames are the options whose fields do not have their flags' names.
var goNames = map[option.Name]string{
	"bbox": "Box", "wkt": "Geometry", "id": "IDs", "errors": "MaxErrors", "layer": "Into", "type": "Types",
	"append": "Mode Append", "replace": "Mode Replace", "into": "Target.Layer", "as": "Target.As",
	"output": "Output.Path", "output-layer": "Output.Layer", "output-encoding": "Output.Encoding",
	"source-crs": "Reading.CRS", "source-format": "Reading.Format", "source-layer": "Reading.Layer",
	"wkt-column": "Reading.WKT", "param": "Params",
}

// inGo returns an error whose text names options by their fields. It returns nil for nil.
func inGo(err error) error {
	return option.Spell(err, func(name option.Name) string {
		if field, ok := goNames[name]; ok {
			return field
		}
		return option.Field(name)
	})
}
