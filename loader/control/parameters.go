package control

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"cartouche/internal/suggest"
)

// Parameters are SQL*Loader's, from the command line or an OPTIONS clause. A
// limit that is nil is not given.
type Parameters struct {
	Control, Log, Bad, Discard string
	// Data takes the place of the first INFILE.
	Data                           []string
	Skip, Load, Errors, DiscardMax *int64
	// Silent lists the messages to leave out: "header", "feedback", "errors",
	// "discards", "partitions" or "all".
	Silent []string

	// tuning names the parameters given that concern only Oracle.
	tuning []string
}

// The parameters that act, and those that tune Oracle, each in positional order.
const (
	positional = "userid control log bad data discard discardmax skip load errors rows bindsize silent direct " +
		"parfile parallel file"
	tunings = "userid rows bindsize direct parallel file readsize streamsize columnarrayrows multithreading date_cache " +
		"skip_unusable_indexes skip_index_maintenance commit_discontinued resumable resumable_name resumable_timeout " +
		"no_index_errors partition_memory degree_of_parallelism direct_path_lock_wait dnfs_enable dnfs_readbuffers storage"
)

// Set gives a parameter a value. Data and silent gather theirs.
func (p *Parameters) Set(name, value string) (err error) {
	switch name = strings.ToLower(name); name {
	case "control":
		p.Control = value
	case "log":
		p.Log = value
	case "bad":
		p.Bad = value
	case "discard":
		p.Discard = value
	case "data":
		p.Data = append(p.Data, value)
	case "skip":
		p.Skip, err = parseLimit(name, value)
	case "load":
		p.Load, err = parseLimit(name, value)
	case "errors":
		p.Errors, err = parseLimit(name, value)
	case "discardmax":
		p.DiscardMax, err = parseLimit(name, value)
	case "silent":
		const kinds = "header feedback errors discards partitions all"
		if value = strings.ToLower(value); !slices.Contains(strings.Fields(kinds), value) {
			return fmt.Errorf("SILENT cannot be %.40q: it takes some of %s", value, kinds)
		}
		p.Silent = append(p.Silent, value)
	case "external_table":
		if !strings.EqualFold(value, "not_used") {
			return errors.New("EXTERNAL_TABLE is not supported: leave it out, and the rows are loaded")
		}
	default:
		if !slices.Contains(strings.Fields(tunings), name) {
			if near := suggest.Nearest(name, strings.Fields(positional+" "+tunings)); near != "" {
				return fmt.Errorf("the parameter %.40q is not supported: did you mean %q?", name, near)
			}
			return fmt.Errorf("the parameter %.40q is not supported", name)
		}
		p.tuning = append(p.tuning, strings.ToUpper(name))
	}
	return err
}

func parseLimit(name, value string) (*int64, error) {
	if name != "skip" && (value == "-1" || strings.EqualFold(value, "all")) {
		return new(int64(math.MaxInt64)), nil
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n < 0 {
		return nil, fmt.Errorf("%s must be a whole number, not %.40q", strings.ToUpper(name), value)
	}
	return &n, nil
}

// decides reports whether any parameter does more than tune Oracle.
func (p *Parameters) decides() bool {
	return cmp.Or(p.Log, p.Bad, p.Discard) != "" || p.Data != nil || p.Silent != nil ||
		cmp.Or(p.Skip, p.Load, p.Errors, p.DiscardMax) != nil
}

// over returns p, with what it leaves out taken from weaker.
func (p Parameters) over(weaker Parameters) Parameters {
	p.Control, p.Log = cmp.Or(p.Control, weaker.Control), cmp.Or(p.Log, weaker.Log)
	p.Bad, p.Discard = cmp.Or(p.Bad, weaker.Bad), cmp.Or(p.Discard, weaker.Discard)
	p.Skip, p.Load = cmp.Or(p.Skip, weaker.Skip), cmp.Or(p.Load, weaker.Load)
	p.Errors, p.DiscardMax = cmp.Or(p.Errors, weaker.Errors), cmp.Or(p.DiscardMax, weaker.DiscardMax)
	if p.Data == nil {
		p.Data = weaker.Data
	}
	if p.Silent == nil {
		p.Silent = weaker.Silent
	}
	p.tuning = slices.Concat(p.tuning, weaker.tuning)
	return p
}

func (p *Parameters) silences(kind string) bool {
	return slices.Contains(p.Silent, kind) || slices.Contains(p.Silent, "all")
}

// ParseArguments reads the arguments of sqlldr: values by position, and then
// keyword=value, with blanks or commas between them. They beat a parfile's.
func ParseArguments(args []string) (Parameters, error) {
	p, parfile, err := parseWords(args)
	if err != nil || parfile == "" {
		return p, err
	}
	text, err := readHead(parfile)
	if err != nil {
		return p, err
	}
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(text, byteOrderMark)) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") {
			lines = append(lines, splitOutsideQuotes(line, whitespace)...)
		}
	}
	saved, nested, err := parseWords(lines)
	if err == nil && nested != "" {
		err = errors.New("a parfile cannot name another")
	}
	if err != nil {
		return p, fmt.Errorf("%s: %w", parfile, err)
	}
	return p.over(saved), nil
}

func parseWords(args []string) (p Parameters, parfile string, err error) {
	var words []string
	for _, arg := range args {
		for _, word := range splitOutsideQuotes(arg, ",") {
			if last := len(words) - 1; last >= 0 && (word[0] == '=' || strings.HasSuffix(words[last], "=")) {
				words[last] += word
			} else {
				words = append(words, word)
			}
		}
	}
	order, name := strings.Fields(positional), ""
	for i, word := range words {
		key, value, found := strings.Cut(word, "=")
		key = strings.ToLower(strings.TrimSpace(key))
		switch {
		case found && !strings.ContainsAny(key, `/@'"`): // a connect string may hold = too
			name = key
		case name == "silent" || name == "data":
			key, value = name, word
		case name == "" && i < len(order):
			key, value = order[i], word
		default: // the word may be a password, so it is not shown
			return p, "", fmt.Errorf("argument %d needs a keyword, as in control=FILE", i+1)
		}
		value = strings.TrimSpace(value)
		if key == "silent" {
			value = strings.Trim(value, "() ")
		}
		if len(value) > 1 && (value[0] == '\'' || value[0] == '"') && value[len(value)-1] == value[0] {
			value = value[1 : len(value)-1]
		}
		if key == "parfile" {
			parfile = value
		} else if key != "silent" || value != "" {
			if err := p.Set(key, value); err != nil {
				return p, "", err
			}
		}
	}
	return p, parfile, nil
}

// splitOutsideQuotes returns the pieces of text that are not blank.
func splitOutsideQuotes(text, separators string) (pieces []string) {
	start, quote := 0, byte(0)
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || quote == 0 && strings.IndexByte(separators, text[i]) >= 0:
			if piece := strings.TrimSpace(text[start:i]); piece != "" {
				pieces = append(pieces, piece)
			}
			start = i + 1
		case text[i] == quote:
			quote = 0
		case quote == 0 && (text[i] == '\'' || text[i] == '"'):
			quote = text[i]
		}
	}
	return pieces
}

// readHead returns the start of a file, and one byte more than a script may
// have if it is that long.
func readHead(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", &FileError{err}
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, maxScriptBytes+1))
	return string(head), fileError(err)
}
