package capture

import (
	"context"
	"fmt"
	"slices"

	"cartouche/layer/driver"
)

// CheckDrop fails if one of the layers has the shapes of a fence, which would then fall silent.
func (rs *Rules) CheckDrop(ctx context.Context, layers ...string) error {
	tracks, err := rs.tracks(ctx, "")
	if err != nil {
		return err
	}
	for _, t := range tracks {
		now := t.presentOrLast(ctx, rs)
		if now.Fences == "" || !slices.Contains(layers, now.Fences) {
			continue
		}
		var rules []stored
		err := rs.store.Read(ctx, func(conn driver.Tx) (err error) {
			rules, err = readRules(ctx, conn, "track = $1", t.id)
			return err
		})
		if err != nil {
			return err
		}
		if len(rules) > 0 {
			return fmt.Errorf("layer %s has the shapes of fence %s: run `cartouche fence drop %[2]s` first, "+
				"or give the layer new shapes with `cartouche load --replace`", now.Fences, rules[0].Name)
		}
	}
	return nil
}

// presentOrLast is present, or the names as of the track's position if the feed cannot tell.
func (t *track) presentOrLast(ctx context.Context, rs *Rules) names {
	now, err := t.present(ctx, rs.store)
	if err != nil {
		return t.names
	}
	return now
}

// noteMissing gives an error to the tracks that go on, but have lost a layer.
func (rs *Rules) noteMissing(ctx context.Context, tracks []track) error {
	layers, err := rs.store.Names(ctx)
	if err != nil {
		return err
	}
	for i := range tracks {
		t := &tracks[i]
		for _, name := range t.presentOrLast(ctx, rs).list() {
			if t.Error == "" && !slices.Contains(layers, name) {
				t.Error = fmt.Sprintf("layer %s has been dropped, so nothing comes until there is one of that name again", name)
			}
		}
	}
	return nil
}
