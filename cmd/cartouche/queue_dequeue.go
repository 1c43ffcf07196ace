package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"

	"cartouche/edit"
	"cartouche/queue"

	"github.com/urfave/cli/v2"
)

func dequeueCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "dequeue", Usage: "print messages, one a line, and remove them once they are written", ArgsUsage: "QUEUE",
		Description: examples("queue dequeue jobs --wait 10s", "queue dequeue sightings --consumer harbour --follow --json", "queue dequeue jobs_exceptions --browse --all --json"),
		Flags: consumerFlags(
			&cli.IntFlag{Name: "max", Usage: "take up to `N` messages, or in a grouped queue whole groups until there are N", Value: 1},
			&cli.BoolFlag{Name: "all", Usage: "take every message that is ready"},
			&cli.BoolFlag{Name: "browse", Usage: "leave them in the queue"},
			&cli.StringFlag{Name: "into", Usage: "add each to a `LAYER` as a feature, exactly once, in place of printing it"},
			&cli.BoolFlag{Name: "json", Usage: "print each message's headers too"},
		),
		Action: c.onQueue(0, 0, c.dequeue),
	}
}

// dequeueBatch is how many messages are written and acknowledged at a time.
const dequeueBatch = 1000

func (c *console) dequeue(cx *cli.Context, qs *queue.Queues, name string, _ []string) error {
	o, err := dequeueOptions(cx)
	if err := cmp.Or(err, exclusive(cx, "max", "all"), exclusive(cx, "browse", "follow"), exclusive(cx, "into", "browse"), exclusive(cx, "into", "json")); err != nil {
		return err
	}
	limit := cx.Int("max")
	if limit < 1 {
		return errors.New("--max is 1 or more")
	} else if cx.Bool("all") || cx.Bool("follow") && !cx.IsSet("max") {
		limit = math.MaxInt
	}
	print := func(messages []queue.Message) error { return c.printMessages(messages, cx.Bool("json"), limit == 1) }
	total, refused := 0, 0
	for total < limit {
		var n int
		o.Max = min(limit-total, dequeueBatch)
		if cx.Bool("browse") {
			o.Mode = queue.Browse
			var messages []queue.Message
			messages, err = qs.Dequeue(cx.Context, nil, name, o)
			if len(messages) > 0 {
				n, o.After, err = len(messages), messages[len(messages)-1].Cursor, print(messages)
			}
		} else if cx.IsSet("into") {
			o.Max = min(o.Max, 100) // which are added one by one, within one lease
			n, err = edit.AddMessages(cx.Context, c.store, qs, name, cx.String("into"), o, func(m queue.Message, err error) {
				refused++
				c.notify(fmt.Sprintf("message %s is now in its exception queue: %v", m.ID, err))
			})
		} else {
			n, err = qs.Consume(cx.Context, name, o, func(_ context.Context, messages []queue.Message) error {
				if err := print(messages); err != nil {
					return queue.Blameless(err)
				}
				return nil
			})
		}
		total += n
		if err != nil {
			return err
		} else if n == 0 || cx.IsSet("id") {
			break
		}
		if !cx.Bool("follow") {
			o.Wait = 0
		}
	}
	if cx.IsSet("into") {
		if _, err := fmt.Fprintln(c.stdout, total-refused, "added"); err != nil {
			return afterCommit(err)
		} else if refused > 0 {
			return errProblems
		}
	}
	if total == 0 {
		return c.explainNothing(cx, qs, name, o)
	}
	return nil
}

// explainNothing speaks up if an empty result is likely a mistake.
func (c *console) explainNothing(cx *cli.Context, qs *queue.Queues, name string, o queue.DequeueOptions) error {
	if cx.IsSet("id") {
		return fmt.Errorf("queue %s has no message %s that can be taken", name, o.ID)
	} else if o.Consumer == "" {
		return nil
	}
	config, err := qs.Get(cx.Context, nil, name)
	if err == nil && !slices.ContainsFunc(config.Subscribers, func(s queue.Subscriber) bool { return s.Name == o.Consumer }) {
		c.notify(fmt.Sprintf("%q is no subscriber of %s, so it gets only the messages that name it as a recipient", o.Consumer, name))
	}
	return err
}

// printMessages writes a line for each message, as far as the disk if that is where it
// goes. A raw payload that is alone gets no line's end, except on a terminal.
func (c *console) printMessages(messages []queue.Message, headers, alone bool) error {
	var out bytes.Buffer
	for _, m := range messages {
		switch m.Receipt, m.Cursor = "", ""; {
		case headers:
			line, err := m.MarshalJSON()
			if err != nil {
				return err
			}
			out.Write(line)
		case m.Kind != queue.Raw:
			if err := json.Compact(&out, m.Payload); err != nil {
				return fmt.Errorf("message %s: %w", m.ID, err)
			}
		default:
			out.Write(m.Payload)
			if alone && len(messages) == 1 && !c.stdout.terminal {
				continue
			}
		}
		out.WriteByte('\n')
	}
	text := out.Bytes()
	if c.stdout.terminal {
		text = []byte(harmless(out.String()))
	}
	if _, err := c.stdout.Write(text); err != nil {
		return err
	}
	if file, ok := c.stdout.Writer.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file.Sync()
		}
	}
	return nil
}

func workCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "work", Usage: "run a program for each message, which is consumed only if the program succeeds", ArgsUsage: "QUEUE -- PROGRAM [ARGUMENT...]",
		Description: examples("queue work jobs --follow -- python3 survey.py"), Flags: consumerFlags(),
		Action: c.onQueue(1, math.MaxInt32-1, c.work),
	}
}

func (c *console) work(cx *cli.Context, qs *queue.Queues, name string, words []string) error {
	o, err := dequeueOptions(cx)
	if err != nil {
		return err
	}
	var problems error
	for {
		var failed *exec.ExitError
		n, err := qs.Consume(cx.Context, name, o, func(ctx context.Context, messages []queue.Message) error {
			program, m := exec.CommandContext(ctx, words[0], words[1:]...), messages[0]
			payloads := make([][]byte, len(messages)) // several only in a grouped queue
			for i := range messages {
				payloads[i] = messages[i].Payload
			}
			program.Stdin, program.Stdout, program.Stderr = bytes.NewReader(bytes.Join(payloads, []byte("\n"))), c.stdout.Writer, c.stderr
			program.Env = append(os.Environ(), "CARTOUCHE_MESSAGE_ID="+m.ID.String(), "CARTOUCHE_CORRELATION="+m.Correlation, "CARTOUCHE_ATTEMPT="+strconv.Itoa(m.Attempts))
			err := program.Run()
			if err != nil && (ctx.Err() != nil || !errors.As(err, &failed)) {
				return queue.Blameless(err)
			} else if err != nil {
				c.say(fmt.Sprintf("cartouche: attempt %d on message %s: %v", m.Attempts, m.ID, err))
				if m.OriginalQueue != "" { // an exception queue would offer it again for ever
					o.After = m.Cursor
				}
			}
			return err
		})
		if failed != nil {
			problems = errProblems
		} else if err != nil {
			return err
		} else if n == 0 {
			return problems
		}
	}
}
