package stream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
	"cartouche/stream/conflict"
)

// packetReader lets a stream be read one packet at a time.
type packetReader struct {
	Packet
	next func() (Packet, bool)
	stop func()
	// err is why there is no packet. It is io.EOF at the end.
	err error
}

func readPackets(in Stream) *packetReader {
	packets := new(packetReader)
	packets.next, packets.stop = iter.Pull(func(yield func(Packet) bool) {
		packets.err = cmp.Or(in(func(p Packet) error {
			if !yield(p) {
				return errEnough
			}
			return nil
		}), io.EOF)
	})
	packets.advance()
	return packets
}

func (packets *packetReader) advance() { packets.Packet, _ = packets.next() }

// has reports whether the packet is of records with an operation.
func (packets *packetReader) has(operation lcr.Operation) bool {
	return len(packets.Records) > 0 && packets.Records[0].Operation == operation
}

func (packets *packetReader) failure() error {
	if packets.err == nil || packets.err == io.EOF {
		return errors.New("the copy was cut short")
	}
	return packets.err
}

func (n *Node) accept(ctx context.Context, r Request, in Stream) (reply Reply, err error) {
	terms, packets := r.Terms, readPackets(in.validated)
	defer packets.stop()
	grant := packets.Grant
	if grant == nil || grant.Cursor == nil {
		return reply, packets.failure()
	}
	profile, err := n.profile(ctx, terms)
	if err == nil {
		err = cmp.Or(terms.Group.check(), terms.checkDestination(profile))
	}
	if err != nil {
		return reply, err
	}
	tx, err := n.begin(ctx, true)
	if err != nil {
		return reply, err
	}
	defer tx.Close()
	p := &peer{Peer: Peer{Group: terms.Group, Site: grant.Source, Address: terms.Source.Address},
		Epoch: grant.Cursor.Epoch, Confirmed: true, Contact: time.Now()}
	if err := r.by.admit(ctx, tx, terms, p, grant); err != nil {
		return reply, err
	}
	former := tx.Number
	edits, err := tx.retire(ctx, terms, grant, p, r.Cursor)
	if err != nil {
		return reply, err
	}
	if err := tx.adoptGrant(ctx, terms, grant, p); err != nil {
		return reply, err
	}
	// Replication's own readers have no use for a record of each feature.
	readers := map[string][]string{stampReader: nil, p.reader(): nil}
	for name := range readers {
		reader, err := tx.Reader(ctx, name)
		readers[name] = reader.Layers
		if errors.Is(err, layer.ErrNoReader) {
			delete(readers, name)
		} else if err = cmp.Or(err, tx.Refollow(ctx, name)); err != nil {
			return reply, err
		}
	}
	if err := tx.SetOrigin(ctx, copyPrefix+p.Epoch); err != nil {
		return reply, err
	}
	for packets.advance(); packets.has(lcr.Create) && covers(p.Group.Layers, packets.Records[0].Layer) && terms.copies(); {
		name := packets.Records[0].Layer
		if err := tx.prepareCopy(ctx, r.by, p, &packets.Records[0]); err != nil {
			return reply, err
		}
		if err = tx.loadLayer(ctx, terms, packets, &reply.Counts); err == nil && grant.Used[name] > 0 {
			err = tx.SkipGIDs(ctx, name, grant.Used[name])
		}
		if err != nil {
			return reply, err
		}
	}
	if !packets.End {
		return reply, packets.failure()
	}
	for name, layers := range readers {
		if err := tx.Refollow(ctx, name, layers...); err != nil {
			return reply, err
		}
	}
	if err := tx.install(ctx, p, r.via); err != nil {
		return reply, err
	}
	if err := tx.SetOrigin(ctx, ""); err != nil {
		return reply, err
	}
	reply.HandedIn, err = tx.handIn(ctx, p, edits, grant, former)
	if err != nil {
		return reply, err
	}
	reply.Cursor, reply.Counts.Conflicts = grant.Cursor, tx.conflicts
	return reply, tx.commit(ctx)
}

// retire ends an earlier set-up of the group, and returns the edits that it leaves
// stranded. The cursor is how far the source has applied them.
func (tx *siteTx) retire(
	ctx context.Context, terms *Proposal, grant *Grant, p *peer, applied *Cursor,
) (edits map[string]*stranded, err error) {
	old, err := tx.node.readPeer(ctx, tx.Conn(), Request{Group: p.Group.Name, Peer: cmp.Or(terms.Supersedes, p.Site.ID)})
	if errors.Is(err, errNoPeer) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	p.Counts, p.Link = old.Counts, old.Link
	if u := old.Unfinished; u != nil { // a copy the other way, which never arrived
		old.Epoch, old.Sent, old.Opening = u.Sent.Epoch, u.Sent, u.Opening
	}
	if old.Group.Mode.bothWays() {
		edits, err = tx.strandedEdits(ctx, old, terms, grant, applied)
	}
	if err != nil {
		return nil, err
	}
	if err := tx.remove(ctx, old); err != nil {
		return nil, err
	}
	return edits, tx.outdateMasters(ctx)
}

// outdateMasters stops the edits of the other masters of layers whose columns a new copy
// changes. Those edits come with the new copies that these masters need in turn.
func (tx *siteTx) outdateMasters(ctx context.Context) error {
	peers, err := readPeers(ctx, tx.Conn())
	for _, o := range peers {
		for name, steps := range tx.diverged {
			o.Outdated = o.Outdated || len(steps) > 0 && o.Group.Mode == TwoWay && tx.shares(o, name)
		}
		if err == nil && o.Outdated {
			err = tx.save(ctx, o)
		}
	}
	return err
}

// prepareCopy prepares for the copy of a layer, which starts with a Create.
func (tx *siteTx) prepareCopy(ctx context.Context, by *tokenCall, p *peer, create *lcr.Record) error {
	if !p.Group.Delivery.applies() {
		return nil
	}
	l, err := tx.Layer(ctx, create.Layer)
	if err != nil && !layer.IsNotFound(err) {
		return err
	}
	if !by.mayReshape(l, create) {
		return by.refuse("may not give layer %.255q other columns: that takes one that was issued with --alter",
			create.Layer)
	}
	tx.copied = append(tx.copied, create.Layer)
	delete(tx.Former, create.Layer)
	if p.Group.Mode != TwoWay {
		tx.noteGiven(create.Layer, create)
	}
	if l == nil || !p.Group.Mode.bothWays() {
		return nil
	}
	return tx.realign(ctx, l, create.Schema)
}

// realign has this site's own copies hear how a layer that is about to be replaced
// differs from the new one, since they would take its columns by name.
func (tx *siteTx) realign(ctx context.Context, l *layer.Layer, schema *sdo.Schema) (err error) {
	kept := schema.Fields
	for _, a := range tx.diverged[l.Name] {
		if a.Operation != lcr.RenameColumn && a.isOnColumn() {
			changed := columnsOf(tx.diverged[l.Name]...)
			kept = slices.DeleteFunc(slices.Clone(kept), func(f sdo.Field) bool { return slices.Contains(changed, f.Name) })
		}
		if a.Operation != lcr.RenameColumn || l.Schema.Index(a.From) <= 0 {
			continue
		}
		if l.Schema.Index(a.To) > 0 {
			err = tx.DropColumn(ctx, l.Name, a.To)
		}
		if err == nil {
			err = tx.RenameColumn(ctx, l.Name, a.From, a.To)
		}
		if err == nil {
			err = tx.remember(ctx, alteration{Operation: lcr.RenameColumn, Layer: l.Name, From: a.From, To: a.To})
		}
		if err != nil {
			return err
		}
	}
	return tx.remember(ctx, alteration{Operation: lcr.Replace, Layer: l.Name, Fields: kept})
}

// adoptGrant makes the store what a grant says, all but for the rows.
func (tx *siteTx) adoptGrant(ctx context.Context, terms *Proposal, grant *Grant, p *peer) error {
	g, isNew := &p.Group, tx.ID == ""
	if err := cmp.Or(tx.takeIdentity(ctx, grant.Destination), tx.prepareDelivery(ctx, g.Delivery)); err != nil {
		return err
	}
	if g.Mode != OneWay {
		if err := tx.register(ctx, p); err != nil {
			return err
		}
	}
	if !p.sends() {
		p.Sent = nil
		if g.Mode == ReadOnly {
			if err := tx.Unfollow(ctx, p.reader()); err != nil {
				return err
			}
		}
	}
	if terms.Join {
		return nil
	}
	maps.DeleteFunc(tx.Spoilt, func(name, _ string) bool {
		return covers(g.Layers, name) || g.Mode != OneWay && tx.Former[name] != ""
	})
	p.Applied, p.Drained = grant.Cursor, time.Now()
	switch {
	case terms.Enrol:
		tx.Identity, tx.Spare = grant.Destination, grant.Spare
	case isNew && g.Mode == OneWay && g.Delivery.applies() && tx.Number <= lastSpare:
		tx.Number = layer.MaxSite
		if grant.Source.Number > lastSpare+1 {
			tx.Number = grant.Source.Number - 1
		}
	}
	if terms.Enrol || isNew {
		tx.Names = map[int64]string{tx.Number: tx.Name}
	}
	if err := tx.SetSite(ctx, tx.Number); err != nil {
		return err
	}
	if !g.Mode.bothWays() {
		return nil
	}
	return tx.adoptMetadata(ctx, grant, p)
}

// adoptMetadata takes over what the source knows of the layers' edits.
func (tx *siteTx) adoptMetadata(ctx context.Context, grant *Grant, p *peer) error {
	for name, t := range tx.Layers {
		if !covers(p.Group.Layers, name) {
			continue
		}
		if err := tx.forgetVersions(ctx, t); err != nil {
			return err
		}
		delete(tx.Layers, name)
	}
	for name, theirs := range grant.Metadata.Layers {
		if t := tx.track(name); theirs != nil && covers(p.Group.Layers, name) {
			raise(t.Seen, theirs.Seen)
			t.Purged = theirs.Purged
			if p.Group.Mode == TwoWay {
				maps.Copy(t.Columns, theirs.Columns)
				maps.Copy(t.Former, theirs.Former)
				t.LastKey, t.Types, t.Copied = theirs.LastKey, maps.Clone(theirs.Types), maps.Clone(theirs.Seen)
			}
		}
	}
	now, err := tx.now(ctx)
	if err != nil {
		return err
	}
	for name, k := range tx.Clocks {
		if covers(p.Group.Layers, name) { // the site has now seen what the source has, and no more
			clear(k.Seen)
			if k.Now > now.Add(2*MaxSkew).UnixMicro() {
				k.Now = 0
			}
		}
	}
	for name, k := range grant.Cursor.Clocks {
		tx.Clocks.raise(name, k)
	}
	p.Sent.Clocks = tx.clocksOf(p.Group.Layers)
	for i := range tx.History {
		if covers(p.Group.Layers, tx.History[i].Layer) {
			tx.History[i].Dots = nil
		}
	}
	tx.History = slices.DeleteFunc(tx.History, func(a alteration) bool { return a.Dots == nil && a.SCN == inherited })
	for _, a := range grant.Metadata.History {
		if covers(p.Group.Layers, a.Layer) {
			a.SCN = inherited
			tx.History = append(tx.History, a)
		}
	}
	maps.Copy(tx.Names, grant.Metadata.Names)
	tx.replaceMethods(p.Group.Layers, grant.Metadata.Methods)
	if len(grant.Metadata.Priority) > 0 {
		tx.Priority = grant.Metadata.Priority
	}
	return nil
}

// loadLayer stores the packets of one layer.
func (tx *siteTx) loadLayer(ctx context.Context, terms *Proposal, packets *packetReader, counts *Counts) error {
	name, schema, mode := packets.Records[0].Layer, packets.Records[0].Schema, layer.Create
	each := func(take func([]lcr.Record) error) error {
		for packets.advance(); packets.has(lcr.Insert); packets.advance() {
			if slices.ContainsFunc(packets.Records, func(r lcr.Record) bool {
				return r.Operation != lcr.Insert || !r.Schema.Equal(packets.Records[0].Schema)
			}) ||
				!packets.Records[0].Schema.Equal(schema) {
				return lcr.ErrDamaged
			}
			if err := take(packets.Records); err != nil {
				return err
			}
			counts.Records += int64(len(packets.Records))
		}
		return nil
	}
	if to := terms.Group.Delivery; !to.applies() {
		to.Queue = ""
		return each(func(records []lcr.Record) error { return tx.deliver(ctx, to, records) })
	}
	if terms.Replace {
		mode = layer.Replace
	}
	_, err := tx.LoadCopy(ctx, name, *schema, mode, func(add func(*sdo.Batch) error) error {
		return each(func(records []lcr.Record) error {
			features := records[0].New.Batch
			if last := records[len(records)-1].New; last.Batch != features || features.Len() != len(records) {
				features = sdo.NewBatch(schema.Fields)
				for i := range records {
					features.AppendRow(records[i].New.Batch, records[i].New.At)
				}
			}
			return add(features)
		})
	})
	for ; err == nil && packets.has(lcr.Delete); packets.advance() {
		err = tx.loadVersions(ctx, tx.track(name).Key, packets.Records)
	}
	return err
}

func (tx *siteTx) loadVersions(ctx context.Context, key int64, traces []lcr.Record) error {
	rows := newVersionRows()
	for _, r := range traces {
		var v conflict.Version
		if _, err := v.Read(r.Tag); err != nil {
			return err
		}
		rows.To.begin(key, r.GID, &v)
		rows.To.Data.AppendBytes(r.Tag)
	}
	if err := tx.deleteVersions(ctx, key, rows.To.GID.Ints); err != nil {
		return err
	}
	return rows.Insert(ctx, tx.Conn())
}
