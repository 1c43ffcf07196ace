package stream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/stream/conflict"
)

// MaxSkew is how far apart the clocks of two sites that exchange edits may be, and
// how far ahead of its site's clock an edit may be dated.
const MaxSkew = 15 * time.Minute

// clock is a layer's hybrid clock. It follows from the feed alone, so every reader
// of a site gives a local edit the same dot.
type clock struct {
	Now int64 `json:"now"`
	// Seen has the time of each site's last edit.
	Seen map[int64]int64 `json:"seen"`
}

type clocks map[string]*clock

func (c clocks) of(layer string) *clock {
	if c[layer] == nil || c[layer].Seen == nil {
		c[layer] = &clock{Seen: map[int64]int64{}}
	}
	return c[layer]
}

func (c clocks) clone() clocks {
	twin := clocks{}
	for name, k := range c {
		twin.raise(name, k)
	}
	return twin
}

// raise puts a layer's clock forward to another.
func (c clocks) raise(layer string, to *clock) {
	if k := c.of(layer); to != nil {
		k.Now = max(k.Now, to.Now)
		raise(k.Seen, to.Seen)
	}
}

// clocksOf returns a copy of the clocks of some layers.
func (state *siteState) clocksOf(layers []string) clocks {
	chosen := state.Clocks.clone()
	maps.DeleteFunc(chosen, func(name string, _ *clock) bool { return !covers(layers, name) })
	return chosen
}

// has reports whether a layer's clock has seen an edit.
func (c clocks) has(layer string, dot conflict.Dot) bool {
	return c[layer] != nil && c[layer].Seen[dot.Site] >= dot.Time
}

// see takes note of a change to a layer.
func (c clocks) see(r *lcr.Record, dot conflict.Dot) {
	if r.Operation == lcr.Rename {
		c.raise(r.Layer, c[r.From])
	}
	raise(c.of(r.Layer).Seen, map[int64]int64{dot.Site: dot.Time})
}

func raise(seen, to map[int64]int64) {
	for site, time := range to {
		seen[site] = max(seen[site], time)
	}
}

// lags reports whether one site has yet to see something that another has.
func lags(seen, other map[int64]int64) bool {
	for site, time := range other {
		if seen[site] < time {
			return true
		}
	}
	return false
}

// tick classifies the next record of a site's feed, and gives a local edit its dot:
// the time of its commit, or just past everything that the site had seen by then.
func (c clocks) tick(r *lcr.Record, state *siteState) tag {
	t := classify(r)
	if r.Operation == lcr.Rename {
		c.raise(r.Layer, c[r.From])
	}
	k := c.of(r.Layer)
	if t.kind == local {
		at, _ := state.dateOf(r)
		t.Dot, t.via = conflict.Dot{Time: max(at, k.Now+1), Site: state.Number}, state.Number
	}
	k.Now = max(k.Now, t.Time, t.now)
	if t.kind.isEdit() {
		k.Seen[t.Site] = max(k.Seen[t.Site], t.Time)
	}
	return t
}

// misdating is a run of transactions with local edits that were dated in the
// future. It is in the site's state so that all readers of the feed correct them alike.
type misdating struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// An edit that is dated after Beyond counts as made At. Both are in microseconds.
	Beyond int64 `json:"beyond"`
	At     int64 `json:"at"`
}

// dateOf returns when a local edit counts as made, and whether that is a correction.
func (state *siteState) dateOf(r *lcr.Record) (int64, bool) {
	at := r.Time.UnixMicro()
	for _, m := range state.Misdated {
		if m.First <= r.SCN && r.SCN <= m.Last && at > m.Beyond {
			return m.At, true
		}
	}
	return at, false
}

// checkDate has a local edit from the future count as made when the site last
// stamped its edits: the earliest that it can have been, so it gains nothing.
func (tx *siteTx) checkDate(ctx context.Context, r *lcr.Record, stamped time.Time) error {
	now, err := tx.now(ctx)
	if err != nil || r.Time.Sub(now) <= MaxSkew {
		return err
	}
	beyond := now.Add(MaxSkew).UnixMicro()
	if last := len(tx.Misdated) - 1; last >= 0 && tx.Misdated[last].Beyond == beyond {
		tx.Misdated[last].Last = r.SCN
		return nil
	}
	peers, err := readPeers(ctx, tx.Conn())
	tx.Misdated = slices.DeleteFunc(tx.Misdated, func(m misdating) bool {
		return !slices.ContainsFunc(peers, func(p *peer) bool { return p.Sent != nil && p.Sent.SCN < m.Last })
	})
	at := min(stamped.UnixMicro(), now.UnixMicro())
	tx.Misdated = append(tx.Misdated, misdating{First: r.SCN, Last: r.SCN, Beyond: beyond, At: at})
	return err
}

// timeAt reads the clock that dates a store's edits, which on PostgreSQL is the server's.
func (n *Node) timeAt(ctx context.Context, conn driver.Tx) (time.Time, error) {
	micros, err := driver.Value[int64](ctx, conn, "select "+n.store.Database().Dialect().Now())
	if err != nil {
		return time.Time{}, err
	}
	return time.UnixMicro(micros), nil
}

func (n *Node) now(ctx context.Context) (now time.Time, err error) {
	err = n.store.Read(ctx, func(conn driver.Tx) error {
		now, err = n.timeAt(ctx, conn)
		return err
	})
	return now, err
}

// now reads the store's clock, once in a transaction.
func (tx *siteTx) now(ctx context.Context) (_ time.Time, err error) {
	if tx.began.IsZero() {
		tx.began, err = tx.node.timeAt(ctx, tx.Conn())
	}
	return tx.began, err
}

// checkSkew refuses to exchange edits with a site whose clock is far from this one's.
func checkSkew(state *siteState, p *peer, ours, theirs time.Time) error {
	ahead, behind, skew := state.Name, p.Site.Name, ours.Sub(theirs)
	if skew < 0 {
		ahead, behind, skew = behind, ahead, skew.Abs()
	}
	if skew <= MaxSkew {
		return nil
	}
	return fmt.Errorf(
		"the clock of %s is %s ahead of that of %s, and they may differ by %s: set the wrong one right, and sync again",
		ahead, spellSpan(skew), behind, spellSpan(MaxSkew))
}

// checkDot refuses an edit from the future, unless the layer's clock is there already.
// It allows for one that is as far ahead of its site as that is of this one.
func (rc *receiver) checkDot(name string, c change) error {
	ahead := c.tag.Time - max(rc.began.UnixMicro(), rc.Clocks.of(name).Now)
	if ahead <= 2*MaxSkew.Microseconds() {
		return nil
	}
	return rc.needsRecopy("an edit of %s to layer %s is dated %s, so its clock was wrong",
		c.Origin, name, time.UnixMicro(c.tag.Time).UTC().Format(time.DateTime))
}

func spellSpan(d time.Duration) string {
	switch {
	case d > 48*time.Hour:
		return fmt.Sprintf("%.0f days", d.Hours()/24)
	case d > 2*time.Hour:
		return fmt.Sprintf("%.0f hours", d.Hours())
	}
	return fmt.Sprintf("%.0f minutes", d.Minutes())
}
