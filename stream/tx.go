package stream

import (
	"context"
	"encoding/json"
	"time"

	"cartouche/layer"
)

// siteTx is a transaction that has the site's catalogue to itself.
type siteTx struct {
	*layer.Tx
	*siteState
	node *Node
	// saved is the site's state as it was read.
	saved string
	// unsaved wait for keepLosses, and conflicts counts them all.
	unsaved   []Conflict
	conflicts int64
	// journal, unless nil, gets the rows that are written to cartouche_versions, by their key.
	journal map[int64][]versionColumns
	// began is what now has read, and head the position that stamp has reached.
	began time.Time
	head  int64
	// copied are the layers that a new copy has brought, and diverged how a master's differed from those.
	copied   []string
	diverged map[string][]alteration
}

// begin starts a transaction. With first set, the store need not be a site yet.
func (n *Node) begin(ctx context.Context, first bool) (*siteTx, error) {
	inner, err := n.store.Begin(ctx)
	if err != nil {
		return nil, err
	}
	tx := &siteTx{Tx: inner, node: n}
	if err = tx.Conn().Lock(ctx, "\nreplication"); err == nil && first {
		err = createTables(ctx, tx.Conn())
	} else if err == nil && !n.store.IsEmbedded() { // a laptop that goes to sleep must not keep the layers frozen
		err = tx.Conn().Exec(ctx, "set local idle_in_transaction_session_timeout = '2min'")
	}
	if err == nil {
		tx.siteState, tx.saved, err = readState(ctx, tx.Conn())
	}
	if err != nil {
		tx.Close()
		return nil, err
	}
	return tx, nil
}

func (tx *siteTx) commit(ctx context.Context) error {
	text, err := json.Marshal(tx.siteState)
	if err == nil && tx.ID != "" && string(text) != tx.saved {
		err = tx.saveRow(ctx, "", "", text)
	}
	if err == nil {
		err = tx.saveConflicts(ctx)
	}
	if err != nil {
		return err
	}
	return tx.Commit(ctx)
}

func (tx *siteTx) saveRow(ctx context.Context, group, site string, state []byte) error {
	return tx.Conn().Exec(ctx,
		"insert into cartouche_replicas values ($1, $2, $3, null) on conflict (group_name, "+
			"site) do update set state = $3", group, site, string(state))
}

// save writes all of a peer but its region.
func (tx *siteTx) save(ctx context.Context, p *peer) error {
	bare := *p
	bare.Group.Subset.Region = nil
	state, err := json.Marshal(bare)
	if err != nil {
		return err
	}
	return tx.saveRow(ctx, p.Group.Name, p.Site.ID, state)
}

// update runs change in a transaction, on a store that is a site.
func (n *Node) update(ctx context.Context, change func(*siteTx) error) error {
	tx, err := n.begin(ctx, false)
	if err != nil {
		return err
	}
	defer tx.Close()
	if err := change(tx); err != nil {
		return err
	}
	return tx.commit(ctx)
}

// updatePeer changes the peer of a request.
func (n *Node) updatePeer(ctx context.Context, r Request, change func(*siteTx, *peer) error) error {
	return n.update(ctx, func(tx *siteTx) error {
		p, err := n.readPeer(ctx, tx.Conn(), r)
		if err == nil {
			err = change(tx, p)
		}
		if err != nil {
			return err
		}
		return tx.save(ctx, p)
	})
}
