package main

import (
	"fmt"
	"slices"
	"strings"

	"cartouche/internal/suggest"

	"github.com/urfave/cli/v2"
)

// commandLine is a command line that has been looked over.
type commandLine struct {
	// words are in the order command, flags, "--", arguments, since urfave/cli
	// stops looking for flags at the first argument.
	words []string
	// command is the innermost one named, if any.
	command *cli.Command
	flags   []string
}

// gives reports whether the line has a flag.
func (l *commandLine) gives(flag cli.Flag) bool {
	return slices.ContainsFunc(namesOf(flag), func(name string) bool { return slices.Contains(l.flags, name) })
}

// namesOf is Flag.Names, without its regular expression for the commonest kinds.
func namesOf(flag cli.Flag) []string {
	switch f := flag.(type) {
	case *cli.StringFlag:
		return append([]string{f.Name}, f.Aliases...)
	case *cli.BoolFlag:
		return append([]string{f.Name}, f.Aliases...)
	}
	return flag.Names()
}

func readLine(app *cli.App, args []string) (*commandLine, error) {
	line := &commandLine{}
	var path, flags, rest []string
	known, commands := app.Flags, app.Commands
	given := givenFlags{}
	for i := 0; i < len(args); i++ {
		word := args[i]
		if word == "--version" && len(path) == 0 {
			word = "version"
		}
		switch {
		case word == "--":
			rest, i = append(rest, args[i+1:]...), len(args)
		case !isFlag(word):
			place := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(word) })
			if place < 0 {
				rest, commands = append(rest, word), nil
				continue
			}
			line.command = commands[place]
			path, known, commands = append(path, word), line.command.Flags, line.command.Subcommands
		default:
			name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
			flag, err := findFlag(name, known, app.Commands, len(path) == 0)
			if err != nil {
				return nil, fmt.Errorf("%w; see %s --help", err, strings.Join(append([]string{app.Name}, path...), " "))
			}
			line.flags = append(line.flags, name)
			flags = append(flags, word)
			if !hasValue && flag.(cli.DocGenerationFlag).TakesValue() && i+1 < len(args) {
				i++
				flags, value = append(flags, args[i]), args[i]
			} else if !hasValue && flag.(cli.DocGenerationFlag).TakesValue() {
				return nil, fmt.Errorf("%s needs a value", word)
			}
			if err := given.add(flag, value); err != nil {
				return nil, err
			}
		}
	}
	if len(rest) > 0 && len(path) > 0 {
		flags = append(flags, "--")
	}
	line.words = slices.Concat(path, flags, rest)
	return line, nil
}

// givenFlags has the value of each flag that takes only one.
type givenFlags map[string]string

// add refuses a second value, which would silently take the place of the first: with
// two conditions, a delete would heed only one. The store and the format may be overridden, as after an alias.
func (g givenFlags) add(flag cli.Flag, value string) error {
	name := namesOf(flag)[0]
	if _, repeats := flag.(*cli.StringSliceFlag); repeats || name == "db" || name == "format" || !flag.(cli.DocGenerationFlag).TakesValue() {
		return nil
	}
	if first, again := g[name]; again && first != value && strings.HasSuffix(name, "where") {
		return fmt.Errorf("--%s is given twice: join the conditions with AND or OR", name)
	} else if again && first != value {
		return fmt.Errorf("--%s is given twice, and takes one value", name)
	}
	g[name] = value
	return nil
}

// isFlag tells a flag from standard input's "-", from a negative number, and from SQL that starts with a comment.
func isFlag(word string) bool {
	name, _, _ := strings.Cut(word, "=")
	if strings.ContainsAny(name, " \t\n") {
		return false
	}
	return len(word) > 1 && word[0] == '-' && word[1] != '.' && (word[1] < '0' || word[1] > '9')
}

// findFlag looks among the known flags and, before the command is known, among
// those of every command.
func findFlag(name string, known []cli.Flag, commands []*cli.Command, anyCommand bool) (cli.Flag, error) {
	lists := [][]cli.Flag{known, {cli.HelpFlag}}
	for i := 0; anyCommand && i < len(commands); i++ {
		lists = append(lists, commands[i].Flags)
	}
	var names []string
	for _, list := range lists {
		for _, flag := range list {
			own := namesOf(flag)
			names = append(names, own[0])
			if slices.Contains(own, name) {
				return flag, nil
			}
		}
	}
	if near := suggest.Nearest(name, names); near != "" {
		return nil, fmt.Errorf("there is no flag --%s (did you mean --%s?)", name, near)
	}
	return nil, fmt.Errorf("there is no flag --%s", name)
}
