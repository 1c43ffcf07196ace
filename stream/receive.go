package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
)

func (n *Node) position(ctx context.Context, r Request) (Reply, error) {
	state, p, err := n.readReplica(ctx, r)
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{Cursor: p.Applied, Suspended: p.Suspended, Failure: p.Failure, Spoilt: state.spoilt(p)}
	if p.Group.Mode.bothWays() {
		reply.Now, err = n.now(ctx)
	}
	if p.Group.Mode != ReadOnly || p.Source || p.Suspended {
		return reply, err
	}
	// Local edits are undone even if the master has nothing to say.
	moved, _, err := n.unstamped(ctx, p.Group.Layers)
	if err != nil || !moved {
		return reply, err
	}
	err = n.updatePeer(ctx, r, func(tx *siteTx, p *peer) error {
		err := tx.stamp(ctx)
		reply.Counts.Conflicts, reply.Spoilt = tx.conflicts, tx.spoilt(p)
		p.Counts.add(reply.Counts)
		return err
	})
	return reply, err
}

// receiver applies one peer's changes, in a transaction for each run of packets
// that ends with a whole transaction of theirs.
type receiver struct {
	*siteTx
	peer *peer
	// layers are those that the peer may change.
	layers []string
	subset *subsetFilter
	// by, unless nil, is the token's holder who sends the changes.
	by *tokenCall
	// knowledge is what the peer knew at the record in hand, if it sends edits and says so.
	knowledge *Knowledge
	// handing is set if the edits are this site's own stranded ones, and not the peer's.
	handing *stranded
	// reloads are by layer.
	reloads map[string]*reload
	// altered says that the records have a change to a layer.
	altered bool
	// held says that the layers are frozen, and their versions up to date.
	held bool
	// first and last are the SCNs of the records so far, and sample the first of them.
	first, last int64
	sample      []lcr.Record
	// counted is the SCN of the last transaction in counts.
	counted int64
	counts  Counts
	tags    tagBuffer
}

// errOvertaken means that another process has applied the same changes.
var errOvertaken = errors.New("overtaken")

func (n *Node) receive(ctx context.Context, r Request, in Stream) (reply Reply, err error) {
	started := time.Now()
	var rc *receiver
	var fault error // as opposed to the stream's own
	defer func() {
		if rc != nil {
			rc.Close()
		}
	}()
	err = in(func(packet Packet) (err error) {
		if r.Applied != nil && len(packet.Records) > 0 {
			if err := n.checkPast(ctx, r); err != nil {
				return err
			}
			r.Applied = nil
		}
		if rc == nil {
			if rc, err = n.newReceiver(ctx, r, packet.From, &reply); err != nil {
				return err
			}
		}
		if fault = rc.take(ctx, packet); fault != nil || packet.Through == nil {
			return fault
		}
		fault = rc.endReloads(ctx)
		if fault != nil {
			return fault
		}
		if packet.Knew != nil {
			rc.peer.Heard = packet.Knew.SCN
		} else if rc.peer.Sent != nil {
			rc.peer.Heard = rc.peer.Sent.SCN
		}
		rc.counts.Conflicts = rc.conflicts
		rc.peer.Counts.add(rc.counts)
		rc.peer.Applied, rc.peer.Contact = packet.Through, time.Now()
		if len(packet.Records) > 0 {
			rc.peer.Delay = max(0, time.Since(packet.Records[len(packet.Records)-1].Time))
		}
		if err := rc.save(ctx, rc.peer); err != nil {
			return err
		}
		if fault = rc.commit(ctx); fault == nil {
			reply.Counts.add(rc.counts)
			reply.Cursor, rc = packet.Through, nil
		}
		return fault
	})
	switch {
	case errors.Is(err, errOvertaken):
		return reply, nil
	case fault != nil && ctx.Err() == nil && isApplyError(fault) && rc.first > 0:
		rc.Close()
		if rc.first < rc.last {
			reply.Until = rc.first + (rc.last-rc.first)/2
			return reply, nil
		}
		reply.Failure, err = n.fail(ctx, r, rc, fault)
		return reply, err
	case err == nil && rc != nil:
		return reply, errors.New("the changes ended in the middle of a transaction")
	case err != nil || r.Until > 0:
		return reply, err
	}
	if _, p, err := n.readReplica(ctx, r); err != nil || time.Since(p.Drained) < heartbeat {
		return reply, err
	}
	return reply, n.updatePeer(ctx, r, func(_ *siteTx, p *peer) error {
		p.Drained, p.Contact = started, time.Now()
		return nil
	})
}

// checkPast refuses edits that build on changes which this site, having been restored, no longer has.
func (n *Node) checkPast(ctx context.Context, r Request) error {
	state, p, err := n.readReplica(ctx, r)
	if err != nil || !p.sendsEdits() || r.Applied.Epoch != p.Epoch || r.Applied.SCN <= p.Sent.SCN {
		return err
	}
	readers, err := n.store.Readers(ctx)
	if err != nil {
		return err
	}
	_, err = n.recognise(ctx, state, p, append(p.layers(readers), layer.Traces), r.Applied)
	return err
}

func (n *Node) newReceiver(ctx context.Context, r Request, from *Cursor, reply *Reply) (_ *receiver, err error) {
	readers, err := n.store.Readers(ctx)
	if err != nil {
		return nil, err
	}
	tx, err := n.begin(ctx, false)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			tx.Close()
		}
	}()
	p, err := n.readPeer(ctx, tx.Conn(), r)
	if err != nil {
		return nil, err
	}
	if from == nil || !p.receives() {
		return nil, fmt.Errorf("%s takes no such changes from %s in group %s", tx.Name, p.Site.Name, p.Group.Name)
	}
	opening := p.Applied == nil || p.Applied.Epoch != p.Epoch
	reply.Suspended, reply.Failure = p.Suspended, p.Failure
	switch {
	case p.Suspended || p.Failure != nil:
		return nil, errOvertaken
	case p.Outdated:
		return nil,
			fmt.Errorf("%s was copied anew with other columns, so %s is out of step. "+
				"Run `cartouche replicate recopy %s --from %[1]s`",
				tx.Name, p.Site.Name, p.Group.Name)
	case from.same(p.Applied):
	case from.Epoch != p.Epoch:
		return nil, fmt.Errorf("a new copy between %s and %s was cut short: finish it with `cartouche replicate recopy %s`",
			tx.Name, p.Site.Name, p.Group.Name)
	case !opening:
		return nil, errOvertaken
	case !from.First:
		return nil, forked(tx.Name, p.Site.Name, p)
	case p.Group.Mode == TwoWay:
		// Between two sites that both had the layers, the changes before this cursor
		// come by the old way, and must come first.
		for name, k := range from.Clocks {
			reply.Waiting = k != nil && covers(p.layers(readers), name) && tx.awaits(name, k.Seen)
			if reply.Waiting {
				return nil, errOvertaken
			}
		}
	}
	return &receiver{siteTx: tx, peer: p, by: r.by, layers: p.layers(readers), reloads: map[string]*reload{}}, nil
}

func (tx *siteTx) awaits(name string, seen map[int64]int64) bool {
	for site, time := range seen {
		if site != tx.Number && tx.track(current(tx.Former, name)).Seen[site] < time {
			return true
		}
	}
	return false
}

// merges reports whether the peer sends edits, and not rows.
func (rc *receiver) merges() bool { return rc.peer.sendsEdits() || rc.handing != nil }

// servesCopy reports whether the edits are those of a copy of this site.
func (rc *receiver) servesCopy() bool { return rc.peer.Source && rc.peer.Group.Mode == Updatable }

// isAnswer reports whether a change is what a master made of this site's own edit.
func (rc *receiver) isAnswer(c change) bool { return c.Dot.Time != 0 && !rc.merges() }

// sampleSize is how many of a failed transaction's records go to the error queue.
const sampleSize = 1000

func (rc *receiver) take(ctx context.Context, packet Packet) error {
	rc.learn(packet.Knew)
	if len(packet.Records) > 0 {
		if err := rc.takeRecords(ctx, packet); err != nil {
			return err
		}
	}
	if packet.Replaced != nil {
		name, _ := rc.layerMeant(packet.Replaced.Layer)
		rc.noteReplacement(name, packet.Replaced.SCN)
	}
	return nil
}

// learn adds to what the peer knew.
func (rc *receiver) learn(k *Knowledge) {
	if k == nil || !rc.merges() {
		return
	}
	if rc.knowledge == nil {
		rc.knowledge = &Knowledge{Clocks: clocks{}}
	}
	rc.knowledge.SCN = k.SCN
	for name, clock := range k.Clocks {
		rc.knowledge.Clocks.raise(name, clock)
	}
}

// hold freezes the layers, and brings their versions and the history up to date.
func (rc *receiver) hold(ctx context.Context) error {
	rc.held = true
	if rc.peer.Group.Mode == OneWay {
		return nil
	}
	if err := rc.stamp(ctx); err != nil {
		return err
	}
	if reason := rc.spoilt(rc.peer); reason != "" {
		return errSpoilt(reason, rc.peer.Group.Name)
	}
	if own, err := rc.Reader(ctx, rc.peer.reader()); err == nil { // a layer may have been renamed just now
		rc.layers = union(rc.layers, own.Layers)
	}
	if rc.peer.Source && !rc.peer.Group.Subset.IsWhole() {
		rc.subset = rc.presentFilter(ctx, rc.peer)
	}
	if !rc.merges() {
		return nil
	}
	_, err := rc.now(ctx)
	return err
}

func (rc *receiver) takeRecords(ctx context.Context, packet Packet) error {
	records := packet.Records
	if rc.first == 0 {
		rc.first = records[0].SCN
	}
	rc.last = records[len(records)-1].SCN
	if rc.sample == nil {
		rc.sample = records[:min(len(records), sampleSize)]
	}
	if err := packet.validate(rc.peer.Dropped); err != nil {
		return err
	}
	if !rc.held {
		if err := rc.hold(ctx); err != nil {
			return err
		}
	}
	var pending runs
	var fresh []lcr.Record
	for i := range records {
		if !records[i].Operation.OnFeature() {
			rc.altered = true
			if err := pending.flush(ctx, rc.features); err != nil {
				return err
			}
		}
		c, name, err := rc.readChange(&records[i])
		if err != nil {
			return err
		}
		if name != "" && rc.peer.Group.Delivery != (Delivery{}) && c.SCN != rc.peer.Dropped && !c.IsTrace() &&
			!rc.isAnswer(c) {
			fresh = append(fresh, *c.Record)
		}
		switch {
		case name == "" || !rc.peer.Group.Delivery.applies():
		case !c.Operation.OnFeature():
			err = rc.alter(ctx, name, c, records[i+1:])
		case c.dropped != nil:
			err = rc.withoutLayer(name, []change{c})
		default:
			pending.add(name, c)
		}
		if err != nil {
			return err
		}
		if rc.knowledge != nil && !c.Operation.OnFeature() {
			rc.knowledge.Clocks.see(c.Record, c.Dot)
		}
	}
	if err := pending.flush(ctx, rc.features); err != nil {
		return err
	}
	return rc.deliver(ctx, rc.peer.Group.Delivery, fresh)
}

// readChange reads a record's tag, and returns the name of its layer here. That is
// empty if the record has come before, by another way.
func (rc *receiver) readChange(r *lcr.Record) (c change, name string, err error) {
	c, name = change{Record: r}, r.Layer
	if r.Operation == lcr.Rename {
		name = r.From
	}
	mode, known := rc.peer.Group.Mode, covers(rc.layers, name)
	name, c.dropped = rc.layerMeant(name)
	if mode != OneWay && r.Operation != lcr.Create && c.dropped == nil {
		name = current(rc.Former, name)
	}
	switch {
	case !known && !covers(rc.layers, name) || rc.servesCopy() && !r.Operation.OnFeature():
		if r.SCN == rc.peer.Dropped {
			return c, "", nil
		}
		return c, "", applyError{fmt.Errorf("group %s does not let %s change layer %s",
			rc.peer.Group.Name, rc.peer.Site.Name, r.Layer)}
	case r.Operation == lcr.Rename && !slices.Contains(rc.layers, layer.EveryLayer):
		rc.layers, rc.peer.Group.Layers = append(rc.layers, r.Layer), union(rc.peer.Group.Layers, []string{r.Layer})
	}
	if rc.by != nil && name != r.Layer {
		if err := rc.by.mayUse(name, true); err != nil {
			return c, "", err
		}
	}
	var tagged bool
	c.tag, tagged = readTag(r.Tag)
	if rc.merges() {
		if !tagged || c.kind != relayed || r.IsTrace() || strings.HasPrefix(r.Origin, copyPrefix) {
			return c, "", lcr.ErrDamaged
		}
		seen := rc.track(name).Seen
		if c.tag.Time <= seen[c.Site] {
			return c, "", nil
		}
		if err := rc.checkDot(name, c); err != nil {
			return c, "", err
		}
		seen[c.Site] = c.tag.Time
		if rc.Names[c.Site] == "" {
			rc.Names[c.Site] = r.Origin
		}
	}
	if !rc.isAnswer(c) {
		rc.counts.Records++
		if r.SCN != rc.counted {
			rc.counted, rc.counts.Transactions = r.SCN, rc.counts.Transactions+1
		}
	}
	return c, name, nil
}

// columnMapFor returns the way to show the peer's rows in the schema of a layer, to which
// it has missed some alterations.
func (rc *receiver) columnMapFor(name string, missed []*alteration, from, to *sdo.Schema) *columnMap {
	ours := map[string]string{} // by the peer's names
	for _, field := range to.Fields {
		theirs := nameBefore(missed, field)
		if theirs != "" && rc.subset != nil {
			theirs = rc.subset.outwardAs(name, field.Name, theirs)
		}
		if theirs != "" && (rc.handing == nil || !slices.Contains(rc.handing.changed, theirs)) {
			ours[theirs] = field.Name
		}
	}
	return newColumnMap(from, to, func(column string) string {
		if ours[column] != "" || len(missed) > 0 || rc.handing != nil || rc.peer.Group.Mode == OneWay {
			return ours[column]
		}
		// The rename may be older than the history, or the peer may not say what it knew.
		if now := current(rc.track(name).Former, column); from.Index(now) < 0 {
			return ours[now]
		}
		return ""
	})
}
