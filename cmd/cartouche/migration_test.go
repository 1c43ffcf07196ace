package main

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync"
	"testing"

	"cartouche/internal/testenv"
)

func (sh *shell) hasFormat(want string) {
	sh.Helper()
	if got := sh.sql("select format from cartouche_store")[0][0]; got != want {
		sh.Errorf("%s has format %s, want %s", sh.db, got, want)
	}
}

func (sh *shell) readsTheSamples() {
	sh.Helper()
	sh.shows("export samples --where 'sdo_gid = 3' --fields n", "n", "1") // an edit that nobody has caught up with
	sh.shows("window samples --bbox 20,20,21,21 --count", "1")
	sh.line("describe shops")
	sh.line("verify")
}

func TestFormat1IsMigratedByTheFirstWrite(t *testing.T) {
	testenv.NeedDatabase(t, testenv.Postgres(t))
	hq, north := storedSites(t, 1)
	role := fmt.Sprintf("reader_%x", rand.Uint64())
	hq.sql("create role " + role + " login password 'secret';" + hq.line("grant "+role+" samples shops --script"))
	t.Cleanup(func() { hq.sql("drop owned by " + role + "; drop role " + role) })
	location := testenv.Must(url.Parse(hq.db))
	location.User = url.UserPassword(role, "secret")
	reader := hq.at(location.String())
	reader.readsTheSamples()
	if _, stderr, _ := reader.try("--db", reader.db, "delete", "shops", "--id", "1"); !strings.Contains(stderr, "has format 1") {
		t.Errorf("a role that cannot migrate is told %q", stderr)
	}
	for _, sh := range []*shell{hq, north} {
		sh.readsTheSamples()
		for _, command := range []string{"layers", "status", "token list", "queue list", "changes samples", "conflicts"} {
			sh.line(command)
		}
		sh.hasFormat("1")
		var writers sync.WaitGroup
		for n := range 3 {
			writers.Go(func() {
				if _, stderr, status := sh.try("--db", sh.db, "update", "samples", "--id", "4", "--set", fmt.Sprint("n=", n)); status != exitDone {
					t.Errorf("at %s one of several first writers is told %s", sh.db, stderr)
				}
			})
		}
		writers.Wait()
		sh.hasFormat("2")
		sh.readsTheSamples()
		sh.sql("alter table samples rename column day to date")
		records := sh.line("changes samples --reader audit")
		if strings.Contains(records, `"bulk"`) || strings.Contains(records, "drop_column") || !strings.Contains(records, "rename_column") {
			t.Errorf("at %s the reader gets %s", sh.db, records)
		}
	}
	reader.readsTheSamples()
	hq.sql("insert into shops (name) values ('by SQL')")
	hq.shows("export shops --where 'sdo_gid = 9' --fields name", "name", "by SQL")
}

func TestAMigrationIsWholeOrNothing(t *testing.T) {
	hq, north := storedSites(t, 1)
	hq.sql("alter table cartouche_store add constraint stays check (format = 1)")
	north.sql("create trigger stays before update on cartouche_store begin select raise(abort, 'stays'); end")
	for _, sh := range []*shell{hq, north} {
		before := sh.sql("select definition from cartouche_layers order by name")
		if _, stderr, _ := sh.try("--db", sh.db, "queue", "enqueue", "jobs", "{}"); !strings.Contains(stderr, "stays") {
			t.Errorf("at %s the migration says %q", sh.db, stderr)
		}
		if after := sh.sql("select definition from cartouche_layers order by name"); fmt.Sprint(after) != fmt.Sprint(before) {
			t.Errorf("at %s the catalogue became %s", sh.db, after)
		}
		sh.readsTheSamples()
	}
	// A broken layer holds up no other.
	hq.sql("alter table cartouche_store drop constraint stays; drop table samples_sdodim")
	north.sql("drop trigger stays; drop table samples_sdodim")
	for _, sh := range []*shell{hq, north} {
		sh.line("drop samples")
		sh.hasFormat("2")
	}
}

func TestAPublicationOfAllTables(t *testing.T) {
	const unpublishable = `select relname from pg_class t where relkind = 'r' and relnamespace = 'public'::regnamespace
		and relreplident = 'd' and not exists (select from pg_index where indrelid = t.oid and indisprimary)`
	migrated, _ := storedSites(t, 1)
	fresh := migrated.at(testenv.Postgres(t))
	for name, sh := range map[string]*shell{"migrated": migrated, "fresh": fresh} {
		sh.sql("create publication everything for all tables")
		for _, command := range []string{
			"load shops.csv --layer stores", "load shops.csv --layer stores --replace", "index stores --level 12", "nls set NLS_SORT=FRENCH",
			"token issue till --read stores", "link add other " + name + ".db", "fence add all --watch stores --bbox -9,50,9,60",
			"replicate add chain stores --to other --two-way", "update stores --id 9 --set staff=9", "queue dequeue all --all", "sync chain",
		} {
			sh.line(command)
		}
		if tables := sh.sql(unpublishable); len(tables) > 0 {
			t.Errorf("in the %s store these tables have no replica identity: %v", name, tables)
		}
	}
}

func TestARestoredStoreKnowsItsColumns(t *testing.T) {
	first := newShell(t, testenv.Postgres(t))
	first.line("load shops.csv")
	first.line("alter shops --drop-column kind")
	first.line("changes shops --reader audit")
	first.runTool("pg_dump", "-Fc", "-f", "gis.dump", first.db)
	for sql, want := range map[string]string{
		"select 1": "",
		"alter table shops alter staff type bigint using 0":                             `"operation":"add_column"`,
		"alter table shops drop staff, add staff bigint":                                `"operation":"add_column"`,
		"alter table shops rename staff to people":                                      `"operation":"rename_column"`,
		"alter table shops_sdogeom alter sdo_x1 type double precision using sdo_x1 + 1": `"operation":"bulk"`,
	} {
		sh := first.at(testenv.Postgres(t))
		sh.runTool("pg_restore", "-j", "2", "-d", sh.db, "gis.dump")
		sh.sql(sql)
		if records := sh.line("changes shops --reader audit"); !strings.Contains(records, want) || want == "" && records != "" {
			t.Errorf("after a restore and %s, the reader gets %s", sql, records)
		}
	}
}
