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

// turnover is what one transaction of the peer's has deleted from a layer, and put back.
type turnover struct {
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

// turnOver takes note of a delete or an insert that has made r, if that is of use:
// at a master for its copy, and at a one-way destination that has columns of its own.
// These get their values back if the same transaction inserts the feature again.
func (a *applier) turnOver(ctx context.Context, c *change, r *lcr.Record) error {
	oneWay := a.peer.Group.Mode == OneWay
	useful := a.servesCopy() || oneWay && a.fit.lacks != nil
	if !useful || c.Operation == lcr.Update || c.IsTrace() || c.SCN == a.peer.Dropped {
		return nil
	}
	t := a.turnovers[a.name]
	if t == nil || t.scn != c.SCN {
		if c.Operation == lcr.Insert {
			return nil
		}
		if err := a.endTurnover(ctx, a.name); err != nil {
			return err
		}
		t = &turnover{scn: c.SCN, deleted: map[int64]lcr.Row{}, schema: new(*a.schema), dot: c.Dot}
		t.overtaken = slices.ContainsFunc(a.missed, func(a *alteration) bool { return a.isTotal() || a.Operation == refill })
		a.turnovers[a.name] = t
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
	case c.Operation == lcr.Delete && a.fit.lacksValues(r.Old) && t.schema.Equal(a.schema):
		t.deleted[c.GID] = r.Old
	case c.Operation == lcr.Delete:
		t.deleted[c.GID] = lcr.Row{}
	case !deleted:
		t.added++
	default:
		t.returned++
		delete(t.deleted, c.GID)
		if oneWay && row.Exists() {
			if !a.earlier.suits(t.schema) {
				a.earlier = newFitting(t.schema, a.schema, sameName)
			}
			r.New = a.resolver.Adopt(a.earlier.row(row), conflict.Edit{New: r.New, Lacks: a.fit.lacks})
		}
	}
	return nil
}

// lacksValues reports whether a row of the fitting's target has values in the columns that its source lacks.
func (f *fitting) lacksValues(row lcr.Row) bool {
	for i, lacks := range f.lacks {
		if lacks && !row.Batch.Columns[i].IsNull(row.At) {
			return true
		}
	}
	return false
}

func (rc *receiver) noteReplacement(name string, scn int64) {
	if t := rc.turnovers[name]; t != nil && t.scn == scn {
		t.replaced = true
	}
}

func (rc *receiver) endTurnovers(ctx context.Context) error {
	for name := range rc.turnovers {
		if err := rc.endTurnover(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// endTurnover judges a replacement. A one-way destination keeps its own values as
// conflicts. A master refuses one that brings every feature under a new id, if that
// would lose withheld values or add to another replacement.
func (rc *receiver) endTurnover(ctx context.Context, name string) error {
	t := rc.turnovers[name]
	delete(rc.turnovers, name)
	if t == nil || !t.replaced {
		return nil
	}
	valued := slices.DeleteFunc(slices.Sorted(maps.Keys(t.deleted)), func(gid int64) bool { return !t.deleted[gid].Exists() })
	site, group := rc.peer.Site.Name, rc.peer.Group.Name
	switch {
	case rc.peer.Group.Mode == OneWay:
		for _, gid := range valued {
			verdict := Verdict{Kind: conflict.Delete, LostSite: rc.Name, KeptSite: site}
			rc.lose(lcr.Record{Layer: name, Schema: t.schema, GID: gid}, verdict, lcr.Row{}, t.deleted[gid])
		}
		return nil
	case t.added > 0 && t.missed > 0 && (t.overtaken || 2*t.missed > t.deletes):
		return unfit{fmt.Errorf("%s replaced layer %s, which had been replaced or changed here, so features would be doubled. "+
			"`cartouche replicate recopy %s` at %[1]s keeps its own as conflicts", site, name, group)}
	case t.added > 0 && t.returned == 0 && len(valued) > 0:
		return unfit{fmt.Errorf("%s replaced layer %s by features with new ids, which would lose the columns that it does not have. "+
			"Run `cartouche replicate recopy %s` at %[1]s, and then load a file that has sdo_gid, or use --upsert", site, name, group)}
	}
	return rc.remember(ctx, alteration{Operation: refill, Layer: name, Dots: []conflict.Dot{t.dot}})
}
