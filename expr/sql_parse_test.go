package expr

import (
	"strings"
	"testing"
)

// parseSQL reads an expression, and takes a subquery for whatever its brackets hold.
func parseSQL(text string) (n *Node, err error) {
	err = Read(text, PostgreSQL, func(p *Parser) {
		p.Subquery = func(p *Parser) any {
			for open := 0; p.Token.Kind != TokenEnd && (open > 0 || !p.Is(")")); p.Advance() {
				open += int(truth(p.Is("(")) - truth(p.Is(")")))
			}
			return new(int)
		}
		if n = p.Expression(); p.Token.Kind != TokenEnd {
			p.Unexpected("the end")
		}
	})
	return n, err
}

const sqlTrees = `
	-2 ^ 2 ^ 3 → (-2 ^ 2) ^ 3
	a<-1 or a<->b<c → (a < -1) or ((a <-> b) < c)
	a || b + 1 = c is null → ((a || (b + 1)) = c) is null
	not a = b and c not between 1 and 2 → not(a = b) and not(between(c, 1, 2))
	T."Odd name" /* a /* nested */ one */ + É -- more → "t.Odd name" + É
	E'a\'\x41\u00e9' || $q$it's$q$ || $1 || :name → (('a''Aé' || 'it''s') || $1) || $name
	-x::numeric(5, 2) → -(as numeric(x::decimal, 5, 2))
	(st_dump(g)).path[1] → index(field(st_dump(g), 'path'), 1)
	(st_dump(g)).* → st_dump(g).*
	timestamp with time zone '2020-01-01' at time zone 'UTC' + interval '1' day → timezone('UTC', '2020-01-01'::timestamptz) + '1 day'::interval
	(a, b) < (1, 2) → (a < 1) or ((a = 1) and (b < 2))
	a = any (array[1, 2]) and b > all (c) → (a in (1, 2)) and all(b, '>', c)
	a not in (select 1) or exists (select 1) → not(a = any(subquery)) or exists(subquery)
	((select 1) union (select 2)) + ((select 1) + 2) → (subquery) + ((subquery) + 2)
	substring(a for 2) || trim(leading 'x' from a) || position('a' in b) → (substring(a, 1, 2) || ltrim(a, 'x')) || position(b, 'a')
	count(distinct a order by b desc) filter (where c) → count(distinct a order by b desc nulls first) filter (where c)
	sum(a) over (w order by b rows 2 preceding) → sum(a) over (w order by b rows between 2 preceding and current row)
	public.st_clusterdbscan(g, minpoints => 2, eps := 5) over w → st_clusterdbscan(g, 5, 2) over (w)
	geography(g) → g::geography`

func TestSQLGrammar(t *testing.T) {
	for _, c := range cases(sqlTrees) {
		if n, err := parseSQL(c[0]); err != nil || n.String() != c[1] {
			t.Errorf("%s gives %v, %v; want %s", c[0], n, err, c[1])
		}
	}
	for _, c := range cases(`
		1 < 2 < 3 → do not chain
		a::integr → did you mean "integer"? (at character 4
		12abc → a letter follows
		a + from → expected a value, not "from"
		/* open → never closed
		array[[1]] → more than one dimension
		f(a => 1) → by name
		sum(a) over (rows between 1 following and current row) → ends before it starts`) {
		if _, err := parseSQL(c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s gives %v; want %s", c[0], err, c[1])
		}
	}
	for _, opening := range []string{"(", "- ", "not ", "@ ", "a[", "position(", "case when "} {
		if _, err := parseSQL(strings.Repeat(opening, 100_000)); err == nil || !strings.Contains(err.Error(), "nested") {
			t.Errorf("a long run of %q gives %.100v", opening, err)
		}
	}
}
