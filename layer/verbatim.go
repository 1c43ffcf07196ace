package layer

import (
	"context"
	"math"
	"slices"

	"cartouche/sdo"
)

// LoadCopy is Load for the features of another store. Each value is stored as it is
// there, or else the load fails and names the column. Apply keeps to that too.
func (tx *Tx) LoadCopy(ctx context.Context, name string, schema sdo.Schema, mode Mode, produce Producer) (*Layer, error) {
	defer tx.keepVerbatim()()
	return tx.Load(ctx, name, schema, mode, produce)
}

// keepVerbatim sets verbatim, and returns what sets it back.
func (s *session) keepVerbatim() (restore func()) {
	before := s.verbatim
	s.verbatim = true
	return func() { s.verbatim = before }
}

// withoutNaN returns features with null for each real that is NaN, which is how queries
// see one. Only plain SQL on PostgreSQL stores them. The rest shares its memory.
func withoutNaN(features *sdo.Batch) *sdo.Batch {
	for i, c := range features.Columns {
		if !slices.ContainsFunc(c.Reals, math.IsNaN) {
			continue
		}
		features = &sdo.Batch{Columns: slices.Clone(features.Columns)}
		features.Columns[i] = sdo.Column{Type: sdo.Real}
		for row, v := range c.Reals {
			if math.IsNaN(v) {
				features.Columns[i].AppendNull()
			} else {
				features.Columns[i].AppendFrom(&c, row)
			}
		}
	}
	return features
}
