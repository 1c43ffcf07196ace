package httpx

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// spoolMemory is how much all spools together keep in memory. The rest goes to files.
	spoolMemory = 64 << 20
	// MaxPaused is how many heavy queries may wait for their clients, with no turn.
	MaxPaused = 4
	// heldMemory is what handlers may declare to Client.Hold before those are cut off
	// that have been silent for heldGrace.
	heldMemory, heldGrace = 256 << 20, 10 * time.Second
)

// Limits is what the requests of one service share: the turns of heavy queries, and
// room for what waits for a client.
type Limits struct {
	turns chan struct{}
	// inMemory counts the bytes of spools that are there.
	inMemory atomic.Int64
	// backlog is how many bytes of one response may wait for its client.
	backlog int64
	// disk counts the bytes of spools' files, paused queries, and held bytes of memory.
	disk, paused, held allowance
}

// NewLimits returns limits with a number of turns, and of bytes for spools on disk.
func NewLimits(turns int, disk int64) *Limits {
	l := &Limits{turns: make(chan struct{}, turns), backlog: disk / 8}
	l.disk.limit, l.paused.limit = disk, MaxPaused
	l.held.limit, l.held.grace = heldMemory, heldGrace
	return l
}

// Running returns how many turns are taken.
func (l *Limits) Running() int { return len(l.turns) }

// Spooled returns how many bytes spools have, in memory and on disk.
func (l *Limits) Spooled() int64 { return l.inMemory.Load() + l.disk.total() }

// Paused returns how many heavy queries wait for their clients.
func (l *Limits) Paused() int64 { return l.paused.total() }

// allowance is a resource that is held for clients. To wait for a share would let
// stalled clients block the others, so those are cut off instead.
type allowance struct {
	limit int64
	// grace is how long a client must have been silent to be cut off.
	grace time.Duration

	mu     sync.Mutex
	used   int64
	shares map[*Client]int64
}

// set gives a client a share, or with 0 takes it back. While that passes the limit, it
// cuts off the other holder that has been silent longest.
func (a *allowance) set(c *Client, share int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shares == nil {
		a.shares = map[*Client]int64{}
	}
	a.used += share - a.shares[c]
	a.shares[c] = share
	if share == 0 {
		delete(a.shares, c)
		return
	}
	for a.used > a.limit {
		idlest := a.idlest(c)
		if idlest == nil || idlest.silence() < a.grace {
			return
		}
		a.used -= a.shares[idlest]
		delete(a.shares, idlest)
		idlest.cutOff()
	}
}

func (a *allowance) idlest(except *Client) (idlest *Client) {
	for c := range a.shares {
		if c != except && (idlest == nil || c.heard.Load() < idlest.heard.Load()) {
			idlest = c
		}
	}
	return idlest
}

func (a *allowance) total() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.used
}
