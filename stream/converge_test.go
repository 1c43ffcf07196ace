package stream_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/stream"
	"cartouche/stream/conflict"
)

// network is sites that take random edits, and what was done to them.
type network struct {
	*rand.Rand
	t     *testing.T
	sites []*site
	// masters is how many of the first sites are; the others are copies of x < border.
	masters int
	// links are pairs of sites, the first of which connects.
	links [][2]*site
	// written has each value that went into n or s, and seen those that a later edit replaced knowingly.
	written, seen map[string]bool
	// added is what the edits have added to each feature's m.
	added map[int64]int64
	next  int
}

const border = 1e6

func newNetwork(t *testing.T, seed uint64) *network {
	w := &network{Rand: rand.New(rand.NewPCG(seed, 9)), t: t, written: map[string]bool{}, seen: map[string]bool{}, added: map[int64]int64{1: 1, 2: 2, 3: 3, 4: 4}, next: 100}
	w.sites, w.masters = []*site{newSite(t, "s0").filled(4)}, 1
	return w
}

// grow adds a site to a tree of masters, which makes hubs and chains, or a copy as a leaf.
func (w *network) grow(master bool) {
	from, to := w.sites[w.IntN(w.masters)], newSite(w.t, fmt.Sprint("s", len(w.sites)))
	from.feeds(to, stream.TwoWay, func(s *stream.Setup) {
		if len(w.sites) == 1 {
			s.Group.Methods = []conflict.Rule{{Layer: "t", Columns: []string{"m"}, Method: conflict.Additive}}
		}
		if !master {
			s.Group.Mode, s.Group.Subset.Where = stream.Updatable, map[string]string{"t": fmt.Sprintf("s_intersects(geometry, bbox(0, 0, %d, %[1]d))", int(border))}
		}
	})
	if w.sites, w.links = append(w.sites, to), append(w.links, [2]*site{to, from}); master {
		w.masters++
	}
}

// connect closes a ring, so that edits arrive by two paths.
func (w *network) connect() {
	a, b := w.sites[w.IntN(w.masters)], w.sites[w.IntN(w.masters)]
	if a != b && !slices.Contains(w.links, [2]*site{a, b}) && !slices.Contains(w.links, [2]*site{b, a}) {
		a.feeds(b, stream.TwoWay)
		w.links = append(w.links, [2]*site{b, a})
	}
}

func valuesOf(row lcr.Row) (values []string) {
	for _, column := range [...]int{1, 3, 4} {
		if row.Exists() {
			values = append(values, fmt.Sprint(column, "=", string(row.Batch.Columns[column].AppendText(nil, row.At))))
		}
	}
	return values
}

// edit changes a feature at a site whose clock is up to an hour wrong.
func (w *network) edit(s *site) {
	s.Check(s.Write(func(tx *layer.Tx) error {
		l, err := tx.Layer(s.ctx(), "t")
		var rows []lcr.Row
		if err == nil {
			err = l.Each(s.ctx(), func(features *sdo.Batch) error {
				for at := range features.Len() {
					rows = append(rows, lcr.Row{Batch: features, At: at})
				}
				return nil
			})
		}
		if err != nil {
			return err
		}
		w.next++
		fresh, r := rowsOf(w.next, 1), lcr.Record{Time: time.Now().Add(time.Duration(w.IntN(7200)-3600) * time.Second)}
		fresh.Columns[2] = sdo.Column{}
		fresh.Columns[2].AppendString(strconv.Itoa(w.next))
		if w.IntN(3) == 0 {
			fresh.Columns[3].Shapes.XY[0].X += border
		}
		choice := w.IntN(10)
		if len(rows) == 0 || choice == 0 {
			gids, err := tx.Insert(s.ctx(), "t", schemaOfT(), fresh)
			if err == nil {
				w.added[gids[0]] = int64(w.next)
				w.note(lcr.Row{}, lcr.Row{Batch: &sdo.Batch{Columns: append([]sdo.Column{{}}, fresh.Columns...)}})
			}
			return err
		}
		r.Old = rows[w.IntN(len(rows))]
		if r.GID = r.Old.Batch.Columns[0].Ints[r.Old.At]; choice > 1 {
			after := sdo.NewBatch(l.Schema.Fields)
			after.AppendRow(r.Old.Batch, r.Old.At)
			for _, column := range []int{1 + w.IntN(4), 1 + w.IntN(4)} {
				if column == 2 {
					after.Columns[2].Ints[0] += 3
					w.added[r.GID] += 3
				} else {
					after.Columns[column] = fresh.Columns[column-1]
				}
			}
			r.New = lcr.Last(after)
		}
		w.note(r.Old, r.New)
		return tx.Apply(s.ctx(), "t", []lcr.Record{r})
	}))
}

func (w *network) note(before, after lcr.Row) {
	old, fresh := valuesOf(before), valuesOf(after)
	for _, value := range old {
		w.seen[value] = w.seen[value] || !slices.Contains(fresh, value)
	}
	for _, value := range fresh {
		w.written[value] = w.written[value] || !slices.Contains(old, value)
	}
}

func (w *network) settle() {
	for round, moved := 0, true; moved; round++ {
		if moved = false; round > 20 {
			w.t.Fatal("the changes go round for ever")
		}
		for _, pair := range w.links {
			e := pair[0].sync(pair[1].name)
			moved = moved || e.Waiting || e.Sent.Records+e.Received.Records > 0
		}
	}
}

func (w *network) check() {
	first := w.sites[0]
	for _, s := range w.sites[1:w.masters] {
		s.equals(first, "t")
	}
	for _, s := range w.sites[w.masters:] {
		s.has("t", slices.DeleteFunc(first.lines("t"), func(line string) bool {
			x, _ := strconv.ParseFloat(strings.Fields(line[strings.Index(line, "(")+1:])[0], 64)
			return x > border
		})...)
	}
	first.Read(func(layers ...*layer.Layer) {
		first.Check(layers[0].Each(first.ctx(), func(features *sdo.Batch) error {
			for at, gid := range features.Columns[0].Ints {
				for _, value := range valuesOf(lcr.Row{Batch: features, At: at}) {
					delete(w.written, value)
				}
				if m := features.Columns[2].Ints[at]; m != w.added[gid] {
					w.t.Errorf("feature %d has the sum %d, want %d", gid, m, w.added[gid])
				}
			}
			return nil
		}))
	}, "t")
	for _, s := range w.sites {
		listed := map[string]bool{}
		for _, c := range s.conflicts() {
			key := fmt.Sprint(c.GID, c.Resolution)
			if listed[key] && c.Kind == conflict.Update {
				w.t.Errorf("%s lists %s twice", s.name, key)
			}
			listed[key] = true
			for i, value := range valuesOf(c.Lost) {
				if c.Columns == nil || slices.Contains(c.Columns, [...]string{"n", "s", "geometry"}[i]) {
					delete(w.written, value)
				}
			}
		}
	}
	for value, written := range w.written {
		if written && !w.seen[value] {
			w.t.Errorf("the value %s is not there, was not replaced by an edit that saw it, and is in no conflict", value)
		}
	}
}

// TestSitesConverge grows a random network while its sites take edits and sync in any order.
// CARTOUCHE_SOAK gives the number of seeds.
func TestSitesConverge(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("CARTOUCHE_SOAK"))
	for seed := range max(seeds, 8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newNetwork(t, uint64(seed))
			masters, copies := 2+w.IntN(3), w.IntN(3)
			w.grow(true)
			for range 70 {
				switch choice := w.IntN(20); {
				case choice < 2 && w.masters < masters:
					w.grow(true)
				case choice < 2 && len(w.sites) < masters+copies:
					w.grow(false)
				case choice == 2:
					w.connect()
				case choice < 8:
					pair := w.links[w.IntN(len(w.links))]
					pair[0].sync(pair[1].name)
				default:
					w.edit(w.sites[w.IntN(len(w.sites))])
				}
			}
			w.settle()
			w.check()
		})
	}
}
