package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/stream/conflict"
)

// A new copy must not lose the destination's edits that could not reach the source,
// because either was restored, or the group was stopped. The transaction that stores
// the copy reads them from the feed first, and afterwards merges them into the new rows
// under their own dots. From there they travel like any edit that a site passes on.
// One that cannot safely be merged is kept as a conflict.

// stranded is the edits to one layer that the source may lack, in their order.
type stranded struct {
	edits []strandedEdit
	// arrived has the features that came from the source since then. If it was restored,
	// their gids may now be those of others.
	arrived map[int64]bool
	// changed has the columns that may not be what they were, or layer.EveryLayer for all.
	changed []string
}

type strandedEdit struct {
	change
	// outcome is what the edit made of the feature here, where it may have lost.
	outcome *lcr.Record
	// own says that it is to go as this site's, and doubtful that the source may have had it.
	own, doubtful bool
}

// strandedEdits reads the feed for an earlier set-up of the group. The cursor, unless
// nil, is how far the source says that it has applied.
func (tx *siteTx) strandedEdits(
	ctx context.Context, old *peer, terms *Proposal, grant *Grant, applied *Cursor,
) (map[string]*stranded, error) {
	reader, err := tx.Reader(ctx, old.reader())
	if err != nil {
		return nil, err
	}
	if err := tx.stamp(ctx); err != nil {
		return nil, err
	}
	tx.diverged = map[string][]alteration{}
	for _, a := range slices.Concat(tx.History, grant.Metadata.History) {
		if _, done := tx.diverged[a.Layer]; !done && old.Group.Mode == TwoWay && covers(terms.Group.Layers, a.Layer) {
			tx.diverged[a.Layer] = tx.divergence(a.Layer, grant)
		}
	}
	from := cmp.Or(old.Opening, old.Sent)
	if applied != nil && applied.Epoch == old.Epoch {
		from = applied
	}
	for _, from := range [...]*Cursor{from, old.Sent} {
		if from.SCN > old.Sent.SCN {
			continue
		}
		g := strandedFinder{newSender(ctx, tx.siteState, old, from), terms, grant, tx.diverged, map[string]*stranded{}}
		if err := tx.gatherCopied(ctx, &g); err != nil {
			return nil, err
		}
		_, err = tx.Changes(ctx, from.SCN, append(union(old.Group.Layers, reader.Layers), layer.Traces), func(page layer.Page) error {
			for i := range page.Records {
				if err := g.take(&page.Records[i]); err != nil {
					return err
				}
			}
			return nil
		})
		if !errors.Is(err, layer.ErrTrimmed) {
			return g.layers, err
		}
	}
	for name, t := range tx.Layers {
		if covers(old.Group.Layers, name) && t.Seen[tx.Number] > grant.seen(name)[tx.Number] {
			return nil,
				fmt.Errorf("%s has edits to %s that have left its log without reaching %s, and a new copy would lose them: "+
					"to give them up, run `cartouche replicate drop %s --force` there", tx.Name, name,
					old.Site.Name, old.Group.Name)
		}
	}
	return nil, nil
}

// seen returns the time of each site's last edit to a layer that the source has had.
func (g *Grant) seen(name string) map[int64]int64 {
	if t := g.Metadata.Layers[name]; t != nil {
		return t.Seen
	}
	return nil
}

// strandedFinder picks the stranded edits out of the feed.
type strandedFinder struct {
	*sender
	terms    *Proposal
	grant    *Grant
	diverged map[string][]alteration
	layers   map[string]*stranded
}

func (g *strandedFinder) of(name string) *stranded {
	if g.layers[name] == nil {
		g.layers[name] = &stranded{arrived: map[int64]bool{},
			changed: union(g.grant.Changed[name], columnsOf(g.diverged[name]...))}
	}
	return g.layers[name]
}

// gatherCopied takes the features with edits that came to a master by an earlier copy, and that
// the source lacks. They have no records here, so they can only be kept as conflicts.
func (tx *siteTx) gatherCopied(ctx context.Context, g *strandedFinder) error {
	for name, t := range tx.Layers {
		seen := g.grant.seen(name)
		if !covers(g.terms.Group.Layers, name) || !lags(seen, t.Copied) {
			continue
		}
		l, err := tx.Layer(ctx, name)
		if layer.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		st, schema := g.of(name), new(l.Schema)
		err = tx.editedSince(ctx, l, 0, func(gid int64, row lcr.Row, writers []conflict.Dot) {
			at := slices.IndexFunc(writers, func(dot conflict.Dot) bool {
				return dot.Time > seen[dot.Site] && dot.Time <= t.Copied[dot.Site]
			})
			if at >= 0 {
				outcome := &lcr.Record{Layer: name, Schema: schema, GID: gid, New: row, Origin: tx.siteOf(writers[at])}
				edit := change{Record: &lcr.Record{Schema: schema, GID: gid, Old: row, New: row}}
				st.edits = append(st.edits, strandedEdit{change: edit, outcome: outcome, doubtful: true})
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *strandedFinder) take(r *lcr.Record) error {
	st, before := g.of(r.Layer), *r
	wanted, err := g.convert(r)
	switch {
	case err != nil || g.isOwnCopy(&before):
	case !before.Operation.OnFeature():
		g.noteChange(st, &before)
	case !wanted && before.Operation == lcr.Insert && classify(&before).kind != copied:
		st.arrived[r.GID] = true
	case wanted && r.Operation.OnFeature():
		t, _ := readTag(r.Tag)
		g.add(st, change{Record: r, tag: t}, &before)
	}
	return err
}

func (g *strandedFinder) noteChange(st *stranded, r *lcr.Record) {
	st.changed = union(st.changed, columnsOf(alterationOf(r)))
	if r.Operation == lcr.Rename {
		g.of(r.From).changed = st.changed
	}
	for n := len(st.edits); r.Operation == lcr.Replace && n > 0 && st.edits[n-1].SCN == r.SCN &&
		!st.edits[n-1].New.Exists(); n-- {
		st.edits = st.edits[:n-1] // the deletes that made room
	}
}

func (g *strandedFinder) add(st *stranded, c change, outcome *lcr.Record) {
	self, source := g.state.Identity, g.grant
	sameNetwork := source.Source.Network == self.Network
	// A source that was restored may have forgotten this site, and given its number to another.
	named := sameNetwork && source.Metadata.Names[self.Number] == self.Name
	forgotten := sameNetwork && (!named || g.terms.Enrol && source.Destination.Number == self.Number)
	has := named && c.tag.Time <= source.seen(c.Layer)[c.Site]
	confirmed, own := c.SCN <= g.peer.Sent.SCN, c.Site == self.Number || g.terms.Enrol
	if has && (confirmed || !own) {
		return
	}
	doubtful := has || confirmed && g.terms.Forgotten && !forgotten
	st.edits = append(st.edits, strandedEdit{change: c, outcome: outcome, own: own, doubtful: doubtful})
}

// handIn merges stranded edits into the new copy, and returns how many will travel.
// The site had the number former.
func (tx *siteTx) handIn(
	ctx context.Context, p *peer, layers map[string]*stranded, grant *Grant, former int64,
) (count int64, err error) {
	for _, name := range slices.Sorted(maps.Keys(layers)) {
		st := layers[name]
		if len(st.edits) == 0 {
			continue
		}
		l, err := tx.Layer(ctx, name)
		if layer.IsNotFound(err) || !slices.Contains(tx.copied, name) {
			tx.keepDoubtful(st, nil, nil, nil)
			continue
		} else if err != nil {
			return 0, err
		}
		gids := gidsOf(st.edits, func(e *strandedEdit) int64 { return e.GID })
		rows, err := readFeatures(ctx, l, gids)
		if err != nil {
			return 0, err
		}
		changes := st.sure(&l.Schema, gids, rows)
		if err := tx.renumber(ctx, l, changes, former, grant.Used[name], gids, rows); err != nil {
			return 0, err
		}
		merged, err := tx.redate(ctx, name, changes)
		if err != nil {
			return 0, err
		}
		tx.keepDoubtful(st, &l.Schema, gids, rows)
		rc := &receiver{siteTx: tx, peer: p, handing: st}
		for some := range slices.Chunk(merged, 10_000) {
			if err := rc.features(ctx, name, some); err != nil {
				return 0, fmt.Errorf("the edits of %s to layer %s do not fit the new copy: %w", tx.Name, name, err)
			}
		}
		count += int64(len(merged))
	}
	return count, nil
}

func rowOf(gids []int64, rows []lcr.Row, gid int64) lcr.Row {
	if at, found := slices.BinarySearch(gids, gid); found {
		return rows[at]
	}
	return lcr.Row{}
}

// agrees reports whether a row of the new copy has a record's values, in some columns or with nil in all.
func agrees(mapping *columnMap, row, value lcr.Row, columns []string) bool {
	if !row.Exists() || !value.Exists() {
		return row.Exists() == value.Exists()
	}
	for i, field := range mapping.from.Fields {
		place := slices.Index(mapping.places, i)
		switch {
		case i == 0 || columns != nil && !slices.Contains(columns, field.Name):
		case place < 0 && !value.Batch.Columns[i].IsNull(value.At), place > 0 && !row.Agrees(mapping.row(value), place):
			return false
		}
	}
	return true
}

// sure returns the edits that can be merged, and marks the others as doubtful. Those
// are the ones to a feature whose gid may now be another's, or in a changed layer.
func (st *stranded) sure(schema *sdo.Schema, gids []int64, rows []lcr.Row) (sure []strandedEdit) {
	var mapping *columnMap
	barred, foreign := map[int64]bool{}, false
	for i := range st.edits {
		e := &st.edits[i]
		if !mapping.isFrom(e.Schema) {
			mapping, foreign = newColumnMap(e.Schema, schema, sameName), !sameSystem(e.Schema.CRS, schema.CRS)
		}
		switch {
		case e.doubtful:
			st.arrived[e.GID] = st.arrived[e.GID] || !e.Old.Exists()
		case foreign || barred[e.GID] || slices.Contains(st.changed, layer.EveryLayer),
			st.arrived[e.GID] && !agrees(mapping, rowOf(gids, rows, e.GID), e.Old, nil):
			e.doubtful, barred[e.GID] = true, true
		default:
			delete(st.arrived, e.GID)
			sure = append(sure, *e)
		}
	}
	return sure
}

// keepDoubtful keeps as a conflict what the doubtful edits made of each feature, unless
// the new copy has just that. Its schema is nil if it lacks the layer.
func (tx *siteTx) keepDoubtful(st *stranded, schema *sdo.Schema, gids []int64, rows []lcr.Row) {
	type net struct {
		last     *lcr.Record
		inserted bool
		columns  []string
	}
	nets := map[int64]*net{}
	keep := func(n *net) {
		e, row := n.last, rowOf(gids, rows, n.last.GID)
		resolution := Resolution{Kind: Refused, Columns: n.columns, LostSite: cmp.Or(e.Origin, tx.Name), LostAt: e.Time}
		if n.inserted || !e.New.Exists() {
			resolution.Columns = nil
		}
		switch {
		case !e.New.Exists() && n.inserted, e.New.Exists() && !n.inserted && n.columns == nil:
			return
		case schema != nil && agrees(newColumnMap(e.Schema, schema, sameName), row, e.New, resolution.Columns):
			return
		case row.Exists() && e.New.Exists() && st.arrived[e.GID]:
			resolution.Kind = conflict.Unique
		}
		tx.addConflict(*e, resolution, lcr.Row{}, e.New)
	}
	for i := range st.edits {
		e := st.edits[i].outcome
		n := nets[e.GID]
		if !st.edits[i].doubtful || e.Old.Equal(e.New) {
			continue
		} else if n != nil && !n.last.Schema.Equal(e.Schema) {
			keep(n)
			n = nil
		}
		if n == nil {
			n = &net{}
			nets[e.GID] = n
		}
		n.last, n.inserted = e, n.inserted || !e.Old.Exists()
		for column := 1; e.Operation == lcr.Update && column < len(e.Schema.Fields); column++ {
			if !e.Old.Same(e.New, column) {
				n.columns = union(n.columns, []string{e.Schema.Fields[column].Name})
			}
		}
	}
	for _, gid := range slices.Sorted(maps.Keys(nets)) {
		keep(nets[gid])
	}
}

// renumber gives new gids to the site's own new features, if the source may have
// others with theirs: those up to used, and all if the site has a new number.
func (tx *siteTx) renumber(
	ctx context.Context, l *layer.Layer, edits []strandedEdit, former, used int64, gids []int64, rows []lcr.Row,
) error {
	last, err := l.LastGID(ctx, tx.Number)
	if err != nil {
		return err
	}
	last = max(last, used, layer.FirstGID(tx.Number)-1)
	for _, gid := range gids {
		if layer.SiteOf(gid) == tx.Number {
			last = max(last, gid)
		}
	}
	renumbered, met := map[int64]int64{}, map[int64]bool{}
	for i := range edits {
		r := *edits[i].Record
		taken := former != tx.Number || r.GID <= used || rowOf(gids, rows, r.GID).Exists()
		if !met[r.GID] && r.Operation == lcr.Insert && edits[i].own && layer.SiteOf(r.GID) == former && taken {
			last++
			renumbered[r.GID] = last
		}
		met[r.GID] = true
		if gid, found := renumbered[r.GID]; found {
			r.GID, r.Old, r.New = gid, withGID(r.Schema, r.Old, gid), withGID(r.Schema, r.New, gid)
			edits[i].Record = &r
		}
	}
	return nil
}

func withGID(schema *sdo.Schema, row lcr.Row, gid int64) lcr.Row {
	if !row.Exists() {
		return row
	}
	rows := sdo.NewBatch(schema.Fields)
	rows.AppendRow(row.Batch, row.At)
	rows.Columns[0].Ints[0] = gid
	return lcr.Last(rows)
}

// redate gives the site's own edits dots that the source will take, which most have
// already, and counts all as seen.
func (tx *siteTx) redate(ctx context.Context, name string, edits []strandedEdit) ([]change, error) {
	now, err := tx.now(ctx)
	if err != nil {
		return nil, err
	}
	t, latest := tx.track(name), max(now.UnixMicro(), tx.Clocks.of(name).Now)
	var changes []change
	for _, e := range edits {
		if e.own {
			if e.tag.Time > latest+MaxSkew.Microseconds() {
				e.tag.Time = 0
			}
			e.Dot = conflict.Dot{Time: max(e.tag.Time, t.Seen[tx.Number]+1, t.Purged+1), Site: tx.Number}
		}
		if e.tag.Time > t.Seen[e.Site] {
			t.Seen[e.Site] = e.tag.Time
			changes = append(changes, e.change)
		}
	}
	return changes, nil
}
