package main

import (
	"errors"
	"fmt"
	"strings"

	"cartouche/loader/control"
	"cartouche/nls"

	"github.com/urfave/cli/v2"
)

func sqlldrCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "sqlldr", Usage: "run a SQL*Loader job, with SQL*Loader's arguments", ArgsUsage: "KEYWORD=VALUE...",
		Description: "The keywords are control, data, log, bad, discard, discardmax, skip, load, errors, silent and parfile.\n" +
			"Those that concern only Oracle, such as userid and direct, change nothing: --db names the store.\n\n" +
			examples("sqlldr control=roads.ctl", "sqlldr scott/tiger roads.ctl data=north.dat errors=0", "sqlldr parfile=nightly.par"),
		Flags: []cli.Flag{jsonFlag()},
		Action: func(cx *cli.Context) error {
			parameters, err := control.ParseArguments(cx.Args().Slice())
			if err != nil {
				return err
			}
			return c.runControl(cx, control.Job{Parameters: parameters})
		},
	}
}

// controlFlags are the flags of load that only a control file uses.
func controlFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "control", Usage: "run a SQL*Loader control `FILE` instead"},
		&cli.StringSliceFlag{Name: "data", Usage: "the `FILE` that takes the place of its first INFILE"},
	}
}

func (c *console) loadControl(cx *cli.Context) error {
	if !cx.IsSet("control") {
		return errors.New("--data goes with --control; name any other file with no flag")
	}
	if cx.NArg() > 0 {
		return fmt.Errorf("--control takes its data with --data, as in --data %s", cx.Args().First())
	}
	for _, decided := range []string{"layer", "upsert", "source-layer", "format", "type", "separator", "decimal", "date-order", "lat-lon", "lon-lat"} {
		if err := exclusive(cx, "control", decided); err != nil {
			return fmt.Errorf("%w: the control file decides that", err)
		}
	}
	job := control.Job{
		Parameters: control.Parameters{Control: cx.String("control"), Data: cx.StringSlice("data"), Log: cx.String("log"), Bad: cx.String("bad")},
		Append:     cx.Bool("append"), Replace: cx.Bool("replace"), CRS: cx.String("crs"), Encoding: cx.String("encoding"),
		X: cx.String("x"), Y: cx.String("y"), WKT: cx.String("wkt"), NoGeometry: cx.Bool("no-geometry"),
	}
	err := errors.Join(exclusive(cx, "append", "replace"), exclusive(cx, "x", "wkt", "no-geometry"))
	for _, parameter := range []string{"errors", "skip"} {
		if cx.IsSet(parameter) && err == nil {
			err = job.Set(parameter, cx.String(parameter))
		}
	}
	if err != nil {
		return err
	}
	return c.runControl(cx, job)
}

func (c *console) runControl(cx *cli.Context, job control.Job) error {
	job.Locale, job.Stdin, job.Notices = c.locale, c.stdin, c.notice
	result, err := control.Load(cx.Context, c.store, job)
	if !result.Silent {
		for _, reject := range result.Rejects {
			c.notify(reject.String())
		}
		if len(result.Bad) > 0 {
			c.notify(c.locale.Sprintf(nls.RejectsWritten, result.Rejected, strings.Join(result.Bad, ", ")) + " (" + result.Log + ")")
		}
	}
	if err != nil {
		return err
	}
	if result.Discontinued != "" {
		c.notify(fmt.Sprintf("%s, so the load stopped short; the rows before stay (%s)", result.Discontinued, result.Log))
	}
	if cx.Bool("json") {
		err = c.printJSON(result)
	} else if !result.Silent {
		var tables []string
		for _, table := range result.Tables {
			tables = append(tables, table.Name)
		}
		fmt.Fprintln(c.stdout, c.locale.Sprintf(nls.LoadSummary, result.Read, result.Loaded, result.Rejected, result.Discarded, strings.Join(tables, ", ")))
	}
	if err == nil && result.Rejected+result.Discarded > 0 {
		return errProblems
	}
	return err
}
