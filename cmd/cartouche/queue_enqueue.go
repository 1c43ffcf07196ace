package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"cartouche/layer"
	"cartouche/queue"

	"github.com/urfave/cli/v2"
)

func enqueueCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "enqueue", Usage: "add messages in one transaction: the arguments, files, or each line of standard input", ArgsUsage: "QUEUE [PAYLOAD...]",
		Description: examples(`queue enqueue jobs '{"parcel": 41}' --priority -1 --delay 5m`, "queue enqueue sightings < ships.geojsonl"),
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "file", Usage: "take a whole `FILE`, or - for standard input, as one payload"},
			&cli.IntFlag{Name: "priority", Usage: "a lower `N` goes first, in a queue that is ordered so"},
			spanFlag("delay", "hide them for this `TIME`", "0"),
			spanFlag("expiration", "move them to the exception queue this `TIME` after the delay", "never"),
			&cli.StringFlag{Name: "correlation", Usage: "a `LABEL` to dequeue them by"},
			&cli.StringFlag{Name: "sender", Usage: "the sender's `NAME`"},
			&cli.StringSliceFlag{Name: "to", Usage: "send them to a `RECIPIENT` in place of the subscribers"},
			&cli.StringFlag{Name: "before", Usage: "place them ahead of the message with this `ID`"},
			&cli.StringFlag{Name: "exception-queue", Usage: "a `QUEUE` in place of the queue's own exception queue"},
			&cli.StringFlag{Name: "transform", Usage: "store a `LIST` of fields in place of each payload"},
			&cli.BoolFlag{Name: "skip-unmatched", Usage: "pass over a message that no subscriber wants"},
			&cli.BoolFlag{Name: "json", Usage: "print the ids as JSON, with null for a message that is passed over"},
		},
		Action: c.onQueue(0, math.MaxInt32-1, c.enqueue),
	}
}

// readPayloads reads everything before the transaction begins, so that a slow source holds no lock.
func (c *console) readPayloads(cx *cli.Context, kind queue.Kind, args []string) (payloads [][]byte, err error) {
	for _, arg := range args {
		payloads = append(payloads, []byte(arg))
	}
	for _, path := range cx.StringSlice("file") {
		data, err := c.readAtMost(path, queue.MaxPayload)
		if err != nil {
			return nil, err
		}
		payloads = append(payloads, data)
	}
	if len(payloads) > 0 {
		return payloads, nil
	}
	data, err := c.readAtMost("-", queue.MaxBatchBytes)
	for line := range bytes.Lines(data) {
		line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		if len(bytes.TrimSpace(line)) > 0 || kind == queue.Raw && len(line) > 0 {
			payloads = append(payloads, line)
		}
	}
	if kind != queue.Raw && len(payloads) > 1 && json.Valid(data) {
		return nil, errors.New("standard input is one JSON value over several lines, and each line would be a message: take it whole with --file -")
	}
	return payloads, err
}

func (c *console) enqueue(cx *cli.Context, qs *queue.Queues, name string, args []string) error {
	before, err := idFlag(cx, "before")
	if err != nil {
		return err
	}
	options := queue.EnqueueOptions{Before: before, Transform: cx.String("transform"), SkipUnmatched: cx.Bool("skip-unmatched")}
	like := queue.Message{Priority: cx.Int("priority"), Delay: spanOf(cx, "delay"), Expiration: spanOf(cx, "expiration"), Correlation: cx.String("correlation"),
		Sender: cx.String("sender"), Recipients: cx.StringSlice("to"), ExceptionQueue: cx.String("exception-queue")}
	if err := qs.Check(cx.Context, name, nil, options); err != nil {
		return err
	}
	config, err := qs.Get(cx.Context, nil, name)
	if err != nil {
		return err
	}
	payloads, err := c.readPayloads(cx, config.Payload, args)
	if err != nil {
		return err
	} else if len(payloads) > queue.MaxBatch && cx.IsSet("before") {
		return fmt.Errorf("--before places at most %d messages", queue.MaxBatch)
	}
	if config.Payload == queue.Change {
		if err := c.readLCRs(payloads); err != nil {
			return err
		}
	}
	ids, sent := make([]*queue.ID, 0, len(payloads)), 0
	err = c.store.Update(cx.Context, func(tx *layer.Tx) error {
		for some := range slices.Chunk(payloads, queue.MaxBatch) {
			messages := slices.Repeat([]queue.Message{like}, len(some))
			for i := range some {
				messages[i].Payload = some[i]
			}
			made, err := qs.Enqueue(cx.Context, tx, name, messages, options)
			if err != nil && len(ids) > 0 {
				return fmt.Errorf("after the first %d: %w", len(ids), err)
			} else if err != nil {
				return err
			}
			for i := range made {
				ids = append(ids, nil)
				if made[i] != (queue.ID{}) {
					ids[len(ids)-1], sent = &made[i], sent+1
				}
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case cx.Bool("json"):
		return c.printJSON(map[string]any{"ids": ids})
	case sent < len(ids):
		c.notify(fmt.Sprintf("enqueued %s, and passed over %d that no subscriber wants", messageCount(sent), len(ids)-sent))
	default:
		c.notify("enqueued " + messageCount(sent))
	}
	return nil
}
