package control

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
	"cartouche/layer"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// site is a store and a working folder.
type site struct {
	*storetest.Store
	notices []string
}

func newSite(t *testing.T, store *storetest.Store) *site {
	t.Chdir(t.TempDir())
	return &site{Store: store}
}

func embedded(t *testing.T) *site {
	return newSite(t, storetest.Open(t, filepath.Join(t.TempDir(), "test.db")))
}

func onEachStore(t *testing.T, test func(s *site)) {
	storetest.Each(t, func(t *testing.T, store *storetest.Store) { test(newSite(t, store)) })
}

func (s *site) write(path, text string) {
	s.T.Helper()
	s.Check(os.WriteFile(path, []byte(text), 0o666))
}

func (s *site) read(path string) string {
	s.T.Helper()
	text, err := os.ReadFile(path)
	s.Check(err)
	return string(text)
}

// try runs a control file, as job.ctl.
func (s *site) try(text string, job Job) (Result, error) {
	s.write("job.ctl", text)
	s.notices, job.Control = nil, "job"
	job.Notices = func(notice error) { s.notices = append(s.notices, notice.Error()) }
	return Load(s.T.Context(), s.Store.Store, job)
}

// load runs a control file with arguments as sqlldr takes them.
func (s *site) load(text string, args ...string) Result {
	s.T.Helper()
	parameters, err := ParseArguments(args)
	s.Check(err)
	result, err := s.try(text, Job{Parameters: parameters})
	s.Check(err)
	return result
}

func (s *site) fails(text, want string) {
	s.T.Helper()
	if _, err := s.try(text, Job{}); err == nil || !strings.Contains(err.Error(), want) {
		s.T.Errorf("got the error %v, want %q", err, want)
	}
}

// has compares a layer's features, with their gids, to lines joined by "; ".
func (s *site) has(name, want string) {
	s.T.Helper()
	lines, _ := s.Features(name)
	same(s.T, strings.Join(lines, "; "), want)
}

// layout spells a layer's attributes and coordinate system.
func (s *site) layout(name string) (text string) {
	s.Read(func(layers ...*layer.Layer) {
		for _, f := range layers[0].Schema.Fields[1:] {
			text += f.Name + ":" + f.Type.String() + " "
		}
		text += layers[0].Schema.CRS
	}, name)
	return strings.TrimSpace(text)
}

func (s *site) noticed(want string) {
	s.T.Helper()
	contains(s.T, strings.Join(s.notices, "\n"), want)
}

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}

func counts(r Result) [3]int64 { return [3]int64{r.Loaded, r.Rejected, r.Discarded} }

// inline makes a control file of what follows INTO TABLE, and its data.
func inline(table, data string) string {
	return "LOAD DATA INFILE * INTO TABLE " + table + "\nBEGINDATA\n" + data
}

// example is a control file that loads the table t from job.dat.
type example struct {
	name string
	// head stands between LOAD DATA and INTO TABLE t, and tail after them.
	head, tail, data string
	// want has each record's row without its gid. Then come parts of the reasons
	// for any rejections, after " ! ".
	want string
}

func runExamples(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			s := embedded(t)
			s.write("job.dat", e.data)
			result := s.load("LOAD DATA " + e.head + " INTO TABLE t " + e.tail)
			lines, _ := s.Features("t")
			for i := range lines {
				_, lines[i], _ = strings.Cut(lines[i], "|")
			}
			want := strings.Split(e.want, " ! ")
			same(t, strings.Join(lines, "; "), want[0])
			if int(result.Rejected) != len(want)-1 {
				t.Fatalf("rejected %d: %v", result.Rejected, result.Rejects)
			}
			for i, reject := range result.Rejects {
				contains(t, reject.String(), want[i+1])
			}
		})
	}
}
