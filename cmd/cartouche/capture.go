package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"cartouche/internal/sleep"
	"cartouche/lcr"
	"cartouche/queue"
	"cartouche/stream/rules"

	"github.com/urfave/cli/v2"
)

func (c *console) rules() *rules.Engine { return rules.Open(c.store, queue.Open(c.store)) }

func ruleFlags(own ...cli.Flag) []cli.Flag {
	return append(own,
		&cli.StringFlag{Name: "where", Usage: "only changes that meet a CQL2 `CONDITION` on old. and new. columns"},
		&cli.StringFlag{Name: "queue", Usage: "send the messages to this `QUEUE`, which is made if need be", DefaultText: "NAME"},
		&cli.StringFlag{Name: "subscriber", Usage: "send them to the consumer with this `NAME` alone"})
}

func captureCommand(c *console) *cli.Command {
	operations := func() cli.Flag {
		return &cli.StringFlag{Name: "operations", Usage: "only these: a `LIST` of insert, update, delete, schema and the like", DefaultText: "all"}
	}
	return &cli.Command{
		Name: "capture", Usage: "feed a layer's changes into a queue",
		Description: examples("capture add audit --watch parcels --queue history", "capture list"),
		Subcommands: []*cli.Command{{
			Name: "add", Usage: "add a rule, for the changes from now on", ArgsUsage: "NAME",
			Description: examples("capture add audit --watch parcels --queue history", `capture add sales --watch parcels --operations update --where 'new.owner <> old.owner'`),
			Flags:       ruleFlags(&cli.StringFlag{Name: "watch", Usage: "the `LAYER` whose changes to take"}, operations()),
			Action:      func(cx *cli.Context) error { return c.addRule(cx, func(*rules.Rule) error { return nil }) },
		}, {
			Name: "alter", Usage: "change a rule, which keeps its position", ArgsUsage: "NAME", Description: examples(`capture alter sales --where 'new.holder <> old.holder'`),
			Flags: ruleFlags(operations()), Action: c.alterRule,
		}, c.ruleListing("capture", false), c.ruleDropping("capture"), {
			Name: "run", Usage: "bring every rule and fence up to date, as serve and dequeue do", Description: examples("capture run --follow"),
			Flags:  []cli.Flag{&cli.BoolFlag{Name: "follow", Usage: "keep them so, until interrupted"}},
			Action: c.runRules,
		}},
	}
}

// setRule gives a rule what the flags say.
func setRule(cx *cli.Context, r *rules.Rule) error {
	texts := map[string]*string{"where": &r.Where, "queue": &r.Queue, "subscriber": &r.Subscriber}
	if f := r.Fence; f != nil {
		texts["in-where"], texts["fields"], texts["predicate"], texts["within"] = &f.Where, &f.Fields, &f.Predicate, &f.Within
		if cx.IsSet("events") {
			f.Events = nil
		}
		for _, word := range wordsOf(cx.String("events")) {
			f.Events = append(f.Events, rules.Event(word))
		}
	}
	for flag, text := range texts {
		if cx.IsSet(flag) {
			*text = cx.String(flag)
		}
	}
	if cx.IsSet("operations") {
		r.Operations = nil
	}
	for _, word := range wordsOf(cx.String("operations")) {
		var o lcr.Operation
		if word == "schema" {
			for o = lcr.Create; o < lcr.Bulk; o++ {
				r.Operations = append(r.Operations, o)
			}
		} else if err := o.UnmarshalText([]byte(word)); err != nil {
			return fmt.Errorf("--operations: %w; try insert, update, delete or schema", err)
		} else {
			r.Operations = append(r.Operations, o)
		}
	}
	return nil
}

func wordsOf(list string) []string {
	return strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' })
}

func (c *console) addRule(cx *cli.Context, complete func(*rules.Rule) error) error {
	names, err := arguments(cx, 1, 1)
	if err != nil {
		return err
	} else if cx.String("watch") == "" {
		return errors.New("say whose changes to take, with --watch LAYER")
	}
	r := rules.Rule{Name: names[0], Layer: cx.String("watch"), Queue: names[0]}
	if err := complete(&r); err != nil {
		return err
	} else if err := setRule(cx, &r); err != nil {
		return err
	}
	return c.rules().Add(cx.Context, r)
}

// settleRules does what a server would have done by now, so that a command on the rules has the same effect with none.
func (c *console) settleRules(ctx context.Context) *rules.Engine {
	engine := c.rules()
	if _, err := engine.CatchUp(ctx, ""); err != nil {
		c.notify("the rules are not up to date: " + err.Error())
	}
	return engine
}

func (c *console) alterRule(cx *cli.Context) error {
	names, err := arguments(cx, 1, 1)
	if err != nil {
		return err
	}
	return c.settleRules(cx.Context).Alter(cx.Context, names[0], func(r *rules.Rule) error { return setRule(cx, r) })
}

func (c *console) ruleDropping(command string) *cli.Command {
	return &cli.Command{
		Name: "drop", Usage: "remove one, and leave its queue", ArgsUsage: "NAME", Description: examples(command + " drop north"),
		Action: func(cx *cli.Context) error {
			names, err := arguments(cx, 1, 1)
			if err != nil {
				return err
			}
			return c.settleRules(cx.Context).Drop(cx.Context, names[0])
		},
	}
}

func (c *console) ruleListing(command string, fences bool) *cli.Command {
	return &cli.Command{
		Name: "list", Usage: "list them, with the reason if one cannot go on", Description: examples(command + " list --json"), Flags: []cli.Flag{jsonFlag()},
		Action: func(cx *cli.Context) error {
			if _, err := arguments(cx, 0, 0); err != nil {
				return err
			}
			list, err := c.settleRules(cx.Context).List(cx.Context)
			list = slices.DeleteFunc(list, func(s rules.Status) bool { return (s.Fence != nil) != fences })
			if err != nil {
				return err
			} else if cx.Bool("json") {
				return c.printJSON(append([]rules.Status{}, list...))
			}
			return printRules(c.stdout, list)
		},
	}
}

func printRules(w io.Writer, list []rules.Status) error {
	table := aligned(w)
	fmt.Fprintln(table, "name\twatches\ttakes\tqueue\tposition\tstate")
	for _, s := range list {
		takes := strings.Trim(fmt.Sprint(s.Operations), "[]")
		if f := s.Fence; f != nil {
			kind, _, _ := strings.Cut(f.WKT, " ")
			takes = cmp.Or(f.Predicate, "in") + " " + cmp.Or(f.Layer, strings.ToLower(kind))
			if f.Within != "" {
				takes = f.Within + " around " + cmp.Or(f.Layer, strings.ToLower(kind))
			}
		}
		takes = cmp.Or(takes, "all")
		if s.Where != "" {
			takes += " where " + s.Where
		}
		if s.Subscriber != "" {
			s.Queue += " for " + s.Subscriber
		}
		fmt.Fprintln(table, harmless(strings.ReplaceAll(fmt.Sprintf("%s\t%s\t%.60s\t%s\t%d\t%s", s.Name, s.Layer, takes, s.Queue, s.Position, cmp.Or(s.Error, "ok")), "\n", " ")))
	}
	return table.Flush()
}

func (c *console) runRules(cx *cli.Context) error {
	if _, err := arguments(cx, 0, 0); err != nil {
		return err
	}
	engine := c.rules()
	if err := c.store.CheckAdvance(cx.Context); err != nil {
		return err
	}
	failures, err := engine.CatchUp(cx.Context, "")
	if err == nil && cx.Bool("follow") {
		c.keepFeeding(cx.Context, engine, "")
		return cx.Context.Err()
	} else if err == nil && len(failures) > 0 {
		return fmt.Errorf("not every rule can go on: %s", strings.Join(failures, "; "))
	}
	return err
}

func (c *console) keepFeeding(ctx context.Context, engine *rules.Engine, queue string) {
	for ctx.Err() == nil {
		if err := engine.Run(ctx, queue); err != nil {
			c.notify("the rules wait for the store: " + err.Error())
		}
		sleep.For(ctx, time.Second)
	}
}

// feed brings up to date the rules that feed the queue of a queue command. For one
// that waits, it keeps them so until stop is called. A queue can be used whatever
// becomes of its rules, so their faults are only told.
func (c *console) feed(cx *cli.Context, queues *queue.Queues) (stop func()) {
	name, _, _ := strings.Cut(cx.Args().First(), ":")
	waits := cx.IsSet("wait") || cx.Bool("follow")
	switch cx.Command.Name {
	case "listen":
		waits = true
		if cx.NArg() > 1 {
			name = ""
		}
	case "dequeue", "work", "stats", "subscribe", "unsubscribe":
	default:
		return func() {}
	}
	engine := rules.Open(c.store, queues)
	failures, err := engine.CatchUp(cx.Context, name)
	if err != nil && cx.Context.Err() == nil {
		failures = append(failures, err.Error())
	}
	for _, failure := range failures {
		if told, _ := c.lastNotice.Load().(string); !strings.HasSuffix(told, failure) {
			c.notify("a rule or a fence is held up: " + failure)
		}
	}
	ctx, cancel := context.WithCancel(cx.Context)
	var feeding sync.WaitGroup
	if waits {
		feeding.Go(func() { c.keepFeeding(ctx, engine, name) })
	}
	return func() { cancel(); feeding.Wait() }
}
