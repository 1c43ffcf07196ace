package stream

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/link"
	"cartouche/sdo"
)

// Grant is a source's answer to a Proposal. The packets after it have, for each
// layer, a Create, its features as inserts, and their versions as traces.
type Grant struct {
	Source      Identity `json:"source"`
	Destination Identity `json:"destination"`
	// Spare is the site numbers that an enrolled destination may give to others.
	Spare    [2]int64 `json:"spare"`
	Cursor   *Cursor  `json:"cursor"`
	Metadata Metadata `json:"lore"`
	// Used has each layer's highest gid from the destination's range, which a subset may leave out.
	Used map[string]int64 `json:"used,omitempty"`
	// Changed has the columns of each layer that a copy's edits may mean otherwise.
	Changed map[string][]string `json:"changed,omitempty"`
}

// lastSpare is the highest site number that a network gives out. Those above it
// are for the destinations of one-way groups, which belong to none.
const lastSpare = layer.MaxSite - 64

func (n *Node) offer(ctx context.Context, r Request, out func(Packet) error) error {
	terms := r.Terms
	if err := terms.Group.check(); err != nil {
		return err
	}
	// The tables must be there for the snapshot to see, and most versions with them.
	tx, err := n.begin(ctx, true)
	if err != nil {
		return err
	}
	defer tx.Close()
	if err := tx.stampAside(ctx); err != nil {
		return err
	}
	if err := tx.commit(ctx); err != nil {
		return err
	}
	if tx, err = n.begin(ctx, false); err != nil {
		return err
	}
	defer tx.Close()
	tx.journal = map[int64][]versionColumns{}
	p := &peer{Peer: Peer{Group: terms.Group, Site: terms.Destination.Identity, Address: terms.Destination.Address,
		Source: true}, Epoch: rand.Text()}
	if err := r.by.admit(ctx, tx, terms, p, nil); err != nil {
		return err
	}
	old, err := tx.becomeSource(ctx, terms, p, r.via != nil)
	if err != nil {
		return err
	}
	names, err := tx.LayerNames(ctx)
	if err != nil {
		return err
	}
	snapshot, err := tx.Snapshot(ctx, slices.DeleteFunc(names, func(name string) bool {
		return !covers(p.Group.Layers, name)
	})...)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	s := newSubsetFilter(ctx, &p.Group.Subset, p.Sent.Naming)
	if err := checkRules(p, s, snapshot.Layers); err != nil {
		return err
	}
	// A site that has the region already must be able to copy again, wherever the features now lie.
	if old == nil || !bytes.Equal(old.Group.Subset.Region, p.Group.Subset.Region) {
		if err := p.Group.Subset.refuseDegrees(ctx, snapshot.Layers); err != nil {
			return err
		}
	}
	grant := &Grant{Source: tx.Identity, Cursor: p.Sent,
		Metadata: Metadata{Names: tx.Names, Priority: tx.Priority, Layers: map[string]*tracked{}}}
	if terms.Enrol {
		if grant.Spare, err = tx.enrol(ctx, terms, &p.Site, snapshot.Layers); err != nil {
			return err
		}
		p.Spare = grant.Spare
	}
	grant.Destination = p.Site
	if p.Group.Mode.bothWays() {
		tx.Names[p.Site.Number], grant.Metadata.Methods = p.Site.Name, rulesFor(tx.Methods, p.Group.Layers)
		tx.addMetadata(grant, p)
		if p.Group.Mode == Updatable && (old != nil || terms.Forgotten) {
			var heard int64 // either may have been restored
			if old != nil && r.Cursor != nil {
				heard = min(old.Sent.SCN, r.Cursor.SCN)
			}
			grant.Changed = tx.changedColumns(heard, s)
			maps.DeleteFunc(grant.Changed, func(name string, _ []string) bool { return !covers(p.Group.Layers, name) })
		}
	}
	grant.Used = map[string]int64{}
	for _, l := range snapshot.Layers {
		if p.Group.Mode == Updatable {
			if grant.Used[l.Name], err = l.LastGID(ctx, p.Site.Number); err != nil {
				return err
			}
		}
	}
	if err := tx.install(ctx, p, r.via); err != nil {
		return err
	}
	// A transaction that is alone has the snapshot's layers itself, and must last until they are copied.
	if snapshot.Conn() != nil {
		if err := tx.commit(ctx); err != nil {
			return err
		}
	}
	err = out(Packet{Header: Header{Grant: grant}})
	for _, l := range snapshot.Layers {
		if err == nil && terms.copies() {
			err = scanLayer(ctx, l, s, out)
		}
		if t := tx.Layers[l.Name]; err == nil && terms.copies() && p.Group.Mode == TwoWay && t != nil {
			err = scanVersions(ctx, l, t.Key, tx.journal[t.Key], out)
		}
	}
	if err == nil && snapshot.Conn() == nil {
		err = tx.commit(ctx)
	}
	if err != nil {
		return err
	}
	return out(Packet{Header: Header{End: true}})
}

// addMetadata adds to a grant what is known of the edits to the group's layers. A copy needs only how far they go.
func (tx *siteTx) addMetadata(grant *Grant, p *peer) {
	for name, t := range tx.Layers {
		if p.Group.Mode != TwoWay {
			t = &tracked{Seen: t.Seen, Purged: t.Purged}
		}
		if covers(p.Group.Layers, name) {
			grant.Metadata.Layers[name] = t
		}
	}
	for _, a := range tx.History {
		if p.Group.Mode == TwoWay && covers(p.Group.Layers, a.Layer) {
			grant.Metadata.History = append(grant.Metadata.History, a)
		}
	}
}

// becomeSource makes the store a source for a peer, and freezes the layers at p.Sent. It returns
// the earlier set-up with that site, if any. Connects says that this site has the link.
func (tx *siteTx) becomeSource(ctx context.Context, terms *Proposal, p *peer, connects bool) (old *peer, err error) {
	if err := tx.takeIdentity(ctx, terms.Source.Identity); err != nil {
		return nil, err
	}
	if tx.Network == "" { // the first site of a network has all its numbers
		tx.Network, tx.Spare = rand.Text(), [2]int64{1, lastSpare}
		if tx.Number <= lastSpare {
			tx.Spare[0] = tx.Number + 1
		}
	}
	peers, err := readPeers(ctx, tx.Conn())
	if err != nil {
		return nil, err
	}
	naming := Naming{}.clone()
	var others []Peer
	for _, o := range peers {
		switch same := o.Group.Name == p.Group.Name; {
		case same && o.Site.ID == p.Site.ID:
			old, others = o, append(others, o.Peer)
			naming, err = tx.supersede(ctx, o, p)
		case same && o.Address == p.Address && (!o.Confirmed || connects && o.Link != ""):
			// An attempt that was killed, or a site that the store at that address no longer is.
			err = tx.remove(ctx, o)
			if !o.Confirmed && o.Group.Mode.bothWays() {
				delete(tx.Names, o.Site.Number)
			}
			tx.Departed[o.Site.Name] = o.Address
		default:
			others = append(others, o.Peer)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := terms.checkSource(others); err != nil {
		return nil, err
	}
	if terms.Destination.Network == "" {
		p.Site.Name = sdo.UniqueName(p.Site.Name, func(name string) bool {
			return slices.ContainsFunc(others, func(o Peer) bool {
				return o.Site.Name == name && o.Site.ID != p.Site.ID
			}) ||
				terms.Enrol && tx.Departed[name] != p.Address &&
					slices.Contains(slices.Collect(maps.Values(tx.Names)), name)
		})
	}
	delete(tx.Departed, p.Site.Name)
	if err := tx.register(ctx, p); err != nil {
		return nil, err
	}
	p.Sent.Naming, p.Heard = naming, p.Sent.SCN
	if !p.Group.Mode.bothWays() {
		return old, nil
	}
	return old, tx.setMethods(p, others)
}

// supersede has a new set-up take over from an earlier one. It returns the present
// naming of the earlier rules, if the new ones are the same.
func (tx *siteTx) supersede(ctx context.Context, old, p *peer) (Naming, error) {
	p.Applied, p.Counts, p.Link = old.Applied, old.Counts, old.Link
	if old.Group.Mode == TwoWay {
		p.Unfinished = cmp.Or(old.Unfinished, &cursors{old.Sent, old.Opening})
	}
	naming := Naming{}.clone()
	reader, err := tx.Reader(ctx, old.reader())
	if err == nil && old.Group.Subset.hasRulesOf(&p.Group.Subset) {
		naming, _, err = old.namingAt(ctx, tx.Changes, union(old.Group.Layers, reader.Layers), 0)
	}
	if err != nil && !errors.Is(err, layer.ErrNoReader) && !errors.Is(err, layer.ErrTrimmed) {
		return naming, err
	}
	return naming, errors.Join(tx.clearFailure(ctx, old), tx.Unfollow(ctx, old.reader()))
}

// takeIdentity gives the store an identity, unless it has one.
func (tx *siteTx) takeIdentity(ctx context.Context, id Identity) (err error) {
	if tx.ID == "" && id.ID != "" && link.IsName(id.Name) {
		tx.ID, tx.Name = id.ID, id.Name
		tx.Number, err = tx.Site(ctx)
		tx.Names[tx.Number] = tx.Name
	} else if tx.ID != id.ID || tx.ID == "" {
		err = fmt.Errorf("%s has just been set up by someone else: try again", tx.Store().Location())
	}
	return err
}

// register gives a peer a reader and a cursor at the present position, and has
// stampReader follow the layers if they need it.
func (tx *siteTx) register(ctx context.Context, p *peer) error {
	head, err := tx.Follow(ctx, p.reader(), p.Group.Layers...)
	if err != nil {
		return err
	}
	if err := tx.stamp(ctx); err != nil {
		return err
	}
	p.Sent = &Cursor{SCN: head, Epoch: p.Epoch, First: true, Clocks: clocks{}}
	if p.Group.Mode == OneWay || p.Group.Mode == ReadOnly && p.Source {
		return nil
	}
	p.Sent.Clocks = tx.clocksOf(p.Group.Layers)
	stamper, err := tx.Reader(ctx, stampReader)
	if err != nil && !errors.Is(err, layer.ErrNoReader) {
		return err
	}
	_, err = tx.Follow(ctx, stampReader, union(stamper.Layers, p.Group.Layers)...)
	return err
}

// enrol gives a site a number of this network, and returns those that it may give
// out in turn. Each number has one holder, so sites need not ask each other.
func (tx *siteTx) enrol(
	ctx context.Context, terms *Proposal, site *Identity, layers []*layer.Layer,
) (spare [2]int64, err error) {
	taken := func(number int64) bool {
		return tx.Names[number] != "" || slices.ContainsFunc(layers, func(l *layer.Layer) bool {
			last, failure := l.LastGID(ctx, number)
			err = cmp.Or(err, failure)
			return last > 0
		})
	}
	site.Network, site.Number, spare = tx.Network, terms.Number, [2]int64{1, 0}
	if terms.Number != 0 {
		if terms.Number < 0 || terms.Number > lastSpare || taken(terms.Number) {
			return spare, fmt.Errorf("site number %d is in use", terms.Number)
		}
		return spare, err
	}
	for site.Number = tx.Spare[0]; site.Number <= tx.Spare[1] && taken(site.Number); site.Number++ {
	}
	if site.Number > tx.Spare[1] {
		return spare, fmt.Errorf("%s has no site number left to give: "+
			"set this up at the site that %[1]s came from, or choose an unused one with --site-number", tx.Name)
	}
	tx.Spare[0] = site.Number + 1
	share := min((tx.Spare[1]-site.Number)/4, 256)
	if terms.Group.Mode == Updatable {
		share = min(share, 64)
		if terms.Destination.Embedded {
			share = 0
		}
	}
	spare = [2]int64{tx.Spare[1] - share + 1, tx.Spare[1]}
	tx.Spare[1] -= share
	return spare, err
}

// keepLink stores the link to a peer.
func (tx *siteTx) keepLink(ctx context.Context, p *peer, via link.Link) error {
	p.Link = cmp.Or(via.Name, sdo.UniqueName(p.Site.Name, func(name string) bool {
		l, err := link.GetIn(ctx, tx.Conn(), name)
		return err == nil && l.Address != via.Address
	}))
	_, err := link.AddIn(ctx, tx.Tx, p.Link, via)
	return err
}

// install stores a new peer, and the link to it if there is one.
func (tx *siteTx) install(ctx context.Context, p *peer, via *link.Link) error {
	if via != nil {
		if err := tx.keepLink(ctx, p, *via); err != nil {
			return err
		}
	}
	if p.Group.Mode.bothWays() {
		p.Opening = p.Sent
	}
	if err := tx.save(ctx, p); err != nil {
		return err
	}
	err := tx.Conn().Exec(ctx, "update cartouche_replicas set region = $1 where group_name = $2 and site = $3",
		p.Group.Subset.Region, p.Group.Name, p.Site.ID)
	if err != nil {
		return err
	}
	return tx.retrack(ctx)
}

// scanLayer writes out a Create, and then the features that pass a filter.
func scanLayer(ctx context.Context, l *layer.Layer, s *subsetFilter, out func(Packet) error) error {
	m, err := s.forLayer(l.Name, &l.Schema)
	if err == nil {
		err = out(Packet{Records: []lcr.Record{{Layer: l.Name, Operation: lcr.Create, Schema: m.to}}})
	}
	if err != nil {
		return err
	}
	each := func(features *sdo.Batch) error {
		defer s.forget()
		var records []lcr.Record
		for at, gid := range features.Columns[0].Ints {
			row, err := m.project(lcr.Row{Batch: features, At: at})
			if err != nil {
				return err
			}
			if row.Exists() {
				records = append(records, lcr.Record{Layer: l.Name, Schema: m.to, GID: gid, New: row})
			}
		}
		if records == nil {
			return nil
		}
		return out(Packet{Records: records})
	}
	if m.region != nil {
		return l.EachNear(ctx, m.region.Boxes(), each)
	}
	return l.Each(ctx, each)
}

// scanVersions writes out those in a layer's snapshot, and then the newer ones.
func scanVersions(ctx context.Context, l *layer.Layer, key int64, newer []versionColumns, out func(Packet) error) error {
	bare := &sdo.Schema{Fields: l.Schema.Fields[:1]}
	write := func(rows versionColumns) error {
		records := make([]lcr.Record, len(rows.GID.Ints))
		for row, gid := range rows.GID.Ints {
			records[row] = lcr.Record{Layer: l.Name, Operation: lcr.Delete, Schema: bare, GID: gid, Tag: rows.Data.BytesAt(row)}
		}
		if len(records) == 0 {
			return nil
		}
		return out(Packet{Records: records})
	}
	for after := int64(-1 << 63); ; {
		rows, err := driver.Columns[versionColumns](ctx, l.Conn(), `select sdo_gid, data from cartouche_versions
			where layer_key = $1 and sdo_gid > $2 order by sdo_gid limit 10000`, key, after)
		if err == nil {
			err = write(rows)
		}
		if err != nil {
			return err
		} else if rows.GID.Len() == 0 {
			break
		}
		after = rows.GID.Ints[rows.GID.Len()-1]
	}
	for _, rows := range newer {
		if err := write(rows); err != nil {
			return err
		}
	}
	return nil
}
