package stream

import (
	"slices"
	"time"

	"cartouche/layer"
	"cartouche/stream/conflict"
)

// Mode says which way a group's changes go between two sites.
type Mode string

// The modes.
const (
	// OneWay leaves the destination free to make changes of its own, which stay there.
	OneWay Mode = "one-way"
	// TwoWay makes both sites masters.
	TwoWay Mode = "two-way"
	// Updatable makes a copy that sends its edits to its master, and takes what
	// the master makes of them.
	Updatable Mode = "updatable"
	// ReadOnly makes a copy whose own edits are undone, and kept as conflicts.
	ReadOnly Mode = "read-only"
)

func (m Mode) bothWays() bool { return m == TwoWay || m == Updatable }

// Group defines what two sites replicate.
type Group struct {
	Name string `json:"name"`
	// ID tells groups of one name apart. Add sets it.
	ID   string `json:"id"`
	Mode Mode   `json:"mode"`
	// Layers may be layer.EveryLayer, which takes in those made later.
	Layers []string `json:"layers"`
	Subset Subset   `json:"subset,omitzero"`
	// Methods settle conflicts, and Priority lists sites by name, the highest first.
	Methods  []conflict.Rule `json:"methods,omitempty"`
	Priority []string        `json:"priority,omitempty"`
	Delivery Delivery        `json:"delivery,omitzero"`
	// Every, unless 0, is how long Run leaves between exchanges.
	Every time.Duration `json:"every,omitempty"`
}

// Delivery says what the destination does with records, beside or in place of applying them.
type Delivery struct {
	// Queue gets each record as a message. With QueueOnly that is all.
	Queue     string `json:"queue,omitempty"`
	QueueOnly bool   `json:"queue_only,omitempty"`
	// Handler names one of Options.Handlers, and Function an SQL function of one
	// jsonb argument. Either takes the place of the apply.
	Handler  string `json:"handler,omitempty"`
	Function string `json:"function,omitempty"`
}

func (d Delivery) applies() bool { return !d.QueueOnly && d.Handler == "" && d.Function == "" }

// Identity names a site.
type Identity struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Number gives the site its range of gids. No two sites of a Network have the same.
	Number  int64  `json:"number"`
	Network string `json:"network,omitempty"`
}

// Peer is the other site of a group.
type Peer struct {
	Group   Group    `json:"group"`
	Site    Identity `json:"site"`
	Address string   `json:"address"`
	// Link is empty if it is the other site that makes the connection.
	Link string `json:"link,omitempty"`
	// Source says that the first copy went from here to there.
	Source bool `json:"source"`
}

func (p *Peer) sends() bool    { return p.Source || p.Group.Mode.bothWays() }
func (p *Peer) receives() bool { return !p.Source || p.Group.Mode.bothWays() }

// sendsEdits reports whether the peer's changes are merged here, and isCopy whether this site is a copy of the peer.
func (p *Peer) sendsEdits() bool {
	return p.Group.Mode == TwoWay || p.Group.Mode == Updatable && p.Source
}
func (p *Peer) isCopy() bool {
	return !p.Source && (p.Group.Mode == Updatable || p.Group.Mode == ReadOnly)
}

// peer is a row of cartouche_replicas.
type peer struct {
	Peer
	// Epoch is new for each copy. Until Confirmed, the copy may never have arrived.
	Epoch     string `json:"epoch"`
	Confirmed bool   `json:"confirmed"`
	Suspended bool   `json:"suspended,omitempty"`
	// Sent is how far the peer has said it is in this site's feed, and Applied how
	// far this site is in the peer's.
	Sent    *Cursor `json:"sent,omitempty"`
	Applied *Cursor `json:"applied,omitempty"`
	// Opening is the first that Sent was, where edits go both ways.
	Opening *Cursor `json:"opening,omitempty"`
	// Unfinished has a master's cursors from before a new copy that is not yet confirmed.
	Unfinished *cursors `json:"unfinished,omitempty"`
	// Outdated says that a new copy has given this site other columns than the peer, a master, knows.
	Outdated bool `json:"outdated,omitempty"`
	// Heard is how far a copy had applied this site's feed, at the last of its own that has come.
	Heard int64 `json:"heard,omitempty"`
	// Earlier tells, at a copy, what its unconfirmed edits knew of the master's layers.
	Earlier []earlier `json:"earlier,omitempty"`
	Counts  Counts    `json:"counts"`
	// Delay is how long the last applied change took to get here.
	Delay time.Duration `json:"delay,omitempty"`
	// Failure stops the apply, and Dropped is the SCN of one that is to be passed over.
	Failure *Failure `json:"failure,omitempty"`
	Dropped int64    `json:"dropped,omitempty"`
	// Contact is when the peer last answered, and Drained when it last had no more to send.
	Contact time.Time `json:"contact,omitzero"`
	Drained time.Time `json:"drained,omitzero"`
	// Trouble is why the last exchange failed.
	Trouble string `json:"trouble,omitempty"`
	// Token names the one that set the peer up through the service, and Spare is the
	// site numbers that the peer was given for others.
	Token string   `json:"token,omitempty"`
	Spare [2]int64 `json:"spare,omitzero"`
}

type cursors struct {
	Sent    *Cursor `json:"sent"`
	Opening *Cursor `json:"opening,omitempty"`
}

// earlier says that a copy's feed came up to Through before it took a change to a
// layer, when it had applied its master's up to Applied.
type earlier struct {
	Through int64 `json:"through"`
	Applied int64 `json:"applied"`
}

// appliedAt returns an SCN of the master's, with just the changes to layers that a copy had at one of its own.
func (p *peer) appliedAt(scn int64) int64 {
	for _, e := range p.Earlier {
		if scn <= e.Through {
			return e.Applied
		}
	}
	return p.Applied.SCN
}

// heartbeat is how stale Contact and Drained may get while nothing changes.
const heartbeat = time.Minute

func (p *peer) reader() string { return "replica " + p.Group.Name + " " + p.Site.ID }

// layers are the group's, under all the names that they have had.
func (p *peer) layers(readers []layer.Reader) []string {
	for _, r := range readers {
		if r.Name == p.reader() {
			return union(p.Group.Layers, r.Layers)
		}
	}
	return slices.Clone(p.Group.Layers)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func covers(layers []string, name string) bool {
	return slices.Contains(layers, name) || slices.Contains(layers, layer.EveryLayer)
}

// about returns a request that names a peer to this site.
func (p *peer) about(verb Verb) Request {
	return Request{Verb: verb, Group: p.Group.Name, Peer: p.Site.ID}
}
