package sql_test

import (
	"context"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"cartouche/query"
	"cartouche/sdo"
)

// try runs any text for a moment. It may be refused, but not for a fault of the planner's.
func (c *catalog) try(t *testing.T, text string) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	p, err := c.plan(text, query.Options{Context: ctx, Memory: 64 << 20})
	if err == nil {
		p.Explain()
		err = p.Each(ctx, func(*sdo.Batch) error { return nil })
	}
	if err != nil && strings.Contains(err.Error(), "the planner has lost") {
		t.Errorf("%s\n%v", text, err)
	}
}

func FuzzQuery(f *testing.F) {
	for _, text := range writtenQueries() {
		f.Add(text)
	}
	f.Fuzz(newCatalog(f, 1).try)
}

var tokenPattern = regexp.MustCompile(`'[^']*'|[\w.]+|[<>=:|&#-]+|\S`)

// mutant returns one of some queries with a word, or what brackets hold, taken from another.
func mutant(random *rand.Rand, queries []string) string {
	pick := func() (tokens []string, from, to int) {
		tokens = tokenPattern.FindAllString(queries[random.IntN(len(queries))], -1)
		from = random.IntN(len(tokens))
		open := 0
		for to = from; to < len(tokens) && (to == from || open > 0 || tokens[to] == "("); to++ {
			open += strings.Count(tokens[to], "(") - strings.Count(tokens[to], ")")
		}
		return tokens, from, to
	}
	tokens, from, to := pick()
	other, start, end := pick()
	return strings.Join(slices.Replace(tokens, from, to, other[start:end]...), " ")
}

func TestMutatedQueriesAreAnsweredOrRefused(t *testing.T) {
	c, random, written := newCatalog(t, *seed), rand.New(rand.NewPCG(*seed, 0)), writtenQueries()
	for range 20 * *queries {
		c.try(t, mutant(random, written))
	}
}
