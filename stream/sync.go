package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cartouche/link"
)

// Choice picks replicas by the names of their group and their site. An empty name picks all.
type Choice struct{ Group, Site string }

func (n *Node) choose(ctx context.Context, which Choice) (*siteState, []*peer, error) {
	state, peers, err := n.readSite(ctx)
	if err != nil {
		return nil, nil, err
	}
	chosen := slices.DeleteFunc(slices.Clone(peers), func(p *peer) bool {
		return which.Group != "" && p.Group.Name != which.Group || which.Site != "" && p.Site.Name != which.Site
	})
	switch {
	case len(chosen) > 0 || which == Choice{}:
		return state, chosen, nil
	case len(peers) == 0:
		return nil, nil, n.errNoGroups()
	}
	return nil, nil, fmt.Errorf("there is no such replica here; there are: %s", listOf(peers))
}

func (n *Node) errNoGroups() error {
	return fmt.Errorf("%s replicates nothing: start with `cartouche replicate add` or `cartouche checkout`, "+
		"or name another store with --db", n.store.Location())
}

func listOf(peers []*peer) string {
	var names []string
	for _, p := range peers {
		names = append(names, "group "+p.Group.Name+" with "+p.Site.Name)
	}
	return strings.Join(names, ", ")
}

// chooseOne returns the only peer that a choice picks, with its region.
func (n *Node) chooseOne(ctx context.Context, which Choice) (*siteState, *peer, error) {
	_, peers, err := n.choose(ctx, which)
	switch {
	case err != nil:
		return nil, nil, err
	case len(peers) == 0:
		return nil, nil, n.errNoGroups()
	case len(peers) > 1:
		return nil, nil, fmt.Errorf("name a group, and with --site one of its sites: %s", listOf(peers))
	}
	return n.readReplica(ctx, peers[0].about(""))
}

func (n *Node) linkTo(ctx context.Context, p *peer) (link.Link, error) {
	if p.Link == "" {
		return link.Link{}, fmt.Errorf("this store has no link to %s: it is %[1]s that connects, so run the command there",
			p.Site.Name)
	}
	return link.Get(ctx, n.store, p.Link)
}

func (n *Node) connect(ctx context.Context, p *peer) (Site, error) {
	l, err := n.linkTo(ctx, p)
	if err != nil {
		return nil, err
	}
	return n.dial(ctx, l)
}

// reachable returns the chosen peers that this site has a link to, and an error if there is none.
func (n *Node) reachable(ctx context.Context, which Choice) (*siteState, []*peer, error) {
	state, peers, err := n.choose(ctx, which)
	if err != nil {
		return nil, nil, err
	} else if len(peers) == 0 {
		return nil, nil, n.errNoGroups()
	}
	first := peers[0]
	if peers = slices.DeleteFunc(peers, func(p *peer) bool { return p.Link == "" }); len(peers) == 0 {
		_, err = n.linkTo(ctx, first)
	}
	return state, peers, err
}

// Exchange is what one round with one site did.
type Exchange struct {
	Group string `json:"group"`
	Site  string `json:"site"`
	// Sent has the conflicts that were found there, and Received those that were found here.
	Sent      Counts `json:"sent"`
	Received  Counts `json:"received"`
	Suspended bool   `json:"suspended,omitempty"`
	// Waiting says that earlier changes have yet to come by way of another site.
	Waiting bool `json:"waiting,omitempty"`
	// Misdated counts the edits, of either site, that were dated more than MaxSkew ahead
	// of its clock. They count as made when it last exchanged changes.
	Misdated int64 `json:"misdated,omitempty"`
	// Recopied says why a read-only copy was made again, if it was.
	Recopied string `json:"recopied,omitempty"`
	// Problem says what went wrong, if anything did.
	Problem string `json:"problem,omitempty"`

	// here and there are how far each site's feed was read.
	here, there *Cursor
}

// Sync exchanges changes once with each chosen site that this one has a link to.
// Trouble with one site stops no other: it is in that site's Exchange.
func (n *Node) Sync(ctx context.Context, which Choice) ([]Exchange, error) {
	state, peers, err := n.reachable(ctx, which)
	if err != nil {
		return nil, err
	}
	exchanges := make([]Exchange, len(peers))
	round := func(i int) {
		site, err := n.connect(ctx, peers[i])
		e := Exchange{Group: peers[i].Group.Name, Site: peers[i].Site.Name}
		if err != nil {
			e.Problem = err.Error()
		} else {
			e = n.exchange(ctx, state.ID, peers[i], site)
			site.Close()
		}
		e.Sent.add(exchanges[i].Sent)
		e.Received.add(exchanges[i].Received)
		e.Misdated, e.Recopied = e.Misdated+exchanges[i].Misdated, cmp.Or(e.Recopied, exchanges[i].Recopied)
		exchanges[i] = e
	}
	last := 0 // that brought news, which those before it have yet to hear
	for i := range peers {
		round(i)
		if exchanges[i].Received.Records > 0 {
			last = i
		}
	}
	for i := range last {
		if exchanges[i].Problem == "" && peers[i].sends() {
			round(i)
		}
	}
	return exchanges, ctx.Err()
}

// exchange pushes and then pulls, so that a copy gets the answers to its edits.
func (n *Node) exchange(ctx context.Context, self string, p *peer, site Site) Exchange {
	e := Exchange{Group: p.Group.Name, Site: p.Site.Name}
	if _, now, err := n.readReplica(ctx, p.about("")); err == nil {
		p = now
	}
	e.Suspended = p.Suspended
	if e.Suspended {
		return e
	}
	here, there := p.about(""), Request{Group: p.Group.Name, Peer: self}
	var problems []string
	run := func(from, to Site, atFrom, atTo Request, place string) (Counts, *Cursor) {
		reply, err := transfer(ctx, from, to, atFrom, atTo)
		e.Misdated += reply.Misdated
		if reply.Spoilt != "" && err == nil && p.Group.Mode == ReadOnly {
			var outcome Outcome
			outcome, err = n.Recopy(ctx, Choice{p.Group.Name, p.Site.Name}, "")
			e.Recopied, reply.Counts.Records, reply.Failure = reply.Spoilt, outcome.Features, nil
		} else if reply.Spoilt != "" && err == nil {
			err = errSpoilt(reply.Spoilt, p.Group.Name)
		}
		if f := reply.Failure; f != nil && err == nil {
			err = fmt.Errorf(
				"a transaction cannot be applied %s, and later ones wait for it: %s; see `cartouche errors` %[1]s",
				place, f.Reason)
		}
		if err != nil && !slices.Contains(problems, err.Error()) {
			problems = append(problems, err.Error())
		}
		e.Suspended, e.Waiting = e.Suspended || reply.Suspended, e.Waiting || reply.Waiting
		return reply.Counts, reply.Cursor
	}
	if p.sends() {
		there.Applied = p.Applied
		e.Sent, e.here = run(n, site, here, there, "at "+p.Site.Name)
	}
	if p.receives() {
		e.Received, e.there = run(site, n, there, here, "here")
	}
	e.Problem = strings.Join(problems, "\n")
	if e.Problem != p.Trouble && ctx.Err() == nil {
		// it is only for Status
		_ = n.updatePeer(ctx, here, func(_ *siteTx, p *peer) error { p.Trouble = e.Problem; return nil })
	}
	return e
}

var errSuspended = errors.New("the group is suspended")

// transfer brings one site up to date with another. Each request names the other site.
// The reply's cursor is how far the source's feed was read.
func transfer(ctx context.Context, from, to Site, atFrom, atTo Request) (total Reply, err error) {
	for {
		at, err := to.Call(ctx, atTo.to(Position), nil, nil)
		total.Counts.add(at.Counts)
		if err != nil || at.Suspended || at.Failure != nil || at.Spoilt != "" {
			total.Suspended, total.Failure = at.Suspended, at.Failure
			if !at.Suspended {
				total.Spoilt = at.Spoilt
			}
			return total, err
		}
		var sent Reply
		atFrom.Cursor, atFrom.Until, atFrom.Now = at.Cursor, atTo.Until, at.Now
		changes := streamOf(ctx, from, atFrom.to(Send), &sent)
		got, err := to.Call(ctx, atTo.to(Receive), func(each func(Packet) error) error {
			if err := changes(each); err != nil || !sent.Suspended {
				return err
			}
			return errSuspended
		}, nil)
		total.Counts.add(got.Counts)
		total.Misdated = max(total.Misdated, sent.Misdated)
		total.Suspended = sent.Suspended || got.Suspended
		total.Waiting = got.Waiting
		total.Failure = got.Failure
		total.Cursor = sent.Cursor
		if total.Suspended {
			return total, nil
		}
		atFrom.Cursor = cmp.Or(got.Cursor, at.Cursor)
		if atFrom.Cursor != nil && (err == nil || got.Cursor != nil) {
			_, failure := from.Call(ctx, atFrom.to(Acknowledge), nil, nil)
			err = cmp.Or(err, failure)
		}
		if err != nil {
			// If another process has moved on meanwhile, the cursor was merely stale.
			if now, failure := to.Call(ctx, atTo.to(Position), nil, nil); failure != nil ||
				now.Cursor.same(atFrom.Cursor) || ctx.Err() != nil {
				return total, err
			}
		} else if got.Until == 0 && atTo.Until == 0 || got.Failure != nil || got.Waiting {
			return total, nil
		}
		atTo.Until = got.Until
	}
}
