package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"cartouche"
	"cartouche/nls"
	"cartouche/sdo"

	"github.com/urfave/cli/v2"
)

func nlsCommand(c *console) *cli.Command {
	cased := func(change func(l *nls.Locale, dst, text []byte) []byte) nlsFunction {
		return func(l *nls.Locale, text, _ string) (string, error) { return string(change(l, nil, []byte(text))), nil }
	}
	toDate := func(l *nls.Locale, text, model string) (string, error) {
		at, err := l.ToDate(text, model)
		if _, offset := at.Zone(); offset != 0 {
			return at.Format(time.RFC3339Nano), err
		}
		return at.Format("2006-01-02T15:04:05.999999999"), err
	}
	return &cli.Command{
		Name: "nls", Usage: "write and read values in a language and territory, and set the store's locale",
		Description: examples("nls show", "nls set NLS_LANG=de-CH", "--nls NLS_LANG=fr-FR nls to-char 2015-03-10 DL"),
		Subcommands: []*cli.Command{
			c.nlsVerb("to-char", "VALUE [FORMAT]", "write a number, or an ISO 8601 date or time", "89112.35 FM999G999D0", (*nls.Locale).ToChar),
			c.nlsVerb("to-number", "TEXT [FORMAT]", "read a number", "1,234.5 9G999D9", (*nls.Locale).ToNumber),
			c.nlsVerb("to-date", "TEXT [FORMAT]", "read a date or time, and print it in ISO 8601", "15-JAN-1998 DD-MON-YYYY", toDate),
			c.nlsVerb("upper", "TEXT", "put text in upper case", "Straße --nls NLS_SORT=XGERMAN", cased((*nls.Locale).AppendUpper)),
			c.nlsVerb("lower", "TEXT", "put text in lower case", "ISPARTA --nls NLS_SORT=XTURKISH", cased((*nls.Locale).AppendLower)),
			c.nlsVerb("initcap", "TEXT", "start each word with a capital", "ijsland --nls NLS_SORT=XDUTCH", cased((*nls.Locale).AppendInitcap)),
			{Name: "sort", Usage: "sort the lines of standard input", Description: examples("nls sort --nls NLS_SORT=SWEDISH < names.txt"), Action: c.nlsSort},
			{Name: "show", Usage: "list the parameters, and where each came from", Description: examples("nls show"), Flags: []cli.Flag{jsonFlag()}, Action: c.nlsShow},
			{Name: "set", Usage: "set the store's defaults; an empty value takes one away", ArgsUsage: "NAME=VALUE...",
				Description: examples("nls set NLS_LANG=de-CH NLS_SORT=GERMAN_CI", "nls set NLS_SORT="), Action: c.nlsSet},
		},
	}
}

type nlsFunction func(l *nls.Locale, text, model string) (string, error)

func (c *console) nlsVerb(name, args, usage, example string, function nlsFunction) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, ArgsUsage: args, Description: examples("nls " + name + " " + example),
		Action: func(cx *cli.Context) error {
			if _, err := arguments(cx, 1, len(strings.Fields(args))); err != nil {
				return err
			}
			text, err := function(c.locale, cx.Args().Get(0), cx.Args().Get(1))
			if err == nil {
				_, err = fmt.Fprintln(c.stdout, text)
			}
			return err
		},
	}
}

func (c *console) nlsSort(cx *cli.Context) error {
	if _, err := arguments(cx, 0, 0); err != nil {
		return err
	}
	text, err := io.ReadAll(c.stdin)
	if err != nil {
		return err
	}
	var lines []string
	for line := range strings.Lines(string(text)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	if c.stdout.terminal {
		c.locale = c.locale.SortingForPeople()
	}
	c.locale.Sort(lines)
	out := bufio.NewWriter(c.stdout)
	for _, line := range lines {
		fmt.Fprintln(out, line)
	}
	return out.Flush()
}

func (c *console) nlsShow(cx *cli.Context) error {
	if _, err := arguments(cx, 0, 0); err != nil {
		return err
	}
	settings := c.locale.ForPeople().Settings()
	if cx.Bool("json") {
		return c.printJSON(settings)
	}
	fields := []sdo.Field{{Name: "parameter"}, {Name: "value"}, {Name: "source"}}
	rows := sdo.NewBatch(fields)
	for _, s := range settings {
		source := s.Source.String()
		if s.Via != "" && s.Source != nls.FromDefault {
			source += ", by " + s.Via
		}
		for i, text := range [...]string{s.Name, s.Value, source} {
			rows.Columns[i].AppendString(text)
		}
	}
	if slices.ContainsFunc(settings, func(s nls.Setting) bool { return s.Source == nls.FromAmbient }) {
		defer c.notify("the system locale counts only in tables and messages, and not in files or functions")
	}
	return c.printTable(fields, rows)
}

func (c *console) nlsSet(cx *cli.Context) error {
	settings, err := arguments(cx, 1, math.MaxInt)
	if err != nil {
		return err
	}
	pairs := make([][2]string, len(settings))
	for i, setting := range settings { // before a store is made for them
		if pairs[i][0], pairs[i][1], err = nls.SplitSetting(setting); err == nil && pairs[i][1] != "" {
			_, err = nls.Default().With(nls.FromStore, setting)
		}
		if err != nil {
			return err
		}
	}
	tx, err := c.store.Begin(cx.Context)
	if err != nil {
		return err
	}
	defer tx.Close()
	for _, pair := range pairs {
		if settings, err = tx.SetSetting(cx.Context, pair[0], pair[1]); err != nil {
			return err
		}
	}
	if _, err := nls.Default().With(nls.FromStore, settings...); err != nil {
		return err
	}
	return tx.Commit(cx.Context)
}

// storeDefaults returns the store's NLS settings, if the command is to have them.
// One that needs no store takes them only from an embedded store that is free.
func (c *console) storeDefaults(cx *cli.Context) ([]string, error) {
	switch args := cx.Args().Slice(); {
	case cx.Command.HelpName == "cartouche nls set", slices.Contains([]string{"relate", "inspect", "demo"}, cx.Command.Name):
		return nil, nil
	case cx.Command.Category != querying && cx.Command.Name != "check" ||
		slices.ContainsFunc(args, func(name string) bool { return !cartouche.IsFile(name) }) ||
		slices.ContainsFunc([]string{"in", "from", "into"}, func(flag string) bool { return cx.IsSet(flag) && !cartouche.IsFile(cx.String(flag)) }):
		return c.store.Settings(cx.Context)
	case !c.store.IsEmbedded():
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(cx.Context, 100*time.Millisecond)
	defer cancel()
	settings, err := c.store.Settings(ctx)
	if err != nil && !errors.Is(cx.Context.Err(), context.Canceled) {
		c.notify("the store cannot be read just now, so its NLS defaults do not apply")
	}
	return settings, nil
}
