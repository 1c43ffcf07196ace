package web_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/loader"
	"cartouche/web"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	crs84 = "http://www.opengis.net/def/crs/OGC/1.3/CRS84"
	epsg  = "http://www.opengis.net/def/crs/EPSG/0/"
)

const towns = `name,people,height,founded,capital,lon,lat
Zürich,430000,408,1218-01-01,false,8.5,47.4
Bern,134000,540.5,1191-05-01,true,7.4,46.9
<script>alert(1)</script>,5000000000,,,false,179.5,-17
Apia,37000,2,1850-06-30,true,-171.8,-13.8
`

// site is a running service, whose store has the layers towns and areas.
type site struct {
	*storetest.Store
	base string
	log  logBook
}

type logBook struct {
	sync.Mutex
	text strings.Builder
}

func (b *logBook) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *logBook) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

func stocked(s *storetest.Store) *site {
	w := &site{Store: s}
	w.loadText("towns.csv", towns, "")
	s.Load("areas", "EPSG:4326", storetest.Parse("POLYGON ((5 45, 8 45, 8 48, 5 48, 5 45))", "LINESTRING (8.5 40, 8.5 50)")...)
	return w
}

func embedded(t *testing.T) *site {
	t.Parallel()
	return stocked(storetest.Open(t, filepath.Join(t.TempDir(), "test.db")))
}

func onEachStore(t *testing.T, test func(s *site)) {
	t.Parallel()
	storetest.Each(t, func(_ *testing.T, s *storetest.Store) { test(stocked(s)) })
}

func (s *site) loadText(name, text, crs string) {
	path := filepath.Join(s.T.TempDir(), name)
	s.Check(os.WriteFile(path, []byte(text), 0o666))
	reading := loader.Reading{CRS: crs}
	reading.NoGeometry = strings.HasPrefix(name, "plain")
	_, err := loader.Load(s.T.Context(), s.Store.Store, []string{path}, loader.Options{Reading: reading})
	s.Check(err)
}

// bearer issues a token, and returns the header that carries it.
func (s *site) bearer(name string, rights auth.Rights) string {
	return "Authorization: Bearer " + testenv.Must(auth.Issue(s.T.Context(), s.Store.Store, auth.Token{Name: name, Rights: rights}))
}

func (s *site) service(o web.Options) *web.Service {
	o.Log = slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	service, err := web.New(s.T.Context(), s.Store.Store, o)
	s.Check(err)
	s.T.Cleanup(service.Close)
	return service
}

func (s *site) start(o web.Options) *site {
	s.serve(s.service(o))
	return s
}

// serve runs a service until stop is called or the test ends.
func (s *site) serve(service *web.Service) (stop func()) {
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	s.base = "http://" + listener.Addr().String()
	ctx, cancel := context.WithCancel(s.T.Context())
	ended := make(chan error, 1)
	go func() { ended <- service.Serve(ctx, listener, nil) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if <-ended != nil {
			s.T.Error("the service ended with an error")
		}
	})
	s.T.Cleanup(stop)
	return stop
}

type reply struct {
	*http.Response
	t    *testing.T
	body string
}

func (s *site) request(line, body string, headers ...string) *http.Request {
	method, address, _ := strings.Cut(line, " ")
	if strings.HasPrefix(address, "/") {
		address = s.base + address
	}
	r := testenv.Must(http.NewRequest(method, strings.ReplaceAll(address, " ", "%20"), strings.NewReader(body)))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
		if name == "Host" {
			r.Host = value
		}
	}
	return r
}

// send makes a request such as "GET /", and checks its status.
func (s *site) send(status int, line, body string, headers ...string) reply {
	s.T.Helper()
	response, err := http.DefaultClient.Do(s.request(line, body, headers...))
	s.Check(err)
	defer response.Body.Close()
	r := reply{response, s.T, string(testenv.Must(io.ReadAll(response.Body)))}
	if status != 0 && r.StatusCode != status || r.StatusCode >= 400 && r.Header.Get("Content-Type") != "application/problem+json" {
		s.T.Fatalf("%s: %s as %s, want %d: %.500s", line, r.Status, r.Header.Get("Content-Type"), status, r.body)
	}
	return r
}

func (s *site) get(path string, headers ...string) reply {
	s.T.Helper()
	return s.send(http.StatusOK, "GET "+path, "", headers...)
}

func (r reply) has(pieces ...string) reply {
	r.t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(r.body, piece) {
			r.t.Errorf("%s lacks %s in %.1500s", r.Request.URL, piece, r.body)
		}
	}
	return r
}

func (r reply) lacks(piece string) reply {
	r.t.Helper()
	if strings.Contains(r.body, piece) {
		r.t.Errorf("%s has %s", r.Request.URL, piece)
	}
	return r
}

func (r reply) with(header, want string) reply {
	r.t.Helper()
	if got := r.Header.Get(header); got != want {
		r.t.Errorf("%s: %s is %q, want %q", r.Request.URL, header, got, want)
	}
	return r
}

type featurePage struct {
	NumberMatched *int
	Features      []struct{ ID int64 }
	Links         []struct{ Rel, Href string }
}

func (r reply) page() (p featurePage, ids []int64, next string) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.body), &p); err != nil {
		r.t.Fatalf("%s: %v in %.500s", r.Request.URL, err, r.body)
	}
	for _, feature := range p.Features {
		ids = append(ids, feature.ID)
	}
	for _, link := range p.Links {
		if link.Rel == "next" {
			next = link.Href
		}
	}
	return p, ids, next
}

// ids follows the next links, and checks every count against the features that came.
func (s *site) ids(address string, headers ...string) (all []int64) {
	s.T.Helper()
	var counts []int
	for address != "" {
		p, ids, next := s.get(address, headers...).page()
		all, address = append(all, ids...), next
		if p.NumberMatched != nil {
			counts = append(counts, *p.NumberMatched)
		}
	}
	for _, n := range counts {
		if n != len(all) {
			s.T.Errorf("numberMatched is %d, of %d features", n, len(all))
		}
	}
	return all
}
