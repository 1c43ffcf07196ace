package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"cartouche/layer"
	"cartouche/queue"

	"github.com/urfave/cli/v2"
)

// onQueue makes an action of one that takes a queue's name, and from least to most more arguments.
func (c *console) onQueue(least, most int, act func(cx *cli.Context, qs *queue.Queues, name string, more []string) error) cli.ActionFunc {
	return func(cx *cli.Context) error {
		args, err := arguments(cx, 1+least, 1+most)
		if err != nil {
			return err
		}
		qs := queue.Open(c.store)
		defer c.feed(cx, qs)()
		err = act(cx, qs, args[0], args[1:])
		if errors.Is(err, queue.ErrNoConsumer) && cx.Command.Name == "listen" {
			return fmt.Errorf("%w, as QUEUE:CONSUMER", err)
		} else if errors.Is(err, queue.ErrNoConsumer) {
			return fmt.Errorf("%w, with --consumer NAME", err)
		}
		return err
	}
}

// readAtMost reads a file, or standard input for "-", and refuses one that is too long.
func (c *console) readAtMost(path string, limit int64) ([]byte, error) {
	from, name := c.stdin, "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from, name = file, path
	}
	data, err := io.ReadAll(io.LimitReader(from, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s has more than the limit of %d MiB", name, limit>>20)
	}
	return data, err
}

// queueSettings are the flags for what can be altered.
func queueSettings() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "schema", Usage: "check payloads against the JSON Schema in a `FILE`; '' is none"},
		&cli.StringFlag{Name: "crs", Usage: "the `SYSTEM` of the payloads' geometries", DefaultText: "EPSG:4326 for features, and else planar"},
		&cli.IntFlag{Name: "max-retries", Usage: "give a message up after the first attempt and `N` more", Value: 5},
		spanFlag("retry-delay", "hide a message for this `TIME` after a failed attempt", "0"),
		spanFlag("retention", "keep consumed messages for this `TIME`, or forever", "0"),
		&cli.StringFlag{Name: "exception-queue", Usage: "the `QUEUE` for messages that expire or run out of retries", DefaultText: "QUEUE_exceptions"},
	}
}

func (c *console) applyQueueSettings(cx *cli.Context, config *queue.Config) (err error) {
	if cx.IsSet("max-retries") {
		config.MaxAttempts = cx.Int("max-retries") + 1
		if config.MaxAttempts < 1 {
			return errors.New("--max-retries is 0 or more")
		}
	}
	for name, text := range map[string]*string{"crs": &config.CRS, "exception-queue": &config.ExceptionQueue} {
		if cx.IsSet(name) {
			*text = cx.String(name)
		}
	}
	for name, length := range map[string]*time.Duration{"retry-delay": &config.RetryDelay, "retention": &config.Retention} {
		if cx.IsSet(name) {
			*length = spanOf(cx, name)
		}
	}
	if path := cx.String("schema"); path != "" {
		if config.Schema, err = c.readAtMost(path, queue.MaxRule); err == nil && len(config.Schema) == 0 {
			return fmt.Errorf("the schema in %s is empty", path)
		}
	} else if cx.IsSet("schema") {
		config.Schema = nil
	}
	return err
}

func createQueueCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "create", Usage: "make a queue", ArgsUsage: "QUEUE",
		Description: examples("queue create jobs --order priority --retry-delay 30s", "queue create sightings --payload feature --multiple"),
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "payload", Usage: "the `KIND` of payload: json, raw, feature or change", Value: "json"},
			&cli.StringFlag{Name: "order", Usage: "dequeue by time or by priority: the `ORDER`", Value: "time"},
			&cli.BoolFlag{Name: "multiple", Usage: "give each message to every subscriber that wants it"},
			&cli.BoolFlag{Name: "grouped", Usage: "dequeue together what was enqueued in one transaction"},
			&cli.BoolFlag{Name: "exception", Usage: "make an exception queue, for other queues to name"},
		}, queueSettings()...),
		Action: c.onQueue(0, 0, func(cx *cli.Context, qs *queue.Queues, name string, _ []string) error {
			config := queue.Config{Name: name, Payload: queue.Kind(cx.String("payload")), Order: queue.Order(cx.String("order")),
				Multiple: cx.Bool("multiple"), Grouped: cx.Bool("grouped"), Exception: cx.Bool("exception")}
			if err := c.applyQueueSettings(cx, &config); err != nil {
				return err
			}
			return qs.Create(cx.Context, nil, config)
		}),
	}
}

func alterQueueCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "alter", Usage: "change a queue's settings", ArgsUsage: "QUEUE", Description: examples("queue alter jobs --max-retries 10 --retention 7d"),
		Flags: queueSettings(),
		Action: c.onQueue(0, 0, func(cx *cli.Context, qs *queue.Queues, name string, _ []string) error {
			if !slices.ContainsFunc(queueSettings(), func(f cli.Flag) bool { return cx.IsSet(f.Names()[0]) }) {
				return usageError(cx, errors.New("say what to change"), false)
			}
			return qs.Alter(cx.Context, nil, name, func(config *queue.Config) error { return c.applyQueueSettings(cx, config) })
		}),
	}
}

// gateCommand makes start or stop.
func gateCommand(verb string) func(*console) *cli.Command {
	return func(c *console) *cli.Command {
		return &cli.Command{
			Name: verb, Usage: verb + " enqueue and dequeue, or one of them", ArgsUsage: "QUEUE", Description: examples("queue " + verb + " jobs --enqueue"),
			Flags: []cli.Flag{&cli.BoolFlag{Name: "enqueue", Usage: verb + " only enqueue"}, &cli.BoolFlag{Name: "dequeue", Usage: verb + " only dequeue"}},
			Action: c.onQueue(0, 0, func(cx *cli.Context, qs *queue.Queues, name string, _ []string) error {
				return qs.Alter(cx.Context, nil, name, func(config *queue.Config) error {
					if cx.Bool("enqueue") || !cx.Bool("dequeue") {
						config.EnqueueStopped = verb == "stop"
					}
					if cx.Bool("dequeue") || !cx.Bool("enqueue") {
						config.DequeueStopped = verb == "stop"
					}
					return nil
				})
			}),
		}
	}
}

func dropQueueCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "drop", Usage: "remove a queue and its exception queue", ArgsUsage: "QUEUE", Description: examples("queue drop jobs --force"),
		Flags: []cli.Flag{&cli.BoolFlag{Name: "force", Usage: "drop it even if messages are waiting"}},
		Action: c.onQueue(0, 0, func(cx *cli.Context, qs *queue.Queues, name string, _ []string) error {
			return c.store.Update(cx.Context, func(tx *layer.Tx) error {
				lost, err := qs.DropCounting(cx.Context, tx, name)
				if err == nil && lost > 0 && !cx.Bool("force") {
					return fmt.Errorf("dropping %s would lose %s not yet consumed, exceptions included: add --force to do so", name, messageCount(lost))
				}
				return err
			})
		}),
	}
}

func messageCount(n int) string {
	if n == 1 {
		return "1 message"
	}
	return fmt.Sprint(n, " messages")
}

func listQueuesCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "list", Usage: "list the queues and their subscribers; --json has every setting", Description: examples("queue list --json"),
		Flags: []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print JSON"}},
		Action: func(cx *cli.Context) error {
			if _, err := arguments(cx, 0, 0); err != nil {
				return err
			}
			all, err := queue.Open(c.store).List(cx.Context, nil)
			if err != nil {
				return err
			} else if cx.Bool("json") {
				return c.printJSON(append([]queue.Config{}, all...))
			}
			table := aligned(c.stdout)
			fmt.Fprintln(table, "queue\tpayload\torder\topen to\tsubscribers")
			for _, q := range all {
				var open, subscribers []string
				if !q.EnqueueStopped && !q.Exception {
					open = append(open, "enqueue")
				}
				if !q.DequeueStopped {
					open = append(open, "dequeue")
				}
				for _, s := range q.Subscribers {
					subscribers = append(subscribers, s.Name)
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", q.Name, q.Payload, q.Order, cmp.Or(strings.Join(open, ","), "-"), cmp.Or(strings.Join(subscribers, ","), "-"))
			}
			return table.Flush()
		},
	}
}

func queueStatsCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "stats", Usage: "count a queue's messages by state; --json has their ages too", ArgsUsage: "QUEUE", Description: examples("queue stats jobs --json"),
		Flags: []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print JSON"}},
		Action: c.onQueue(0, 0, func(cx *cli.Context, qs *queue.Queues, name string, _ []string) error {
			stats, err := qs.Stats(cx.Context, name)
			if err != nil {
				return err
			} else if cx.Bool("json") {
				return c.printJSON(stats)
			}
			if len(stats.Consumers) == 0 {
				stats.Consumers = map[string]queue.Counts{"-": stats.Counts}
			}
			table := aligned(c.stdout)
			fmt.Fprintln(table, "consumer\tready\twaiting\tleased\tprocessed")
			for _, consumer := range slices.Sorted(maps.Keys(stats.Consumers)) {
				n := stats.Consumers[consumer]
				fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\n", harmless(consumer), n.Ready, n.Waiting, n.Leased, n.Processed)
			}
			return table.Flush()
		}),
	}
}

func subscribeCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "subscribe", Usage: "add a subscriber, or replace its rule and transformation", ArgsUsage: "QUEUE SUBSCRIBER",
		Description: examples(`queue subscribe sightings harbour --rule "s_within(geometry, bbox(4.0, 51.9, 4.2, 52.0))"`,
			`queue subscribe sightings billing --transform "name, knots * 1.852 as kmh"`),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "rule", Usage: "give it only the messages that pass a CQL2 `CONDITION`"},
			&cli.StringFlag{Name: "transform", Usage: "give it a `LIST` of fields in place of each payload"},
		},
		Action: c.onQueue(1, 1, func(cx *cli.Context, qs *queue.Queues, name string, more []string) error {
			return qs.Subscribe(cx.Context, nil, name, queue.Subscriber{Name: more[0], Rule: cx.String("rule"), Transform: cx.String("transform")})
		}),
	}
}

func unsubscribeCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "unsubscribe", Usage: "remove a subscriber", ArgsUsage: "QUEUE SUBSCRIBER",
		Description: examples("queue unsubscribe sightings billing"),
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "force", Usage: "discard the messages that wait for it"}},
		Action: c.onQueue(1, 1, func(cx *cli.Context, qs *queue.Queues, name string, more []string) error {
			if cx.Bool("force") {
				return qs.Unsubscribe(cx.Context, nil, name, more[0])
			}
			err := qs.UnsubscribeIfDone(cx.Context, nil, name, more[0])
			if errors.Is(err, queue.ErrBacklog) {
				return fmt.Errorf("%w: dequeue them first, or discard them with --force", err)
			}
			return err
		}),
	}
}
