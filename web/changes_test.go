package web_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/queue"
	"cartouche/stream/rules"
	"cartouche/web"
)

// changeStream opens a stream, and returns what reads on until an event has some text, and returns that event.
func (s *site) changeStream(path string, headers ...string) (until func(text string) string) {
	client := http.Client{Timeout: time.Minute}
	response := testenv.Must(client.Do(s.request("GET "+path, "", append(headers, "Accept: text/event-stream")...)))
	s.T.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	return func(text string) string {
		s.T.Helper()
		for event := ""; lines.Scan(); {
			if lines.Text() != "" {
				event += lines.Text() + "\n"
			} else if strings.Contains(event, text) {
				return event
			} else {
				event = ""
			}
		}
		s.T.Fatalf("%s (%s) ended without %s: %v", path, response.Status, text, lines.Err())
		return ""
	}
}

func TestPagesOfChanges(t *testing.T) {
	onEachStore(t, func(s *site) {
		testenv.NeedFeed(s.T, s.Location)
		s.start(web.Options{})
		since := testenv.Must(s.Position(t.Context()))
		s.SQL("update towns set people = people + 1")
		var got []string
		for address, more := fmt.Sprint("/changes/towns?limit=2&where=old.height is not null&since=", since), true; more; {
			var page struct {
				Changes []struct {
					GID    int
					Commit bool
				}
				More bool
				Next string
			}
			s.Check(json.Unmarshal([]byte(s.get(address).body), &page))
			got, address, more = append(got, fmt.Sprint(page.Changes)), page.Next, page.More
		}
		if want := []string{"[{1 false} {2 false}]", "[{4 true}]"}; !slices.Equal(got, want) {
			t.Errorf("the pages are %q, want %q", got, want)
		}
		for path, status := range map[string]int{"town": 404, "TOWNS": 404, "towns?since=999": 409, "towns?since=x": 400, "towns?where=a>1": 400, "towns?sinse=1": 400, "towns?limit=0": 400} {
			s.send(status, "GET /changes/"+path, "")
		}
		s.SQL("update cartouche_capture set horizon = 2")
		s.send(http.StatusGone, "GET /changes/towns?since=1", "", "Accept: text/event-stream")
	})
}

func TestPublicLayersKeepTheirPast(t *testing.T) {
	s := embedded(t)
	towns := s.bearer("towns", auth.Rights{Read: []string{"towns"}})
	s.start(web.Options{Public: true})
	s.send(http.StatusUnauthorized, "GET /changes/towns", "")
	s.send(http.StatusForbidden, "GET /changes/areas", "", towns)
	names := s.changeStream("/changes")
	s.Check(s.Write(func(tx *layer.Tx) error { return tx.Rename(t.Context(), "towns", "secret") }))
	s.SQL("update secret set name = 'Atlantis'")
	names(`{"layer":"secret"}`)
	s.get("/changes/towns", towns).has(`"rename"`).lacks("Atlantis")
	s.start(web.Options{Public: true, PublicChanges: true}).get("/changes/secret").has("Atlantis")
}

func TestStreamsOfChanges(t *testing.T) {
	onEachStore(t, func(s *site) {
		testenv.NeedFeed(s.T, s.Location)
		kept, revoked := s.bearer("kept", auth.Rights{Read: []string{"towns"}}), s.bearer("revoked", auth.Rights{Read: []string{"*"}})
		stop := s.serve(s.service(web.Options{}))
		first, second, names := s.changeStream("/changes/towns", kept), s.changeStream("/changes/areas", revoked), s.changeStream("/changes", kept)
		s.SQL("update areas set n = 77")
		second(`"n":77`)
		s.SQL("update towns set people = 1")
		if event := names("changed"); !strings.Contains(event, "towns") {
			t.Errorf("a token for towns heard %s", event)
		}
		_, id, _ := strings.Cut(strings.Split(first(`"gid":2`), "\n")[1], "id: ")
		resumed := s.changeStream("/changes/towns?since=0", kept, "Last-Event-ID: "+id)
		s.SQL("update towns set people = 2 where sdo_gid = 1")
		for _, want := range []string{`"gid":3`, `"commit":true`, `"people":2`} {
			if event := resumed("event: change\n"); !strings.Contains(event, want) {
				t.Errorf("after %s came %s, without %s", id, event, want)
			}
		}
		s.Check(auth.Revoke(t.Context(), s.Store.Store, "revoked"))
		second("revoked or expired")
		stop()
		first("stopping")
	})
}

func TestTheServiceRunsFences(t *testing.T) {
	s := embedded(t).start(web.Options{})
	queues := queue.Open(s.Store.Store)
	s.Check(rules.Open(s.Store.Store, queues).Add(t.Context(), rules.Rule{Name: "f", Layer: "areas", Queue: "q", Fence: &rules.Fence{WKT: "POINT (1 1)"}}))
	s.Load("areas", "EPSG:4326", storetest.Parse("POINT (1 1)")...)
	if got := testenv.Must(queues.Dequeue(t.Context(), nil, "q", queue.DequeueOptions{Wait: time.Minute})); len(got) != 1 {
		t.Errorf("got %v", got)
	}
}
