package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"cartouche/crs"

	"github.com/google/jsonschema-go/jsonschema"
)

// Kind says what a queue's payloads are.
type Kind string

// The kinds of payload.
const (
	JSON    Kind = "json"    // any JSON value
	Raw     Kind = "raw"     // any bytes
	Feature Kind = "feature" // a GeoJSON Feature
	Change  Kind = "change"  // a change record or a geofence event, in JSON
)

// Order says which message is dequeued first.
type Order string

// The orders.
const (
	ByTime     Order = "time"
	ByPriority Order = "priority" // the lowest number first, and then by time
)

// Config defines a queue. The zero value of a field is its default. Name, Payload,
// Order, Multiple, Grouped and Exception cannot be altered. In JSON, durations are seconds.
type Config struct {
	// Name is letters, digits and any of "_-.$". Letter case matters.
	Name    string `json:"name"`
	Payload Kind   `json:"payload"`
	// Schema is a JSON Schema that payloads must pass.
	Schema json.RawMessage `json:"schema,omitempty"`
	// CRS is the system of the payloads' geometries and of the shapes in rules. The
	// default is EPSG:4326 for features, and else plain planar coordinates.
	CRS   string `json:"crs,omitempty"`
	Order Order  `json:"order"`
	// Multiple gives each message to every subscriber whose rule it passes, or to
	// its own recipients. Otherwise it goes to one consumer, who needs no name.
	Multiple bool `json:"multiple,omitempty"`
	// Grouped makes a group of what one transaction enqueues.
	Grouped bool `json:"grouped,omitempty"`
	// Exception marks a queue that takes only the messages that others give up.
	Exception bool `json:"exception,omitempty"`
	// ExceptionQueue is where messages go that expire or run out of attempts. The
	// default, Name + "_exceptions", is made and dropped with the queue.
	ExceptionQueue string `json:"exception_queue,omitempty"`
	// MaxAttempts is one more than Oracle's max_retries. The default is 6.
	MaxAttempts int `json:"max_attempts,omitempty"`
	// RetryDelay is how long a message is hidden after a failed attempt.
	RetryDelay time.Duration `json:"-"`
	// Retention is how long a consumed message stays in the history, or Forever.
	Retention      time.Duration `json:"-"`
	EnqueueStopped bool          `json:"enqueue_stopped,omitempty"`
	DequeueStopped bool          `json:"dequeue_stopped,omitempty"`
	Subscribers    []Subscriber  `json:"subscribers,omitempty"`
}

// Subscriber is a consumer that gets the messages enqueued after it subscribed.
type Subscriber struct {
	// Name is any text with no control character.
	Name string `json:"name"`
	// Rule is a CQL2 condition on a message. Empty passes all.
	Rule string `json:"rule,omitempty"`
	// Transform is a list such as "name, speed * 3.6 as kmh", which makes the
	// payload that this subscriber sees.
	Transform string `json:"transform,omitempty"`
}

const exceptionSuffix = "_exceptions"

// plainConfig is a Config without its methods.
type plainConfig Config

type configJSON struct {
	*plainConfig
	RetryDelay seconds `json:"retry_delay,omitempty"`
	Retention  seconds `json:"retention,omitempty"`
}

// MarshalJSON gives durations in seconds, and Forever as -1.
func (c Config) MarshalJSON() ([]byte, error) {
	return marshal(configJSON{(*plainConfig)(&c), seconds(c.RetryDelay), seconds(c.Retention)})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (c *Config) UnmarshalJSON(text []byte) error {
	form := configJSON{plainConfig: (*plainConfig)(c)}
	err := json.Unmarshal(text, &form)
	c.RetryDelay, c.Retention = time.Duration(form.RetryDelay), time.Duration(form.Retention)
	return err
}

// seconds is a duration as JSON has it.
type seconds time.Duration

func (s seconds) MarshalJSON() ([]byte, error) {
	if time.Duration(s) == Forever {
		return []byte("-1"), nil
	}
	return json.Marshal(time.Duration(s).Seconds())
}

func (s *seconds) UnmarshalJSON(text []byte) error {
	var n float64
	if err := json.Unmarshal(text, &n); err != nil || math.Abs(n) > math.MaxInt64/1e9-1 {
		return fmt.Errorf("%.40s is no number of seconds", text)
	}
	*s = seconds(math.Round(n * 1e9))
	if n == -1 {
		*s = seconds(Forever)
	}
	return nil
}

// definition is a Config, with what is compiled from it on first use.
type definition struct {
	Config
	schema func() (*jsonschema.Resolved, error)
	crs    func() (*crs.CRS, error)
}

func define(c Config) *definition {
	return &definition{c, sync.OnceValues(func() (*jsonschema.Resolved, error) {
		if len(c.Schema) == 0 {
			return nil, nil
		}
		var schema jsonschema.Schema
		if err := json.Unmarshal(c.Schema, &schema); err != nil {
			return nil, err
		}
		if err := checkReferences(c.Schema); err != nil {
			return nil, err
		}
		// The library would refuse another draft only when it met a payload.
		draft, err := (&jsonschema.Schema{Schema: schema.Schema}).Resolve(nil)
		if err != nil || draft.Validate(nil) != nil {
			return nil, fmt.Errorf("$schema is %.80q, and must be draft 7, draft 2020-12 or left out", schema.Schema)
		}
		return schema.Resolve(nil) // with no loader, so nothing is fetched
	}), sync.OnceValues(func() (*crs.CRS, error) {
		if c.CRS == "" {
			return nil, nil
		}
		return crs.Parse(c.CRS)
	})}
}

func (qs *Queues) parseDefinition(text string) (*definition, error) {
	def, found := qs.definitions.get(text)
	if !found {
		var c Config
		if err := json.Unmarshal([]byte(text), &c); err != nil {
			return nil, fmt.Errorf("a definition in cartouche_queues: %w", err)
		}
		def = define(c)
		qs.definitions.put(text, def)
	}
	return def, nil
}

// copy returns a Config that a caller may change.
func (d *definition) copy() Config {
	c := d.Config
	c.Schema, c.Subscribers = slices.Clone(c.Schema), slices.Clone(c.Subscribers)
	return c
}

func (c *Config) subscriber(name string) int {
	return slices.IndexFunc(c.Subscribers, func(s Subscriber) bool { return s.Name == name })
}

func (c *Config) fillDefaults() {
	c.Payload, c.Order = cmp.Or(c.Payload, JSON), cmp.Or(c.Order, ByTime)
	if c.Payload == Feature {
		c.CRS = cmp.Or(c.CRS, "EPSG:4326")
	}
	if !c.Exception {
		c.MaxAttempts, c.ExceptionQueue = cmp.Or(c.MaxAttempts, 6), cmp.Or(c.ExceptionQueue, c.Name+exceptionSuffix)
	}
}

func checkQueueName(name string, limit int) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune("_-.$", r)
	}
	if strings.Trim(name, ".") == "" || len(name) > limit || strings.ContainsFunc(name, odd) {
		return fault(ErrInvalid, "%.60q cannot name a queue: a name is 1 to %d bytes of letters, digits and _-.$",
			name, MaxName)
	}
	return nil
}

// checkLabel checks a correlation or the like, which may be empty.
func checkLabel(what, text string) error {
	if len(text) > MaxName {
		return fault(ErrTooLarge, "the %s %.40q… is longer than %d bytes", what, text, MaxName)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return fault(ErrInvalid, "the %s %q must be text with no control character", what, text)
	}
	return nil
}

func checkConsumer(name string) error {
	if name == "" {
		return fault(ErrInvalid, "a subscriber or a recipient needs a name")
	}
	return checkLabel("consumer's name", name)
}

// checkConfig refuses a definition that could not work.
func (qs *Queues) checkConfig(ctx context.Context, c Config) error {
	switch {
	case !slices.Contains([]Kind{JSON, Raw, Feature, Change}, c.Payload):
		return fault(ErrInvalid, "a payload is json, raw, feature or change, not %.40q", c.Payload)
	case c.Order != ByTime && c.Order != ByPriority:
		return fault(ErrInvalid, "the order is time or priority, not %.40q", c.Order)
	case c.MaxAttempts < 0 || c.RetryDelay < 0 || c.Retention < Forever:
		return fault(ErrInvalid, "attempts, a retry delay and a retention cannot be negative")
	case c.Exception &&
		(c.Multiple || c.Grouped || c.Order != ByTime || c.ExceptionQueue != "" || c.MaxAttempts != 0 || len(c.Schema) > 0):
		return fault(ErrInvalid, "an exception queue has one consumer and goes by time, with no groups, schema, "+
			"limit on attempts or exception queue")
	case len(c.Subscribers) > 0 && !c.Multiple:
		return fault(ErrInvalid,
			"queue %s has one consumer, so it takes no subscribers: create a queue with multiple consumers", c.Name)
	case len(c.Subscribers) > MaxConsumers:
		return fault(ErrTooLarge, "a queue has at most %d subscribers", MaxConsumers)
	case len(c.Schema) > MaxRule:
		return fault(ErrTooLarge, "a schema has at most %d bytes", MaxRule)
	case len(c.Schema) > 0 && c.Payload == Raw:
		return fault(ErrInvalid, "raw payloads cannot have a schema")
	}
	def := define(c)
	if _, err := def.schema(); err != nil {
		return fault(ErrInvalid, "the schema: %w", err)
	}
	if _, err := def.crs(); err != nil {
		return fault(ErrInvalid, "%w", err)
	}
	for i, s := range c.Subscribers {
		if err := checkConsumer(s.Name); err != nil {
			return err
		}
		if c.subscriber(s.Name) != i {
			return fault(ErrInvalid, "two subscribers are named %s", s.Name)
		}
		if _, err := qs.compile(ctx, def, s.Rule, false); err != nil {
			return fmt.Errorf("the rule of %s: %w", s.Name, err)
		}
		if _, err := qs.compile(ctx, def, s.Transform, true); err != nil {
			return fmt.Errorf("the transformation of %s: %w", s.Name, err)
		}
	}
	return nil
}
