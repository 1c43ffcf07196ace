package stream_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"cartouche/internal/testenv"
	"cartouche/layer/auth"
	"cartouche/link"
	"cartouche/stream"
	"cartouche/web"
)

func isServed(t *testing.T) bool { return strings.HasPrefix(t.Name(), "TestOverHTTP") }

// linkFor returns another site's way to the service of s. Each has a token of its own.
func (s *site) linkFor(other *site) link.Link {
	if s.service == nil {
		s.tokens = map[string]string{}
		for _, name := range strings.Fields("a b c field shop kiosk office s0 s1 s2 s3 s4 s5 s6 other sql go queued") {
			all := []string{"*"}
			s.tokens[name] = testenv.Must(auth.Issue(s.ctx(), s.Store.Store, auth.Token{Name: name,
				Rights: auth.Rights{Alter: all, Replicate: all, Relay: strings.Contains(s.T.Name(), "relaying")}}))
		}
		service := testenv.Must(web.New(s.ctx(), s.Store.Store, web.Options{NoBackground: true, MaxBody: 64 << 10, Log: slog.New(slog.DiscardHandler)}))
		server := httptest.NewUnstartedServer(service)
		server.EnableHTTP2 = strings.Contains(s.T.Name(), "HTTP2")
		if server.EnableHTTP2 {
			server.StartTLS()
			usual := http.DefaultTransport
			http.DefaultTransport = server.Client().Transport
			s.T.Cleanup(func() { http.DefaultTransport = usual })
		} else {
			server.Start()
		}
		s.T.Cleanup(func() { service.Close(); server.Close() })
		s.service = server
	}
	return testenv.Must(testenv.Must(link.Parse(s.service.URL)).WithSecret(s.tokens[other.name], false))
}

func (s *site) siteFor(other *site) stream.Site {
	if isServed(s.T) {
		return stream.Remote(s.linkFor(other))
	}
	return s.node
}

// TestOverHTTP runs the other tests with each source behind a service.
func TestOverHTTP(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"merge": TestEditsMergeAndLosersAreKept, "methods": TestMethods, "renamed": TestAnEditFindsItsRenamedColumn, "subsets": TestSubsets,
		"copy of a copy": TestACopyOfACopy, "read-only": TestAReadOnlyCopyUndoesEdits, "one-way": TestOneWayKeepsLocalChanges,
		"errors": TestTheErrorQueue, "cut": TestALargeTransactionComesInPiecesAndCountsWhole, "twin": TestACopiedFileIsRefused,
		"recopy": TestWhatHasNoRecordsIsReportedAndRecopied, "status": TestSuspendAndStatus, "numbers": TestSitesNeverShareANumber,
		"swapped": TestAnEditMeansTheColumnThatItSaw, "two changes": TestChangesAtTwoMastersCommuteOrStop, "replaced": TestAReplacementInACopyKeepsWhatItNeverHad,
		"restored": TestARestoredSiteKeepsItsNewEdits, "future": TestAnEditFromTheFutureGainsNothing,
		"columns":          TestAnEditOfSeveralColumnsArrivesWhole,
		"layers, relaying": TestChangesToLayersTravel, "meshes, relaying": TestSitesConverge, "servers": TestSeveralServersApplyEachChangeOnce,
		"upload": cutUpload, "upload by HTTP2": cutUpload, "errors by HTTP2": TestTheErrorQueue,
	} {
		if os.Getenv("CARTOUCHE_SOAK") != "" || !strings.HasPrefix(name, "meshes") { // which is slow
			t.Run(name, test)
		}
	}
}

// cutter is a site whose next upload is broken off after its first parcel.
type cutter struct {
	stream.Site
	cut func() error
}

func (c *cutter) Call(ctx context.Context, r stream.Request, in stream.Stream, out func(stream.Packet) error) (stream.Reply, error) {
	cut := c.cut
	if in == nil || cut == nil {
		return c.Site.Call(ctx, r, in, out)
	}
	c.cut = nil
	return c.Site.Call(ctx, r, func(each func(stream.Packet) error) error {
		return in(func(p stream.Packet) error {
			half := len(p.Records) / 2
			err := errors.Join(each(stream.Packet{Header: stream.Header{From: p.From}, Records: p.Records[:half]}), cut())
			p.Records = p.Records[half:]
			if err != nil {
				return err
			}
			return each(p)
		})
	}, out)
}

func cutUpload(t *testing.T) {
	a, b := newSite(t, "a").filled(5000), newSite(t, "b")
	remote := &cutter{Site: a.siteFor(b)}
	b.node = stream.Open(b.Store.Store, stream.Options{Dial: func(context.Context, link.Link) (stream.Site, error) { return remote, nil }})
	a.feeds(b, stream.TwoWay).SQL("update t set n = -1")
	for _, cut := range []func() error{func() error { return errCut }, func() error { a.service.CloseClientConnections(); return nil }} {
		remote.cut = cut
		// If the connection goes before the request has one, the request gets through.
		e, changed := b.trySync(), a.SQL("select count(*) from t where n = -1")[0][0]
		if e.Problem == "" && changed != "5000" || e.Problem != "" && changed != "0" {
			t.Fatalf("after %q, %s features have changed", e.Problem, changed)
		}
	}
	b.sync()
	a.equals(b, "t")
	if a.status().Replicas[0].Apply.Records != 5000 {
		t.Errorf("%+v", a.status().Replicas[0].Apply)
	}
}
