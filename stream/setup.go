package stream

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"cartouche/layer"
	"cartouche/link"
)

// Setup is a group to set up between this store and another.
type Setup struct {
	// Group may leave out its layers if the source has a group of that name.
	Group Group
	// Link leads to the other store, which is the destination unless Pull is set.
	// This store keeps it, and makes all connections.
	Link link.Link
	Pull bool
	// Replace lets the copy take the place of layers that have features.
	Replace bool
	// SourceName and Name are for the two stores, if they are not sites yet. The
	// default is that of the file or the database.
	SourceName, Name string
	// Number, unless 0, is the destination's site number. It is for when the source
	// has none left to give, and must be one that no other site has.
	Number int64
}

// Profile describes a site to one that would replicate with it.
type Profile struct {
	// Site has no ID if the store is no site yet.
	Site     Identity `json:"site"`
	Address  string   `json:"address"`
	Embedded bool     `json:"embedded"`
	Layers   []string `json:"layers"`
	// Filled are those of the layers in the request's terms that have features.
	Filled []string `json:"filled,omitempty"`
	Peers  []Peer   `json:"peers"`
}

// Proposal is a Setup as it is put to both sites.
type Proposal struct {
	Group Group `json:"group"`
	// Source and Destination have the identity that each has, or is to have.
	Source      Party `json:"source"`
	Destination Party `json:"destination"`
	// Enrol asks the source for a site number of its network: Number, unless that is 0.
	Enrol  bool  `json:"enrol,omitempty"`
	Number int64 `json:"number,omitempty"`
	// Join connects two masters that have the layers already, by way of others.
	Join    bool `json:"join,omitempty"`
	Replace bool `json:"replace,omitempty"`
	// Forgotten says that only the destination has the group already. Supersedes, unless
	// empty, is the id under which it knew the source.
	Forgotten  bool   `json:"forgotten,omitempty"`
	Supersedes string `json:"supersedes,omitempty"`
}

// Party is one end of a Proposal.
type Party struct {
	Identity
	Address  string `json:"address"`
	Embedded bool   `json:"embedded"`
}

// copies reports whether the present rows go to the destination.
func (p *Proposal) copies() bool { return !p.Join && !p.Group.Delivery.QueueOnly }

func (n *Node) profile(ctx context.Context, terms *Proposal) (*Profile, error) {
	state, peers, err := n.readSite(ctx)
	if err != nil {
		return nil, err
	}
	p := &Profile{Site: state.Identity, Address: n.store.Location(), Embedded: n.store.IsEmbedded()}
	if p.Layers, err = n.store.Names(ctx); isAbsent(err) {
		return p, nil
	} else if err != nil {
		return nil, err
	}
	readers, err := n.store.Readers(ctx)
	for _, other := range peers {
		other.Group.Layers = other.layers(readers)
		p.Peers = append(p.Peers, other.Peer)
	}
	for _, name := range p.Layers {
		if err == nil && terms != nil && (terms.Group.Layers == nil || covers(terms.Group.Layers, name)) {
			var snapshot *layer.Snapshot
			var full bool
			if snapshot, err = n.store.Snapshot(ctx, name); err == nil {
				full, err = hasFeatures(ctx, snapshot.Layers[0])
				snapshot.Close()
			}
			if full {
				p.Filled = append(p.Filled, name)
			}
		}
	}
	return p, err
}

// Outcome tells what Add or Recopy did.
type Outcome struct {
	Group       string   `json:"group"`
	Mode        Mode     `json:"mode"`
	Source      Identity `json:"source"`
	Destination Identity `json:"destination"`
	Layers      []string `json:"layers"`
	// Features were copied, unless Joined says that both sites had them.
	Features int64 `json:"features"`
	Joined   bool  `json:"joined,omitempty"`
	// HandedIn counts the destination's edits that could reach the source only by way of the
	// new copy, and Conflicts those that the destination keeps as such.
	HandedIn  int64 `json:"handed_in,omitempty"`
	Conflicts int64 `json:"conflicts,omitempty"`
	// Link, after CheckoutVia, is the name of the file's link to the service.
	Link string `json:"link,omitempty"`
}

// setupRun is a set-up in progress.
type setupRun struct {
	Proposal
	source, destination Site
	// again says that the two have the group already.
	again bool
}

// Add sets up a group: it registers readers, copies the present rows and their
// position from one snapshot, and stores both in one transaction. If it fails
// nothing is left, and if it is killed it can be run again.
func (n *Node) Add(ctx context.Context, s Setup) (Outcome, error) {
	if err := n.store.CheckFeed(ctx); !s.Pull && errors.Is(err, layer.ErrNoFeed) { // before either store is made a site
		return Outcome{}, err
	}
	other, err := n.dial(ctx, s.Link)
	if err != nil {
		return Outcome{}, err
	}
	defer other.Close()
	p, err := n.propose(ctx, s, other)
	if err != nil {
		return Outcome{}, err
	}
	atSource, atDestination := Request{Group: p.Group.Name, Peer: p.Destination.ID},
		Request{Group: p.Group.Name, Peer: p.Source.ID}
	offer, accept := Request{Verb: Offer, Terms: &p.Proposal}, Request{Verb: Accept, Terms: &p.Proposal}
	if p.again && !p.Forgotten && p.Group.Mode.bothWays() {
		offer.Cursor, accept.Cursor, err = p.collect(ctx, atSource, atDestination)
		if err != nil {
			return Outcome{}, err
		}
	}
	if s.Pull {
		accept.via = &s.Link
	} else {
		offer.via = &s.Link
	}
	outcome, copy := Outcome{Group: p.Group.Name, Mode: p.Group.Mode, Layers: p.Group.Layers, Joined: p.Join},
		streamOf(ctx, p.source, offer, new(Reply))
	reply, err := p.destination.Call(ctx, accept, func(each func(Packet) error) error {
		return copy(func(packet Packet) error {
			if packet.Grant != nil {
				outcome.Source, outcome.Destination = packet.Grant.Source, packet.Grant.Destination
			}
			return each(packet)
		})
	}, nil)
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		// The commit may have gone through, and only its answer be lost.
		if _, known := p.destination.Call(ctx, atDestination.to(Position), nil, nil); known != nil && !p.again {
			_, _ = p.source.Call(ctx, atSource.to(Leave), nil, nil) // or else the next attempt does it
		}
		return Outcome{}, err
	}
	outcome.Features, atSource.Cursor = reply.Counts.Records, reply.Cursor
	outcome.HandedIn, outcome.Conflicts = reply.HandedIn, reply.Counts.Conflicts
	_, err = p.source.Call(ctx, atSource.to(Acknowledge), nil, nil)
	if err != nil || outcome.HandedIn == 0 {
		return outcome, err
	}
	own := atSource
	if s.Pull {
		own = atDestination
	}
	state, peer, err := n.readReplica(ctx, own)
	if err != nil {
		return outcome, err
	}
	if e := n.exchange(ctx, state.ID, peer, other); e.Problem != "" {
		return outcome, fmt.Errorf("the layers were copied, and the edits of %s wait for the next sync: %s",
			outcome.Destination.Name, e.Problem)
	}
	return outcome, nil
}

// Checkout makes a file a copy of the store that s.Link leads to: of all its layers,
// unless s names some. The file keeps the link. If it is new, a failure removes it.
func Checkout(ctx context.Context, file string, s Setup, options Options) (outcome Outcome, err error) {
	_, absent := os.Lstat(file)
	store, err := layer.Open(file, options.Store)
	if err != nil {
		return outcome, err
	}
	n := Open(store, options)
	defer func() {
		if _, peers, failure := n.readSite(context.WithoutCancel(ctx)); err != nil && absent != nil && failure == nil &&
			len(peers) == 0 {
			defer os.Remove(file)
		}
		store.Close()
	}()
	s.Pull = true
	if len(s.Group.Layers) == 0 {
		master, err := n.dial(ctx, s.Link)
		if err != nil {
			return outcome, err
		}
		defer master.Close()
		profile, err := describe(ctx, master, nil)
		if err != nil {
			return outcome, err
		}
		s.Group.Layers = profile.Layers
		if len(profile.Layers) == 0 {
			return outcome, fmt.Errorf("%s has no layers to check out", profile.Address)
		}
	}
	return n.Add(ctx, s)
}

func (r Request) to(verb Verb) Request {
	r.Verb = verb
	return r
}

// collect gets a destination's edits to the source, before a new copy replaces them, and
// returns how far each has come in the other's feed. Accept carries over what cannot get there.
func (p *setupRun) collect(ctx context.Context, atSource, atDestination Request) (destination, source *Cursor, err error) {
	at, err := p.destination.Call(ctx, atDestination.to(Position), nil, nil)
	if err != nil {
		return nil, nil, err
	}
	atSource.Applied = at.Cursor
	_, err = transfer(ctx, p.destination, p.source, atDestination, atSource)
	// What only a new copy mends must not prevent one. From afar, an error is only its text.
	if err != nil && !strings.Contains(err.Error(), "replicate recopy") {
		return nil, nil, fmt.Errorf("the edits of %s must reach %s first: %w", p.Destination.Name, p.Source.Name, err)
	}
	at, err = p.source.Call(ctx, atSource.to(Position), nil, nil)
	return atSource.Applied, at.Cursor, err
}

// Steps says what Add would do, and changes nothing.
func (n *Node) Steps(ctx context.Context, s Setup) ([]string, error) {
	other, err := n.dial(ctx, s.Link)
	if err != nil {
		return nil, err
	}
	defer other.Close()
	p, err := n.propose(ctx, s, other)
	if err != nil {
		return nil, err
	}
	source, destination, layers := p.Source.Name, p.Destination.Name, strings.Join(p.Group.Layers, ", ")
	var steps []string
	step := func(wanted bool, site, format string, args ...any) {
		if wanted {
			steps = append(steps, "at "+site+": "+fmt.Sprintf(format, args...))
		}
	}
	step(p.again && p.Group.Mode.bothWays(), source, "apply the edits that %s has not yet sent", destination)
	step(!s.Pull, source, "keep a link to %s", destination)
	step(p.Enrol, source, "give %s a site number, and with it a range of ids", destination)
	step(true, source, "capture: register a reader of the change log for %s", layers)
	for _, name := range union(p.Group.Subset.layers(), nil) {
		step(p.Group.Subset.Where[name] != "", source, "rule: send only the features of %s where %s",
			name, p.Group.Subset.Where[name])
		step(len(p.Group.Subset.Drop[name])+len(p.Group.Subset.Rename[name]) > 0, source,
			"transformation: drop or rename columns of %s", name)
	}
	step(len(p.Group.Subset.Region) > 0, source, "rule: send only the features that meet the region")
	step(p.copies(), source, "read the rows and the log's position from one snapshot")
	step(s.Pull, destination, "keep a link to %s", source)
	step(p.Group.Delivery.Queue != "", destination, "make the queue %s, unless it exists", p.Group.Delivery.Queue)
	step(p.copies(), destination, "store the rows and that position in one transaction")
	step(!p.copies(), destination, "store the position, and copy nothing")
	step(p.Group.Mode.bothWays(), destination, "capture: register a reader of the change log for %s", layers)
	step(true, source, "mark the set-up as complete; from now on `cartouche sync` or `serve` propagates and applies")
	return steps, nil
}

// Recopy copies a group's layers afresh from the site that was their source or,
// between masters, from the one that is named. The destination's edits get there first.
func (n *Node) Recopy(ctx context.Context, which Choice, source string) (Outcome, error) {
	state, p, err := n.chooseOne(ctx, which)
	if err != nil {
		return Outcome{}, err
	}
	s := Setup{Group: p.Group, Pull: !p.Source, Replace: true}
	switch {
	case source == "" && p.Group.Mode == TwoWay:
		return Outcome{}, fmt.Errorf("say which master has the right rows: --from %s or --from %s", state.Name, p.Site.Name)
	case source != "" && source != state.Name && source != p.Site.Name:
		return Outcome{}, fmt.Errorf("the sites here are %s and %s, not %s", state.Name, p.Site.Name, source)
	case source != "":
		s.Pull = source == p.Site.Name
	}
	if s.Link, err = n.linkTo(ctx, p); err != nil {
		return Outcome{}, err
	}
	// The source knows what has become of the layers.
	site := Site(n)
	request := p.about(Describe)
	if s.Pull {
		if site, err = n.dial(ctx, s.Link); err != nil {
			return Outcome{}, err
		}
		defer site.Close()
		request.Peer = state.ID
	}
	from, err := describe(ctx, site, nil)
	if err != nil {
		return Outcome{}, err
	}
	for _, o := range from.Peers {
		if o.Group.Name == request.Group && o.Site.ID == request.Peer {
			s.Group.Layers = o.Group.Layers
		}
	}
	s.Group.Layers = existing(s.Group.Layers, from)
	if p.Group.Mode != OneWay {
		s.Group.Methods, s.Group.Priority = nil, nil // they stay as the source has them
	}
	return n.Add(ctx, s)
}
