package main

import (
	"fmt"

	"cartouche/layer"

	"github.com/urfave/cli/v2"
)

func verifyCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "verify", Usage: "hold layers' tables, tiles and packs against one another", ArgsUsage: "[LAYER...]",
		Description: "With no LAYER, all are verified. The exit status is 2 if problems remain.\n\n" + examples("verify", "verify roads --mend"),
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "mend", Usage: "first rebuild the tiles and the pack from the tables"}, jsonFlag()},
		Action:      c.verify,
	}
}

func (c *console) verify(cx *cli.Context) (err error) {
	names := cx.Args().Slice()
	if len(names) == 0 {
		if names, err = c.store.Names(cx.Context); err != nil {
			return err
		}
	}
	all, found := []*layer.Verification{}, false
	for _, name := range names {
		v, err := c.verifyLayer(cx, name)
		if err != nil && (cx.Args().Present() || cx.Context.Err() != nil) {
			return err
		} else if err != nil { // one that is broken does not hide the rest
			v = &layer.Verification{Name: name, Problems: map[string]int64{"rows": 1}, Faults: []layer.Fault{{Part: "rows", Reason: c.locale.ErrorText(err)}}}
		}
		all, found = append(all, v), found || len(v.Faults) > 0
		if !cx.Bool("json") {
			c.printVerification(v)
		}
	}
	if cx.Bool("json") {
		err = c.printJSON(all)
	}
	return problemsIf(found, err)
}

func (c *console) verifyLayer(cx *cli.Context, name string) (*layer.Verification, error) {
	if cx.Bool("mend") {
		if err := c.store.Mend(cx.Context, name); err != nil {
			return nil, err
		}
	}
	snapshot, err := c.store.Snapshot(cx.Context, name)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	return snapshot.Layers[0].Verify(cx.Context)
}

func (c *console) printVerification(v *layer.Verification) {
	say := func(layout string, args ...any) { fmt.Fprintln(c.stdout, harmless(fmt.Sprintf(layout, args...))) }
	if len(v.Faults) == 0 {
		say("%s: sound (%d features, %d tiles, pack %s)", v.Name, v.Features, v.Tiles, v.Pack)
		return
	}
	var total int64
	for _, n := range v.Problems {
		total += n
	}
	say("%s: problems found: %d", v.Name, total)
	for _, f := range v.Faults {
		if f.GID != nil {
			f.Part += fmt.Sprint(" of feature ", *f.GID)
		}
		say("  %s: %s", f.Part, f.Reason)
	}
	if more := total - int64(len(v.Faults)); more > 0 {
		say("  and %d more", more)
	}
	if total > v.Problems["rows"] {
		c.notify("verify --mend rebuilds the tiles and the pack of " + v.Name)
	}
}
