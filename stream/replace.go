package stream

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/stream/conflict"
)

// A load that replaces a layer travels as a delete of each feature, a Replace, and
// an insert of each new feature, in one transaction. What the sender never had must
// not go with the deletes.

// Replacement says that a copy has replaced a layer. Its master gets no record of that.
type Replacement struct {
	Layer string `json:"layer"`
	SCN   int64  `json:"scn"`
}

// reload is what one transaction of the peer's has deleted from a layer, and put back.
type reload struct {
	scn      int64
	replaced bool
	// deleted has the features that have not come back. Only those with values that the
	// peer lacks have their rows, which are of the schema.
	deleted map[int64]lcr.Row
	schema  *sdo.Schema
	// missed counts the deletes that removed nothing, and added and returned the inserts.
	deletes, missed, added, returned int
	// dot is that of the first delete, and overtaken says that it did not know of another replacement.
	dot       conflict.Dot
	overtaken bool
}

// noteReload takes note of a delete or an insert that has made r, if that is of use:
// at a master for its copy, and at a one-way destination that has columns of its own.
// These get their values back if the same transaction inserts the feature again.
func (a *applier) noteReload(ctx context.Context, c *change, r *lcr.Record) error {
	oneWay := a.peer.Group.Mode == OneWay
	useful := a.servesCopy() || oneWay && a.mapping.lacks != nil
	if !useful || c.Operation == lcr.Update || c.IsTrace() || c.SCN == a.peer.Dropped {
		return nil
	}
	t := a.reloads[a.name]
	if t == nil || t.scn != c.SCN {
		if c.Operation == lcr.Insert {
			return nil
		}
		if err := a.endReload(ctx, a.name); err != nil {
			return err
		}
		t = &reload{scn: c.SCN, deleted: map[int64]lcr.Row{}, schema: new(*a.schema), dot: c.Dot}
		t.overtaken = slices.ContainsFunc(a.missed, func(a *alteration) bool {
			return a.isTotal() || a.Operation == refill
		})
		a.reloads[a.name] = t
	}
	row, deleted := t.deleted[c.GID]
	if c.Operation == lcr.Delete {
		t.deletes++
	}
	switch {
	case c.Operation == lcr.Delete && !r.Old.Exists():
		t.missed++
	case c.Operation == lcr.Delete && r.New.Exists():
		t.missed++
		t.deleted[c.GID] = lcr.Row{}
	case c.Operation == lcr.Delete && a.mapping.lacksValues(r.Old) && t.schema.Equal(a.schema):
		t.deleted[c.GID] = r.Old
	case c.Operation == lcr.Delete:
		t.deleted[c.GID] = lcr.Row{}
	case !deleted:
		t.added++
	default:
		t.returned++
		delete(t.deleted, c.GID)
		if oneWay && row.Exists() {
			if !a.earlier.isFrom(t.schema) {
				a.earlier = newColumnMap(t.schema, a.schema, sameName)
			}
			r.New = a.resolver.Adopt(a.earlier.row(row), conflict.Edit{New: r.New, Lacks: a.mapping.lacks})
		}
	}
	return nil
}

func (rc *receiver) noteReplacement(name string, scn int64) {
	if t := rc.reloads[name]; t != nil && t.scn == scn {
		t.replaced = true
	}
}

func (rc *receiver) endReloads(ctx context.Context) error {
	for name := range rc.reloads {
		if err := rc.endReload(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// endReload judges a replacement. A one-way destination keeps its own values as
// conflicts. A master refuses one that brings every feature under a new id, if that
// would lose withheld values or add to another replacement.
func (rc *receiver) endReload(ctx context.Context, name string) error {
	t := rc.reloads[name]
	delete(rc.reloads, name)
	if t == nil || !t.replaced {
		return nil
	}
	valued := slices.DeleteFunc(slices.Sorted(maps.Keys(t.deleted)), func(gid int64) bool {
		return !t.deleted[gid].Exists()
	})
	site, group := rc.peer.Site.Name, rc.peer.Group.Name
	switch {
	case rc.peer.Group.Mode == OneWay:
		for _, gid := range valued {
			resolution := Resolution{Kind: conflict.Delete, LostSite: rc.Name, KeptSite: site}
			rc.addConflict(lcr.Record{Layer: name, Schema: t.schema, GID: gid}, resolution, lcr.Row{}, t.deleted[gid])
		}
		return nil
	case t.added > 0 && t.missed > 0 && (t.overtaken || 2*t.missed > t.deletes):
		return applyError{fmt.Errorf("%s replaced layer %s, which had been replaced or changed here, so features would be doubled. "+
			"`cartouche replicate recopy %s` at %[1]s keeps its own as conflicts", site, name, group)}
	case t.added > 0 && t.returned == 0 && len(valued) > 0:
		return applyError{fmt.Errorf("%s replaced layer %s by features with new ids, which would lose the columns that it does not have. "+
			"Run `cartouche replicate recopy %s` at %[1]s, and then load a file that has sdo_gid, or use --upsert",
			site, name, group)}
	}
	return rc.remember(ctx, alteration{Operation: refill, Layer: name, Dots: []conflict.Dot{t.dot}})
}
