package stream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"cartouche/crs"
	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
)

// A destination that is no master may add columns and layers of its own. So it notes
// in siteState.Given what its source has given it. A copy that loses any of that is
// spoilt, and takes no more changes until it has been copied again.

// noteGiven follows a record from the source, about a layer that is called name here.
func (state *siteState) noteGiven(name string, r *lcr.Record) {
	switch {
	case r.IsTrace():
	case r.Operation == lcr.Drop:
		delete(state.Given, name)
	case r.Operation == lcr.Rename:
		delete(state.Given, name)
		state.Given[r.Layer] = r.Schema
	default:
		state.Given[name] = r.Schema
	}
}

// checkCopy follows a local record of a layer that a master decides about.
func (state *siteState) checkCopy(r *lcr.Record) {
	name := r.Layer
	if r.Operation == lcr.Rename {
		name = r.From
	}
	given := state.Given[name]
	switch {
	case given == nil && r.Operation.OnFeature():
		state.Given[name] = r.Schema
	case given == nil && r.Operation == lcr.Create, given != nil && len(given.Fields) == 0:
		state.Given[r.Layer] = &sdo.Schema{} // a layer of its own
	case r.Operation.OnFeature() || r.Operation == lcr.AddColumn || state.Spoilt[name] != "":
	case given == nil || r.Operation == lcr.Rename || r.Operation == lcr.Bulk || !hasAll(r.Schema, given):
		a := alterationOf(r)
		state.Spoilt[name] = fmt.Sprintf("the copy %s %s", state.Name, &a)
	}
}

// hasAll reports whether a schema has the fields and the coordinate system of another.
func hasAll(schema, other *sdo.Schema) bool {
	mapping := newColumnMap(other, schema, sameName)
	return mapping.surplus == nil && sameSystem(schema.CRS, other.CRS)
}

func sameSystem(a, b string) bool {
	if a == b {
		return true
	}
	one, err := crs.Parse(a)
	other, otherErr := crs.Parse(b)
	return err == nil && otherErr == nil && one.Equal(other)
}

// spoilt returns why the copy that a peer feeds must be made again, if it must.
func (state *siteState) spoilt(p *peer) string {
	for _, name := range slices.Sorted(maps.Keys(state.Spoilt)) {
		if p.isCopy() && covers(p.Group.Layers, name) {
			return state.Spoilt[name]
		}
	}
	return ""
}

func errSpoilt(reason, group string) error {
	return fmt.Errorf("%s, so it no longer has what its master gave it. Get that back with `cartouche replicate recopy %s`",
		reason, group)
}

// unstamped reports whether the feed has moved since edits were last stamped, and whether
// it has local changes to the layers.
func (n *Node) unstamped(ctx context.Context, layers []string) (moved, edited bool, err error) {
	readers, err := n.store.Readers(ctx)
	at := slices.IndexFunc(readers, func(r layer.Reader) bool { return r.Name == stampReader })
	if at < 0 {
		return false, false, err
	}
	head, err := n.store.Changes(ctx, readers[at].Position, layers, func(page layer.Page) error {
		if slices.ContainsFunc(page.Records, func(r lcr.Record) bool { return classify(&r).kind == local }) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return true, true, nil
	}
	return head > readers[at].Position, false, err
}
