package stream

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/stream/conflict"
)

// tracked is what a site keeps about such a layer.
type tracked struct {
	// Key stands for the layer in cartouche_versions, and Columns has the keys of its columns there.
	Key     int64            `json:"key"`
	Columns map[string]int64 `json:"columns"`
	LastKey int64            `json:"last_key"`
	// Types tells a column from one that has replaced it under its name.
	Types map[int64]sdo.Type `json:"types,omitempty"`
	// Former leads from the old names of columns to the new.
	Former map[string]string `json:"former"`
	// Seen has the time of each site's last edit. A site's edits arrive in order
	// by every path, so an earlier one has been applied already.
	Seen map[int64]int64 `json:"seen"`
	// Copied is what Seen was when the layer came by a copy, whose edits are in no feed here.
	Copied map[int64]int64 `json:"copied,omitempty"`
	// Purged is the time up to which versions are gone.
	Purged int64 `json:"purged,omitempty"`
}

func newTracked() *tracked {
	return &tracked{Key: rand.Int64N(layer.MaxGID), Columns: map[string]int64{}, Former: map[string]string{},
		Seen: map[int64]int64{}}
}

func (state *siteState) track(name string) *tracked {
	if state.Layers[name] == nil {
		state.Layers[name] = newTracked()
	}
	return state.Layers[name]
}

// current returns the present name of what another site may still know by an old one.
func current(former map[string]string, name string) string {
	if now, renamed := former[name]; renamed {
		return now
	}
	return name
}

func noteRename(former map[string]string, from, to string) {
	for old, now := range former {
		if now == from {
			former[old] = to
		}
	}
	former[from] = to
	delete(former, to)
}

// keys returns those of a schema's fields. That of the geometry is 0.
func (t *tracked) keys(schema *sdo.Schema) []int64 {
	keys := make([]int64, len(schema.Fields))
	if t.Types == nil {
		t.Types = map[int64]sdo.Type{}
	}
	for i, field := range schema.Fields {
		if field.Type == sdo.Shape || i == 0 {
			continue
		}
		key := t.Columns[field.Name]
		if was, known := t.Types[key]; key == 0 || known && was != field.Type {
			delete(t.Types, key)
			t.LastKey++
			key = t.LastKey
		}
		keys[i], t.Columns[field.Name], t.Types[key] = key, key, field.Type
	}
	return keys
}

func (t *tracked) forgetColumn(name string) {
	delete(t.Types, t.Columns[name])
	delete(t.Columns, name)
}

func (state *siteState) resolver(name string, schema *sdo.Schema) *conflict.Resolver {
	return conflict.NewResolver(state.Methods, name, schema, state.track(name).keys(schema), state.rank)
}

// follow keeps the site's state in step with a change to a layer. The dot is zero at a
// copy, and the SCN if the change is being applied.
func (tx *siteTx) follow(ctx context.Context, r *lcr.Record, dot conflict.Dot, scn int64) error {
	if opensRewrite(r) {
		return nil
	}
	a := alterationOf(r)
	a.SCN = scn
	if dot.Time != 0 {
		a.Dots = []conflict.Dot{dot}
	}
	if err := tx.remember(ctx, a); err != nil {
		return err
	}
	switch t := tx.track(r.Layer); r.Operation {
	case lcr.Create:
		delete(tx.Former, r.Layer)
		clear(t.Former)
	case lcr.Replace:
		for name := range t.Columns {
			if r.Schema.Index(name) < 0 {
				t.forgetColumn(name)
			}
		}
		t.keys(r.Schema)
	case lcr.Drop:
		return tx.forgetVersions(ctx, t)
	case lcr.Rename:
		moved, left := tx.track(r.From), newTracked()
		raise(moved.Seen, t.Seen)
		raise(left.Seen, moved.Seen)
		tx.Layers[r.Layer], tx.Layers[r.From] = moved, left
		noteRename(tx.Former, r.From, r.Layer)
		for _, names := range []*[]string{&tx.Copies, &tx.Frozen} {
			if slices.Contains(*names, r.From) {
				*names = union(*names, []string{r.Layer})
			}
		}
	case lcr.AddColumn:
		delete(t.Former, r.Column)
		if r.IsRewrite() {
			t.forgetColumn(r.Column)
		}
	case lcr.DropColumn:
		t.forgetColumn(r.Column)
	case lcr.RenameColumn:
		t.Columns[r.Column] = t.Columns[r.From]
		delete(t.Columns, r.From)
		noteRename(t.Former, r.From, r.Column)
	}
	renameIn(tx.Methods, r)
	return nil
}

// renameIn has rules follow a layer or a column that a record renames.
func renameIn(rules []conflict.Rule, r *lcr.Record) {
	for i := range rules {
		if rule := &rules[i]; r.Operation == lcr.Rename && rule.Layer == r.From {
			rule.Layer = r.Layer
		} else if at := slices.Index(rule.Columns, r.From); r.Operation == lcr.RenameColumn &&
			rule.Layer == r.Layer && at >= 0 {
			rule.Columns[at] = r.Column
		}
	}
}

func (tx *siteTx) forgetVersions(ctx context.Context, t *tracked) error {
	return tx.Conn().Exec(ctx, "delete from cartouche_versions where layer_key = $1", t.Key)
}

// newVersionColumns are the columns of cartouche_versions, for writing.
type newVersionColumns struct {
	Key      *sdo.Column `db:"layer_key,integer"`
	GID      *sdo.Column `db:"sdo_gid,integer"`
	EditedAt *sdo.Column `db:"edited_at,integer"`
	Data     *sdo.Column `db:",binary"`
}

func newVersionRows() *driver.Insertion[newVersionColumns] {
	return driver.NewInsertion[newVersionColumns]("cartouche_versions", 0, 1)
}

// begin starts a row, whose data is the caller's to add.
func (to *newVersionColumns) begin(key, gid int64, v *conflict.Version) {
	to.Key.AppendInt(key)
	to.GID.AppendInt(gid)
	to.EditedAt.AppendInt(v.Last.Time)
}

// versionColumns is many rows of cartouche_versions, of one layer. Data is a conflict.Version
// and, for a deleted feature, a block with its last row.
type versionColumns struct {
	GID  sdo.Column `db:"sdo_gid,integer"`
	Data sdo.Column `db:",binary"`
}

// versions are those of some features of a layer, in the order of their gids.
type versions struct {
	layer  string
	schema *sdo.Schema
	keys   []int64
	gids   []int64
	all    []conflict.Version
	stored []int64
}

func gidsOf[T any](records []T, gid func(*T) int64) []int64 {
	gids := make([]int64, len(records))
	for i := range records {
		gids[i] = gid(&records[i])
	}
	slices.Sort(gids)
	return slices.Compact(gids)
}

func (vs *versions) place(gid int64) int {
	at, _ := slices.BinarySearch(vs.gids, gid)
	return at
}

func (tx *siteTx) readVersions(ctx context.Context, name string, schema *sdo.Schema, gids []int64) (*versions, error) {
	t, vs := tx.track(name), &versions{layer: name, schema: schema, gids: gids, all: make([]conflict.Version, len(gids))}
	vs.keys = t.keys(schema)
	for some := range slices.Chunk(gids, 10_000) {
		rows, err := driver.Columns[versionColumns](ctx, tx.Conn(), fmt.Sprintf(
			"select sdo_gid, data from cartouche_versions where layer_key = %d and sdo_gid %s",
			t.Key, tx.Conn().OneOf(some)))
		if err != nil {
			return nil, err
		}
		vs.stored = append(vs.stored, rows.GID.Ints...)
		for row, gid := range rows.GID.Ints {
			v := &vs.all[vs.place(gid)]
			rest, err := v.Read(rows.Data.BytesAt(row))
			if err == nil && len(rest) > 0 {
				var buried lcr.Record
				if buried, err = readOne(rest); err == nil {
					v.Tombstone = t.readTombstone(buried, schema, vs.keys)
				}
			}
			if err != nil {
				return nil, fmt.Errorf("cartouche_versions, for feature %d of %s: %w", gid, name, err)
			}
		}
	}
	return vs, nil
}

// editedSince passes to each the features of a layer that were edited after a time, with
// the edit that last wrote each field.
func (tx *siteTx) editedSince(
	ctx context.Context, l *layer.Layer, since int64, each func(int64, lcr.Row, []conflict.Dot),
) error {
	found, err := driver.Columns[versionColumns](ctx, tx.Conn(),
		"select sdo_gid from cartouche_versions where layer_key = $1 and edited_at > $2 order by sdo_gid",
		tx.track(l.Name).Key, since)
	if err != nil {
		return err
	}
	writers := make([]conflict.Dot, len(l.Schema.Fields))
	for gids := range slices.Chunk(found.GID.Ints, 10_000) {
		vs, err := tx.readVersions(ctx, l.Name, &l.Schema, gids)
		if err != nil {
			return err
		}
		rows, err := readFeatures(ctx, l, gids)
		if err != nil {
			return err
		}
		for at, row := range rows {
			for i, key := range vs.keys {
				writers[i] = vs.all[at].Writer(key)
			}
			if row.Exists() {
				each(gids[at], row, writers)
			}
		}
	}
	return nil
}

// readTombstone returns a deleted feature's row in a schema with some keys. The record's
// tag has the keys of its own fields, except in stored format 1, where names must do.
func (t *tracked) readTombstone(buried lcr.Record, schema *sdo.Schema, keys []int64) lcr.Row {
	names, rest := map[string]string{}, buried.Tag
	for _, field := range buried.Schema.Fields {
		key, n := binary.Varint(rest)
		rest = rest[max(n, 0):]
		if n <= 0 {
			names[field.Name] = current(t.Former, field.Name)
		} else if at := slices.Index(keys, key); at > 0 {
			names[field.Name] = schema.Fields[at].Name
		}
	}
	return newColumnMap(buried.Schema, schema, func(column string) string { return names[column] }).row(buried.Old)
}

// writeVersions stores all but the zero ones.
func (tx *siteTx) writeVersions(ctx context.Context, vs *versions) error {
	key := tx.track(vs.layer).Key
	if err := tx.deleteVersions(ctx, key, vs.stored); err != nil {
		return err
	}
	var keys []byte
	for _, key := range vs.keys {
		keys = binary.AppendVarint(keys, key)
	}
	rows := newVersionRows()
	for i, gid := range vs.gids {
		v, data := &vs.all[i], rows.To.Data
		if v.Last.Time == 0 && v.Pending.Time == 0 {
			continue
		}
		rows.To.begin(key, gid, v)
		data.Bytes = v.Append(data.Bytes)
		if v.Tombstone.Exists() {
			buried := lcr.Record{Operation: lcr.Delete, Schema: vs.schema, GID: gid, Old: v.Tombstone, Tag: keys}
			data.Bytes = lcr.AppendBlock(data.Bytes, []lcr.Record{buried})
		}
		data.EndValue()
	}
	if tx.journal != nil {
		tx.journal[key] = append(tx.journal[key], versionColumns{GID: *rows.To.GID, Data: *rows.To.Data})
	}
	return rows.Insert(ctx, tx.Conn())
}

func (tx *siteTx) deleteVersions(ctx context.Context, key int64, gids []int64) error {
	for some := range slices.Chunk(gids, 10_000) {
		if err := tx.Conn().Exec(ctx, fmt.Sprintf("delete from cartouche_versions where layer_key = %d and sdo_gid %s",
			key, tx.Conn().OneOf(some))); err != nil {
			return err
		}
	}
	return nil
}
