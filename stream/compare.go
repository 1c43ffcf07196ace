package stream

import (
	"context"
	"fmt"
	"io"
	"slices"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/sdo"
)

// Comparison holds one layer of this site against another's.
type Comparison struct {
	Group string `json:"group"`
	Site  string `json:"site"`
	Layer string `json:"layer"`
	// Problem says that the layer, or a column, is at one site only.
	Problem   string `json:"problem,omitempty"`
	Equal     int64  `json:"equal"`
	Different int64  `json:"different"`
	OnlyHere  int64  `json:"only_here"`
	OnlyThere int64  `json:"only_there"`
	// Examples are the first features that are not equal.
	Examples []Difference `json:"examples,omitempty"`
}

// Difference is a feature that two sites disagree about.
type Difference struct {
	GID int64 `json:"sdo_gid"`
	// Only is "here" or "there". Otherwise Columns are those that differ.
	Only    string   `json:"only,omitempty"`
	Columns []string `json:"columns,omitempty"`
}

// IsEqual reports whether the two sites have the same.
func (c *Comparison) IsEqual() bool {
	return c.Problem == "" && c.Different+c.OnlyHere+c.OnlyThere == 0
}

func (n *Node) rows(ctx context.Context, r Request, out func(Packet) error) error {
	_, p, err := n.readReplica(ctx, r)
	if err != nil {
		return err
	}
	readers, err := n.store.Readers(ctx)
	if err != nil {
		return err
	}
	if !covers(p.layers(readers), r.Layer) {
		return nil
	}
	s := newSubsetFilter(ctx, &Subset{}, Naming{})
	if p.Source {
		naming, _, err := p.namingAt(ctx, n.store.Changes, p.layers(readers), 0)
		if err != nil {
			return err
		}
		s = newSubsetFilter(ctx, &p.Group.Subset, naming)
	}
	snapshot, err := n.store.Snapshot(ctx, r.Layer)
	if layer.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer snapshot.Close()
	return scanLayer(ctx, snapshot.Layers[0], s, out)
}

// Compare holds every value of the chosen groups' layers against the other site's,
// after the rules and transformations. A destination that is no master may have
// columns and layers of its own. It keeps so many examples for each layer.
func (n *Node) Compare(ctx context.Context, which Choice, examples int) ([]Comparison, error) {
	state, peers, err := n.reachable(ctx, which)
	if err != nil {
		return nil, err
	}
	all := []Comparison{}
	for _, p := range peers {
		if p.Group.Delivery.applies() {
			if all, err = n.compare(ctx, all, state.ID, p, examples); err != nil {
				return nil, fmt.Errorf("%s: %w", p.Site.Name, err)
			}
		}
	}
	return all, nil
}

func (n *Node) compare(ctx context.Context, all []Comparison, self string, p *peer, examples int) ([]Comparison, error) {
	site, err := n.connect(ctx, p)
	if err != nil {
		return nil, err
	}
	defer site.Close()
	sites, requests := [2]Site{n, site}, [2]Request{p.about(Rows), {Verb: Rows, Group: p.Group.Name, Peer: self}}
	var names []string
	for i, site := range sites {
		profile, err := describe(ctx, site, nil)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(profile.Peers, func(o Peer) bool {
			return o.Group.Name == p.Group.Name && o.Site.ID == requests[i].Peer
		})
		if at < 0 {
			return nil, fmt.Errorf("%s %w", profile.Address, errNoPeer)
		}
		for _, name := range profile.Layers {
			if o := profile.Peers[at]; covers(o.Group.Layers, name) &&
				(o.Source || o.Group.Mode == TwoWay || slices.Contains(o.Group.Layers, name)) {
				names = union(names, []string{name})
			}
		}
	}
	for _, name := range names {
		var sides [2]*side
		for i, site := range sites {
			requests[i].Layer = name
			sides[i] = &side{packetReader: readPackets(streamOf(ctx, site, requests[i], new(Reply)))}
		}
		c := Comparison{Group: p.Group.Name, Site: p.Site.Name, Layer: name}
		c.run(sides[0], sides[1], p, examples)
		for _, s := range sides {
			if s.err != nil && s.err != io.EOF {
				err = s.err
			}
			s.stop()
		}
		all = append(all, c)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// side is one site's features, in gid order.
type side struct{ *packetReader }

// next moves to the next record, and returns nil at the end.
func (s *side) next() *lcr.Record {
	s.Records = s.Records[min(1, len(s.Records)):]
	if len(s.Records) == 0 {
		s.advance()
	}
	if !s.has(lcr.Insert) {
		return nil
	}
	return &s.Records[0]
}

func (c *Comparison) run(here, there *side, p *peer, examples int) {
	if !here.has(lcr.Create) || !there.has(lcr.Create) {
		c.Problem = "the layer is not here"
		if here.has(lcr.Create) {
			c.Problem = "the layer is not at " + p.Site.Name
		}
		return
	}
	ours, theirs := here.Records[0].Schema, there.Records[0].Schema
	mapping := newColumnMap(theirs, ours, sameName)
	switch masters := p.Group.Mode == TwoWay; {
	case mapping.clash != "":
		c.Problem = "column " + mapping.clash + " has two types"
	case mapping.lacks != nil && (p.Source || masters):
		c.Problem = "column " + ours.Fields[slices.Index(mapping.lacks, true)].Name + " is only here"
	case mapping.surplus != nil && (!p.Source || masters):
		c.Problem = "column " + theirs.Fields[mapping.surplus[0]].Name + " is only at " + p.Site.Name
	case ours.CRS != theirs.CRS:
		c.Problem = "the coordinate systems differ"
	}
	var batch *sdo.Batch
	for a, b := here.next(), there.next(); a != nil || b != nil; {
		var d Difference
		switch {
		case b == nil || a != nil && a.GID < b.GID:
			d, c.OnlyHere = Difference{GID: a.GID, Only: "here"}, c.OnlyHere+1
			a = here.next()
		case a == nil || b.GID < a.GID:
			d, c.OnlyThere = Difference{GID: b.GID, Only: "there"}, c.OnlyThere+1
			b = there.next()
		default:
			if b.New.Batch != batch {
				clear(mapping.views)
				batch = b.New.Batch
			}
			d.GID = a.GID
			for i, row := 1, mapping.row(b.New); i < len(ours.Fields); i++ {
				if mapping.places[i] > 0 && !a.New.Agrees(row, i) {
					d.Columns = append(d.Columns, ours.Fields[i].Name)
				}
			}
			a, b = here.next(), there.next()
			if d.Columns == nil {
				c.Equal++
				continue
			}
			c.Different++
		}
		if len(c.Examples) < examples {
			c.Examples = append(c.Examples, d)
		}
	}
}
