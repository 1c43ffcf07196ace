package binder

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/sdo"
	"cartouche/sql/internal/logical"
	"cartouche/sql/syntax"
)

// maxTables bounds the tables of a query, and with them the work of planning it.
const maxTables = 500

// from binds a table. Outer is the scope around its query, and before has the tables that LATERAL may read.
func (b *binder) from(t syntax.Table, outer *scope, before names) (logical.Relation, names) {
	lateral := &scope{parent: outer, names: before}
	switch t := t.(type) {
	case *syntax.Named:
		b.countTable(t.Name)
		return b.namedTable(t, outer)
	case *syntax.Derived:
		b.countTable(t.Query)
		if t.Lateral {
			outer = lateral
		}
		rows := b.query(t.Query, outer)
		return rows.relation, named("", t.Alias, rows.settled())
	case *syntax.Function:
		b.countTable(t.Call)
		return b.function(t, lateral)
	case *syntax.Join:
		return b.join(t, outer, before)
	}
	return logical.OneRow(), names{}
}

func (b *binder) countTable(at place) {
	b.tables++
	if b.tables > maxTables {
		fail(at.Errorf("a query may read at most %d tables", maxTables))
	}
}

// settled returns the columns as an enclosing query sees them, in which a literal has become text.
func (r rows) settled() []column {
	columns := slices.Clone(r.columns)
	for i := range columns {
		columns[i].literal = nil
	}
	return columns
}

func (b *binder) namedTable(t *syntax.Named, outer *scope) (logical.Relation, names) {
	name := t.Name.Name
	common := outer.commonTable(t.Name)
	if common != nil || IsBuiltIn(t.Name) {
		var rows rows
		if common != nil {
			rows = common.reference(t.Name, b.depth)
		} else {
			rows = b.geometryColumns()
		}
		return rows.relation, named(name, t.Alias, rows.columns)
	}
	source, err := b.catalog.Table(t.Name)
	if err != nil {
		fail(t.Name.Errorf("%w", err))
	}
	name = shortName(t.Name)
	scan, schema := &logical.Scan{Source: source}, source.Info().Schema
	var columns []column
	for i, field := range schema.Fields {
		v := &logical.Variable{Name: cmp.Or(t.Alias.Name, name) + "." + field.Name, Type: must(expr.TypeOf(schema, i))}
		scan.Variables = append(scan.Variables, v)
		columns = append(columns, column{
			name: field.Name, value: v.Node(), hidden: field.Name == sdo.GIDField, isGeom: field.Type == sdo.Shape,
		})
	}
	own := named(name, t.Alias, columns)
	own.tables[0].scan = scan
	return scan, own
}

// shortName is what a source goes by if it has no alias: roads for 'data/roads.shp', 'city.gpkg:roads' and hq.public.roads.
func shortName(t syntax.TableName) string {
	if !t.File {
		return t.Name[strings.LastIndexByte(t.Name, '.')+1:]
	}
	name := t.Name[strings.LastIndexAny(t.Name, `/\:`)+1:]
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// function binds a call in FROM. One that gives a single value is a table of one row.
func (b *binder) function(t *syntax.Function, s *scope) (logical.Relation, names) {
	call := b.resolve(t.Call, s)
	var relation logical.Relation
	var columns []column
	if isSet(call) {
		relation, columns = b.setTable(call, t.Ordinality)
	} else {
		relation, columns = b.valueTable(call, t.Ordinality)
	}
	if columns[0].name == "" {
		columns[0].name = cmp.Or(t.Alias.Name, call.Name)
	}
	return relation, named(call.Name, t.Alias, columns)
}

const ordinality = "ordinality"

// setTable leaves a function's only column without a name.
func (b *binder) setTable(call *expr.Node, numbered bool) (logical.Relation, []column) {
	calls := []*expr.Node{call}
	if call.Name == "unnest" && len(call.Args) > 1 { // whose arrays run side by side
		calls = nil
		for _, arg := range call.Args {
			one := *call
			one.Args = []*expr.Node{arg}
			calls = append(calls, &one)
		}
	}
	expand := &logical.Expand{Input: logical.OneRow()}
	var columns []column
	for _, call := range calls {
		for _, arg := range call.Args {
			forbid(arg, "the arguments of a function in FROM")
		}
		set := b.set(call)
		expand.Sets = append(expand.Sets, set)
		for _, v := range set.Variables {
			columns = append(columns, column{name: v.Name, value: v.Node()})
		}
	}
	if len(columns) == 1 && columns[0].name == call.Name {
		columns[0].name = ""
	}
	if numbered {
		expand.Ordinality = &logical.Variable{Name: ordinality, Type: expr.Type{Type: sdo.Integer}}
		columns = append(columns, column{name: ordinality, value: expand.Ordinality.Node()})
	}
	return expand, columns
}

func (b *binder) valueTable(call *expr.Node, numbered bool) (logical.Relation, []column) {
	forbid(call, "FROM")
	whole, parts := &projection{binder: b, own: map[*logical.Variable]bool{}}, &projection{binder: b}
	value := whole.variable(call.Name, call).Node()
	columns := []column{{value: value}}
	if b.typeOf(value).Class == expr.ClassRecord {
		columns = b.members(value)
	}
	if numbered {
		columns = append(columns, column{name: ordinality, value: logical.Constant(1)})
	}
	for i, c := range columns {
		columns[i].value = parts.variable(c.name, c.value).Node()
	}
	return parts.above(whole.above(logical.OneRow())), columns
}

func (b *binder) join(j *syntax.Join, outer *scope, before names) (logical.Relation, names) {
	left, leftNames := b.from(j.Left, outer, before)
	if j.Kind == syntax.Inner || j.Kind == syntax.Left {
		before = before.with(leftNames)
	}
	right, rightNames := b.from(j.Right, outer, before)
	for _, t := range rightNames.tables {
		if t.name != "" && (&scope{names: leftNames}).table(t.name) != nil {
			fail(j.Errorf("two tables are named %.80q: give one an alias", t.name))
		}
	}
	both := leftNames.with(rightNames)
	var on *expr.Node
	if j.Natural || j.Using != nil {
		on, both.columns = b.using(j, leftNames.columns, rightNames.columns)
	} else {
		on = b.condition(j.On, &scope{parent: outer, names: both}, "ON")
	}
	var relation logical.Relation
	switch j.Kind {
	case syntax.Right:
		relation = &logical.Join{Left: right, Right: left, On: on, Outer: true}
	case syntax.Full:
		relation = fullJoin(leftNames.output(left), rightNames.output(right), on)
	default:
		relation = &logical.Join{Left: left, Right: right, On: on, Outer: j.Kind == syntax.Left}
	}
	if j.Alias.Name != "" {
		both = named("", j.Alias, both.columns)
	}
	return relation, both
}

// output returns a relation with the variables that the names can reach.
func (n names) output(r logical.Relation) logical.Output {
	columns := slices.Clone(n.columns)
	for _, t := range n.tables {
		columns = append(columns, t.columns...)
	}
	return logical.Output{Relation: r, Variables: logical.Reads(valuesOf(columns)...)}
}

func valuesOf(columns []column) []*expr.Node {
	values := make([]*expr.Node, len(columns))
	for i, c := range columns {
		values[i] = c.value
	}
	return values
}

// fullJoin is the left join, and then the right rows that have no pair.
func fullJoin(left, right logical.Output, on *expr.Node) logical.Relation {
	sharedLeft, sharedRight := logical.Share("left side", left), logical.Share("right side", right)
	paired := &logical.Join{Left: sharedLeft.Reference(left.Variables), Right: sharedRight.Reference(right.Variables), On: on, Outer: true}
	pairs := logical.Exists(logical.Filtered(sharedLeft.Reference(left.Variables), on))
	unpaired := logical.Filtered(sharedRight.Reference(right.Variables), expr.Call("not", pairs))
	all := slices.Concat(left.Variables, right.Variables)
	return logical.UnionAll(all,
		logical.Output{Relation: paired, Variables: all},
		logical.Output{Relation: logical.Projected(unpaired, nulls(left.Variables)), Variables: all})
}

func nulls(variables []*logical.Variable) (bindings []logical.Binding) {
	for _, v := range variables {
		bindings = append(bindings, logical.Binding{Variable: v, Value: logical.Null(v.Type)})
	}
	return bindings
}

// using returns the condition of a USING or NATURAL join, and its columns: those that it merges come first.
func (b *binder) using(j *syntax.Join, left, right []column) (on *expr.Node, columns []column) {
	keys := j.Using
	for _, c := range shown(left) {
		if j.Natural && matches(shown(right), c.name) != nil {
			keys = append(keys, syntax.Identifier{Name: c.name, Position: j.Position})
		}
	}
	left, right = slices.Clone(left), slices.Clone(right)
	take := func(side string, from *[]column, key syntax.Identifier) column {
		i := find(*from, key.Name, key)
		if i < 0 {
			fail(key.Errorf("the %s side of the join has %w", side, expr.NoSuchColumn(key.Name, namesOf(*from))))
		}
		taken := (*from)[i]
		*from = slices.Delete(*from, i, i+1)
		return taken
	}
	for _, key := range keys {
		merged, other := take("left", &left, key), take("right", &right, key)
		common := b.common(key, "USING", b.typeOf(merged.value), b.typeOf(other.value))
		on = expr.And(on, expr.Call("=", merged.value, other.value))
		switch j.Kind {
		case syntax.Right:
			merged.value = other.value
		case syntax.Full:
			merged.value = expr.Call("coalesce", merged.value, other.value)
		}
		merged.value = b.cast(merged.value, common)
		columns = append(columns, merged)
	}
	return on, slices.Concat(columns, left, right)
}
