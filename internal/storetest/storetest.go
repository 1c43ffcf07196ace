// Package storetest fills and reads stores for tests.
package storetest

import (
	"math"
	"os"
	"strings"
	"testing"

	"cartouche/index"
	"cartouche/internal/testenv"
	"cartouche/internal/testgeom"
	"cartouche/layer"
	"cartouche/sdo"
)

// Store is a store with a cache of its own. Its methods fail the test on an error.
type Store struct {
	*layer.Store
	T               *testing.T
	Location, Cache string
}

// Open opens the store at a location until the test ends.
func Open(t *testing.T, location string) *Store {
	cache := t.TempDir()
	s := testenv.Must(layer.Open(location, layer.Options{Cache: cache}))
	t.Cleanup(s.Close)
	return &Store{s, t, location, cache}
}

// Each runs a test on an embedded store and on PostgreSQL.
func Each(t *testing.T, test func(t *testing.T, s *Store)) {
	testenv.EachStore(t, func(t *testing.T, location string) { test(t, Open(t, location)) })
}

// Check fails the test if there is an error.
func (s *Store) Check(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// Numbered returns features with the field n, which counts from 0, and the geometries.
func Numbered(crs string, geometries ...sdo.Geometry) (sdo.Schema, *sdo.Batch) {
	schema := sdo.Schema{CRS: crs,
		Fields: []sdo.Field{{Name: "n", Type: sdo.Integer}, {Name: sdo.GeometryField, Type: sdo.Shape}}}
	rows := sdo.NewBatch(schema.Fields)
	for n, g := range geometries {
		rows.Columns[0].AppendInt(int64(n))
		rows.Columns[1].Shapes.Append(&g)
	}
	return schema, rows
}

// Parse reads WKT. The empty string is the null geometry.
func Parse(texts ...string) []sdo.Geometry {
	geometries := make([]sdo.Geometry, len(texts))
	for i, text := range texts {
		if text != "" {
			geometries[i] = testgeom.Parse(text)
		}
	}
	return geometries
}

// Write runs change in a transaction, and commits it unless change fails.
func (s *Store) Write(change func(*layer.Tx) error) error {
	tx, err := s.Begin(s.T.Context())
	if err != nil {
		return err
	}
	defer tx.Close()
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit(s.T.Context())
}

// TryLoad stores one batch.
func (s *Store) TryLoad(name string, mode layer.Mode, schema sdo.Schema, rows *sdo.Batch) error {
	return s.Write(func(tx *layer.Tx) error {
		_, err := tx.Load(s.T.Context(), name, schema, mode, func(add func(*sdo.Batch) error) error { return add(rows) })
		return err
	})
}

// Load replaces a layer with Numbered features.
func (s *Store) Load(name, crs string, geometries ...sdo.Geometry) {
	s.T.Helper()
	schema, rows := Numbered(crs, geometries...)
	s.Check(s.TryLoad(name, layer.Replace, schema, rows))
}

// Read passes a snapshot of the named layers to read.
func (s *Store) Read(read func(layers ...*layer.Layer), names ...string) {
	s.T.Helper()
	snapshot, err := s.Snapshot(s.T.Context(), names...)
	s.Check(err)
	defer snapshot.Close()
	read(snapshot.Layers...)
}

// Features returns a layer's rows as Lines spells them, and how it was read.
func (s *Store) Features(name string) (lines []string, origin index.Origin) {
	s.T.Helper()
	s.Read(func(layers ...*layer.Layer) { lines, origin = s.FeaturesOf(layers[0]) }, name)
	return lines, origin
}

// FeaturesOf is Features for an open layer.
func (s *Store) FeaturesOf(l *layer.Layer) (lines []string, origin index.Origin) {
	s.T.Helper()
	var need sdo.Need
	for _, field := range l.Schema.Fields {
		need.Fields = append(need.Fields, field.Name)
	}
	view, origin, err := l.View(s.T.Context(), need)
	s.Check(err)
	reader, rows := view.NewReader(), sdo.NewBatch(view.Fields())
	for slots := range view.ByGID(math.MinInt64, nil, 100) {
		for i := range rows.Columns {
			rows.Columns[i].Gather(reader.Column(i), slots)
		}
	}
	return Lines(rows), origin
}

// Lines spells each row's values with | between them, and ∅ for null.
func Lines(rows *sdo.Batch) (lines []string) {
	for row := range rows.Len() {
		values := make([]string, len(rows.Columns))
		for i := range values {
			values[i] = string(rows.Columns[i].AppendText(nil, row))
			if rows.Columns[i].IsNull(row) {
				values[i] = "∅"
			}
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return lines
}

// SQL runs statements as another client would.
func (s *Store) SQL(statements string) [][]string {
	s.T.Helper()
	return testenv.SQL(s.T, s.Location, statements)
}

// ForgetPacks empties the cache.
func (s *Store) ForgetPacks() { s.Check(os.RemoveAll(s.Cache)) }
