package stream

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/stream/conflict"
)

// applier applies a run of changes to the features of one layer.
type applier struct {
	*receiver
	name     string
	schema   *sdo.Schema
	resolver *conflict.Resolver
	mapping  *columnMap
	// missed is what the peer did not know of, and foreign says that its coordinates are of another system.
	missed  []*alteration
	foreign bool
	// earlier is for the rows of a reload.
	earlier *columnMap
	// filtered has the lengths of the batches that have been held against the rules.
	filtered map[*sdo.Batch]int
	// refused says that the change in hand is only kept as a conflict.
	refused bool
	// isCopy says that a master has the last word on the layer.
	isCopy bool
	purged int64
}

// features applies changes with a few statements, however many they are.
func (rc *receiver) features(ctx context.Context, name string, changes []change) error {
	l, err := rc.Layer(ctx, name)
	if layer.IsNotFound(err) {
		return rc.withoutLayer(name, changes)
	} else if err != nil {
		return err
	}
	a := applier{receiver: rc, name: name, schema: &l.Schema, isCopy: covers(rc.Copies, name),
		filtered: map[*sdo.Batch]int{}}
	a.missed = rc.missed(name, changes[0].Layer)
	if !rc.merges() {
		rc.noteGiven(name, changes[len(changes)-1].Record)
	}
	if rc.subset != nil {
		defer rc.subset.forget()
	}
	gids := gidsOf(changes, (*change).gid)
	rows, err := readFeatures(ctx, l, gids)
	if err != nil {
		return err
	}
	group, vs := &rc.peer.Group, &versions{gids: gids}
	if group.Mode == OneWay {
		keys := make([]int64, len(a.schema.Fields)) // which last for one change, but must tell its columns apart
		for i := range keys {
			keys[i] = int64(i)
		}
		a.resolver = conflict.NewResolver(group.Methods, name, a.schema, keys, rc.rank)
	} else {
		a.resolver, a.purged = rc.resolver(name, a.schema), rc.track(name).Purged
		if group.Mode.bothWays() {
			if vs, err = rc.readVersions(ctx, name, a.schema, gids); err != nil {
				return err
			}
		}
	}
	records := make([]lcr.Record, 0, len(changes))
	rc.tags = nil
	for i := range changes {
		c, at, v := &changes[i], vs.place(changes[i].GID), &conflict.Version{}
		if vs.all != nil {
			v = &vs.all[at]
		}
		r := lcr.Record{Layer: name, Schema: a.schema, GID: c.GID, Old: rows[at], New: rows[at], Time: c.Record.Time,
			Origin: c.Origin}
		if err := a.apply(c, v, &r); err != nil {
			return err
		}
		if err := a.noteReload(ctx, c, &r); err != nil {
			return err
		}
		rows[at] = r.New
		if rc.merges() || !r.Old.Equal(r.New) {
			records = append(records, r)
		}
	}
	if err := rc.Apply(ctx, name, records); err != nil {
		return err
	}
	if vs.all != nil {
		if err := rc.writeVersions(ctx, vs); err != nil {
			return err
		}
	}
	return rc.saveConflicts(ctx)
}

// withoutLayer deals with changes to a layer that was dropped here.
func (rc *receiver) withoutLayer(name string, changes []change) error {
	for _, c := range changes {
		if rc.merges() && c.New.Exists() {
			rc.addConflict(*c.Record, Resolution{Kind: Refused, LostSite: c.Origin, LostAt: c.Record.Time},
				lcr.Row{}, c.New)
		} else if !rc.merges() && c.SCN != rc.peer.Dropped {
			return applyError{fmt.Errorf(
				"there is no layer %s any more: bring it back with `cartouche replicate recopy %s`",
				name, rc.peer.Group.Name)}
		}
	}
	return nil
}

// apply sets r.New, which starts as the feature is now, and r.Tag.
func (a *applier) apply(c *change, v *conflict.Version, r *lcr.Record) error {
	if !a.mapping.isFrom(c.Schema) {
		a.mapping = a.columnMapFor(a.name, a.missed, c.Schema, a.schema)
		a.foreign = a.merges() && c.Schema.CRS != "" && !sameSystem(c.Schema.CRS, a.schema.CRS) &&
			!slices.ContainsFunc(a.missed, func(a *alteration) bool { return a.Operation == lcr.SetCRS && a.To == "" })
	}
	reaches, err := a.reaches(c.GID, v, r.Old)
	if err != nil {
		return err
	}
	dropped := c.SCN == a.peer.Dropped || !reaches
	a.refused = dropped
	if a.mapping.clash != "" && !dropped && !slices.ContainsFunc(a.missed, (*alteration).isTotal) && a.handing == nil {
		return applyError{fmt.Errorf("column %s of layer %s has another type at %s",
			a.mapping.clash, a.name, a.peer.Site.Name)}
	}
	if a.foreign && !dropped && c.New.Exists() && c.Schema.Geometry() >= 0 {
		return applyError{fmt.Errorf("layer %s has another coordinate system at %s", a.name, a.peer.Site.Name)}
	}
	if g := c.New.Geometry(); !dropped && (c.GID < 0 || c.GID >= layer.MaxGID || g.CheckFinite() != nil) {
		return applyError{fmt.Errorf("feature %d of layer %s has an id or a coordinate that is out of range",
			c.GID, a.name)}
	}
	e := conflict.Edit{Dot: c.Dot, Old: a.mapping.row(c.Old), New: a.mapping.row(c.New),
		Lacks: a.mapping.lacks, Seen: c.seen}
	if dropped && !c.IsTrace() {
		a.addConflict(*c.Record, Resolution{Kind: Refused, LostSite: c.Origin, LostAt: c.Record.Time}, lcr.Row{}, c.New)
	}
	switch {
	case a.merges():
		return a.merge(c, v, e, r)
	case a.peer.Group.Mode != OneWay:
		a.adopt(c, v, e, r)
	case !dropped && !c.IsTrace():
		var losses []conflict.Loss
		e.Dot = conflict.Dot{Time: 1} // with no versions, the source's edit counts as the later
		r.New, losses = a.resolver.Merge(v, r.Old, e)
		for _, loss := range losses {
			resolution := Resolution{Kind: loss.Kind, Method: loss.Method, Columns: a.names(loss.Columns),
				LostSite: a.Name, KeptSite: c.Origin}
			if loss.Loser == e.Dot {
				resolution.LostSite, resolution.KeptSite, resolution.LostAt = c.Origin, a.Name, c.Record.Time
			}
			a.addConflict(*r, resolution, r.New, loss.Row)
		}
	}
	return nil
}

func (a *applier) names(columns []int) (names []string) {
	for _, i := range columns {
		names = append(names, a.schema.Fields[i].Name)
	}
	return names
}

// merge applies another site's edit, and leaves in the tag what it takes to pass it on.
func (a *applier) merge(c *change, v *conflict.Version, e conflict.Edit, r *lcr.Record) error {
	t := tag{kind: relayed, Dot: c.Dot, via: a.peer.Site.Number, seen: c.seen}
	var losses []conflict.Loss
	switch {
	case a.refused:
	case c.tag.Time <= a.purged:
		return applyError{fmt.Errorf("an edit of %s to layer %s is older than the versions that were purged here",
			c.Origin, a.name)}
	default:
		r.New, losses = a.resolver.Merge(v, r.Old, e)
		a.loseSurplus(c)
		if losses == nil && a.missed != nil && r.Old.Exists() && !r.New.Exists() {
			losses = a.unseenByDelete(v, r.Old, c.Dot)
		}
	}
	if a.isCopy {
		v.Pending = c.Dot
	}
	if a.handing != nil {
		t.via = a.Number
		if a.isCopy {
			losses = nil // the master will tell
		}
	}
	for _, loss := range losses {
		resolution := Resolution{Kind: loss.Kind, Method: loss.Method, Columns: a.names(loss.Columns),
			LostSite: a.siteOf(loss.Loser), KeptSite: a.siteOf(loss.Winner)}
		if loss.Loser.Time > 0 {
			resolution.LostAt = time.UnixMicro(loss.Loser.Time).UTC()
		}
		a.addConflict(*r, resolution, r.New, loss.Row)
		t.losses = append(t.losses, reportedLoss{resolution, loss.Loser.Site, blockOf(*r, lcr.Row{}, loss.Row)})
	}
	if !a.resolver.Repeats(e, r.Old, r.New) {
		// As a master has it: with this site's names, and only the columns that the edit had.
		own := sdo.Schema{CRS: a.schema.CRS}
		for i, field := range a.schema.Fields {
			if e.Lacks == nil || !e.Lacks[i] {
				own.Fields = append(own.Fields, field)
			}
		}
		mapping := newColumnMap(a.schema, &own, sameName)
		t.original = blockOf(lcr.Record{Schema: &own, GID: r.GID}, mapping.row(e.Old), mapping.row(e.New))
	}
	r.Tag = a.tags.add(t)
	return nil
}

// unseenByDelete returns the loss of a deleted row, if it has a value in a column that came unknown to the peer.
func (a *applier) unseenByDelete(v *conflict.Version, row lcr.Row, by conflict.Dot) []conflict.Loss {
	for i, lacks := range a.mapping.lacks {
		withheld := a.subset != nil && a.subset.outward(a.name, a.schema.Fields[i].Name) == ""
		if lacks && !withheld && !row.Batch.Columns[i].IsNull(row.At) {
			writer := v.Writer(a.track(a.name).keys(a.schema)[i])
			return []conflict.Loss{{Kind: conflict.Delete, Row: row, Loser: writer, Winner: by}}
		}
	}
	return nil
}

func (tx *siteTx) siteOf(dot conflict.Dot) string {
	if dot.Time == 0 {
		return ""
	}
	return tx.Names[dot.Site]
}

// loseSurplus keeps what an edit wrote in columns that the layer does not have here.
func (a *applier) loseSurplus(c *change) {
	var columns []string
	for _, i := range a.mapping.surplus {
		if c.New.Exists() &&
			(c.Old.Exists() && !c.Old.Same(c.New, i) || !c.Old.Exists() && !c.New.Batch.Columns[i].IsNull(c.New.At)) {
			columns = append(columns, c.Schema.Fields[i].Name)
		}
	}
	if columns != nil {
		a.addConflict(*c.Record, Resolution{Kind: Refused, Columns: columns, LostSite: c.Origin, LostAt: c.Record.Time},
			lcr.Row{}, c.New)
	}
}

// adopt takes a master's row, unless the master has yet to answer an edit to the
// feature. The answer will bring the row as it is by then.
func (a *applier) adopt(c *change, v *conflict.Version, e conflict.Edit, r *lcr.Record) {
	if v.Pending == c.Dot {
		*v = conflict.Version{}
	}
	if v.Pending.Time == 0 && c.SCN != a.peer.Dropped {
		r.New = a.resolver.Adopt(r.Old, e)
	}
	for _, loss := range c.losses {
		if lost, err := readOne(loss.Block); err == nil {
			a.addConflict(*r, loss.Resolution, e.New, a.columnMapFor(a.name, nil, lost.Schema, a.schema).row(lost.New))
		}
	}
	r.Tag = a.tags.add(tag{kind: adopted, now: c.now})
}
