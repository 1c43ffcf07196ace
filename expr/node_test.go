package expr_test

import (
	"strings"
	"testing"

	"cartouche/expr"
)

func TestConjuncts(t *testing.T) {
	for text, want := range map[string]string{
		"a = 1 AND not b and c between 1 and 2":  "a = 1|not b|c between 1 and 2",
		"a = 'x and y' and (b or c)":             "a = 'x and y'|(b or c)",
		"a and b or c":                           "a and b or c",
		" ((a and b)) ":                          "a|b",
		"(a and b) = (c and d)":                  "(a and b) = (c and d)",
		"case when a and b then 1 end = 1 and c": "case when a and b then 1 end = 1|c",
	} {
		tree, err := expr.Parse(text, expr.CQL2)
		if err != nil {
			t.Fatal(err)
		}
		var parts []string
		for _, part := range tree.Conjuncts() {
			parts = append(parts, part.Text())
		}
		if got := strings.Join(parts, "|"); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
