package stream

import (
	"context"
	"errors"
	"slices"
	"time"

	"cartouche/layer"
	"cartouche/layer/auth"
	"cartouche/layer/driver"
)

// Status is how replication stands at one site, by what it knows without asking others.
type Status struct {
	// Site is nil if the store replicates nothing.
	Site *Identity `json:"site"`
	// Position is the SCN of the latest transaction that has been captured.
	Position int64 `json:"position"`
	// Conflicts counts the losing versions that are kept and not restored.
	Conflicts int64     `json:"conflicts"`
	Replicas  []Replica `json:"replicas"`
}

// State sums up a replica.
type State string

// The states.
const (
	InStep    State = "ok"
	Behind    State = "behind"
	Suspended State = "suspended"
	// Silent is a site that has not been heard from for a day, for which the log is kept all the same.
	Silent State = "silent"
	// Unfinished is a set-up that is running, or was killed.
	Unfinished State = "unfinished"
	// Stopped needs someone's attention, unless it is a connection that comes back.
	Stopped State = "stopped"
)

// Replica is how a group stands with one other site.
type Replica struct {
	Group   string   `json:"group"`
	Site    string   `json:"site"`
	Address string   `json:"address"`
	Mode    Mode     `json:"mode"`
	Layers  []string `json:"layers"`
	// Source says that the first copy went from here, and Connects that this site makes the connections.
	Source   bool      `json:"source"`
	Connects bool      `json:"connects"`
	State    State     `json:"state"`
	Problem  string    `json:"problem,omitempty"`
	Contact  time.Time `json:"contact,omitzero"`
	// Errors counts the site's transactions on the error queue.
	Errors int `json:"errors"`
	// Capture is what waits to be sent, and Propagation what the site has confirmed.
	// Both are nil if nothing goes there, and Apply is if nothing comes from there.
	Capture     *Stage `json:"capture,omitempty"`
	Propagation *Stage `json:"propagation,omitempty"`
	Apply       *Stage `json:"apply,omitempty"`
}

// Stage is one step on the way of changes.
type Stage struct {
	// Position is an SCN of the site that the changes come from.
	Position int64 `json:"position"`
	Counts
	// More says that a backlog is larger than was worth counting.
	More bool `json:"more,omitempty"`
	// Lag, in seconds, is the age of the oldest change that waits or, for Apply, how
	// long the last one took to arrive.
	Lag float64 `json:"lag"`
}

// Status describes the chosen replicas.
func (n *Node) Status(ctx context.Context, which Choice) (Status, error) {
	s := Status{Replicas: []Replica{}}
	state, peers, err := n.choose(ctx, which)
	if err != nil || len(peers) == 0 {
		return s, err
	}
	s.Site = &state.Identity
	var readers []layer.Reader
	if s.Position, err = n.store.Position(ctx); err == nil {
		readers, err = n.store.Readers(ctx)
	}
	if err == nil {
		err = n.store.Read(ctx, func(conn driver.Tx) (err error) {
			s.Conflicts, err = driver.Value[int64](ctx, conn, "select count(*) from cartouche_conflicts where restored = 0")
			return err
		})
	}
	if err != nil {
		return s, err
	}
	for _, p := range peers {
		r := Replica{Group: p.Group.Name, Site: p.Site.Name, Address: p.Address, Mode: p.Group.Mode,
			Layers: p.layers(readers),
			Source: p.Source, Connects: p.Link != "", State: InStep, Problem: p.Trouble, Contact: p.Contact.UTC()}
		if p.sends() {
			backlog, err := n.backlog(ctx, p.about(""))
			backlog.Position = s.Position
			if err != nil {
				r.Problem = err.Error()
			}
			r.Capture = &backlog
			r.Propagation = &Stage{Position: p.Sent.SCN,
				Counts: Counts{Transactions: p.Sent.Transactions, Records: p.Sent.Records}, Lag: backlog.Lag}
		}
		if p.receives() {
			r.Apply = (&Stage{Counts: p.Counts, Lag: p.Delay.Seconds()})
			if p.Applied != nil {
				r.Apply.Position = p.Applied.SCN
			}
		}
		edited := false
		if reason := state.spoilt(p); reason != "" {
			r.Problem = errSpoilt(reason, p.Group.Name).Error()
		} else if p.isCopy() && p.Group.Mode == ReadOnly {
			_, edited, err = n.unstamped(ctx, p.Group.Layers)
			if err != nil {
				r.Problem = err.Error()
			}
		}
		if p.Failure != nil {
			r.Errors, r.Problem = 1, "a transaction cannot be applied: "+p.Failure.Reason+"; see `cartouche errors`"
		}
		switch {
		case p.Suspended:
			r.State = Suspended
		case !p.Confirmed:
			r.State = Unfinished
		case r.Problem != "":
			r.State = Stopped
		case time.Since(p.Contact) > 24*time.Hour+p.Group.Every:
			r.State = Silent
		case edited, r.Capture != nil && (r.Capture.Records > 0 || r.Capture.More):
			r.State = Behind
		}
		s.Replicas = append(s.Replicas, r)
	}
	return s, ctx.Err()
}

// backlog counts what a peer has not confirmed, by making as if to send it.
func (n *Node) backlog(ctx context.Context, r Request) (s Stage, err error) {
	const mostPackets = 20
	state, p, err := n.readReplica(ctx, r)
	if err != nil {
		return s, err
	}
	readers, err := n.store.Readers(ctx)
	if err != nil {
		return s, err
	}
	sender, packets := newSender(ctx, state, p, p.Sent), 0
	err = sender.run(ctx, n.store, append(p.layers(readers), layer.Traces), 0, func(packet Packet) error {
		if s.Lag == 0 && len(packet.Records) > 0 {
			s.Lag = max(time.Since(packet.Records[0].Time), time.Microsecond).Seconds()
		}
		packets++
		if packets == mostPackets {
			s.More = true
			return errEnough
		}
		return nil
	})
	s.Transactions, s.Records = sender.cursor.Transactions-p.Sent.Transactions, sender.cursor.Records-p.Sent.Records
	s.More = s.More || sender.altered && s.Records == 0
	if errors.Is(err, errEnough) {
		err = nil
	}
	return s, err
}

// StatusFor is Status with only the replicas, and the conflicts, of layers that may
// be read. Addresses and reasons are for those who may read every layer.
func (n *Node) StatusFor(ctx context.Context, rights auth.Rights) (Status, error) {
	s, err := n.Status(ctx, Choice{})
	if err != nil || rights.MayRead(layer.EveryLayer) {
		return s, err
	}
	s.Replicas = slices.DeleteFunc(s.Replicas, func(r Replica) bool {
		return slices.ContainsFunc(r.Layers, func(name string) bool { return !rights.MayRead(name) })
	})
	if len(s.Replicas) == 0 {
		return Status{Replicas: []Replica{}}, nil
	}
	for i := range s.Replicas {
		r := &s.Replicas[i]
		r.Address = ""
		if r.Problem != "" {
			r.Problem = "`cartouche status` at this site has the reason"
		}
	}
	s.Conflicts = 0
	err = n.store.Read(ctx, func(conn driver.Tx) error {
		rows, err := driver.All[struct {
			Layer string
			Count int64
		}](ctx, conn, "select layer, count(*) as count from cartouche_conflicts where restored = 0 group by layer")
		for _, row := range rows {
			if rights.MayRead(row.Layer) {
				s.Conflicts += row.Count
			}
		}
		return err
	})
	return s, err
}
