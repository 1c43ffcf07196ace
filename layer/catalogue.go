package layer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/index"
	"cartouche/internal/intake"
	"cartouche/layer/driver"
	"cartouche/layer/internal/feed"
	"cartouche/sdo"
)

// Format is the version of the stored format that this program writes.
const Format = 2

// Each site allocates gids from a range of its own, all below MaxGID.
const (
	siteBits = 40
	MaxGID   = intake.MaxGID
)

// entry is a layer's row of cartouche_layers.
type entry struct {
	id, site int64
	format   int64 // the store's
	table    string
	// scn and token name the layer's latest state, and logged counts the log
	// entries up to it.
	scn, logged int64
	token       string
	nextGID     int64
	definition  definition
}

// definition is stored as JSON.
type definition struct {
	Columns []column `json:"columns"`
	// Declared is what SQL has said of them.
	Declared []declaration `json:"declared,omitempty"`
	// LastColumn is the highest id that a column has had.
	LastColumn int64 `json:"last_column"`
	// Marks are the driver's, of the watched tables when they had those columns.
	Marks []string `json:"marks,omitempty"`
	CRS   string   `json:"crs,omitempty"`
	// Tiling is what _sdoindex was filled by. A plain table has none.
	Tiling *index.Tiling `json:"tiling"`
	// Summary is exact if nothing has changed since a load, and else a guess.
	Summary sdo.Summary `json:"summary"`
	Exact   bool        `json:"exact"`
}

// column maps a field to SQL.
type column = feed.Column

// createCatalogue makes a database a store, unless it is one.
func (s *session) createCatalogue(ctx context.Context) error {
	conn := s.conn
	if exists, err := conn.Exists(ctx, "cartouche_store"); exists || err != nil {
		return err
	}
	if err := conn.Lock(ctx, ""); err != nil {
		return err
	}
	if exists, err := conn.Exists(ctx, "cartouche_store"); exists || err != nil {
		return err
	}
	if err := conn.CreateLog(ctx); err != nil {
		return err
	}
	var tuning string
	if !s.store.IsEmbedded() { // blocks are short-lived, and to compress them takes longer than to make them
		tuning = "; alter table cartouche_records alter column data set storage external"
	}
	err := conn.Exec(ctx, fmt.Sprintf(`create table cartouche_store (format bigint not null, site bigint not null);
		insert into cartouche_store values (%d, 0);
		create table cartouche_layers (name text primary key, id bigint not null, table_name text not null,
			scn bigint not null, logged bigint not null, token text not null, next_gid bigint not null, definition text not null);
		create table cartouche_states (layer_id bigint, scn bigint, logged bigint not null, token text not null, primary key (layer_id, scn));
		create index cartouche_changes_by_layer on cartouche_changes (layer_id, scn);
		create table cartouche_capture (scn bigint not null, horizon bigint not null, place bigint not null, last_entry bigint not null);
		insert into cartouche_capture values (0, 0, 0, 0);
		create table cartouche_records (last_scn bigint, place bigint, scn bigint not null, layers text not null, transaction_id bigint not null,
			committed_at bigint not null, origin text not null, data %s not null, primary key (last_scn, place));
		create table cartouche_readers (name text primary key, layers text not null, scn bigint not null)`, Format, conn.TypeName(sdo.Binary))+tuning)
	if err != nil {
		return err
	}
	return s.identifyRows(ctx)
}

// readFormat returns the store's format, and refuses a newer one.
func readFormat(ctx context.Context, conn driver.Tx) (int64, error) {
	format, err := driver.Value[int64](ctx, conn, "select max(format) from cartouche_store")
	if err != nil {
		return 0, err
	}
	if format > Format {
		return 0, fmt.Errorf("the store has format %d, and this Cartouche reads up to format %d: upgrade Cartouche",
			format, Format)
	}
	return format, nil
}

func layerNames(ctx context.Context, conn driver.Tx) ([]string, error) {
	if _, err := readFormat(ctx, conn); errors.Is(err, driver.ErrNoTable) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	names, err := driver.All[string](ctx, conn, "select name from cartouche_layers")
	slices.Sort(names)
	return names, err
}

// readEntry finds a layer and returns its name, which may differ in letter case
// if anyCase is set.
func readEntry(ctx context.Context, conn driver.Tx, name string, anyCase bool) (entry, string, error) {
	format, err := readFormat(ctx, conn)
	if errors.Is(err, driver.ErrNoTable) {
		return entry{}, "", NoSuchLayer(name)
	} else if err != nil {
		return entry{}, "", err
	}
	type stored struct {
		ID, Site, SCN, Logged, NextGID int64
		TableName, Token, Definition   string
	}
	row, found, err := driver.One[stored](ctx, conn, `select id, site, table_name, scn, logged, token, next_gid, definition
		from cartouche_layers, cartouche_store where name = $1`, name)
	if err != nil {
		return entry{}, "", err
	}
	if !found {
		names, err := layerNames(ctx, conn)
		if err != nil {
			return entry{}, "", err
		}
		alike := slices.DeleteFunc(slices.Clone(names), func(other string) bool { return !strings.EqualFold(other, name) })
		if anyCase && len(alike) == 1 {
			return readEntry(ctx, conn, alike[0], false)
		}
		return entry{}, "", notFound(name, names)
	}
	e := entry{id: row.ID, site: row.Site, format: format, table: row.TableName,
		scn: row.SCN, logged: row.Logged, token: row.Token, nextGID: row.NextGID}
	if err := json.Unmarshal([]byte(row.Definition), &e.definition); err != nil {
		return e, "", fmt.Errorf("the definition of %s in cartouche_layers: %w", name, err)
	}
	e.definition.identify() // format 1 has no ids
	e.definition.LastColumn = e.definition.lastID()
	return e, name, nil
}

func (l *Layer) saveEntry(ctx context.Context) error {
	if err := l.countGIDs(ctx); err != nil {
		return err
	}
	l.definition.CRS, l.definition.LastColumn = l.Schema.CRS, l.definition.lastID()
	text, err := json.Marshal(l.definition)
	if err != nil {
		return err
	}
	return l.conn.Exec(ctx, `insert into cartouche_layers values ($1, $2, $3, $4, $5, $6, $7, $8) on conflict (name) do update
		set table_name = $3, scn = $4, logged = $5, token = $6, next_gid = $7, definition = $8`,
		l.Name, l.id, l.table, l.scn, l.logged, l.token, l.nextGID, string(text))
}
