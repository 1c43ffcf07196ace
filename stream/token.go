package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/layer/driver"
	"cartouche/lcr"
	"cartouche/link"
	"cartouche/sdo"
)

// Refusal means that a token lacks a right.
type Refusal struct{ error }

// tokenSite is a node as the holder of a token may use it.
type tokenSite struct {
	*Node
	token  string
	rights auth.Rights
}

// ForToken returns the node as a site for the holder of a token, who is not trusted.
// A replica belongs to the name of the token that set it up, and each call needs
// rights on its group, its layers and its queue. Any other call is a Refusal.
func (n *Node) ForToken(token string, rights auth.Rights) Site { return &tokenSite{n, token, rights} }

func (site *tokenSite) refuse(format string, args ...any) error {
	return Refusal{fmt.Errorf("token %s %s", site.token, fmt.Sprintf(format, args...))}
}

func (site *tokenSite) Call(ctx context.Context, r Request, in Stream, out func(Packet) error) (Reply, error) {
	if len(site.rights.Replicate) == 0 {
		return Reply{}, site.refuse("may not replicate: that takes one that was issued with --replicate")
	}
	names, err := site.store.Names(ctx)
	if err != nil {
		return Reply{}, err
	}
	call := &tokenCall{tokenSite: new(*site), names: names}
	r.by = call
	if r.Terms != nil { // which are changed below
		r.Terms = new(*r.Terms)
	}
	r.Address += call.addressSuffix()
	if call.isConfined() {
		if err := call.confineTo(ctx, &r); err != nil {
			return Reply{}, err
		}
	}
	switch {
	case r.Verb == Describe:
		return call.describe(ctx, r.Terms)
	case (r.Verb == Offer || r.Verb == Accept) && r.Terms != nil:
		err = call.checkTerms(r.Terms, r.Verb == Offer)
		if err == nil && r.Verb == Offer && out != nil {
			out = withoutMetadata(out, r.Terms.Group.Mode)
		}
	default:
		if err = call.checkPeer(ctx, r); r.Verb == Leave && errors.Is(err, errNoPeer) {
			return Reply{}, nil
		} else if packets := in; err == nil && in != nil {
			in = func(each func(Packet) error) error {
				return packets(func(p Packet) error {
					if err := call.checkRecords(p.Records); err != nil {
						return err
					}
					return each(p)
				})
			}
		}
	}
	if err != nil {
		return Reply{}, err
	}
	return site.Node.Call(ctx, r, in, out)
}

// withoutMetadata keeps the names of other sites from one that has no use for them.
func withoutMetadata(out func(Packet) error, mode Mode) func(Packet) error {
	return func(p Packet) error {
		if p.Grant != nil && !mode.bothWays() {
			p.Grant.Metadata = Metadata{}
		}
		return out(p)
	}
}

// tokenCall is one call of a token's holder.
type tokenCall struct {
	*tokenSite
	// names are those of the store's layers.
	names []string
	state *siteState
	peer  *peer
	// others are the names of the sites that the holder is not.
	others []string
}

// mayUse checks the right on a layer, and on any other that its name could lead to.
func (call *tokenCall) mayUse(name string, write bool) error {
	may, verb := call.rights.MayRead, "read"
	if write {
		may, verb = call.rights.MayWrite, "write"
	}
	now := name
	if call.state != nil && write {
		now = current(call.state.Former, name)
	}
	if !may(name) || !may(now) || slices.ContainsFunc(call.names, func(other string) bool {
		return strings.EqualFold(other, name) && !may(other) && !slices.Contains(call.names, name)
	}) {
		return call.refuse("may not %s layer %.255q", verb, name)
	}
	return nil
}

// mayHave checks the rights on a group, of which this site is the source or not.
func (call *tokenCall) mayHave(g *Group, layers []string, source bool) error {
	d := g.Delivery
	switch {
	case !call.rights.MayReplicate(g.Name):
		return call.refuse("may not replicate group %.63q", g.Name)
	case source:
	case d.Function != "" || d.Handler != "":
		return call.refuse(
			"may not name a handler, and nor may any other: set the group up at the destination, with --from")
	case d.Queue != "" && !call.rights.MayEnqueue(d.Queue):
		return call.refuse("may not enqueue to queue %.200q", d.Queue)
	case g.Mode.bothWays() && !call.rights.Relay:
		return call.needsRelay("make this site a master or a copy in its own network")
	case d.QueueOnly && g.Mode == OneWay:
		return nil
	}
	for _, name := range layers {
		if err := call.mayUse(name, !source || g.Mode.bothWays()); err != nil {
			return err
		}
	}
	return nil
}

func (call *tokenCall) needsRelay(what string) error {
	return call.refuse("may not %s: that takes one that was issued with --relay", what)
}

// describe leaves out the layers that the holder may not read, and all of other
// replicas that a set-up can do without.
func (call *tokenCall) describe(ctx context.Context, terms *Proposal) (Reply, error) {
	hidden := func(name string) bool { return !call.rights.MayRead(name) }
	if terms != nil {
		terms.Group.Layers = slices.DeleteFunc(append([]string{}, call.names...), func(name string) bool {
			return hidden(name) || terms.Group.Layers != nil && !covers(terms.Group.Layers, name)
		})
	}
	p, err := call.profile(ctx, terms)
	if err != nil {
		return Reply{}, err
	}
	_, peers, err := call.readSite(ctx)
	var shown []Peer
	for _, o := range p.Peers {
		own := slices.ContainsFunc(peers, func(q *peer) bool {
			return q.Token == call.token && q.Site.ID == o.Site.ID && q.Group.Name == o.Group.Name
		})
		if own {
			o.Group.Layers = slices.DeleteFunc(o.Group.Layers, func(name string) bool {
				return hidden(name) && !o.Group.Delivery.QueueOnly
			})
		} else if !call.rights.MayReplicate(o.Group.Name) || slices.ContainsFunc(o.Group.Layers, hidden) {
			continue
		} else {
			o = Peer{Site: Identity{Name: o.Site.Name}, Source: o.Source,
				Group: Group{Name: o.Group.Name, ID: o.Group.ID, Mode: o.Group.Mode, Layers: o.Group.Layers,
					Delivery: Delivery{QueueOnly: !o.Group.Delivery.applies()}}}
		}
		shown = append(shown, o)
	}
	p.Address, p.Peers, p.Layers = "", shown, slices.DeleteFunc(p.Layers, hidden)
	return Reply{Profile: p}, err
}

func isPlain(text string, most int) bool {
	return len(text) <= most && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// checkTerms checks what it can of a set-up before the store is locked.
func (call *tokenCall) checkTerms(terms *Proposal, source bool) error {
	g, party := &terms.Group, &terms.Source
	if source {
		party = &terms.Destination
		if g.Mode.bothWays() { // which is the destination's business
			g.Delivery.Queue = ""
		}
	}
	if err := cmp.Or(g.check(), call.mayHave(g, g.Layers, source)); err != nil {
		return err
	}
	var region sdo.Geometry
	switch {
	case len(g.Layers) == 0 || slices.ContainsFunc(g.Layers, func(name string) bool { return !isPlain(name, 255) }),
		!isPlain(g.ID, 63) || !isPlain(party.Address, 4096) || !link.IsName(terms.Source.ID) ||
			!link.IsName(terms.Destination.ID),
		terms.Enrol && !g.Mode.bothWays(), terms.Join && (g.Mode != TwoWay || terms.Enrol),
		len(g.Subset.Region) > 0 && (region.RestoreWKB(g.Subset.Region) != nil || region.CheckFinite() != nil):
		return errors.New("the terms of the group are damaged")
	case call.rights.Relay:
	case terms.Join:
		return call.needsRelay("connect two masters")
	case terms.Number != 0:
		return call.needsRelay("choose its site number")
	}
	party.Address += call.addressSuffix()
	terms.Supersedes = ""
	return nil
}

// addressSuffix keeps a token's holder from giving another's address.
func (call *tokenCall) addressSuffix() string { return " (token " + call.token + ")" }

// mayReshape reports whether a change may be made to a layer, which is nil if there is
// none. The right to write is enough to make one, or to replace it with the same columns.
func (call *tokenCall) mayReshape(l *layer.Layer, r *lcr.Record) bool {
	if call == nil || l == nil || call.rights.MayAlter(l.Name) {
		return true
	}
	return (r.Operation == lcr.Create || r.Operation == lcr.Replace) && l.Schema.HasFieldsOf(r.Schema)
}

// checkPeer checks a request about a replica that is set up.
func (call *tokenCall) checkPeer(ctx context.Context, r Request) (err error) {
	if !call.rights.MayReplicate(r.Group) {
		return call.refuse("may not replicate group %.63q", r.Group)
	} else if call.state, call.peer, err = call.readReplica(ctx, r); err != nil {
		return err
	}
	p := call.peer
	if p.Token != call.token {
		return call.refuse("did not set up this replica, so it may not speak for it")
	} else if r.Verb == Leave || r.Verb == Await {
		return nil
	} else if r.Verb == Receive && !p.receives() { // before anything is spooled
		return call.refuse("may not send changes in group %s", r.Group)
	}
	readers, err := call.store.Readers(ctx)
	if err == nil && r.Verb == Rows {
		err = call.mayUse(r.Layer, false)
	}
	if err = cmp.Or(err, call.mayHave(&p.Group, p.layers(readers), p.Source)); err != nil || r.Verb != Receive {
		return err
	}
	call.others = []string{call.state.Name}
	for number, name := range call.state.Names {
		if !p.speaksFor(number) {
			call.others = append(call.others, name)
		}
	}
	return call.store.Read(ctx, func(conn driver.Tx) error {
		peers, err := readPeers(ctx, conn)
		for _, o := range peers {
			if o.Site.ID != p.Site.ID {
				call.others = append(call.others, o.Site.Name)
			}
		}
		return err
	})
}

// speaksFor reports whether a site is the peer, or got its number from it.
func (p *peer) speaksFor(site int64) bool {
	return p.Group.Mode.bothWays() && (site == p.Site.Number || site > 0 && site >= p.Spare[0] && site <= p.Spare[1])
}

// lastTime is the end of the year 9999, in microseconds. A clock must have room to go on.
const lastTime = 253402300800e6

// checkRecords refuses changes to other layers and edits in other sites' names. An
// origin that is another site's becomes the peer's.
func (call *tokenCall) checkRecords(records []lcr.Record) error {
	p, origin, allowed := call.peer, "", map[string]bool{}
	for i := range records {
		r := &records[i]
		if p.Group.Delivery.applies() && (!allowed[r.Layer] || r.Operation == lcr.Rename) {
			err := call.mayUse(r.Layer, true)
			if r.Operation == lcr.Rename {
				err = cmp.Or(err, call.mayUse(r.From, true))
			}
			allowed[r.Layer] = true
			if err != nil {
				return err
			}
		}
		t, tagged := readTag(r.Tag)
		switch {
		case !p.Group.Mode.bothWays() && r.Tag != nil, t.Time < 0 || max(t.Time, t.now) > lastTime:
			return lcr.ErrDamaged
		case call.rights.Relay || !tagged:
		case !p.speaksFor(t.Site):
			return call.needsRelay("pass on the edits of other sites")
		case t.Site == p.Site.Number:
			r.Origin = p.Site.Name
		}
		if r.Origin != origin || origin == "" {
			if r.Origin == "" || !isPlain(r.Origin, 255) || strings.HasPrefix(r.Origin, viaPrefix) ||
				strings.HasPrefix(r.Origin, copyPrefix) ||
				!call.rights.Relay && slices.Contains(call.others, r.Origin) {
				r.Origin = p.Site.Name
			}
			origin = r.Origin
		}
	}
	return nil
}
