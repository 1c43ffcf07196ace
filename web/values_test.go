package web_test

import (
	"net/http"
	"net/url"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/sdo"
	"cartouche/web"
)

func TestDecimalsAndFurtherGeometriesOverHTTP(t *testing.T) {
	onEachStore(t, func(s *site) {
		for _, field := range []sdo.Field{{Name: "debt", Type: sdo.Decimal}, {Name: "hall", Type: sdo.WKB, CRS: "EPSG:3857"}} {
			s.Check(s.Write(func(tx *layer.Tx) error { return tx.AddColumn(s.T.Context(), "towns", field) }))
		}
		token := s.bearer("clerk", auth.Rights{Read: []string{"towns"}, Write: []string{"towns"}})
		s.start(web.Options{})
		const items = "/collections/towns/items"
		patch := func(status int, id, properties string) {
			s.send(status, "PATCH "+items+"/"+id, `{"properties":{`+properties+"}}", token, "Content-Type: application/merge-patch+json")
		}
		patch(http.StatusNoContent, "1", `"debt":12345678901234567890.10,"hall":"POINT (946000 6007000)","founded":"-infinity"`)
		patch(http.StatusNoContent, "2", `"debt":"1.50","hall":"SRID=4326;POINT (0 0)"`)
		patch(http.StatusNoContent, "3", `"debt":1.5e1,"hall":{"type":"Point","coordinates":[1,2]}`)
		patch(http.StatusBadRequest, "4", `"debt":"much"`)
		patch(http.StatusBadRequest, "4", `"hall":"somewhere"`)

		// A further geometry stays in its own system, so that a client may put back what it got.
		for _, path := range []string{"/1", "?limit=1", "?crs=" + epsg + "4326", "?filter=debt>12345678901234567890.09", "?bbox=8,47,9,48"} {
			s.get(items+path, token).has(`"debt":12345678901234567890.10`, `"hall":"POINT (946000 6007000)"`, `"founded":"-infinity"`)
		}
		s.get(items+"?debt=1.5", token).has(`"numberMatched":1`, `"debt":1.50,"hall":"POINT (0 0)"`)
		s.get(items+"?sortby=debt&limit=2", token).has(`"debt":1.50`, `"debt":15,"hall":"POINT (1 2)"`)
		s.get("/collections/towns/schema", token).has(`"type":"number","format":"decimal"`)
	})
}

func TestAnEditIsNeverRounded(t *testing.T) {
	onEachStore(t, func(s *site) {
		testenv.NeedDatabase(s.T, s.Location)
		s.SQL("alter table towns add column debt numeric(30, 2)")
		token := s.bearer("clerk", writer)
		s.start(web.Options{NoBackground: true})
		const items, tooFine = "/collections/towns/items", `{"type":"Feature","properties":{"debt":1234567890123456.789}}`
		for range 3 { // the later edits know the layer
			s.send(http.StatusNoContent, "PATCH "+items+"/1", `{"properties":{"debt":100000000000000000000}}`, token, asJSON)
			for _, line := range []string{"PATCH " + items + "/1", "POST " + items, "POST " + items + "?upsert=debt"} {
				s.send(http.StatusConflict, line, tooFine, token, asJSON).has("would round")
			}
		}
		s.send(http.StatusNoContent, "POST "+items+"?upsert=debt", `{"type":"Feature","properties":{"debt":1e20}}`, token, asJSON)
		s.send(http.StatusConflict, "POST /export/towns?into=towns&append&fields="+url.QueryEscape("1234567890123456.789 * cast(1 as decimal) as debt"), "", token)
	})
}
