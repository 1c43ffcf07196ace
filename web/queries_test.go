package web_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cartouche/format/files"
	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/sdo"
	"cartouche/web"
)

func TestQueries(t *testing.T) {
	s := embedded(t).start(web.Options{})
	for path, want := range map[string]string{
		"/window/towns?bbox=0,0,10,50&fields=name&sort=name":                                "name Bern Zürich",
		"/window/towns?wkt=POINT(7.4 47)&within=20km&fields=name":                           "name Bern",
		"/window/towns?in=areas&in-where=n = 0&predicate=within&fields=name":                "name Bern",
		"/window/areas?bbox=8.1,41,9,42&clip&fields=geometry":                               `geometry "LINESTRING (8.5 41,8.5 42)"`,
		"/window/towns?bbox=0,0,10,50&count":                                                "2",
		"/join/towns/areas?fields=name,n&sort=n":                                            "name,n Bern,0 Zürich,1",
		"/join/towns/areas?unmatched=true&count=1":                                          "2",
		"/nearest/towns?point=9,48&k=2&fields=name,rank":                                    "name,rank Zürich,1 Bern,2",
		"/export/towns?group-by=capital":                                                    "capital,count false,2 true,2",
		"/export/towns?fields=name,height&limit=1&where=height > 500&nls_territory=GERMANY": "name;height Bern;540,5",
	} {
		if got := strings.Join(strings.Fields(strings.TrimPrefix(s.get(path+"&format=csv").body, "\ufeff")), " "); got != want {
			t.Errorf("%s gives %q, want %q", path, got, want)
		}
	}
	s.get("/export/towns?format=topojson&precision=1").has(`"coordinates":[74,469]`).with("Content-Type", "application/topo+json")
	s.get("/export/towns?format=kml&output-layer=places").has("<name>places</name>")
	s.send(400, "GET /export/towns?output-layer=places", "").has(`"output-layer would have no effect`)
	s.send(400, "GET /window/towns?in=areas&in-where=x", "").has(`"in-where: `)
	s.get("/nearest/towns?point=9,48&format=table").has(" km")
	s.get("/window/towns?bbox=0,0,10,50&format=png&color=name&size=300x200").with("Content-Type", "image/png")
	s.get("/join/towns/towns?on=capital&group-by=left.capital&format=csv").has("true,4")
	s.send(400, "GET /export/towns?precision=16", "").has("0 to 15")
	s.get("/export/towns?format=table", "Accept-Language: de").has("430.000")
	s.get("/export/towns", "Accept-Language: de", "Accept: text/csv").has("430000,").with("Content-Type", "text/csv; charset=utf-8")
	s.get("/join/towns/areas?explain").has("primary filter")
	if got := s.send(404, "GET /export/none", "", "Accept-Language: de").body; got == s.send(404, "GET /export/none", "").body {
		t.Errorf("the German message is %s", got)
	}
	for mediaType, body := range map[string]string{"application/x-www-form-urlencoded": "wkt=POINT(7.4+46.9)", "text/plain": "POINT (7.4 46.9)",
		"application/json": `{"bbox":"7,46,8,47","limit":5,"clip":false}`, "application/geo+json": `{"type":"Point","coordinates":[7.4,46.9]}`} {
		s.send(200, "POST /window/towns", body, "Content-Type: "+mediaType).has("Bern").lacks("Zürich")
	}
	for _, f := range files.Formats() {
		if _, err := files.Lookup("", f.Name); err == nil {
			path := filepath.Join(t.TempDir(), "result")
			s.Check(os.WriteFile(path, []byte(s.get("/export/towns?format="+f.Name).body), 0o666))
			if info := testenv.Must(os.Stat(path)); info.Size() < 100 {
				t.Errorf("%s has %d bytes", f.Name, info.Size())
			}
		}
	}
	for _, query := range []string{"", "bbox=0,0,1,1&predicat=within", "bbox=0,0,1,1&bbox=0,0,2,2", "bbox=0,0,1,1&limit=x", "bbox=0,0,1,1&count=perhaps",
		"bbox=0,0,1,1&output=x.csv", "bbox=0,0,1,1&format=x", "bbox=0,0,1,1&nls_sort=x", "bbox=0,0,1,1&replace"} {
		s.send(400, "GET /window/towns?"+query, "")
	}
}

func TestQueriesReadNoFiles(t *testing.T) {
	s := embedded(t).start(web.Options{})
	path := filepath.Join(t.TempDir(), "window.csv")
	s.Check(os.WriteFile(path, []byte("POINT (7.4 46.9)"), 0o666))
	s.send(400, "GET /window/towns?wkt=@"+path, "")
	s.send(404, "GET /window/towns?in="+path, "")
	s.send(404, "GET /export/"+strings.ReplaceAll(path, "/", "%2F"), "")
}

func TestInto(t *testing.T) {
	onEachStore(t, func(s *site) {
		token := s.bearer("editor", auth.Rights{Write: []string{"swiss"}})
		s.start(web.Options{Public: true})
		const query = " /window/towns?bbox=0,0,10,50&into="
		s.send(401, "POST"+query+"swiss", "")
		s.send(403, "POST"+query+"areas&replace", "", token)
		s.send(405, "GET"+query+"swiss", "", token)
		s.send(200, "POST"+query+"swiss", "", token).has(`"stored":2`)
		s.get("/collections/swiss/items").has("Bern")
		s.send(409, "POST"+query+"swiss", "", token)
		s.send(200, "POST /export/swiss?where=capital&into=swiss&replace", "", token)
		s.get("/collections/swiss/items").has("Bern").lacks("Zürich")
		s.send(403, "POST /export/swiss?fields=1+as+other&into=swiss&replace", "", token).has("may not alter")
		s.get("/collections/swiss/items").has("Bern").lacks("other")
	})
}

func TestAFailedStreamNeverLooksComplete(t *testing.T) {
	s := embedded(t)
	s.Load("many", "", slices.Repeat([]sdo.Geometry{sdo.NewPoint(1, 1)}, 40_000)...)
	s.start(web.Options{})
	const path = "/export/many?format=csv&fields=n,geometry,1/(n-%d)"
	s.send(400, "GET "+fmt.Sprintf(path, 0), "").has("zero")

	response := testenv.Must(http.Get(s.base + fmt.Sprintf(path, 39_999)))
	defer response.Body.Close()
	if _, err := io.ReadAll(response.Body); response.StatusCode != 200 || err == nil {
		t.Errorf("the stream had status %d, and ended with %v", response.StatusCode, err)
	}
	for bad, status := range map[int]int{39_999: 400, 40_000: 200} {
		conn := testenv.Must(net.Dial("tcp", strings.TrimPrefix(s.base, "http://")))
		defer conn.Close()
		fmt.Fprintf(conn, "GET "+path+" HTTP/1.0\r\nHost: localhost\r\n\r\n", bad)
		old := testenv.Must(http.ReadResponse(bufio.NewReader(conn), nil))
		if body := testenv.Must(io.ReadAll(old.Body)); old.StatusCode != status || old.ContentLength != int64(len(body)) {
			t.Errorf("by HTTP/1.0 the status is %d, with %d bytes of %d", old.StatusCode, len(body), old.ContentLength)
		}
	}
	s.get("/metrics").has(`cartouche_broken_responses_total{route="GET /export/{layer}"} 1`, `cartouche_requests_total{route="GET /export/{layer}",status="4xx"} 2`)
}
