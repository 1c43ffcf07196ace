//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cartouche/internal/testenv"
)

// damage returns a pack harmed in the nth way. Its sections come first, then
// their tables with the checksums, and last the footer.
func damage(rng *rand.Rand, n int, pack, other []byte) (harmed []byte, how string) {
	harmed, at := slices.Clone(pack), rng.IntN(len(pack))
	switch n % 9 {
	case 1:
		at = len(pack) - 1 - rng.IntN(1600)
	case 2:
		return harmed[:at], fmt.Sprint("cut at ", at)
	case 3:
		return other, "swapped"
	case 4:
		clear(harmed[at:min(len(pack), at+4096)])
		return harmed, fmt.Sprint("zeroed from ", at)
	case 5:
		at = len(pack) - 1 - rng.IntN(16)
	case 6:
		at = rng.IntN(64)
	case 7:
		copy(harmed[:at], other)
		return harmed, fmt.Sprint("another's up to ", at)
	case 8:
		return make([]byte, len(pack)*rng.IntN(2)), "blank"
	}
	harmed[at] ^= 1 << rng.IntN(8)
	return harmed, fmt.Sprintf("flipped at %d of %d", at, len(pack))
}

// twoPacks loads layers t and u, which differ in values only, and returns their packs' paths.
func (s *site) twoPacks() []string {
	s.writeFeatures("t.csv", "a", 0, 2500)
	s.writeFeatures("u.csv", "bbb", 0, 2500)
	s.ok("load", "t.csv", "u.csv", "--crs", "EPSG:3857")
	s.sql("update t set n = -n where sdo_gid in (7, 2000)") // so that edits lie over the pack
	return glob(s.cache, "*.pack")
}

func TestADamagedPackNeverChangesAnAnswer(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(s *site) {
		paths, rng := s.twoPacks(), rand.New(rand.NewPCG(6, uint64(len(s.Name()))))
		packs := [][]byte{testenv.Must(os.ReadFile(paths[0])), testenv.Must(os.ReadFile(paths[1]))}
		queries := []string{"export t", "join t u --fields left.n,right.n,right.tag", "window t --bbox 10,3,70,22", "nearest t --from u -k 2 --where left.n%50=0",
			"join t u --summarize count,sum:n", "export t --group-by tag --summarize sum:n", "window u --in t --in-where n<300 --clip --format geojson",
			"join t u --within 1m --count", "export u --sort -n --format svg", "check t --json", "describe t --json"}
		want := map[string]string{}
		for n := range 3 * rounds(3) {
			query := queries[(n+n/9)%len(queries)]
			if want[query] == "" {
				s.forgetPacks()
				want[query] = s.ok(strings.Fields(query)...)
			}
			var hows []string
			for i, path := range paths {
				harmed, how := damage(rng, n, packs[i], packs[1-i])
				s.check(os.WriteFile(path, harmed, 0o600))
				hows = append(hows, how)
			}
			if o := s.run(strings.Fields(query)...); o.status != 0 || o.stdout != want[query] {
				s.Errorf("with packs %q the answer differs: %v", hows, o)
			}
		}
	})
}

func TestTheServiceSurvivesDamagedPacks(t *testing.T) {
	t.Parallel()
	s := embedded(t)
	paths, rng := s.twoPacks(), rand.New(rand.NewPCG(7, 7))
	packs := [][]byte{testenv.Must(os.ReadFile(paths[0])), testenv.Must(os.ReadFile(paths[1]))}
	harm := func(n int) (hows []string) {
		time.Sleep(20 * time.Millisecond) // the time of a file has ticks of up to 10 ms
		for i, path := range paths {
			harmed, how := damage(rng, n, packs[i], packs[1-i])
			s.check(os.WriteFile(path, harmed, 0o600))
			hows = append(hows, how)
		}
		return hows
	}
	stamp := regexp.MustCompile(`"timeStamp":"[^"]*"`)
	answers := func(v service) (all string) {
		for _, path := range []string{"/collections/t/items", "/tiles/u/18/131072/131071.mvt", "/join/t/u?format=csv&fields=left.n,right.n", "/nearest/u?point=5,5&k=40"} {
			status, body := v.get(path)
			all += fmt.Sprintln(status, stamp.ReplaceAllString(body, ""))
		}
		return all
	}
	v := s.serve()
	want := answers(v)
	for n := range rounds(3) {
		if hows := harm(n + 1); answers(v) != want {
			t.Errorf("with packs %q under a running service the answers differ", hows)
		}
		v.stop()
		hows := harm(n)
		if v = s.serve(); answers(v) != want {
			t.Errorf("with packs %q the answers differ", hows)
		}
	}
	v.stop()
	if strings.Count("\n"+want, "\n200 ") != 4 {
		t.Errorf("the answers are %.300s", want)
	}
}
