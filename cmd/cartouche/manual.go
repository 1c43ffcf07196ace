package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

func manualCommand(c *console) *cli.Command {
	return &cli.Command{
		Name: "manual", Usage: "print the man page, in roff",
		Description: examples("manual | man -l -", "manual > cartouche.1"), Before: withoutStore,
		Action: func(cx *cli.Context) error {
			if _, err := arguments(cx, 0, 0); err != nil {
				return err
			}
			_, err := io.WriteString(c.stdout, manual(newApp(c), thisBuild()))
			return err
		},
	}
}

// manual sets the help of every command as one man page.
func manual(a app, b build) string {
	page := &roff{}
	fmt.Fprintf(page, ".TH CARTOUCHE 1 %q \"cartouche %s\" \"User Commands\"\n.nh\n.ad l\n", b.day(), b.Version)
	page.line(".SH NAME", a.Name+" - "+a.Usage)
	page.line(".SH SYNOPSIS\n.B cartouche", "COMMAND [FLAG...] [ARGUMENT...]")
	page.line(".SH DESCRIPTION", "Cartouche loads GIS files into plain PostgreSQL or one SQLite file, and answers windows, joins and "+
		"nearest-neighbour questions on them. Flags may go anywhere on the command line.")
	page.description(a.Description)
	page.line(".SH OPTIONS", "Every command takes these.")
	page.flags(append(globalFlags(), cli.HelpFlag))

	commands := a.VisibleCommands()
	slices.SortStableFunc(commands, func(x, y *cli.Command) int { return strings.Compare(x.Category, y.Category) })
	page.WriteString(".SH COMMANDS\n")
	for _, command := range commands {
		page.item(command.Name, command.Usage)
	}
	walkCommands(a.Name, commands, page.command)

	page.WriteString(".SH EXIT STATUS\n")
	page.item(fmt.Sprint(exitDone), "Done.")
	page.item(fmt.Sprint(exitFailed), "Failed.")
	page.item(fmt.Sprint(exitProblems), "Done, but records were rejected, faults were found, or the report could not be written.")
	page.item(fmt.Sprint(exitNoFile), "A file of a SQL*Loader job cannot be opened.")
	page.item(fmt.Sprint(exitInDoubt), "A commit got no answer, so it is not known whether the change was made.")
	page.item(fmt.Sprint(exitInterrupted), "Interrupted.")
	page.item(fmt.Sprint(exitClosedPipe), "The reader of standard output went away.")
	page.WriteString(".SH ENVIRONMENT\n")
	page.item("CARTOUCHE_DB", "The store, when there is no --db.")
	page.item("CARTOUCHE_CACHE", "The folder for packs, which are disposable copies of layers. The default is cartouche in the user's cache folder.")
	page.item("CARTOUCHE_MEMORY", "The memory that a query may hold, such as 4GB. Past half of it, the query uses temporary files.")
	page.item("NLS_LANG", "The language, territory and character set. Every other NLS_ parameter is read too.")
	page.item("PROJ_DATA", "The folders that hold grids of datum shifts, as NTv2 or GeoTIFF files.")
	page.item("TMPDIR", "The folder for large sorts and unpacked files.")
	page.line(".SH SEE ALSO", "The pages of the docs folder, which the Debian package puts in /usr/share/doc/cartouche.")
	return page.String()
}

// walkCommands visits the commands that are not hidden, each before its subcommands.
func walkCommands(parent string, commands []*cli.Command, visit func(fullName string, command *cli.Command)) {
	for _, command := range commands {
		if !command.Hidden {
			visit(parent+" "+command.Name, command)
			walkCommands(parent+" "+command.Name, command.Subcommands, visit)
		}
	}
}

// roff is the source of a man page.
type roff struct{ strings.Builder }

// escapeRoff keeps text from being read as a request or set as typography, so
// that an example can be pasted into a shell.
func escapeRoff(text string) string {
	var out strings.Builder
	out.WriteString(`\&`)
	for _, r := range text {
		if special := strings.IndexRune("\\-'`\"^~", r); special >= 0 {
			out.WriteString([...]string{`\e`, `\-`, `\(aq`, `\(ga`, `\(dq`, `\(ha`, `\(ti`}[special])
		} else if r > '~' {
			fmt.Fprintf(&out, `\[u%04X]`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return strings.ReplaceAll(out.String(), "\n", "\n\\&")
}

// line writes a request, and the text that follows it.
func (r *roff) line(request, text string) { fmt.Fprintf(r, "%s\n%s\n", request, escapeRoff(text)) }

func (r *roff) item(term, text string) { r.line(".TP\n.B "+escapeRoff(term), text) }

// description sets paragraphs. The lines of one that is indented are kept apart.
func (r *roff) description(text string) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		if !strings.HasPrefix(paragraph, " ") {
			r.line(".PP", paragraph)
			continue
		}
		r.WriteString(".PP\n.RS 4\n.PD 0\n")
		for line := range strings.Lines(paragraph) {
			r.line(".PP\n.in +4n\n.ti -4n", strings.TrimSpace(line))
		}
		r.WriteString(".PD\n.RE\n")
	}
}

func (r *roff) flags(flags []cli.Flag) {
	for _, flag := range flags {
		names, usage, _ := strings.Cut(flag.String(), "\t")
		r.item(names, strings.TrimSuffix(usage, " (default: false)"))
	}
}

func (r *roff) command(fullName string, command *cli.Command) {
	r.line(".SS "+escapeRoff(strings.TrimSpace(fullName+" "+command.ArgsUsage)), command.Usage)
	r.description(command.Description)
	r.flags(slices.DeleteFunc(command.VisibleFlags(), func(flag cli.Flag) bool {
		return slices.ContainsFunc(globalFlags(), func(global cli.Flag) bool { return global.Names()[0] == flag.Names()[0] })
	}))
}
