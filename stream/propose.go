package stream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cartouche/internal/suggest"
	"cartouche/layer"
	"cartouche/link"
	"cartouche/stream/conflict"
)

func (s *Setup) check() error {
	g := &s.Group
	switch {
	case !link.IsName(g.Name):
		return errors.New("a group's name is up to 63 letters, digits, - and _")
	case s.Name != "" && !link.IsName(s.Name) || s.SourceName != "" && !link.IsName(s.SourceName):
		return errors.New("a site's name is up to 63 letters, digits, - and _")
	case s.Number < 0 || s.Number > lastSpare:
		return fmt.Errorf("a site number is from 1 to %d", lastSpare)
	}
	return g.check()
}

func (g *Group) check() error {
	switch d := g.Delivery; {
	case !link.IsName(g.Name) || !slices.Contains([]Mode{OneWay, TwoWay, Updatable, ReadOnly}, g.Mode):
		return fmt.Errorf("a group needs a name and a mode, not %.63q and %.20q", g.Name, g.Mode)
	case g.Mode == TwoWay && !g.Subset.IsWhole():
		return errors.New("a master has all rows and columns: make the destination an updatable copy")
	case !d.applies() && g.Mode != OneWay:
		return errors.New("only in a one-way group can something take the place of the apply")
	case d.QueueOnly && (d.Queue == "" || d.Handler != "" || d.Function != ""), d.Handler != "" && d.Function != "":
		return errors.New("one thing takes the place of the apply: a named queue, a handler or a function")
	case g.Mode == ReadOnly && len(g.Methods) > 0:
		return errors.New("a read-only copy has no conflicts to resolve")
	case len(g.Priority) == 0 && slices.ContainsFunc(g.Methods, func(r conflict.Rule) bool {
		return r.Method == conflict.Priority
	}):
		return errors.New("the method priority needs the sites in their order: give --priority A,B")
	case g.Every < 0:
		return errors.New("the time between exchanges cannot be negative")
	}
	return nil
}

func (n *Node) propose(ctx context.Context, s Setup, other Site) (*setupRun, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	p := &setupRun{Proposal: Proposal{Group: s.Group, Replace: s.Replace, Number: s.Number}, source: n, destination: other}
	remote := &p.Destination
	if s.Pull {
		p.source, p.destination, remote = other, n, &p.Source
	}
	from, err := describe(ctx, p.source, nil)
	if err != nil {
		return nil, err
	}
	if err := p.settleLayers(from); err != nil {
		return nil, err
	}
	to, err := describe(ctx, p.destination, &p.Proposal)
	if err != nil {
		return nil, err
	}
	switch {
	case from.Address == to.Address && !s.Link.IsService():
		return nil, errors.New("the source and the destination are the same store")
	case from.Site.ID != "" && from.Site.ID == to.Site.ID:
		return nil,
			fmt.Errorf(
				"both stores are site %s, so one is a copy of the other: drop its groups, or start from an empty store",
				from.Site.Name)
	}
	if s.Link.Name != "" && s.Pull {
		s.SourceName = cmp.Or(s.SourceName, s.Link.Name)
	} else if s.Link.Name != "" {
		s.Name = cmp.Or(s.Name, s.Link.Name)
	}
	p.Source, p.Destination = partyOf(from, s.SourceName), partyOf(to, s.Name)
	if to.Site.ID == "" && p.Destination.Name == p.Source.Name {
		p.Destination.Name += "_2"
	}
	if s.Link.IsService() {
		remote.Address = s.Link.Address
	}
	return p, p.resolve(from, to)
}

func describe(ctx context.Context, site Site, terms *Proposal) (*Profile, error) {
	reply, err := site.Call(ctx, Request{Verb: Describe, Terms: terms}, nil, nil)
	if err == nil && reply.Profile == nil {
		err = errors.New("the other site did not describe itself")
	}
	return reply.Profile, err
}

func partyOf(p *Profile, name string) Party {
	party := Party{p.Site, p.Address, p.Embedded}
	if party.ID == "" {
		party.ID, party.Name = rand.Text(), cmp.Or(name, NameOf(p.Address))
	}
	return party
}

// NameOf returns the name that a store has as a site, unless it is given one.
func NameOf(location string) string {
	location, _, _ = strings.Cut(location, "?")
	base := filepath.Base(location)
	name := []rune(strings.Map(func(r rune) rune {
		if link.IsName("x" + string(r)) {
			return r
		}
		return '_'
	}, strings.TrimSuffix(base, filepath.Ext(base))))
	for len(string(name)) > 50 {
		name = name[:len(name)-1]
	}
	return cmp.Or(strings.TrimLeft(string(name), "-"), "site")
}

// settleLayers gives the group the source's own names for its layers, and its id.
func (p *setupRun) settleLayers(from *Profile) error {
	g := &p.Group
	g.ID, g.Layers = rand.Text(), slices.Clone(g.Layers)
	if i := slices.IndexFunc(from.Peers, func(o Peer) bool { return o.Group.Name == g.Name }); i >= 0 {
		g.ID = from.Peers[i].Group.ID
		if len(g.Layers) == 0 {
			g.Layers = existing(from.Peers[i].Group.Layers, from)
		}
	}
	if len(g.Layers) == 0 {
		return fmt.Errorf("%s has no group %s yet, so name its layers", from.Address, g.Name)
	}
	for i, name := range g.Layers {
		if at := slices.IndexFunc(from.Layers,
			func(other string) bool { return strings.EqualFold(other, name) }); at >= 0 &&
			!slices.Contains(from.Layers, name) {
			g.Layers[i] = from.Layers[at]
		} else if near := suggest.Nearest(name, from.Layers); at < 0 && name != layer.EveryLayer && near != "" {
			return fmt.Errorf("%s has no layer %s; did you mean %s?", from.Address, name, near)
		} else if at < 0 && name != layer.EveryLayer {
			return fmt.Errorf("%s has no layer %s", from.Address, name)
		}
	}
	g.Layers = union(g.Layers, nil)
	if covers(g.Layers, layer.EveryLayer) {
		g.Layers = []string{layer.EveryLayer}
	}
	return nil
}

// existing leaves out the names of layers that were renamed or dropped.
func existing(layers []string, at *Profile) []string {
	return slices.DeleteFunc(slices.Clone(layers), func(name string) bool {
		return name != layer.EveryLayer && !slices.Contains(at.Layers, name)
	})
}

func overlap(a, b []string) string {
	for _, name := range slices.Concat(a, b) {
		if covers(a, name) && covers(b, name) {
			return name
		}
	}
	return ""
}

// isMaster reports whether a site has all of the group's layers as a master of it.
func (p *Proposal) isMaster(peers []Peer) bool {
	return slices.ContainsFunc(peers, func(o Peer) bool {
		return o.Group.ID == p.Group.ID && o.Group.Mode == TwoWay &&
			!slices.ContainsFunc(p.Group.Layers, func(name string) bool { return !covers(o.Group.Layers, name) })
	})
}

// resolve settles the rest of the proposal, and refuses one that would lose data or never converge.
func (p *setupRun) resolve(from, to *Profile) error {
	g := &p.Group
	at := slices.IndexFunc(to.Peers, func(o Peer) bool { return o.Group.Name == g.Name && o.Site.ID == p.Source.ID })
	if at < 0 { // the source may have been restored to a time before it was that site
		at = slices.IndexFunc(to.Peers, func(o Peer) bool {
			return o.Group.Name == g.Name && !o.Source && o.Address == p.Source.Address
		})
	}
	p.again = at >= 0
	if p.again && to.Peers[at].Site.ID != p.Source.ID {
		p.Supersedes = to.Peers[at].Site.ID
	}
	p.Forgotten = p.again && !slices.ContainsFunc(from.Peers, func(o Peer) bool {
		return o.Group.Name == g.Name && o.Site.ID == p.Destination.ID
	})
	if p.again && !p.Replace {
		return fmt.Errorf("%s has group %s with %s already: use `cartouche sync`, or --replace to start it afresh",
			to.Address, g.Name, p.Source.Name)
	} else if p.again && to.Peers[at].Group.Mode != g.Mode {
		return fmt.Errorf("group %s is %s at %s: to make it %s, run `cartouche replicate drop %[1]s` there first",
			g.Name, to.Peers[at].Group.Mode, to.Address, g.Mode)
	}
	sameNetwork := to.Site.Network != "" && to.Site.Network == from.Site.Network
	p.Join = !p.again && g.Mode == TwoWay && sameNetwork && p.isMaster(from.Peers) && p.isMaster(to.Peers)
	// A source that has forgotten the destination may have given its number to another.
	numberNeeded := slices.ContainsFunc(to.Peers, func(o Peer) bool { return o.Group.Mode.bothWays() && !p.isEarlier(o) })
	p.Enrol = g.Mode.bothWays() && (!sameNetwork || p.Forgotten && !numberNeeded)
	if p.Join && (len(g.Methods) > 0 || len(g.Priority) > 0) {
		return fmt.Errorf("both sites have group %s already, and its methods with it", g.Name)
	}
	if err := p.checkSource(from.Peers); err != nil {
		return err
	}
	return p.checkDestination(to)
}

func (p *Proposal) checkSource(peers []Peer) error {
	for _, o := range peers {
		name := overlap(o.Group.Layers, p.Group.Layers)
		switch same := o.Group.Name == p.Group.Name && o.Site.ID == p.Destination.ID; {
		case name == "" || o.Source || same && o.Group.Mode == TwoWay:
		case same:
			return fmt.Errorf("in group %s, %s is the source of %s: drop the group to turn it round",
				o.Group.Name, o.Site.Name, p.Source.Name)
		case o.Group.Mode == ReadOnly && p.Group.Mode.bothWays(), o.Group.Mode == Updatable && p.Group.Mode == TwoWay:
			return fmt.Errorf("layer %s at %s is itself a %s copy: replicate from its master, %s",
				name, p.Source.Name, o.Group.Mode, o.Site.Name)
		}
	}
	return nil
}

// isEarlier reports whether a peer of the destination's is the set-up that this one replaces.
func (p *Proposal) isEarlier(o Peer) bool {
	return o.Group.Name == p.Group.Name && o.Site.ID == cmp.Or(p.Supersedes, p.Source.ID)
}

func (p *Proposal) checkDestination(to *Profile) error {
	g, again := &p.Group, slices.ContainsFunc(to.Peers, p.isEarlier)
	for _, o := range to.Peers {
		switch name := overlap(o.Group.Layers, g.Layers); {
		case p.isEarlier(o):
		case p.Enrol && o.Group.Mode.bothWays():
			return fmt.Errorf("%s and %s have their site numbers from different networks, "+
				"so their ids could collide: drop group %s at %[1]s, or go one way",
				p.Destination.Name, p.Source.Name, o.Group.Name)
		case name == "" || p.Join || again || !g.Delivery.applies() || !o.Source && !o.Group.Delivery.applies():
		default:
			return fmt.Errorf("%s replicates layer %s with %s already, in group %s. "+
				"Two masters of one group can be connected; otherwise drop that group first",
				p.Destination.Name, name, o.Site.Name, o.Group.Name)
		}
	}
	if p.Replace || p.Join || !g.Delivery.applies() || len(to.Filled) == 0 {
		return nil
	}
	return fmt.Errorf("%s has features in layer %s already, and they would be lost: use --replace if that is meant",
		to.Address, to.Filled[0])
}
