package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"cartouche/internal/parallel"
	"cartouche/internal/scratch"
	"cartouche/internal/suggest"
	"cartouche/layer"
	"cartouche/loader/control"
	"cartouche/query/named"

	"github.com/urfave/cli/v2"
)

// errProblems ends a command that did its work, but rejected records or found faults.
var errProblems = errors.New("problems were found")

// globalFlags are flags of every command.
func globalFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "db", Usage: "the store: an SQLite `FILE` or a postgres:// URL", Value: "cartouche.db", EnvVars: []string{"CARTOUCHE_DB"}, DefaultText: "cartouche.db"},
		&cli.StringSliceFlag{Name: "nls", Usage: "set a locale parameter: `NAME=VALUE`"},
	}
}

// run runs one command line and returns its exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := newConsole(stdin, stdout, stderr)
	defer c.close()
	status := c.conclude(ctx, parallel.Protect(func() error { return c.runLine(c.withProgress(ctx), args) }))
	verdict.Store(&status)
	return status
}

// unreported is an error that came after a command's one change was committed.
type unreported struct{ error }

func afterCommit(err error) error {
	if err == nil || errors.Is(err, errProblems) {
		return err
	}
	return unreported{err}
}

// conclude says how a command ended, and returns its exit status.
func (c *console) conclude(ctx context.Context, err error) int {
	late, committed := errors.AsType[unreported](err)
	switch {
	case committed:
		c.notify("the change was made, but its report failed: " + c.locale.ErrorText(late.error))
		return exitProblems
	case errors.Is(err, layer.ErrInDoubt):
		c.notify(c.locale.ErrorText(err))
		return exitInDoubt
	case err == nil:
		return exitDone
	case errors.Is(err, errProblems):
		return exitProblems
	case ctx.Err() != nil:
		c.notify("interrupted")
		return exitInterrupted
	case isClosedPipe(err) && c.stdout.failed:
		return exitClosedPipe
	}
	c.notify(scratch.Explain(c.locale.ErrorText(err), err))
	if crash, ok := errors.AsType[*parallel.Panic](err); ok && os.Getenv("CARTOUCHE_DEBUG") != "" {
		_, _ = c.stderr.Write(crash.Stack)
	}
	if _, ok := errors.AsType[*control.FileError](err); ok {
		return exitNoFile
	}
	return exitFailed
}

type app struct{ *cli.App }

// newApp returns the program with all its commands.
func newApp(c *console) app { return appOf(c, func(string) bool { return true }) }

func appOf(c *console, wanted func(command string) bool) app {
	a := app{&cli.App{
		Name:                      "cartouche",
		HelpName:                  "cartouche",
		Usage:                     "exact, fast spatial queries on PostgreSQL or one SQLite file",
		Description:               "Try it:\n\n   cartouche demo\n   cartouche load parcels.zip\n   cartouche join parcels floodzones.gpkg -o at_risk.gpkg",
		Flags:                     append(globalFlags(), &cli.BoolFlag{Name: "version", Usage: "print the version", DisableDefaultText: true}),
		Writer:                    c.stdout,
		ErrWriter:                 c.stderr,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
		Action:                    noSuchCommand,
	}}
	for _, entry := range commandTable() {
		if wanted(entry.name) {
			command := entry.make(c)
			command.Category, a.Commands = entry.group, append(a.Commands, command)
		}
	}
	equip(c, a.Commands)
	return a
}

// equip gives commands what all have in common.
func equip(c *console, commands []*cli.Command) {
	for _, command := range commands {
		command.Flags, command.OnUsageError = append(command.Flags, globalFlags()...), usageError
		if len(command.Subcommands) > 0 {
			command.Action = noSuchCommand
			equip(c, command.Subcommands)
			continue
		}
		command.HideHelpCommand = true
		if command.Before == nil {
			command.Before = c.start
		}
	}
}

// withoutStore is the Before of a command that must work whatever store and locale are set.
func withoutStore(*cli.Context) error { return nil }

// runLine runs a command line. Setting up every command and flag would add a tenth
// to a small query, so a line that asks for no help gets only those that it names.
func (c *console) runLine(ctx context.Context, args []string) error {
	a := appOf(c, func(command string) bool { return slices.Contains(args, command) })
	line, err := readLine(a.App, args)
	if err == nil && line.command != nil && len(line.command.Subcommands) == 0 && !line.gives(cli.HelpFlag) {
		line.command.Flags = slices.DeleteFunc(line.command.Flags, func(flag cli.Flag) bool { return isInert(flag) && !line.gives(flag) })
	} else {
		a = newApp(c)
		if line, err = readLine(a.App, args); err != nil {
			return err
		}
	}
	return a.RunContext(ctx, append([]string{a.Name}, line.words...))
}

// isInert reports whether a flag that is not given is as good as none.
func isInert(flag cli.Flag) bool {
	switch f := flag.(type) {
	case *cli.StringFlag:
		return f.Value == "" && f.EnvVars == nil && !f.Required
	case *cli.BoolFlag:
		return !f.Value && f.EnvVars == nil
	}
	return false
}

func usageError(cx *cli.Context, err error, _ bool) error {
	// Package flag writes one dash, and gives no reason for a bad number.
	text := strings.TrimSuffix(strings.Replace(err.Error(), " for flag -", " for --", 1), ": parse error")
	return fmt.Errorf("%s; see %s --help", text, cx.Command.HelpName)
}

func noSuchCommand(cx *cli.Context) error {
	if !cx.Args().Present() {
		if cx.Command.Name == cx.App.Name {
			return cli.ShowAppHelp(cx)
		}
		return cli.ShowSubcommandHelp(cx)
	}
	var names []string
	for _, command := range cx.Command.VisibleCommands() {
		names = append(names, command.Name)
	}
	if near := suggest.Nearest(cx.Args().First(), names); near != "" {
		return fmt.Errorf("there is no command %q; did you mean %q?", cx.Args().First(), near)
	}
	return usageError(cx, fmt.Errorf("there is no command %q", cx.Args().First()), false)
}

// arguments returns a command's arguments, if there are from least to most of them.
func arguments(cx *cli.Context, least, most int) ([]string, error) {
	if n := cx.NArg(); n < least || n > most {
		given := counted(int64(n), "argument")
		if n > most {
			given += "; quote one that has spaces"
		}
		return nil, fmt.Errorf("usage: %s %s (it was given %s)", cx.Command.HelpName, cx.Command.ArgsUsage, given)
	}
	return cx.Args().Slice(), nil
}

// exclusive refuses flags that contradict one another.
func exclusive(cx *cli.Context, names ...string) error { return named.Exclusive(cx, names...) }

// examples lays out command lines for a command's help.
func examples(lines ...string) string {
	return "Examples:\n\n   cartouche " + strings.Join(lines, "\n   cartouche ")
}
