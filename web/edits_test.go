package web_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/sdo"
	"cartouche/web"
)

const asJSON = "Content-Type: application/geo+json"

func town(name string) string {
	return `{"type":"Feature","properties":{"name":"` + name + `","people":2.0,"founded":"2000-01-02"},"geometry":{"type":"Point","coordinates":[1,2]}}`
}

func TestEdits(t *testing.T) {
	onEachStore(t, func(s *site) {
		s.Load("dutch", "EPSG:28992", sdo.NewPoint(155000, 463000))
		token := s.bearer("editor", auth.Rights{Write: []string{"towns", "dutch"}})
		s.start(web.Options{Public: true})
		const items = " /collections/towns/items"
		s.send(200, "OPTIONS"+items, "", token).with("Allow", "GET, HEAD, OPTIONS, POST")
		s.send(401, "POST"+items, town("A"), asJSON)
		s.send(403, "DELETE /collections/areas/items/1", "", token)
		s.send(415, "POST"+items, town("A"), token)
		for _, bad := range []string{"", "null", "[]", `{"type":"FeatureCollection"}`, `{"type":"Feature","properties":{"x":1}}`,
			`{"type":"Feature","properties":{"people":1.5}}`, `{"type":"Feature","properties":{"name":{}}}`, town(`\u0000`),
			`{"type":"Feature","geometry":{"type":"Point","coordinates":[1]}}`, `{"type":"Feature","geometry":{"type":"Point","coordinates":[1,95]}}`} {
			s.send(400, "POST"+items, bad, token, asJSON)
		}

		made := s.send(201, "POST"+items, town("A"), token, asJSON).with("Location", s.base+"/collections/towns/items/5")
		first := made.Header.Get("ETag")
		s.get(made.Header.Get("Location")).with("ETag", first).has(`"name":"A","people":2,"height":null,"founded":"2000-01-02"`, "[1,2]")
		s.send(304, "GET"+items+"/5", "", "If-None-Match: "+first)
		s.send(204, "PATCH"+items+"/5", `{"properties":{"height":3,"founded":null}}`, token, asJSON, "If-Match: "+first)
		s.get("/collections/towns/items?bbox=0,0,3,3").has(`"name":"A","people":2,"height":3.0,"founded":null`)
		s.send(412, "PUT"+items+"/5", town("B"), token, asJSON, "If-Match: "+first)
		s.send(412, "DELETE"+items+"/5", "", token, "If-Match: "+first)
		s.send(204, "PUT"+items+"/5", town("B"), token, asJSON, "Content-Crs: <"+epsg+"4326>")
		s.get("/collections/towns/items/5").has(`"name":"B","people":2,"height":null`, "[2,1]")
		s.send(204, "DELETE"+items+"/5", "", token)
		s.send(404, "GET"+items+"/5", "")
		s.send(404, "PUT"+items+"/5", town("C"), token, asJSON)

		if !testenv.IsCitus(s.Location) { // whose unique indexes must have sdo_gid
			s.SQL("create unique index one_name on towns (name)")
			s.send(409, "POST"+items, town("Bern"), token, asJSON)
		}

		s.send(204, "PATCH /collections/dutch/items/1", `{"geometry":{"type":"Point","coordinates":[5,52]}}`, token, asJSON)
		s.get("/collections/dutch/items/1?crs="+epsg+"28992").has(`"n":0`, "[128410.08")
	})
}

func TestATransactionIsAllOrNothing(t *testing.T) {
	onEachStore(t, func(s *site) {
		token := s.bearer("editor", auth.Rights{Write: []string{"towns", "areas"}})
		s.start(web.Options{Public: true})
		edits := `{"edits":[{"action":"insert","collection":"towns","feature":` + town("A") + `},{"action":"delete","collection":"areas","id":1},
			{"action":"update","collection":"towns","id":1,"feature":{"properties":{"people":7}}},{"action":"update","collection":"towns","id":%d,"feature":{"properties":{"height":7}}}]}`
		s.send(401, "POST /transactions", fmt.Sprintf(edits, 1), asJSON)
		s.send(404, "POST /transactions", fmt.Sprintf(edits, 99), token, asJSON).has("edit 4")
		s.send(403, "POST /transactions", strings.Replace(fmt.Sprintf(edits, 1), "areas", "other", 1), token, asJSON)
		s.get("/collections/towns").has(`"itemCount":4`)
		s.get("/collections/areas/items/1")
		s.send(200, "POST /transactions", fmt.Sprintf(edits, 1), token, asJSON).has(`"created":true`)
		s.get("/collections/towns").has(`"itemCount":5`)
		s.get("/collections/towns/items/1").has(`"people":7,"height":7.0`)
		s.send(404, "GET /collections/areas/items/1", "")
	})
}

func TestOneOfRivalEditsWins(t *testing.T) {
	onEachStore(t, func(s *site) {
		token := s.bearer("editor", auth.Rights{Write: []string{"*"}})
		etag := s.start(web.Options{}).get("/collections/towns/items/1", token).Header.Get("ETag")
		statuses := make([]int, 4)
		var rivals sync.WaitGroup
		for i := range statuses {
			rivals.Go(func() {
				r := testenv.Must(http.DefaultClient.Do(s.request("PUT /collections/towns/items/1", town(fmt.Sprint(i)), token, asJSON, "If-Match: "+etag)))
				statuses[i] = r.StatusCode
				r.Body.Close()
			})
		}
		rivals.Wait()
		slices.Sort(statuses)
		if !slices.Equal(statuses, []int{204, 412, 412, 412}) {
			s.T.Errorf("the statuses are %v", statuses)
		}
	})
}

func TestPagingUnderEdits(t *testing.T) {
	s := embedded(t)
	token := s.bearer("editor", auth.Rights{Write: []string{"towns"}})
	_, _, next := s.start(web.Options{}).get("/collections/towns/items?limit=2", token).page()
	s.send(204, "DELETE /collections/towns/items/1", "", token)
	s.send(201, "POST /collections/towns/items", town("A"), token, asJSON)
	if _, ids, _ := s.get(next, token).page(); !slices.Equal(ids, []int64{3, 4}) {
		t.Errorf("the second page has %v", ids)
	}
}

func TestAGeneratedColumnFollowsAnEditAndTakesNoValue(t *testing.T) {
	onEachStore(t, func(s *site) {
		if s.IsEmbedded() { // where such a column is no part of the layer
			return
		}
		s.SQL("alter table towns add twice bigint generated always as (people * 2) stored")
		headers := []string{s.bearer("editor", auth.Rights{Write: []string{"towns"}}), "Content-Type: application/geo+json"}
		s.start(web.Options{})
		const bern = "/collections/towns/items/2"
		feature := func(properties string) string { return `{"type":"Feature","properties":{` + properties + `}}` }
		s.send(204, "PUT "+bern, feature(`"people":1,"twice":268000`), headers...)
		s.get(bern, headers...).has(`"twice":2` + "}")
		s.send(204, "PUT "+bern, feature(`"people":2`), headers...)
		s.send(204, "PATCH "+bern, feature(`"twice":4`), headers...)
		for _, method := range []string{"PUT ", "PATCH "} {
			s.send(409, method+bern, feature(`"people":3,"twice":7`), headers...).has("column twice of towns is generated")
		}
		s.get(bern, headers...).has(`"people":2,`, `"twice":4`+"}")
		s.send(201, "POST /collections/towns/items", feature(`"people":5`), headers...)
	})
}
