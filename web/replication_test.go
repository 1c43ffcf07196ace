package web_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/link"
	"cartouche/sdo"
	replication "cartouche/stream"
	"cartouche/web"

	"github.com/chromedp/chromedp"
)

func secretIn(header string) string { return strings.TrimPrefix(header, "Authorization: Bearer ") }

// joinAs sets a group of towns up between the service and a new file.
func (s *site) joinAs(name, bearer string, mode replication.Mode) (*storetest.Store, *replication.Node) {
	store := storetest.Open(s.T, filepath.Join(s.T.TempDir(), name+".db"))
	node := replication.Open(store.Store, replication.Options{})
	_, err := node.Add(s.T.Context(), replication.Setup{Group: replication.Group{Name: "g", Mode: mode, Layers: []string{"towns"}}, Pull: true, SourceName: "hq",
		Link: testenv.Must(testenv.Must(link.Parse(s.base)).WithSecret(secretIn(bearer), false))})
	s.Check(err)
	return store, node
}

var fieldRights = auth.Rights{Write: []string{"towns"}, Replicate: []string{"*"}}

func callOf(request string) string {
	return fmt.Sprintf("R\x00\x00\x00%c%sE\x00\x00\x00\x02{}", len(request), request)
}

func TestReplicationNeedsAToken(t *testing.T) {
	s := embedded(t).start(web.Options{Public: true})
	const call = "POST " + replication.CallPath
	describe := callOf(`{"verb":"describe"}`)
	s.send(401, call, describe)
	s.send(200, "GET /replication", "")
	writer, field := s.bearer("writer", auth.Rights{Write: []string{"*"}}), s.bearer("field", fieldRights)
	s.start(web.Options{Public: true, MaxBody: 1000})
	s.send(401, call, describe)
	s.send(401, "GET /replication", "")
	s.send(403, call, describe, writer)
	if body := s.send(200, call, describe, field).body; !strings.Contains(body, `"layers":["towns"]`) || strings.Contains(body, "test.db") {
		t.Errorf("a public service describes itself as %q", body)
	}
	for _, body := range []string{"", "{}", describe[:9], describe[:len(describe)-1], callOf(`{"verb":`), callOf(`{"verb":"offer","group":"g"}`)} {
		s.send(400, call, body, field)
	}
	s.send(403, call, callOf(`{"verb":"receive"}`)+strings.Repeat("x", 2000), writer)
	s.send(413, call, "R\x7f\x00\x00\x00", field)
	if body := s.send(400, call, callOf(`{"verb":"position","group":"g"}`), field).body; strings.Contains(body, "test.db") {
		t.Errorf("an error names the store: %s", body)
	}
}

// TestALargeCopyGoesToAService sends many times the limit on a body, and more than a spool has in memory.
func TestALargeCopyGoesToAService(t *testing.T) {
	onEachStore(t, func(s *site) {
		testenv.NeedFeed(s.T, s.Location)
		bearer := s.bearer("hq", auth.Rights{Write: []string{"big"}, Replicate: []string{"g"}, Relay: true})
		s.start(web.Options{MaxBody: 256 << 10})
		ctx, source := s.T.Context(), storetest.Open(s.T, filepath.Join(s.T.TempDir(), "hq.db"))
		schema := sdo.Schema{Fields: []sdo.Field{{Name: "text"}}}
		rows := sdo.NewBatch(schema.Fields)
		for i := range 100 {
			rows.Columns[0].AppendString(fmt.Sprint(i, strings.Repeat("x", 100_000)))
		}
		s.Check(source.TryLoad("big", layer.Create, schema, rows))
		node := replication.Open(source.Store, replication.Options{})
		testenv.Must(node.Add(ctx, replication.Setup{Group: replication.Group{Name: "g", Mode: replication.TwoWay, Layers: []string{"big"}},
			Link: testenv.Must(testenv.Must(link.Parse(s.base)).WithSecret(secretIn(bearer), false))}))
		source.SQL("update big set text = text || 'y' where sdo_gid > 1")
		s.SQL("delete from big where sdo_gid = 1")
		if e := testenv.Must(node.Sync(ctx, replication.Choice{}))[0]; e.Problem != "" || e.Sent.Records != 99 || e.Received.Records != 1 {
			s.T.Errorf("%+v", e)
		}
		source.SQL("update big set text = text || text || text where sdo_gid in (2, 3)")
		if e := testenv.Must(node.Sync(ctx, replication.Choice{}))[0]; !strings.Contains(e.Problem, "--max-body") {
			s.T.Errorf("%+v", e)
		}
		if c := testenv.Must(node.Compare(ctx, replication.Choice{}, 0))[0]; c.Equal != 97 || c.Different != 2 {
			s.T.Errorf("%+v", c)
		}
	})
}

// TestManyCopiesSyncAtOnce has more of them than the store has connections.
func TestManyCopiesSyncAtOnce(t *testing.T) {
	t.Parallel()
	s := stocked(storetest.Open(t, testenv.Postgres(t)))
	bearer := s.bearer("vans", fieldRights)
	s.start(web.Options{})
	var nodes []*replication.Node
	for i := range 10 {
		store, node := s.joinAs(fmt.Sprint("van", i), bearer, replication.Updatable)
		store.SQL(fmt.Sprintf("insert into towns (sdo_gid, people) values (%d, 1)", 100+i))
		nodes = append(nodes, node)
	}
	var all sync.WaitGroup
	for _, node := range nodes {
		all.Go(func() {
			if e, err := node.Sync(t.Context(), replication.Choice{}); err != nil || e[0].Problem != "" {
				t.Error(e, err)
			}
		})
	}
	all.Wait()
	if s.SQL("select count(*) from towns")[0][0] != "14" {
		t.Error("some edits did not arrive")
	}
}

// inConflict returns a service with a copy that has lost an edit and is behind, and tokens to see that.
func inConflict(t *testing.T) (s *site, towns, areas string) {
	s = embedded(t)
	towns, areas = s.bearer("field", fieldRights), s.bearer("other", auth.Rights{Read: []string{"areas"}})
	s.start(web.Options{Public: true})
	field, node := s.joinAs("field", towns, replication.Updatable)
	field.SQL("update towns set people = 1 where sdo_gid = 1")
	s.SQL("update towns set people = 2 where sdo_gid = 1")
	testenv.Must(node.Sync(t.Context(), replication.Choice{}))
	s.SQL("update towns set people = 3")
	return s, towns, areas
}

func TestReplicationStatusIsForThoseWhoMayRead(t *testing.T) {
	s, towns, areas := inConflict(t)
	for path, texts := range map[string][]string{
		"/replication": {`"conflicts":1,"replicas":[{"group":"g","site":"field","address":""`, `"state":"behind"`},
		"/metrics": {`cartouche_replication_changes{group="g",site="field",stage="capture"} 4`, `cartouche_replication_errors{group="g",site="field"} 0`,
			`cartouche_replication_state{group="g",site="field",state="behind"} 1`, "cartouche_replication_open_conflicts 1"},
		"/api": {replication.CallPath},
	} {
		for _, text := range texts {
			if body := s.get(path, towns).body; !strings.Contains(body, text) {
				t.Errorf("%s lacks %s: %s", path, text, body)
			}
			if strings.Contains(s.get(path, areas).body, text) || path != "/replication" && strings.Contains(s.get(path).body, text) {
				t.Errorf("%s shows %s to others", path, text)
			}
		}
	}
}

func TestReplicationPageInABrowser(t *testing.T) {
	chromium := testenv.Tool(t, "chromium")
	s, towns, _ := inConflict(t)
	ctx, stop := newTab(chromium)
	defer stop()
	s.Check(chromedp.Do(ctx, chromedp.Navigate(s.base+"/replication?access_token="+secretIn(towns))))
	text := strings.Join(strings.Fields(testenv.Must(chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText")))), " ")
	for _, want := range []string{"This is site hq", "Open conflicts: 1", "g field updatable towns behind 0 1", "g field capture", "g field propagation", "g field apply"} {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %q: %s", want, text)
		}
	}
}

// newTab starts a browser that can reach only this machine.
func newTab(chromium string) (context.Context, func()) {
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	return ctx, func() { closeTab(); stop() }
}
