// Package web is Cartouche's HTTP service: OGC API - Features, window, join and
// nearest queries, vector tiles, a map and cartridges, for every layer of a store,
// its queues in JSON and by IDAP, and replication.
//
// A Service is an http.Handler. It can be mounted beside other handlers, below a
// path with http.StripPrefix, or run by its own Serve.
package web

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/layer/live"
	"cartouche/nls"
	"cartouche/query/named"
	"cartouche/queue"
	"cartouche/queue/propagate"
	"cartouche/web/cartridge"
	"cartouche/web/idap"
	"cartouche/web/internal/httpx"
	"cartouche/web/ogc"
	"cartouche/web/queues"
	"cartouche/web/replication"
	"cartouche/web/tiles"
	"cartouche/web/viewer"
)

// The default limits.
const (
	DefaultMaxBody    = 32 << 20
	DefaultTimeout    = 2 * time.Minute
	DefaultMaxWaiting = 1000
	DefaultMaxSpool   = 2 << 30
)

// By default, queries that run or are paused share allQueriesMemory. With its garbage, the
// spools and the bodies of requests, that fits in 2 GB. There are at most so many turns
// that each has leastQueryMemory.
const (
	allQueriesMemory = 768 << 20
	leastQueryMemory = 32 << 20
	mostDefaultTurns = allQueriesMemory/leastQueryMemory - httpx.MaxPaused
)

// Options adjust a Service. With the zero value it is read-only and answers only
// clients on this machine, until the store has a token; from then on every
// request needs one.
type Options struct {
	// Public lets anyone read every layer. Writing always needs a token.
	Public bool
	// PublicChanges lets anyone read the public layers' changes too, with their deleted and former values.
	PublicChanges bool
	// BaseURL is the service's address behind a proxy.
	BaseURL string
	// Hosts are the names that requests may use, beside localhost, IP addresses and
	// the host of BaseURL. "*" allows any.
	Hosts []string
	// Origins are the sites whose pages may call the service, as in
	// "https://example.org". "*" allows any.
	Origins []string

	// MaxBody is the most bytes in a request's body, Timeout the longest that a
	// request may take, and MaxHeavy how many heavy queries run at once. The default
	// of that is twice the number of cores, and 20 at most.
	MaxBody  int64
	Timeout  time.Duration
	MaxHeavy int
	// QueryMemory is the bytes past which a query spills to disk or is refused. The default
	// is 768 MiB divided by MaxHeavy plus 4, and at least 32 MiB.
	QueryMemory int64
	// MaxSpool is the most bytes of temporary files for clients that are slow to send or to read.
	MaxSpool int64
	// MaxWaiting is how many long polls and event streams may be open at once.
	MaxWaiting int
	// TileBudget is the size in bytes past which a tile is thinned.
	TileBudget int

	// FunctionSchema, unless empty, is published from the PostgreSQL database at
	// the URL FunctionDatabase. Static and CGI, unless empty, are folders to publish.
	FunctionSchema, FunctionDatabase string
	Static, CGI                      string
	// CartridgeTimeout is the longest that a function or a CGI program may run.
	CartridgeTimeout time.Duration

	// NoBackground leaves the work that needs no request, such as the queue monitor
	// and propagation, to other processes.
	NoBackground bool
	// Webhooks is where propagations and IDAP's notifications may post. The default is nowhere.
	Webhooks propagate.Allowed

	// Locale is what a request's own language and NLS parameters add to.
	Locale *nls.Locale
	// Log hears of failures and edits, and of every request at the debug level.
	Log *slog.Logger
}

// Service serves a store.
type Service struct {
	options   Options
	live      *live.Store
	mux       *http.ServeMux
	functions *cartridge.Functions
	limits    *httpx.Limits
	crossSite *http.CrossOriginProtection
	// guarded says that the store has had a token, so that revoking the last one
	// does not open the service.
	guarded atomic.Bool
	metrics metrics
	waits   httpx.Waits
	changes changeHub
	queues  *queue.Queues
	queuing *queues.API
	sites   *replication.API
	// stop ends the loops and the requests that wait.
	stop    context.CancelFunc
	looping sync.WaitGroup
}

// New starts following a store's layers. Close the service before the store.
func New(ctx context.Context, store *layer.Store, o Options) (*Service, error) {
	if min(o.MaxBody, o.QueryMemory, o.MaxSpool) < 0 || min(o.Timeout, o.CartridgeTimeout) < 0 ||
		min(o.MaxHeavy, o.MaxWaiting, o.TileBudget) < 0 {
		return nil, fmt.Errorf("a limit of the service cannot be below 0")
	}
	o.MaxBody, o.Timeout = cmp.Or(o.MaxBody, DefaultMaxBody), cmp.Or(o.Timeout, DefaultTimeout)
	o.MaxHeavy = cmp.Or(o.MaxHeavy, min(2*runtime.GOMAXPROCS(0), mostDefaultTurns))
	o.QueryMemory = cmp.Or(o.QueryMemory, max(allQueriesMemory/int64(o.MaxHeavy+httpx.MaxPaused), leastQueryMemory))
	o.Locale, o.Log = cmp.Or(o.Locale, nls.Default()), cmp.Or(o.Log, slog.Default())
	if o.BaseURL != "" {
		base, err := url.Parse(o.BaseURL)
		if err != nil || !isSite(base) {
			return nil, fmt.Errorf("the base URL must be like https://example.org/maps, with no user or query")
		}
		o.BaseURL, o.Hosts = strings.TrimRight(base.String(), "/"), append([]string{base.Hostname()}, o.Hosts...)
	}
	for _, origin := range o.Origins {
		if site, err := url.Parse(origin); origin != "*" && (err != nil || !isSite(site) || site.Path != "") {
			return nil, fmt.Errorf("an origin is * or like https://example.org, with no path, unlike %q", origin)
		}
	}
	live, err := live.Open(ctx, store)
	if err != nil {
		return nil, err
	}
	s := &Service{options: o, live: live, mux: http.NewServeMux(), crossSite: http.NewCrossOriginProtection(),
		limits: httpx.NewLimits(o.MaxHeavy, cmp.Or(o.MaxSpool, DefaultMaxSpool))}
	s.guarded.Store(live.HasTokens())
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop, s.queues = stop, queue.Open(store)
	s.queues.MaxComputed = int(o.QueryMemory / 4)
	s.waits = httpx.Waits{Limit: cmp.Or(o.MaxWaiting, DefaultMaxWaiting), WriteTimeout: o.Timeout, Stopping: running.Done(),
		Admit: func(r *http.Request) error { return s.identify(r, new(httpx.Exchange)) }}
	s.route()
	if err := s.mountCartridges(ctx); err != nil {
		s.Close()
		return nil, err
	}
	if !o.NoBackground {
		for _, l := range s.loops() {
			s.looping.Go(func() { l.keep(running, store, o.Log) })
		}
	}
	return s, nil
}

func isSite(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && u.RawQuery == "" &&
		u.Fragment == ""
}

// Close ends the background work and the requests that wait, and stops following the store.
func (s *Service) Close() {
	s.stop()
	s.looping.Wait()
	if s.functions != nil {
		s.functions.Close()
	}
	s.live.Close()
}

func (s *Service) route() {
	for pattern, handler := range ogc.Routes(s.live) {
		s.Handle(pattern, handler)
	}
	for path, read := range map[string]named.Reader{
		"/window/{layer}": named.Window, "/join/{layer}/{right}": named.Join, "/nearest/{layer}": named.Nearest,
		"/export/{layer}": named.Export,
	} {
		s.Handle("GET "+path, s.querying(read))
		s.Handle("POST "+path, s.querying(read))
	}
	s.Handle("GET /sql", httpx.Handler(s.sql))
	s.Handle("POST /sql", httpx.Handler(s.sql))
	s.routeFederation()
	s.routeChanges()
	s.queuing = queues.New(s.live.Store(), s.queues)
	for pattern, handler := range s.queuing.Routes() {
		s.Handle(pattern, handler)
	}
	s.sites = replication.New(s.live.Store(), s.options.MaxBody, s.options.Timeout, s.ownRights)
	for pattern, handler := range s.sites.Routes() {
		s.Handle(pattern, handler)
	}
	s.Handle("POST /idap", idap.New(s.live, s.queues, s.options.Webhooks))
	s.Handle("/tiles/", tiles.New(s.live, s.options.TileBudget))
	s.Handle("GET /metrics", httpx.Handler(s.sendMetrics))
	s.handle("GET /healthz", httpx.Handler(s.health), anyone)
	s.handle("/map", viewer.New(), anyone)
	s.handle("/map/", viewer.New(), anyone)
	s.handle("/", httpx.Handler(s.unrouted), anyone)
}

func (s *Service) mountCartridges(ctx context.Context) (err error) {
	o := s.options
	if o.FunctionSchema != "" {
		if s.functions, err = cartridge.OpenFunctions(ctx, s.live, o.FunctionDatabase, o.FunctionSchema,
			o.CartridgeTimeout); err != nil {
			return err
		}
		s.Handle(strings.TrimSuffix(cartridge.FunctionsPath, "/"), s.functions)
		s.Handle(cartridge.FunctionsPath, s.functions)
	}
	if o.Static != "" {
		static, err := cartridge.Static(o.Static)
		if err != nil {
			return err
		}
		s.Handle(cartridge.StaticPath, static)
	}
	if o.CGI != "" {
		programs, err := cartridge.CGI(o.CGI, o.CartridgeTimeout)
		if err != nil {
			return err
		}
		s.Handle(cartridge.CGIPath, programs)
	}
	return nil
}

// audience is who may reach a route at all.
type audience bool

const (
	admitted audience = false // those with a token, and those who need none
	anyone   audience = true
)

// Handle adds a handler, by a pattern of http.ServeMux, behind the service's
// checks and limits. Call it before serving. Rights tells the handler what a
// request may do.
func (s *Service) Handle(pattern string, handler http.Handler) { s.handle(pattern, handler, admitted) }

// Rights returns what a request that came through a Service may do.
func Rights(r *http.Request) auth.Rights {
	if x, ok := r.Context().Value(httpx.Key{}).(*httpx.Exchange); ok {
		return x.Rights
	}
	return auth.Rights{}
}

func (s *Service) handle(pattern string, handler http.Handler, who audience) {
	counts := s.metrics.add(pattern)
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		v := w.(*response)
		v.route = counts
		if who == admitted {
			if err := s.identify(r, &v.exchange); err != nil {
				httpx.Fail(w, r, err)
				return
			}
		}
		handler.ServeHTTP(w, r)
	})
}

// unrouted tells a wrong method from a wrong path.
func (s *Service) unrouted(w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	for _, method := range []string{"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" && pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if allowed != nil {
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		return httpx.Errorf(http.StatusMethodNotAllowed, "this path takes %s", strings.Join(allowed, ", "))
	}
	if path, slashed := strings.CutSuffix(r.URL.EscapedPath(), "/"); slashed && path != "" {
		if r.URL.RawQuery != "" {
			path += "?" + r.URL.RawQuery
		}
		w.Header().Set("Location", httpx.BaseURL(r)+path)
		w.WriteHeader(http.StatusPermanentRedirect)
		return nil
	}
	return httpx.Errorf(http.StatusNotFound, "there is nothing at this path; see %s/api", httpx.BaseURL(r))
}

func (s *Service) health(w http.ResponseWriter, _ *http.Request) error {
	if s.live.Err() != nil {
		return httpx.Errorf(http.StatusServiceUnavailable, "the store cannot be read; the log has the reason")
	}
	httpx.Send(w, "text/plain; charset=utf-8", []byte("ok\n"))
	return nil
}
