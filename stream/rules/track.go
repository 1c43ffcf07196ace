package rules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/sdo"
)

// readerPrefix starts the names of the feed's readers that rules keep.
const readerPrefix = "rules/"

// A track is rules that go through the feed together, as one reader, so that a
// change costs the same however many there are. The rules on a layer share a
// track. Those that fail are moved to one of their own until they have caught up.
// A rule with a layer of fences is always alone, with a copy of the fences as they
// were at its position.
type track struct {
	id int64
	// version is new whenever the track's rules or fences change.
	version int64
	state
	reader layer.Reader
}

// names are those of a track's layers at some point in the feed.
type names struct {
	Layer  string `json:"layer"`
	Fences string `json:"fences,omitempty"`
}

func (n names) list() []string {
	return slices.Compact(slices.DeleteFunc(slices.Sorted(slices.Values([]string{n.Layer, n.Fences})),
		func(name string) bool { return name == "" }))
}

type state struct {
	// names are as of the reader's position, and Done counts the records of the next
	// transaction that have been dealt with.
	names
	Done int64 `json:"done,omitempty"`
	// FenceCRS is the system of the copied fences, and Copied the SCN that they were
	// copied at. Stale says that they have changed with no records.
	FenceCRS string `json:"fence_crs,omitempty"`
	Copied   int64  `json:"copied,omitempty"`
	Stale    bool   `json:"stale,omitempty"`
	// BoxCRS is the system of the rules' and fences' boxes, unless they are no longer
	// to be relied on. See near.
	BoxCRS  string `json:"box_crs,omitempty"`
	Unboxed bool   `json:"unboxed,omitempty"`
	Error   string `json:"error,omitempty"`
}

// isShared reports whether other rules on its layer may join the track.
func (t *track) isShared() bool {
	return t.Fences == "" && t.Error == "" && len(t.reader.Layers) == 1 && t.reader.Layers[0] == t.Layer
}

// fenceColumns are those of cartouche_fences.
type fenceColumns struct {
	Track, GID *sdo.Column `db:",integer"`
	MinY       *sdo.Column `db:"min_y,real"`
	MaxY       *sdo.Column `db:"max_y,real"`
	MinX       *sdo.Column `db:"min_x,real"`
	MaxX       *sdo.Column `db:"max_x,real"`
	Shape      *sdo.Column `db:",binary"`
	Properties *sdo.Column
}

// lock keeps others from the rules until the transaction ends, and makes the tables.
// Lock any layers first.
func lock(ctx context.Context, conn driver.Tx) error {
	if err := conn.Lock(ctx, "\nrules"); err != nil { // no layer has such a name
		return err
	}
	if exists, err := conn.Exists(ctx, "cartouche_tracks"); exists || err != nil {
		return err
	}
	box := driver.List(strings.Split(boxColumns, ", "), func(name string) string {
		return name + " " + conn.TypeName(sdo.Real) + " not null"
	})
	return conn.Exec(ctx, `create table cartouche_tracks (id bigint primary key, version bigint not null, state text not null);
		create table cartouche_rules (name text primary key, track bigint not null, since bigint not null, queue text not null, `+box+`, definition text not null);
		create index cartouche_rules_by_box on cartouche_rules (track, `+boxColumns+`);
		create table cartouche_fences (track bigint, gid bigint, `+box+`, shape `+conn.TypeName(sdo.Binary)+` not null, properties text not null, primary key (track, gid));
		create index cartouche_fences_by_box on cartouche_fences (track, `+boxColumns+`)`)
}

// trackRow is a row of cartouche_tracks, with that of its reader.
type trackRow struct {
	ID, Version, SCN int64
	Name             string
	State            state    `db:",json"`
	Layers           []string `db:",json"`
}

// readTracks returns the tracks that meet an SQL condition, in order.
func readTracks(ctx context.Context, conn driver.Tx, condition string, args ...any) ([]track, error) {
	rows, err := driver.All[trackRow](ctx, conn, `select id, version, state, name, layers, scn from cartouche_tracks
		join cartouche_readers on name = '`+readerPrefix+`' || cast(id as text) where `+condition+" order by id", args...)
	if err != nil {
		return nil, fmt.Errorf("cartouche_tracks: %w", err)
	}
	tracks := make([]track, len(rows))
	for i, row := range rows {
		tracks[i] = track{id: row.ID, version: row.Version, state: row.State}
		tracks[i].reader = layer.Reader{Name: row.Name, Layers: row.Layers, Position: row.SCN}
	}
	return tracks, nil
}

// after returns the names once a record has had its effect.
func (n names) after(r *lcr.Record) names {
	for _, name := range [...]*string{&n.Layer, &n.Fences} {
		if r.Operation == lcr.Rename && *name == r.From {
			*name = r.Layer
		}
	}
	return n
}

// present returns the names that the track's layers have now.
func (t *track) present(ctx context.Context, store *layer.Store) (now names, err error) {
	now = t.names
	if len(t.reader.Layers) > len(now.list()) { // a rename has added one
		_, err = store.Changes(ctx, t.reader.Position, now.list(), func(page layer.Page) error {
			for i := range page.Records {
				now = now.after(&page.Records[i])
			}
			return nil
		})
	}
	return now, err
}

// errOvertaken means that another process has moved or changed a track.
var errOvertaken = errors.New("another process has the rule in hand")

// claim locks the rules, and fails unless the track is still as it was read.
func (t *track) claim(ctx context.Context, conn driver.Tx) error {
	if err := lock(ctx, conn); err != nil {
		return err
	}
	now, err := readTracks(ctx, conn, "id = $1", t.id)
	if err != nil {
		return err
	}
	if len(now) == 0 || now[0].version != t.version || now[0].state != t.state ||
		now[0].reader.Position != t.reader.Position {
		return errOvertaken
	}
	t.reader = now[0].reader
	return nil
}

// number makes t a new track. The caller saves it and registers its reader.
func (t *track) number(ctx context.Context, conn driver.Tx) error {
	id, err := driver.Value[int64](ctx, conn, "select coalesce(max(id), 0) + 1 from cartouche_tracks")
	if err == nil {
		t.id = id
		t.reader.Name = fmt.Sprint(readerPrefix, t.id)
	}
	return err
}

func (t *track) save(ctx context.Context, conn driver.Tx) error {
	text, _ := json.Marshal(t.state) // strings and numbers always marshal
	return conn.Exec(ctx,
		"insert into cartouche_tracks values ($1, $2, $3) on conflict (id) do update set version = $2, state = $3",
		t.id, t.version, string(text))
}

// revise saves a track whose rules or fences have changed.
func (t *track) revise(ctx context.Context, conn driver.Tx) error {
	t.version = rand.Int64()
	return t.save(ctx, conn)
}

func (t *track) remove(ctx context.Context, tx *layer.Tx) error {
	if err := tx.Conn().Exec(ctx,
		fmt.Sprintf("delete from cartouche_tracks where id = %d; delete from cartouche_fences where track = %[1]d",
			t.id)); err != nil {
		return err
	}
	return tx.Unfollow(ctx, t.reader.Name)
}

// stored is a row of cartouche_rules. The rule has only the changes after since.
type stored struct {
	Rule
	track, since int64
}

// readRules returns the rules that meet an SQL condition.
func readRules(ctx context.Context, conn driver.Tx, condition string, args ...any) ([]stored, error) {
	rows, err := driver.All[struct {
		Track, Since int64
		Definition   Rule `db:",json"`
	}](ctx, conn, "select track, since, definition from cartouche_rules where "+condition, args...)
	if err != nil {
		return nil, fmt.Errorf("cartouche_rules: %w", err)
	}
	rules := make([]stored, len(rows))
	for i, row := range rows {
		rules[i] = stored{Rule: row.Definition, track: row.Track, since: row.Since}
	}
	return rules, nil
}

// save leaves out the names of layers, which are the track's.
func (r stored) save(ctx context.Context, conn driver.Tx, box sdo.Box) error {
	r.Layer = ""
	if r.Fence != nil {
		r.Fence = new(*r.Fence)
		r.Fence.Layer = ""
	}
	text, _ := json.Marshal(r.Rule) // strings always marshal
	return conn.Exec(ctx, `insert into cartouche_rules values ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		on conflict (name) do update set queue = $4, min_y = $5, max_y = $6, min_x = $7, max_x = $8, definition = $9`,
		r.Name, r.track, r.since, r.Queue, box.MinY, box.MaxY, box.MinX, box.MaxX, string(text))
}

func (r *stored) name(n names) {
	r.Layer = n.Layer
	if r.Fence != nil {
		r.Fence.Layer = n.Fences
	}
}

// park notes why some of a track's rules cannot go on, and lets the others leave them behind.
func (t track) park(ctx context.Context, tx *layer.Tx, rules []string, all bool, reason string) error {
	conn := tx.Conn()
	if err := t.claim(ctx, conn); err != nil {
		return err
	}
	parked := t
	parked.Error, t.Error = reason, ""
	if all {
		return parked.save(ctx, conn)
	}
	if err := parked.number(ctx, conn); err != nil {
		return err
	}
	for _, name := range rules {
		if err := conn.Exec(ctx, "update cartouche_rules set track = $1 where name = $2", parked.id, name); err != nil {
			return err
		}
	}
	return errors.Join(t.revise(ctx, conn), parked.revise(ctx, conn), tx.PlaceReader(ctx, parked.reader))
}

// merge puts the rules of two tracks on the one that is behind.
func merge(ctx context.Context, tx *layer.Tx, behind, ahead track) error {
	conn := tx.Conn()
	if behind.reader.Position > ahead.reader.Position {
		behind, ahead = ahead, behind
	}
	if err := errors.Join(behind.claim(ctx, conn), ahead.claim(ctx, conn)); err != nil {
		return err
	}
	if err := conn.Exec(ctx,
		"update cartouche_rules set track = $1, since = case when since > $3 then since else $3 end where track = $2",
		behind.id, ahead.id, ahead.reader.Position); err != nil {
		return err
	}
	behind.Unboxed = behind.Unboxed || ahead.Unboxed || behind.BoxCRS != ahead.BoxCRS
	return errors.Join(behind.revise(ctx, conn), ahead.remove(ctx, tx))
}
