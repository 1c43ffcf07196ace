package stream

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/stream/conflict"
)

// alter applies a change to a layer, which is called name here. The records that
// follow tell how to lay out a new one.
func (rc *receiver) alter(ctx context.Context, name string, c change, following []lcr.Record) error {
	r, oneWay := *c.Record, rc.peer.Group.Mode == OneWay
	if r.Operation == lcr.Rename {
		r.From = name
	} else {
		r.Layer = name
	}
	origin := viaPrefix + r.Origin
	if oneWay {
		origin = r.Origin
		renameIn(rc.peer.Group.Methods, &r)
	}
	l, err := rc.Layer(ctx, name)
	if err != nil && !layer.IsNotFound(err) {
		return err
	}
	made := r.SCN == rc.peer.Dropped || opensRewrite(&r)
	if rc.merges() && !made {
		made, err = rc.reconcile(name, c)
		if err != nil {
			return err
		}
	}
	if !made && !rc.by.mayReshape(l, &r) {
		a := alterationOf(&r)
		return rc.needsRecopy("%s %s, which token %s may not do without --alter", r.Origin, &a, rc.by.token)
	}
	if !made && l != nil && rc.merges() {
		if err := rc.keepUnseen(ctx, l, c); err != nil {
			return err
		}
	}
	// A layer's own records cannot have a tag, so a trace passes the edit on.
	pass := func(name string) error {
		if _, err := rc.Layer(ctx, name); !rc.merges() || layer.IsNotFound(err) {
			return nil
		}
		original := *c.Record
		original.Tag = nil
		if original.Operation != lcr.Rename {
			original.Layer = name
		}
		t := tag{kind: relayed, Dot: c.Dot, via: rc.peer.Site.Number,
			original: lcr.AppendBlock(nil, []lcr.Record{original})}
		return rc.Apply(ctx, name, []lcr.Record{{Time: r.Time, Origin: r.Origin, Tag: t.append(nil)}})
	}
	if r.Operation == lcr.Drop {
		if err := pass(name); err != nil {
			return err
		}
	}
	if !made {
		if err := rc.SetOrigin(ctx, origin); err != nil {
			return err
		}
		done, err := rc.reshape(ctx, l, &r, following)
		if err == nil && done && !oneWay {
			err = rc.follow(ctx, &r, c.Dot, 0)
		}
		if err == nil {
			err = rc.SetOrigin(ctx, "")
		}
		if err != nil {
			return err
		}
	}
	if !rc.merges() {
		rc.noteGiven(name, &r)
		rc.noteEarlier()
	}
	if r.Operation == lcr.Replace {
		rc.noteReplacement(name, r.SCN)
	}
	return pass(r.Layer)
}

// keepUnseen keeps as conflicts the values that another master's change to a layer is
// about to remove, if that master had not heard of the edits that wrote them.
func (rc *receiver) keepUnseen(ctx context.Context, l *layer.Layer, c change) error {
	t, since := rc.track(l.Name), int64(math.MaxInt64)
	for site, time := range t.Seen {
		if rc.knowledge != nil && site != c.Site &&
			!rc.knowledge.Clocks.has(c.Layer, conflict.Dot{Time: time, Site: site}) {
			since = min(since, rc.knowledge.Clocks.of(c.Layer).Seen[site])
		}
	}
	a := alterationOf(c.Record)
	doomed := func(f sdo.Field) bool {
		return a.Operation == lcr.Drop || f.Type != sdo.Shape && nameBefore([]*alteration{&a}, f) == ""
	}
	if since == math.MaxInt64 || a.Operation == lcr.RenameColumn || !slices.ContainsFunc(l.Schema.Fields[1:], doomed) {
		return nil
	}
	schema := new(l.Schema)
	return rc.editedSince(ctx, l, since, func(gid int64, row lcr.Row, writers []conflict.Dot) {
		resolution := Resolution{Kind: Refused, KeptSite: c.Origin}
		for i, dot := range writers {
			unseen := i > 0 && dot.Time != 0 && dot.Site != c.Site && !rc.knowledge.Clocks.has(c.Layer, dot)
			if unseen && doomed(schema.Fields[i]) && !row.Batch.Columns[i].IsNull(row.At) {
				resolution.Columns = append(resolution.Columns, schema.Fields[i].Name)
				resolution.LostSite, resolution.LostAt = rc.siteOf(dot), time.UnixMicro(dot.Time).UTC()
			}
		}
		if resolution.Columns != nil {
			rc.addConflict(lcr.Record{Layer: l.Name, Schema: schema, GID: gid}, resolution, lcr.Row{}, row)
		}
	})
}

// noteEarlier has an updatable copy remember that its edits so far were made before the
// transaction's changes to layers.
func (rc *receiver) noteEarlier() {
	p := rc.peer
	if p.sends() && rc.head > p.Sent.SCN && (len(p.Earlier) == 0 || p.Earlier[len(p.Earlier)-1].Through < rc.head) {
		p.Earlier = append(p.Earlier, earlier{Through: rc.head, Applied: p.Applied.SCN})
	}
}

// reshape does to a layer, which may be nil, what a record says, and reports
// whether there was anything to do.
func (rc *receiver) reshape(ctx context.Context, l *layer.Layer, r *lcr.Record, following []lcr.Record) (bool, error) {
	has := func(column string) bool { return l != nil && l.Schema.Index(column) > 0 }
	switch {
	case r.Operation == lcr.Create || r.Operation == lcr.Replace:
		return true, rc.create(ctx, l, r, following)
	case l == nil:
	case r.Operation == lcr.Drop:
		err := rc.Drop(ctx, l.Name)
		if _, fenced := errors.AsType[*layer.FencedError](err); fenced {
			err = applyError{err}
		}
		return true, err
	case r.Operation == lcr.Rename && r.From != r.Layer:
		if _, err := rc.Layer(ctx, r.Layer); err == nil {
			return false, applyError{fmt.Errorf("layer %s cannot become %s, since there is one already", r.From, r.Layer)}
		}
		return true, rc.Rename(ctx, r.From, r.Layer)
	case r.Operation == lcr.AddColumn:
		at := r.Schema.Index(r.Column)
		if at < 0 {
			return false, lcr.ErrDamaged
		}
		// A copy may have one of its own, whose values the master has kept as conflicts.
		if has(r.Column) && (r.IsRewrite() || rc.peer.isCopy()) {
			return true, rc.RewriteColumn(ctx, l.Name, r.Schema.Fields[at])
		}
		return true, rc.widen(ctx, l, r.Schema.Fields[at])
	case r.Operation == lcr.DropColumn && has(r.Column):
		return true, rc.DropColumn(ctx, l.Name, r.Column)
	case r.Operation == lcr.RenameColumn && has(r.From):
		if has(r.Column) {
			return false, applyError{fmt.Errorf("column %s of layer %s cannot become %s, since there is one already",
				r.From, l.Name, r.Column)}
		}
		return true, rc.RenameColumn(ctx, l.Name, r.From, r.Column)
	case r.Operation == lcr.SetCRS && has(r.Column) && r.Schema.Index(r.Column) > 0:
		return true, rc.SetColumnCRS(ctx, l.Name, r.Column, r.Schema.CRSOf(r.Schema.Index(r.Column)))
	case r.Operation == lcr.SetCRS && r.Column == "" && l.HasGeometry() && l.Schema.CRS != r.Schema.CRS:
		return true, rc.SetCRS(ctx, l.Name, r.Schema.CRS)
	}
	return false, nil
}

func (rc *receiver) widen(ctx context.Context, l *layer.Layer, field sdo.Field) error {
	switch at := l.Schema.Index(field.Name); {
	case at < 0 && field.Type != sdo.Shape:
		return rc.AddColumn(ctx, l.Name, field)
	case at < 0 || l.Schema.Fields[at] != field:
		return applyError{fmt.Errorf("layer %s cannot take the column %s of type %s", l.Name, field.Name, field.Type)}
	}
	return nil
}

// create makes a layer with a record's schema. The source's own features have been
// deleted one by one; any that other sites have added meanwhile stay, and so do the
// destination's own columns.
func (rc *receiver) create(ctx context.Context, l *layer.Layer, r *lcr.Record, following []lcr.Record) error {
	full, err := hasFeatures(ctx, l)
	if err != nil {
		return err
	}
	isOwn := func(field sdo.Field) bool { return r.Operation == lcr.Replace && rc.isOwn(r, field) }
	if !full && (l == nil || !slices.ContainsFunc(l.Schema.Fields[1:], isOwn)) {
		var sample []*sdo.Batch
		for _, next := range following {
			if next.Layer == r.Layer && next.Operation == lcr.Insert && next.Schema.Equal(r.Schema) &&
				!slices.Contains(sample, next.New.Batch) {
				sample = append(sample, next.New.Batch)
			}
		}
		_, err := rc.Prepare(ctx, r.Layer, *r.Schema, layer.Replace, sample...)
		return err
	}
	if r.Operation == lcr.Create && !rc.merges() || l.HasGeometry() != (r.Schema.Geometry() >= 0) {
		return applyError{fmt.Errorf("another layer %s is in the way: rename it or drop it", r.Layer)}
	}
	if full && !rc.peer.isCopy() && !sameSystem(l.Schema.CRS, r.Schema.CRS) {
		return applyError{fmt.Errorf("layer %s was replaced in another coordinate system, "+
			"and features that %s added are in the old one: delete them", r.Layer, rc.Name)}
	}
	for _, field := range slices.Clone(l.Schema.Fields[1:]) {
		if r.Operation == lcr.Replace && field.Type != sdo.Shape && !isOwn(field) &&
			!slices.Contains(r.Schema.Fields, field) {
			if err := rc.DropColumn(ctx, l.Name, field.Name); err != nil {
				return err
			}
		}
	}
	for _, field := range r.Schema.Fields[1:] {
		if field.Type != sdo.Shape {
			if err := rc.widen(ctx, l, field); err != nil {
				return err
			}
		}
	}
	if !l.HasGeometry() || l.Schema.CRS == r.Schema.CRS {
		return nil
	}
	return rc.SetCRS(ctx, l.Name, r.Schema.CRS)
}

// isOwn reports whether a field is one that the destination added, and that a Replace does not have.
func (rc *receiver) isOwn(r *lcr.Record, field sdo.Field) bool {
	given := rc.Given[r.Layer]
	switch {
	case rc.merges() || field.Type == sdo.Shape:
		return false
	case given == nil:
		return !rc.peer.isCopy() && r.Schema.Index(field.Name) < 0
	}
	return given.Index(field.Name) < 0 && (r.Schema.Index(field.Name) < 0 || !rc.peer.isCopy())
}

func hasFeatures(ctx context.Context, l *layer.Layer) (bool, error) {
	if l == nil {
		return false, nil
	}
	return l.HasGIDs(ctx, math.MinInt64, math.MaxInt64)
}
