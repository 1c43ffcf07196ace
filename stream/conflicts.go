package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cartouche/format/recast"
	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/stream/conflict"
)

// The kinds of loss beside those of package conflict.
const (
	// Undone is an edit to a read-only copy.
	Undone conflict.Kind = "read-only"
	// Refused is an edit whose layer or column is not here, or that was dropped from the error queue.
	Refused conflict.Kind = "refused"
)

// Resolution says what lost in a conflict, and why.
type Resolution struct {
	Kind   conflict.Kind   `json:"kind"`
	Method conflict.Method `json:"method,omitempty"`
	// Columns are those that lost, unless it was the whole feature.
	Columns []string `json:"columns,omitempty"`
	// The sites, and the time of the losing edit, are empty if they are not known.
	LostSite string    `json:"lost_site,omitempty"`
	KeptSite string    `json:"kept_site,omitempty"`
	LostAt   time.Time `json:"lost_at,omitzero"`
}

// reportedLoss is a loss as a copy hears of it from its master.
type reportedLoss struct {
	Resolution
	Site  int64  `json:"site"`
	Block []byte `json:"block"`
}

// Conflict is a version of a feature that lost to another.
type Conflict struct {
	ID    int64     `json:"id"`
	Layer string    `json:"layer"`
	GID   int64     `json:"sdo_gid"`
	Found time.Time `json:"found"`
	Resolution
	Restored bool `json:"restored"`
	// Lost and Kept are the two versions, by Schema. A deleted one has no row.
	Schema     *sdo.Schema `json:"-"`
	Lost, Kept lcr.Row     `json:"-"`
}

// MarshalJSON adds "lost" and "kept": each an object of the values as text, or null.
func (c Conflict) MarshalJSON() ([]byte, error) {
	type plain Conflict
	values := func(row lcr.Row) (object map[string]*string) {
		for i := 1; row.Exists() && i < len(c.Schema.Fields); i++ {
			var value *string
			if column := &row.Batch.Columns[i]; !column.IsNull(row.At) {
				value = new(string(column.AppendText(nil, row.At)))
			}
			if object == nil {
				object = map[string]*string{}
			}
			object[c.Schema.Fields[i].Name] = value
		}
		return object
	}
	return json.Marshal(struct {
		plain
		Lost map[string]*string `json:"lost"`
		Kept map[string]*string `json:"kept"`
	}{plain(c), values(c.Lost), values(c.Kept)})
}

// Summary spells in a line each what lost and what was kept.
func (c Conflict) Summary() (lost, kept string) {
	spell := func(row, other lcr.Row) string {
		if !row.Exists() {
			return "(no feature)"
		}
		var parts []string
		for i, field := range c.Schema.Fields {
			if i > 0 &&
				(slices.Contains(c.Columns, field.Name) || c.Columns == nil && (!other.Exists() || !row.Same(other, i))) {
				parts = append(parts, field.Name+"="+string(row.Batch.Columns[i].AppendText(nil, row.At)))
			}
		}
		text := []rune(strings.Join(parts, ", "))
		if len(text) > 40 {
			text = append(text[:39], '…')
		}
		return string(text)
	}
	if c.Kind == Refused {
		return spell(c.Lost, c.Kept), ""
	}
	return spell(c.Lost, c.Kept), spell(c.Kept, c.Lost)
}

// addConflict keeps the losing version of a record's feature.
func (tx *siteTx) addConflict(r lcr.Record, resolution Resolution, kept, lost lcr.Row) {
	tx.conflicts++
	tx.unsaved = append(tx.unsaved,
		Conflict{Layer: r.Layer, GID: r.GID, Resolution: resolution, Schema: r.Schema, Lost: lost, Kept: kept})
}

// conflictColumns are those of cartouche_conflicts.
type conflictColumns struct {
	ID         *sdo.Column `db:",integer"`
	Layer      *sdo.Column
	GID        *sdo.Column `db:"sdo_gid,integer"`
	FoundAt    *sdo.Column `db:"found_at,integer"`
	Restored   *sdo.Column `db:",integer"`
	Resolution *sdo.Column `db:"verdict"`
	Data       *sdo.Column `db:",binary"`
}

func (tx *siteTx) saveConflicts(ctx context.Context) error {
	if len(tx.unsaved) == 0 {
		return nil
	}
	last, err := driver.Value[int64](ctx, tx.Conn(), "select max(id) from cartouche_conflicts")
	if err != nil {
		return err
	}
	rows, now := driver.NewInsertion[conflictColumns]("cartouche_conflicts", 0), time.Now().UnixMicro()
	for i, c := range tx.unsaved {
		resolution, err := json.Marshal(c.Resolution)
		if err != nil {
			return err
		}
		rows.To.ID.AppendInt(last + int64(i) + 1)
		rows.To.Layer.AppendString(c.Layer)
		rows.To.GID.AppendInt(c.GID)
		rows.To.FoundAt.AppendInt(now)
		rows.To.Restored.AppendInt(0)
		rows.To.Resolution.AppendBytes(resolution)
		rows.To.Data.AppendBytes(blockOf(lcr.Record{Schema: c.Schema, GID: c.GID}, c.Kept, c.Lost))
	}
	tx.unsaved = nil
	return rows.Insert(ctx, tx.Conn())
}

// conflictRow is a row of cartouche_conflicts.
type conflictRow struct {
	ID, FoundAt, Restored int64
	Layer                 string
	GID                   int64      `db:"sdo_gid"`
	Resolution            Resolution `db:"verdict,json"`
	// Data is a block of one record, whose old row was kept and whose new row lost.
	Data []byte
}

// readConflicts returns the conflicts that what follows "where" gives.
func readConflicts(ctx context.Context, conn driver.Tx, where string, args ...any) ([]Conflict, error) {
	rows, err := driver.All[conflictRow](ctx, conn,
		"select id, layer, sdo_gid, found_at, restored, verdict, data from cartouche_conflicts where "+where, args...)
	if err != nil {
		return nil, fmt.Errorf("cartouche_conflicts: %w", err)
	}
	all := make([]Conflict, len(rows))
	for i, row := range rows {
		r, err := readOne(row.Data)
		if err != nil {
			return nil, fmt.Errorf("conflict %d in cartouche_conflicts: %w", row.ID, err)
		}
		all[i] = Conflict{
			ID: row.ID, Layer: row.Layer, GID: row.GID, Found: time.UnixMicro(row.FoundAt).UTC(),
			Resolution: row.Resolution, Restored: row.Restored != 0, Schema: r.Schema, Kept: r.Old, Lost: r.New,
		}
	}
	return all, nil
}

// Conflicts passes to each the conflicts of a layer, or with no name of all, in the order they were found.
func (n *Node) Conflicts(ctx context.Context, layer string, each func(Conflict) error) error {
	for after := int64(0); ; {
		var some []Conflict
		err := n.store.Read(ctx, func(conn driver.Tx) (err error) {
			some, err = readConflicts(ctx, conn, "id > $1 and $2 in (layer, '') order by id limit 1000", after, layer)
			return err
		})
		if errors.Is(err, driver.ErrNoTable) {
			return nil
		} else if err != nil || len(some) == 0 {
			return err
		}
		for _, c := range some {
			if err := each(c); err != nil {
				return err
			}
			after = c.ID
		}
	}
}

// withConflicts runs change on each of some conflicts, in one transaction.
func (n *Node) withConflicts(ctx context.Context, ids []int64, change func(*siteTx, Conflict) error) error {
	if _, err := n.store.Names(ctx); err != nil {
		return err
	}
	err := n.update(ctx, func(tx *siteTx) error {
		for _, id := range ids {
			found, err := readConflicts(ctx, tx.Conn(), "id = $1", id)
			if err == nil && len(found) == 0 {
				err = fmt.Errorf("there is no conflict %d", id)
			} else if err == nil {
				err = change(tx, found[0])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, driver.ErrNoTable) {
		return errors.New("this store has no conflicts")
	}
	return err
}

// Restore brings back the losing versions of conflicts, by an edit that travels
// like any other, and returns their features' gids. Only the columns that lost are
// written. A feature that lost its gid to another gets a new one.
func (n *Node) Restore(ctx context.Context, ids ...int64) (gids []int64, err error) {
	err = n.withConflicts(ctx, ids, func(tx *siteTx, c Conflict) error {
		if c.Restored {
			return fmt.Errorf("conflict %d has been restored already", c.ID)
		}
		gid, err := tx.restore(ctx, c)
		gids = append(gids, gid)
		if err != nil {
			return fmt.Errorf("conflict %d: %w", c.ID, err)
		}
		return tx.Conn().Exec(ctx, "update cartouche_conflicts set restored = 1 where id = $1", c.ID)
	})
	return gids, err
}

func (tx *siteTx) restore(ctx context.Context, c Conflict) (int64, error) {
	l, err := tx.Layer(ctx, current(tx.Former, c.Layer))
	if err != nil {
		return 0, err
	}
	if covers(tx.Frozen, l.Name) {
		return 0, fmt.Errorf("layer %s is a read-only copy, so make the edit at its master", l.Name)
	}
	if !c.Lost.Exists() {
		return c.GID, tx.Delete(ctx, l.Name, []int64{c.GID})
	}
	moves := c.Columns == nil || slices.Contains(c.Columns, c.Schema.Fields[len(c.Schema.Fields)-1].Name)
	if moves && c.Kind == Refused && c.Schema.CRS != "" && !sameSystem(c.Schema.CRS, l.Schema.CRS) {
		return 0, fmt.Errorf("its geometry is in another coordinate system than layer %s", l.Name)
	}
	existing, err := l.Feature(ctx, c.GID)
	if err != nil {
		return 0, err
	}
	anew := existing != nil && c.Kind == conflict.Unique
	mapping := newColumnMap(c.Schema, &l.Schema, func(column string) string {
		if t := tx.Layers[l.Name]; t != nil {
			return current(t.Former, column)
		}
		return column
	})
	var schema sdo.Schema
	rows := &sdo.Batch{}
	for i, place := range mapping.places {
		if i == 0 && !anew ||
			place > 0 && (existing == nil || c.Columns == nil || slices.Contains(c.Columns, c.Schema.Fields[place].Name)) {
			column := sdo.Column{Type: l.Schema.Fields[i].Type}
			column.AppendFrom(&c.Lost.Batch.Columns[place], c.Lost.At)
			schema.Fields, rows.Columns = append(schema.Fields, l.Schema.Fields[i]), append(rows.Columns, column)
		}
	}
	for _, i := range mapping.surplus { // whose type may have changed since
		name := c.Schema.Fields[i].Name
		at := l.Schema.Index(name)
		if named := slices.Contains(c.Columns, name); at <= 0 && named {
			return 0, fmt.Errorf("layer %s has no column %s of type %s: add it first",
				l.Name, name, c.Schema.Fields[i].Type)
		} else if at <= 0 || !named && existing != nil && c.Columns != nil {
			continue
		}
		lost, column := sdo.Column{Type: c.Schema.Fields[i].Type}, sdo.Column{Type: l.Schema.Fields[at].Type}
		lost.AppendFrom(&c.Lost.Batch.Columns[i], c.Lost.At)
		recast.Column(&column, &lost, nil, func(_ int, rejection error) { err = rejection })
		if err != nil {
			return 0, fmt.Errorf("column %s of layer %s: %w", name, l.Name, err)
		}
		schema.Fields, rows.Columns = append(schema.Fields, l.Schema.Fields[at]), append(rows.Columns, column)
	}
	if existing != nil && !anew {
		return c.GID, tx.Update(ctx, l.Name, schema, rows)
	}
	gids, err := tx.Insert(ctx, l.Name, schema, rows)
	return append(gids, 0)[0], err
}

// Dismiss forgets conflicts.
func (n *Node) Dismiss(ctx context.Context, ids ...int64) error {
	return n.withConflicts(ctx, ids, func(tx *siteTx, c Conflict) error {
		return tx.Conn().Exec(ctx, "delete from cartouche_conflicts where id = $1", c.ID)
	})
}
