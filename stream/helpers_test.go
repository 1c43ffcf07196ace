package stream_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
	"cartouche/link"
	"cartouche/sdo"
	"cartouche/stream"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// site is a store under test. Its layer t has the integers n and m, the text s and a point.
type site struct {
	*storetest.Store
	node *stream.Node
	name string
	// service is its own, once it has one.
	service *httptest.Server
	tokens  map[string]string
}

func siteAt(t *testing.T, name, location string) *site {
	testenv.NeedFeed(t, location)
	s := &site{Store: storetest.Open(t, location), name: name}
	s.node = stream.Open(s.Store.Store, stream.Options{Store: layer.Options{Cache: s.Cache}})
	return s
}

func newSite(t *testing.T, name string) *site {
	return siteAt(t, name, filepath.Join(t.TempDir(), name+".db"))
}

func schemaOfT() sdo.Schema {
	return sdo.Schema{Fields: []sdo.Field{{Name: "n", Type: sdo.Integer}, {Name: "m", Type: sdo.Integer}, {Name: "s"}, {Name: "geometry", Type: sdo.Shape}}}
}

// rowsOf makes features whose n, m, x and y are all the same number.
func rowsOf(first, count int) *sdo.Batch {
	rows := sdo.NewBatch(schemaOfT().Fields)
	for i := first; i < first+count; i++ {
		point := sdo.NewPoint(float64(i), float64(i))
		rows.Columns[0].AppendInt(int64(i))
		rows.Columns[1].AppendInt(int64(i))
		rows.Columns[2].AppendNull()
		rows.Columns[3].Shapes.Append(&point)
	}
	return rows
}

// filled loads features 1 to n.
func (s *site) filled(n int) *site {
	s.Check(s.TryLoad("t", layer.Replace, schemaOfT(), rowsOf(1, n)))
	return s
}

func (s *site) ctx() context.Context { return s.T.Context() }

// setup is for the group g of layer t, from s to another site.
func (s *site) setup(to *site, mode stream.Mode, adjust ...func(*stream.Setup)) stream.Setup {
	setup := stream.Setup{Group: stream.Group{Name: "g", Mode: mode, Layers: []string{"t"}}, Link: testenv.Must(link.Parse(s.Location)),
		Pull: true, SourceName: s.name, Name: to.name}
	if isServed(s.T) {
		setup.Link = s.linkFor(to)
	}
	for _, change := range adjust {
		change(&setup)
	}
	return setup
}

// feeds sets that group up. It is the destination that connects.
func (s *site) feeds(to *site, mode stream.Mode, adjust ...func(*stream.Setup)) *site {
	s.T.Helper()
	_, err := to.node.Add(s.ctx(), s.setup(to, mode, adjust...))
	s.Check(err)
	return to
}

func everything(s *stream.Setup) { s.Group.Layers = []string{layer.EveryLayer} }
func replacing(s *stream.Setup)  { s.Replace = true }

func (s *site) trySync(with ...string) (total stream.Exchange) {
	s.T.Helper()
	exchanges, err := s.node.Sync(s.ctx(), stream.Choice{Site: strings.Join(with, "")})
	s.Check(err)
	for _, e := range exchanges {
		total.Problem += e.Problem
		total.Sent.Records += e.Sent.Records
		total.Received.Records += e.Received.Records
		total.Waiting, total.Suspended = total.Waiting || e.Waiting, total.Suspended || e.Suspended
	}
	return total
}

func (s *site) sync(with ...string) stream.Exchange {
	s.T.Helper()
	e := s.trySync(with...)
	if e.Problem != "" {
		s.T.Fatalf("%s: %s", s.name, e.Problem)
	}
	return e
}

// fails checks that a sync has a problem.
func (s *site) fails(text string) {
	s.T.Helper()
	if e := s.trySync(); !strings.Contains(e.Problem, text) {
		s.T.Fatalf("%s: the problem is %q, want %q", s.name, e.Problem, text)
	}
}

func (s *site) lines(name string) []string {
	s.T.Helper()
	lines, _ := s.Features(name)
	return lines
}

func (s *site) has(name string, want ...string) {
	s.T.Helper()
	if got := s.lines(name); !slices.Equal(got, want) {
		s.T.Errorf("%s has in %s\n%s\nwant\n%s", s.name, name, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (s *site) equals(o *site, names ...string) {
	s.T.Helper()
	for _, name := range names {
		s.has(name, o.lines(name)...)
	}
}

func (s *site) conflicts() (all []stream.Conflict) {
	s.Check(s.node.Conflicts(s.ctx(), "", func(c stream.Conflict) error { all = append(all, c); return nil }))
	return all
}

// lost checks the conflicts, each as "gid kind site: what lost".
func (s *site) lost(want ...string) {
	s.T.Helper()
	var got []string
	for _, c := range s.conflicts() {
		lost, _ := c.Summary()
		got = append(got, fmt.Sprintf("%d %s %s: %s", c.GID, c.Kind, c.LostSite, lost))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		s.T.Errorf("%s has the conflicts %q, want %q", s.name, got, want)
	}
}

func (s *site) status() stream.Status { return testenv.Must(s.node.Status(s.ctx(), stream.Choice{})) }

func (s *site) insert(n int) (gid int64) {
	s.T.Helper()
	s.Check(s.Write(func(tx *layer.Tx) error {
		gids, err := tx.Insert(s.ctx(), "t", schemaOfT(), rowsOf(n, 1))
		gid = append(gids, 0)[0]
		return err
	}))
	return gid
}

func refused(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("the error is %v, want one with %q", err, text)
	}
}

// backUp copies an embedded store's file, and returns the copy's path.
func (s *site) backUp() string {
	path := filepath.Join(s.T.TempDir(), "backup.db")
	s.SQL("vacuum into '" + path + "'")
	return path
}

// restore puts a backup in the place of an embedded store's file.
func (s *site) restore(backup string) {
	s.Close()
	for _, suffix := range [...]string{"-wal", "-shm"} {
		s.Check(os.RemoveAll(s.Location + suffix))
	}
	s.Check(os.Rename(backup, s.Location))
	*s = *siteAt(s.T, s.name, s.Location)
}
