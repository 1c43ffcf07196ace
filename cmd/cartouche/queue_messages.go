package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cartouche/queue"

	"github.com/urfave/cli/v2"
)

func idFlag(cx *cli.Context, name string) (queue.ID, error) {
	if !cx.IsSet(name) {
		return queue.ID{}, nil
	}
	return queue.ParseID(cx.String(name))
}

// selectorFlags choose messages.
func selectorFlags(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "id", Usage: "take the message with this `ID`"},
		&cli.StringFlag{Name: "correlation", Usage: "take messages with this `LABEL`; with a % it is a LIKE pattern"},
		&cli.StringFlag{Name: "where", Usage: "take messages that pass a CQL2 `CONDITION`"},
	}, more...)
}

// consumerFlags are for a command that consumes.
func consumerFlags(more ...cli.Flag) []cli.Flag {
	return selectorFlags(append([]cli.Flag{
		&cli.StringFlag{Name: "consumer", Usage: "the subscriber's or recipient's `NAME`"},
		&cli.StringFlag{Name: "transform", Usage: "take a `LIST` of fields in place of each payload"},
		spanFlag("wait", "wait this `TIME`, or forever, if there is no message", "0"),
		&cli.BoolFlag{Name: "follow", Usage: "go on waiting for more, until interrupted"},
		spanFlag("lease", "if this process dies, let others have its messages after this `TIME`", "30s"),
		&cli.BoolFlag{Name: "in-order", Usage: "let no message overtake one that waits for a retry"},
	}, more...)...)
}

func dequeueOptions(cx *cli.Context) (o queue.DequeueOptions, err error) {
	o = queue.DequeueOptions{Consumer: cx.String("consumer"), Correlation: cx.String("correlation"), Condition: cx.String("where"),
		Transform: cx.String("transform"), Wait: spanOf(cx, "wait"), Lease: spanOf(cx, "lease"), InOrder: cx.Bool("in-order")}
	if cx.Bool("follow") {
		o.Wait = queue.Forever
	}
	o.ID, err = idFlag(cx, "id")
	return o, cmp.Or(err, exclusive(cx, "wait", "follow"))
}

func listenCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "listen", Usage: "wait until any of some queues has a message, and print which", ArgsUsage: "QUEUE[:CONSUMER]...",
		Description: examples("queue listen jobs sightings:harbour --wait 1m"),
		Flags:       []cli.Flag{spanFlag("wait", "give up after this `TIME`", "forever")},
		Action: c.onQueue(0, queue.MaxConsumers, func(cx *cli.Context, qs *queue.Queues, _ string, _ []string) error {
			sources, wait := make([]queue.Source, cx.NArg()), queue.Forever
			for i, arg := range cx.Args().Slice() {
				sources[i].Queue, sources[i].Consumer, _ = strings.Cut(arg, ":")
			}
			if cx.IsSet("wait") {
				wait = spanOf(cx, "wait")
			}
			ready, err := qs.Listen(cx.Context, wait, sources...)
			for i := 0; i < len(ready) && err == nil; i++ {
				_, err = fmt.Fprintln(c.stdout, cx.Args().Get(slices.Index(sources, ready[i])))
			}
			return err
		}),
	}
}

func queueHistoryCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "history", Usage: "print the consumed messages that a queue retains, the latest first", ArgsUsage: "QUEUE",
		Description: examples("queue history jobs --max 10 --json"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "id", Usage: "print each consumer's copy of the message with this `ID`, in whatever state"},
			&cli.IntFlag{Name: "max", Usage: "print up to `N`", Value: 100},
			&cli.BoolFlag{Name: "json", Usage: "print each message's headers too"},
		},
		Action: c.onQueue(0, 0, func(cx *cli.Context, qs *queue.Queues, name string, _ []string) error {
			id, err := idFlag(cx, "id")
			if err != nil {
				return err
			}
			messages, err := qs.History(cx.Context, name, id, cx.Int("max"))
			if err != nil {
				return err
			}
			return c.printMessages(messages, cx.Bool("json"), false)
		}),
	}
}

func requeueCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "requeue", Usage: "send an exception queue's messages back to where they came from", ArgsUsage: "QUEUE",
		Description: examples("queue requeue jobs_exceptions", `queue requeue jobs_exceptions --where "reason = 'it expired'"`),
		Flags:       selectorFlags(),
		Action: c.onQueue(0, 0, func(cx *cli.Context, qs *queue.Queues, name string, _ []string) error {
			o, err := dequeueOptions(cx)
			if err != nil {
				return err
			}
			n, err := qs.RequeueAll(cx.Context, name, o)
			if err == nil || n > 0 {
				c.notify("sent back " + messageCount(n))
			}
			return err
		}),
	}
}
