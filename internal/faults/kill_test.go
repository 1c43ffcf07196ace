//go:build linux

package faults

import (
	"hash/crc32"
	"math/rand/v2"
	"sort"
	"strings"
	"syscall"
	"testing"
)

// trial stops a command again and again, and counts the states that it leaves.
type trial struct {
	*site
	args []string
	// state checks all that must hold in any state, and undo leads back to the old one.
	state func() string
	undo  func()
	// readOnly says that the command leaves the store as it is.
	readOnly      bool
	before, after string
	old, new      int
}

// stop signals the command at a moment, and reports whether it left the new state.
func (t *trial) stop(moment int, signal syscall.Signal) bool {
	o, _ := t.trace(t.args, moment, signal)
	t.settle()
	if litter := t.litter(); signal != syscall.SIGKILL && len(litter) > 0 {
		t.Errorf("%v at moment %d left %v", signal, moment, litter)
	}
	state := t.state()
	changed := state == t.after
	switch {
	case !changed && state != t.before:
		t.Fatalf("%v at moment %d left %s,\nnot %s\nor %s", signal, moment, state, t.before, t.after)
	case signal == syscall.SIGKILL && o.status == -1:
	case changed && (o.status == 0 || o.status == 2 && o.says("the change was made")):
	case (!changed || t.readOnly) && o.status == 130 && o.says("interrupted"):
	default:
		t.Errorf("%v at moment %d left %s, and %v", signal, moment, state, o)
	}
	if !changed {
		t.old++
		return false
	}
	t.new++
	t.undo()
	return true
}

// run kills the command once in each of n equal parts of its work. The long form
// also finds the moment at which the change takes effect, and kills all around it.
func (t *trial) run(n int) {
	rng := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(t.Name()))), 9))
	t.before = t.state()
	whole, moments := t.trace(t.args, 0, 0)
	t.after = t.state()
	if whole.status != 0 || t.after == t.before {
		t.Fatal("left alone, it changed nothing: ", whole)
	}
	t.undo()
	within := func(part, parts int) int { return 1 + (part*moments+rng.IntN(moments))/parts }
	// Half of the interrupts come near the end, where they race with the commit.
	for part, parts := 0, max(1, n/5); part < parts; part++ {
		signal := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM}[rng.IntN(2)]
		t.stop([]int{moments - rng.IntN(min(moments, 16)), within(part, parts)}[rng.IntN(2)], signal)
	}
	t.Logf("of %d moments: SIGINT and SIGTERM left %d old and %d new", moments, t.old, t.new)
	t.old, t.new = 0, 0
	for part := range n {
		t.stop(within(part, n), syscall.SIGKILL)
	}
	turn := moments - rng.IntN(min(moments, 8))
	if isLong() {
		// A later run may have more steps than the first, as when a file has grown.
		turn = sort.Search(2*moments, func(moment int) bool { return t.stop(moment+1, syscall.SIGKILL) })
		for moment := max(1, turn-4); moment < turn+6; moment++ {
			t.stop(moment, syscall.SIGKILL)
		}
	} else {
		t.stop(turn, syscall.SIGKILL)
	}
	t.Logf("SIGKILL left %d old and %d new", t.old, t.new)
	if isLong() && min(t.old, t.new) == 0 {
		t.Error("the kills did not fall on both sides of the commit")
	}
	t.ok(t.args...)
	if t.state() != t.after || len(t.litter()) > 0 {
		t.Errorf("after the kills, the command left %s, and %v", t.state(), t.litter())
	}
}

func (k work) trial(w *witness) *trial {
	return &trial{site: w.site, args: k.args(), undo: func() { k.undo(w.site) }, state: func() string {
		if o := w.run("verify"); o.status != 0 && !(k.name == firstLoad.name && o.says("no store")) {
			w.Fatal(o, o.stdout)
		}
		return w.state()
	}}
}

func TestAKillLeavesTheOldStateOrTheNew(t *testing.T) {
	t.Parallel()
	works := []work{firstLoad, replacement, upsert, alteration, creation, addition, update}
	for _, k := range works[:min(len(works), rounds(4))] {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			onEachStore(t, func(s *site) { k.trial(k.prepare(s)).run(rounds(2)) })
		})
	}
}

func TestAKillLeavesAWholePackOrNone(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(s *site) {
		s.writeFeatures("old.csv", "old", 0, 3*features)
		reload(s)
		want := s.ok("export", "t")
		s.forgetPacks()
		(&trial{site: s, args: []string{"export", "t", "--where", "tag<>'' and n>=0", "--count"}, undo: s.forgetPacks, readOnly: true, state: func() string {
			s.ok("verify")
			if len(glob(s.cache, "*.pack")) == 0 {
				return "no pack"
			}
			if s.ok("export", "t") != want {
				s.Fatal("the pack gives another answer")
			}
			return "a pack"
		}}).run(rounds(3))
	})
}

func TestAKillLeavesAWholeFileOrTheOld(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"out.csv", "out.gpkg", "out.fgb", "out.gpkg.zip"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := embedded(t)
			s.writeFeatures("old.csv", "old", 0, features)
			reload(s)
			undo := func() { s.ok("export", "t", "--limit", "1", "-o", name) }
			undo()
			(&trial{site: s, args: []string{"export", "t", "-o", name}, undo: undo, readOnly: true,
				state: func() string { return s.ok("export", name, "--count") }}).run(max(2, rounds(0)/4))
		})
	}
}

// A Shapefile is several files, which no rename replaces at once.
func TestAKillNeverMixesTwoShapefiles(t *testing.T) {
	t.Parallel()
	s := embedded(t)
	s.write("old.csv", "tag,x,y", "old,1,1")
	s.write("new.csv", "tag,x,y", "new,2,2")
	write := func(from string) []string { return []string{"export", from, "-o", "out.shp"} }
	s.ok(write("old.csv")...)
	old := s.ok("export", "out.shp")
	_, moments := s.trace(write("new.csv"), 0, 0)
	whole := s.ok("export", "out.shp")
	for moment := moments; moment > 0 && moment > moments-rounds(14); moment -= 2 {
		s.ok(write("old.csv")...)
		s.trace(write("new.csv"), moment, syscall.SIGKILL)
		if o := s.run("export", "out.shp"); o.stdout != old && o.stdout != whole && !o.says("not found") {
			t.Errorf("a kill at moment %d left %s%v", moment, o.stdout, o)
		}
	}
}

// SQLite writes a transaction that outgrows its memory into the file before the commit.
func TestAKillInALargeLoad(t *testing.T) {
	t.Parallel()
	if !isLong() {
		t.Skip("CARTOUCHE_FAULTS is not set")
	}
	for _, k := range []work{firstLoad, replacement} {
		t.Run(k.name, func(t *testing.T) {
			s := embedded(t)
			w := k.prepare(s)
			s.writeFeatures("new.csv", strings.Repeat("wide", 2500), 0, features)
			k.trial(w).run(rounds(0) / 4)
		})
	}
}
