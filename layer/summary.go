package layer

import (
	"context"

	"cartouche/index"
	"cartouche/sdo"
)

// Info returns the layer's name, its schema and about how many features it has.
func (l *Layer) Info() sdo.Info {
	return sdo.Info{Name: l.Name, Schema: l.Schema, Size: l.definition.Summary.Features, Declared: l.declared()}
}

// Summary describes the layer exactly. After a load that is known; after edits
// it takes a pass over the features.
func (l *Layer) Summary(ctx context.Context) (sdo.Summary, error) {
	if known := l.knownSummary(); known != nil {
		return *known, nil
	}
	return index.Summarize(ctx, l)
}

// knownSummary returns the catalogue's summary if that is exact for this user, or else nil.
func (l *Layer) knownSummary() *sdo.Summary {
	if !l.definition.Exact || l.isBehind() || l.inspection.Restricted {
		return nil
	}
	return new(l.definition.Summary)
}

// Scan reads the layer through its view. It meets no condition and no limit.
func (l *Layer) Scan(ctx context.Context, need sdo.Need) (sdo.Scan, error) {
	return index.Scan(ctx, l, need), nil
}

// TilingOf returns the tiling of a source with geometry, and whether that is its own. One that
// is not stored has the axes that a load would give it, and no level.
func TilingOf(source sdo.Source) (tiling index.Tiling, own bool, err error) {
	if stored, ok := source.(interface{ Tiling() index.Tiling }); ok {
		return stored.Tiling(), true, nil
	}
	tiling.X, tiling.Y, err = axesOf(source.Info().Schema.CRS)
	return tiling, false, err
}
