package queue

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"
)

// ID names a message within a store. Its text is 32 hexadecimal digits.
type ID [16]byte

// NewID returns an id that no other message has, for a caller that must know it
// before it enqueues.
func NewID() (id ID) {
	// The time comes first, so that new ids lie together in an index. The last three
	// bytes are left for a batch to count in.
	binary.BigEndian.PutUint64(id[:], uint64(time.Now().UnixMicro())<<8)
	rand.Read(id[7:13])
	return id
}

// ParseID reads a message's id, in either letter case. It refuses the zero id,
// which as an option would choose any message.
func ParseID(text string) (id ID, err error) {
	if err = id.UnmarshalText([]byte(text)); err == nil && id == (ID{}) {
		err = fault(ErrInvalid, "no message has an id of all zeros")
	}
	return id, err
}

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText returns the id's digits.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText reads what MarshalText gives.
func (id *ID) UnmarshalText(text []byte) error {
	raw, err := hex.AppendDecode(nil, text)
	if err != nil || len(raw) != len(id) {
		return fault(ErrInvalid, "%.40q is no message id, which is 32 hexadecimal digits", text)
	}
	*id = ID(raw)
	return nil
}

// State is how far a message has come for one consumer.
type State string

// The states.
const (
	Ready     State = "ready"
	Waiting   State = "waiting" // for the end of a delay or a retry delay
	Leased    State = "leased"
	Processed State = "processed"
	Expired   State = "expired" // ready, in an exception queue
)

// Receipt stands for one lease of one message. It is text that can go to a client and back.
type Receipt string

// Message is what is enqueued and dequeued. It marshals to and from JSON, with names
// in snake case, durations in seconds, and "payload" as JSON or "raw" in base64.
type Message struct {
	// ID is made by Enqueue if it is zero.
	ID      ID
	Payload []byte
	// Priority matters in a queue that is ordered by it. Lower goes first.
	Priority int
	// Delay hides the message for a time. Expiration, if not zero, is how long it is
	// then available before it goes to the exception queue. Dequeue gives what is left of each.
	Delay, Expiration time.Duration
	// Correlation and Sender are the application's own labels.
	Correlation, Sender string
	// Recipients take the place of the subscribers, and need not be among them.
	// Dequeue leaves it empty.
	Recipients []string
	// ExceptionQueue takes the place of the queue's own, if it exists when needed.
	ExceptionQueue string

	// Enqueue ignores the rest.

	Kind     Kind
	Enqueued time.Time
	State    State
	// Consumer is whom this copy was sent to, also once it is in an exception queue.
	Consumer string
	// Attempts counts the leases and removals, this one too.
	Attempts int
	// Group is the same for the members of a group, and zero in a queue with none.
	Group int64
	// OriginalQueue is set in an exception queue. Reason says why the message is
	// there, or else why its last attempt failed.
	OriginalQueue, Reason string
	// Receipt is set by Lease, and Consumed by History.
	Receipt  Receipt
	Consumed time.Time
	// Cursor is the message's place in its queue, for DequeueOptions.After.
	Cursor string
}

type messageJSON struct {
	ID             ID              `json:"id,omitzero"`
	Kind           Kind            `json:"kind,omitempty"`
	State          State           `json:"state,omitempty"`
	Enqueued       time.Time       `json:"enqueued,omitzero"`
	Priority       int             `json:"priority"`
	Delay          seconds         `json:"delay,omitempty"`
	Expiration     seconds         `json:"expiration,omitempty"`
	Correlation    string          `json:"correlation,omitempty"`
	Sender         string          `json:"sender,omitempty"`
	Recipients     []string        `json:"recipients,omitempty"`
	ExceptionQueue string          `json:"exception_queue,omitempty"`
	Consumer       string          `json:"consumer,omitempty"`
	Attempts       int             `json:"attempts"`
	Group          int64           `json:"group,omitempty"`
	OriginalQueue  string          `json:"original_queue,omitempty"`
	Reason         string          `json:"reason,omitempty"`
	Receipt        Receipt         `json:"receipt,omitempty"`
	Consumed       time.Time       `json:"consumed,omitzero"`
	Cursor         string          `json:"cursor,omitempty"`
	Payload        json.RawMessage `json:"payload,omitempty"`
	Raw            []byte          `json:"raw,omitzero"`
}

// MarshalJSON gives the payload as "raw" if the kind is Raw, or if there is no kind and it is not JSON.
func (m Message) MarshalJSON() ([]byte, error) {
	form := messageJSON{m.ID, m.Kind, m.State, m.Enqueued, m.Priority, seconds(m.Delay), seconds(m.Expiration),
		m.Correlation, m.Sender,
		m.Recipients, m.ExceptionQueue, m.Consumer, m.Attempts, m.Group, m.OriginalQueue, m.Reason, m.Receipt,
		m.Consumed, m.Cursor, m.Payload, nil}
	if m.Kind == Raw || m.Kind == "" && !json.Valid(m.Payload) {
		form.Payload, form.Raw = nil, m.Payload
	}
	return marshal(form)
}

// UnmarshalJSON refuses a name that a message does not have, since a misspelt delay would be lost.
func (m *Message) UnmarshalJSON(text []byte) error {
	var f messageJSON
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&f); err != nil {
		return err
	}
	if f.Raw != nil && f.Payload != nil {
		return errors.New(`a message has "payload" or "raw", not both`)
	} else if f.Raw != nil {
		f.Payload, f.Kind = f.Raw, cmp.Or(f.Kind, Raw)
	}
	*m = Message{f.ID, f.Payload, f.Priority, time.Duration(f.Delay), time.Duration(f.Expiration), f.Correlation,
		f.Sender, f.Recipients,
		f.ExceptionQueue, f.Kind, f.Enqueued, f.State, f.Consumer, f.Attempts, f.Group, f.OriginalQueue, f.Reason,
		f.Receipt, f.Consumed, f.Cursor}
	return nil
}

// marshal is json.Marshal that leaves < and > as they are.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}
