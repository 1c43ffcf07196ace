// Package stream replicates layers between stores, after Oracle Streams.
//
// Capture is the change feed of package layer, with a registered reader for each
// destination. Propagation reads pages of it over a link. Apply writes them in the
// same transaction as the position that they lead to, so each counts exactly once.
//
// A Node is one store's part in this. All that one site asks of another goes
// through Site, and the site that has the link both pushes and pulls.
package stream

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"cartouche/internal/parallel"
	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/link"
	"cartouche/queue"
)

// Site is a store that takes part in replication, here or far away.
type Site interface {
	// Call does what a request asks. A verb reads in, or writes to out, or does
	// neither; what it does not use may be nil. If in fails, Call undoes whatever
	// it has not committed, and returns that error.
	Call(ctx context.Context, request Request, in Stream, out func(Packet) error) (Reply, error)
	Close()
}

// Stream passes packets to each, which may keep them, until either fails.
type Stream func(each func(Packet) error) error

// Verb says what a request is for.
type Verb string

// The verbs.
const (
	Describe    Verb = "describe"    // the site, its layers and its peers
	Offer       Verb = "offer"       // register a peer, and write out a grant and the present rows
	Accept      Verb = "accept"      // read what Offer wrote
	Position    Verb = "position"    // how far the site has applied the peer's changes
	Send        Verb = "send"        // write out the changes after a cursor
	Receive     Verb = "receive"     // read what Send wrote, and apply it
	Acknowledge Verb = "acknowledge" // the peer has applied all up to a cursor
	Await       Verb = "await"       // return when there may be changes after a cursor, or in a second
	Rows        Verb = "rows"        // write out one layer as the peer should have it
	Leave       Verb = "leave"       // forget the peer
)

// Request is what one site asks of another. It travels as JSON.
type Request struct {
	Verb Verb `json:"verb"`
	// Group is a group's name, and Peer the id of the site at its other end.
	Group  string  `json:"group,omitempty"`
	Peer   string  `json:"peer,omitempty"`
	Cursor *Cursor `json:"cursor,omitempty"`
	// Until, unless 0, is the last SCN to send.
	Until int64     `json:"until,omitempty"`
	Layer string    `json:"layer,omitempty"`
	Terms *Proposal `json:"terms,omitempty"`
	// Now, in a Send, is the time by the peer's clock.
	Now time.Time `json:"now,omitzero"`
	// Applied, in a Receive, is how far the sender is in this site's feed.
	Applied *Cursor `json:"applied,omitempty"`
	// Address, in a Leave, is where the peer's store is.
	Address string `json:"address,omitempty"`

	// via is the link to keep for the peer. Only a site's own Node can give one.
	via *link.Link
	// by, unless nil, is the token's holder who asks.
	by *tokenCall
}

// Reply answers a Request. It travels as JSON.
type Reply struct {
	Profile *Profile `json:"profile,omitempty"`
	Cursor  *Cursor  `json:"cursor,omitempty"`
	// Counts are of what was applied or copied.
	Counts Counts `json:"counts,omitzero"`
	// Until asks for the changes again, but only up to this SCN: something after
	// the cursor cannot be applied, and this is the way to find it.
	Until     int64 `json:"until,omitempty"`
	Suspended bool  `json:"suspended,omitempty"`
	// Waiting says that earlier changes have yet to arrive by way of another site.
	Waiting bool     `json:"waiting,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	// Now is the time by the site's clock, where edits go both ways.
	Now time.Time `json:"now,omitzero"`
	// Spoilt says why a copy must be made again.
	Spoilt string `json:"spoilt,omitempty"`
	// Misdated counts the edits that were sent with their times corrected.
	Misdated int64 `json:"misdated,omitempty"`
	// HandedIn counts the destination's edits that were carried over to a new copy.
	HandedIn int64 `json:"handed_in,omitempty"`
}

// Counts measure a flow of changes.
type Counts struct {
	Transactions int64 `json:"transactions"`
	Records      int64 `json:"records"`
	Conflicts    int64 `json:"conflicts"`
}

func (c *Counts) add(o Counts) {
	c.Transactions, c.Records, c.Conflicts = c.Transactions+o.Transactions, c.Records+o.Records, c.Conflicts+o.Conflicts
}

// Packet is a few megabytes of a Stream.
type Packet struct {
	Header
	Records []lcr.Record
	// foreign says that it came over the network.
	foreign bool
}

// Header is what a packet says about its records.
type Header struct {
	// From is the last whole transaction before the records. Through is set if they
	// end with a whole one too.
	From    *Cursor `json:"from,omitempty"`
	Through *Cursor `json:"through,omitempty"`
	// Knew, for edits, is what their site knew at the first of them. It learns the changes to layers among them.
	Knew *Knowledge `json:"knew,omitempty"`
	// Replaced comes after the records.
	Replaced *Replacement `json:"replaced,omitempty"`
	// Grant starts a copy, and End ends it.
	Grant *Grant `json:"grant,omitempty"`
	End   bool   `json:"end,omitempty"`
}

// AppendBinary appends the header's length, the header as JSON, and the records as a block.
func (p Packet) AppendBinary(dst []byte) ([]byte, error) {
	header, err := json.Marshal(p.Header)
	return lcr.AppendBlock(append(binary.AppendUvarint(dst, uint64(len(header))), header...), p.Records), err
}

// UnmarshalBinary reads what AppendBinary wrote. The packet shares data's memory.
func (p *Packet) UnmarshalBinary(data []byte) (err error) {
	size, n := binary.Uvarint(data)
	*p = (Packet{})
	if n <= 0 || size > uint64(len(data)-n) || json.Unmarshal(data[n:n+int(size)], &p.Header) != nil {
		return lcr.ErrDamaged
	}
	p.Records, err = lcr.ReadBlock(nil, data[n+int(size):])
	return err
}

// Handler takes the place of the apply. It gets records in order, some whole
// transactions at a time or a large one in pieces, and what it does in tx commits
// with the position. An error sends the transaction at fault to the error queue.
type Handler func(ctx context.Context, tx *layer.Tx, records []lcr.Record) error

// Options adjust a Node.
type Options struct {
	// Store is for opening the stores that links lead to.
	Store layer.Options
	// Handlers are those that groups may name.
	Handlers map[string]Handler
	// Dial, unless nil, takes the place of the usual way to reach a site.
	Dial func(ctx context.Context, l link.Link) (Site, error)
}

// Node is a store's part in replication. It is safe for concurrent use, and any
// number may work on one store.
type Node struct {
	store   *layer.Store
	options Options
	queues  *queue.Queues
}

// Open returns the node of a store. It touches nothing until it is used.
func Open(store *layer.Store, options Options) *Node {
	return &Node{store, options, queue.Open(store)}
}

// Close does nothing: the store is the caller's.
func (n *Node) Close() {}

// linked is a node that was opened through a link.
type linked struct{ *Node }

func (l linked) Close() { l.store.Close() }

func (n *Node) dial(ctx context.Context, l link.Link) (Site, error) {
	if n.options.Dial != nil {
		return n.options.Dial(ctx, l)
	}
	if l.IsService() {
		return Remote(l), nil
	}
	store, err := l.Open(n.options.Store)
	if err != nil {
		return nil, err
	}
	return linked{Open(store, n.options)}, nil
}

// Call makes the node a Site.
func (n *Node) Call(ctx context.Context, r Request, in Stream, out func(Packet) error) (Reply, error) {
	switch {
	case r.Verb == Describe:
		profile, err := n.profile(ctx, r.Terms)
		return Reply{Profile: profile}, err
	case r.Verb == Offer && r.Terms != nil && out != nil:
		return Reply{}, n.offer(ctx, r, out)
	case r.Verb == Accept && r.Terms != nil && in != nil:
		return n.accept(ctx, r, in)
	case r.Verb == Position:
		return n.position(ctx, r)
	case r.Verb == Send && out != nil:
		return n.send(ctx, r, out)
	case r.Verb == Receive && in != nil:
		return n.receive(ctx, r, in)
	case r.Verb == Acknowledge && r.Cursor != nil:
		return Reply{}, n.acknowledge(ctx, r)
	case r.Verb == Await && r.Cursor != nil:
		return Reply{}, n.store.AwaitChanges(ctx, r.Cursor.SCN)
	case r.Verb == Rows && out != nil:
		return Reply{}, n.rows(ctx, r, out)
	case r.Verb == Leave:
		return Reply{}, n.leave(ctx, r)
	}
	return Reply{}, fmt.Errorf("the request %.40q is incomplete, or from a newer Cartouche", r.Verb)
}

// streamOf returns what a site writes out for a request, which it does while the
// reader is busy with the packet before. The reply is set when the stream ends.
func streamOf(ctx context.Context, site Site, request Request, reply *Reply) Stream {
	return func(each func(Packet) error) (err error) {
		ctx, cancel := context.WithCancel(ctx)
		var writer sync.WaitGroup
		defer func() { cancel(); writer.Wait() }()
		var failure error
		packets := make(chan Packet, 1)
		writer.Go(func() {
			defer close(packets)
			failure = parallel.Protect(func() (err error) {
				*reply, err = site.Call(ctx, request, nil, func(p Packet) error {
					select {
					case packets <- p:
						return nil
					case <-ctx.Done():
						return ctx.Err()
					}
				})
				return err
			})
		})
		for p := range packets {
			if err := each(p); err != nil {
				return err
			}
		}
		return failure
	}
}
