//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cartouche/internal/testenv"

	"golang.org/x/sys/unix"
)

// disk is a folder that can be left with little room.
type disk struct {
	folder string
	// run runs a command with about so many bytes of room.
	run func(s *site, room int, args ...string) outcome
	// real says that only the folder fills up.
	real bool
}

// onEachDisk runs a test under a limit on the size of files, which takes no
// privilege, and in the long form on a small file system too.
func onEachDisk(t *testing.T, test func(t *testing.T, d disk)) {
	t.Parallel()
	t.Run("limit", func(t *testing.T) {
		limiter := testenv.Tool(t, "prlimit")
		test(t, disk{folder: t.TempDir(), run: func(s *site, room int, args ...string) outcome {
			p := s.command(args...)
			p.Path, p.Args = limiter, append([]string{limiter, fmt.Sprint("--fsize=", room)}, p.Args...)
			return p.finish()
		}})
	})
	if isLong() {
		t.Run("tmpfs", func(t *testing.T) { test(t, mount(t)) })
	}
}

func mount(t *testing.T) disk {
	folder := t.TempDir()
	if err := unix.Mount("tmpfs", folder, "tmpfs", 0, "size=32m"); err != nil {
		t.Skip("cannot mount a small file system: ", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(folder, unix.MNT_DETACH) })
	return disk{folder, func(s *site, room int, args ...string) outcome {
		var stat unix.Statfs_t
		ballast := testenv.Must(os.Create(filepath.Join(folder, "ballast")))
		defer os.Remove(ballast.Name())
		defer ballast.Close()
		defer ballast.Truncate(0) // another test's fork may have it open
		s.check(unix.Statfs(folder, &stat))
		s.check(unix.Fallocate(int(ballast.Fd()), 0, 0, int64(stat.Bavail)*int64(stat.Bsize)-int64(room)))
		return s.run(args...)
	}, true}
}

// rooms returns sizes from nothing up, the small ones more often.
func rooms(most, quick int) []int {
	rng, sizes := rand.New(rand.NewPCG(5, 5)), []int{0}
	for part, n := 0, max(quick, rounds(0)/5); part < n; part++ {
		share := (float64(part) + rng.Float64()) / float64(n)
		sizes = append(sizes, int(share*share*float64(most)))
	}
	return sizes
}

func (o outcome) saysFull() bool {
	return o.status == 1 && (o.says("free some space") || o.says("set TMPDIR")) && !o.says(".cartouche-")
}

func TestAFullDiskUnderTheStore(t *testing.T) {
	works := []work{replacement, update, firstLoad, addition}
	for _, k := range works[:min(len(works), rounds(2))] {
		t.Run(k.name, func(t *testing.T) {
			onEachDisk(t, func(t *testing.T, d disk) {
				w := k.prepare(newSite(t, filepath.Join(d.folder, "test.db")))
				before, after := k.states(w, w.site)
				failures := 0
				for _, room := range rooms(1<<20, 2) {
					o := d.run(w.site, room, k.args()...)
					if before != absent {
						if count := d.run(w.site, room, "export", "t", "--count"); count.status != 0 {
							t.Errorf("with %d bytes, a reader fails: %v", room, count)
						}
					}
					w.expect(w.run("verify"), 0)
					if state := w.state(); state == after && o.status == 0 {
						k.undo(w.site)
					} else {
						failures++
						if state != before || !o.saysFull() || len(w.litter()) > 0 {
							t.Fatalf("with %d bytes: %v\nleft %s and %v", room, o, state, w.litter())
						}
					}
				}
				t.Logf("%d failures", failures)
				if failures == 0 {
					t.Error("the disk never filled")
				}
			})
		})
	}
}

func TestAFullCacheCostsTimeOnly(t *testing.T) {
	onEachDisk(t, func(t *testing.T, d disk) {
		s := newSite(t, testenv.Postgres(t)) // which no limit on the command touches
		s.writeFeatures("old.csv", "old", 0, features)
		reload(s)
		query := []string{"join", "t", "t", "--fields", "left.n,right.n"}
		want := s.ok(query...)
		s.cache = filepath.Join(d.folder, "cache")
		for _, room := range rooms(100<<10, 1) {
			s.expect(d.run(s, room, "load", "old.csv", "--layer", "t", "--replace"), 0)
			if o := d.run(s, room, query...); o.stdout != want || len(s.litter()) > 0 {
				t.Errorf("with %d bytes: %v left %v", room, o, s.litter())
			}
			s.ok("verify")
		}
	})
}

func TestAFullTemporaryFolder(t *testing.T) {
	onEachDisk(t, func(t *testing.T, d disk) {
		s := embedded(t)
		s.writeFeatures("old.csv", "old", 0, features)
		s.ok("export", "old.csv", "-o", "old.gpkg.gz")
		s.temporary = filepath.Join(d.folder, "tmp")
		s.expect(s.run("export", "old.gpkg.gz"), 1, s.temporary, "set TMPDIR")
		s.check(os.Mkdir(s.temporary, 0o700))
		commands := []string{"export old.gpkg.gz", "export old.csv --format fgb", "export old.csv --format gpkg", "export old.csv --format shapefile --where n%5>0"}
		if d.real {
			commands = append(commands, "load old.csv --replace")
		}
		for _, command := range commands {
			if o := d.run(s, 4096, strings.Fields(command)...); !o.saysFull() || !o.says("TMPDIR") || len(s.litter()) > 0 {
				t.Errorf("%v left %v", o, s.litter())
			}
		}
	})
}

func TestAFullDiskUnderAnOutput(t *testing.T) {
	onEachDisk(t, func(t *testing.T, d disk) {
		s := embedded(t)
		s.work = d.folder
		s.writeFeatures("old.csv", "old", 0, features)
		for _, extension := range strings.Fields("csv geojson gpkg shp fgb parquet kml xlsx svg png csv.gz zip") {
			name := "out." + extension
			write := []string{"export", "old.csv", "--source-crs", "EPSG:4326", "--where", "n%5>0", "-o", name}
			s.ok(append(write, "--limit", "1")...)
			old := s.read(name)
			if o := d.run(s, 1000, write...); !o.saysFull() || s.read(name) != old || len(s.litter()) > 0 {
				t.Errorf("%v left %v", o, s.litter())
			}
		}
	})
}

func TestAReportThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	s := embedded(t)
	s.writeFeatures("old.csv", "old", 0, 10)
	s.write("bad.csv", "n,tag,wkt", "1,a,POINT (1 1)", "2,b,POINT (", "3,c,POINT (3 3)")
	reload(s)
	toFull := func(args ...string) outcome {
		p, full := s.command(args...), testenv.Must(os.OpenFile("/dev/full", os.O_WRONLY, 0))
		defer full.Close()
		p.Stdout = full
		return p.finish()
	}
	s.expect(toFull("export", "t"), 1, "free some space")
	s.expect(toFull("add", "t", "--wkt", "POINT (0 0)"), 2, "the change was made")
	// A rejected record that cannot be kept stops the load.
	for _, flag := range []string{"--bad", "--log"} {
		s.expect(s.run("load", "bad.csv", "--layer", "t", "--append", flag, "/dev/full"), 1, "free some space")
	}
	if count := s.ok("export", "t", "--count"); count != "11\n" {
		t.Errorf("the layer has %s features", count)
	}
}
