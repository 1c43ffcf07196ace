package stream

import (
	"context"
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

// Suspend stops or resumes the exchange of changes with the chosen sites,
// whichever end connects. Edits are still captured, and go when it resumes.
func (n *Node) Suspend(ctx context.Context, which Choice, suspended bool) error {
	_, peers, err := n.choose(ctx, which)
	if err == nil && len(peers) == 0 {
		return n.errNoGroups()
	}
	for _, p := range peers {
		err = errors.Join(err, n.updatePeer(ctx, p.about(""), func(_ *siteTx, p *peer) error {
			p.Suspended = suspended
			return nil
		}))
	}
	return err
}

// Drop ends replication with the chosen sites. Both ends keep their layers, and let
// go of their logs. It returns the sites that could not be told, where the group
// is still to be dropped. Unless forced, it refuses to strand a copy's edits.
func (n *Node) Drop(ctx context.Context, which Choice, force bool) (untold []string, err error) {
	state, peers, err := n.choose(ctx, which)
	if err == nil && len(peers) == 0 {
		return nil, n.errNoGroups()
	}
	for _, p := range peers {
		if !force && !p.Source && p.Group.Mode == Updatable {
			if backlog, err := n.backlog(ctx, p.about("")); err != nil || backlog.Records > 0 {
				return untold,
					fmt.Errorf(
						"this copy has edits that %s has not got: "+
							"run `cartouche sync` first, or give them up with --force", p.Site.Name)
			}
		}
		site, err := n.connect(ctx, p)
		if err == nil {
			leave := Request{Verb: Leave, Group: p.Group.Name, Peer: state.ID, Cursor: p.Applied,
				Address: n.store.Location()}
			_, err = site.Call(ctx, leave, nil, nil)
			site.Close()
		}
		if err != nil {
			untold = append(untold, p.Site.Name)
		}
		if err := n.leave(ctx, p.about(Leave)); err != nil {
			return untold, err
		}
	}
	return untold, err
}

// leave forgets a peer, unless the request comes from a stale twin: a store that is
// behind what the peer has confirmed, and is not where the peer was.
func (n *Node) leave(ctx context.Context, r Request) error {
	if _, _, err := n.readReplica(ctx, r); errors.Is(err, errNoPeer) {
		return nil
	} else if err != nil {
		return err
	}
	return n.update(ctx, func(tx *siteTx) error {
		p, err := n.readPeer(ctx, tx.Conn(), r)
		if err != nil {
			return err
		}
		c := r.Cursor
		behind := c != nil && p.Sent != nil && !p.Sent.First && p.Confirmed && (c.Epoch != p.Epoch || c.SCN < p.Sent.SCN)
		if behind && r.Address != p.Address {
			return forked(p.Site.Name, tx.Name, p)
		}
		if err := tx.remove(ctx, p); err != nil {
			return err
		}
		return tx.retrack(ctx)
	})
}

func (tx *siteTx) remove(ctx context.Context, p *peer) error {
	if p.Source && p.Group.Mode.bothWays() {
		tx.Departed[p.Site.Name] = p.Address
	}
	return errors.Join(tx.clearFailure(ctx, p), tx.Unfollow(ctx, p.reader()),
		tx.Conn().Exec(ctx, "delete from cartouche_replicas where group_name = $1 and site = $2", p.Group.Name, p.Site.ID))
}

// retrack forgets all that the remaining peers do not need. With none, the store is no longer a site.
func (tx *siteTx) retrack(ctx context.Context) error {
	peers, err := readPeers(ctx, tx.Conn())
	if err != nil {
		return err
	}
	var layers, given []string
	tx.Copies, tx.Frozen = nil, nil
	for _, p := range peers {
		reader, err := tx.Reader(ctx, p.reader())
		if err != nil && !errors.Is(err, layer.ErrNoReader) {
			return err
		}
		own, mode := union(p.Group.Layers, reader.Layers), p.Group.Mode
		if mode.bothWays() || mode == ReadOnly && !p.Source {
			layers = union(layers, own)
		}
		if !p.Source && mode != TwoWay {
			given = union(given, own)
		}
		if p.isCopy() {
			tx.Copies = union(tx.Copies, own)
		}
		if !p.Source && mode == ReadOnly {
			tx.Frozen = union(tx.Frozen, own)
		}
	}
	for name, t := range tx.Layers {
		if !covers(layers, name) {
			err = errors.Join(err, tx.forgetVersions(ctx, t))
			delete(tx.Layers, name)
		}
	}
	maps.DeleteFunc(tx.Given, func(name string, _ *sdo.Schema) bool { return !covers(given, name) })
	maps.DeleteFunc(tx.Spoilt, func(name, _ string) bool { return !covers(tx.Copies, name) })
	tx.History = slices.DeleteFunc(tx.History, func(a alteration) bool { return !covers(layers, a.Layer) })
	tx.Methods = slices.DeleteFunc(tx.Methods, func(r conflict.Rule) bool {
		return r.Layer != "" && !covers(layers, r.Layer)
	})
	if len(layers) > 0 {
		return errors.Join(err, tx.Refollow(ctx, stampReader, layers...))
	}
	tx.Methods, tx.Priority = nil, nil
	if len(peers) == 0 {
		tx.ID = ""
		err = errors.Join(err, tx.Conn().Exec(ctx, "delete from cartouche_replicas where group_name = ''"))
	}
	return errors.Join(err, tx.Unfollow(ctx, stampReader))
}

// Purge removes the versions and deleted rows of features that were last edited
// before a time, and returns their number. It spares those that an edit still on
// its way from a neighbour could need. If an older edit does come, from farther
// off, it goes to the error queue.
func (n *Node) Purge(ctx context.Context, before time.Time) (purged int64, err error) {
	if _, peers, err := n.readSite(ctx); err != nil || len(peers) == 0 {
		return 0, err
	}
	err = n.update(ctx, func(tx *siteTx) error {
		peers, err := readPeers(ctx, tx.Conn())
		if err == nil {
			err = tx.stamp(ctx)
		}
		if err != nil {
			return err
		}
		for name, t := range tx.Layers {
			limit := before.UnixMicro()
			for _, p := range peers {
				if p.Group.Mode.bothWays() && (covers(p.Group.Layers, name) || len(tx.Former) > 0) {
					limit = min(limit, p.Drained.UnixMicro())
				}
			}
			if limit <= t.Purged || covers(tx.Copies, name) { // a copy has versions only until its master answers
				continue
			}
			const old = " from cartouche_versions where layer_key = $1 and edited_at <= $2"
			found, err := driver.Value[struct{ Count, Latest int64 }](ctx, tx.Conn(),
				"select count(*) as count, max(edited_at) as latest"+old, t.Key, limit)
			if err == nil {
				err = tx.Conn().Exec(ctx, "delete"+old, t.Key, limit)
			}
			if err != nil {
				return err
			}
			purged, t.Purged = purged+found.Count, max(t.Purged, found.Latest)
		}
		return nil
	})
	return purged, err
}
