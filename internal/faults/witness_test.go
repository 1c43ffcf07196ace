//go:build linux

package faults

import (
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"strings"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
)

// witness watches layer t from outside the program. It reads the tables with no
// pack and, once it follows the layer, keeps a copy from the change feed alone.
type witness struct {
	*site
	following bool
	position  int64
	copied    map[int64]string
}

// visit opens the store for a moment, since an open file would spare the program
// its recovery and its checkpoints.
func (w *witness) visit(look func(*storetest.Store)) {
	w.Helper()
	cache := w.path("witness")
	w.check(os.RemoveAll(cache))
	store := testenv.Must(layer.Open(w.db, layer.Options{Cache: cache}))
	defer store.Close()
	look(&storetest.Store{Store: store, T: w.T, Location: w.db, Cache: cache})
}

// follow registers a reader, before the layer exists.
func (w *witness) follow() {
	w.following, w.copied = true, map[int64]string{}
	w.visit(func(s *storetest.Store) {
		s.Check(s.Write(func(tx *layer.Tx) (err error) {
			w.position, err = tx.Follow(w.Context(), "witness", "t")
			return err
		}))
	})
}

const absent = "no layer"

// state sums up the layer, but for its gids, which a replacement changes. It
// fails the test if the feed and the tables differ.
func (w *witness) state() (state string) {
	w.Helper()
	if _, err := os.Stat(w.db); err != nil && !testenv.IsPostgres(w.db) {
		return absent
	}
	w.visit(func(s *storetest.Store) {
		var lines []string
		state = absent
		if slices.Contains(testenv.Must(s.Names(w.Context())), "t") {
			s.Read(func(layers ...*layer.Layer) {
				lines, _ = s.FeaturesOf(layers[0])
				sum := crc32.NewIEEE()
				for _, line := range lines {
					_, values, _ := strings.Cut(line, "|")
					fmt.Fprintln(sum, values)
				}
				state = fmt.Sprintf("%d features of %v (%x)", len(lines), layers[0].Schema.Fields, sum.Sum32())
			}, "t")
		}
		if w.following {
			w.catchUp(s)
			if !slices.Equal(slices.Sorted(maps.Values(w.copied)), slices.Sorted(slices.Values(withoutNulls(lines)))) {
				w.Fatalf("the feed leads to %d features that are not those of the tables: %s", len(w.copied), state)
			}
		}
	})
	return state
}

// withoutNulls lets a copy do without the columns that were added later.
func withoutNulls(lines []string) []string {
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(line, "|∅", "")
	}
	return lines
}

func (w *witness) catchUp(s *storetest.Store) {
	w.Helper()
	spell := func(row lcr.Row) string {
		if !row.Exists() {
			return ""
		}
		one := sdo.NewBatch(nil)
		for _, column := range row.Batch.Columns {
			one.Columns = append(one.Columns, sdo.Column{Type: column.Type})
		}
		one.AppendRow(row.Batch, row.At)
		return withoutNulls(storetest.Lines(one))[0]
	}
	reached, err := s.Changes(w.Context(), w.position, []string{"t"}, func(page layer.Page) error {
		for _, r := range page.Records {
			switch {
			case r.Operation == lcr.Replace || r.Operation == lcr.Drop:
				clear(w.copied)
			case !r.Operation.OnFeature():
			case spell(r.Old) != w.copied[r.GID]:
				return fmt.Errorf("an %s at SCN %d starts from %q, and the last record left %q", r.Operation, r.SCN, spell(r.Old), w.copied[r.GID])
			case r.Operation == lcr.Delete:
				delete(w.copied, r.GID)
			default:
				w.copied[r.GID] = spell(r.New)
			}
		}
		return nil
	})
	s.Check(err)
	if reached != w.position {
		w.position = reached
		s.Check(s.Write(func(tx *layer.Tx) error { return tx.Advance(w.Context(), "witness", reached) }))
	}
}

// settle waits until PostgreSQL has ended the sessions of commands that have gone.
func (s *site) settle() {
	if testenv.IsPostgres(s.db) {
		testenv.Eventually(s, "the sessions have ended", func() bool {
			return len(s.sql("select 1 from pg_stat_activity where datname = current_database() and application_name = 'cartouche' and state <> 'idle'")) == 0
		})
	}
}

// work is a command that leads from one state to another.
type work struct {
	name, command string
	// undo leads back to the old state.
	undo func(*site)
}

// features is enough for a load into SQLite to go through an image in $TMPDIR.
const features = 1100

func reload(s *site) { s.ok("load", "old.csv", "--layer", "t", "--replace") }

var (
	firstLoad = work{"first load", "load new.csv --layer t", func(s *site) {
		if testenv.IsPostgres(s.db) {
			schema := s.sql("select current_schema()")[0][0]
			s.sql("drop schema " + schema + " cascade")
			s.sql("create schema " + schema)
		} else {
			s.check(os.RemoveAll(s.db))
		}
	}}
	creation = work{"load", "load new.csv --layer t", func(s *site) {
		if o := s.run("drop", "t"); o.status != 0 && !o.says("no layer") {
			s.Fatal(o)
		}
	}}
	replacement = work{"replace", "load new.csv --layer t --replace", reload}
	addition    = work{"append", "load new.csv --layer t --append", reload}
	upsert      = work{"upsert", "load some.csv --layer t --upsert n", reload}
	update      = work{"update", "update t --where n<200 --set tag=edited --compute geometry=centroid(geometry)", reload}
	alteration  = work{"alter", "alter t --rename-column tag=label --add-column opened=date --set-crs EPSG:3857", reload}
)

func (k work) args() []string { return strings.Fields(k.command) }

// prepare returns a witness of a store in the work's old state.
func (k work) prepare(s *site) *witness {
	s.writeFeatures("old.csv", "old", 0, features)
	s.writeFeatures("new.csv", "newer", 2000, features+1)
	s.writeFeatures("some.csv", "upserted", features-100, 200)
	w := &witness{site: s}
	if k.name != firstLoad.name {
		w.follow()
	}
	k.undo(s)
	return w
}
