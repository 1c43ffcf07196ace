// Package rules acts on a store's change feed. A rule puts a layer's change
// records in a queue, and a rule with a fence puts there the events of features
// that enter it, leave it or change inside it. Each is enqueued exactly once, by
// whichever process calls [Rules.CatchUp] or [Rules.Run] first.
package rules

import (
	"errors"
	"sync"
	"time"

	"cartouche/layer"
	"cartouche/lcr"
	"cartouche/queue"
)

// Rule feeds a queue from the changes that a layer has after the rule is added.
type Rule struct {
	// Name is the correlation of the rule's messages.
	Name  string `json:"name"`
	Layer string `json:"layer,omitempty"`
	// Queue is made if there is none. Subscriber, unless empty, is the messages' one recipient.
	Queue      string `json:"queue"`
	Subscriber string `json:"subscriber,omitempty"`
	// Where is a Condition.
	Where string `json:"where,omitempty"`
	// Operations, unless empty, are the only ones to pass.
	Operations []lcr.Operation `json:"operations,omitempty"`
	Fence      *Fence          `json:"fence,omitempty"`
}

// Fence is one shape, or a layer of them.
type Fence struct {
	// WKT is the shape. CRS is its system, unless that is the watched layer's.
	WKT string `json:"wkt,omitempty"`
	CRS string `json:"crs,omitempty"`
	// Layer has the shapes: all its features, or those that meet the CQL2 condition
	// Where. Fields lists what an event tells of one, as a query's fields do.
	Layer  string `json:"layer,omitempty"`
	Where  string `json:"where,omitempty"`
	Fields string `json:"fields,omitempty"`
	// A feature is in a fence if it intersects it. Or else "feature Predicate fence"
	// holds, or it is Within a distance on the ground, such as "500m".
	Predicate string `json:"predicate,omitempty"`
	Within    string `json:"within,omitempty"`
	// Events, unless empty, are the only ones to send.
	Events []Event `json:"events,omitempty"`
}

// Event is what a change does with respect to a fence.
type Event string

// The events. A feature is in no fence before its insert or after its delete.
const (
	Leave  Event = "leave"
	Enter  Event = "enter"
	Inside Event = "inside"
)

// Status is a rule, with its layers' names as of its position.
type Status struct {
	Rule
	// Position is an SCN up to which everything has been enqueued.
	Position int64 `json:"position"`
	// Error says why the rule cannot go on. It loses nothing meanwhile.
	Error string `json:"error,omitempty"`
}

// ErrNoRule means that no rule has the name.
var ErrNoRule = errors.New("no such rule or fence")

// Engine is the rules of a store. It is safe for concurrent use, and needs no
// closing. Keep one for a store, since it remembers the fences' index.
type Engine struct {
	store  *layer.Store
	queues *queue.Queues

	mu      sync.Mutex
	runners map[int64]*runner // by track
	// idled is when the tracks that had no records were last moved on.
	idled time.Time
	// refused has when the store last proved read-only to a track, and told the last fault that Notify heard.
	refused map[int64]time.Time
	told    string
}

// Open returns the rules of a store. It touches nothing until it is used.
func Open(store *layer.Store, queues *queue.Queues) *Engine {
	return &Engine{store: store, queues: queues, runners: map[int64]*runner{}, refused: map[int64]time.Time{}}
}
