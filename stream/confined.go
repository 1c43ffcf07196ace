package stream

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/lcr"
	"cartouche/link"
	"cartouche/sdo"
	"cartouche/stream/conflict"
)

// A confined token is for one copy, whose rules the master has set. It has no right on
// any layer, so all that it can do is what that copy does, within those rules.

// CheckoutVia is Checkout from this store, for a file that is to reach it through a
// service. It returns the secret of a confined token, which is also kept for this user.
func (n *Node) CheckoutVia(
	ctx context.Context, file string, s Setup, service link.Link,
) (outcome Outcome, secret string, err error) {
	if !service.IsService() {
		return outcome, "",
			errors.New("a checkout's token is for a service: give its URL, such as https://maps.example.org")
	}
	if trial, err := service.WithSecret("trial", false); err != nil {
		return outcome, "", err
	} else if err := trial.Check(); err != nil {
		return outcome, "", err
	}
	outcome, err = Checkout(ctx, file, s, n.options)
	if err != nil {
		return outcome, "", err
	}
	secret, err = n.confine(ctx, outcome.Group, outcome.Destination)
	if err != nil {
		return outcome, "", err
	}
	service, err = service.WithSecret(secret, false)
	if err != nil {
		return outcome, "", err
	}
	store, err := layer.Open(file, n.options.Store)
	if err != nil {
		return outcome, "", err
	}
	defer store.Close()
	outcome.Link, err = Open(store, n.options).reroute(ctx, Request{Group: outcome.Group, Peer: outcome.Source.ID}, service)
	return outcome, secret, err
}

// confine issues a token for a copy, in place of any that an earlier one of its name had.
func (n *Node) confine(ctx context.Context, group string, site Identity) (string, error) {
	tokens, err := auth.List(ctx, n.store)
	if err != nil {
		return "", err
	}
	_, peers, err := n.readSite(ctx)
	if err != nil {
		return "", err
	}
	var taken []string
	for _, t := range tokens {
		inUse := slices.ContainsFunc(peers, func(p *peer) bool { return p.Token == t.Name })
		if t.Replica == "" || inUse || !t.MayReplicate(group) {
			taken = append(taken, t.Name)
		} else if err := auth.Revoke(ctx, n.store, t.Name); err != nil {
			return "", err
		}
	}
	name := sdo.UniqueName(site.Name, func(name string) bool { return slices.Contains(taken, name) })
	secret, err := auth.Issue(ctx, n.store,
		auth.Token{Name: name, Rights: auth.Rights{Replicate: []string{group}, Replica: site.ID}})
	if err != nil {
		return "", err
	}
	return secret, n.updatePeer(ctx, Request{Group: group, Peer: site.ID}, func(_ *siteTx, p *peer) error {
		p.Token = name
		return nil
	})
}

// reroute gives a peer another link, whose name it returns. The old one goes, unless others use it.
func (n *Node) reroute(ctx context.Context, r Request, via link.Link) (name string, err error) {
	_, peers, err := n.readSite(ctx)
	if err != nil {
		return "", err
	}
	err = n.updatePeer(ctx, r, func(tx *siteTx, p *peer) error {
		if !slices.ContainsFunc(peers, func(o *peer) bool { return o.Link == p.Link && o.reader() != p.reader() }) {
			if err := link.DropIn(ctx, tx.Tx, p.Link); err != nil {
				return err
			}
		}
		err := tx.keepLink(ctx, p, via)
		name = p.Link
		return err
	})
	return name, err
}

func (call *tokenCall) isConfined() bool { return call != nil && call.rights.Replica != "" }

// confineTo gives the call the rights that its copy needs, and holds a request to that copy.
func (call *tokenCall) confineTo(ctx context.Context, r *Request) error {
	own := Request{Group: call.rights.Replicate[0], Peer: call.rights.Replica}
	state, p, err := call.readReplica(ctx, own)
	if errors.Is(err, errNoPeer) || err == nil && (p.Token != call.token || !p.Source) {
		return call.refuse("is for a checkout that this site no longer has: " +
			"make it again here, with `cartouche checkout --replace --via`")
	} else if err != nil {
		return err
	}
	readers, err := call.store.Readers(ctx)
	if err != nil {
		return err
	}
	layers := p.layers(readers)
	call.rights.Read, call.rights.Write = layers, nil
	if p.Group.Mode == Updatable {
		call.rights.Write = layers
	}
	switch {
	case r.Verb == Describe:
	case r.Verb == Offer && r.Terms != nil:
		t := r.Terms
		asked, set := &t.Group.Subset, &p.Group.Subset
		if t.Destination.ID != own.Peer || t.Enrol || t.Group.Mode != p.Group.Mode ||
			len(t.Group.Methods)+len(t.Group.Priority) > 0 ||
			!asked.hasRulesOf(set) || !bytes.Equal(asked.Region, set.Region) || asked.RegionCRS != set.RegionCRS {
			return call.refuse("reaches only the area and the columns of its checkout: "+
				"to copy them again, run `cartouche replicate recopy %s`", own.Group)
		}
	case r.Verb == Accept || r.Peer != own.Peer:
		return call.refuse("is only for its own checkout")
	case r.Cursor != nil && r.Cursor.Epoch == p.Epoch && (r.Verb == Send || r.Verb == Acknowledge):
		// A cursor says which columns are the withheld ones, so the copy's word is not taken.
		if r.Cursor.SCN < p.Sent.SCN && r.Verb == Send {
			return forked(p.Site.Name, state.Name, p)
		} else if r.Cursor.SCN < p.Sent.SCN {
			return nil
		}
		naming, reached, err := p.namingAt(ctx, call.store.Changes, layers, r.Cursor.SCN)
		if err == nil && reached < r.Cursor.SCN {
			err = forked(state.Name, p.Site.Name, p)
		}
		r.Cursor = r.Cursor.clone()
		r.Cursor.Naming = naming
		return err
	}
	return nil
}

// reaches reports whether the peer may edit a feature, which is as the row says. For a
// confined one it must be within the rules, or new, or last edited by that peer.
func (a *applier) reaches(gid int64, v *conflict.Version, row lcr.Row) (bool, error) {
	if !a.by.isConfined() || a.subset == nil || v.Last.Time != 0 && a.peer.speaksFor(v.Last.Site) {
		return true, nil
	}
	if !row.Exists() {
		row = v.Tombstone
	}
	if !row.Exists() {
		return a.peer.speaksFor(layer.SiteOf(gid)), nil
	}
	m, err := a.subset.forLayer(a.name, a.schema)
	if err != nil {
		return false, err
	}
	if len(m.passed) > 0 && row.Batch.Len() != a.filtered[row.Batch] { // rows have been added to it
		delete(m.passed, row.Batch)
	}
	a.filtered[row.Batch] = row.Batch.Len()
	return m.passes(row)
}
