package csv

import (
	"bytes"
	"strings"

	"cartouche/format/internal/sheet"
	"cartouche/internal/option"
)

// separators are those that are found without being named.
const separators = "\t;,|"

func parseSeparator(name string) (byte, error) {
	switch strings.ToLower(name) {
	case "tab", `\t`:
		return '\t', nil
	case "space":
		return ' ', nil
	}
	if len(name) != 1 || strings.ContainsAny(name, "\"\r\n") {
		return 0, option.Errorf("--separator is one ASCII character, tab or space, not %q", name)
	}
	return name[0], nil
}

// separatorHint reads the "sep=;" line that Excel obeys, and returns its length.
func separatorHint(head []byte) (separator byte, size int) {
	size = bytes.IndexAny(head, "\r\n")
	line := bytes.Trim(head[:max(size, 0)], `"`)
	if len(line) < 5 || !bytes.EqualFold(line[:4], []byte("sep=")) || len(bytes.Trim(line[5:], " "+string(line[4:5]))) > 0 {
		return 0, 0
	}
	if bytes.HasPrefix(head[size:], []byte("\r\n")) {
		size++
	}
	return line[4], size + 1
}

// sample returns copies of the first rows of a text.
func sample(head []byte, line int64, separator byte) ([]sheet.Row, error) {
	s := scanner{separator: separator, quotedBlanks: true}
	s.reset(head, line)
	var rows []sheet.Row
	for len(rows) < sheet.SampleRows && s.next() {
		rows = append(rows, s.row.Clone())
	}
	return rows, s.err
}

// fit says how well a separator explains a text.
type fit struct {
	rows  int // that have the commonest number of fields
	width int // that number
}

func fitOf(rows []sheet.Row, separator byte) (best fit) {
	counts := map[int]int{}
	for _, row := range rows {
		width := len(row.Cells)
		counts[width]++
		if width > 1 && counts[width] >= best.rows {
			best = fit{counts[width], width}
		}
	}
	// The header has to be split too: a lone column of WKT is full of commas.
	for _, row := range rows {
		if len(row.Cells) > 1 && !bytes.HasPrefix(row.Cells[0].Text, []byte("#")) {
			if len(row.Cells) == best.width && (row.Place == rows[0].Place || isWords(row)) ||
				isWords(row) && separator != '|' {
				return best
			}
		}
	}
	return fit{}
}

// isWords reports whether no field starts as a number does.
func isWords(row sheet.Row) bool {
	for _, c := range row.Cells {
		if len(c.Text) > 0 && (c.Text[0]-'0' <= 9 || c.Text[0] == '-') {
			return false
		}
	}
	return true
}

// findSeparator picks the separator that gives the most rows the same number of
// fields and, between equals, the most fields. Where that leaves a doubt, the
// locale's list separator settles it, unless it is 0.
func findSeparator(head []byte, usual, local byte) (byte, error) {
	found, best, candidates := usual, fit{}, separators
	if local != 0 {
		found, candidates = local, string(local)+strings.ReplaceAll(candidates, string(local), "")
	}
	var rival byte
	for _, separator := range []byte(candidates) {
		if bytes.IndexByte(head, separator) < 0 {
			continue
		}
		rows, _ := sample(head, 1, separator) // the rows before a fault still count
		switch f := fitOf(rows, separator); {
		case f.rows > best.rows || f.rows == best.rows && f.width > best.width:
			found, best, rival = separator, f, 0
		case f == best && f.rows > 0 && found != '\t' && found != local:
			rival = separator
		}
	}
	if rival != 0 {
		return 0, option.Errorf("the fields could be separated by %q or by %q: say which with --separator", found, rival)
	}
	return found, nil
}
