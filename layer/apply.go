package layer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"cartouche/index"
	"cartouche/internal/parallel"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Apply makes a layer's features what records say, and passes the records on to
// the feed with their Time, Origin and Tag. Since it is told what each feature
// was, it needs no triggers and is several times quicker than Update.
//
// Of each record it reads GID, Old and New, whose rows have the layer's present
// fields. A feature's first Old must be what Layer.Features gives, and each later
// one the New before it. Either may be lacking. A record whose two are equal
// changes nothing, but is passed on: if it lacks both and has a Tag, as a trace.
func (tx *Tx) Apply(ctx context.Context, name string, records []lcr.Record) error {
	l, err := tx.settled(ctx, name)
	if err != nil || len(records) == 0 {
		return err
	}
	defer tx.keepVerbatim()()
	records = slices.DeleteFunc(slices.Clone(records), func(r lcr.Record) bool {
		return !r.Old.Exists() && !r.New.Exists() && len(r.Tag) == 0
	})
	for i := range records {
		if err := l.vet(&records[i]); err != nil {
			return err
		}
	}
	if err := l.preserve(ctx); err != nil {
		return err
	}
	var net []netChange
	err = parallel.Both(func() error { net = netChanges(records); return nil }, func() error {
		for some := range slices.Chunk(records, 8192) {
			if err := l.writeBlock(ctx, l.encode(some)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || len(net) == 0 {
		return err
	}
	if err := l.conn.Quietly(ctx, l.id, l.watched(), func() error { return l.writeChanges(ctx, net) }); err != nil {
		return err
	}
	return l.recordApplied(ctx, net)
}

func (l *Layer) vet(r *lcr.Record) error {
	r.Operation = lcr.Between(r.Old, r.New)
	if !r.New.Exists() {
		r.Operation = lcr.Delete
	}
	for _, row := range [...]lcr.Row{r.Old, r.New} {
		if !row.Exists() {
			continue
		}
		columns := row.Batch.Columns
		fits := len(columns) == len(l.Schema.Fields)
		for i := 0; fits && i < len(columns); i++ {
			fits = columns[i].Type == l.Schema.Fields[i].Type
		}
		if !fits || columns[0].Ints[row.At] != r.GID {
			return fmt.Errorf("the record of feature %d does not fit the columns of layer %s", r.GID, l.Name)
		}
	}
	g := r.New.Geometry()
	return g.CheckFinite()
}

// netChange is a feature before and after all its records.
type netChange struct {
	gid      int64
	old, new lcr.Row
}

// netChanges are in gid order.
func netChanges(records []lcr.Record) []netChange {
	order := make([][2]int64, len(records))
	for i := range records {
		order[i] = [2]int64{records[i].GID, int64(i)}
	}
	slices.SortFunc(order, func(a, b [2]int64) int { return cmp.Or(cmp.Compare(a[0], b[0]), int(a[1]-b[1])) })
	net := make([]netChange, 0, len(records))
	for _, at := range order {
		if r, last := &records[at[1]], len(net)-1; last >= 0 && net[last].gid == r.GID {
			net[last].new = r.New
		} else {
			net = append(net, netChange{r.GID, r.Old, r.New})
		}
	}
	return slices.DeleteFunc(net, func(change netChange) bool { return change.old.Equal(change.new) })
}

// writeChanges writes only the rows and columns that differ.
func (l *Layer) writeChanges(ctx context.Context, net []netChange) error {
	attributes := l.watched()[AttributeRows]
	width := len(attributes.Fields)
	inserted, updated, differs := sdo.NewBatch(attributes.Fields), sdo.NewBatch(attributes.Fields), make([]bool, width)
	var deleted []int64
	for _, change := range net {
		target := inserted
		if !change.new.Exists() {
			deleted, target = append(deleted, change.gid), nil
		} else if change.old.Exists() {
			target = nil
			for i := 1; i < width; i++ {
				if !change.old.Same(change.new, i) {
					differs[i], target = true, updated
				}
			}
		}
		for i := 0; target != nil && i < width; i++ {
			change.new.AppendTo(&target.Columns[i], i)
		}
	}
	if l.HasGeometry() {
		if err := l.writeGeometries(ctx, net); err != nil {
			return err
		}
	}
	if err := l.deleteRows(ctx, attributes, deleted); err != nil {
		return err
	}
	if updated.Len() > 0 {
		table, values := attributes, &sdo.Batch{}
		table.Fields = nil
		for i := range width {
			if i == 0 || differs[i] {
				table.Fields = append(table.Fields, attributes.Fields[i])
				values.Columns = append(values.Columns, updated.Columns[i])
			}
		}
		if err := l.setAttributes(ctx, table, values); err != nil {
			return err
		}
	}
	return l.conn.Insert(ctx, attributes, inserted)
}

func (l *Layer) writeGeometries(ctx context.Context, net []netChange) error {
	last := len(l.Schema.Fields) - 1
	before, after := sdo.NewBatch(l.geometryFields()), sdo.NewBatch(l.geometryFields())
	add := func(features *sdo.Batch, row lcr.Row) {
		if row.Exists() {
			row.AppendTo(&features.Columns[0], 0)
			row.AppendTo(&features.Columns[1], last)
		}
	}
	for _, change := range net {
		if !change.old.Exists() || !change.new.Exists() || !change.old.Same(change.new, last) {
			add(before, change.old)
			add(after, change.new)
		}
	}
	var gone, fresh *sdo.Batch
	err := parallel.Both(func() error { gone, fresh = l.tileChanges(before, after); return nil }, func() error {
		if err := l.deleteRows(ctx, l.geometryTable(), before.Columns[0].Ints); err != nil || after.Len() == 0 {
			return err
		}
		return l.conn.Insert(ctx, l.geometryTable(), l.classic.Encode(after.Columns[0].Ints, &after.Columns[1].Shapes))
	})
	if err == nil {
		err = l.conn.Delete(ctx, l.tileTable(), gone)
	}
	if err != nil {
		return err
	}
	return l.conn.Insert(ctx, l.tileTable(), fresh)
}

// tileChanges returns the keys of the tiles that go, and the tiles that come, when
// some geometries take the place of others.
func (l *Layer) tileChanges(before, after *sdo.Batch) (gone, fresh *sdo.Batch) {
	type tileRow struct {
		index.Tile
		gid  int64
		sign int
	}
	var tiles []tileRow
	for side, features := range []*sdo.Batch{before, after} {
		c := tilesOf(l.Tiling(), features).Columns
		for row, gid := range c[0].Ints {
			tiles = append(tiles, tileRow{index.Tile{Code: c[2].Ints[row], MaxCode: c[1].Ints[row]}, gid, 2*side - 1})
		}
	}
	slices.SortFunc(tiles, func(a, b tileRow) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.gid, b.gid),
			cmp.Compare(a.MaxCode, b.MaxCode), a.sign-b.sign)
	})
	gone, fresh = newTileKeys(), sdo.NewBatch(l.tileTable().Fields)
	for i := 0; i < len(tiles); i++ {
		switch t := tiles[i]; {
		case i+1 < len(tiles) && tiles[i+1].Tile == t.Tile && tiles[i+1].gid == t.gid: // it stays
			i++
		case t.sign < 0:
			gone.Columns[0].AppendInt(t.Code)
			gone.Columns[1].AppendInt(t.gid)
		default:
			for column, v := range [...]int64{t.gid, t.Code, t.MaxCode} {
				fresh.Columns[column].AppendInt(v)
			}
		}
	}
	return gone, fresh
}

// recordApplied gives the layer a new state, which its packs can reach if the
// changes are few.
func (l *Layer) recordApplied(ctx context.Context, net []netChange) error {
	ranges, own := make([]gidRange, len(net)), l.ownGIDs()
	for i, change := range net {
		ranges[i] = gidRange{change.gid, change.gid}
		if change.gid >= l.nextGID && change.gid <= own[1] {
			l.nextGID = change.gid + 1
		}
		switch lcr.Between(change.old, change.new) {
		case lcr.Insert:
			l.definition.Summary.Features++
		case lcr.Delete:
			l.definition.Summary.Features = max(0, l.definition.Summary.Features-1)
		}
	}
	l.scn++
	l.definition.Exact, ranges = false, mergeRanges(ranges)
	if !l.isLight(ranges) {
		return l.recordState(ctx, true)
	}
	if err := l.logRanges(ctx, ranges...); err != nil {
		return err
	}
	return l.recordState(ctx, false)
}

// logRanges tells packs which features have changed at l.scn.
func (l *Layer) logRanges(ctx context.Context, ranges ...gidRange) error {
	l.addLogged(int64(len(ranges)))
	values := make([]string, len(ranges))
	for i, r := range ranges {
		values[i] = fmt.Sprintf("(%d,%d,'%s',%d,%d)", l.id, l.scn, bulkOperation, r[0], r[1])
	}
	return l.conn.Exec(ctx,
		"insert into cartouche_changes (layer_id, scn, operation, old_gid, new_gid) values "+strings.Join(values, ","))
}
