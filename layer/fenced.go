package layer

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"cartouche/layer/driver"
	"cartouche/layer/internal/feed"
)

// Fences belong to package rules. This file reads its tables, so that they are
// heeded by a program that does not link it too.

// FencedError refuses to drop a layer that has the shapes of a fence, which would fall silent.
type FencedError struct{ Layer, Fence string }

func (e *FencedError) Error() string {
	return fmt.Sprintf("layer %s has the shapes of fence %s: run `cartouche fence drop %[2]s` first, "+
		"or give the layer new shapes with `cartouche load --replace`", e.Layer, e.Fence)
}

// checkUnfenced returns a FencedError if a fence takes its shapes from the layer.
func (tx *Tx) checkUnfenced(ctx context.Context, name string) error {
	if exists, err := tx.conn.Exists(ctx, "cartouche_tracks"); !exists || err != nil {
		return err
	}
	type fence struct {
		Name, State, Layers string
		SCN                 int64
	}
	fences, err := driver.All[fence](ctx, tx.conn, `select rule.name as name, state, layers, scn from cartouche_tracks
		join cartouche_rules rule on track = id
		join cartouche_readers reader on reader.name = 'rules/' || cast(id as text)
		where state like '%"fences":%' order by rule.name`)
	if err != nil {
		return err
	}
	for _, f := range fences {
		var track struct{ Fences string } // as it was called at the reader's position
		var followed []string
		if json.Unmarshal([]byte(f.State), &track) != nil || json.Unmarshal([]byte(f.Layers), &followed) != nil {
			continue // such a fence cannot run
		}
		if !slices.Contains(followed, name) {
			continue
		}
		shapes, err := feed.PresentName(ctx, tx.conn, track.Fences, f.SCN)
		if err != nil {
			return err
		}
		if shapes == name {
			return &FencedError{name, f.Name}
		}
	}
	return nil
}
