// Package option lets an error or a notice name an option without knowing who will read it.
// The command line spells the option --keep-unmatched, the service keep-unmatched, and Go KeepUnmatched.
//
// A message names an option as a flag in the format given to Errorf, or by an argument of type Name:
//
//	option.Errorf("--clip cannot go with %s", option.Name(other))
//
// Only those are ever spelt anew. Other arguments, and so all that a user wrote, stay as they are, and so does a
// command that the format quotes in backticks.
package option

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Name is an option's name as a flag, without the dashes.
type Name string

// String spells the name as a flag.
func (n Name) String() string { return Flag(n) }

// Spelling writes an option's name for one kind of reader.
type Spelling func(Name) string

// Flag is the Spelling of the command line, and of an error's own text.
func Flag(n Name) string { return "--" + string(n) }

// Parameter is the Spelling of the service.
func Parameter(n Name) string { return string(n) }

// Field is the Spelling of Go.
func Field(n Name) string {
	var field strings.Builder
	for word := range strings.SplitSeq(string(n), "-") {
		if len(word) < 2 || slices.Contains([]string{"crs", "dms", "wkt"}, word) {
			field.WriteString(strings.ToUpper(word))
		} else {
			field.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
	}
	return field.String()
}

// Format spells the options that a format names.
func (s Spelling) Format(format string) string {
	var out strings.Builder
	quoted := false
	for i := 0; i < len(format); {
		if name := flagAt(format, i); name != "" && !quoted {
			out.WriteString(s(Name(name)))
			i += len("--") + len(name)
			continue
		}
		quoted = quoted != (format[i] == '`')
		out.WriteByte(format[i])
		i++
	}
	return out.String()
}

// flagAt returns the name of the flag that starts at text[i], if one does.
func flagAt(text string, i int) string {
	rest, ok := strings.CutPrefix(text[i:], "--")
	if !ok {
		return ""
	}
	after := strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz-")
	return strings.TrimRight(rest[:len(rest)-len(after)], "-")
}

// message is an error that can be written again in another spelling.
type message struct {
	asFlags error
	format  string
	args    []any
}

// Errorf is fmt.Errorf for a message that names options.
func Errorf(format string, args ...any) error {
	m := &message{fmt.Errorf(format, args...), format, slices.Clone(args)}
	for i, arg := range m.args {
		if text, ok := arg.([]byte); ok { // a reader will use its buffer again
			m.args[i] = slices.Clone(text)
		}
	}
	return m
}

func (m *message) Error() string { return m.asFlags.Error() }

func (m *message) Unwrap() []error { return causes(m.asFlags) }

// renamed is an error whose options go by other names.
type renamed struct {
	err   error
	names map[Name]Name
}

// Rename returns err with some options under other names, for a caller that passed its own option on as another:
// in-where as where. It returns nil for nil.
func Rename(err error, names map[Name]Name) error {
	if err == nil {
		return nil
	}
	return &renamed{err, names}
}

func (r *renamed) Error() string { return Printer{Spelling: Flag}.Text(r) }

func (r *renamed) Unwrap() error { return r.err }

// spelt is an error whose own text has a spelling other than Flag.
type spelt struct {
	err      error
	spelling Spelling
}

// Spell returns err with its own text in another spelling. A Printer still uses its own. It returns nil for nil.
func Spell(err error, s Spelling) error {
	if err == nil {
		return nil
	}
	return &spelt{err, s}
}

func (s *spelt) Error() string { return Printer{Spelling: s.spelling}.Text(s.err) }

func (s *spelt) Unwrap() error { return s.err }

// Printer writes errors for one kind of reader.
type Printer struct {
	Spelling Spelling
	// Translate, unless it is nil, is asked first about each error in the tree.
	Translate func(err error, p Printer) (text string, ok bool)
}

// Text returns an error's text with every option in it spelt, however deeply it is wrapped.
func (p Printer) Text(err error) string {
	if p.Translate != nil {
		if text, ok := p.Translate(err, p); ok {
			return text
		}
	}
	switch e := err.(type) {
	case *message:
		return fmt.Errorf(p.Spelling.Format(e.format), p.Args(e.args)...).Error()
	case interface{ TextFor(Printer) string }: // a message with a format of its own
		return e.TextFor(p)
	case *spelt:
		return p.Text(e.err)
	case *renamed:
		outer := p.Spelling
		p.Spelling = func(n Name) string {
			if other, ok := e.names[n]; ok {
				return outer(other)
			}
			return outer(n)
		}
		return p.Text(e.err)
	}
	text := fmt.Sprint(err)
	for _, cause := range causes(err) {
		text = strings.Replace(text, cause.Error(), p.Text(cause), 1)
	}
	return text
}

// Args returns the arguments of a message with its names spelt, and its errors as Text writes them.
func (p Printer) Args(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		switch v := arg.(type) {
		case Name:
			args[i] = p.Spelling(v)
		case error:
			args[i] = errors.New(p.Text(v))
		}
	}
	return args
}

func causes(err error) []error {
	if many, ok := err.(interface{ Unwrap() []error }); ok {
		return many.Unwrap()
	}
	if one := errors.Unwrap(err); one != nil {
		return []error{one}
	}
	return nil
}
