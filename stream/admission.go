package stream

import (
	"context"
	"errors"
	"maps"
	"slices"

	"cartouche/layer"
	"cartouche/link"
	"cartouche/stream/conflict"
)

// admit checks a peer that a token's holder is setting up, and makes it the token's. It runs
// in the set-up's transaction, so no other peer can come between. The call is nil for a
// site's own set-up, and the grant is nil if this site is the source.
func (call *tokenCall) admit(ctx context.Context, tx *siteTx, terms *Proposal, p *peer, grant *Grant) error {
	if call == nil {
		return nil
	}
	peers, err := readPeers(ctx, tx.Conn())
	if err != nil {
		return err
	}
	call.state = tx.siteState
	a := admission{tokenCall: call, newcomer: p, enrols: terms.Enrol, peers: peers}
	if err := a.check(); err != nil {
		return err
	}
	p.Token = call.token
	if earlier := a.earlierSetup(); earlier != nil {
		p.Spare = earlier.Spare
	}
	if grant != nil {
		return call.confineGrant(tx, grant, &p.Group)
	}
	return nil
}

// admission is a new peer that a token's holder asks for. The holder says who that peer is, and
// may lie, so the checks keep it from passing for another site or changing how others are treated.
type admission struct {
	*tokenCall
	newcomer *peer
	// enrols says that the destination is to get a site number from the source.
	enrols bool
	// peers are all those that this site has.
	peers []*peer
}

// check returns the first reason to refuse the newcomer.
func (a *admission) check() error {
	for _, check := range [...]func() error{
		a.checkRights, a.checkWellFormed, a.checkNotAPeer, a.checkMethods,
		a.checkNotThisSite, a.checkNetwork, a.checkNumber, a.checkName, a.checkRank,
	} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// bringsNumber reports whether the newcomer says what its site number is, and is not given one here.
func (a *admission) bringsNumber() bool {
	return a.newcomer.Group.Mode.bothWays() && !(a.enrols && a.newcomer.Source)
}

// mayBeRenamed reports whether becomeSource gives the newcomer another name, if its own is taken.
func (a *admission) mayBeRenamed() bool { return a.newcomer.Source && a.newcomer.Site.Network == "" }

// earlierSetup returns a peer that the same token has set up with just this identity, or nil.
func (a *admission) earlierSetup() (earlier *peer) {
	for _, other := range a.peers {
		if other.Token == a.token && other.Site == a.newcomer.Site && other.Group.Mode.bothWays() {
			earlier = other
		}
	}
	return earlier
}

// isVouchedFor reports whether the newcomer's word is taken for its name and number.
func (a *admission) isVouchedFor() bool { return a.rights.Relay || a.earlierSetup() != nil }

func (a *admission) checkRights() error {
	return a.mayHave(&a.newcomer.Group, a.newcomer.Group.Layers, a.newcomer.Source)
}

func (a *admission) checkWellFormed() error {
	site := a.newcomer.Site
	hasNames := link.IsName(site.ID) && link.IsName(site.Name) && link.IsName(a.newcomer.Epoch)
	if !hasNames || !isPlain(site.Network, 63) || site.Number < 0 || site.Number > layer.MaxSite {
		return errors.New("the identity of the site is damaged")
	}
	return nil
}

// checkNotAPeer refuses the id, epoch, name or number of a peer. The token may take the place of
// its own: of the same site, or of an attempt that was never confirmed.
func (a *admission) checkNotAPeer() error {
	for _, other := range a.peers {
		replaceable := other.Token == a.token && (other.Site.ID == a.newcomer.Site.ID || !other.Confirmed)
		if !replaceable && a.collidesWith(other) {
			return a.refuseAnothers()
		}
	}
	return nil
}

func (a *admission) collidesWith(other *peer) bool {
	site := a.newcomer.Site
	sameName := other.Site.Name == site.Name && !a.mayBeRenamed()
	sameNumber := other.Site.Number == site.Number && a.bringsNumber() && other.Group.Mode.bothWays()
	return other.Site.ID == site.ID || other.Epoch == a.newcomer.Epoch || sameName || sameNumber
}

func (a *admission) refuseAnothers() error {
	return a.refuse("may not pass for site %s, which is another's", a.newcomer.Site.Name)
}

// checkMethods refuses new conflict methods or priorities that another token's peer would be subject to.
func (a *admission) checkMethods() error {
	g := &a.newcomer.Group
	newPriority, newRules := a.state.changesPriority(g), a.state.changesMethods(g)
	for _, other := range a.peers {
		if other.Token == a.token || !g.Mode.bothWays() || !other.Group.Mode.bothWays() {
			continue
		}
		if newPriority || newRules && overlap(other.Group.Layers, g.Layers) != "" {
			return a.refuse("may not change how other sites' conflicts are resolved: name no methods")
		}
	}
	return nil
}

func (a *admission) checkNotThisSite() error {
	site, own := a.newcomer.Site, a.state.Identity
	sameName := site.Name == own.Name && !(a.mayBeRenamed() && a.enrols)
	sameNumber := site.Number == own.Number && a.bringsNumber() && !a.enrols
	if site.ID == own.ID || sameName || sameNumber {
		return a.refuse("may not pass for this site, %s: give its own another name", own.Name)
	}
	return nil
}

// checkNetwork refuses two sites that keep their numbers, unless those are from one network.
func (a *admission) checkNetwork() error {
	network := a.newcomer.Site.Network
	if a.bringsNumber() && !a.enrols && (network == "" || network != a.state.Network) {
		return errors.New("the two sites are not of one network")
	}
	return nil
}

// checkNumber refuses a number that may be a distant site's.
func (a *admission) checkNumber() error {
	if a.bringsNumber() && !a.isVouchedFor() {
		return a.needsRelay("bring a site number that this site did not give it")
	}
	return nil
}

// checkName refuses the name of any site of the network that this one has heard of.
func (a *admission) checkName() error {
	if !a.mayBeRenamed() && !a.isVouchedFor() && a.state.hasSiteNamed(a.newcomer.Site.Name) {
		return a.refuseAnothers()
	}
	return nil
}

// checkRank keeps a place in the order of priority for the token of that name.
func (a *admission) checkRank() error {
	name := a.newcomer.Site.Name
	ranked := a.newcomer.Group.Mode.bothWays() && slices.Contains(a.state.Priority, name)
	if ranked && name != a.token && !a.isVouchedFor() {
		return a.refuse("may not take the rank of site %s: that takes a token of that name", name)
	}
	return nil
}

// confineGrant takes out of a grant what is not about the group's layers.
func (call *tokenCall) confineGrant(tx *siteTx, grant *Grant, g *Group) error {
	to := grant.Destination
	wellFormed := link.IsName(to.ID) && link.IsName(to.Name) && isPlain(to.Network, 63) && grant.Spare[1] <= lastSpare
	if !wellFormed || tx.ID != "" && to.Name != tx.Name {
		return errors.New("the grant is damaged, or would rename this site")
	}
	metadata := &grant.Metadata
	maps.DeleteFunc(grant.Used, func(name string, _ int64) bool { return !covers(g.Layers, name) })
	maps.DeleteFunc(grant.Cursor.Clocks, func(name string, _ *clock) bool { return !covers(g.Layers, name) })
	maps.DeleteFunc(metadata.Names, func(number int64, name string) bool {
		return tx.Names[number] != "" && tx.Network == grant.Source.Network || !link.IsName(name)
	})
	metadata.Methods = slices.DeleteFunc(metadata.Methods, func(r conflict.Rule) bool { return !covers(g.Layers, r.Layer) })
	if len(tx.Priority) > 0 {
		metadata.Priority = nil
	}
	return nil
}
