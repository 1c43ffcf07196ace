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

// parcels lets a stream be read one parcel at a time.
type parcels struct {
	Parcel
	next func() (Parcel, bool)
	stop func()
	// err is why there is no parcel. It is io.EOF at the end.
	err error
}

func pull(in Stream) *parcels {
	ps := new(parcels)
	ps.next, ps.stop = iter.Pull(func(yield func(Parcel) bool) {
		ps.err = cmp.Or(in(func(p Parcel) error {
			if !yield(p) {
				return errEnough
			}
			return nil
		}), io.EOF)
	})
	ps.advance()
	return ps
}

func (ps *parcels) advance() { ps.Parcel, _ = ps.next() }

// has reports whether the parcel is of records with an operation.
func (ps *parcels) has(operation lcr.Operation) bool {
	return len(ps.Records) > 0 && ps.Records[0].Operation == operation
}

func (ps *parcels) failure() error {
	if ps.err == nil || ps.err == io.EOF {
		return errors.New("the copy was cut short")
	}
	return ps.err
}

func (n *Node) accept(ctx context.Context, r Request, in Stream) (reply Reply, err error) {
	terms, ps := r.Terms, pull(in.vetted)
	defer ps.stop()
	grant := ps.Grant
	if grant == nil || grant.Cursor == nil {
		return reply, ps.failure()
	}
	profile, err := n.profile(ctx, terms)
	if err == nil {
		err = cmp.Or(terms.Group.check(), terms.vetDestination(profile))
	}
	if err != nil {
		return reply, err
	}
	d, err := n.begin(ctx, true)
	if err != nil {
		return reply, err
	}
	defer d.Close()
	p := &peer{Peer: Peer{Group: terms.Group, Site: grant.Source, Address: terms.Source.Address}, Epoch: grant.Cursor.Epoch, Confirmed: true, Contact: time.Now()}
	if err := r.by.admit(ctx, d, terms, p, grant); err != nil {
		return reply, err
	}
	former := d.Number
	edits, err := d.retire(ctx, terms, grant, p, r.Cursor)
	if err != nil {
		return reply, err
	}
	if err := d.settle(ctx, terms, grant, p); err != nil {
		return reply, err
	}
	// Replication's own readers have no use for a record of each feature.
	readers := map[string][]string{stampReader: nil, p.reader(): nil}
	for name := range readers {
		reader, err := d.Reader(ctx, name)
		if readers[name] = reader.Layers; errors.Is(err, layer.ErrNoReader) {
			delete(readers, name)
		} else if err = cmp.Or(err, d.Refollow(ctx, name)); err != nil {
			return reply, err
		}
	}
	if err := d.SetOrigin(ctx, copyPrefix+p.Epoch); err != nil {
		return reply, err
	}
	for ps.advance(); ps.has(lcr.Create) && covers(p.Group.Layers, ps.Records[0].Layer) && terms.copies(); {
		name := ps.Records[0].Layer
		if err := d.makeWay(ctx, r.by, p, &ps.Records[0]); err != nil {
			return reply, err
		}
		if err = d.loadLayer(ctx, terms, ps, &reply.Counts); err == nil && grant.Used[name] > 0 {
			err = d.SkipGIDs(ctx, name, grant.Used[name])
		}
		if err != nil {
			return reply, err
		}
	}
	if !ps.End {
		return reply, ps.failure()
	}
	for name, layers := range readers {
		if err := d.Refollow(ctx, name, layers...); err != nil {
			return reply, err
		}
	}
	if err := d.install(ctx, p, r.via); err != nil {
		return reply, err
	}
	if err := d.SetOrigin(ctx, ""); err != nil {
		return reply, err
	}
	reply.HandedIn, err = d.handIn(ctx, p, edits, grant, former)
	if err != nil {
		return reply, err
	}
	reply.Cursor, reply.Counts.Conflicts = grant.Cursor, d.conflicts
	return reply, d.commit(ctx)
}

// retire ends an earlier set-up of the group, and returns the edits that it leaves
// stranded. The cursor is how far the source has applied them.
func (d *desk) retire(ctx context.Context, terms *Proposal, grant *Grant, p *peer, applied *Cursor) (edits map[string]*stranded, err error) {
	old, err := d.node.readPeer(ctx, d.Conn(), Request{Group: p.Group.Name, Peer: cmp.Or(terms.Supersedes, p.Site.ID)})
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
		edits, err = d.strandedEdits(ctx, old, terms, grant, applied)
	}
	if err != nil {
		return nil, err
	}
	if err := d.remove(ctx, old); err != nil {
		return nil, err
	}
	return edits, d.outdateMasters(ctx)
}

// outdateMasters stops the edits of the other masters of layers whose columns a new copy
// changes. Those edits come with the new copies that these masters need in turn.
func (d *desk) outdateMasters(ctx context.Context) error {
	peers, err := readPeers(ctx, d.Conn())
	for _, o := range peers {
		for name, steps := range d.diverged {
			o.Outdated = o.Outdated || len(steps) > 0 && o.Group.Mode == TwoWay && d.shares(o, name)
		}
		if err == nil && o.Outdated {
			err = d.save(ctx, o)
		}
	}
	return err
}

// makeWay prepares for the copy of a layer, which starts with a Create.
func (d *desk) makeWay(ctx context.Context, by *visit, p *peer, create *lcr.Record) error {
	if !p.Group.Delivery.applies() {
		return nil
	}
	l, err := d.Layer(ctx, create.Layer)
	if err != nil && !layer.IsNotFound(err) {
		return err
	}
	if !by.mayReshape(l, create) {
		return by.refuse("may not give layer %.255q other columns: that takes one that was issued with --alter", create.Layer)
	}
	d.copied = append(d.copied, create.Layer)
	delete(d.Former, create.Layer)
	if p.Group.Mode != TwoWay {
		d.noteGiven(create.Layer, create)
	}
	if l == nil || !p.Group.Mode.bothWays() {
		return nil
	}
	return d.realign(ctx, l, create.Schema)
}

// realign has this site's own copies hear how a layer that is about to be replaced
// differs from the new one, since they would take its columns by name.
func (d *desk) realign(ctx context.Context, l *layer.Layer, schema *sdo.Schema) (err error) {
	kept := schema.Fields
	for _, a := range d.diverged[l.Name] {
		if a.Operation != lcr.RenameColumn && a.isOnColumn() {
			changed := columnsOf(d.diverged[l.Name]...)
			kept = slices.DeleteFunc(slices.Clone(kept), func(f sdo.Field) bool { return slices.Contains(changed, f.Name) })
		}
		if a.Operation != lcr.RenameColumn || l.Schema.Index(a.From) <= 0 {
			continue
		}
		if l.Schema.Index(a.To) > 0 {
			err = d.DropColumn(ctx, l.Name, a.To)
		}
		if err == nil {
			err = d.RenameColumn(ctx, l.Name, a.From, a.To)
		}
		if err == nil {
			err = d.remember(ctx, alteration{Operation: lcr.RenameColumn, Layer: l.Name, From: a.From, To: a.To})
		}
		if err != nil {
			return err
		}
	}
	return d.remember(ctx, alteration{Operation: lcr.Replace, Layer: l.Name, Fields: kept})
}

// settle makes the store what a grant says, all but for the rows.
func (d *desk) settle(ctx context.Context, terms *Proposal, grant *Grant, p *peer) error {
	g, isNew := &p.Group, d.ID == ""
	if err := cmp.Or(d.become(ctx, grant.Destination), d.prepareDelivery(ctx, g.Delivery)); err != nil {
		return err
	}
	if g.Mode != OneWay {
		if err := d.register(ctx, p); err != nil {
			return err
		}
	}
	if !p.sends() {
		if p.Sent = nil; g.Mode == ReadOnly {
			if err := d.Unfollow(ctx, p.reader()); err != nil {
				return err
			}
		}
	}
	if terms.Join {
		return nil
	}
	maps.DeleteFunc(d.Spoilt, func(name, _ string) bool { return covers(g.Layers, name) || g.Mode != OneWay && d.Former[name] != "" })
	p.Applied, p.Drained = grant.Cursor, time.Now()
	switch {
	case terms.Enrol:
		d.Identity, d.Spare = grant.Destination, grant.Spare
	case isNew && g.Mode == OneWay && g.Delivery.applies() && d.Number <= lastSpare:
		if d.Number = layer.MaxSite; grant.Source.Number > lastSpare+1 {
			d.Number = grant.Source.Number - 1
		}
	}
	if terms.Enrol || isNew {
		d.Names = map[int64]string{d.Number: d.Name}
	}
	if err := d.SetSite(ctx, d.Number); err != nil {
		return err
	}
	if !g.Mode.bothWays() {
		return nil
	}
	return d.learn(ctx, grant, p)
}

// learn takes over what the source knows of the layers' edits.
func (d *desk) learn(ctx context.Context, grant *Grant, p *peer) error {
	for name, t := range d.Layers {
		if !covers(p.Group.Layers, name) {
			continue
		}
		if err := d.forgetVersions(ctx, t); err != nil {
			return err
		}
		delete(d.Layers, name)
	}
	for name, theirs := range grant.Lore.Layers {
		if t := d.track(name); theirs != nil && covers(p.Group.Layers, name) {
			raise(t.Seen, theirs.Seen)
			t.Purged = theirs.Purged
			if p.Group.Mode == TwoWay {
				maps.Copy(t.Columns, theirs.Columns)
				maps.Copy(t.Former, theirs.Former)
				t.LastKey, t.Types, t.Copied = theirs.LastKey, maps.Clone(theirs.Types), maps.Clone(theirs.Seen)
			}
		}
	}
	now, err := d.now(ctx)
	if err != nil {
		return err
	}
	for name, k := range d.Clocks {
		if covers(p.Group.Layers, name) { // the site has now seen what the source has, and no more
			clear(k.Seen)
			if k.Now > now.Add(2*MaxSkew).UnixMicro() {
				k.Now = 0
			}
		}
	}
	for name, k := range grant.Cursor.Clocks {
		d.Clocks.raise(name, k)
	}
	p.Sent.Clocks = d.clocksOf(p.Group.Layers)
	for i := range d.History {
		if covers(p.Group.Layers, d.History[i].Layer) {
			d.History[i].Dots = nil
		}
	}
	d.History = slices.DeleteFunc(d.History, func(a alteration) bool { return a.Dots == nil && a.SCN == inherited })
	for _, a := range grant.Lore.History {
		if covers(p.Group.Layers, a.Layer) {
			a.SCN = inherited
			d.History = append(d.History, a)
		}
	}
	maps.Copy(d.Names, grant.Lore.Names)
	if d.replaceMethods(p.Group.Layers, grant.Lore.Methods); len(grant.Lore.Priority) > 0 {
		d.Priority = grant.Lore.Priority
	}
	return nil
}

// loadLayer stores the parcels of one layer.
func (d *desk) loadLayer(ctx context.Context, terms *Proposal, ps *parcels, counts *Counts) error {
	name, schema, mode := ps.Records[0].Layer, ps.Records[0].Schema, layer.Create
	each := func(take func([]lcr.Record) error) error {
		for ps.advance(); ps.has(lcr.Insert); ps.advance() {
			if slices.ContainsFunc(ps.Records, func(r lcr.Record) bool {
				return r.Operation != lcr.Insert || !r.Schema.Equal(ps.Records[0].Schema)
			}) ||
				!ps.Records[0].Schema.Equal(schema) {
				return lcr.ErrDamaged
			}
			if err := take(ps.Records); err != nil {
				return err
			}
			counts.Records += int64(len(ps.Records))
		}
		return nil
	}
	if to := terms.Group.Delivery; !to.applies() {
		to.Queue = ""
		return each(func(records []lcr.Record) error { return d.deliver(ctx, to, records) })
	}
	if terms.Replace {
		mode = layer.Replace
	}
	_, err := d.LoadCopy(ctx, name, *schema, mode, func(add func(*sdo.Batch) error) error {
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
	for ; err == nil && ps.has(lcr.Delete); ps.advance() {
		err = d.loadVersions(ctx, d.track(name).Key, ps.Records)
	}
	return err
}

func (d *desk) loadVersions(ctx context.Context, key int64, traces []lcr.Record) error {
	rows := sdo.NewBatch(versionTable().Fields)
	for _, r := range traces {
		var v conflict.Version
		if _, err := v.Read(r.Tag); err != nil {
			return err
		}
		for column, value := range [...]int64{key, r.GID, v.Last.Time} {
			rows.Columns[column].AppendInt(value)
		}
		rows.Columns[3].AppendBytes(r.Tag)
	}
	if err := d.deleteVersions(ctx, key, rows.Columns[1].Ints); err != nil {
		return err
	}
	return d.Conn().Insert(ctx, versionTable(), rows)
}
