package idap

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"cartouche/queue"
	"cartouche/web/internal/httpx"
	"cartouche/web/queues"
)

func (c *call) send(ctx context.Context) error {
	options := c.method.child("producer_options")
	config, usable, err := c.destination(ctx, options, httpx.From(c.r).Rights.MayEnqueue)
	if err != nil {
		return err
	}
	immediate, err := isImmediate(options)
	if err != nil {
		return err
	}
	result := "send_result"
	if c.method.Local == "AQXmlPublish" {
		result = "publish_result"
		if !config.Multiple {
			return fail(codeOneConsumer, "queue %s has one consumer: use AQXmlSend", config.Name)
		}
	}
	var messages []queue.Message
	codec := c.codec(ctx, config)
	for _, e := range c.method.child("message_set").all() {
		if e.Local != "message" {
			continue
		}
		m, err := readHeader(e.child("message_header"), config, usable)
		if err == nil {
			m.Payload, err = codec.read(e.child("message_payload"))
		}
		if f := faultOf(err); f != nil {
			return fail(f.code, "message %d: %s", len(messages)+1, f.text)
		}
		messages = append(messages, m)
	}
	if len(messages) == 0 {
		return fail(codeNoMessages, "%s needs a <message_set> with a <message>", c.method.Local)
	} else if err := queues.MayEnqueue(c.r, config.Name, messages...); err != nil {
		return err
	}
	o, end := queue.EnqueueOptions{Transform: options.value("transformation")}, c.ending()
	if !immediate && end == goOn { // so that the fault comes now, and not at commit
		if err := c.queues.Check(ctx, config.Name, messages, o); err != nil {
			return err
		}
	}
	c.result.within(result, func() {
		c.result.leaf("destination", options.value("destination"))
		for _, m := range messages {
			c.result.leaf("message_id", idText(m.ID))
		}
	})
	return c.step(ctx, end, func(s *session) (err error) {
		if immediate {
			_, err = c.queues.Enqueue(ctx, s.tx, config.Name, messages, o)
		} else {
			s.stage(part{Queue: config.Name, Transform: o.Transform, Messages: messages})
		}
		return err
	})
}

func idText(id queue.ID) string { return strings.ToUpper(id.String()) }

// readHeader passes over what only a received message has, so that one can be sent on.
func readHeader(header *element, config queue.Config, usable []string) (m queue.Message, err error) {
	m.ID, m.Correlation = queue.NewID(), header.value("correlation")
	m.Sender = cmp.Or(header.child("sender_id").value("agent_name"), header.child("sender_id").value("agent_alias"))
	if m.Delay, err = secondsIn(header, "delay", codeValue, 0); err != nil || m.Delay < 0 {
		return m, cmp.Or(err, fail(codeValue, "<delay> cannot be negative"))
	}
	if m.Expiration, err = secondsIn(header, "expiration", codeValue, queue.Forever); err != nil {
		return m, err
	} else if m.Expiration == queue.Forever {
		m.Expiration = 0
	} else {
		m.Expiration = max(m.Expiration, time.Microsecond)
	}
	if m.Priority, err = strconv.Atoi(cmp.Or(header.value("priority"), "1")); err != nil {
		return m, fail(codeValue, "<priority> is a whole number")
	}
	if given := header.value("exception_queue"); given != "" {
		m.ExceptionQueue, _ = resolveQueue(given, usable)
	}
	for _, recipient := range header.child("recipient_list").all() {
		name, _ := resolve(recipient.value("agent_name"), subscribersOf(config))
		if name == "" || recipient.value("address") != "" {
			return m, fail(codeUnsupported, "a recipient has an <agent_name> and no <address>: "+
				"to reach another queue, name the subscriber of a propagation")
		}
		m.Recipients = append(m.Recipients, name)
	}
	return m, nil
}

// secondsIn reads a time, where -1 is for ever.
func secondsIn(e *element, name string, code int, otherwise time.Duration) (time.Duration, error) {
	switch text := e.value(name); text {
	case "":
		return otherwise, nil
	case "-1":
		return queue.Forever, nil
	default:
		d, err := time.ParseDuration(asJSONNumber(text) + "s")
		if err != nil || d < 0 {
			return 0, fail(code, "<%s> is a number of seconds", name)
		}
		return d, nil
	}
}

// writeMessages writes a message_set. With no codec there are only headers.
func writeMessages(w *writer, messages []queue.Message, codec *codec) {
	seconds := func(name string, d time.Duration) {
		if d > 0 {
			w.leaf(name, fmt.Sprint(int64((d+time.Second-1)/time.Second)))
		}
	}
	w.within("message_set", func() {
		w.leaf("message_count", strconv.Itoa(len(messages)))
		for i, m := range messages {
			w.open("message")
			w.leaf("message_number", strconv.Itoa(i+1))
			w.within("message_header", func() {
				w.leaf("message_id", idText(m.ID))
				w.leaf("correlation", m.Correlation)
				seconds("delay", m.Delay)
				seconds("expiration", m.Expiration)
				w.leaf("priority", strconv.Itoa(m.Priority))
				failed, state := m.Attempts, "0"
				if m.Receipt != "" {
					failed--
				}
				w.leaf("delivery_count", strconv.Itoa(failed))
				w.within("sender_id", func() { w.leaf("agent_name", m.Sender) })
				if m.OriginalQueue != "" {
					state = "3"
				} else if m.Delay > 0 {
					state = "1"
				}
				w.leaf("message_state", state)
				w.leaf("exception_queue", m.ExceptionQueue)
			})
			if codec != nil {
				w.within("message_payload", func() { codec.write(w, &m) })
			}
			w.close("message")
		}
	})
}
