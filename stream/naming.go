package stream

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Naming ties a Subset, which has the names of its set-up, to layers and columns
// as they are at some place in the feed.
type Naming struct {
	// Former leads from a layer's name to its key, which starts with its name in the
	// Subset, and from that key, a newline and a column's name to its name there.
	Former map[string]string `json:"former,omitempty"`
	// Columns has the attributes of the layers that withhold some, by their keys.
	Columns map[string][]string `json:"columns,omitempty"`
}

func (n Naming) clone() Naming {
	twin := Naming{map[string]string{}, map[string][]string{}}
	maps.Copy(twin.Former, n.Former)
	maps.Copy(twin.Columns, n.Columns)
	return twin
}

func (s *subsetFilter) keyOf(name string) string { return cmp.Or(s.Former[name], name) }

// layerOf returns a layer's name in the subset.
func (s *subsetFilter) layerOf(name string) string {
	original, _, _ := strings.Cut(s.keyOf(name), "\n")
	return original
}

// columnOf returns a column's name in the subset.
func (s *subsetFilter) columnOf(layer, column string) string {
	return cmp.Or(s.Former[s.keyOf(layer)+"\n"+column], column)
}

// outward returns a column's name at the destination, or "" if it stays behind.
func (s *subsetFilter) outward(layer, column string) string {
	return s.outwardAs(layer, column, column)
}

// outwardAs is outward as of a time when the column had another name.
func (s *subsetFilter) outwardAs(layer, column, then string) string {
	original := s.columnOf(layer, column)
	if slices.Contains(s.Drop[s.layerOf(layer)], original) {
		return ""
	}
	return cmp.Or(s.Rename[s.layerOf(layer)][original], then)
}

// follow takes note of a change to a layer, and puts it in the destination's terms.
// It reports whether anything is left of it. A name that a withheld column has had
// stays withheld, unless another column is renamed to it.
func (s *subsetFilter) follow(r *lcr.Record) (bool, error) {
	delete(s.compiled, r.Layer)
	key, wanted := s.keyOf(r.Layer)+"\n", true
	switch r.Operation {
	case lcr.Drop:
		return true, nil
	case lcr.Rename:
		s.followRename(r)
		return true, nil
	case lcr.Create, lcr.Replace:
		return true, s.checkColumns(r.Layer, r.Schema)
	case lcr.RenameColumn:
		before := s.outward(r.Layer, r.From)
		s.Former[key+r.Column] = s.columnOf(r.Layer, r.From)
		if before != "" {
			delete(s.Former, key+r.From)
		}
		wanted = before != s.outward(r.Layer, r.Column)
	case lcr.SetCRS:
		if r.Column != "" {
			r.Column = s.outward(r.Layer, r.Column)
			wanted = r.Column != ""
		}
	case lcr.AddColumn, lcr.DropColumn:
		name, rewrite := r.Column, r.IsRewrite()
		r.Column = s.outward(r.Layer, name)
		wanted = r.Column != ""
		if rewrite {
			r.From = r.Column
		} else if r.Operation == lcr.DropColumn && slices.Contains(s.Drop[s.layerOf(r.Layer)], name) {
			delete(s.Former, key+name)
		}
	}
	s.noteColumns(r.Layer, r.Schema)
	return wanted, nil
}

// followRename moves a layer's key to its new name. The old name gets a key of its own,
// with the same rules and withheld names, for any layer that takes it.
func (s *subsetFilter) followRename(r *lcr.Record) {
	moved, left := s.keyOf(r.From), fmt.Sprint(s.layerOf(r.From), "\n", r.SCN)
	for _, column := range s.Columns[moved] {
		if s.outward(r.From, column) == "" {
			s.Former[left+"\n"+column] = s.columnOf(r.From, column)
		}
	}
	if s.Columns[moved] != nil {
		s.Columns[left] = s.Columns[moved]
	}
	s.Former[r.From], s.Former[r.Layer] = left, moved
}

func attributesOf(schema *sdo.Schema) (names []string) {
	for _, field := range schema.Fields[1:] {
		if field.Type != sdo.Shape {
			names = append(names, field.Name)
		}
	}
	return names
}

func (s *subsetFilter) noteColumns(name string, schema *sdo.Schema) {
	if len(s.Drop[s.layerOf(name)]) > 0 {
		s.Columns[s.keyOf(name)] = attributesOf(schema)
	}
}

// checkColumns refuses a schema that lacks a withheld column and has a new one,
// with no record of how that came about: it may be the same under another name.
func (s *subsetFilter) checkColumns(name string, schema *sdo.Schema) error {
	known, now := s.Columns[s.keyOf(name)], attributesOf(schema)
	gone := slices.IndexFunc(known, func(column string) bool {
		return s.outward(name, column) == "" && !slices.Contains(now, column)
	})
	come := slices.IndexFunc(now, func(column string) bool {
		return s.outward(name, column) != "" && !slices.Contains(known, column)
	})
	if gone >= 0 && come >= 0 {
		return fmt.Errorf("layer %s has lost the withheld column %s and gained %s, which may be the same: "+
			"set the group up again with --replace, and name the columns to --drop",
			name, known[gone], now[come])
	}
	s.noteColumns(name, schema)
	return nil
}

// feed is Changes, of a store or of a transaction.
type feed func(ctx context.Context, since int64, layers []string, each func(layer.Page) error) (int64, error)

// namingAt follows the feed from what a peer has confirmed up to an SCN, or with 0 to
// its end. It also returns how far it got.
func (p *peer) namingAt(ctx context.Context, changes feed, layers []string, until int64) (Naming, int64, error) {
	s := newSubsetFilter(ctx, &p.Group.Subset, p.Sent.Naming.clone())
	if s.IsWhole() || until == p.Sent.SCN {
		return s.Naming, until, nil
	}
	head, err := changes(ctx, p.Sent.SCN, layers, func(page layer.Page) error {
		for i := range page.Records {
			switch r := &page.Records[i]; {
			case until > 0 && r.SCN > until:
				return errEnough
			case !r.Operation.OnFeature():
				fromOutside := r.Operation == lcr.Rename && !slices.Contains(layers, r.From) && s.Former[r.From] == ""
				if fromOutside && slices.Contains(layers, r.Layer) {
					continue // it takes the rules of the name
				}
				if _, err := s.follow(r); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == errEnough {
		return s.Naming, until, nil
	}
	return s.Naming, head, err
}

// presentFilter returns a copy's subset, for the layers as they are in the transaction.
func (tx *siteTx) presentFilter(ctx context.Context, p *peer) *subsetFilter {
	s := newSubsetFilter(ctx, &p.Group.Subset, p.Sent.Naming.clone())
	bare := &sdo.Schema{Fields: make([]sdo.Field, 1)}
	for _, renames := range [...]lcr.Operation{lcr.Rename, lcr.RenameColumn} {
		for _, a := range tx.History {
			if a.Operation == renames && (a.SCN == 0 || a.SCN > p.Sent.SCN) {
				r := lcr.Record{Operation: renames, SCN: a.SCN, Layer: a.Layer, From: a.From, Column: a.To, Schema: bare}
				if renames == lcr.Rename {
					r.Layer = a.To
				}
				_, _ = s.follow(&r) // a rename cannot fail
			}
		}
	}
	clear(s.Columns) // only sending needs them
	return s
}
