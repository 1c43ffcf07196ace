package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"cartouche/layer/driver"
	"cartouche/queue"
)

// ErrorQueue holds the records of transactions that could not be applied.
const ErrorQueue = "replication_errors"

// applyError marks an error that lies in the records, and would come again.
type applyError struct{ error }

func (u applyError) Unwrap() error { return u.error }

// finalError marks an applyError that passing over the transaction cannot mend.
type finalError struct{ error }

// needsRecopy returns such an error, with the way out.
func (rc *receiver) needsRecopy(format string, args ...any) error {
	command := "cartouche replicate recopy " + rc.peer.Group.Name
	if rc.peer.Group.Mode == TwoWay {
		command += " --from SITE"
	}
	reason := fmt.Sprintf(format, args...)
	return applyError{finalError{fmt.Errorf("%s. `%s` copies the layers again, and keeps the other site's edits",
		reason, command)}}
}

func isApplyError(err error) bool {
	_, marked := errors.AsType[applyError](err)
	_, misfit := errors.AsType[driver.ValueError](err)
	return misfit || marked && !driver.IsTransient(err) || driver.IsRejected(err)
}

// Failure is a transaction that could not be applied. Later ones from its site wait
// behind it, since they may build on it.
type Failure struct {
	// SCN is the transaction's at the site that sent it.
	SCN    int64     `json:"scn"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	// Correlation is that of its records on the ErrorQueue.
	Correlation string `json:"correlation"`
	// Final says that it may not be dropped, since the sites would differ for good.
	Final bool `json:"final,omitempty"`
}

func (n *Node) fail(ctx context.Context, r Request, rc *receiver, fault error) (failure *Failure, err error) {
	err = n.updatePeer(ctx, r, func(tx *siteTx, p *peer) error {
		failure = p.Failure
		if failure != nil || p.Applied != nil && p.Applied.Epoch == p.Epoch && p.Applied.SCN >= rc.first {
			return nil // another process was here first
		}
		failure = &Failure{SCN: rc.first, Time: time.Now().UTC(), Reason: fault.Error(), Correlation: p.Epoch}
		_, marked := errors.AsType[finalError](fault)
		failure.Final = marked || rc.altered && p.Group.Mode != OneWay
		p.Failure = failure
		err := tx.ensureQueue(ctx, ErrorQueue)
		if err == nil {
			_, err = n.queues.Enqueue(ctx, tx.Tx, ErrorQueue,
				messagesOf(rc.sample, queue.Message{Correlation: p.Epoch}), queue.EnqueueOptions{})
		}
		return err
	})
	return failure, err
}

// clearFailure takes a peer's failure off the error queue.
func (tx *siteTx) clearFailure(ctx context.Context, p *peer) error {
	failure := p.Failure
	p.Failure = nil
	if failure == nil {
		return nil
	}
	if _, err := tx.node.queues.Get(ctx, tx.Tx, ErrorQueue); errors.Is(err, queue.ErrNoQueue) {
		return nil
	}
	_, err := tx.node.queues.Dequeue(ctx, tx.Tx, ErrorQueue,
		queue.DequeueOptions{Correlation: failure.Correlation, Max: sampleSize, NoPayload: true})
	return err
}

// Failed is a failure, with where it is.
type Failed struct {
	Group string `json:"group"`
	Site  string `json:"site"`
	Failure
	// Records are the first of the transaction's, in the JSON of package lcr.
	Records []json.RawMessage `json:"records"`
}

// Errors lists the transactions that could not be applied here.
func (n *Node) Errors(ctx context.Context, which Choice) ([]Failed, error) {
	_, peers, err := n.choose(ctx, which)
	all := []Failed{}
	for _, p := range peers {
		if p.Failure == nil {
			continue
		}
		f := Failed{p.Group.Name, p.Site.Name, *p.Failure, []json.RawMessage{}}
		messages, err := n.queues.Dequeue(ctx, nil, ErrorQueue,
			queue.DequeueOptions{Mode: queue.Browse, Correlation: f.Correlation, Max: sampleSize})
		if err != nil && !errors.Is(err, queue.ErrNoQueue) {
			return nil, err
		}
		for _, m := range messages {
			f.Records = append(f.Records, m.Payload)
		}
		all = append(all, f)
	}
	return all, err
}

// Retry has the next exchange try failed transactions again, and returns their number.
func (n *Node) Retry(ctx context.Context, which Choice) (int, error) {
	return n.release(ctx, which, false)
}

// DropErrors has the next exchange pass over failed transactions, and returns their
// number. Their changes to features are then kept as conflicts.
func (n *Node) DropErrors(ctx context.Context, which Choice) (int, error) {
	return n.release(ctx, which, true)
}

func (n *Node) release(ctx context.Context, which Choice, drop bool) (released int, err error) {
	_, peers, err := n.choose(ctx, which)
	for _, p := range peers {
		if p.Failure != nil && err == nil {
			released++
			err = n.updatePeer(ctx, p.about(""), func(tx *siteTx, p *peer) error {
				if drop && p.Failure != nil && p.Failure.Final {
					return fmt.Errorf("without the transaction from %s, the sites would differ for good: "+
						"mend the cause and use --retry, or run `cartouche replicate recopy %s`",
						p.Site.Name, p.Group.Name)
				} else if drop && p.Failure != nil {
					p.Dropped = p.Failure.SCN
				}
				return tx.clearFailure(ctx, p)
			})
		}
	}
	return released, err
}
