package rules

import (
	"context"
	"fmt"
	"slices"
)

// presentOrLast is present, or the names as of the track's position if the feed cannot tell.
func (t *track) presentOrLast(ctx context.Context, engine *Engine) names {
	now, err := t.present(ctx, engine.store)
	if err != nil {
		return t.names
	}
	return now
}

// noteMissing gives an error to the tracks that go on, but have lost a layer.
func (engine *Engine) noteMissing(ctx context.Context, tracks []track) error {
	layers, err := engine.store.Names(ctx)
	if err != nil {
		return err
	}
	for i := range tracks {
		t := &tracks[i]
		for _, name := range t.presentOrLast(ctx, engine).list() {
			if t.Error == "" && !slices.Contains(layers, name) {
				t.Error = fmt.Sprintf("layer %s has been dropped, so nothing comes until there is one of that name again",
					name)
			}
		}
	}
	return nil
}
