package main

import (
	"errors"
	"fmt"

	"cartouche"
	"cartouche/edit"
	"cartouche/index"
	"cartouche/layer"
	"cartouche/query"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

func checkCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "check", Usage: "list invalid geometries, or gaps and overlaps, with their places, or repair them", ArgsUsage: "LAYER",
		Description: "The exit status is 2 if a geometry is invalid, or a coverage has a fault. Repeated points are listed as minor.\n" +
			"--repair --replace, with no --into, changes the stored layer itself.\n\n" +
			examples("check parcels.zip", "check parcels -o problems.gpkg", "check parcels --repair --into parcels_valid", "check parcels --repair --replace",
				"check parcels --coverage -o faults.gpkg", "check parcels --coverage --gap 2m --repair --into parcels_fitted"),
		Flags: queryFlags(jsonFlag(),
			&cli.BoolFlag{Name: "repair", Usage: "give all features, with the faults repaired"},
			&cli.BoolFlag{Name: "coverage", Usage: "look for gaps, overlaps and duplicates among the polygons"},
			&cli.StringFlag{Name: "gap", Usage: "with --coverage, the widest gap that is a fault, as a `DISTANCE` (default: list all, fill none)"},
		),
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
	case cx.IsSet("gap") && (!cx.Bool("coverage") || cx.String("gap") == ""):
		return errors.New("--gap goes with --coverage, and needs a distance such as 2m")
	case cx.Bool("repair") && cx.Bool("coverage"):
		return c.repairCoverage(cx, names)
	case cx.Bool("repair"):
		return c.repairGeometries(cx, names)
	case cx.Bool("replace") && !cx.IsSet("into"):
		return errors.New("--replace goes with --repair")
	case cx.Bool("coverage"):
		return c.checkCoverage(cx, names)
	}
	return c.checkGeometries(cx, names)
}

func (c *console) checkGeometries(cx *cli.Context, names []string) error {
	var tally edit.Tally
	if cx.Bool("json") && !goesElsewhere(cx) {
		err := c.checkAsJSON(cx, names, func(l sdo.Source) (_ any, err error) {
			problems := []edit.Finding{}
			tally, err = edit.Check(cx.Context, l, func(some []edit.Finding) error {
				problems = append(problems, some...)
				return nil
			})
			return struct {
				edit.Tally
				Problems []edit.Finding `json:"problems"`
			}{tally, problems}, err
		})
		return problemsIf(tally.Invalid > 0, err)
	}
	err := c.answerWithFindings(cx, names, func(l sdo.Source, _ *query.Options) (points *index.Packed, err error) {
		points, tally, err = edit.Findings(cx.Context, l)
		return points, err
	})
	if err == nil {
		err = c.tell(cx, tally, fmt.Sprintf("%d checked: %d invalid, %d with repeated points", tally.Features, tally.Invalid, tally.Minor))
	}
	return problemsIf(tally.Invalid > 0, err)
}

// answerWithFindings exports the layer that find makes of the one named.
func (c *console) answerWithFindings(cx *cli.Context, names []string, find func(sdo.Source, *query.Options) (*index.Packed, error)) error {
	var findings *index.Packed
	err := c.answer(cx, names, func(layers []sdo.Source, o query.Options) query.Query {
		return planner(func() (_ *query.Plan, err error) {
			if findings != nil { // an append may plan twice
				findings.Close()
			}
			if findings, err = find(layers[0], &o); err != nil {
				return nil, err
			}
			return query.Export{Layer: findings, Options: o}.Plan()
		})
	})
	if findings != nil {
		findings.Close()
	}
	return err
}

// tell ends a check with its counts: as JSON if that was asked for, and else in words.
func (c *console) tell(cx *cli.Context, counts any, words string) error {
	if cx.Bool("json") {
		return c.printJSON(counts)
	}
	c.say(words)
	return nil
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

func (c *console) checkAsJSON(cx *cli.Context, names []string, check func(sdo.Source) (any, error)) error {
	if err := refuseShaping(cx, "json"); err != nil {
		return err
	}
	layers, closeLayers, err := c.openLayers(cx, names)
	defer closeLayers()
	if err != nil {
		return err
	}
	report, err := check(layers[0])
	if err != nil {
		return err
	}
	return c.printJSON(report)
}

func (c *console) repairGeometries(cx *cli.Context, names []string) error {
	var repaired int64
	err := c.repair(cx, names, func(tx *layer.Tx) (err error) {
		repaired, err = edit.Repair(cx.Context, tx, names[0])
		return err
	}, func(l sdo.Source, o query.Options) (plan *query.Plan, err error) {
		plan, repaired, err = edit.Repaired(cx.Context, l, o)
		return plan, err
	})
	if err != nil {
		return err
	}
	return afterCommit(c.tell(cx, map[string]int64{"repaired": repaired}, fmt.Sprintf("%d repaired", repaired)))
}

// repair changes the layer itself, or exports a repaired copy, as the flags say.
func (c *console) repair(cx *cli.Context, names []string, change func(*layer.Tx) error,
	export func(sdo.Source, query.Options) (*query.Plan, error)) error {
	inPlace := cx.Bool("replace") && !cx.IsSet("into")
	switch {
	case inPlace && cartouche.IsFile(names[0]):
		return errors.New("only a stored layer is repaired in place: write the repaired file with -o")
	case inPlace:
		if err := refuseShaping(cx, "replace"); err != nil {
			return err
		}
		return c.store.Update(cx.Context, change)
	case !goesElsewhere(cx) && (cx.Bool("json") || !cx.IsSet("format") && !cx.IsSet("output")):
		return errors.New("say where the repaired layer goes: --into NAME, -o FILE, or --replace to change it in place")
	}
	if err := exclusive(cx, "repair", "fields"); err != nil {
		return err
	}
	return c.answer(cx, names, func(layers []sdo.Source, o query.Options) query.Query {
		return planner(func() (*query.Plan, error) { return export(layers[0], o) })
	})
}
