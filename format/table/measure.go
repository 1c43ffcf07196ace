package table

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"cartouche/format"
	"cartouche/sdo"
)

// measureItem matches a measure that nothing more is done to, and its alias.
var measureItem = sync.OnceValue(func() *regexp.Regexp {
	const nested = `\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)`
	return regexp.MustCompile(`(?i)^\s*((?:st_)?(area|length|perimeter|distance)\s*(` + nested + `)?)(?:\s+as\s+"?(.+?)"?)?\s*$`)
})

// Measures finds the columns of a query's result that Cartouche measured, from
// the list of fields that was asked for. It holds for layers with a coordinate
// system. Their own attributes are in units that no one knows, whatever their names.
func Measures(list string, attributes []sdo.Field) map[string]format.Measure {
	measures := map[string]format.Measure{}
	for _, item := range splitList(list) {
		if item = strings.TrimSpace(item); item == "" || item == "*" {
			item = "distance"
		}
		parts := measureItem().FindStringSubmatch(item)
		if parts == nil || parts[3] == "" && slices.ContainsFunc(attributes, func(f sdo.Field) bool { return strings.EqualFold(f.Name, parts[2]) }) {
			continue
		}
		name := parts[4]
		if name == "" {
			name = parts[1]
		}
		if measures[name] = format.Metres; strings.EqualFold(parts[2], "area") {
			measures[name] = format.SquareMetres
		}
	}
	return measures
}

// splitList splits at the commas outside brackets and quotes.
func splitList(list string) (items []string) {
	start, depth, quote := 0, 0, rune(0)
	for i, r := range list {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '\'' || r == '"':
			quote = r
		case r == '(':
			depth++
		case r == ')':
			depth--
		case r == ',' && depth == 0:
			items, start = append(items, list[start:i]), i+1
		}
	}
	return append(items, list[start:])
}
