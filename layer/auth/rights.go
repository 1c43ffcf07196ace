// Package auth has the tokens of the HTTP service, which a store keeps, and the rights that they carry.
package auth

import (
	"slices"
	"strings"
)

// All, in a list of Rights, stands for every layer, queue or group, present and future.
const All = "*"

// Rights names the layers that someone may read and write, and the queues that
// they may use. Altering implies writing, and writing reading; no other right
// implies another.
type Rights struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	// Alter lists the layers that may be dropped, renamed or given other columns.
	Alter []string `json:"alter,omitempty"`
	// Enqueue lists queues. Dequeue, which covers browsing, lists queues, and
	// single consumers of a queue as "QUEUE:CONSUMER".
	Enqueue []string `json:"enqueue,omitempty"`
	Dequeue []string `json:"dequeue,omitempty"`
	// Replicate lists the groups, or has "*" for all, in which the holder may be a
	// site, as far as the other rights go. With Relay it may speak for other sites too.
	Replicate []string `json:"replicate,omitempty"`
	Relay     bool     `json:"relay,omitempty"`
	// Replica, unless empty, is the id of the one copy that the holder may be. It
	// then reaches what that copy's rules let through, and needs no right on a layer.
	Replica string `json:"replica,omitempty"`
}

// MayReplicate reports whether the holder may be a site of the group.
func (r Rights) MayReplicate(group string) bool { return lists(r.Replicate, group) }

// MayRead reports whether the layer may be read.
func (r Rights) MayRead(layer string) bool { return lists(r.Read, layer) || r.MayWrite(layer) }

// MayWrite reports whether the layer's features may be changed.
func (r Rights) MayWrite(layer string) bool { return lists(r.Write, layer) || r.MayAlter(layer) }

// MayAlter reports whether the layer may be dropped, renamed or given other columns.
func (r Rights) MayAlter(layer string) bool { return lists(r.Alter, layer) }

// MayEnqueue reports whether messages may be added to the queue.
func (r Rights) MayEnqueue(queue string) bool { return lists(r.Enqueue, queue) }

// Consumers returns the names under which the queue may be read, or all if any will do.
func (r Rights) Consumers(queue string) (names []string, all bool) {
	for _, right := range r.Dequeue {
		name, consumer, limited := strings.Cut(right, ":")
		if name != queue && name != All {
			continue
		}
		if !limited {
			return nil, true
		}
		if consumer != "" && !slices.Contains(names, consumer) {
			names = append(names, consumer)
		}
	}
	return names, false
}

// MayDequeue reports whether the queue may be read as a consumer, which may have no name.
func (r Rights) MayDequeue(queue, consumer string) bool {
	names, all := r.Consumers(queue)
	return all || slices.Contains(names, consumer)
}

func lists(names []string, name string) bool {
	return slices.Contains(names, All) || slices.Contains(names, name)
}
