package web_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/queue"
	"cartouche/stream/rules"
	"cartouche/web"

	"github.com/jackc/pgx/v5"
)

var writer = auth.Rights{Write: []string{layer.EveryLayer}}

func moved(x int) string { return fmt.Sprintf(`{"geometry":{"type":"Point","coordinates":[%d,1]}}`, x) }

// later sends a request, and returns what waits for its status.
func (s *site) later(line, body string, headers ...string) func() int {
	status, request := make(chan int, 1), s.request(line, body, headers...)
	go func() {
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			status <- 0
			return
		}
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		status <- response.StatusCode
	}()
	return func() int { return <-status }
}

// awaitRunning returns once the service has so many requests in hand.
func (s *site) awaitRunning(n int, token string) {
	testenv.Eventually(s.T, "the requests arrive", func() bool {
		return strings.Contains(s.get("/metrics", token).body, fmt.Sprintf("cartouche_requests_running %d\n", n+1))
	})
}

// crowd sends requests while a layer is locked, so that they meet, and returns their statuses.
func (s *site) crowd(name, token string, requests ...[]string) (statuses []int) {
	var waits []func() int
	s.Check(s.Write(func(tx *layer.Tx) error {
		_, err := tx.Layer(s.T.Context(), name)
		for i, r := range requests {
			waits = append(waits, s.later(r[0], r[1], append(r[2:], token, asJSON)...))
			s.awaitRunning(i+1, token)
		}
		return err
	}))
	for _, wait := range waits {
		statuses = append(statuses, wait())
	}
	return statuses
}

func (s *site) hasRows(sql, want string) {
	s.T.Helper()
	if got := fmt.Sprint(s.SQL(sql)); got != want {
		s.T.Errorf("%s gives %s, want %s", sql, got, want)
	}
}

func TestAnEditLocksOnlyItsRow(t *testing.T) {
	t.Parallel()
	s, ctx := stocked(storetest.Open(t, testenv.Postgres(t))), t.Context()
	token := s.bearer("editor", writer)
	etag := s.start(web.Options{}).get("/collections/towns/items/1", token).Header.Get("ETag")
	other := testenv.Must(pgx.Connect(ctx, s.Location))
	defer other.Close(context.Background())
	testenv.Must(other.Exec(ctx, "begin; update towns_sdogeom set sdo_x1 = 9 where sdo_gid = 1"))

	var waits []func() int
	for range 5 { // more than may wait at once
		waits = append(waits, s.later("PATCH /collections/towns/items/1", `{"properties":{"people":1}}`, token, asJSON, "If-Match: "+etag))
	}
	s.awaitRunning(len(waits), token)
	s.send(204, "PATCH /collections/towns/items/2", moved(2), token, asJSON)
	s.send(201, "POST /collections/towns/items", town("A"), token, asJSON)
	s.SQL("set lock_timeout = '20s'; update towns set people = 3 where sdo_gid = 3")
	testenv.Must(other.Exec(ctx, "commit"))
	for _, wait := range waits {
		if status := wait(); status != http.StatusPreconditionFailed {
			t.Errorf("an edit that waited for another's got %d", status)
		}
	}
}

func TestEditsShareACommitButNotAFailure(t *testing.T) {
	onEachStore(t, func(s *site) {
		testenv.NeedFeed(s.T, s.Location)
		ctx, token := s.T.Context(), s.bearer("editor", writer)
		s.SQL("create unique index one_name on towns (name)")
		s.start(web.Options{NoBackground: true})
		since := testenv.Must(s.Position(ctx))
		const items = " /collections/towns/items"
		statuses := s.crowd("towns", token, []string{"PATCH" + items + "/1", moved(1)}, []string{"PATCH" + items + "/1", moved(2)},
			[]string{"PATCH" + items + "/2", moved(5)}, []string{"PATCH" + items + "/3", moved(5)}, []string{"PATCH" + items + "/1", moved(3)},
			[]string{"PATCH" + items + "/9", moved(5)}, []string{"PATCH" + items + "/4", moved(5), `If-Match: "old"`},
			[]string{"POST" + items, town("Bern")}, []string{"POST" + items, `{"type":"Feature","properties":{"people":"many"}}`},
			[]string{"POST" + items, town("A")}, []string{"DELETE" + items + "/4", ""})
		if want := []int{204, 204, 204, 204, 204, 404, 412, 409, 400, 201, 204}; !slices.Equal(statuses, want) {
			s.T.Errorf("the statuses are %v, want %v", statuses, want)
		}
		var steps []float64
		records, commits := 0, map[int64]bool{}
		testenv.Must(s.Changes(ctx, since, []string{"towns"}, func(page layer.Page) error {
			for _, r := range page.Records {
				records, commits[r.SCN] = records+1, true
				if r.GID == 1 {
					steps = append(steps, r.New.Geometry().XY[0].X)
				}
			}
			return nil
		}))
		slices.Sort(steps)
		if !slices.Equal(steps, []float64{1, 2, 3}) || records != 7 || len(commits) == records {
			s.T.Errorf("the feed has %d records in %d commits, and feature 1 at %v", records, len(commits), steps)
		}
		s.hasRows("select count(*) from towns_sdogeom where sdo_x1 = 5", "[[2]]")
	})
}

func TestUpsert(t *testing.T) {
	onEachStore(t, func(s *site) {
		token := s.bearer("editor", writer)
		s.start(web.Options{})
		const upsert = "POST /collections/towns/items?upsert=name"
		changed := s.send(204, upsert, town("Bern"), token, asJSON).with("Location", s.base+"/collections/towns/items/2")
		s.get("/collections/towns/items/2", token).with("ETag", changed.Header.Get("ETag")).has(`"people":2,"height":540.5`, "[1,2]")
		s.send(201, upsert, town("it's"), token, asJSON).with("Location", s.base+"/collections/towns/items/5")
		s.send(204, upsert, `{"type":"Feature","properties":{"name":"it's"}}`, token, asJSON, "If-Match: *")
		s.send(412, upsert, town("B"), token, asJSON, "If-Match: *")
		s.send(400, upsert, `{"type":"Feature","properties":{"people":1}}`, token, asJSON).has("no value for name")
		s.send(409, "POST /collections/towns/items?upsert=people", town("B"), token, asJSON).has("2 features")
		for _, wrong := range []string{"upsert=nothing", "upsert=geometry", "upsert=sdo_gid", "upsert", "upsrt=name", "upsert=name&upsert=people"} {
			s.send(400, "POST /collections/towns/items?"+wrong, town("B"), token, asJSON)
		}
		edit := func(name string) string {
			return `{"action":"upsert","collection":"towns","key":"name","feature":` + town(name) + "}"
		}
		s.send(200, "POST /transactions", `{"edits":[`+edit("C")+","+edit("Apia")+","+edit("C")+"]}", token, asJSON).has(`"id":6`, `"id":4`).lacks(`"id":7`)

		// Two servers get the same new keys at once.
		var waits []func() int
		for _, base := range []string{s.base, s.start(web.Options{}).base} {
			for i := range 8 {
				waits = append(waits, s.later("POST "+base+"/collections/towns/items?upsert=name", town(fmt.Sprint("new", i/2)), token, asJSON))
			}
		}
		for _, wait := range waits {
			if status := wait(); status != 201 && status != 204 {
				s.T.Errorf("an upsert got %d", status)
			}
		}
		s.hasRows("select count(*), count(distinct name) from towns where name like 'new%'", "[[4 4]]")
	})
}

func TestUpsertsThatMeetAddAKeyOnce(t *testing.T) {
	onEachStore(t, func(s *site) {
		token := s.bearer("editor", writer)
		s.start(web.Options{NoBackground: true})
		feature := func(properties string) string { return `{"type":"Feature","properties":{` + properties + `}}` }
		upsert := func(key, properties string) []string {
			return []string{"POST /collections/towns/items?upsert=" + key, feature(properties)}
		}
		statuses := s.crowd("towns", token, []string{"PATCH /collections/towns/items/1", moved(1)},
			upsert("people", `"people":7000001`), upsert("people", `"people":"7000001"`),
			upsert("people", `"people":7000002,"name":"N"`), upsert("name", `"people":7000002,"name":"N"`))
		if want := []int{204, 201, 204, 201, 204}; !slices.Equal(statuses, want) {
			s.T.Errorf("the statuses are %v, want %v", statuses, want)
		}
		edit := func(height string) string {
			return `{"action":"upsert","collection":"towns","key":"height","feature":` + feature(`"people":7000003,"height":`+height) + "}"
		}
		s.send(200, "POST /transactions", `{"edits":[`+edit(`"1.50"`)+","+edit("1.5")+"]}", token, asJSON)
		s.hasRows("select count(*) from towns where people between 7000001 and 7000003", "[[3]]")
	})
}

func TestARepeatedRequestChangesNothing(t *testing.T) {
	onEachStore(t, func(s *site) {
		token, another := s.bearer("editor", writer), s.bearer("another", writer)
		s.start(web.Options{})
		const post, key = "POST /collections/towns/items", "Idempotency-Key: "
		s.send(400, post, "{}", token, asJSON, key+"a") // which is not remembered
		statuses := s.crowd("towns", token, []string{post, town("first")}, []string{post, town("A"), key + "a"}, []string{post, town("A"), key + "a"})
		if !slices.Equal(statuses, []int{201, 201, 201}) {
			s.T.Errorf("the statuses are %v", statuses)
		}
		edits := `{"edits":[{"action":"insert","collection":"towns","feature":` + town("B") + `}]}`
		first := s.send(200, "POST /transactions", edits, token, asJSON, key+"b").with("Idempotent-Replayed", "")
		const into = "POST /export/towns?into=towns&append&limit=1&fields=name,geometry"
		s.send(200, into, "", token, key+"c")

		s.start(web.Options{}) // another server
		s.send(201, post, town("A"), token, asJSON, key+"a").with("Idempotent-Replayed", "true").with("Location", s.base+"/collections/towns/items/6")
		s.send(200, "POST /transactions", edits, token, asJSON, key+"b").with("Idempotent-Replayed", "true").has(first.body)
		s.send(200, into, "", token, key+"c").with("Idempotent-Replayed", "true").has(`"stored":1`)
		s.send(422, post, town("other"), token, asJSON, key+"a")
		s.send(422, "POST /collections/areas/items", town("A"), token, asJSON, key+"a")
		s.hasRows("select count(*) from towns", "[[8]]")
		s.send(201, post, town("A"), another, asJSON, key+"a").with("Idempotent-Replayed", "")
	})
}

func TestEditsFollowChangesOfTheLayer(t *testing.T) {
	onEachStore(t, func(s *site) {
		ctx, token := s.T.Context(), s.bearer("editor", writer)
		s.start(web.Options{NoBackground: true})
		patch := func(status int, name, properties string) reply {
			s.T.Helper()
			return s.send(status, "PATCH /collections/"+name+"/items/1", `{"properties":{`+properties+`}}`, token, asJSON)
		}
		patch(400, "towns", `"rate":1.5`)
		s.SQL("alter table towns add column rate real")
		for range 2 { // the second knows the layer
			etag := patch(204, "towns", `"rate":0.1`).Header.Get("ETag")
			s.get("/collections/towns/items/1", token).with("ETag", etag).has(`"rate":0.1`)
		}
		s.Check(s.Write(func(tx *layer.Tx) error { return tx.Rename(ctx, "towns", "town") }))
		patch(404, "towns", "").lacks("did you mean")
		patch(204, "town", `"rate":2.5`)
		s.SQL("update town_sdolayer set sdo_coordsys = 'EPSG:3857'")
		s.send(204, "PATCH /collections/town/items/1", moved(10), token, asJSON)
		s.hasRows("select count(*) from town_sdogeom where sdo_x1 > 1e6", "[[1]]")

		// An id is not given out again, though nothing has caught up with its feature.
		s.send(201, "POST /collections/town/items", town("A"), token, asJSON)
		s.send(204, "DELETE /collections/town/items/5", "", token)
		s.send(201, "POST /collections/town/items", town("A"), token, asJSON).with("Location", s.base+"/collections/town/items/6")
		s.Check(s.Write(func(tx *layer.Tx) error { return tx.Drop(ctx, "town") }))
		s.loadText("town.csv", "kind,lon,lat\noak,1,2\n", "")
		patch(204, "town", `"kind":"ash"`)
	})
}

func TestGeometriesOfEveryShapeReplaceEachOther(t *testing.T) {
	shapes := []string{`null`, `{"type":"Point","coordinates":[%d,2]}`, `{"type":"Point","coordinates":[%d,2,3]}`,
		`{"type":"MultiPoint","coordinates":[[%d,2]]}`, `{"type":"MultiPoint","coordinates":[[%d,2],[3,4]]}`,
		`{"type":"LineString","coordinates":[[%d,2],[3,4]]}`, `{"type":"Polygon","coordinates":[[[0,0],[%d,0],[1,1],[0,0]]]}`,
		`{"type":"LineString","coordinates":[[%d,2]` + strings.Repeat(",[3,4],[5,6]", 20) + `]}`}
	onEachStore(t, func(s *site) {
		token, random := s.bearer("editor", writer), rand.New(rand.NewPCG(1, 2))
		s.loadText("things.csv", "n,wkt\n"+strings.Repeat("1,POINT (1 1)\n", 5)+`2,"POLYGON ((0 0, 1 0, 1 1, 0 0))"`, "EPSG:4326")
		s.start(web.Options{})
		for range 12 {
			var edits, want []string
			for id := 1; id <= 6; id++ {
				shape := strings.Replace(shapes[random.IntN(len(shapes))], "%d", fmt.Sprint(2+random.IntN(170)), 1)
				edits = append(edits, fmt.Sprintf(`{"action":"update","collection":"things","id":%d,"feature":{"geometry":%s}}`, id, shape))
				want = append(want, shape)
			}
			s.send(200, "POST /transactions", `{"edits":[`+strings.Join(edits, ",")+"]}", token, asJSON)
			for i, shape := range want {
				s.get(fmt.Sprint("/collections/things/items/", i+1), token).has(`"geometry":` + shape)
			}
		}
		s.SQL("insert into things_sdogeom (sdo_gid, sdo_eseq, sdo_etype, sdo_seq, sdo_x1, sdo_y1) values (99, 0, 1, 0, 5, 5)")
		testenv.Eventually(s.T, "the service cuts the tiles", func() bool { return len(s.SQL("select 1 from things_sdoindex where sdo_gid = 99")) > 0 })
		s.Read(func(layers ...*layer.Layer) {
			if faults := testenv.Must(layers[0].Verify(s.T.Context())).Faults; len(faults) > 0 {
				s.T.Errorf("the layer has the faults %v", faults)
			}
		}, "things")
	})
}

func TestATransactionSaysWhichEditTheDatabaseRefused(t *testing.T) {
	onEachStore(t, func(s *site) {
		testenv.NeedDatabase(s.T, s.Location)
		token := s.bearer("editor", writer)
		s.SQL("create unique index one_name on towns (name)")
		s.start(web.Options{})
		rename := func(id int, name string) string {
			return fmt.Sprintf(`{"action":"update","collection":"towns","id":%d,"feature":{"properties":{"name":%q}}}`, id, name)
		}
		s.send(409, "POST /transactions", `{"edits":[`+rename(1, "A")+","+rename(3, "Bern")+"]}", token, asJSON).has("edit 2")
		s.send(200, "POST /transactions", `{"edits":[`+rename(2, "A")+","+rename(1, "Bern")+"]}", token, asJSON)
	})
}

func TestAnEditCostsFewStatements(t *testing.T) {
	t.Parallel()
	cluster := testenv.NewCluster(t, "log_statement=all", "log_line_prefix=%v:")
	s := stocked(storetest.Open(t, cluster.URL))
	token := s.bearer("editor", writer)
	s.start(web.Options{NoBackground: true})
	for x := range 2 {
		s.send(204, "PATCH /collections/towns/items/1", moved(x), token, asJSON)
	}
	log := string(testenv.Must(os.ReadFile(filepath.Join(cluster.Data, "log"))))
	updates := regexp.MustCompile(`(\n\S+:LOG:).*update "towns_sdogeom"`).FindAllStringSubmatch(log, -1)
	if n := strings.Count(log, updates[1][1]); n > 10 { // of the second edit's transaction
		t.Errorf("an edit took %d statements", n)
	}
}

func TestServingBehindAPoolOfOne(t *testing.T) {
	t.Parallel()
	s := stocked(storetest.Open(t, testenv.Pooled(t, testenv.Postgres(t))))
	rule := rules.Rule{Name: "gate", Layer: "towns", Queue: "events", Fence: &rules.Fence{WKT: "POLYGON ((0 0, 3 0, 3 3, 0 3, 0 0))"}}
	s.Check(rules.Open(s.Store.Store, queue.Open(s.Store.Store)).Add(t.Context(), rule))
	token := s.bearer("editor", auth.Rights{Write: writer.Write, Dequeue: []string{"events"}})
	s.start(web.Options{})
	s.send(204, "PATCH /collections/towns/items/1", moved(1), token, asJSON)
	s.send(200, "POST /queues/events/receive?wait=30", "", token).has(`"event":"enter"`)
	s.send(200, "POST /export/towns?into=copy", "", token).has(`"stored":4`)
	s.send(200, "POST /export/copy?into=copy&replace&limit=1", "", token).has(`"stored":1`)
}
