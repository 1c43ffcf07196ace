package stream

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"cartouche/layer"
	"cartouche/sdo"
)

// desk is a transaction that has the site's catalogue to itself.
type desk struct {
	*layer.Tx
	*book
	node *Node
	// saved is the book as it was read.
	saved []byte
	// losses wait for keepLosses, and conflicts counts them all.
	losses    []Conflict
	conflicts int64
	// journal, unless nil, gets the rows that are written to cartouche_versions, by their key.
	journal map[int64][]*sdo.Batch
	// began is what now has read, and head the position that stamp has reached.
	began time.Time
	head  int64
	// copied are the layers that a new copy has brought, and diverged how a master's differed from those.
	copied   []string
	diverged map[string][]alteration
}

// begin starts a transaction. With first set, the store need not be a site yet.
func (n *Node) begin(ctx context.Context, first bool) (*desk, error) {
	tx, err := n.store.Begin(ctx)
	if err != nil {
		return nil, err
	}
	d := &desk{Tx: tx, node: n}
	if err = tx.Conn().Lock(ctx, "\nreplication"); err == nil && first {
		err = createTables(ctx, tx.Conn())
	} else if err == nil && !n.store.IsEmbedded() { // a laptop that goes to sleep must not keep the layers frozen
		err = tx.Conn().Exec(ctx, "set local idle_in_transaction_session_timeout = '2min'")
	}
	if err == nil {
		d.book, d.saved, err = readBook(ctx, tx.Conn())
	}
	if err != nil {
		tx.Close()
		return nil, err
	}
	return d, nil
}

func (d *desk) commit(ctx context.Context) error {
	state, err := json.Marshal(d.book)
	if err == nil && d.ID != "" && !bytes.Equal(state, d.saved) {
		err = d.saveRow(ctx, "", "", state)
	}
	if err == nil {
		err = d.keepLosses(ctx)
	}
	if err != nil {
		return err
	}
	return d.Commit(ctx)
}

func (d *desk) saveRow(ctx context.Context, group, site string, state []byte) error {
	return d.Conn().Exec(ctx, "insert into cartouche_replicas values ($1, $2, $3, null) on conflict (group_name, site) do update set state = $3", group, site, string(state))
}

// save writes all of a peer but its region.
func (d *desk) save(ctx context.Context, p *peer) error {
	bare := *p
	bare.Group.Subset.Region = nil
	state, err := json.Marshal(bare)
	if err != nil {
		return err
	}
	return d.saveRow(ctx, p.Group.Name, p.Site.ID, state)
}

// update runs change in a transaction, on a store that is a site.
func (n *Node) update(ctx context.Context, change func(*desk) error) error {
	d, err := n.begin(ctx, false)
	if err != nil {
		return err
	}
	defer d.Close()
	if err := change(d); err != nil {
		return err
	}
	return d.commit(ctx)
}

// amend changes the peer of a request.
func (n *Node) amend(ctx context.Context, r Request, change func(*desk, *peer) error) error {
	return n.update(ctx, func(d *desk) error {
		p, err := n.readPeer(ctx, d.Conn(), r)
		if err == nil {
			err = change(d, p)
		}
		if err != nil {
			return err
		}
		return d.save(ctx, p)
	})
}
