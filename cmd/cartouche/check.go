package main

import (
	"errors"
	"fmt"

	"cartouche/edit"
	"cartouche/layer"
	"cartouche/query"

	"github.com/urfave/cli/v2"
)

func checkCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "check", Usage: "list invalid geometries with their reasons and places, or repair them", ArgsUsage: "LAYER",
		Description: "The exit status is 2 if a geometry is invalid. Repeated points are listed as minor.\n" +
			"--repair --replace, with no --into, changes the stored layer itself.\n\n" +
			examples("check parcels.zip", "check parcels -o problems.gpkg", "check parcels --repair --into parcels_valid", "check parcels --repair --replace"),
		Flags:  queryFlags(jsonFlag(), &cli.BoolFlag{Name: "repair", Usage: "give all features, with the invalid geometries repaired"}),
		Action: c.check,
	}
}

// planner is a query that has work to do before it can be planned.
type planner func() (*query.Plan, error)

func (p planner) Plan() (*query.Plan, error) { return p() }

func (c *console) check(cx *cli.Context) error {
	names, err := arguments(cx, 1, 1)
	switch {
	case err != nil:
		return err
	case cx.Bool("repair"):
		return c.repair(cx, names)
	case cx.Bool("replace") && !cx.IsSet("into"):
		return errors.New("--replace goes with --repair")
	case cx.Bool("json") && !goesElsewhere(cx):
		return c.checkAsJSON(cx, names)
	}
	var points *layer.Layer
	var tally edit.Tally
	err = c.answer(cx, names, func(layers []*layer.Layer, o query.Options) query.Query {
		return planner(func() (_ *query.Plan, err error) {
			if points, tally, err = edit.Findings(cx.Context, layers[0]); err != nil {
				return nil, err
			}
			return query.Export{Layer: points, Options: o}.Plan()
		})
	})
	if points != nil {
		points.Close()
	}
	if err != nil {
		return err
	}
	if cx.Bool("json") {
		err = c.printJSON(tally)
	} else {
		c.say(fmt.Sprintf("%d checked: %d invalid, %d with repeated points", tally.Features, tally.Invalid, tally.Minor))
	}
	return problemsIf(tally.Invalid > 0, err)
}

// problemsIf gives a command that did its work the exit status for what it found.
func problemsIf(found bool, err error) error {
	if found && err == nil {
		return errProblems
	}
	return err
}

// goesElsewhere reports whether the result leaves standard output free.
func goesElsewhere(cx *cli.Context) bool { return outputPath(cx) != "" || cx.IsSet("into") }

// refuseShaping refuses the flags that shape a result, for a use that has none.
func refuseShaping(cx *cli.Context, use string) error {
	for _, flag := range []string{"fields", "where", "sort", "limit", "crs", "output", "format", "count", "append"} {
		if err := exclusive(cx, use, flag); err != nil {
			return err
		}
	}
	return nil
}

func (c *console) checkAsJSON(cx *cli.Context, names []string) error {
	if err := refuseShaping(cx, "json"); err != nil {
		return err
	}
	layers, closeLayers, err := c.openToQuery(cx, names)
	defer closeLayers()
	if err != nil {
		return err
	}
	problems := []edit.Finding{}
	tally, err := edit.Check(cx.Context, layers[0], func(some []edit.Finding) error {
		problems = append(problems, some...)
		return nil
	})
	if err != nil {
		return err
	}
	return problemsIf(tally.Invalid > 0, c.printJSON(struct {
		edit.Tally
		Problems []edit.Finding `json:"problems"`
	}{tally, problems}))
}

func (c *console) repair(cx *cli.Context, names []string) (err error) {
	var repaired int64
	inPlace := cx.Bool("replace") && !cx.IsSet("into")
	switch {
	case inPlace && isPath(names[0]):
		return errors.New("only a stored layer is repaired in place: write the repaired file with -o")
	case inPlace:
		if err = refuseShaping(cx, "replace"); err == nil {
			err = c.store.Update(cx.Context, func(tx *layer.Tx) (err error) {
				repaired, err = edit.Repair(cx.Context, tx, names[0])
				return err
			})
		}
	case !goesElsewhere(cx) && (cx.Bool("json") || !cx.IsSet("format") && !cx.IsSet("output")):
		return errors.New("say where the repaired layer goes: --into NAME, -o FILE, or --replace to change it in place")
	default:
		if err := exclusive(cx, "repair", "fields"); err != nil {
			return err
		}
		err = c.answer(cx, names, func(layers []*layer.Layer, o query.Options) query.Query {
			return planner(func() (plan *query.Plan, err error) {
				plan, repaired, err = edit.Repaired(cx.Context, layers[0], o)
				return plan, err
			})
		})
	}
	if err != nil {
		return err
	}
	if cx.Bool("json") {
		return afterCommit(c.printJSON(map[string]int64{"repaired": repaired}))
	}
	c.say(fmt.Sprintf("%d repaired", repaired))
	return nil
}
