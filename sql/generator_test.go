package sql_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// generator writes random queries with one right answer. Each table and subquery has the same five
// columns, so that any can stand for any other.
type generator struct {
	*rand.Rand
	aliases int
	// common has the names of the WITH in scope.
	common []string
}

// choose expands one of some patterns. In a pattern, each {word} stands for what a rule of that name writes.
func (g *generator) choose(rules map[string]func() string, patterns ...string) string {
	var text strings.Builder
	rest := patterns[g.IntN(len(patterns))]
	for {
		before, after, found := strings.Cut(rest, "{")
		text.WriteString(before)
		if !found {
			return text.String()
		}
		var name string
		name, rest, _ = strings.Cut(after, "}")
		text.WriteString(rules[name]())
	}
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) alias() string {
	g.aliases++
	return fmt.Sprint("t", g.aliases)
}

// scope is the aliases that an expression may read, and how much deeper subqueries may go.
type scope struct {
	own, outer []string
	depth      int
}

func (s scope) inner() scope { return scope{outer: slices.Concat(s.own, s.outer), depth: s.depth - 1} }

// rules has {a} for an own table, and {b} for any other where there is one.
func (g *generator) rules(s scope) map[string]func() string {
	a := g.pick(s.own...)
	others := slices.DeleteFunc(slices.Concat(s.own, s.outer), func(alias string) bool { return alias == a })
	return g.rulesFor(s, a, others)
}

func (g *generator) rulesFor(s scope, a string, others []string) map[string]func() string {
	b := a
	if len(others) > 0 {
		b = g.pick(others...)
	}
	constant := func(text string) func() string { return func() string { return text } }
	return map[string]func() string{
		"a": constant(a), "b": constant(b),
		"n":       func() string { return fmt.Sprint(g.IntN(6)) },
		"int":     func() string { return g.pick("id", "k", "k", "v") },
		"compare": func() string { return g.pick("=", "<>", "<", "<=", ">", ">=") },
		"predicate": func() string {
			return "st_" + g.pick("intersects", "within", "contains", "touches", "covers", "coveredby", "crosses")
		},
		"window":    func() string { return fmt.Sprintf("st_makeenvelope(%d, %d, 25, 22)", g.IntN(20), g.IntN(20)) },
		"number":    func() string { return g.number(s) },
		"condition": func() string { return g.condition(s) },
		"link":      func() string { return g.link(s, a, others) },
		"subquery":  func() string { return "(" + g.query(s.inner()) + ") " + g.alias() },
	}
}

func (g *generator) number(s scope) string {
	if s.depth > 0 && g.IntN(6) == 0 {
		return g.choose(g.rules(s), "(select max(v) from {subquery})", "(select count(*) from {subquery})",
			"(select k from {subquery} order by v desc, k limit 1)", "(select v from sites s where s.id = {a}.k)",
			"cardinality(array(select k from {subquery}))", "(select sum(k)::bigint from {subquery} having count(*) > 1)",
			"coalesce({a}.k, (select min(k) from {subquery}))", "case when {condition} then (select max(v) from {subquery}) else {a}.v end")
	}
	return g.choose(g.rules(s), "{a}.{int}", "{a}.{int}", "{a}.{int}", "{a}.{int} + {b}.{int}", "coalesce({a}.k, {n})", "{a}.v % 4", "{n}::bigint")
}

// link is a condition that joins a table to another.
func (g *generator) link(s scope, a string, others []string) string {
	return g.choose(g.rulesFor(s, a, others),
		"{a}.id = {b}.{int}", "{a}.v = {b}.{int}", "{a}.v = {b}.v", "{a}.k = {b}.k and {a}.t = {b}.t", "{a}.v is not distinct from {b}.id + 1",
		"{predicate}({a}.geom, {b}.geom)", "{predicate}({b}.geom, {a}.geom)", "{predicate}({b}.geom, st_translate({a}.geom, {a}.k, 1))",
		"st_dwithin({a}.geom, {b}.geom, 2.3)", "st_dwithin({a}.geom, {b}.geom, {b}.k + 0.3)", "st_distance({a}.geom, {b}.geom) < 1.7",
		"{a}.k + 0.3 >= st_distance({a}.geom, {b}.geom)", "{a}.geom && {b}.geom", "st_relate({a}.geom, {b}.geom, 'T********')",
		"st_distance({a}.geom, {b}.geom) / 2 < {a}.k + {b}.k - 3.1", "not st_isempty(st_intersection({a}.geom, {b}.geom))",
		"{a}.v between {b}.v - 1 and {b}.v + {b}.k", "{a}.id < {b}.v and {a}.v >= {b}.id + 30",
		"({link} or {link})", "{link} and {a}.k {compare} {b}.k", "{link} and {a}.v > 15", "{link} and {b}.k <> {n}")
}

func (g *generator) condition(s scope) string {
	if s.depth > 0 && g.IntN(3) == 0 {
		return g.choose(g.rules(s), "exists (select from {subquery})", "not exists (select 1 from {subquery})",
			"{a}.{int} in (select {int} from {subquery})", "{a}.{int} not in (select {int} from {subquery})",
			"{a}.v {compare} any (select v from {subquery})", "{a}.v {compare} all (select v from {subquery})",
			"({a}.k, {a}.t) in (select k, t from {subquery})", "({a}.k, {a}.v) not in (select k, v from {subquery})",
			"({a}.t in (select t from {subquery})) is null", "st_intersects({a}.geom, (select geom from areas where id = {n}))")
	}
	return g.choose(g.rules(s), "{number} {compare} {number}", "{a}.k {compare} {n}", "{a}.v > 10", "{a}.{int} is null", "{a}.t is not null",
		"{a}.k in (1, 2, {n})", "{predicate}({a}.geom, {window})", "{a}.geom && {window}", "st_distance({a}.geom, {window}) < 3.3",
		"not ({condition})", "({condition} or {condition})", "({condition} and {condition})")
}

// table returns one for a FROM. The scope is that of a lateral one.
func (g *generator) table(s scope, lateral bool) string {
	inner := s.inner()
	switch {
	case s.depth <= 0 || g.IntN(3) > 0:
		return g.pick(append([]string{"points", "sites", "lines", "areas", "areas"}, g.common...)...)
	case !lateral || len(inner.outer) == 0 || g.IntN(2) == 0:
		return "(" + g.query(scope{outer: s.outer, depth: s.depth - 1}) + ")"
	}
	return "lateral (" + g.query(inner) + ")"
}

// from returns FROM and WHERE, and the scope with their tables.
func (g *generator) from(s scope) (string, scope) {
	first := g.alias()
	text, where := " from "+g.table(s, false)+" "+first, []string{"true"}
	if len(s.outer) > 0 && g.IntN(4) > 0 {
		where = append(where, g.link(scope{own: []string{first}}, first, s.outer))
	}
	s.own = []string{first}
	for range max(g.IntN(4)-1, 0) {
		alias, kind := g.alias(), g.pick("join", "join", "left join", "left join", "right join", "full join", "cross join")
		table := g.table(s, kind != "right join" && kind != "full join")
		on := g.link(s, alias, s.own)
		switch {
		case kind == "full join": // which PostgreSQL can do only by an equality
			on = fmt.Sprintf("%s.id = %s.v and %[1]s.k is not null", alias, g.pick(s.own...))
		case strings.HasPrefix(table, "lateral") && g.IntN(2) == 0:
			on = "true"
		}
		s.own = append(s.own, alias)
		text += fmt.Sprintf(" %s %s %s", kind, table, alias)
		if kind == "cross join" {
			where = append(where, on)
		} else {
			text += " on " + on
		}
	}
	if g.IntN(2) == 0 {
		where = append(where, g.condition(s))
	}
	return text + " where " + strings.Join(where, " and "), s
}

const totalOrder = `id, k desc, v nulls first, t, st_astext(geom) collate "C"`

func (g *generator) query(s scope) string {
	if s.depth > 0 && g.IntN(4) == 0 {
		return g.compound(s)
	}
	if g.IntN(8) == 0 {
		return g.nearest(s)
	}
	from, s := g.from(s)
	rules := g.rules(s)
	rules["from"] = func() string { return from }
	rules["own"] = func() string { return g.pick(s.own...) }
	rules["over"] = func() string {
		return g.choose(rules, "()", "(partition by {a}.k)", "(partition by {a}.t order by {own}.v desc)", "(order by {a}.k)",
			"(order by {a}.v range between 3 preceding and 1 following)")
	}
	const plain = "{a}.id, {number} as k, {number} as v, {own}.t, {own}.geom {from}"
	return g.choose(rules, "select {a}.* {from}", "select "+plain, "select "+plain, "select "+plain, "select distinct "+plain,
		"select count(*) as id, {a}.k, sum({own}.v)::bigint as v, min({own}.t) as t, st_point({a}.k, 7) as geom {from} group by {a}.k",
		"select count({own}.id) as id, count(distinct {own}.k) as k, max({own}.v) filter (where {a}.k > 1) as v, max({a}.t) as t,"+
			" st_point(min({a}.v), 9) as geom {from}",
		"select count(*) as id, {a}.k, grouping({a}.k, {a}.t)::bigint as v, {a}.t, null::geometry as geom {from}"+
			" group by rollup ({a}.k, {a}.t) having count(*) > 1",
		"select {a}.id, count({own}.k) over {over} as k, dense_rank() over {over} as v, {a}.t, {a}.geom {from}",
		"select count({own}.*) as id, {a}.k, (select count(*) from sites where v < max({own}.v)) as v, 'a' as t, null::geometry as geom {from} group by {a}.k",
		"select {a}.id, generate_series(1, {a}.k / 2) as k, {a}.v, {a}.t, {a}.geom {from}")
}

func (g *generator) compound(s scope) string {
	s.depth--
	rules := map[string]func() string{
		"query":    func() string { return g.query(s) },
		"alias":    g.alias,
		"n":        func() string { return fmt.Sprint(g.IntN(4)) },
		"operator": func() string { return g.pick("union", "intersect", "except") + g.pick("", " all") },
	}
	if g.IntN(4) == 0 {
		name, table := g.alias(), g.query(s)
		g.common = append(g.common, name, name, name)
		defer func() { g.common = g.common[:len(g.common)-3] }()
		return fmt.Sprintf("with %s as (%s) select * from (%s) %s", name, table, g.query(s), g.alias())
	}
	return g.choose(rules, "({query}) {operator} ({query})", "({query}) union all ({query})",
		"select * from ({query}) {alias} order by "+totalOrder+" limit 3 offset {n}",
		"select * from ({query}) {alias} order by k fetch first {n} rows with ties",
		"select distinct on (t) * from ({query}) {alias} order by t, "+totalOrder)
}

// nearest ranks points by their distance from points, since only those distances tie in both systems alike.
func (g *generator) nearest(s scope) string {
	a, b := g.alias(), g.alias()
	rules, probe := g.rulesFor(scope{own: []string{a}}, a, s.outer), "st_point(11, 12)"
	if len(s.outer) > 0 {
		probe = g.choose(rules, "st_point(st_xmin({b}.geom), st_ymin({b}.geom))")
	}
	rules["probe"], rules["c"] = func() string { return probe }, func() string { return b }
	rules["table"] = func() string { return g.pick("points", "sites") }
	rules["where"] = func() string {
		return g.choose(rules, "", "", "where {a}.k = {b}.k", "where {a}.id <> {b}.v", "where {a}.v < 9", "where st_dwithin({a}.geom, {probe}, 4.3)")
	}
	return g.choose(rules, "select * from {table} {a} {where} order by {a}.geom <-> {probe}, id limit {n}",
		"select 1::bigint as id, 1::bigint as k, (9 * st_distance({probe}, geom))::bigint as v, 'a' as t, null::geometry as geom"+
			" from {table} {a} {where} order by st_distance({probe}, geom) limit 3",
		"select {c}.id, {c}.k, (9 * min(st_distance({c}.geom, {a}.geom)))::bigint as v, {c}.t, {c}.geom from lines {c}, {table} {a} {where} group by {c}.id",
		"select distinct on ({c}.k) {a}.* from sites {c}, {table} {a} {where} order by {c}.k, st_distance({a}.geom, {c}.geom), {a}.id")
}
