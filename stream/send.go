package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/stream/conflict"
)

// sender turns this site's feed into what one peer is to get.
type sender struct {
	state *siteState
	peer  *peer
	// cursor follows the records one by one, and settled is it at the last whole transaction.
	cursor, settled *Cursor
	subset          *subsetFilter // nil if everything passes
	// ranked says that edits must tell what their site had seen.
	ranked bool
	// last is the SCN of the last record that was sent.
	last int64
	tags tagBuffer
	// refresh, unless nil, reads the site's state and the peer again. With stamp set it first stamps the local edits.
	refresh func(stamp bool) error
	// now is the time by the site's clock, if edits are to be checked against it.
	now time.Time
	// misdated counts the edits that went with a corrected time.
	misdated int64
	// altered says that a copy has changed a layer.
	altered bool
}

var errEnough = errors.New("no more is wanted")

func (n *Node) send(ctx context.Context, r Request, out func(Packet) error) (Reply, error) {
	state, p, err := n.readReplica(ctx, r)
	if err != nil || p.Suspended {
		return Reply{Suspended: err == nil}, err
	}
	if !p.sends() {
		return Reply{}, fmt.Errorf("%s sends nothing to %s in group %s", state.Name, p.Site.Name, p.Group.Name)
	}
	var now time.Time
	if p.Group.Mode.bothWays() {
		now, err = n.now(ctx)
	}
	if err == nil && !now.IsZero() && !r.Now.IsZero() {
		err = checkSkew(state, p, now, r.Now)
	}
	if err != nil {
		return Reply{}, err
	}
	readers, err := n.store.Readers(ctx)
	if err != nil {
		return Reply{}, err
	}
	layers := append(p.layers(readers), layer.Traces)
	from, err := n.recognise(ctx, state, p, layers, r.Cursor)
	if err != nil {
		return Reply{}, err
	}
	s := newSender(ctx, state, p, from)
	s.now = now
	s.refresh = func(stamp bool) (err error) {
		if stamp {
			err = n.update(ctx, func(tx *siteTx) error { return tx.stampAside(ctx) })
		}
		if err == nil {
			s.state, s.peer, err = n.readReplica(ctx, r)
		}
		return err
	}
	err = s.run(ctx, n.store, layers, r.Until, out)
	if err == nil && s.altered { // which may have spoilt the copy
		err = s.refresh(true)
	}
	return Reply{Cursor: s.settled, Misdated: s.misdated}, err
}

func newSender(ctx context.Context, state *siteState, p *peer, from *Cursor) *sender {
	s := &sender{state: state, peer: p, cursor: from.clone(), settled: from}
	s.cursor.First = false
	if p.Source && !p.Group.Subset.IsWhole() {
		s.subset = newSubsetFilter(ctx, &p.Group.Subset, s.cursor.Naming)
	}
	s.ranked = p.Group.Mode == TwoWay && slices.ContainsFunc(state.Methods, func(r conflict.Rule) bool {
		return r.Method == conflict.Priority
	})
	return s
}

// recognise returns the cursor to go on from, if the peer's is one that this
// store gave out, and no earlier than the last that the peer has owned to.
func (n *Node) recognise(ctx context.Context, state *siteState, p *peer, layers []string, c *Cursor) (*Cursor, error) {
	switch stale := c == nil || c.Epoch != p.Epoch; {
	case stale && p.Sent.First:
		return p.Sent, nil
	case !stale && c.SCN < p.Sent.SCN && !p.Group.Mode.bothWays():
		return c, nil // it has nothing to lose, and the log may go back that far
	case stale || c.SCN < p.Sent.SCN:
		return nil, forked(p.Site.Name, state.Name, p)
	}
	replay, err := Cursor{History: p.Sent.History}, error(nil)
	if c.SCN > p.Sent.SCN {
		var head int64
		head, err = n.store.Changes(ctx, p.Sent.SCN, layers, func(page layer.Page) error {
			for i := range page.Records {
				if page.Records[i].SCN > c.SCN {
					return errEnough
				}
				replay.hash(&page.Records[i])
			}
			return nil
		})
		if err == nil && head < c.SCN {
			return nil, forked(state.Name, p.Site.Name, p)
		}
	}
	if err != nil && err != errEnough {
		return nil, err
	} else if replay.History != c.History {
		return nil, forked(state.Name, p.Site.Name, p)
	}
	return c, nil
}

func forked(site, other string, p *peer) error {
	command := "cartouche replicate recopy " + p.Group.Name
	if p.Group.Mode == TwoWay {
		command += " --from " + other
	}
	return fmt.Errorf("%s is not as %s last knew it: it was restored from a backup, or its file was copied and both were used. "+
		"Run `%s`, which hands in the edits that wait and copies the layers again", site, other, command)
}

// gapError means that a layer has changed in a way that has no records.
type gapError struct{ error }

func (s *sender) gap(what string) error {
	return gapError{fmt.Errorf("%s at %s, so %s is out of step. Copy the layers again with `cartouche replicate recopy %s`",
		what, s.state.Name, s.peer.Site.Name, s.peer.Group.Name)}
}

func (s *sender) run(ctx context.Context, store *layer.Store, layers []string, until int64, out func(Packet) error) error {
	known := slices.Clone(layers)
	_, err := store.Changes(ctx, s.cursor.SCN, layers, func(page layer.Page) (stop error) {
		if until > 0 && page.Through >= until {
			page.Through, stop = until, errEnough
		}
		if s.refresh != nil && !s.now.IsZero() && slices.ContainsFunc(page.Records, s.isFromFuture) {
			if err := s.refresh(true); err != nil {
				return err
			}
		}
		for i := range page.Records {
			if r := &page.Records[i]; until == 0 || r.SCN <= until {
				if gap := s.gapAt(r, &known); gap != nil {
					page.Through, stop = r.SCN-1, gap
					break
				}
			}
		}
		whole := sort.Search(len(page.Records), func(i int) bool { return page.Records[i].SCN > page.Through })
		if page.Through > s.settled.SCN {
			if err := s.sendRecords(page.Records[:whole], page.Through, out); err != nil {
				return err
			}
		}
		if stop != nil || whole == len(page.Records) {
			return stop
		}
		return s.sendRecords(page.Records[whole:], 0, out)
	})
	switch {
	case err == errEnough:
		return nil
	case errors.Is(err, layer.ErrTrimmed):
		return s.gap("changes that were still to be sent have left the log")
	case errors.Is(err, layer.ErrAhead):
		return forked(s.state.Name, s.peer.Site.Name, s.peer)
	}
	return err
}

func (s *sender) isFromFuture(r lcr.Record) bool {
	if r.Time.Sub(s.now) <= MaxSkew || classify(&r).kind != local {
		return false
	}
	_, corrected := s.state.dateOf(&r)
	return !corrected
}

func (s *sender) isOwnCopy(r *lcr.Record) bool {
	epoch, copied := strings.CutPrefix(r.Origin, copyPrefix)
	return copied && epoch == s.peer.Epoch
}

// gapAt returns why the peer cannot follow past a record. It adds new names to the layers.
func (s *sender) gapAt(r *lcr.Record, layers *[]string) error {
	switch {
	case r.Operation.OnFeature() || s.isOwnCopy(r):
	case r.Operation == lcr.Rename && !covers(*layers, r.From):
		return s.gap(fmt.Sprintf("layer %s, which was not in the group, became %s", r.From, r.Layer))
	case r.Operation == lcr.Rename:
		*layers = append(*layers, r.Layer)
	case r.Operation == lcr.Bulk:
		return s.gap(fmt.Sprintf("layer %s was changed with its triggers off, or rewritten,", r.Layer))
	case strings.HasPrefix(r.Origin, copyPrefix) && s.peer.Group.Mode == TwoWay:
		return s.gap(fmt.Sprintf("layer %s was copied anew", r.Layer))
	}
	return nil
}

// knowledge returns what this site knew of the peer's changes to layers, at the next
// record. It is nil if the peer gets rows, and not edits.
func (s *sender) knowledge(scn int64) *Knowledge {
	switch {
	case s.peer.Group.Mode == TwoWay:
		return &Knowledge{Clocks: s.cursor.Clocks.clone()}
	case s.peer.isCopy():
		return &Knowledge{SCN: s.peer.appliedAt(scn)}
	}
	return nil
}

// sendRecords sends records, which end a transaction unless through is 0. A packet ends
// where this site learnt of a change to a layer that the peer does not get from it.
func (s *sender) sendRecords(records []lcr.Record, through int64, out func(Packet) error) error {
	p := Packet{Header: Header{From: s.settled}, Records: records[:0:len(records)]}
	cut := func() error {
		part := p
		part.Records = slices.Clip(p.Records)
		p.Records, p.Knew, p.Replaced = p.Records[len(p.Records):], nil, nil
		if len(part.Records) == 0 && part.Replaced == nil {
			return nil
		}
		return out(part)
	}
	s.tags = nil
	isCopy := s.peer.isCopy()
	for i := range records {
		r := &records[i]
		s.cursor.hash(r)
		if isCopy && p.Knew != nil && p.Knew.SCN != s.peer.appliedAt(r.SCN) {
			if err := cut(); err != nil {
				return err
			}
		}
		if p.Knew == nil {
			p.Knew = s.knowledge(r.SCN)
		}
		onLayer := !r.Operation.OnFeature() || r.IsTrace() && r.GID == 0
		if isCopy && !r.Operation.OnFeature() {
			if err := s.noteLayerChange(r, &p); err != nil {
				return err
			}
		}
		wanted, err := s.convert(r)
		if err == nil && !wanted && onLayer && p.Knew != nil && (isCopy || r.IsTrace()) {
			err = cut()
		}
		if err != nil {
			return err
		} else if !wanted {
			continue
		}
		s.cursor.Records++
		if r.SCN != s.last {
			s.last, s.cursor.Transactions = r.SCN, s.cursor.Transactions+1
		}
		p.Records = append(p.Records, *r)
	}
	if s.subset != nil {
		s.subset.forget()
	}
	if through > 0 {
		s.cursor.SCN = through
		s.settled = s.cursor.clone()
		p.Through = s.settled
		if p.Knew == nil {
			p.Knew = s.knowledge(through)
		}
	} else if len(p.Records) == 0 {
		return nil
	}
	return out(p)
}

// noteLayerChange deals with one in a copy's feed, which its master does not get.
func (s *sender) noteLayerChange(r *lcr.Record, p *Packet) error {
	if classify(r).kind != local {
		if s.refresh == nil {
			return nil
		}
		return s.refresh(false) // it may have been applied just now
	}
	s.altered = true
	if r.Operation == lcr.Replace {
		p.Replaced = &Replacement{Layer: r.Layer, SCN: r.SCN}
	}
	return nil
}

// acknowledge lets the log go, as far as the peer has applied it.
func (n *Node) acknowledge(ctx context.Context, r Request) error {
	_, p, err := n.readReplica(ctx, r)
	isNew := func(p *peer) bool { return p.Sent != nil && r.Cursor.Epoch == p.Epoch && r.Cursor.SCN > p.Sent.SCN }
	if err != nil || !isNew(p) && p.Confirmed && time.Since(p.Contact) < heartbeat {
		return err
	}
	return n.updatePeer(ctx, r, func(tx *siteTx, p *peer) error {
		p.Contact = time.Now()
		if r.Cursor.Epoch == p.Epoch {
			p.Confirmed, p.Unfinished = true, nil
		}
		if !isNew(p) {
			return nil
		}
		// A site that only sends must stamp too, or it would keep its log for ever. It does
		// so in short runs, and does not add a long one to a catch-up unless that is overdue.
		due := 5 * time.Second
		if r.Cursor.Records-p.Sent.Records > 20_000 {
			due = 10 * time.Minute
		}
		p.Sent = r.Cursor
		p.Earlier = slices.DeleteFunc(p.Earlier, func(e earlier) bool { return e.Through <= p.Sent.SCN })
		if time.Since(tx.Stamped) > due {
			if err := tx.stampAside(ctx); err != nil {
				return err
			}
		}
		return tx.Advance(ctx, p.reader(), r.Cursor.SCN)
	})
}
