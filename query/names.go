package query

import (
	"fmt"
	"slices"
	"strings"

	"cartouche/expr"
	"cartouche/query/plan"
	"cartouche/sdo"
)

var sidePrefixes = [2]string{"left.", "right."}

// ownPrefix reaches a column of a query's one layer whose name a computed column took.
const ownPrefix = "layer."

// names are what a query's expressions call its columns. In a join each has the prefix of its
// side, and goes without it too unless the other side or a computed column has the name. A
// bare "geometry" is the computed one, or else that of the first layer that has one.
type names struct {
	list    []string
	columns plan.Columns
	// defaults are the names of the columns of a result with no Fields.
	defaults []string
	// prefixed are the names that were given a prefix here, and not stored with one.
	prefixed []string
	// ambiguous are the names that both sides have.
	ambiguous []string
	// hint explains why a column of the layers may be missing.
	hint string

	// What the names were made of.
	scans    []*plan.Scan
	computed plan.Columns
	// leftRows says that the one scan is the left side of a join.
	leftRows bool
	// using are the right columns that a join equates with the left ones of the same names.
	using plan.Columns
	// unlisted are the computed columns that are not among the defaults.
	unlisted plan.Columns
}

func namesOf(scans []*plan.Scan, computed plan.Columns) *names {
	return (&names{scans: scans}).with(computed...)
}

// leftNames is for a join whose rows stand for left features.
func leftNames(left *plan.Scan, computed plan.Columns) *names {
	n := &names{scans: []*plan.Scan{left}, leftRows: true}
	n.hint = "each row stands for a left feature, and has no columns of the right"
	return n.with(computed...)
}

// with returns the names with more computed columns, which replace any of the same names.
func (n *names) with(more ...*plan.Column) *names {
	made := &names{hint: n.hint, scans: n.scans, leftRows: n.leftRows, using: n.using, unlisted: n.unlisted}
	made.computed = slices.Clone(n.computed)
	for _, c := range more {
		if i := indexOf(n.computed, c.Name); i >= 0 {
			made.computed[i] = c
		} else {
			made.computed = append(made.computed, c)
		}
	}
	for side := range made.scans {
		made.addSide(side)
	}
	for _, c := range made.computed {
		made.add(c.Name, c)
		if !made.unlisted.Has(c) {
			made.defaults = append(made.defaults, c.Name)
		}
	}
	if i := slices.IndexFunc(made.defaults, made.isShape); i >= 0 {
		geometry := made.defaults[i]
		made.defaults = append(slices.Delete(made.defaults, i, i+1), geometry)
	}
	return made
}

func indexOf(columns plan.Columns, name string) int {
	return slices.IndexFunc(columns, func(c *plan.Column) bool { return c.Name == name })
}

func (n *names) addSide(side int) {
	scan, prefix := n.scans[side], ownPrefix
	var other plan.Columns
	if len(n.scans) > 1 {
		other = slices.DeleteFunc(slices.Clone(n.scans[1-side].Columns()), n.using.Has)
	}
	if len(n.scans) > 1 || n.leftRows {
		prefix = sidePrefixes[side]
	}
	for _, c := range scan.Columns() {
		name, taken := c.Name, n.isTaken(c.Name)
		if taken && n.leftRows {
			n.add(ownPrefix+name, c)
		}
		if taken || prefix != ownPrefix {
			n.add(prefix+name, c)
			n.prefixed = append(n.prefixed, prefix+name)
		}
		switch {
		case n.using.Has(c), c == scan.Geometry && (taken || side == 1 && n.scans[0].Geometry != nil):
			continue
		case taken || c != scan.Geometry && indexOf(other, name) >= 0:
			n.ambiguous, name = append(n.ambiguous, name), prefix+name
		default:
			n.add(name, c)
		}
		n.defaults = append(n.defaults, name)
	}
}

// isTaken reports whether a layer's column cannot go by its bare name, since that means a computed column, or
// another column with its prefix. A stored result has names such as "left.name" and "layer.area".
func (n *names) isTaken(name string) bool {
	if indexOf(n.computed, name) >= 0 {
		return true
	}
	if len(n.scans) > 1 || n.leftRows {
		for side, scan := range n.scans {
			if rest, found := strings.CutPrefix(name, sidePrefixes[side]); found {
				return indexOf(scan.Columns(), rest) >= 0
			}
		}
	}
	rest, found := strings.CutPrefix(name, ownPrefix)
	return found && len(n.scans) == 1 && indexOf(n.scans[0].Columns(), rest) >= 0 && n.isTaken(rest)
}

// preferringRight returns a join's names, of which one with no prefix is that of a computed
// column, or else of the right side.
func (n *names) preferringRight() *names {
	right := &names{scans: n.scans}
	for i, c := range n.columns {
		if n.computed.Has(c) || n.list[i] != c.Name {
			right.add(n.list[i], c)
		}
	}
	for _, c := range n.scans[1].Columns() {
		if !slices.Contains(right.list, c.Name) {
			right.add(c.Name, c)
		}
	}
	return right
}

func (n *names) add(name string, c *plan.Column) {
	n.list, n.columns = append(n.list, name), append(n.columns, c)
}

// exactly returns the column of a name that is in the list.
func (n *names) exactly(name string) *plan.Column { return n.columns[slices.Index(n.list, name)] }

func (n *names) isShape(name string) bool { return n.exactly(name).Type.Type == sdo.Shape }

func (n *names) lookup(name string) (*plan.Column, error) {
	i, err := expr.Lookup(name, n.list)
	switch {
	case err == nil:
		return n.columns[i], nil
	case slices.ContainsFunc(n.ambiguous, func(both string) bool { return strings.EqualFold(both, name) }):
		return nil, fmt.Errorf("both layers have %q: write left.%[1]s or right.%[1]s", name)
	case n.hint != "":
		return nil, fmt.Errorf("%w (%s)", err, n.hint)
	}
	return nil, err
}

// countKnown returns how many of the names in a tree mean a column.
func (n *names) countKnown(tree *expr.Node) (count int) {
	tree.Walk(func(node *expr.Node) bool {
		if node.Kind != expr.KindName {
			return true
		}
		if _, err := n.lookup(node.Name); err == nil {
			count++
		}
		return true
	})
	return count
}

// geometry returns the column that "geometry" means, or nil if that is no Shape.
func (n *names) geometry() *plan.Column {
	i := slices.IndexFunc(n.defaults, n.isShape)
	if i < 0 {
		return nil
	}
	return n.exactly(n.defaults[i])
}

func (n *names) expand(prefix string) ([]string, error) {
	if prefix == "" {
		return n.defaults, nil
	}
	lacksPrefix := func(name string) bool { return !strings.HasPrefix(name, strings.ToLower(prefix)) }
	for _, among := range [][]string{n.prefixed, n.list} {
		if found := slices.DeleteFunc(slices.Clone(among), lacksPrefix); len(found) > 0 {
			return found, nil
		}
	}
	return nil, expr.NoSuchColumn(prefix+"*", n.list)
}

func (n *names) defaultOutputs() []plan.Output {
	outputs := make([]plan.Output, len(n.defaults))
	for i, name := range n.defaults {
		outputs[i] = plan.Output{Name: name, Expr: plan.Ref(n.exactly(name))}
	}
	return outputs
}

// inLeftSystem returns a tree that sees the right geometry of a join in the left one's system.
func (n *names) inLeftSystem(tree *expr.Node) *expr.Node {
	if len(n.scans) < 2 || n.scans[0].Geometry == nil || n.scans[1].Geometry == nil {
		return tree
	}
	left, right := n.scans[0].Geometry.Type.CRS, n.scans[1].Geometry
	if left == nil || left.Equal(right.Type.CRS) {
		return tree
	}
	return tree.Rewrite(func(node *expr.Node) *expr.Node {
		if node.Kind != expr.KindName {
			return nil
		}
		if column, _ := n.lookup(node.Name); column == right {
			return expr.InSystem(node, left)
		}
		return nil
	})
}
