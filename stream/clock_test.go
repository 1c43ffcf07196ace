package stream_test

import (
	"context"
	"testing"
	"time"

	"cartouche/internal/testenv"
	"cartouche/link"
	"cartouche/stream"
)

// early runs SQL on an embedded store as a client whose clock is a year ahead.
func (s *site) early(sql string) {
	s.SQL(sql + "; update cartouche_changes set changed_at = strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '+1 year') where scn is null")
}

// latestHolds checks that the later of two edits wins, whichever site makes it.
func latestHolds(a, b *site) {
	a.T.Helper()
	for _, order := range [][2]*site{{a, b}, {b, a}} {
		order[0].later("update t set n = n + 1; update t set n = n + 1; update t set s = 'earlier' where sdo_gid = 2")
		order[1].later("update t set s = 'later " + order[1].name + "' where sdo_gid = 2")
		b.sync()
		if got := a.SQL("select s from t where sdo_gid = 2")[0][0]; got != "later "+order[1].name {
			a.T.Errorf("the %s edit won", got)
		}
	}
}

func TestAnEditFromTheFutureGainsNothing(t *testing.T) {
	for _, mode := range []stream.Mode{stream.TwoWay, stream.Updatable} {
		for _, atSource := range []bool{false, true} {
			a := newSite(t, "a").filled(2)
			b := a.feeds(newSite(t, "b"), mode)
			fast, right := b, a
			if atSource {
				fast, right = a, b
			}
			fast.early("update t set m = 5, s = 'fast' where sdo_gid = 1")
			right.later("update t set s = 'right' where sdo_gid = 1")
			if e := testenv.Must(b.node.Sync(t.Context(), stream.Choice{}))[0]; e.Misdated != 1 || e.Problem != "" {
				t.Errorf("%+v", e)
			}
			a.has("t", "1|1|5|right|POINT (1 1)", "2|2|2|∅|POINT (2 2)")
			latestHolds(a, b)
		}
	}
}

// skewed is a site whose clock seems to be ahead.
type skewed struct {
	stream.Site
	by *time.Duration
}

func (s skewed) Call(ctx context.Context, r stream.Request, in stream.Stream, out func(stream.Packet) error) (stream.Reply, error) {
	r.Now = r.Now.Add(-*s.by)
	reply, err := s.Site.Call(ctx, r, in, out)
	reply.Now = reply.Now.Add(*s.by)
	return reply, err
}

func TestSitesWhoseClocksDifferExchangeNothing(t *testing.T) {
	a, b, by := newSite(t, "a").filled(1), newSite(t, "b"), new(time.Duration)
	b.node = stream.Open(b.Store.Store, stream.Options{Dial: func(context.Context, link.Link) (stream.Site, error) { return skewed{a.node, by}, nil }})
	a.feeds(b, stream.TwoWay).SQL("update t set n = 5")
	a.SQL("update t set m = 6")
	*by = 72 * time.Hour
	b.fails("the clock of a is 3 days ahead of that of b, and they may differ by 15 minutes")
	a.has("t", "1|1|6|∅|POINT (1 1)")
	b.has("t", "1|5|1|∅|POINT (1 1)")
	*by = -10 * time.Minute
	b.sync()
	b.has("t", "1|5|6|∅|POINT (1 1)")
}

func TestADotFromTheFutureIsRefusedAndRedated(t *testing.T) {
	a, b := newSite(t, "a").filled(2), newSite(t, "b")
	a.feeds(b, stream.Updatable)
	// The copy's layer clock has run ahead, as after an exchange between two wrong clocks.
	b.SQL(`update cartouche_replicas set state = json_set(state, iif(group_name = '', '$.clocks.t', '$.sent.clocks.t'),
		json_object('seen', json('{}'), 'now', strftime('%s', 'now', '+1 year') * 1000000))`)
	b.SQL("update t set m = 5 where sdo_gid = 1")
	b.fails("so its clock was wrong")
	b.recopy("a")
	a.has("t", "1|1|5|∅|POINT (1 1)", "2|2|2|∅|POINT (2 2)")
	latestHolds(a, b)
}
