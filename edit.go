package cartouche

import (
	"context"
	"maps"
	"slices"

	"cartouche/edit"
	"cartouche/layer"
	"cartouche/sdo"

	"github.com/paulmach/orb"
)

// Edit says which features of a stored layer to change, and how. A value that its column would round is refused.
type Edit struct {
	// Update and Delete need either IDs, which must all exist, or Where, a CQL2 condition.
	IDs   []int64
	Where string
	// Set has values by column, of the types of Params or of Feature.At.
	Set map[string]any
	// Compute has expressions by column, which all see a feature as it was. A column that the layer lacks is added.
	Compute map[string]string
	Params  Params
	// Geometry, unless nil, is the features' new geometry.
	Geometry orb.Geometry
	// CRS is the system of the edit's own coordinates. The default is the layer's.
	CRS string
}

// Add adds one feature to a layer, and returns its id.
func (s *Store) Add(ctx context.Context, name string, e Edit) (id int64, err error) {
	return s.edit(ctx, name, e, edit.Add)
}

// Update changes features, and returns how many.
func (s *Store) Update(ctx context.Context, name string, e Edit) (int64, error) {
	return s.edit(ctx, name, e, edit.Update)
}

// Delete removes features, and returns how many.
func (s *Store) Delete(ctx context.Context, name string, e Edit) (int64, error) {
	return s.edit(ctx, name, e, edit.Delete)
}

// Drop removes a layer and its tables.
func (s *Store) Drop(ctx context.Context, name string) error {
	_, err := s.edit(ctx, name, Edit{}, func(ctx context.Context, tx *layer.Tx, name string, _ edit.Edit) (int64, error) {
		return 0, tx.Drop(ctx, name)
	})
	return err
}

type editor func(context.Context, *layer.Tx, string, edit.Edit) (int64, error)

func (s *Store) edit(ctx context.Context, name string, e Edit, apply editor) (n int64, err error) {
	err = s.call(ctx, func(c *session) (err error) {
		change := edit.Edit{IDs: e.IDs, Where: e.Where, Values: e.Set, Params: e.Params, NLS: c.config.NLS, Notify: c.Notices}
		for _, column := range slices.Sorted(maps.Keys(e.Compute)) {
			change.Compute = append(change.Compute, edit.Assignment{Column: column, Text: e.Compute[column]})
		}
		if e.Geometry != nil {
			change.Geometry = new(sdo.FromOrb(e.Geometry))
		}
		if change.CRS, err = parseCRS(e.CRS); err != nil {
			return err
		}
		if err := c.beginOnStore(ctx); err != nil {
			return err
		}
		return c.change(name, func(tx *layer.Tx) (err error) {
			n, err = apply(ctx, tx, name, change)
			return err
		})
	})
	return n, err
}
