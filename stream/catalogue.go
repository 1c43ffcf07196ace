package stream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"cartouche/layer"
	"cartouche/layer/driver"
	"cartouche/sdo"
	"cartouche/stream/conflict"
)

// siteState is what a site knows of itself: the row of cartouche_replicas with no group.
type siteState struct {
	Identity
	// Spare is the first and last site number that this site may give to others.
	Spare [2]int64 `json:"spare"`
	Metadata
	// Former leads from the old names of layers to the new.
	Former map[string]string `json:"former,omitempty"`
	// Copies are the layers that a master decides about, and Frozen those of them
	// that take no edits.
	Copies []string `json:"copies,omitempty"`
	Frozen []string `json:"frozen,omitempty"`
	// Clocks are as of the position of stampReader, which last ran at Stamped.
	Clocks  clocks    `json:"clocks"`
	Stamped time.Time `json:"stamped,omitzero"`
	// Misdated corrects the times of local edits.
	Misdated []misdating `json:"misdated,omitempty"`
	// Given has the layers of a destination that is no master, as its source last had
	// them, and Spoilt says how a copy has lost some of that.
	Given  map[string]*sdo.Schema `json:"given,omitempty"`
	Spoilt map[string]string      `json:"spoilt,omitempty"`
	// Departed has the addresses of sites that have left, by the names that they may take again.
	Departed map[string]string `json:"departed,omitempty"`
}

// Metadata is what a new master must know beside the rows and their versions.
type Metadata struct {
	Names    map[int64]string    `json:"names"`
	Methods  []conflict.Rule     `json:"methods,omitempty"`
	Priority []string            `json:"priority,omitempty"`
	Layers   map[string]*tracked `json:"layers"`
	History  []alteration        `json:"history,omitempty"`
}

// hasSiteNamed reports whether a site of the network is known by a name.
func (state *siteState) hasSiteNamed(name string) bool {
	return slices.Contains(slices.Collect(maps.Values(state.Names)), name)
}

// rank returns a site's priority, which is higher for one that wins, and 0 for one that has none.
func (state *siteState) rank(number int64) int {
	if i := slices.Index(state.Priority, state.Names[number]); i >= 0 {
		return len(state.Priority) - i
	}
	return 0
}

func createTables(ctx context.Context, conn driver.Tx) error {
	if exists, err := conn.Exists(ctx, "cartouche_replicas"); exists || err != nil {
		return err
	}
	return conn.Exec(ctx, fmt.Sprintf(`create table cartouche_replicas (group_name text, site text, state text not null, region %[1]s, primary key (group_name, site));
		create table cartouche_versions (layer_key bigint, sdo_gid bigint, edited_at bigint not null, data %[1]s not null, primary key (layer_key, sdo_gid));
		create table cartouche_conflicts (id bigint primary key, layer text not null, sdo_gid bigint not null, found_at bigint not null,
			restored bigint not null, verdict text not null, data %[1]s not null)`, conn.TypeName(sdo.Binary)))
}

// readState returns a state with no ID if the store is no site yet.
func readState(ctx context.Context, conn driver.Tx) (*siteState, string, error) {
	state := &siteState{Metadata: Metadata{Names: map[int64]string{}, Layers: map[string]*tracked{}},
		Former: map[string]string{}, Clocks: clocks{},
		Given: map[string]*sdo.Schema{}, Spoilt: map[string]string{}, Departed: map[string]string{}}
	text, found, err := driver.One[string](ctx, conn, "select state from cartouche_replicas where group_name = ''")
	if !found {
		return state, "", err
	}
	return state, text, decode(text, state)
}

func decode(state string, into any) error {
	if err := json.Unmarshal([]byte(state), into); err != nil {
		return fmt.Errorf("a row of cartouche_replicas is damaged: %w", err)
	}
	return nil
}

// readPeers returns all peers, without their regions.
func readPeers(ctx context.Context, conn driver.Tx) ([]*peer, error) {
	texts, err := driver.All[string](ctx, conn,
		"select state from cartouche_replicas where group_name <> '' order by group_name, site")
	if err != nil {
		return nil, err
	}
	peers := make([]*peer, len(texts))
	for row := range peers {
		peers[row] = new(peer)
		if err == nil {
			err = decode(texts[row], peers[row])
		}
	}
	slices.SortStableFunc(peers, func(a, b *peer) int {
		return slices.Compare([]string{a.Group.Name, a.Site.Name}, []string{b.Group.Name, b.Site.Name})
	})
	return peers, err
}

var errNoPeer = errors.New("does not know this replica")

func (n *Node) readPeer(ctx context.Context, conn driver.Tx, r Request) (*peer, error) {
	row, found, err := driver.One[struct {
		State  string
		Region []byte
	}](ctx, conn, "select state, region from cartouche_replicas where group_name = $1 and site = $2 and group_name <> ''",
		r.Group, r.Peer)
	if isAbsent(err) || err == nil && !found {
		return nil, n.unknown(r)
	} else if err != nil {
		return nil, err
	}
	p := new(peer)
	err = decode(row.State, p)
	p.Group.Subset.Region = row.Region
	return p, err
}

func (n *Node) unknown(r Request) error {
	return fmt.Errorf("%s %w of group %.80s: it was dropped there, or that store was replaced or restored. "+
		"`cartouche replicate recopy %[3]s` sets it up again, and keeps the edits that wait", n.store.Location(),
		errNoPeer, r.Group)
}

// isAbsent reports whether an error means that nothing was ever replicated here.
func isAbsent(err error) bool {
	return layer.IsNoStore(err) || errors.Is(err, driver.ErrNoTable)
}

// readSite reads the site's state and all peers.
func (n *Node) readSite(ctx context.Context) (state *siteState, peers []*peer, err error) {
	err = n.store.Read(ctx, func(conn driver.Tx) (err error) {
		// A server asks every second, and a missing table would be an error in PostgreSQL's log.
		if exists, err := conn.Exists(ctx, "cartouche_replicas"); !exists || err != nil {
			return cmp.Or(err, driver.ErrNoTable)
		}
		if state, _, err = readState(ctx, conn); err == nil {
			peers, err = readPeers(ctx, conn)
		}
		return err
	})
	if isAbsent(err) {
		return &siteState{}, nil, nil
	}
	return state, peers, err
}

// readReplica reads the site's state and the peer of a request.
func (n *Node) readReplica(ctx context.Context, r Request) (state *siteState, p *peer, err error) {
	err = n.store.Read(ctx, func(conn driver.Tx) (err error) {
		if p, err = n.readPeer(ctx, conn, r); err == nil {
			state, _, err = readState(ctx, conn)
		}
		return err
	})
	if layer.IsNoStore(err) {
		err = fmt.Errorf("there is no store at %s", n.store.Location())
	}
	return state, p, err
}
