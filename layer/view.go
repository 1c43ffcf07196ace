package layer

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"cartouche/index"
	"cartouche/internal/scratch"
	"cartouche/layer/internal/packcache"
	"cartouche/sdo"
)

// View returns at least the needed part of the layer, as its transaction sees
// it. Reading a view can panic with index.ErrDamaged: see index.Retry.
func (l *Layer) View(ctx context.Context, need sdo.Need) (*index.View, index.Origin, error) {
	fields := need.Of(l.Schema).Fields
	pack, changed, err := l.cachedPack(ctx)
	if err != nil {
		return nil, "", err
	}
	if pack != nil && hasAll(pack.Fields, fields) && l.isLight(changed) {
		view, err := l.overlay(ctx, pack, changed)
		return view, index.FromPack, err
	}
	if need.Boxes != nil && l.inspection.Watched {
		candidates, few, err := l.candidates(ctx, need.Boxes)
		if err != nil {
			return nil, "", err
		}
		if few {
			view, err := l.memoryView(ctx, fields, l.conditions(candidates))
			return view, index.FromTiles, err
		}
	}
	if pack != nil { // the layer is in regular use here
		fields = l.Schema.Fields
	}
	view, err := l.repack(ctx, fields)
	return view, index.FromTables, err
}

// Distrust has the next View do without the layer's present pack.
func (l *Layer) Distrust() { l.distrusted = true }

func hasAll(fields, wanted []sdo.Field) bool {
	return !slices.ContainsFunc(wanted, func(f sdo.Field) bool { return !slices.Contains(fields, f) })
}

func (l *Layer) cached() packcache.Entry { return l.store.cache.Entry(l.store.Location(), l.Name) }

// mayCache reports whether a pack could be trusted later, and shown to this user.
func (l *Layer) mayCache() bool { return l.inspection.Watched && !l.inspection.Restricted }

// cachedPack returns a pack of one of the layer's past states, if there is one,
// and the gids that have changed since.
func (l *Layer) cachedPack(ctx context.Context) (*index.Pack, []gidRange, error) {
	if l.distrusted || !l.mayCache() {
		return nil, nil, nil
	}
	pack := l.cached().Open()
	if pack == nil {
		return nil, nil, nil
	}
	l.packs = append(l.packs, pack)
	return l.sincePack(ctx, pack)
}

// sincePack returns the pack and the gids that have changed since, or nil if it
// is not of one of the layer's past states.
func (l *Layer) sincePack(ctx context.Context, pack *index.Pack) (*index.Pack, []gidRange, error) {
	if pack.Stamp.Layout != l.inspection.Layout || !hasAll(l.Schema.Fields, pack.Fields) {
		return nil, nil, nil
	}
	if ours, err := l.passedThrough(ctx, pack.Stamp); !ours || err != nil {
		return nil, nil, err
	}
	changed, err := l.changedSince(ctx, pack.Stamp.SCN)
	return pack, mergeRanges(append(changed, pack.Stamp.Unsure...)), err
}

// isLight reports whether reading the changed features in every query costs
// less, over a few hundred queries, than building a new pack.
func (l *Layer) isLight(changed []gidRange) bool {
	room := max(200, l.definition.Summary.Features/400)
	for _, r := range changed {
		room -= int64(min(uint64(r[1]-r[0]), MaxGID)) + 1
		if room < 0 {
			return false
		}
	}
	return true
}

func (l *Layer) overlay(ctx context.Context, pack *index.Pack, changed []gidRange) (*index.View, error) {
	if len(changed) == 0 {
		return index.NewView(pack, nil, nil), nil
	}
	current, err := l.read(ctx, pack.Fields, l.conditions(changed))
	if err != nil {
		return nil, err
	}
	for i := range current {
		current[i] = withoutNaN(current[i])
	}
	return index.NewView(pack, changed, current), nil
}

// fill adds the features that pass the conditions to a builder.
func (l *Layer) fill(ctx context.Context, b *index.Builder, fields []sdo.Field, conditions []string) error {
	return scan(ctx, l, fields, conditions, func(_ int, rows *sdo.Batch, yield func(index.Keyed) error) error {
		return yield(b.Key(withoutNaN(rows)))
	},
		func(features index.Keyed) error { return b.Add(ctx, features) })
}

func (l *Layer) memoryView(ctx context.Context, fields []sdo.Field, conditions []string) (*index.View, error) {
	b := index.NewBuilder(fields)
	defer b.Close()
	if err := l.fill(ctx, b, fields, conditions); err != nil {
		return nil, err
	}
	pack, err := b.Finish(ctx)
	if err != nil {
		return nil, err
	}
	l.packs = append(l.packs, pack)
	return index.NewView(pack, nil, nil), nil
}

// repack reads the whole layer into a pack, which it leaves in the cache if it can.
func (l *Layer) repack(ctx context.Context, fields []sdo.Field) (*index.View, error) {
	conditions, err := l.everything(ctx)
	if err != nil {
		return nil, err
	}
	var file *scratch.Replacement
	if l.mayCache() {
		file = l.cached().Create()
	}
	if file == nil {
		return l.memoryView(ctx, fields, conditions)
	}
	defer file.Abort()
	b := index.NewBuilder(fields)
	defer b.Close()
	stamp, err := l.stamp(ctx)
	if err == nil {
		err = l.fill(ctx, b, fields, conditions)
	}
	if err == nil {
		err = b.Write(ctx, file)
	}
	if err == nil {
		err = b.Seal(stamp)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == file.Name() { // the cache's disk is full
		file.Abort()
		return l.memoryView(ctx, fields, conditions)
	} else if err != nil {
		return nil, err
	}
	pack, err := index.OpenPack(file.File)
	if err != nil {
		return nil, err
	}
	_ = file.Commit() // the next query would only have to build its own
	l.packs, l.distrusted = append(l.packs, pack), false
	return index.NewView(pack, nil, nil), nil
}

// stamp names the state that the transaction sees.
func (l *Layer) stamp(ctx context.Context) (index.Stamp, error) {
	unsure, err := l.changedSince(ctx, l.scn)
	return index.Stamp{SCN: l.scn, Token: l.token, Layout: l.inspection.Layout, Unsure: unsure}, err
}
