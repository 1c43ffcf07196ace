//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/sdo"
)

// frontEnd is a serve process with a cache of its own, as if on another machine.
type frontEnd struct {
	sh               *shell
	base, log, token string
}

func (sh *shell) frontEnd(db, token string, flags ...string) *frontEnd {
	f := &frontEnd{sh: sh, log: filepath.Join(sh.TempDir(), "log"), token: token}
	log := testenv.Must(os.Create(f.log))
	defer log.Close()
	serve, _ := sh.process(append([]string{"serve", "--listen", "127.0.0.1:0", "--db", db}, flags...)...)
	serve.Stderr, serve.Env = log, append(serve.Env, "CARTOUCHE_CACHE="+sh.TempDir())
	if err := serve.Start(); err != nil {
		sh.Fatal(err)
	}
	sh.Cleanup(func() { _ = serve.Process.Kill(); _ = serve.Wait() })
	testenv.Eventually(sh, "the service listens", func() bool {
		f.base = regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(sh.read(f.log))
		return f.base != ""
	})
	return f
}

// ask returns the status and the body of an answer.
func (f *frontEnd) ask(method, path, body string) string {
	request := testenv.Must(http.NewRequest(method, f.base+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+f.token)
	request.Header.Set("Content-Type", "application/geo+json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return fmt.Sprint(response.StatusCode, " ", string(testenv.Must(io.ReadAll(response.Body))))
}

func (f *frontEnd) addShop(name string) string {
	return f.ask("POST", "collections/shops/items", `{"type":"Feature","properties":{"name":"`+name+`"},"geometry":{"type":"Point","coordinates":[1,2]}}`)
}

func (f *frontEnd) comesToShow(query, want string) {
	f.sh.Helper()
	testenv.Eventually(f.sh, "the service shows "+want, func() bool { return strings.Contains(f.ask("GET", "collections/shops/items"+query, ""), want) })
}

func (f *frontEnd) hasNoComplaint() {
	f.sh.Helper()
	if log := f.sh.read(f.log); strings.Contains(log, "level=WARN") || strings.Contains(log, "level=ERROR") {
		f.sh.Errorf("the service logged\n%s", log)
	}
}

func (sh *shell) shopsWithToken() string {
	sh.ok("load", "shops.csv", "districts.geojson")
	return strings.TrimSpace(sh.ok("token", "issue", "editor", "--write", "*"))
}

func TestSeveralServersShareAStore(t *testing.T) {
	onEachStore(t, func(sh *shell) {
		token := sh.shopsWithToken()
		servers := []*frontEnd{sh.frontEnd(sh.db, token), sh.frontEnd(sh.db, token), sh.frontEnd(sh.db, token)}
		var editors sync.WaitGroup
		for i, f := range servers {
			editors.Go(func() {
				for n := range 4 {
					name := fmt.Sprint("new ", i, n)
					if answer := f.addShop(name); !strings.HasPrefix(answer, "201") {
						sh.Errorf("an insert got %s", answer)
					} else if !strings.Contains(f.ask("GET", "collections/shops/items?bbox=0,0,3,3&limit=99", ""), name) {
						sh.Errorf("a server does not show its own edit, %s", name)
					}
				}
			})
		}
		editors.Wait()
		sh.sql("update shops set name = 'By SQL' where sdo_gid = 1")
		for _, f := range servers {
			f.comesToShow("?bbox=0,0,3,3", `"numberMatched":12`)
			f.comesToShow("/1", "By SQL")
		}
		sh.ok("verify")
		sh.ok("load", "cities.csv", "--layer", "shops", "--replace")
		for _, f := range servers {
			f.comesToShow("?limit=999", "Reykjav")
		}
		sh.ok("token", "revoke", "editor")
		for _, f := range servers {
			f.comesToShow("", "401 ")
			f.hasNoComplaint()
		}
	})
}

// withStandby returns a shell on a primary with a store, and one on its standby.
func withStandby(t *testing.T, settings ...string) (primary, standby *shell, cluster *testenv.Cluster, token string) {
	first := testenv.NewCluster(t)
	primary = newShell(t, first.URL)
	token = primary.shopsWithToken()
	for _, setting := range settings { // which the standby inherits
		primary.sql("alter system set " + setting)
	}
	cluster = first.Standby(t)
	return primary, &shell{T: t, db: cluster.URL}, cluster, token
}

func (sh *shell) comesToReplay(primary *shell) {
	end := primary.sql("select pg_current_wal_lsn()")[0][0]
	testenv.Eventually(sh, "the standby has caught up", func() bool { return sh.sql("select pg_last_wal_replay_lsn() >= '" + end + "'")[0][0] == "t" })
}

func TestAStandbyAnswersAsItsPrimary(t *testing.T) {
	primary, standby, cluster, token := withStandby(t)
	primary.sql("create schema api; create function api.hello() returns text return 'Hello'")
	// The service's background work finds things that are due, and must leave them.
	primary.ok("queue", "create", "jobs")
	primary.ok("queue", "create", "done")
	primary.ok("queue", "enqueue", "jobs", "{}")
	primary.ok("queue", "enqueue", "jobs", "{}", "--expiration", "1ms")
	primary.ok("queue", "propagate", "add", "onward", "jobs", "done")
	primary.ok("capture", "add", "audit", "--watch", "shops", "--queue", "history")
	standby.comesToReplay(primary)
	server := primary.frontEnd(standby.db, token, "--functions", "api")
	primary.writePoints("many.csv", 140_000) // enough to be read on several connections
	primary.ok("load", "many.csv")
	standby.comesToReplay(primary)
	primary.prints("139999", "export", "many", "--where", "n > 0", "--count", "--db", standby.db)
	primary.ok("drop", "many")

	questions := [][]string{{"layers"}, {"describe", "shops"}, {"export", "shops"}, {"window", "shops", "--bbox", "0,0,3,3"},
		{"join", "shops", "districts", "--sort", "left.sdo_gid,right.sdo_gid"}, {"nearest", "shops", "--point", "1,2"}, {"check", "districts"}, {"token", "list"}, {"nls", "show"}}
	for _, step := range []struct {
		change func()
		shows  string
	}{
		{func() { primary.ok("update", "shops", "--set", "name = 'Edited'", "--where", "sdo_gid = 1") }, "Edited"},
		{func() { primary.sql("update shops_sdogeom set sdo_x1 = 1.25, sdo_y1 = 2 where sdo_gid = 2") }, "[1.25,2]"},
		{func() { primary.sql("update shops set name = 'Again'; update shops_sdolayer set sdo_level = 3") }, "Again"},
		{func() { primary.sql("alter table shops add column note text default 'Noted'") }, "Noted"},
		{func() { primary.ok("load", "cities.csv", "--layer", "shops", "--replace") }, "Reykjav"},
	} {
		step.change()
		standby.comesToReplay(primary)
		server.comesToShow("?limit=999", step.shows)
		var answers []string // first, while the primary has yet to bring its tiles up to date
		for _, question := range append(questions, [][]string{{"index", "shops"}, {"verify"}, {"changes", "shops"}, {"capture", "list"},
			{"queue", "list"}, {"queue", "stats", "jobs"}, {"queue", "propagate", "list"}, {"link", "list"}}...) {
			stdout, stderr, status := primary.try(append(slices.Clone(question), "--db", standby.db)...)
			if answers = append(answers, stdout); status != exitDone || strings.Contains(stderr, "standby") || strings.Contains(stderr, "behind") {
				t.Errorf("%q on the standby: exit %d: %s", question, status, stderr)
			}
		}
		for i, question := range questions {
			primary.prints(answers[i], question...)
		}
	}

	for _, write := range [][]string{{"load", "roads.geojson"}, {"drop", "shops"}, {"delete", "shops", "--where", "sdo_gid > 0"}, {"index", "shops", "--level", "4"},
		{"export", "shops", "--into", "copy"}, {"token", "revoke", "editor"}, {"nls", "set", "NLS_SORT=SWEDISH"},
		{"queue", "enqueue", "jobs", "{}"}, {"queue", "dequeue", "jobs"}} {
		primary.exits(exitFailed, "is a standby", append(write, "--db", standby.db)...)
	}
	if answer := server.addShop("Refused"); !strings.HasPrefix(answer, "403") || !strings.Contains(answer, "standby") {
		t.Errorf("an insert on the standby got %s", answer)
	}
	if log := primary.read(filepath.Join(cluster.Data, "log")); strings.Contains(log, "ERROR") {
		t.Errorf("the standby logged\n%s", log)
	}

	if got, posted := server.ask("GET", "functions/hello", ""), server.ask("POST", "functions/hello", ""); got != "200 Hello" || !strings.Contains(posted, "standby") {
		t.Errorf("a function on the standby gave %s, and to a writer %s", got, posted)
	}

	standby.sql("select pg_promote()")
	if answer := server.addShop("Promoted"); !strings.HasPrefix(answer, "201") {
		t.Errorf("an insert after the promotion got %s", answer)
	}
	server.comesToShow("?bbox=0,0,3,3", "Promoted")
	primary.ok("verify", "--db", standby.db)
	server.hasNoComplaint()
}

func TestARecoveryConflictIsExplained(t *testing.T) {
	primary, standby, _, token := withStandby(t, "max_standby_streaming_delay = 0")
	server := primary.frontEnd(standby.db, token)
	store := testenv.Must(layer.Open(standby.db, layer.Options{Cache: t.TempDir()}))
	defer store.Close()
	snapshot := testenv.Must(store.Snapshot(t.Context(), "shops"))
	defer snapshot.Close()
	primary.ok("load", "shops.csv", "--replace")
	standby.comesToReplay(primary)
	if _, _, err := snapshot.Layers[0].View(t.Context(), sdo.Need{}); err == nil || !strings.Contains(err.Error(), "the standby cancelled the query") {
		t.Errorf("a query that the standby had cancelled gave %v", err)
	}

	// The service starts its own again.
	ctx, stop := context.WithCancel(t.Context())
	var client sync.WaitGroup
	defer func() { stop(); client.Wait() }()
	client.Go(func() {
		for ctx.Err() == nil {
			if answer := server.ask("GET", "collections/shops/items", ""); !strings.HasPrefix(answer, "200") {
				t.Errorf("during replacements the service answered %s", answer)
				return
			}
		}
	})
	for range 10 {
		primary.ok("load", "cities.csv", "--layer", "shops", "--replace")
		primary.sql("vacuum")
	}
	server.comesToShow("?limit=999", "Reykjav")
}

func TestOnCitusWhatNeedsTheFeedIsRefused(t *testing.T) {
	sh := newShell(t, testenv.Citus(t))
	server := sh.frontEnd(sh.db, sh.shopsWithToken())
	const tables = "select count(*) from pg_class where relnamespace = current_schema()::regnamespace"
	before := sh.sql(tables)[0][0]
	for _, command := range [][]string{{"changes", "shops"}, {"changes", "shops", "--since", "now", "--follow"}, {"changes", "shops", "--reader", "nightly"},
		{"capture", "add", "audit", "--watch", "shops", "--queue", "history"}, {"fence", "add", "zones", "--watch", "shops", "--in", "districts"},
		{"replicate", "add", "out", "shops", "--to", "other.db"}, {"checkout", "--in", "districts", "field.db"}} {
		sh.exits(exitFailed, "no change feed, since Citus", command...)
	}
	if after := sh.sql(tables)[0][0]; after != before {
		t.Errorf("the store had %s tables and indexes, and now has %s", before, after)
	}
	if answer := server.ask("GET", "changes/shops", ""); !strings.HasPrefix(answer, "501") || !strings.Contains(answer, "Citus") {
		t.Errorf("a request for changes got %s", answer)
	}
}

func TestOnCitusAStoreTakesReplicationOneWay(t *testing.T) {
	sh, citus := embedded(t), testenv.Citus(t)
	sh.ok("load", "shops.csv")
	sh.exits(exitFailed, "no change feed, since Citus", "replicate", "add", "both", "shops", "--to", citus, "--two-way")
	sh.ok("replicate", "add", "town", "shops", "--to", citus)
	sh.ok("export", "shops", "--db", citus)
	sh.ok("update", "shops", "--id", "3", "--set", "kind=newsagent", "--wkt", "POINT (1 2)")
	sh.ok("delete", "shops", "--where", "sdo_gid = 5")
	sh.ok("add", "shops", "--wkt", "POINT (3 4)")
	sh.ok("sync")
	sh.prints(sh.ok("export", "shops"), "export", "shops", "--db", citus)
	sh.ok("verify", "--db", citus)
}
