package web_test

import (
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/web"
)

func TestTheDefaultsAreClosed(t *testing.T) {
	s := embedded(t).start(web.Options{})
	s.get("/collections", "Origin: https://example.org").with("Access-Control-Allow-Origin", "")
	s.get("/", "Host: localhost:8080")
	s.send(421, "GET /", "", "Host: example.org")
	s.send(401, "GET /", "", "X-Forwarded-For: 192.0.2.1")
	s.send(401, "DELETE /collections/towns/items/1", "")
	s.send(403, "POST /export/towns", "", "Origin: https://example.org", "Sec-Fetch-Site: cross-site")
	for _, path := range []string{"/functions/f", "/static/x", "/cgi-bin/x"} {
		s.send(404, "GET "+path, "")
	}

	service, answer := s.service(web.Options{}), httptest.NewRecorder()
	service.ServeHTTP(answer, httptest.NewRequest("GET", "http://localhost/collections", nil))
	if answer.Code != 401 {
		t.Errorf("a client on another machine got status %d", answer.Code)
	}
	listener := exposed{testenv.Must(net.Listen("tcp", "127.0.0.1:0"))}
	if err := service.Serve(t.Context(), listener, nil); err == nil || !strings.Contains(err.Error(), "--public") {
		t.Errorf("serving every address: %v", err)
	}
}

// exposed claims to listen on every address.
type exposed struct{ net.Listener }

func (exposed) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestTokens(t *testing.T) {
	onEachStore(t, func(s *site) {
		token := s.bearer("reader", auth.Rights{Read: []string{"towns"}})
		secret := strings.Fields(token)[2]
		s.start(web.Options{})
		s.get("/healthz")
		s.get("/map/")
		for _, path := range []string{"/", "/collections", "/metrics", "/tiles/towns/0/0/0.mvt"} {
			s.send(401, "GET "+path, "")
			s.send(401, "GET "+path, "", "Authorization: Bearer wrong")
			s.get(path, token).lacks("areas")
		}
		s.get("/api", "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("any:"+secret))).lacks("areas")
		s.get("/collections/towns?access_token=" + secret).has("/items?access_token=" + secret)
		if ids := s.ids("/collections/towns/items?limit=1&access_token=" + secret); len(ids) != 4 {
			s.T.Errorf("paging with the token in the URL gives %v", ids)
		}
		for _, path := range []string{"/collections/areas", "/collections/none", "/collections/areas/items", "/collections/areas/items/1", "/collections/areas/schema",
			"/collections/areas/feature", "/collections/areas/columns", "/tiles/areas.json", "/tiles/areas/0/0/0.mvt", "/export/areas",
			"/join/towns/areas", "/window/towns?in=areas", "/nearest/towns?from=areas"} {
			s.send(403, "GET "+path, "", token)
		}
		s.Check(auth.Revoke(s.T.Context(), s.Store.Store, "reader"))
		testenv.Eventually(s.T, "the token is refused", func() bool { return s.send(0, "GET /", "", token).StatusCode == 401 })
		s.send(401, "GET /", "")
		if log := s.log.String(); strings.Contains(log, secret) || !strings.Contains(log, "token=reader") {
			s.T.Errorf("the log is %s", log)
		}
	})
}

func TestBehindAProxy(t *testing.T) {
	s := embedded(t).start(web.Options{Public: true, BaseURL: "https://example.org/maps/", Origins: []string{"https://app.example.org"}})
	s.get("/collections/towns/items?limit=1", "Host: example.org").has(`"https://example.org/maps/collections/towns/items?limit=1&after=1"`)
	s.get("/", "Origin: https://app.example.org").with("Access-Control-Allow-Origin", "https://app.example.org")
	s.get("/", "Origin: https://other.example.org").with("Access-Control-Allow-Origin", "")
	s.send(204, "OPTIONS /collections/towns/items", "", "Origin: https://app.example.org", "Access-Control-Request-Method: POST")
	s.send(200, "POST /export/towns", "", "Origin: https://app.example.org", "Sec-Fetch-Site: cross-site")
}

func TestMountedBelowAPath(t *testing.T) {
	s, mux := embedded(t), http.NewServeMux()
	mux.Handle("/gis/", http.StripPrefix("/gis", s.service(web.Options{})))
	server := httptest.NewTLSServer(mux)
	defer server.Close()
	response := testenv.Must(server.Client().Get(server.URL + "/gis/collections"))
	defer response.Body.Close()
	if body := string(testenv.Must(io.ReadAll(response.Body))); !strings.Contains(body, server.URL+"/gis/collections/towns/items") {
		t.Errorf("the links are wrong in %s", body)
	}
}

func TestLimitsAndFaults(t *testing.T) {
	s := embedded(t)
	service := s.service(web.Options{MaxBody: 10})
	service.Handle("GET /crash", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("private matter") }))
	s.serve(service)
	s.send(413, "POST /window/towns", "POINT (10 20)", "Content-Type: text/plain")
	s.send(500, "GET /crash", "").lacks("private matter")

	answer, late := httptest.NewRecorder(), s.service(web.Options{Public: true, Timeout: time.Nanosecond})
	late.ServeHTTP(answer, httptest.NewRequest("GET", "http://localhost/join/towns/areas", nil))
	if answer.Code != 503 && answer.Code != 504 {
		t.Errorf("past the time limit the status is %d", answer.Code)
	}
}

func TestShutdownLetsRequestsFinish(t *testing.T) {
	s := embedded(t)
	service := s.service(web.Options{})
	stops := make(chan func(), 1)
	service.Handle("GET /slow", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		go (<-stops)()
		testenv.Eventually(t, "the service is stopping", func() bool { return strings.Contains(s.log.String(), "stopping") })
		if r.Context().Err() == nil && web.Rights(r).MayRead("towns") {
			_, _ = io.WriteString(w, "finished")
		}
	}))
	stops <- s.serve(service)
	s.get("/slow").has("finished")
}
