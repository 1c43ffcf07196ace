package binder

import (
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/internal/suggest"
	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

// geom is PostGIS's usual name for a table's geometry.
const geom = "geom"

// column is a name that a query may use.
type column struct {
	name string
	// value is a variable, but for a column that USING merges.
	value *expr.Node
	// hidden leaves it out of *. isGeom lets it answer to geom too.
	hidden, isGeom bool
	// literal is the type of a value that takes another's in a set operation: NULL or quoted text.
	literal *expr.Type
}

// table is what a name before a dot refers to.
type table struct {
	name    string
	columns []column
	// scan is nil unless the table is a source.
	scan *logical.Scan
	// scalar says that it is a function of one value, for which its name then stands.
	scalar bool
	// present is nil unless an outer join may find no row of the table. It is then null just in that case.
	present *logical.Variable
}

// names are what a FROM, or a part of it, brings into scope.
type names struct {
	tables []*table
	// columns are those that need no table's name, in the order of *.
	columns []column
}

func (n names) with(more names) names {
	return names{slices.Concat(n.tables, more.tables), slices.Concat(n.columns, more.columns)}
}

// variables returns those that the names can reach.
func (n names) variables() []*logical.Variable {
	values := valuesOf(n.columns)
	for _, t := range n.tables {
		values = append(values, valuesOf(t.columns)...)
		if t.present != nil {
			values = append(values, t.present.Node())
		}
	}
	return logical.Reads(values...)
}

// scope is the names of one query, within those of the queries around it.
type scope struct {
	parent *scope
	names
	common  *commonTable
	windows []syntax.NamedWindow
	// nearest has the distance of each SDO_NN, by its label.
	nearest map[string]*expr.Node
	// required are the conjuncts of WHERE or ON.
	required []*expr.Node
	// aggregates has the calls of the query's groups. It is nil in a clause that comes before those.
	aggregates *projection
	// subqueries has those of the same clauses, by their text.
	subqueries map[string]*expr.Node
	// items are those of the select list, for a hint.
	items []syntax.Item
}

func (s *scope) owns(t *table) bool { return slices.Contains(s.tables, t) }

// levelOf returns the innermost scope that has one of some variables, or nil.
func (s *scope) levelOf(variables []*logical.Variable) *scope {
	for level := s; level != nil && variables != nil; level = level.parent {
		if slices.ContainsFunc(level.variables(), func(v *logical.Variable) bool { return slices.Contains(variables, v) }) {
			return level
		}
	}
	return nil
}

// matches returns the places of the columns that a name may mean. It matches in another letter
// case only where it does not exactly, since files often have their names in capitals.
func matches(columns []column, name string) (places []int) {
	for _, test := range []func(column) bool{
		func(c column) bool { return c.name == name || c.isGeom && name == geom },
		func(c column) bool { return strings.EqualFold(c.name, name) },
	} {
		for i, c := range columns {
			if test(c) {
				places = append(places, i)
			}
		}
		if places != nil {
			break
		}
	}
	return places
}

// find returns the place of the one column that a name means, or -1.
func find(columns []column, name string, at place) int {
	places := matches(columns, name)
	if len(places) > 1 {
		fail(at.Errorf("%.80q could be either of two columns: put a table's name before it, or rename one with AS", name))
	}
	if len(places) == 0 {
		return -1
	}
	return places[0]
}

func namesOf(columns []column) (all []string) {
	for _, c := range columns {
		name := c.name
		if c.isGeom {
			name = geom
		}
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}

// column returns what a name refers to, or nil if it has no table and no column has it.
func (s *scope) column(n *expr.Node) *expr.Node {
	last := len(n.Path) - 1
	if last > 0 {
		t := s.mustTable(n.Path[last-1], n)
		i := find(t.columns, n.Path[last], n)
		if i < 0 {
			fail(n.Errorf("%s has %w", t.name, expr.NoSuchColumn(n.Path[last], namesOf(t.columns))))
		}
		return t.columns[i].value
	}
	for level := s; level != nil; level = level.parent {
		if i := find(level.columns, n.Name, n); i >= 0 {
			return level.columns[i].value
		}
	}
	return nil
}

func (s *scope) noSuchColumn(n *expr.Node) error {
	if slices.ContainsFunc(s.items, func(item syntax.Item) bool { return item.Alias == n.Name }) {
		return n.Errorf("%s is a name of the select list, which cannot be read here: repeat its expression, or use a subquery", n.Name)
	}
	var all []column
	for level := s; level != nil; level = level.parent {
		all = append(all, level.columns...)
	}
	err := expr.NoSuchColumn(n.Name, namesOf(all))
	if n.Quoted && suggest.Nearest(n.Name, namesOf(all)) == "" {
		return n.Errorf("%w; text goes in single quotes", err)
	}
	return n.Errorf("%w", err)
}

func (s *scope) table(name string) *table {
	for level := s; level != nil; level = level.parent {
		if i := slices.IndexFunc(level.tables, func(t *table) bool { return t.name == name }); i >= 0 {
			return level.tables[i]
		}
	}
	return nil
}

func (s *scope) mustTable(name string, at place) *table {
	if t := s.table(name); t != nil {
		return t
	}
	var known []string
	for level := s; level != nil; level = level.parent {
		for _, t := range level.tables {
			if t.scan != nil && t.scan.Source.Info().Name == name {
				fail(at.Errorf("%s goes by its alias here: did you mean %s?", name, t.name))
			}
			known = append(known, t.name)
		}
	}
	if nearest := suggest.Nearest(name, known); nearest != "" {
		fail(at.Errorf("no table named %.80q is in FROM; did you mean %q?", name, nearest))
	}
	fail(at.Errorf("no table named %.80q is in FROM here; a subquery needs LATERAL to read the tables before it", name))
	return nil
}

func shown(columns []column) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.hidden })
}

// named gives columns a table, under an alias or else a name of its own.
func named(name string, alias syntax.Alias, columns []column) names {
	columns = slices.Clone(columns)
	next := 0
	for i := range columns {
		if !columns[i].hidden && next < len(alias.Columns) {
			columns[i].name, columns[i].isGeom = alias.Columns[next].Name, false
			next++
		}
	}
	if next < len(alias.Columns) {
		fail(alias.Errorf("%s has %d columns, but %d are named", alias.Name, next, len(alias.Columns)))
	}
	if slices.ContainsFunc(columns, func(c column) bool { return strings.EqualFold(c.name, geom) }) {
		for i := range columns {
			columns[i].isGeom = false
		}
	}
	if alias.Name != "" {
		name = alias.Name
	}
	return names{[]*table{{name: name, columns: columns}}, columns}
}
