//go:build linux

package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"cartouche/internal/storetest"
	"cartouche/internal/testenv"
)

// race runs two loads into one layer, with readers beside them. A state is the
// count of features with each tag.
func (s *site) race(mode []string, states ...string) (loads []outcome, last string) {
	const noLayer = ""
	read := func(query ...string) string {
		o := s.run(query...)
		state := strings.Join(strings.Fields(strings.TrimPrefix(o.stdout, "tag,count")), " ")
		if o.status != 0 && !o.says("no layer") && !o.says("no store") || !slices.Contains(states, state) || state == noLayer && o.status == 0 {
			s.Errorf("a reader beside %q saw %q: %v", mode, state, o)
		}
		return state
	}
	var readers sync.WaitGroup
	var done atomic.Bool
	for range 2 {
		readers.Go(func() {
			for !done.Load() && !s.Failed() {
				read("export", "t", "--group-by", "tag")
			}
		})
	}
	a, b := s.start(append([]string{"load", "a.csv", "--layer", "t"}, mode...)...), s.start(append([]string{"load", "b.csv", "--layer", "t"}, mode...)...)
	loads = []outcome{a.finish(), b.finish()}
	done.Store(true)
	readers.Wait()
	s.ok("verify")
	return loads, read("export", "t", "--group-by", "tag")
}

func TestTwoLoadsIntoOneLayer(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(s *site) {
		s.writeFeatures("a.csv", "a", 0, features)
		s.writeFeatures("b.csv", "b", 0, features)
		s.writeFeatures("old.csv", "old", 0, 10)
		a, b, old := fmt.Sprint("a,", features), fmt.Sprint("b,", features), "old,10"
		for round := range max(1, rounds(0)/5) {
			if round%2 == 0 { // they also race to make the store
				firstLoad.undo(s)
			} else {
				creation.undo(s)
			}
			loads, last := s.race(nil, "", a, b)
			winner := slices.Index([]string{a, b}, last)
			s.expect(loads[max(winner, 0)], 0)
			s.expect(loads[1-max(winner, 0)], 1, "--append", "--replace")

			reload(s)
			loads, last = s.race([]string{"--append"}, old, a+" "+old, b+" "+old, a+" "+b+" "+old)
			if last != a+" "+b+" "+old || loads[0].status+loads[1].status != 0 {
				s.Errorf("two appends left %s: %v", last, loads)
			}

			reload(s)
			if loads, last = s.race([]string{"--replace"}, old, a, b); last == old || loads[0].status+loads[1].status != 0 {
				s.Errorf("two replacements left %s: %v", last, loads)
			}
		}
	})
}

func TestAWriterSaysThatItWaits(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(s *site) {
		s.writeFeatures("old.csv", "old", 0, 10)
		reload(s)
		tx := testenv.Must(storetest.Open(s.T, s.db).Begin(s.Context()))
		defer tx.Close()
		testenv.Must(tx.Layer(s.Context(), "t"))
		patient, impatient := s.start("load", "old.csv", "--layer", "t", "--append"), s.start("drop", "t")
		testenv.Eventually(s, "both say that they wait", func() bool {
			return strings.Contains(patient.stderr.String(), "waiting for") && strings.Contains(impatient.stderr.String(), "waiting for")
		})
		s.expect(s.run("export", "t"), 0)
		s.check(impatient.Process.Signal(syscall.SIGINT))
		s.expect(impatient.finish(), 130, "interrupted")
		tx.Close()
		s.expect(patient.finish(), 0)
		if s.ok("export", "t", "--count") != "20\n" {
			s.Error("the load that waited is not there")
		}
	})
}
