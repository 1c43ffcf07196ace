// Package suggest finds the name that a misspelling stands for.
package suggest

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the first of the names that are fewest edits from name,
// letter case aside, or "" if none is near. A name is near if a third of the
// letters or fewer need changing, if two neighbours changed places, or if one
// name starts with the other.
func Nearest(name string, names []string) string {
	name = strings.ToLower(name)
	length := utf8.RuneCountInString(name)
	nearest, fewest := "", 0
	for _, candidate := range names {
		lower := strings.ToLower(candidate)
		other := utf8.RuneCountInString(lower)
		if length > 4*other {
			continue // also spares the work on a huge input
		}
		edits, shorter := levenshtein.ComputeDistance(name, lower), min(length, other)
		if edits == 2 && swapped(name, lower) {
			edits = 1
		}
		near := 3*edits <= max(length, other) ||
			shorter >= 3 && (strings.HasPrefix(lower, name) || strings.HasPrefix(name, lower))
		if near && (nearest == "" || edits < fewest) {
			nearest, fewest = candidate, edits
		}
	}
	return nearest
}

// swapped reports whether exchanging two neighbouring letters of a gives b.
func swapped(a, b string) bool {
	letters := []rune(a)
	for i := 1; i < len(letters); i++ {
		letters[i-1], letters[i] = letters[i], letters[i-1]
		if string(letters) == b {
			return true
		}
		letters[i-1], letters[i] = letters[i], letters[i-1]
	}
	return false
}
